"""The last visit's scan, of which a patient keeps only what lies round the deep structures."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from homolog.core.analysis.patient.result import Patient
from homolog.core.analysis.quality.shapes import LEAST_SCAN_FIT
from homolog.core.anatomy.cropping import DEEP_MARGIN, scan_around
from homolog.core.anatomy.scans import edge_fit
from homolog.core.anatomy.shape import Shape
from homolog.core.base.errors import InputError
from homolog.core.base.verdict import Check
from homolog.core.geometry.surface import joined
from homolog.core.geometry.volume import Volume


def with_scan(patient: Patient, volume: Volume) -> Patient:
    surfaces = [structure.shape.surface for structure in patient.structures if structure.shape is not None]
    if not surfaces:
        raise InputError(volume.name, "the last visit has no structure to show on it", "Leave the scan out")
    scan = scan_around(Shape("the last visit", joined(surfaces)), volume, volume.name, DEEP_MARGIN)
    fit = float(np.median([edge_fit(surface, scan) for surface in surfaces]))
    reason = "The outlines do not follow the edges of the scan, which may be of another visit or person."
    check = Check("scan", LEAST_SCAN_FIT - fit, (0, None), reason)
    return replace(patient, scan=scan, scan_check=check, sources=patient.sources + volume.sources)
