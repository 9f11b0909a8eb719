"""Similarity transforms, and their least-squares fit."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from homolog.core.base.results import Result
from homolog.core.geometry.surface import Surface, dots, lengths


@dataclass(frozen=True, eq=False, repr=False)
class Similarity(Result):
    """x -> scale * rotation @ x + shift. The rotation may include a mirroring."""

    rotation: np.ndarray = field(default_factory=lambda: np.eye(3))
    shift: np.ndarray = field(default_factory=lambda: np.zeros(3))
    scale: float = 1.0

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return self.scale * self.rotate(points) + self.shift

    def rotate(self, directions: np.ndarray) -> np.ndarray:
        return directions @ self.rotation.T

    def after(self, first: Similarity) -> Similarity:
        return Similarity(self.rotation @ first.rotation, self(first.shift), self.scale * first.scale)

    def inverse(self) -> Similarity:
        return Similarity(self.rotation.T, -self.shift @ self.rotation / self.scale, 1 / self.scale)

    @property
    def mirrors(self) -> bool:
        return bool(np.linalg.det(self.rotation) < 0)

    def move(self, surface: Surface) -> Surface:
        """The moved surface, still wound outward."""
        return Surface(self(surface.vertices), surface.faces[:, ::-1] if self.mirrors else surface.faces)

    def degrees_from(self, other: Similarity) -> float:
        cosine = (np.trace(self.rotation @ other.rotation.T) - 1) / 2
        return float(np.degrees(np.arccos(np.clip(cosine, -1, 1))))


MIRROR = Similarity(np.diag([-1.0, 1.0, 1.0]))


def kabsch(source: np.ndarray, target: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rotations (..., 3, 3) and shifts (..., 3) that best lay `source` on `target` (..., n, 3). Kabsch's method."""
    weights = (weights / weights.sum(-1, keepdims=True))[..., None, :]
    source_centre = weights @ source
    target_centre = weights @ target
    left, _, right = np.linalg.svd(((target - target_centre).mT * weights) @ (source - source_centre))
    left[..., 2] *= np.sign(np.linalg.det(left @ right))[..., None]
    rotations = left @ right
    return rotations, (target_centre - source_centre @ rotations.mT)[..., 0, :]


def robust_kabsch(source: np.ndarray, target: np.ndarray, weights: np.ndarray, *, scaled: bool = False) -> Similarity:
    """Kabsch's fit, in which the points that lie furthest off count least."""
    trust = weights
    for _ in range(6):
        scale = 1.0
        if scaled:
            scale = float(np.sqrt(_scatter(target, trust) / _scatter(source, trust)))
        pose = Similarity(*kabsch(scale * source, target, trust), scale)
        squares = lengths(pose(source) - target) ** 2
        trust = weights / (1 + squares / (2 * np.median(squares) + 1e-12))
    return pose


def _scatter(points: np.ndarray, weights: np.ndarray) -> float:
    """The weighted sum of squared distances from the centre."""
    offsets = points - weights @ points / weights.sum()
    return float(weights @ dots(offsets, offsets))
