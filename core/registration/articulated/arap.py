"""One deformation graph fitted to another, as rigidly as possible (Sorkine and Alexa's ARAP)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from homolog.core.geometry.surface import dots, lengths, unit
from homolog.core.registration.articulated.graph import DeformationGraph
from homolog.core.registration.articulated.springs import Springs, fit_positions, fit_rotations
from homolog.core.registration.cloud import Cloud

NORMAL_WEIGHT = 0.025
POINT_TO_POINT = 0.05
# How much a node's rotation follows its neighbours', against the edges' own say.
ROTATION_SMOOTHING = 0.2
# An edge that is strained by much more than this gives way, as at a joint or where glue must part.
YIELD = 0.3
LANDMARK_WEIGHT = 100.0
ANCHOR_WEIGHT = 5.0
ANCHOR_SLACK = 0.12
ANCHORED_STRUTS = 8.0
# A node is within a fragment's rim if it is this much closer to its inside, and at most a tip's length from it.
RIM_MARGIN = 0.02
LONGEST_TIP = 0.25
# Such a node is bare if nothing of the fragment lies this close.
BARE = 0.04


@dataclass(frozen=True)
class Schedule:
    """From its first step to its last, the reach of a match and the stiffness fall from one value to the other.

    So does the strength of the struts, if there are any. `tip_weight` draws a fragment's limb out to the bare tip
    of the whole's, which a limb that was folded stops short of.
    """

    steps: int
    reach: tuple[float, float]
    stiffness: tuple[float, float]
    struts: tuple[float, float] | None = None
    tip_weight: float = 0.0

    def ramps(self) -> np.ndarray:
        """(steps, 3): the reach, the stiffness and the struts' strength."""
        first, last = np.transpose([self.reach, self.stiffness, self.struts or (1.0, 1.0)])
        return np.geomspace(first, last, self.steps)


COARSE = Schedule(22, (0.04, 0.012), (0.7, 0.3), struts=(12.0, 3.0))
# For a fit that is much strained, whose skin has not yet slid to rest.
SETTLING = Schedule(36, (0.04, 0.012), (0.5, 0.3), struts=(12.0, 6.0), tip_weight=1.0)
FINE = Schedule(10, (0.015, 0.008), (1.0, 0.5))


class _Pulls(NamedTuple):
    """Each draws one of the `nodes` to a plane through one of `points`, and weakly to the point itself."""

    nodes: np.ndarray
    points: np.ndarray
    normals: np.ndarray
    weights: np.ndarray

    @classmethod
    def to_points(cls, nodes: np.ndarray, points: np.ndarray, weights: np.ndarray | float) -> _Pulls:
        return cls(nodes, points, np.zeros_like(points), np.full(len(nodes), weights / POINT_TO_POINT))


@dataclass(frozen=True, eq=False)
class Anchors:
    """Around each of the graph's `nodes`, `origins` (n, 3) go to `places` (n, 3), and directions by `rotations`."""

    nodes: np.ndarray
    origins: np.ndarray
    places: np.ndarray
    rotations: np.ndarray


@dataclass(frozen=True, eq=False)
class DeformedGraph:
    """The nodes of `graph` at new `places` (n, 3), with their `rotations` (n, 3, 3)."""

    graph: DeformationGraph
    places: np.ndarray
    rotations: np.ndarray

    @property
    def cloud(self) -> Cloud:
        return Cloud(self.places, _rotated(self.rotations, self.graph.cloud.normals))

    def carry(self, cloud: Cloud, owners: np.ndarray) -> Cloud:
        """Points that belong to these nodes, moved by a blend of the nodes around."""
        near = (self.graph.links + sparse.eye_array(len(self.places))).tocsr()[owners].tocoo()
        squares = ((cloud.points[near.row] - self.graph.cloud.points[near.col]) ** 2).sum(1)
        weights = 1 / (squares + (0.3 * self.graph.spacing) ** 2) ** 2
        blend = sparse.csr_array((weights / np.bincount(near.row, weights)[near.row], near.coords), shape=near.shape)
        rotations = (blend @ self.rotations.reshape(-1, 9)).reshape(-1, 3, 3)
        shifts = blend @ (self.places - _rotated(self.rotations, self.graph.cloud.points))
        return Cloud(_rotated(rotations, cloud.points) + shifts, unit(_rotated(rotations, cloud.normals)))

    def on(self, finer: DeformationGraph) -> DeformedGraph:
        owners = self.graph.owners[finer.vertices]
        return DeformedGraph(finer, self.carry(finer.cloud, owners).points, self.rotations[owners])

    def misfit_costs(self, fixed: DeformationGraph) -> tuple[np.ndarray, ...]:
        """For each of its nodes, and each of the other graph's, the logarithm of the misfit in place and normal."""
        costs = []
        for here, all_there in ((self.cloud, fixed.cloud), (fixed.cloud, self.cloud)):
            there = all_there[all_there.nearest_to(here, NORMAL_WEIGHT)]
            squares = _misfits(here, there, fixed.spacing) + (0.015 * lengths(here.normals - there.normals)) ** 2
            costs.append(np.log1p(squares / 0.008**2))
        return tuple(costs)

    def strains(self) -> np.ndarray:
        """Per node, the mean squared share by which its edges are stretched."""
        edges = self.graph.links.tocoo()
        shares = (lengths(self.places[edges.row] - self.places[edges.col]) - edges.data) / self.graph.link_length
        count = len(self.places)
        return np.bincount(edges.row, shares**2, count) / np.maximum(np.bincount(edges.row, minlength=count), 1)


def _rotated(rotations: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return (rotations @ vectors[..., None])[..., 0]


def anchored(graph: DeformationGraph, anchors: Anchors) -> DeformedGraph:
    """The graph in the pose that most of the anchors agree on."""
    rows = np.zeros(len(graph.cloud), int)
    rows[anchors.nodes] = np.arange(len(anchors.nodes))
    closest = rows[
        np.maximum(dijkstra(graph.paths, indices=anchors.nodes, min_only=True, return_predecessors=True)[2], 0)
    ]

    def carried(nodes: np.ndarray | slice, by: np.ndarray | slice) -> np.ndarray:
        offsets = graph.cloud.points[nodes] - anchors.origins[by]
        return anchors.places[by] + _rotated(anchors.rotations[by], offsets)

    posed = DeformedGraph(graph, carried(slice(None), closest), anchors.rotations[closest])
    goals = carried(anchors.nodes, slice(None))
    springs = Springs.of(graph, with_struts=True)
    for step in range(8):
        gaps = lengths(posed.places[anchors.nodes] - goals)
        weights = ANCHOR_WEIGHT * (0.1 if step < 2 else 1 / (1 + (gaps / ANCHOR_SLACK) ** 2) ** 2)
        _step(posed, springs, [_Pulls.to_points(anchors.nodes, goals, weights)], 3.0, ANCHORED_STRUTS, yields=step > 1)
    return posed


def fit_arap(
    start: DeformedGraph, fixed: DeformationGraph, schedule: Schedule, marks: Cloud, goals: Cloud
) -> DeformedGraph:
    """Closest points in both directions, of which the far ones and those at an open border count for little.

    The landmarks `marks`, on the graph at rest, are held to their `goals`.
    """
    posed = DeformedGraph(start.graph, start.places.copy(), start.rotations.copy())
    graph = start.graph
    # A landmark holds the nodes around it. A single node would tear loose.
    landmarks, at_landmarks = graph.links[graph.cloud.nearest_to(marks, NORMAL_WEIGHT)].nonzero()
    offsets = graph.cloud.points[at_landmarks] - marks.points[landmarks]
    springs = Springs.of(graph, with_struts=schedule.struts is not None)
    for reach, stiffness, strut_strength in schedule.ramps():
        held = goals.points[landmarks] + _rotated(posed.rotations[at_landmarks], offsets)
        pulls = [
            *_pulls(posed, fixed, reach, schedule.tip_weight),
            _Pulls.to_points(at_landmarks, held, LANDMARK_WEIGHT),
        ]
        _step(posed, springs, pulls, stiffness, strut_strength)
    return posed


def _pulls(posed: DeformedGraph, fixed: DeformationGraph, reach: float, tip_weight: float) -> list[_Pulls]:
    graph = posed.graph
    cloud = posed.cloud
    ahead = fixed.cloud.nearest_to(cloud, NORMAL_WEIGHT)
    back = cloud.nearest_to(fixed.cloud, NORMAL_WEIGHT)
    forward_rows = slice(len(ahead))
    backward_rows = slice(len(ahead), None)
    sources = np.r_[np.arange(len(ahead)), back]
    here = cloud[sources]
    there = fixed.cloud[np.r_[ahead, np.arange(len(back))]]
    squares = _misfits(here, there, graph.spacing)
    inside = np.where(np.r_[fixed.rim[ahead], graph.rim[back]], 0.02, 1)
    weights = inside * np.clip(dots(here.normals, there.normals), 0.02, 1) / (1 + squares / reach**2)
    tips = []
    # Most of a whole has no counterpart on a fragment, and so many faint pulls would add up.
    if graph.fragment:
        covered = within_rim(graph, fixed, ahead)
        weights[backward_rows] *= np.maximum(covered, np.exp(-squares[backward_rows] / reach**2))
        bare = covered & (lengths(fixed.cloud.points - cloud.points[back]) > BARE)
        tips = [_Pulls.to_points(back[bare], fixed.cloud.points[bare], tip_weight)]
    elif fixed.fragment:
        weights[forward_rows] *= np.maximum(within_rim(fixed, graph, back), np.exp(-squares[forward_rows] / reach**2))
    return [_Pulls(sources, there.points, (there.normals + here.normals) / 2, weights), *tips]


def within_rim(fragment: DeformationGraph, whole: DeformationGraph, landed: np.ndarray) -> np.ndarray:
    """The nodes of the whole that a fragment should cover, when its own have `landed` on these.

    A fragment can end only at its rim. What lies past any other part of it, such as the tip of a limb, is its too.
    """
    near_rim = fragment.near_rim
    to_rim, to_inside = (
        dijkstra(whole.links, indices=np.unique(landed[nodes]), min_only=True) for nodes in (near_rim, ~near_rim)
    )
    return (to_inside + RIM_MARGIN < to_rim) & (to_inside < LONGEST_TIP)


def _misfits(here: Cloud, there: Cloud, spacing: float) -> np.ndarray:
    """Squared distances from each node to the surface around its match, which lies up to a spacing to the side."""
    gaps = there.points - here.points
    return np.maximum(dots(gaps, (there.normals + here.normals) / 2) ** 2, dots(gaps, gaps) - spacing**2)


def _step(
    posed: DeformedGraph,
    springs: Springs,
    pulls: list[_Pulls],
    stiffness: float,
    strut_strength: float,
    *,
    yields: bool = True,
) -> None:
    graph = posed.graph
    nodes, points, normals, weights = (np.concatenate(parts) for parts in zip(*pulls, strict=True))
    forms = normals[:, :, None] * normals[:, None] + POINT_TO_POINT * np.eye(3)
    gather = sparse.csr_array((weights, (nodes, np.arange(len(nodes)))), shape=(len(posed.places), len(nodes)))
    holds = (gather @ forms.reshape(-1, 9)).reshape(-1, 3, 3) + 1e-6 * np.eye(3)
    forces = gather @ _rotated(forms, points) + 1e-6 * posed.places
    slack = (YIELD * graph.link_length) ** 2 if yields else np.inf
    edges = springs.starts, springs.ends, springs.shares, np.where(springs.is_strut, strut_strength, 1) * springs.shares
    state = graph.cloud.points, posed.places, posed.rotations
    for _ in range(2):
        fit_positions(*edges, *state, holds / stiffness, forces / stiffness, slack)
        fit_rotations(*edges, *state, ROTATION_SMOOTHING * graph.spacing**2)
