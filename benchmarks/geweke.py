"""Geweke's joint test of the mixtures' whole sweeps: python benchmarks/geweke.py

Draws made straight from the model are compared with a chain that takes turns at a sweep and at fresh data.
The generative side is written here from the model's definition, and shares only the basis with the sampler.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from unittest import mock

import numpy as np
from scipy.stats import wishart

from homolog.core.analysis.people import curved
from homolog.core.clustering import maps, warped
from homolog.core.clustering.basis import latent_basis
from homolog.core.clustering.diagnostics import effective_size
from homolog.core.clustering.guided import GuidedMixture
from homolog.core.clustering.kernels import REACH
from homolog.core.clustering.mixture import MixturePrior
from homolog.core.clustering.partition import Partition
from homolog.core.clustering.state import State

VIEWS, POINTS, COLUMNS = 2, 2, 2
PRIOR = MixturePrior(width=0.7, degrees_of_freedom=8, r=1.0)
NOISE, STEP, PENALTY = 0.7, 0.6, 2.0
FIGURES = ("clusters", "z²", "z·z across views", "x²", "x·x across views", "x·x within, by nearness")
# The guided model's regions, and each point's prior probabilities of them.
CENTRES = np.array([[-1.0, 0.5, 0.0], [1.2, 0.0, 0.4], [0.0, -1.0, -0.5]])
WIDTHS = np.array([[0.6, 1.0, 0.8], [1.1, 0.5, 1.0], [0.8, 0.8, 0.6]])
CHANCES = np.array([[0.7, 0.3, 0.0], [0.2, 0.5, 0.3], [0.0, 0.1, 0.9], [0.5, 0.25, 0.25]])


@dataclass
class Recording:
    """Maps that remember their last draw, from which the fresh data are made."""

    inner: maps.Maps
    last: list[maps.ViewMap] = field(default_factory=list)

    def first_hyperparameters(self, views: list[np.ndarray]) -> list[np.ndarray]:
        return self.inner.first_hyperparameters(views)

    def draw(self, *arguments: object) -> list[maps.ViewMap]:
        self.last = self.inner.draw(*arguments)
        return self.last


def prior_of(model: str) -> MixturePrior:
    """The curved map of people is tested with its own prior, its one view and its split-merge moves."""
    return curved.PRIOR if model == "curved" else PRIOR


def prior_labels(model: str, rng: np.random.Generator) -> list[int]:
    if model == "guided":
        return [rng.choice(len(chances), p=chances) for chances in CHANCES]
    labels = [0]
    for _ in range(VIEWS * POINTS - 1):
        weights = np.r_[np.bincount(labels), prior_of(model).concentration]
        labels.append(rng.choice(len(weights), p=weights / weights.sum()))
    return labels


def from_the_model(model: str, size: int, rng: np.random.Generator) -> tuple[State, list[np.ndarray]]:
    prior = prior_of(model)
    while True:
        labels = prior_labels(model, rng)
        roots = [
            np.linalg.cholesky(
                np.linalg.inv(wishart.rvs(prior.degrees_of_freedom, np.eye(size) / prior.scatter, random_state=rng))
            )
            for _ in range(max(labels) + 1)
        ]
        means = [root @ rng.normal(size=size) / np.sqrt(prior.r) for root in roots]
        latent = np.array([means[label] + roots[label] @ rng.normal(size=size) for label in labels])
        if model == "guided":
            latent = CENTRES[labels, :size] + WIDTHS[labels, :size] * latent
        if size != 2 or np.abs(latent).max() < REACH:
            break
    views, hyper, basis = [], [], latent_basis(size, 1.0)
    weights = shared = rng.normal(size=(basis.projection.shape[1], COLUMNS))
    for view_latent in np.split(latent, 1 if model == "curved" else VIEWS):
        noise = NOISE
        if model in ("published", "curved"):
            lengths = curved.LENGTH_PRIOR if model == "curved" else maps.LENGTH_PRIOR
            length, noise = (median * np.exp(sd * rng.normal()) for median, sd in (lengths, maps.NOISE_PRIOR))
            w = np.abs(rng.normal(size=COLUMNS)) / np.sqrt(curved.PENALTY if model == "curved" else PENALTY)
            basis, weights = latent_basis(size, length), w * rng.normal(size=shared.shape)
            hyper.append(np.log([length, noise, *w]))
        else:
            weights = (weights if model == "walk" else shared) + STEP * rng.normal(size=shared.shape)
        views.append(basis.design(view_latent) @ weights + noise * rng.normal(size=(len(view_latent), COLUMNS)))
    partition = Partition(np.array(labels), np.arange(3) + 1) if model == "guided" else Partition.of(np.array(labels))
    return State(latent, partition, hyper, step_size=0.25), views


def figures(state: State, views: list[np.ndarray]) -> list[float]:
    z, x = state.latent, np.tanh(np.vstack(views))
    near = np.exp(-((z[0] - z[1]) ** 2).sum())
    return [
        len(set(state.partition.slots)),
        (z**2).mean(),
        z[0] @ z[-1],
        (x**2).mean(),
        x[0] @ x[-1],
        near * x[0] @ x[1],
    ]


def z_scores(model: str, size: int, draws: int, seed: int) -> np.ndarray:
    """One for each of FIGURES. Standard normal if the sampler is right."""
    rng = np.random.default_rng(seed)
    direct = np.array([figures(*from_the_model(model, size, rng)) for _ in range(draws // 2)])
    parents = (-1, 0) if model == "walk" else (-1, -1)
    tied = maps.TiedMaps(latent_basis(size, 1.0), NOISE, parents, (STEP, STEP), (0, 1))
    recording = Recording(maps.PrivateMaps(size, PENALTY) if model == "published" else tied)
    (state, views), rows = from_the_model(model, size, rng), []
    for _ in range(draws):
        sampler = warped.WarpedMixture(views, recording, PRIOR, state.latent, 1)
        if model == "guided":
            sampler = GuidedMixture(views, recording, CHANCES, CENTRES[:, :size], WIDTHS[:, :size], PRIOR, state.latent)
        elif model == "curved":
            sampler = curved.sampler_of(views[0], state.latent)
            recording = Recording(sampler.mixture.maps)
            sampler = replace(sampler, mixture=replace(sampler.mixture, maps=recording))
        sampler.sweep(state, rng, warming_up=False)
        views = [
            drawn.basis.functions(latent) @ drawn.coefficients + drawn.noise * rng.normal(size=(len(latent), COLUMNS))
            for latent, drawn in zip(np.split(state.latent, len(views)), recording.last, strict=True)
        ]
        rows.append(figures(state, views))
    chain = np.array(rows)
    sizes = np.array([effective_size(column[None]) for column in chain.T])
    return (chain.mean(0) - direct.mean(0)) / np.sqrt(chain.var(0) / sizes + direct.var(0) / len(direct))


@contextmanager
def without_the_mixture_term() -> Iterator[None]:
    """A deliberate fault: the Hamiltonian move forgets the pull towards the cluster."""
    draw_clusters = warped.draw_clusters

    def faulty(*arguments: object) -> tuple[np.ndarray, np.ndarray]:
        means, precisions = draw_clusters(*arguments)
        return means, 0 * precisions

    with mock.patch.object(warped, "draw_clusters", faulty):
        yield


@contextmanager
def with_every_jump_taken() -> Iterator[None]:
    """A deliberate fault: the guided model's jump forgets the likelihood."""
    jump = GuidedMixture.jump

    def faulty(model: GuidedMixture, state: State, clusters: tuple, drawn: list, rng: np.random.Generator) -> None:
        jump(model, state, clusters, [replace(view_map, noise=1e9) for view_map in drawn], rng)

    with mock.patch.object(GuidedMixture, "jump", faulty):
        yield


def main() -> None:
    print(f"{'z scores':<34}" + "  ".join(FIGURES))
    for model, size, faulty in [
        ("guided", 2, False),
        ("guided", 3, False),
        ("anchored", 2, False),
        ("anchored", 3, False),
        ("walk", 2, False),
        ("published", 2, False),
        ("curved", 2, False),
        ("curved", 2, True),
        ("guided", 2, True),
        ("anchored", 2, True),
    ]:
        fault = with_every_jump_taken if model == "guided" else without_the_mixture_term
        with fault() if faulty else nullcontext():
            scores = z_scores(model, size, 10_000, seed=1)
        title = f"{model}, {size} axes" + (", a term dropped" if faulty else "")
        print(
            f"{title:<34}" + "  ".join(f"{score:>{len(name)}.1f}" for name, score in zip(FIGURES, scores, strict=True))
        )


if __name__ == "__main__":
    main()
