"""The table of regions: find one, rename it, recolour it or hide it."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from PyQt6.QtCore import QSignalBlocker, Qt
from PyQt6.QtGui import QColor
from PyQt6.QtWidgets import QAbstractItemView, QColorDialog, QTableWidgetItem

from homolog.core.analysis.matching import explore
from homolog.core.report import wording
from homolog.core.viz.colouring import region_colours
from homolog.widgets.parts import GridTable, Panel, button, column, label, row
from homolog.widgets.state import ViewState

NUMBER = 0
NAME = 1


class RegionsPanel(Panel):
    def __init__(self, state: ViewState) -> None:
        super().__init__(state)
        self.regions: list[int] = []
        self.table = GridTable()
        self.table.setEditTriggers(
            QAbstractItemView.EditTrigger.DoubleClicked | QAbstractItemView.EditTrigger.EditKeyPressed
        )
        self.table.cellClicked.connect(self._find)
        self.table.itemChanged.connect(self._edited)
        hint = label("Double-click a name to change it. Untick a region to hide it.", quiet=True)
        self.setLayout(
            column(
                (self.table, 1),
                row((hint, 1), button("Colour…", self._recolour, "Recolour the chosen region")),
                margin=4,
            )
        )
        state.redrawn.connect(self._follow_pick)

    def refresh(self) -> None:
        result = self.state.result
        self.table.fill(wording.region_grid(result) if result else None)
        self.regions = list(result.region_sizes()) if result else []
        if result is None:
            return
        with QSignalBlocker(self.table):
            for place, (region, colour) in enumerate(
                zip(self.regions, region_colours(result, np.array(self.regions)), strict=True)
            ):
                number = self.table.item(place, NUMBER)
                name = self.table.item(place, NAME)
                assert number is not None and name is not None
                number.setFlags(number.flags() | Qt.ItemFlag.ItemIsUserCheckable)
                number.setCheckState(
                    Qt.CheckState.Unchecked if result.labels.style(region).hidden else Qt.CheckState.Checked
                )
                number.setData(Qt.ItemDataRole.DecorationRole, QColor(*colour))
                name.setFlags(name.flags() | Qt.ItemFlag.ItemIsEditable)
        self.table.resizeColumnToContents(NUMBER)

    def _find(self, place: int, _: int) -> None:
        if self.state.result is not None and (heart := explore.heart_of_region(self.state.result, self.regions[place])):
            self.state.pick(*heart)

    def _follow_pick(self) -> None:
        result = self.state.result
        picked = next(iter(self.state.spots.items()), None)
        region = result.regions[picked[0]].regions[picked[1].vertex] if result and picked else None
        if region not in self.regions:
            self.table.clearSelection()
        elif not self.table.selectedItems() or self.regions[self.table.currentRow()] != region:
            self.table.selectRow(self.regions.index(region))

    def restyle(self, place: int, text: str, **changes: Any) -> None:
        if (result := self.state.result) is not None:
            restyled = result.relabelled(
                result.labels.restyled(
                    self.regions[place], replace(result.labels.style(self.regions[place]), **changes)
                )
            )
            self.state.edit(text, self.state.project.with_result(restyled))

    def _edited(self, item: QTableWidgetItem) -> None:
        if item.column() == NAME:
            self.restyle(item.row(), "rename region", name=item.text().strip())
        else:
            self.restyle(item.row(), "hide or show region", hidden=item.checkState() == Qt.CheckState.Unchecked)

    def _recolour(self) -> None:
        if item := self.table.item(self.table.currentRow(), NUMBER):
            place = item.row()
            colour = QColorDialog.getColor(item.data(Qt.ItemDataRole.DecorationRole), self)
            if colour.isValid() and place < len(self.regions):
                self.restyle(place, "recolour region", colour=colour.getRgb()[:3])
