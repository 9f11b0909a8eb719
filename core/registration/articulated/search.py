"""The ways in which two bent shapes may go together, ranked by how little they distort."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from homolog.core.geometry.surface import Surface, lengths
from homolog.core.geometry.transform import Similarity
from homolog.core.progress import Progress
from homolog.core.registration.articulated.arap import COARSE, Anchors, DeformedGraph, anchored, fit_arap
from homolog.core.registration.articulated.graph import DeformationGraph, SubdividedSurface
from homolog.core.registration.articulated.layout import lay_out
from homolog.core.registration.cloud import Cloud
from homolog.core.registration.energy import LandmarkPairs
from homolog.core.registration.prepared import Prepared

COARSE_SPACING = 0.024
FINE_SPACING = 0.012
# A part must have this share of the whole's size across, or it has too few patches to be placed by.
SMALLEST_PART = 0.3
# The distortion charged for leaving all of the larger shape unmatched.
LOSS_COST = 0.3
# A difference in distortion that makes one hypothesis e times as probable as another.
TEMPERATURE = 0.05
# After each round of two searches, the distortion that is low enough to stop at.
ENOUGH = (1.1, 1.25, np.inf)
# The share of its nodes at an open border that marks a shape as a fragment, and not a smaller body.
FRAGMENT_RIM = 0.03
# Two fits are one hypothesis if their counterparts lie this close on average.
SAME_HYPOTHESIS = 0.08


@dataclass(frozen=True, eq=False)
class ScaledShape:
    """One of the two shapes, at `scale` times its unit size, with its landmarks (n, 3) at that scale."""

    prepared: Prepared
    scale: float
    coarse: DeformationGraph
    fine: DeformationGraph
    marks: Cloud

    @classmethod
    def of(cls, prepared: Prepared, scale: float, marks: Cloud, rng: np.random.Generator) -> ScaledShape:
        fabric = SubdividedSurface(
            Surface(scale * prepared.vertices.points, prepared.surface.faces), prepared.vertices.normals
        )
        coarse, fine = (fabric.graph(spacing, rng) for spacing in (COARSE_SPACING, FINE_SPACING))
        return cls(prepared, scale, coarse, fine, marks.moved(Similarity(scale=scale)))


@dataclass(frozen=True, eq=False)
class ArticulatedFit:
    """The two `sides`, moving and fixed, each `posed` over the other, and the distortion of each of these fits."""

    sides: tuple[ScaledShape, ScaledShape]
    posed: tuple[DeformedGraph, DeformedGraph]
    distortions: tuple[float, float]

    @property
    def distortion(self) -> float:
        return min(self.distortions)

    @property
    def partial(self) -> bool:
        return min(side.scale for side in self.sides) < 0.92

    @property
    def articulation(self) -> float:
        """The degrees from one rigid motion by which the most turned tenth of the smaller shape is turned."""
        end = int(self.sides[1].prepared.world.area < self.sides[0].prepared.world.area)
        rotations = self.posed[end].rotations
        left, _, right = np.linalg.svd(rotations.mean(0))
        cosines = ((rotations * (left @ right)).sum((1, 2)) - 1) / 2
        return float(np.degrees(np.arccos(np.clip(np.quantile(cosines, 0.1), -1, 1))))

    def landing(self, end: int, count: int) -> np.ndarray:
        """Where the better fit takes the leading cloud points of one side, in the other's unit frame."""
        own = self.sides[end]
        other = self.sides[1 - end]
        cloud = own.prepared.cloud[:count].moved(Similarity(scale=own.scale))
        if self.distortions[end] == self.distortion:
            owners = own.coarse.owners[own.prepared.surface.nearest_corners(own.prepared.sites[:count])]
            return self.posed[end].carry(cloud, owners).points / other.scale
        laid = self.posed[1 - end]
        nodes = laid.cloud.nearest_to(cloud, 0.025)
        offsets = np.einsum("nji,nj->ni", laid.rotations[nodes], cloud.points - laid.places[nodes])
        return (other.coarse.cloud.points[nodes] + offsets) / other.scale


@dataclass(frozen=True, eq=False)
class ArticulatedHypothesis:
    """Independent `fits` that came to the same match, best first."""

    probability: float
    fits: list[ArticulatedFit]


def articulated_hypotheses(
    moving: Prepared, fixed: Prepared, landmarks: LandmarkPairs | None, progress: Progress
) -> list[ArticulatedHypothesis]:
    """Most probable first. The smaller is laid on the larger at true size, and the larger on it at equal area."""
    shapes = (moving, fixed)
    sizes = np.array([moving.world.size, fixed.world.size])
    marks = (landmarks.moving, landmarks.fixed) if landmarks else (moving.cloud[:0], fixed.cloud[:0])
    true_scales = sizes / sizes.max() if sizes.min() > SMALLEST_PART * sizes.max() else np.ones(2)

    smaller = int(sizes.argmin())
    equal = np.ones(2)

    def attempt(job: tuple[int, tuple[int, np.ndarray]]) -> list[ArticulatedFit]:
        number, (end, scales) = job
        # The graphs are part of the search, like its starts, and must be the same whichever pose the user then picks.
        rng = np.random.default_rng([number, *moving.sites.faces[:8]])
        first, second = (ScaledShape.of(*own, rng) for own in zip(shapes, scales.tolist(), marks, strict=True))
        return _fits((first, second), end, rng, progress)

    fits: list[ArticulatedFit] = []
    jobs = [(smaller, true_scales), (1 - smaller, equal)]
    for enough in ENOUGH:
        fits += [fit for found in progress.map(attempt, enumerate(jobs, len(fits))) for fit in found]
        fits.sort(key=lambda fit: fit.distortion)
        if fits[0].distortion < enough:
            break
        is_fragment = fits[0].partial and fits[0].sides[smaller].coarse.rim.mean() > FRAGMENT_RIM
        jobs = [(smaller, true_scales)] * 2 if is_fragment else [(smaller, equal), (1 - smaller, equal)]
    groups: list[list[ArticulatedFit]] = []
    for fit in fits:
        landing = fit.landing(smaller, 200)
        gaps = [lengths(group[0].landing(smaller, 200) - landing).mean() for group in groups]
        if min(gaps, default=np.inf) < SAME_HYPOTHESIS:
            groups[int(np.argmin(gaps))].append(fit)
        else:
            groups.append([fit])
    shares = softmax([-group[0].distortion / TEMPERATURE for group in groups])
    return [ArticulatedHypothesis(float(share), group) for share, group in zip(shares, groups, strict=True)]


def _fits(
    sides: tuple[ScaledShape, ScaledShape], end: int, rng: np.random.Generator, progress: Progress
) -> list[ArticulatedFit]:
    """The patches are those of `sides[end]`. Either shape may be the glued one, so each is drawn over the other."""
    source = sides[end]
    target = sides[1 - end]
    at_landmarks = source.coarse.cloud.nearest_to(source.marks), target.coarse.cloud.nearest_to(target.marks)
    fits = []
    for layout in lay_out(source.coarse, target.coarse, target.fine, at_landmarks, rng, progress):
        centres = source.coarse.cloud.points[layout.nodes]
        anchors = {
            end: Anchors(layout.nodes, centres, layout.places, layout.rotations),
            1 - end: Anchors(layout.landed, layout.places, centres, layout.rotations.mT.copy()),
        }
        posed = []
        for index, (own, other) in enumerate((sides, sides[::-1])):
            progress.check()
            start = anchored(own.coarse, anchors[index])
            posed.append(fit_arap(start, other.coarse, COARSE, own.marks, other.marks))
        first, second = (distortion(posed[index], sides[index], sides[1 - index]) for index in (0, 1))
        fits.append(ArticulatedFit(sides, (posed[0], posed[1]), (first, second)))
    return fits


def distortion(posed: DeformedGraph, own: ScaledShape, other: ScaledShape) -> float:
    """Misfit both ways and strain, each on a log scale. What the larger shape has beyond the smaller is left out."""
    here, there = posed.misfit_costs(other.coarse)
    kept = [
        np.argsort(costs)[: round(len(costs) * min(second.scale / first.scale, 1) ** 2)]
        for costs, first, second in ((here, own, other), (there, other, own))
    ]
    strain = np.log1p(posed.strains()[kept[0]] / 0.1**2).mean()
    loss = 1 - min(own.scale, other.scale) ** 2
    return float(here[kept[0]].mean() + there[kept[1]].mean() + strain + LOSS_COST * loss)
