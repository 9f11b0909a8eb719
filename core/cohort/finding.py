"""The answer to a study's question."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from homolog.core.cohort import permutation
from homolog.core.cohort.design import Design
from homolog.core.cohort.permutation import linear_test, mahalanobis_statistic, p_value

LEVEL = 0.05


@dataclass(frozen=True, eq=False)
class Finding:
    """The test of the whole shape, with its permutation distribution `null`; maps over the mean shape; and size.

    `effect` is in mm along the normal: the second group less the first, the slope per unit of a predictor, or among
    more groups the range of their means. `cohens_d` is that over the residual SD, per SD of a predictor.
    `holds` is the share of the matches' posterior draws in which a vertex stays significant, if there are any.
    `size_percent` is the same effect on the cube of the centroid size, which goes with volume.
    """

    statistic_name: str
    statistic: float
    null: np.ndarray
    p_value: float
    effect: np.ndarray
    cohens_d: np.ndarray
    f: np.ndarray
    p_corrected: np.ndarray
    p_fdr: np.ndarray
    holds: np.ndarray | None
    size_percent: float
    size_p: float
    units: int
    within_person: bool


def find_effect(
    design: Design,
    heights: np.ndarray,
    areas: np.ndarray,
    sizes: np.ndarray,
    drawn_heights: Iterable[np.ndarray],
    orders: np.ndarray,
    predictor_spread: float | None,
) -> Finding:
    """`heights` are (subjects, vertices). `predictor_spread` is None for groups."""
    local = linear_test(design, heights, areas, orders)
    name, statistic, null = "F of the summed squares", local.pooled, local.null_pooled
    # The Mahalanobis statistic holds its level only where whole subjects are exchangeable.
    if (
        predictor_spread is None
        and design.effect.shape[1] == 1
        and not design.nuisance.size
        and not design.within_person
    ):
        scores, first = permutation.principal_scores(design.adjusted(heights), areas), design.slopes[0] < 0
        name, statistic = "Mahalanobis statistic", mahalanobis_statistic(scores, first)
        null = np.array([mahalanobis_statistic(scores, first[order]) for order in orders])
    size = linear_test(design, 3 * np.log(sizes)[:, None], np.ones(1), orders)
    held = [p_value(permutation.f_map(design, drawn), local.null_maxima) < LEVEL for drawn in drawn_heights]
    effect = _one_effect(local.slopes)
    return Finding(
        statistic_name=name,
        statistic=statistic,
        null=null,
        p_value=float(p_value(statistic, null)),
        effect=effect,
        cohens_d=effect * (predictor_spread or 1) / local.spread,
        f=local.f,
        p_corrected=local.p_corrected,
        p_fdr=permutation.false_discovery_rates(local.p),
        holds=np.mean(held, axis=0) if held else None,
        size_percent=float(100 * np.expm1(_one_effect(size.slopes)[0])),
        size_p=float(size.p[0]),
        units=len(design.blocks),
        within_person=design.within_person,
    )


def _one_effect(slopes: np.ndarray) -> np.ndarray:
    return slopes[0] if len(slopes) == 1 else np.ptp(np.vstack([slopes, 0 * slopes[0]]), axis=0)
