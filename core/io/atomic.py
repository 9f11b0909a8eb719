"""The one way in which any file is written."""

from __future__ import annotations

import os
import re
import secrets
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from homolog.core.base.errors import InputError, Question, expect
from homolog.core.base.sources import Source, content_digest
from homolog.core.io.guard import extension

# The first bytes of the DICOM files that Homolog writes, which the standard leaves to the application.
DICOM_PREAMBLE = b"Homolog".ljust(128, b"\0")


def cache_folder() -> Path:
    """For what can be made again, and for the log of errors."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "homolog"


def unwritable(path: Path, error: OSError) -> InputError:
    cause = f"it could not be written ({error.strerror})"
    return InputError(path, cause, "Free some space or choose another folder; an older file is unharmed")


def write_file(path: Path, content: bytes, *, private: bool = False) -> None:
    """All or nothing: a failure or a crash leaves an older file whole. Only its owner can read a `private` file."""
    path = path.resolve()
    temporary = path.with_name(f".{secrets.token_hex(6)}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with temporary.open("xb") as stream:
            if private or path.exists():
                temporary.chmod(0o600 if private else path.stat().st_mode)
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        temporary.replace(path)
    except OSError as error:
        raise unwritable(path, error) from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def check_targets(
    paths: Iterable[Path], *, overwrite: bool, inputs: Iterable[Path] = (), sources: Iterable[Source] = ()
) -> None:
    """Before long work: each path can be written, and replaces nothing unasked, and no input or other output at all.

    `inputs` are files at hand, and `sources` those that a result was made from, wherever they lie by now.
    """
    expect("overwrite", overwrite, bool)
    paths = list(paths)
    check_apart(paths)
    identities = {_identity(path) for path in inputs if path.exists()}
    contents: dict[int, set[str]] = {}
    for source in sources:
        contents.setdefault(source.size, set()).add(source.content)

    def is_input(path: Path) -> bool:
        # Any DICOM file but Homolog's own may be a slice of an input's series.
        with suppress(OSError), path.open("rb") as stream:
            if stream.read(128) != DICOM_PREAMBLE and stream.read(4) == b"DICM":
                return True
        alike = contents.get(path.stat().st_size)
        return _identity(path) in identities or (alike is not None and content_digest(path) in alike)

    present = []
    for path in paths:
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK) or path.is_dir():
            raise InputError(path, "it cannot be written there", "Choose another folder")
        if path.exists() and is_input(path):
            raise InputError(path, "this output would replace an input", "Choose another folder")
        if path.exists():
            present.append(path)
    if present and not overwrite:
        cause = "it already exists"
        if len(present) > 1:
            cause += f", as do {len(present) - 1} more of the outputs"
        raise Question(present[0], cause, "Choose another place, or replace with `overwrite=True`", "overwrite")


def check_apart(paths: Sequence[Path]) -> None:
    """No output is another, or the folder of another. Case is ignored, as on some disks."""
    places = [Path(str(path.resolve()).casefold()) for path in paths]
    counts = Counter(places)
    folders = {folder for parent in {place.parent for place in places} for folder in (parent, *parent.parents)}
    for path, place in zip(paths, places, strict=True):
        if counts[place] > 1 or place in folders:
            raise InputError(path, "two outputs would have this name", "Give each its own")


def _identity(path: Path) -> tuple[int, int]:
    """The same through any link, and in any case where the file system ignores it."""
    return path.stat().st_dev, path.stat().st_ino


def file_name(name: str) -> str:
    """A name as every system accepts it in a file's name."""
    safe = re.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", name).strip(" .")[:80] or "shape"
    return safe + "_" if re.fullmatch(r"con|prn|aux|nul|com\d|lpt\d", safe, re.IGNORECASE) else safe


def check_ending(path: Path, *endings: str) -> None:
    if extension(path) not in endings:
        raise InputError(path, "that kind of file is not written here", f"End its name in {' or '.join(endings)}")
