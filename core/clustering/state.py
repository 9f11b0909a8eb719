"""What every sampler works on and gives."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from homolog.core.clustering.partition import Partition


@dataclass(eq=False)
class State:
    """All that a chain needs to go on. Points are pooled, view after view. `parameters` are the model's own."""

    latent: np.ndarray
    partition: Partition
    parameters: list[np.ndarray]
    step_size: float = 0.05


class Record(NamedTuple):
    """What one sweep did. A model without Hamiltonian moves accepts everything."""

    log_likelihood: float
    acceptance: float


class Sampler(Protocol):
    def start(self, rng: np.random.Generator) -> State: ...

    def sweep(self, state: State, rng: np.random.Generator, *, warming_up: bool) -> Record:
        """Update `state` in place."""
