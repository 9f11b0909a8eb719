"""Saving and opening a `.homolog` file."""

from __future__ import annotations

from importlib.metadata import version
from pathlib import Path

import numpy as np

from homolog.core.analysis.matching.result import Match
from homolog.core.analysis.patient.local_controls import LocalControls
from homolog.core.analysis.patient.result import Patient
from homolog.core.analysis.study.result import Cohort
from homolog.core.analysis.study.run import templates_of
from homolog.core.analysis.study.templates import Templates
from homolog.core.base.errors import InputError, as_path, expect
from homolog.core.base.versions import VERSION
from homolog.core.io.atomic import check_targets, write_file
from homolog.core.io.guard import damaged, existing_file, reading
from homolog.core.project.format2 import with_shared_visits
from homolog.core.project.migration import from_format_1, with_scans_cropped
from homolog.core.project.project import Project
from homolog.core.project.schema import FILE
from homolog.core.project.store import OpenFile, tree_bytes
from homolog.core.project.workbook import Workbook

FORMAT_VERSION = 3
LIBRARIES = ("numpy", "scipy", "numba")


def save(work: Workbook | Project | Match | Cohort | Patient, path: str | Path, *, overwrite: bool = False) -> None:
    """Write a result as a project that opens without its source files. A failure leaves an older one whole.

    Parameters
    ----------
    work : Match, Cohort or Patient
    path : path
        By custom, it ends in .homolog.
    overwrite : bool
        Replace a file that exists. The work's own inputs are never replaced.
    """
    expect("work", work, Match, Cohort, Patient, Project, Workbook)
    work = Project.of(work) if isinstance(work, Match) else work
    check_targets([as_path("path", path)], overwrite=overwrite, sources=Workbook.of(work).sources)
    write_file(Path(path), project_bytes(work))


def project_bytes(work: Workbook | Project | Cohort | Patient | Templates) -> bytes:
    header = {"format": np.bytes_("homolog"), "version": FORMAT_VERSION, "written_by": np.bytes_(VERSION)}
    libraries = {"written_with": {name: version(name) for name in LIBRARIES}}
    return tree_bytes(header | libraries | FILE.encode(with_scans_cropped(work), {}))


def open_project(path: str | Path) -> Project | Cohort | Patient | Templates:
    """Open what `save` wrote, in this or an earlier version. Large arrays are read when they are first used.

    Parameters
    ----------
    path : path

    Returns
    -------
    Cohort, Patient, Templates, or a project whose `result` is the Match
    """
    work = _opened(path)
    return work if isinstance(work, Templates) else work.main_work


def open_workbook(path: str | Path) -> Workbook:
    if isinstance(work := _opened(path), Templates):
        raise InputError(path, "it holds only a study's templates", "Give it as the `template` of another study")
    return work


def open_norms(path: Path) -> Cohort | LocalControls:
    return LocalControls.read(path) if path.suffix.lower() == ".json" else open_study(path)


def open_study(path: str | Path) -> Cohort:
    if (result := open_workbook(path).study.cohort) is None:
        raise InputError(path, "it holds no finished study", "Give one that was saved after its run")
    return result


def open_templates(path: str | Path) -> Templates:
    return work if isinstance(work := _opened(path), Templates) else templates_of(open_study(path))


def _opened(path: str | Path) -> Workbook | Templates:
    path = existing_file(as_path("path", path))
    with reading(path):
        file = OpenFile(path)
        header = file.attributes()
        if header.get("format") != "homolog":
            raise InputError(path, "it is not a Homolog project", "Give a file that Homolog saved")
        if header["version"] > FORMAT_VERSION:
            cause = f"it has format version {header['version']}, from Homolog {header['written_by']}"
            raise InputError(path, cause, f"Update Homolog: this one reads up to version {FORMAT_VERSION}")
        if header["version"] == 1:
            return Workbook.of(from_format_1(file.tree()))
        if not file.is_sealed():
            raise damaged(path, "its checksum does not fit")
        work = FILE.decode(with_shared_visits(file.tree()) if header["version"] == 2 else file.tree(), {})
        return work if isinstance(work, Templates) else Workbook.of(work)


def saved_result(path: Path) -> Match | Cohort | Patient:
    work = open_workbook(path).main_work
    if (result := work.result if isinstance(work, Project) else work) is None:
        raise InputError(path, "the project has no result yet", "Open it and run the match")
    return result


def open_match(path: Path) -> Match:
    workbook = open_workbook(path)
    if (result := workbook.matches[workbook.shown].result) is None:
        raise InputError(path, f"it holds a {type(saved_result(path)).__name__.lower()}", "Give a saved match")
    return result
