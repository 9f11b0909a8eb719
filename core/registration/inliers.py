"""Which matches are real, when part of either shape has no counterpart."""

from __future__ import annotations

import numpy as np

from homolog.core.registration.cloud import Cloud, local_average

# An outlier's distance is taken as uniform over this range. A wider one makes outliers rarer, and lost ends are missed.
OUTLIER_RANGE = 0.02
SMOOTHING = 0.06
NARROWEST = 0.01
TIGHTEST_NORMALS = 0.04
# The leading points of each cloud, whose responsibilities give the prior of all.
WITNESSES = 250


class Inliers:
    """A match is Gaussian in distance and von Mises-Fisher in normal, or uniform. Neighbours give the prior."""

    def __init__(self, moving: Cloud, fixed: Cloud) -> None:
        self._averages = np.array([local_average(cloud, cloud[:WITNESSES], SMOOTHING) for cloud in (moving, fixed)])
        self._prior = np.zeros(0)
        self._shares: np.ndarray | None = None

    def update(self, distances: np.ndarray, cosines: np.ndarray, *, settled: bool) -> np.ndarray:
        """The probability of each match. Rows (2, n): the moving cloud's leading points, and the fixed one's.

        Once `settled`, the prior stays as it is. Otherwise a soft warp gains on a lost end step by step.
        """
        shares = self._shares
        if shares is None:
            shares = np.where(distances < np.quantile(distances, 0.75), 0.9, 0.1)
        for _ in range(2):
            known = shares[:, :WITNESSES]
            # The widths come from the inliers alone. With the annealed width a lost end collapses onto the cut.
            width = max(np.sqrt(np.average(distances[:, :WITNESSES] ** 2, weights=known)), NARROWEST)
            spread = max(np.average(1 - cosines[:, :WITNESSES], weights=known), TIGHTEST_NORMALS)
            ratio = np.exp(-0.5 * (distances / width) ** 2 - (1 - cosines) / spread)
            ratio *= np.sqrt(2 / np.pi) * OUTLIER_RANGE / width * 2 / spread
            if not settled:
                self._prior = np.clip((self._averages @ known[..., None].astype(np.float32))[..., 0], 0.002, 0.998)
            prior = self._prior[:, : distances.shape[1]]
            shares = np.maximum(prior * ratio / (prior * ratio + 1 - prior), 1e-9)
        self._shares = shares
        return shares
