"""How much the measures of change vary when nothing has changed."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from scipy.special import stdtr

from homolog.core.errors import InputError
from homolog.core.reading.guard import reading
from homolog.core.reading.sheets import read_text

# Rescan differences have heavier tails than a normal law: those of Student's t with this many degrees of freedom.
TAILS = 4


@dataclass(frozen=True)
class Repeatability:
    """Root-mean-square differences between a scan and its rescan, from `pairs` of them.

    `surface` is that of one vertex along its normal and `region_depth` that of a region's mean, both in mm.
    `volume` and `region_area` are those of logarithms, and so about shares.
    The defaults are pooled over five deep structures, except `surface`: that is the noisiest one's, rounded up.
    """

    surface: float = 0.75
    region_depth: float = 0.3
    volume: float = 0.067
    region_area: float = 0.105
    pairs: int = 20
    source: str = "the default, from manual labels of four people scanned twice, OASIS"

    def __post_init__(self) -> None:
        spreads = np.array([self.surface, self.region_depth, self.volume, self.region_area], float)
        if not ((spreads > 0) & (spreads < 100)).all() or self.pairs < 1:
            raise InputError("repeatability", "it must be above zero", "Give the RMS difference of rescans in mm")

    @classmethod
    def of_surface(cls, millimetres: float) -> Repeatability:
        """The default, with every measure scaled in step with the surface's."""
        usual = cls()
        ratio = millimetres / usual.surface
        depth, volume, area = (ratio * spread for spread in (usual.region_depth, usual.volume, usual.region_area))
        return cls(millimetres, depth, volume, area, usual.pairs, "set by the user")

    @classmethod
    def read(cls, path: Path) -> Repeatability:
        text = read_text(path)
        with reading(path):
            return cls(**json.loads(text))

    def probability(self, change: np.ndarray) -> np.ndarray:
        """The probability that a rescan alone would have moved a vertex by less."""
        return 2 * stdtr(TAILS, np.abs(change) / (self.surface * np.sqrt((TAILS - 2) / TAILS))) - 1

    def as_json(self) -> str:
        return json.dumps(asdict(self), indent=2) + "\n"

    def describe(self) -> str:
        return f"{self.surface:.2f} mm RMS ({self.source})"
