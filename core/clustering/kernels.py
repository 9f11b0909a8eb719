"""Compiled work on each latent point: its Hamiltonian move, its jump, and its share of a map's moments.

They share a file because Numba's cache does not notice a change to a callee in another file.
A basis is a cubic B-spline grid if `waves` is None, and otherwise cos(waves[:, :-1] @ z + waves[:, -1]).
"""

from __future__ import annotations

import numpy as np

from homolog.core.base.compiled import REORDERED, inner, kernel

KNOTS = 16
REACH = 4.0
SPACING = 2 * REACH / (KNOTS - 3)
Four = tuple[float, float, float, float]


@inner()
def _cubics(place: float) -> tuple[int, Four, Four]:
    """Along one axis: the first of the four splines that are not zero at this place, their values and their slopes."""
    steps = (place + REACH) * (1 / SPACING)
    first = int(steps) - (steps >= KNOTS - 3)
    t = steps - first
    s = 1 - t
    sixth = 1 / 6
    half = 0.5 / SPACING
    values = s * s * s * sixth, (4 - 3 * t * t * (1 + s)) * sixth, (4 - 3 * s * s * (1 + t)) * sixth, t * t * t * sixth
    return first, values, (-s * s * half, t * (3 * t - 4) * half, -s * (3 * s - 4) * half, t * t * half)


@inner(fastmath=REORDERED)
def _dot(first: Four, second: Four) -> float:
    return first[0] * second[0] + first[1] * second[1] + first[2] * second[2] + first[3] * second[3]


@inner()
def _four(coefficients: np.ndarray, start: int, column: int) -> Four:
    # Unsigned, so that no index is tested for counting from the end.
    return (
        coefficients[np.uint64(start), column],
        coefficients[np.uint64(start + 1), column],
        coefficients[np.uint64(start + 2), column],
        coefficients[np.uint64(start + 3), column],
    )


@inner(fastmath=REORDERED)
def _misfit(
    z: np.ndarray, features: np.ndarray, waves: np.ndarray | None, coefficients: np.ndarray, work: np.ndarray
) -> float:
    """Half the squared distance from the map at z to the features. Infinite off the splines' grid.

    Its gradient is written to the start of `work`, which has room for z and the features.
    """
    square = 0.0
    if waves is None:
        if not (-REACH < z[0] < REACH and -REACH < z[1] < REACH):
            return np.inf
        column, x_values, x_slopes = _cubics(z[0])
        row, y_values, y_slopes = _cubics(z[1])
        start = column * KNOTS + row
        along_x = 0.0
        along_y = 0.0
        for d in range(len(features)):
            a = _four(coefficients, start, d)
            b = _four(coefficients, start + KNOTS, d)
            c = _four(coefficients, start + 2 * KNOTS, d)
            e = _four(coefficients, start + 3 * KNOTS, d)
            values = _dot(a, y_values), _dot(b, y_values), _dot(c, y_values), _dot(e, y_values)
            slopes = _dot(a, y_slopes), _dot(b, y_slopes), _dot(c, y_slopes), _dot(e, y_slopes)
            residual = _dot(values, x_values) - features[d]
            square += residual * residual
            along_x += residual * _dot(values, x_slopes)
            along_y += residual * _dot(slopes, x_values)
        work[0] = along_x
        work[1] = along_y
    else:
        residuals = work[len(z) :]
        for axis in range(len(z)):
            work[axis] = 0.0
        for d in range(len(features)):
            residuals[d] = -features[d]
        for j in range(len(waves)):
            value = np.cos(_angle(z, waves[j]))
            for d in range(len(features)):
                residuals[d] += value * coefficients[j, d]
        for d in range(len(features)):
            square += residuals[d] * residuals[d]
        for j in range(len(waves)):
            pull = 0.0
            for d in range(len(features)):
                pull += residuals[d] * coefficients[j, d]
            pull *= np.sin(_angle(z, waves[j]))
            for axis in range(len(z)):
                work[axis] -= pull * waves[j, axis]
    return square / 2


@inner(fastmath=REORDERED)
def _angle(z: np.ndarray, wave: np.ndarray) -> float:
    angle: float = wave[len(z)]
    for axis in range(len(z)):
        angle += wave[axis] * z[axis]
    return angle


@kernel(fastmath=REORDERED)
def hamiltonian_moves(
    latent: np.ndarray,
    features: np.ndarray,
    waves: np.ndarray | None,
    coefficients: np.ndarray,
    noise_precision: float,
    slots: np.ndarray,
    means: np.ndarray,
    precisions: np.ndarray,
    momenta: np.ndarray,
    step_sizes: np.ndarray,
    log_uniforms: np.ndarray,
    leaps: int,
    misfits: np.ndarray,
    z: np.ndarray,
    work: np.ndarray,
) -> int:
    """Move each point on its own, in place, and count the moves accepted. `misfits` gets those where the points end.

    The leapfrog proposal is reversible and keeps volume, so the ratio is that of the joint densities alone.
    """
    size = len(z)
    accepted = 0
    for i in range(len(latent)):
        slot = slots[i]
        gain = 0.0
        energy = 0.0
        misfit = 0.0
        for a in range(size):
            z[a] = latent[i, a]
            gain += momenta[i, a] * momenta[i, a] / 2
        for leap in range(leaps + 1):
            misfit = _misfit(z, features[i], waves, coefficients, work)
            energy = noise_precision * misfit
            kick = step_sizes[i] if 0 < leap < leaps else step_sizes[i] / 2
            for a in range(size):
                pull = 0.0
                for b in range(size):
                    pull += precisions[slot, a, b] * (z[b] - means[slot, b])
                energy += pull * (z[a] - means[slot, a]) / 2
                momenta[i, a] -= kick * (pull + noise_precision * work[a])
            if leap == 0:
                gain += energy
                misfits[i] = misfit
            if leap == leaps or misfit == np.inf:
                break
            for a in range(size):
                z[a] += step_sizes[i] * momenta[i, a]
        for a in range(size):
            energy += momenta[i, a] * momenta[i, a] / 2
        if log_uniforms[i] < gain - energy:
            accepted += 1
            misfits[i] = misfit
            for a in range(size):
                latent[i, a] = z[a]
    return accepted


@kernel(fastmath=REORDERED)
def jumps(
    latent: np.ndarray,
    features: np.ndarray,
    waves: np.ndarray | None,
    coefficients: np.ndarray,
    noise_precision: float,
    slots: np.ndarray,
    places: np.ndarray,
    labels: np.ndarray,
    log_uniforms: np.ndarray,
    work: np.ndarray,
) -> None:
    """Each point takes its proposed place and label, in place, by the ratio of the likelihoods."""
    for i in range(len(latent)):
        before = _misfit(latent[i], features[i], waves, coefficients, work)
        after = _misfit(places[i], features[i], waves, coefficients, work)
        if log_uniforms[i] < noise_precision * (before - after):
            slots[i] = labels[i]
            for a in range(latent.shape[1]):
                latent[i, a] = places[i, a]


@kernel(fastmath=REORDERED)
def add_spline_moments(
    latent: np.ndarray, features: np.ndarray, products: np.ndarray, pulls: np.ndarray, pairs: np.ndarray
) -> None:
    """Sums over the points of each function times the features, in `pulls`, and of each two functions, in `products`.

    Along an axis, the product of spline i with spline i + gap has the index 4 i + gap. `pairs` (2, 16) starts as zeros.
    """
    for i in range(len(latent)):
        if not (-REACH < latent[i, 0] < REACH and -REACH < latent[i, 1] < REACH):
            continue
        column, x_values, _ = _cubics(latent[i, 0])
        row, y_values, _ = _cubics(latent[i, 1])
        for a in range(4):
            for b in range(4):
                value = x_values[a] * y_values[b]
                function = np.uint64((column + a) * KNOTS + row + b)
                for d in range(features.shape[1]):
                    pulls[function, d] += value * features[i, d]
                if b >= a:
                    pairs[0, 3 * a + b] = x_values[a] * x_values[b]
                    pairs[1, 3 * a + b] = y_values[a] * y_values[b]
        for a in range(13):
            value = pairs[0, a]
            for b in range(16):
                products[np.uint64(4 * column + a), np.uint64(4 * row + b)] += value * pairs[1, b]
