"""One reader for each format. A reader registers itself, so a new one needs no change elsewhere."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

from homolog.core.base.errors import InputError, Question
from homolog.core.io.guard import existing_file, extension

Kind = Literal["volume", "mesh", "table"]
Read = TypeVar("Read", bound=Callable[[Path], Any])


@dataclass(frozen=True)
class Reader:
    """`read` gives a volume's layers, a MeshFile or a Table. Files without an ending are known by `recognises`."""

    kind: Kind
    endings: tuple[str, ...]
    read: Callable[[Path], Any]
    recognises: Callable[[Path], bool] | None = None


READERS: list[Reader] = []


def reader(kind: Kind, *endings: str, recognises: Callable[[Path], bool] | None = None) -> Callable[[Read], Read]:
    def register(read: Read) -> Read:
        READERS.append(Reader(kind, endings, read, recognises))
        return read

    return register


def reader_by_ending(path: Path) -> Reader | None:
    return next((known for known in READERS if extension(path) in known.endings), None)


def reader_for(path: Path) -> Reader:
    by_content = (known for known in READERS if known.recognises is not None and known.recognises(path))
    if (chosen := reader_by_ending(path) or next(by_content, None)) is not None:
        return chosen
    if path.is_dir():
        raise Question(
            path, "this is a folder", 'Name a file in it; "homolog info" lists those that can be matched', "file"
        )
    existing_file(path)
    endings = ", ".join(ending for known in READERS for ending in known.endings)
    raise InputError(path, "this is not a kind of file that Homolog reads", f"Give DICOM, or one of {endings}")


def stem(path: Path) -> str:
    """The file's name without its format's ending."""
    if not path.suffix or not (reader_by_ending(path) or len(path.suffix) <= 4):
        return path.name
    return re.sub(r"\.(seg|surf)$", "", path.name[: -len(extension(path))], flags=re.IGNORECASE) or "shape"
