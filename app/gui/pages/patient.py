"""The patient page: every deep structure of one person, from the findings to the report."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PyQt6.QtCore import QSignalBlocker, Qt, QTimer
from PyQt6.QtWidgets import QMenu, QWidget

from homolog.app.gui.actions import Handler
from homolog.app.gui.outputs import write_dicom_pdf, write_many, write_one, write_pdf
from homolog.app.gui.pages.correcting import mri_handlers
from homolog.app.gui.pages.page import Page
from homolog.app.gui.pages.patient_inputs import PatientInputs
from homolog.app.gui.pages.patient_norms import PatientNorms
from homolog.app.gui.readying import ready_patient, ready_project
from homolog.app.gui.scans import LABELLING, agreed_series
from homolog.app.gui.shell import Shell
from homolog.app.gui.tasks import Steps, Task
from homolog.core.analysis.patient.result import Patient
from homolog.core.base.progress import Progress
from homolog.core.io.atomic import write_file
from homolog.core.project.workbook import Slot
from homolog.core.report.patient_export import export_patient
from homolog.core.report.patient_wording import headline
from homolog.core.report.wording import overall_title
from homolog.core.view.patient import PatientView
from homolog.core.view.viewing import Headline
from homolog.widgets.dialogs import ask
from homolog.widgets.panels.labels import LabelsPanel
from homolog.widgets.panels.patient import (
    Findings,
    Impression,
    PatientControls,
    PlacesPanel,
    ReportPanel,
    StructuresPanel,
)
from homolog.widgets.panels.start import Prompt
from homolog.widgets.parts import button, column, holding, row, scrolling, tab_widget
from homolog.widgets.views.mri import MriViews
from homolog.widgets.views.scrubber import Scrubber

EMPTY = "Drop the T1 scan or the label volume of each visit of one person here. One is enough to compare the sides."
# How long the brush must rest before the results follow it.
REST_MILLISECONDS = 1500


class PatientPage(Page):
    while_running = "The volumes come first, and the maps follow."
    topic = "patient"

    def __init__(self, shell: Shell, run_match: Callable[[], None]) -> None:
        self.view = view = PatientView(shell.document)
        super().__init__(shell, view)
        self._run_match = run_match
        self.inputs = inputs = PatientInputs(shell, view, self.run)
        self.norms = PatientNorms(shell, view, inputs)
        self.choices = self.controls = PatientControls(view)
        self.impression = self.lead = Impression(view)
        self.findings = Findings(view)
        self._prompt = Prompt(EMPTY, button("Add files…", inputs.browse), button("Add folders…", inputs.browse_folder))
        self._waiting = Prompt("")
        self.mri = MriViews(view.mri)
        self.stand_ins = [self._prompt, self._waiting, self.mri]
        self.scrubber = Scrubber(view)
        self.footer = holding(column(self.scrubber))
        self.scrubber.hide()
        view.redrawn.connect(lambda: self.scrubber.setVisible(view.sample_count > 0))
        self.labels = LabelsPanel(view.mri)
        self.structures = StructuresPanel(view)
        self.places = PlacesPanel(view)
        self.report = ReportPanel(view)
        self.tabs = tab_widget()
        panels = {
            "MRI": self.labels,
            "Structures": self.structures,
            "Findings": scrolling(self.findings),
            "Regions": self.places,
            "Report": self.report,
        }
        for title, panel in panels.items():
            self.tabs.addTab(panel, title)
        self._follow_with_tabs()
        self.tabs.currentChanged.connect(lambda _: view.set(prefers_mri=self.tabs.currentWidget() is self.labels))
        view.redrawn.connect(self._follow_with_tabs)
        self._last_run: Task | None = None
        self._rest = QTimer(shell.parent)
        self._rest.setSingleShot(True)
        self._rest.timeout.connect(self._catch_up)
        view.mri.touched.connect(self._wait_for_rest)
        shell.document.replaced.connect(self._stop_waiting)
        self.buttons = holding(
            row(
                button("Visits…", inputs.edit_visits, "The patient's name, age and sex, and each visit's date"),
                button("Norms…", self.norms.choose, "Narrow the norms to your site, or open your own"),
                button("Noise…", inputs.edit_noise, "How much your own rescans differ"),
                margin=6,
            )
        )
        self.side = holding(column((self.tabs, 1), self.buttons))
        view.changed.connect(lambda: self.buttons.setEnabled(bool(view.work.visits)))
        self.buttons.setEnabled(False)

    @property
    def slot(self) -> Slot:
        return "patient"

    @property
    def judged(self) -> str:
        return overall_title(self.view.patient) if self.view.patient else super().judged

    @property
    def needs_room(self) -> bool:
        return self.view.shows_mri

    @property
    def keeps_still(self) -> bool:
        return self.view.shows_mri and self.view.mri.tool != "crosshair"

    def _follow_with_tabs(self) -> None:
        """The first tab goes with the MRI, and the others with the scene."""
        with QSignalBlocker(self.tabs):
            self.tabs.setTabVisible(self.tabs.indexOf(self.labels), self.view.mri.available)
            if self.view.shows_mri:
                self.tabs.setCurrentWidget(self.labels)
            elif self.tabs.currentWidget() is self.labels:
                self.tabs.setCurrentWidget(self.structures)

    def show_visit(self, number: int) -> None:
        """They count from 1, and 0 is the result."""
        if number:
            self.view.mri.show_visit(self.view.work.visits[number - 1].id)
        self.view.set(prefers_mri=number > 0)

    def visit_menu(self, number: int) -> QMenu:
        """Of the visit that the user has clicked, counting from 1."""
        self.show_visit(number)
        visit = self.view.work.visits[number - 1]
        menu = QMenu(self.shell.parent)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("Dates, age and sex…", self.inputs.edit_visits)
        if not visit.network or visit.scan is None:
            menu.addAction("Add its scan…", partial(self.inputs.add_scan, number))
        menu.addAction("Remove", partial(self.inputs.remove, visit))
        return menu

    def _wait_for_rest(self) -> None:
        """A run would slow the brush, and be out of date when it ends. A scan that is being labelled goes on."""
        self._rest.start(REST_MILLISECONDS)
        if self.running and self.shell.tasks.running[self.slot] is self._last_run:
            self.shell.tasks.cancel(self.slot)

    def _stop_waiting(self) -> None:
        self._rest.stop()

    def _catch_up(self) -> None:
        view = self.view
        is_current = view.patient is not None and view.patient.finished and not view.work.stale
        if is_current or not view.follows_corrections:
            return
        if view.mri.stroke is None and not self.running:
            self.run()
        else:
            self._rest.start(REST_MILLISECONDS)

    @property
    def _is_labelling_first_scan(self) -> bool:
        return not self.view.work.visits and any(task.title == LABELLING for task in self.shell.tasks.running.values())

    def stand_in(self) -> QWidget | None:
        if self.view.shows_mri:
            return self.mri
        if self.view.patient is not None:
            return None
        return self._waiting if self.view.work.visits or self._is_labelling_first_scan else self._prompt

    def take(self, paths: Sequence[Path]) -> None:
        self.inputs.add(paths)

    def headline(self) -> Headline:
        patient = self.view.patient
        if self._is_labelling_first_scan:
            return Headline(LABELLING, "running", "It then shows with its labels.")
        if self._rest.isActive() and self.view.work.stale and self.view.follows_corrections and not self.running:
            return replace(self.view.headline(), remark="The results follow when you stop.")
        if self.running and patient and not self.view.work.stale and not patient.finished and patient.findings:
            return Headline(headline(patient), "running", self.while_running)
        return super().headline()

    def handlers(self) -> dict[str, Handler]:
        view = self.view
        inputs = self.inputs

        def has_visits() -> object:
            return view.work.visits

        def is_finished() -> object:
            return view.patient and view.patient.finished

        return mri_handlers(self.shell, view) | {
            **self.sample_handlers(self.scrubber),
            "Add files": Handler(inputs.browse),
            "Add from folder": Handler(inputs.browse_folder),
            "Add scan": Handler(inputs.add_scan, lambda: is_finished() and not view.work.stale),
            "Dates of visits": Handler(inputs.edit_visits, has_visits),
            "Noise": Handler(inputs.edit_noise, has_visits),
            "Norms": Handler(self.norms.choose, has_visits),
            "Run": Handler(self.run, has_visits),
            "Clear marks": Handler(lambda: view.turn_to(None), lambda: view.chosen and not view.shows_mri),
            "Match this structure": Handler(self._match, lambda: has_visits() and view.chosen and view.chosen.shape),
            "Export": Handler(partial(self._write, self._export), is_finished),
            "Report": Handler(partial(self._write, self._report), is_finished),
            "Report as DICOM": Handler(partial(self._write, self._file_report), lambda: is_finished() and has_visits()),
        }

    def save_figure(self) -> None:
        if self.view.shows_mri:
            write_one(self.shell, "mri.png", partial(write_file, content=self.mri.picture()))
        else:
            super().save_figure()

    def _write(self, write: Callable[[Patient], None]) -> None:
        if self.view.patient is not None and self.may_use():
            write(self.view.patient)

    def _export(self, patient: Patient) -> None:
        write_many(self.shell, partial(export_patient, patient))

    def _report(self, patient: Patient) -> None:
        if commented := self._with_agreed_comment(patient):
            write_pdf(self.shell, "report.pdf", commented)

    def _file_report(self, patient: Patient) -> None:
        commented = self._with_agreed_comment(patient)
        if commented and (series := agreed_series(self.shell, self.view.work.visits[-1], "DICOM report")):
            write_dicom_pdf(self.shell, commented, series)

    def _with_agreed_comment(self, patient: Patient) -> Patient | None:
        work = self.view.work
        if work.comment_is_held_back:
            leave_out, include = "Leave it out", "Include it"
            answer = ask(self.shell.parent, "The comment was written about another result.", leave_out, include)
            if answer is None:
                return None
            if answer == include:
                self.view.edit("keep the comment", work.commented(work.comment))
                patient = replace(patient, comment=work.comment)
        return patient

    def run(self) -> None:
        if self.view.work.lacks_its_norms:
            open_again = "Open the norms…"
            text = "The centiles came from norms, which a project does not hold. A run without them has no centiles."
            answer = ask(self.shell.parent, text, open_again, "Run without norms")
            if answer == open_again:
                self.norms.open()
            if answer in (None, open_again):
                return
        started = self.view.work
        stages: list[Patient] = []

        def work(progress: Progress) -> None:
            for patient in started.examine(progress):
                stages.append(ready_patient(patient))

        def show() -> None:
            """An undo may meanwhile have taken away what this run rests on."""
            if stages and self.view.work.rests_as(started):
                self.shell.document.put("patient", self.view.work.with_result(stages.pop(0)))
                show()

        self._rest.stop()
        if started.visits:
            self.shell.tasks.start(self.shell.tasks.long("patient", started.name or "Patient", work, show))
            self._last_run = self.shell.tasks.running.get(self.slot)

    def _match(self) -> None:
        """The chosen structure on the matching page, with its counterparts, its morph and every visit's outline."""

        def steps() -> Steps:
            assert self.view.structure_name is not None
            making = partial(self.view.work.as_match, self.view.structure_name)
            project = yield lambda: ready_project(making())
            document = self.shell.document
            matches = document.workbook.matches
            slot = len(matches) if matches[-1].views else len(matches) - 1
            document.put(slot, project)
            document.show("match", slot)
            if len(project.views) > 1:
                self._run_match()

        self.shell.tasks.start(steps())
