"""What the user can choose about clustering."""

from __future__ import annotations

from dataclasses import dataclass

from homolog.core.base.options import Seeded, option
from homolog.core.clustering.models import MODELS

DESCRIPTORS = {"sihks": "SI-HKS", "hks": "HKS", "lbo": "Laplace-Beltrami", "features": "The shapes' own features"}


@dataclass(frozen=True, kw_only=True)
class ClusteringSettings(Seeded):
    model: str = option(
        "guided",
        "Model",
        "The region model: guided by anatomy, anchored to the matches alone, or one of those published.",
        choices=MODELS,
    )
    descriptor: str = option("sihks", "Descriptor", "The intrinsic feature of each point.", choices=DESCRIPTORS)
    detail: float = option(
        1.0,
        "Detail",
        "Steers the number of regions, about in proportion. It does not affect the matches.",
        limits=(0.25, 4),
    )
    dimensions: int = option(2, "Latent axes", "The dimension of the latent space.", limits=(1, 64))
    chains: int = option(4, "Chains", "Independent runs of the region sampler.", limits=(1, 16))
    samples: int = option(40, "Samples", "The samples that are kept from each chain.", limits=(1, 5000))
    warm_up: int = option(
        0,
        "Warm-up",
        "The sweeps before any sample is kept. With 0, they go on until the chains have settled.",
        limits=(0, 100_000),
    )
    penalty: float = option(0.25, "Penalty λ", "The published model's penalty on its weights.", limits=(1e-4, 1000))
