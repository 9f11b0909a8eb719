"""Change in figures, beside the repeatability that it is judged against."""

from __future__ import annotations

import pyqtgraph as pg
from PyQt6.QtCore import pyqtSignal

from homolog.core.analysis.matching.explore import volume_series
from homolog.core.report import wording
from homolog.core.view.matching import MatchView
from homolog.widgets.parts import Choice, Follower, button, column, explained, holding, label, row
from homolog.widgets.plot import Plot
from homolog.widgets.table import GridTable

# Of the grid of change: the name, and then what matters most.
COLUMNS = (1, 4, 5, 3, 2)


class ChangePanel(Follower):
    visits_wanted = pyqtSignal()
    repeatability_wanted = pyqtSignal()

    def __init__(self, view: MatchView) -> None:
        super().__init__(view.changed)
        self._view = view
        self.shape = Choice({}, lambda _: self.refresh(), "The shape that is compared with the baseline")
        self.figures = label()
        self.noise = label(quiet=True)
        self.table = GridTable()
        self.table.cellClicked.connect(self._find)
        self.parts = GridTable()
        self.plot = Plot("Years since the first visit", "ml")
        self.plot.setFixedHeight(130)
        self.table.setMinimumHeight(190)
        self._regions: list[int] = []
        controls = row(
            button("Show map", self._show_map, "Colour the surfaces by it"),
            button("Dates…", self.visits_wanted.emit, "Mark the shapes as visits of one person"),
            button("Noise…", self.repeatability_wanted.emit, "Set how much rescans differ, or estimate it from some"),
        )
        self._controls = holding(controls)
        self.setLayout(
            column(
                self._controls, self.shape, self.figures, self.plot, self.parts, (self.table, 1), self.noise, margin=6
            )
        )
        explained(self, "change")

    def _show_map(self) -> None:
        if self._view.result is not None:
            self._view.set(mode="change")

    def _find(self, place: int, _: int) -> None:
        self._view.find_region(self._regions[place])

    def refresh(self) -> None:
        result = self._view.result if self._view.project.shapes else None
        others = {index: result.shapes[index].name for index in result.compared} if result else {}
        fresh = self.shape.count() != len(others) or self.shape.value not in others
        self.shape.offer(others)
        if fresh and result is not None:
            self.shape.display(result.compared[-1])
        self.shape.setVisible(len(others) > 1)
        self.plot.hide()
        self._controls.setEnabled(bool(self._view.project.shapes))
        self._regions = list(result.change.figures[self.shape.value].regions) if result else []
        self.table.fill(wording.change_grid(result, self.shape.value).only(COLUMNS) if result else None)
        self.figures.setText(
            "\n".join(wording.change_lines(result, self.shape.value)) if result else "Match two shapes first."
        )
        self.noise.setText(f"{wording.noise_line(result)} {wording.names_line(result)}".strip() if result else "")
        self.parts.setVisible(has_parts := bool(result and result.finished and result.part_volumes))
        if result is not None and has_parts:
            self.parts.fill(wording.parts_grid(result))
            self.parts.fit_height()
        if result is not None and len((series := volume_series(result))[0]):
            times, volumes, margin = series
            ink = self.palette().highlight().color()
            self.plot.clear()
            self.plot.addItem(pg.ErrorBarItem(x=times, y=volumes, height=2 * margin, pen=ink))
            self.plot.plot(times, volumes, pen=ink, symbol="o", symbolSize=7, symbolBrush=ink, antialias=True)
            self.plot.show()
