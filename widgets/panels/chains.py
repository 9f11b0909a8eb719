"""The chains' traces and diagnostics."""

from __future__ import annotations

import pyqtgraph as pg
from PyQt6.QtCore import pyqtSignal

from homolog.core.clustering.chain import TRACES, WARM_UP
from homolog.core.report import wording
from homolog.core.viz.palette import palette
from homolog.widgets.parts import Choice, GridTable, Panel, Plot, button, column, label, row
from homolog.widgets.state import ViewState


class ChainsPanel(Panel):
    extension_wanted = pyqtSignal()

    def __init__(self, state: ViewState) -> None:
        super().__init__(state)
        self.trace = Choice({number: name.capitalize() for number, name in enumerate(TRACES)}, lambda _: self.refresh())
        self.plot = Plot("Sweep (warm-up shaded)")
        self.table = GridTable()
        self.advice = label(quiet=True)
        self.plot.setMinimumHeight(140)
        self.table.setFixedHeight(6 * self.fontMetrics().height() + 10)
        extend = button("Extend run", self.extension_wanted.emit, "Draw more samples from every chain")
        self.setLayout(column(row((self.trace, 1), extend), (self.plot, 1), self.table, self.advice, margin=4))

    def refresh(self) -> None:
        result = self.state.result
        self.plot.clear()
        self.table.fill(wording.diagnostics_grid(result) if result else None)
        self.advice.setText(wording.mixing_line(result) if result else "")
        if result is not None:
            self.plot.addItem(
                pg.LinearRegionItem((0, WARM_UP), movable=False, brush=(128, 128, 128, 40), pen=pg.mkPen(None))
            )
            for number, chain in enumerate(result.clustering.chains):
                pen = pg.mkPen(*palette()[number], width=2 if number == result.labels.chain else 1)
                self.plot.plot(chain.traces[:, self.trace.value], pen=pen)
