"""Probability maps and scans of the bean, on a grid of 1 mm."""

import numpy as np
from scipy import ndimage
from shapes import bean, write_nifti

from homolog.core.geometry.isosurface import enclosed_voxels
from homolog.core.geometry.surface import Surface

GRID = (60, 44, 36)
AFFINE = np.array([[-1.0, 0, 0, 29], [0, 1, 0, -19], [0, 0, 1, -17], [0, 0, 0, 1]])
WORLD = np.moveaxis(np.indices(GRID), 0, -1) @ AFFINE[:3, :3].T + AFFINE[:3, 3]


def mask_of(surface):
    mask, indexed = np.zeros(GRID, bool), (surface.vertices - AFFINE[:3, 3]) @ AFFINE[:3, :3]
    mask[tuple(enclosed_voxels(Surface(indexed, surface.faces), GRID).T)] = True
    return mask


def map_of(mask):
    return 1 / (1 + np.exp(6 - 12 * ndimage.gaussian_filter(mask.astype(np.float32), 0.6)))


def ball(centre, radius):
    return np.linalg.norm(WORLD - centre, axis=-1) < radius


def dice(first, second):
    return 2 * (first & second).sum() / (first.sum() + second.sum())


def scan_of(seed):
    """A grey bean beside a bright and a dark neighbour, with noise, and its mask."""
    rng, surface = np.random.default_rng(seed), bean(seed, 3, 0.005)
    shift = rng.uniform(-2, 2, 3)
    mask = mask_of(Surface(surface.vertices + shift, surface.faces))
    greys = np.select(
        [mask, ball(np.add(shift, (0, -13, 0)), 8), ball(np.add(shift, (10, 6, 10)), 7)], [100, 160, 10], 50
    )
    return (rng.uniform(1, 5) * (greys + rng.normal(0, 12, GRID))).astype(np.float32), mask


def training_table(folder, people=4):
    """Each person has two scans."""
    lines = ["id,person,image,file"]
    for number in range(2 * people):
        scan, mask = scan_of(number)
        write_nifti(folder / f"scan{number}.nii", scan, AFFINE)
        write_nifti(folder / f"label{number}.nii", mask.astype(np.uint8), AFFINE)
        lines.append(f"{number},p{number // 2},scan{number}.nii,label{number}.nii")
    (folder / "scans.csv").write_text("\n".join(lines))
    return folder / "scans.csv"
