"""The energy that the Gaussian-process warp minimises, as a list of terms."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from homolog.core.geometry.surface import dots, lengths, unit
from homolog.core.registration.basis import SINGLE, Deformable, by_axis
from homolog.core.registration.cloud import Cloud

POINT_TO_POINT = 0.005


@dataclass(frozen=True, eq=False)
class LandmarkPairs:
    """Landmark pairs, each side in its own shape's unit frame, placed to within `sigma`."""

    moving: Cloud
    fixed: Cloud
    sigma: float

    def reversed(self) -> LandmarkPairs:
        return LandmarkPairs(self.fixed, self.moving, self.sigma)


class ClosestPoints:
    """Each of the leading `count` points of either cloud, paired with its nearest on the other."""

    def __init__(self, warped: Cloud, fixed: Cloud, count: int, normal_weight: float) -> None:
        leading = np.arange(count)
        self.sources = np.concatenate([leading, warped.nearest_to(fixed[:count], normal_weight)])
        self.targets = np.concatenate([fixed.nearest_to(warped[:count], normal_weight), leading])
        here = warped[self.sources]
        there = fixed[self.targets]
        self.places = there.points
        gaps = there.points - here.points
        self.cosines = dots(here.normals, there.normals)
        # The mean of the two normals cancels the curvature between two sampled points.
        self.normals = unit(there.normals + np.sign(self.cosines)[:, None] * here.normals)
        self.residuals = dots(gaps, self.normals)
        self.distances = lengths(gaps)


@dataclass(frozen=True, eq=False)
class Step:
    """What the terms know at one step. All is in the moving shape's unit frame, where `source` holds its cloud.

    The unknowns are the weights of the `offset_basis` (points, offsets), and then those of the warp (rank, 3), axis by
    axis, which stand at `weights`. `precisions` are those of the `matches`, and `prior` those of all unknowns.
    `strain` (3, n) has the `strain_slopes` in the warp's weights. `landmarks` is their quadratic form and its pull.
    A `warp_precision` takes the place of the `prior` of the warp's weights.
    """

    source: Deformable
    offset_basis: np.ndarray
    weights: np.ndarray
    matches: ClosestPoints
    precisions: np.ndarray
    prior: np.ndarray
    stiffness: float
    strain: np.ndarray
    strain_slopes: np.ndarray
    landmarks: tuple[np.ndarray, np.ndarray] | None
    warp_precision: np.ndarray | None = None


class NormalEquations:
    """The energy ½ xᵀ `matrix` x − `right`ᵀ x. `warp` is where the warp's own weights lie in x."""

    def __init__(self, step: Step) -> None:
        count = len(step.prior)
        self.matrix = np.zeros((count, count))
        self.right = np.zeros(count)
        self.warp = slice(count - step.weights.size, None)

    def add_to_each_axis(self, form: np.ndarray, pull: np.ndarray) -> None:
        """A term that treats x, y and z alike: its `form` is (rank, rank), and its `pull` (rank, 3)."""
        for start in range(self.warp.start, len(self.right), len(form)):
            axis = slice(start, start + len(form))
            self.matrix[axis, axis] += form
        self.right[self.warp] += pull.T.ravel()


def point_to_plane(step: Step, equations: NormalEquations) -> None:
    """Each match's squared distance along the normal. A faint pull towards the matched point steadies the fit."""
    matches = step.matches
    roots = np.sqrt(step.precisions).astype(SINGLE)[:, None]
    values = step.source.values[matches.sources] * roots
    wanted = ((matches.places - step.source.points[matches.sources]) * roots).astype(SINGLE)
    rows = np.hstack([step.offset_basis[matches.sources] * roots, by_axis(matches.normals, values)])
    equations.matrix += rows.T @ rows
    equations.right += dots(wanted, matches.normals).astype(SINGLE) @ rows
    equations.add_to_each_axis(POINT_TO_POINT * (values.T @ values), POINT_TO_POINT * (wanted.T @ values).T)


def gaussian_prior(step: Step, equations: NormalEquations) -> None:
    equations.matrix[np.diag_indices_from(equations.matrix)] += step.prior
    if step.warp_precision is not None:
        equations.matrix[equations.warp, equations.warp] += step.warp_precision - np.diag(step.prior[equations.warp])


def strain_penalty(step: Step, equations: NormalEquations) -> None:
    """The squared strain, linearised at the present weights."""
    slopes = step.strain_slopes
    equations.matrix[equations.warp, equations.warp] += step.stiffness * (slopes.T @ slopes)
    wanted = slopes @ step.weights.T.ravel().astype(SINGLE) - step.strain.ravel().astype(SINGLE)
    equations.right[equations.warp] += step.stiffness * (wanted @ slopes)


def landmark_distances(step: Step, equations: NormalEquations) -> None:
    if step.landmarks is not None:
        equations.add_to_each_axis(*step.landmarks)


Term = Callable[[Step, NormalEquations], None]
TERMS: list[Term] = [point_to_plane, gaussian_prior, strain_penalty, landmark_distances]


def normal_equations(step: Step) -> NormalEquations:
    equations = NormalEquations(step)
    for term in TERMS:
        term(step, equations)
    return equations
