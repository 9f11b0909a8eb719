"""Change in figures, beside the repeatability that it is judged against."""

from __future__ import annotations

import pyqtgraph as pg
from PyQt6.QtCore import pyqtSignal

from homolog.core.analysis.matching.explore import volume_series
from homolog.core.report import wording
from homolog.widgets.parts import Choice, GridTable, Panel, Plot, button, column, label, row
from homolog.widgets.state import ViewState


class ChangePanel(Panel):
    visits_wanted = pyqtSignal()
    repeatability_wanted = pyqtSignal()

    def __init__(self, state: ViewState) -> None:
        super().__init__(state)
        self.shape = Choice({}, lambda _: self.refresh(), "The shape that is compared with the baseline")
        self.shape.setMinimumContentsLength(3)
        self.figures = label()
        self.noise = label(quiet=True)
        self.table = GridTable()
        self.plot = Plot("Years since the first visit", "Volume (ml)")
        self.plot.setFixedHeight(150)
        self.table.setMinimumHeight(170)
        controls = row(
            (self.shape, 1),
            button(
                "Show map",
                self._show_map,
                "Colour the surfaces by it",
            ),
            button("Visits…", self.visits_wanted.emit, "Mark the shapes as visits of one person"),
            button("Noise…", self.repeatability_wanted.emit, "Set the repeatability, or estimate it from rescans"),
        )
        self.setLayout(column(controls, self.figures, self.noise, self.plot, (self.table, 1), margin=4))

    def _show_map(self) -> None:
        if self.state.shapes:
            self.state.set_mode("change")

    def refresh(self) -> None:
        result = self.state.result if self.state.shapes else None
        others = {index: result.shapes[index].name for index in result.compared} if result else {}
        fresh = self.shape.count() != len(others) or self.shape.value not in others
        self.shape.offer(others)
        if fresh and result is not None:
            self.shape.display(result.compared[-1])
        self.plot.hide()
        self.table.fill(wording.change_grid(result, self.shape.value) if result else None)
        self.figures.setText(
            "\n".join(wording.change_lines(result, self.shape.value)) if result else "Match two shapes first."
        )
        self.noise.setText(wording.noise_line(result) if result else "")
        if result is not None and len((series := volume_series(result))[0]):
            times, volumes, margin = series
            ink = self.palette().highlight().color()
            self.plot.clear()
            self.plot.addItem(pg.ErrorBarItem(x=times, y=volumes, height=2 * margin, pen=ink))
            self.plot.plot(times, volumes, pen=ink, symbol="o", symbolSize=7, symbolBrush=ink, antialias=True)
            self.plot.show()
