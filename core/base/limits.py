"""The limits on input. Past one, a file is refused from its header."""

from __future__ import annotations

from homolog.core.base.errors import InputError

MOST_VOXELS = 1280**3
MOST_VERTICES = 5_000_000
MOST_MESH_BYTES = 2 * 1024**3
MOST_TABLE_BYTES = 200 * 1024**2


def check_vertex_count(subject: object, count: int) -> None:
    if count > MOST_VERTICES:
        raise InputError(
            subject, f"it has {count:,} vertices, over the limit of {MOST_VERTICES:,}", "Decimate the mesh"
        )
