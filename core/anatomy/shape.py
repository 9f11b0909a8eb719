"""A structure as the user gave it: its surface, and what is known about it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial import KDTree

from homolog.core.anatomy.heads import Head, side_in_head
from homolog.core.anatomy.names import Side
from homolog.core.anatomy.reading import LabelQuality
from homolog.core.anatomy.scans import Scan, edge_fit
from homolog.core.anatomy.soundness import Soundness
from homolog.core.base.caching import cached_property
from homolog.core.base.results import Result
from homolog.core.base.sources import Source
from homolog.core.geometry.enclosure import enclosed_volume
from homolog.core.geometry.frames import LPS_TO_RAS, Frame, Space
from homolog.core.geometry.surface import Surface
from homolog.core.geometry.transform import Similarity
from homolog.core.geometry.volume import FROM_LPS, World

if TYPE_CHECKING:
    import pyvista as pv

UNMARKED = "The file declares no coordinate system, so it is taken as stored."
# With more of its surface against the edge of the grid, a structure is cut. Less is a tip that only touches it.
CUT_SHARE = 0.02
# A grid that was cropped to fit a whole structure meets up to this share of its surface on one face.
FLATTEST_SIDE = 0.1


@dataclass(frozen=True, eq=False, repr=False)
class Mask(Result):
    """The structure's voxels (n, 3) on its volume's grid, whose `affine` leads to world millimetres.

    Where they were cut from probabilities, `millilitres` is the volume that those give.
    """

    voxels: np.ndarray
    grid: tuple[int, int, int]
    affine: np.ndarray
    world: World = "scanner"
    millilitres: float | None = None

    @property
    def voxel_volume(self) -> float:
        return abs(float(np.linalg.det(self.affine[:3, :3])))

    @property
    def centres(self) -> np.ndarray:
        return self.voxels @ self.affine[:3, :3].T + self.affine[:3, 3]

    def distances(self, points: np.ndarray) -> np.ndarray:
        """To the closest voxel's centre."""
        return KDTree(self.centres).query(points)[0]

    @property
    def edge_areas(self) -> np.ndarray:
        """The area in mm² with which the structure meets each of the grid's six faces."""
        counts = np.array([(self.voxels == 0).sum(0), (self.voxels == np.subtract(self.grid, 1)).sum(0)])
        return (counts * self.voxel_volume / np.linalg.norm(self.affine[:3, :3], axis=0)).ravel()


@dataclass(frozen=True, eq=False, repr=False)
class StoredMesh(Result):
    """A mesh with all its vertices and triangles, wound outward.

    `stand_ins` gives the repaired vertex for each vertex, and `dropped` marks those left out.
    """

    surface: Surface
    stand_ins: np.ndarray
    dropped: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class Shape(Result):
    """A surface in world RAS millimetres or, where `space` is None, in the coordinates it was stored in.

    `space`, `frame` and `millimetres_per_unit` are the file's conventions, in which results are exported.
    `notes` lists every repair and warning. `arrays` are the file's own per-vertex labels and scalars.
    `landmarks` maps names to points in the surface's frame.
    `time` in years marks the shape as a visit of one person, and `chosen_pose` is the pose that the user chose for it.
    `sources` are the files that it was made from, which no output may replace.
    `features` (vertices, k) are the user's own descriptor. A label has its `soundness`.
    `immature` tells that its visit was given with the age of a child or a fetus, whose head may grow.
    `network` is the version of the labeller, if that drew it, and `method` is its labelling's. With a scan, its labels
    have a `label_quality`.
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
    chosen_pose: int | None = None
    stored: StoredMesh | None = None
    mask: Mask | None = None
    head: Head | None = None
    scan: Scan | None = None
    frame: Frame | None = None
    sources: tuple[Source, ...] = ()
    features: np.ndarray | None = None
    soundness: Soundness | None = None
    immature: bool = False
    network: str = ""
    method: str = ""
    label_quality: LabelQuality | None = None

    def __repr__(self) -> str:
        volume = f"{self.millilitres:.3g} ml" if self.millilitres else None
        about = [part for part in (self.structure, volume, f"{len(self.surface.vertices):,} vertices") if part]
        return f"<Shape {self.name}: {', '.join(about)}>"

    @property
    def to_file(self) -> Similarity:
        """From the surface's frame to the file's own coordinates."""
        rotation = LPS_TO_RAS if self.space == "LPS" else Similarity()
        convention = Similarity(rotation.rotation, scale=1 / self.millimetres_per_unit)
        return convention if self.frame is None else convention.after(self.frame.to_ras.inverse())

    @property
    def file_space(self) -> Space | None:
        """The mark that is true of the file's own coordinates."""
        return self.space if self.frame is None else None

    @property
    def to_itk(self) -> np.ndarray:
        """(3, 4), from the surface's frame to where ShapeWorks finds the input: a volume in LPS, a mesh as stored."""
        if self.mask is None:
            return np.c_[self.to_file.scale * self.to_file.rotation, self.to_file.shift]
        if self.mask.world == "unknown":
            spacings = np.linalg.norm(self.mask.affine[:3, :3], axis=0)
            return spacings[:, None] * np.linalg.inv(self.mask.affine)[:3]
        return np.eye(3, 4) if self.mask.world == "unnamed" else FROM_LPS[:3]

    @property
    def own_surface(self) -> Surface:
        """The user's own vertices, in their order, in the surface's frame."""
        return self.surface if self.stored is None else self.stored.surface

    @cached_property
    def millilitres(self) -> float | None:
        """For a mask, its voxels' volume, which is what other tools report. None for a surface that is truly open."""
        if self.mask is not None:
            return self.mask.millilitres or len(self.mask.voxels) * self.mask.voxel_volume / 1000
        volume = enclosed_volume(self.surface)
        return None if volume is None else volume / 1000

    @cached_property
    def side_in_head(self) -> Side | None:
        return side_in_head(self.surface, self.head) if self.head is not None and self.space else None

    @property
    def known_side(self) -> Side | None:
        """Where it lies in its head or, failing that, what it is called."""
        return self.side_in_head or self.side

    @cached_property
    def cut_share(self) -> float:
        """The share of the surface that lies flat against the edge of the field of view."""
        if self.mask is None:
            return 0.0
        shares = self.mask.edge_areas / self.surface.area
        cropped_to_fit = np.count_nonzero(shares) >= 5
        return max(float(shares.max()) - FLATTEST_SIDE * cropped_to_fit, 0.0)

    @property
    def is_cut(self) -> bool:
        return self.cut_share > CUT_SHARE

    @cached_property
    def scan_fit(self) -> float | None:
        return None if self.scan is None else edge_fit(self.surface, self.scan)

    def declared(self, space: Space | None, millimetres_per_unit: float) -> Shape:
        """This mesh, read anew with another convention for its file's coordinates."""
        if (space, millimetres_per_unit) == (self.space, self.millimetres_per_unit):
            return self
        notes = tuple(note for note in self.notes if note != UNMARKED)
        if space is None:
            notes += (UNMARKED,)
        shape = replace(self, space=space, millimetres_per_unit=millimetres_per_unit, notes=notes, scan=None)
        move = shape.to_file.inverse().after(self.to_file)
        stored = self.stored and replace(self.stored, surface=move.move(self.stored.surface))
        landmarks = {name: move(point) for name, point in self.landmarks.items()}
        return replace(shape, surface=move.move(self.surface), stored=stored, landmarks=landmarks)

    def on_own_vertices(self, values: np.ndarray) -> np.ndarray:
        return values if self.stored is None else values[self.stored.stand_ins]

    def on_repaired_vertices(self, values: np.ndarray) -> np.ndarray:
        """From values on the user's own vertices."""
        if self.stored is None:
            return values
        kept = np.flatnonzero(~self.stored.dropped)
        return values[kept[np.unique(self.stored.stand_ins[kept], return_index=True)[1]]]

    def to_pyvista(self) -> pv.PolyData:
        """The repaired surface in its own frame, with the file's arrays as point data."""
        return self.surface.to_pyvista(self.arrays)
