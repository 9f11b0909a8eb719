"""Small patches of one shape, each laid rigidly on the other: a bent shape is still rigid in the small.

Only proper rotations are tried, so a mirror image never fits, however symmetric the shape.
"""

from __future__ import annotations

import numpy as np
from scipy import ndimage
from scipy.sparse.csgraph import dijkstra

from homolog.core.geometry.surface import unit
from homolog.core.registration.articulated.graph import DeformationGraph, scatter
from homolog.core.registration.articulated.placements import (
    TARGET_POINT,
    VOXEL,
    grow_layout,
    pairwise_cost_table,
    search_placements,
)

SPACING = 0.055
RADIUS = 0.1
NEIGHBOURHOOD = 0.11
MOST_POINTS = 40


class Patches:
    """The patches of `source`, and the moves that lay them on the nodes of `target`, whose surface `fine` traces.

    A `bias` (patches, target's nodes) is a further cost of lying there.
    """

    def __init__(
        self, source: DeformationGraph, target: DeformationGraph, fine: DeformationGraph, rng: np.random.Generator
    ) -> None:
        self.nodes = scatter(source.paths, SPACING, rng)[0]
        self.centres = source.cloud.points[self.nodes]
        distances = dijkstra(source.paths, indices=self.nodes, limit=NEIGHBOURHOOD)
        members = np.array([np.resize(np.flatnonzero(row < RADIUS), MOST_POINTS) for row in distances])
        members[:, 0] = self.nodes
        self._shapes = np.concatenate(
            [source.cloud.points[members] - self.centres[:, None], source.cloud.normals[members]], 2
        )
        self._frames = _frames(source.cloud.normals[self.nodes])
        first, second = np.nonzero(np.isfinite(distances[:, self.nodes]) & ~np.eye(len(self.nodes), dtype=bool))
        self.starts = np.searchsorted(first, np.arange(len(self.nodes) + 1))
        self.ends = second.copy()
        self._sites = target.cloud.points, _frames(target.cloud.normals)
        self._coarse = target.owners[fine.vertices]
        low = fine.cloud.points.min(0) - 4 * VOXEL
        cells = ((fine.cloud.points - low) / VOXEL).astype(int)
        # A grid of closest points for each way that a normal can face, so that a patch never takes a limb's far side.
        grids = []
        for facing in np.c_[fine.cloud.normals, -fine.cloud.normals].T:
            grid = np.full(cells.max(0) + 5, -1, np.int32)
            chosen = np.flatnonzero(facing >= min(0.1, facing.max()))
            grid[tuple(cells[chosen].T)] = chosen
            grids.append(grid[tuple(ndimage.distance_transform_edt(grid < 0, None, False, True))])
        self._field = np.array(grids), low, fine.cloud.keys(1.0)

    def search(self, sites: np.ndarray, shortlist: int) -> np.ndarray:
        """(patches, KEPT, 14): each patch's best placements around its `sites` (patches, n), on its own."""
        return search_placements(self._shapes, self._frames, sites, shortlist, *self._sites, *self._field)

    def landed(self, placements: np.ndarray) -> np.ndarray:
        """The target's node under each placement."""
        return self._coarse[placements[..., TARGET_POINT].astype(int)]

    def grow(self, seed: int, placement: np.ndarray, offered: np.ndarray, bias: np.ndarray) -> np.ndarray:
        """(patches, 14): all laid in turn from one, the surest first, each as a neighbour lies or as `offered`."""
        graph = self.centres, self.starts, self.ends
        return grow_layout(self._shapes, *graph, seed, placement, offered, bias, self._coarse, *self._field)

    def pairwise_costs(self, offered: np.ndarray) -> np.ndarray:
        """(pairs of neighbours, choices, choices): the cost of each two placements beside each other."""
        return pairwise_cost_table(self.centres, self.starts, self.ends, offered)


def _frames(normals: np.ndarray) -> np.ndarray:
    first = unit(np.cross(normals, np.eye(3)[np.abs(normals).argmin(1)]))
    return np.stack([first, np.cross(normals, first), normals], 1)
