"""A head set upright by its deep structures, whatever their numbering, so that no structure's pose is searched for."""

from __future__ import annotations

import numpy as np

from homolog.core.anatomy.deep import deep_labels
from homolog.core.anatomy.visit import Visit
from homolog.core.geometry.surface import lengths
from homolog.core.geometry.transform import Similarity, kabsch

# The usual centres on the right, in mm from the anterior commissure of a head that lies along the AC-PC line.
# The ventricle's is left out, as it moves with the ventricle's size.
CENTRES = {
    "thalamus": (11, -18, 6),
    "caudate": (12, 7, 9),
    "putamen": (24, 2, 0),
    "pallidum": (18, -3, -1),
    "hippocampus": (23, -21, -13),
    "amygdala": (21, -4, -18),
    "accumbens": (8, 12, -7),
}
FEWEST_STRUCTURES = 6
# The RMS gap that is left after scaling, in mm. Sound heads leave up to 3.
LARGEST_GAP = 6.0


def upright_pose(visit: Visit) -> Similarity | None:
    """The rigid move from its world to that frame. None if too few structures are labelled, or not in their places."""
    labelled = {deep: own[0] for deep, own in deep_labels(visit).items() if deep.kind in CENTRES}
    if len(labelled) < FEWEST_STRUCTURES or not visit.layers[0].oriented:
        return None
    censuses = ((visit.layers[own.layer].census, own.label) for own in labelled.values())
    centres = np.array([census.centroids[census.labels == label][0] for census, label in censuses])
    usual = np.array([np.multiply(CENTRES[deep.kind], [-1 if deep.side == "left" else 1, 1, 1]) for deep in labelled])
    pose = Similarity(*kabsch(centres, usual, np.ones(len(usual))))
    posed = pose(centres) - usual.mean(0)
    gaps = lengths(posed * np.sqrt(usual.var(0).sum() / posed.var(0).sum()) + usual.mean(0) - usual)
    return pose if np.sqrt(np.mean(gaps**2)) < LARGEST_GAP else None
