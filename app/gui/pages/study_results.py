"""The tabs of a study's result, which follow the structure and the subject on show."""

from __future__ import annotations

from functools import partial

from PyQt6.QtWidgets import QTabWidget, QWidget

from homolog.app.gui.shell import Shell
from homolog.app.gui.tasks import Steps
from homolog.core.analysis.study.brains import BrainCohort
from homolog.core.analysis.study.inspection import inspected
from homolog.core.analysis.study.result import Cohort
from homolog.core.base.errors import InputError
from homolog.core.view.study import StudyView
from homolog.core.viz import cohort_views
from homolog.widgets.panels.brains import BrainPanels
from homolog.widgets.panels.cohort import CohortPanels


class StudyResults:
    def __init__(self, shell: Shell, view: StudyView, tabs: QTabWidget) -> None:
        self._shell = shell
        self._view = view
        self._tabs = tabs
        self.whole: BrainPanels | None = None
        self.panels: CohortPanels | None = None
        # What the tabs are of, and the subject whose files were last asked for.
        self._brains: BrainCohort | None = None
        self._cohort: Cohort | None = None
        self._subject: str | None = None
        view.redrawn.connect(self._follow)

    def _follow(self) -> None:
        view = self._view
        if view.cohort is not self._cohort:
            self._cohort = view.cohort
            self._remove(self.panels.pages if self.panels else {})
            self.panels = None
            if view.cohort is not None:
                self._shell.tasks.start(self._describe(view.cohort))
        if view.brains is not self._brains:
            self._show_whole(view.brains)
        if view.subject != self._subject:
            self._subject = view.subject
            if view.subject is not None:
                self._shell.tasks.start(self._inspect(view.subject))
        if self.whole is not None:
            self.whole.mark()
        if self.panels is not None and view.cohort is not None and view.subject in view.cohort.ids:
            self.panels.mark(view.cohort.ids.index(view.subject))

    def _remove(self, pages: dict[str, QWidget]) -> None:
        for page in pages.values():
            self._tabs.removeTab(self._tabs.indexOf(page))
            page.deleteLater()

    def _add(self, pages: dict[str, QWidget]) -> None:
        for title, page in pages.items():
            self._tabs.addTab(page, title)

    def _show_whole(self, brains: BrainCohort | None) -> None:
        # Someone who is excluding subjects stays with their table.
        checking = self.whole is not None and self._tabs.currentWidget() is self.whole.pages["Subjects"]
        self._brains = brains
        self._remove(self.whole.pages if self.whole else {})
        self.whole = BrainPanels(brains, self._view) if brains else None
        if self.whole is not None:
            self._add(self.whole.pages)
            self._tabs.setCurrentWidget(self.whole.pages["Subjects" if checking else "Findings"])

    def _describe(self, cohort: Cohort) -> Steps:
        thumbnails = yield lambda: [cohort_views.thumbnail(cohort, row) for row in range(len(cohort.ids))]
        if cohort is self._view.cohort and self.panels is None:
            self.panels = CohortPanels(cohort, thumbnails, alone=self._view.brains is None)
            self.panels.chosen.connect(lambda row: self._view.show_subject(cohort.ids[row]))
            self.panels.faced.connect(partial(self._view.turn_to, None))
            self._add(self.panels.pages)
            if self._view.brains is None:
                self._tabs.setCurrentIndex(1)

    def _inspect(self, name: str) -> Steps:
        view = self._view
        work = view.work
        study = work.ran or work.study
        if work.table is None or view.result is None:
            return
        # The files add nothing to a match, unless there is a scan to see it on.
        try:
            found = yield partial(inspected, work.table, study, name, only_with_scan=name in view.result.ids)
        except InputError as error:
            self._shell.say(f"The files of {name} cannot be shown. {error}")
            return
        if view.subject == name and found is not None:
            view.set(inspected=found)
