"""Leaks and bites in segmentations: the patches of a subject that the other subjects' variation cannot explain."""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from homolog.core.geometry.surface import Surface
from homolog.core.stats.shape_space import Modes, ShapeSpace

ROUNDS = 4
FOLDS = 5
MOST_MODES = 15
# In radians.
TURN = 0.05
# Neighbouring residuals are correlated, so all together count as this many.
EFFECTIVE_POINTS = 60
# In robust SDs of the residuals: a defect reaches the first somewhere, and extends as far as the second.
CORE = 6.0
RIM = 2.0
# A subject that is unlike the others over more than this share is no faulty copy of them, and is left as it is.
LARGEST_SHARE = 0.35


def without_defects(space: ShapeSpace, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The points (subjects, n, 3) in the mean's frame, with each defect filled in from the others, and where they lay.

    Each subject is held against the modes of other subjects only: modes that had seen its leak would explain it.
    """
    rigid = ShapeSpace(space.mean, keep_size=True)
    found = rigid.displacements(points)
    heights = rigid.normal_displacements(found)
    shares = rigid.mean.vertex_areas / rigid.mean.area
    residuals = heights - np.median(heights, axis=0)
    expected = np.broadcast_to(np.median(found, axis=0), found.shape).copy()
    # A defect also pulls the Procrustes fit aside, so each subject may shift by about 1 mm and turn a little.
    axes = np.broadcast_to(np.eye(3)[:, None], (3, *found.shape[1:]))
    motions = np.vstack([axes, TURN * np.cross(axes, rigid.mean.vertices)])
    for _ in range(ROUNDS):
        faulty, spread = _patches(rigid.mean, residuals)
        mended = np.where(faulty[..., None], expected, found)
        for fold in np.array_split(np.arange(len(points)), min(FOLDS, len(points))):
            modes = Modes.of(np.delete(mended, fold, axis=0), most=MOST_MODES)
            fields = np.vstack([modes.spreads[:, None, None] * modes.directions, motions])
            columns = rigid.normal_displacements(fields)
            for row in fold:
                # Huber's weights keep the part of a defect that has not yet been found from bending the fit.
                trust = ~faulty[row] * np.minimum(RIM * spread / np.maximum(np.abs(residuals[row]), 1e-12), 1)
                weighted = columns * (EFFECTIVE_POINTS * shares * trust / spread**2)
                gaps = heights[row] - rigid.normal_displacements(modes.mean)
                scores = np.linalg.solve(weighted @ columns.T + np.eye(len(columns)), weighted @ gaps)
                expected[row] = modes.mean + np.tensordot(scores, fields, 1)
        residuals = heights - rigid.normal_displacements(expected)
    faulty = _patches(rigid.mean, residuals)[0]
    return rigid.mean.vertices + np.where(faulty[..., None], expected, found), faulty


def _patches(mean: Surface, residuals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each subject's defects lie, and the robust SD of the residuals at each vertex."""
    sizes = np.abs(mean.smooth(residuals.T, 2))
    spread = np.maximum(mean.smooth(np.median(sizes, axis=1), 10) / 0.6745, 1e-6 * mean.size)
    faulty = np.zeros(residuals.shape, bool)
    for row, z in enumerate(sizes.T / spread):
        beyond = sparse.diags_array((z > RIM).astype(float))
        pieces = connected_components(beyond @ mean.edge_use @ beyond, directed=False)[1]
        faulty[row] = np.isin(pieces, pieces[z > CORE])
    faulty[faulty @ mean.vertex_areas > LARGEST_SHARE * mean.area] = False
    return faulty, spread
