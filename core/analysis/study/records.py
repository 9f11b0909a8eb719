"""A study as tidy tables. The columns have the same names whatever was asked."""

from __future__ import annotations

from dataclasses import asdict, fields
from typing import Any

import numpy as np

from homolog.core.analysis.study.discrimination import Discrimination
from homolog.core.analysis.study.result import Cohort
from homolog.core.analysis.study.significant import SignificantCluster
from homolog.core.analysis.study.variables import MEASURED_HEAD

Record = dict[str, Any]
CLUSTER_COLUMNS = ("structure", "side", *(own.name for own in fields(SignificantCluster)))
ROC_COLUMNS = ("features", "false_positive_rate", "true_positive_rate")
MAP_COLUMNS = ("effect", "se", "t", "low", "high", "cohens_d", "f", "p_corrected", "p_fdr", "holds", "spread")
SCORED_MODES = 5


def structure_record(cohort: Cohort) -> Record:
    """Among several contrasts, the volume's figures are those of the largest."""
    finding = cohort.finding
    volume = finding.volume if finding else None
    low, high = volume.intervals[volume.row] if volume and volume.intervals is not None else (None, None)
    return {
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
        "significant_mm2": sum(own.area_mm2 for own in cohort.significant) if finding else None,
        "p_corrected": finding.least_p if finding else None,
        "verdict": cohort.verdict.level,
        "people": len(set(cohort.person_of.values())),
        "subjects_in_maps": int(cohort.in_maps.sum()),
        "subjects_in_volumes": int(cohort.in_volumes.sum()),
    }


def cluster_records(cohort: Cohort, structure: str) -> list[Record]:
    return [{"structure": structure, "side": cohort.side} | asdict(own) for own in cohort.significant]


def subject_records(cohort: Cohort) -> list[Record]:
    """Also of those who were left out. The table's own columns join on `id`."""
    sheet = cohort.sheet
    sizes = {}
    if sheet is not None and MEASURED_HEAD in sheet.headings:
        sizes = dict(zip(sheet.ids, sheet.text(MEASURED_HEAD), strict=True))
    blank = dict.fromkeys(("volume_ml", "distance_mm", "radius_mm", *(f"mode_{k + 1}" for k in range(SCORED_MODES))))
    columns = cohort.subject_columns(SCORED_MODES)
    records = [
        {
            name: columns[name][row] if name in columns else None
            for name in ("id", "verdict", *blank, "cluster", "reason")
        }
        for row in range(len(cohort.ids))
    ]
    absent = cohort.left_out.items()
    records += [{"id": name, "verdict": "left out", **blank, "cluster": None, "reason": why} for name, why in absent]
    for record in records:
        name = str(record["id"])
        record["head_size_ml"] = float(sizes.get(name) or "nan")
        record["in_maps"] = str(name in cohort.ids_in_maps).lower()
        record["in_volumes"] = str(name in cohort.ids_in_volumes).lower()
    return records


def vertex_tables(cohort: Cohort) -> dict[str | None, dict[str, np.ndarray]]:
    """The columns of each contrast, so that sites which pool their rows pool like with like. F and p are of all."""
    mean = cohort.space.mean
    unknown = np.full(len(mean.vertices), np.nan)
    places = dict(zip("xyz", (mean.vertices + cohort.place).T, strict=True))
    common = {"vertex": np.arange(len(unknown)), **places, "area_mm2": mean.vertex_areas}
    common |= {name: cohort.maps.get(name, unknown) for name in MAP_COLUMNS}
    if (finding := cohort.finding) is None:
        return {None: common}
    return {name: common | finding.maps_of(np.full(len(unknown), row)) for row, name in enumerate(cohort.contrasts)}


def roc_records(found: Discrimination | None) -> list[Record]:
    return [
        dict(zip(ROC_COLUMNS, (features, *point), strict=True))
        for features, own in (found.by_features.items() if found else ())
        for point in zip(*own.curve, strict=True)
    ]
