"""Fingerprints of input files, by which a result knows them again without holding their names or folders."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Source:
    """Digests of a file's `name` and `content`, and its `size` in bytes. Of some files only the name is known."""

    name: str
    size: int = -1
    content: str = ""

    @classmethod
    def of(cls, path: Path) -> Source:
        return cls(name_digest(path.name), path.stat().st_size, content_digest(path))


def name_digest(name: str) -> str:
    return hashlib.sha256(name.casefold().encode(errors="replace")).hexdigest()


def content_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def sources_of(*paths: str | Path | None) -> tuple[Source, ...]:
    """Of those that are files. No output can replace a folder."""
    return tuple(Source.of(Path(path)) for path in paths if path and Path(path).is_file())


def files_of_sources(sources: Iterable[Source], folder: Path) -> list[Path]:
    """Those in a folder that have one of their names."""
    names = {source.name for source in sources}
    return [path for path in folder.glob("*") if name_digest(path.name) in names]
