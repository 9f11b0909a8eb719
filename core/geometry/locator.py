"""The closest point of a surface, on the side that faces the right way."""

from __future__ import annotations

import numpy as np
from scipy.spatial import KDTree

from homolog.core.base.compiled import kernel
from homolog.core.geometry.surface import Surface, SurfacePoints, unit

CANDIDATES = 8
EXTRA_SEEDS = 4000


class Locator:
    """Finds points of `surface`. A unit of difference in normal counts as `normal_weight` of distance."""

    def __init__(self, surface: Surface, normals: np.ndarray, normal_weight: float) -> None:
        self.surface = surface
        self._normal_weight = normal_weight
        real = np.flatnonzero(surface.face_areas > 0)
        # The centres alone would hide a large triangle behind its small neighbours.
        extra = surface.random_points(EXTRA_SEEDS, np.random.default_rng(0))
        extra = extra[surface.face_areas[extra.faces] > 2 * surface.area / EXTRA_SEEDS]
        self._seeds = SurfacePoints(np.r_[real, extra.faces], np.r_[np.full((len(real), 3), 1 / 3), extra.weights])
        seed_normals = unit(surface.interpolate(normals, self._seeds))
        self._tree = KDTree(np.c_[surface.positions(self._seeds), normal_weight * seed_normals], balanced_tree=False)

    def locate(self, points: np.ndarray, normals: np.ndarray) -> SurfacePoints:
        ranks = np.arange(1, min(CANDIDATES, len(self._seeds)) + 1)
        _, seeds = self._tree.query(np.c_[points, self._normal_weight * normals], ranks)
        surface = self.surface
        faces = np.zeros(len(points), np.int64)
        weights = np.zeros((len(points), 3))
        _project(surface.vertices, surface.faces, self._seeds.faces[seeds], np.array(points, float), faces, weights)
        return SurfacePoints(faces, weights)


@kernel()
def _project(
    vertices: np.ndarray,
    faces: np.ndarray,
    candidates: np.ndarray,
    points: np.ndarray,
    closest_faces: np.ndarray,
    weights: np.ndarray,
) -> None:
    for i in range(len(points)):
        best = np.inf
        for face in candidates[i]:
            uu = uv = vv = up = vp = pp = 0.0
            for axis in range(3):
                origin = vertices[faces[face, 0], axis]
                u, v = vertices[faces[face, 1], axis] - origin, vertices[faces[face, 2], axis] - origin
                p = points[i, axis] - origin
                uu, uv, vv, up, vp, pp = uu + u * u, uv + u * v, vv + v * v, up + u * p, vp + v * p, pp + p * p
            determinant = max(uu * vv - uv * uv, 1e-300)
            across = min(max((vp - up + uu - uv) / max(uu - 2 * uv + vv, 1e-300), 0.0), 1.0)
            # The closest point is the foot on the plane, or lies on one of the three edges.
            for s, t in (
                ((vv * up - uv * vp) / determinant, (uu * vp - uv * up) / determinant),
                (min(max(up / max(uu, 1e-300), 0.0), 1.0), 0.0),
                (0.0, min(max(vp / max(vv, 1e-300), 0.0), 1.0)),
                (1 - across, across),
            ):
                square = pp - 2 * (s * up + t * vp) + s * s * uu + 2 * s * t * uv + t * t * vv
                if s >= 0 and t >= 0 and s + t <= 1 + 1e-12 and square < best:
                    best, closest_faces[i] = square, face
                    weights[i, 0], weights[i, 1], weights[i, 2] = 1 - s - t, s, t
