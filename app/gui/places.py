"""File dialogs that remember their folder, and the list of recent projects."""

from __future__ import annotations

from pathlib import Path

from PyQt6.QtCore import QSettings
from PyQt6.QtWidgets import QFileDialog, QWidget

from homolog.core.io.guard import extension
from homolog.widgets.dialogs import ask

MOST_RECENT = 8


class Places:
    def __init__(self, parent: QWidget) -> None:
        self._parent = parent

    def _folder(self) -> str:
        return QSettings().value("folder", "", str)

    def _remembered(self, names: list[str]) -> list[Path]:
        paths = [Path(name) for name in names if name]
        if paths:
            QSettings().setValue("folder", str(paths[0].parent))
        return paths

    def choose_files(self, title: str, kinds: str = "", *, one: bool = False) -> list[Path]:
        if one:
            return self._remembered([QFileDialog.getOpenFileName(self._parent, title, self._folder(), kinds)[0]])
        return self._remembered(QFileDialog.getOpenFileNames(self._parent, title, self._folder(), kinds)[0])

    def choose_folder(self, title: str) -> list[Path]:
        return self._remembered([QFileDialog.getExistingDirectory(self._parent, title, self._folder())])

    def choose_target(self, title: str, name: str) -> Path | None:
        """The dialog asks before replacing a file, but not if the ending is added afterwards."""
        ending = extension(Path(name))
        chosen = QFileDialog.getSaveFileName(self._parent, title, str(Path(self._folder()) / name), f"*{ending}")[0]
        for path in self._remembered([chosen]):
            if extension(path) == ending:
                return path
            path = path.with_name(path.name + ending)
            if not path.exists() or ask(self._parent, f"{path.name} already exists.", "Replace"):
                return path
        return None

    def recent(self) -> list[Path]:
        return [Path(name) for name in QSettings().value("recent", [], list)]

    def note_recent(self, path: Path) -> None:
        paths = dict.fromkeys([path.absolute(), *self.recent()])
        QSettings().setValue("recent", list(map(str, paths))[:MOST_RECENT])
