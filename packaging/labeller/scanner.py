"""What a scanner does to an image: a bias field, noise and a limited resolution. And the sampling that it rests on."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numba import njit
from scipy import ndimage


@njit(cache=True, fastmath=True)
def sampled(volume: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Linear samples (n,) of a volume at the indices `places` (3, n). Beyond its edge the edge goes on."""
    values = np.empty(places.shape[1], np.float32)
    for row in range(len(values)):
        i, u = _split(places[0, row], volume.shape[0])
        j, v = _split(places[1, row], volume.shape[1])
        k, w = _split(places[2, row], volume.shape[2])
        value = np.float32(0)
        for a in range(2):
            for b in range(2):
                along = (1 - w) * volume[i + a, j + b, k] + w * volume[i + a, j + b, k + 1]
                value += (u if a else 1 - u) * (v if b else 1 - v) * along
        values[row] = value
    return values


@njit(cache=True, fastmath=True)
def shares(labels: np.ndarray, classes: np.ndarray, count: int, places: np.ndarray) -> np.ndarray:
    """The same samples (n, count) of each class's mask, where `classes` has the class of each label."""
    values = np.zeros((places.shape[1], count), np.float32)
    for row in range(len(values)):
        i, u = _split(places[0, row], labels.shape[0])
        j, v = _split(places[1, row], labels.shape[1])
        k, w = _split(places[2, row], labels.shape[2])
        for a in range(2):
            for b in range(2):
                for c in range(2):
                    weight = (u if a else 1 - u) * (v if b else 1 - v) * (w if c else 1 - w)
                    values[row, classes[labels[i + a, j + b, k + c]]] += weight
    return values


@njit(inline="always")
def _split(place: float, count: int) -> tuple[int, float]:
    place = min(max(place, 0.0), count - 1.001)
    return int(place), place - int(place)


def closest(labels: np.ndarray, places: np.ndarray) -> np.ndarray:
    return labels.ravel()[np.ravel_multi_index(np.rint(places).astype(np.intp), labels.shape, mode="clip")]


def along_axes(volume: np.ndarray, matrices: Sequence[np.ndarray]) -> np.ndarray:
    """A separable filter or resampling of the last three axes."""
    x, y, z = (matrix.astype(np.float32) for matrix in matrices)
    volume = y @ (volume @ z.T)
    return (x @ volume.reshape(*volume.shape[:-2], -1)).reshape(*volume.shape[:-3], len(x), len(y), len(z))


def interpolation(places: np.ndarray, count: int) -> np.ndarray:
    """The matrix that samples `count` values linearly at these indices, and extends them in a line at both ends."""
    lower = np.clip(np.floor(places), 0, count - 2).astype(int)
    matrix = np.zeros((len(places), count))
    matrix[np.arange(len(places)), lower] = 1 - (places - lower)
    matrix[np.arange(len(places)), lower + 1] = places - lower
    return matrix


def doubled(cells: np.ndarray) -> np.ndarray:
    """From cells to their voxels."""
    return along_axes(cells, [interpolation(np.arange(2 * count) / 2 - 0.25, count) for count in cells.shape[-3:]])


def blurred(volume: np.ndarray, width: float) -> np.ndarray:
    return along_axes(volume, [ndimage.gaussian_filter1d(np.eye(count), width) for count in volume.shape[-3:]])


def smooth_field(shape: tuple[int, ...], spacing: float, rng: np.random.Generator) -> np.ndarray:
    """Random values with a deviation near one, which change over about `spacing` steps of the last three axes."""
    matrices = []
    for count in shape[-3:]:
        knots = np.arange(-1, count / spacing + 2) - rng.random()
        matrix = np.exp(-((np.arange(count)[:, None] / spacing - knots) ** 2) / 0.7)
        matrices.append(matrix / np.linalg.norm(matrix, axis=1, keepdims=True))
    noise = rng.standard_normal((*shape[:-3], *(matrix.shape[1] for matrix in matrices)), np.float32)
    return along_axes(noise, matrices)


def acquisition(count: int, thickness: float, rng: np.random.Generator) -> np.ndarray:
    """The matrix that takes slices of this many steps, and interpolates between them as the labeller does."""
    centres = np.arange(-rng.random() * thickness, count + thickness, thickness)
    # Some scans were made coarse by skipping voxels, with no averaging.
    width = max(0.3, thickness * rng.uniform(0.1, 0.42))
    slices = np.exp(-0.5 * ((centres[:, None] - np.arange(count)).clip(-6 * width, 6 * width) / width) ** 2)
    slices /= slices.sum(1, keepdims=True)
    return interpolation((np.arange(count) - centres[0]) / thickness, len(centres)) @ slices


def with_noise(image: np.ndarray, deviation: float, rng: np.random.Generator) -> np.ndarray:
    return np.abs(image + np.float32(deviation) * rng.standard_normal(image.shape, np.float32))
