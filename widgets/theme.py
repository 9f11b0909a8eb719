"""Light and dark, and the icons."""

from __future__ import annotations

from typing import Any

import qtawesome
from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QIcon, QPainter, QPalette, QPen
from PyQt6.QtWidgets import QApplication, QProxyStyle, QStyle

THEMES = ("System", "Light", "Dark")
Role = QPalette.ColorRole
COLOURS = {
    (Role.Window, Role.Button): ("#f3f4f6", "#272a2f"),
    (Role.Base, Role.ToolTipBase): ("#ffffff", "#1a1c20"),
    (Role.AlternateBase,): ("#f6f7f9", "#212428"),
    (Role.WindowText, Role.Text, Role.ButtonText, Role.ToolTipText): ("#1c1f24", "#e6e8eb"),
    (Role.PlaceholderText,): ("#5f6670", "#a0a6af"),
    (Role.Mid,): ("#aab0b8", "#6c727c"),
    (Role.Midlight,): ("#dde0e5", "#383c43"),
    (Role.Highlight, Role.Accent): ("#0072b2", "#2a7fb8"),
    (Role.Link,): ("#0072b2", "#62b4e8"),
    (Role.HighlightedText,): ("#ffffff", "#ffffff"),
}
# The places in each pair of COLOURS.
LIGHT, DARK = 0, 1
# Icons read these whenever they are drawn, and so follow the theme.
_INKS = {role: QColor(COLOURS[roles][LIGHT]) for roles in COLOURS for role in roles}


def icon(name: str, role: QPalette.ColorRole = Role.Text) -> QIcon:
    """One of the Material Design icons."""
    colours = {"color": _INKS[role], "color_disabled": _INKS[Role.Mid], "color_selected": _INKS[Role.HighlightedText]}
    return qtawesome.icon(f"mdi6.{name}", color_active=_INKS[role], **colours)


class _Style(QProxyStyle):
    """Fusion, whose own empty tick box vanishes on a dark window."""

    def styleHint(self, hint: Any, option: Any = None, widget: Any = None, returnData: Any = None) -> int:
        """The dialog buttons' stock icons vanish on a dark window too."""
        if hint == QStyle.StyleHint.SH_DialogButtonBox_ButtonsHaveIcons:
            return 0
        return super().styleHint(hint, option, widget, returnData)

    def drawPrimitive(self, element: Any, option: Any, painter: Any, widget: Any = None) -> None:
        boxes = QStyle.PrimitiveElement.PE_IndicatorCheckBox, QStyle.PrimitiveElement.PE_IndicatorItemViewItemCheck
        if element not in boxes:
            super().drawPrimitive(element, option, painter, widget)
            return
        states = QStyle.StateFlag
        ticked = bool(option.state & states.State_On)
        enabled = bool(option.state & states.State_Enabled)
        box = QRectF(option.rect).adjusted(0.5, 0.5, -0.5, -0.5)
        fill = _INKS[Role.Base if not ticked else Role.Highlight if enabled else Role.Mid]
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(_INKS[Role.PlaceholderText if enabled else Role.Mid])
        painter.setBrush(fill)
        painter.drawRoundedRect(box, 2, 2)
        if ticked:
            painter.setPen(QPen(_INKS[Role.HighlightedText], 1.8))
            tick = (0.22, 0.52), (0.43, 0.73), (0.78, 0.3)
            painter.drawPolyline([box.topLeft() + QPointF(x * box.width(), y * box.height()) for x, y in tick])
        painter.restore()


def apply_style() -> None:
    QApplication.setStyle(_Style("Fusion"))


def apply_theme(theme: str) -> None:
    hints = QApplication.styleHints()
    dark = theme == "Dark" or (theme == "System" and hints is not None and hints.colorScheme() == Qt.ColorScheme.Dark)
    shade = DARK if dark else LIGHT
    palette = QPalette(QColor(COLOURS[Role.Window, Role.Button][shade]))
    for roles, colours in COLOURS.items():
        for role in roles:
            palette.setColor(role, QColor(colours[shade]))
            _INKS[role].setRgba(QColor(colours[shade]).rgba())
    for role in (Role.WindowText, Role.Text, Role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, role, palette.mid().color())
    QApplication.setPalette(palette)
    # A widget under a style sheet keeps the colours that it was last polished with.
    for widget in QApplication.allWidgets():
        if widget.styleSheet():
            widget.setStyleSheet(widget.styleSheet())
