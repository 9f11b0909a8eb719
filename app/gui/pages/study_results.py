"""The tabs of a study's result, which follow the structure and the subject on show."""

from __future__ import annotations

from functools import partial

from PyQt6.QtWidgets import QTabWidget, QWidget

from homolog.app.gui.shell import Shell
from homolog.app.gui.tasks import Steps
from homolog.core.analysis.study.inspection import inspected
from homolog.core.analysis.study.result import Cohort
from homolog.core.analysis.study.structure import StructureCohort
from homolog.core.base.errors import InputError
from homolog.core.view.study import StudyView
from homolog.core.viz import cohort_views
from homolog.widgets.panels.structure import StructurePanels
from homolog.widgets.panels.study import StudyPanels

# In inches, and dots for each.
PLOT_WIDTH = 4.2
PLOT_DPI = 220


def _data_picture(result: Cohort, structure: StructureCohort | None) -> bytes:
    from homolog.core.viz.figure import png
    from homolog.core.viz.study_data import data_figure

    shown = [structure] if structure is not None and structure in result.tested else []
    return png(data_figure(result, shown, PLOT_WIDTH), PLOT_DPI)


class StudyResults:
    def __init__(self, shell: Shell, view: StudyView, tabs: QTabWidget) -> None:
        self._shell = shell
        self._view = view
        self._tabs = tabs
        self.whole: StudyPanels | None = None
        self.panels: StructurePanels | None = None
        # What the tabs are of, and the subject whose files were last asked for.
        self._result: Cohort | None = None
        self._structure: StructureCohort | None = None
        self._subject: str | None = None
        self._plotted: object = None
        view.redrawn.connect(self._follow)
        tabs.currentChanged.connect(self._plot_if_shown)

    def _follow(self) -> None:
        view = self._view
        if view.structure is not self._structure:
            self._structure = view.structure
            self._remove(self.panels.pages if self.panels else {})
            self.panels = None
            if view.structure is not None:
                self._shell.tasks.start(self._describe(view.structure))
        if view.result is not self._result:
            self._show_whole(view.result)
        if view.result is not None and view.result.tested and (view.result, view.structure) != self._plotted:
            self._plotted = view.result, view.structure
            self._plot_if_shown()
        if view.subject != self._subject:
            self._subject = view.subject
            if view.subject is not None:
                self._shell.tasks.start(self._inspect(view.subject))
        if self.whole is not None:
            self.whole.mark()
        if self.panels is not None and view.structure is not None and view.subject in view.structure.ids:
            self.panels.mark(view.structure.ids.index(view.subject))

    def _remove(self, pages: dict[str, QWidget]) -> None:
        for page in pages.values():
            self._tabs.removeTab(self._tabs.indexOf(page))
            page.deleteLater()

    def _add(self, pages: dict[str, QWidget]) -> None:
        for title, page in pages.items():
            self._tabs.addTab(page, title)

    def _show_whole(self, result: Cohort | None) -> None:
        # Someone who is excluding subjects stays with their table.
        checking = self.whole is not None and self._tabs.currentWidget() is self.whole.pages["Subjects"]
        self._result = result
        # Taking tabs away turns to their neighbours, which must not then draw the new result.
        old, self.whole = self.whole, None
        self._remove(old.pages if old else {})
        self.whole = StudyPanels(result, self._view) if result else None
        if self.whole is not None:
            self._add(self.whole.pages)
            self._tabs.setCurrentWidget(self.whole.pages["Subjects" if checking else "Findings"])

    def _plot_if_shown(self) -> None:
        """The data of the structure on show, or else of the findings."""

        def steps(whole: StudyPanels, result: Cohort, structure: StructureCohort | None) -> Steps:
            picture = yield partial(_data_picture, result, structure)
            if whole is self.whole and structure is self._view.structure:
                whole.data.show_png(picture)

        whole = self.whole
        if whole is not None and self._result is not None and self._tabs.currentWidget() is whole.pages.get("Data"):
            self._shell.tasks.start(steps(whole, self._result, self._view.structure))

    def _describe(self, cohort: StructureCohort) -> Steps:
        thumbnails = yield lambda: [cohort_views.subject_thumbnail(cohort, row) for row in range(len(cohort.ids))]
        if cohort is self._view.structure and self.panels is None:
            self.panels = StructurePanels(cohort, thumbnails)
            self.panels.chosen.connect(lambda row: self._view.show_subject(cohort.ids[row]))
            self._add(self.panels.pages)

    def _inspect(self, name: str) -> Steps:
        view = self._view
        work = view.work
        study = work.ran or work.study
        if work.table is None or view.result is None:
            return
        # The files add nothing to a match, unless there is a scan to see it on.
        only_with_scan = name in view.result.ids and name not in view.result.most_complete.from_scans
        try:
            found = yield partial(inspected, work.table, study, name, work.visits, only_with_scan=only_with_scan)
        except InputError as error:
            self._shell.say(f"The files of {name} cannot be shown. {error}")
            return
        if view.subject == name and found is not None:
            view.set(inspected=found)
