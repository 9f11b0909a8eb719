"""The colours in which readers know labels from FreeSurfer, whatever their numbering."""

from __future__ import annotations

import colorsys

from homolog.core.anatomy.names import name_key

Colour = tuple[int, int, int]
# As in the colour table of FreeSurfer (Fischl et al., 2002), for either side.
FREESURFER: dict[str, Colour] = {
    "cerebral white matter": (245, 245, 245),
    "cerebral cortex": (205, 62, 78),
    "lateral ventricle": (120, 18, 134),
    "temporal horn": (196, 58, 250),
    "cerebellar white matter": (220, 248, 164),
    "cerebellar cortex": (230, 148, 34),
    "thalamus": (0, 118, 14),
    "caudate": (122, 186, 220),
    "putamen": (236, 13, 176),
    "pallidum": (12, 48, 255),
    "third ventricle": (204, 182, 142),
    "fourth ventricle": (42, 204, 164),
    "brainstem": (119, 159, 176),
    "hippocampus": (220, 216, 20),
    "amygdala": (103, 255, 255),
    "cerebrospinal fluid": (60, 60, 60),
    "accumbens": (255, 165, 0),
    "ventral diencephalon": (165, 42, 42),
    "vessel": (160, 32, 240),
    "choroid plexus": (0, 200, 200),
}
_BY_KEY = {name_key(name): colour for name, colour in FREESURFER.items()}
# A step round the circle of hues that keeps neighbouring numbers apart.
GOLDEN_STEP = 0.618


def label_colour(label: int, name: str) -> Colour:
    """Any other label has a colour by its number."""
    if name_key(name) in _BY_KEY:
        return _BY_KEY[name_key(name)]
    red, green, blue = (round(255 * share) for share in colorsys.hsv_to_rgb(label * GOLDEN_STEP % 1, 0.6, 0.9))
    return red, green, blue
