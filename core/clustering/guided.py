"""The guided mixture: a fixed set of regions, with a prior on each point's label and on each region's latent place."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from homolog.core.base.caching import cached_property
from homolog.core.base.compiled import kernel
from homolog.core.clustering.guide import in_dimensions
from homolog.core.clustering.kernels import REACH, jumps
from homolog.core.clustering.maps import Maps, ViewMap
from homolog.core.clustering.mixture import MixturePrior, draw_clusters
from homolog.core.clustering.partition import Partition
from homolog.core.clustering.problem import Problem
from homolog.core.clustering.state import Record, State
from homolog.core.clustering.warped import by_view, move_all_points, tied_maps

# A region's standard deviation over the size of its cell: that of points which fill the cell evenly.
FILL = 0.29
# What the prior on a region's mean and spread is worth, in points.
PRIOR_POINTS = 300.0
# With less noise on the features, the map goes on bending itself to the descriptors' detail for hundreds of sweeps.
GUIDED_NOISE = 0.33
# Longer steps are refused wherever the map happens to bend, which changes slowly and sets the chains apart.
GUIDED_ACCEPTANCE = 0.9
# Means (regions, k) and precisions (regions, k, k).
Clusters = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class GuidedMixture:
    """Point i is of region k with the prior probability `chances[i, k]`.

    A region's mean and precision are Gauss-Wishart about its `centres` and `widths` (regions, k), with the `prior` in
    units of those widths.
    """

    views: list[np.ndarray]
    maps: Maps
    chances: np.ndarray
    centres: np.ndarray
    widths: np.ndarray
    prior: MixturePrior
    first_latent: np.ndarray

    def start(self, rng: np.random.Generator) -> State:
        """Each chain has labels of its own from the prior, and its points strewn about their first places."""
        labels = self._prior_labels(rng)
        latent = self.first_latent + 0.3 * self.widths[labels] * rng.normal(size=self.first_latent.shape)
        count = len(self.centres)
        partition = Partition(labels, np.arange(count) + 1, count)
        return State(latent.clip(-0.99 * REACH, 0.99 * REACH), partition, self.maps.first_hyperparameters(self.views))

    def sweep(self, state: State, rng: np.random.Generator, *, warming_up: bool) -> Record:
        maps = self.maps.draw(by_view(state.latent, self.views), self.views, state.parameters, rng)
        clusters = self.draw_clusters(state, rng)
        self.draw_labels(state, clusters, rng)
        self.jump(state, clusters, maps, rng)
        return move_all_points(state, self.views, maps, clusters, rng, warming_up=warming_up, target=GUIDED_ACCEPTANCE)

    def draw_clusters(self, state: State, rng: np.random.Generator) -> Clusters:
        labels = state.partition.slots
        standard = (state.latent - self.centres.take(labels, 0)) / self.widths.take(labels, 0)
        means, precisions = draw_clusters(standard, labels, self.prior, rng, len(self.centres))
        return self.centres + self.widths * means, precisions / (self.widths[:, :, None] * self.widths[:, None])

    def draw_labels(self, state: State, clusters: Clusters, rng: np.random.Generator) -> None:
        """Gibbs. Given the regions' means and precisions, the labels are independent."""
        log_heights = np.linalg.slogdet(clusters[1])[1] / 2
        state.partition.slots[:] = self._labels(state.latent, clusters, log_heights, rng)

    def _prior_labels(self, rng: np.random.Generator) -> np.ndarray:
        count = len(self.centres)
        no_axes = np.empty((count, 0)), np.empty((count, 0, 0))
        return self._labels(np.empty((len(self.chances), 0)), no_axes, np.zeros(count), rng)

    def _labels(
        self, latent: np.ndarray, clusters: Clusters, log_heights: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        starts, regions, log_chances = self._possible
        labels = np.empty(len(latent), np.int64)
        weights = log_chances + log_heights.take(regions)
        _draw_labels(latent, *clusters, starts, regions, weights, rng.random(len(latent)), labels)
        return labels

    @cached_property
    def _possible(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each point's start in the list of the few regions that it may be of, that list, and their log priors."""
        points, regions = np.nonzero(self.chances)
        starts = np.searchsorted(points, np.arange(len(self.chances) + 1))
        return starts, regions.copy(), np.log(self.chances[points, regions])

    def jump(self, state: State, clusters: Clusters, maps: list[ViewMap], rng: np.random.Generator) -> None:
        """A label and a latent place together, which crosses the chart's seam as neither can alone.

        Both are proposed from their prior, so the ratio is that of the likelihoods.
        """
        means, precisions = clusters
        labels = self._prior_labels(rng)
        roots = np.linalg.cholesky(np.linalg.inv(precisions))
        offsets = np.einsum("nab,nb->na", roots.take(labels, 0), rng.normal(size=state.latent.shape))
        places = means.take(labels, 0) + offsets
        by_point = state.latent, state.partition.slots, places, labels, -rng.exponential(size=len(labels))
        for view, view_map, latent, *proposals in zip(
            self.views, maps, *(by_view(values, self.views) for values in by_point), strict=True
        ):
            jumps(latent, view, *view_map.for_kernels, *proposals, np.empty(latent.shape[1] + view.shape[1]))


@kernel()
def _draw_labels(
    latent: np.ndarray,
    means: np.ndarray,
    precisions: np.ndarray,
    starts: np.ndarray,
    regions: np.ndarray,
    weights: np.ndarray,
    uniforms: np.ndarray,
    labels: np.ndarray,
) -> None:
    """`weights` start as the logarithms of the possible regions' weights at their own means, and are used up."""
    for i in range(len(latent)):
        top = -np.inf
        for choice in range(starts[i], starts[i + 1]):
            region = regions[choice]
            for a in range(latent.shape[1]):
                for b in range(latent.shape[1]):
                    offsets = (latent[i, a] - means[region, a]) * (latent[i, b] - means[region, b])
                    weights[choice] -= precisions[region, a, b] * offsets / 2
            if weights[choice] > top:
                top = weights[choice]
        total = 0.0
        for choice in range(starts[i], starts[i + 1]):
            total += np.exp(weights[choice] - top)
            weights[choice] = total
        drawn = starts[i]
        while weights[drawn] < uniforms[i] * total:
            drawn += 1
        labels[i] = regions[drawn]


def guided_mixture(problem: Problem) -> GuidedMixture:
    guide = problem.guide
    assert guide is not None
    size = problem.first_latent.shape[1]
    centres = in_dimensions(guide.key.centres, size, 0.0)
    widths = FILL * in_dimensions(guide.key.sizes, size, 1.0)
    prior = MixturePrior(width=1.0, degrees_of_freedom=PRIOR_POINTS + size, r=PRIOR_POINTS)
    chances = guide.chances.astype(float)
    return GuidedMixture(
        problem.views, tied_maps(problem, GUIDED_NOISE), chances, centres, widths, prior, problem.first_latent
    )
