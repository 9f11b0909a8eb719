"""The deep structures' mean surfaces and modes. `packaging/atlas/fit_shapes.py` makes them."""

from __future__ import annotations

import hashlib
import io
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files

import numpy as np

from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.structure_names import KINDS, StructureName
from homolog.core.base.results import Result
from homolog.core.geometry.surface import Surface
from homolog.core.geometry.transform import MIRROR

RECORD = "atlas/shapes.npz"
# In SDs of the people's log sizes. Beyond it a structure is a fetus's, or not in millimetres.
FURTHEST_SIZE = 6


@dataclass(frozen=True, eq=False, repr=False)
class AtlasStructure(Result):
    """The mean `surface` lies in an upright head. A left structure and its twin share their vertices.

    Without their size, people differ from it by the orthonormal `directions` (modes, n, 3) with the SDs `spreads`, of
    a `total_variance`. What those leave over along the normal has the RMS `residuals` (n,) in mm. The people's log
    sizes have the SD `size_spread`, and `volumes` are their quantiles in ml. `form` is the mean of their proportions,
    which have the `form_covariance`.
    """

    name: StructureName
    surface: Surface
    directions: np.ndarray
    spreads: np.ndarray
    total_variance: float
    residuals: np.ndarray
    size_spread: float
    volumes: np.ndarray
    form: np.ndarray
    form_covariance: np.ndarray

    @property
    def fields(self) -> np.ndarray:
        """(modes, n, 3): the displacement in mm of one SD of each."""
        return self.spreads[:, None, None] * self.directions

    def mirror_image(self) -> AtlasStructure:
        return replace(self, name=self.name.twin, surface=MIRROR.move(self.surface), directions=MIRROR(self.directions))

    def has_size_of(self, size: float) -> bool:
        return bool(abs(np.log(size / self.surface.size)) < FURTHEST_SIZE * self.size_spread)


@dataclass(frozen=True, eq=False)
class Atlas:
    """Of so many `people`. `to_mni` (4, 4) leads from an upright head to MNI152's coordinates."""

    structures: dict[StructureName, AtlasStructure]
    to_mni: np.ndarray
    people: int
    version: str

    @classmethod
    def read(cls, content: bytes) -> Atlas:
        arrays = np.load(io.BytesIO(content))
        structures: dict[StructureName, AtlasStructure] = {}
        for kind in KINDS:
            left = AtlasStructure(
                name=StructureName(kind, "left"),
                surface=Surface(arrays[f"{kind}/vertices"], arrays[f"{kind}/faces"]),
                directions=arrays[f"{kind}/directions"].astype(np.float32),
                total_variance=float(arrays[f"{kind}/total_variance"]),
                size_spread=float(arrays[f"{kind}/size_spread"]),
                **{name: arrays[f"{kind}/{name}"] for name in ("spreads", "residuals", "volumes")},
                **{name: arrays[f"{kind}/{name}"] for name in ("form", "form_covariance")},
            )
            structures |= {left.name: left, left.name.twin: left.mirror_image()}
        return cls(structures, arrays["to_mni"], int(arrays["people"]), hashlib.sha256(content).hexdigest()[:8])

    def with_vertices(self, vertices: np.ndarray) -> AtlasStructure | None:
        return next((one for one in self.structures.values() if np.array_equal(one.surface.vertices, vertices)), None)

    def structure_of(self, shape: Shape) -> AtlasStructure | None:
        """For a whole label that is named, has its side and its axes, and is of a child's or an adult's size."""
        structure = self.structures.get(StructureName.of(shape.structure, shape.known_side))
        is_whole_label = shape.mask is not None and shape.space is not None and not shape.is_cut
        return structure if structure and is_whole_label and structure.has_size_of(shape.surface.size) else None


@cache
def shipped_atlas() -> Atlas:
    return Atlas.read((files("homolog.resources") / RECORD).read_bytes())
