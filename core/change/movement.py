"""Movement along the normal after a rigid alignment, which is never scaled."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from homolog.core.geometry.surface import dots, lengths, unit
from homolog.core.geometry.transform import Similarity, best_turns
from homolog.core.reading.shape import Shape
from homolog.core.warp.alignment import Alignment

FEWEST_HEAD_LABELS = 8
# The labels' centroids must spread this far, as an RMS in mm, to count as a head and not one neighbourhood.
SMALLEST_HEAD = 22.0
# The median gap in mm between aligned centroids, and the gap left at the structure, up to which two heads are one.
HEADS_AGREE, STRUCTURE_AGREES = 1.5, 4.0


@dataclass(frozen=True, eq=False)
class Movement:
    """`change` (vertices,) in mm is outward from the reference. `pose` is the rigid alignment that it rests on."""

    change: np.ndarray
    pose: Similarity
    on_head: bool


def movement(shapes: tuple[Shape, ...], alignment: Alignment, index: int) -> Movement:
    surface, reference, mapping = shapes[index].surface, shapes[0].surface, alignment.to_reference[index]
    if index == 0:
        return Movement(np.zeros(len(surface.vertices)), Similarity(), False)
    first = alignment.pose(index)
    weights = surface.vertex_areas * mapping.probability + 1e-12
    on_structure = _robust_fit(first(surface.vertices), mapping.positions, weights).after(first)
    on_head = None if first.mirrors else _head_pose(shapes[index], shapes[0])
    if on_head is not None:
        # Two labels of one head, or a wrong match, put the head's alignment far from the structure's.
        apart = lengths(on_head(surface.vertices) - on_structure(surface.vertices))
        on_head = on_head if np.average(apart, weights=weights) < STRUCTURE_AGREES else None
    pose = on_head or on_structure
    # Along the mean of the two normals, a slide over a curved surface is no movement.
    here, there = (shape.smooth(shape.vertex_normals, 2) for shape in (surface, reference))
    normals = unit(unit(pose.turn(here)) + unit(reference.interpolate(there, mapping.points)))
    return Movement(dots(pose(surface.vertices) - mapping.positions, normals), pose, on_head is not None)


def _robust_fit(source: np.ndarray, target: np.ndarray, weights: np.ndarray) -> Similarity:
    """What has changed most counts least, so that a dent does not tilt the rest."""
    trust = weights
    for _ in range(6):
        pose = Similarity(*best_turns(source, target, trust))
        squares = lengths(pose(source) - target) ** 2
        trust = weights / (1 + squares / (2 * np.median(squares) + 1e-12))
    return pose


def _head_pose(moving: Shape, fixed: Shape) -> Similarity | None:
    if moving.head is None or fixed.head is None:
        return None
    _, here, there = np.intersect1d(moving.head.labels, fixed.head.labels, return_indices=True)
    source, target = moving.head.centroids[here], fixed.head.centroids[there]
    if len(here) < FEWEST_HEAD_LABELS or np.sqrt(target.var(0).sum()) < SMALLEST_HEAD:
        return None
    pose = _robust_fit(source, target, np.sqrt(np.minimum(fixed.head.volumes[there], 10_000)))
    return pose if np.median(lengths(pose(source) - target)) < HEADS_AGREE else None
