"""Where one slice of two registered scans has become darker or brighter."""

from __future__ import annotations

import numpy as np
from scipy.ndimage import gaussian_filter, uniform_filter

from homolog.core.viz.sections import GreyCut

DARKER = (60, 150, 255)
BRIGHTER = (255, 80, 50)
KEY = "Blue is darker at the later visit, and red brighter."
# In mm: the side of the square in which the scans are given one brightness, and the blur that quiets their noise.
GAIN_WIDTH = 30.0
BLUR = 0.8
# Of the brightness of white matter, the differences at which the colour begins and is full.
SHOWN = (0.07, 0.25)
# Of the same, tissue is brighter than this in both scans.
TISSUE = 0.4


def difference_picture(earlier: GreyCut, later: GreyCut, whites: tuple[float, float], pitch: float) -> np.ndarray:
    """(rows, columns, 4) bytes, to lie over either scan. `whites` are each scan's usual, and `pitch` a pixel's mm."""
    seen = np.isfinite(earlier.values) & np.isfinite(later.values)
    first, second = (np.where(seen, cut.values, 0) / white for cut, white in zip((earlier, later), whites, strict=True))
    # Only what is tissue in both sets the gain, so that a cavity does not hide itself.
    tissue = np.minimum(first, second) > TISSUE
    spacing = pitch * earlier.step
    width = max(round(GAIN_WIDTH / spacing), 1)
    first_level, second_level = (
        uniform_filter(uniform_filter(values * tissue, width), width) + 1e-3 for values in (first, second)
    )
    gain = np.sqrt(second_level / first_level)
    difference = gaussian_filter(second / gain - first * gain, BLUR / spacing)
    picture = np.zeros((*difference.shape, 4), np.uint8)
    picture[..., :3] = np.where(difference[..., None] < 0, DARKER, BRIGHTER)
    picture[..., 3] = np.interp(np.abs(difference), SHOWN, (0, 230))
    return picture
