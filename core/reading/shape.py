"""A structure as the user gave it: its surface, and what is known about it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from homolog.core.geometry.surface import Surface
from homolog.core.geometry.transform import Similarity

Space = Literal["RAS", "LPS"]
Side = Literal["left", "right"]
Units = Literal["mm", "cm", "m", "um"]
MILLIMETRES_PER: dict[Units, float] = {"mm": 1.0, "cm": 10.0, "m": 1000.0, "um": 0.001}
UNMARKED = "The file declares no coordinate system, so it is taken as stored."
# Its own inverse.
LPS_TO_RAS = Similarity(np.diag([-1.0, -1.0, 1.0]))


@dataclass(frozen=True, eq=False)
class Mask:
    """The structure's voxels (n, 3) on its volume's grid, whose `affine` leads to world millimetres."""

    voxels: np.ndarray
    grid: tuple[int, int, int]
    affine: np.ndarray


@dataclass(frozen=True, eq=False)
class Head:
    """The other labels (n,) of a structure's volume, with their centroids (n, 3) and volumes in mm³."""

    labels: np.ndarray
    centroids: np.ndarray
    volumes: np.ndarray


@dataclass(frozen=True, eq=False)
class Scan:
    """Grey values (i, j, k) around a structure, on a grid of their own."""

    voxels: np.ndarray
    affine: np.ndarray


@dataclass(frozen=True, eq=False)
class StoredMesh:
    """A mesh before its repair. `stand_ins` gives the repaired vertex for each, and `dropped` marks those left out."""

    surface: Surface
    stand_ins: np.ndarray
    dropped: np.ndarray


@dataclass(frozen=True, eq=False)
class Shape:
    """A surface in world RAS millimetres or, where `space` is None, in the coordinates it was stored in.

    `space` and `millimetres_per_unit` are the file's conventions, in which results are exported.
    `notes` lists every repair and warning. `arrays` are the file's own per-vertex labels and scalars.
    `landmarks` maps names to points in the surface's frame.
    `time` in years marks the shape as a visit of one person, and `rival` is the pose that the user chose for it.
    """

    name: str
    surface: Surface
    space: Space | None = None
    structure: str = ""
    side: Side | None = None
    notes: tuple[str, ...] = ()
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    landmarks: dict[str, np.ndarray] = field(default_factory=dict)
    millimetres_per_unit: float = 1.0
    time: float | None = None
    rival: int | None = None
    stored: StoredMesh | None = None
    mask: Mask | None = None
    head: Head | None = None
    scan: Scan | None = None

    @property
    def to_file(self) -> Similarity:
        """From the surface's frame to the file's own coordinates."""
        turn = LPS_TO_RAS if self.space == "LPS" else Similarity()
        return Similarity(turn.rotation, scale=1 / self.millimetres_per_unit)

    @property
    def own_surface(self) -> Surface:
        """The user's own vertices, in their order, in the surface's frame."""
        return self.surface if self.stored is None else self.stored.surface

    def declared(self, space: Space | None, millimetres_per_unit: float) -> Shape:
        """This mesh, read anew with another convention for its file's coordinates."""
        if (space, millimetres_per_unit) == (self.space, self.millimetres_per_unit):
            return self
        notes = tuple(note for note in self.notes if note != UNMARKED) + (UNMARKED,) * (space is None)
        shape = replace(self, space=space, millimetres_per_unit=millimetres_per_unit, notes=notes, scan=None)
        move = shape.to_file.inverse().after(self.to_file)
        stored = self.stored and replace(self.stored, surface=move.move(self.stored.surface))
        landmarks = {name: move(point) for name, point in self.landmarks.items()}
        return replace(shape, surface=move.move(self.surface), stored=stored, landmarks=landmarks)

    def on_own_vertices(self, values: np.ndarray) -> np.ndarray:
        return values if self.stored is None else values[self.stored.stand_ins]


@dataclass(frozen=True, eq=False)
class Table:
    """A view that is no surface: `values` (rows, columns), and each row's true class if the file gives it."""

    name: str
    values: np.ndarray
    columns: tuple[str, ...]
    classes: np.ndarray | None = None
    notes: tuple[str, ...] = ()
