"""From an upright head to MNI152's coordinates, by anatomical fiducials."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from people import Person

from homolog.core.geometry.transform import MIRROR

# By their numbers, in MNI152NLin2009cAsym, as Lau et al. (Human Brain Mapping 40, 2019) placed them: the commissures,
# the brainstem, the ventricles' roof, the genu and the splenium, the temporal horns and the olfactory sulci.
FIDUCIALS = {
    1: (-0.2, 2.9, -4.9),
    2: (-0.2, -25.1, -2.2),
    3: (0.2, -37.3, -10.9),
    4: (-0.1, -23.1, -21.5),
    6: (12.7, -27.0, -10.4),
    7: (-13.0, -27.2, -10.3),
    15: (15.1, 5.3, 24.4),
    16: (-15.6, 5.2, 24.6),
    17: (18.5, -22.1, 27.7),
    18: (-19.0, -22.0, 27.3),
    19: (0.2, 33.4, 2.7),
    20: (0.0, -37.7, 6.1),
    21: (34.3, -5.0, -26.9),
    22: (-34.7, -7.2, -25.2),
    23: (18.7, -10.6, -17.8),
    24: (-20.1, -11.6, -17.1),
    31: (12.1, 17.0, -12.9),
    32: (-13.3, 17.1, -13.4),
}


def fiducial_files(data: Path) -> dict[str, Path]:
    return {file.stem: file for file in sorted(data.glob("brain/hoa-manual-labels/landmarks/*.fcsv"))}


def upright_to_mni(people: list[Person], files: dict[str, Path]) -> np.ndarray:
    """The affine map of least squares that treats left and right alike."""
    marks = []
    for person in people:
        if person.name in files:
            rows = np.loadtxt(files[person.name], delimiter=",", usecols=(11, 1, 2, 3))
            marks.append(person.upright(np.array([rows[rows[:, 0] == number][0, 1:] for number in FIDUCIALS])))
    upright, published = (
        np.r_[points, MIRROR(points)] for points in (np.mean(marks, 0), np.array([*FIDUCIALS.values()]))
    )
    affine = np.linalg.lstsq(np.c_[upright, np.ones(len(upright))], published)[0].T
    return np.vstack([affine, [0, 0, 0, 1]])
