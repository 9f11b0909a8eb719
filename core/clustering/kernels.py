"""Compiled evaluation of the latent bases, and the Hamiltonian move that uses it.

They share a file because Numba's cache does not notice a change to a callee in another file.
A basis is a cubic B-spline grid if `waves` is empty, and otherwise cos(waves[:, :-1] @ z + waves[:, -1]).
"""

from __future__ import annotations

import numpy as np

from homolog.core.compiled import kernel

KNOTS = 16
REACH = 4.0
SPACING = 2 * REACH / (KNOTS - 3)
# For functions that allocate nothing. Counting references to their arrays would cost more than their arithmetic.
inner_kernel = kernel(error_model="numpy", _nrt=False)


@inner_kernel
def _evaluate(z: np.ndarray, waves: np.ndarray, rows: np.ndarray, values: np.ndarray, slopes: np.ndarray) -> bool:
    """Write the indices, values and slopes of the basis functions that are not zero at z. False off the grid."""
    if len(waves):
        for j in range(len(waves)):
            angle = waves[j, -1]
            for a in range(len(z)):
                angle += waves[j, a] * z[a]
            rows[j], values[j], sine = j, np.cos(angle), np.sin(angle)
            for a in range(len(z)):
                slopes[j, a] = -sine * waves[j, a]
        return True
    if not (abs(z[0]) < REACH and abs(z[1]) < REACH):
        return False
    x, y = (z[0] + REACH) / SPACING, (z[1] + REACH) / SPACING
    column, row = min(int(x), KNOTS - 4), min(int(y), KNOTS - 4)
    (x_values, x_slopes), (y_values, y_slopes) = _cubics(x - column), _cubics(y - row)
    for a in range(4):
        for b in range(4):
            j = 4 * a + b
            rows[j], values[j] = (column + a) * KNOTS + row + b, x_values[a] * y_values[b]
            slopes[j, 0], slopes[j, 1] = x_slopes[a] * y_values[b], x_values[a] * y_slopes[b]
    return True


@inner_kernel
def _cubics(t: float) -> tuple[tuple[float, float, float, float], tuple[float, float, float, float]]:
    s = 1 - t
    values = s * s * s / 6, (4 - 3 * t * t * (1 + s)) / 6, (4 - 3 * s * s * (1 + t)) / 6, t * t * t / 6
    half = 0.5 / SPACING
    return values, (-s * s * half, t * (3 * t - 4) * half, -s * (3 * s - 4) * half, t * t * half)


@kernel()
def _workspace(waves: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    count = len(waves) if len(waves) else 16
    return np.zeros(count, np.uint32), np.zeros(count), np.zeros((count, size))


@kernel()
def expand(latent: np.ndarray, waves: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """The functions with these `coefficients` (basis, columns) at each latent point."""
    rows, values, slopes = _workspace(waves, latent.shape[1])
    result = np.zeros((len(latent), coefficients.shape[1]))
    for i in range(len(latent)):
        if _evaluate(latent[i], waves, rows, values, slopes):
            out = result[i]
            for j in range(len(rows)):
                value, row = values[j], coefficients[rows[j]]
                for d in range(len(out)):
                    out[d] += value * row[d]
    return result


@inner_kernel
def potential(
    z: np.ndarray,
    features: np.ndarray,
    waves: np.ndarray,
    coefficients: np.ndarray,
    noise_precision: float,
    mean: np.ndarray,
    precision: np.ndarray,
    gradient: np.ndarray,
    residual: np.ndarray,
    workspace: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> float:
    """Minus the log density of one point's z, up to a constant. Writes its `gradient`. Infinite off the grid."""
    rows, values, slopes = workspace
    if not _evaluate(z, waves, rows, values, slopes):
        return np.inf
    energy = 0.0
    for d in range(len(features)):
        residual[d] = -features[d]
    for j in range(len(rows)):
        value, row = values[j], rows[j]
        for d in range(len(features)):
            residual[d] += value * coefficients[row, d]
    for d in range(len(features)):
        energy += noise_precision * residual[d] * residual[d]
    for a in range(len(z)):
        gradient[a] = 0.0
        for b in range(len(z)):
            gradient[a] += precision[a, b] * (z[b] - mean[b])
        energy += gradient[a] * (z[a] - mean[a])
    for j in range(len(rows)):
        pull, row = 0.0, rows[j]
        for d in range(len(features)):
            pull += residual[d] * coefficients[row, d]
        for a in range(len(z)):
            gradient[a] += noise_precision * pull * slopes[j, a]
    return energy / 2


@kernel()
def hamiltonian_moves(
    latent: np.ndarray,
    features: np.ndarray,
    waves: np.ndarray,
    coefficients: np.ndarray,
    noise_precision: float,
    slots: np.ndarray,
    means: np.ndarray,
    precisions: np.ndarray,
    momenta: np.ndarray,
    step_sizes: np.ndarray,
    log_uniforms: np.ndarray,
    leaps: int,
) -> int:
    """Move each point on its own, in place, and count the moves accepted.

    The leapfrog proposal is reversible and keeps volume, so the ratio is that of the joint densities alone.
    """
    size, accepted = latent.shape[1], 0
    z, gradient, residual = np.zeros(size), np.zeros(size), np.zeros(features.shape[1])
    workspace = _workspace(waves, size)
    for i in range(len(latent)):
        momentum, step, x, mean, precision = (
            momenta[i],
            step_sizes[i],
            features[i],
            means[slots[i]],
            precisions[slots[i]],
        )
        gain, energy = 0.0, 0.0
        for a in range(size):
            z[a] = latent[i, a]
            gain += momentum[a] * momentum[a] / 2
        for leap in range(leaps + 1):
            energy = potential(
                z, x, waves, coefficients, noise_precision, mean, precision, gradient, residual, workspace
            )
            if leap == 0:
                gain += energy
            if energy == np.inf:
                break
            for a in range(size):
                momentum[a] -= (step if 0 < leap < leaps else step / 2) * gradient[a]
                if leap < leaps:
                    z[a] += step * momentum[a]
        for a in range(size):
            energy += momentum[a] * momentum[a] / 2
        if log_uniforms[i] < gain - energy:
            accepted += 1
            for a in range(size):
                latent[i, a] = z[a]
    return accepted
