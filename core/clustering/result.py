"""The regions of some views, and the sampling that goes on to find them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from homolog.core.clustering.chain import TRACES, WARM_UP, Chain, sweeps_for
from homolog.core.clustering.diagnostics import effective_size, r_hat
from homolog.core.clustering.points import RegionMap, RegionModel
from homolog.core.clustering.settings import ClusteringSettings
from homolog.core.errors import expect_index
from homolog.core.progress import Progress
from homolog.core.results import Result

# Chains run in blocks of about this many points times sweeps. A run can be shown, saved or stopped between blocks.
BLOCK = 16_000
MIXED_R_HAT = 1.05


@dataclass(frozen=True, eq=False, repr=False)
class Clustering(Result):
    """Chains of region samples. Many partitions of a smooth surface are equally good, so each chain has its own.

    `descriptors` holds, for each shape, the values (vertices, columns) of each descriptor by name.
    """

    model: RegionModel
    chains: tuple[Chain, ...]
    descriptors: tuple[dict[str, np.ndarray], ...]

    @classmethod
    def started(
        cls,
        model: RegionModel,
        descriptors: Sequence[dict[str, np.ndarray]],
        settings: ClusteringSettings,
        times: Sequence[float],
        streams_used: int,
    ) -> Clustering:
        """The chains take the seed's next random streams, after those that registration used."""
        sampler = model.sampler(settings, times)
        seeds = np.random.SeedSequence(settings.seed, n_children_spawned=streams_used).spawn(settings.chains)
        chains = tuple(Chain.start(sampler, model.smallest_region, np.random.default_rng(seed)) for seed in seeds)
        return cls(model, chains, tuple(descriptors))

    @property
    def sweeps(self) -> int:
        return len(self.chains[0].traces)

    @property
    def best_chain(self) -> int:
        return int(np.argmax([chain.log_likelihood for chain in self.chains]))

    def regions(self, chain: int = 0) -> list[RegionMap]:
        """For each view, the most probable region of each vertex within one chain."""
        expect_index("chain", chain, len(self.chains))
        return self.model.summary(self.chains[chain])

    def diagnostics(self) -> dict[str, tuple[float, float]]:
        """R-hat and effective sample size of each trace after the warm-up. NaN where they cannot be judged."""
        traces = np.array([chain.traces[WARM_UP:] for chain in self.chains])
        return {name: (r_hat(traces[..., row]), effective_size(traces[..., row])) for row, name in enumerate(TRACES)}

    @property
    def unmixed(self) -> bool:
        return any(value > MIXED_R_HAT for value, _ in self.diagnostics().values())

    def sampled(self, settings: ClusteringSettings, times: Sequence[float], progress: Progress) -> Iterator[Clustering]:
        """The clustering as it grows, until each chain has the samples that the settings ask for."""
        model = self.model
        sampler = model.sampler(settings, times)
        total = sweeps_for(settings.samples)
        sweep_cost = 1 if model.tied and settings.dimensions == 2 else 4
        block = max(BLOCK // max(len(model.first_latent), 1000) // sweep_cost, 1)
        chains = self.chains
        for done in range(self.sweeps, total, block):
            progress.at("Sampling the regions", (done - self.sweeps) / (total - self.sweeps))
            sweeps = min(block, total - done)
            advance = partial(Chain.advanced, sampler=sampler, smallest_region=model.smallest_region, sweeps=sweeps)
            with threadpool_limits(1):
                chains = tuple(progress.map(advance, chains))
            yield replace(self, chains=chains)
