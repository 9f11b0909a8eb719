"""A head set upright by its deep structures, whatever their numbering, so that no structure's pose is searched for."""

from __future__ import annotations

import numpy as np

from homolog.core.anatomy.deep import deep_labels
from homolog.core.anatomy.plausibility import pose_in_brain
from homolog.core.anatomy.visit import Visit
from homolog.core.geometry.transform import Similarity

FEWEST_STRUCTURES = 8


def upright_pose(visit: Visit) -> Similarity | None:
    """The rigid move from its world. None if too few structures are labelled, or they are not in their places."""
    if not visit.layers[0].oriented:
        return None
    centroids: dict[tuple[str | None, str | None], np.ndarray] = {}
    for deep, (largest, *_) in deep_labels(visit).items():
        census = visit.layers[largest.layer].census
        centroids[deep.kind, deep.side] = census.centroids[census.labels == largest.label][0]
    return pose_in_brain(centroids, FEWEST_STRUCTURES)
