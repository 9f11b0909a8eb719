"""A tree of named values as HDF5. It knows nothing of what they mean."""

from __future__ import annotations

import hashlib
import io
import tempfile
import threading
import weakref
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import h5py
import numpy as np

from homolog.core.base.results import Deferred
from homolog.core.io.guard import in_temporary_folder

# The file starts with a block that HDF5 leaves alone, which holds the SHA-256 of all that follows.
SEAL_BYTES = 512
SEAL = b"homolog sha256 "
LONGEST_ATTRIBUTE = 1000
# A larger file is read from a temporary copy, and not from memory.
LARGEST_IN_MEMORY = 2**20
# In voxels.
SMALLEST_SHARED = 100_000
Tree = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Dataset:
    """An array to be written, with its attributes."""

    values: np.ndarray
    attributes: dict[str, str]


def tree_bytes(tree: Tree) -> bytes:
    """Dicts and lists become groups, and single values attributes. A part that occurs twice becomes a hard link."""
    buffer = io.BytesIO()
    with h5py.File(buffer, "w", libver=("v110", "v110"), userblock_size=SEAL_BYTES) as file:
        _write(file, tree, {})
    content = buffer.getbuffer()[SEAL_BYTES:]
    return (SEAL + hashlib.sha256(content).hexdigest().encode()).ljust(SEAL_BYTES, b"\0") + content


def _write(group: h5py.Group, tree: Tree | list[Any], written: dict[object, h5py.HLObject]) -> None:
    if isinstance(tree, list):
        group.attrs["length"] = len(tree)
        tree = {str(row): entry for row, entry in enumerate(tree)}
    for name, value in tree.items():
        if isinstance(value, dict | list):
            if id(value) in written:
                group[name] = written[id(value)]
            else:
                written[id(value)] = group.create_group(name)
                _write(written[id(value)], value, written)
        elif isinstance(value, Dataset):
            _write_array(group, name, value, written)
        elif isinstance(value, str):
            # HDF5's text can hold neither a NUL nor what an undecodable file name leaves.
            text = value.replace("\0", " ").encode(errors="replace").decode()
            (group if len(text) > LONGEST_ATTRIBUTE else group.attrs)[name] = text
        elif value is not None:
            group.attrs[name] = value


def _write_array(group: h5py.Group, name: str, array: Dataset, written: dict[object, h5py.HLObject]) -> None:
    """Volumes of equal content, such as a visit's crop and the same in its result, are stored once."""
    values = array.values
    is_volume = values.ndim == 3 and values.size > SMALLEST_SHARED
    key = (hashlib.sha256(values.tobytes()).digest(), values.shape, values.dtype.str) if is_volume else None
    if key in written:
        group[name] = written[key]
        return
    packing = {"compression": "gzip", "compression_opts": 1, "shuffle": True} if values.size else {}
    dataset = group.create_dataset(name, data=values, **packing)
    dataset.attrs.update(array.attributes)
    if is_volume:
        written[key] = dataset


class OpenFile:
    """A private copy of a file, from which arrays load when they are asked for, whatever becomes of the original."""

    def __init__(self, path: Path) -> None:
        self._lock = threading.Lock()
        self._copy = tempfile.SpooledTemporaryFile(LARGEST_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, _discard, self._copy)
        with path.open("rb") as stream:
            while block := stream.read(LARGEST_IN_MEMORY):
                with in_temporary_folder(path):
                    self._copy.write(block)
                    self._copy.flush()

    def attributes(self) -> Tree:
        with self._lock, h5py.File(self._copy) as file:
            return {name: _plain(value) for name, value in file.attrs.items()}

    def is_sealed(self) -> bool:
        with self._lock:
            self._copy.seek(0)
            seal = self._copy.read(SEAL_BYTES).rstrip(b"\0")
            return seal == SEAL + hashlib.file_digest(self._copy, "sha256").hexdigest().encode()

    def tree(self) -> Tree:
        """With each array as Deferred."""
        with self._lock, h5py.File(self._copy) as file:
            return self._read(file["/"], {})

    def _read(self, group: h5py.Group, known: dict[h5py.Group, Any]) -> Any:
        if group not in known:
            tree = {name: _plain(value) for name, value in group.attrs.items()}
            for name, part in group.items():
                if isinstance(part, h5py.Group):
                    tree[name] = self._read(part, known)
                else:
                    tree[name] = (
                        _plain(part[()]) if part.dtype.kind == "O" else Deferred(partial(self._array, part.name))
                    )
            known[group] = [tree.get(str(row)) for row in range(tree["length"])] if "length" in tree else tree
        return known[group]

    def _array(self, name: str) -> np.ndarray:
        with self._lock, h5py.File(self._copy) as file:
            return file[name][()]


def _discard(copy: IO[bytes]) -> None:
    """Closing tries once more to write what a full disk has refused."""
    with suppress(OSError):
        copy.close()


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return value.decode() if isinstance(value, bytes) else value
