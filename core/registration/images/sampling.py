"""Samples of a scan and of a flow, between their voxels."""

from __future__ import annotations

import numpy as np

from homolog.core.base.compiled import REORDERED, inner, kernel

# In voxels: the longest step along a flow.
LONGEST_STEP = 0.6


def spline_samples(voxels: np.ndarray, matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """At `points` (3, ...), which the `matrix` takes to indices. It is NaN beyond the voxels, or near one that is.

    A cubic B-spline without its prefilter blurs by 0.58 voxels, and by just that wherever a point falls. Linear
    interpolation blurs more between voxels than on them, which would read as a change.
    """
    values = np.empty(points.shape[1:], np.float32)
    _spline_samples(voxels, matrix, points.reshape(3, -1), values.reshape(-1))
    return values


@inner(fastmath=REORDERED)
def _spline_weights(fraction: float) -> tuple[float, float, float, float]:
    rest = 1 - fraction
    first = rest**3 / 6
    last = fraction**3 / 6
    second = 2 / 3 - fraction**2 + 3 * last
    return first, second, 1 - first - second - last, last


@kernel(fastmath=REORDERED)
def _spline_samples(voxels: np.ndarray, matrix: np.ndarray, points: np.ndarray, values: np.ndarray) -> None:
    for row in range(len(values)):
        x, y, z = points[0, row], points[1, row], points[2, row]
        u = matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2] * z + matrix[0, 3]
        v = matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2] * z + matrix[1, 3]
        w = matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2] * z + matrix[2, 3]
        if not (1 <= u < voxels.shape[0] - 2 and 1 <= v < voxels.shape[1] - 2 and 1 <= w < voxels.shape[2] - 2):
            values[row] = np.nan
            continue
        i, j, k = int(u), int(v), int(w)
        along_u, along_v = _spline_weights(u - i), _spline_weights(v - j)
        w0, w1, w2, w3 = _spline_weights(w - k)
        total = 0.0
        for a in range(4):
            p = np.uint64(i + a - 1)
            for b in range(4):
                q, r = np.uint64(j + b - 1), np.uint64(k - 1)
                near = w0 * voxels[p, q, r] + w1 * voxels[p, q, r + np.uint64(1)]
                far = w2 * voxels[p, q, r + np.uint64(2)] + w3 * voxels[p, q, r + np.uint64(3)]
                total += along_u[a] * along_v[b] * (near + far)
        values[row] = total


def flowed(field: np.ndarray, points: np.ndarray, time: float) -> np.ndarray:
    """Where `points` (3, ...) are after some `time`, with the logarithm of their growth on the way as a fourth row.

    The `field` (i, j, k, 4) has the velocity and its divergence. All lengths are in its voxels.
    """
    ends = np.empty((4, *points.shape[1:]), np.float32)
    _flowed(field, points.reshape(3, -1), time, ends.reshape(4, -1))
    return ends


@inner(fastmath=REORDERED)
def _field_at(field: np.ndarray, x: float, y: float, z: float) -> tuple[float, float, float, float]:
    x = min(max(x, 0.0), field.shape[0] - 1.001)
    y = min(max(y, 0.0), field.shape[1] - 1.001)
    z = min(max(z, 0.0), field.shape[2] - 1.001)
    i, j, k = int(x), int(y), int(z)
    u = v = w = divergence = 0.0
    for a in range(2):
        for b in range(2):
            for c in range(2):
                share = (x - i if a else i + 1 - x) * (y - j if b else j + 1 - y) * (z - k if c else k + 1 - z)
                p, q, r = np.uint64(i + a), np.uint64(j + b), np.uint64(k + c)
                u += share * field[p, q, r, 0]
                v += share * field[p, q, r, 1]
                w += share * field[p, q, r, 2]
                divergence += share * field[p, q, r, 3]
    return u, v, w, divergence


@kernel(fastmath=REORDERED)
def _flowed(field: np.ndarray, points: np.ndarray, time: float, ends: np.ndarray) -> None:
    for row in range(points.shape[1]):
        x, y, z = float(points[0, row]), float(points[1, row]), float(points[2, row])
        growth = 0.0
        u, v, w, divergence = _field_at(field, x, y, z)
        steps = 1 + int(abs(time) * np.sqrt(u * u + v * v + w * w) / LONGEST_STEP)
        pace = time / steps
        for _ in range(steps):
            # The midpoint rule, with the last velocity as the guess of where the midpoint is.
            u, v, w, divergence = _field_at(field, x + pace * u / 2, y + pace * v / 2, z + pace * w / 2)
            x += pace * u
            y += pace * v
            z += pace * w
            growth += pace * divergence
        ends[0, row], ends[1, row], ends[2, row], ends[3, row] = x, y, z, growth
