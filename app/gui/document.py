"""The project as a file: new, open, save, and recovery after a crash."""

from __future__ import annotations

import secrets
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PyQt6.QtCore import QLockFile, QStandardPaths, QTimer

from homolog.app.gui.jobs import Steps
from homolog.app.gui.opening import load_3d
from homolog.core.analysis.study.result import Cohort
from homolog.core.errors import InputError
from homolog.core.project import checkpoint
from homolog.core.project.file import open_project, save
from homolog.core.project.project import Project
from homolog.widgets.dialogs import ask, tell

if TYPE_CHECKING:
    from homolog.app.gui.window import MainWindow


def recovery_folder() -> Path:
    return Path(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.AppLocalDataLocation)) / "recovery"


def _lock(copy: Path) -> QLockFile:
    """A copy's lock is held while its window lives, however long that is."""
    lock = QLockFile(str(copy.with_suffix(".lock")))
    lock.setStaleLockTime(0)
    return lock


class Document:
    def __init__(self, window: MainWindow) -> None:
        self._window = window
        self._state = window.state
        self.path: Path | None = None
        self._saved = self._copied = self._state.project
        self._copy = recovery_folder() / f"{secrets.token_hex(6)}.homolog"
        self._copying = False
        self._lock = _lock(self._copy)
        self._timer = QTimer(window)
        self._timer.timeout.connect(self.keep_copy)
        self._timer.start(int(1000 * checkpoint.INTERVAL))
        self._state.changed.connect(self._retitle)

    @property
    def unsaved(self) -> bool:
        return self._state.project is not self._saved and bool(self._state.project.views or self._state.project.result)

    def _retitle(self) -> None:
        self._window.setWindowTitle(f"{self.path.stem if self.path else 'Untitled'}[*] – Homolog")
        self._window.setWindowModified(self.unsaved)

    def _whole(self) -> Project:
        return replace(self._state.project, display=self._window.saved_state())

    def may_discard(self) -> bool:
        if not self.unsaved:
            return True
        answer = ask(self._window, "The project has changes that are not saved.", "Save", "Discard")
        if answer == "Save" and (path := self.path or self._choose_path()):
            # On the spot, as the project is about to go and must be known to be safe first.
            self._window.runner.cancel()
            try:
                save(self._whole(), path, overwrite=True)
            except InputError as error:
                tell(self._window, str(error))
                return False
            self._window.places.note_recent(path)
            return True
        return answer == "Discard"

    def _take(self, project: Project, path: Path | None) -> None:
        self._window.runner.cancel()
        self.path = path
        self._saved = project
        self._state.history.clear()
        self._state.set_project(project)
        self._window.restore_state(project.display)
        self._copy.unlink(missing_ok=True)

    def new(self) -> bool:
        if allowed := self.may_discard():
            self._take(Project(), None)
        return allowed

    def browse(self) -> None:
        for path in self._window.places.choose_files("Open a project", "*.homolog", one=True):
            self.open(path)

    def _read(self, path: Path, then: Callable[[Project], None]) -> Steps:
        project = yield partial(open_project, path)
        yield load_3d
        if isinstance(project, Cohort):
            self._window.open_cohorts().show_cohort(project, path)
            return
        yield lambda: project.result and project.result.verdict
        then(project)

    def open(self, path: Path) -> None:
        def opened(project: Project) -> None:
            if self.may_discard():
                self._take(project, path)
                self._window.places.note_recent(path)

        self._window.jobs.start(self._read(path, opened))

    def _choose_path(self) -> Path | None:
        return self._window.places.choose_target(
            "Save the project", self.path.name if self.path else "Untitled.homolog"
        )

    def save(self, *, elsewhere: bool = False) -> None:
        def steps(path: Path) -> Steps:
            project = self._state.project
            before = self._saved
            yield partial(save, self._whole(), path, overwrite=True)
            self._window.places.note_recent(path)
            self._window.say(f"Saved {path.name}")
            # Another project may have been opened meanwhile, and must not take this one's file.
            if self._saved is before:
                self.path = path
                self._saved = project
                self._retitle()
                if not self.unsaved:
                    self._copy.unlink(missing_ok=True)

        if path := self._choose_path() if elsewhere or self.path is None else self.path:
            self._window.jobs.start(steps(path))

    def keep_copy(self) -> None:
        """Unsaved work, with the state of any run under way, goes to the recovery folder."""

        def steps() -> Steps:
            self._copying = True
            self._copied = self._state.project
            try:
                self._copy.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
                self._lock.tryLock(0)
                yield partial(save, self._whole(), self._copy, overwrite=True)
            except (InputError, OSError) as error:
                self._window.say(f"No recovery copy could be kept. {error}")
            finally:
                self._copying = False

        if self.unsaved and self._state.project is not self._copied and not self._copying:
            self._window.jobs.start(steps())

    def offer_recovery(self) -> None:
        for copy in sorted(recovery_folder().glob("*.homolog"), key=lambda copy: -copy.stat().st_mtime):
            if (lock := _lock(copy)).tryLock(0):
                answer = ask(
                    self._window,
                    "Homolog stopped with unsaved work. Cancel keeps it for another time.",
                    "Recover",
                    "Discard",
                )
                lock.unlock()
                if answer == "Discard":
                    copy.unlink()
                elif answer == "Recover":
                    self._window.jobs.start(self._read(copy, partial(self._recovered, copy)))
                    return

    def _recovered(self, copy: Path, project: Project) -> None:
        if self.may_discard():
            self._take(project, None)
            self._saved = Project()
            self._lock.tryLock(0)
            copy.replace(self._copy)
            self._retitle()

    def close(self) -> None:
        self._timer.stop()
        self._copy.unlink(missing_ok=True)
        self._lock.unlock()
