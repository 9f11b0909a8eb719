"""Shigwan and Awate's hierarchical model, by Monte Carlo EM: a population, its groups, and latent individual shapes.

A latent shape is Exp(Σ aₖ uₖ) at the cohort's mean, over a basis u of smooth deformations. Its likelihood is the
two-way distance to the subject's surface, as the matches cover it. Leaks and bites are found first, and take no part in
the basis or the distance.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from homolog.core.base.compiled import inner, kernel
from homolog.core.base.progress import Progress
from homolog.core.base.results import Result
from homolog.core.geometry.search import farthest_points
from homolog.core.geometry.spectrum import laplace_spectrum
from homolog.core.geometry.surface import Surface, dots, unit
from homolog.core.registration.cloud import NORMAL_WEIGHT
from homolog.core.stats import kendall
from homolog.core.stats.defects import without_defects
from homolog.core.stats.shape_space import Modes, ShapeSpace

SMOOTH_FUNCTIONS = 100
MOST_AXES = 24
MODEL_POINTS = 300
CLOUD_POINTS = 600
# Neighbouring distances are correlated, so all together count as this many.
EFFECTIVE_POINTS = 100
# β: under the smoothness prior alone, a deformation's RMS gradient along one axis has this standard deviation.
SLOPE = 0.3
PRIOR_SUBJECTS = 3.0
ROUNDS = 10
SAMPLES = 8
PERSISTENCE = 0.6


@dataclass(frozen=True, eq=False, repr=False)
class Hierarchy(Result):
    """Modes of the `population` and of each of its `groups`, free of the segmentations' `noise` (RMS mm).

    `defects` is the share of each subject's surface that was taken for a leak or a bite.
    """

    population: Modes
    groups: tuple[Modes, ...]
    noise: float
    acceptance: float
    defects: np.ndarray | None = None


class Likelihood:
    """One subject's surface in the frame of the mean, and a Gaussian approximation of its two-way distance."""

    def __init__(
        self,
        space: ShapeSpace,
        points: np.ndarray,
        sound: np.ndarray,
        rows: np.ndarray,
        basis: np.ndarray,
        start: np.ndarray,
    ) -> None:
        """Only the `sound` vertices count. `basis` is at the model's `rows`."""
        surface = Surface(points, space.mean.faces[sound[space.mean.faces].all(1)])
        sites = surface.random_points(CLOUD_POINTS, np.random.default_rng(0))
        sites = sites[farthest_points(surface.positions(sites), CLOUD_POINTS)]
        basis = np.ascontiguousarray(basis[:, sound[rows]])
        rows = rows[sound[rows]]
        shape, size = kendall.preshape(points)
        rotation = kendall.procrustes_rotations(space.base, shape)
        places = (surface.positions(sites) - points.mean(0)) @ rotation.T * (space.size / size)
        weight = NORMAL_WEIGHT / 2 * space.mean.size
        self.normals = unit(surface.interpolate(surface.vertex_normals, sites)) @ rotation.T
        # The arguments of `two_way_distance` that never change.
        self.fixed = (
            np.ascontiguousarray(space.mean.vertices[rows]),
            weight * space.normals[rows],
            basis,
            space.size,
            np.ascontiguousarray(places),
            self.normals,
            weight,
        )
        self.centre = start
        for _ in range(3):
            on_shape, on_surface = np.zeros((2, 2 * len(rows)), np.int64)
            residuals = np.zeros(len(on_shape))
            two_way_distance(self.centre, *self.fixed, on_shape, on_surface, residuals, np.zeros((len(rows), 3)))
            slopes = dots(basis[:, on_shape], self.normals[on_surface])
            self.curvature = slopes @ slopes.T / len(on_shape)
            self.pull = self.curvature @ self.centre - slopes @ residuals / len(on_shape)
            # The matches hold the directions that the distance does not see.
            hold = 0.05 / len(space.base)
            self.centre = np.linalg.solve(self.curvature + hold * np.eye(len(start)), self.pull + hold * start)

    def sample(
        self,
        state: np.ndarray,
        mean: np.ndarray,
        precision: np.ndarray,
        noise: float,
        count: int,
        rng: np.random.Generator,
    ) -> tuple[np.ndarray, np.ndarray, int]:
        """Draws (count, axes) under a Gaussian prior, their mean squared distances, and the number accepted."""
        weight = EFFECTIVE_POINTS / noise**2
        root = np.linalg.inv(np.linalg.cholesky(precision + weight * self.curvature)).T
        centre = root @ root.T @ (precision @ mean + weight * self.pull)
        steps = rng.normal(size=(count, len(state))) @ root.T
        thresholds = -rng.exponential(size=count)
        return _metropolis(state, centre, steps, thresholds, self.curvature, self.pull, weight, self.fixed)


@inner()
def two_way_distance(
    coefficients: np.ndarray,
    mean: np.ndarray,
    facing: np.ndarray,
    basis: np.ndarray,
    size: float,
    places: np.ndarray,
    normals: np.ndarray,
    weight: float,
    on_shape: np.ndarray,
    on_surface: np.ndarray,
    residuals: np.ndarray,
    points: np.ndarray,
) -> float:
    """The mean squared distance from the shape to the surface's planes and back. Writes the pairs and residuals."""
    count, angle = len(mean), 0.0
    for value in coefficients:
        angle += value * value
    angle = np.sqrt(angle) / size + 1e-12
    for j in range(count):
        for x in range(3):
            points[j, x] = np.cos(angle) * mean[j, x]
    for k in range(len(coefficients)):
        share = coefficients[k] * np.sin(angle) / angle
        for j in range(count):
            for x in range(3):
                points[j, x] += share * basis[k, j, x]
    for pair in range(2 * count):
        residuals[pair] = np.inf
    for j in range(count):
        for m in range(len(places)):
            square = 0.0
            for x in range(3):
                square += (points[j, x] - places[m, x]) ** 2 + (facing[j, x] - weight * normals[m, x]) ** 2
            if square < residuals[j]:
                residuals[j], on_shape[j], on_surface[j] = square, j, m
            if m < count and square < residuals[count + m]:
                residuals[count + m], on_shape[count + m], on_surface[count + m] = square, j, m
    total = 0.0
    for pair in range(2 * count):
        residuals[pair] = 0.0
        for x in range(3):
            residuals[pair] += (points[on_shape[pair], x] - places[on_surface[pair], x]) * normals[on_surface[pair], x]
        total += residuals[pair] ** 2
    return total / (2 * count)


@kernel()
def _metropolis(
    state: np.ndarray,
    centre: np.ndarray,
    steps: np.ndarray,
    thresholds: np.ndarray,
    curvature: np.ndarray,
    pull: np.ndarray,
    weight: float,
    fixed: tuple[np.ndarray, np.ndarray, np.ndarray, float, np.ndarray, np.ndarray, float],
) -> tuple[np.ndarray, np.ndarray, int]:
    """Crank-Nicolson proposals keep the Gaussian approximation, so the ratio is that of its errors alone."""
    count = len(fixed[0])
    work = np.zeros(2 * count, np.int64), np.zeros(2 * count, np.int64), np.zeros(2 * count), np.zeros((count, 3))
    draws, distances, accepted = np.zeros(steps.shape), np.zeros(len(steps)), -1
    proposal, present, error, distance = state.copy(), state.copy(), np.inf, 0.0
    for step in range(-1, len(steps)):
        approximation = 0.0
        for a in range(len(state) if step >= 0 else 0):
            proposal[a] = (
                centre[a] + PERSISTENCE * (present[a] - centre[a]) + np.sqrt(1 - PERSISTENCE**2) * steps[step, a]
            )
        for a in range(len(state)):
            approximation -= 2 * pull[a] * proposal[a]
            for b in range(len(state)):
                approximation += proposal[a] * curvature[a, b] * proposal[b]
        proposed = two_way_distance(proposal, *fixed, *work)
        if thresholds[step] < weight / 2 * (error - (proposed - approximation)):
            error, distance, accepted = proposed - approximation, proposed, accepted + 1
            for a in range(len(state)):
                present[a] = proposal[a]
        distances[step] = distance
        for a in range(len(state)):
            draws[step, a] = present[a]
    return draws, distances, accepted


def smooth_basis(space: ShapeSpace, tangents: np.ndarray) -> np.ndarray:
    """Orthonormal horizontal deformations (axes, n, 3): the leading modes of the matches without their fine ripples."""
    spectrum = laplace_spectrum(space.mean, min(SMOOTH_FUNCTIONS, len(space.base) // 2))
    smooth = spectrum.functions @ ((spectrum.functions.T * spectrum.masses) @ tangents)
    return Modes.of(
        space.size * kendall.log(space.base, kendall.preshape(space.mean.vertices + smooth)[0]), most=MOST_AXES
    ).directions


def _roughness(space: ShapeSpace, basis: np.ndarray) -> np.ndarray:
    """The smoothness prior's precision over the basis."""
    edges = sparse.triu(space.mean.edge_use).tocoo()
    differences = (basis[:, edges.row] - basis[:, edges.col]).reshape(len(basis), -1)
    lengths = ((space.mean.vertices[edges.row] - space.mean.vertices[edges.col]) ** 2).sum()
    return differences @ differences.T / (lengths * SLOPE**2)


def _capped(covariance: np.ndarray, roughness: np.ndarray) -> np.ndarray:
    """The best covariance whose precision is at least `roughness`, which is the exact M-step when β > 0."""
    root = np.linalg.cholesky(roughness)
    values, vectors = np.linalg.eigh(root.T @ covariance @ root)
    back = np.linalg.solve(root.T, vectors)
    return (back * np.clip(values, 1e-9, 1)) @ back.T


def fit_hierarchy(
    space: ShapeSpace, points: np.ndarray, groups: np.ndarray, rng: np.random.Generator, progress: Progress
) -> Hierarchy:
    """`groups` numbers each subject's from 0. The model has no size, but groups get on_surface back if it is kept."""
    points, faulty = without_defects(space, points)
    tangents = space.size_free.displacements(points)
    basis = smooth_basis(space, tangents)
    rows = farthest_points(space.base, MODEL_POINTS)
    roughness = _roughness(space, basis)
    sizes = np.bincount(groups)
    states = np.tensordot(tangents, basis, ((1, 2), (1, 2)))
    sampled = np.ascontiguousarray(basis[:, rows])
    subjects = progress.map(
        lambda row: Likelihood(space, points[row], ~faulty[row], rows, sampled, states[row]), range(len(points))
    )
    streams = rng.spawn(len(points))
    noise = 0.01 * space.mean.size
    draws = states[:, None]
    population = states.mean(0)
    means = np.array([states[groups == group].mean(0) for group in range(len(sizes))])
    for round_ in range(ROUNDS + 1):
        offsets = draws - means[groups, None]
        by_group = (offsets[groups == group] for group in range(len(sizes)))
        scatters = np.array([np.tensordot(rows, rows, ((0, 1), (0, 1))) for rows in by_group]) / draws.shape[1]
        pooled = _capped(scatters.sum(0) / len(points), roughness)
        covariances = [
            _capped((scatter + PRIOR_SUBJECTS * pooled) / (size + PRIOR_SUBJECTS), roughness)
            for scatter, size in zip(scatters, sizes, strict=True)
        ]
        precisions = np.linalg.inv(covariances)
        wide = np.linalg.inv(pooled)
        # A few groups cannot show their own covariance, so group means vary round the population's as subjects do.
        spreads = np.linalg.inv(wide + sizes[:, None, None] * precisions)
        sums = np.array([draws[groups == group].mean(1).sum(0) for group in range(len(sizes))])
        expected = np.einsum("gab,gb->ga", spreads, wide @ population + np.einsum("gab,gb->ga", precisions, sums))
        population = expected.mean(0)
        if round_ == ROUNDS:
            break
        progress.at("Fitting the hierarchical model", round_ / ROUNDS)
        means = expected + (np.linalg.cholesky(spreads) @ rng.normal(size=(*expected.shape, 1)))[..., 0]
        jobs = [
            (subject, draws[row, -1], means[group], precisions[group], noise, SAMPLES, streams[row])
            for row, (subject, group) in enumerate(zip(subjects, groups, strict=True))
        ]
        draws, distances, accepted = map(
            np.array, zip(*progress.map(lambda job: Likelihood.sample(*job), jobs), strict=True)
        )
        noise = max(float(np.sqrt(distances.mean())), 1e-4 * space.mean.size)

    def as_modes(mean: np.ndarray, covariance: np.ndarray, scale: float = 1.0) -> Modes:
        variances, eigenvectors = (part[..., ::-1] for part in np.linalg.eigh(covariance))
        displacement = scale * np.tensordot(mean, basis, 1) + (scale - 1) * space.mean.vertices
        return Modes(displacement, np.tensordot(eigenvectors.T, basis, 1), np.sqrt(variances), float(variances.sum()))

    own_sizes = kendall.preshape(points)[1] if space.keep_size else np.ones(len(points))
    scales = np.bincount(groups, own_sizes) / sizes / own_sizes.mean()
    between = (expected - population).T * (sizes / len(points)) @ (expected - population)
    return Hierarchy(
        as_modes(population, pooled + between),
        tuple(map(as_modes, expected, covariances, scales)),
        noise,
        float(accepted.mean() / SAMPLES),
        faulty @ space.mean.vertex_areas / space.mean.area,
    )
