"""Rigid fits from many starts at once."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import permutations, product

import numpy as np
from scipy.spatial.distance import cdist

from homolog.core.geometry.search import nearest
from homolog.core.geometry.transform import Similarity, kabsch
from homolog.core.registration.cloud import Cloud

DISTINCT_DEGREES = 20
DISTINCT_SHIFT = 0.08
# A part's residual ignores its worst matches, such as the face of a cut.
KEPT_SHARE = 0.8


@dataclass(frozen=True, eq=False)
class RigidFit:
    """`residual` is the mean squared distance in position and normal."""

    pose: Similarity
    residual: float


def principal_axes(points: np.ndarray) -> np.ndarray:
    """A rotation whose columns are the axes, longest first."""
    axes = np.linalg.eigh(np.cov(points.T))[1][:, ::-1]
    return axes * [1, 1, np.sign(np.linalg.det(axes))]


def axis_rotations(moving: Cloud, fixed: Cloud) -> list[np.ndarray]:
    """The 24 rotations that lay principal axes on principal axes."""
    source = principal_axes(moving.points)
    target = principal_axes(fixed.points)
    rotations = (
        np.eye(3)[list(order)] * signs for order in permutations(range(3)) for signs in product((1, -1), repeat=3)
    )
    return [target @ rotation @ source.T for rotation in rotations if np.linalg.det(rotation) > 0]


def icp(
    moving: Cloud, fixed: Cloud, starts: list[Similarity], *, steps: int, count: int, part: bool = False
) -> list[RigidFit]:
    """Iterative closest points (ICP) at the starts' scale. Gives the distinct fits, best first.

    Whole shapes are matched in both directions. A `part` is laid into `fixed` by a robust fit in one direction.
    """
    scale = starts[0].scale
    rotations = np.array([start.rotation for start in starts])
    shifts = np.array([start.shift for start in starts])
    sources = Cloud(scale * moving.points, moving.normals)[: 3 * count].keys()
    targets = fixed[: 3 * count].keys()
    leading = np.broadcast_to(np.arange(count), (len(starts), count))
    for _ in range(steps):
        here = leading
        there = _closest(_moved(sources[:count], rotations, shifts), targets)
        if not part:
            back = _moved(targets[:count], rotations.mT, -np.einsum("si,sij->sj", shifts, rotations))
            here = np.hstack([leading, _closest(back, sources)])
            there = np.hstack([there, leading])
        squares = ((_moved(sources[here], rotations, shifts) - targets[there]) ** 2).sum(2)
        weights = np.ones_like(squares)
        if part:
            weights = (1 + squares / (3 * np.median(squares, axis=1, keepdims=True) + 1e-12)) ** -2
        rotations, shifts = kabsch(sources[here, :3], targets[there, :3], weights)
    residuals = np.sort(squares)[:, : int(KEPT_SHARE * count)].mean(1) if part else squares.mean(1)
    cosines = (np.einsum("sij,tij->st", rotations, rotations) - 1) / 2
    alike = (cosines > np.cos(np.radians(DISTINCT_DEGREES))) & (cdist(shifts, shifts) < DISTINCT_SHIFT)
    kept: list[int] = []
    for index in np.argsort(residuals):
        if not alike[index, kept].any():
            kept.append(index)
    return [RigidFit(Similarity(rotations[index], shifts[index], scale), float(residuals[index])) for index in kept]


def _moved(keys: np.ndarray, rotations: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    return np.concatenate([keys[..., :3] @ rotations.mT + shifts[:, None], keys[..., 3:] @ rotations.mT], axis=2)


def _closest(queries: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return nearest(queries.reshape(-1, 6), targets).reshape(queries.shape[:2])
