"""A surface made ready for fitting. The costly set-up is done once, whatever it is matched to."""

from __future__ import annotations

import numpy as np
from scipy.spatial import KDTree

from homolog.core.base.caching import cached_property
from homolog.core.geometry.locator import Locator
from homolog.core.geometry.search import farthest_points
from homolog.core.geometry.surface import Surface, SurfacePoints, dots, unit
from homolog.core.geometry.transform import MIRROR, Similarity
from homolog.core.geometry.tunnels import tunnel_walls
from homolog.core.registration.basis import Deformable, WarpBasis
from homolog.core.registration.cloud import NORMAL_WEIGHT, Cloud

CLOUD_POINTS = 4000
DETAIL_NEIGHBOURS = 14


class Prepared:
    """A surface in its unit frame: centred, of area one, and mirrored if asked."""

    def __init__(self, surface: Surface, rng: np.random.Generator, *, mirrored: bool = False) -> None:
        self.world = surface
        self.to_unit = Similarity(shift=-surface.centre / surface.size, scale=1 / surface.size)
        if mirrored:
            self.to_unit = MIRROR.after(self.to_unit)
        # The triangles keep their corners' order, so that barycentric weights hold in both frames.
        self.surface = Surface(self.to_unit(surface.vertices), surface.faces)
        self.vertices = Cloud(self.surface.vertices, self.to_unit.rotate(surface.vertex_normals))
        # No other shape has this tunnel, and a warp would pull a whole flank into it. So the fits do not see it.
        self.walls = tunnel_walls(surface)
        outer = np.flatnonzero(~self.walls[surface.faces].any(1))
        pool = Surface(self.surface.vertices, surface.faces[outer]).random_points(2 * CLOUD_POINTS, rng)
        pool = SurfacePoints(outer[pool.faces], pool.weights)
        spread = self.cloud_at(pool)
        self.sites = pool[farthest_points(np.c_[spread.points, 0.25 * NORMAL_WEIGHT * spread.normals], CLOUD_POINTS)]
        self.cloud = self.cloud_at(self.sites)
        self.basis = WarpBasis(self.cloud)
        # Of all its warp's weights, axis by axis, where more is known of how it varies than that it does so smoothly.
        self.warp_precision: np.ndarray | None = None

    def mirror_image(self) -> Prepared:
        return Prepared(self.world, np.random.default_rng(0), mirrored=not self.to_unit.mirrors)

    @cached_property
    def deformable(self) -> Deformable:
        return self.basis.at(self.cloud)

    @cached_property
    def curvature_detail(self) -> np.ndarray:
        """The height of each cloud point over its neighbours, without the broad curvature."""
        keys = self.cloud.keys(NORMAL_WEIGHT / 3)
        around = KDTree(keys, balanced_tree=False).query(keys, DETAIL_NEIGHBOURS)[1]
        broad = heights = dots(self.cloud.points - self.cloud.points[around].mean(1), self.cloud.normals)
        for _ in range(3):
            broad = broad[around].mean(1)
        return heights - broad

    @cached_property
    def _locator(self) -> Locator:
        return Locator(self.surface, self.vertices.normals, NORMAL_WEIGHT / 2)

    def cloud_at(self, points: SurfacePoints) -> Cloud:
        return Cloud(self.surface.positions(points), unit(self.surface.interpolate(self.vertices.normals, points)))

    def locate(self, cloud: Cloud) -> SurfacePoints:
        return self._locator.locate(cloud.points, cloud.normals)
