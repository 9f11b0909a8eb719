"""A scan's bias field, as a polynomial over the upright head."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import polynomial

from homolog.core.labelling.protocol import FLUID, GREY, HEAD, OUTSIDE, PLACE_UNIT, Box

# Higher degrees would begin to follow the anatomy.
DEGREE = 3
TERMS = np.indices((DEGREE + 1,) * 3).sum(0) <= DEGREE
FEWEST_VOXELS = 500


@dataclass(frozen=True, eq=False)
class Bias:
    """The `coefficients` of its logarithm. Outside the brain it is held within the `bounds` that it has inside."""

    coefficients: np.ndarray
    bounds: tuple[float, float] = (0.0, 0.0)

    @classmethod
    def fitted(cls, image: np.ndarray, tissues: np.ndarray) -> Bias:
        """To the finder's box, by what the tissues leave unexplained. Lesions and vessels count little."""
        coefficients = np.zeros(TERMS.shape)
        brain = (tissues[OUTSIDE] + tissues[FLUID] < 0.2) & (image > 0)
        if brain.sum() < FEWEST_VOXELS:
            return cls(coefficients)
        chosen = tuple(np.argwhere(brain)[::3].T)
        x, y, z = HEAD.points()[chosen].T / PLACE_UNIT
        powers = polynomial.polyvander3d(x, y, z, [DEGREE] * 3)[:, TERMS.ravel()]
        design = np.c_[powers, tissues[GREY][chosen], tissues[FLUID][chosen]].astype(float)
        logs = np.log(image[chosen])
        weights = np.ones(len(logs))
        for _ in range(4):
            weighted = design.T * weights
            solution = np.linalg.solve(
                weighted @ design + 1e-2 * np.eye(len(weighted)), weighted @ (logs - logs.mean())
            )
            squares = (design @ solution - logs + logs.mean()) ** 2
            weights = 1 / (1 + squares / (4 * np.median(squares) + 1e-9))
        coefficients[TERMS] = solution[: TERMS.sum()]
        inside = powers @ coefficients[TERMS]
        return cls(coefficients, (float(inside.min()), float(inside.max())))

    def over(self, box: Box, sign_of_x: float = 1) -> np.ndarray:
        x, y, z = (
            (start + box.spacing * np.arange(count)) / PLACE_UNIT
            for start, count in zip(box.corner, box.shape, strict=True)
        )
        logs = polynomial.polygrid3d(sign_of_x * x, y, z, self.coefficients)
        return np.exp(np.clip(logs, *self.bounds), dtype=np.float32)
