"""An export put in a folder as a whole: it never looks finished when it is not, and never mixes with an older one."""

from __future__ import annotations

import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any

from filelock import FileLock, Timeout

from homolog.core.base.errors import InputError, Question, listed
from homolog.core.base.sources import Source, content_digest, name_digest
from homolog.core.io.atomic import check_apart, check_targets, file_name, unwritable, write_file

SUMMARY = "summary.json"
# Stands in for the summary while the files change places.
INCOMPLETE = "INCOMPLETE.json"
STAGING = ".homolog-export-"
# Held while an export is written. The system frees it if that crashes.
LOCK = ".homolog-export.lock"
# Homolog 0.1.0 listed no files. These are the ones that it may have written.
UNLISTED_OF_MATCH = ("regions.csv", "change.csv", "views.png", "princeton.png")
UNLISTED_OF_VIEW = (
    *(".vtp", ".ply", ".vtk", ".obj", ".glb", ".surf.gii", ".label.gii", ".shape.gii", ".annot"),
    *("_matches.csv", "_regions.nii.gz", "_itksnap.txt", "_freeview.txt"),
)
UNLISTED_OF_COHORT = ("mean.vtp", "subjects.csv", "vertices.csv", "curves.csv")
# The files of an export, each with the digests that it may have as Homolog wrote it.
Files = dict[str, list[str | None]]


def check_export(
    folder: Path,
    names: Sequence[str],
    *,
    overwrite: bool,
    sources: Sequence[Source],
    inputs: Iterable[Path] = (),
    beside: Iterable[Path] = (),
) -> Files:
    """Before long work: these files can be written, and are no output `beside` them. Gives an older export's."""
    older = _older_files(folder)
    check_apart([*beside, *(folder / name for name in dict.fromkeys((SUMMARY, INCOMPLETE, LOCK, *names, *older)))])
    inputs = list(inputs)
    input_names = {source.name for source in sources}
    for name in names:
        # An input that was edited since has another content, but is still no file of an export.
        if name not in older and name_digest(Path(name).name) in input_names and (folder / name).exists():
            raise InputError(folder / name, "this output would replace an input", "Choose another folder")
    targets = [folder / name for name in dict.fromkeys((SUMMARY, *names, *older))]
    check_targets(targets, overwrite=overwrite or bool(older), inputs=inputs, sources=sources)
    stale = {name: digests for name, digests in older.items() if name not in names}
    kept = [name for name, digests in stale.items() if content_digest(folder / name) not in digests]
    if kept:
        cause = f"it holds files of an older export that may have been changed, and would be left ({listed(kept, 3)})"
        raise InputError(folder, cause, "Move or delete them, or choose another folder")
    if older and not overwrite:
        cause = f"an export of {len(older) + 1} files already exists there, and would be replaced as a whole"
        raise Question(folder, cause, "Choose another folder, or replace it with `overwrite=True`", "overwrite")
    return older


def write_export(
    folder: Path, summary: dict[str, Any], contents: Iterable[tuple[str, bytes]], older: Files
) -> list[Path]:
    """`older` is what `check_export` found there, and all that may be replaced."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with _locked(folder):
            if _older_files(folder) != older:
                raise _taken(folder)
            return _write_alone(folder, summary, contents, older)
    except OSError as error:
        raise unwritable(folder, error) from error


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    try:
        lock = FileLock(folder / LOCK).acquire(blocking=False)
    except Timeout:
        raise _taken(folder) from None
    try:
        with lock:
            yield
    finally:
        with suppress(OSError):
            (folder / LOCK).unlink()


def _taken(folder: Path) -> InputError:
    return InputError(folder, "another export is being written there", "Give each export a folder of its own")


def _write_alone(
    folder: Path, summary: dict[str, Any], contents: Iterable[tuple[str, bytes]], older: Files
) -> list[Path]:
    """All files are made before any older one is touched. The summary comes last, and lists them with their SHA-256."""
    for abandoned in folder.glob(f"{STAGING}*/"):
        shutil.rmtree(abandoned)
    with tempfile.TemporaryDirectory(prefix=STAGING, dir=folder) as staging:
        digests = {}
        for name, content in contents:
            write_file(Path(staging, name), content)
            digests[name] = content_digest(Path(staging, name))
        finished = _json(summary | {"files": digests})
        either = {name: [*older.get(name, []), digests.get(name)] for name in older | digests}
        write_file(folder / INCOMPLETE, _json({"state": "This export was cut short. Repeat it.", "files": either}))
        for name in (SUMMARY, *(older.keys() - digests.keys())):
            (folder / name).unlink(missing_ok=True)
        for name in digests:
            _move(Path(staging, name), folder / name)
    write_file(folder / SUMMARY, finished)
    (folder / INCOMPLETE).unlink()
    return [folder / name for name in (SUMMARY, *digests)]


def _move(staged: Path, target: Path) -> None:
    target.parent.mkdir(exist_ok=True)
    if target.exists():
        shutil.copymode(target, staged)
    staged.replace(target)


def _json(record: dict[str, Any]) -> bytes:
    return (json.dumps(record, indent=2, ensure_ascii=False) + "\n").encode()


def _older_files(folder: Path) -> Files:
    """Those of an export that is in the folder."""
    try:
        record = json.loads((folder / (INCOMPLETE if (folder / INCOMPLETE).exists() else SUMMARY)).read_bytes())
        if "state" in record and "use" not in record:
            files = dict(record["files"])
        elif "Homolog" not in record["methods"]:
            files = {}
        elif "files" in record:
            files = {name: [digest] for name, digest in record["files"].items()}
        else:
            files = {name: [] for name in _unlisted(folder, record)}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return {}
    return {name: digests for name, digests in files.items() if _is_inside(name) and (folder / name).is_file()}


def _unlisted(folder: Path, summary: dict[str, Any]) -> list[str]:
    if "inputs" not in summary:
        return [*UNLISTED_OF_COHORT, *(f"particles/{path.name}" for path in folder.glob("particles/*.particles"))]
    stems = [file_name(view["name"]) for view in summary["inputs"]]
    return [*UNLISTED_OF_MATCH, *(stem + ending for stem in stems for ending in UNLISTED_OF_VIEW)]


def _is_inside(name: str) -> bool:
    """A summary may come from anyone, and must not lead to files outside its folder."""
    parts = PurePosixPath(name).parts
    return bool(parts) and parts[:-1] in ((), ("particles",)) and not set("\\:") & set(name) and parts[-1] != ".."
