"""A template's vertices found on one whole subject. Only that way round is mapped, which halves the work."""

from __future__ import annotations

import numpy as np

from homolog.core.atlas.shapes import AtlasStructure
from homolog.core.geometry.search import walked
from homolog.core.geometry.surface import dots
from homolog.core.registration.direction import STRANDED
from homolog.core.registration.maps import FitQuality, SubjectMatch
from homolog.core.registration.onto_atlas import unlikeness
from homolog.core.registration.pair import Pair

KEPT_DRAWS = 8


def template_on_subject(pair: Pair, rng: np.random.Generator, atlas: AtlasStructure | None = None) -> SubjectMatch:
    """The subject is the pair's moving shape, and the template may be the `atlas`."""
    surface = pair.moving.world
    areas = pair.fixed.world.vertex_areas
    options = pair.options()
    forward, backward = pair.directions(options, 0, options.smooth[1:])
    mapping, gap = backward.agreed_with(forward, rng, KEPT_DRAWS)
    quality = FitQuality(
        disagreement=float(np.average(gap, weights=areas)),
        radius=float(np.average(mapping.radius, weights=areas)) / surface.size,
        missing=float(np.mean(forward.fit.distances[0] * forward.fit.pose.scale > STRANDED)),
        missing_on_template=float(np.average(mapping.probability < 0.5, weights=areas)),
        mirror_odds=pair.mirror_odds(options.smooth[0].candidate),
        unlikeness=unlikeness(atlas, pair.moving, forward.fit) if atlas else 0.0,
        **pair.smooth_figures(options, backward, forward),
    )
    points = surface.positions(mapping.points)
    slid = points + mapping.offsets(np.arange(len(points)), np.arange(KEPT_DRAWS)).transpose(1, 0, 2)
    # A draw slides along the tangent plane, and is put back on the plane of the vertex that it has come to.
    origins = np.tile(surface.nearest_corners(mapping.points), KEPT_DRAWS)
    reached = walked(surface.vertices, surface.edge_use, slid.reshape(-1, 3), origins).reshape(KEPT_DRAWS, -1)
    normals = surface.vertex_normals[reached]
    drawn = slid - dots(slid - surface.vertices[reached], normals)[..., None] * normals
    return SubjectMatch(points, drawn - points, float(np.median(mapping.radius)), quality)
