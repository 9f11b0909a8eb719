"""The one manager of background work, so that the window never waits."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Generator, Hashable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from PyQt6.QtCore import QObject, QThread, QTimer, pyqtSignal

from homolog.core.base import compiled
from homolog.core.base.errors import Cancelled, InputError
from homolog.core.base.progress import Progress

POLL_MILLISECONDS = 100
# A generator that runs on the window's thread. Each function that it yields runs in the background, and it gets back
# that function's result or error.
Steps = Generator[Callable[[], Any], Any, Any]


class _Job(QThread):
    def __init__(self, work: Callable[[], Any], steps: Steps, lasting: bool) -> None:
        super().__init__()
        self._work = work
        self.steps = steps
        self.lasting = lasting
        self.abandoned = False
        self.value: Any = None
        self.error: Exception | None = None

    def run(self) -> None:
        try:
            self.value = self._work()
        except Exception as error:
            self.error = error


@dataclass(eq=False)
class Task:
    """A step that is long enough to show its progress and be cancelled. The worker writes `stage` and `share`.

    `watch` is called on the window's thread as it goes, and at its end.
    """

    title: str
    watch: Callable[[], None]
    stage: str = "Starting"
    share: float = 0.0
    started: float = field(default_factory=time.monotonic)

    def __post_init__(self) -> None:
        self.progress = Progress(self._report)

    def _report(self, stage: str, share: float) -> None:
        self.stage = stage
        self.share = max(share, self.share)

    def describe(self) -> str:
        left = (time.monotonic() - self.started) * (1 - self.share) / self.share if self.share > 0.08 else 0
        stage = compiled.stage_name(self.stage)
        return f"{stage}, about {left:.0f} s left" if left >= 1 else stage


class Tasks(QObject):
    """Each part of the workbook has at most one long task, by its slot. `changed` follows one's start and its end."""

    failed = pyqtSignal(str)
    idle = pyqtSignal()
    changed = pyqtSignal()
    progressed = pyqtSignal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        # The window gives up the interpreter at every NumPy call, and by default waits 5 ms to get it back.
        sys.setswitchinterval(0.0005)
        self.running: dict[Hashable, Task] = {}
        self._jobs: set[_Job] = set()
        self._waiting: list[_Job] = []
        self._advancing = 0
        self._closed = False
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._poll)

    @property
    def busy(self) -> bool:
        return bool(self._jobs or self._advancing)

    def start(self, steps: Steps, *, lasting: bool = False) -> None:
        """Unless they are `lasting`, as saving is, the steps end when another workbook is opened."""
        self._advance(steps, None, None, lasting)

    def _advance(self, steps: Steps, value: Any, error: Exception | None, lasting: bool) -> None:
        self._advancing += 1
        try:
            work = steps.send(value) if error is None else steps.throw(error)
        except (StopIteration, Cancelled):
            pass
        except InputError as problem:
            self.failed.emit(str(problem))
        else:
            if not self._closed:
                self._jobs.add(job := _Job(work, steps, lasting))
                job.finished.connect(self._finished)
                self._waiting.append(job)
                # Once the window has repainted, which it does twice as fast with the interpreter to itself.
                QTimer.singleShot(1, self._launch)
        finally:
            self._advancing -= 1
        if not self.busy:
            self.idle.emit()

    def _launch(self) -> None:
        while self._waiting:
            self._waiting.pop(0).start()

    def _finished(self) -> None:
        job = self.sender()
        if isinstance(job, _Job) and job in self._jobs:
            job.wait()
            self._jobs.remove(job)
            if job.abandoned:
                job.steps.close()
            self._advance(job.steps, job.value, Cancelled() if job.abandoned else job.error, job.lasting)

    def long(
        self, slot: Hashable, title: str, work: Callable[[Progress], Any], watch: Callable[[], None] = lambda: None
    ) -> Steps:
        """A step with its progress. Once it is cancelled, the steps after it do not run."""
        self.cancel(slot)
        task = self.running[slot] = Task(title, watch)
        self._timer.start(POLL_MILLISECONDS)
        self.changed.emit()
        try:
            value = yield partial(work, task.progress)
        finally:
            if self.running.get(slot) is task:
                self._end(slot)
        task.progress.check()
        return value

    def aside(self, title: str, work: Callable[[Progress], Any]) -> Steps:
        """A long step that belongs to no part of the workbook, and so takes the place of no other."""
        return (yield from self.long(object(), title, work))

    def _poll(self) -> None:
        for task in list(self.running.values()):
            task.watch()
        self.progressed.emit()

    def _end(self, slot: Hashable) -> None:
        self.running.pop(slot).watch()
        if not self.running:
            self._timer.stop()
            compiled.finished_compiling()
        self.changed.emit()

    def cancel(self, slot: Hashable) -> None:
        """The window is free at once. The worker ends at its next check."""
        if slot in self.running:
            self.running[slot].progress.stop.set()
            self._end(slot)

    def cancel_all(self) -> None:
        for slot in list(self.running):
            self.cancel(slot)

    def abandon(self) -> None:
        """What is under way belongs to a workbook that is about to go, and must not reach the next."""
        self.cancel_all()
        for job in self._jobs:
            job.abandoned = not job.lasting

    def close(self) -> None:
        """Wait for what is under way, and start nothing more. A thread alive at exit would abort the process."""
        self.cancel_all()
        self._closed = True
        self._launch()
        while self._jobs:
            self._jobs.pop().wait()
