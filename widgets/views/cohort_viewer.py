"""The cohort's 3D view: maps on the mean shape, sliders for the modes, a morph between means, or one subject."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QFormLayout, QSlider, QWidget

from homolog.core.analysis.study.result import Cohort
from homolog.core.viz import cohort_views, scene
from homolog.core.viz.cohort_views import Picture
from homolog.widgets.parts import Choice, column, holding, label, row
from homolog.widgets.state import ViewState
from homolog.widgets.views.legend import LegendBar

if TYPE_CHECKING:
    from homolog.widgets.views.surface_views import SurfaceViews

SLIDERS = 4
STEPS_PER_SD = 20


class CohortViewer(QWidget):
    def __init__(self, cohort: Cohort) -> None:
        from homolog.widgets.views.surface_views import SurfaceViews

        super().__init__()
        self._cohort = cohort
        self._family = cohort_views.family(cohort)
        self.state = ViewState(self)
        self._single: Picture | None = None
        morph = {"morph": "Morph between means"} if len(self._family.parts) > 1 else {}
        self._kinds = cohort_views.maps(cohort) | {"modes": "Modes"} | morph
        self.kind = Choice(self._kinds, self._refresh)
        self.whose = Choice({name: name for name in self._family.modes}, self._refresh)
        self.gain = Choice({gain: f"Exaggerate × {gain}" for gain in (1, 3, 5, 10)}, self._refresh)
        self.views: SurfaceViews = SurfaceViews(self.state)
        self.legend = LegendBar()
        self.morph = self._slider(0, 100)
        form = QFormLayout()
        self.sliders = [self._slider(-3 * STEPS_PER_SD, 3 * STEPS_PER_SD) for _ in range(SLIDERS)]
        for number, slider in enumerate(self.sliders, 1):
            slider.setTickInterval(STEPS_PER_SD)
            slider.setTickPosition(QSlider.TickPosition.TicksBelow)
            form.addRow(f"Mode {number}, ±3 SD", slider)
        self._modes = holding(form)
        cameras = scene.cameras(cohort_views.map_picture(cohort, "spread")[0])
        self.camera = Choice({name: name for name in cameras}, lambda name: self.views.look_from(cameras[name]))
        for choice in (self.kind, self.whose, self.gain):
            choice.setMinimumContentsLength(16)
        controls = row(label("Show", wrap=False), self.kind, self.whose, self.gain, None, self.camera, margin=4)
        self.setLayout(column(controls, (self.views, 1), self._modes, self.morph, self.legend))
        self._refresh()
        self.views.zoom = 0.8

    def _slider(self, low: int, high: int) -> QSlider:
        slider = QSlider(Qt.Orientation.Horizontal)
        slider.setRange(low, high)
        slider.valueChanged.connect(self._refresh)
        return slider

    def show_single(self, picture: Picture) -> None:
        self._single = picture
        self.kind.offer(self._kinds | {"single": "Chosen subject"})
        self.kind.display("single")
        self._refresh()

    def _picture(self) -> Picture:
        kind = self.kind.value
        name = self.whose.value
        if kind == "single" and self._single is not None:
            return self._single
        if kind == "modes":
            scores = np.array([slider.value() / STEPS_PER_SD for slider in self.sliders])
            return cohort_views.mode_picture(self._cohort, name, self._family.modes[name], scores)
        if kind == "morph":
            return cohort_views.morph_picture(
                self._cohort, self._family.parts, self.morph.value() / 100, self.gain.value
            )
        return cohort_views.map_picture(self._cohort, kind)

    def _refresh(self, *_: object) -> None:
        for widget, kind in (
            (self.whose, "modes"),
            (self._modes, "modes"),
            (self.morph, "morph"),
            (self.gain, "morph"),
        ):
            widget.setVisible(self.kind.value == kind)
        self.views.holds_frame = bool(self.views.stage.placed)
        shape, colours = self._picture()
        self.state.show_pictures([shape], colours)
        self.views.holds_frame = False
        self.legend.set_legend(self.state.colouring.legend)
