"""The DICOM series of a visit's scan. Nothing may be filed under another patient, whose grid may be the very same."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from homolog.core.anatomy.scans import Scan
from homolog.core.anatomy.visit import Visit
from homolog.core.base.errors import InputError
from homolog.core.geometry.volume import Volume
from homolog.core.io.dicom.catalogue import Series, chosen_series
from homolog.core.io.guard import existing_file, reading
from homolog.core.io.registry import reader_for
from homolog.core.io.volume_files import read_dicom

# The grey values of a series must follow those of the visit's scan this closely, round the structures. A converted
# copy gives 1, and another head, or the same one in another position, far less.
LEAST_CORRELATION = 0.9
# In mm round each structure's centroid, and the number of points there.
REACH = 8.0
POINTS_EACH = 500


def is_dicom(path: Path) -> bool:
    return reader_for(path if path.is_dir() else existing_file(path)).read is read_dicom


def series_of(visit: Visit, source: Path) -> Series:
    """The one in this DICOM file or folder, if its images are the visit's."""
    from homolog.core.io.dicom.volumes import read_images

    source = source.parent if source.name.upper() == "DICOMDIR" else source
    _check_same_scan(visit, read_images(source), source)
    with reading(source, quote_reader=False):
        return chosen_series(source, segmentation=False)[0]


def _check_same_scan(visit: Visit, images: Volume, source: Path) -> None:
    if (scan := visit.greys) is None:
        cause = "it has no scan by which to tell that this series is its own"
        raise InputError(visit.name, cause, "Add its scan first")
    structures = visit.labelling.structures
    deep = [structure.kind is not None for structure in structures]
    centroids = visit.labelling.volume.census.centroids
    centroids = centroids[deep] if any(deep) else centroids
    offsets = np.random.default_rng(0).uniform(-REACH, REACH, (POINTS_EACH, 3))
    points = (centroids[:, None] + offsets).reshape(-1, 3)
    ours, theirs = (Scan(volume.voxels, volume.affine).at(points) for volume in (scan, images))
    # A scan that was stripped or cropped has its lowest value where it shows nothing.
    shown = ours > scan.voxels.min()
    varied = shown.any() and np.ptp(ours[shown]) > 0 and np.ptp(theirs[shown]) > 0
    if not varied or np.corrcoef(ours[shown], theirs[shown])[0, 1] < LEAST_CORRELATION:
        cause = "its images are not those of this visit's scan"
        raise InputError(source, cause, "Give the series that the labels were made from")
