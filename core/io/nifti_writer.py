"""Voxels as a NIfTI file."""

from __future__ import annotations

import gzip
from pathlib import Path

import nibabel as nib
import numpy as np

from homolog.core.anatomy.shape import Shape
from homolog.core.geometry.volume import FROM_LPS, UNKNOWN_SIDES, Volume
from homolog.core.io.atomic import check_ending, write_file
from homolog.core.io.guard import extension
from homolog.core.io.stamps import stamp


def nifti(volume: Volume, *, packed: bool = True) -> bytes:
    """In the input's own world, so that other tools lay it on the input."""
    affine, world = (
        (FROM_LPS @ volume.affine, "aligned") if volume.world == "unnamed" else (volume.affine, volume.world)
    )
    image = nib.Nifti1Image(volume.voxels, affine)
    image.header["descrip"] = stamp(volume.method) if volume.oriented else UNKNOWN_SIDES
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


def write_volume(volume: Volume, path: Path) -> None:
    check_ending(path, ".nii.gz", ".nii")
    write_file(path, nifti(volume, packed=extension(path) == ".nii.gz"))
