"""One deformation graph fitted to another, as rigidly as possible (Sorkine and Alexa's ARAP)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from homolog.core.compiled import kernel
from homolog.core.geometry.surface import dots, lengths, unit
from homolog.core.registration.articulated.graph import DeformationGraph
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


@dataclass(frozen=True)
class Schedule:
    """From its first step to its last, the reach of a match and the stiffness fall from one value to the other.

    So does the strength of the struts, if there are any.
    """

    steps: int
    reach: tuple[float, float]
    stiffness: tuple[float, float]
    struts: tuple[float, float] | None = None


COARSE = Schedule(22, (0.04, 0.012), (0.7, 0.3), struts=(12.0, 3.0))
# For a fit that is much strained, whose skin has not yet slid to rest.
SETTLING = Schedule(40, (0.03, 0.012), (0.3, 0.2), struts=(15.0, 15.0))
FINE = Schedule(10, (0.015, 0.008), (1.0, 0.5))


@dataclass(frozen=True, eq=False)
class _Springs:
    """A graph's edges, row by row. The error of a long one counts by its `shares`, so that all resist a like turn."""

    starts: np.ndarray
    ends: np.ndarray
    shares: np.ndarray
    is_strut: np.ndarray

    @classmethod
    def of(cls, graph: DeformationGraph, *, with_struts: bool) -> _Springs:
        kinds = graph.links.sign() + 2 * graph.struts if with_struts else graph.links.sign()
        edges = kinds.tocoo()
        is_strut = edges.data == 2
        spans = lengths(graph.cloud.points[edges.row] - graph.cloud.points[edges.col])
        shares = np.where(is_strut, (graph.link_length / np.maximum(spans, graph.link_length)) ** 2, 1.0)
        return cls(kinds.indptr.astype(np.int64), kinds.indices.astype(np.int64), shares, is_strut)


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
    unset = np.zeros((len(anchors.nodes), 3))
    springs = _Springs.of(graph, with_struts=True)
    for step in range(8):
        gaps = lengths(posed.places[anchors.nodes] - goals)
        weights = ANCHOR_WEIGHT / POINT_TO_POINT * (0.1 if step < 2 else 1 / (1 + (gaps / ANCHOR_SLACK) ** 2) ** 2)
        _step(
            posed,
            springs,
            anchors.nodes,
            Cloud(goals, unset),
            weights * np.ones(len(goals)),
            3.0,
            ANCHORED_STRUTS,
            yields=step > 1,
        )
    return posed


def fit_arap(
    start: DeformedGraph, fixed: DeformationGraph, schedule: Schedule, marks: Cloud, goals: Cloud
) -> DeformedGraph:
    """Closest points in both directions, of which the far ones and those at an open border count for little.

    The landmarks `marks`, on the graph at rest, are held to their `goals`.
    """
    posed = DeformedGraph(start.graph, start.places.copy(), start.rotations.copy())
    graph = start.graph
    own = np.arange(len(graph.cloud))
    theirs = np.arange(len(fixed.cloud))
    # A landmark holds the nodes around it. A single node would tear loose.
    landmarks, at_landmarks = graph.links[graph.cloud.nearest_to(marks, NORMAL_WEIGHT)].nonzero()
    marks = marks[landmarks]
    goals = goals[landmarks]
    springs = _Springs.of(graph, with_struts=schedule.struts is not None)
    ramps = (
        np.geomspace(*ends, schedule.steps)
        for ends in (schedule.reach, schedule.stiffness, schedule.struts or (1.0, 1.0))
    )
    for reach, stiffness, strut_strength in zip(*ramps, strict=True):
        cloud = posed.cloud
        ahead = fixed.cloud.nearest_to(cloud, NORMAL_WEIGHT)
        back = cloud.nearest_to(fixed.cloud, NORMAL_WEIGHT)
        sources = np.r_[own, back]
        targets = np.r_[ahead, theirs]
        here = cloud[sources]
        there = fixed.cloud[targets]
        squares = _misfits(here, there, graph.spacing)
        inside = np.where(np.r_[fixed.rim[ahead], graph.rim[back]], 0.02, 1)
        weights = inside * np.clip(dots(here.normals, there.normals), 0.02, 1) / (1 + squares / reach**2)
        # Most of a whole has no counterpart on a fragment, and so many faint pulls would add up.
        if graph.fragment:
            weights[len(own) :] *= np.maximum(within_rim(graph, fixed, ahead), np.exp(-squares[len(own) :] / reach**2))
        elif fixed.fragment:
            weights[: len(own)] *= np.maximum(within_rim(fixed, graph, back), np.exp(-squares[: len(own)] / reach**2))
        held = goals.points + _rotated(posed.rotations[at_landmarks], graph.cloud.points[at_landmarks] - marks.points)
        pulls = Cloud(np.r_[there.points, held], np.r_[(there.normals + here.normals) / 2, np.zeros_like(held)])
        weights = np.r_[weights, np.full(len(held), LANDMARK_WEIGHT / POINT_TO_POINT)]
        _step(posed, springs, np.r_[sources, at_landmarks], pulls, weights, stiffness, strut_strength)
    return posed


def within_rim(fragment: DeformationGraph, whole: DeformationGraph, landed: np.ndarray) -> np.ndarray:
    """The nodes of the whole that a fragment should cover, when its own have `landed` on these.

    A fragment can end only at its rim. What lies past any other part of it, such as the tip of a limb, is its too.
    """
    near_rim = fragment.near_rim
    to_rim, to_inside = (
        dijkstra(whole.links, indices=np.unique(landed[own]), min_only=True) for own in (near_rim, ~near_rim)
    )
    return (to_inside + RIM_MARGIN < to_rim) & (to_inside < LONGEST_TIP)


def _misfits(here: Cloud, there: Cloud, spacing: float) -> np.ndarray:
    """Squared distances from each node to the surface around its match, which lies up to a spacing to the side."""
    gaps = there.points - here.points
    return np.maximum(dots(gaps, (there.normals + here.normals) / 2) ** 2, dots(gaps, gaps) - spacing**2)


def _step(
    posed: DeformedGraph,
    springs: _Springs,
    sources: np.ndarray,
    goals: Cloud,
    weights: np.ndarray,
    stiffness: float,
    strut_strength: float,
    *,
    yields: bool = True,
) -> None:
    graph = posed.graph
    count = len(posed.places)
    forms = goals.normals[:, :, None] * goals.normals[:, None] + POINT_TO_POINT * np.eye(3)
    gather = sparse.csr_array((weights, (sources, np.arange(len(sources)))), shape=(count, len(sources)))
    holds = (gather @ forms.reshape(-1, 9)).reshape(-1, 3, 3) + 1e-6 * np.eye(3)
    pulls = gather @ _rotated(forms, goals.points) + 1e-6 * posed.places
    slack = (YIELD * graph.link_length) ** 2 if yields else np.inf
    adjacency = (
        springs.starts,
        springs.ends,
        springs.shares,
        np.where(springs.is_strut, strut_strength, 1) * springs.shares,
    )
    for _ in range(2):
        _fit_positions(
            *adjacency, graph.cloud.points, posed.places, posed.rotations, holds / stiffness, pulls / stiffness, slack
        )
        _fit_rotations(
            *adjacency, graph.cloud.points, posed.places, posed.rotations, ROTATION_SMOOTHING * graph.spacing**2
        )


@kernel()
def _fit_positions(
    starts: np.ndarray,
    ends: np.ndarray,
    shares: np.ndarray,
    strengths: np.ndarray,
    rest: np.ndarray,
    places: np.ndarray,
    rotations: np.ndarray,
    holds: np.ndarray,
    pulls: np.ndarray,
    slack: float,
) -> None:
    """The places that best suit the rotations and the matches, by conjugate gradients from the present ones."""
    count = len(rest)
    weights, residual, error = np.empty(len(ends)), np.empty((count, 3)), np.empty(3)
    for node in range(count):
        for i in range(3):
            residual[node, i] = pulls[node, i]
            for j in range(3):
                residual[node, i] -= holds[node, i, j] * places[node, j]
        for edge in range(starts[node], starts[node + 1]):
            other = ends[edge]
            for i in range(3):
                error[i] = places[other, i] - places[node, i]
                for j in range(3):
                    error[i] -= (rotations[node, i, j] + rotations[other, i, j]) / 2 * (rest[other, j] - rest[node, j])
            weights[edge] = strengths[edge] / (
                1 + shares[edge] * (error[0] ** 2 + error[1] ** 2 + error[2] ** 2) / slack
            )
            for i in range(3):
                residual[node, i] += weights[edge] * error[i]
    direction, image, before = np.zeros((count, 3)), np.empty((count, 3)), np.inf
    for _ in range(25):
        now, curvature = 1e-30, 1e-30
        for node in range(count):
            now += residual[node, 0] ** 2 + residual[node, 1] ** 2 + residual[node, 2] ** 2
        for node in range(count):
            for i in range(3):
                direction[node, i] = residual[node, i] + now / before * direction[node, i]
        for node in range(count):
            x, y, z = direction[node, 0], direction[node, 1], direction[node, 2]
            u = v = w = 0.0
            for edge in range(starts[node], starts[node + 1]):
                u += weights[edge] * (x - direction[ends[edge], 0])
                v += weights[edge] * (y - direction[ends[edge], 1])
                w += weights[edge] * (z - direction[ends[edge], 2])
            for i, own in enumerate((u, v, w)):
                image[node, i] = own + holds[node, i, 0] * x + holds[node, i, 1] * y + holds[node, i, 2] * z
                curvature += image[node, i] * direction[node, i]
        for node in range(count):
            for i in range(3):
                places[node, i] += now / curvature * direction[node, i]
                residual[node, i] -= now / curvature * image[node, i]
        before = now


@kernel()
def _fit_rotations(
    starts: np.ndarray,
    ends: np.ndarray,
    shares: np.ndarray,
    strengths: np.ndarray,
    rest: np.ndarray,
    places: np.ndarray,
    rotations: np.ndarray,
    smoothing: float,
) -> None:
    """The rotation that best suits each node's edges, approached from the present one as Müller and others do."""
    goal = np.empty((3, 3))
    for node in range(len(rest)):
        goal[:] = 0
        rotation = rotations[node]
        for edge in range(starts[node], starts[node + 1]):
            other = ends[edge]
            for i in range(3):
                for j in range(3):
                    goal[i, j] += (
                        strengths[edge] * (places[other, i] - places[node, i]) * (rest[other, j] - rest[node, j])
                    )
                    goal[i, j] += shares[edge] * smoothing * rotations[other, i, j]
        for _ in range(4):
            a = b = c = along = 0.0
            for j in range(3):
                a += rotation[1, j] * goal[2, j] - rotation[2, j] * goal[1, j]
                b += rotation[2, j] * goal[0, j] - rotation[0, j] * goal[2, j]
                c += rotation[0, j] * goal[1, j] - rotation[1, j] * goal[0, j]
                along += rotation[0, j] * goal[0, j] + rotation[1, j] * goal[1, j] + rotation[2, j] * goal[2, j]
            scale = 0.7 / (abs(along) + np.sqrt(a * a + b * b + c * c) + 1e-30)
            a, b, c = a * scale, b * scale, c * scale
            gain = 2 / (1 + a * a + b * b + c * c)
            for j in range(3):
                x, y, z = rotation[0, j], rotation[1, j], rotation[2, j]
                u, v, w = b * z - c * y, c * x - a * z, a * y - b * x
                rotation[0, j] += gain * (u + b * w - c * v)
                rotation[1, j] += gain * (v + c * u - a * w)
                rotation[2, j] += gain * (w + a * v - b * u)
