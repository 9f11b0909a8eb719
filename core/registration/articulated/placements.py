"""The kernels that lay patches rigidly on a surface. A placement is a row of 14 numbers, as named below."""

from __future__ import annotations

import numpy as np

from homolog.core.base.compiled import inner, kernel
from homolog.core.registration.articulated.field import VOXEL
from homolog.core.registration.articulated.skin import Skin

# Where a placement holds the rotation, the centre's place, the cost and the target's point.
ROTATION = slice(0, 9)
PLACE = slice(9, 12)
COST = 12
TARGET_POINT = 13
GLANCE = 14
KEPT = 16
# A misfit costs the logarithm of its size over this. A unit of difference in normal counts as NORMAL_LENGTH.
FINEST_MISFIT = 0.004
NORMAL_LENGTH = 0.015
# Between two neighbours, a unit of difference in rotation counts as this gap.
ROTATION_LENGTH = 0.02
# Two placements of a patch that start this close settle in one place.
SAME_PLACEMENT = 0.012


@inner(fastmath=True)
def _rotated(placement: np.ndarray, x: float, y: float, z: float) -> tuple[float, float, float]:
    return (
        placement[0] * x + placement[1] * y + placement[2] * z,
        placement[3] * x + placement[4] * y + placement[5] * z,
        placement[6] * x + placement[7] * y + placement[8] * z,
    )


@inner(fastmath=True)
def _meet(
    shape: np.ndarray, point: int, placement: np.ndarray, grid: np.ndarray, low: np.ndarray, target: np.ndarray
) -> tuple[float, float, int, float, float, float]:
    """A placed point's squared misfit, its height under the target, the target's point, and its turned offset."""
    x, y, z = _rotated(placement, shape[point, 0], shape[point, 1], shape[point, 2])
    u, v, w = _rotated(placement, shape[point, 3], shape[point, 4], shape[point, 5])
    a, b, c = x + placement[9], y + placement[10], z + placement[11]
    is_v = abs(v) >= abs(u)
    is_w = abs(w) >= max(abs(u), abs(v))
    facing = max(is_v + 0, 2 * is_w)
    most = u * (facing == 0) + v * (facing == 1) + w * is_w
    # Unsigned, so that no index is tested for counting from the end.
    closest = grid[
        np.uint32(facing + 3 * (most < 0)),
        np.uint32(min(max((a - low[0]) * (1 / VOXEL), 0.0), grid.shape[1] - 1.0)),
        np.uint32(min(max((b - low[1]) * (1 / VOXEL), 0.0), grid.shape[2] - 1.0)),
        np.uint32(min(max((c - low[2]) * (1 / VOXEL), 0.0), grid.shape[3] - 1.0)),
    ]
    a, b, c = target[closest, 0] - a, target[closest, 1] - b, target[closest, 2] - c
    height = a * target[closest, 3] + b * target[closest, 4] + c * target[closest, 5]
    cosine = u * target[closest, 3] + v * target[closest, 4] + w * target[closest, 5]
    beyond = max(a * a + b * b + c * c - 2 * VOXEL**2, 0.0)
    return max(height**2, beyond) + 2 * NORMAL_LENGTH**2 * (1 - cosine), height, closest, x, y, z


@kernel(fastmath=True)
def _settle(shape: np.ndarray, placement: np.ndarray, grid: np.ndarray, low: np.ndarray, target: np.ndarray) -> None:
    """Robust point-to-plane steps, in place. They are damped, so that a featureless patch does not slide."""
    system, row = np.empty((6, 7)), np.empty(7)
    for width in (0.03, 0.02, 0.012, 0.008):
        system[:] = 0
        for point in range(len(shape)):
            square, row[6], closest, x, y, z = _meet(shape, point, placement, grid, low, target)
            u, v, w = target[closest, 3], target[closest, 4], target[closest, 5]
            row[0], row[1], row[2], row[3], row[4], row[5] = y * w - z * v, z * u - x * w, x * v - y * u, u, v, w
            weight = 1 / (1 + square / width**2)
            for i in range(6):
                for j in range(i, 7):
                    system[i, j] += weight * row[i] * row[j]
        for i in range(6):
            system[i, i] += 0.5 * (0.03**2 if i < 3 else 1.0)
        for i in range(6):
            for j in range(i + 1, 6):
                share = system[i, j] / system[i, i]
                for k in range(j, 7):
                    system[j, k] -= share * system[i, k]
        for i in range(5, -1, -1):
            for j in range(i + 1, 6):
                system[i, 6] -= system[i, j] * row[j]
            row[i] = system[i, 6] / system[i, i]
        # Cayley's form of the small rotation, which is exactly orthogonal.
        a, b, c = row[0] / 2, row[1] / 2, row[2] / 2
        gain = 2 / (1 + a * a + b * b + c * c)
        for axis in range(3):
            x, y, z = placement[axis], placement[3 + axis], placement[6 + axis]
            u, v, w = b * z - c * y, c * x - a * z, a * y - b * x
            placement[axis] += gain * (u + b * w - c * v)
            placement[3 + axis] += gain * (v + c * u - a * w)
            placement[6 + axis] += gain * (w + a * v - b * u)
            placement[9 + axis] += row[3 + axis]
    product = 1.0
    for point in range(len(shape)):
        product *= 1 + min(_meet(shape, point, placement, grid, low, target)[0] / FINEST_MISFIT**2, 60.0)
    placement[COST], placement[TARGET_POINT] = (
        np.log(product) / len(shape),
        _meet(shape, 0, placement, grid, low, target)[2],
    )


@kernel(fastmath=True, _nrt=False)
def glance(
    shapes: np.ndarray,
    allowed: np.ndarray,
    start: int,
    end: int,
    bars: np.ndarray,
    costs: np.ndarray,
    spins: np.ndarray,
    hopeful: np.ndarray,
    sums: np.ndarray,
    placements: np.ndarray,
    grid: np.ndarray,
    low: np.ndarray,
    target: np.ndarray,
) -> None:
    """Each patch's best spin at its `allowed` sites (n, patches) from `start` to `end`, if that is under its bar.

    `placements` (sites, spins, 14) lay a patch's own frame on each site.
    """
    # Site by site, so that the part of the grid around it stays in the processor's cache.
    for column in range(start, end):
        sites = allowed[column]
        for spin in range(placements.shape[1]):
            count = len(shapes)
            for patch in range(count):
                hopeful[patch] = patch
                sums[patch] = 0.0
            # The first point is the centre, which always fits. A patch is dropped once it cannot make its bar.
            for point in range(1, GLANCE):
                share = min((point + 4) / GLANCE, 1.0)
                left = np.uint64(0)
                for candidate in hopeful[:count]:
                    square = _meet(shapes[candidate], point, placements[sites[candidate], spin], grid, low, target)[0]
                    sums[candidate] += min(square, 0.035**2)
                    hopeful[left] = candidate
                    left += np.uint64(sums[candidate] <= share * min(bars[candidate], costs[column, candidate]))
                count = int(np.int64(left))
            for candidate in hopeful[:count]:
                costs[column, candidate] = sums[candidate]
                spins[column, candidate] = spin


@kernel()
def settle_all(
    shapes: np.ndarray, placements: np.ndarray, grid: np.ndarray, low: np.ndarray, target: np.ndarray
) -> None:
    for patch in range(len(shapes)):
        for placement in placements[patch]:
            _settle(shapes[patch], placement, grid, low, target)


@kernel()
def keep_distinct(placements: np.ndarray, ranked: np.ndarray, skin: Skin, kept: np.ndarray) -> None:
    """Each patch's best that differ from each other. The last is repeated if there are too few."""
    for patch in range(len(placements)):
        count = 0
        for rank in ranked[patch]:
            placement = placements[patch, rank]
            distinct = count < KEPT
            for earlier in kept[patch, :count]:
                distinct = distinct and _pairwise_cost(placement, earlier, 0.0, 0.0, 0.0, skin) > 0.2 * skin.tear_cost
            if distinct:
                for row in range(count, KEPT):
                    for i in range(14):
                        kept[patch, row, i] = placement[i]
                count += 1


@inner(fastmath=True)
def _pairwise_cost(here: np.ndarray, there: np.ndarray, x: float, y: float, z: float, skin: Skin) -> float:
    square = _squared_gap(here, there, x, y, z)
    return skin.tear_cost * square / (square + skin.tear_gap**2)


@inner(fastmath=True)
def _squared_gap(here: np.ndarray, there: np.ndarray, x: float, y: float, z: float) -> float:
    """Two patches, whose centres lay (x, y, z) apart, disagree on the point between them and in their rotations."""
    a, b, c = _rotated(here, x / 2, y / 2, z / 2)
    u, v, w = _rotated(there, x / 2, y / 2, z / 2)
    square = (here[9] + a + u - there[9]) ** 2 + (here[10] + b + v - there[10]) ** 2
    square += (here[11] + c + w - there[11]) ** 2
    for i in range(9):
        square += ROTATION_LENGTH**2 * (here[i] - there[i]) ** 2
    return square


@kernel()
def pairwise_cost_table(
    centres: np.ndarray, starts: np.ndarray, ends: np.ndarray, offered: np.ndarray, skin: Skin
) -> np.ndarray:
    count = offered.shape[1]
    costs = np.empty((len(ends), count, count), np.float32)
    for patch in range(len(centres)):
        for pair in range(starts[patch], starts[patch + 1]):
            other = ends[pair]
            x, y, z = _apart(centres, patch, other)
            for i in range(count):
                for j in range(count):
                    costs[pair, i, j] = _pairwise_cost(offered[patch, i], offered[other, j], x, y, z, skin)
    return costs


@inner(fastmath=True)
def _apart(centres: np.ndarray, first: int, second: int) -> tuple[float, float, float]:
    return (
        centres[second, 0] - centres[first, 0],
        centres[second, 1] - centres[first, 1],
        centres[second, 2] - centres[first, 2],
    )


@kernel()
def grow_layout(
    shapes: np.ndarray,
    centres: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    seed: int,
    placement: np.ndarray,
    offered: np.ndarray,
    bias: np.ndarray,
    skin: Skin,
    coarse: np.ndarray,
    grid: np.ndarray,
    low: np.ndarray,
    target: np.ndarray,
) -> np.ndarray:
    """See `Patches.grow`."""
    count, given = offered.shape[:2]
    laid = offered[:, 0].copy()
    done = np.zeros(count, np.bool_)
    waiting = np.full(count, 1e9)
    # Each neighbour that is laid may add one choice, and adds its pairwise costs to the sums of all.
    choices = np.zeros((count, given + np.diff(starts).max(), 14))
    sums = np.zeros(choices.shape[:2])
    known = np.full(count, given)
    heard = np.zeros(count, np.int64)
    for i in range(14):
        laid[seed, i] = placement[i]
    waiting[seed] = 0.0
    for _ in range(count):
        patch = int(np.argmin(waiting))
        done[patch] = True
        waiting[patch] = np.inf
        for other in ends[starts[patch] : starts[patch + 1]]:
            if done[other]:
                continue
            x, y, z = _apart(centres, patch, other)
            carried = choices[other, known[other]]
            step = _rotated(laid[patch], x, y, z)
            for i in range(12):
                carried[i] = laid[patch, i] + (step[i - 9] if i >= 9 else 0.0)
            # Most neighbours propose what another already has, and settling is most of the work.
            is_new = True
            for choice in range(given, known[other]):
                is_new = is_new and _squared_gap(carried, choices[other, choice], 0.0, 0.0, 0.0) > SAME_PLACEMENT**2
            if is_new:
                _settle(shapes[other], carried, grid, low, target)
                for third in ends[starts[other] : starts[other + 1]]:
                    if done[third] and third != patch:
                        u, v, w = _apart(centres, third, other)
                        sums[other, known[other]] += _pairwise_cost(laid[third], carried, u, v, w, skin)
                known[other] += 1
            heard[other] += 1
            waiting[other] = 1e9
            for choice in range(known[other]):
                option = offered[other, choice] if choice < given else choices[other, choice]
                sums[other, choice] += _pairwise_cost(laid[patch], option, x, y, z, skin)
                # The neighbours not yet heard are expected to object a little.
                cost = option[COST] + bias[other, coarse[int(option[TARGET_POINT])]]
                cost += 6 * (sums[other, choice] + 0.3 * skin.tear_cost) / (heard[other] + 0.5)
                if cost < waiting[other]:
                    waiting[other] = cost
                    for i in range(14):
                        laid[other, i] = option[i]
    return laid
