"""How far from its match a point's true counterpart may lie."""

from __future__ import annotations

import numpy as np
from scipy.special import ndtr

from homolog.core.geometry.surface import dots, lengths
from homolog.core.geometry.transform import best_turns
from homolog.core.warp.basis import SINGLE
from homolog.core.warp.cloud import Cloud, local_average, squared_distances
from homolog.core.warp.fit import FAINTEST_BUMP, Pins, WarpFit
from homolog.core.warp.prepared import Prepared

PROBES = 400
DRAWS = 96
LEVEL = 0.9
# The share of the squared gap between the forward and the reverse fit that counts as variance, per axis.
DISAGREEMENT_SHARE = 0.25
# A point can slide along the surface unseen. Bumps that agree around it rule that out; where they do not, it may
# have slid by several times the residual, and between people also by a share of the non-rigid displacement.
BUMP_NEIGHBOURHOOD = 0.08
BUMP_EVIDENCE = 4.0
SLIDE_PER_MISFIT = 7.0
SLIDE_PER_DISPLACEMENT = 1 / 3
SLIDE_LENGTH = 0.15
# A rival's match comes from a short warp, which is off by about this much.
RIVAL_ERROR = 0.02


class Doubt:
    """The doubt of one warp at its probes, the moving cloud's leading points, in the fixed shape's unit frame."""

    def __init__(self, moving: Prepared, fixed: Prepared, fit: WarpFit, pins: Pins | None) -> None:
        self.probes, warped = moving.cloud[:PROBES], fit.carry(moving, len(moving.cloud))
        self.landed = warped[:PROBES]
        roots = fit.spread().reshape(-1, 3, len(fit.weights)).astype(SINGLE) @ moving.deformable.values[:PROBES].T
        self._roots = _along_surface(fit.pose.scale * fit.pose.turn(roots.transpose(2, 0, 1)), self.landed.normals)
        self.posterior = (self._roots**2).sum((1, 2)) / 2

        around = local_average(self.probes, moving.cloud, BUMP_NEIGHBOURHOOD)
        here, there = moving.bumps, fixed.bumps[fixed.cloud.nearest_to(warped)]
        shared, own, theirs = (around @ np.c_[here * there, here**2, there**2].astype(SINGLE)).T
        agreement = shared / (np.sqrt(own * theirs) + FAINTEST_BUMP**2)
        unseen = SLIDE_PER_MISFIT * fit.misfit * fit.pose.scale**2 * np.exp(-BUMP_EVIDENCE * np.maximum(agreement, 0))
        self.slide = unseen + SLIDE_PER_DISPLACEMENT * (1 - fit.kinship) ** 2 * self._displacement(fit)
        if pins is not None:
            closest = squared_distances(self.probes.points, pins.moving.points).min(1)
            self.slide *= 1 - np.exp(-closest / SLIDE_LENGTH**2)

    def _displacement(self, fit: WarpFit) -> np.ndarray:
        """Squared non-rigid displacement: a quarter as seen near each probe, the rest as seen over the shape."""
        start, trust = fit.pose.scale * self.probes.points, fit.inliers[0, :PROBES]
        rotation, shift = best_turns(start, self.landed.points, trust)
        squares = ((self.landed.points - start @ rotation.T - shift) ** 2).sum(1)
        near = local_average(self.probes, self.probes, BUMP_NEIGHBOURHOOD) @ squares
        return 0.25 * near + 0.75 * np.average(squares, weights=trust)

    def draws(self, extra: np.ndarray, rivals: list[tuple[float, Cloud]], rng: np.random.Generator) -> np.ndarray:
        """Offsets (probes, draws, 3): the warp's posterior, a smooth slide, and now and then a rival's match."""
        offsets = rng.normal(size=(DRAWS, self._roots.shape[1])) @ self._roots
        elsewhere = [(share, rival.points - self.landed.points) for share, rival in rivals]
        return offsets + sliding_draws(self.probes, self.landed.normals, self.slide + extra, elsewhere, rng)


def _along_surface(vectors: np.ndarray, normals: np.ndarray) -> np.ndarray:
    return vectors - dots(vectors, normals[:, None])[..., None] * normals[:, None]


def sliding_draws(
    probes: Cloud,
    normals: np.ndarray,
    variances: np.ndarray,
    rivals: list[tuple[float, np.ndarray]],
    rng: np.random.Generator,
) -> np.ndarray:
    """Offsets (probes, draws, 3): a smooth slide across the target's `normals`, and now and then a rival's offsets."""
    kernel = np.exp(-squared_distances(probes.points, probes.points) / (2 * SLIDE_LENGTH**2))
    field = np.linalg.cholesky(kernel + 1e-6 * np.eye(PROBES)) @ rng.normal(size=(PROBES, 3 * DRAWS))
    offsets = _along_surface(np.sqrt(variances)[:, None, None] * field.reshape(PROBES, DRAWS, 3), normals)
    shares = [share for share, _ in rivals]
    for draw, choice in enumerate(rng.choice(len(rivals) + 1, DRAWS, p=[*shares, 1 - sum(shares)])):
        if choice < len(rivals):
            offsets[:, draw] += rivals[choice][1]
    return offsets


def mixture_radius(
    variances: np.ndarray, rivals: list[tuple[float, np.ndarray]], rival_error: float = RIVAL_ERROR
) -> np.ndarray:
    """The 90% quantile of the distance to the truth, which is Gaussian in the plane with `variances` per axis.

    Each rival, a probability with its offsets (n, 3), is the same Gaussian around another place.
    """
    deviation = np.sqrt(variances)
    alone = deviation * np.sqrt(-2 * np.log(1 - LEVEL))
    if not rivals:
        return alone
    shares = np.array([share for share, _ in rivals])
    # Off centre, the distance is close to normal around this.
    centres = np.array([np.hypot(lengths(offsets), 1.2 * deviation) for _, offsets in rivals])
    wider = np.hypot(deviation, rival_error)
    low, high = alone, centres.max(0) + 3 * wider
    for _ in range(20):
        radius = (low + high) / 2
        mass = (1 - shares.sum()) * -np.expm1(-(radius**2) / (2 * variances))
        enough = mass + shares @ ndtr((radius - centres) / wider) >= LEVEL
        low, high = np.where(enough, low, radius), np.where(enough, radius, high)
    return high
