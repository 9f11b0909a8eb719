"""Family-wise p values over tests that share their resamples, by Westfall and Young's maximum statistic."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from homolog.core.stats.resampling import LinearTest, p_value

# Each test's scores are scaled so that these quantiles of its null maximum come to 0 and 1.
QUANTILES = (0.5, 0.99)


class Family:
    """Each test has about an equal share of the level. On raw scores the ventricle's noise would drown the amygdala."""

    def __init__(self, tests: Sequence[LinearTest]) -> None:
        self._nulls = np.max([_scaled(test, test.null_maxima) for test in tests], axis=0)

    def p(self, test: LinearTest, scores: np.ndarray | None = None) -> np.ndarray:
        """Of a member's own scores, or of others on its scale. It is the larger p of the ways of resampling."""
        scores = test.scores if scores is None else scores
        ways = zip(_scaled(test, scores[None]), self._nulls, strict=True)
        return np.max([p_value(scaled, null) for scaled, null in ways], axis=0)


def _scaled(test: LinearTest, scores: np.ndarray) -> np.ndarray:
    # The observed maximum counts as one of the resamples. Otherwise they alone would be scaled by their own tail.
    maxima = np.c_[test.null_maxima, np.full(len(test.null_maxima), test.scores.max())]
    middle, tail = np.quantile(maxima, QUANTILES, axis=1, keepdims=True, method="lower")
    return (scores - middle) / np.maximum(tail - middle, 1e-9)
