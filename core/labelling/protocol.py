"""What the labeller's two networks see and say. Training and use share it.

Both look at an upright head of usual size, in the RAS millimetres of `plausibility.PLACES`. The finder sees all of it,
coarsely. The outliner sees a box round the left hemisphere's deep structures, and the right one's in a mirror.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Box:
    """A grid in the upright head, by the centre of its first voxel."""

    corner: tuple[float, float, float]
    shape: tuple[int, int, int]
    spacing: float

    @property
    def affine(self) -> np.ndarray:
        affine = np.diag([self.spacing, self.spacing, self.spacing, 1.0])
        affine[:3, 3] = self.corner
        return affine

    def points(self) -> np.ndarray:
        """The centres (i, j, k, 3) of its voxels."""
        indices = np.moveaxis(np.indices(self.shape, np.float32), 0, -1)
        return indices * self.spacing + np.array(self.corner, np.float32)

    def halved(self) -> Box:
        """Its cells of eight voxels."""
        x, y, z = (start + self.spacing / 2 for start in self.corner)
        i, j, k = (count // 2 for count in self.shape)
        return Box((x, y, z), (i, j, k), 2 * self.spacing)


HEAD = Box((-94.0, -126.0, -94.0), (48, 56, 48), 4.0)
HEMISPHERE = Box((-52.0, -86.0, -64.0), (64, 128, 112), 1.0)
# The networks take and give places in this many mm, so that they are numbers near one.
PLACE_UNIT = 50.0
# The finder's classes. After them it gives each voxel's place in the upright head.
OUTSIDE, FLUID, GREY, WHITE = TISSUES = range(4)
# The outliner's first classes are fluid or what lies outside the brain, white matter, and other grey matter.
# The rest are these structures, each with FreeSurfer's numbers for the left and the right.
SURROUNDINGS = 3
STRUCTURES = {
    "ventricle": (4, 43),
    "thalamus": (10, 49),
    "caudate": (11, 50),
    "putamen": (12, 51),
    "pallidum": (13, 52),
    "hippocampus": (17, 53),
    "amygdala": (18, 54),
    "accumbens": (26, 58),
    "temporal horn": (5, 44),
    "third ventricle": (14, 14),
    "brainstem": (16, 16),
}
FLUID_FILLED = ("ventricle", "temporal horn", "third ventricle")
CLASSES = SURROUNDINGS + len(STRUCTURES)
# Fat and vessels are cut off at this many times the usual brightness.
BRIGHTEST = 2.5


def normalised(voxels: np.ndarray) -> np.ndarray:
    """Grey values as a network takes them: about -1 for air, and 1 for the white matter of a T1."""
    sample = voxels[::2, ::2, ::2]
    tissue = sample[sample > 0.5 * sample.mean()]
    usual = np.quantile(tissue, 0.75) if tissue.size else 1.0
    return (2 * np.clip(voxels / max(usual, 1e-30), 0, BRIGHTEST) - 1).astype(np.float32)
