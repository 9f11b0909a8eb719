"""Struts through the inside of a shape, from each node to the far side.

Skin stretches and folds at a joint, but a cross-section stays in one piece. Struts keep the two sides of a limb or
a trunk together, where the surface alone would let one of them slide or wrap the wrong way round.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse

from homolog.core.base.compiled import kernel
from homolog.core.registration.cloud import Cloud

LONGEST = 0.35
# The far side must face away from the strut by at least this cosine.
SQUARELY = 0.5
# The way round the surface is at most this many times the strut. Beyond that it would join two limbs that touch.
WAY_ROUND = 2.5


def struts(nodes: Cloud, spacing: float, geodesics: np.ndarray) -> sparse.csr_array:
    """(n, n) and symmetric: the nodes that a strut joins. A node across from a hole has none."""
    far_side = _far_sides(nodes.points, nodes.normals, spacing, geodesics)
    near_side = np.flatnonzero(far_side >= 0)
    joined = sparse.csr_array((np.ones(len(near_side)), (near_side, far_side[near_side])), shape=(len(nodes),) * 2)
    return (joined + joined.T).sign()


@kernel(fastmath=True)
def _far_sides(points: np.ndarray, normals: np.ndarray, spacing: float, geodesics: np.ndarray) -> np.ndarray:
    """For each node the closest that lies within `spacing` of its inward ray, or -1."""
    far_sides = np.full(len(points), -1)
    for node in range(len(points)):
        shortest = LONGEST**2
        for other in range(len(points)):
            square = depth = facing = 0.0
            for axis in range(3):
                step = points[other, axis] - points[node, axis]
                square += step * step
                depth -= step * normals[node, axis]
                facing += step * normals[other, axis]
            on_ray = square - depth * depth < spacing**2 and depth > 0
            if on_ray and square < shortest and facing > SQUARELY * np.sqrt(square):
                shortest = square
                far_sides[node] = other if geodesics[node, other] < WAY_ROUND * np.sqrt(square) else -1
    return far_sides
