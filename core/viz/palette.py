"""Colours that stay apart for colour-blind eyes."""

from __future__ import annotations

from functools import cache
from itertools import product

import numpy as np

# Kept for parts without a counterpart. No region comes near it.
GREY = np.array([150, 150, 150], np.uint8)
PLAIN = np.array([214, 205, 190], np.uint8)
PALE = np.array([240, 240, 240], np.uint8)
COLOURS = 64
# For a few shapes or groups, on white, on black and on a scan (after Okabe and Ito).
INKS = np.array(
    [[230, 159, 0], [86, 180, 233], [204, 121, 167], [0, 158, 115], [240, 228, 66], [213, 94, 0], [0, 114, 178]],
    np.uint8,
)
# Protanopia and deuteranopia in linear RGB (Machado, Oliveira and Fernandes).
DICHROMACIES = (
    [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
)


# From linear RGB to the cones, and from their cube roots to OKLab.
TO_CONES = np.array([[0.412, 0.536, 0.051], [0.212, 0.681, 0.107], [0.088, 0.282, 0.630]])
TO_OKLAB = np.array([[0.210, 0.794, -0.004], [1.978, -2.429, 0.451], [0.026, 0.783, -0.809]])
# For regions in a grid: a hue in degrees for each column, bluish and yellowish in turn, and a lightness for each row.
HUES = (255, 65, 320, 135, 205)
LIGHTNESSES = (0.87, 0.64, 0.77, 0.52)


def _oklab(linear: np.ndarray) -> np.ndarray:
    """Ottosson's space, in which distance is close to perceived difference."""
    return np.cbrt(np.clip(linear, 0, 1) @ TO_CONES.T) @ TO_OKLAB.T


def as_seen(colours: np.ndarray) -> np.ndarray:
    """(3, n, 3): colours of 255 in OKLab, with full colour vision, protanopia and deuteranopia."""
    linear = (colours / 255) ** 2.2
    return np.array([_oklab(linear @ np.transpose(vision)) for vision in (np.eye(3), *DICHROMACIES)])


@cache
def palette() -> np.ndarray:
    """(COLOURS, 3) of 255. Each is the farthest from all before it, for the eyes to which it is closest."""
    candidates = np.vstack([GREY, np.array(list(product(range(30, 256, 15), repeat=3)), np.uint8)])
    seen = as_seen(candidates)
    lightness = seen[0, :, 0]
    chroma = np.hypot(seen[0, :, 1], seen[0, :, 2])
    gaps = np.where((lightness > 0.48) & (lightness < 0.9) & (chroma > 0.06) & (chroma < 0.16), np.inf, 0)
    chosen = [0]
    for _ in range(COLOURS):
        # Half of the gap with full colour vision counts too, so that most users see different hues.
        apart = np.linalg.norm(seen - seen[:, [chosen[-1]]], axis=2)
        gaps = np.minimum(gaps, np.minimum(apart[0] / 2, apart[1:].min(0)))
        chosen.append(int(gaps.argmax()))
    return candidates[chosen[1:]]


def grid_colours(cells: np.ndarray) -> np.ndarray:
    """For regions by column and row (n, 2), so that a name has one colour in everyone. One with no column is red."""
    columns, rows = cells.T
    hues = np.radians(np.where(columns < 0, 25, np.take(HUES, columns, mode="wrap")))
    lightness = np.where(rows < 0, 0.7, np.take(LIGHTNESSES, rows, mode="wrap"))
    lightness[columns < 0] = np.linspace(0.58, 0.85, np.count_nonzero(columns < 0))
    # The palest colours can hold the least chroma.
    chroma = np.minimum(np.where(columns < 0, 0.2, 0.125), 0.62 * (1 - lightness))
    cones = (np.c_[lightness, chroma * np.cos(hues), chroma * np.sin(hues)] @ np.linalg.inv(TO_OKLAB).T) ** 3
    return np.rint(255 * np.clip(cones @ np.linalg.inv(TO_CONES).T, 0, 1) ** (1 / 2.2)).astype(np.uint8)


def contrasting_palette(touching: np.ndarray) -> np.ndarray:
    """The palette in an order in which the pairs of places (n, 2) in it that are `touching` differ most."""
    seen = as_seen(palette())
    apart = np.linalg.norm(seen[:, :, None] - seen[:, None], axis=3)
    gaps = np.minimum(apart[0] / 2, apart[1:].min(0))
    neighbours = np.zeros((COLOURS, COLOURS), bool)
    neighbours[touching[:, 0], touching[:, 1]] = neighbours[touching[:, 1], touching[:, 0]] = True
    present = np.unique(touching)
    chosen = np.full(COLOURS, -1)
    # The palette's first colours are its most distinct, so no more are used than there are places.
    free = list(range(len(present)))
    for place in present[np.argsort(-neighbours[present].sum(1), kind="stable")]:
        beside = chosen[neighbours[place] & (chosen >= 0)]
        chosen[place] = free.pop(int(gaps[free][:, beside].min(1, initial=1).argmax()))
    chosen[chosen < 0] = range(len(present), COLOURS)
    return palette()[chosen]


def ink(number: int) -> np.ndarray:
    return INKS[number] if number < len(INKS) else palette()[number % COLOURS]


def number_colours(numbers: np.ndarray) -> np.ndarray:
    """A number keeps its colour for good. Numbers below 1 stand for nothing, and are pale."""
    return np.where((numbers > 0)[..., None], palette()[(numbers - 1) % COLOURS], PLAIN)


def blend(colours: np.ndarray, towards: np.ndarray, amounts: np.ndarray) -> np.ndarray:
    return np.rint(colours + amounts[:, None] * (towards.astype(float) - colours)).astype(np.uint8)
