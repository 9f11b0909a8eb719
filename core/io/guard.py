"""The checks that all readers share, and the one place where a library's failure becomes a plain message."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from homolog.core.base.errors import InputError
from homolog.core.base.limits import MOST_VOXELS

# No deflate stream unpacks to more than this many times its size.
BEST_COMPRESSION = 1040
# By the names of units that volumes' headers use.
HEADER_UNITS = {"meter": 1000.0, "m": 1000.0, "cm": 10.0, "micron": 0.001, "microns": 0.001, "um": 0.001}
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


def check_voxel_count(path: Path, shape: tuple[int, ...]) -> None:
    if min(shape, default=0) < 1:
        raise damaged(path, "its grid has no voxels")
    if (count := math.prod(map(int, shape))) > MOST_VOXELS:
        raise InputError(path, f"it has {count:,} voxels, over the limit of 1280³", "Crop it to the structure")


def check_stored_size(path: Path, shape: tuple[int, ...], item_bytes: int, data: Path | None, *, packed: bool) -> None:
    """Refuse from the header, before any memory is set aside."""
    check_voxel_count(path, shape)
    claimed = math.prod(map(int, shape)) * item_bytes
    if data is not None and claimed > data.stat().st_size * (BEST_COMPRESSION if packed else 1):
        raise damaged(path, "it holds fewer voxels than its header claims")


def check_one_frame(path: Path, shape: tuple[int, ...]) -> None:
    if len(shape) < 3:
        raise InputError(path, "it is a flat image, not a volume", "Give a 3D label volume")
    if math.prod(shape[3:]) > 1:
        raise InputError(path, f"it is a series of {math.prod(shape[3:])} volumes", "Save the one you mean on its own")


def plain_voxels(path: Path, voxels: np.ndarray) -> np.ndarray:
    """Finite numbers, in the machine's byte order."""
    if voxels.dtype.kind not in "biuf":
        raise InputError(path, "its voxels are colours or complex numbers", "Give a label volume")
    voxels = voxels.astype(voxels.dtype.newbyteorder("="), copy=False)
    if np.isfinite([voxels.min(), voxels.max()]).all():
        return voxels
    # SPM and others write NaN for the background.
    return np.nan_to_num(voxels, nan=0, posinf=0, neginf=0)


@contextmanager
def reading(path: Path, *, quote_reader: bool = True) -> Iterator[None]:
    """Readers raise almost any error on a damaged file. A DICOM reader is not quoted, as its words may name a patient.

    Warnings are left alone: their filters belong to the whole process, and files are read in threads.
    """
    try:
        with np.errstate(all="ignore"):
            yield
    except InputError:
        raise
    except PermissionError as error:
        raise InputError(path, "you have no permission to read it", "Ask its owner for access") from error
    except FileNotFoundError as error:
        raise InputError(path, "the data file that belongs to it is missing", "Keep both in one folder") from error
    except MemoryError as error:
        raise InputError(path, "there is too little free memory to read it", "Close other programs") from error
    except Exception as error:
        if not quote_reader:
            raise damaged(path, "a part of it is missing or cannot be read") from None
        first_line = str(error).strip().partition("\n")[0]
        raise damaged(path, before_any_path(first_line)[:100] or type(error).__name__) from error


@contextmanager
def in_temporary_folder(path: Path) -> Iterator[None]:
    """Around the writing of a working copy of `path`, whose failure is no fault of that file."""
    try:
        yield
    except OSError as error:
        cause = f"the temporary folder cannot take a working copy of it ({before_any_path(str(error.strerror))})"
        remedy = "Free some space there, or set TMPDIR to another folder; the file itself is unharmed"
        raise InputError(path, cause, remedy) from error


def before_any_path(text: str) -> str:
    """A cause may be kept in a study's results, and a folder's name may be a patient's."""
    return re.split(r"""\S*[/\\]|["'][^"']*[/\\]""", text)[0].rstrip(".: ")


def extension(path: Path) -> str:
    """In lower case, and with `.gz` kept together with what it packs."""
    suffixes = [suffix.lower() for suffix in path.suffixes] or [""]
    return "".join(suffixes[-2:] if suffixes[-1] == ".gz" else suffixes[-1:])


def first_bytes(path: Path) -> bytes:
    with reading(path), path.open("rb") as stream:
        return stream.read(8192)
