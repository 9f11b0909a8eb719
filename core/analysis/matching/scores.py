"""A match against the truth, where the user has it."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from homolog.core.analysis.matching.result import Match
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.table import Table
from homolog.core.base.errors import InputError
from homolog.core.clustering.indices import partition_indices
from homolog.core.clustering.points import RegionModel
from homolog.core.geometry.geodesics import geodesic_distances
from homolog.core.io.sheets import read_sheet

MOST_PROBES = 1000
THRESHOLDS = np.linspace(0, 0.25, 101)


@dataclass(frozen=True, eq=False)
class GeodesicErrors:
    """Path lengths from match to truth over the root of the reference's area, after Kim, Lipman and Funkhouser."""

    errors: np.ndarray

    def curve(self) -> tuple[np.ndarray, np.ndarray]:
        """The Princeton curve: thresholds, and the share of the matches within each."""
        return THRESHOLDS, (self.errors <= THRESHOLDS[:, None]).mean(1)

    def figures(self) -> dict[str, float]:
        return {"mean geodesic error": float(self.errors.mean()), "90% within": float(np.quantile(self.errors, 0.9))}


@dataclass(eq=False)
class Truth:
    """True labels, and errors against true maps by shape name, for the run that has `model`."""

    model: RegionModel | None
    labels: list[np.ndarray] | None = None
    errors: dict[str, GeodesicErrors] = field(default_factory=dict)


def read_column(path: Path, view: Shape | Table) -> np.ndarray:
    """The last column of a sheet with a row for each vertex or row of `view`."""
    sheet = read_sheet(path)
    count = len(view.own_surface.vertices if isinstance(view, Shape) else view.values)
    if len(sheet.rows) != count:
        raise InputError(path, f"it has {len(sheet.rows):,} rows, and {view.name} has {count:,}", "Give one for each")
    return sheet.numbers(sheet.headings[-1:])[:, 0]


def label_scores(result: Match, labels: list[np.ndarray] | None = None) -> dict[str, float]:
    """The regions of all views together against true labels, by default the tables' own classes. Empty without any."""
    truth = labels or [view.classes for view in result.views if isinstance(view, Table) and view.classes is not None]
    if len(truth) < len(result.views):
        return {}
    regions = [result.arrays(index)["region"] for index in range(len(result.views))]
    return partition_indices(np.concatenate(regions), np.concatenate(truth))


def map_errors(result: Match, index: int, truth: np.ndarray) -> GeodesicErrors:
    """`truth` has, for each of the shape's own vertices, the reference's own vertex from 0, or -1 if unknown."""
    shape = result.shapes[index]
    reference = result.shapes[0]
    known = np.flatnonzero(truth >= 0)
    if not len(known) or (truth % 1).any() or truth.max() >= len(reference.own_surface.vertices):
        raise InputError("true map", f"it does not hold vertex numbers of {reference.name}", "Count them from 0")
    probes = np.random.default_rng(0).permutation(known)[:MOST_PROBES]
    matched = shape.on_own_vertices(reference.surface.nearest_corners(result.alignment.to_reference[index].points))
    true = reference.on_own_vertices(np.arange(len(reference.surface.vertices)))[truth[probes].astype(int)]
    # Another piece of the surface counts as a whole size away.
    distances = geodesic_distances(reference.surface, true, matched[probes]) / reference.surface.size
    return GeodesicErrors(np.nan_to_num(distances, posinf=1))
