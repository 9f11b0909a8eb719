"""Voxels as a NIfTI file, and a segmentation as files."""

from __future__ import annotations

import gzip
from pathlib import Path
from typing import TYPE_CHECKING

import nibabel as nib
import numpy as np

from homolog.core.errors import InputError
from homolog.core.exporting.vtk import vtk_file
from homolog.core.reading.guard import extension
from homolog.core.reading.shape import Shape
from homolog.core.reading.volume import FROM_LPS, UNKNOWN_SIDES, Volume
from homolog.core.writing import check_targets, write_file

if TYPE_CHECKING:
    from homolog.core.segmentation.mend import Segmentation


def nifti(volume: Volume, *, packed: bool = True) -> bytes:
    """In the input's own world, so that other tools lay it on the input."""
    affine, world = (
        (FROM_LPS @ volume.affine, "aligned") if volume.world == "unnamed" else (volume.affine, volume.world)
    )
    image = nib.Nifti1Image(volume.voxels, affine)
    if not volume.oriented:
        image.header["descrip"] = UNKNOWN_SIDES
    image.header.set_xyzt_units("mm")
    image.header.set_intent("none" if volume.voxels.dtype.kind == "f" else "label")
    for set_form in (image.set_qform, image.set_sform):
        set_form(affine, world)
    return gzip.compress(image.to_bytes(), 3, mtime=0) if packed else image.to_bytes()


def labelled(shape: Shape, values: np.ndarray) -> Volume:
    """The shape's own grid, with `values` in the voxels of its mask."""
    assert shape.mask is not None
    voxels = np.zeros(shape.mask.grid, values.dtype)
    voxels[tuple(shape.mask.voxels.T)] = values
    return Volume(voxels, shape.mask.affine, shape.space is not None, world=shape.mask.world)


def check_ending(path: Path, *endings: str) -> None:
    if extension(path) not in endings:
        raise InputError(path, "that kind of file is not written here", f"End its name in {' or '.join(endings)}")


def write_volume(volume: Volume, path: Path) -> None:
    check_ending(path, ".nii.gz", ".nii")
    write_file(path, nifti(volume, packed=extension(path) == ".nii.gz"))


def export_segmentation(found: Segmentation, path: str | Path, *, overwrite: bool = False) -> None:
    """Write the mask as .nii.gz or .nii, or the surface with its `doubt` and `residual` as .vtp, in RAS mm."""
    check_ending(path := Path(path), ".nii.gz", ".nii", ".vtp")
    check_targets([path], overwrite=overwrite, sources=found.shape.sources)
    if extension(path) == ".vtp":
        fields = {"SPACE": found.shape.space, "verdict": str(found.verdict)}
        write_file(path, vtk_file(found.shape.surface, {"doubt": found.doubt, "residual": found.residual}, fields))
    else:
        write_volume(labelled(found.shape, np.ones(1, np.uint8)), path)
