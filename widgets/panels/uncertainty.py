"""Each shape's verdict, its rival poses, and the means to correct a match."""

from __future__ import annotations

from dataclasses import replace

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtWidgets import QListWidget, QSizePolicy

from homolog.core.report import wording
from homolog.widgets.parts import Panel, button, column, label, row
from homolog.widgets.state import ViewState


class UncertaintyPanel(Panel):
    run_wanted = pyqtSignal()

    def __init__(self, state: ViewState) -> None:
        super().__init__(state)
        self._listed: list[tuple[int, int]] = []
        self.verdicts = label()
        self.poses = QListWidget()
        self.poses.setMinimumHeight(70)
        self.poses.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.switch = button("Switch to this pose", self._switch, "Match again in the chosen pose")
        self.switch.setEnabled(False)
        self.poses.currentRowChanged.connect(lambda place: self.switch.setEnabled(place >= 0))
        self.clear = button("Clear landmarks", lambda: state.edit("clear landmarks", state.project.without_landmarks()))
        hint = "To correct a match, take the Landmark tool, click the same place on each shape, and run again."
        poses = column(label("Poses that fit, with their probabilities:"), (self.poses, 1))
        self.setLayout(
            column(self.verdicts, poses, row(self.switch, None, self.clear), label(hint, quiet=True), margin=4)
        )

    def refresh(self) -> None:
        result = self.state.result
        self.clear.setEnabled(any(shape.landmarks for shape in self.state.shapes))
        self.verdicts.setText("\n".join(wording.verdict_lines(result)) if result else "Run a match first.")
        self._listed = []
        self.poses.clear()
        for index, registration in enumerate(
            result.correspondence.registrations if result and result.correspondence else ()
        ):
            for number, hypothesis in enumerate(registration.hypotheses if registration else ()):
                shown = "  (shown)" if registration and number == registration.chosen else ""
                self.poses.addItem(
                    f"{self.state.shapes[index].name}, {wording.describe_hypothesis(number, hypothesis)}{shown}"
                )
                self._listed.append((index, number))

    def _switch(self) -> None:
        index, number = self._listed[self.poses.currentRow()]
        self.state.edit(
            "switch pose",
            self.state.project.replacing(index, replace(self.state.shapes[index], chosen_pose=number or None)),
        )
        self.run_wanted.emit()
