"""The tissues that heads are drawn from, and how each source numbers them."""

from __future__ import annotations

import numpy as np

from homolog.core.labelling.protocol import STRUCTURES

# FreeSurfer's numbers serve throughout, with the few below. From 500 up is what lies outside the skull's inner table.
AIR, FLUID, FOURTH_VENTRICLE, THIRD_VENTRICLE, BRAINSTEM = 0, 24, 15, 14, 16
WHITE, CORTEX, LESION, VENTRAL = 2, 3, 77, (28, 60)
CEREBELLAR_WHITE, CEREBELLAR_CORTEX = (7, 46), (8, 47)
# The choroid plexus counts as the ventricle or the horn that it lies in.
PLEXUS = {4: 31, 43: 63, 5: 32, 44: 64}
FIRST_OUTSIDE = 500
NUMBERS = 600
VENTRICLES = (4, 43, 5, 44, THIRD_VENTRICLE, FOURTH_VENTRICLE)
NUCLEI = (10, 49, 11, 50, 12, 51, 13, 52, 17, 53, 18, 54, 26, 58)
CAVITIES = (*VENTRICLES, *PLEXUS.values())
DEEP = (*CAVITIES, *NUCLEI, *VENTRAL, BRAINSTEM)
WHITES = (WHITE, LESION, *VENTRAL, *CEREBELLAR_WHITE, BRAINSTEM)
GREYS = (CORTEX, *CEREBELLAR_CORTEX, *NUCLEI)
BRAIN = (*WHITES, *GREYS, *CAVITIES)
# By Rushmore et al. (2022), in the order of their numbers.
FROM_HOA = np.r_[
    [0, 4, 43, FLUID, 14, 15, FLUID, 26, 58, 11, 50, 12, 51, 13, 52, 16, 10, 49, 5, 44, 17, 53, 18, 54, WHITE],
    [28, 60, 28, 60, 8, 47, 7, 46],
].astype(np.int16)


def simplified(labels: np.ndarray) -> np.ndarray:
    """FreeSurfer's or SynthSeg's labels, with one white matter and one cortex, and all the plexus as 31 and 63."""
    table = np.arange(3000, dtype=np.int16)
    table[[41, 85, 30, 62, 80, 251, 252, 253, 254, 255]] = WHITE
    table[42] = table[1000:] = CORTEX
    table[[25, 57]] = LESION
    table[72] = FLUID
    table[[136, 137]] = 31
    table[[163, 164]] = 63
    return table[labels]


def without_plexus(labels: np.ndarray) -> np.ndarray:
    table = np.arange(NUMBERS, dtype=np.int16)
    table[list(PLEXUS.values())] = list(PLEXUS)
    return table[labels]


def outliner_classes(side: int) -> np.ndarray:
    """The class of each number, for the left (0) or the right (1). The other side's structures are mere tissue."""
    classes = np.zeros(NUMBERS, np.uint8)
    classes[list(WHITES)] = 1
    classes[list(GREYS)] = 2
    for place, numbers in enumerate(STRUCTURES.values()):
        classes[numbers[side]] = 3 + place
    classes[list(PLEXUS.values())] = classes[list(PLEXUS)]
    return classes
