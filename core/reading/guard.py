"""The limits on input, and the one place where a library's failure becomes a plain message."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from homolog.core.errors import InputError

MOST_VOXELS = 1280**3
MOST_VERTICES = 5_000_000
MOST_MESH_BYTES = 2 * 1024**3
MOST_TABLE_BYTES = 200 * 1024**2
# No deflate stream unpacks to more than this many times its size.
BEST_COMPRESSION = 1040
AGAIN = "Copy or export the file again"


def existing_file(path: Path, most_bytes: float = float("inf")) -> Path:
    if not path.exists():
        raise InputError(path, "there is no such file", "Check the path")
    if not path.is_file():
        raise InputError(path, "this is not a file", "Give a file")
    if not (size := path.stat().st_size):
        raise InputError(path, "the file is empty", AGAIN)
    if size > most_bytes:
        raise InputError(
            path, f"the file is larger than the limit of {most_bytes / 1024**2:,.0f} MB", "Make it smaller"
        )
    return path


def damaged(path: Path, detail: str) -> InputError:
    return InputError(path, f"the file is cut short, damaged or not what its name says ({detail})", AGAIN)


def check_vertex_count(path: Path, count: int) -> None:
    if count > MOST_VERTICES:
        raise InputError(path, f"it has {count:,} vertices, over the limit of {MOST_VERTICES:,}", "Decimate the mesh")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Readers raise almost any error on a damaged file, and warn about things that are checked here anyway."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except PermissionError as error:
        raise InputError(path, "you have no permission to read it", "Ask its owner for access") from error
    except FileNotFoundError as error:
        raise InputError(path, "the data file that belongs to it is missing", "Keep both in one folder") from error
    except Exception as error:
        raise damaged(
            path, (str(error).strip().splitlines() or [type(error).__name__])[0][:100].rstrip(". ")
        ) from error


def extension(path: Path) -> str:
    """In lower case, and with `.gz` kept together with what it packs."""
    suffixes = [suffix.lower() for suffix in path.suffixes] or [""]
    return "".join(suffixes[-2:] if suffixes[-1] == ".gz" else suffixes[-1:])
