"""File dialogs, and what this computer remembers: folders, projects, scans, studies' tables and numberings."""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path

from PyQt6.QtCore import QSettings
from PyQt6.QtWidgets import QAbstractItemView, QFileDialog, QWidget

from homolog.core.anatomy.visit import Visit
from homolog.core.io.guard import extension
from homolog.core.io.label_tables import SCHEMES
from homolog.core.project.workbook import StudyWork
from homolog.widgets.dialogs import ask

MOST_RECENT = 8
MOST_SCANS = 500
STUDY_PATHS = ("files", "image", "scheme")
# Two volumes are numbered alike if they share this much of their labels. A few labels, like 1 to 3, say nothing.
ALIKE = 0.85
FEWEST_LABELS = 6


def note_scan(visit: Visit, path: Path) -> None:
    """A project holds no path, so that of a visit's scan stays on this computer."""
    others = [entry for entry in _scans() if entry[0] != visit.scan_digest]
    QSettings().setValue("scans", json.dumps([[visit.scan_digest, str(path.absolute())], *others][:MOST_SCANS]))


def scan_file(visit: Visit) -> Path | None:
    """Where its scan last was, if anything is still there. Of DICOM, it may be a folder or a slice."""
    noted = dict(_scans()).get(visit.scan_digest)
    return Path(noted) if noted and Path(noted).exists() else None


def _scans() -> list[tuple[str, str]]:
    return json.loads(QSettings().value("scans", "[]", str))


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

    def choose_folders(self, title: str) -> list[Path]:
        """In Qt's own dialog, as no system's lets one choose several."""
        dialog = QFileDialog(self._parent, title, self._folder())
        dialog.setFileMode(QFileDialog.FileMode.Directory)
        dialog.setOption(QFileDialog.Option.DontUseNativeDialog)
        for name in ("listView", "treeView"):
            if view := dialog.findChild(QAbstractItemView, name):
                view.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        return self._remembered(dialog.selectedFiles() if dialog.exec() else [])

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
        return [path for path in map(Path, QSettings().value("recent", [], list)) if path.exists()]

    def note_recent(self, path: Path) -> None:
        paths = dict.fromkeys([path.absolute(), *self.recent()])
        QSettings().setValue("recent", list(map(str, paths))[:MOST_RECENT])

    def note_original(self, copy: Path, original: Path | None) -> None:
        """The project that a recovery copy is of. None forgets it."""
        if original is None:
            QSettings().remove(f"originals/{copy.stem}")
        else:
            QSettings().setValue(f"originals/{copy.stem}", str(original.absolute()))

    def original_of(self, copy: Path) -> Path | None:
        """Not if that has been saved since, as the older work must not replace it unasked."""
        original = Path(QSettings().value(f"originals/{copy.stem}", "", str))
        return original if original.is_file() and original.stat().st_mtime <= copy.stat().st_mtime else None

    def note_study(self, work: StudyWork) -> None:
        """A project holds no path, so those of its study stay on this computer."""
        paths = {name: str(path) for name in STUDY_PATHS if (path := getattr(work.study, name)) is not None}
        QSettings().setValue(f"studies/{work.key}", json.dumps([str(work.table), paths]))

    def with_paths(self, work: StudyWork) -> StudyWork:
        if not work.key or not (noted := QSettings().value(f"studies/{work.key}", "", str)):
            return work
        table, paths = json.loads(noted)
        return replace(work, table=Path(table), study=replace(work.study, **paths)) if Path(table).exists() else work

    def note_scheme(self, visit: Visit, scheme: str | Path | None) -> None:
        labels = sorted({structure.label for structure in visit.structures})
        others = [entry for entry in self._schemes() if entry[0] != labels]
        QSettings().setValue("schemes", json.dumps([[labels, scheme and str(scheme)], *others][:MOST_RECENT]))

    def scheme_for(self, visit: Visit) -> str | None:
        """The numbering that the user last chose for a volume with nearly these labels."""
        labels = {structure.label for structure in visit.structures}
        for earlier, scheme in self._schemes() if len(labels) >= FEWEST_LABELS else ():
            if len(labels & set(earlier)) >= ALIKE * len(labels | set(earlier)):
                return scheme if scheme in SCHEMES or (scheme and Path(scheme).is_file()) else None
        return None

    def _schemes(self) -> list[tuple[list[int], str | None]]:
        return json.loads(QSettings().value("schemes", "[]", str))
