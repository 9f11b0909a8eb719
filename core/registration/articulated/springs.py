"""The edges of a deformation graph as springs, and the two halves of a step that relaxes them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from homolog.core.base.compiled import kernel
from homolog.core.geometry.surface import lengths
from homolog.core.registration.articulated.graph import DeformationGraph


@dataclass(frozen=True, eq=False)
class Springs:
    """A graph's edges, row by row. The error of a long one counts by its `shares`, so that all resist a like turn."""

    starts: np.ndarray
    ends: np.ndarray
    shares: np.ndarray
    is_strut: np.ndarray

    @classmethod
    def of(cls, graph: DeformationGraph, *, with_struts: bool) -> Springs:
        kinds = graph.links.sign() + 2 * graph.struts if with_struts else graph.links.sign()
        edges = kinds.tocoo()
        is_strut = edges.data == 2
        spans = lengths(graph.cloud.points[edges.row] - graph.cloud.points[edges.col])
        shares = np.where(is_strut, (graph.link_length / np.maximum(spans, graph.link_length)) ** 2, 1.0)
        return cls(kinds.indptr.astype(np.int64), kinds.indices.astype(np.int64), shares, is_strut)


@kernel()
def fit_positions(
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
            square = error[0] ** 2 + error[1] ** 2 + error[2] ** 2
            weights[edge] = strengths[edge] / (1 + shares[edge] * square / slack)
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
            for i, spring_force in enumerate((u, v, w)):
                image[node, i] = spring_force + holds[node, i, 0] * x + holds[node, i, 1] * y + holds[node, i, 2] * z
                curvature += image[node, i] * direction[node, i]
        for node in range(count):
            for i in range(3):
                places[node, i] += now / curvature * direction[node, i]
                residual[node, i] -= now / curvature * image[node, i]
        before = now


@kernel()
def fit_rotations(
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
