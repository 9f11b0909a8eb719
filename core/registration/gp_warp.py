"""The warp of one shape onto another: annealed two-way matches under a point-to-plane likelihood."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_solve, lapack

from homolog.core.geometry.transform import Similarity
from homolog.core.registration.basis import SINGLE, column_scales
from homolog.core.registration.cloud import NORMAL_WEIGHT, Cloud, squared_distances
from homolog.core.registration.energy import ClosestPoints, LandmarkPairs, Step, normal_equations
from homolog.core.registration.inliers import Inliers
from homolog.core.registration.prepared import Prepared
from homolog.core.registration.strain import strains

# Neighbouring residuals are correlated, so all together count as this many, however dense the mesh.
EFFECTIVE_POINTS = 400
FIRST_SIGMA = 0.06
FINAL_SIGMA = 0.004
# A smooth normal offset moves no counterpart. It takes up a border drawn a little differently, or a bump that only
# one person has. Without it the warp slides far to explain such things.
OFFSET_LENGTH = 0.06
OFFSET_AMPLITUDE = 0.006
# The weight of the mean squared strain, where no shared curvature detail shows how the surface has slid.
STIFFNESS = 100.0
# Until the inliers have settled, a softer warp would squash a lost end onto the cut.
EARLY_PARTIAL_STIFFNESS = 2000.0
STRAIN_POINTS = 200
# The correlation of matched curvature detail runs from that of two people to that of one structure drawn twice.
UNRELATED_DETAIL = 0.25
SHARED_DETAIL = 0.38
FAINTEST_DETAIL = 0.0007
AMPLITUDE_RANGE = (0.3, 3.0)
EARLY_MATCHES = 400
# While the likelihood is still wide, it cannot tell the finest scale or the offsets from nothing.
EARLY_RANK = 51


@dataclass(frozen=True)
class Effort:
    """The second half of the steps is `detailed`, if at all: it has every match and scale, and learns the prior."""

    steps: int
    matches: int
    rank: int
    offset_rank: int
    detailed: bool


QUICK = Effort(steps=10, matches=250, rank=51, offset_rank=0, detailed=False)
# For a pose that has no rival to be weighed against.
TOKEN = Effort(steps=1, matches=100, rank=4, offset_rank=0, detailed=False)
FULL = Effort(steps=20, matches=1200, rank=111, offset_rank=150, detailed=True)
# Enough for the movement along the normal, which does not depend on the last of the sliding.
BRIEF = Effort(steps=8, matches=600, rank=111, offset_rank=80, detailed=True)


@dataclass(frozen=True, eq=False)
class WarpFit:
    """A displacement of the moving shape in its own unit frame, which `pose` then carries to the fixed shape's.

    `factor` is the Cholesky factor of the posterior precision of the normal offsets and, after them, the weights.
    Rows of `residuals`, `distances` and `inliers` (2, n): the moving cloud's leading points, and the fixed one's.
    `detail_correlation` is 0 for shapes as unlike in that detail as two people, and 1 for one structure drawn twice.
    """

    pose: Similarity
    weights: np.ndarray
    factor: np.ndarray
    residuals: np.ndarray
    distances: np.ndarray
    inliers: np.ndarray
    strain: float
    detail_correlation: float

    @property
    def misfit(self) -> float:
        """Mean squared residual of the inliers."""
        return float(np.average(self.residuals**2, weights=self.inliers))

    @property
    def bending(self) -> float:
        return float((self.weights**2).sum())

    def carry(self, moving: Prepared, count: int) -> Cloud:
        """The leading points of the moving cloud, warped into the fixed shape's unit frame."""
        return moving.deformable.part(count, len(self.weights)).warped(self.weights).moved(self.pose)

    def spread(self) -> np.ndarray:
        """A root of the weights' posterior covariance: standard normal noise times this is a deviation."""
        size = self.weights.size
        return np.tril(lapack.dtrtri(self.factor[-size:, -size:], lower=True)[0])


def fit_warp(
    moving: Prepared,
    fixed: Prepared,
    pose: Similarity,
    effort: Effort,
    *,
    partial: bool = False,
    landmarks: LandmarkPairs | None = None,
) -> WarpFit:
    """Warp `moving` onto `fixed`, starting from `pose`. If `partial`, either may have unmatched parts."""
    source = moving.deformable
    target = fixed.cloud.moved(pose.inverse())
    offset_basis = _offset_basis(moving.cloud[: _searched(effort.matches)], effort.offset_rank)
    amplitudes = np.ones(column_scales().max() + 1)
    offsets = np.zeros(effort.offset_rank)
    weights = np.zeros((effort.rank, 3))
    early_rank = min(effort.rank, EARLY_RANK)
    detail_correlation = 0.0
    warp_precision = moving.warp_precision if effort.detailed else None
    if landmarks is not None:
        form, pull = _landmark_term(moving, landmarks, pose, early_rank)
        weights[:early_rank] = np.linalg.solve(form + np.eye(early_rank), pull)
    inliers = Inliers(moving.cloud[: effort.matches], target[: effort.matches]) if partial else None
    for step, annealed in enumerate(np.geomspace(FIRST_SIGMA, FINAL_SIGMA, effort.steps + 1)):
        detailed = effort.detailed and 2 * step >= effort.steps
        count = effort.matches if detailed else min(effort.matches, EARLY_MATCHES)
        rank = effort.rank if detailed else early_rank
        offset_rank = effort.offset_rank if detailed else 0
        dense = _searched(count)
        warped = source.part(dense, rank).warped(weights[:rank])
        matches = ClosestPoints(warped, target[:dense], count, NORMAL_WEIGHT / 2 if detailed else NORMAL_WEIGHT)
        trust = np.ones(2 * count)
        if inliers is not None:
            trust = inliers.update(
                matches.distances.reshape(2, -1), matches.cosines.reshape(2, -1), settled=detailed
            ).ravel()
        if detailed:
            detail_correlation = _detail_correlation(
                moving.curvature_detail[matches.sources], fixed.curvature_detail[matches.targets], trust
            )
        strain, strain_slopes = strains(source.part(STRAIN_POINTS, rank), weights[:rank])
        if step == effort.steps:
            break
        unexplained = matches.residuals - offset_basis[matches.sources] @ offsets
        variance = max(annealed**2, np.average(unexplained**2, weights=trust))
        precisions = trust * EFFECTIVE_POINTS / (2 * count * variance)
        stiffness = EARLY_PARTIAL_STIFFNESS if partial and not detailed else STIFFNESS
        scales = np.tile(column_scales()[:rank], 3)
        prior = np.r_[np.ones(offset_rank), amplitudes[scales] ** -2.0]
        state = Step(
            source=source.part(dense, rank),
            offset_basis=offset_basis[:, :offset_rank],
            weights=weights[:rank],
            matches=matches,
            precisions=precisions,
            prior=prior,
            stiffness=stiffness * (1 - detail_correlation) / STRAIN_POINTS,
            strain=strain,
            strain_slopes=strain_slopes,
            landmarks=None if landmarks is None else _landmark_term(moving, landmarks, pose, rank),
            warp_precision=None if warp_precision is None else _of_leading_weights(warp_precision, rank),
        )
        equations = normal_equations(state)
        factor = lapack.dpotrf(equations.matrix.T, lower=True, overwrite_a=True)[0]
        solution = cho_solve((factor, True), equations.right, check_finite=False)
        offsets[:offset_rank], flat = np.split(solution, [offset_rank])
        weights[:rank] = flat.reshape(3, rank).T
        if detailed and step % 2 and warp_precision is None:
            amplitudes = _mackay_amplitudes(factor[offset_rank:, offset_rank:], flat, prior[offset_rank:], scales)
    mean_strain = float(np.average((strain**2).sum(0), weights=trust[:STRAIN_POINTS]))
    residuals, distances, shares = (values.reshape(2, -1) for values in (matches.residuals, matches.distances, trust))
    return WarpFit(pose, weights, factor, residuals, distances, shares, mean_strain, detail_correlation)


def _searched(matches: int) -> int:
    """How many points of the other cloud these matches are sought among."""
    return 10 * matches // 3


def _of_leading_weights(precision: np.ndarray, rank: int) -> np.ndarray:
    """The precision of each axis' first weights, with the others at zero."""
    by_axes = precision.reshape(3, len(precision) // 3, 3, -1)
    return by_axes[:, :rank, :, :rank].reshape(3 * rank, 3 * rank)


def _landmark_term(
    moving: Prepared, landmarks: LandmarkPairs, pose: Similarity, rank: int
) -> tuple[np.ndarray, np.ndarray]:
    values = moving.basis.at(landmarks.moving).values[:, :rank].astype(float) / landmarks.sigma
    gaps = pose.inverse()(landmarks.fixed.points) - landmarks.moving.points
    return values.T @ values, values.T @ gaps / landmarks.sigma


def _offset_basis(cloud: Cloud, count: int) -> np.ndarray:
    keys = cloud.keys().astype(SINGLE)
    bells = np.exp(np.maximum(-squared_distances(keys, keys[:count]) / OFFSET_LENGTH**2, -15))
    return bells * (OFFSET_AMPLITUDE / np.sqrt((bells**2).sum(1, keepdims=True) + 1e-9))


def _detail_correlation(here: np.ndarray, there: np.ndarray, trust: np.ndarray) -> float:
    (variance_here, covariance), (_, variance_there) = np.cov(here, there, aweights=trust, ddof=0)
    correlation = covariance / (np.sqrt(variance_here * variance_there) + FAINTEST_DETAIL**2)
    return float(np.clip((correlation - UNRELATED_DETAIL) / (SHARED_DETAIL - UNRELATED_DETAIL), 0, 1))


def _mackay_amplitudes(factor: np.ndarray, weights: np.ndarray, prior: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """MacKay's rule: a scale's variance is its summed squared weights over the number that the data determine."""
    inverse = np.tril(lapack.strtri(factor.astype(SINGLE), lower=True)[0])
    determined = np.bincount(scales, 1 - prior * (inverse**2).sum(0))
    amplitudes = np.sqrt(np.bincount(scales, weights**2) / np.maximum(determined, 1e-6))
    amplitudes[:2] = 1
    return np.clip(amplitudes, *AMPLITUDE_RANGE)
