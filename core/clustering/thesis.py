"""The thesis's own models, set up for a problem. Their samplers are imported on first use, since they need Numba."""

from __future__ import annotations

import numpy as np

from homolog.core.clustering.problem import Problem
from homolog.core.clustering.state import Sampler

# The fewest and the most sweeps of an automatic warm-up.
# The warped mixture's likelihood levels off long before its clusters have drifted together and merged.
WARPED_WARM_UP = (300, 400)
LINEAR_WARM_UP = (40, 120)
# A start has this many times the expected number of clusters, since a merge is easier to find than a split.
SURPLUS = 2
# Enough for a curve that has been pulled straight to be one cluster.
CLASS_VARIANCE = 2 * 0.9**2
# With more noise than this, the first sweeps would shuffle the points that the start has sorted.
FIRST_NOISE = 0.1


def published_mixture(problem: Problem) -> Sampler:
    """A smooth surface has no classes that a start or a split could find, so it gets the plain sweep."""
    from homolog.core.clustering.maps import PrivateMaps
    from homolog.core.clustering.mixture import MixturePrior
    from homolog.core.clustering.published import TableMixture
    from homolog.core.clustering.warped import WarpedMixture, free_prior

    dimensions = problem.first_latent.shape[1]
    if problem.on_surfaces:
        maps = PrivateMaps(dimensions, problem.penalty)
        return WarpedMixture(problem.views, maps, free_prior(problem), problem.first_latent, problem.first_clusters)
    maps = PrivateMaps(dimensions, problem.penalty, FIRST_NOISE)
    # The axes share one total variance. Were a cluster as wide on each of many, one would take in all rows.
    width = np.sqrt(CLASS_VARIANCE / dimensions / problem.detail)
    prior = MixturePrior(width, 3 * dimensions, r=0.1, concentration=0.1)
    clusters = SURPLUS * problem.first_clusters
    return TableMixture(WarpedMixture(problem.views, maps, prior, problem.first_latent, clusters))


def linear_mixture(problem: Problem) -> Sampler:
    from homolog.core.clustering.linear import LinearMixture, noise_floor

    floor = noise_floor(problem.views, problem.first_clusters)
    return LinearMixture(problem.views, problem.first_latent, SURPLUS * problem.first_clusters, b=floor)


def fourier_view(view: np.ndarray, seed: int) -> np.ndarray:
    from homolog.core.clustering.linear import fourier_features

    return fourier_features(view, np.random.default_rng(seed))
