"""One shape matched to another: the choice of route and pose, and the link that results."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from homolog.core.geometry.surface import lengths
from homolog.core.geometry.transform import Similarity, best_turns
from homolog.core.progress import Progress
from homolog.core.warp.bent.link import bent_counterparts
from homolog.core.warp.bent.search import Way, bent_ways
from homolog.core.warp.counterparts import Counterparts, FitQuality, Link, Rival
from homolog.core.warp.direction import Direction
from homolog.core.warp.fit import FULL, QUICK, Pins, WarpFit, fit_warp
from homolog.core.warp.pose import Candidate, PoseSearch
from homolog.core.warp.prepared import Prepared
from homolog.core.warp.rigid import fit_rigid

# Less than this share of a surface is not looked for as a missing part: whole shapes differ by as much.
SMALLEST_LOSS = 0.08
SHORTEST_LOSS = 0.105
# The evidence for a missing part, at even odds, and the log-odds that a unit of it adds.
EVEN_EVIDENCE, EVIDENCE_SLOPE = 2.0, 4.0
# Between people, a fit that gives up more of both shapes than the face of a cut has only picked what suits it.
CUT_FACE, PICKING_COST = 0.1, 15.0
SMALLEST_PIECE = 0.3
# Two poses are distinct if their matches lie this far apart on average.
DISTINCT = 0.1
FAINTEST_RIVAL = 0.01
# Above these log-odds, the mirror image is taken to fit better.
MIRRORED = 1.0
# A mirror image that fits rigidly this much worse than the shape itself is not worth a warp.
HOPELESS_MIRROR = 1.2
# A bent fit whose radius is wider than this may have taken one limb for another.
ASTRAY_RADIUS = 0.1
# Bending is tried if a rigid fit leaves this much of the smaller shape unmatched, with or without the face of a cut.
BENT_LOSS = {True: 0.17, False: 0.04}
HOPELESS_STRAIN = 0.45
# The search for patches needs a grid over the bounding box, which pieces that lie far apart would make huge.
LARGEST_BOX = 8.0
# A bent fit is taken below the first distortion. Up to the second, it also needs shared bumps or real joints.
BENT_DISTORTION, JOINT_DEGREES = (1.0, 1.6), 55


@dataclass(frozen=True, eq=False)
class Option:
    probability: float
    candidate: Candidate

    def rival_to(self, best: Option) -> Rival:
        return Rival(self.probability, self.candidate.pose.degrees_from(best.candidate.pose), self.candidate.partial)


@dataclass(frozen=True, eq=False)
class Options:
    """The ways two shapes may go together, most probable first: `bent` ones if there are any, or else `smooth` ones.

    `fits` holds the full forward warps that it took to tell.
    """

    smooth: list[Option]
    fits: dict[Candidate, WarpFit]
    bent: list[Way]


@dataclass(frozen=True, eq=False)
class Pair:
    """`in_scanner` says that both lie as they did in a scanner. Pins are landmark pairs. For the rest, see Member."""

    moving: Prepared
    fixed: Prepared
    in_scanner: bool
    pins: Pins | None
    progress: Progress
    whole_only: bool = False
    cut: bool = False
    sided: bool = False

    def fit(self, candidate: Candidate, *, reverse: bool = False) -> WarpFit:
        self.progress.check()
        if reverse:
            pins = self.pins and self.pins.reversed()
            return fit_warp(
                self.fixed, self.moving, candidate.backward.pose, FULL, partial=candidate.partial, pins=pins
            )
        return fit_warp(self.moving, self.fixed, candidate.pose, FULL, partial=candidate.partial, pins=self.pins)

    def options(self) -> Options:
        search = PoseSearch(self.moving, self.fixed, self.pins, self.in_scanner, self.progress)
        if self.whole_only:
            return Options([Option(*found) for found in search.whole() if found[0] >= FAINTEST_RIVAL], {}, [])
        whole, partial = self.progress.map(lambda route: route(), [search.whole, search.partial])
        best, missing, fits, ways = [whole[0][1], partial[0][1]], 0.0, {}, []
        if _losses(best[1].forward).max() > SMALLEST_LOSS:
            fits = dict(zip(best, self.progress.map(self.fit, best), strict=True))
            evidence, rest = self._evidence_of_missing_part(best[1], *fits.values()), fits[best[1]]
            if evidence > -0.3 or best[0].strain > HOPELESS_STRAIN:
                ways = self._bent_ways(rest)
            # The face of a cut is a larger share of a smaller piece.
            cut_face = CUT_FACE / max(1 - _losses(rest).max(), SMALLEST_PIECE)
            picking = PICKING_COST * max(_losses(rest).min() - cut_face, 0) * (1 - rest.kinship)
            upright = best[1].log_prior(self.in_scanner) - best[0].log_prior(self.in_scanner)
            missing = 1.0 if self.cut else float(expit(EVIDENCE_SLOPE * (evidence - picking) + upright))
        options = [Option(share * (1 - missing), candidate) for share, candidate in whole]
        options += [Option(share * missing, candidate) for share, candidate in partial]
        options.sort(key=lambda option: -option.probability)
        return Options([option for option in options if option.probability >= FAINTEST_RIVAL], fits, ways)

    def _evidence_of_missing_part(self, candidate: Candidate, whole: WarpFit, partial: WarpFit) -> float:
        """A part is missing if, without it, the rest fits rigidly, closely and with its bumps matched."""
        if _losses(partial).max() < SMALLEST_LOSS:
            return -np.inf
        # A dent is left unmatched too, but all of it stays close to the other surface.
        reach = np.quantile(partial.distances[partial.inliers < 0.5], 0.95) * max(partial.pose.scale, 1)
        if reach < SHORTEST_LOSS:
            return -np.inf
        (rigid,) = fit_rigid(self.moving.cloud, self.fixed.cloud, [whole.pose], steps=5, count=250, part=True)
        ratios = rigid.residual / candidate.rigid.residual, whole.misfit / partial.misfit
        evidence = np.log([*ratios, (whole.strain + 0.01) / (partial.strain + 0.01)]) @ [2, 1, 1]
        return float(evidence + partial.kinship - whole.kinship - EVEN_EVIDENCE)

    def _bent_ways(self, rigid_part: WarpFit) -> list[Way]:
        """Where one part fits rigidly and the rest of both shapes is left over, that rest may only have moved."""
        smaller, larger = sorted([self.moving.world, self.fixed.world], key=lambda surface: surface.area)
        capped, related = smaller.is_closed and smaller.area < 0.85 * larger.area, rigid_part.kinship > 0.5
        # Two people's structures, as they lie in a scanner, differ by no joints.
        if _losses(rigid_part).min() < BENT_LOSS[capped] or (self.in_scanner and not related):
            return []
        if max(np.ptp(shape.vertices.points, axis=0).prod() for shape in (self.moving, self.fixed)) > LARGEST_BOX:
            return []
        self.progress.at("Trying the shapes as bent", 0.3)
        ways = bent_ways(self.moving, self.fixed, self.pins, self.progress)
        best = ways[0].bends[0]
        limit = BENT_DISTORTION[related or best.articulation > JOINT_DEGREES]
        return [way for way in ways if way.probability >= FAINTEST_RIVAL and best.distortion < limit]

    def link(self, rng: np.random.Generator, chosen: int | None = None) -> Link:
        """With `chosen`, the user has picked that rival, so the others no longer widen the radius."""
        self.progress.at("Searching for the pose", 0)
        options = self.options()
        index = min(chosen or 0, len(options.bent or options.smooth) - 1)
        if ways := options.bent:
            self.progress.at("Fitting the warp", 0.7)
            both, gap, strain = bent_counterparts(ways[index], ways[1:] if chosen is None else [], rng, self.progress)
            rivals = [Rival(way.probability, 0.0, way.bends[0].partial, bent=True) for way in ways]
            figures = {"distortion": ways[index].bends[0].distortion, "rival": 1 - ways[0].probability}
            return self._link(both, gap, rivals, index, strain=strain, **figures)
        self.progress.at("Fitting the warp", 0.35)
        candidate = options.smooth[index].candidate
        forward, backward = self.directions(options, index, options.smooth[1:] if chosen is None else [])
        self.progress.at("Measuring the doubt", 0.8)
        jobs = zip((forward, backward), (backward, forward), rng.spawn(2), strict=True)
        (to_hub, gap), (from_hub, _) = self.progress.map(lambda job: job[0].agreed_with(*job[1:]), jobs)
        return self._link(
            [to_hub, from_hub],
            gap,
            [option.rival_to(options.smooth[0]) for option in options.smooth],
            index,
            rival=self._rival_probability(options.smooth),
            strain=(forward.fit.strain + backward.fit.strain) / 2,
            kinship=(forward.fit.kinship + backward.fit.kinship) / 2,
            free_turns=len(forward.doubt.free_axes),
            mirror_odds=self.mirror_odds(candidate),
        )

    def directions(self, options: Options, index: int, others: list[Option]) -> list[Direction]:
        """The full warps of one of the smooth options, forward and in reverse, with `others` as their rivals."""
        candidate = options.smooth[index].candidate

        def warp(reverse: bool) -> Direction:
            fit = (None if reverse else options.fits.get(candidate)) or self.fit(candidate, reverse=reverse)
            if reverse:
                rivals = [(option.probability, option.candidate.backward) for option in others]
                return Direction(self.fixed, self.moving, fit, rivals, self.pins and self.pins.reversed())
            rivals = [(option.probability, option.candidate.forward) for option in others]
            return Direction(self.moving, self.fixed, fit, rivals, self.pins)

        return self.progress.map(warp, [False, True])

    def _rival_probability(self, options: list[Option]) -> float:
        """A pose that gives nearly the best one's matches, as when they differ only over a tip, is no rival."""
        landed = [option.candidate.forward.carry(self.moving, QUICK.matches).points for option in options]
        alike = [lengths(own - landed[0]).mean() <= DISTINCT for own in landed]
        return 1 - float(np.dot(alike, [option.probability for option in options]))

    def mirror_odds(self, candidate: Candidate) -> float:
        """Landmarks settle the side, and a part cannot be weighed against a whole."""
        if self.sided or self.pins is not None or candidate.partial:
            return 0.0
        search = PoseSearch(self.moving.mirror_image(), self.fixed, None, self.in_scanner, self.progress)
        fits = search.whole_fits()
        if fits[0].residual > HOPELESS_MIRROR * candidate.rigid.residual:
            return 0.0
        return search.warped(fits)[0][1].log_odds(self.in_scanner) - candidate.log_odds(self.in_scanner)

    def _link(self, both: list[Counterparts], gap: np.ndarray, rivals: list[Rival], index: int, **figures: Any) -> Link:
        (to_hub, from_hub), source, target = both, self.moving.world, self.fixed.world
        weights = source.vertex_areas * to_hub.probability + 1e-12
        quality = FitQuality(
            disagreement=float(np.average(gap, weights=weights)),
            radius=float(np.average(to_hub.radius, weights=weights)) / target.size,
            missing=float(np.average(to_hub.probability < 0.5, weights=source.vertex_areas)),
            missing_on_hub=float(np.average(from_hub.probability < 0.5, weights=target.vertex_areas)),
            astray=astray_share(to_hub.radius / target.size, weights) if rivals[0].bent else 0.0,
            **figures,
        )
        mirror = Similarity(self.moving.to_unit.rotation)
        turn = Similarity(*best_turns(mirror(source.vertices), target.positions(to_hub.points), weights))
        return Link(to_hub, from_hub, turn.after(mirror), tuple(rivals), index, quality)


def astray_share(radii: np.ndarray, weights: np.ndarray) -> float:
    return float(np.average(radii > ASTRAY_RADIUS, weights=weights))


def _losses(fit: WarpFit) -> np.ndarray:
    """The unmatched share of either shape."""
    return (fit.inliers < 0.5).mean(1)
