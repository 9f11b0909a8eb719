"""A folder of arrays that could be computed again. Several processes may share it."""

from __future__ import annotations

import hashlib
import io
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from homolog.core.base.errors import InputError
from homolog.core.io.atomic import write_file

Arrays = dict[str, np.ndarray]
SEAL_BYTES = 32


@dataclass(frozen=True)
class Cache:
    """Each entry ends in a digest of its key and content. One that is damaged in any way counts as absent.

    With `most_bytes`, entries are compressed, and those that have gone unused the longest make room for new ones.
    """

    folder: Path
    most_bytes: int | None = None

    def get(self, key: str) -> Arrays | None:
        path = self.folder / f"{key}.npz"
        try:
            entry = path.read_bytes()
        except OSError:
            return None
        content = entry[:-SEAL_BYTES]
        seal = entry[-SEAL_BYTES:]
        if seal != _seal(key, content):
            return None
        if self.most_bytes is not None:
            with suppress(OSError):
                path.touch(mode=0o600)
        with np.load(io.BytesIO(content)) as arrays:
            return dict(arrays)

    def put(self, key: str, arrays: Arrays) -> Arrays:
        buffer = io.BytesIO()
        save = np.savez if self.most_bytes is None else np.savez_compressed
        save(buffer, allow_pickle=False, **arrays)
        # A cache that cannot be written costs time in the next run, and must not cost this one.
        with suppress(InputError):
            write_file(self.folder / f"{key}.npz", buffer.getvalue() + _seal(key, buffer.getvalue()), private=True)
        if self.most_bytes is not None:
            self._shrink_to(self.most_bytes)
        return arrays

    def _shrink_to(self, most_bytes: int) -> None:
        entries = []
        for path in self.folder.glob("*.npz"):
            # Another process may be removing it.
            with suppress(OSError):
                status = path.stat()
                entries.append((status.st_mtime_ns, status.st_size, path))
        total = 0
        for _, size, path in sorted(entries, reverse=True):
            total += size
            if total > most_bytes:
                with suppress(OSError):
                    path.unlink()


def _seal(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).digest()
