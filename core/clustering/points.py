"""The region model of a run: its points and their features, and the way back from points to vertices."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from homolog.core.base.compiled import kernel
from homolog.core.base.results import Result
from homolog.core.clustering.chain import Sample
from homolog.core.clustering.guide import Guide
from homolog.core.clustering.models import MODELS
from homolog.core.clustering.problem import Problem
from homolog.core.clustering.settings import ClusteringSettings
from homolog.core.clustering.state import Sampler

SMALLEST_REGION = 0.006
# The samples of a guided model take this many posterior draws of the warp in turn.
WARP_DRAWS = 32


@dataclass(frozen=True, eq=False, repr=False)
class RegionMap(Result):
    """Per vertex, or per row of a table: the most probable region and its probability."""

    regions: np.ndarray
    probability: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class RegionModel(Result):
    """`features` are per view. Each point stands at one of `vertices`.

    `interpolation_matrices` lead from the pooled points to the vertices of each view.

    `tied` says that the views' columns mean the same, so that they share a map.

    A guided model has its `guide`, and for each shape `slides` (draws, vertices): under each draw of the warp, the
    vertex whose region each vertex takes.
    """

    features: tuple[np.ndarray, ...]
    vertices: tuple[np.ndarray, ...]
    interpolation_matrices: tuple[sparse.csr_array, ...]
    first_latent: np.ndarray
    tied: bool
    on_surfaces: bool
    guide: Guide | None = None
    slides: tuple[np.ndarray, ...] = ()
    # By the last sample of a series: each view's counts (vertices, regions).
    _counts: WeakKeyDictionary[Sample, list[np.ndarray]] = field(default_factory=WeakKeyDictionary, init=False)

    @property
    def owners(self) -> np.ndarray:
        """The view of each pooled point."""
        return np.repeat(np.arange(len(self.features)), [len(view) for view in self.features])

    @property
    def smallest_region(self) -> int:
        return max(round(SMALLEST_REGION * len(self.first_latent)), 3) if self.on_surfaces else 1

    def sampler(self, settings: ClusteringSettings, times: Sequence[float]) -> Sampler:
        """`times` are those of the visits, if the views are visits."""
        problem = Problem(
            views=list(self.features),
            first_latent=self.first_latent,
            tied=self.tied,
            on_surfaces=self.on_surfaces,
            times=times,
            detail=settings.detail,
            penalty=settings.penalty,
            guide=self.guide,
        )
        return MODELS[settings.model].sampler(problem)

    def regions(self, sample: Sample, view: int, number: int | None = None) -> np.ndarray:
        """Each vertex takes the region that has most weight among the points around it.

        With the sample's `number` in its series, the borders lie where that one's draw of the warp has them.
        """
        matrix = self.interpolation_matrices[view]
        # Clusters too small to count have no vote. Where nothing else has one, the largest region is taken.
        largest = int(np.bincount(sample.regions, sample.regions > 0).argmax())
        regions = np.full(matrix.shape[0], largest, np.int32)
        votes = np.zeros(sample.regions.max() + 1, np.float32)
        _vote(matrix.indptr, matrix.indices, matrix.data, sample.regions, votes, regions)
        if number is None or not self.slides or view == 0:
            return regions
        return regions[self.slides[view][number % WARP_DRAWS]]

    def summary(self, samples: Sequence[Sample]) -> list[RegionMap]:
        counts = self._counted(samples)
        return [RegionMap(votes.argmax(1).astype(np.int32), votes.max(1) / len(samples)) for votes in counts]

    def _counted(self, samples: Sequence[Sample]) -> list[np.ndarray]:
        """A run asks again and again as it grows, so the count goes on from where it last stood."""
        room = max(int(sample.regions.max()) for sample in samples) + 1
        counts = [np.zeros((matrix.shape[0], room), np.uint32) for matrix in self.interpolation_matrices]
        done = 0
        for number in reversed(range(len(samples))):
            if (earlier := self._counts.pop(samples[number], None)) is not None:
                done = number + 1
                for votes, before in zip(counts, earlier, strict=True):
                    votes[:, : before.shape[1]] = before
                break
        for number in range(done, len(samples)):
            for view, votes in enumerate(counts):
                votes[np.arange(len(votes)), self.regions(samples[number], view, number)] += 1
        self._counts[samples[-1]] = counts
        return counts


@kernel()
def _vote(
    starts: np.ndarray,
    points: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    votes: np.ndarray,
    regions: np.ndarray,
) -> None:
    for vertex in range(len(regions)):
        most = np.float32(0)
        for entry in range(starts[vertex], starts[vertex + 1]):
            label = labels[np.uint32(points[entry])]
            votes[np.uint32(label)] += weights[entry]
            if label > 0 and votes[np.uint32(label)] > most:
                most = votes[np.uint32(label)]
                regions[vertex] = label
                # The weights sum to one.
                if most > 0.5:
                    break
        for label in range(len(votes)):
            votes[label] = 0
