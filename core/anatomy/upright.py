"""A head set upright by its deep structures, whatever their numbering, so that no structure's pose is searched for."""

from __future__ import annotations

from homolog.core.anatomy.labelling import Labelling
from homolog.core.anatomy.plausibility import pose_in_brain
from homolog.core.geometry.transform import Similarity

FEWEST_STRUCTURES = 8


def upright_pose(labelling: Labelling) -> Similarity | None:
    """The rigid move from its world. None if too few structures are labelled, or they are not in their places."""
    return pose_in_brain(labelling.unedited.centroids, FEWEST_STRUCTURES) if labelling.volume.oriented else None
