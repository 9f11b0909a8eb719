"""The flow that takes one scan to the other: a stationary velocity field (Ashburner, 2007), fitted half way.

Its prior is a membrane's energy, which is the sum of the squares of its curl and of its divergence. That alone would
shrink every change. So each structure's mean divergence, which is its change of volume, is left out of the energy.

Each component of a velocity lies on the face after its voxel, where that sum holds exactly. The grid wraps round.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import fft

from homolog.core.base.caching import cached_property
from homolog.core.base.compiled import REORDERED, kernel
from homolog.core.registration.images.contrast import Comparison
from homolog.core.registration.images.sampling import flowed

# The share of a structure's mean divergence that is free. The rest keeps one that no edge shows from running away.
FREED = 0.998
MOST_ROUNDS = 40
TOLERANCE = 0.02


@dataclass(frozen=True, eq=False)
class Flow:
    """Its `velocities` (3, i, j, k) are in voxels, over the whole time from the first scan to the second."""

    velocities: np.ndarray

    @cached_property
    def _field(self) -> np.ndarray:
        before = [np.roll(component, 1, axis) for axis, component in enumerate(self.velocities)]
        return np.stack([*((self.velocities + before) / 2), (self.velocities - before).sum(0)], -1)

    def carried(self, points: np.ndarray, time: float) -> np.ndarray:
        """As `flowed`. The first scan is at -0.5 and the second at 0.5."""
        return flowed(self._field, points, time)

    def doubled(self) -> Flow:
        """On a grid of half the spacing, over the same box."""
        velocities = self.velocities
        for axis in range(1, 4):
            before, after = np.roll(velocities, 1, axis), np.roll(velocities, -1, axis)
            halves = np.stack([0.75 * velocities + 0.25 * before, 0.75 * velocities + 0.25 * after], axis + 1)
            # The component along this axis lies on faces, of which every other one is kept.
            halves[axis - 1] = np.stack([(velocities + before)[axis - 1] / 2, velocities[axis - 1]], axis)
            velocities = halves.reshape(*halves.shape[:axis], -1, *halves.shape[axis + 2 :])
        return Flow(2 * velocities)


class Equations:
    """The normal equations of one step. `structures` numbers the voxels of each from 1."""

    def __init__(self, compared: Comparison, structures: np.ndarray, stiffness: float) -> None:
        self.roots = np.sqrt(compared.weights / np.float32(stiffness))
        self.slopes = compared.slopes * self.roots
        self.differences = compared.differences * self.roots
        self.structures = structures
        self.freedom = FREED / np.maximum(np.bincount(structures.ravel()), 1)
        self.freedom[0] = 0
        shape = structures.shape
        waves = np.meshgrid(*map(fft.fftfreq, shape[:2]), fft.rfftfreq(shape[2]), indexing="ij", sparse=True)
        laplacian = sum(4 * np.sin(np.pi * wave) ** 2 for wave in waves)
        self.preconditioner = (1 / (laplacian + 0.5 * np.mean(self.slopes**2) + 1e-6)).astype(np.float32)

    def stepped(self, flow: Flow) -> Flow:
        gradient = self._applied(flow.velocities, self.differences, data=0)
        return Flow(flow.velocities - self._solved(gradient))

    def deviation(self, rng: np.random.Generator) -> np.ndarray:
        """A draw of the velocities' error, for differences of unit variance.

        Each term of the energy gets its own noise, and all is solved for (Papandreou and Yuille, 2010).
        """
        of_scans, divergences, *curls = rng.standard_normal((5, *self.structures.shape), np.float32)
        totals = np.bincount(self.structures.ravel(), divergences.ravel())
        divergences -= (totals * self.freedom * (1 - np.sqrt(1 - FREED)) / FREED)[self.structures]
        pulls = self.slopes * of_scans / 2
        for axis, pull in enumerate(pulls):
            pull += np.roll(pull, -1, axis) + divergences - np.roll(divergences, -1, axis)
            second, third = (axis + 1) % 3, (axis + 2) % 3
            pull += curls[third] - np.roll(curls[third], 1, second)
            pull -= curls[second] - np.roll(curls[second], 1, third)
        return self._solved(pulls)

    def _solved(self, pulls: np.ndarray) -> np.ndarray:
        """By preconditioned conjugate gradients."""
        velocities = np.zeros_like(pulls)
        residual = pulls.copy()
        nothing = np.zeros_like(self.differences)
        direction = self._preconditioned(residual)
        start = size = float(np.vdot(residual, direction))
        for _ in range(MOST_ROUNDS):
            if size <= TOLERANCE**2 * start:
                break
            applied = self._applied(direction, nothing, data=1)
            length = np.float32(size / np.vdot(direction, applied))
            velocities += length * direction
            residual -= length * applied
            preconditioned = self._preconditioned(residual)
            last, size = size, float(np.vdot(residual, preconditioned))
            direction *= np.float32(size / last)
            direction += preconditioned
        return velocities

    def _preconditioned(self, residual: np.ndarray) -> np.ndarray:
        spectrum = fft.rfftn(residual, axes=(1, 2, 3))
        spectrum *= self.preconditioner
        return fft.irfftn(spectrum, residual.shape[1:], axes=(1, 2, 3), overwrite_x=True)

    def _applied(self, velocities: np.ndarray, offsets: np.ndarray, data: float) -> np.ndarray:
        """The energy's gradient, where the images differ by the `offsets` and by `data` times what the flow adds."""
        misfits = np.empty_like(offsets)
        totals = np.zeros(len(self.freedom))
        _misfits(velocities, self.slopes, offsets, np.float32(data), self.structures, misfits, totals)
        gradient = np.empty_like(velocities)
        _gradient(
            velocities, self.slopes, misfits, self.structures, (totals * self.freedom).astype(np.float32), gradient
        )
        return gradient


@kernel(fastmath=REORDERED)
def _misfits(
    velocities: np.ndarray,
    slopes: np.ndarray,
    offsets: np.ndarray,
    data: float,
    structures: np.ndarray,
    misfits: np.ndarray,
    divergences: np.ndarray,
) -> None:
    u, v, w = velocities[0], velocities[1], velocities[2]
    for i in range(u.shape[0]):
        for j in range(u.shape[1]):
            for k in range(u.shape[2]):
                moved = slopes[0, i, j, k] * (u[i, j, k] + u[i - 1, j, k])
                moved += slopes[1, i, j, k] * (v[i, j, k] + v[i, j - 1, k])
                moved += slopes[2, i, j, k] * (w[i, j, k] + w[i, j, k - 1])
                misfits[i, j, k] = offsets[i, j, k] + data * moved / 2
                structure = structures[i, j, k]
                if structure > 0:
                    leaving = u[i, j, k] + v[i, j, k] + w[i, j, k]
                    divergences[structure] += leaving - u[i - 1, j, k] - v[i, j - 1, k] - w[i, j, k - 1]


@kernel(fastmath=REORDERED)
def _gradient(
    velocities: np.ndarray,
    slopes: np.ndarray,
    misfits: np.ndarray,
    structures: np.ndarray,
    free: np.ndarray,
    gradient: np.ndarray,
) -> None:
    rows, columns, depth = misfits.shape
    for axis in range(3):
        u, slope = velocities[axis], slopes[axis]
        for i in range(rows):
            next_i = (i + 1) % rows
            p = next_i if axis == 0 else i
            for j in range(columns):
                next_j = (j + 1) % columns
                q = next_j if axis == 1 else j
                for k in range(depth):
                    next_k = k + 1 if k + 1 < depth else 0
                    r = next_k if axis == 2 else k
                    around = u[i - 1, j, k] + u[next_i, j, k] + u[i, j - 1, k] + u[i, next_j, k]
                    around += u[i, j, k - 1] + u[i, j, next_k]
                    pull = (slope[i, j, k] * misfits[i, j, k] + slope[p, q, r] * misfits[p, q, r]) / 2
                    freed = free[structures[i, j, k]] - free[structures[p, q, r]]
                    gradient[axis, i, j, k] = 6 * u[i, j, k] - around + pull - freed
