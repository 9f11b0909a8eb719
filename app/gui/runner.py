"""A run in the background: its progress, its live results and its cancelling."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from PyQt6.QtCore import QObject, QTimer, pyqtSignal

from homolog.app.gui.jobs import Jobs, Steps
from homolog.core import compiled
from homolog.core.analysis.matching import run
from homolog.core.analysis.matching.result import Match
from homolog.core.analysis.matching.settings import Settings
from homolog.core.progress import Progress
from homolog.core.viz.palette import palette
from homolog.widgets.state import ViewState

POLL_MILLISECONDS = 50
SECONDS_BETWEEN_VIEWS = 0.4


@dataclass(eq=False)
class _Run:
    """Written by the worker and read by the window."""

    stage: str = "Starting"
    share: float = 0.0
    latest: Match | None = None
    shown: Match | None = None
    shown_at: float = 0.0
    started: float = field(default_factory=time.monotonic)

    def __post_init__(self) -> None:
        self.progress = Progress(self._report)

    def _report(self, stage: str, share: float) -> None:
        self.stage, self.share = stage, max(share, self.share)

    def follow(self, results: Callable[[Progress], Iterator[Match]]) -> None:
        for result in results(self.progress):
            # Worked out here and kept by the result, so that the window finds them ready.
            _ = result.assessment, palette()
            self.latest = result

    def seconds_left(self) -> float | None:
        return (time.monotonic() - self.started) * (1 - self.share) / self.share if self.share > 0.08 else None


class Runner(QObject):
    running_changed = pyqtSignal(bool)
    progressed = pyqtSignal(str, float)

    def __init__(self, state: ViewState, jobs: Jobs) -> None:
        super().__init__(jobs)
        self._state = state
        self._jobs = jobs
        self._timer = QTimer(self)
        self._run: _Run | None = None
        self._timer.setInterval(POLL_MILLISECONDS)
        self._timer.timeout.connect(self._poll)

    @property
    def running(self) -> bool:
        return self._run is not None

    def start(self) -> None:
        project = self._state.project
        self._begin(lambda progress: run.run(project.views, project.settings, progress, project.correspondence))

    def go_on(self) -> None:
        """Finish a run that was stopped, or extend one that has finished."""
        project = self._state.project
        result = self._state.result
        if result is not None and not self.running:
            if result.finished:
                result = run.with_more_samples(result, Settings().samples)
                settings = replace(project.settings, samples=result.settings.samples)
                self._state.set_project(project.with_settings(settings).with_result(result))
            self._begin(lambda progress: run.resume(result, progress))

    def cancel(self) -> None:
        """The window is free at once, with the samples so far. The worker ends at its next check."""
        if self._run is not None:
            self._run.progress.stop.set()
            self._end(self._run)

    def _begin(self, results: Callable[[Progress], Iterator[Match]]) -> None:
        self.cancel()
        self._run = current = _Run()

        def steps() -> Steps:
            try:
                yield lambda: current.follow(results)
            finally:
                self._end(current)

        self._timer.start()
        self.running_changed.emit(True)
        self._jobs.start(steps())

    def _end(self, ended: _Run) -> None:
        if ended is self._run:
            self._show(ended)
            self._run = None
            self._timer.stop()
            compiled.finished_compiling()
            self.running_changed.emit(False)

    def _poll(self) -> None:
        if (current := self._run) is not None:
            left = current.seconds_left()
            self.progressed.emit(
                compiled.stage_name(current.stage) + (f", about {left:.0f} s left" if left else ""), current.share
            )
            if time.monotonic() - current.shown_at > SECONDS_BETWEEN_VIEWS:
                self._show(current)

    def _show(self, current: _Run) -> None:
        if (result := current.latest) is not None and result is not current.shown:
            current.shown = result
            project = self._state.project
            self._state.set_project(project.with_result(result.continuing(project.result)))
            current.shown_at = time.monotonic()
