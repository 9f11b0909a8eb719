"""What a page gives to the window."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PyQt6.QtWidgets import QWidget

from homolog.app.gui.actions import Handler
from homolog.app.gui.outputs import write_figure
from homolog.app.gui.shell import Shell
from homolog.core.project.workbook import Slot
from homolog.core.view.viewing import Headline, Viewing
from homolog.widgets.dialogs import ask
from homolog.widgets.views.scrubber import Scrubber


class Page:
    """Its `lead` and `controls` go above the scene, its `footer` below and its `side` beside it."""

    # What the banner says during a run.
    while_running = ""
    topic = ""
    # Of the room beside the tree, the share that its side takes, if that is more than a panel.
    side_share: float | None = None

    def __init__(self, shell: Shell, view: Viewing) -> None:
        self.shell = shell
        self.viewing = view
        self.lead = QWidget()
        self.controls = QWidget()
        self.footer = QWidget()
        self.side = QWidget()
        self.stand_ins: list[QWidget] = []

    @property
    def slot(self) -> Slot:
        """The part of the workbook that it works on."""
        raise NotImplementedError

    @property
    def judged(self) -> str:
        """What its verdict is called."""
        return "Match quality"

    @property
    def running(self) -> bool:
        return self.slot in self.shell.tasks.running

    @property
    def needs_room(self) -> bool:
        """Whether its stand-in takes the place of its `lead` and of the readout too."""
        return False

    @property
    def keeps_still(self) -> bool:
        """Whether the user draws on it, so that a new headline must not move it."""
        return False

    def cancel(self) -> None:
        self.shell.tasks.cancel(self.slot)

    def handlers(self) -> dict[str, Handler]:
        """By the actions' names."""
        raise NotImplementedError

    def sample_handlers(self, scrubber: Scrubber) -> dict[str, Handler]:
        view = self.viewing
        actions: dict[str, Callable[[], None]] = {
            "Play or pause": scrubber.toggle,
            "Next sample": partial(view.step_sample, 1),
            "Previous sample": partial(view.step_sample, -1),
        }
        return {name: Handler(action, lambda: view.sample_count) for name, action in actions.items()}

    def stand_in(self) -> QWidget | None:
        """The one of `stand_ins` that now takes the scene's place."""
        raise NotImplementedError

    def take(self, paths: Sequence[Path]) -> None:
        """Files that were dropped on it."""
        raise NotImplementedError

    def headline(self) -> Headline:
        if self.running:
            return Headline(self.shell.tasks.running[self.slot].title, "running", self.while_running)
        return self.viewing.headline()

    def saved_state(self) -> dict[str, Any]:
        return self.viewing.saved_state()

    def restore_state(self, saved: dict[str, Any]) -> None:
        self.viewing.restore_state(saved)

    def save_figure(self) -> None:
        write_figure(self.shell, self.viewing)

    def may_use(self) -> bool:
        """Whether the result may go into a file."""
        text = "The result is out of date: it does not reflect the latest inputs and settings."
        return self.viewing.headline().state != "stale" or bool(ask(self.shell.parent, text, "Use it anyway"))
