"""The surfaces that the atlas is made of. Only `scans/training` and `brain/hoa-manual-labels` are read."""

from __future__ import annotations

import pickle
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

import nibabel as nib
import numpy as np
from scipy import ndimage

from homolog.core import load_subject
from homolog.core.analysis.measuring.measure import measure
from homolog.core.analysis.study.surfaces import SubjectSurface
from homolog.core.analysis.study.template_matches import BareSurface
from homolog.core.base.progress import Progress, usable_cores
from homolog.core.geometry.transform import Similarity

MANUAL = "manual"
AUTOMATIC = "automatic"
# For each ventricle, the numbers of its choroid plexus, which the manual labels count as part of it.
PLEXUS = {4: (31, 136, 137), 43: (63, 163, 164)}


@dataclass(frozen=True)
class Person:
    """By kind of structure, the sound `surfaces` in an `upright` head, with the right side mirrored."""

    name: str
    source: str
    upright: Similarity
    surfaces: dict[str, dict[str, BareSurface]]


def label_files(data: Path) -> list[Path]:
    manual = data / "brain/hoa-manual-labels"
    misnumbered = (manual / "mislabelled.txt").read_text().split()
    return [
        *(file for file in sorted(manual.glob("labels/*.nii.gz")) if file.name.split(".")[0] not in misnumbered),
        *sorted(data.glob("scans/training/head_*.nii.gz")),
        *sorted(data.glob("scans/training/*_aseg.mgz")),
    ]


def with_filled_ventricles(file: Path) -> nib.Nifti1Image:
    image = nib.load(file)
    voxels = np.asanyarray(image.dataobj).astype(np.int16)
    for ventricle, plexus in PLEXUS.items():
        # That of the temporal horn lies too far away.
        inside = np.isin(voxels, plexus) & ndimage.binary_dilation(voxels == ventricle, iterations=3)
        voxels[inside] = ventricle
    return nib.Nifti1Image(np.where(voxels < 256, voxels, 0).astype(np.uint8), image.affine)


def read_person(file: Path) -> Person:
    is_manual = file.parent.name == "labels"
    if is_manual:
        subject = load_subject([file], scheme=file.parents[1] / "dseg.tsv")
    else:
        subject = load_subject([with_filled_ventricles(file)], scheme="freesurfer")
    brain = measure(subject, Progress(threads=1)).brain
    assert brain.upright is not None
    surfaces: dict[str, dict[str, BareSurface]] = {}
    for name, series in brain.series.items():
        if series.last is not None and name.side is not None:
            bare = SubjectSurface.of(series.last, file.name).set_upright(brain.upright).bare
            surfaces.setdefault(name.kind, {})[name.side] = bare if name.side == "left" else bare.mirror_image()
    return Person(file.name.split(".")[0], MANUAL if is_manual else AUTOMATIC, brain.upright, surfaces)


def read_people(data: Path, work: Path) -> list[Person]:
    kept = work / "people.pickle"
    if not kept.exists():
        with ProcessPoolExecutor(usable_cores(), get_context("spawn")) as pool:
            kept.write_bytes(pickle.dumps(list(pool.map(read_person, label_files(data)))))
    return pickle.loads(kept.read_bytes())
