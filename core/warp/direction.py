"""From a pair's two smooth warps to every vertex's counterpart, with its doubt."""

from __future__ import annotations

import numpy as np
from scipy.special import expit

from homolog.core.geometry.locator import Locator
from homolog.core.geometry.surface import Surface, lengths, unit
from homolog.core.warp.calibration import RADIUS_WEIGHTS
from homolog.core.warp.cloud import NORMAL_WEIGHT, Cloud, carrier
from homolog.core.warp.counterparts import Counterparts
from homolog.core.warp.doubt import PROBES, Doubt, mixture_radius
from homolog.core.warp.fit import Pins, WarpFit
from homolog.core.warp.prepared import Prepared

# A vertex that a warp leaves this far from the other surface has even odds of having a counterpart.
STRANDED = 0.09
# The wall of a tunnel has one only where the other shape has a wall too.
STRANDED_WALL = 0.015


class Direction:
    """One of a pair's two warps, applied to every vertex."""

    def __init__(
        self, source: Prepared, target: Prepared, fit: WarpFit, rivals: list[tuple[float, WarpFit]], pins: Pins | None
    ) -> None:
        self.source, self.target, self.fit = source, target, fit
        self.warped = source.basis.warp(source.vertices, fit.weights).moved(fit.pose)
        self.doubt = Doubt(source, target, fit, pins)
        self.rivals = [(share, rival.carry(source, PROBES)) for share, rival in rivals]
        self._rival_inliers = [(share, rival.inliers[0]) for share, rival in rivals]

    def inverse(self) -> Cloud:
        """For each vertex of the target, the point of the source that this warp lays on it."""
        landed = Locator(Surface(self.warped.points, self.source.surface.faces), self.warped.normals, NORMAL_WEIGHT / 2)
        return self.source.cloud_at(landed.locate(self.target.vertices.points, self.target.vertices.normals))

    def agreed_with(self, reverse: Direction, rng: np.random.Generator) -> tuple[Counterparts, np.ndarray]:
        """The mean of this warp and the inverse of the other, and the gap between the two at each vertex."""
        source, target = self.source, self.target
        direct, inverse = target.cloud_at(target.locate(self.warped)), reverse.inverse()
        points = target.locate(Cloud((direct.points + inverse.points) / 2, unit(direct.normals + inverse.normals)))
        gap = lengths(direct.points - inverse.points)
        disagreement = RADIUS_WEIGHTS["disagreement"] * gap**2
        keys = source.vertices.keys()
        from_probes = carrier(keys, self.doubt.probes.keys(), 6)
        variances = from_probes @ (self.doubt.posterior + self.doubt.slide) + disagreement
        offsets = [(share, from_probes @ (rival.points - self.doubt.landed.points)) for share, rival in self.rivals]
        draws = self.doubt.draws(source.surface.interpolate(disagreement, source.sites[:PROBES]), self.rivals, rng)

        probability = np.zeros(len(keys))
        own_share = 1 - sum(share for share, _ in self.rivals)
        for share, inliers in [(own_share, self.fit.inliers[0]), *self._rival_inliers]:
            whole = inliers.min() == 1
            probability += share * (1 if whole else carrier(keys, source.cloud[: len(inliers)].keys(), 10) @ inliers)
        stranded = lengths(self.warped.points - direct.points) / np.where(source.walls, STRANDED_WALL, STRANDED)
        probability *= expit(8 * (1 - stranded))

        to_world = target.to_unit.inverse()
        return Counterparts(
            points=points,
            warped=to_world(self.warped.points),
            radius=to_world.scale * mixture_radius(variances, offsets),
            probability=np.clip(probability, 0, 1),
            deviations=(to_world.scale * to_world.turn(draws)).astype(np.float32),
            from_probes=from_probes,
        ), gap
