"""The voxels that an RTSTRUCT's contours enclose."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

# A point this share of a voxel from its centre was rounded off that centre.
OFF_CENTRE = 0.15


@dataclass(frozen=True, eq=False)
class Contour:
    """`points` (n, 3) are in LPS millimetres."""

    points: np.ndarray
    closed: bool


def contours_of(roi: Any) -> list[Contour]:
    """Without marked points. A contour that is stored twice counts once, as it would cancel itself."""
    by_points = {}
    for item in roi.get("ContourSequence", ()):
        points = _coordinates(item.get("ContourData")).reshape(-1, 3)
        closed = item.ContourGeometricType.startswith("CLOSED")
        if len(points) >= (1 if closed else 3):
            by_points[points.tobytes()] = Contour(points, closed)
    return list(by_points.values())


def _coordinates(data: Any) -> np.ndarray:
    """Explicit VR has no room for the length of over 64 kB of numbers, which are then stored as bytes of their text."""
    if isinstance(data, bytes):
        data = data.strip(b"\0 ").decode().split("\\")
    return np.array(data or [], float)


def are_traced(outlines: Sequence[np.ndarray]) -> bool:
    """Whether outlines (n, 2) in voxel indices join the centres of a mask's edge voxels, as rt-utils writes them."""
    return all(np.abs(outline - outline.round()).max() <= OFF_CENTRE for outline in outlines)


def enclosed(outlines: Sequence[np.ndarray], size: tuple[int, ...], *, traced: bool) -> np.ndarray:
    """The flat indices of one slice's voxels whose centres lie within an odd number of its outlines.

    The voxels that a `traced` outline runs through belong to the structure too, also around a hole.
    """
    inside = np.zeros(0, np.intp)
    for outline in outlines:
        inside = np.setxor1d(inside, _flat(_centres_within(outline.round() if traced else outline, size), size))
    if traced:
        edge = np.concatenate([_centres_on(outline.round().astype(int)) for outline in outlines])
        inside = np.union1d(inside, _flat(edge, size))
    return inside


def _centres_within(outline: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    from matplotlib.path import Path as Polygon

    low, high = (np.clip(bound, 0, size).astype(int) for bound in (outline.min(0), outline.max(0) + 1))
    centres = np.indices(tuple(high - low)).reshape(2, -1).T + low
    return centres[Polygon(outline).contains_points(centres)]


def _centres_on(corners: np.ndarray) -> np.ndarray:
    """The points with whole coordinates on the sides of a polygon whose corners have such."""
    sides = np.roll(corners, -1, axis=0) - corners
    counts = np.maximum(np.gcd(*sides.T), 1)
    steps = np.concatenate([np.arange(count) for count in counts])
    return np.repeat(corners, counts, axis=0) + steps[:, None] * np.repeat(sides // counts[:, None], counts, axis=0)


def _flat(centres: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    on_grid = ((centres >= 0) & (centres < size)).all(1)
    return np.ravel_multi_index(tuple(centres[on_grid].T), size)
