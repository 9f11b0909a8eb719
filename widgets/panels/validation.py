"""The match against true labels or a true map."""

from __future__ import annotations

from html import escape

import pyqtgraph as pg
from PyQt6.QtCore import pyqtSignal

from homolog.core.analysis.matching import scores
from homolog.core.analysis.matching.scores import Truth
from homolog.core.report.wording import Grid
from homolog.core.view.matching import MatchView
from homolog.core.viz.palette import ink
from homolog.widgets.parts import Follower, button, column, label, row
from homolog.widgets.plot import Plot
from homolog.widgets.table import GridTable


class ValidationPanel(Follower):
    labels_wanted = pyqtSignal()
    map_wanted = pyqtSignal()

    def __init__(self, view: MatchView) -> None:
        super().__init__(view.changed)
        self._view = view
        self._truth: Truth | None = None
        self.table = GridTable()
        self.plot = Plot("Geodesic error / √area", "Share of matches")
        self.plot.addLegend(offset=(-5, -5))
        self.plot.setMinimumHeight(150)
        labels = button("Known labels…", self.labels_wanted.emit, "For each input, a table with each vertex's label")
        maps = button(
            "Known matches…", self.map_wanted.emit, "For the chosen input, each vertex's true vertex on the reference"
        )
        hint = label(
            "These indices do not see which region is paired with which. Judge a match by known matches.", quiet=True
        )
        self.setLayout(column(row(labels, maps, None), (self.table, 1), (self.plot, 2), hint))
        self.table.setMinimumHeight(110)

    @property
    def truth(self) -> Truth:
        """What the user has given for the result on show."""
        model = self._view.result.clustering.model if self._view.result else None
        if self._truth is None or self._truth.model is not model:
            self._truth = Truth(model)
        return self._truth

    def refresh(self) -> None:
        result = self._view.result
        truth = self.truth
        figures = scores.label_scores(result, truth.labels) if result else {}
        self.plot.clear()
        self.plot.setVisible(bool(truth.errors))
        for number, (name, errors) in enumerate(truth.errors.items()):
            figures |= {f"{name}: {what}": value for what, value in errors.figures().items()}
            self.plot.plot(*errors.curve(), pen=pg.mkPen(*ink(number), width=2), name=escape(name))
        self.table.fill(Grid(["figure", "value"], [[name, f"{value:.3f}"] for name, value in figures.items()]))
