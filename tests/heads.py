"""Scans made from the example's head. Each is labelled once in a session, as the cache keeps its reading."""

from dataclasses import replace
from functools import cache

import numpy as np
from dicom_files import _dataset
from pydicom.uid import MRImageStorage, generate_uid

from homolog.core.base.progress import Progress
from homolog.core.examples.simulation import Specimen, wasted
from homolog.core.geometry.volume import FROM_LPS
from homolog.core.io.sample import head
from homolog.core.labelling.cache import cached_reading
from homolog.core.labelling.labeller import labelling_of

# No tissue of the head has this grey value.
FACE = 201


@cache
def first():
    """With something where the eyes and the nose were."""
    scan = head()
    _, y, z = np.moveaxis(scan.to_world(np.moveaxis(np.indices(scan.voxels.shape), 0, -1)), -1, 0)
    face = (scan.voxels == 0) & (y > 62) & (z < -30) & (z > -42)
    return replace(scan, voxels=np.where(face, FACE, scan.voxels).astype(np.uint8), sources=(), name="first")


@cache
def labels():
    return labelling_of(cached_reading(first(), Progress()), first()).volume


@cache
def later():
    """The left hippocampus has wasted."""
    specimen = Specimen(labels(), 17)
    return wasted(first(), specimen, np.full(specimen.depth.shape, 1.3), np.random.default_rng(0))


def write_dicom(folder, scan, **attributes):
    folder.mkdir(parents=True)
    uids = {name: generate_uid() for name in ("StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID")}
    affine = FROM_LPS @ scan.affine
    for k in range(scan.voxels.shape[2]):
        image = _dataset(MRImageStorage, "MR", **uids | attributes)
        image.ImagePositionPatient = (affine @ [0, 0, k, 1])[:3].tolist()
        image.ImageOrientationPatient = affine[:3, :2].T.ravel().tolist()
        image.PixelSpacing = [1, 1]
        image.set_pixel_data(scan.voxels[:, :, k].T.astype(np.uint16), "MONOCHROME2", 16)
        image.save_as(folder / f"{k}.dcm", enforce_file_format=True)
    return folder
