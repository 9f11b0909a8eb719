"""One 3D view per shape, all through one camera."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import vtkmodules.vtkRenderingOpenGL2  # noqa: F401  (registers the OpenGL classes)
from PyQt6.QtCore import QEvent, QPointF, QRectF, Qt, pyqtSignal
from PyQt6.QtGui import QKeyEvent, QMouseEvent, QResizeEvent, QWheelEvent
from PyQt6.QtWidgets import QWidget
from pyvistaqt.rwi import QVTKRenderWindowInteractor
from vtkmodules.vtkRenderingCore import vtkCamera, vtkRenderer

from homolog.core.geometry.surface import Surface
from homolog.core.viz import scene
from homolog.core.viz.colouring import Colouring
from homolog.core.viz.scene import Camera
from homolog.core.viz.stage import Stage, stage
from homolog.widgets.state import ViewState
from homolog.widgets.views.actors import SurfaceActors, line_actor
from homolog.widgets.views.annotations import Annotations

CLICK_PIXELS = 4
BRUSH_PIXELS = 18
RADIANS_PER_PIXEL = 0.009


class SurfaceViews(QVTKRenderWindowInteractor):
    """The projection is parallel, so that the scale bar and the radii hold at every depth."""

    moved = pyqtSignal()

    def __init__(self, state: ViewState, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.state = state
        self.stage = Stage([])
        self.arrangement = "apart"
        self.caption = ""
        self.camera = scene.FIRST_CAMERA
        self.focus = np.zeros(3)
        self.zoom = 1.0
        self.millimetres_per_pixel = 1.0
        self._grid = (1, 1)
        self._fitted_to = self.camera
        self._vtk_camera = vtkCamera()
        self._vtk_camera.ParallelProjectionOn()
        self._renderers: list[vtkRenderer] = []
        self._actors: list[SurfaceActors] = []
        self._staged: tuple[object, ...] = ()
        self._coloured: Colouring | None = None
        self._frames: tuple[list[int], list[np.ndarray]] | None = None
        self._morph_position = 0.0
        self._pressed = self._last = QPointF()
        # While this is set, new surfaces keep the present scale, so that a change of size can be seen.
        self.holds_frame = False
        self._brushing = False
        # The scale stays that of this stage, also if the view is resized in the middle of a morph.
        self._framed = self.stage
        self._reach = np.ones(2)
        self._depth = 1.0
        self._backdrop = vtkRenderer()
        self.GetRenderWindow().SetMultiSamples(0)
        self.GetRenderWindow().AddRenderer(self._backdrop)
        self.annotations = Annotations(self)
        self.setMinimumSize(320, 200)
        state.redrawn.connect(self.refresh)
        self.refresh()

    def arrange(self, arrangement: str) -> None:
        self.arrangement = arrangement
        self.focus = np.zeros(3)
        self.zoom = 1.0
        self.refresh()

    def look_from(self, camera: Camera) -> None:
        self.camera = camera
        self._staged = ()
        self.arrange(self.arrangement)
        self.moved.emit()

    def refresh(self) -> None:
        shapes = self.state.shapes
        result = self.state.result
        if (
            key := ([shape.surface for shape in shapes], result and result.correspondence, self.arrangement)
        ) != self._staged:
            self._staged = key
            self._build(stage(shapes, result, self.arrangement, self.camera), refit=not self.holds_frame)
            self.morph(self._morph_position)
        if self.state.colouring is not self._coloured:
            self._colour()
        self.annotations.update()

    def morph(self, position: float) -> None:
        self._morph_position = position
        if (result := self.state.result) is not None and self.arrangement == "morph":
            order, frames = self._frames = self._frames or scene.morph_frames(result)
            surface = Surface(scene.morphed(frames, position), result.shapes[0].surface.faces)
            self._build(Stage([replace(self.stage.placed[0], surface=surface)]), refit=False)
            self.caption = scene.morph_caption([result.shapes[index].name for index in order], position)
            self._colour()

    def _build(self, staged: Stage, *, refit: bool = True) -> None:
        """Renderers are kept and refilled, because a new one compiles its shaders again."""
        self.stage = staged
        self._coloured = None
        self._actors = [SurfaceActors(item.surface) for item in staged.placed]
        while len(self._renderers) < staged.viewports:
            self._renderers.append(vtkRenderer())
            self._renderers[-1].SetActiveCamera(self._vtk_camera)
            self._renderers[-1].EraseOff()
            self.GetRenderWindow().AddRenderer(self._renderers[-1])
        for number, renderer in enumerate(self._renderers):
            renderer.RemoveAllViewProps()
            renderer.SetDraw(number < staged.viewports)
        for item, actors in zip(staged.placed, self._actors, strict=True):
            self._renderers[item.viewport].AddActor(actors.body)
            self._renderers[item.viewport].AddActor(actors.outline)
        if staged.lines is not None:
            self._renderers[0].AddActor(line_actor(*staged.lines[:2]))
        if refit:
            self._frames = None
            self._fitted_to = self.camera
            self._framed = staged
            self.caption = ""
            self._lay_out()

    def _colour(self) -> None:
        colouring = self._coloured = self.state.colouring
        for item, actors in zip(self.stage.placed, self._actors, strict=True):
            actors.colour(colouring.colours[item.shape], colouring.patches_of(item.shape))
        self.update()

    def _lay_out(self) -> None:
        if not self.stage.placed:
            return
        self._grid = self.stage.grid(self._fitted_to, self.width(), self.height())
        for number, renderer in enumerate(self._renderers[: self.stage.viewports]):
            box = self.viewport(number)
            width = self.width()
            height = self.height()
            renderer.SetViewport(
                box.left() / width, 1 - box.bottom() / height, box.right() / width, 1 - box.top() / height
            )
        self._reach = self._framed.reach(self._fitted_to)
        self._depth = 4 * max(float(np.abs(item.surface.vertices).max()) for item in self.stage.placed)
        self._aim()

    def _aim(self) -> None:
        if not self.stage.placed:
            return
        box = self.viewport(0)
        camera = self._vtk_camera
        self.millimetres_per_pixel = 2.3 * max(self._reach / [box.width(), box.height()]) / self.zoom
        camera.SetParallelScale(self.millimetres_per_pixel * box.height() / 2)
        camera.SetFocalPoint(*self.focus)
        camera.SetPosition(*self.focus + self._depth * self.camera.eye)
        camera.SetViewUp(*self.camera.axes[1])
        camera.SetClippingRange(0.01 * self._depth, 2 * self._depth)
        self._backdrop.SetBackground(*self.palette().base().color().getRgbF()[:3])
        self.annotations.update()
        self.update()

    def viewport(self, number: int) -> QRectF:
        width = self.width() / self._grid[0]
        height = self.height() / self._grid[1]
        return QRectF(number % self._grid[0] * width, number // self._grid[0] * height, width, height)

    def on_screen(self, viewport: int, point: np.ndarray) -> QPointF:
        right, up = self.camera.axes[:2] @ (point - self.focus) / self.millimetres_per_pixel
        return self.viewport(viewport).center() + QPointF(right, -up)

    def vertex_at(self, position: QPointF) -> tuple[int, int] | None:
        """The shape and vertex under the pointer."""
        hits = []
        for item in self.stage.placed:
            if (box := self.viewport(item.viewport)).contains(position):
                offset = (position - box.center()) * self.millimetres_per_pixel
                place = self.camera.axes[:2] @ self.focus + [offset.x(), -offset.y()]
                if hit := scene.vertex_under(item.surface.vertices, item.surface.faces, self.camera, place):
                    hits.append((hit[1], item.shape, hit[0]))
        return max(hits)[1:] if hits else None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed = self._last = event.position()
        self._brushing = (
            self.state.tool == "select" and event.button() == Qt.MouseButton.LeftButton and self._brush(event)
        )

    def _brush(self, event: QMouseEvent) -> bool:
        if hit := self.vertex_at(event.position()):
            self.state.brush(*hit, BRUSH_PIXELS * self.millimetres_per_pixel / self.state.shapes[hit[0]].surface.size)
        return hit is not None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not event.buttons():
            return
        step = event.position() - self._last
        self._last = event.position()
        if self._brushing:
            self._brush(event)
            return
        if event.buttons() == Qt.MouseButton.LeftButton and not event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.camera = self.camera.turned(step.x() * RADIANS_PER_PIXEL, -step.y() * RADIANS_PER_PIXEL)
        else:
            self.focus = (
                self.focus + self.millimetres_per_pixel * np.array([-step.x(), step.y()]) @ self.camera.axes[:2]
            )
        self._aim()
        self.moved.emit()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if (
            event.button() != Qt.MouseButton.LeftButton
            or (event.position() - self._pressed).manhattanLength() > CLICK_PIXELS
        ):
            return
        if (hit := self.vertex_at(event.position())) is None:
            self.state.clear_marks()
        elif self.state.tool == "landmark":
            self.state.edit("place landmark", self.state.project.with_landmark(*hit))
        elif self.state.tool == "pick":
            self.state.pick(*hit)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom = min(max(self.zoom * 1.0012 ** event.angleDelta().y(), 0.2), 40)
        self._aim()
        self.moved.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """VTK's own keys would switch to wireframe or stereo."""
        event.ignore()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.annotations.resize(self.size())
        self._lay_out()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and "annotations" in self.__dict__:
            self._aim()

    def saved_state(self) -> dict[str, Any]:
        return {
            "eye": self.camera.eye,
            "up": self.camera.up,
            "focus": self.focus,
            "zoom": self.zoom,
            "fitted": [self._fitted_to.eye, self._fitted_to.up],
        }

    def restore_state(self, saved: dict[str, Any]) -> None:
        self.camera = Camera(saved["eye"], saved["up"])
        self.focus = saved["focus"]
        self.zoom = saved["zoom"]
        self._fitted_to = Camera(*saved["fitted"])
        self._lay_out()
