"""A patient exported to a folder. It holds intervals between visits, and no date, name or comment."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path

from homolog.core.analysis.measuring.result import StructureResult
from homolog.core.analysis.patient.result import Patient
from homolog.core.anatomy.structure_names import StructureName
from homolog.core.base.errors import InputError, as_path, expect
from homolog.core.io.export_folder import check_export, write_export
from homolog.core.io.vtk_writer import vtk_file
from homolog.core.report import patient_wording
from homolog.core.report.tables import check_records, records_csv
from homolog.core.report.wording import RESEARCH_USE

TABLES = ("structures.csv", "regions.csv")


def export_patient(patient: Patient, folder: str | Path, *, overwrite: bool = False) -> list[Path]:
    """Write a patient's tables, and each structure's maps on its last surface, to a folder.

    Parameters
    ----------
    patient : Patient
    folder : path
    overwrite : bool
        Replace files that exist, and an older export as a whole. The result's own inputs are never replaced.

    Returns
    -------
    list of Path
    """
    expect("patient", patient, Patient)
    if not patient.finished:
        raise InputError("patient", "the run was stopped before its maps were made", "Run it again")
    folder = as_path("folder", folder)
    mapped = [structure for structure in patient.structures if structure.shape is not None]
    names = file_names(structure.name for structure in mapped)
    older = check_export(folder, names, overwrite=overwrite, sources=patient.sources)
    return write_export(folder, _summary(patient), zip(names, _contents(patient, mapped), strict=True), older)


def file_names(mapped: Iterable[StructureName]) -> list[str]:
    return [*TABLES, *(f"{name.side}_{name.kind}.vtp" for name in mapped)]


def _contents(patient: Patient, mapped: list[StructureResult]) -> Iterator[bytes]:
    yield records_csv(patient.records())
    yield records_csv(patient.region_records(), ["structure"])
    for structure in mapped:
        assert structure.shape is not None
        yield vtk_file(structure.shape.surface, structure.arrays, {"SPACE": structure.shape.space})


def _summary(patient: Patient) -> dict[str, object]:
    return {
        "headline": patient_wording.headline(patient),
        "finding": patient_wording.finding_lines(patient),
        "verdict": patient.verdict.level,
        "reason": patient.verdict.reason,
        "match_quality": asdict(patient.match_verdict),
        "label_quality": patient.label_verdict and asdict(patient.label_verdict),
        "labelled_by": [method or None for method in patient.labelled_by],
        "network": [version or None for version in patient.networks],
        "intracranial_ml": patient.intracranial,
        "checks": check_records([*patient.scan_checks, *patient.checks, *filter(None, [patient.scan_check])]),
        "visits": patient.visits,
        "years": patient.years,
        "noise": patient.noise,
        "scan_evidence": patient.scan_evidence and asdict(patient.scan_evidence),
        "norms": patient.norms or None,
        "shipped_norms": patient.shipped_norms or None,
        "methods": patient_wording.methods(patient),
        "computed_by": patient.computed_by,
        "use": RESEARCH_USE,
    }
