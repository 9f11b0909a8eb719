"""F1: what the view in front of the user shows, and how it is worked."""

from __future__ import annotations

import tomllib
from importlib.resources import files

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QCursor
from PyQt6.QtWidgets import QApplication, QMessageBox, QWidget

from homolog.core.base.versions import VERSION
from homolog.core.report.wording import RESEARCH_USE

CREDITS = """Free software under the GPL, version 3.

The region models are García's (2019). The sample is from Arnatkevičiūtė et al. (2018), CC BY 4.0.
The head is Colin27 (Holmes et al., 1998), © Louis Collins, McGill University."""


def topics() -> dict[str, str]:
    """As Markdown."""
    return tomllib.loads((files("homolog.resources") / "help.toml").read_text("utf-8"))


def widgets_in_front() -> list[QWidget]:
    """The widget under the pointer, then the one with the focus, each followed by those around it."""
    widgets = []
    for widget in (QApplication.widgetAt(QCursor.pos()), QApplication.focusWidget()):
        while widget is not None:
            widgets.append(widget)
            widget = widget.parentWidget()
    return widgets


def explain(parent: QWidget, otherwise: str) -> None:
    topic = next(filter(None, (widget.property("help") for widget in widgets_in_front())), otherwise)
    box = QMessageBox(QMessageBox.Icon.NoIcon, "Help", topics()[topic], QMessageBox.StandardButton.Close, parent)
    box.setTextFormat(Qt.TextFormat.MarkdownText)
    box.setStyleSheet("#qt_msgbox_label { min-width: 520px }")
    box.finished.connect(box.deleteLater)
    box.open()


def about(parent: QWidget) -> None:
    QMessageBox.about(parent, "About Homolog", f"Homolog {VERSION}\n\n{RESEARCH_USE}\n{CREDITS}")
