"""The start page: what the user came for, each with its files or an example."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PyQt6.QtCore import QSize, Qt
from PyQt6.QtWidgets import QFrame, QPushButton, QToolButton, QWidget

from homolog.core.report.wording import RESEARCH_USE
from homolog.widgets.parts import button, column, explained, heading, holding, label, row
from homolog.widgets.theme import Role, icon

# For each job its icon, its title, what it answers and what it needs.
JOBS = {
    "match": (
        "set-center",
        "Match shapes",
        "Which part of one structure is which part of another, and how sure is that?",
        "Two or more scans, label volumes or meshes",
    ),
    "patient": (
        "chart-timeline-variant",
        "Follow a patient",
        "What has changed in this brain, and what is unusual? All deep structures at once.",
        "A T1 scan or a label volume from each visit",
    ),
    "sides": (
        "flip-horizontal",
        "Compare sides",
        "Where does one structure differ from its twin, point by point?",
        "One scan or label volume, or a file for each side",
    ),
    "study": (
        "account-group-outline",
        "Run a study",
        "Where does a structure differ between groups, or with age?",
        "A table of subjects and their scans or labels",
    ),
    "segment": (
        "draw",
        "Segment a scan",
        "Outline a structure with a network, and mend it with a study's shapes.",
        "A scan, or a probability map",
    ),
}
FORMATS = "Drop files anywhere: a T1 scan, a DICOM, FreeSurfer or BIDS folder, labels, meshes, or a project."
MOST_RECENT = 4


class StartPage(QWidget):
    def __init__(
        self,
        begin: Callable[[str], object],
        follow_folders: Callable[[], object],
        example: Callable[[str], object],
        reopen: Callable[[Path], object],
    ) -> None:
        super().__init__()
        self._reopen = reopen
        self.begin = {job: button("Choose files…", partial(begin, job), JOBS[job][3]) for job in JOBS}
        self.folders = button("Choose folders…", follow_folders, "The DICOM folder of each visit")
        self.example = {job: button("See an example", partial(example, job)) for job in JOBS}
        self.recent: list[QPushButton] = []
        self._recent = row()
        cards = column(*map(self._card, JOBS))
        cards.setSpacing(8)
        middle = holding(
            column(heading("What would you like to do?", 9), label(FORMATS, quiet=True), cards, self._recent)
        )
        middle.setMaximumWidth(900)
        if layout := middle.layout():
            layout.setSpacing(12)
        notice = label(RESEARCH_USE, quiet=True)
        notice.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setLayout(column(None, row(None, (middle, 100), None), None, notice, margin=14))
        explained(self, "start")

    def _card(self, job: str) -> QFrame:
        name, title, question, needs = JOBS[job]
        sign = QToolButton()
        sign.setIcon(icon(name, Role.Link))
        sign.setIconSize(QSize(38, 38))
        sign.setAutoRaise(True)
        sign.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        sign.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        words = column(heading(title, 2), label(question), label(needs, quiet=True))
        words.setSpacing(1)
        self.example[job].setFlat(True)
        choices = [self.example[job], *([self.folders] if job == "patient" else []), self.begin[job]]
        for choice in choices:
            choice.setMinimumSize(124, 32)
            choice.setAutoDefault(True)
        layout = row(sign, (holding(words), 1), *choices, margin=11)
        layout.setSpacing(12)
        card = QFrame()
        card.setObjectName("card")
        card.setStyleSheet(
            "#card { background: palette(base); border: 1px solid palette(midlight); border-radius: 8px }"
        )
        card.setLayout(layout)
        return card

    def list_recent(self, paths: list[Path]) -> None:
        while item := self._recent.takeAt(0):
            if widget := item.widget():
                widget.deleteLater()
        self.recent = []
        for path in paths[:MOST_RECENT]:
            name = self.fontMetrics().elidedText(path.stem, Qt.TextElideMode.ElideMiddle, 170)
            self.recent.append(button(name.replace("&", "&&"), partial(self._reopen, path), str(path)))
            self.recent[-1].setIcon(icon("history"))
            self.recent[-1].setFlat(True)
            self._recent.addWidget(self.recent[-1])
        self._recent.addStretch(1)


class Prompt(QWidget):
    """In place of an empty scene: what it needs first."""

    def __init__(self, text: str, *choices: QPushButton) -> None:
        super().__init__()
        words = label(text, quiet=True)
        words.setAlignment(Qt.AlignmentFlag.AlignCenter)
        for choice in choices:
            choice.setMinimumSize(140, 32)
        self.setLayout(column(None, words, row(None, *choices, None), None, margin=30))
