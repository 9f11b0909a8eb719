"""Each view's map from latent space to its features, drawn given the latent points."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from homolog.core.clustering.basis import LatentBasis, latent_basis
from homolog.core.clustering.tied_weights import draw_tied_weights

# The published model's log-normal priors on each view's noise and length scale: median and SD of the logarithm.
NOISE_PRIOR = (0.2, 0.7)
LENGTH_PRIOR = (1.5, 0.3)


@dataclass(frozen=True, eq=False)
class ViewMap:
    basis: LatentBasis
    coefficients: np.ndarray
    noise: float

    @property
    def for_kernels(self) -> tuple[np.ndarray | None, np.ndarray, float]:
        """The basis's waves, the coefficients and the precision of the noise."""
        return self.basis.waves, self.coefficients, self.noise**-2


class Maps(Protocol):
    def first_hyperparameters(self, views: list[np.ndarray]) -> list[np.ndarray]: ...

    def draw(
        self, latents: list[np.ndarray], views: list[np.ndarray], hyper: list[np.ndarray], rng: np.random.Generator
    ) -> list[ViewMap]:
        """Draw the maps, and update `hyper` in place."""


@dataclass(frozen=True, eq=False)
class TiedMaps:
    """Each view's map is its parent's plus a private process of amplitude `steps[view]`.

    The parent -1 is the shared map, of amplitude one. With that for all, this is the anchored model; with the
    previous visit as parent, it is a random walk in time. `order` lists parents before their children.
    """

    basis: LatentBasis
    noise: float
    parents: tuple[int, ...]
    steps: tuple[float, ...]
    order: tuple[int, ...]

    def first_hyperparameters(self, views: list[np.ndarray]) -> list[np.ndarray]:
        return []

    def draw(
        self, latents: list[np.ndarray], views: list[np.ndarray], hyper: list[np.ndarray], rng: np.random.Generator
    ) -> list[ViewMap]:
        grams, sums = self.basis.moments(latents, views)
        # The shared map comes last, where the parent -1 finds it. It has no data of its own.
        precisions = np.zeros((len(views) + 1, *grams.shape[1:]))
        pulls = np.zeros((len(views) + 1, *sums.mT.shape[1:]))
        np.multiply(grams, self.noise**-2, out=precisions[:-1])
        np.multiply(sums.mT, self.noise**-2, out=pulls[:-1])
        order = np.array([-1, *self.order])
        weights = rng.normal(size=pulls.shape)
        ties = np.array([*self.steps, 1.0]) ** -2
        draw_tied_weights(precisions, pulls, np.array(self.parents), ties, order, weights, np.empty(pulls.shape[1:]))
        by_view = self.basis.coefficients(weights[:-1].mT)
        return [ViewMap(self.basis, coefficients, self.noise) for coefficients in by_view]


class Evidence:
    """The log density of a view's columns with its map integrated out: N(0, noise² I + w² ΦΦᵀ) for each."""

    def __init__(self, basis: LatentBasis, latent: np.ndarray, view: np.ndarray) -> None:
        (gram,), (pulls,) = basis.moments([latent], [view])
        strengths, self.axes = np.linalg.eigh(gram)
        self.basis = basis
        self.strengths = np.maximum(strengths, 0)[:, None]
        self.count = len(view)
        self.pulls = self.axes.T @ pulls
        self.squares = (view**2).sum(0)

    def by_column(self, noise: float, w: np.ndarray) -> np.ndarray:
        ridge = self.strengths + (noise / w) ** 2
        fit = (self.squares - (self.pulls**2 / ridge).sum(0)) / noise**2
        return -0.5 * (
            fit + np.log1p(self.strengths * (w / noise) ** 2).sum(0) + self.count * np.log(2 * np.pi * noise**2)
        )

    def draw(self, noise: float, w: np.ndarray, rng: np.random.Generator) -> ViewMap:
        ridge = self.strengths + (noise / w) ** 2
        weights = self.axes @ (self.pulls / ridge + noise * rng.normal(size=ridge.shape) / np.sqrt(ridge))
        return ViewMap(self.basis, self.basis.coefficients(weights[None])[0], noise)


@dataclass(frozen=True)
class PrivateMaps:
    """The published model: a map of its own for each view, with a weight w of precision `penalty` for each column.

    A view's hyperparameters are the logarithms of its length scale, its noise and its |w|.
    """

    dimensions: int
    penalty: float
    first_noise: float = 0.5
    length_prior: tuple[float, float] = LENGTH_PRIOR

    def first_hyperparameters(self, views: list[np.ndarray]) -> list[np.ndarray]:
        return [np.log(np.r_[self.length_prior[0], self.first_noise, np.ones(view.shape[1])]) for view in views]

    def draw(
        self, latents: list[np.ndarray], views: list[np.ndarray], hyper: list[np.ndarray], rng: np.random.Generator
    ) -> list[ViewMap]:
        return [self._draw_view(*parts, rng) for parts in zip(latents, views, hyper, strict=True)]

    def _draw_view(self, latent: np.ndarray, view: np.ndarray, logs: np.ndarray, rng: np.random.Generator) -> ViewMap:
        """Symmetric Metropolis steps on the logarithms with the map integrated out, and then the map."""

        def evidence_at(log_length: float) -> Evidence:
            return Evidence(latent_basis(self.dimensions, float(np.exp(log_length))), latent, view)

        def density(evidence: Evidence, logs: np.ndarray) -> float:
            medians, spreads = np.transpose([self.length_prior, NOISE_PRIOR])
            prior = -0.5 * (((logs[:2] - np.log(medians)) / spreads) ** 2).sum()
            return float(prior + evidence.by_column(np.exp(logs[1]), np.exp(logs[2:])).sum())

        def column_densities(log_w: np.ndarray) -> np.ndarray:
            # The last term is the Jacobian of the logarithm.
            return evidence.by_column(np.exp(logs[1]), np.exp(log_w)) - self.penalty / 2 * np.exp(2 * log_w) + log_w

        evidence = evidence_at(logs[0])
        for index, step in ((0, 0.3 / np.sqrt(view.shape[1] + 4)), (1, 1.7 / np.sqrt(view.size))):
            proposal = logs.copy()
            proposal[index] += step * rng.normal()
            proposed = evidence_at(proposal[0]) if index == 0 else evidence
            if -rng.exponential() < density(proposed, proposal) - density(evidence, logs):
                logs[:] = proposal
                evidence = proposed
        log_w = logs[2:] + 0.4 * rng.normal(size=view.shape[1])
        taken = -rng.exponential(size=len(log_w)) < column_densities(log_w) - column_densities(logs[2:])
        logs[2:][taken] = log_w[taken]
        return evidence.draw(float(np.exp(logs[1])), np.exp(logs[2:]), rng)
