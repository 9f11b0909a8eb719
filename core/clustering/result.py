"""The regions of some views, and the sampling that goes on to find them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from homolog.core.anatomy.layout import RegionKey
from homolog.core.base.errors import expect_index
from homolog.core.base.progress import Progress
from homolog.core.base.results import Result
from homolog.core.base.threads import one_blas_thread
from homolog.core.clustering.chain import THINNING, TRACES, Chain, Sample
from homolog.core.clustering.diagnostics import effective_size, r_hat
from homolog.core.clustering.models import MODELS
from homolog.core.clustering.points import RegionMap, RegionModel
from homolog.core.clustering.settings import ClusteringSettings

# Chains run in blocks of about this many points times sweeps. A run can be shown, saved or stopped between blocks.
BLOCK = 16_000
MIXED_R_HAT = 1.1
# An automatic warm-up is judged after every so many sweeps, and ends once its second half has this R-hat.
JUDGED_EVERY = 20
SETTLED_R_HAT = 1.05


@dataclass(frozen=True, eq=False, repr=False)
class Clustering(Result):
    """Chains of region samples. A guided model pools them. In a free mixture each has regions of its own.

    `descriptors` holds, for each shape, the values (vertices, columns) of each descriptor by name.
    `warm_up` counts the sweeps before the samples, and is 0 until the chains have settled. Format 1 had 40.
    """

    model: RegionModel
    chains: tuple[Chain, ...]
    descriptors: tuple[dict[str, np.ndarray], ...]
    warm_up: int = 40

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
        return cls(model, chains, tuple(descriptors), settings.warm_up)

    @property
    def sweeps(self) -> int:
        return len(self.chains[0].traces)

    def has_samples(self, count: int) -> bool:
        return len(self.chains[0].kept) >= count

    @property
    def best_chain(self) -> int:
        return int(np.argmax([chain.log_likelihood for chain in self.chains]))

    def regions(self, chain: int = 0) -> list[RegionMap]:
        """For each view, the most probable region of each vertex: over all chains if they are pooled, else in one."""
        samples = self.samples(chain)
        if samples[-1] not in self._summaries:
            self._summaries[samples[-1]] = self.model.summary(samples)
        return self._summaries[samples[-1]]

    def samples(self, chain: int = 0) -> tuple[Sample, ...]:
        """Those of one chain or, if they are pooled, those of all in turn."""
        expect_index("chain", chain, len(self.chains))
        return self._pooled_samples if self.pooled else self.chains[chain].samples

    @cached_property
    def _pooled_samples(self) -> tuple[Sample, ...]:
        return tuple(
            sample for sweep in zip(*(chain.samples for chain in self.chains), strict=True) for sample in sweep
        )

    @cached_property
    def _summaries(self) -> dict[Sample, list[RegionMap]]:
        return {}

    @property
    def key(self) -> RegionKey | None:
        """The names and latent places of a guided model's regions."""
        return self.model.guide.key if self.model.guide else None

    def diagnostics(self) -> dict[str, tuple[float, float]]:
        """R-hat and effective sample size of each trace after the warm-up. NaN where they cannot be judged."""
        traces = np.array([chain.traces[self.warm_up or self.sweeps :] for chain in self.chains])
        return {name: (r_hat(traces[..., row]), effective_size(traces[..., row])) for row, name in enumerate(TRACES)}

    @property
    def unmixed(self) -> bool:
        return any(value > MIXED_R_HAT for value, _ in self.diagnostics().values())

    def sampled(self, settings: ClusteringSettings, times: Sequence[float], progress: Progress) -> Iterator[Clustering]:
        """The clustering as it grows, until each chain has the samples that the settings ask for."""
        model = self.model
        sampler = model.sampler(settings, times)
        sweep_cost = 1 if model.tied and settings.dimensions == 2 else 4
        block = max(BLOCK // max(len(model.first_latent), 1000) // sweep_cost, 1)
        fewest, most = MODELS[settings.model].warm_up
        now = self
        done = 0.0
        while not now.has_samples(settings.samples):
            # Until the warm-up has ended, it is taken to last to the next time that it is judged.
            warm_up = now.warm_up or max((now.sweeps // JUDGED_EVERY + 1) * JUDGED_EVERY, fewest)
            total = warm_up + THINNING * settings.samples
            done = max(done, (now.sweeps - self.sweeps) / (total - self.sweeps))
            progress.at("Sampling the regions", done)
            sweeps = min(block, (total if now.sweeps >= warm_up else warm_up) - now.sweeps)
            advance = partial(
                Chain.advanced, sampler=sampler, smallest_region=model.smallest_region, sweeps=sweeps, warm_up=warm_up
            )
            with one_blas_thread():
                now = replace(now, chains=tuple(progress.map(advance, now.chains)))
            if now.sweeps == warm_up and not now.warm_up and (warm_up >= most or now._has_settled()):
                now = replace(now, warm_up=warm_up)
            if now.sweeps == warm_up and now.pooled:
                now = now._with_one_step_size()
            yield now

    def _with_one_step_size(self) -> Clustering:
        """Pooled chains are then copies of one sampler, and can be held against each other in everything."""
        step_size = float(np.mean([chain.state.step_size for chain in self.chains]))
        chains = tuple(replace(chain, state=replace(chain.state, step_size=step_size)) for chain in self.chains)
        return replace(self, chains=chains)

    def _has_settled(self) -> bool:
        """Chains that are pooled must agree. Others may each keep a level of its own, as long as it does not drift."""
        recent = np.array([chain.traces[self.sweeps // 2 :, TRACES.index("log likelihood")] for chain in self.chains])
        if not self.pooled:
            recent -= recent.mean(1, keepdims=True)
        # One chain is held against itself, half by half.
        return not r_hat(np.vstack([recent, recent]) if len(recent) == 1 else recent) > SETTLED_R_HAT

    @property
    def pooled(self) -> bool:
        return self.model.guide is not None
