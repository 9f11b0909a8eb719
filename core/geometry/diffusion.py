"""Values on a surface smoothed over a set distance, however uneven its triangles."""

from __future__ import annotations

import numpy as np
import robust_laplacian
from scipy import sparse
from scipy.sparse.linalg import splu

from homolog.core.geometry.surface import Surface

# Implicit steps of the heat equation. Several make the kernel nearly Gaussian.
STEPS = 4
WIDTH_IN_SIGMAS = 2 * np.sqrt(2 * np.log(2))


def diffused(surface: Surface, values: np.ndarray, width: float) -> np.ndarray:
    """`values` are (..., vertices). The kernel has the variance of a Gaussian of this full width at half maximum."""
    if width == 0 or values.size == 0:
        return values
    stiffness, mass = robust_laplacian.mesh_laplacian(np.array(surface.vertices), np.array(surface.faces))
    step = splu(sparse.csc_array(mass + (width / WIDTH_IN_SIGMAS) ** 2 / (2 * STEPS) * stiffness))
    columns = values.reshape(-1, values.shape[-1]).T.astype(float)
    for _ in range(STEPS):
        columns = step.solve(mass @ columns)
    return np.ascontiguousarray(columns.T).reshape(values.shape)
