"""The middle of the window: the 3D views with their controls and legends."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from PyQt6.QtCore import Qt
from PyQt6.QtOpenGLWidgets import QOpenGLWidget
from PyQt6.QtWidgets import QSlider, QWidget

from homolog.core.viz import colouring, scene
from homolog.core.viz.stage import ARRANGEMENTS
from homolog.widgets.parts import Choice, column, label, row
from homolog.widgets.state import ViewState
from homolog.widgets.views.legend import LegendBar

if TYPE_CHECKING:
    from homolog.widgets.views.surface_views import SurfaceViews

MORPH_STEPS = 200


class Viewer(QWidget):
    def __init__(self, state: ViewState) -> None:
        super().__init__()
        self._state = state
        self._views: SurfaceViews | None = None
        self.mode = Choice({}, state.set_mode, "What colours the surfaces")
        self.mode.setMinimumContentsLength(16)
        self.arrangement = Choice(
            ARRANGEMENTS, self._arrange, "Each shape on its own, lines between matches, or a morph"
        )
        self.arrangement.setMinimumContentsLength(11)
        self.camera = Choice(
            {}, help_text="Look from a named direction. Drag to turn, right-drag to pan, scroll to zoom."
        )
        self.camera.activated.connect(lambda _: self.look_from(self.camera.currentIndex()))
        self.morph = QSlider(Qt.Orientation.Horizontal)
        self.morph.setRange(0, MORPH_STEPS)
        self.morph.setToolTip("From the first shape or visit to the last")
        self.morph.valueChanged.connect(lambda step: self.views.morph(step / MORPH_STEPS))
        self.legend = LegendBar()
        self.line_legend = LegendBar()
        # pyvistaqt takes over a second to import. Until then this stands in, so that the window has OpenGL.
        self._stand_in = QOpenGLWidget()
        controls = row(label("Colour by", wrap=False), self.mode, None, self.arrangement, self.camera, margin=4)
        self._layout = column(controls, (self._stand_in, 1), self.morph, row((self.legend, 1), (self.line_legend, 1)))
        self._layout.setSpacing(2)
        self.setLayout(self._layout)
        state.redrawn.connect(self._refresh)

    @property
    def views(self) -> SurfaceViews:
        if self._views is None:
            from homolog.widgets.views.surface_views import SurfaceViews

            self._views = SurfaceViews(self._state)
            self._layout.replaceWidget(self._stand_in, self._views)
            self._stand_in.hide()
        return self._views

    def look_from(self, number: int) -> None:
        if self._state.shapes:
            self.camera.setCurrentIndex(number)
            self.views.look_from(scene.cameras(self._state.shapes[0])[self.camera.value])

    def _arrange(self, arrangement: str) -> None:
        self.views.arrange(arrangement)
        self._refresh()

    def _refresh(self) -> None:
        result = self._state.result
        shapes = self._state.shapes
        self.mode.offer(colouring.modes(result) if result else {"region": "Region"})
        self.mode.display(self._state.mode)
        self.mode.setEnabled(result is not None)
        self.legend.set_legend(self._state.colouring.legend)
        for control in (self.arrangement, self.camera, self._views or self._stand_in):
            control.setVisible(bool(shapes))
        self._stand_in.setVisible(False)
        self.arrangement.setEnabled(result is not None)
        self.morph.setVisible(bool(shapes) and result is not None and self.arrangement.value == "morph")
        lines = None
        if shapes:
            self.camera.offer({name: name for name in scene.cameras(shapes[0])})
            self.views.refresh()
            lines = self.views.stage.lines
        self.line_legend.setVisible(lines is not None)
        if lines is not None:
            self.line_legend.set_legend(replace(lines[2], title=f"Lines: {lines[2].title.lower()}", note=""))

    def release(self) -> None:
        if self._views is not None:
            self._views.close()

    def saved_state(self) -> dict[str, Any]:
        camera = self._views.saved_state() if self._views else None
        return {
            "arrangement": self.arrangement.value,
            "morph": self.morph.value(),
            "named": self.camera.value,
            "camera": camera,
        }

    def restore_state(self, saved: dict[str, Any]) -> None:
        if self._state.shapes and saved["camera"]:
            self.views.look_from(scene.Camera(*saved["camera"]["fitted"]))
            self.arrangement.choose(saved["arrangement"])
            self.morph.setValue(saved["morph"])
            self.camera.display(saved["named"])
            self.views.restore_state(saved["camera"])
