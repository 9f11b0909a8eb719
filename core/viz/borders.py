"""Surfaces cut along the borders of their patches, so that colours meet crisply."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from homolog.core.geometry.surface import Surface, unit
from homolog.core.viz.memo import per_object


@dataclass(frozen=True, eq=False)
class Patched:
    """A mesh in which no triangle spans two patches: the surface's own vertices, and then points on the borders.

    Those lie at `weights` (3, n, 3, 3) in the triangles `corners` (n, 3). Each point has the colour of its vertex in
    `owners`, and `borders` (m, 2) are pairs of points.
    """

    corners: np.ndarray
    weights: np.ndarray
    owners: np.ndarray
    faces: np.ndarray
    borders: np.ndarray

    def at_points(self, values: np.ndarray) -> np.ndarray:
        """Per-vertex vectors at every point."""
        return np.vstack([values, (self.weights @ values[self.corners]).reshape(-1, values.shape[1])])


@per_object
def shading_normals(surface: Surface) -> np.ndarray:
    """Smoother than the surface, so that the light does not pick out every voxel."""
    return unit(surface.smooth(surface.vertex_normals, 3))


def cut_at_borders(surface: Surface, patches: np.ndarray | None) -> Patched:
    """Each triangle on a border is cut into a piece for each corner."""
    faces = surface.faces
    count = len(surface.vertices)
    present, members = np.unique(np.zeros(count) if patches is None else patches, return_inverse=True)
    corners = members[faces]
    mixed = (corners[:, 0] != corners[:, 1]) | (corners[:, 0] != corners[:, 2])
    a = faces[mixed]
    b = np.roll(faces[mixed], -1, axis=1)
    # An edge is cut where the two patches' smoothed shares are equal, which draws a curve and not a saw.
    shares = surface.smooth(np.eye(len(present), dtype=np.float32)[members], 2)
    leads = [np.maximum(shares[i, members[i]] - shares[i, members[j]], 0.02) for i, j in ((a, b), (b, a))]
    along = leads[0] / (leads[0] + leads[1])
    cut = members[a] != members[b]
    on_edges = (1 - along)[..., None] * np.eye(3) + along[..., None] * np.roll(np.eye(3), 1, axis=1)
    meeting = (cut[..., None] * on_edges).sum(1, keepdims=True) / cut.sum(1)[:, None, None]
    weights = np.stack([on_edges, np.roll(on_edges, 1, axis=1), meeting.repeat(3, axis=1)], dtype=np.float32)
    ahead, behind, middle = count + np.arange(3 * a.size).reshape(3, -1)
    pieces = np.vstack([faces[~mixed], np.c_[a.ravel(), ahead, middle], np.c_[a.ravel(), middle, behind]])
    owners = np.r_[np.arange(count), np.tile(a.ravel(), 3)]
    return Patched(a, weights, owners, pieces, np.c_[ahead, middle][cut.ravel()])
