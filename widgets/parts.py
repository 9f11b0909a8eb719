"""Small pieces that the widgets share. Users' text is always shown as plain text."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from html import escape
from typing import Any, TypeVar

import numpy as np
from psygnal import SignalInstance
from PyQt6.QtCore import QLocale, QSignalBlocker, QSize, Qt
from PyQt6.QtGui import QShowEvent, QValidator
from PyQt6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QDoubleSpinBox,
    QFrame,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QSlider,
    QSpinBox,
    QSplitter,
    QTabWidget,
    QToolButton,
    QWidget,
)

from homolog.core.base.options import Option
from homolog.widgets.theme import icon

Part = QWidget | QLayout | None
Widget = TypeVar("Widget", bound=QWidget)
TAB_STYLE = """
QTabBar::tab { padding: 6px 7px; border: 0; border-bottom: 2px solid palette(midlight) }
QTabBar::tab:selected { border-bottom-color: palette(link) }
QTabBar::tab:hover, QTabBar::tab:focus { background: palette(midlight) }
"""


def label(text: str = "", *, wrap: bool = True, quiet: bool = False) -> QLabel:
    widget = QLabel(text)
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setWordWrap(wrap)
    if quiet:
        widget.setForegroundRole(widget.palette().ColorRole.PlaceholderText)
    return widget


def heading(text: str = "", points: float = 0, *, wrap: bool = False) -> QLabel:
    """In bold, and larger by some `points`."""
    widget = label(text, wrap=wrap)
    font = widget.font()
    font.setWeight(font.Weight.DemiBold)
    font.setPointSizeF(font.pointSizeF() + points)
    widget.setFont(font)
    return widget


def explained(widget: Widget, topic: str) -> Widget:
    """F1 over the widget, or in it, opens this topic of resources/help.toml."""
    widget.setProperty("help", topic)
    return widget


def tip(text: str) -> str:
    return f"<qt>{escape(text).replace(chr(10), '<br>')}</qt>"


def button(text: str, action: Callable[[], object], help_text: str = "") -> QPushButton:
    widget = QPushButton(text)
    widget.setToolTip(help_text and tip(help_text))
    widget.clicked.connect(lambda: action())
    return widget


def icon_button(name: str, action: Callable[[], object], help_text: str, parent: QWidget | None = None) -> QToolButton:
    widget = QToolButton(parent)
    widget.setIcon(icon(name))
    widget.setAutoRaise(True)
    widget.setToolTip(tip(help_text))
    widget.setAccessibleName(help_text)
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


def scrolling(widget: QWidget) -> QScrollArea:
    area = QScrollArea()
    area.setWidgetResizable(True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setWidget(widget)
    return area


def tab_widget() -> QTabWidget:
    tabs = QTabWidget()
    tabs.setDocumentMode(True)
    if bar := tabs.tabBar():
        bar.setDrawBase(False)
        bar.setStyleSheet(TAB_STYLE)
    return tabs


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
        self.setSizeAdjustPolicy(self.SizeAdjustPolicy.AdjustToContents)
        self.setToolTip(help_text and tip(help_text))
        self.offer(titles)
        if chosen is not None:
            self.currentIndexChanged.connect(lambda _: chosen(self.value))

    def minimumSizeHint(self) -> QSize:
        """A long name must not widen the window."""
        return super().minimumSizeHint().boundedTo(QSize(90, 1000))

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


class Slider(QSlider):
    """Only the user's own move calls `moved`."""

    def __init__(self, low: int, high: int, moved: Callable[[int], object], help_text: str = "") -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setRange(low, high)
        self.setToolTip(help_text and tip(help_text))
        self.valueChanged.connect(moved)

    def display(self, value: int, high: int | None = None) -> None:
        with QSignalBlocker(self):
            self.setMaximum(self.maximum() if high is None else high)
            self.setValue(value)


class DecimalBox(QDoubleSpinBox):
    """Takes a point or a comma as the decimal mark. In a German locale, Qt's own reads 0.5 as 5."""

    def __init__(self) -> None:
        super().__init__()
        self.setLocale(QLocale.c())

    def validate(self, text: str | None, position: int) -> tuple[QValidator.State, str, int]:
        return super().validate((text or "").replace(",", "."), position)


def number_box(option: Option) -> Any:
    """For an option that has limits."""
    assert option.limits is not None
    box: Any = QSpinBox()
    if float in option.kinds:
        box = DecimalBox()
        box.setDecimals(max(2, -int(np.log10(option.limits[0] or 1))))
        box.setSingleStep(0.25)
    box.setRange(*option.limits)
    box.setToolTip(tip(option.help))
    return box


class Folded(QWidget):
    """A title that opens to show what most users never need."""

    def __init__(self, title: str, content: QWidget) -> None:
        super().__init__()
        self.content = content
        self.toggle = icon_button("chevron-right", lambda: self.unfold(content.isHidden()), title)
        self.toggle.setText(title)
        self.toggle.setToolTip("")
        self.toggle.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.setLayout(column(row(self.toggle, None), content))
        content.hide()

    def unfold(self, shown: bool = True) -> None:
        self.content.setVisible(shown)
        self.toggle.setIcon(icon("chevron-down" if shown else "chevron-right"))


class Follower(QWidget):
    """Refreshes itself on a model's signal, but only while it can be seen."""

    def __init__(self, signal: SignalInstance) -> None:
        super().__init__()
        signal.connect(self._refresh_if_visible)

    def refresh(self) -> None:
        raise NotImplementedError

    def _refresh_if_visible(self) -> None:
        if self.isVisible():
            self.refresh()

    def showEvent(self, event: QShowEvent | None) -> None:
        self.refresh()
