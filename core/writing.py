"""The one way in which any file is written."""

from __future__ import annotations

import os
import secrets
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from homolog.core.errors import InputError, Question


def cache_folder() -> Path:
    """For what can be made again, and for the log of errors."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "homolog"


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
        cause = f"it could not be written ({error.strerror})"
        raise InputError(path, cause, "Free some space or choose another folder; an older file is unharmed") from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def check_targets(paths: Iterable[Path], *, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Before long work: each path can be written, and replaces nothing unasked and no input at all."""
    sources, present = {path.resolve() for path in inputs}, []
    for path in paths:
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK) or path.is_dir():
            raise InputError(path, "it cannot be written there", "Choose another folder")
        if path.resolve() in sources:
            raise InputError(path, "this output would replace an input", "Choose another folder")
        present += [path] * path.exists()
    if present and not overwrite:
        cause = "it already exists" + f", as do {len(present) - 1} more of the outputs" * (len(present) > 1)
        raise Question(present[0], cause, "Choose another place, or replace with --overwrite", "overwrite")
