"""A small made-up head: a donor's deep structures in the usual tissues, with a skull, a scalp and a face.

Each scan is labelled once in a session, as the cache keeps its reading.
"""

from functools import cache

import numpy as np
from dicom_files import _dataset
from nibabel.affines import from_matvec
from pydicom.uid import MRImageStorage, generate_uid
from scipy import ndimage

from homolog.core.anatomy.upright import upright_pose
from homolog.core.base.progress import Progress
from homolog.core.examples.simulation import Specimen, wasted
from homolog.core.geometry.resampling import resampled
from homolog.core.geometry.volume import FROM_LPS, Volume
from homolog.core.io.sample import donor
from homolog.core.labelling.cache import cached_reading
from homolog.core.labelling.labeller import labelling_of
from homolog.core.labelling.protocol import HEAD, Box
from homolog.core.labelling.runtime import usual_tissues

GRID = Box((-87.0, -117.0, -87.0), (117, 145, 125), 1.5)
# Grey values. Nothing but the face is brighter than DARKEST_FACE.
FLUID, GREY, WHITE, BONE, SCALP, DARKEST_FACE, FACE = 25, 68, 112, 12, 130, 170, 200
# For each of the donor's left structures: FreeSurfer's numbers for the left and the right, and its grey value.
DEEP = {
    35: (10, 49, 90),
    36: (11, 50, 76),
    37: (12, 51, 84),
    38: (13, 52, 100),
    39: (26, 58, 72),
    40: (17, 53, 66),
    41: (18, 54, 68),
}
TO_RIGHT = 41


@cache
def truth():
    """The structures as they are drawn."""
    labelling = donor("10021").labelling
    pose = upright_pose(labelling)
    numbers = np.zeros(256, np.uint8)
    for label, (left, right, _) in DEEP.items():
        numbers[[label, label + TO_RIGHT]] = left, right
    upright = Volume(numbers[labelling.volume.voxels], from_matvec(pose.rotation, pose.shift) @ labelling.volume.affine)
    return Volume(resampled(upright, GRID.affine, GRID.shape, order=0).astype(np.uint8), GRID.affine)


@cache
def first():
    tissues = [resampled(Volume(shares, HEAD.affine), GRID.affine, GRID.shape) for shares in usual_tissues()[1:]]
    greys = np.array([FLUID, GREY, WHITE], np.float32)[np.argmax(tissues, axis=0)]
    points = GRID.points()
    # The usual head's own deep grey matter gives way to the donor's.
    greys[(np.linalg.norm((points - (0, 0, 4)) / (32, 30, 16), axis=-1) < 1) & (greys == GREY)] = WHITE
    for *sides, grey in DEEP.values():
        greys[np.isin(truth().voxels, sides)] = grey
    height = ndimage.distance_transform_edt(np.sum(tissues, axis=0) <= 0.5, GRID.spacing)
    face = np.linalg.norm((points - (0, 55, -40)) / (50, 35, 35), axis=-1) < 1
    greys = np.select([height == 0, height < 9, height < 14, face], [greys, BONE, SCALP, FACE], 0)
    noise = 2 * np.random.default_rng(0).standard_normal(GRID.shape) * (greys > 0)
    return Volume((ndimage.gaussian_filter(greys, 0.5) + noise).clip(0).astype(np.uint8), GRID.affine, name="first")


@cache
def labels():
    return labelling_of(cached_reading(first(), Progress()), first()).volume


@cache
def later():
    """The left hippocampus has wasted."""
    specimen = Specimen(truth(), 17)
    return wasted(first(), specimen, np.full(specimen.depth.shape, 0.45), np.random.default_rng(0))


def write_dicom(folder, scan, **attributes):
    folder.mkdir(parents=True)
    uids = {name: generate_uid() for name in ("StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID")}
    affine = FROM_LPS @ scan.affine
    for k in range(scan.voxels.shape[2]):
        image = _dataset(MRImageStorage, "MR", **uids | attributes)
        image.ImagePositionPatient = (affine @ [0, 0, k, 1])[:3].tolist()
        image.ImageOrientationPatient = (affine[:3, :2] / GRID.spacing).T.ravel().tolist()
        image.PixelSpacing = [GRID.spacing] * 2
        image.set_pixel_data(scan.voxels[:, :, k].T.astype(np.uint16), "MONOCHROME2", 16)
        image.save_as(folder / f"{k}.dcm", enforce_file_format=True)
    return folder
