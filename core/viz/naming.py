"""Where the names of a surface's pieces go, from any camera."""

from __future__ import annotations

import numpy as np
from scipy.ndimage import distance_transform_edt

from homolog.core.viz.cameras import Camera
from homolog.core.viz.layers import SurfaceLayer

# In mm: the side of a cell in which only the nearest vertex shows.
CELL = 2.0
# In cells. A piece of which no thicker patch shows gets no name.
LEAST_DEPTH = 1.2


def name_places(layer: SurfaceLayer, camera: Camera) -> dict[str, np.ndarray]:
    """For each piece that shows, a vertex in the middle of its widest patch on view."""
    if not layer.pieces:
        return {}
    points = layer.surface.vertices @ camera.axes.T
    cells = 1 + ((points[:, :2] - points[:, :2].min(0)) / CELL).astype(int)
    far_first = np.argsort(points[:, 2])
    nearest = np.full(cells.max(0) + 2, -1)
    nearest[tuple(cells[far_first].T)] = far_first
    places = {}
    for name, vertices in layer.pieces:
        depths = distance_transform_edt(np.isin(nearest, vertices))
        if depths.max() >= LEAST_DEPTH:
            places[name] = layer.surface.vertices[nearest.ravel()[depths.argmax()]]
    return places
