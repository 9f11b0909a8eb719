"""From an articulated fit to every vertex's counterpart, with its uncertainty."""

from __future__ import annotations

import numpy as np
from scipy.special import expit, softmax

from homolog.core.base.progress import Progress
from homolog.core.geometry.locator import Locator
from homolog.core.geometry.surface import Surface, lengths, unit
from homolog.core.geometry.transform import Similarity
from homolog.core.registration.articulated.arap import FINE, NORMAL_WEIGHT, SETTLING, fit_arap
from homolog.core.registration.articulated.fits import ArticulatedFit
from homolog.core.registration.articulated.search import TEMPERATURE, ArticulatedHypothesis
from homolog.core.registration.cloud import Cloud, interpolation_matrix, local_average
from homolog.core.registration.maps import CorrespondenceMap
from homolog.core.registration.uncertainty import PROBES, mixture_radius, sliding_draws

# The fits in the two directions are averaged where they lie this close, unless one distorts this much more.
AGREED = 0.04
OUTDONE = 0.15
# The share of the squared gap between the two fits that counts as variance, per axis.
DISAGREEMENT_SHARE = 0.25
# Above this distortion a fit is given time to settle.
UNSETTLED = 1.1
# Past this squared strain the graph is torn, as where glue has parted, and that says nothing of sliding.
TORN = 0.25
# A point is placed no better than this. It may have slid by a length for each unit of strain around it.
FINEST = 0.004
SLIDE_PER_STRAIN = 0.11
STRAIN_NEIGHBOURHOOD = 0.06
# A fragment has no second fit to disagree with, and is free to slide at its rim.
FRAGMENT_WIDENING = 1.45
# This far from the other surface, a vertex has even odds of a counterpart: inside it, or past its rim.
STRANDED = 0.025
PAST_RIM = 0.01


class ArapFit:
    """One side of an articulated fit, refined and carried to every vertex, in the two shapes' own unit frames."""

    def __init__(self, fit: ArticulatedFit, end: int) -> None:
        side = fit.sides[end]
        other = fit.sides[1 - end]
        self.source = side.prepared
        self.target = other.prepared
        self.leads = end == fit.lead
        self.even = not fit.has_fragment and abs(fit.distortions[0] - fit.distortions[1]) < OUTDONE
        self.widening = FRAGMENT_WIDENING if fit.has_fragment else 1.0
        posed = fit.posed[end]
        if self.leads and fit.distortion > UNSETTLED:
            posed = fit_arap(posed, other.coarse, SETTLING, side.marks, other.marks)
        posed = fit_arap(posed.on(side.fine), other.fine, FINE, side.marks, other.marks)
        vertices = self.source.vertices.moved(Similarity(scale=side.scale))
        self.warped = posed.carry(vertices, side.fine.owners[: len(vertices)]).moved(Similarity(scale=1 / other.scale))
        self.strains = np.minimum(fit.posed[end].strains(), TORN)[side.coarse.owners[: len(vertices)]]
        # A unit of the larger shape, in which the tolerances above are given, on the target.
        self.unit = 1 / other.scale


def articulated_maps(
    hypothesis: ArticulatedHypothesis, others: list[ArticulatedHypothesis], rng: np.random.Generator, progress: Progress
) -> tuple[list[CorrespondenceMap], np.ndarray, float]:
    """Both ways, with the gap between the two fits at each moving vertex, and the mean squared strain."""
    fits = progress.map(lambda end: ArapFit(hypothesis.fits[0], end), [0, 1])
    progress.at("Measuring the doubt", 0.85)
    streams = rng.spawn(2)

    def agreed(end: int) -> tuple[CorrespondenceMap, np.ndarray]:
        return _agreed(fits[end], fits[1 - end], _alternatives(hypothesis, others, end), streams[end])

    maps, gaps = zip(*progress.map(agreed, [0, 1]), strict=True)
    best = hypothesis.fits[0].lead
    weights = fits[best].source.surface.vertex_areas * maps[best].probability + 1e-12
    return list(maps), gaps[0], float(np.average(fits[best].strains, weights=weights))


def _alternatives(
    hypothesis: ArticulatedHypothesis, others: list[ArticulatedHypothesis], end: int
) -> list[tuple[float, np.ndarray]]:
    """The probability and the offsets at the probes of each other hypothesis, and of this one's other fits."""
    landing = hypothesis.fits[0].landing(end, PROBES)
    probability = 1 - sum(other.probability for other in others)
    # Within a hypothesis the fits differ in a limb at most, which moves the cost little.
    shares = probability * softmax([-fit.cost / (2 * TEMPERATURE) for fit in hypothesis.fits])
    fits = [
        *zip(shares[1:], hypothesis.fits[1:], strict=True),
        *((other.probability, other.fits[0]) for other in others),
    ]
    return [(float(share), fit.landing(end, PROBES) - landing) for share, fit in fits]


def _agreed(
    forward: ArapFit, reverse: ArapFit, hypotheses: list[tuple[float, np.ndarray]], rng: np.random.Generator
) -> tuple[CorrespondenceMap, np.ndarray]:
    source = forward.source
    target = forward.target
    laid = Surface(reverse.warped.points, target.surface.faces)
    under = Locator(laid, reverse.warped.normals, NORMAL_WEIGHT).locate(source.vertices.points, source.vertices.normals)
    direct = target.cloud_at(target.locate(forward.warped))
    inverse = target.cloud_at(under)
    gap = lengths(direct.points - inverse.points)
    if forward.leads:
        stranded = lengths(forward.warped.points - direct.points) / forward.unit
        strains = forward.strains
    else:
        stranded = lengths(laid.positions(under) - source.vertices.points) / reverse.unit
        strains = target.surface.interpolate(reverse.strains, under)
    other_share = forward.even / 2 * expit(8 * (1 - gap / (AGREED * forward.unit)))[:, None]
    share = 1 - other_share if forward.leads else other_share
    blended = share * direct.points + (1 - share) * inverse.points
    points = target.locate(Cloud(blended, unit(share * direct.normals + (1 - share) * inverse.normals)))

    probes = source.cloud[:PROBES]
    sites = source.sites[:PROBES]
    from_probes = interpolation_matrix(source.vertices.keys(), probes.keys(), 6)
    around = local_average(probes, source.cloud, STRAIN_NEIGHBOURHOOD)
    slide = from_probes @ (around @ source.surface.interpolate(SLIDE_PER_STRAIN**2 * strains, source.sites))
    variances = (forward.widening * forward.unit) ** 2 * (FINEST**2 + slide + stranded**2)
    variances += DISAGREEMENT_SHARE * (gap if forward.even else gap / 4) ** 2
    normals = unit(source.surface.interpolate(target.cloud_at(points).normals, sites))
    draws = sliding_draws(probes, normals, source.surface.interpolate(variances, sites), hypotheses, rng)
    at_rim = target.surface.interpolate(target.surface.on_rim * 1.0, points) > 0.5
    to_world = target.to_unit.inverse()
    return CorrespondenceMap(
        points=points,
        warped=to_world(forward.warped.points),
        radius=to_world.scale * mixture_radius(variances, [(p, from_probes @ offsets) for p, offsets in hypotheses], 0),
        probability=expit(6 * (1 - stranded / np.where(at_rim, PAST_RIM, STRANDED))),
        deviations=(to_world.scale * to_world.rotate(draws)).astype(np.float32),
        from_probes=from_probes,
    ), gap
