"""What the user can choose about a run."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, get_args

from homolog.core.analysis.change.repeatability import Repeatability
from homolog.core.errors import InputError
from homolog.core.geometry.descriptors import Descriptor

Model = Literal["anchored", "published", "ucm", "nl-ucm"]
MODEL_TITLES: dict[Model, str] = {
    "anchored": "Anchored",
    "published": "MV-WMM",
    "ucm": "UCM",
    "nl-ucm": "NL-UCM",
}
RANGES = {
    "detail": (0.25, 4),
    "dimensions": (1, 64),
    "chains": (1, 16),
    "samples": (1, 5000),
    "seed": (0, 2**31 - 1),
    "penalty": (1e-4, 1000),
}


@dataclass(frozen=True)
class Settings:
    """`detail` steers the number of regions, about in proportion. `dimensions` is that of the latent space.

    `samples` are kept from each of the `chains`. `penalty` is the published model's λ on its weights.
    `mirror` reflects every shape that is not known to be on the reference's side. Left at None, it is asked for
    when a left structure meets a right one.
    """

    model: Model = "anchored"
    descriptor: Descriptor = "sihks"
    detail: float = 1.0
    dimensions: int = 2
    chains: int = 4
    samples: int = 40
    seed: int = 0
    penalty: float = 0.25
    mirror: bool | None = None
    repeatability: Repeatability = field(default_factory=Repeatability)

    @property
    def is_linear(self) -> bool:
        return self.model in ("ucm", "nl-ucm")

    def __post_init__(self) -> None:
        for name, (low, high) in RANGES.items():
            if not low <= getattr(self, name) <= high:
                raise InputError(name, f"{getattr(self, name)} is out of range", f"Choose from {low} to {high}")
        for name, choices in (("model", get_args(Model)), ("descriptor", get_args(Descriptor))):
            if getattr(self, name) not in choices:
                raise InputError(name, f'there is no "{getattr(self, name)}"', f"Choose from {', '.join(choices)}")
