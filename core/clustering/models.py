"""The registry of region models. Their samplers are imported on first use, since they need Numba."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from homolog.core.clustering.state import Sampler

NOISE = 0.12
# The private map's amplitude, and that of a year's step in a series of visits.
PRIVATE = 0.05
REGION_WIDTH = 0.27
FIRST_REGIONS = 20
# A table's classes are few and of any width, where a surface is tiled by many of one width.
CLASS_WIDTH = 0.6
FIRST_CLASSES = 6


@dataclass(frozen=True, eq=False)
class Problem:
    """What a sampler works on: each view's features (points, columns), and the pooled points' first latent places.

    The views are `tied` if their columns mean the same. `times` are those of the views, if they are visits.
    """

    views: list[np.ndarray]
    first_latent: np.ndarray
    tied: bool
    on_surfaces: bool
    times: Sequence[float]
    detail: float
    penalty: float

    @property
    def first_clusters(self) -> int:
        return max(round((FIRST_REGIONS if self.on_surfaces else FIRST_CLASSES) * self.detail), 2)


@dataclass(frozen=True)
class Model:
    """An `anchored` model sees each point's matched place beside its descriptor.

    One that `climbs` to a peak, as EM does, has restarts for chains.
    `features` may transform a view, given the run's seed.
    """

    title: str
    sampler: Callable[[Problem], Sampler]
    anchored: bool = False
    climbs: bool = False
    features: Callable[[np.ndarray, int], np.ndarray] = lambda view, seed: view


def _warped_mixture(problem: Problem) -> Sampler:
    from homolog.core.clustering.basis import latent_basis
    from homolog.core.clustering.maps import Maps, PrivateMaps, TiedMaps
    from homolog.core.clustering.mixture import MixturePrior
    from homolog.core.clustering.warped import WarpedMixture

    size = problem.first_latent.shape[1]
    maps: Maps = PrivateMaps(size, problem.penalty)
    if problem.tied:
        order = list(range(len(problem.views)))
        parents = [-1] * len(order)
        steps = [PRIVATE] * len(order)
        if times := problem.times:
            order.sort(key=times.__getitem__)
            for earlier, later in pairwise(order):
                parents[later] = earlier
                steps[later] = PRIVATE * np.sqrt(times[later] - times[earlier])
        maps = TiedMaps(latent_basis(size, 1.0), NOISE, tuple(parents), tuple(steps), tuple(order))
    width, degrees_of_freedom = (REGION_WIDTH, 28) if problem.on_surfaces else (CLASS_WIDTH, 4)
    prior = MixturePrior(width / np.sqrt(problem.detail), degrees_of_freedom + size)
    return WarpedMixture(problem.views, maps, prior, problem.first_latent, problem.first_clusters)


def _linear_mixture(problem: Problem) -> Sampler:
    from homolog.core.clustering.linear import LinearMixture, noise_floor

    clusters = problem.first_clusters
    return LinearMixture(problem.views, problem.first_latent, clusters, b=noise_floor(problem.views, clusters))


def _fourier_features(view: np.ndarray, seed: int) -> np.ndarray:
    """Views of one width get the same frequencies."""
    from homolog.core.clustering.linear import fourier_features

    return fourier_features(view, np.random.default_rng(seed))


MODELS = {
    "anchored": Model("Anchored", _warped_mixture, anchored=True),
    "published": Model("MV-WMM", _warped_mixture),
    "ucm": Model("UCM", _linear_mixture, climbs=True),
    "nl-ucm": Model("NL-UCM", _linear_mixture, climbs=True, features=_fourier_features),
}
