"""A mesh as a reader gives it."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from homolog.core.anatomy.names import Side
from homolog.core.geometry.frames import Frame, Space


@dataclass(frozen=True, eq=False)
class MeshFile:
    """Vertices are RAS if `space`, the file's own convention, is known, and otherwise as stored.

    `frame` is that of the file's coordinates, if they are not the scanner's.
    """

    vertices: np.ndarray
    faces: np.ndarray
    space: Space | None = None
    side: Side | None = None
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    frame: Frame | None = None
    structure: str = ""
