"""What the atlas's modes cannot explain of a surface."""

from __future__ import annotations

import numpy as np

from homolog.core.geometry.surface import Surface, SurfacePoints, dots
from homolog.core.geometry.transform import robust_kabsch

ROUNDS = 5
# In mm. Residuals beyond the first count less, and neighbouring ones together as this many.
USUAL_RESIDUAL = 0.6
EFFECTIVE_POINTS = 100
# How much a gap along the surface counts against one along the normal.
SLIDING = 0.1


def unexplained(mean: Surface, fields: np.ndarray, places: SurfacePoints, points: np.ndarray) -> np.ndarray:
    """How far outward of the likeliest usual shape some evenly spread `points` lie, in mm at the mean's size.

    They are matched to the `places` of the mean. `fields` (modes, n, 3) are the modes times their SDs.
    """
    start = mean.positions(places)
    normals = mean.interpolate(mean.vertex_normals, places)
    modes = mean.interpolate(fields.transpose(1, 0, 2), places)
    across = dots(modes, normals[:, None])
    fitted = start
    trust = np.ones(len(points))
    for _ in range(ROUNDS):
        placed = robust_kabsch(points, fitted, trust, scaled=True)(points)
        weights = trust * EFFECTIVE_POINTS / len(points) / USUAL_RESIDUAL**2
        form = (across.T * weights) @ across + SLIDING * np.tensordot(modes.T * weights, modes, ((0, 2), (2, 0)))
        gaps = placed - start
        pull = (weights * dots(gaps, normals)) @ across + SLIDING * np.einsum("n,nkx,nx->k", weights, modes, gaps)
        fitted = start + np.linalg.solve(form + np.eye(len(form)), pull) @ modes
        heights = dots(placed - fitted, normals)
        trust = 1 / (1 + (heights / (2 * USUAL_RESIDUAL)) ** 2)
    return heights
