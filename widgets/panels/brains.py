"""A study of several structures: its findings, and the table of subjects by structures."""

from __future__ import annotations

from PyQt6.QtCore import QSignalBlocker, Qt
from PyQt6.QtGui import QColor
from PyQt6.QtWidgets import QWidget

from homolog.core.analysis.study.brains import BrainCohort
from homolog.core.report import brain_wording
from homolog.core.view.study import StudyView
from homolog.widgets.panels.cohort import cluster_page, roc_page
from homolog.widgets.parts import column, explained, holding, label, scrolling, tip
from homolog.widgets.table import GridTable

# Translucent, so that they suit both themes.
TINTS = {"check": (230, 159, 0, 90), "unreliable": (213, 60, 40, 110), "left out": (213, 60, 40, 110)}


class BrainPanels:
    """The `pages` of one study, by their titles."""

    def __init__(self, brains: BrainCohort, view: StudyView) -> None:
        self._brains = brains
        self._view = view
        self._listed = [own.deep for own in brain_wording.listed(brains)]
        self._names = list(brains.inclusions)
        self.pages: dict[str, QWidget] = {"Findings": explained(self._findings(), "finding")}
        if clustered := [(own.deep, one.vertex) for own in brains.tested for one in own.cohort.significant]:
            grid = brain_wording.cluster_grid(brains)
            self.pages["Clusters"] = cluster_page(grid, lambda row: view.turn_to(*clustered[row]))
        self.pages["Subjects"] = explained(self._subjects(), "subjects")
        if brains.discrimination is not None:
            self.pages["ROC"] = roc_page(brains.discrimination)

    def _findings(self) -> QWidget:
        self.table = GridTable()
        self.table.fill(brain_wording.structure_grid(self._brains, intervals=False).only(range(4)))
        found = [own.deep for own in self._brains.findings]
        self.table.embolden([row for row, deep in enumerate(self._listed) if deep in found])
        self.table.fit_height()
        caption = label(
            f"Effects are {self._brains.fullest.contrast}. Each p is corrected." * bool(self._brains.tested), quiet=True
        )
        self.table.currentCellChanged.connect(lambda row, *_: self._view.turn_to(self._listed[row]))
        lines = brain_wording.finding_lines(self._brains)[1:]
        self.text = label("\n\n".join(lines[: len(found)]))
        basis = label("\n\n".join(lines[len(found) :]), quiet=True)
        for own in (self.text, basis):
            own.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        return scrolling(holding(column(caption, self.table, self.text, basis, None, margin=4)))

    def _subjects(self) -> QWidget:
        self.subjects = GridTable()
        self.subjects.fill(brain_wording.subject_grid(self._brains))
        # The names stay in sight while the structures scroll by.
        self.subjects.name_rows_by_first_column()
        for row, inclusions in enumerate(self._brains.inclusions.values()):
            worst = max(inclusions, key=lambda own: own.gravity)
            for place, own in enumerate([worst, worst, *inclusions]):
                if own.state != "good" and (item := self.subjects.item(row, place)):
                    item.setToolTip(tip(own.reason))
                    item.setBackground(QColor(*TINTS.get(own.state, (128, 128, 128, 60))))
        self.subjects.currentCellChanged.connect(self._choose_subject)
        caption = label("The worst come first. Volumes are in ml. Click a cell to see it.", quiet=True)
        return holding(column(caption, (self.subjects, 1), margin=4))

    def _choose_subject(self, row: int, place: int, *_: int) -> None:
        first = self.subjects.columnCount() - len(self._brains.structures)
        self._view.deep = self._brains.structures[place - first].deep if place >= first else None
        self._view.show_subject(self._names[row])

    def mark(self) -> None:
        deep = self._view.deep
        with QSignalBlocker(self.table):
            self.table.setCurrentCell(self._listed.index(deep) if deep in self._listed else -1, 0)
