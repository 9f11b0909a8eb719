"""The cohort's finding, gallery, subject table, scatter and curves."""

from __future__ import annotations

from collections.abc import Callable
from html import escape

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import QObject, QSignalBlocker, QSize, Qt, pyqtSignal
from PyQt6.QtGui import QColor, QIcon, QImage, QPixmap
from PyQt6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from homolog.core.analysis.study.discrimination import Discrimination
from homolog.core.analysis.study.result import Cohort
from homolog.core.report import cohort_wording
from homolog.core.report.wording import Grid, quality_line
from homolog.core.viz import cohort_views
from homolog.core.viz.cohort_views import THUMBNAIL
from homolog.core.viz.palette import ink
from homolog.widgets.panels.banner import LOOKS
from homolog.widgets.parts import Choice, column, explained, holding, label, row, scrolling, tip
from homolog.widgets.plot import Plot
from homolog.widgets.table import GridTable

LISTED_MODES = 6
CLUSTER_ORDER = ("structure", "area", "p ", "peak", "place", "contrast", "x,")
SYMBOLS = ("o", "t1", "s", "d", "t", "star")


def cluster_page(grid: Grid, choose: Callable[[int], object]) -> QWidget:
    table = GridTable()
    # The panel is narrow, so the figures come before the long names of the places.
    order = [place for start in CLUSTER_ORDER for place, own in enumerate(grid.headings) if own.startswith(start)]
    table.fill(grid.only(order))
    table.currentCellChanged.connect(lambda place, *_: choose(place))
    return explained(holding(column((table, 1), label(cohort_wording.CLUSTER_NOTE, quiet=True), margin=4)), "finding")


def roc_page(found: Discrimination) -> QWidget:
    plot = Plot("False positive rate", "True positive rate")
    plot.addLegend(offset=(-5, -5), labelTextColor="gray", pen="gray")
    plot.plot([0, 1], [0, 1], pen="gray")
    for number, (features, own) in enumerate(found.by_features.items()):
        plot.plot(*own.curve, pen=pg.mkPen(QColor(*ink(number)), width=2), name=features.capitalize())
    text = label(*cohort_wording.discrimination_lines(found))
    return explained(holding(column(text, (plot, 1), margin=8)), "finding")


class CohortPanels(QObject):
    """The `pages` of one cohort, by their titles. `chosen` gives the row of a subject that is clicked in any.

    `faced` gives the peak of a cluster that is clicked.
    """

    chosen = pyqtSignal(int)
    faced = pyqtSignal(int)

    def __init__(self, cohort: Cohort, thumbnails: list[np.ndarray], *, alone: bool) -> None:
        """Unless it is studied `alone`, the findings are on the pages of the whole study."""
        super().__init__()
        self._cohort = cohort
        self._order = cohort.worst_first()
        self.table = GridTable()
        self.table.fill(cohort_wording.subject_table(cohort))
        self.table.currentCellChanged.connect(lambda place, *_: self.chosen.emit(place))
        clusters = cohort_wording.cluster_grid({"": cohort})
        pages = {
            "Finding": explained(scrolling(self._finding()), "finding") if alone else None,
            "Clusters": cluster_page(clusters, lambda row: self.faced.emit(cohort.significant[row].vertex))
            if alone and clusters.rows
            else None,
            "ROC": roc_page(cohort.discrimination) if cohort.discrimination else None,
            "Gallery": explained(self._gallery(thumbnails), "subjects"),
            "Table": explained(self.table, "subjects") if alone else None,
            "Scatter": explained(self._scatter(), "modes"),
            "Model": explained(self._curves(), "modes"),
        }
        self.pages: dict[str, QWidget] = {title: page for title, page in pages.items() if page is not None}

    def _finding(self) -> QWidget:
        self.text = label(
            "\n\n".join([*cohort_wording.finding_lines(self._cohort), quality_line(self._cohort.verdict)])
        )
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        if (finding := self._cohort.finding) is None:
            return holding(column(self.text, None, margin=8))
        self.histogram = Plot(left="Resamples")
        self.histogram.setMinimumHeight(170)
        counts, edges = np.histogram(finding.null, 40)
        self.histogram.setLabel("bottom", finding.statistic_name)
        self.histogram.plot(edges, counts, stepMode="center", fillLevel=0, brush=(140, 140, 140), pen=None)
        self.histogram.addItem(
            pg.InfiniteLine(
                finding.statistic,
                pen=pg.mkPen("#d55e00", width=2),
                label="observed",
                labelOpts={"color": "#d55e00", "position": 0.98},
            )
        )
        return holding(column(self.text, (self.histogram, 1), margin=8))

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
        return holding(column(*plots, margin=4))
