"""From a pair's two smooth warps to every vertex's counterpart, with its uncertainty."""

from __future__ import annotations

import numpy as np
from scipy.special import expit

from homolog.core.base.caching import cached_property
from homolog.core.geometry.locator import Locator
from homolog.core.geometry.surface import Surface, lengths, unit
from homolog.core.registration.calibration import RADIUS_WEIGHTS
from homolog.core.registration.cloud import NORMAL_WEIGHT, Cloud, interpolation_matrix
from homolog.core.registration.energy import LandmarkPairs
from homolog.core.registration.gp_warp import WarpFit
from homolog.core.registration.maps import CorrespondenceMap
from homolog.core.registration.prepared import Prepared
from homolog.core.registration.uncertainty import DRAWS, PROBES, Uncertainty, mixture_radius

# A vertex that a warp leaves this far from the other surface has even odds of having a counterpart.
STRANDED = 0.09
# The wall of a tunnel has one only where the other shape has a wall too.
STRANDED_WALL = 0.015


class Direction:
    """One of a pair's two warps, applied to every vertex."""

    def __init__(
        self,
        source: Prepared,
        target: Prepared,
        fit: WarpFit,
        hypotheses: list[tuple[float, WarpFit]],
        landmarks: LandmarkPairs | None,
        *,
        turn_known: bool = False,
    ) -> None:
        self.source = source
        self.target = target
        self.fit = fit
        self.warped = source.basis.warp(source.vertices, fit.weights).moved(fit.pose)
        self._landmarks = landmarks
        self._turn_known = turn_known
        self.hypotheses = [(share, hypothesis.carry(source, PROBES)) for share, hypothesis in hypotheses]
        self._hypothesis_inliers = [(share, hypothesis.inliers[0]) for share, hypothesis in hypotheses]

    @cached_property
    def uncertainty(self) -> Uncertainty:
        return Uncertainty(self.source, self.target, self.fit, self._landmarks, turn_known=self._turn_known)

    def inverse(self) -> Cloud:
        """For each vertex of the target, the point of the source that this warp lays on it."""
        landed = Locator(Surface(self.warped.points, self.source.surface.faces), self.warped.normals, NORMAL_WEIGHT / 2)
        return self.source.cloud_at(landed.locate(self.target.vertices.points, self.target.vertices.normals))

    def agreed_with(
        self, reverse: Direction, rng: np.random.Generator, draw_count: int = DRAWS
    ) -> tuple[CorrespondenceMap, np.ndarray]:
        """The mean of this warp and the inverse of the other, and the gap between the two at each vertex."""
        source = self.source
        target = self.target
        direct = target.cloud_at(target.locate(self.warped))
        inverse = reverse.inverse()
        points = target.locate(Cloud((direct.points + inverse.points) / 2, unit(direct.normals + inverse.normals)))
        gap = lengths(direct.points - inverse.points)
        disagreement = RADIUS_WEIGHTS["disagreement"] * gap**2
        keys = source.vertices.keys()
        from_probes = interpolation_matrix(keys, self.uncertainty.probes.keys(), 6)
        variances = from_probes @ (self.uncertainty.posterior + self.uncertainty.slide) + disagreement
        offsets = [
            (share, from_probes @ (hypothesis.points - self.uncertainty.landed.points))
            for share, hypothesis in self.hypotheses
        ]
        draws = self.uncertainty.draws(
            source.surface.interpolate(disagreement, source.sites[:PROBES]), self.hypotheses, rng, draw_count
        )

        probability = np.zeros(len(keys))
        best_share = 1 - sum(share for share, _ in self.hypotheses)
        for share, inliers in [(best_share, self.fit.inliers[0]), *self._hypothesis_inliers]:
            whole = inliers.min() == 1
            probability += share * (
                1 if whole else interpolation_matrix(keys, source.cloud[: len(inliers)].keys(), 10) @ inliers
            )
        stranded = lengths(self.warped.points - direct.points) / np.where(source.walls, STRANDED_WALL, STRANDED)
        probability *= expit(8 * (1 - stranded))

        to_world = target.to_unit.inverse()
        return CorrespondenceMap(
            points=points,
            warped=to_world(self.warped.points),
            radius=to_world.scale * mixture_radius(variances, offsets),
            probability=np.clip(probability, 0, 1),
            deviations=(to_world.scale * to_world.rotate(draws)).astype(np.float32),
            from_probes=from_probes,
        ), gap
