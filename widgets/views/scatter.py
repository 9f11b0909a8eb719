"""The latent space: a marker for each point, and an ellipse for each region."""

from __future__ import annotations

from functools import lru_cache
from html import escape
from itertools import cycle
from typing import Any

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import QEvent, QRectF, Qt
from PyQt6.QtGui import QBrush, QColor
from PyQt6.QtWidgets import QCheckBox, QWidget

from homolog.core.analysis.matching import explore
from homolog.core.analysis.matching.result import Match
from homolog.core.clustering.chain import Sample
from homolog.core.viz import latent
from homolog.core.viz.palette import number_colours
from homolog.widgets.parts import Choice, Plot, column, label, row
from homolog.widgets.state import ViewState
from homolog.widgets.views.legend import LegendBar

MARKERS = {"o": "●", "t1": "▲", "s": "■", "d": "◆", "t": "▼", "star": "★", "+": "✚", "x": "✖", "t2": "▶", "t3": "◀"}
DENSITY_PIXELS = 90


@lru_cache(maxsize=8192)
def _brush(red: int, green: int, blue: int) -> QBrush:
    """pyqtgraph draws a marker anew for every brush object that it has not seen."""
    return QBrush(QColor(red, green, blue))


class _LassoBox(pg.ViewBox):
    def __init__(self, owner: LatentScatter) -> None:
        super().__init__(lockAspect=True, enableMenu=False)
        self._owner = owner
        self._path: list[tuple[float, float]] = []

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        if self._owner.state.tool != "select" or event.button() != Qt.MouseButton.LeftButton:
            super().mouseDragEvent(event, axis)
            return
        event.accept()
        places = map(self.mapToView, [event.buttonDownPos(), event.pos()] if event.isStart() else [event.pos()])
        self._path = ([] if event.isStart() else self._path) + [(place.x(), place.y()) for place in places]
        self._owner.lasso(np.array(self._path), done=event.isFinish())


class LatentScatter(QWidget):
    def __init__(self, state: ViewState) -> None:
        super().__init__()
        self.state = state
        self.places = np.zeros((0, 2))
        self._framed: tuple[object, ...] = ()
        self.plot = Plot(viewBox=_LassoBox(self))
        self.plot.clicked.connect(self.click)
        self.points = pg.ScatterPlotItem(size=6, pen=None)
        self.marks = pg.ScatterPlotItem(size=15, brush=None)
        self.outlines, self.trail, self._rope = (pg.PlotCurveItem(antialias=True) for _ in range(3))
        self.shading = pg.ImageItem()
        for item in (self.shading, self.points, self.outlines, self.trail, self.marks, self._rope):
            self.plot.addItem(item)
        self.colour_by = Choice(latent.SCATTER_COLOURS, self._refresh, "What colours the points")
        self.axes = [Choice({}, self._refresh, f"The latent axis {where} the plot") for where in ("across", "up")]
        self.density = QCheckBox("Density")
        self.density.setToolTip("Shade the density of the mixture")
        self.density.toggled.connect(self._refresh)
        self.key = label(quiet=True)
        self.legend = LegendBar()
        title = label("Latent space", wrap=False)
        self.key.setTextFormat(Qt.TextFormat.RichText)
        title.setStyleSheet("font-weight: bold")
        self.colour_by.setMinimumContentsLength(13)
        controls = row(title, None, self.colour_by, self.density)
        self.setLayout(column(controls, row(*self.axes), (self.plot, 1), self.key, self.legend, margin=4))
        state.redrawn.connect(self._refresh)
        self._refresh()

    def changeEvent(self, event: QEvent | None) -> None:
        if event is not None and event.type() == QEvent.Type.PaletteChange and "legend" in self.__dict__:
            self._refresh()

    def click(self, place: np.ndarray, reach: float) -> None:
        gaps = np.linalg.norm(self.places - place, axis=1)
        if self.state.result is not None and gaps.min() <= reach:
            self.state.pick(*explore.vertex_of_point(self.state.result, int(gaps.argmin())))
        else:
            self.state.clear_marks()

    def lasso(self, path: np.ndarray, *, done: bool) -> None:
        self._rope.setData(*np.vstack([path, path[:1]])[: 0 if done else None].T, pen=self.palette().text().color())
        if done:
            self.state.select(latent.inside(self.places, path) if len(path) > 2 else None)

    def _refresh(self, *_: object) -> None:
        result = self.state.result
        size = 0 if self.state.result is None else self.state.result.settings.dimensions
        for number, choice in enumerate(self.axes):
            if choice.count() != size:
                choice.offer({axis: f"Latent axis {axis + 1}" for axis in range(size)})
                choice.display(min(number, size - 1))
            choice.setVisible(size > 2)
        if result is None:
            for item in (self.points, self.marks, self.outlines, self.trail, self.shading):
                item.clear()
            self.places = np.zeros((0, 2))
            self._framed = ()
            self.key.setText("Each point of each shape gets a place here. Points that match lie together.")
            self.legend.hide()
            return
        axes = (self.axes[0].value, self.axes[1].value)
        sample = latent.latent_sample(result, self.state.sample)
        self.places = sample.latent[:, axes]
        self._draw_points(result, sample)
        self._draw_clusters(sample, axes)
        self._draw_pick(result, axes)
        if (framed := (result.clustering.model, result.labels.chain, axes, result.finished)) != self._framed:
            self._framed = framed
            low = self.places.min(0)
            high = self.places.max(0)
            self.plot.setRange(QRectF(*low, *high - low), padding=0.08)

    def _draw_points(self, result: Match, sample: Sample) -> None:
        by = "region" if self.colour_by.value == "surfaces" and self.state.mode == "region" else self.colour_by.value
        colours, legend = latent.point_colours(result, by, sample, self.state.colouring)
        self.legend.setVisible(legend is not None)
        if legend is not None:
            self.legend.set_legend(legend)
        symbols = np.array(list(MARKERS), object)[result.clustering.model.owners % len(MARKERS)]
        # Nearly equal colours share a brush.
        brushes = [_brush(*colour) for colour in (colours | 3).tolist()]
        sizes = 6 if self.state.selection is None else np.where(self.state.selection, 8, 2)
        self.points.setData(*self.places.T, symbol=symbols, brush=brushes, size=sizes)
        inks = number_colours(np.arange(len(result.views)) + 1)
        entries = []
        for view, ink, sign in zip(result.views, inks, cycle(MARKERS.values())):
            colour = QColor(*ink).name() if by == "shape" else "gray"
            entries.append(f'<span style="color: {colour}">{sign}</span>&nbsp;{escape(view.name)}')
        self.key.setText(" &nbsp; ".join(entries))

    def _draw_clusters(self, sample: Sample, axes: tuple[int, int]) -> None:
        ink = self.palette().text().color()
        gap = np.full((1, 2), np.nan)
        ink.setAlpha(130)
        outlines = np.vstack([gap, *(np.vstack([outline, gap]) for outline in latent.ellipses(sample, axes).values())])
        self.outlines.setData(*outlines.T, connect="finite", pen=ink)
        self.shading.setVisible(self.density.isChecked())
        if self.density.isChecked():
            low = self.places.min(0) - 1
            high = self.places.max(0) + 1
            density = explore.mixture_density(sample, axes, *np.linspace(low, high, DENSITY_PIXELS).T)
            ramp = np.c_[np.tile(ink.getRgb()[:3], (256, 1)), np.linspace(0, 170, 256)].astype(np.uint8)
            self.shading.setImage(density, lut=ramp, levels=(0, density.max() + 1e-12), rect=QRectF(*low, *high - low))

    def _draw_pick(self, result: Match, axes: tuple[int, int]) -> None:
        points = [spot.point for spot in self.state.spots.values() if spot.probability >= 0.5]
        ink = self.palette().text().color()
        symbols = list(MARKERS)
        shown = [symbols[result.clustering.model.owners[point] % len(symbols)] for point in points]
        self.marks.setData(*self.places[points].T, symbol=shown or "o", pen=pg.mkPen(ink, width=2))
        self.trail.setData(*(latent.trail(result, points[0], axes) if points else np.zeros((0, 2))).T, pen=ink)

    def saved_state(self) -> dict[str, Any]:
        return {
            "colour": self.colour_by.value,
            "axes": [choice.value for choice in self.axes],
            "density": self.density.isChecked(),
        }

    def restore_state(self, saved: dict[str, Any]) -> None:
        for choice, value in zip((self.colour_by, *self.axes), (saved["colour"], *saved["axes"]), strict=True):
            choice.display(value)
        self.density.setChecked(saved["density"])
        self._refresh()
