"""What is measured of one structure. Every p here is corrected over the brain, and is None where nothing was tested."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from homolog.core.analysis.change.ageing import Pace, pace_of
from homolog.core.analysis.change.volumes import LEVEL, VolumeChange
from homolog.core.anatomy.reading import LabelQuality
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.structure_names import StructureName
from homolog.core.base.errors import InputError
from homolog.core.base.results import Result
from homolog.core.base.verdict import Check, Verdict
from homolog.core.geometry.surface import Surface

if TYPE_CHECKING:
    import pyvista as pv

# Of a region's mean over that of all regions: what two in three exceed if a difference is diffuse, and none does.
LEAST_DIFFUSE_SHARE = 0.4
MOST_DIFFUSE_SHARE = 3.5
# One healthy volume in twenty lies this far out, on one side or the other.
FAR_CENTILE = 2.5


def is_finding(*p_values: float | None) -> bool | None:
    tested = [p for p in p_values if p is not None]
    return min(tested) < LEVEL if tested else None


def checks_by_visit(visits: Sequence[Sequence[Check]]) -> list[Check]:
    if len(visits) == 1:
        return list(visits[0])
    return [
        replace(check, reason=f"Visit {number}: {check.reason}")
        for number, checks in enumerate(visits, 1)
        for check in checks
    ]


@dataclass(frozen=True, eq=False, repr=False)
class SurfaceMap(Result):
    """`values` (vertices,) on the last visit's surface, outward positive, and their mean in each named region.

    Both are NaN where there is no counterpart. `other` is the surface that they are measured from, laid in the last
    visit's world. `region_p` may test the means. A map between scans has the `deviations` (draws, vertices) of its
    posterior draws from the values.
    """

    values: np.ndarray
    means: np.ndarray
    other: Surface
    region_p: np.ndarray | None = None
    # Otherwise one of the two is a remnant, and the values are to the closest place.
    matched: bool = True
    deviations: np.ndarray | None = None

    def drawn(self, draw: int) -> SurfaceMap:
        """As one draw has it. The regions' figures stay."""
        assert self.deviations is not None
        deviations = self.deviations[draw].astype(np.float32)
        moved = self.other.vertices - deviations[:, None] * self.other.smooth(self.other.vertex_normals, 2)
        return replace(self, values=self.values + deviations, other=self.other.with_vertices(moved))

    @property
    def digits(self) -> int:
        """Of its values. Only scans tell hundredths of a millimetre."""
        return 1 if self.deviations is None else 2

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
class NormativeScore(Result):
    """Among the `people` of the norms. A low `asymmetry_centile` is a shortfall against the other side.

    `band` (3, ages) has the 5th, 50th and 95th centile in ml at `ages`, for someone who is otherwise like the patient.
    Without an age there is one column, and `age` is NaN. A volume `least_shortfall` % under the expected one would
    just have been a finding. `visit_ages` are the patient's at each visit in the unit of `ages`, or NaN.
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
    visit_ages: tuple[float, ...] = ()

    @property
    def is_far(self) -> bool:
        return not FAR_CENTILE <= self.centile <= 100 - FAR_CENTILE


@dataclass(frozen=True, eq=False, repr=False)
class StructureResult(Result):
    """`volumes` are in ml at each visit, and NaN where the structure is absent, cut or misnamed.

    `shape` is the last visit's, and `regions` gives each of its vertices an index into `region_names`.
    The maps are of the change since the first visit and of the difference from the other side in mm, and of the
    departure from the norms in SD. `checks` say why anything is missing. A remnant `lacks` some parts.
    It is `missing` if the last visit lacks it, though it has been there or its twin is. `both_sides` is the change of
    the sum with its twin, where the two have gone the same way.
    `label_qualities` has one for each visit, or None where no scan judged the labels. If those of any visit are so
    unreliable that their volume entered no test, it is `untested`. `ageing` is the usual change at the visits' ages in
    % a year. A hippocampus's `occupancy` is its share of the volume that it fills together with its temporal horn.
    """

    name: StructureName
    label: int | None
    volumes: tuple[float, ...]
    checks: tuple[Check, ...]
    shape: Shape | None = None
    regions: np.ndarray | None = None
    region_names: tuple[str, ...] = ()
    lacks: tuple[str, ...] = ()
    change: VolumeChange | None = None
    asymmetry: Asymmetry | None = None
    normative: NormativeScore | None = None
    change_map: SurfaceMap | None = None
    asymmetry_map: SurfaceMap | None = None
    norms_map: SurfaceMap | None = None
    missing: bool = False
    both_sides: VolumeChange | None = None
    label_qualities: tuple[LabelQuality | None, ...] = ()
    untested: bool = False
    ageing: float | None = None
    occupancy: float | None = None

    @property
    def label_checks(self) -> list[Check]:
        """Of all visits, of which each is named if there are several."""
        return checks_by_visit([quality.checks if quality else () for quality in self.label_qualities])

    @property
    def label_verdict(self) -> Verdict | None:
        """None if the labels were not judged. It is apart from the `checks`, and from those of the scan as a whole."""
        return LabelQuality(tuple(checks)).verdict if (checks := self.label_checks) else None

    def with_checks(self, checks: Iterable[Check]) -> StructureResult:
        return replace(self, checks=(*self.checks, *checks))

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
    def pace(self) -> Pace | None:
        return pace_of(self.change, self.ageing, self.name.kind)

    @property
    def unusual(self) -> bool | None:
        score = self.normative
        return None if score is None else is_finding(score.volume_p, score.asymmetry_p, score.shape_p)

    @property
    def possibly_unusual(self) -> bool:
        """Whether its volume has a far centile, and yet it has no finding against the norms."""
        return self.unusual is False and self.normative is not None and self.normative.is_far

    @property
    def possibly_wasted(self) -> bool:
        """Whether it is `possibly_unusual` in the way of atrophy: small, or for a ventricle large."""
        is_large = self.normative is not None and self.normative.centile > 50
        return self.possibly_unusual and is_large == (self.name.kind == "ventricle")

    @property
    def asymmetric(self) -> bool:
        """Markedly smaller than the other side, where no norms judge that."""
        judged = self.normative is not None and self.normative.asymmetry_p is not None
        return self.asymmetry is not None and self.asymmetry.marked and not judged

    @property
    def falls_short(self) -> bool:
        """Whether it has a finding against the other side, with norms or without."""
        return self.asymmetric or bool(self.normative and is_finding(self.normative.asymmetry_p))

    @property
    def has_finding(self) -> bool:
        return bool(self.missing or self.changed or self.changed_with_twin or self.unusual or self.asymmetric)

    @property
    def reason(self) -> str:
        return " ".join(dict.fromkeys(check.reason for check in self.checks if check.level != "good"))

    @property
    def maps(self) -> dict[str, SurfaceMap]:
        by_mode = {"change": self.change_map, "asymmetry": self.asymmetry_map, "z": self.norms_map}
        return {name: surface_map for name, surface_map in by_mode.items() if surface_map is not None}

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        """For each vertex of the last visit's surface, its `region` from 1 and the maps."""
        regions = {} if self.regions is None else {"region": self.regions + 1}
        arrays = regions | {name: surface_map.values for name, surface_map in self.maps.items()}
        if self.change_map is not None and (deviations := self.change_map.deviations) is not None:
            arrays["change_sd"] = np.sqrt(np.mean(deviations.astype(np.float32) ** 2, axis=0))
        return arrays

    def to_pyvista(self) -> pv.PolyData:
        """The last visit's surface in RAS, with its `arrays` as point data."""
        if self.shape is None:
            raise InputError(self.name.title, f"it has no surface ({self.reason.rstrip('.')})", "Take another")
        return self.shape.surface.to_pyvista(self.arrays)
