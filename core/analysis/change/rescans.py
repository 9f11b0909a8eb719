"""The repeatability of a segmentation, estimated from people who were scanned twice."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from homolog.core.analysis.change.figures import ShapeChange
from homolog.core.analysis.change.repeatability import Repeatability
from homolog.core.base.errors import InputError


def estimate_repeatability(rescans: Iterable[tuple[np.ndarray, ShapeChange]]) -> Repeatability:
    """From each rescan's per-vertex change and its figures. Every measure is judged by its own differences."""
    squares = []
    for change, figures in rescans:
        if figures.percent is None:
            raise InputError("rescans", "an open surface has no volume", "Give closed surfaces or label volumes")
        regions = [region for region in figures.regions.values() if region.area > 0]
        areas = np.array([region.area for region in regions])
        depths = np.array([region.swept.value for region in regions]) / areas
        growth = np.log(np.maximum(1 + np.array([region.area_change.value for region in regions]) / areas, 0.1))
        volume = np.log1p(figures.percent.value / 100)
        squares.append(
            [np.mean(change**2), areas @ depths**2 / areas.sum(), volume**2, areas @ growth**2 / areas.sum()]
        )
    surface, depth, volume, area = np.maximum(np.sqrt(np.mean(squares, axis=0)), 1e-3).round(3).tolist()
    source = f"estimated from {len(squares)} of the user's rescans"
    return Repeatability(surface, depth, volume, area, len(squares), source, measured=True)
