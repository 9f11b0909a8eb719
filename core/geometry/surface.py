"""An immutable triangle surface, and points on it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from homolog.core.base.caching import cached_property
from homolog.core.base.results import Result, frozen

if TYPE_CHECKING:
    import pyvista as pv

# The cached properties of a surface that owe nothing to where its vertices lie.
CONNECTIVITY = ("edge_use", "_incidence", "_neighbour_average")


def unit(vectors: np.ndarray) -> np.ndarray:
    """Rows scaled to length one. Zero rows stay zero."""
    return vectors / np.maximum(lengths(vectors), 1e-30)[..., None]


def lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(dots(vectors, vectors))


def dots(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i->...", first, second)


@dataclass(frozen=True, eq=False, repr=False)
class SurfacePoints(Result):
    """Points on a surface, each a triangle's index (n,) and barycentric weights (n, 3)."""

    faces: np.ndarray
    weights: np.ndarray

    def __len__(self) -> int:
        return len(self.faces)

    def __getitem__(self, rows: np.ndarray | slice | list[int]) -> SurfacePoints:
        return SurfacePoints(self.faces[rows], self.weights[rows])


@dataclass(frozen=True, eq=False)
class Surface:
    """Vertices (n, 3) in millimetres and triangles (m, 3) wound outward."""

    vertices: np.ndarray
    faces: np.ndarray

    def __post_init__(self) -> None:
        for name, dtype in (("vertices", np.float64), ("faces", np.int64)):
            array = np.array(getattr(self, name), dtype, order="C")
            array.setflags(write=False)
            object.__setattr__(self, name, array)

    def __repr__(self) -> str:
        return f"<Surface of {len(self.vertices):,} vertices and {len(self.faces):,} triangles>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Surface, (self.vertices, self.faces)

    def to_pyvista(self, arrays: Mapping[str, np.ndarray] | None = None) -> pv.PolyData:
        """A copy, with these arrays as point data."""
        import pyvista as pv

        mesh = pv.PolyData.from_regular_faces(np.array(self.vertices), np.array(self.faces))
        for name, values in (arrays or {}).items():
            mesh.point_data[name] = np.array(values)
        return mesh

    @cached_property
    def face_vectors(self) -> np.ndarray:
        """Each triangle's normal times its area."""
        a, b, c = self.vertices[self.faces.T]
        return frozen(np.cross(b - a, c - a) / 2)

    @cached_property
    def face_areas(self) -> np.ndarray:
        return frozen(lengths(self.face_vectors))

    @cached_property
    def vertex_areas(self) -> np.ndarray:
        return frozen(self._incidence @ self.face_areas / 3)

    @cached_property
    def vertex_normals(self) -> np.ndarray:
        return frozen(unit(self._incidence @ self.face_vectors))

    @cached_property
    def area(self) -> float:
        return float(self.face_areas.sum())

    @property
    def size(self) -> float:
        """The root of the area: the unit of length in which shapes are compared."""
        return self.area**0.5

    @cached_property
    def centre(self) -> np.ndarray:
        return frozen(self.vertex_areas @ self.vertices / self.area)

    @property
    def volume(self) -> float:
        """Signed: negative for a closed surface that is inside out."""
        return float(dots(self.vertices[self.faces[:, 0]] - self.centre, self.face_vectors).sum() / 3)

    @cached_property
    def edge_use(self) -> sparse.csr_array:
        """For each pair of vertices, the number of triangles that share that edge."""
        starts = self.faces.ravel()
        ends = np.roll(self.faces, -1, axis=1).ravel()
        directed = sparse.csr_array((np.ones(len(starts)), (starts, ends)), shape=(len(self.vertices),) * 2)
        return directed + directed.T

    @cached_property
    def on_rim(self) -> np.ndarray:
        """Whether each vertex lies at an open border."""
        return (self.edge_use == 1).sum(1) > 0

    @property
    def is_closed(self) -> bool:
        return bool((self.edge_use.data == 2).all())

    @cached_property
    def _incidence(self) -> sparse.csr_array:
        columns = np.repeat(np.arange(len(self.faces)), 3)
        shape = len(self.vertices), len(self.faces)
        return sparse.csr_array((np.ones(len(columns)), (self.faces.ravel(), columns)), shape=shape)

    def interpolate(self, values: np.ndarray, points: SurfacePoints) -> np.ndarray:
        """Per-vertex values (n, ...) at points on the surface."""
        return np.einsum("nc,nc...->n...", points.weights, values[self.faces[points.faces]])

    def positions(self, points: SurfacePoints) -> np.ndarray:
        return self.interpolate(self.vertices, points)

    def nearest_corners(self, points: SurfacePoints) -> np.ndarray:
        return self.faces[points.faces, points.weights.argmax(1)]

    def random_points(self, count: int, rng: np.random.Generator) -> SurfacePoints:
        """Points spread uniformly by area, whatever the sizes of the triangles."""
        marks = (np.arange(count) + rng.random(count)) * self.area / count
        faces = np.minimum(np.searchsorted(np.cumsum(self.face_areas), marks), len(self.faces) - 1)
        return SurfacePoints(faces, rng.dirichlet(np.ones(3), count))

    def with_vertices(self, vertices: np.ndarray) -> Surface:
        """Moved or bent, with what is known of how its triangles join."""
        moved = Surface(vertices, self.faces)
        vars(moved).update({name: vars(self)[name] for name in CONNECTIVITY if name in vars(self)})
        return moved

    def smooth(self, values: np.ndarray, rounds: int) -> np.ndarray:
        """Per-vertex values averaged with their neighbours', `rounds` times over."""
        for _ in range(rounds):
            values = self._neighbour_average @ values
        return values

    @cached_property
    def _neighbour_average(self) -> sparse.csr_array:
        spread = self.edge_use + 2 * sparse.eye_array(len(self.vertices))
        return sparse.diags_array(1 / spread.sum(1)) @ spread


def joined(surfaces: Sequence[Surface]) -> Surface:
    """As one surface of several pieces, with their vertices in turn."""
    starts = np.cumsum([0, *(len(surface.vertices) for surface in surfaces[:-1])])
    faces = [surface.faces + start for surface, start in zip(surfaces, starts, strict=True)]
    return Surface(np.vstack([surface.vertices for surface in surfaces]), np.vstack(faces))
