"""A visit's labels, with their corrections, as files for other tools."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np

from homolog.core.anatomy.labelling import Labelling
from homolog.core.anatomy.subject import Subject
from homolog.core.anatomy.visit import Visit
from homolog.core.base.errors import InputError, as_path, expect
from homolog.core.io.atomic import check_ending, check_targets, write_file
from homolog.core.io.guard import reading
from homolog.core.io.nifti_writer import write_volume
from homolog.core.io.own_series import is_dicom, series_of


def export_labels(visit: Visit, path: str | Path, *, overwrite: bool = False) -> None:
    """Write a visit's labels, with their corrections, as a label volume.

    It has the grid of the scan that was labelled or, for labels that were given, the grid of their file.
    A visit from a saved project lacks the labels that are wide enough to show a face.

    Parameters
    ----------
    visit : Visit
    path : path
        It ends in .nii.gz or .nii.
    overwrite : bool
        Replace a file that exists. The visit's own inputs are never replaced.
    """
    labelling = _labelling_of(visit)
    check_ending(path := as_path("path", path), ".nii.gz", ".nii")
    _check_target(visit, path, overwrite)
    labels = labelling.volume.labels()
    smallest_type = np.uint8 if labels.min() >= 0 and labels.max() < 2**8 else np.int32
    # Neither the noise of rescans nor the norms hold for the labels of a doubtful scan.
    is_doubtful = visit.reading is not None and any(check.level != "good" for check in visit.reading.checks)
    method = "" if is_doubtful else labelling.method
    write_volume(replace(labelling.volume, voxels=labels.astype(smallest_type), method=method), path)


def export_dicom_seg(visit: Visit, series: str | Path, path: str | Path, *, overwrite: bool = False) -> None:
    """Write a visit's labels, with their corrections, as a DICOM-SEG of its scan.

    Unlike a label volume, it names the patient and the examination, as the series does.

    Parameters
    ----------
    visit : Visit
        It must have its scan, or the part that a project keeps, by which the series is known to be the right one.
    series : path
        The DICOM series of that scan: its folder, or one of its files.
    path : path
        It ends in .dcm.
    overwrite : bool
        Replace a DICOM-SEG that Homolog wrote. No other DICOM file is ever replaced.
    """
    from homolog.core.io.dicom.seg_writer import dicom_seg

    labelling = _labelling_of(visit)
    check_ending(path := as_path("path", path), ".dcm")
    _check_target(visit, path, overwrite)
    source = as_path("series", series)
    if not is_dicom(source):
        cause = "it is no DICOM series, and a DICOM-SEG must refer to the images that it lies on"
        raise InputError(source, cause, "Give the series that this scan came from, or write a label volume (.nii.gz)")
    own_series = series_of(visit, source)
    with reading(source, quote_reader=False):
        content = dicom_seg(source, own_series, labelling)
    write_file(path, content)


def _labelling_of(visit: Visit) -> Labelling:
    expect("visit", visit, Visit)
    if not visit.labelling.layers:
        raise InputError(visit.name, "it is a mesh, and has no labels", "Give a visit with a scan or a label volume")
    if len(visit.labelling.layers) > 1:
        raise InputError(visit.name, "its labels overlap, in several layers", "Save them as one label volume first")
    return visit.labelling


def _check_target(visit: Visit, path: Path, overwrite: bool) -> None:
    check_targets([path], overwrite=overwrite, sources=Subject((visit,)).sources)
