"""Writes resources/sample/colin27.nii.gz, without its face, from the templates of Debian's mricron-data.

apt-get download mricron-data && dpkg -x mricron-data_*.deb mricron
python packaging/make_head.py mricron/usr/share/mricron/templates
"""

from __future__ import annotations

import sys
from pathlib import Path

import nibabel as nib
import numpy as np
from scipy import ndimage

# In mm from the brain: what is kept over the vault, which is the skull and the scalp, and what is kept below it.
VAULT_MARGIN = 18
BASE_MARGIN = 4
# In the template's mm, the vault lies above a plane from the forehead to the back of the neck, clear of eyes and ears.
PLANE_HEIGHT = -8.0
PLANE_SLOPE = 0.35
# Keeping every second grey value saves a fifth of the file, and loses less than a single scan's noise.
GREY_STEP = 2


def main(templates: Path) -> None:
    head = nib.load(templates / "ch2.nii.gz")
    stripped = np.asanyarray(nib.load(templates / "ch2bet.nii.gz").dataobj) > 0
    brain = ndimage.binary_fill_holes(ndimage.binary_closing(np.pad(stripped, 5), iterations=4))[5:-5, 5:-5, 5:-5]
    _, y, z = np.moveaxis(nib.affines.apply_affine(head.affine, np.moveaxis(np.indices(brain.shape), 0, -1)), -1, 0)
    margins = np.where(z > PLANE_HEIGHT + PLANE_SLOPE * y, VAULT_MARGIN, BASE_MARGIN)
    kept = ndimage.distance_transform_edt(~brain) <= margins
    voxels = (np.asanyarray(head.dataobj) // GREY_STEP * kept).astype(np.uint8)
    defaced = nib.Nifti1Image(voxels, head.affine)
    defaced.header.set_xyzt_units("mm")
    (box,) = ndimage.find_objects((voxels > 0).view(np.uint8))
    nib.save(defaced.slicer[box], Path(__file__).parents[1] / "resources" / "sample" / "colin27.nii.gz")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
