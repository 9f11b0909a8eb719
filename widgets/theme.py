"""Light and dark."""

from __future__ import annotations

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QColor, QPalette
from PyQt6.QtWidgets import QApplication

THEMES = ("System", "Light", "Dark")
Role = QPalette.ColorRole
COLOURS = {
    (Role.Window, Role.Button): ("#f1f2f4", "#2a2d32"),
    (Role.Base, Role.ToolTipBase): ("#ffffff", "#1b1d21"),
    (Role.AlternateBase,): ("#f6f7f9", "#24272b"),
    (Role.WindowText, Role.Text, Role.ButtonText, Role.ToolTipText): ("#1c1f24", "#e6e8eb"),
    (Role.PlaceholderText,): ("#5f6670", "#a0a6af"),
    (Role.Mid,): ("#aab0b8", "#646a73"),
    (Role.Highlight, Role.Accent, Role.Link): ("#0072b2", "#3d96cf"),
    (Role.HighlightedText,): ("#ffffff", "#ffffff"),
}


def apply_theme(theme: str) -> None:
    hints = QApplication.styleHints()
    dark = theme == "Dark" or (theme == "System" and hints is not None and hints.colorScheme() == Qt.ColorScheme.Dark)
    palette = QPalette(QColor(COLOURS[Role.Window, Role.Button][dark]))
    for roles, colours in COLOURS.items():
        for role in roles:
            palette.setColor(role, QColor(colours[dark]))
    for role in (Role.WindowText, Role.Text, Role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, role, palette.mid().color())
    QApplication.setPalette(palette)
    # A widget under a style sheet keeps the colours that it was last polished with.
    for widget in QApplication.allWidgets():
        if widget.styleSheet():
            widget.setStyleSheet(widget.styleSheet())
