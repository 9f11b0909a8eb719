"""Small pieces that the widgets share. Users' text is always shown as plain text."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from html import escape
from typing import Any

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import QEvent, QLocale, QSignalBlocker, QSize, Qt, QTimer, pyqtSignal
from PyQt6.QtGui import QShowEvent, QValidator
from PyQt6.QtWidgets import (
    QAbstractItemView,
    QBoxLayout,
    QComboBox,
    QDoubleSpinBox,
    QHeaderView,
    QLabel,
    QLayout,
    QPushButton,
    QSpinBox,
    QSplitter,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)
from superqt import QCollapsible

from homolog.core.options import Option
from homolog.core.report.wording import Grid, cell_text
from homolog.widgets.state import ViewState

Part = QWidget | QLayout | None


def label(text: str = "", *, wrap: bool = True, quiet: bool = False) -> QLabel:
    widget = QLabel(text)
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setWordWrap(wrap)
    if quiet:
        widget.setForegroundRole(widget.palette().ColorRole.PlaceholderText)
    return widget


def tip(text: str) -> str:
    return f"<qt>{escape(text).replace(chr(10), '<br>')}</qt>"


def button(text: str, action: Callable[[], object], help_text: str = "") -> QPushButton:
    widget = QPushButton(text)
    widget.setToolTip(help_text and tip(help_text))
    widget.clicked.connect(lambda: action())
    return widget


def _box(direction: QBoxLayout.Direction, parts: tuple[Part | tuple[QWidget, int], ...], margin: int) -> QBoxLayout:
    layout = QBoxLayout(direction)
    layout.setContentsMargins(margin, margin, margin, margin)
    for part in parts:
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(*part) if isinstance(part, tuple) else layout.addWidget(part)
    return layout


def row(*parts: Part | tuple[QWidget, int], margin: int = 0) -> QBoxLayout:
    """None is a gap that stretches, and a pair is a widget with its stretch."""
    return _box(QBoxLayout.Direction.LeftToRight, parts, margin)


def column(*parts: Part | tuple[QWidget, int], margin: int = 0) -> QBoxLayout:
    return _box(QBoxLayout.Direction.TopToBottom, parts, margin)


def holding(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def split(orientation: Qt.Orientation, shares: dict[QWidget, int]) -> QSplitter:
    splitter = QSplitter(orientation)
    splitter.setChildrenCollapsible(False)
    for widget in shares:
        splitter.addWidget(widget)
    splitter.setSizes([100 * share for share in shares.values()])
    return splitter


class Choice(QComboBox):
    """A drop-down list of values with titles. Only the user's own choice calls `chosen`."""

    def __init__(
        self, titles: Mapping[Any, str], chosen: Callable[[Any], object] | None = None, help_text: str = ""
    ) -> None:
        super().__init__()
        self._titles: dict[Any, str] = {}
        self.setSizeAdjustPolicy(self.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(8)
        self.setToolTip(help_text and tip(help_text))
        self.offer(titles)
        if chosen is not None:
            self.currentIndexChanged.connect(lambda _: chosen(self.value))

    @property
    def value(self) -> Any:
        return list(self._titles)[self.currentIndex()] if self._titles else None

    def choose(self, value: Any) -> None:
        self.setCurrentIndex(list(self._titles).index(value))

    def offer(self, titles: Mapping[Any, str]) -> None:
        """The present choice stays if it can."""
        if list(titles.items()) != list(self._titles.items()):
            before = self.value
            self._titles = dict(titles)
            with QSignalBlocker(self):
                self.clear()
                self.addItems(titles.values())
            self.display(before)

    def display(self, value: Any) -> None:
        if value in self._titles:
            with QSignalBlocker(self):
                self.choose(value)


class DecimalBox(QDoubleSpinBox):
    """Takes a point or a comma as the decimal mark. In a German locale, Qt's own reads 0.5 as 5."""

    def __init__(self) -> None:
        super().__init__()
        self.setLocale(QLocale.c())

    def validate(self, text: str | None, position: int) -> tuple[QValidator.State, str, int]:
        return super().validate((text or "").replace(",", "."), position)


def number_box(own: Option) -> Any:
    """For an option that has limits."""
    assert own.limits is not None
    box: Any = QSpinBox()
    if float in own.kinds:
        box = DecimalBox()
        box.setDecimals(max(2, -int(np.log10(own.limits[0]))))
        box.setSingleStep(0.25)
    box.setRange(*own.limits)
    box.setToolTip(tip(own.help))
    return box


class Folded(QCollapsible):
    def __init__(self, title: str) -> None:
        super().__init__(title)
        self.layout().setContentsMargins(0, 0, 0, 0)
        self._draw_arrows()

    def changeEvent(self, event: QEvent | None) -> None:
        """superqt draws the arrows once, in the text's colour."""
        if event is not None and event.type() == QEvent.Type.PaletteChange:
            QTimer.singleShot(0, self._draw_arrows)

    def _draw_arrows(self) -> None:
        self.setExpandedIcon("▼")
        self.setCollapsedIcon("▶")


class GridTable(QTableWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setShowGrid(False)
        self.setAlternatingRowColors(True)
        rows = self.verticalHeader()
        self._header = QHeaderView(Qt.Orientation.Horizontal)
        assert rows is not None
        rows.hide()
        rows.setDefaultSectionSize(self.fontMetrics().height() + 6)
        self.setHorizontalHeader(self._header)
        self._header.setStretchLastSection(True)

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
                    if not isinstance(cell, str):
                        item.setTextAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
                    self.setItem(number, place, item)
        self.resizeColumnsToContents()


class Plot(pg.PlotWidget):
    """A plot in the window's own colours. `clicked` gives the place, and the reach within which a marker is hit."""

    clicked = pyqtSignal(object, float)

    def __init__(self, bottom: str = "", left: str = "", **options: Any) -> None:
        super().__init__(enableMenu=False, **options)
        self.hideButtons()
        self.scene().sigMouseClicked.connect(self._click)
        self.setLabels(bottom=bottom, left=left)
        for side in ("bottom", "left"):
            self.getAxis(side).enableAutoSIPrefix(False)
        self._follow_palette()

    def _click(self, event: Any) -> None:
        box = self.getViewBox()
        place = box.mapSceneToView(event.scenePos())
        self.clicked.emit(np.array([place.x(), place.y()]), 12 * max(box.viewPixelSize()))

    def sizeHint(self) -> QSize:
        return QSize(200, 140)

    def _follow_palette(self) -> None:
        self.setBackground(self.palette().base().color())
        for side in ("bottom", "left"):
            self.getAxis(side).setPen(self.palette().mid().color())
            self.getAxis(side).setTextPen(self.palette().text().color())

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and self.__dict__.get("plotItem") is not None:
            self._follow_palette()


class Panel(QWidget):
    """Follows the project, but only while it can be seen."""

    def __init__(self, state: ViewState) -> None:
        super().__init__()
        self.state = state
        state.changed.connect(self._refresh_if_visible)

    def refresh(self) -> None:
        raise NotImplementedError

    def _refresh_if_visible(self) -> None:
        if self.isVisible():
            self.refresh()

    def showEvent(self, event: QShowEvent | None) -> None:
        self.refresh()
