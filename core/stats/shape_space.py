"""The cohort's shape model: its mean, and the covariance of the subjects' displacements from it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from homolog.core.base.caching import cached_property
from homolog.core.base.results import Result
from homolog.core.geometry.surface import Surface, dots, unit
from homolog.core.stats import kendall

MOST_MODES = 50
FOLDS = 10


@dataclass(frozen=True, eq=False, repr=False)
class Modes(Result):
    """A PCA: the mean displacement (n, 3) in mm, and orthonormal `directions` (modes, n, 3) with their SDs."""

    mean: np.ndarray
    directions: np.ndarray
    spreads: np.ndarray
    total_variance: float

    @classmethod
    def of(cls, displacements: np.ndarray, weights: np.ndarray | None = None, most: int = MOST_MODES) -> Modes:
        shares = np.full(len(displacements), 1 / len(displacements)) if weights is None else weights / weights.sum()
        mean = np.tensordot(shares, displacements, 1)
        rows = (displacements - mean).reshape(len(shares), -1) * np.sqrt(shares / max(1 - shares @ shares, 1e-9))[
            :, None
        ]
        variances, eigenvectors = np.linalg.eigh(rows @ rows.T)
        kept = np.flatnonzero(variances > 1e-10 * max(variances[-1], 1e-12))[::-1][:most]
        directions = unit(eigenvectors[:, kept].T @ rows)
        directions *= np.sign((directions**3).sum(1))[:, None]
        return cls(mean, directions.reshape(len(kept), *mean.shape), np.sqrt(variances[kept]), float(variances.sum()))

    def scores(self, displacements: np.ndarray) -> np.ndarray:
        """(subjects, modes), in standard deviations."""
        return (
            np.tensordot(displacements - self.mean, self.directions, (range(1, displacements.ndim),) * 2) / self.spreads
        )

    def displacement(self, scores: np.ndarray) -> np.ndarray:
        """For scores of the leading modes."""
        return self.mean + np.tensordot(scores * self.spreads[: len(scores)], self.directions[: len(scores)], 1)


@dataclass(frozen=True, eq=False)
class ShapeSpace:
    """Corresponding points as displacements in mm from the cohort's `mean`, which is centred and of typical size.

    With `keep_size` they are real millimetres, after a rigid Procrustes fit. Without, they are tangent vectors of
    Kendall's shape space, in which a structure that has shrunk on one side seems to bulge on the other.
    """

    mean: Surface
    keep_size: bool

    @classmethod
    def of(cls, template: Surface, points: np.ndarray, keep_size: bool) -> ShapeSpace:
        shapes, sizes = kendall.preshape(points)
        mean = kendall.frechet_mean(shapes, kendall.preshape(template.vertices)[0]) * np.exp(np.log(sizes).mean())
        if keep_size:
            mean = _procrustes_aligned(mean, points).mean(0)
        return cls(Surface(mean, template.faces), keep_size)

    @cached_property
    def size_free(self) -> ShapeSpace:
        return ShapeSpace(self.mean, keep_size=False)

    @cached_property
    def size(self) -> float:
        return float(np.linalg.norm(self.mean.vertices))

    @cached_property
    def base(self) -> np.ndarray:
        return self.mean.vertices / self.size

    @cached_property
    def normals(self) -> np.ndarray:
        return unit(self.mean.smooth(self.mean.vertex_normals, 2))

    def displacements(self, points: np.ndarray) -> np.ndarray:
        """(..., n, 3) in mm, for corresponding points in any frame."""
        if self.keep_size:
            return _procrustes_aligned(self.mean.vertices, points) - self.mean.vertices
        return self.size * kendall.log(self.base, kendall.preshape(points)[0])

    def normal_displacements(self, displacements: np.ndarray) -> np.ndarray:
        """Their part along the normal, outward positive. The rest is sliding, which the surfaces hardly show."""
        return dots(displacements, self.normals)

    def surface(self, displacement: np.ndarray) -> Surface:
        if self.keep_size:
            return Surface(self.mean.vertices + displacement, self.mean.faces)
        growth = kendall.inner(displacement, self.base) / self.size
        shape = kendall.exp(self.base, displacement / self.size - growth * self.base)
        return Surface(self.size * np.exp(growth) * shape, self.mean.faces)


def _procrustes_aligned(mean: np.ndarray, points: np.ndarray) -> np.ndarray:
    centred = points - points.mean(-2, keepdims=True)
    return centred @ kendall.procrustes_rotations(mean, centred).mT


def quality_curves(displacements: np.ndarray, modes: Modes, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """By the number of modes, after Davies and Styner.

    Compactness is the share of the variance. Generalisation is the RMS error in mm on subjects held out, in ten folds.
    Specificity is the RMS distance in mm from a shape drawn from the model to the closest subject.
    """
    rows = (displacements - modes.mean).reshape(len(displacements), -1)
    points = displacements.shape[1]
    gram = rows @ rows.T
    folds = np.array_split(rng.permutation(len(rows)), min(FOLDS, len(rows)))
    count = min(len(modes.spreads), len(rows) - len(folds[0]) - 1, 30)
    errors = []
    for fold in folds:
        rest = np.setdiff1d(np.arange(len(rows)), fold)
        centred = gram - gram[rest].mean(0) - gram[:, rest].mean(1)[:, None] + gram[np.ix_(rest, rest)].mean()
        variances, eigenvectors = (part[..., ::-1][..., :count] for part in np.linalg.eigh(centred[np.ix_(rest, rest)]))
        explained = (centred[np.ix_(fold, rest)] @ eigenvectors) ** 2 / np.maximum(variances, 1e-9)
        errors.append(np.sqrt(np.maximum(np.diag(centred)[fold, None] - explained.cumsum(1), 0) / points))
    subjects = (modes.scores(displacements) * modes.spreads)[:, :count]
    drawn = rng.normal(size=(300, count)) * modes.spreads[:count]
    squares = np.diag(gram)[:, None] + (drawn[:, None] * (drawn[:, None] - 2 * subjects)).cumsum(2)
    return {
        "compactness": np.cumsum(modes.spreads[:count] ** 2) / modes.total_variance,
        "generalisation": np.vstack(errors).mean(0),
        "specificity": np.sqrt(np.maximum(squares.min(1), 0) / points).mean(0),
    }
