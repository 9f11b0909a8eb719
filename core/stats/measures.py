"""What is measured at each vertex of a subject: its displacement, and the local area and thickness of ENIGMA-Shape."""

from __future__ import annotations

import numpy as np
from scipy.spatial import KDTree

from homolog.core.geometry.diffusion import diffused
from homolog.core.geometry.spectrum import laplace_spectrum
from homolog.core.geometry.surface import Surface
from homolog.core.stats.shape_space import ShapeSpace

# A single triangle's area is mostly the matches' noise.
AREA_SMOOTHING = 4
# As a share of the root of the area.
WIDEST_SMOOTHING = 0.25
# The kernel of `diffused` is more peaked than a Gaussian. This is its full width at half maximum over the Gaussian's.
KERNEL_WIDTH = 0.78
CURVE_POINTS = 100
# The width of a ring, as a share of the surface's area.
RING = 0.04


def measured(space: ShapeSpace, displacements: np.ndarray, measure: str, smoothing: float = 0.0) -> np.ndarray:
    """(subjects, vertices), for "displacement", "area" or "thickness"."""
    return diffused(space.mean, _unsmoothed(space, displacements, measure), smoothing)


def smoothing_of(space: ShapeSpace, wanted: float) -> float:
    """It is narrowed on a small structure, whose map it would wipe out."""
    return min(wanted, WIDEST_SMOOTHING * space.mean.size)


def _unsmoothed(space: ShapeSpace, displacements: np.ndarray, measure: str) -> np.ndarray:
    if measure == "displacement":
        return space.normal_displacements(displacements)
    mean = space.mean
    # The mean has by now worked out how its triangles join, and hands that on.
    mean_areas = mean.smooth(mean.vertex_areas, AREA_SMOOTHING)
    surfaces = (mean.with_vertices(space.surface(displacement).vertices) for displacement in displacements)
    if measure == "area":
        return np.log([mean.smooth(surface.vertex_areas, AREA_SMOOTHING) / mean_areas for surface in surfaces])
    rings = medial_rings(mean)
    return np.array([KDTree(rings @ surface.vertices).query(surface.vertices)[0] for surface in surfaces])


def medial_rings(surface: Surface) -> np.ndarray:
    """The weights (curve points, vertices) that give the medial curve, as the centres of rings round the surface.

    The rings are level sets of the first Laplace-Beltrami eigenfunction, which follows a bent structure from end to
    end.
    """
    order = np.argsort(laplace_spectrum(surface, 2).functions[:, 1])
    along = np.empty(len(order))
    along[order] = np.cumsum(surface.vertex_areas[order]) / surface.area
    # The curve stops short of the tips, as a medial axis does.
    centres = np.linspace(2 * RING, 1 - 2 * RING, CURVE_POINTS)[:, None]
    weights = surface.vertex_areas * np.exp(-(((along - centres) / RING) ** 2) / 2)
    return weights / weights.sum(1, keepdims=True)
