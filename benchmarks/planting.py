"""Changes of known size, and the faults of scanners, laid on real scans."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from nibabel.affines import from_matvec
from scipy import fft, ndimage

from homolog.core.geometry.resampling import resampled
from homolog.core.geometry.volume import Volume


def displaced(scan: Volume, labels: np.ndarray, origins: np.ndarray) -> tuple[Volume, dict[int, float]]:
    """The scan with each voxel taken from its `origins`, and the log ratio of each label's volume."""
    voxels = ndimage.map_coordinates(scan.voxels.astype(np.float32), origins, order=3).clip(0)
    ratios = {}
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        if box is not None:
            around = (slice(max(side.start - 10, 0), side.stop + 10) for side in box)
            mask = (labels == label).astype(np.float32)
            ratios[label] = float(
                np.log(ndimage.map_coordinates(mask, origins[:, *around], order=1).sum() / mask.sum())
            )
    return Volume(voxels * (scan.voxels > 0), scan.affine), ratios


def drawn_inward(mask: np.ndarray, voxels: float) -> np.ndarray:
    """The origins that move a border along its normal. What lies just outside is stretched to follow."""
    depth = ndimage.gaussian_filter(mask.astype(np.float32), 1.5)
    inward = np.array(np.gradient(depth))
    return np.indices(mask.shape, np.float32) - voxels * inward / np.linalg.norm(inward, axis=0).max()


def noisier(scan: Volume, rng: np.random.Generator) -> Volume:
    deviation = 0.02 * np.quantile(scan.voxels[scan.voxels > scan.voxels.mean()], 0.8)
    return _like(scan, np.abs(scan.voxels + deviation * rng.standard_normal(scan.voxels.shape, np.float32)))


def drifted(scan: Volume, rng: np.random.Generator) -> Volume:
    """Smaller by 2% along each axis."""
    return replace(scan, affine=np.diag([0.98, 0.98, 0.98, 1]) @ scan.affine)


def resequenced(scan: Volume, rng: np.random.Generator) -> Volume:
    """Less contrast between grey and white matter, a little blur, more noise and another bias field."""
    white = np.quantile(scan.voxels[scan.voxels > scan.voxels.mean()], 0.8)
    voxels = ndimage.gaussian_filter(np.interp(scan.voxels / white, [0, 0.2, 0.6, 1, 3], [0, 0.3, 0.75, 1, 3]), 0.5)
    bias = np.exp(ndimage.zoom(rng.normal(0, 0.1, (3, 3, 3)), np.array(voxels.shape) / 3, order=1))
    return _like(scan, np.abs(voxels * bias + rng.normal(0, 0.025, voxels.shape)))


def shaken(scan: Volume, rng: np.random.Generator) -> Volume:
    """The head lay 2 mm aside for a third of the lines of k-space, in short spells."""
    spectrum = fft.fftn(scan.voxels.astype(np.float32))
    aside = fft.fftn(ndimage.shift(scan.voxels.astype(np.float32), rng.choice([-1.15, 1.15], 3), order=1))
    lines = np.repeat(rng.random(spectrum.shape[1]) < 1 / 3, 4)[: spectrum.shape[1]]
    spectrum[:, lines] = aside[:, lines]
    return _like(scan, np.abs(fft.ifftn(spectrum)))


def enhanced(scan: Volume, rng: np.random.Generator) -> Volume:
    """As by a contrast agent: what is between fluid and tissue, in threads and patches, becomes bright."""
    white = np.quantile(scan.voxels[scan.voxels > scan.voxels.mean()], 0.8)
    around = ndimage.gaussian_filter(scan.voxels / white, 1)
    noise = ndimage.gaussian_filter(rng.standard_normal(around.shape, np.float32), 1.5)
    vessels = (around > 0.25) & (around < 0.5) & (noise > 0.7 * noise.std())
    return _like(scan, scan.voxels + white * ndimage.gaussian_filter(vessels.astype(np.float32), 0.6))


def sliced(scan: Volume, rng: np.random.Generator) -> Volume:
    """In axial slices of 3 mm."""
    axis = int(np.abs(scan.affine[2, :3]).argmax())
    steps = np.where(np.arange(3) == axis, 3, 1)
    affine = scan.affine @ from_matvec(np.diag(steps), np.zeros(3))
    means = replace(scan, voxels=ndimage.uniform_filter1d(scan.voxels.astype(np.float32), 3, axis))
    return Volume(resampled(means, affine, tuple(np.array(scan.voxels.shape) // steps), order=0), affine)


def _like(scan: Volume, voxels: np.ndarray) -> Volume:
    return Volume((voxels * (scan.voxels > 0)).astype(np.float32), scan.affine)
