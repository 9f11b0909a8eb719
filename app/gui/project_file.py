"""The workbook as a file: new, open, save, and recovery after a crash."""

from __future__ import annotations

import secrets
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PyQt6.QtCore import QLockFile, QStandardPaths, QTimer

from homolog.app.gui.outputs import write_one
from homolog.app.gui.readying import ready_workbook
from homolog.app.gui.scans import with_scans_found
from homolog.app.gui.shell import Shell
from homolog.app.gui.tasks import Steps
from homolog.core.base.errors import InputError
from homolog.core.project import checkpoint
from homolog.core.project.file import open_workbook, save
from homolog.core.project.workbook import Workbook
from homolog.widgets.dialogs import ask, tell

STUDY_ALONE = "The study alone"
EVERYTHING = "Everything"


def recovery_folder() -> Path:
    return Path(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.AppLocalDataLocation)) / "recovery"


def _ready(path: Path) -> Workbook:
    return ready_workbook(with_scans_found(open_workbook(path), path.parent))


def _lock(copy: Path) -> QLockFile:
    """A copy's lock is held while its window lives, however long that is."""
    lock = QLockFile(str(copy.with_suffix(".lock")))
    lock.setStaleLockTime(0)
    return lock


class ProjectFile:
    """`display` gives the state of the views, which is saved with the work."""

    def __init__(self, shell: Shell, display: Callable[[], dict[str, Any]]) -> None:
        self._shell = shell
        self._document = shell.document
        self._display = display
        self.path: Path | None = None
        self._holds_mixture = False
        self._copied: list[object] = []
        self._copy = recovery_folder() / f"{secrets.token_hex(6)}.homolog"
        self._copying = False
        # Counts the workbooks that have been opened, so that a slow save knows whether its own is still there.
        self._opened = 0
        self._lock = _lock(self._copy)
        self._timer = QTimer(shell.parent)
        self._timer.timeout.connect(self.keep_copy)
        self._timer.start(int(1000 * checkpoint.INTERVAL))

    def _whole(self) -> Workbook:
        workbook = self._document.workbook
        if workbook.study.table is not None:
            self._shell.places.note_study(workbook.study)
        return replace(workbook, display=self._display(), page=workbook.working_page)

    def may_discard(self) -> bool:
        if not self._document.unsaved:
            return True
        answer = ask(self._shell.parent, "The project has changes that are not saved.", "Save", "Discard")
        if answer == "Save" and (path := self._path_for_everything()):
            # On the spot, as the project is about to go and must be known to be safe first.
            self._shell.tasks.cancel_all()
            try:
                save(whole := self._whole(), path, overwrite=True)
            except InputError as error:
                tell(self._shell.parent, str(error))
                return False
            self._saved(whole, path)
            return True
        return answer == "Discard"

    def take(self, workbook: Workbook, path: Path | None = None, **how: bool) -> None:
        """In place of the present one, which the user has agreed to let go."""
        self._shell.tasks.abandon()
        self._opened += 1
        self.path = path
        # What has been recovered may be more than its file holds.
        self._holds_mixture = workbook.has_more_than_study and how.get("saved", True)
        self._copy.unlink(missing_ok=True)
        self._document.open(replace(workbook, study=self._shell.places.with_paths(workbook.study)), **how)

    def new(self) -> None:
        if self.may_discard():
            self.take(Workbook(page="start"))

    def browse(self) -> None:
        for path in self._shell.places.choose_files("Open a project", "*.homolog", one=True):
            self.open(path)

    def open(self, path: Path) -> None:
        def steps() -> Steps:
            self._shell.say(f"Opening {path.name}…")
            workbook = yield partial(_ready, path)
            self._shell.say("")
            if self.may_discard():
                self._shell.places.note_recent(path)
                self.take(workbook, path)

        self._shell.tasks.start(steps())

    def _choose_path(self) -> Path | None:
        return self._shell.places.choose_target("Save the project", self.path.name if self.path else "Untitled.homolog")

    def _mixes_study(self) -> bool:
        """Whether a study, which may be passed on as norms or a template, would newly lie beside others' data."""
        return self._document.workbook.has_more_than_study and not (self.path and self._holds_mixture)

    def _path_for_everything(self) -> Path | None:
        """A file that held only a study must not get a patient unasked."""
        if not self._mixes_study():
            return self.path or self._choose_path()
        return self._shell.places.choose_target("Save the study with all other open work", "Untitled.homolog")

    def save(self, *, elsewhere: bool = False) -> None:
        def steps(path: Path, opened: int) -> Steps:
            yield partial(save, whole := self._whole(), path, overwrite=True)
            self._shell.say(f"Saved {path.name}")
            # Another project may have been opened meanwhile, and must not take this one's file.
            if opened == self._opened:
                self._saved(whole, path)

        answer: str | None = EVERYTHING
        if self._document.workbook.has_more_than_study and (elsewhere or self._mixes_study()):
            text = "Other work is open beside the study. Norms or a template to pass on must hold none of it."
            answer = ask(self._shell.parent, text, STUDY_ALONE, EVERYTHING)
        if answer == STUDY_ALONE:
            study = Workbook(study=replace(self._whole().study, visits=()), page="study")
            write_one(self._shell, "study.homolog", partial(save, study, overwrite=True))
        elif answer and (path := self._choose_path() if elsewhere else self._path_for_everything()):
            self._shell.tasks.start(steps(path, self._opened), lasting=True)

    def _saved(self, workbook: Workbook, path: Path) -> None:
        self._shell.places.note_recent(path)
        self.path = path
        self._holds_mixture = workbook.has_more_than_study
        self._document.mark_saved(workbook)
        if not self._document.unsaved:
            self._copy.unlink(missing_ok=True)

    def keep_copy(self) -> None:
        """Unsaved work, with the state of any run under way, goes to the recovery folder."""

        def steps(opened: int) -> Steps:
            self._copying = True
            self._copied = self._document.workbook.parts
            try:
                self._copy.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
                self._lock.tryLock(0)
                self._shell.places.note_original(self._copy, self.path)
                yield partial(save, self._whole(), self._copy, overwrite=True)
                if opened != self._opened or not self._document.unsaved:
                    self._copy.unlink(missing_ok=True)
                    self._copied = []
            except (InputError, OSError) as error:
                self._shell.say(f"No recovery copy could be kept. {error}")
            finally:
                self._copying = False

        if self._document.unsaved and self._document.workbook.parts != self._copied and not self._copying:
            self._shell.tasks.start(steps(self._opened), lasting=True)

    def offer_recovery(self) -> None:
        text = "Homolog stopped with unsaved work. Cancel keeps it for another time."
        for copy in sorted(recovery_folder().glob("*.homolog"), key=lambda copy: -copy.stat().st_mtime):
            if (lock := _lock(copy)).tryLock(0):
                answer = ask(self._shell.parent, text, "Recover", "Discard")
                lock.unlock()
                if answer == "Discard":
                    copy.unlink()
                    self._shell.places.note_original(copy, None)
                elif answer == "Recover":
                    self._shell.tasks.start(self._recover(copy))
                    return

    def _recover(self, copy: Path) -> Steps:
        workbook = yield partial(_ready, copy)
        if self.may_discard():
            self.take(workbook, self._shell.places.original_of(copy), saved=False)
            self._shell.places.note_original(copy, None)
            self._shell.places.note_original(self._copy, self.path)
            self._lock.tryLock(0)
            copy.replace(self._copy)

    def close(self) -> None:
        self._timer.stop()
        self._copy.unlink(missing_ok=True)
        self._shell.places.note_original(self._copy, None)
        self._lock.unlock()
