"""The head of a page: the finding in large type, and under it the verdict or what to do next."""

from __future__ import annotations

from textwrap import shorten

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QLabel, QWidget

from homolog.core.base.verdict import LEVELS
from homolog.core.view.viewing import Headline
from homolog.widgets.parts import column, explained, heading, label, row, tip

# A sign and a word go with each colour, which is never the only cue.
LOOKS = {
    "good": ("✓ Good", "0, 114, 178, 40"),
    "check": ("! Check", "230, 159, 0, 110"),
    "unreliable": ("✕ Unreliable", "213, 60, 0, 120"),
    "stale": ("Out of date", "230, 159, 0, 70"),
    "ready": ("", "0, 0, 0, 0"),
    "running": ("Running", "128, 128, 128, 50"),
}
# A longer remark would push the views out of the window. All of it is in its tip, and in the side panel.
MOST_LETTERS = 280


class Banner(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.look = ""
        self.finding = heading(points=4, wrap=True)
        self.word: QLabel = label(wrap=False)
        self.reason = label(quiet=True)
        remark = row(self.word, (self.reason, 1))
        remark.setAlignment(self.word, Qt.AlignmentFlag.AlignTop)
        layout = column(self.finding, remark, None)
        layout.setContentsMargins(10, 8, 10, 2)
        layout.setSpacing(3)
        self.setLayout(layout)
        explained(self, "headline")

    def announce(self, headline: Headline, judged: str) -> None:
        """`judged` names what a verdict is of, so that "good" is not taken for a judgement of the patient."""
        word, colour = LOOKS[headline.state]
        self.finding.setText(headline.finding)
        self.reason.setText(shorten(headline.remark, MOST_LETTERS, placeholder=" …"))
        self.reason.setToolTip(tip(headline.remark))
        self.word.setText(f"{judged}: {word}" if headline.state in LEVELS else word)
        self.word.setVisible(bool(word))
        if headline.state != self.look:
            self.look = headline.state
            self.word.setStyleSheet(f"QLabel {{ background: rgba({colour}); border-radius: 4px; padding: 1px 5px }}")
