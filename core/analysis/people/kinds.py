"""Whether people fall into clusters: by the warped mixture's samples, and by the Riemannian mixture beside it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from homolog.core.base.results import Result
from homolog.core.clustering.indices import partition_indices
from homolog.core.stats.mixture import Clusters, find_clusters

# A cluster counts if it has this share of the people, and this many.
LEAST_SHARE = 0.08
FEWEST = 4
# There are clusters if this share of the samples has several, and the two mixtures agree by this adjusted Rand index.
CREDIBLE = 0.9
LEAST_AGREEMENT = 0.5
# The typical sample is chosen by the pairs of so many people.
MOST_COMPARED = 300
# The SD of a mode in Kendall's shape space is of this order, in radians.
RADIANS = 0.03


@dataclass(frozen=True, eq=False, repr=False)
class Kinds(Result):
    """`samples` (samples, people) number each person's cluster. `labels` are those of the typical one, from 1 for its
    largest, and 0 for those too small to count. `probability` is the share of the samples with several that count.
    """

    samples: np.ndarray
    labels: np.ndarray
    probability: float
    riemannian: Clusters

    @property
    def count(self) -> int:
        return int(self.labels.max())

    @property
    def riemannian_count(self) -> int:
        return int(np.sum(self.riemannian.sizes >= _fewest(len(self.labels))))

    @property
    def agreement(self) -> float:
        return partition_indices(self.labels, self.riemannian.labels)["adjusted Rand"]

    @property
    def found(self) -> bool:
        several = min(self.count, self.riemannian_count) > 1
        return several and self.probability >= CREDIBLE and self.agreement >= LEAST_AGREEMENT

    def shared_with(self, person: int) -> np.ndarray:
        """For each person, the share of the samples in which they are in this one's cluster."""
        return (self.samples == self.samples[:, [person]]).mean(0)


def _fewest(people: int) -> float:
    return max(FEWEST, LEAST_SHARE * people)


def kinds_of(samples: np.ndarray, features: np.ndarray, rng: np.random.Generator) -> Kinds:
    """The typical sample is Dahl's: the closest to how often each two share a cluster."""
    fewest = _fewest(samples.shape[1])
    probability = float(np.mean([np.sum(np.bincount(sample) >= fewest) > 1 for sample in samples]))
    some = samples[:, rng.permutation(samples.shape[1])[:MOST_COMPARED]]
    together = some[:, :, None] == some[:, None]
    shares = together.mean(0)
    typical = samples[np.argmin([np.sum((pairs - shares) ** 2) for pairs in together])]
    sizes = np.bincount(typical)
    ranks = 1 + np.argsort(np.argsort(-sizes, kind="stable"))
    labels = np.where(sizes >= fewest, ranks, 0)[typical]
    return Kinds(samples, labels, probability, find_clusters(RADIANS * features, 0, rng))
