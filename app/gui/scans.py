"""Scans in the window: their files and folders, their labelling with its progress, and finding them again."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from homolog.app.gui.places import note_scan, scan_file
from homolog.app.gui.shell import Shell
from homolog.app.gui.tasks import Steps
from homolog.core.anatomy.visit import Visit
from homolog.core.base.errors import InputError
from homolog.core.base.sources import files_of_sources
from homolog.core.geometry.volume import Volume
from homolog.core.io.dicom.catalogue import one_of_each_series
from homolog.core.io.folders import folder_choices
from homolog.core.io.load import read_volume
from homolog.core.io.own_series import is_dicom
from homolog.core.labelling.load import labelled
from homolog.core.project.workbook import Workbook
from homolog.widgets.dialogs import TickDialog, ask

LABELLING = "Labelling the scan"
NEEDS_SERIES = "It refers to the scan's series, and this computer does not know where that is."
CHOOSE_SERIES = "Choose a file of the series…"


def files_in(shell: Shell, folder: Path) -> Steps:
    """Those that the user wants of it, unless there is only one."""
    choices = yield partial(folder_choices, folder)
    if len(choices) == 1:
        return list(choices)
    dialog = TickDialog(folder.name, "Tick what to open.", choices, list(choices)[:1], shell.parent)
    return dialog.ticked if dialog.exec() else []


def files_of(shell: Shell, paths: Sequence[Path]) -> Steps:
    """With a folder's files in its place, and one slice for each DICOM series."""
    files: list[Path] = []
    for path in (yield partial(one_of_each_series, paths)):
        files += (yield from files_in(shell, path)) if path.is_dir() else [path]
    return files


def with_labels(shell: Shell, visit: Visit, path: Path) -> Steps:
    """The visit itself, unless it is only a scan."""
    if visit.awaits_labels:
        shell.say("")
        visit = yield from shell.tasks.aside(LABELLING, partial(labelled, visit))
        note_scan(visit, path)
    return visit


def agreed_series(shell: Shell, visit: Visit, kind: str) -> Path | None:
    """The one that the scan was read from or else the user's choice, once they know that the file names the patient."""
    warning = f"Unlike a file of any other format, a {kind} names the patient and the examination, as the scan does."
    with suppress(InputError):
        if (known := scan_file(visit)) and is_dicom(known):
            return known if ask(shell.parent, warning, "Export") else None
    if not ask(shell.parent, f"{warning} {NEEDS_SERIES}", CHOOSE_SERIES):
        return None
    return next(iter(shell.places.choose_files("Any file of the scan's DICOM series", one=True)), None)


def with_scans_found(workbook: Workbook, folder: Path) -> Workbook:
    """A project in this folder holds no whole scan. Each is read again from its file, if that is there unchanged."""
    found = {}
    for visit in workbook.visits.values():
        if visit.scan is None and visit.scan_digest and (scan := _scan_of(visit, folder)) is not None:
            found[visit.id] = replace(visit, scan=scan)
    return workbook.with_visits(found) if found else workbook


def _scan_of(visit: Visit, folder: Path) -> Volume | None:
    """From where this computer last saw it, or from beside the project."""
    own_files = files_of_sources(visit.labelling.volume.sources, folder) if visit.network else []
    for path in filter(None, [scan_file(visit), *own_files]):
        with suppress(InputError):
            if (scan := read_volume(path)).digest == visit.scan_digest:
                return scan
    return None
