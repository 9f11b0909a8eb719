"""Whole label maps with few named structures, so that a patient's run is short."""

from dataclasses import replace
from functools import cache

import nibabel as nib
import numpy as np

from homolog.core.examples.simulation import Specimen, smooth_noise
from homolog.core.io.sample import donor

NAMES = {40: "Left hippocampus", 81: "Right hippocampus", 37: "Left putamen"}


@cache
def head():
    """One donor's deep grey matter, cropped close."""
    whole = donor("10021").layers[0]
    deep = np.isin(whole.voxels, [*range(35, 42), *range(76, 83)])
    low, high = np.argwhere(deep).min(0) - 12, np.argwhere(deep).max(0) + 13
    return whole.placed((whole.voxels * deep)[tuple(map(slice, low, high))].astype(np.int16), low)


def relabelled(seed, thinning=None, noise=0.12, volume=None):
    """The named structures drawn again. `thinning` has the voxels that a label loses, or a function of its specimen."""
    rng, volume = np.random.default_rng(seed), volume or head()
    for label in NAMES:
        specimen = Specimen(volume, label)
        lost = (thinning or {}).get(label, 0)
        lost = lost(specimen) if callable(lost) else lost
        volume = specimen.in_head(specimen.depth - lost + noise * smooth_noise(specimen.depth.shape, 3, rng))
    return volume


def control(number):
    """Structures shrink with the number, which stands for age."""
    shared = 0.02 * number + 0.05 * np.random.default_rng(number).normal()
    return relabelled(100 + number, dict.fromkeys(NAMES, shared), noise=0.2)


def image(volume):
    return nib.Nifti1Image(volume.voxels, volume.affine)


def written(path, volume):
    nib.save(image(volume), path)
    return path


def scheme(folder, names=NAMES):
    (path := folder / "names.tsv").write_text("index\tname\n" + "".join(f"{n}\t{own}\n" for n, own in names.items()))
    return path


def without(volume, label):
    return replace(volume, voxels=np.where(volume.voxels == label, 0, volume.voxels))
