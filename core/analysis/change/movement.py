"""Movement along the normal after a rigid alignment, which is never scaled."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from homolog.core.anatomy.heads import HeadFit, fit_heads
from homolog.core.anatomy.shape import Shape
from homolog.core.base.results import Result
from homolog.core.geometry.surface import Surface, SurfacePoints, dots, lengths, unit
from homolog.core.geometry.transform import Similarity, robust_kabsch
from homolog.core.registration.correspondence import Correspondence

# The gap in mm between the head's alignment and the structure's own, up to which the head's is taken.
STRUCTURE_AGREES = 4.0


@dataclass(frozen=True, eq=False, repr=False)
class Movement(Result):
    """`change` (vertices,) in mm is outward from the baseline. `pose` is the rigid alignment that it rests on."""

    change: np.ndarray
    pose: Similarity
    on_head: bool


def baseline_of(shapes: Sequence[Shape]) -> int:
    """The shape that change is measured from: the earliest visit, or else the reference."""
    return int(np.argmin([shape.time or 0 for shape in shapes]))


def movements(shapes: Sequence[Shape], correspondence: Correspondence) -> tuple[Movement, ...]:
    baseline = baseline_of(shapes)
    heads = (None if shape is shapes[baseline] else fit_heads(shape.head, shapes[baseline].head) for shape in shapes)
    return tuple(movement_from(correspondence, baseline, index, head_fit) for index, head_fit in enumerate(heads))


def movement_from(correspondence: Correspondence, baseline: int, index: int, heads: HeadFit | None) -> Movement:
    """`heads` lays that shape's head on the baseline's."""
    surface = correspondence.surfaces[index]
    earlier = correspondence.surfaces[baseline]
    if index == baseline:
        return Movement(np.zeros(len(surface.vertices)), Similarity(), False)
    mapping = correspondence.between(index, baseline)
    first = correspondence.pose(index, baseline)
    weights = surface.vertex_areas * mapping.probability + 1e-12
    # What has changed most counts least, so that a dent does not tilt the rest.
    pose = robust_kabsch(first(surface.vertices), mapping.positions, weights).after(first)
    on_head = False
    if heads is not None and heads.one_person and not first.mirrors:
        # Two labels of one head, or a wrong match, put the head's alignment far from the structure's.
        apart = lengths(heads.pose(surface.vertices) - pose(surface.vertices))
        if on_head := bool(np.average(apart, weights=weights) < STRUCTURE_AGREES):
            pose = heads.pose
    return Movement(heights_above(surface, slice(None), pose, earlier, mapping.points), pose, on_head)


def heights_above(
    surface: Surface, vertices: np.ndarray | slice, pose: Similarity, earlier: Surface, counterparts: SurfacePoints
) -> np.ndarray:
    """Along the mean of the two normals, so that a slide over a curved surface is no movement."""
    here, there = (shape.smooth(shape.vertex_normals, 2) for shape in (surface, earlier))
    normals = unit(unit(pose.rotate(here[vertices])) + unit(earlier.interpolate(there, counterparts)))
    return dots(pose(surface.vertices[vertices]) - earlier.positions(counterparts), normals)
