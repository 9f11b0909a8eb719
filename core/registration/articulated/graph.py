"""A deformation graph: even nodes, joined where their surface is. Parts that only touch stay apart."""

from __future__ import annotations

import heapq
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from homolog.core.base.caching import cached_property
from homolog.core.base.compiled import kernel
from homolog.core.geometry.surface import Surface, lengths, unit
from homolog.core.registration.articulated.paths import path_lengths
from homolog.core.registration.articulated.struts import struts
from homolog.core.registration.cloud import Cloud

# Nodes are vertices, so a mesh is split until it has this many for each unit of area.
FEWEST_VERTICES = 16_000


@dataclass(frozen=True, eq=False)
class DeformationGraph:
    """The nodes of `cloud` stand at `vertices`. `owners` gives every vertex its node, and with it the `areas`.

    `links` holds the distances between neighbours, and `rim` marks the nodes at an open border.
    A `fragment` is known to lack much of the shape that it is matched to.
    """

    cloud: Cloud
    areas: np.ndarray
    links: sparse.csr_array
    rim: np.ndarray
    vertices: np.ndarray
    owners: np.ndarray
    spacing: float
    fragment: bool

    @property
    def link_length(self) -> float:
        """That of a typical link."""
        return 1.3 * self.spacing

    @cached_property
    def paths(self) -> sparse.csr_array:
        """Steps of up to two links, whose shortest paths are close to geodesics."""
        return _with_lengths(self.links + self.links @ self.links, self.cloud.points)

    @cached_property
    def struts(self) -> sparse.csr_array:
        return struts(self.cloud, self.spacing, self.all_geodesics)

    @cached_property
    def all_geodesics(self) -> np.ndarray:
        return self.geodesics(np.arange(len(self.cloud)))

    @cached_property
    def near_rim(self) -> np.ndarray:
        return self.rim | (self.links @ self.rim > 0)

    def geodesics(self, nodes: np.ndarray, rim_share: float = 1.0) -> np.ndarray:
        """(`nodes`, all nodes). Along the rim, only this share of a step counts."""
        steps = self.paths.tocoo()
        shortened = np.where(self.rim[steps.row] & self.rim[steps.col], rim_share, 1) * steps.data
        return path_lengths(sparse.csr_array((shortened, steps.coords), shape=steps.shape), nodes)


class SubdividedSurface:
    """A surface split finely enough to draw graphs from. Its first vertices are those of the surface given."""

    def __init__(self, surface: Surface, normals: np.ndarray) -> None:
        while len(surface.vertices) < FEWEST_VERTICES * surface.area:
            surface, normals = _split(surface, normals)
        self._surface = surface
        self._normals = normals
        self._edges = _with_lengths(surface.edge_use, surface.vertices)

    def graph(self, spacing: float, rng: np.random.Generator, *, fragment: bool = False) -> DeformationGraph:
        surface = self._surface
        centres, owners = scatter(self._edges, spacing, rng)
        cells = sparse.csr_array((np.ones(len(owners)), (owners, np.arange(len(owners)))))
        cloud = Cloud(surface.vertices[centres], unit(cells @ (self._normals * surface.vertex_areas[:, None])))
        links = _with_lengths(cells @ surface.edge_use @ cells.T, cloud.points)
        rim = cells @ surface.on_rim > 0
        return DeformationGraph(cloud, cells @ surface.vertex_areas, links, rim, centres, owners, spacing, fragment)


def scatter(adjacency: sparse.csr_array, spacing: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Nodes of the graph that lie `spacing` apart, in random order, and for every node the closest of them."""
    order = rng.permutation(adjacency.shape[0])
    starts, ends = (indices.astype(np.int64) for indices in (adjacency.indptr, adjacency.indices))
    return _scatter(starts, ends, adjacency.data, order, spacing)


@kernel()
def _scatter(
    starts: np.ndarray, ends: np.ndarray, steps: np.ndarray, order: np.ndarray, spacing: float
) -> tuple[np.ndarray, np.ndarray]:
    distances, owners = np.full(len(order), spacing), np.full(len(order), -1)
    centres, count = np.empty_like(order), 0
    for centre in order:
        if owners[centre] < 0:
            centres[count], distances[centre], owners[centre] = centre, 0.0, count
            front = [(0.0, centre)]
            while front:
                distance, node = heapq.heappop(front)
                for edge in range(starts[node], starts[node + 1]):
                    if distance + steps[edge] < distances[ends[edge]]:
                        distances[ends[edge]], owners[ends[edge]] = distance + steps[edge], count
                        heapq.heappush(front, (distance + steps[edge], ends[edge]))
            count += 1
    return centres[:count], owners


def _with_lengths(pattern: sparse.csr_array, points: np.ndarray) -> sparse.csr_array:
    pairs = pattern.tocoo()
    rows = pairs.row[pairs.row != pairs.col]
    columns = pairs.col[pairs.row != pairs.col]
    return sparse.csr_array((lengths(points[rows] - points[columns]) + 1e-9, (rows, columns)), shape=pattern.shape)


def _split(surface: Surface, normals: np.ndarray) -> tuple[Surface, np.ndarray]:
    """Each triangle into four."""
    count = len(surface.vertices)
    corners = surface.faces
    following = np.roll(corners, -1, axis=1)
    edges, middles = np.unique(np.minimum(corners, following) * count + np.maximum(corners, following), False, True)
    middles = count + middles.reshape(-1, 3)
    faces = np.vstack([np.stack([corners, middles, np.roll(middles, 1, axis=1)], 2).reshape(-1, 3), middles])
    vertices, normals = (
        np.vstack([values, (values[edges // count] + values[edges % count]) / 2])
        for values in (surface.vertices, normals)
    )
    return Surface(vertices, faces), normals
