"""Each shape's verdict, and the other ways in which it might lie."""

from __future__ import annotations

from dataclasses import replace

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtWidgets import QListWidget, QSizePolicy

from homolog.core.report import wording
from homolog.core.view.matching import MatchView
from homolog.widgets.parts import Follower, button, column, explained, label, row


class QualityPanel(Follower):
    run_wanted = pyqtSignal()

    def __init__(self, view: MatchView) -> None:
        super().__init__(view.changed)
        self._view = view
        self._listed: list[tuple[int, int]] = []
        self.verdicts = label()
        self.poses = QListWidget()
        self.poses.setMinimumHeight(70)
        self.poses.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.switch = button("Match this way instead", self._switch)
        self.switch.setEnabled(False)
        self.poses.currentRowChanged.connect(lambda place: self.switch.setEnabled(place >= 0))
        poses = column(label("The ways in which each shape may lie, with their probabilities:"), (self.poses, 1))
        self.setLayout(column(self.verdicts, poses, row(self.switch, None), margin=6))
        explained(self, "quality")

    def refresh(self) -> None:
        result = self._view.result
        self.verdicts.setText("\n".join(wording.verdict_lines(result)) if result else "Run a match first.")
        self._listed = []
        self.poses.clear()
        registrations = result.correspondence.registrations if result and result.correspondence else ()
        for index, registration in enumerate(registrations):
            for number, hypothesis in enumerate(registration.hypotheses if registration else ()):
                shown = "  (shown)" if registration and number == registration.chosen else ""
                name = self._view.project.shapes[index].name
                self.poses.addItem(f"{name}, {wording.describe_hypothesis(number, hypothesis)}{shown}")
                self._listed.append((index, number))

    def _switch(self) -> None:
        index, number = self._listed[self.poses.currentRow()]
        shape = replace(self._view.project.shapes[index], chosen_pose=number or None)
        self._view.edit("switch pose", self._view.project.replacing(index, shape))
        self.run_wanted.emit()
