"""The registry of region models. Their samplers are imported on first use, since they need Numba."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from homolog.core.clustering import thesis
from homolog.core.clustering.problem import Problem
from homolog.core.clustering.state import Sampler


@dataclass(frozen=True)
class Model:
    """An `anchored` model sees each point's matched place beside its descriptor.

    A `guided` one has its regions laid out beforehand, so that all its chains find the same and can be pooled.
    One that `climbs` to a peak, as EM does, has restarts for chains.
    `features` may transform a view, given the run's seed. `warm_up` has the fewest and the most sweeps of one.
    """

    title: str
    sampler: Callable[[Problem], Sampler]
    anchored: bool = False
    guided: bool = False
    climbs: bool = False
    features: Callable[[np.ndarray, int], np.ndarray] = lambda view, seed: view
    warm_up: tuple[int, int] = (40, 400)


def _free_mixture(problem: Problem) -> Sampler:
    from homolog.core.clustering.warped import WarpedMixture, free_prior, tied_maps

    if not problem.tied:
        return thesis.published_mixture(problem)
    return WarpedMixture(
        problem.views, tied_maps(problem), free_prior(problem), problem.first_latent, problem.first_clusters
    )


def _guided_mixture(problem: Problem) -> Sampler:
    """Tables have no geometry to lay regions out on."""
    from homolog.core.clustering.guided import guided_mixture

    return guided_mixture(problem) if problem.guide else _free_mixture(problem)


MODELS = {
    "guided": Model("Named regions", _guided_mixture, anchored=True, guided=True),
    "anchored": Model("Free mixture", _free_mixture, anchored=True),
    "published": Model("MV-WMM", thesis.published_mixture, warm_up=thesis.WARPED_WARM_UP),
    "ucm": Model("UCM", thesis.linear_mixture, climbs=True, warm_up=thesis.LINEAR_WARM_UP),
    "nl-ucm": Model(
        "NL-UCM", thesis.linear_mixture, climbs=True, features=thesis.fourier_view, warm_up=thesis.LINEAR_WARM_UP
    ),
}
