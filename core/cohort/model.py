"""The cohort's shape model: its Fréchet mean, and the covariance in the tangent space there."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from homolog.core.cohort import kendall
from homolog.core.geometry.surface import Surface, dots, unit

MOST_MODES = 50
FOLDS = 10


@dataclass(frozen=True, eq=False)
class Modes:
    """A mean displacement (n, 3) in mm, and orthonormal `directions` (modes, n, 3) with their standard deviations."""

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
        variances, mixes = np.linalg.eigh(rows @ rows.T)
        kept = np.flatnonzero(variances > 1e-10 * max(variances[-1], 1e-12))[::-1][:most]
        directions = unit(mixes[:, kept].T @ rows)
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
    """The tangent space at the cohort's `mean`, which has its typical size, so that displacements are in mm.

    With `keep_size`, a difference in size shows as a displacement too.
    """

    mean: Surface
    keep_size: bool

    @classmethod
    def of(cls, template: Surface, points: np.ndarray, keep_size: bool) -> ShapeSpace:
        shapes, sizes = kendall.preshape(points)
        mean = kendall.frechet_mean(shapes, kendall.preshape(template.vertices)[0])
        return cls(Surface(mean * np.exp(np.log(sizes).mean()), template.faces), keep_size)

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
        shapes, sizes = kendall.preshape(points)
        growth = self.keep_size * np.log(sizes / self.size)[..., None, None] * self.base
        return self.size * (kendall.log(self.base, shapes) + growth)

    def heights(self, displacements: np.ndarray) -> np.ndarray:
        """Their part along the normal, outward positive. The rest is sliding, which the surfaces hardly show."""
        return dots(displacements, self.normals)

    def surface(self, displacement: np.ndarray) -> Surface:
        growth = kendall.inner(displacement, self.base) / self.size
        shape = kendall.exp(self.base, displacement / self.size - growth * self.base)
        return Surface(self.size * np.exp(growth) * shape, self.mean.faces)


def quality_curves(displacements: np.ndarray, modes: Modes, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """By the number of modes, after Davies and Styner.

    Compactness is the share of the variance. Generalisation is the RMS error in mm on subjects held out, in ten folds.
    Specificity is the RMS distance in mm from a shape drawn from the model to the closest subject.
    """
    rows, points = (displacements - modes.mean).reshape(len(displacements), -1), displacements.shape[1]
    gram, folds = rows @ rows.T, np.array_split(rng.permutation(len(rows)), min(FOLDS, len(rows)))
    count, errors = min(len(modes.spreads), len(rows) - len(folds[0]) - 1, 30), []
    for fold in folds:
        rest = np.setdiff1d(np.arange(len(rows)), fold)
        centred = gram - gram[rest].mean(0) - gram[:, rest].mean(1)[:, None] + gram[np.ix_(rest, rest)].mean()
        variances, mixes = (part[..., ::-1][..., :count] for part in np.linalg.eigh(centred[np.ix_(rest, rest)]))
        explained = (centred[np.ix_(fold, rest)] @ mixes) ** 2 / np.maximum(variances, 1e-9)
        errors.append(np.sqrt(np.maximum(np.diag(centred)[fold, None] - explained.cumsum(1), 0) / points))
    subjects, drawn = (
        (modes.scores(displacements) * modes.spreads)[:, :count],
        rng.normal(size=(300, count)) * modes.spreads[:count],
    )
    squares = np.diag(gram)[:, None] + (drawn[:, None] * (drawn[:, None] - 2 * subjects)).cumsum(2)
    return {
        "compactness": np.cumsum(modes.spreads[:count] ** 2) / modes.total_variance,
        "generalisation": np.vstack(errors).mean(0),
        "specificity": np.sqrt(np.maximum(squares.min(1), 0) / points).mean(0),
    }
