"""One patient's whole brain. Every p here is corrected over the brain, and is None where nothing was tested."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from homolog.core.analysis.change.volumes import LEVEL, Interval, VolumeChange
from homolog.core.analysis.quality.verdict import Check, Verdict
from homolog.core.anatomy.deep import Deep, deep_named
from homolog.core.anatomy.scans import Scan
from homolog.core.anatomy.shape import Shape
from homolog.core.caching import cached_property
from homolog.core.errors import InputError
from homolog.core.geometry.surface import Surface
from homolog.core.results import Result
from homolog.core.sources import Source
from homolog.core.versions import VERSION

if TYPE_CHECKING:
    import pandas as pd
    import pyvista as pv

# Of a region's mean over that of all regions: what two in three exceed if a difference is diffuse, and none does.
LEAST_DIFFUSE_SHARE = 0.4
MOST_DIFFUSE_SHARE = 3.5
GOOD_PATIENT = "Every structure that is labelled was measured, and fits closely."


def is_finding(*p_values: float | None) -> bool | None:
    tested = [p for p in p_values if p is not None]
    return min(tested) < LEVEL if tested else None


@dataclass(frozen=True, eq=False, repr=False)
class SurfaceMap(Result):
    """`values` (vertices,) on the last visit's surface, outward positive, and their mean in each named region.

    Both are NaN where there is no counterpart. `other` is the surface that they are measured from, laid in the last
    visit's world. `region_p` may test the means.
    """

    values: np.ndarray
    means: np.ndarray
    other: Surface
    region_p: np.ndarray | None = None
    # Otherwise one of the two is a remnant, and the values are to the closest place.
    matched: bool = True

    @property
    def p(self) -> float | None:
        return None if self.region_p is None else float(self.region_p.min())

    def is_diffuse(self, sign: float) -> bool:
        """Whether most regions share in a difference of this direction, and none has far more than its share."""
        sizes = np.sign(sign) * self.means[np.isfinite(self.means)]
        if not len(sizes) or sizes.mean() <= 0:
            return False
        shares = sizes / sizes.mean()
        return bool(np.quantile(shares, 1 / 3) > LEAST_DIFFUSE_SHARE and shares.max() < MOST_DIFFUSE_SHARE)


@dataclass(frozen=True)
class Asymmetry:
    """`index` is 200 (left - right) / (left + right). This side is `percent` larger than the other.

    It is `marked` if it is the smaller by far more than labelling explains, which takes `least_shortfall` %.
    """

    index: float
    percent: float
    marked: bool
    least_shortfall: float | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Standing(Result):
    """Among the `people` of the norms. A low `asymmetry_centile` is a shortfall against the other side.

    `band` (3, ages) has the 5th, 50th and 95th centile in ml at `ages`, for someone who is otherwise like the patient.
    Without an age there is one column, and `age` is NaN. A volume `least_shortfall` % under the expected one would
    just have been a finding.
    """

    people: int
    centile: float
    volume_p: float
    age: float
    ages: np.ndarray
    band: np.ndarray
    asymmetry_centile: float | None = None
    asymmetry_p: float | None = None
    shape_p: float | None = None
    least_shortfall: float | None = None


@dataclass(frozen=True, eq=False, repr=False)
class StructureResult(Result):
    """`volumes` are in ml at each visit, and NaN where the structure is absent, cut or misnamed.

    `shape` is the last visit's, and `regions` gives each of its vertices an index into `region_names`.
    The maps are of the change since the first visit and of the difference from the other side in mm, and of the
    departure from the norms in SD. `checks` say why anything is missing. A remnant `lacks` some parts.
    It is `missing` if the last visit lacks it, though it has been there or its twin is. `both_sides` is the change of
    the sum with its twin, where the two have gone the same way.
    """

    deep: Deep
    label: int | None
    volumes: tuple[float, ...]
    checks: tuple[Check, ...]
    shape: Shape | None = None
    regions: np.ndarray | None = None
    region_names: tuple[str, ...] = ()
    lacks: tuple[str, ...] = ()
    change: VolumeChange | None = None
    asymmetry: Asymmetry | None = None
    standing: Standing | None = None
    change_map: SurfaceMap | None = None
    asymmetry_map: SurfaceMap | None = None
    norms_map: SurfaceMap | None = None
    missing: bool = False
    both_sides: VolumeChange | None = None

    @property
    def changed(self) -> bool | None:
        return is_finding(self.change.p if self.change else None, self.change_map.p if self.change_map else None)

    @property
    def changed_with_twin(self) -> bool:
        return self.both_sides is not None and self.both_sides.significant

    @property
    def possible_change(self) -> bool | None:
        """Whether it has changed, or its volume or the sum with its twin is beyond its own limits."""
        if self.changed is None:
            return None
        return self.changed or any(change.beyond_limits for change in (self.change, self.both_sides) if change)

    @property
    def unusual(self) -> bool | None:
        own = self.standing
        return None if own is None else is_finding(own.volume_p, own.asymmetry_p, own.shape_p)

    @property
    def lopsided(self) -> bool:
        """Markedly smaller than the other side, where no norms judge that."""
        judged = self.standing is not None and self.standing.asymmetry_p is not None
        return self.asymmetry is not None and self.asymmetry.marked and not judged

    @property
    def has_finding(self) -> bool:
        return bool(self.missing or self.changed or self.changed_with_twin or self.unusual or self.lopsided)

    @property
    def reason(self) -> str:
        return " ".join(dict.fromkeys(check.reason for check in self.checks if check.level != "good"))

    @property
    def maps(self) -> dict[str, SurfaceMap]:
        found = {"change": self.change_map, "asymmetry": self.asymmetry_map, "z": self.norms_map}
        return {name: own for name, own in found.items() if own is not None}

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        """For each vertex of the last visit's surface, its `region` from 1 and the maps."""
        regions = {} if self.regions is None else {"region": self.regions + 1}
        return regions | {name: own.values for name, own in self.maps.items()}

    def to_pyvista(self) -> pv.PolyData:
        """The last visit's surface in RAS, with its `arrays` as point data."""
        if self.shape is None:
            raise InputError(self.deep.title, f"it has no surface ({self.reason.rstrip('.')})", "Take another")
        return self.shape.surface.to_pyvista(self.arrays)


@dataclass(frozen=True, eq=False, repr=False)
class Patient(Result):
    """The visits are in order. They have `dates` as the user wrote them and `years` since the first, or neither.

    `noise` and `norms` say in words what it was held against. The `scan` is the last visit's, round the structures.
    Until it is `finished` it has volumes and no maps. `checks` are those of the whole.
    """

    structures: tuple[StructureResult, ...]
    dates: tuple[str, ...]
    years: tuple[float, ...]
    checks: tuple[Check, ...]
    noise: str
    norms: str = ""
    name: str = ""
    comment: str = ""
    scan: Scan | None = None
    scan_check: Check | None = None
    finished: bool = False
    sources: tuple[Source, ...] = ()
    computed_by: str = VERSION

    def __repr__(self) -> str:
        found = ", ".join(structure.deep.name for structure in self.findings)
        return f"<Patient, {self.visits} visits{f': {found}' if found else ''}>"

    def __getitem__(self, name: str) -> StructureResult:
        """A structure with its side, such as "left hippocampus"."""
        if len(meant := deep_named([name])) > 1:
            raise InputError(f'"{name}"', "it names no side", 'Write it like "left hippocampus"')
        return next(own for own in self.structures if own.deep == meant[0])

    @property
    def visits(self) -> int:
        return len(self.structures[0].volumes)

    @property
    def findings(self) -> list[StructureResult]:
        """What is missing comes first, then changes, and within each kind the largest."""

        def weight(structure: StructureResult) -> tuple[bool, bool, float]:
            percent = structure.asymmetry.percent if structure.asymmetry else 0
            has_changed = bool(structure.changed or structure.changed_with_twin)
            if has_changed and structure.change is not None:
                percent = structure.change.percent.value
            return not structure.missing, not has_changed, -abs(np.log1p(percent / 100))

        return sorted((own for own in self.structures if own.has_finding), key=weight)

    @property
    def possible_changes(self) -> list[StructureResult]:
        """Those that are beyond their own limits, but have no finding of change."""
        return [
            structure
            for structure in self.structures
            if structure.possible_change and not (structure.changed or structure.changed_with_twin)
        ]

    @cached_property
    def verdict(self) -> Verdict:
        """One structure's trouble asks for a look, and leaves the others as good as they are."""
        doubts = [own for own in self.structures if own.reason and (own.label is not None or own.missing)]
        local = (Check("structure", 1, (0, None), f"{own.deep.title}: {own.reason}") for own in doubts)
        return Verdict.of([*self.checks, *filter(None, [self.scan_check]), *local], GOOD_PATIENT)

    def records(self) -> list[dict[str, Any]]:
        """A row for each structure. What is not known is None or NaN."""
        return list(map(_record, self.structures))

    def region_records(self) -> list[dict[str, Any]]:
        return [record for own in self.structures for record in _region_records(own)]

    def to_frame(self) -> pd.DataFrame:
        """A row for each structure, with the columns of the exported structures.csv."""
        import pandas as pd

        return pd.DataFrame(self.records())


def _limits(name: str, interval: Interval | None) -> dict[str, float | None]:
    ends = {"": "value", "_low": "low", "_high": "high"}
    return {name + ending: getattr(interval, field, None) for ending, field in ends.items()}


def _record(own: StructureResult) -> dict[str, Any]:
    change = own.change
    index = own.asymmetry.index if own.asymmetry else None
    return {
        "label": own.label,
        "structure": own.deep.kind,
        "side": own.deep.side,
        "volume_ml": own.volumes[-1],
        **_limits("change_ml", change.millilitres if change else None),
        **_limits("change_percent", change.percent if change else None),
        **_limits("percent_per_year", change.per_year if change else None),
        "volume_change_p": change.p if change else None,
        "surface_change_p": own.change_map.p if own.change_map else None,
        "changed": own.changed,
        "asymmetry_index": index,
        "smaller_side": None if not index else "left" if index < 0 else "right",
        "marked_asymmetry": own.asymmetry.marked if own.asymmetry else None,
        **{
            name: getattr(own.standing, name, None)
            for name in ("centile", "asymmetry_centile", "volume_p", "asymmetry_p", "shape_p")
        },
        "unusual": own.unusual,
        "lacks": ", ".join(own.lacks),
        "reason": own.reason,
        **{f"visit_{number}_ml": volume for number, volume in enumerate(own.volumes, 1)},
        "possible_change": own.possible_change,
        "least_loss_percent": change.least_loss if change else None,
        **_limits("both_sides_percent", own.both_sides.percent if own.both_sides else None),
        "both_sides_p": own.both_sides.p if own.both_sides else None,
        "missing": own.missing,
    }


def _region_records(own: StructureResult) -> Iterable[dict[str, Any]]:
    change_p = own.change_map.region_p if own.change_map else None
    for region, name in enumerate(own.region_names):
        means = {kind: float(found.means[region]) for kind, found in own.maps.items()}
        yield {
            "structure": own.deep.kind,
            "side": own.deep.side,
            "region": region + 1,
            "name": name,
            "change_mm": means.get("change"),
            "change_p": None if change_p is None else float(change_p[region]),
            "asymmetry_mm": means.get("asymmetry"),
            "z": means.get("z"),
        }
