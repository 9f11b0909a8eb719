"""The status bar: passing messages, and every long task with its progress."""

from __future__ import annotations

from functools import partial

from PyQt6.QtGui import QPainter, QPaintEvent
from PyQt6.QtWidgets import QLabel, QStatusBar, QWidget

from homolog.app.gui.tasks import Task, Tasks
from homolog.widgets.parts import holding, icon_button, label, row

MESSAGE_MILLISECONDS = 8000
MOST_SHOWN = 3


class _Bar(QWidget):
    """Qt's own progress bar repaints the whole window on the spot, 3D view and all, whenever its value is set."""

    def __init__(self) -> None:
        super().__init__()
        self.share = 0.0
        self.setFixedSize(120, 6)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), self.palette().midlight())
            painter.fillRect(0, 0, round(self.share * self.width()), self.height(), self.palette().link())


class Status(QStatusBar):
    def __init__(self, tasks: Tasks) -> None:
        super().__init__()
        self._tasks = tasks
        self.rows: dict[Task, tuple[QWidget, QLabel, _Bar]] = {}
        self.setSizeGripEnabled(False)
        self.setFixedHeight(self.fontMetrics().height() + 14)
        tasks.changed.connect(self._list)
        tasks.progressed.connect(self._refresh)

    def say(self, text: str) -> None:
        self.showMessage(text, MESSAGE_MILLISECONDS)

    def _list(self) -> None:
        for holder, _, _ in self.rows.values():
            self.removeWidget(holder)
            holder.deleteLater()
        self.rows = {}
        for slot, task in list(self._tasks.running.items())[-MOST_SHOWN:]:
            words = label(wrap=False, quiet=True)
            bar = _Bar()
            stop = icon_button("close", partial(self._tasks.cancel, slot), "Cancel")
            self.rows[task] = holding(row(None, words, bar, stop)), words, bar
            self.addPermanentWidget(self.rows[task][0])
        self._refresh()

    def _refresh(self) -> None:
        for task, (_, words, bar) in self.rows.items():
            words.setText(task.describe() if len(self.rows) == 1 else task.title)
            bar.share = task.share
            bar.update()
