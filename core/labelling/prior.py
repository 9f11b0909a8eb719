"""What a segmentation needs to know of a cohort's shapes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from homolog.core.base.sources import Source
from homolog.core.stats.shape_space import Modes, ShapeSpace


@dataclass(frozen=True, eq=False)
class ShapePrior:
    """The `space` and its `modes` are without size, as a pose has a scale of its own.

    `size_spread` is the SD of the shapes' log sizes, and `volumes` are theirs in ml. They may lie `in_scanner`.
    """

    space: ShapeSpace
    modes: Modes
    size_spread: float
    volumes: np.ndarray
    in_scanner: bool
    sources: tuple[Source, ...]
