"""Each vertex's place along a structure's long axis, and its angle round it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from homolog.core.anatomy.plans import Plan
from homolog.core.geometry.surface import Surface, unit

# The length is cut into this many slabs, and the centre line is smoothed over this share of it.
SLABS = 100
CENTRE_LINE_WIDTH = 0.07
# The share of the area that may lie beyond each end, so that a spike does not lengthen the structure.
TIPS = 0.002
# The hippocampal head narrows in this stretch of the length.
UNCUS_WITHIN = (0.25, 0.55)
# The atrium ends where the section has fallen to this share of its largest in the ventricle's back half.
HORN_SECTION = 0.45
SHORTEST_HORN = 0.04


@dataclass(frozen=True, eq=False)
class Unrolled:
    """`along` (vertices,) is a share of the length, and `around` the share of a turn from the seam, over the top.

    `borders` are the ends of the plan's segments.
    """

    along: np.ndarray
    around: np.ndarray
    borders: np.ndarray


def covariance_of(surface: Surface) -> np.ndarray:
    return np.cov(surface.vertices.T, aweights=surface.vertex_areas)


def unrolled(surface: Surface, plan: Plan) -> Unrolled:
    """`surface` is a left structure in RAS, or a right one mirrored."""
    covariance = covariance_of(surface)
    # Two steps of the power method: a long structure's own axis, and the anatomical one where it is round.
    axis = unit(covariance @ covariance @ plan.along)
    up = unit(plan.up - axis * (axis @ plan.up))
    out = np.cross(axis, up)
    out *= np.sign(out @ plan.out)
    along = _shares(surface, axis)
    around = _angles(surface, along, np.array([-out, up])) / (2 * np.pi)
    borders = np.array([segment.end for segment in plan.segments])
    if plan.landmark == "uncus":
        borders[1] = _end_of_head(_sections(surface, axis, along), borders[1], plan.behind_narrowing)
        borders[2] = (borders[1] + borders[3]) / 2
    elif plan.landmark == "atrium":
        # The occipital horn runs straight back, and may be long or absent. The rest is measured without it.
        back = np.array(plan.along, float)
        behind = _shares(surface, back)
        in_horn = behind > (start := _start_of_horn(_sections(surface, back, behind)))
        along = np.where(in_horn, 1 + (behind - start) / (behind.max() - start), along / along[~in_horn].max())
        borders[-1] = 2
    return Unrolled(along, (around + plan.walls / 8) % 1, borders)


def _shares(surface: Surface, axis: np.ndarray) -> np.ndarray:
    heights = surface.vertices @ axis
    low, high = np.quantile(heights, [TIPS, 1 - TIPS], weights=surface.vertex_areas, method="inverted_cdf")
    return np.clip((heights - low) / max(high - low, 1e-12), 0, 1)


def _slabs(along: np.ndarray) -> np.ndarray:
    return np.minimum((along * SLABS).astype(int), SLABS - 1)


def _sections(surface: Surface, axis: np.ndarray, along: np.ndarray) -> np.ndarray:
    """The area of the section at each slab. It closes the surface before it, so their vector areas cancel."""
    facing = np.bincount(_slabs(along[surface.faces].mean(1)), surface.face_vectors @ axis, SLABS)
    return gaussian_filter1d(facing / 2 - np.cumsum(facing), 0.045 * SLABS, mode="nearest")


def _end_of_head(sections: np.ndarray, usual: float, behind_narrowing: float) -> float:
    """The uncus folds back on the head, which therefore narrows abruptly where that ends."""
    places = (np.arange(SLABS) + 0.5) / SLABS
    within = (places > UNCUS_WITHIN[0]) & (places < UNCUS_WITHIN[1])
    # A high power picks the steepest place, but does not jump between two that are nearly as steep.
    weights = np.maximum(-np.gradient(sections), 0) ** 4 * within
    return float(weights @ places / weights.sum()) + behind_narrowing if weights.any() else usual


def _start_of_horn(sections: np.ndarray) -> float:
    back = sections[SLABS // 2 :]
    last_wide = SLABS // 2 + np.flatnonzero(back >= HORN_SECTION * back.max()).max(initial=0)
    return min((last_wide + 1) / SLABS, 1 - SHORTEST_HORN)


def _angles(surface: Surface, along: np.ndarray, across: np.ndarray) -> np.ndarray:
    """From the first of the directions `across` (2, 3) towards the second.

    Position in a section that is stretched to a circle gives sectors of like size. The normal tells the two faces of a
    thin, bent sheet apart.
    """
    flat = (surface.vertices - surface.centre) @ across.T
    slabs = _slabs(along)

    def local_mean(values: np.ndarray) -> np.ndarray:
        sums = np.zeros((SLABS, *values.shape[1:]))
        np.add.at(sums, slabs, (surface.vertex_areas * values.T).T)
        areas = np.bincount(slabs, surface.vertex_areas, SLABS)
        sums = gaussian_filter1d(sums, CENTRE_LINE_WIDTH * SLABS, 0, mode="nearest")
        areas = gaussian_filter1d(areas, CENTRE_LINE_WIDTH * SLABS, 0, mode="nearest")
        return (sums.T / np.maximum(areas, 1e-30)).T

    offsets = flat - local_mean(flat)[slabs]
    variances, axes = np.linalg.eigh(local_mean(offsets[:, :, None] * offsets[:, None]))
    whitening = axes / np.sqrt(np.maximum(variances, 1e-6 * surface.area))[:, None] @ axes.mT
    rounded = np.einsum("nab,nb->na", whitening[slabs], offsets) / np.sqrt(2)
    normals = surface.smooth(surface.vertex_normals, min(len(surface.vertices) // 150, 60))
    directions = rounded + normals @ across.T
    return np.arctan2(directions[:, 1], directions[:, 0])
