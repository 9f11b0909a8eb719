"""The line above the views: the verdict, or what to do next."""

from __future__ import annotations

from PyQt6.QtWidgets import QFrame

from homolog.core.analysis.quality.verdict import LEVELS
from homolog.widgets.parts import label, row
from homolog.widgets.state import ViewState

# A sign and a word go with each colour, which is never the only cue.
LOOKS = {
    "good": ("✓ Good", "0, 114, 178"),
    "check": ("! Check", "230, 159, 0"),
    "unreliable": ("✕ Unreliable", "213, 60, 0"),
    "stale": ("Out of date", "128, 128, 128"),
    "ready": ("Ready", "128, 128, 128"),
    "running": ("Running", "128, 128, 128"),
}


class Banner(QFrame):
    """`judged` names what a verdict is of, so that "good" is not taken for a judgement of the patient."""

    def __init__(self, judged: str = "Match quality") -> None:
        super().__init__()
        self.look = ""
        self._judged = judged
        self.word = label(wrap=False)
        self.reason = label()
        self.word.setStyleSheet("font-weight: bold")
        self.setObjectName("banner")
        self.setLayout(row(self.word, (self.reason, 1), margin=7))

    def announce(self, look: str, reason: str) -> None:
        self.reason.setText(reason)
        if look != self.look:
            self.look = look
            word, colour = LOOKS[look]
            self.word.setText(f"{self._judged}: {word}" if look in LEVELS else word)
            self.setStyleSheet(f"#banner {{ background: rgba({colour}, 45); border-left: 4px solid rgb({colour}) }}")


class MatchBanner(Banner):
    def __init__(self, state: ViewState) -> None:
        super().__init__()
        self._state = state
        self._running = False
        state.changed.connect(self._refresh)

    def set_running(self, running: bool) -> None:
        self._running = running
        self._refresh()

    def _message(self) -> tuple[str, str]:
        project = self._state.project
        result = self._state.result
        if self._running:
            return "running", "The views follow the samples as they come. The match is judged at the end."
        if project.out_of_date:
            return "stale", "An input or a setting has changed since this result. Press Run to match again."
        if result is None:
            lone = len(project.shapes) == 1
            return (
                "ready",
                "Add a second shape to match it to." if lone else "Press Run to match the inputs to the reference.",
            )
        stopped = "" if result.finished else " The run was stopped early; Continue finishes it."
        return result.verdict.level, result.verdict.reason + stopped

    def _refresh(self) -> None:
        self.announce(*self._message())
