"""One shape matched to another: the choice of route and pose, a warp each way, and their agreed counterparts."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from homolog.core.geometry.locator import Locator
from homolog.core.geometry.surface import Surface, lengths, unit
from homolog.core.geometry.transform import Similarity, best_turns
from homolog.core.progress import Progress
from homolog.core.warp.cloud import NORMAL_WEIGHT, Cloud, carrier
from homolog.core.warp.counterparts import Counterparts, FitQuality, Link, Rival
from homolog.core.warp.doubt import DISAGREEMENT_SHARE, PROBES, Doubt, mixture_radius
from homolog.core.warp.fit import FULL, Pins, WarpFit, fit_warp
from homolog.core.warp.pose import Candidate, PoseSearch
from homolog.core.warp.prepared import Prepared
from homolog.core.warp.rigid import fit_rigid

# Less than this share of a surface is not looked for as a missing part: whole shapes differ by as much.
SMALLEST_LOSS = 0.08
SHORTEST_LOSS = 0.105
# The evidence for a missing part, at even odds, and the log-odds that a unit of it adds.
EVEN_EVIDENCE, EVIDENCE_SLOPE = 2.0, 4.0
FAINTEST_RIVAL = 0.01
# A vertex that a warp leaves this far from the other surface has even odds of having a counterpart.
STRANDED = 0.09


@dataclass(frozen=True, eq=False)
class Option:
    probability: float
    candidate: Candidate


@dataclass(frozen=True, eq=False)
class Pair:
    """`in_scanner` says that both lie as they did in a scanner. Pins are landmark pairs."""

    moving: Prepared
    fixed: Prepared
    in_scanner: bool
    pins: Pins | None
    progress: Progress
    whole_only: bool = False

    def fit(self, candidate: Candidate, *, reverse: bool = False) -> WarpFit:
        self.progress.check()
        if reverse:
            pins = self.pins and self.pins.reversed()
            return fit_warp(
                self.fixed, self.moving, candidate.backward.pose, FULL, partial=candidate.partial, pins=pins
            )
        return fit_warp(self.moving, self.fixed, candidate.pose, FULL, partial=candidate.partial, pins=self.pins)

    def options(self) -> tuple[list[Option], dict[Candidate, WarpFit]]:
        """The ways the two may go together, most probable first, and the full forward warps fitted to tell."""
        search = PoseSearch(self.moving, self.fixed, self.pins, self.in_scanner, self.progress)
        if self.whole_only:
            return [Option(*found) for found in search.whole() if found[0] >= FAINTEST_RIVAL], {}
        whole, partial = self.progress.map(lambda route: route(), [search.whole, search.partial])
        best, missing, fits = [whole[0][1], partial[0][1]], 0.0, {}
        if _largest_loss(best[1].forward) > SMALLEST_LOSS:
            fits = dict(zip(best, self.progress.map(self.fit, best), strict=True))
            missing = self._chance_of_missing_part(best[1], *fits.values())
        options = [Option(share * (1 - missing), candidate) for share, candidate in whole]
        options += [Option(share * missing, candidate) for share, candidate in partial]
        options.sort(key=lambda option: -option.probability)
        return [option for option in options if option.probability >= FAINTEST_RIVAL], fits

    def _chance_of_missing_part(self, candidate: Candidate, whole: WarpFit, partial: WarpFit) -> float:
        """A part is missing if, without it, the rest fits rigidly, closely and with its bumps matched."""
        if _largest_loss(partial) < SMALLEST_LOSS:
            return 0.0
        # A dent is left unmatched too, but all of it stays close to the other surface.
        reach = np.quantile(partial.distances[partial.inliers < 0.5], 0.95) * max(partial.pose.scale, 1)
        if reach < SHORTEST_LOSS:
            return 0.0
        (rigid,) = fit_rigid(self.moving.cloud, self.fixed.cloud, [whole.pose], steps=5, count=250, part=True)
        ratios = rigid.residual / candidate.rigid.residual, whole.misfit / partial.misfit
        evidence = np.log([*ratios, (whole.strain + 0.01) / (partial.strain + 0.01)]) @ [2, 1, 1]
        return float(expit(EVIDENCE_SLOPE * (evidence + partial.kinship - whole.kinship - EVEN_EVIDENCE)))

    def link(self, rng: np.random.Generator, chosen: int | None = None) -> Link:
        """With `chosen`, the user has picked that rival, so the others no longer widen the radius."""
        self.progress.at("Searching for the pose", 0)
        options, fits = self.options()
        index = min(chosen or 0, len(options) - 1)
        candidate = options[index].candidate
        others = options[1:] if chosen is None else []
        self.progress.at("Fitting the warp", 0.35)

        def warp(reverse: bool) -> _Direction:
            fit = (None if reverse else fits.get(candidate)) or self.fit(candidate, reverse=reverse)
            if reverse:
                rivals = [(option.probability, option.candidate.backward) for option in others]
                return _Direction(self.fixed, self.moving, fit, rivals, self.pins and self.pins.reversed())
            rivals = [(option.probability, option.candidate.forward) for option in others]
            return _Direction(self.moving, self.fixed, fit, rivals, self.pins)

        forward, backward = self.progress.map(warp, [False, True])
        self.progress.at("Measuring the doubt", 0.8)
        jobs = zip((forward, backward), (backward, forward), rng.spawn(2), strict=True)
        (to_hub, gap), (from_hub, _) = self.progress.map(lambda job: job[0].agreed_with(*job[1:]), jobs)
        source, target = self.moving.world, self.fixed.world
        weights = source.vertex_areas * to_hub.probability + 1e-12
        quality = FitQuality(
            rigid_residual=candidate.rigid.residual,
            strain=(forward.fit.strain + backward.fit.strain) / 2,
            kinship=(forward.fit.kinship + backward.fit.kinship) / 2,
            disagreement=float(np.average(gap, weights=weights)),
            radius=float(np.average(to_hub.radius, weights=weights)) / target.size,
            missing=float(np.average(to_hub.probability < 0.5, weights=source.vertex_areas)),
            missing_on_hub=float(np.average(from_hub.probability < 0.5, weights=target.vertex_areas)),
        )
        rivals = tuple(
            Rival(
                option.probability,
                option.candidate.pose.degrees_from(options[0].candidate.pose),
                option.candidate.partial,
            )
            for option in options
        )
        mirror = Similarity(self.moving.to_unit.rotation)
        turn = Similarity(*best_turns(mirror(source.vertices), target.positions(to_hub.points), weights))
        return Link(to_hub, from_hub, turn.after(mirror), rivals, index, quality)


def _largest_loss(fit: WarpFit) -> float:
    return float((fit.inliers < 0.5).mean(1).max())


class _Direction:
    """One of a pair's two warps, applied to every vertex."""

    def __init__(
        self, source: Prepared, target: Prepared, fit: WarpFit, rivals: list[tuple[float, WarpFit]], pins: Pins | None
    ) -> None:
        self.source, self.target, self.fit = source, target, fit
        self.warped = source.basis.warp(source.vertices, fit.weights).moved(fit.pose)
        self.doubt = Doubt(source, target, fit, pins)
        self.rivals = [(share, rival.carry(source, PROBES)) for share, rival in rivals]
        self._rival_inliers = [(share, rival.inliers[0]) for share, rival in rivals]

    def inverse(self) -> Cloud:
        """For each vertex of the target, the point of the source that this warp lays on it."""
        landed = Locator(Surface(self.warped.points, self.source.surface.faces), self.warped.normals, NORMAL_WEIGHT / 2)
        return self.source.cloud_at(landed.locate(self.target.vertices.points, self.target.vertices.normals))

    def agreed_with(self, reverse: _Direction, rng: np.random.Generator) -> tuple[Counterparts, np.ndarray]:
        """The mean of this warp and the inverse of the other, and the gap between the two at each vertex."""
        source, target = self.source, self.target
        direct, inverse = target.cloud_at(target.locate(self.warped)), reverse.inverse()
        points = target.locate(Cloud((direct.points + inverse.points) / 2, unit(direct.normals + inverse.normals)))
        gap = lengths(direct.points - inverse.points)
        disagreement = DISAGREEMENT_SHARE * gap**2
        keys = source.vertices.keys()
        from_probes = carrier(keys, self.doubt.probes.keys(), 6)
        variances = from_probes @ (self.doubt.posterior + self.doubt.slide) + disagreement
        offsets = [(share, from_probes @ (rival.points - self.doubt.landed.points)) for share, rival in self.rivals]
        draws = self.doubt.draws(source.surface.interpolate(disagreement, source.sites[:PROBES]), self.rivals, rng)

        probability = np.zeros(len(keys))
        own_share = 1 - sum(share for share, _ in self.rivals)
        for share, inliers in [(own_share, self.fit.inliers[0]), *self._rival_inliers]:
            whole = inliers.min() == 1
            probability += share * (1 if whole else carrier(keys, source.cloud[: len(inliers)].keys(), 10) @ inliers)
        probability *= expit(8 * (1 - lengths(self.warped.points - direct.points) / STRANDED))

        to_world = target.to_unit.inverse()
        return Counterparts(
            points=points,
            warped=to_world(self.warped.points),
            radius=to_world.scale * mixture_radius(variances, offsets),
            probability=np.clip(probability, 0, 1),
            deviations=(to_world.scale * to_world.turn(draws)).astype(np.float32),
            from_probes=from_probes,
        ), gap
