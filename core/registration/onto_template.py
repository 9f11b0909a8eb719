"""A template's vertices found on one whole subject. Only that way round is mapped, which halves the work."""

from __future__ import annotations

import numpy as np

from homolog.core.registration.cloud import Cloud
from homolog.core.registration.direction import STRANDED
from homolog.core.registration.maps import FitQuality, SubjectMatch
from homolog.core.registration.pair import Pair

KEPT_DRAWS = 8


def template_on_subject(pair: Pair, rng: np.random.Generator) -> SubjectMatch:
    """The subject is the pair's moving shape."""
    subject = pair.moving
    surface = subject.world
    areas = pair.fixed.world.vertex_areas
    options = pair.options()
    forward, backward = pair.directions(options, 0, options.smooth[1:])
    found, gap = backward.agreed_with(forward, rng)
    quality = FitQuality(
        disagreement=float(np.average(gap, weights=areas)),
        radius=float(np.average(found.radius, weights=areas)) / surface.size,
        missing=float(np.mean(forward.fit.distances[0] * forward.fit.pose.scale > STRANDED)),
        missing_on_template=float(np.average(found.probability < 0.5, weights=areas)),
        **pair.smooth_figures(options, 0, backward, forward),
    )
    points = surface.positions(found.points)
    normals = surface.interpolate(surface.vertex_normals, found.points)
    slides = found.offsets(np.arange(len(points)), np.arange(KEPT_DRAWS)).transpose(1, 0, 2)
    # A draw slides along the tangent plane, and is put back on the surface.
    drawn = [surface.positions(subject.locate(Cloud(subject.to_unit(points + slide), normals))) for slide in slides]
    return SubjectMatch(points, drawn - points, float(np.median(found.radius)), quality)
