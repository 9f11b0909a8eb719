"""One frame for views whose rows are not paired and whose columns differ, so that a chain can start with both.

It is Wasserstein Procrustes (Grave, Joulin and Berthet) on the views' principal components: the rotation under which
the rows of one view are cheapest to carry onto those of another.
"""

from __future__ import annotations

from itertools import islice, product

import numpy as np
import scipy

AXES = 20
MOST_ROWS = 400
# The views share these, so that the time hardly grows with their number.
RESTARTS = 64
FEWEST_RESTARTS = 4
# The leading axes are few enough to search, and each fit then guides the next, with more axes.
GROWING_AXES = (4, 4, 4, 5, 5, 6, 6, 7, 8, 9, 10, 12, 14, 16, AXES, AXES)
# The entropy's weight in the transport, where a view's total variance is one.
BLUR = 0.03


def principal_scores(view: np.ndarray, axes: int) -> np.ndarray:
    """The leading principal components, each with a positive skew. Those that the view lacks are zero."""
    left, strengths, _ = np.linalg.svd(view - view.mean(0), full_matrices=False)
    scores = np.zeros((len(view), axes))
    scores[:, : len(strengths)] = (left * strengths)[:, :axes]
    return scores * np.where((scores**3).sum(0) < 0, -1, 1)


def aligned_scores(views: list[np.ndarray]) -> np.ndarray:
    """The pooled rows in the frame of the first view. Each view has a total variance of one."""
    # All chains of a run share the frame, so it takes nothing from their random streams.
    rng = np.random.default_rng(0)
    axes = min(max(view.shape[1] for view in views), AXES)
    scores = [principal_scores(view, axes) for view in views]
    scores = [view_scores / (np.sqrt(view_scores.var(0).sum()) + 1e-12) for view_scores in scores]
    fixed, *others = (rng.permutation(view_scores)[:MOST_ROWS].astype(np.float32) for view_scores in scores)
    for index, moving in enumerate(others, 1):
        restarts = max(RESTARTS // len(others), FEWEST_RESTARTS)
        scores[index] = scores[index] @ _best_rotation(fixed, moving, restarts, rng)
    return np.vstack(scores)


def _best_rotation(fixed: np.ndarray, moving: np.ndarray, restarts: int, rng: np.random.Generator) -> np.ndarray:
    """Restarts flip the leading axes, and then turn them at random, since axes of like variance mix."""

    def cost(rotation: np.ndarray) -> float:
        turned = moving @ rotation
        costs = (fixed**2).sum(1)[:, None] + (turned**2).sum(1) - 2 * fixed @ turned.T
        return float(costs[scipy.optimize.linear_sum_assignment(costs)].sum())

    size = min(GROWING_AXES[0], fixed.shape[1])
    starts = [np.diag(signs) for signs in islice(product((1.0, -1.0), repeat=size), restarts)]
    starts += [_nearest_rotation(rng.normal(size=(size, size))) for _ in range(restarts - len(starts))]
    rough = sorted((_refined(fixed, moving, start, GROWING_AXES) for start in starts), key=cost)
    return min((_refined(fixed, moving, rotation, (AXES,) * 20) for rotation in rough[: restarts // 4]), key=cost)


def _refined(fixed: np.ndarray, moving: np.ndarray, rotation: np.ndarray, schedule: tuple[int, ...]) -> np.ndarray:
    """Take turns at Sinkhorn's transport plan and at the best rotation for it, on as many axes as `schedule` says."""
    column_scales = np.ones(len(moving), np.float32)
    for axes in schedule:
        turned = moving[:, : len(rotation)] @ rotation.astype(np.float32)
        closeness = (fixed[:, : len(rotation)] @ turned.T - (turned**2).sum(1) / 2) / BLUR
        plan = np.exp(np.maximum(closeness - closeness.max(1, keepdims=True), -30))
        for _ in range(6):
            row_scales = 1 / (plan @ column_scales)
            column_scales = 1 / (row_scales @ plan)
        column_scales /= column_scales.mean()
        carried = plan.T @ (fixed[:, :axes] * row_scales[:, None]) * column_scales[:, None]
        rotation = _nearest_rotation(moving[:, :axes].T @ carried)
    return rotation


def _nearest_rotation(matrix: np.ndarray) -> np.ndarray:
    """Reflections count too: a principal axis has no direction."""
    left, _, right = np.linalg.svd(matrix)
    return left @ right
