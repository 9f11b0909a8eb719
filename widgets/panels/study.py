"""A whole study: its findings, its clusters, and the table of subjects by structures."""

from __future__ import annotations

import pyqtgraph as pg
from PyQt6.QtCore import QSignalBlocker, Qt
from PyQt6.QtGui import QColor
from PyQt6.QtWidgets import QWidget

from homolog.core.analysis.study.discrimination import Discrimination
from homolog.core.analysis.study.result import Cohort
from homolog.core.report import structure_wording, study_wording
from homolog.core.view.study import StudyView
from homolog.core.viz.palette import ink
from homolog.widgets.parts import column, explained, holding, label, scrolling, tip
from homolog.widgets.plot import Plot
from homolog.widgets.table import GridTable
from homolog.widgets.views.picture import PictureView

# Translucent, so that they suit both themes.
TINTS = {"check": (230, 159, 0, 90), "unreliable": (213, 60, 40, 110), "left out": (213, 60, 40, 110)}
# The panel is narrow, so the figures come before the long names of the places.
CLUSTER_ORDER = ("structure", "area", "p ", "survives", "peak", "place", "contrast", "x,", "MNI")


class StudyPanels:
    """The `pages` of one study, by their titles."""

    def __init__(self, cohort: Cohort, view: StudyView) -> None:
        self._cohort = cohort
        self._view = view
        self._listed = [structure.name for structure in study_wording.listed(cohort)]
        self._names = list(cohort.inclusions)
        self._peaks = [(tested.name, cluster.vertex) for tested in cohort.tested for cluster in tested.significant]
        self.pages: dict[str, QWidget] = {"Findings": explained(self._findings(), "finding")}
        if cohort.tested:
            self.data = PictureView()
            self.pages["Data"] = explained(scrolling(self.data), "finding")
        if self._peaks:
            self.pages["Clusters"] = explained(self._clusters(), "finding")
        self.pages["Subjects"] = explained(self._subjects(), "subjects")
        if cohort.discrimination is not None:
            self.pages["ROC"] = explained(_roc(cohort.discrimination), "finding")

    def _findings(self) -> QWidget:
        cohort = self._cohort
        self.table = GridTable()
        self.table.fill(study_wording.structure_grid(cohort, intervals=False).only(range(4 if cohort.tested else 3)))
        found = [structure.name for structure in cohort.findings]
        self.table.embolden([row for row, name in enumerate(self._listed) if name in found])
        self.table.fit_height()
        self.table.currentCellChanged.connect(lambda row, *_: self._view.turn_to(self._listed[row]))
        caption = label(f"Effects are {cohort.contrast}. Each p is corrected." if cohort.tested else "", quiet=True)
        self.text = label("\n\n".join(study_wording.findings_lines(cohort)))
        basis = label("\n\n".join(study_wording.basis_lines(cohort)), quiet=True)
        for text in (self.text, basis):
            text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        return scrolling(holding(column(caption, self.table, self.text, basis, None, margin=4)))

    def _clusters(self) -> QWidget:
        grid = study_wording.cluster_grid(self._cohort)
        order = [place for start in CLUSTER_ORDER for place, name in enumerate(grid.headings) if name.startswith(start)]
        table = GridTable()
        table.fill(grid.only(order))
        table.currentCellChanged.connect(lambda row, *_: self._view.turn_to(*self._peaks[row]))
        return holding(column((table, 1), label(structure_wording.CLUSTER_NOTE, quiet=True), margin=4))

    def _subjects(self) -> QWidget:
        self.subjects = GridTable()
        self.subjects.fill(study_wording.subject_grid(self._cohort))
        # The names stay in sight while the structures scroll by.
        self.subjects.name_rows_by_first_column()
        for row, inclusions in enumerate(self._cohort.inclusions.values()):
            worst = max(inclusions, key=lambda inclusion: inclusion.gravity)
            for place, inclusion in enumerate([worst, worst, *inclusions]):
                if inclusion.state != "good" and (item := self.subjects.item(row, place)):
                    item.setToolTip(tip(inclusion.reason))
                    item.setBackground(QColor(*TINTS.get(inclusion.state, (128, 128, 128, 60))))
        self.subjects.currentCellChanged.connect(self._choose_subject)
        caption = label("The worst come first. Volumes are in ml. Click a cell to see it.", quiet=True)
        return holding(column(caption, (self.subjects, 1), margin=4))

    def _choose_subject(self, row: int, place: int, *_: int) -> None:
        first = self.subjects.columnCount() - len(self._cohort.structures)
        self._view.structure_name = self._cohort.structures[place - first].name if place >= first else None
        self._view.show_subject(self._names[row])

    def mark(self) -> None:
        name = self._view.structure_name
        with QSignalBlocker(self.table):
            self.table.setCurrentCell(self._listed.index(name) if name in self._listed else -1, 0)


def _roc(found: Discrimination) -> QWidget:
    plot = Plot("False positive rate", "True positive rate")
    plot.addLegend(offset=(-5, -5), labelTextColor="gray", pen="gray")
    plot.plot([0, 1], [0, 1], pen="gray")
    for number, (features, roc) in enumerate(found.by_features.items()):
        plot.plot(*roc.curve, pen=pg.mkPen(QColor(*ink(number)), width=2), name=features.capitalize())
    return holding(column(label(*structure_wording.discrimination_lines(found)), (plot, 1), margin=8))
