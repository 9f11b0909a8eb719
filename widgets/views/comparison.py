"""Two runs side by side, through one camera."""

from __future__ import annotations

from PyQt6.QtWidgets import QDialog, QWidget

from homolog.core.analysis.matching.explore import compare
from homolog.core.analysis.matching.result import Match
from homolog.core.project.project import Project
from homolog.core.report import wording
from homolog.widgets.parts import column, label, row
from homolog.widgets.state import ViewState
from homolog.widgets.views.viewer import Viewer


class Comparison(QDialog):
    def __init__(self, runs: dict[str, Match], parent: QWidget) -> None:
        lines = compare(*runs.values())
        super().__init__(parent)
        self.setWindowTitle("Compare two runs")
        self.states = []
        self.viewers = []
        sides = []
        for title, result in runs.items():
            self.states.append(state := ViewState(self))
            self.viewers.append(viewer := Viewer(state))
            state.set_project(Project.of(result))
            settings = wording.describe_settings(result.settings)
            heading = label(f"{title}: {settings}. Match quality: {result.verdict.level}.")
            heading.setStyleSheet("font-weight: bold")
            sides.append(column(heading, (viewer, 1)))
        for this, other in (self.viewers, self.viewers[::-1]):
            this.views.moved.connect(lambda this=this, other=other: other.views.restore_state(this.views.saved_state()))
            this.mode.currentIndexChanged.connect(
                lambda _, this=this, other=other: other.mode.setCurrentText(this.mode.currentText())
            )
        self.findings = label("\n".join([*lines, "Each run numbers and colours its regions on its own."]))
        both = row(*sides)
        for side in range(2):
            both.setStretch(side, 1)
        self.setLayout(column(both, self.findings, margin=8))
        self.resize(parent.size() * 0.9)

    def done(self, code: int) -> None:
        for viewer in self.viewers:
            viewer.release()
        super().done(code)
        self.deleteLater()
