"""What the window lends to its pages. They have no other way to it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from PyQt6.QtWidgets import QWidget

from homolog.app.gui.places import Places
from homolog.app.gui.tasks import Tasks
from homolog.core.view.document import Document


@dataclass(frozen=True)
class Shell:
    """`parent` is for dialogs to stand over, and `say` shows a passing message."""

    document: Document
    tasks: Tasks
    places: Places
    parent: QWidget
    say: Callable[[str], None]
