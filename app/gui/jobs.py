"""Work in background threads, so that the window never waits."""

from __future__ import annotations

import sys
from collections.abc import Callable, Generator
from typing import Any

from PyQt6.QtCore import QObject, QThread, pyqtSignal

from homolog.core.errors import Cancelled, InputError

# A generator that runs on the window's thread. Each function that it yields runs in the background, and it gets back
# that function's result or error.
Steps = Generator[Callable[[], Any], Any, None]


class _Job(QThread):
    def __init__(self, work: Callable[[], Any], steps: Steps) -> None:
        super().__init__()
        self._work = work
        self.steps = steps
        self.value: Any = None
        self.error: Exception | None = None

    def run(self) -> None:
        try:
            self.value = self._work()
        except Exception as error:
            self.error = error


class Jobs(QObject):
    failed = pyqtSignal(str)
    idle = pyqtSignal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        # The window gives up the interpreter at every NumPy call, and by default waits 5 ms to get it back.
        sys.setswitchinterval(0.0005)
        self._running: set[_Job] = set()
        self._advancing = 0
        self._closed = False

    @property
    def busy(self) -> bool:
        return bool(self._running or self._advancing)

    def start(self, steps: Steps) -> None:
        self._advance(steps, None, None)

    def _advance(self, steps: Steps, value: Any, error: Exception | None) -> None:
        self._advancing += 1
        try:
            work = steps.send(value) if error is None else steps.throw(error)
        except (StopIteration, Cancelled):
            pass
        except InputError as problem:
            self.failed.emit(str(problem))
        else:
            if not self._closed:
                self._running.add(job := _Job(work, steps))
                job.finished.connect(self._finished)
                job.start()
        finally:
            self._advancing -= 1
        if not self.busy:
            self.idle.emit()

    def _finished(self) -> None:
        job = self.sender()
        if isinstance(job, _Job) and job in self._running:
            job.wait()
            self._running.remove(job)
            self._advance(job.steps, job.value, job.error)

    def close(self) -> None:
        """Wait for what is under way, and start nothing more. A thread alive at exit would abort the process."""
        self._closed = True
        while self._running:
            self._running.pop().wait()
