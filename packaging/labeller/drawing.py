"""A T1 drawn from a label map, with the texture of a real one. White matter is 1, and air 0."""

from __future__ import annotations

import numpy as np
import tissues
from scipy import ndimage

# The lowest and the highest mean of each tissue. The three real heads lie within these.
MEANS = {
    (tissues.WHITE, *tissues.CEREBELLAR_WHITE): (1.0, 1.0),
    (*tissues.VENTRAL,): (0.88, 1.0),
    (tissues.BRAINSTEM,): (0.88, 1.0),
    (tissues.LESION,): (0.55, 0.85),
    (*tissues.VENTRICLES, tissues.FLUID): (0.17, 0.24),
    (*tissues.PLEXUS.values(),): (0.35, 0.6),
    (tissues.CORTEX, *tissues.CEREBELLAR_CORTEX): (0.6, 0.65),
    (17, 53, 18, 54): (0.62, 0.68),
    (11, 50, 26, 58): (0.67, 0.75),
    (12, 51): (0.72, 0.83),
    (10, 49): (0.78, 0.9),
    (13, 52): (0.87, 1.0),
}
BONE_AND_SINUSES = (514, 515, 516, 506, 512)
GREY_WITHOUT_BORDERS = (tissues.CORTEX, 17, 53, 18, 54, 11, 50, 26, 58, 12, 51)


def smooth_noise(shape: tuple[int, ...], width: float, rng: np.random.Generator) -> np.ndarray:
    noise = ndimage.gaussian_filter(rng.standard_normal(shape, np.float32), width)
    return noise / noise.std()


def local_mean(values: np.ndarray, within: np.ndarray, width: float) -> np.ndarray:
    weights = within.astype(np.float32)
    return ndimage.gaussian_filter(values * weights, width) / (ndimage.gaussian_filter(weights, width) + 1e-12)


def evened(scan: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A real scan over the local brightness of its white matter."""
    white = ndimage.binary_erosion(np.isin(labels, [tissues.WHITE, *tissues.CEREBELLAR_WHITE]))
    coarse = local_mean(scan[::2, ::2, ::2], white[::2, ::2, ::2], 6)
    level = ndimage.affine_transform(coarse, np.full(3, 0.5), 0, scan.shape, order=1, mode="nearest")
    return scan / np.maximum(level, 0.5 * np.median(scan[white]))


def texture_of(scan: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """What the tissues' means leave of a real scan: the claustrum, the alveus, the thalamus's nuclei, vessels."""
    means = np.zeros(tissues.NUMBERS, np.float32)
    for number in np.unique(labels):
        means[number] = np.median(scan[labels == number])
    means[[*tissues.VENTRICLES, tissues.FLUID]] = np.quantile(scan[np.isin(labels, (4, 43))], 0.2)
    return scan - ndimage.gaussian_filter(means[labels], 0.65)


def claustrum(labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """How much it darkens the white matter. No label map has it, and a network that never saw it calls it putamen."""
    darkening = np.zeros(labels.shape, np.float32)
    for putamen, outward in ((12, -1), (51, 1)):
        tight = ndimage.find_objects((labels == putamen).view(np.uint8))[0]
        box = tuple(slice(max(side.start - 8, 0), side.stop + 8) for side in tight)
        distances = ndimage.gaussian_filter(ndimage.distance_transform_edt(labels[box] != putamen), 0.9)
        lateral = np.clip(3 * outward * np.gradient(distances, axis=0) - 1, 0, 1)
        # The external capsule lies between the two.
        middle = rng.uniform(2.4, 3.6) + 0.35 * smooth_noise(distances.shape, 5, rng)
        sheet = np.exp(-0.5 * ((distances - middle) / rng.uniform(0.7, 1.1)) ** 2)
        depth = rng.uniform(0.06, 0.2) * (1 + 0.25 * smooth_noise(distances.shape, 4, rng))
        darkening[box] += ndimage.gaussian_filter(depth * sheet * lateral * (labels[box] == tissues.WHITE), 0.5)
    return darkening


def drawn(labels: np.ndarray, texture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """`texture` is zero where the real scan has another tissue."""
    means = rng.uniform(0.3, 1.3, tissues.NUMBERS).astype(np.float32)
    means[list(BONE_AND_SINUSES)] = rng.uniform(0.05, 0.45, len(BONE_AND_SINUSES))
    means[tissues.AIR] = 0.03
    for numbers, bounds in MEANS.items():
        means[list(numbers)] = rng.uniform(*bounds)
    image = means[labels]
    # A real scan has no step between neighbouring grey structures, so the network must not come to rely on one.
    grey = np.isin(labels, GREY_WITHOUT_BORDERS)
    image = np.where(grey, local_mean(image, grey, 2.0), image)
    # The thalamus and the pallidum fade into the white matter beside them.
    fading = np.isin(labels, (10, 49, 13, 52, *tissues.VENTRAL))
    bright = fading | np.isin(labels, (tissues.WHITE, tissues.BRAINSTEM))
    image = np.where(fading, local_mean(image, bright, rng.uniform(1.0, 3.0)), image)
    uneven = np.full(tissues.NUMBERS, 0.2, np.float32)
    uneven[list(tissues.BRAIN)] = 0.015
    uneven[[tissues.FLUID, tissues.LESION]] = 0.06
    uneven[list(tissues.PLEXUS.values())] = 0.13
    uneven[tissues.AIR] = 0
    image = image + uneven[labels] * smooth_noise(labels.shape, 1.2, rng)
    image = ndimage.gaussian_filter(image, rng.uniform(0.5, 0.7)) - claustrum(labels, rng)
    return np.maximum(image + rng.uniform(0.6, 1.1) * ndimage.gaussian_filter(texture, 0.45), 0)
