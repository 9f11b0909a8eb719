"""A table of text and numbers, whose columns are shown whole or not at all."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import accumulate

from PyQt6.QtCore import QSignalBlocker, Qt
from PyQt6.QtGui import QFontMetrics, QResizeEvent
from PyQt6.QtWidgets import QAbstractItemView, QHeaderView, QTableWidget, QTableWidgetItem

from homolog.core.report.wording import Grid, cell_text
from homolog.widgets.parts import tip

NUMBER = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
TEXT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
# In letters: a column of text is narrowed this far before the table scrolls, and is never wider than that.
NARROWEST_TEXT = 32
WIDEST_TEXT = 60


class GridTable(QTableWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerItem)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setAlternatingRowColors(True)
        rows = self.verticalHeader()
        assert rows is not None
        rows.hide()
        rows.setDefaultSectionSize(self.fontMetrics().height() + 7)
        self._header = QHeaderView(Qt.Orientation.Horizontal)
        self._header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.setHorizontalHeader(self._header)
        self._widths: list[int] = []
        # The room that a column's tick boxes and swatches take.
        self._marks: list[int] = []
        self._texts: list[int] = []

    def fill(self, grid: Grid | None) -> None:
        grid = grid or Grid([], [])
        with QSignalBlocker(self):
            self.setColumnCount(len(grid.headings))
            self.setRowCount(len(grid.rows))
            self.setHorizontalHeaderLabels([heading.replace(" (", "\n(") for heading in grid.headings])
            for number, cells in enumerate(grid.rows):
                for place, cell in enumerate(cells):
                    item = QTableWidgetItem(cell_text(cell))
                    item.setFlags(Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable)
                    if isinstance(cell, str):
                        item.setToolTip(tip(cell) if len(cell) > NARROWEST_TEXT else "")
                    else:
                        item.setTextAlignment(NUMBER)
                    self.setItem(number, place, item)
        self._texts = [place for place, cell in enumerate(grid.rows[0]) if isinstance(cell, str)] if grid.rows else []
        for place in range(len(grid.headings)):
            if title := self.horizontalHeaderItem(place):
                title.setTextAlignment(TEXT if place in self._texts else NUMBER)
        self.fit_columns()

    def fit_columns(self) -> None:
        """Every row is measured, since the longest number may be the last."""
        metrics = self.fontMetrics()
        self._widths = []
        self._marks = []
        for place in range(self.columnCount()):
            items = list(filter(None, (self.item(row, place) for row in range(self.rowCount()))))
            longest = sorted((item.text() for item in items), key=len)[-20:]
            marks = 44 if items and items[0].data(Qt.ItemDataRole.CheckStateRole) is not None else 0
            bold = [QFontMetrics(item.font()).horizontalAdvance(item.text()) for item in items if item.font().bold()]
            width = max([*map(metrics.horizontalAdvance, longest), *bold], default=0) + marks + 14
            self._marks.append(marks)
            self._widths.append(max(width, self._header.sectionSizeHint(place)))
        self._share_width()

    def sortable(self, sort_by: Callable[[int], object]) -> None:
        self._header.setSectionsClickable(True)
        self._header.setHighlightSections(False)
        self._header.sectionClicked.connect(sort_by)

    def show_order(self, column: int, descending: bool) -> None:
        """As a sign in the heading, for which Qt's own would keep room in every column."""
        if column and (title := self.horizontalHeaderItem(column)):
            title.setText(("▾ " if descending else "▴ ") + title.text())
            self.fit_columns()

    def embolden(self, rows: Iterable[int]) -> None:
        font = self.font()
        font.setBold(True)
        for item in filter(None, (self.item(row, place) for row in rows for place in range(self.columnCount()))):
            item.setFont(font)
        self.fit_columns()

    def name_rows_by_first_column(self) -> None:
        firsts = filter(None, (self.item(row, 0) for row in range(self.rowCount())))
        self.setVerticalHeaderLabels([item.text() for item in firsts])
        self.hideColumn(0)
        if names := self.verticalHeader():
            names.show()

    def fit_height(self) -> None:
        """For a table of a few rows, with room for a scroll bar."""
        rows = sum(map(self.rowHeight, range(self.rowCount())))
        self.setFixedHeight(self._header.sizeHint().height() + rows + 20)

    def _share_width(self) -> None:
        """Numbers always get their full width. Text gives up what is lacking, and all share what is spare."""
        viewport = self.viewport()
        if viewport is None or not self._widths:
            return
        letter = self.fontMetrics().averageCharWidth()
        widths = [min(width, WIDEST_TEXT * letter) for width in self._widths]
        for place in range(len(widths)):
            widths[place] *= not self.isColumnHidden(place)
        for place in self._texts:
            narrowest = min(widths[place], max(NARROWEST_TEXT * letter, self._header.sectionSizeHint(place)))
            narrowest += min(self._marks[place], widths[place] - narrowest)
            widths[place] = max(min(widths[place], viewport.width() - sum(widths) + widths[place]), narrowest)
        shown = self._in_sight(widths, viewport.width())
        spare, odd = divmod(max(viewport.width() - sum(widths[place] for place in shown), 0), len(shown))
        for place, width in enumerate(widths):
            self.setColumnWidth(place, width + spare * (place in shown) + odd * (place == shown[-1]))

    def _in_sight(self, widths: list[int], room: int) -> list[int]:
        """The columns that fit whole from where it is scrolled to. They fill the view, so none is cut by its edge."""
        bar = self.horizontalScrollBar()
        places = [place for place in range(len(widths)) if not self.isColumnHidden(place)] or [0]
        first = min(bar.value() if bar else 0, len(places) - 1)
        while first and sum(widths[place] for place in places[first - 1 :]) <= room:
            first -= 1
        ends = accumulate(widths[place] for place in places[first:])
        return places[first : first + max(sum(end <= room for end in ends), 1)]

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        self._share_width()

    def scrollContentsBy(self, across: int, down: int) -> None:
        super().scrollContentsBy(across, down)
        if across:
            self._share_width()
