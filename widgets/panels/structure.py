"""One structure of a study: its gallery, subject table and curves."""

from __future__ import annotations

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import QObject, QSignalBlocker, QSize, pyqtSignal
from PyQt6.QtGui import QIcon, QImage, QPixmap
from PyQt6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from homolog.core.analysis.study.structure import StructureCohort
from homolog.core.report import structure_wording
from homolog.core.stats.effects import EffectTest
from homolog.core.viz import cohort_views
from homolog.core.viz.thumbnails import THUMBNAIL
from homolog.widgets.panels.banner import LOOKS
from homolog.widgets.parts import column, explained, holding, label, tip
from homolog.widgets.plot import Plot
from homolog.widgets.table import GridTable


class StructurePanels(QObject):
    """The `pages` of one structure, by their titles. `chosen` gives the row of a subject that is clicked in any."""

    chosen = pyqtSignal(int)

    def __init__(self, cohort: StructureCohort, thumbnails: list[np.ndarray]) -> None:
        super().__init__()
        self._cohort = cohort
        self._order = cohort.worst_first()
        self.table = GridTable()
        self.table.fill(structure_wording.subject_table(cohort))
        self.table.currentCellChanged.connect(lambda place, *_: self.chosen.emit(place))
        self.pages: dict[str, QWidget] = {
            "Gallery": explained(self._gallery(thumbnails), "subjects"),
            "Table": explained(self.table, "subjects"),
            "Model": explained(self._curves(), "modes"),
        }

    def _gallery(self, thumbnails: list[np.ndarray]) -> QWidget:
        self.gallery = QListWidget()
        self.gallery.setViewMode(QListWidget.ViewMode.IconMode)
        self.gallery.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.gallery.setMovement(QListWidget.Movement.Static)
        self.gallery.setIconSize(QSize(THUMBNAIL, THUMBNAIL))
        self.gallery.setGridSize(QSize(THUMBNAIL + 14, THUMBNAIL + 2 * self.gallery.fontMetrics().height() + 8))
        for subject in self._order:
            verdict = self._cohort.verdicts[subject]
            pixels = thumbnails[subject].tobytes()
            icon = QIcon(QPixmap.fromImage(QImage(pixels, THUMBNAIL, THUMBNAIL, QImage.Format.Format_RGBA8888).copy()))
            item = QListWidgetItem(icon, f"{self._cohort.ids[subject]}\n{LOOKS[verdict.level][0]}", self.gallery)
            item.setToolTip(tip(f"{self._cohort.ids[subject]}: {verdict.reason} {self._cohort.notes[subject]}"))
        self.gallery.currentRowChanged.connect(lambda place: self.chosen.emit(self._order[place]))
        return holding(column(label("Poor matches and outliers come first.", quiet=True), (self.gallery, 1), margin=4))

    def mark(self, subject: int) -> None:
        with QSignalBlocker(self):
            self.table.selectRow(subject)
            self.gallery.setCurrentRow(self._order.index(subject))

    def _curves(self) -> QWidget:
        plots = [Plot("Modes", cohort_views.CURVE_TITLES[name]) for name in self._cohort.curves]
        for plot, values in zip(plots, self._cohort.curves.values(), strict=True):
            plot.plot(np.arange(len(values)) + 1, values, pen=pg.mkPen(plot.palette().link().color(), width=2))
        if self._cohort.finding is not None:
            plots.append(_histogram(self._cohort.finding))
        return holding(column(*plots, margin=4))


def _histogram(finding: EffectTest) -> Plot:
    """Of the whole surface's statistic under the null."""
    plot = Plot("Size of the effect over the whole surface", "Resamples")
    counts, edges = np.histogram(finding.null, 40)
    plot.plot(edges, counts, stepMode="center", fillLevel=0, brush=(140, 140, 140), pen=None)
    caption = {"color": "#d55e00", "position": 0.9}
    pen = pg.mkPen("#d55e00", width=2)
    plot.addItem(pg.InfiniteLine(finding.statistic, pen=pen, label="observed", labelOpts=caption))
    return plot
