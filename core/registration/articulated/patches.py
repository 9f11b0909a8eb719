"""Small patches of one shape, each laid rigidly on the other: a bent shape is still rigid in the small.

Only proper rotations are tried, so a mirror image never fits, however symmetric the shape.
"""

from __future__ import annotations

from itertools import pairwise

import numpy as np
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.transform import Rotation

from homolog.core.geometry.surface import unit
from homolog.core.registration.articulated.field import closest_point_field
from homolog.core.registration.articulated.graph import DeformationGraph, scatter
from homolog.core.registration.articulated.placements import (
    COST,
    GLANCE,
    KEPT,
    PLACE,
    ROTATION,
    TARGET_POINT,
    glance,
    grow_layout,
    keep_distinct,
    pairwise_cost_table,
    settle_all,
)
from homolog.core.registration.articulated.skin import Skin
from homolog.core.registration.cloud import Cloud

SPACING = 0.055
RADIUS = 0.1
NEIGHBOURHOOD = 0.11
# Two patches face each other across the body if this many struts join them.
FEWEST_STRUTS = 2
MOST_POINTS = 40
SPINS = 12


class Patches:
    """The patches of `source`, and the moves that lay them on the nodes of `target`, whose surface `fine` traces.

    A `bias` (patches, target's nodes) is a further cost of lying there.
    """

    def __init__(
        self,
        source: DeformationGraph,
        target: DeformationGraph,
        fine: DeformationGraph,
        skin: Skin,
        rng: np.random.Generator,
    ) -> None:
        self._skin = skin
        self.nodes = scatter(source.paths, SPACING, rng)[0]
        self.centres = source.cloud.points[self.nodes]
        distances = dijkstra(source.paths, indices=self.nodes, limit=NEIGHBOURHOOD)
        members = np.array([np.resize(np.flatnonzero(row < RADIUS), MOST_POINTS) for row in distances])
        members[:, 0] = self.nodes
        self._shapes = np.concatenate(
            [source.cloud.points[members] - self.centres[:, None], source.cloud.normals[members]], 2
        )
        self._frames = _frames(source.cloud.normals[self.nodes])
        glanced = self._shapes[:, :GLANCE].reshape(len(self.nodes), -1, 3)
        self._glances = (glanced @ self._frames.mT).reshape(len(self.nodes), GLANCE, 6)
        first, second = np.nonzero(_neighbours(source, self.nodes, distances))
        self.starts = np.searchsorted(first, np.arange(len(self.nodes) + 1))
        self.ends = second.copy()
        self._sites = _spun_placements(target.cloud)
        self._coarse = target.owners[fine.vertices]
        self._field = closest_point_field(fine.cloud)

    def search(self, sites: np.ndarray, shortlist: int) -> np.ndarray:
        """(patches, KEPT, 14): each patch's best placements around its `sites` (patches, n), on its own."""
        allowed = np.ascontiguousarray(sites.T, np.uint64)
        costs = np.ones(allowed.shape)
        spins = np.zeros(allowed.shape, np.int64)
        bars = np.ones(len(sites))
        work = np.empty(len(sites), np.uint64), np.empty(len(sites))
        # Most placements are hopeless after a few points, once it is known what a good one costs.
        stages = np.minimum([0, 2 * shortlist, 6 * shortlist, len(allowed)], len(allowed))
        for start, end in pairwise(np.unique(stages)):
            glance(self._glances, allowed, start, end, bars, costs, spins, *work, self._sites, *self._field)
            best = np.argpartition(costs, shortlist - 1, axis=0)[:shortlist]
            bars = np.take_along_axis(costs, best, 0)[-1]
        placements = self._sites[np.take_along_axis(sites, best.T, 1), np.take_along_axis(spins, best, 0).T]
        rotations = placements[..., ROTATION].reshape(len(sites), -1, 3, 3) @ self._frames[:, None]
        placements = np.ascontiguousarray(placements)
        placements[..., ROTATION] = rotations.reshape(len(sites), -1, 9)
        kept = np.empty((len(sites), KEPT, 14))
        settle_all(self._shapes, placements, *self._field)
        keep_distinct(placements, np.argsort(placements[..., COST]), self._skin, kept)
        return kept

    def landed(self, placements: np.ndarray) -> np.ndarray:
        """The target's node under each placement."""
        return self._coarse[placements[..., TARGET_POINT].astype(int)]

    def grow(self, seed: int, placement: np.ndarray, offered: np.ndarray, bias: np.ndarray) -> np.ndarray:
        """(patches, 14): all laid in turn from one, the surest first, each as a neighbour lies or as `offered`."""
        graph = self.centres, self.starts, self.ends
        return grow_layout(self._shapes, *graph, seed, placement, offered, bias, self._skin, self._coarse, *self._field)

    def pairwise_costs(self, offered: np.ndarray) -> np.ndarray:
        """(pairs of neighbours, choices, choices): the cost of each two placements beside each other."""
        return pairwise_cost_table(self.centres, self.starts, self.ends, offered, self._skin)


def _neighbours(source: DeformationGraph, nodes: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """(patches, patches): those that lie side by side, or across the body from each other."""
    owners = distances.argmin(0)
    struts = np.zeros((len(nodes), len(nodes)), int)
    np.add.at(struts, tuple(owners[ends] for ends in source.struts.nonzero()), 1)
    return (np.isfinite(distances[:, nodes]) | (struts >= FEWEST_STRUTS)) & ~np.eye(len(nodes), dtype=bool)


def _frames(normals: np.ndarray) -> np.ndarray:
    first = unit(np.cross(normals, np.eye(3)[np.abs(normals).argmin(1)]))
    return np.stack([first, np.cross(normals, first), normals], 1)


def _spun_placements(sites: Cloud) -> np.ndarray:
    """(sites, SPINS, 14): a patch's own frame laid on each site, and spun about its normal."""
    spins = Rotation.from_rotvec(np.outer(2 * np.pi / SPINS * np.arange(SPINS), [0, 0, 1])).as_matrix()
    placements = np.zeros((len(sites), SPINS, 14))
    placements[..., ROTATION] = (_frames(sites.normals).mT[:, None] @ spins).reshape(-1, SPINS, 9)
    placements[..., PLACE] = sites.points[:, None]
    return placements
