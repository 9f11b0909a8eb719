"""The thesis's own models, set up for a problem. Their samplers are imported on first use, since they need Numba."""

from __future__ import annotations

import numpy as np

from homolog.core.clustering.problem import Problem
from homolog.core.clustering.state import Sampler

# The fewest and the most sweeps of an automatic warm-up.
WARPED_WARM_UP = (40, 400)
LINEAR_WARM_UP = (40, 400)


def published_mixture(problem: Problem) -> Sampler:
    from homolog.core.clustering.maps import PrivateMaps
    from homolog.core.clustering.warped import WarpedMixture, free_prior

    maps = PrivateMaps(problem.first_latent.shape[1], problem.penalty)
    return WarpedMixture(problem.views, maps, free_prior(problem), problem.first_latent, problem.first_clusters)


def linear_mixture(problem: Problem) -> Sampler:
    from homolog.core.clustering.linear import LinearMixture, noise_floor

    clusters = problem.first_clusters
    return LinearMixture(problem.views, problem.first_latent, clusters, b=noise_floor(problem.views, clusters))


def fourier_view(view: np.ndarray, seed: int) -> np.ndarray:
    """Views of one width get the same frequencies."""
    from homolog.core.clustering.linear import fourier_features

    return fourier_features(view, np.random.default_rng(seed))
