"""One patient's whole brain. Every p here is corrected over the brain, and is None where nothing was tested."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from homolog.core.analysis.change.repeatability import Repeatability
from homolog.core.analysis.change.volumes import Interval
from homolog.core.analysis.measuring.following import ScanEvidence
from homolog.core.analysis.measuring.result import StructureResult
from homolog.core.analysis.patient.local_controls import LocalControls
from homolog.core.analysis.patient.person import Particulars
from homolog.core.anatomy.reading import GOOD_LABELS, label_checks, labels_verdict
from homolog.core.anatomy.scans import Scan
from homolog.core.anatomy.structure_names import READING_ORDER, deep_named
from homolog.core.anatomy.subject import Subject
from homolog.core.base.caching import cached_property
from homolog.core.base.errors import InputError
from homolog.core.base.results import Result
from homolog.core.base.sources import Source
from homolog.core.base.verdict import Check, Verdict
from homolog.core.base.versions import VERSION
from homolog.core.labelling.protocol import STRUCTURES

if TYPE_CHECKING:
    import pandas as pd

GOOD_PATIENT = "Every structure that is labelled was measured, and fits closely."


@dataclass(frozen=True, eq=False, repr=False)
class Patient(Result):
    """The visits are in order. They have `dates` as the user wrote them and `years` since the first, or neither.

    `noise` and `norms` say in words what it was held against. The `scan` is the last visit's, round the structures.
    Until it is `finished` it has volumes and no maps. `checks` are those of the whole.
    It can be run again from its `subject`, with the `repeatability`, the controls that it was held `against` and the
    `values` for them. Format 2 kept none of these.
    For each visit, `labelled_by` is the method if that is known, and `networks` the version of the labeller if that
    read its scan. `scan_checks` are of those scans. Where the labeller drew the labels, there are the volumes of
    `others` beside the sixteen `structures`, and the last visit's `intracranial` volume in ml. There is
    `scan_evidence` if any change was measured between the scans. By its digest, each scan that was registered has the
    one of the `alignments` (4, 4) that leads from its world to the last scan's.
    `shipped_norms` is the version of Homolog's own, if it was held against those, which `local_controls` may narrow.
    They rest on its `particulars`, and there may be an `obstacle_to_centiles`.
    The `name`, the `patient_id`, the `reader` and the `comment` are the user's words, for the report alone.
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
    subject: Subject | None = None
    repeatability: Repeatability = field(default_factory=Repeatability)
    against: str | None = None
    values: dict[str, str] = field(default_factory=dict)
    others: tuple[StructureResult, ...] = ()
    scan_checks: tuple[Check, ...] = ()
    labelled_by: tuple[str, ...] = ()
    networks: tuple[str, ...] = ()
    intracranial: float | None = None
    scan_evidence: ScanEvidence | None = None
    alignments: dict[str, np.ndarray] = field(default_factory=dict)
    shipped_norms: str = ""
    local_controls: LocalControls | None = None
    obstacle_to_centiles: str = ""
    particulars: Particulars = field(default_factory=Particulars)
    patient_id: str = ""
    reader: str = ""

    def __repr__(self) -> str:
        names = ", ".join(structure.name.text for structure in self.findings)
        return f"<Patient, {self.visits} visits{f': {names}' if names else ''}>"

    def __getitem__(self, name: str) -> StructureResult:
        """A structure with its side, such as "left hippocampus"."""
        if len(meant := deep_named([name])) > 1:
            raise InputError(f'"{name}"', "it names no side", 'Write it like "left hippocampus"')
        return next(structure for structure in self.structures if structure.name == meant[0])

    @property
    def visits(self) -> int:
        return len(self.structures[0].volumes)

    @property
    def in_reading_order(self) -> list[StructureResult]:
        """The left before the right."""
        return sorted(self.structures, key=lambda structure: READING_ORDER.index(structure.name.kind))

    @property
    def findings(self) -> list[StructureResult]:
        """What is missing comes first, then changes, and within each kind the largest."""

        def weight(structure: StructureResult) -> tuple[bool, bool, float]:
            percent = structure.asymmetry.percent if structure.asymmetry else 0
            has_changed = bool(structure.changed or structure.changed_with_twin)
            if has_changed and structure.change is not None:
                percent = structure.change.percent.value
            return not structure.missing, not has_changed, -abs(np.log1p(percent / 100))

        return sorted((structure for structure in self.structures if structure.has_finding), key=weight)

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
        """The worst of the scans', the labels' and the matches' quality."""
        good = GOOD_PATIENT if self.label_verdict is None else f"{GOOD_LABELS} {GOOD_PATIENT}"
        return Verdict.of([*self._label_checks(), *self._match_checks()], good)

    @cached_property
    def match_verdict(self) -> Verdict:
        return Verdict.of(self._match_checks(), GOOD_PATIENT)

    @cached_property
    def label_verdict(self) -> Verdict | None:
        """Of the scans and of the sixteen's labels on them. None if no scan judged any."""
        return labels_verdict(self._label_checks())

    def _match_checks(self) -> list[Check]:
        """One structure's trouble asks for a look, and leaves the others as good as they are."""
        local = (
            Check("structure", 1, (0, None), f"{structure.name.title}: {structure.reason}")
            for structure in self.structures
            if structure.reason and (structure.label is not None or structure.missing)
        )
        return [*self.checks, *filter(None, [self.scan_check]), *local]

    def _label_checks(self) -> list[Check]:
        verdicts = {side.name.title: verdict for side in self.structures if (verdict := side.label_verdict)}
        return [*self.scan_checks, *label_checks(verdicts)]

    def label_verdict_of(self, structure: StructureResult) -> Verdict | None:
        """With the checks of the scans, as labels are no better than what they were drawn on."""
        checks = structure.label_checks
        return Verdict.of([*self.scan_checks, *checks], GOOD_LABELS) if checks else None

    @property
    def has_doubtful_scan(self) -> bool:
        return any(check.level != "good" for check in self.scan_checks)

    def doubts(self, structure: StructureResult) -> bool:
        """Whether what is said of it rests on a doubtful scan or doubtful labels, which may be its twin's."""
        names = {structure.name}
        if structure.falls_short or structure.changed_with_twin or structure.missing:
            names.add(structure.name.twin)
        checks = (check for side in self.structures if side.name in names for check in side.label_checks)
        return self.has_doubtful_scan or any(check.level != "good" for check in checks)

    def records(self) -> list[dict[str, Any]]:
        """A row for each structure. What is not known is None or NaN."""
        return [
            {"label": self._label_of(structure)} | _record(structure, self.label_verdict_of(structure))
            for structure in (*self.structures, *self.others)
        ]

    def _label_of(self, structure: StructureResult) -> int | None:
        """The labeller's numbering is known, also for what it has not found."""
        if structure.label is None and self.subject is not None and self.subject.visits[-1].network:
            return STRUCTURES[structure.name.kind][structure.name.side == "right"]
        return structure.label

    def region_records(self) -> list[dict[str, Any]]:
        return [record for structure in self.structures for record in _region_records(structure)]

    def to_frame(self) -> pd.DataFrame:
        """A row for each structure, with the columns of the exported structures.csv."""
        import pandas as pd

        return pd.DataFrame(self.records())


def _limits(name: str, interval: Interval | None) -> dict[str, float | None]:
    ends = {"": "value", "_low": "low", "_high": "high"}
    return {name + ending: getattr(interval, end, None) for ending, end in ends.items()}


def _record(structure: StructureResult, labels: Verdict | None) -> dict[str, Any]:
    change = structure.change
    index = structure.asymmetry.index if structure.asymmetry else None
    return {
        "structure": structure.name.kind,
        "side": structure.name.side,
        "volume_ml": structure.volumes[-1],
        **_limits("change_ml", change.millilitres if change else None),
        **_limits("change_percent", change.percent if change else None),
        **_limits("percent_per_year", change.per_year if change else None),
        "volume_change_p": change.p if change else None,
        "surface_change_p": structure.change_map.p if structure.change_map else None,
        "changed": structure.changed,
        "asymmetry_index": index,
        "smaller_side": None if not index else "left" if index < 0 else "right",
        "marked_asymmetry": structure.asymmetry.marked if structure.asymmetry else None,
        **{
            name: getattr(structure.normative, name, None)
            for name in ("centile", "asymmetry_centile", "volume_p", "asymmetry_p", "shape_p")
        },
        "unusual": structure.unusual,
        "lacks": ", ".join(structure.lacks),
        "reason": structure.reason,
        **{f"visit_{number}_ml": volume for number, volume in enumerate(structure.volumes, 1)},
        "possible_change": structure.possible_change,
        "least_loss_percent": change.least_loss if change else None,
        **_limits("both_sides_percent", structure.both_sides.percent if structure.both_sides else None),
        "both_sides_p": structure.both_sides.p if structure.both_sides else None,
        "missing": structure.missing,
        "possibly_unusual": structure.possibly_unusual if structure.normative else None,
        "change_measured_on": None if change is None else "scans" if change.between_scans else "labels",
        "ageing_percent_per_year": structure.ageing,
        "against_ageing": structure.pace,
        "occupancy": structure.occupancy,
        "label_quality": labels.level if labels else None,
        "label_quality_reason": labels.reason if labels and labels.level != "good" else "",
    }


def _region_records(structure: StructureResult) -> Iterable[dict[str, Any]]:
    change_p = structure.change_map.region_p if structure.change_map else None
    for region, name in enumerate(structure.region_names):
        means = {kind: float(surface_map.means[region]) for kind, surface_map in structure.maps.items()}
        yield {
            "structure": structure.name.kind,
            "side": structure.name.side,
            "region": region + 1,
            "name": name,
            "change_mm": means.get("change"),
            "change_p": None if change_p is None else float(change_p[region]),
            "asymmetry_mm": means.get("asymmetry"),
            "z": means.get("z"),
        }
