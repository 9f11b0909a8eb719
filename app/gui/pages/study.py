"""The study page: from a table of subjects to maps on their mean shape."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PyQt6.QtWidgets import QWidget

from homolog.app.gui.actions import Handler
from homolog.app.gui.outputs import write_many, write_pdf, write_study_figure
from homolog.app.gui.pages.page import Page
from homolog.app.gui.pages.study_results import StudyResults
from homolog.app.gui.pages.study_runs import StudyRuns
from homolog.app.gui.shell import Shell
from homolog.app.gui.tasks import Steps
from homolog.core.analysis.study.keys import JOINED_ID
from homolog.core.analysis.study.loading import first_visit
from homolog.core.analysis.study.result import Cohort
from homolog.core.analysis.study.settings import Study
from homolog.core.analysis.study.subjects import subject_sheet
from homolog.core.analysis.study.variables import HEAD_SIZE
from homolog.core.base.errors import InputError
from homolog.core.io.listings import FILE_HEADINGS
from homolog.core.io.sheets import heading_key
from homolog.core.project.file import open_templates
from homolog.core.project.workbook import Slot, StudyWork
from homolog.core.report.cohort_export import export_cohort
from homolog.core.report.wording import Grid
from homolog.core.view.study import StudyView
from homolog.widgets.panels.start import Prompt
from homolog.widgets.panels.study_form import StudyForm
from homolog.widgets.parts import button, column, holding, label, row, scrolling, tab_widget
from homolog.widgets.structure_dialog import StructureDialog
from homolog.widgets.table import GridTable
from homolog.widgets.views.controls import StudyControls, StudyFooter

EMPTY = "Drop a BIDS or FreeSurfer folder here, or a table of subjects with the columns id and file."
TABLES = "Tables (*.csv *.tsv *.xlsx *.txt *.dat)"


class StudyPage(Page):
    while_running = "Each match is kept as it is made, so a cancelled study resumes."
    topic = "study"

    def __init__(self, shell: Shell) -> None:
        self.view = view = StudyView(shell.document)
        super().__init__(shell, view)
        self.runs = StudyRuns(shell, view)
        self.choices = self.controls = StudyControls(view, self.runs.exclude, self.runs.open_as_patient)
        self.sliders = self.footer = StudyFooter(view)
        self.form = StudyForm()
        self.form.edited.connect(self._edit)
        self.form.structure_wanted.connect(self._choose_structure)
        self.form.template_wanted.connect(self._choose_template)
        self.preview = GridTable()
        self._prompt = Prompt(EMPTY, button("Open a table…", self.browse), button("Open a folder…", self.browse_folder))
        self.stand_ins = [self.preview, self._prompt]
        self.tabs = self.side = tab_widget()
        self.results = StudyResults(shell, view, self.tabs)
        self._table_name = label(quiet=True)
        table = row((self._table_name, 1), button("Open a table…", self.browse))
        self.tabs.addTab(scrolling(holding(column(table, self.form, None, margin=8))), "Setup")
        # The table whose columns and rows are on show.
        self._listed: tuple[Path | None, str] = None, ""
        self._columns: list[str] = []
        view.changed.connect(self._follow)
        self._follow()

    @property
    def slot(self) -> Slot:
        return "study"

    def stand_in(self) -> QWidget | None:
        if self.view.result is not None:
            return None
        return self._prompt if self.view.work.table is None else self.preview

    def handlers(self) -> dict[str, Handler]:
        view = self.view

        def has_cohort() -> object:
            return view.result

        return {
            "Add files": Handler(self.browse),
            "Add from folder": Handler(self.browse_folder),
            "Review labels": self.runs.review_handler(),
            "Run": Handler(self.run, lambda: view.work.can_run),
            "Export": Handler(partial(self._write, self._export), has_cohort),
            "Report": Handler(partial(self._write, partial(write_pdf, self.shell, "study.pdf")), has_cohort),
            "Score a subject": Handler(self.runs.score, lambda: view.structure),
        }

    def run(self, *, by_user: bool = True) -> None:
        self.runs.start(by_user=by_user)

    def show_subject(self, row: int) -> None:
        """By its place in the project tree."""
        if self.view.result is not None:
            self.view.show_subject(self.view.result.ids[row])

    def save_figure(self) -> None:
        if self.view.shows_all and self.view.result is not None:
            write_study_figure(self.shell, self.view.result, self.view.kind)
        else:
            super().save_figure()

    def _write(self, write: Callable[[Cohort], None]) -> None:
        if self.view.result is not None and self.may_use():
            write(self.view.result)

    def _export(self, result: Cohort) -> None:
        write_many(self.shell, partial(export_cohort, result))

    def _follow(self) -> None:
        work = self.view.work
        if (work.table, work.key) != self._listed:
            self._listed = work.table, work.key
            self._columns = []
            self.preview.fill(None)
            if work.table is not None:
                self.shell.tasks.start(self._list(work.table))
        study = work.study
        kept = work.cohort.sheet.headings if work.cohort and work.cohort.sheet else []
        listed = (*study.covariates, *study.categorical, *study.consequence)
        named = filter(None, (study.group, study.predictor, study.person, study.site, *listed))
        offered = {heading_key(name): name for name in (*self._columns, *kept) if name != JOINED_ID}
        if (study.structures or study.label) and work.table:
            offered.setdefault(heading_key(HEAD_SIZE), HEAD_SIZE)
        offered |= {heading_key(name): name for name in named}
        self.form.fill(list(offered.values()), study)
        self.form.template.setText(
            "Another study's: drop it" if work.templates else "The atlas or its own: choose another…"
        )
        self.form.setEnabled(work.can_run)
        without = "New questions need no table." if work.can_run else "To run it again, open its table."
        if work.table is not None:
            self._table_name.setText(work.table.name)
        else:
            self._table_name.setText(without if work.cohort else "")

    def _list(self, table: Path) -> Steps:
        sheet = yield partial(subject_sheet, table)
        if table == self.view.work.table:
            self._columns = [heading for heading in sheet.headings if heading != sheet.heading(*FILE_HEADINGS)]
            self.preview.fill(Grid(sheet.headings, [cells for _, cells in sheet.rows]))
            self._follow()

    def _edit(self, name: str) -> None:
        work = self.view.work
        try:
            study = work.study.choosing(name, self.form.value(name))
        except InputError as error:
            self.shell.say(str(error))
            self._follow()
        else:
            self.shell.document.edit("study", "change the study", replace(work, study=study), gesture=name)

    def _choose_structure(self) -> None:
        """From the labels of the first subject."""

        def steps(table: Path, study: Study) -> Steps:
            visit, known = yield partial(first_visit, table, study)
            dialog = StructureDialog(visit, known, self.shell.parent, more_files=False)
            if dialog.exec():
                label = ",".join(str(structure.label) for structure in dialog.chosen)
                # A name holds in every numbering.
                label = dialog.chosen[0].name or label if len(dialog.chosen) == 1 else label
                scheme = study.scheme if dialog.scheme.value == known else dialog.scheme.value
                chosen = replace(self.view.work.study.choosing("label", label), scheme=scheme)
                self.shell.document.edit("study", "choose the structure", replace(self.view.work, study=chosen))

        if self.view.work.table is not None:
            self.shell.tasks.start(steps(self.view.work.table, self.view.work.study))

    def browse(self) -> None:
        self.take(self.shell.places.choose_files("The table of subjects", TABLES, one=True))

    def browse_folder(self) -> None:
        self.take(self.shell.places.choose_folder("A BIDS folder, or FreeSurfer's folder of subjects"))

    def take(self, paths: Sequence[Path]) -> None:
        def steps(path: Path) -> Steps:
            columns = (yield partial(subject_sheet, path)).headings
            self.shell.tasks.cancel("study")
            study = self.view.work.study
            # The same question can be asked of a table that has its columns.
            kept = (
                study
                if {study.group, study.predictor, study.person, study.site, *study.covariates} <= {None, *columns}
                else Study()
            )
            kept = kept.of_folder() if path.is_dir() else kept
            work = StudyWork(kept, table=path.absolute(), key=secrets.token_hex(8), visits=self.view.work.visits)
            self.shell.document.edit("study", "open a table", work)

        for path in paths[:1]:
            self.shell.tasks.start(steps(path))

    def _choose_template(self) -> None:
        """Or drops the one that was chosen."""

        def steps(path: Path) -> Steps:
            templates = yield partial(open_templates, path)
            self.shell.document.edit("study", "choose a template", replace(self.view.work, templates=templates))

        if self.view.work.templates is not None:
            self.shell.document.edit("study", "drop the template", replace(self.view.work, templates=None))
            return
        for path in self.shell.places.choose_files("Another study, or its template", "*.homolog", one=True):
            self.shell.tasks.start(steps(path))
