"""Kendall's shape space: point sets (..., n, 3) without their position, size and rotation."""

from __future__ import annotations

import numpy as np

from homolog.core.geometry.transform import kabsch


def inner(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("...nx,...nx->...", first, second)[..., None, None]


def preshape(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Centred and of norm one, and the centroid size that was divided out."""
    centred = points - points.mean(-2, keepdims=True)
    sizes = np.sqrt(inner(centred, centred))
    return centred / sizes, sizes[..., 0, 0]


def procrustes_rotations(base: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """The rotations (..., 3, 3) that bring `shapes` closest to `base`."""
    return kabsch(shapes, base, np.ones(len(base)))[0]


def log(base: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """The horizontal tangent vectors at `base` whose geodesics reach `shapes`. Their norms are the distances."""
    return sphere_log(base, shapes @ procrustes_rotations(base, shapes).mT)


def sphere_log(base: np.ndarray, points: np.ndarray) -> np.ndarray:
    cosines = inner(points, base)
    across = points - cosines * base
    sines = np.sqrt(inner(across, across))
    return across * (np.arctan2(sines, cosines) / np.maximum(sines, 1e-300))


def exp(base: np.ndarray, tangents: np.ndarray) -> np.ndarray:
    angles = np.sqrt(inner(tangents, tangents))
    return np.cos(angles) * base + np.sinc(angles / np.pi) * tangents


def frechet_mean(shapes: np.ndarray, start: np.ndarray) -> np.ndarray:
    """The shape of least summed squared distance, turned as `start` is."""
    mean = start
    for _ in range(50):
        step = np.average(log(mean, shapes), axis=0)
        mean = exp(mean, step)
        if np.linalg.norm(step) < 1e-9:
            break
    return mean
