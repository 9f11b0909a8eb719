"""Scans of one person that a table enters as separate subjects, which would count the same evidence twice."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
import scipy
from scipy.spatial.distance import pdist, squareform

from homolog.core.anatomy.heads import Head, HeadFit
from homolog.core.geometry.surface import Surface, unit

# Near copies share their fine detail: its correlation is high, and this many robust SDs above other pairs'.
COPY_CORRELATION = 0.8
COPY_DEVIATIONS = 5.5
DETAIL_STEPS = 4
# Among many people some heads are alike by chance. A rescan's gap is also under this share of the usual gap.
RESCAN_GAP = 0.5
HeadFitter = Callable[[Head | None, Head | None], HeadFit | None]


def near_copies(mean: Surface, normal_displacements: np.ndarray) -> Iterator[tuple[int, int]]:
    """Pairs of rows of `normal_displacements` (subjects, vertices)."""
    centred = (normal_displacements - normal_displacements.mean(0)).T
    detail = unit((centred - mean.smooth(centred, DETAIL_STEPS)).T)
    first, second = np.triu_indices(len(normal_displacements), 1)
    correlations = (detail @ detail.T)[first, second]
    fisher = np.arctanh(correlations.clip(-0.9999, 0.9999))
    usual = np.median(fisher) + COPY_DEVIATIONS * scipy.stats.median_abs_deviation(fisher, scale="normal")
    alike = (correlations > COPY_CORRELATION) & (fisher > usual)
    return zip(first[alike].tolist(), second[alike].tolist(), strict=True)


def same_heads(
    heads: list[Head | None], fits: list[HeadFit | None], fit_heads: HeadFitter
) -> Iterator[tuple[int, int]]:
    """Pairs of rows. `fits` lay each head on one of them, after which only each head's closest needs a fit."""
    placed = {
        row: (head, fit)
        for row, (head, fit) in enumerate(zip(heads, fits, strict=True))
        if head is not None and fit is not None and fit.one_numbering
    }
    if len(placed) < 3:
        return
    labels = list(set.intersection(*(set(head.labels.tolist()) for head, _ in placed.values())))
    places = []
    for head, fit in placed.values():
        order = np.flatnonzero(np.isin(head.labels, labels))
        places.append(fit.pose(head.centroids[order]).ravel())
    distances = squareform(pdist(places, "cityblock"))
    np.fill_diagonal(distances, np.inf)
    rows = list(placed)
    usual = np.median([fit.gap for _, fit in placed.values()])
    for row, closest in zip(rows, distances.argmin(1), strict=True):
        pair = fit_heads(heads[row], heads[rows[closest]])
        if pair is not None and pair.one_person and pair.gap < RESCAN_GAP * usual:
            yield row, rows[closest]
