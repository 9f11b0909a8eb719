"""A segmentation as files."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from homolog.core.base.errors import as_path, expect
from homolog.core.io.atomic import check_ending, check_targets, write_file
from homolog.core.io.guard import extension
from homolog.core.io.nifti_writer import labelled, write_volume
from homolog.core.io.vtk_writer import vtk_file
from homolog.core.labelling.refine import Segmentation


def export_segmentation(found: Segmentation, path: str | Path, *, overwrite: bool = False) -> None:
    """Write a segmentation.

    Parameters
    ----------
    found : Segmentation
    path : path
        The mask as .nii.gz or .nii, or the surface with its `doubt` and `residual` as .vtp, in RAS mm.
    overwrite : bool
        Replace files that exist. The result's own inputs are never replaced.
    """
    expect("found", found, Segmentation)
    check_ending(path := as_path("path", path), ".nii.gz", ".nii", ".vtp")
    check_targets([path], overwrite=overwrite, sources=found.shape.sources)
    if extension(path) == ".vtp":
        fields = {"SPACE": found.shape.space, "verdict": str(found.verdict)}
        write_file(path, vtk_file(found.shape.surface, {"doubt": found.doubt, "residual": found.residual}, fields))
    else:
        write_volume(labelled(found.shape, np.ones(1, np.uint8)), path)
