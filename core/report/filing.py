"""A patient's report for a PACS: an encapsulated PDF in the study of the last visit's scan."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from homolog.core.analysis.patient.result import Patient
from homolog.core.base.errors import InputError
from homolog.core.io.guard import reading
from homolog.core.io.own_series import is_dicom, series_of

NO_SERIES = "a DICOM report is filed with the DICOM series of the last visit's scan, and none is given"


def dicom_sources(paths: Sequence[Path]) -> list[Path]:
    """Those that are DICOM, of which there must be one."""
    if not (sources := [path for path in paths if is_dicom(path)]):
        raise InputError("report", NO_SERIES, "Give that series, or write a plain PDF")
    return sources


def filed_report(patient: Patient, pdf: bytes, paths: Sequence[Path]) -> bytes:
    """In the study of the one of these `paths` that holds the last visit's scan."""
    from homolog.core.io.dicom.pdf_writer import dicom_pdf

    if patient.subject is None:
        raise InputError("report", "the project keeps no scan by which to know its series", "Write a plain PDF")
    refusals = []
    for source in reversed(dicom_sources(paths)):
        try:
            series = series_of(patient.subject.visits[-1], source)
        except InputError as refusal:
            refusals.append(refusal)
            continue
        with reading(source, quote_reader=False):
            return dicom_pdf(source, series, pdf)
    raise refusals[0]
