"""The matching page: shapes, visits or sides in 3D and on their scans, beside their latent space."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QWidget

from homolog.app.gui.actions import Handler
from homolog.app.gui.outputs import write_many, write_one, write_pdf
from homolog.app.gui.pages.match_inputs import MatchInputs
from homolog.app.gui.pages.match_runs import MatchRuns
from homolog.app.gui.pages.page import Page
from homolog.app.gui.shell import Shell
from homolog.app.gui.tasks import Steps
from homolog.core.analysis.matching import scores
from homolog.core.analysis.matching.explore import compare
from homolog.core.analysis.matching.result import Match
from homolog.core.io.atomic import write_file
from homolog.core.project.file import open_match
from homolog.core.report.match_export import FORMATS, USUAL, export
from homolog.core.report.wording import overall_title
from homolog.core.view.matching import MatchView
from homolog.widgets.dialogs import TickDialog
from homolog.widgets.panels.change import ChangePanel
from homolog.widgets.panels.landmarks import LandmarksPanel
from homolog.widgets.panels.quality import QualityPanel
from homolog.widgets.panels.regions import RegionsPanel
from homolog.widgets.panels.settings import SettingsPanel
from homolog.widgets.panels.start import Prompt
from homolog.widgets.parts import button, column, holding, scrolling, split, tab_widget
from homolog.widgets.views.controls import MatchControls, MatchFooter
from homolog.widgets.views.latent_plot import LATENT
from homolog.widgets.views.scatter import LatentScatter
from homolog.widgets.views.scrubber import Scrubber

EMPTY = "Drop two or more scans, label volumes, meshes or tables here."


class MatchPage(Page):
    while_running = "The views follow the samples as they come. The match is judged at the end."
    topic = "surfaces"

    def __init__(self, shell: Shell) -> None:
        self.view = view = MatchView(shell.document)
        super().__init__(shell, view)
        self.inputs = MatchInputs(shell, view)
        self.runs = MatchRuns(shell, view, self.inputs.edit_properties)
        self._kept: Match | None = None
        self.choices = self.controls = MatchControls(view)
        self.scans = MatchFooter(view)
        self.scrubber = Scrubber(view)
        self.footer = holding(column(self.scans, self.scrubber))
        self.scatter = LatentScatter(view)
        self.large_scatter = LatentScatter(view)
        self._prompt = Prompt(
            EMPTY, button("Add files…", self.inputs.browse), button("Add a folder…", self.inputs.browse_folder)
        )
        self.stand_ins = [self.large_scatter, self._prompt]
        self.regions = RegionsPanel(view)
        self.change = ChangePanel(view)
        self.quality = QualityPanel(view)
        self.landmarks = LandmarksPanel(view)
        self.settings = SettingsPanel(view)
        self.tabs = tab_widget()
        self._panels: dict[str, QWidget] = {
            "Regions": self.regions,
            "Change": self.change,
            "Quality": self.quality,
            "Landmarks": self.landmarks,
            "Settings": self.settings,
        }
        for title, panel in self._panels.items():
            self.tabs.addTab(scrolling(panel), title)
        self.side = split(Qt.Orientation.Vertical, {self.scatter: 44, self.tabs: 56})
        self.change.visits_wanted.connect(self.inputs.edit_dates)
        self.change.repeatability_wanted.connect(self.inputs.edit_noise)
        self.quality.run_wanted.connect(self.runs.start)
        self.settings.chains.extension_wanted.connect(self._go_on)
        self.settings.validation.labels_wanted.connect(partial(self._validate, "labels"))
        self.settings.validation.map_wanted.connect(partial(self._validate, "matches"))
        shell.document.replaced.connect(self._forget)
        view.redrawn.connect(self._make_room)

    def _forget(self) -> None:
        self._kept = None

    def saved_state(self) -> dict[str, Any]:
        return super().saved_state() | {"tab": self.tabs.currentIndex()}

    def restore_state(self, saved: dict[str, Any]) -> None:
        super().restore_state(saved)
        self.tabs.setCurrentIndex(saved.get("tab", 0))

    def _make_room(self) -> None:
        self.scatter.setVisible(self.stand_in() is None)

    def show_tab(self, title: str) -> None:
        self.tabs.setCurrentIndex(list(self._panels).index(title))

    def show_change(self) -> None:
        """For visits and sides, what matters first is where they differ."""
        self.view.set(mode="change")
        self.show_tab("Change")

    @property
    def slot(self) -> int:
        return self.view.slot

    @property
    def judged(self) -> str:
        return overall_title(self.view.result) if self.view.result else super().judged

    def stand_in(self) -> QWidget | None:
        project = self.view.project
        if not project.views:
            return self._prompt
        return self.large_scatter if not project.shapes or self.view.enlarged == LATENT else None

    def take(self, paths: Sequence[Path]) -> None:
        self.inputs.add(paths)

    def _resumable(self) -> bool:
        return self.view.result is not None and not self.running and not self.view.project.out_of_date

    def _go_on(self) -> None:
        if self._resumable():
            self.runs.go_on()

    def handlers(self) -> dict[str, Handler]:
        view = self.view
        inputs = self.inputs

        def has_inputs() -> object:
            return view.project.views

        def has_shapes() -> object:
            return view.project.shapes and len(view.project.shapes) == len(view.project.views)

        def has_result() -> object:
            return view.result

        def has_surfaces() -> object:
            return view.result and view.result.shapes

        def tool(name: str) -> Handler:
            return Handler(partial(self._take_tool, name), has_inputs, lambda: view.tool == name)

        return {
            "Add files": Handler(inputs.browse),
            "Add from folder": Handler(inputs.browse_folder),
            "Properties": Handler(inputs.edit_properties, has_inputs),
            "Make reference": Handler(self._make_reference, has_inputs),
            "Remove": Handler(lambda: view.edit("remove input", view.project.without(view.chosen)), has_inputs),
            "Add scan": Handler(inputs.add_scan, has_shapes),
            "Add landmarks": Handler(inputs.add_landmarks, has_shapes),
            "Add vertex labels or values": Handler(inputs.add_values, has_shapes),
            "Dates of visits": Handler(inputs.edit_dates, has_shapes),
            "Noise": Handler(inputs.edit_noise),
            "Run": Handler(self.runs.start, lambda: has_inputs() and len(view.project.shapes) != 1),
            "Continue": Handler(self.runs.go_on, self._resumable),
            "Pick": tool("pick"),
            "Select": tool("select"),
            "Landmark": tool("landmark"),
            "Clear marks": Handler(view.clear_marks, has_result),
            **self.sample_handlers(self.scrubber),
            "Export": Handler(self._export, has_result),
            "Report": Handler(self._report, has_result),
            "Save animation": Handler(self._animate, has_surfaces),
            "Keep this run to compare": Handler(self._keep, has_surfaces),
            "Compare runs": Handler(self._compare, has_surfaces),
        }

    def _take_tool(self, name: str) -> None:
        self.view.set(tool=name)
        if name == "landmark":
            self.show_tab("Landmarks")

    def _make_reference(self) -> None:
        project = self.view.project.with_reference(self.view.chosen)
        self.view.chosen = 0
        self.view.edit("change reference", project)

    def _fresh(self) -> Match | None:
        return self.view.result if self.may_use() else None

    def _export(self) -> None:
        if result := self._fresh():
            text = "What to write. You choose the folder next."
            dialog = TickDialog("Export", text, FORMATS, (*USUAL, "png"), self.shell.parent)
            if dialog.exec():
                write_many(self.shell, partial(export, result, formats=dialog.ticked))

    def _report(self) -> None:
        if result := self._fresh():
            write_pdf(self.shell, "report.pdf", result)

    def _animate(self) -> None:
        camera = self.view.viewpoint.camera

        def write(result: Match, path: Path) -> None:
            from homolog.core.viz.figure import animation

            write_file(path, animation(result, camera))

        if result := self._fresh():
            write_one(self.shell, "samples.gif", partial(write, result))

    def _keep(self) -> None:
        self._kept = self.view.result
        self.shell.say("This run is kept. Change something, run again, and compare.")

    def _compare(self) -> None:
        """With the kept run, or else with a saved project's."""

        def steps(path: Path, result: Match) -> Steps:
            other = yield partial(open_match, path)
            yield partial(compare, other, result)
            self.view.set(rival=(path.stem, other))

        if self._kept is not None:
            self.view.set(rival=("Kept run", self._kept))
        elif result := self.view.result:
            for path in self.shell.places.choose_files("Compare with a saved project", "*.homolog", one=True):
                self.shell.tasks.start(steps(path, result))

    def _validate(self, what: str) -> None:
        """Against the known labels of every input, or the known matches of the marked one."""
        panel = self.settings.validation
        truth = panel.truth

        def steps(result: Match, indices: list[int]) -> Steps:
            columns = []
            for view in (result.views[index] for index in indices):
                if not (paths := self.shell.places.choose_files(f"The known {what} of {view.name}", one=True)):
                    return
                columns.append((yield partial(scores.read_column, paths[0], view)))
            if what == "labels":
                truth.labels = columns
            else:
                truth.errors[view.name] = yield partial(scores.map_errors, result, indices[0], columns[0])
            panel.refresh()

        if (result := self.view.result) is not None and (what == "labels" or result.shapes):
            indices = list(range(len(result.views))) if what == "labels" else [max(self.view.chosen, 1)]
            self.shell.tasks.start(steps(result, indices))
