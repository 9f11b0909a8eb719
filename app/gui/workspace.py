"""What the cohort and segmentation windows share: a banner, a message, and one long job that can be cancelled."""

from __future__ import annotations

from collections.abc import Callable, Generator
from functools import partial
from typing import Any

from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtGui import QCloseEvent
from PyQt6.QtWidgets import QMainWindow, QProgressBar, QWidget

from homolog.app.gui.jobs import Jobs
from homolog.app.gui.places import Places
from homolog.core.progress import Progress
from homolog.widgets.dialogs import ask, tell
from homolog.widgets.panels.banner import Banner
from homolog.widgets.parts import column, holding, label, row, split


class Workspace(QMainWindow):
    _progressed = pyqtSignal(str, float)

    def __init__(self, title: str, judged: str, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"{title} – Homolog")
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self.jobs = Jobs(self)
        self.places = Places(self)
        self.unsaved = False
        self.banner = Banner(judged)
        self.message = label()
        self._bar = QProgressBar()
        self._progress: Progress | None = None
        self._bar.hide()
        self.jobs.failed.connect(partial(tell, self))
        self._progressed.connect(self._show_progress)

    def refresh(self) -> None:
        raise NotImplementedError

    def release(self) -> None:
        """Lets go of the result and its 3D view."""
        raise NotImplementedError

    @property
    def running(self) -> bool:
        return self._progress is not None

    def _lay_out(self, controls: QWidget, results: QWidget) -> None:
        right = holding(column(self.banner, (results, 1), row((self.message, 1), self._bar, margin=4)))
        self.setCentralWidget(split(Qt.Orientation.Horizontal, {controls: 18, right: 82}))
        self.refresh()

    def _show_progress(self, stage: str, share: float) -> None:
        if self.running:
            self.message.setText(stage)
            self._bar.setValue(round(100 * share))

    def _long(self, work: Callable[[Progress], Any]) -> Generator[Callable[[], Any], Any, Any]:
        """A step that shows its progress. Once cancelled, the steps after it do not run."""
        self._progress = progress = Progress(self._progressed.emit)
        self._bar.setValue(0)
        self._bar.show()
        self.refresh()
        try:
            value = yield partial(work, progress)
        finally:
            if self._progress is progress:
                self._end()
        progress.check()
        return value

    def cancel(self) -> None:
        if self._progress is not None:
            self._progress.stop.set()
            self._end()

    def _end(self) -> None:
        self._progress = None
        self._bar.hide()
        self.message.clear()
        self.refresh()

    def _may_discard(self) -> bool:
        return not self.unsaved or bool(ask(self, "This result is not saved.", "Discard"))

    def closeEvent(self, event: QCloseEvent | None) -> None:
        assert event is not None
        if not self._may_discard():
            event.ignore()
            return
        self.cancel()
        self.hide()
        self.jobs.close()
        self.release()
        self.deleteLater()
