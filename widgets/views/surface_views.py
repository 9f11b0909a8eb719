"""A scene's surfaces in 3D, in viewports that share one camera."""

from __future__ import annotations

from functools import partial

import numpy as np
import vtkmodules.vtkRenderingOpenGL2  # noqa: F401  (registers the OpenGL classes)
from PyQt6.QtCore import QElapsedTimer, QEvent, QPointF, Qt, QTimer
from PyQt6.QtGui import QKeyEvent, QMouseEvent, QResizeEvent, QWheelEvent
from PyQt6.QtWidgets import QWidget
from pyvistaqt.rwi import QVTKRenderWindowInteractor
from vtkmodules.vtkRenderingCore import vtkCamera, vtkRenderer

from homolog.core.view.viewing import SURFACES, Viewing
from homolog.core.viz.memo import Latest
from homolog.core.viz.projection import Projection
from homolog.widgets.parts import explained
from homolog.widgets.views.actors import SurfaceActors, line_actor
from homolog.widgets.views.annotations import Annotations
from homolog.widgets.views.painting import ARROWS, CLICK_PIXELS, GRIP_PIXELS, ZOOM_KEYS, EnlargeButton, as_array

BRUSH_PIXELS = 18
RADIANS_PER_PIXEL = 0.009
SAMPLES_PER_PIXEL = 4
# In milliseconds. A change this soon after a frame is part of a drag, in which new colours get no borders.
HURRY = 30
# After this long without a change, the picture is drawn once more, with borders and with smooth edges.
REST = 200


class SurfaceViews(QVTKRenderWindowInteractor):
    def __init__(self, viewing: Viewing, parent: QWidget) -> None:
        super().__init__(parent)
        self.viewing = viewing
        self.projection: Projection | None = None
        self.draft = False
        self.smooth = False
        # While the cores are needed for a run, edges are left rough.
        self.may_rest = True
        self._resizing = False
        self._camera = vtkCamera()
        self._camera.ParallelProjectionOn()
        self._backdrop = vtkRenderer()
        self._renderers: list[vtkRenderer] = []
        self._actors: list[SurfaceActors] = []
        self._projected = Latest()
        self._built: object = None
        self._drawn: object = None
        self._pressed = self._last = QPointF()
        self._brushing = False
        # The layer and the name of the landmark that is being dragged.
        self._held: tuple[int, str | None] | None = None
        self._gesture = object()
        self._since_frame = QElapsedTimer()
        self._rest = QTimer(self)
        self._rest.setSingleShot(True)
        self._rest.timeout.connect(self._come_to_rest)
        self._soon = QTimer(self)
        self._soon.setSingleShot(True)
        self._soon.timeout.connect(self._draw)
        self.frameSwapped.connect(self._frame_shown)
        self.GetRenderWindow().AddRenderer(self._backdrop)
        self.annotations = Annotations(self)
        self.enlarge = EnlargeButton(self, self._toggle_enlarged)
        self.setMinimumSize(160, 120)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setProperty("view", SURFACES)
        explained(self, "surfaces")

    def _toggle_enlarged(self) -> None:
        self.viewing.toggle_enlarged(SURFACES)

    def _frame_shown(self) -> None:
        self._since_frame.start()
        if not self.smooth:
            self._rest.start(REST)

    def _come_to_rest(self) -> None:
        if self.may_rest or self.draft:
            self.draft = False
            self._draw(smooth=self.may_rest)
        else:
            self._rest.start(REST)

    def follow(self, viewing: Viewing) -> None:
        self.viewing = viewing
        scene = viewing.scene
        drawn = viewing.viewpoint, scene.lines, [(layer.surface, id(layer.colours)) for layer in scene.surfaces]
        if drawn != self._drawn:
            self._drawn = drawn
            self._rest.stop()
            self.draft |= self._since_frame.isValid() and self._since_frame.elapsed() < HURRY
            # In a turn of its own, so that the window can answer between a new result and its picture.
            self._draw() if self.draft else self._soon.start(1)
        self._project()

    def _project(self) -> Projection | None:
        viewing = self.viewing
        seen = viewing.scene, viewing.viewpoint, self.width(), self.height()
        self.projection = self._projected.of(seen, partial(Projection, *seen)) if viewing.scene.surfaces else None
        self.annotations.follow(self.projection)
        self.enlarge.place(enlarged=bool(viewing.enlarged), shown=viewing.shown_layout != "surfaces")
        return self.projection

    def _draw(self, *, smooth: bool = False) -> None:
        self.smooth = smooth
        scene = self.viewing.scene
        if (built := (scene.lines, [(layer.surface, layer.viewport) for layer in scene.surfaces])) != self._built:
            self._built = built
            if self._is_one_surface_bent():
                self._actors[0].become(scene.surfaces[0].surface)
            else:
                self._build()
        for layer, actors in zip(scene.surfaces, self._actors, strict=True):
            actors.colour(layer, draft=self.draft)
            actors.face(self.viewing.viewpoint.camera.eye)
        if (projection := self._project()) is not None:
            self._aim(projection)
        self._backdrop.SetBackground(*self.palette().base().color().getRgbF()[:3])
        self.GetRenderWindow().SetMultiSamples(SAMPLES_PER_PIXEL if smooth else 0)
        self.update()

    def _is_one_surface_bent(self) -> bool:
        layers = self.viewing.scene.surfaces
        return len(layers) == len(self._actors) == 1 and self._actors[0].can_become(layers[0].surface)

    def _build(self) -> None:
        """Renderers are kept and refilled, because a new one compiles its shaders again."""
        scene = self.viewing.scene
        self._actors = [SurfaceActors(layer.surface) for layer in scene.surfaces]
        while len(self._renderers) < scene.viewports:
            self._renderers.append(vtkRenderer())
            self._renderers[-1].SetActiveCamera(self._camera)
            self._renderers[-1].EraseOff()
            self.GetRenderWindow().AddRenderer(self._renderers[-1])
        for number, renderer in enumerate(self._renderers):
            renderer.RemoveAllViewProps()
            renderer.SetDraw(number < scene.viewports)
        for layer, actors in zip(scene.surfaces, self._actors, strict=True):
            self._renderers[layer.viewport].AddActor(actors.body)
            self._renderers[layer.viewport].AddActor(actors.outline)
        if scene.lines is not None:
            self._renderers[0].AddActor(line_actor(scene.lines.ends, scene.lines.colours))

    def _aim(self, projection: Projection) -> None:
        shares = projection.boxes / np.tile([self.width(), self.height()], 2)
        for renderer, (left, top, width, height) in zip(self._renderers, shares, strict=False):
            renderer.SetViewport(left, 1 - top - height, left + width, 1 - top)
        focus = projection.viewpoint.focus
        depth = 2 * np.linalg.norm(projection.reach) + 2 * projection.scene.reach(projection.axes[2:])[0]
        depth += np.linalg.norm(focus)
        self._camera.SetParallelScale(projection.millimetres_per_pixel * projection.boxes[0, 3] / 2)
        self._camera.SetFocalPoint(*focus)
        self._camera.SetPosition(*focus + depth * projection.axes[2])
        self._camera.SetViewUp(*projection.axes[1])
        self._camera.SetClippingRange(0.01 * depth, 2 * depth)

    def release(self) -> None:
        """Frees VTK's objects while their OpenGL context is still there."""
        self._rest.stop()
        self._soon.stop()
        for renderer in (self._backdrop, *self._renderers):
            renderer.RemoveAllViewProps()
            self.GetRenderWindow().RemoveRenderer(renderer)
        self._renderers = []
        self._actors = []
        self.close()

    def _vertex_at(self, event: QMouseEvent) -> tuple[int, int] | None:
        return self.projection.vertex_at(as_array(event.position())) if self.projection else None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed = self._last = event.position()
        self._gesture = object()
        tool = self.viewing.tool if event.button() == Qt.MouseButton.LeftButton else ""
        self._brushing = tool == "select" and self._brush(event)
        self._held = None
        if tool == "landmark" and self.projection is not None:
            self._held = self.projection.landmark_at(as_array(event.position()), GRIP_PIXELS)

    def _brush(self, event: QMouseEvent) -> bool:
        if (hit := self._vertex_at(event)) and self.projection is not None:
            self.viewing.brush(*hit, BRUSH_PIXELS * self.projection.millimetres_per_pixel)
        return hit is not None

    def _place_landmark(self, layer: int, vertex: int, name: str | None) -> None:
        point = self.viewing.scene.surfaces[layer].shape.surface.vertices[vertex]
        self.viewing.place_landmark(layer, point, name, self._gesture)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not event.buttons() or self.projection is None:
            return
        right, down = as_array(event.position() - self._last)
        self._last = event.position()
        viewpoint = self.viewing.viewpoint
        if self._brushing:
            self._brush(event)
        elif self._held is not None:
            if (hit := self._vertex_at(event)) and hit[0] == self._held[0]:
                self._place_landmark(*hit, self._held[1])
        elif event.buttons() == Qt.MouseButton.LeftButton and not event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.viewing.set(viewpoint=viewpoint.turned(right * RADIANS_PER_PIXEL, -down * RADIANS_PER_PIXEL))
        else:
            scale = self.projection.millimetres_per_pixel
            self.viewing.set(viewpoint=viewpoint.panned(right * scale, -down * scale))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        dragged = (event.position() - self._pressed).manhattanLength() > CLICK_PIXELS
        if event.button() != Qt.MouseButton.LeftButton or dragged or self._held:
            return
        if (hit := self._vertex_at(event)) is None:
            self.viewing.clear_marks()
        elif self.viewing.tool == "landmark":
            self._place_landmark(*hit, None)
        elif self.viewing.tool == "pick":
            self.viewing.click_surface(*hit)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        # Its release is no click.
        self._pressed = QPointF(-100, -100)
        if self.viewing.shown_layout != "surfaces":
            self._toggle_enlarged()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.viewing.set(viewpoint=self.viewing.viewpoint.zoomed(1.0012 ** event.angleDelta().y()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """The arrows turn, and plus and minus zoom. VTK's own keys would switch to wireframe or stereo."""
        viewpoint = self.viewing.viewpoint
        if event.key() in ARROWS:
            self.viewing.set(viewpoint=viewpoint.turned(*np.radians(10) * np.array(ARROWS[event.key()])))
        elif event.key() in ZOOM_KEYS:
            self.viewing.set(viewpoint=viewpoint.zoomed(ZOOM_KEYS[event.key()]))
        else:
            event.ignore()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._resizing = True
        super().resizeEvent(event)
        self._resizing = False
        self.annotations.resize(self.size())
        self._project()
        if self._soon.isActive() or self._built is None:
            self._soon.start(1)
        else:
            self._draw()

    def paintGL(self) -> None:
        """A new layout resizes the view several times over, and only the last size need be drawn."""
        if not self._resizing:
            super().paintGL()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and "enlarge" in self.__dict__:
            self._draw()
