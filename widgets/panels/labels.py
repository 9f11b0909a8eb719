"""Beside the MRI: how the scan was judged, each label's volume and quality, and the doubtful places."""

from __future__ import annotations

from PyQt6.QtCore import QSignalBlocker, Qt
from PyQt6.QtWidgets import QListWidget, QListWidgetItem, QSizePolicy

from homolog.core.report.wording import cell_text
from homolog.core.view import label_wording
from homolog.core.view.mri import MriView
from homolog.core.viz.memo import Latest
from homolog.widgets.parts import Follower, column, explained, heading, label, tip
from homolog.widgets.table import GridTable
from homolog.widgets.views.mri import swatch

DOUBT_LINES = 8


class LabelsPanel(Follower):
    def __init__(self, mri: MriView) -> None:
        super().__init__(mri.redrawn)
        self._mri = mri
        self._filled = Latest()
        self._updated = Latest()
        self._doubted = Latest()
        self._told = Latest()
        self.scan = label()
        self.table = GridTable()
        self.table.currentCellChanged.connect(lambda place, *_: self._choose_label(place))
        self.table.cellClicked.connect(lambda place, _: self._choose_label(place))
        self.active = label()
        self.caption = heading()
        self.doubts = QListWidget()
        self.doubts.setWordWrap(True)
        self.doubts.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.doubts.setAlternatingRowColors(True)
        self.doubts.currentRowChanged.connect(self._choose_doubt)
        self.doubts.itemClicked.connect(lambda item: self._choose_doubt(self.doubts.row(item)))
        # Else the table's rows would move under the pointer whenever the text below them grows.
        self.doubts.setFixedHeight(DOUBT_LINES * self.fontMetrics().lineSpacing())
        self.table.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        self.setLayout(column(self.scan, self.caption, self.doubts, (self.table, 1), self.active, margin=6))
        explained(self, "labels")

    def _choose_label(self, place: int) -> None:
        if place >= 0:
            self._mri.go_to_label(list(self._mri.listed)[place])

    def _choose_doubt(self, place: int) -> None:
        if place >= 0:
            self._mri.go_to_doubt(self._mri.doubts[place])

    def refresh(self) -> None:
        mri = self._mri
        if not mri.available:
            return
        self._filled.of((mri.visit.id, mri.listed, mri.work.result), self._fill)
        self._updated.of((mri.labelling, mri.work.result), self._update_cells)
        self._doubted.of((mri.visit.id, mri.work.result), self._list_doubts)
        self._told.of((mri.work, mri.visit, mri.brush.label), self._tell)
        with QSignalBlocker(self.table), QSignalBlocker(self.doubts):
            if self.table.currentRow() != (active := list(mri.listed).index(mri.brush.label)):
                self.table.setCurrentCell(active, 0)
            self.doubts.setCurrentRow(mri.doubts.index(mri.doubt) if mri.doubt in mri.doubts else -1)

    def _fill(self) -> None:
        self.table.fill(label_wording.label_grid(self._mri))
        for place, entry in enumerate(self._mri.listed.values()):
            if item := self.table.item(place, 0):
                item.setIcon(swatch(entry.colour))

    def _update_cells(self) -> None:
        """At each move of the brush, for which filling the table anew is too slow."""
        for place, cells in enumerate(label_wording.label_grid(self._mri).rows):
            for number, cell in enumerate(cells):
                if item := self.table.item(place, number):
                    item.setText(cell_text(cell))

    def _list_doubts(self) -> None:
        doubts = self._mri.doubts
        with QSignalBlocker(self.doubts):
            self.doubts.clear()
            for doubt in doubts:
                self.doubts.addItem(QListWidgetItem(swatch(doubt.listed.colour), label_wording.doubt_line(doubt)))
        self.doubts.setVisible(bool(doubts))
        self.caption.setText(label_wording.doubts_caption(self._mri))
        self.caption.setToolTip(tip("N goes to the next"))

    def _tell(self) -> None:
        self.scan.setText(label_wording.scan_line(self._mri))
        self.active.setText(label_wording.active_line(self._mri))
        for line in (self.scan, self.active):
            line.setVisible(bool(line.text()))
