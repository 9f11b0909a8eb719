"""The choices above and below the scene: those of every page, and those of a match and of a study."""

from __future__ import annotations

from collections.abc import Callable
from itertools import zip_longest

from PyQt6.QtWidgets import QGridLayout, QSlider, QWidget

from homolog.core.view.matching import MORPH_STEPS, MatchView
from homolog.core.view.study import GAINS, SLIDERS, StudyView
from homolog.core.view.viewing import LAYOUTS, Viewing
from homolog.core.viz import cohort_views, colouring
from homolog.core.viz.arrangements import ARRANGEMENTS
from homolog.core.viz.match_scans import OUTLINES
from homolog.core.viz.memo import Latest
from homolog.widgets.parts import Choice, Follower, Slider, button, column, holding, icon_button, label, row

STEPS_PER_SD = 20
TURNED = "Turned"


class ViewControls(QWidget):
    """The named cameras and the layout, of whichever page is shown."""

    def __init__(self, viewing: Viewing) -> None:
        super().__init__()
        self._viewing = viewing
        self.camera = Choice({}, self._look_from, "Look from a named direction (1 to 7)")
        self.views = Choice({}, lambda layout: self._viewing.set(layout=layout, enlarged=None), "Which views are shown")
        reset = icon_button("fit-to-screen-outline", lambda: self._viewing.reset_views(), "Fit every view again (R)")
        self.setLayout(row(self.camera, self.views, reset))

    def _look_from(self, name: str) -> None:
        if name != TURNED:
            self._viewing.look_from(self._viewing.cameras[name])

    def follow(self, viewing: Viewing) -> None:
        self._viewing = viewing
        name = viewing.camera_name or TURNED
        self.camera.offer({camera: camera for camera in (*viewing.cameras, name)})
        self.camera.display(name)
        self.camera.setVisible(viewing.shown_layout in ("both", "surfaces"))
        self.views.offer({layout: LAYOUTS[layout] for layout in viewing.layouts})
        self.views.display(viewing.shown_layout)
        self.views.setVisible(len(viewing.layouts) > 1)


class MatchControls(Follower):
    def __init__(self, view: MatchView) -> None:
        super().__init__(view.redrawn)
        self._view = view
        self._modes = Latest()
        self.mode = Choice({}, lambda mode: view.set(mode=mode), "What colours the surfaces")
        self.mode.setMaximumWidth(190)
        self.arrangement = Choice(
            ARRANGEMENTS, self._arrange, "Each shape on its own, lines between matches, or a morph"
        )
        self.leave = button("Stop comparing", lambda: view.set(rival=None))
        self.setLayout(row(label("Colour by", wrap=False), self.mode, self.arrangement, self.leave))

    def _arrange(self, arrangement: str) -> None:
        self._view.arrangement = arrangement
        self._view.look_from(self._view.viewpoint.camera)

    def refresh(self) -> None:
        view = self._view
        result = view.result
        self.mode.offer(self._modes.of(result, lambda: colouring.modes(result) if result else {"region": "Region"}))
        self.mode.display(view.mode)
        self.arrangement.display(view.arrangement)
        self.arrangement.setVisible(view.rival is None and view.shown_layout in ("both", "surfaces"))
        self.leave.setVisible(view.rival is not None)
        self.setEnabled(result is not None)


class MatchFooter(Follower):
    """Whose scans and outlines are shown, and the place in a morph."""

    def __init__(self, view: MatchView) -> None:
        super().__init__(view.redrawn)
        self._view = view
        self.morph = Slider(
            0, MORPH_STEPS, lambda step: view.set(morph=step / MORPH_STEPS), "From the first to the last"
        )
        self.first = Choice({}, self._show_first, "Whose scan is shown")
        self.second = Choice({}, lambda index: view.set(second_scan=index), "The scan beside it")
        self.outlines = Choice(OUTLINES, lambda outlines: view.set(outlines=outlines), "What is drawn on the scan")
        self._scans = holding(row(label("Scan of", wrap=False), self.first, self.second, self.outlines, None))
        self.setLayout(column(self.morph, self._scans))
        self.setContentsMargins(8, 0, 8, 0)

    def _show_first(self, index: int) -> None:
        self._view.set(first_scan=index)

    def refresh(self) -> None:
        view = self._view
        scans = view.scene.scans
        self.morph.setVisible(view.arrangement == "morph" and bool(view.result and view.result.shapes))
        self.morph.display(round(view.morph * MORPH_STEPS))
        self._scans.setVisible(view.shown_layout != "surfaces")
        self.second.setVisible(len(scans) > 1)
        self.outlines.display(view.outlines)
        names = {index: view.project.shapes[index].name for index in view.scans}
        for choice, layer in zip((self.first, self.second), scans, strict=False):
            choice.offer(
                {index: name for index, name in names.items() if choice is self.first or index != scans[0].index}
            )
            choice.display(layer.index)


class StudyControls(Follower):
    def __init__(self, view: StudyView, exclude: Callable[[], None], open_as_patient: Callable[[], None]) -> None:
        super().__init__(view.redrawn)
        self._view = view
        self.structure = Choice({}, view.turn_to, "Which structure is shown")
        self.exclude = button("Exclude", exclude, "Test again without this subject. No one is matched again.")
        self.as_patient = button("Open as patient", open_as_patient, "The next run follows any edit to its labels")
        self.kind = Choice({}, lambda kind: view.set(kind=kind), "What is shown on the mean shape")
        self.kind.setMaximumWidth(170)
        self.whose = Choice({}, lambda whose: view.set(whose=whose), "Whose variation is shown")
        self.gain = Choice({gain: f"Exaggerate × {gain}" for gain in GAINS}, lambda gain: view.set(gain=gain))
        choices = self.structure, self.kind, self.whose, self.gain
        self.setLayout(row(label("Show", wrap=False), *choices, self.exclude, self.as_patient))

    def refresh(self) -> None:
        view = self._view
        self.structure.offer(view.choices)
        self.structure.display(view.structure_name)
        self.structure.setVisible(bool(view.choices))
        self.exclude.setVisible(view.excludable is not None)
        self.as_patient.setVisible(view.shows_whole_brain)
        self.kind.offer(view.kinds)
        self.kind.display(view.kind)
        families = cohort_views.family(view.structure).modes if view.structure else {}
        self.whose.offer({name: name for name in families})
        self.whose.display(view.whose)
        self.whose.setVisible(view.kind == "modes")
        self.gain.display(view.gain)
        self.gain.setVisible(view.kind == "morph")


class StudyFooter(Follower):
    def __init__(self, view: StudyView) -> None:
        super().__init__(view.redrawn)
        self._view = view
        self.morph = Slider(
            0, 100, lambda step: view.set(morph=step / 100), "From the first group's mean to the last's"
        )
        self.sliders = [Slider(-3 * STEPS_PER_SD, 3 * STEPS_PER_SD, self._moved) for _ in range(SLIDERS)]
        self._values = [label(wrap=False) for _ in self.sliders]
        grid = QGridLayout()
        for number, (slider, value) in enumerate(zip(self.sliders, self._values, strict=True)):
            slider.setTickInterval(STEPS_PER_SD)
            slider.setTickPosition(QSlider.TickPosition.TicksBelow)
            value.setFixedWidth(self.fontMetrics().horizontalAdvance("Mode 0 (100%): +0.0 SD"))
            grid.addLayout(row(value, slider), *divmod(number, 2))
        self._modes = holding(grid)
        self.setLayout(column(self._modes, self.morph, margin=4))

    def _moved(self, _: int) -> None:
        self._view.set(scores=tuple(slider.value() / STEPS_PER_SD for slider in self.sliders))

    def refresh(self) -> None:
        view = self._view
        self._modes.setVisible(view.kind == "modes")
        self.morph.setVisible(view.kind == "morph")
        self.morph.display(round(100 * view.morph))
        titles = view.mode_titles if view.kind == "modes" else []
        for slider, value, score, title in zip_longest(self.sliders, self._values, view.scores, titles):
            slider.display(round(score * STEPS_PER_SD))
            slider.setEnabled(title is not None)
            value.setText(title or "")
