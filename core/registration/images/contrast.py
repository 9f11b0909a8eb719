"""What two scans are compared by: their local contrast, which a bias field and most changes of sequence leave alone."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from nibabel.affines import voxel_sizes
from scipy import ndimage

from homolog.core.geometry.volume import Volume

# A voxel and the spline that samples it blur by this many voxels.
VOXEL_BLUR = 0.65
# The scans are blurred to this share of a grid's spacing.
BLUR = 0.55
# In mm: the width over which brightness and contrast are taken.
NEIGHBOURHOOD = 3.5
# Of the median local deviation. Flatter places are not stretched to full contrast, as they would show only noise.
FLATTEST = 0.5
# In deviations of the usual difference. Beyond this a difference is more likely a vessel, a lesion or an artefact.
OUTLYING = 2.5


def equally_sharp(scan: Volume, others: list[Volume], least_blur: float) -> Volume:
    """Blurred along each of its axes to the coarsest of all, and NaN where it was stripped or is blank."""
    sizes = voxel_sizes(scan.affine)
    axes = scan.affine[:3, :3] / sizes
    blurs = [VOXEL_BLUR * np.linalg.norm(axes.T @ one.affine[:3, :3], axis=1) for one in (scan, *others)]
    wanted = np.maximum(np.max(blurs, axis=0), least_blur)
    widths = np.sqrt(np.maximum(wanted**2 - (VOXEL_BLUR * sizes) ** 2, 0)) / sizes
    voxels = np.ascontiguousarray(scan.voxels, np.float32)
    # Single voxels of fluid may be as dark as what is blank.
    shown = ~ndimage.binary_opening(voxels == voxels.min(), np.ones((2, 2, 2)))
    blurred = smoothed(voxels * shown, widths) / np.maximum(smoothed(shown, widths), 1e-3)
    return replace(scan, voxels=np.where(shown, blurred, np.float32(np.nan)))


@dataclass(frozen=True, eq=False)
class Comparison:
    """Of two images on one grid: the second less the first, the `slopes` (3, i, j, k) of their mean per voxel, and
    the `weights` that the voxels deserve. That one is sharper all over is allowed for.
    """

    differences: np.ndarray
    slopes: np.ndarray
    weights: np.ndarray
    mean: np.ndarray

    @classmethod
    def of(cls, first: np.ndarray, second: np.ndarray, spacing: float) -> Comparison:
        """They are NaN where they show nothing."""
        shown = np.isfinite(first + second)
        width = max(NEIGHBOURHOOD / spacing, 2)
        shares = np.maximum(smoothed(shown, width), 1e-3)
        first, second = (_local_contrast(image, shown, shares, width) for image in (first, second))
        mean = (first + second) / 2
        inner = ndimage.minimum_filter(shown, 3, mode="constant")
        differences = (second - first) * inner
        curvature = ndimage.laplace(mean) * inner
        differences -= np.vdot(differences, curvature) / max(np.vdot(curvature, curvature), 1e-9) * curvature
        squares = smoothed(differences**2, 1)
        usual = np.median(squares[inner][::7]) if inner.any() else 1
        weights = inner / (1 + squares / np.float32(OUTLYING**2 * usual + 1e-4))
        return cls(differences, np.array(np.gradient(mean)), weights, mean)

    def correlation(self, within: np.ndarray) -> float:
        """Of the two images, over these voxels."""
        used = within & (self.weights > 0)
        shared, differing = np.sum(self.mean[used] ** 2), np.sum(self.differences[used] ** 2) / 4
        return float((shared - differing) / max(shared + differing, 1e-30))


def smoothed(image: np.ndarray, width: float | np.ndarray) -> np.ndarray:
    """By a Gaussian. As three products of matrices that is several times quicker than SciPy's filter."""
    x, y, z = (
        ndimage.gaussian_filter(np.eye(count, dtype=np.float32), (own_width, 0), mode="constant")
        for count, own_width in zip(image.shape, np.broadcast_to(width, 3), strict=True)
    )
    along_two = y @ (image.astype(np.float32, copy=False) @ z.T)
    return (x @ along_two.reshape(len(x), -1)).reshape(image.shape)


def _local_contrast(image: np.ndarray, shown: np.ndarray, shares: np.ndarray, width: float) -> np.ndarray:
    values = np.where(shown, image, np.float32(0))
    detail = (values - smoothed(values, width) / shares) * shown
    variances = smoothed(detail**2, width) / shares
    floor = FLATTEST**2 * np.median(variances[shown][::7]) if shown.any() else 1
    return detail / np.sqrt(variances + np.float32(floor + 1e-30))
