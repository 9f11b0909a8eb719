"""The clusters of a running chain, and the lasting numbers of those that count as regions."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np


@dataclass(eq=False)
class Partition:
    """`slots` (points,) are the samplers' own cluster indices, which are reused. `numbers` (slots,) never are.

    A slot's number is 0 until its cluster is large enough to be a region. A sampler clears it when the slot empties.
    """

    slots: np.ndarray
    numbers: np.ndarray
    last_number: int = 0

    @classmethod
    def of(cls, labels: np.ndarray) -> Partition:
        return cls(np.unique(labels, return_inverse=True)[1].astype(np.int64), np.zeros(len(labels) + 1, np.int64))

    def number_regions(self, smallest: int) -> None:
        counts = np.bincount(self.slots, minlength=len(self.numbers))
        fresh = np.flatnonzero((counts >= smallest) & (self.numbers == 0))
        self.numbers[fresh] = self.last_number + 1 + np.arange(len(fresh))
        self.last_number += len(fresh)

    @property
    def regions(self) -> np.ndarray:
        return self.numbers[self.slots]
