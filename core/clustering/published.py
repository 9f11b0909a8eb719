"""García's multiview warped mixture on tables: a start that keeps neighbours together, and split-merge moves."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from homolog.core.base.caching import cached_property
from homolog.core.clustering.alignment import aligned_scores
from homolog.core.clustering.embedding import neighbour_embedding
from homolog.core.clustering.partition import Partition
from homolog.core.clustering.split_merge import split_or_merge
from homolog.core.clustering.start import k_means
from homolog.core.clustering.state import Record, State
from homolog.core.clustering.warped import WarpedMixture

SPLIT_MERGES = 8


@dataclass(frozen=True, eq=False)
class TableMixture:
    """It has the posterior of `mixture`. A table's classes lie apart, so sweeps alone stay where they start."""

    mixture: WarpedMixture

    @cached_property
    def _scores(self) -> np.ndarray:
        return aligned_scores(self.mixture.views)

    def start(self, rng: np.random.Generator) -> State:
        """Any axes after the second keep their principal components."""
        latent = self.mixture.first_latent.copy()
        latent[:, :2] = neighbour_embedding(self._scores, min(latent.shape[1], 2), rng)
        labels = k_means(latent[:, :2], self.mixture.first_clusters, rng)
        return State(latent, Partition.of(labels), self.mixture.maps.first_hyperparameters(self.mixture.views))

    def sweep(self, state: State, rng: np.random.Generator, *, warming_up: bool) -> Record:
        for _ in range(SPLIT_MERGES):
            split_or_merge(state.latent, state.partition, self.mixture.prior, rng)
        return self.mixture.sweep(state, rng, warming_up=warming_up)
