"""The cache of a cohort's matches, and the digest of the code that made them."""

from __future__ import annotations

import hashlib
import io
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

import numpy as np

from homolog.core.base.errors import InputError
from homolog.core.io.atomic import write_file
from homolog.core.registration.calibration import RECORD

Arrays = dict[str, np.ndarray]
SEAL_BYTES = 32


@cache
def code_digest() -> str:
    """A cached match must not outlive the code that made it."""
    folders = (Path(str(files(f"homolog.core.{step}"))) for step in ("geometry", "registration", "analysis.study"))
    sources = sorted(file.read_text("utf-8") for folder in folders for file in folder.rglob("*.py"))
    return hashlib.sha256("".join([*sources, RECORD, version("homolog")]).encode()).hexdigest()


@dataclass(frozen=True)
class Cache:
    """Each entry ends in a digest of its key and content. One that is damaged in any way counts as absent."""

    folder: Path

    def get(self, key: str) -> Arrays | None:
        try:
            entry = (self.folder / f"{key}.npz").read_bytes()
        except OSError:
            return None
        content = entry[:-SEAL_BYTES]
        seal = entry[-SEAL_BYTES:]
        if seal != _seal(key, content):
            return None
        with np.load(io.BytesIO(content)) as arrays:
            return dict(arrays)

    def put(self, key: str, arrays: Arrays) -> Arrays:
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, **arrays)
        # A cache that cannot be written costs time in the next study, and must not cost this one.
        with suppress(InputError):
            write_file(self.folder / f"{key}.npz", buffer.getvalue() + _seal(key, buffer.getvalue()), private=True)
        return arrays


def _seal(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).digest()
