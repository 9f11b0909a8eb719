"""How far from its match a point's true counterpart may lie."""

from __future__ import annotations

import numpy as np
from scipy.special import ndtr

from homolog.core.geometry.surface import dots, lengths
from homolog.core.geometry.transform import kabsch
from homolog.core.registration.basis import SINGLE
from homolog.core.registration.calibration import RADIUS_WEIGHTS
from homolog.core.registration.cloud import Cloud, local_average, squared_distances
from homolog.core.registration.energy import LandmarkPairs
from homolog.core.registration.gp_warp import FAINTEST_DETAIL, WarpFit
from homolog.core.registration.prepared import Prepared
from homolog.core.registration.symmetry import free_axes, reach_of_rotations

PROBES = 400
DRAWS = 96
LEVEL = 0.9
# The radius in standard deviations along one axis, for a Gaussian error in the plane.
RADIUS_DEVIATIONS = np.sqrt(-2 * np.log(1 - LEVEL))
# Curvature detail that agrees within this distance of a point rules out a slide, at this rate in its correlation.
DETAIL_NEIGHBOURHOOD = 0.08
DETAIL_EVIDENCE = 4.0
SLIDE_LENGTH = 0.15
# Another pose's match comes from a short warp, which is off by about this much.
HYPOTHESIS_ERROR = 0.02


class Uncertainty:
    """The uncertainty of one warp at its probes, the moving cloud's leading points, in the fixed shape's unit frame.

    No surface shows sliding along itself, so the warp's `posterior` variance is too small. `signs` holds what goes
    with sliding, each a squared length, and `slide` is the variance that the calibration makes of them.
    """

    def __init__(
        self,
        moving: Prepared,
        fixed: Prepared,
        fit: WarpFit,
        landmarks: LandmarkPairs | None,
        *,
        turn_known: bool = False,
    ) -> None:
        self.probes = moving.cloud[:PROBES]
        warped = fit.carry(moving, len(moving.cloud))
        self.landed = warped[:PROBES]
        rank = len(fit.weights)
        spread = fit.pose.scale * fit.pose.rotation @ fit.spread().reshape(-1, 3, rank)
        roots = moving.deformable.values[:PROBES] @ spread.reshape(-1, rank).T.astype(SINGLE)
        self._roots = _along_surface(roots.reshape(PROBES, -1, 3), self.landed.normals.astype(SINGLE))
        self.posterior = (self._roots**2).sum((1, 2), dtype=float) / 2

        around = local_average(self.probes, moving.cloud, DETAIL_NEIGHBOURHOOD)
        here = moving.curvature_detail
        there = fixed.curvature_detail[fixed.cloud.nearest_to(warped)]
        shared, power_here, power_there = (around @ np.c_[here * there, here**2, there**2].astype(SINGLE)).T
        agreement = shared / (np.sqrt(power_here * power_there) + FAINTEST_DETAIL**2)
        misfit = fit.misfit * fit.pose.scale**2
        unrelated = np.full(PROBES, (1 - fit.detail_correlation) ** 2)
        self.signs = {
            "unshared_bumps": misfit * np.exp(-DETAIL_EVIDENCE * np.maximum(agreement, 0)),
            "misfit": unrelated * misfit,
            "roundness": unrelated * self._hidden_rotation(fit),
        }
        self.slide = np.sum([RADIUS_WEIGHTS[name] * sign for name, sign in self.signs.items()], axis=0)

        self.free_axes = np.zeros((0, 3))
        if not turn_known and (landmarks is None or len(landmarks.moving) < 2):
            other_axes = free_axes(fixed.cloud, misfit) @ fit.pose.rotation
            self.free_axes = max(free_axes(moving.cloud, fit.misfit), other_axes, key=len)
        self.slide += (fit.pose.scale * reach_of_rotations(self.probes.points, self.free_axes) / RADIUS_DEVIATIONS) ** 2
        if landmarks is not None:
            closest = squared_distances(self.probes.points, landmarks.moving.points).min(1)
            self.slide *= 1 - np.exp(-closest / SLIDE_LENGTH**2)

    def _hidden_rotation(self, fit: WarpFit) -> float:
        """The mean squared difference in form along the normal, times the cubed ratio of middle to longest axis.

        A long shape shows which way it points. The nearer its breadth is to its length, the larger the turn that is
        mistaken for a difference in form. The cube held best on structures that were left out of the fit.
        """
        start = fit.pose.scale * self.probes.points
        trust = fit.inliers[0, :PROBES]
        rotation, shift = kabsch(start, self.landed.points, trust)
        offsets = dots(self.landed.points - start @ rotation.T - shift, self.landed.normals)
        spreads = np.sqrt([np.linalg.eigvalsh(np.cov(points.T)).clip(0) for points in (start, self.landed.points)])
        roundness = np.prod(spreads[:, 1] / spreads[:, 2]) ** 1.5
        return float(roundness * np.average(offsets**2, weights=trust))

    def draws(
        self, extra: np.ndarray, hypotheses: list[tuple[float, Cloud]], rng: np.random.Generator, count: int
    ) -> np.ndarray:
        """Offsets (probes, draws, 3): the warp's posterior, a smooth slide, and now and then another pose's match."""
        offsets = rng.normal(size=(count, self._roots.shape[1])) @ self._roots
        elsewhere = [(share, hypothesis.points - self.landed.points) for share, hypothesis in hypotheses]
        return offsets + sliding_draws(self.probes, self.landed.normals, self.slide + extra, elsewhere, rng, count)


def _along_surface(vectors: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """Of `vectors` (n, k, 3) at n points."""
    return vectors @ (np.eye(3, dtype=normals.dtype) - normals[:, :, None] * normals[:, None])


def sliding_draws(
    probes: Cloud,
    normals: np.ndarray,
    variances: np.ndarray,
    hypotheses: list[tuple[float, np.ndarray]],
    rng: np.random.Generator,
    count: int = DRAWS,
) -> np.ndarray:
    """Offsets (probes, draws, 3): a smooth slide across the target's `normals`, and at times another pose's."""
    kernel = np.exp(-squared_distances(probes.points, probes.points) / (2 * SLIDE_LENGTH**2))
    field = np.linalg.cholesky(kernel + 1e-6 * np.eye(PROBES)) @ rng.normal(size=(PROBES, 3 * count))
    offsets = _along_surface(np.sqrt(variances)[:, None, None] * field.reshape(PROBES, count, 3), normals)
    shares = [share for share, _ in hypotheses]
    for draw, choice in enumerate(rng.choice(len(hypotheses) + 1, count, p=[*shares, 1 - sum(shares)])):
        if choice < len(hypotheses):
            offsets[:, draw] += hypotheses[choice][1]
    return offsets


def mixture_radius(
    variances: np.ndarray, hypotheses: list[tuple[float, np.ndarray]], hypothesis_error: float = HYPOTHESIS_ERROR
) -> np.ndarray:
    """The 90% quantile of the distance to the truth, which is Gaussian in the plane with `variances` per axis.

    Each other pose, a probability with its offsets (n, 3), is the same Gaussian around another place.
    """
    deviation = np.sqrt(variances)
    alone = deviation * RADIUS_DEVIATIONS
    if not hypotheses:
        return alone
    shares = np.array([share for share, _ in hypotheses])
    # Off centre, the distance is close to normal around this.
    centres = np.array([np.hypot(lengths(offsets), 1.2 * deviation) for _, offsets in hypotheses])
    wider = np.hypot(deviation, hypothesis_error)
    low = alone
    high = centres.max(0) + 3 * wider
    for _ in range(20):
        radius = (low + high) / 2
        mass = (1 - shares.sum()) * -np.expm1(-(radius**2) / (2 * variances))
        enough = mass + shares @ ndtr((radius - centres) / wider) >= LEVEL
        low = np.where(enough, low, radius)
        high = np.where(enough, radius, high)
    return high
