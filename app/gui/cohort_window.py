"""The cohort workspace."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QInputDialog, QStackedWidget, QToolBar, QWidget

from homolog.app.gui.jobs import Steps
from homolog.app.gui.opening import load_3d
from homolog.app.gui.outputs import exporting
from homolog.app.gui.workspace import Workspace
from homolog.core.analysis.study.normative import adjusted_for, norm_groups, score_subject
from homolog.core.analysis.study.result import Cohort
from homolog.core.analysis.study.run import run_study
from homolog.core.analysis.study.settings import Study
from homolog.core.analysis.study.subjects import subject_sheet
from homolog.core.anatomy.shape import Shape
from homolog.core.errors import InputError, Question
from homolog.core.io.atomic import write_file
from homolog.core.io.load import load
from homolog.core.project.file import save
from homolog.core.report import cohort_wording
from homolog.core.report.cohort_export import export_cohort
from homolog.core.report.wording import Grid
from homolog.core.viz import cohort_views
from homolog.widgets.dialogs import ask_mirror
from homolog.widgets.panels.cohort import CohortPanels
from homolog.widgets.panels.study_form import StudyForm
from homolog.widgets.parts import GridTable, button, column, holding, split, tip
from homolog.widgets.views.cohort_viewer import CohortViewer


class CohortWindow(Workspace):
    def __init__(self, parent: QWidget) -> None:
        super().__init__("Cohort study", "Match quality", parent)
        self.table: Path | None = None
        self.cohort: Cohort | None = None
        # The study as it was run here, with the paths that its result does not keep.
        self._ran: Study | None = None
        self.viewer: CohortViewer | None = None
        self.panels: CohortPanels | None = None
        self.form = StudyForm()
        self.preview = GridTable()
        self._pages = QStackedWidget()
        self.run_button = button("Run", self.run)
        self.run_button.setStyleSheet("font-weight: bold; padding: 8px")
        self._pages.addWidget(self.preview)
        self._build_toolbar()
        self.form.edited.connect(self.refresh)
        self._lay_out(holding(column(self.form, None, self.run_button, margin=6)), self._pages)

    def _build_toolbar(self) -> None:
        bar = QToolBar("Tools")
        self.commands: dict[str, QAction] = {}
        bar.setMovable(False)
        bar.setStyleSheet("QToolButton { padding: 4px 7px }")
        for title, act, keys in (
            ("Open table…", self.open_table, "Ctrl+O"),
            ("Save…", self.save, "Ctrl+S"),
            ("Export…", self.export, "Ctrl+E"),
            ("Save figure…", self.figure, "Ctrl+Shift+E"),
            ("Report…", self.report, "Ctrl+P"),
            ("Score a subject…", self.score, ""),
        ):
            action = self.commands[title.rstrip("…")] = QAction(title, self)
            action.setShortcut(keys)
            action.triggered.connect(lambda _, act=act: act())
            bar.addAction(action)
        self.addToolBar(bar)

    def _out_of_date(self) -> bool:
        try:
            return self.cohort is not None and self.table is not None and self.form.study() != self._ran
        except InputError:
            return True

    def refresh(self) -> None:
        running = self.running
        for title, action in self.commands.items():
            action.setEnabled(not running if title == "Open table" else self.cohort is not None)
        self.run_button.setText("Cancel" if running else "Run")
        self.run_button.setEnabled(self.table is not None)
        self.form.setEnabled(self.table is not None and not running)
        if running:
            self.banner.announce("running", "Each match is kept as it is made, so a cancelled study resumes.")
        elif self._out_of_date():
            self.banner.announce("stale", "The study has changed since this result. Press Run.")
        elif self.cohort is not None:
            self.banner.announce(self.cohort.verdict.level, self.cohort.verdict.reason)
        else:
            advice = "Open a table of subjects (CSV, TSV or xlsx) with the columns id and file."
            self.banner.announce("ready", "Choose the label and what to test, and press Run." if self.table else advice)

    def open_table(self) -> None:
        def steps(path: Path) -> Steps:
            sheet = yield partial(subject_sheet, path)
            if self._may_discard():
                self.table = path
                self.unsaved = False
                self.release()
                self.preview.fill(Grid(sheet.headings, [cells for _, cells in sheet.rows]))
                self.form.fill(sheet.headings, Study())
                self.refresh()

        for path in self.places.choose_files("The table of subjects", "Tables (*.csv *.tsv *.xlsx *.txt)", one=True):
            self.jobs.start(steps(path))

    def run(self) -> None:
        def steps(table: Path) -> Steps:
            try:
                study = self.form.study()
                cohort = yield from self._long(partial(run_study, table, study, None, None))
            except Question as question:
                if (mirror := self._ask_mirror(question)) is not None:
                    self.form.fields["mirror"].choose(mirror)
                    yield from steps(table)
                return
            self._ran = study
            yield from self._show(cohort)
            self.unsaved = True

        if self.running:
            self.cancel()
        elif self.table is not None:
            self.jobs.start(steps(self.table))

    def _ask_mirror(self, question: Question) -> bool | None:
        if question.option != "mirror":
            raise question
        return ask_mirror(self, question)

    def show_cohort(self, cohort: Cohort, path: Path) -> None:
        """A saved one. It has no table, so it can be explored but not run again."""
        study = cohort.study
        self.form.fill(
            list(dict.fromkeys(filter(None, (study.tested, study.person, *study.covariates, *study.categorical)))),
            study,
        )
        self.setWindowTitle(f"{path.stem} – Homolog")
        self.places.note_recent(path)
        self.jobs.start(self._show(cohort))

    def _show(self, cohort: Cohort) -> Steps:
        yield load_3d
        thumbnails = yield lambda: [cohort_views.thumbnail(cohort, row) for row in range(len(cohort.ids))]
        yield lambda: (cohort.verdict, cohort.scores, cohort.cluster_modes)
        self.release()
        viewer = CohortViewer(cohort)
        self.panels = CohortPanels(cohort, thumbnails)
        self.cohort = cohort
        self.viewer = viewer
        self.panels.chosen.connect(lambda subject: viewer.show_single(cohort_views.subject_picture(cohort, subject)))
        self._pages.setCurrentIndex(
            self._pages.addWidget(split(Qt.Orientation.Horizontal, {viewer: 60, self.panels: 40}))
        )
        self.refresh()

    def release(self) -> None:
        if self.viewer is not None and (page := self._pages.widget(1)):
            self.viewer.views.close()
            self._pages.removeWidget(page)
            page.deleteLater()
        self.cohort = self.viewer = self.panels = None

    def _write(self, name: str, write: Callable[[Cohort, Path], None], then: Callable[[], None] = lambda: None) -> None:
        def steps(cohort: Cohort, path: Path) -> Steps:
            yield partial(write, cohort, path)
            self.message.setText(f"Wrote {path.name}")
            if cohort is self.cohort:
                then()

        if (cohort := self.cohort) and (path := self.places.choose_target("Save as", name)):
            self.jobs.start(steps(cohort, path))

    def save(self) -> None:
        self._write("cohort.homolog", partial(save, overwrite=True), partial(setattr, self, "unsaved", False))

    def report(self) -> None:
        from homolog.app.gui.pdf import write_report

        self._write("cohort.pdf", write_report)

    def figure(self) -> None:
        assert self.viewer is not None
        shape = self.viewer.state.shapes[0]
        colours = self.viewer.state.colouring
        camera = self.viewer.views.camera

        def write(_: Cohort, path: Path) -> None:
            from homolog.core.viz.figure import png, views_figure

            write_file(path, png(views_figure(shape, colours, {"": camera})))

        self._write("figure.png", write)

    def export(self) -> None:
        if (cohort := self.cohort) and (folders := self.places.choose_folder("Export to")):
            write = partial(export_cohort, cohort, folders[0])
            self.jobs.start(exporting(self, write, self.message.setText))

    def score(self) -> None:
        def steps(cohort: Cohort, path: Path) -> Steps:
            reading = (self._ran or cohort.study).common_reading
            if not isinstance(shape := (yield partial(load, path, **reading)), Shape):
                raise InputError(path, "it is a table", "Give a label volume or a mesh")
            values = {}
            for variable in adjusted_for(cohort):
                prompt = tip(
                    f"{variable.name} of {shape.name}" + f" ({', '.join(variable.levels)})" * bool(variable.levels)
                )
                values[variable.name], given = QInputDialog.getText(self, "Score a subject", prompt)
                if not given:
                    return
            against = None
            if groups := norm_groups(cohort):
                against, given = QInputDialog.getItem(
                    self, "Score a subject", "Against the group", groups, editable=False
                )
                if not given:
                    return
            scoring = partial(score_subject, cohort, shape, values, against=against)
            try:
                found = yield scoring
            except Question as question:
                if (mirror := self._ask_mirror(question)) is None:
                    return
                found = yield partial(scoring, mirror=mirror)
            if cohort is self.cohort and self.viewer is not None:
                mean = cohort_views.cohort_shape(cohort, f"{shape.name}, on the mean shape", found.mean)
                self.viewer.show_single(cohort_views.score_picture(mean, found))
                self.message.setText(cohort_wording.score_line(shape.name, found))

        if (cohort := self.cohort) and (paths := self.places.choose_files("The new subject", one=True)):
            self.jobs.start(steps(cohort, paths[0]))
