"""The study page: from a table of subjects to maps on their mean shape."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PyQt6.QtWidgets import QWidget

from homolog.app.gui.actions import Handler
from homolog.app.gui.outputs import write_many, write_pdf
from homolog.app.gui.pages.page import Page
from homolog.app.gui.readying import ready_cohort
from homolog.app.gui.shell import Shell
from homolog.app.gui.tasks import Steps
from homolog.core.analysis.study.loading import first_visit
from homolog.core.analysis.study.normative import adjusted_for, norm_groups, score_subject
from homolog.core.analysis.study.result import Cohort
from homolog.core.analysis.study.run import run_study
from homolog.core.analysis.study.settings import Study
from homolog.core.analysis.study.subjects import FILE_HEADINGS, subject_sheet
from homolog.core.anatomy.shape import Shape
from homolog.core.errors import InputError, Question
from homolog.core.io.load import load
from homolog.core.progress import Progress
from homolog.core.project.workbook import Slot, StudyWork
from homolog.core.report.cohort_export import export_cohort
from homolog.core.report.wording import Grid
from homolog.core.view.study import StudyView
from homolog.core.viz import cohort_views
from homolog.widgets.dialogs import ScoreDialog, ask_mirror
from homolog.widgets.panels.cohort import CohortPanels
from homolog.widgets.panels.start import Prompt
from homolog.widgets.panels.study_form import StudyForm
from homolog.widgets.parts import button, column, holding, label, row, scrolling, tab_widget
from homolog.widgets.structure_dialog import StructureDialog
from homolog.widgets.table import GridTable
from homolog.widgets.views.controls import StudyControls, StudyFooter

EMPTY = "Drop a table of subjects here: CSV, TSV or xlsx, with a row for each and the columns id and file."
TABLES = "Tables (*.csv *.tsv *.xlsx *.txt)"


class StudyPage(Page):
    while_running = "Each match is kept as it is made, so a cancelled study resumes."
    topic = "study"

    def __init__(self, shell: Shell) -> None:
        self.view = view = StudyView(shell.document)
        super().__init__(shell, view)
        self.choices = self.controls = StudyControls(view)
        self.sliders = self.footer = StudyFooter(view)
        self.form = StudyForm()
        self.form.edited.connect(self._edit)
        self.form.structure_wanted.connect(self._choose_structure)
        self.preview = GridTable()
        self._prompt = Prompt(EMPTY, button("Open a table…", self.browse))
        self.stand_ins = [self.preview, self._prompt]
        self.tabs = self.side = tab_widget()
        self._table_name = label(quiet=True)
        table = row((self._table_name, 1), button("Open a table…", self.browse))
        self.tabs.addTab(scrolling(holding(column(table, self.form, None, margin=8))), "Setup")
        self.panels: CohortPanels | None = None
        # The table whose columns and rows are on show, and the cohort whose panels are.
        self._listed: tuple[Path | None, str] = None, ""
        self._columns: list[str] = []
        self._described: Cohort | None = None
        view.changed.connect(self._follow)
        view.redrawn.connect(self._mark)
        self._follow()

    @property
    def slot(self) -> Slot:
        return "study"

    def stand_in(self) -> QWidget | None:
        if self.view.cohort is not None:
            return None
        return self._prompt if self.view.work.table is None else self.preview

    def handlers(self) -> dict[str, Handler]:
        view = self.view

        def has_cohort() -> object:
            return view.cohort

        return {
            "Add files": Handler(self.browse),
            "Run": Handler(self.run, lambda: view.work.table),
            "Export": Handler(partial(self._write, self._export), has_cohort),
            "Report": Handler(partial(self._write, partial(write_pdf, self.shell, "study.pdf")), has_cohort),
            "Score a subject": Handler(self._score, has_cohort),
        }

    def _write(self, write: Callable[[Cohort], None]) -> None:
        if self.view.cohort is not None and self.may_use():
            write(self.view.cohort)

    def _export(self, cohort: Cohort) -> None:
        write_many(self.shell, partial(export_cohort, cohort))

    def _follow(self) -> None:
        work = self.view.work
        if (work.table, work.key) != self._listed:
            self._listed = work.table, work.key
            self._columns = []
            self.preview.fill(None)
            if work.table is not None:
                self.shell.tasks.start(self._list(work.table))
        if work.cohort is not self._described:
            self._described = work.cohort
            self._show_panels(None)
            if work.cohort is not None:
                self.shell.tasks.start(self._describe(work.cohort))
        study = work.study
        named = filter(None, (study.tested, study.person, *study.covariates, *study.categorical))
        self.form.fill(list(dict.fromkeys([*self._columns, *named])), study)
        self.form.setEnabled(work.table is not None)
        self._table_name.setText(
            work.table.name if work.table else "To run it again, open its table." * bool(work.cohort)
        )

    def _list(self, table: Path) -> Steps:
        sheet = yield partial(subject_sheet, table)
        if table == self.view.work.table:
            self._columns = [own for own in sheet.headings if own != sheet.heading(*FILE_HEADINGS)]
            self.preview.fill(Grid(sheet.headings, [cells for _, cells in sheet.rows]))
            self._follow()

    def _describe(self, cohort: Cohort) -> Steps:
        thumbnails = yield lambda: [cohort_views.thumbnail(cohort, row) for row in range(len(cohort.ids))]
        if cohort is self.view.cohort:
            self._show_panels(CohortPanels(cohort, thumbnails))

    def _show_panels(self, panels: CohortPanels | None) -> None:
        for page in self.panels.pages.values() if self.panels else ():
            self.tabs.removeTab(self.tabs.indexOf(page))
            page.deleteLater()
        self.panels = panels
        if panels is not None:
            panels.chosen.connect(self.view.show_subject)
            for title, page in panels.pages.items():
                self.tabs.addTab(page, title)
            self.tabs.setCurrentIndex(1)

    def _mark(self) -> None:
        if self.panels is not None and self.view.subject is not None:
            self.panels.mark(self.view.subject)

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
                label = ",".join(str(own.label) for own in dialog.chosen)
                # A name holds in every numbering.
                label = dialog.chosen[0].name or label if len(dialog.chosen) == 1 else label
                scheme = study.scheme if dialog.scheme.value == known else dialog.scheme.value
                chosen = replace(self.view.work.study, label=label, scheme=scheme)
                self.shell.document.edit("study", "choose the structure", replace(self.view.work, study=chosen))

        if self.view.work.table is not None:
            self.shell.tasks.start(steps(self.view.work.table, self.view.work.study))

    def browse(self) -> None:
        self.take(self.shell.places.choose_files("The table of subjects", TABLES, one=True))

    def take(self, paths: Sequence[Path]) -> None:
        def steps(path: Path) -> Steps:
            columns = (yield partial(subject_sheet, path)).headings
            self.shell.tasks.cancel("study")
            study = self.view.work.study
            # The same question can be asked of a table that has its columns.
            kept = study if {study.tested, study.person, *study.covariates} <= {None, *columns} else Study()
            self.shell.document.edit(
                "study", "open a table", StudyWork(kept, table=path.absolute(), key=secrets.token_hex(8))
            )

        for path in paths[:1]:
            self.shell.tasks.start(steps(path))

    def run(self, *, by_user: bool = True) -> None:
        def work(table: Path, study: Study, progress: Progress) -> Cohort:
            return ready_cohort(run_study(table, study, None, None, progress))

        def steps(table: Path, study: Study) -> Steps:
            try:
                cohort = yield from self.shell.tasks.long("study", "Study", partial(work, table, study))
            except Question as question:
                if (mirror := self._ask_mirror(question)) is not None:
                    self.form.fields["mirror"].choose(mirror)
                    self.run()
                return
            # The table may have been undone meanwhile.
            done = replace(self.view.work, cohort=cohort, ran=study, table=table, key=started.key)
            self.shell.document.edit("study", "run", done) if by_user else self.shell.document.put("study", done)

        started = self.view.work
        if started.table is not None:
            self.shell.tasks.start(steps(started.table, started.study))

    def _ask_mirror(self, question: Question) -> bool | None:
        if question.option != "mirror":
            raise question
        return ask_mirror(self.shell.parent, question)

    def _score(self) -> None:
        def steps(cohort: Cohort, path: Path) -> Steps:
            reading = (self.view.work.ran or cohort.study).common_reading
            if not isinstance(shape := (yield partial(load, path, **reading)), Shape):
                raise InputError(path, "it is a table", "Give a label volume or a mesh")
            dialog = ScoreDialog(shape.name, adjusted_for(cohort), norm_groups(cohort), self.shell.parent)
            if dialog.asks and not dialog.exec():
                return
            scoring = partial(score_subject, cohort, shape, dialog.values, against=dialog.against.value)
            try:
                found = yield scoring
            except Question as question:
                if (mirror := self._ask_mirror(question)) is None:
                    return
                found = yield partial(scoring, mirror=mirror)
            if cohort is self.view.cohort:
                self.view.show_score(shape.name, found)

        if (cohort := self.view.cohort) and (paths := self.shell.places.choose_files("The new subject", one=True)):
            self.shell.tasks.start(steps(cohort, paths[0]))
