"""A chain of region samples, which can be run on from where it stopped."""

from __future__ import annotations

from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from homolog.core.base.caching import cached_property
from homolog.core.base.results import Result
from homolog.core.clustering.state import Sampler, State

THINNING = 2
TRACES = ("log likelihood", "regions", "acceptance")


@dataclass(frozen=True, eq=False, repr=False)
class Sample(Result):
    """Latent points (points, k) and their regions (points,). Region 0 stands for clusters too small to count."""

    latent: np.ndarray
    regions: np.ndarray

    @classmethod
    def of(cls, state: State) -> Sample:
        return cls(state.latent.astype(np.float32), state.partition.regions.astype(np.int32))

    def clusters(self, axes: tuple[int, int]) -> dict[int, tuple[float, np.ndarray, np.ndarray]]:
        """Each region's share of the points, and its mean and covariance on two latent axes."""
        regions, members, counts = np.unique(self.regions, return_inverse=True, return_counts=True)
        points = self.latent[:, axes].astype(float)
        belongs = np.eye(len(regions))[members].T
        means = belongs @ points / counts[:, None]
        offsets = points - means[members]
        scatters = np.tensordot(belongs, offsets[:, :, None] * offsets[:, None], 1)
        return {
            int(region): (count / len(points), mean, scatter / (count - 1) + 1e-6 * np.eye(2))
            for region, count, mean, scatter in zip(regions, counts, means, scatters, strict=True)
            if region > 0 and count > 2
        }


@dataclass(frozen=True, eq=False, repr=False)
class Chain(Result):
    """`traces` has a row for each sweep and a column for each of TRACES. `kept` are the samples after the warm-up."""

    state: State
    random_state: dict[str, Any]
    traces: np.ndarray
    kept: tuple[Sample, ...]

    @classmethod
    def start(cls, sampler: Sampler, smallest_region: int, rng: np.random.Generator) -> Chain:
        state = sampler.start(rng)
        state.partition.number_regions(smallest_region)
        return cls(state, dict(rng.bit_generator.state), np.zeros((0, len(TRACES))), ())

    @property
    def log_likelihood(self) -> float:
        return float(self.traces[-1, TRACES.index("log likelihood")])

    @cached_property
    def samples(self) -> tuple[Sample, ...]:
        """During the warm-up, the present state stands in."""
        return self.kept or (Sample.of(self.state),)

    def advanced(self, sampler: Sampler, smallest_region: int, sweeps: int, warm_up: int) -> Chain:
        """Samples are kept after `warm_up` sweeps in all. The result does not depend on how a run is cut into calls."""
        state = deepcopy(self.state)
        rng = np.random.default_rng()
        kept = list(self.kept)
        rows = []
        rng.bit_generator.state = self.random_state
        for sweep in range(len(self.traces) + 1, len(self.traces) + sweeps + 1):
            record = sampler.sweep(state, rng, warming_up=sweep <= warm_up)
            state.partition.number_regions(smallest_region)
            rows.append((record.log_likelihood, float(np.count_nonzero(state.partition.numbers)), record.acceptance))
            if sweep > warm_up and (sweep - warm_up) % THINNING == 0:
                kept.append(Sample.of(state))
        return Chain(
            state,
            dict(rng.bit_generator.state),
            np.vstack([self.traces, np.reshape(rows, (-1, len(TRACES)))]),
            tuple(kept),
        )
