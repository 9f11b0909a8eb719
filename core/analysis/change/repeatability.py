"""How much the measures of change vary when nothing has changed."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from pathlib import Path

import numpy as np

from homolog.core.analysis.change import method_noise
from homolog.core.anatomy.names import recognised
from homolog.core.base.errors import InputError
from homolog.core.io.cells import read_text
from homolog.core.io.guard import reading
from homolog.core.io.sheets import is_number

# Rescan differences have heavier tails than a normal law: those of Student's t with this many degrees of freedom.
TAILS = 4
# The regions of one pair of scans are worth about this many independent differences.
REGIONS_PER_PAIR = 4
# For each structure, the fields of a Repeatability and its usual volume in ml. `benchmarks/change.py` makes the record.
BY_STRUCTURE: dict[str, dict[str, float]] = json.loads((files("homolog.resources") / "rescans.json").read_text("utf-8"))
# The usual volume of the structures that the pooled figures come from.
POOLED_MILLILITRES = 5.0
SPREADS = ("surface", "region_depth", "volume", "region_area")
DEFAULT_SOURCE = "from manual labels of four people scanned twice, OASIS"
# What the other structures' rescans are worth for one structure's volume, in pairs. The nine of the record differ from
# each other by as much as about five pairs would by chance, once their size is allowed for.
BORROWED_PAIRS = 5
FEWEST_LENDERS = 4
# A movement is beyond noise if rescans stay under it with this probability.
NOISE_LEVEL = 0.95


@dataclass(frozen=True)
class Repeatability:
    """Root-mean-square differences between a scan and its rescan, from `pairs` of them.

    `surface` is that of one vertex along its normal and `region_depth` that of a region's mean, both in mm.
    `volume` and `region_area` are those of logarithms, and so about shares.
    The defaults are pooled over five deep structures, except `surface`: that is the noisiest one's, rounded up.
    Figures that are not `measured` on the user's own rescans are adapted to each structure by `of_structure`,
    except `surface` if it is `as_saved` by a project of format 1, whose maps must stay as they were.
    An estimate from whole brains has each of its `structures`' own figures, and the default for any other.
    `volume` may have `borrowed` the worth of more pairs from those others.
    The default has the volumes' noise of a labelling `method`, where that has a figure. A change may be misjudged by
    the share `bias` of itself, which widens its limits and has no part in whether there is any.
    """

    surface: float = 0.75
    region_depth: float = 0.3
    volume: float = 0.067
    region_area: float = 0.105
    pairs: int = 20
    source: str = f"the default, {DEFAULT_SOURCE}"
    measured: bool = False
    as_saved: bool = False
    borrowed: int = 0
    structures: tuple[tuple[str, Repeatability], ...] = ()
    method: str = ""
    bias: float = 0.0

    def __post_init__(self) -> None:
        spreads = np.array([getattr(self, name) for name in SPREADS], float)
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
    def of(cls, given: Repeatability | float | str | Path) -> Repeatability:
        """From the RMS difference in mm, as a number or as text, or from a file."""
        if isinstance(given, Repeatability):
            return given
        if isinstance(given, Path) or (isinstance(given, str) and not is_number(given)):
            return cls.read(Path(given))
        if not isinstance(given, str | int | float):
            raise InputError("repeatability", "it is of the wrong kind", "Give a number of mm, a file or an estimate")
        return cls.of_surface(float(str(given).replace(",", ".")))

    @classmethod
    def read(cls, path: Path) -> Repeatability:
        text = read_text(path)
        with reading(path):
            record = json.loads(text)
            if "structures" not in record:
                return cls(**record | {"measured": True})
            return cls(
                structures=tuple(
                    (kind, cls(**figures, measured=True)) for kind, figures in record["structures"].items()
                )
            )

    def for_method(self, method: str) -> Repeatability:
        """The user's own noise stays as it is."""
        return replace(self, method=method) if self == Repeatability() and method_noise.volume_noises(method) else self

    def of_structure(self, name: str, millilitres: float | None) -> Repeatability:
        """The figures of this structure if its name is known, and larger shares the smaller it is than usual."""
        if self.measured:
            return self
        if self.structures:
            return dict(self.structures).get(recognised(name) or "") or Repeatability().of_structure(name, millilitres)
        noise = self
        usual = POOLED_MILLILITRES
        if figures := BY_STRUCTURE.get(structure := recognised(name) or ""):
            is_default = replace(self, as_saved=False, method="") == Repeatability()
            ratio = 1.0 if is_default else self.surface / figures["surface"]
            recorded = _recorded()[structure]
            surface, depth, volume, area = (ratio * getattr(recorded, name) for name in SPREADS)
            source = f"the default for the {structure}, {DEFAULT_SOURCE}" if is_default else self.source
            if is_default:
                # The RMS of four people is itself uncertain. The allowance is that of the regions' margins.
                surface = round(recorded.region_margins(surface, 0)[0] / _t_quantile(np.inf, 0.975), 3)
            surface = self.surface if self.as_saved else surface
            noise = Repeatability(surface, depth, volume, area, recorded.pairs, source, borrowed=recorded.borrowed)
            if of_method := method_noise.volume_noises(self.method).get(structure):
                source = f"for the volume {method_noise.source_of(self.method)}, and else {source}"
                noise = replace(noise, volume=of_method, source=source, bias=method_noise.BIASES.get(self.method, 0))
            usual = figures["millilitres"]
        # A border drawn a little differently is a larger share of a smaller structure.
        growth = float(np.clip(usual / (millilitres or usual), 1, 100)) ** 0.5
        return replace(noise, volume=growth * noise.volume, region_area=growth**0.5 * noise.region_area, measured=True)

    @property
    def volume_freedom(self) -> int:
        return self.pairs + self.borrowed

    @property
    def volume_margin(self) -> float:
        """The share of its volume that a structure stays within in 95% of rescans."""
        return self.volume_reach(1 - NOISE_LEVEL)

    def volume_reach(self, p: float) -> float:
        """The log ratio of volumes that a rescan passes, either way, with this probability."""
        return _t_quantile(self.volume_freedom, 1 - p / 2) * self.volume

    def volume_p(self, log_ratio: float) -> float:
        """The inverse of `volume_reach`."""
        return 2 * float(_t_probability(self.volume_freedom, -abs(log_ratio) / self.volume))

    def region_margins(self, spread: float, stars: int) -> tuple[float, float | None]:
        """For a region's figure of this RMS: its 95% margin, and the same for `stars` figures at once (Bonferroni)."""
        margin = _t_quantile(REGIONS_PER_PAIR * self.pairs, 0.975) * spread
        if not stars:
            return margin, None
        return margin, margin * float(_t_quantile(TAILS, 1 - 0.025 / stars) / _t_quantile(TAILS, 0.975))

    def region_p(self, depths: np.ndarray) -> np.ndarray:
        """How often a rescan alone would move a region's mean this far, under the law of `region_margins`' stars."""
        scale = self.region_margins(self.region_depth, 0)[0] / _t_quantile(TAILS, 0.975)
        return 2 * _t_probability(TAILS, -np.abs(depths) / scale)

    def probability(self, change: np.ndarray) -> np.ndarray:
        """The probability that a rescan alone would have moved a vertex by less."""
        return 2 * _t_probability(TAILS, np.abs(change) / (self.surface * np.sqrt((TAILS - 2) / TAILS))) - 1

    def _record(self) -> dict[str, object]:
        if self.structures:
            return {"structures": {kind: noise._record() for kind, noise in self.structures}}
        record = {name: getattr(self, name) for name in (*SPREADS, "pairs", "source")}
        if self.borrowed:
            record["borrowed"] = self.borrowed
        return record

    def as_json(self) -> str:
        return json.dumps(self._record(), indent=2) + "\n"

    def describe(self) -> str:
        if self.structures:
            return "; ".join(f"of the {kind} {noise.describe()}" for kind, noise in self.structures)
        return f"{self.surface:.2f} mm RMS and {self.volume:.1%} in volume ({self.source})"

    def whose(self, kinds: Sequence[str]) -> str:
        """Where the noise of these structures comes from."""
        if self.method:
            others = [kind for kind in dict.fromkeys(kinds) if kind not in method_noise.volume_noises(self.method)]
            rest = ", ".join([*others, "surfaces"])
            return f"{method_noise.source_of(self.method)}, and the default of manual labels for: {rest}"
        by_kind = dict(self.structures)
        if not by_kind:
            return self.source
        lacking = [kind for kind in dict.fromkeys(kinds) if kind not in by_kind]
        source = max(by_kind.values(), key=lambda noise: noise.pairs).source
        return f"{source}, and the default for: {', '.join(lacking)}" if lacking else source


def moderated(noises: Mapping[str, Repeatability], millilitres: Mapping[str, float]) -> dict[str, Repeatability]:
    """Each structure's noise of volume, drawn towards what all show for its size (Smyth's moderated variance).

    A few pairs say little of one structure, and a test over the whole brain would then need a huge change.
    """
    if len(noises) < FEWEST_LENDERS:
        return dict(noises)
    at_one_millilitre = np.exp(np.mean([np.log(noise.volume**2 * millilitres[kind]) for kind, noise in noises.items()]))
    # Few people tell little of the common level either, as all their structures were scanned together.
    borrowed = min(BORROWED_PAIRS, 2 * max(noise.pairs for noise in noises.values()) - 1)
    drawn = {}
    for kind, noise in noises.items():
        variances = noise.volume**2, at_one_millilitre / millilitres[kind]
        volume = float(np.sqrt(np.average(variances, weights=(noise.pairs, borrowed))))
        drawn[kind] = replace(noise, volume=round(volume, 4), borrowed=borrowed)
    return drawn


@cache
def _recorded() -> dict[str, Repeatability]:
    noises = {
        kind: Repeatability(
            figures["surface"],
            figures["region_depth"],
            figures["volume"],
            figures["region_area"],
            int(figures["pairs"]),
        )
        for kind, figures in BY_STRUCTURE.items()
    }
    return moderated(noises, {kind: figures["millilitres"] for kind, figures in BY_STRUCTURE.items()})


def _t_probability(degrees_of_freedom: float, values: np.ndarray | float) -> np.ndarray:
    # SciPy is imported late, as `homolog --help` reads this module.
    from scipy.special import stdtr

    return stdtr(degrees_of_freedom, values)


def _t_quantile(degrees_of_freedom: float, probability: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(degrees_of_freedom, probability))
