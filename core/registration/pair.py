"""One shape matched to another: the choice of route and pose, and the registration that results."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from homolog.core.base.progress import Progress
from homolog.core.geometry.surface import lengths
from homolog.core.geometry.transform import Similarity, kabsch
from homolog.core.registration.articulated.maps import articulated_maps
from homolog.core.registration.articulated.route import Bending
from homolog.core.registration.articulated.search import ArticulatedHypothesis
from homolog.core.registration.direction import Direction
from homolog.core.registration.energy import LandmarkPairs
from homolog.core.registration.gp_warp import FULL, QUICK, Effort, WarpFit, fit_warp
from homolog.core.registration.maps import CorrespondenceMap, FitQuality, PairwiseRegistration, PoseHypothesis
from homolog.core.registration.partial import (
    SMALLEST_LOSS,
    evidence_of_missing_part,
    probability_of_missing_part,
    unmatched_shares,
)
from homolog.core.registration.pose import PoseFit, PoseSearch
from homolog.core.registration.prepared import Prepared

# Two poses are distinct if their matches lie this far apart on average.
DISTINCT = 0.1
FAINTEST_HYPOTHESIS = 0.01
# Above these log-odds, the mirror image is taken to fit better.
MIRRORED = 1.0
# A mirror image that fits rigidly this much worse than the shape itself is not worth a warp.
HOPELESS_MIRROR = 1.2
# A bent fit whose radius is wider than this may have taken one limb for another.
ASTRAY_RADIUS = 0.1
HOPELESS_STRAIN = 0.45
_log = logging.getLogger("homolog.registration")


@dataclass(frozen=True, eq=False)
class ScoredPose:
    probability: float
    candidate: PoseFit

    def relative_to(self, best: ScoredPose) -> PoseHypothesis:
        return PoseHypothesis(
            self.probability, self.candidate.pose.degrees_from(best.candidate.pose), self.candidate.partial
        )


Scored = TypeVar("Scored", ScoredPose, ArticulatedHypothesis)


@dataclass(frozen=True, eq=False)
class PoseHypotheses:
    """Most probable first: the `articulated` ones if there are any, or else the `smooth` ones.

    `fits` holds the full forward warps that it took to tell.
    """

    smooth: list[ScoredPose]
    fits: dict[PoseFit, WarpFit]
    articulated: list[ArticulatedHypothesis]
    route_reason: str


@dataclass(frozen=True, eq=False)
class Pair:
    """`in_scanner` says that both lie as they did in a scanner. For the rest, see Member.

    With a `known_turn` from one unit frame to the other, as the heads give it, no pose is searched for.
    """

    moving: Prepared
    fixed: Prepared
    in_scanner: bool
    landmarks: LandmarkPairs | None
    progress: Progress
    whole_only: bool = False
    cut: bool = False
    sided: bool = False
    route: str = "auto"
    known_turn: Similarity | None = None
    effort: Effort = FULL

    def ends(self, *, reverse: bool) -> tuple[Prepared, Prepared, LandmarkPairs | None]:
        """The source of a warp, its target and their landmarks."""
        if reverse:
            return self.fixed, self.moving, self.landmarks and self.landmarks.reversed()
        return self.moving, self.fixed, self.landmarks

    def fit(self, candidate: PoseFit, *, reverse: bool = False) -> WarpFit:
        self.progress.check()
        source, target, landmarks = self.ends(reverse=reverse)
        pose = candidate.backward.pose if reverse else candidate.pose
        return fit_warp(source, target, pose, self.effort, partial=candidate.partial, landmarks=landmarks)

    def options(self) -> PoseHypotheses:
        search = PoseSearch(self.moving, self.fixed, self.landmarks, self.in_scanner, self.progress)
        bending = Bending(search)
        if self.route == "articulated":
            return PoseHypotheses([], {}, _likely(bending.hypotheses), "it was asked for")
        if self.whole_only:
            poses = search.whole() if self.known_turn is None else search.whole_from(self.known_turn)
            return PoseHypotheses(_likely([ScoredPose(*scored) for scored in poses]), {}, [], "the shapes are whole")
        if self.route == "auto" and (plain := bending.if_plain()):
            return PoseHypotheses([], {}, _likely(plain.hypotheses), plain.reason)
        whole, partial = self.progress.together(search.whole, search.partial)
        (_, best_whole), (_, best_partial) = whole[0], partial[0]
        missing = 0.0
        fits = {}
        articulated: list[ArticulatedHypothesis] = []
        reason = "a rigid fit leaves little of the shapes over"
        if unmatched_shares(best_partial.forward).max() > SMALLEST_LOSS:
            whole_fit, partial_fit = self.progress.map(self.fit, [best_whole, best_partial])
            fits = {best_whole: whole_fit, best_partial: partial_fit}
            evidence = evidence_of_missing_part(self.moving, self.fixed, best_partial, whole_fit, partial_fit)
            reason = "the shapes fit as wholes"
            if self.route == "auto" and (evidence > -0.3 or best_whole.strain > HOPELESS_STRAIN):
                articulated, reason = bending.if_left_over(partial_fit)
            upright = best_partial.log_prior(self.in_scanner) - best_whole.log_prior(self.in_scanner)
            missing = 1.0 if self.cut else probability_of_missing_part(evidence, partial_fit, upright)
        options = [ScoredPose(share * (1 - missing), candidate) for share, candidate in whole]
        options += [ScoredPose(share * missing, candidate) for share, candidate in partial]
        options.sort(key=lambda option: -option.probability)
        return PoseHypotheses(
            _likely(options), fits, _likely(articulated), reason if self.route == "auto" else "it was asked for"
        )

    def register(self, rng: np.random.Generator, chosen: int | None = None) -> PairwiseRegistration:
        """With `chosen`, the user has picked that pose, so the others no longer widen the radius."""
        self.progress.at("Searching for the pose", 0)
        options = self.options()
        _log.info("The route is %s: %s.", "articulated" if options.articulated else "smooth", options.route_reason)
        index = min(chosen or 0, len(options.articulated or options.smooth) - 1)
        if articulated := options.articulated:
            self.progress.at("Fitting the warp", 0.7)
            both, gap, strain = articulated_maps(
                articulated[index], articulated[1:] if chosen is None else [], rng, self.progress
            )
            hypotheses = [
                PoseHypothesis(hypothesis.probability, 0.0, hypothesis.fits[0].partial, articulated=True)
                for hypothesis in articulated
            ]
            figures = {
                "distortion": articulated[index].fits[0].distortion,
                "pose_ambiguity": 1 - articulated[0].probability,
            }
            return self._registration(both, gap, hypotheses, index, options.route_reason, strain=strain, **figures)
        self.progress.at("Fitting the warp", 0.35)
        forward, backward = self.directions(options, index, options.smooth[1:] if chosen is None else [])
        self.progress.at("Measuring the doubt", 0.8)
        streams = rng.spawn(2)
        mirror_odds, (to_template, gap), (from_template, _) = self.progress.together(
            lambda: self.mirror_odds(options.smooth[index].candidate),
            lambda: forward.agreed_with(backward, streams[0]),
            lambda: backward.agreed_with(forward, streams[1]),
        )
        return self._registration(
            [to_template, from_template],
            gap,
            [option.relative_to(options.smooth[0]) for option in options.smooth],
            index,
            options.route_reason,
            mirror_odds=mirror_odds,
            **self.smooth_figures(options, forward, backward),
        )

    def smooth_figures(self, options: PoseHypotheses, direction: Direction, reverse: Direction) -> dict[str, Any]:
        """Those of FitQuality that need no map. Only the uncertainty of `direction` is worked out."""
        return {
            "pose_ambiguity": self._pose_ambiguity(options.smooth),
            "strain": (direction.fit.strain + reverse.fit.strain) / 2,
            "detail_correlation": (direction.fit.detail_correlation + reverse.fit.detail_correlation) / 2,
            "free_rotations": len(direction.uncertainty.free_axes),
        }

    def directions(self, options: PoseHypotheses, index: int, others: list[ScoredPose]) -> list[Direction]:
        """The full warps of one of the smooth options, forward and in reverse, with `others` as the other poses."""
        candidate = options.smooth[index].candidate

        def warp(reverse: bool) -> Direction:
            fit = (None if reverse else options.fits.get(candidate)) or self.fit(candidate, reverse=reverse)
            source, target, landmarks = self.ends(reverse=reverse)
            hypotheses = [
                (other.probability, other.candidate.backward if reverse else other.candidate.forward)
                for other in others
            ]
            return Direction(source, target, fit, hypotheses, landmarks, turn_known=self.known_turn is not None)

        return self.progress.map(warp, [False, True])

    def _pose_ambiguity(self, options: list[ScoredPose]) -> float:
        """A pose that gives nearly the best one's matches, as when they differ only over a tip, is the same answer."""
        landed = [option.candidate.forward.carry(self.moving, QUICK.matches).points for option in options]
        alike = [lengths(points - landed[0]).mean() <= DISTINCT for points in landed]
        return 1 - float(np.dot(alike, [option.probability for option in options]))

    def mirror_odds(self, candidate: PoseFit) -> float:
        """Landmarks settle the side, and a part cannot be weighed against a whole."""
        if self.sided or self.landmarks is not None or candidate.partial:
            return 0.0
        search = PoseSearch(self.moving.mirror_image(), self.fixed, None, self.in_scanner, self.progress)
        fits = search.whole_fits
        if fits[0].residual > HOPELESS_MIRROR * candidate.rigid.residual:
            return 0.0
        return search.warped(fits)[0][1].log_odds(self.in_scanner) - candidate.log_odds(self.in_scanner)

    def _registration(
        self,
        both: list[CorrespondenceMap],
        gap: np.ndarray,
        hypotheses: list[PoseHypothesis],
        index: int,
        reason: str,
        **figures: Any,
    ) -> PairwiseRegistration:
        to_template, from_template = both
        source = self.moving.world
        target = self.fixed.world
        weights = source.vertex_areas * to_template.probability + 1e-12
        quality = FitQuality(
            disagreement=float(np.average(gap, weights=weights)),
            radius=float(np.average(to_template.radius, weights=weights)) / target.size,
            missing=float(np.average(to_template.probability < 0.5, weights=source.vertex_areas)),
            missing_on_template=float(np.average(from_template.probability < 0.5, weights=target.vertex_areas)),
            astray=astray_share(to_template.radius / target.size, weights) if hypotheses[0].articulated else 0.0,
            **figures,
        )
        mirror = Similarity(self.moving.to_unit.rotation)
        rotation = Similarity(*kabsch(mirror(source.vertices), target.positions(to_template.points), weights))
        return PairwiseRegistration(
            to_template, from_template, rotation.after(mirror), tuple(hypotheses), index, quality, reason
        )


def _likely(hypotheses: list[Scored]) -> list[Scored]:
    return [hypothesis for hypothesis in hypotheses if hypothesis.probability >= FAINTEST_HYPOTHESIS]


def astray_share(radii: np.ndarray, weights: np.ndarray) -> float:
    return float(np.average(radii > ASTRAY_RADIUS, weights=weights))
