"""The chains' traces and diagnostics."""

from __future__ import annotations

import pyqtgraph as pg
from PyQt6.QtCore import pyqtSignal

from homolog.core.clustering.chain import TRACES
from homolog.core.report import wording
from homolog.core.view.matching import MatchView
from homolog.core.viz.palette import ink
from homolog.widgets.parts import Choice, Follower, button, column, explained, label, row
from homolog.widgets.plot import Plot
from homolog.widgets.table import GridTable


class ChainsPanel(Follower):
    extension_wanted = pyqtSignal()

    def __init__(self, view: MatchView) -> None:
        super().__init__(view.changed)
        self._view = view
        self.trace = Choice({number: name.capitalize() for number, name in enumerate(TRACES)}, lambda _: self.refresh())
        self.chain = Choice({}, view.show_chain, "Each chain finds its own regions. The matches are the same in all.")
        self.plot = Plot("Sweep (warm-up shaded)")
        self.table = GridTable()
        self.advice = label(quiet=True)
        self.plot.setMinimumHeight(140)
        self.table.setFixedHeight(6 * self.fontMetrics().height() + 10)
        extend = button("Extend run", self.extension_wanted.emit, "Draw more samples from every chain")
        self.setLayout(column(row(self.chain, (self.trace, 1), extend), (self.plot, 1), self.table, self.advice))
        explained(self, "chains")

    def refresh(self) -> None:
        result = self._view.result
        self.plot.clear()
        self.table.fill(wording.diagnostics_grid(result) if result else None)
        self.advice.setText(wording.mixing_line(result) if result else "")
        if result is not None:
            self.chain.offer({chain: f"Chain {chain + 1}" for chain in range(len(result.clustering.chains))})
            self.chain.setVisible(not result.clustering.pooled)
            self.chain.display(result.labels.chain)
            warm_up = 0, result.clustering.warm_up or result.clustering.sweeps
            shading = pg.LinearRegionItem(warm_up, movable=False, brush=(128, 128, 128, 40), pen=pg.mkPen(None))
            self.plot.addItem(shading)
            for number, chain in enumerate(result.clustering.chains):
                width = 1 if result.clustering.pooled or number != result.labels.chain else 2
                self.plot.plot(chain.traces[:, self.trace.value], pen=pg.mkPen(*ink(number), width=width))
