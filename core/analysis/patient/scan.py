"""The last visit's scan, of which a patient keeps only what lies round the deep structures."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from homolog.core.analysis.patient.result import Patient
from homolog.core.analysis.quality.shapes import LEAST_SCAN_FIT
from homolog.core.anatomy.cropping import DEEP_MARGIN, scan_around
from homolog.core.anatomy.scans import Scan, edge_fit
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.structure_names import named_labels
from homolog.core.anatomy.visit import Visit
from homolog.core.base.errors import InputError
from homolog.core.base.verdict import Check
from homolog.core.geometry.surface import joined


def with_scan(patient: Patient, last: Visit) -> Patient:
    kept = None if last.reading is None else Scan(last.reading.crop.voxels, last.reading.crop.affine)
    if (volume := last.greys) is None or last.network:
        return replace(patient, scan=kept)
    surfaces = [structure.shape.surface for structure in patient.structures if structure.shape is not None]
    if not surfaces:
        raise InputError(volume.name, "the last visit has no structure to show on it", "Leave the scan out")
    scan = scan_around(Shape("the last visit", joined(surfaces)), volume, volume.name, DEEP_MARGIN)
    fit = float(np.median([edge_fit(surface, scan) for surface in surfaces]))
    reason = "The outlines do not follow the edges of the scan, which may be of another visit or person."
    check = Check("scan", LEAST_SCAN_FIT - fit, (0, None), reason)
    return replace(patient, scan=kept or scan, scan_check=check)


def scans_of_labels(visits: Sequence[Visit]) -> dict[Visit, Visit]:
    """Among visits that were given together: for each with labels, the one that is only the scan they were drawn on."""
    scans = [visit for visit in visits if visit.awaits_labels]
    fits = {(labels, scan): _fit(labels, scan) for labels in visits if labels not in scans for scan in scans}
    paired: dict[Visit, Visit] = {}
    for labels, scan in sorted(fits, key=fits.__getitem__, reverse=True):
        if fits[labels, scan] > LEAST_SCAN_FIT and labels not in paired and scan not in paired.values():
            paired[labels] = scan
    return paired


def _fit(labels: Visit, scan: Visit) -> float:
    """By the ventricles and the hippocampi, whose edges any contrast shows, or by whatever else is labelled."""
    named = named_labels(labels.labelling)
    clearest = sorted(named, key=lambda name: name.kind not in ("ventricle", "hippocampus"))[:4]
    fits = []
    for name in clearest:
        with suppress(InputError):
            fits.append(replace(labels, scan=scan.scan).shape_of(named[name]).scan_fit or 0.0)
    return float(np.median(fits)) if fits else 0.0
