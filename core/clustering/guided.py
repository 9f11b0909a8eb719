"""The guided mixture: a fixed set of regions, with a prior on each point's label and on each region's latent place."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from homolog.core.caching import cached_property
from homolog.core.clustering.guide import in_dimensions
from homolog.core.clustering.kernels import REACH, expand
from homolog.core.clustering.maps import Maps, ViewMap
from homolog.core.clustering.mixture import MixturePrior, draw_clusters
from homolog.core.clustering.partition import Partition
from homolog.core.clustering.problem import Problem
from homolog.core.clustering.state import Record, State
from homolog.core.clustering.warped import move_all_points, tied_maps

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
        labels = self._draw_labels(0.0, rng)
        latent = self.first_latent + 0.3 * self.widths[labels] * rng.normal(size=self.first_latent.shape)
        count = len(self.centres)
        partition = Partition(labels, np.arange(count) + 1, count)
        return State(latent.clip(-0.99 * REACH, 0.99 * REACH), partition, self.maps.first_hyperparameters(self.views))

    def sweep(self, state: State, rng: np.random.Generator, *, warming_up: bool) -> Record:
        maps = self.maps.draw(self._by_view(state.latent), self.views, state.parameters, rng)
        clusters = self.draw_clusters(state, rng)
        self.draw_labels(state, clusters, rng)
        self.jump(state, clusters, maps, rng)
        return move_all_points(state, self.views, maps, clusters, rng, warming_up=warming_up, target=GUIDED_ACCEPTANCE)

    def _by_view(self, latent: np.ndarray) -> list[np.ndarray]:
        return np.split(latent, np.cumsum([len(view) for view in self.views])[:-1])

    def draw_clusters(self, state: State, rng: np.random.Generator) -> Clusters:
        labels = state.partition.slots
        standard = (state.latent - self.centres[labels]) / self.widths[labels]
        means, precisions = draw_clusters(standard, labels, self.prior, rng, len(self.centres))
        return self.centres + self.widths * means, precisions / (self.widths[:, :, None] * self.widths[:, None])

    def draw_labels(self, state: State, clusters: Clusters, rng: np.random.Generator) -> None:
        """Gibbs. Given the regions' means and precisions, the labels are independent."""
        means, precisions = clusters
        roots = np.linalg.cholesky(precisions)
        # Most regions are out of the question for any one point.
        points, regions = self._possible
        whitened = np.einsum("na,nab->nb", state.latent[points] - means[regions], roots[regions])
        log_heights = np.log(np.diagonal(roots, axis1=1, axis2=2)).sum(1)
        log_weights = log_heights[regions] - np.einsum("na,na->n", whitened, whitened) / 2
        state.partition.slots[:] = self._draw_labels(log_weights, rng)

    @cached_property
    def _possible(self) -> tuple[np.ndarray, ...]:
        """The points and the regions of all pairs that the prior allows, point by point."""
        return np.nonzero(self.chances)

    def _draw_labels(self, log_weights: np.ndarray | float, rng: np.random.Generator) -> np.ndarray:
        """From the prior times these weights of the possible pairs, by taking the largest with Gumbel noise added."""
        points, regions = self._possible
        scores = np.full(self.chances.shape, -np.inf)
        scores[points, regions] = np.log(self.chances[points, regions]) + log_weights + rng.gumbel(size=len(points))
        return scores.argmax(1)

    def jump(self, state: State, clusters: Clusters, maps: list[ViewMap], rng: np.random.Generator) -> None:
        """A label and a latent place together, which crosses the chart's seam as neither can alone.

        Both are proposed from their prior, so the ratio is that of the likelihoods.
        """
        means, precisions = clusters
        labels = self._draw_labels(0.0, rng)
        roots = np.linalg.cholesky(np.linalg.inv(precisions))
        places = means[labels] + np.einsum("nab,nb->na", roots[labels], rng.normal(size=state.latent.shape))
        taken = -rng.exponential(size=len(labels)) < self._misfits(state.latent, maps) - self._misfits(places, maps)
        state.latent[taken] = places[taken]
        state.partition.slots[taken] = labels[taken]

    def _misfits(self, latent: np.ndarray, maps: list[ViewMap]) -> np.ndarray:
        """Minus each point's log likelihood, up to a constant. Splines allow no place off their grid."""
        found = []
        for own, view, view_map in zip(self._by_view(latent), self.views, maps, strict=True):
            residuals = (view - expand(own, view_map.basis.waves, view_map.coefficients)) / view_map.noise
            off_grid = (np.abs(own) >= REACH).any(1) & (len(view_map.basis.waves) == 0)
            found.append(np.where(off_grid, np.inf, np.einsum("nd,nd->n", residuals, residuals) / 2))
        return np.concatenate(found)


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
