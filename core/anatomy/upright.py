"""A head set upright by its deep structures, whatever their numbering, so that no structure's pose is searched for."""

from __future__ import annotations

from homolog.core.anatomy.plausibility import pose_in_brain
from homolog.core.anatomy.visit import Visit
from homolog.core.geometry.transform import Similarity

FEWEST_STRUCTURES = 8


def upright_pose(visit: Visit) -> Similarity | None:
    """The rigid move from its world. None if too few structures are labelled, or they are not in their places."""
    return pose_in_brain(visit.centroids, FEWEST_STRUCTURES) if visit.layers[0].oriented else None
