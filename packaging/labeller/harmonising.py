"""FreeSurfer's labels of the real heads, brought nearer to the manual protocol.

A network tells real images from drawn ones, and labels a real scan as the real heads were labelled. So it would repeat
FreeSurfer's errors, however many manual labels it had seen.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import tissues
from scipy import ndimage

from homolog.core.geometry.volume import Volume
from homolog.core.labelling.protocol import STRUCTURES

# This share of the outer face of FreeSurfer's putamen is taken to lie no further out than the true one.
UNSPILT_QUANTILE = 0.15
# Those with a faint border, which protocols draw differently.
RESIZED = ("thalamus", "pallidum", "hippocampus", "amygdala", "accumbens")


def structure_volumes(labels: Volume) -> np.ndarray:
    return np.array([np.isin(labels.voxels, STRUCTURES[kind]).sum() for kind in RESIZED]) * labels.voxel_volume


def harmonised(heads: list[tuple[Volume, np.ndarray]], manual_volumes: np.ndarray) -> list[Volume]:
    """The labels of some heads with their images, so that their mean `structure_volumes` are the manual ones."""
    factors = manual_volumes / np.mean([structure_volumes(labels) for labels, _ in heads], axis=0)
    return [resized(without_claustrum(labels), image, factors) for labels, image in heads]


def resized(source: Volume, image: np.ndarray, factors: np.ndarray) -> Volume:
    """A structure grows into white matter. It gives up first what lies furthest out and is least like it."""
    labels = source.voxels
    for kind, factor in zip(RESIZED, factors, strict=True):
        for number in STRUCTURES[kind]:
            inside = labels == number
            unlike = np.abs(ndimage.gaussian_filter(image, 0.6) - np.median(image[inside]))
            claims = ndimage.gaussian_filter(inside.astype(np.float32), 1.3) - unlike
            count = round(abs(factor - 1) * inside.sum())
            if factor > 1:
                beside = np.isin(labels, (tissues.WHITE, *tissues.VENTRAL)) & ndimage.maximum_filter(inside, 5)
                labels = np.where(beside & (claims >= np.sort(claims[beside])[-count - 1]), number, labels)
            else:
                rim = inside & ~ndimage.minimum_filter(inside, 3)
                given_up = rim & (claims < np.sort(claims[rim])[count])
                labels = filled(labels, given_up, ~np.isin(labels, tissues.NUCLEI))
    return replace(source, voxels=labels.astype(np.int16))


def without_claustrum(source: Volume) -> Volume:
    """FreeSurfer's putamen spills over the external capsule. Its outer face is cut back to a smooth one."""
    labels = source.voxels.copy()
    for putamen, outward in ((12, -1), (51, 1)):
        voxels = np.argwhere(labels == putamen)
        rows, row_of = np.unique(voxels[:, 1:], axis=0, return_inverse=True)
        outermost = ndimage.maximum(outward * voxels[:, 0], row_of, np.arange(len(rows)))
        powers = np.polynomial.polynomial.polyvander2d(*((rows - rows.mean(0)) / 15).T, (2, 2))
        roots = np.ones(len(rows))
        # Quantile regression, by reweighted least squares.
        for _ in range(30):
            face = powers @ np.linalg.lstsq(powers * roots[:, None], outermost * roots)[0]
            shares = np.where(outermost > face, UNSPILT_QUANTILE, 1 - UNSPILT_QUANTILE)
            roots = np.sqrt(shares / np.maximum(np.abs(outermost - face), 0.2))
        labels[tuple(voxels[outward * voxels[:, 0] > face[row_of] + 0.75].T)] = tissues.WHITE
    return replace(source, voxels=labels)


def filled(labels: np.ndarray, gaps: np.ndarray, donors: np.ndarray) -> np.ndarray:
    """The `gaps` with the label of the closest of the `donors`."""
    closest = ndimage.distance_transform_edt(~donors, return_distances=False, return_indices=True)
    return np.where(gaps, labels[tuple(closest)], labels)
