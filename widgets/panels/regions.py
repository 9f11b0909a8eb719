"""The table of regions: find one, rename it, recolour it or hide it."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, cast

import numpy as np
from PyQt6.QtCore import QSignalBlocker, Qt
from PyQt6.QtGui import QColor
from PyQt6.QtWidgets import QAbstractItemView, QColorDialog, QTableWidgetItem

from homolog.core.report import wording
from homolog.core.report.wording import Grid
from homolog.core.view.matching import MatchView
from homolog.core.viz.colouring import region_colours
from homolog.widgets.parts import Follower, button, column, explained, label, row
from homolog.widgets.table import GridTable

NAME = 0


class RegionsPanel(Follower):
    def __init__(self, view: MatchView) -> None:
        super().__init__(view.changed)
        self._view = view
        self.regions: list[int] = []
        self.table = GridTable()
        self.table.setEditTriggers(
            QAbstractItemView.EditTrigger.DoubleClicked | QAbstractItemView.EditTrigger.EditKeyPressed
        )
        self.table.cellActivated.connect(self._find)
        self.table.cellClicked.connect(self._find)
        self.table.itemChanged.connect(self._edited)
        hint = label("Double-click a name to change it. Untick a region to hide it.", quiet=True)
        recolour = button("Colour…", self._recolour, "Recolour the chosen region")
        self.setLayout(column((self.table, 1), row((hint, 1), recolour), margin=6))
        view.redrawn.connect(self._follow_pick)
        explained(self, "regions")

    def refresh(self) -> None:
        result = self._view.result
        # A run goes on sending results, which must not take a name from under the user's hands.
        if self.table.state() == QAbstractItemView.State.EditingState and result is not None and not result.finished:
            return
        grid = wording.ranked_grid(result) if result else Grid([], [])
        self.table.fill(grid.only(range(1, len(grid.headings))))
        self.regions = [cast(int, cells[0]) for cells in grid.rows]
        if result is None:
            return
        colours = region_colours(result, np.array(self.regions))
        with QSignalBlocker(self.table):
            for place, (region, colour) in enumerate(zip(self.regions, colours, strict=True)):
                name = self.table.item(place, NAME)
                assert name is not None
                hidden = result.labels.style(region).hidden
                name.setCheckState(Qt.CheckState.Unchecked if hidden else Qt.CheckState.Checked)
                name.setData(Qt.ItemDataRole.DecorationRole, QColor(*colour))
                name.setFlags(name.flags() | Qt.ItemFlag.ItemIsEditable | Qt.ItemFlag.ItemIsUserCheckable)
        self.table.fit_columns()

    def _find(self, place: int, _: int) -> None:
        self._view.find_region(self.regions[place])

    def _follow_pick(self) -> None:
        result = self._view.result
        picked = next(iter(self._view.spots.items()), None)
        region = result.regions[picked[0]].regions[picked[1].vertex] if result and picked else None
        if region not in self.regions:
            self.table.clearSelection()
        elif not self.table.selectedItems() or self.regions[self.table.currentRow()] != region:
            self.table.selectRow(self.regions.index(region))

    def restyle(self, place: int, text: str, **changes: Any) -> None:
        if (result := self._view.result) is not None:
            region = self.regions[place]
            style = replace(result.labels.style(region), **changes)
            restyled = result.relabelled(result.labels.restyled(region, style))
            self._view.edit(text, self._view.project.with_result(restyled))

    def _edited(self, item: QTableWidgetItem) -> None:
        if (result := self._view.result) is None:
            return
        if item.text() != result.region_name(self.regions[item.row()]):
            self.restyle(item.row(), "rename region", name=item.text().strip())
        else:
            self.restyle(item.row(), "hide or show region", hidden=item.checkState() == Qt.CheckState.Unchecked)

    def _recolour(self) -> None:
        if item := self.table.item(self.table.currentRow(), NAME):
            place = item.row()
            colour = QColorDialog.getColor(item.data(Qt.ItemDataRole.DecorationRole), self)
            if colour.isValid() and place < len(self.regions):
                self.restyle(place, "recolour region", colour=colour.getRgb()[:3])
