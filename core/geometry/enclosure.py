"""The volume inside a surface that may have cracks and pinholes."""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from homolog.core.geometry.repair import components
from homolog.core.geometry.surface import Surface, dots, lengths

# Rims this close, as a share of the root of the area, are the lips of one crack.
CRACK_WIDTH = 0.02
# A surface is open if one hole, or all together, would take this share of its area to close.
WIDEST_HOLE = 0.02
ALL_HOLES = 0.15


def enclosed_volume(surface: Surface) -> float | None:
    """In mm³, with each small hole closed by a fan of triangles. None if the surface is truly open."""
    starts, ends = _rim_edges(surface)
    if not len(starts):
        return surface.volume if surface.volume > 0 else None
    first = surface.vertices[starts] - surface.centre
    second = surface.vertices[ends] - surface.centre
    holes = _holes(surface, starts, ends)
    members = sparse.csr_array((np.ones(len(holes)), (holes, np.arange(len(holes)))))
    middles = (members @ first / members.sum(1)[:, None])[holes]
    lids = np.cross(second - middles, first - middles) / 2
    # The two lips of a crack run in opposite directions, so their triangles cancel.
    openings = lengths(members @ lids) / surface.area
    if openings.max() > WIDEST_HOLE or openings.sum() > ALL_HOLES:
        return None
    volume = surface.volume + float(dots(middles, lids).sum()) / 3
    return volume if volume > 0 else None


def _rim_edges(surface: Surface) -> tuple[np.ndarray, np.ndarray]:
    """The edges that more triangles run along one way than the other, once for each of those triangles."""
    starts = surface.faces.ravel()
    ends = np.roll(surface.faces, -1, axis=1).ravel()
    directed = sparse.csr_array((np.ones(len(starts), int), (starts, ends)), shape=(len(surface.vertices),) * 2)
    excess = (directed - directed.T).maximum(0).tocoo()
    return excess.row.repeat(excess.data), excess.col.repeat(excess.data)


def _holes(surface: Surface, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """For each edge of the rim, the number of its hole."""
    rim, numbers = np.unique(np.r_[starts, ends], return_inverse=True)
    points = surface.vertices[rim]
    gaps, neighbours = KDTree(points).query(points, min(4, len(rim)))
    rows, ranks = np.nonzero(gaps < CRACK_WIDTH * surface.size)
    first = np.r_[numbers[: len(starts)], rows]
    second = np.r_[numbers[len(starts) :], neighbours[rows, ranks]]
    return components(first, second, len(rim))[numbers[: len(starts)]]
