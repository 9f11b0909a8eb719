"""A shape laid on the atlas: where each of its vertices belongs there, and what the atlas's modes cannot explain."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np

from homolog.core.atlas.residuals import unexplained
from homolog.core.atlas.shapes import AtlasStructure
from homolog.core.base.progress import Progress
from homolog.core.geometry.surface import SurfacePoints
from homolog.core.geometry.transform import Similarity
from homolog.core.registration.basis import column_scales
from homolog.core.registration.cloud import local_average
from homolog.core.registration.gp_warp import BRIEF, EFFECTIVE_POINTS, FINAL_SIGMA, WarpFit
from homolog.core.registration.pair import Pair
from homolog.core.registration.prepared import Prepared

# The share of the general prior that stays beside the modes, for what the atlas's people do not show.
GENERAL_SHARE = 0.3
# A shape that must be stretched more is not the atlas's structure, or lacks a part of it.
MOST_STRAIN = 0.7
PROBES = 800
# A leak or a cut is at least this wide, as a share of the root of the area.
PATCH = 0.04


@cache
def prepared_atlas(structure: AtlasStructure) -> Prepared:
    """Its warps have its modes as their prior."""
    prepared = Prepared(structure.surface, np.random.default_rng(0))
    values = prepared.basis.at(prepared.vertices).values.astype(float)
    precision = EFFECTIVE_POINTS / len(values) / FINAL_SIGMA**2
    to_weights = np.linalg.solve(values.T @ values + np.eye(values.shape[1]) / precision, values.T)
    weights = (to_weights @ structure.fields / structure.surface.size).mT.reshape(len(structure.spreads), -1)
    # The modes have no shift.
    general = np.where(np.tile(column_scales(), 3) == 0, 1.0, GENERAL_SHARE)
    prepared.warp_precision = np.linalg.inv(weights.T @ weights + np.diag(general))
    return prepared


@dataclass(frozen=True, eq=False)
class OnAtlas:
    """The `places` of a shape's vertices. `unlikeness` is its worst patch's residual, in SDs of the atlas's people."""

    places: SurfacePoints
    unlikeness: float
    strain: float

    @property
    def fits(self) -> bool:
        return self.strain < MOST_STRAIN


def unlikeness(structure: AtlasStructure, shape: Prepared, fit: WarpFit) -> float:
    """`fit` is the shape's warp onto the atlas."""
    probes = shape.cloud[:PROBES]
    places = prepared_atlas(structure).locate(fit.carry(shape, PROBES))
    heights = unexplained(structure.surface, structure.fields, places, probes.points)
    scores = heights / structure.surface.interpolate(structure.residuals, places)
    return float(np.abs(local_average(probes, probes, PATCH) @ scores).max())


def on_atlas(structure: AtlasStructure, shape: Prepared, upright: Similarity | None, progress: Progress) -> OnAtlas:
    """The pose of the `upright` head spares the search. Only the one direction is fitted."""
    atlas = prepared_atlas(structure)
    turn = upright and Similarity(upright.rotation)
    pair = Pair(shape, atlas, True, None, progress, whole_only=True, sided=True, known_turn=turn, effort=BRIEF)
    fit = pair.fit(pair.options().smooth[0].candidate)
    warped = shape.basis.warp(shape.vertices, fit.weights).moved(fit.pose)
    return OnAtlas(atlas.locate(warped), unlikeness(structure, shape, fit), fit.strain)
