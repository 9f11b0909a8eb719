"""A cohort's shape model fitted to the evidence: Newton's method on Shigwan's objective, from coarse to fine."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from homolog.core.base.progress import Progress
from homolog.core.geometry.search import farthest_points
from homolog.core.geometry.surface import Surface, dots, unit
from homolog.core.geometry.transform import Similarity
from homolog.core.labelling.evidence import SUREST, Evidence
from homolog.core.labelling.prior import ShapePrior
from homolog.core.registration.cloud import Cloud, squared_distances
from homolog.core.registration.icp import axis_rotations

# Neighbouring voxels err together, so a cube of one grain counts as this share of an independent observation.
TEMPERING = 0.15
# Shigwan's τ. With this value a mode's weight has the variance that the cohort shows.
SPARSITY = 2**0.5
LEAST_SIZE_SPREAD = 0.06
# The residual's bumps, each as a length and an amplitude in grains, and their number.
BUMPS = ((6.0, 0.5, 50), (2.5, 0.5, 350))
# Heads lie much alike in a scanner: the log-odds of a pose within this many degrees of the cohort's.
HEADER_ODDS = 6.0
HEADER_DEGREES = 35
# Further out, a mode or a size is no longer the cohort's, and can turn the surface inside out.
MOST_DEVIATIONS = 3.5
POSE = 7


@dataclass(frozen=True, eq=False)
class Fit:
    """`weights` of the modes and `bumps` of the residual are in standard deviations."""

    pose: Similarity
    weights: np.ndarray
    bumps: np.ndarray


class Fitter:
    def __init__(self, prior: ShapePrior, evidence: Evidence, in_scanner: bool) -> None:
        self._space = prior.space
        self._modes = prior.modes
        self._evidence = evidence
        self.in_scanner = in_scanner
        self._beta = TEMPERING / evidence.grain**3
        self._size_spread = max(prior.size_spread, LEAST_SIZE_SPREAD)
        mean = prior.space.mean
        normals = prior.space.normals
        self._opposite, self._thickness = _opposites(Cloud(mean.vertices, normals))
        keys = np.c_[mean.vertices / evidence.grain, 2 * normals]
        squares = squared_distances(keys, keys[farthest_points(keys, max(count for _, _, count in BUMPS))])
        bells = [(np.exp(-squares[:, :count] / length**2), amplitude) for length, amplitude, count in BUMPS]
        self._bumps = evidence.grain * np.hstack(
            [amplitude * bell / np.sqrt((bell**2).sum(1, keepdims=True) + 1e-6) for bell, amplitude in bells]
        )

    def surface(self, fit: Fit) -> Surface:
        model = self._space.surface(self._modes.displacement(fit.weights))
        return fit.pose.move(Surface(model.vertices + self.residual(fit)[:, None] * self._space.normals, model.faces))

    def residual(self, fit: Fit) -> np.ndarray:
        return self._bumps[:, : len(fit.bumps)] @ fit.bumps

    def unusual(self, fit: Fit) -> float:
        """The RMS of the leading weights, since the prior leaves the later ones at zero. A far-out size counts too."""
        size = abs(np.log(fit.pose.scale)) / self._size_spread / MOST_DEVIATIONS
        return float(max(np.sqrt(np.mean(fit.weights[:20] ** 2)), size))

    def log_posterior(self, fit: Fit) -> float:
        prior = SPARSITY * np.abs(fit.weights).sum() + (np.log(fit.pose.scale) / self._size_spread) ** 2 / 2
        upright = self.in_scanner and fit.pose.degrees_from(Similarity()) < HEADER_DEGREES
        return float(self._beta * self._evidence.enclosed(self.surface(fit)) - prior + HEADER_ODDS * upright)

    def posed(self, progress: Progress) -> list[Fit]:
        """The model alone, in each distinct pose that is worth fitting, best first."""
        blob = self._evidence.blob
        mean = self._space.mean
        none = np.zeros(0)
        turns = [np.eye(3), *axis_rotations(Cloud(mean.vertices, mean.vertices), Cloud(blob, blob))]
        fits = [Fit(Similarity(rotation, blob.mean(0) - rotation @ mean.centre), none, none) for rotation in turns]
        fits = progress.between(0, 0.6).map(lambda fit: self.refined(fit, 4, 1.5, 10)[0], fits, "Finding the pose")
        kept: list[Fit] = []
        for fit in sorted(fits, key=self.log_posterior, reverse=True):
            if all(fit.pose.degrees_from(other.pose) > 30 for other in kept):
                kept.append(replace(fit, weights=np.zeros(len(self._modes.spreads))))
        fits = progress.between(0.6, 1).map(lambda fit: self.refined(fit, 2.5, 1, 20)[0], kept[:6], "Fitting the modes")
        return sorted(fits, key=self.log_posterior, reverse=True)

    def with_residual(self, fit: Fit) -> tuple[Fit, np.ndarray]:
        """The final fit, and the standard deviation in mm of each vertex along its normal."""
        fit, rows, precision = self.refined(replace(fit, bumps=np.zeros(self._bumps.shape[1])), 1.5, 0.5, 25)
        return fit, np.sqrt(dots(rows, np.linalg.solve(precision, rows.T).T))

    def refined(self, fit: Fit, first_blur: float, last_blur: float, steps: int) -> tuple[Fit, np.ndarray, np.ndarray]:
        """With how each parameter moves each vertex along its normal, and the parameters' posterior precision."""
        count = len(fit.weights)
        grain = self._evidence.grain
        for blur in grain * np.geomspace(first_blur, last_blur, steps):
            surface = self.surface(fit)
            normals = unit(surface.smooth(surface.vertex_normals, 1))
            arms = surface.vertices - fit.pose.shift
            model_normals = fit.pose.scale * normals @ fit.pose.rotation
            rows = np.c_[
                np.cross(arms, normals),
                normals,
                dots(arms, normals),
                dots(self._modes.directions[:count], model_normals).T * self._modes.spreads[:count],
                dots(model_normals, self._space.normals)[:, None] * self._bumps[:, : len(fit.bumps)],
            ]
            force, stiffness = self._beta * surface.vertex_areas * self._evidence.pull(surface.vertices, normals, blur)
            # Where the two sides of a thin part meet, there is nothing left to give up, and they must not cross.
            gaps = dots(surface.vertices - surface.vertices[self._opposite], normals)
            squeeze = (np.minimum(grain, self._thickness / 2) - gaps) / grain
            least = self._beta * surface.vertex_areas * SUREST * np.clip(squeeze, -1, 1)
            force = np.where(self._thickness > 0, np.maximum(force, least), force)
            # The absolute value of a weight is bounded by the parabola that touches it here.
            sparse = SPARSITY / np.maximum(np.abs(fit.weights), 0.3 * blur / grain)
            prior = np.r_[np.full(POSE - 1, 1e-6), self._size_spread**-2, sparse, np.ones(len(fit.bumps))]
            values = np.r_[np.zeros(POSE - 1), np.log(fit.pose.scale), fit.weights, fit.bumps]
            # No vertex is asked to move much further than the evidence was looked at.
            damped = rows * np.sqrt(np.maximum(stiffness, np.abs(force) / (1.5 * blur)))[:, None]
            step = np.linalg.solve(damped.T @ damped + np.diag(prior), force @ rows - prior * values)
            rotation = Rotation.from_rotvec(step[:3]).as_matrix()
            values += step
            limits = MOST_DEVIATIONS * np.r_[2 * self._size_spread, np.ones(count), np.full(len(fit.bumps), 3)]
            size, weights, bumps = np.split(values[POSE - 1 :].clip(-limits, limits), [1, 1 + count])
            fit = Fit(
                Similarity(rotation @ fit.pose.rotation, fit.pose.shift + step[3:6], np.exp(size[0])), weights, bumps
            )
        prior[POSE : POSE + count] = 1
        return fit, rows, (rows.T * stiffness) @ rows + np.diag(prior)


def _opposites(cloud: Cloud) -> tuple[np.ndarray, np.ndarray]:
    """For each point the closest on the far side of the inside, and the thickness to it, or 0 if there is none."""
    rows = farthest_points(cloud.points, 2000)
    depths = dots(cloud.points, cloud.normals)[:, None] - cloud.normals @ cloud.points[rows].T
    squares = squared_distances(cloud.points, cloud.points[rows])
    behind = (cloud.normals @ cloud.normals[rows].T < -0.3) & (depths > 0.7 * np.sqrt(squares))
    chosen = np.where(behind, squares, np.inf).argmin(1)
    return rows[chosen], (depths * behind)[np.arange(len(cloud)), chosen]
