"""Which way round two shapes go: the candidate poses, as whole shapes or as a part in a whole."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from homolog.core.base.caching import cached_property
from homolog.core.base.progress import Progress
from homolog.core.geometry.transform import Similarity, kabsch
from homolog.core.registration.calibration import POSE_WEIGHTS
from homolog.core.registration.energy import LandmarkPairs
from homolog.core.registration.gp_warp import QUICK, TOKEN, Effort, WarpFit, fit_warp
from homolog.core.registration.icp import RigidFit, axis_rotations, icp, principal_axes
from homolog.core.registration.prepared import Prepared

# Below these, differences in a cost are the sampling's own: a symmetric shape's poses must tie.
COST_FLOORS = {"rigid": 1e-4, "misfit": 2e-5, "bending": 10.0, "strain": 0.01}
# Heads lie much alike in a scanner. Meshes of unknown origin often share a frame too.
HEADER_DEGREES = 18.0
SCANNER_TRUST = 0.9
MESH_FRAME_TRUST = 0.3
# A shape is tried as a part of another unless it is this much larger across.
LARGEST_PART = 1.04
# The log-odds against leaving the whole of a shape unmatched. Without it, the smallest overlap would fit best.
LOSS_COST = 10.0


@dataclass(frozen=True, eq=False)
class PoseFit:
    """A pose from the moving shape's unit frame to the fixed one's, with its short warps both ways."""

    rigid: RigidFit
    forward: WarpFit
    backward: WarpFit
    partial: bool

    @property
    def pose(self) -> Similarity:
        return self.forward.pose

    @property
    def strain(self) -> float:
        return (self.forward.strain + self.backward.strain) / 2

    @property
    def log_costs(self) -> dict[str, float]:
        """No one of these ranks poses reliably."""
        costs = {
            "rigid": self.rigid.residual,
            "misfit": (self.forward.misfit + self.backward.misfit) / 2,
            "bending": (self.forward.bending + self.backward.bending) / 2,
            "strain": self.strain,
        }
        return {name: float(np.log(cost + COST_FLOORS[name])) for name, cost in costs.items()}

    def log_prior(self, in_scanner: bool) -> float:
        """Of this turn from how the files lie, over that of any turn."""
        width = np.radians(HEADER_DEGREES)
        rotation = np.radians(self.pose.degrees_from(Similarity()))
        over_uniform = 8 * np.pi**2 * np.exp(-0.5 * (rotation / width) ** 2) / (2 * np.pi * width**2) ** 1.5
        trust = SCANNER_TRUST if in_scanner else MESH_FRAME_TRUST
        return float(np.log(trust * over_uniform + 1 - trust))

    def log_odds(self, in_scanner: bool) -> float:
        loss = LOSS_COST * (1 - self.forward.inliers.mean(1)).sum()
        evidence = sum(POSE_WEIGHTS[name] * cost for name, cost in self.log_costs.items())
        return float(self.log_prior(in_scanner) - loss - evidence)


@dataclass(frozen=True)
class PoseSearch:
    moving: Prepared
    fixed: Prepared
    landmarks: LandmarkPairs | None
    in_scanner: bool
    progress: Progress

    def whole(self) -> list[tuple[float, PoseFit]]:
        """Poses at equal area with their probabilities, best first."""
        return self.warped(self.whole_fits)

    def whole_from(self, turn: Similarity) -> list[tuple[float, PoseFit]]:
        """The one pose at equal area that a known turn leads to."""
        (fit,) = icp(self.moving.cloud, self.fixed.cloud, [turn], steps=12, count=250)
        return [(1.0, self._try(fit, fit.pose, TOKEN, partial=False))]

    @cached_property
    def whole_fits(self) -> list[RigidFit]:
        """The rigid fits at equal area that are worth a short warp, closest first."""
        moving = self.moving.cloud
        fixed = self.fixed.cloud
        starts = [Similarity(rotation) for rotation in self._rotations(self.moving, self.fixed, self.landmarks)]
        fits = icp(moving, fixed, starts, steps=8, count=80)
        fits = icp(moving, fixed, self._shortlist(fits, 7), steps=12, count=250)
        poses = [fit for fit in fits[:5] if fit.residual < 2.5 * fits[0].residual or self.landmarks is not None]
        poses += [fit for fit in fits if fit not in poses and fit.pose.degrees_from(Similarity()) < 2 * HEADER_DEGREES]
        return poses

    def warped(self, fits: list[RigidFit]) -> list[tuple[float, PoseFit]]:
        return self._ranked(self.progress.map(lambda fit: self._try(fit, fit.pose, partial=False), fits))

    def partial(self) -> list[tuple[float, PoseFit]]:
        """Poses at true size in which one shape is a part of the other, with their probabilities, best first."""
        starts = []
        if self.moving.world.size < LARGEST_PART * self.fixed.world.size:
            fits = self._part_fits(self.moving, self.fixed, self.landmarks)
            starts += [(fit, fit.pose) for fit in fits]
        if self.fixed.world.size < LARGEST_PART * self.moving.world.size:
            fits = self._part_fits(self.fixed, self.moving, self.landmarks and self.landmarks.reversed())
            starts += [(fit, fit.pose.inverse()) for fit in fits]
        return self._ranked(self.progress.map(lambda start: self._try(*start, partial=True), starts))

    def _part_fits(self, part: Prepared, whole: Prepared, landmarks: LandmarkPairs | None) -> list[RigidFit]:
        scale = part.world.size / whole.world.size
        axis = principal_axes(whole.cloud.points)[:, 0]
        reach = whole.cloud.points @ axis
        starts = []
        for rotation in self._rotations(part, whole, landmarks):
            part_reach = scale * part.cloud.points @ (rotation.T @ axis)
            starts += [Similarity(rotation, axis * (end(reach) - end(part_reach)), scale) for end in (np.min, np.max)]
        fits = icp(part.cloud, whole.cloud, starts, steps=8, count=80, part=True)
        fits = icp(part.cloud, whole.cloud, self._shortlist(fits, 6), steps=12, count=250, part=True)
        return [fit for fit in fits[:3] if fit.residual < 1.7 * fits[0].residual]

    @staticmethod
    def _rotations(moving: Prepared, fixed: Prepared, landmarks: LandmarkPairs | None) -> list[np.ndarray]:
        rotations = [np.eye(3), *axis_rotations(moving.cloud, fixed.cloud)]
        if landmarks is not None and len(landmarks.moving) >= 3:
            rotations.append(kabsch(landmarks.moving.points, landmarks.fixed.points, np.ones(len(landmarks.moving)))[0])
        return rotations

    @staticmethod
    def _shortlist(fits: list[RigidFit], count: int) -> list[Similarity]:
        nearest_header = min(fits, key=lambda fit: fit.pose.degrees_from(Similarity()))
        return [fit.pose for fit in (*fits[:count], nearest_header)]

    def _try(self, rigid: RigidFit, pose: Similarity, effort: Effort = QUICK, *, partial: bool) -> PoseFit:
        self.progress.check()
        forward = fit_warp(self.moving, self.fixed, pose, effort, partial=partial, landmarks=self.landmarks)
        landmarks = self.landmarks and self.landmarks.reversed()
        backward = fit_warp(self.fixed, self.moving, pose.inverse(), effort, partial=partial, landmarks=landmarks)
        return PoseFit(rigid, forward, backward, partial)

    def _ranked(self, candidates: list[PoseFit]) -> list[tuple[float, PoseFit]]:
        """Starts that the warp brings to the same match are one candidate."""
        kept: list[tuple[float, PoseFit, np.ndarray]] = []
        for candidate in sorted(candidates, key=lambda candidate: -candidate.log_odds(self.in_scanner)):
            landed = candidate.forward.carry(self.moving, 250).points
            if all(np.linalg.norm(landed - other, axis=1).mean() > 0.04 for _, _, other in kept):
                kept.append((candidate.log_odds(self.in_scanner), candidate, landed))
        shares = softmax([odds for odds, _, _ in kept])
        return [(float(share), candidate) for share, (_, candidate, _) in zip(shares, kept, strict=True)]
