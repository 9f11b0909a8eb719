"""Whole label maps with few named structures, so that a patient's run is short."""

from dataclasses import replace
from functools import cache

import nibabel as nib
import numpy as np

from homolog.core.examples.simulation import Specimen, simulated_scan, smooth_noise
from homolog.core.io.sample import donor

NAMES = {40: "Left hippocampus", 81: "Right hippocampus", 37: "Left putamen"}


@cache
def head():
    """One donor's deep grey matter, cropped close."""
    whole = donor("10021").labelling.volume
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
    (path := folder / "names.tsv").write_text("index\tname\n" + "".join(f"{n}\t{name}\n" for n, name in names.items()))
    return path


def without(volume, label):
    return replace(volume, voxels=np.where(volume.voxels == label, 0, volume.voxels))


STUDIED = 12
SITES = "a", '"dominant, 50%"', "nan b"
DENTED = (-0.6, 0.8, 0.5)


def dent_centre():
    specimen = Specimen(head(), 40)
    weights = specimen.around(DENTED, 7)
    return specimen.alone(weights).to_world(np.array(np.unravel_index(weights.argmax(), weights.shape)))


def voxels_of(path):
    return np.asarray(nib.load(path).dataobj)


def another_head(volume, rng):
    """All but the hippocampi lie a little elsewhere, or these would be taken for scans of one person."""
    voxels = np.where(np.isin(volume.voxels, [40, 81]), volume.voxels, 0)
    for label in np.setdiff1d(volume.voxels, [0, 40, 81]):
        voxels[np.roll(volume.voxels == label, rng.integers(-2, 3, 3), (0, 1, 2)) & (voxels == 0)] = label
    return replace(volume, voxels=voxels)


def study_table(folder):
    """Twelve people, of whom the patients have a dent in the left hippocampus, and one whose sides are swapped."""
    rows = ["id,file,image,group,age,sex,site"]
    scan = written(folder / "scan.nii", simulated_scan(head(), np.random.default_rng(0)))
    for number in range(STUDIED + 1):
        volume = relabelled(
            200 + number, {40: lambda specimen, ill=number % 2: 3 * ill * specimen.around(DENTED, 7)}, noise=0.2
        )
        volume = another_head(volume, np.random.default_rng(number))
        name = "swapped" if number == STUDIED else f"s{number}"
        if number == STUDIED:
            volume = replace(
                volume,
                voxels=(volume.voxels + np.select([volume.voxels > 60, volume.voxels > 0], [-41, 41])).astype(np.int16),
            )
        group = "patient" if number % 2 else "control"
        cells = name, written(folder / f"{name}.nii", volume).name, scan.name, group
        rows.append(",".join([*cells, str(50 + 7 * number % 23), "FFMM"[number % 4], SITES[number % 3]]))
    (folder / "subjects.csv").write_text("\n".join(rows))
    return folder / "subjects.csv"
