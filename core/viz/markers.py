"""Many small markers stamped into one picture, which is several times quicker than drawing each."""

from __future__ import annotations

from functools import cache

import numpy as np

# A circle, and regular polygons by their number of corners and the turn of the first, in degrees.
MARKERS = {"●": (24, 0), "▲": (3, 90), "■": (4, 45), "◆": (4, 0), "▼": (3, 270), "▶": (3, 0), "◀": (3, 180)}
FINER = 4


def sign_of(number: int) -> str:
    return list(MARKERS)[number % len(MARKERS)]


def corners_of(number: int, radius: float) -> np.ndarray:
    """To the right and down. All markers have the area of a circle of this radius."""
    count, first = MARKERS[sign_of(number)]
    turns = np.radians(first) + np.linspace(0, 2 * np.pi, count, endpoint=False)
    return radius * np.sqrt(2 * np.pi / (count * np.sin(2 * np.pi / count))) * np.c_[np.cos(turns), -np.sin(turns)]


@cache
def _stamps(radius: float) -> tuple[np.ndarray, np.ndarray]:
    """The pixels (n, 2) round a marker's centre, and the share of each (markers, n) that it covers."""
    reach = int(np.ceil(1.6 * radius))
    pixels = np.moveaxis(np.mgrid[-reach : reach + 1, -reach : reach + 1], 0, -1).reshape(-1, 2)
    within = np.moveaxis(np.mgrid[:FINER, :FINER], 0, -1).reshape(-1, 2)
    probes = pixels[:, None] + (within + 0.5) / FINER - 0.5
    covered = []
    for number in range(len(MARKERS)):
        corners = corners_of(number, radius)
        middles = (corners + np.roll(corners, 1, axis=0)) / 2
        covered.append((probes @ middles.T <= (middles**2).sum(1)).all(-1).mean(1))
    used = np.any(covered, axis=0)
    return pixels[used], np.array(covered, np.float32)[:, used]


def stamped(
    places: np.ndarray, kinds: np.ndarray, colours: np.ndarray, radius: float, size: tuple[int, int]
) -> np.ndarray:
    """(height, width, 4), with markers of RGBA `colours` at `places` (n, 2) in pixels. Faint ones go underneath."""
    width, height = size
    pixels, covered = _stamps(radius)
    reach = np.abs(pixels).max()
    centres = np.rint(places).astype(np.int64)
    seen = ((centres >= reach) & (centres < [width - reach, height - reach])).all(1)
    alphas = (covered[kinds[seen] % len(MARKERS)] * colours[seen, 3:]).astype(np.uint32)
    # With alpha as the highest byte, the maximum keeps whichever marker covers a pixel best.
    packed = alphas << 24 | (colours[seen, :3] @ np.array([1, 1 << 8, 1 << 16], np.uint32))[:, None]
    image = np.zeros(height * width, "<u4")
    np.maximum.at(image, ((centres[seen] @ [1, width])[:, None] + pixels @ [1, width]).ravel(), packed.ravel())
    return image.view(np.uint8).reshape(height, width, 4)
