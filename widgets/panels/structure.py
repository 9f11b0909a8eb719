"""One structure of a study: its gallery, subject table, scatter and curves."""

from __future__ import annotations

from html import escape

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import QObject, QSignalBlocker, QSize, pyqtSignal
from PyQt6.QtGui import QColor, QIcon, QImage, QPixmap
from PyQt6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from homolog.core.analysis.study.structure import StructureCohort
from homolog.core.report import structure_wording
from homolog.core.stats.effects import EffectTest
from homolog.core.viz import cohort_views
from homolog.core.viz.cohort_views import THUMBNAIL
from homolog.core.viz.palette import ink
from homolog.widgets.panels.banner import LOOKS
from homolog.widgets.parts import Choice, column, explained, holding, label, row, tip
from homolog.widgets.plot import Plot
from homolog.widgets.table import GridTable

LISTED_MODES = 6
SYMBOLS = ("o", "t1", "s", "d", "t", "star")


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
            "Scatter": explained(self._scatter(), "modes"),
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

    def _scatter(self) -> QWidget:
        shares = self._cohort.modes.spreads[:LISTED_MODES] ** 2 / self._cohort.modes.total_variance
        titles = {mode: f"Mode {mode + 1} ({share:.0%})" for mode, share in enumerate(shares)}
        self.axes = [Choice(titles, self._draw) for _ in range(2)]
        self.plot = Plot()
        self.axes[1].display(1)
        self.plot.clicked.connect(self._click)
        self._groupings = cohort_views.groupings(self._cohort)
        self.grouping = Choice({name: f"By {name}" for name in self._groupings}, self._draw)
        self.plot.addLegend(offset=(-5, 5), labelTextColor="gray", pen="gray")
        self._ring = pg.ScatterPlotItem(size=17, brush=None, pen=pg.mkPen("#d55e00", width=2))
        self._draw()
        return holding(column(row(*self.axes, self.grouping), (self.plot, 1), margin=4))

    def _places(self) -> np.ndarray:
        return self._cohort.scores[:, [choice.value for choice in self.axes]]

    def _draw(self, *_: object) -> None:
        self.plot.clear()
        self._ring.clear()
        self.plot.addItem(self._ring)
        self.plot.setLabels(
            **{
                side: f"{choice.currentText()}, in SD"
                for side, choice in zip(("bottom", "left"), self.axes, strict=True)
            }
        )
        for number, (name, rows) in enumerate(self._groupings[self.grouping.value].items()):
            look = {
                "symbol": SYMBOLS[number % len(SYMBOLS)],
                "brush": QColor(*ink(number)),
                "pen": "k",
            }
            self.plot.addItem(pg.ScatterPlotItem(pos=self._places()[rows], size=10, name=escape(name), **look))

    def _click(self, place: np.ndarray, reach: float) -> None:
        if (gaps := np.linalg.norm(self._places() - place, axis=1)).min() <= reach:
            self.chosen.emit(int(gaps.argmin()))

    def mark(self, subject: int) -> None:
        self._ring.setData(pos=self._places()[[subject]])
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
    plot = Plot(finding.statistic_name, "Resamples")
    counts, edges = np.histogram(finding.null, 40)
    plot.plot(edges, counts, stepMode="center", fillLevel=0, brush=(140, 140, 140), pen=None)
    caption = {"color": "#d55e00", "position": 0.9}
    pen = pg.mkPen("#d55e00", width=2)
    plot.addItem(pg.InfiniteLine(finding.statistic, pen=pen, label="observed", labelOpts=caption))
    return plot
