"""A study as tidy tables. Their first columns are the same whatever was asked."""

from __future__ import annotations

from dataclasses import fields
from typing import Any

import numpy as np

from homolog.core.analysis.study.discrimination import Discrimination
from homolog.core.analysis.study.rates import arms_of, time_of
from homolog.core.analysis.study.significant import MNI_COLUMNS, SignificantCluster, mni_places
from homolog.core.analysis.study.structure import StructureCohort
from homolog.core.analysis.study.variables import MEASURED_HEAD

Record = dict[str, Any]
_EFFECT = ("contrast", "volume_percent", "volume_low", "volume_high", "volume_p", "volume_p_corrected")
_RATE = ("group", "people", "unit", "percent", "low", "high", "sd", "slowing")
_TRIAL = tuple(f"people_per_arm{kind}{end}" for kind in ("", "_beyond_reference") for end in ("", "_low", "_high"))
# Of the tables that may have no row.
COLUMNS = {
    "clusters": ("structure", "side", *(field.name for field in fields(SignificantCluster))),
    "parts": ("structure", "side", "part", *_EFFECT),
    "part_volumes": ("structure", "side", "id", "part", "volume_ml"),
    "rates": ("structure", "side", *_RATE, *_TRIAL),
}
ROC_COLUMNS = ("features", "false_positive_rate", "true_positive_rate")
VERTEX_COLUMNS = (
    *("vertex", "x", "y", "z", "area_mm2", "effect", "se", "t", "low", "high", "cohens_d", "f"),
    *("p_corrected", "p_fdr", "holds", "spread"),
)
SUBJECT_COLUMNS = (
    *("id", "verdict", "volume_ml", "distance_mm", "radius_mm", "mode_1", "mode_2", "mode_3", "mode_4", "mode_5"),
    *("cluster", "reason", "head_size_ml", "in_maps", "in_volumes"),
)


def structure_record(cohort: StructureCohort) -> Record:
    """Among several contrasts, the volume's figures are those of the largest."""
    finding = cohort.finding
    volume = finding.volume if finding else None
    low, high = volume.intervals[volume.row] if volume and volume.intervals is not None else (None, None)
    return {
        "label": cohort.label,
        **cohort.names,
        "subjects": len(cohort.ids),
        "mean_volume_ml": float(np.mean(cohort.volumes[cohort.in_volumes])),
        "contrast": cohort.contrasts[volume.row] if volume else cohort.contrast or None,
        "volume_percent": volume.percent if volume else None,
        "volume_low": low,
        "volume_high": high,
        "volume_t": volume.t[volume.row] if volume and volume.t is not None else None,
        "volume_p": volume.p if volume else None,
        "volume_p_corrected": volume.p_corrected if volume else None,
        "map_p_corrected": float(finding.p_corrected.min()) if finding else None,
        "significant_mm2": sum(cluster.area_mm2 for cluster in cohort.significant) if finding else None,
        "p_corrected": cohort.p if finding else None,
        "verdict": cohort.verdict.level,
        "people": len(set(cohort.person_of.values())),
        "subjects_in_maps": int(cohort.in_maps.sum()),
        "subjects_in_volumes": int(cohort.in_volumes.sum()),
    }


def subject_records(cohort: StructureCohort) -> list[Record]:
    """Where structures were named, also of those who were left out of this one."""
    sheet = cohort.sheet
    sizes = {}
    if sheet is not None and MEASURED_HEAD in sheet.headings:
        sizes = dict(zip(sheet.ids, sheet.text(MEASURED_HEAD), strict=True))
    columns = cohort.subject_columns()
    rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    if cohort.study.structures:
        absent = {"verdict": "left out", "in_maps": "false", "in_volumes": "false"}
        rows += [{"id": name, "reason": why} | absent for name, why in cohort.left_out.items()]
    return [
        cohort.names | dict.fromkeys(SUBJECT_COLUMNS) | row | {"head_size_ml": float(sizes.get(row["id"]) or "nan")}
        for row in rows
    ]


def part_records(cohort: StructureCohort) -> list[Record]:
    """A row for each part and contrast. Each p is of all contrasts."""
    records = []
    for part, volume in cohort.finding.parts.items() if cohort.finding else ():
        assert volume.intervals is not None
        for contrast, percent, interval in zip(cohort.contrasts, volume.percents, volume.intervals, strict=True):
            figures = contrast, percent, *interval, volume.p, volume.p_corrected
            records.append(cohort.names | {"part": part} | dict(zip(_EFFECT, figures, strict=True)))
    return records


def part_volume_records(cohort: StructureCohort) -> list[Record]:
    return [
        cohort.names | {"id": name, "part": part, "volume_ml": float(volumes[row])}
        for row, name in enumerate(cohort.ids)
        for part, volumes in cohort.part_volumes.items()
    ]


def rate_records(cohort: StructureCohort) -> list[Record]:
    """A trial that no number of people would do for has NaN."""
    time = time_of(cohort.variables)
    slowing = cohort.study.slowing
    records = []
    for arm in arms_of(cohort):
        assert time is not None
        rate = arm.group, len(arm.slopes), time.per_unit, *arm.percents, 100 * arm.slopes.std(ddof=1), slowing
        sizes = np.ravel([arm.trial_size(slowing, beyond_reference=beyond) or [np.nan] * 3 for beyond in (False, True)])
        figures = *rate, *np.where(np.isfinite(sizes), sizes, np.nan)
        records.append(cohort.names | dict(zip((*_RATE, *_TRIAL), figures, strict=True)))
    return records


def aligned(records: list[Record]) -> list[Record]:
    """Each with the columns of all."""
    blank = dict.fromkeys(name for record in records for name in record)
    return [blank | record for record in records]


def vertex_tables(cohort: StructureCohort) -> dict[str | None, dict[str, np.ndarray]]:
    """The columns of each contrast, so that sites which pool their rows pool like with like. F and p are of all."""
    mean = cohort.space.mean
    places = dict(zip("xyz", (mean.vertices + cohort.place).T, strict=True))
    common = {"vertex": np.arange(len(mean.vertices)), **places, "area_mm2": mean.vertex_areas} | cohort.maps
    common |= dict(zip(MNI_COLUMNS, mni_places(cohort.template).T, strict=True))
    # Format 1 kept no standard errors.
    if (finding := cohort.finding) is None or finding.errors is None:
        return {cohort.contrast or None: common}
    rows = enumerate(cohort.contrasts)
    return {name: common | finding.maps_of(np.full(len(mean.vertices), row)) for row, name in rows}


def curve_records(cohort: StructureCohort) -> list[Record]:
    rows = enumerate(zip(*cohort.curves.values(), strict=True), 1)
    return [{"modes": modes, **dict(zip(cohort.curves, row, strict=True)), **cohort.names} for modes, row in rows]


def roc_records(found: Discrimination | None) -> list[Record]:
    return [
        dict(zip(ROC_COLUMNS, (features, *point), strict=True))
        for features, roc in (found.by_features.items() if found else ())
        for point in zip(*roc.curve, strict=True)
    ]
