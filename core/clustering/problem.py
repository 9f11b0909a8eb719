"""What a sampler is asked to cluster."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from homolog.core.clustering.guide import Guide

FIRST_REGIONS = 20
FIRST_CLASSES = 6


@dataclass(frozen=True, eq=False)
class Problem:
    """What a sampler works on: each view's features (points, columns), and the pooled points' first latent places.

    The views are `tied` if their columns mean the same. `times` are those of the views, if they are visits.
    """

    views: list[np.ndarray]
    first_latent: np.ndarray
    tied: bool
    on_surfaces: bool
    times: Sequence[float]
    detail: float
    penalty: float
    guide: Guide | None = None

    @property
    def first_clusters(self) -> int:
        return max(round((FIRST_REGIONS if self.on_surfaces else FIRST_CLASSES) * self.detail), 2)
