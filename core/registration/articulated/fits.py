"""One search for the way that two bent shapes go together, at given sizes, and how much its result distorts them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from homolog.core.base.progress import Progress
from homolog.core.geometry.surface import Surface
from homolog.core.geometry.transform import Similarity
from homolog.core.registration.articulated.arap import (
    COARSE,
    NORMAL_WEIGHT,
    Anchors,
    DeformedGraph,
    anchored,
    fit_arap,
    within_rim,
)
from homolog.core.registration.articulated.graph import DeformationGraph, SubdividedSurface
from homolog.core.registration.articulated.layout import lay_out
from homolog.core.registration.articulated.skin import Skin
from homolog.core.registration.cloud import Cloud
from homolog.core.registration.prepared import Prepared

COARSE_SPACING = 0.024
FINE_SPACING = 0.012
# The distortion charged for leaving all of the larger shape unmatched.
LOSS_COST = 0.3
# One direction can fit closely in a wrong way, as a fragment does in many places. The other then does not, and counts
# this much.
REVERSE_WEIGHT = 0.3


@dataclass(frozen=True, eq=False)
class ScaledShape:
    """One of the two shapes, at `scale` times its unit size, with its landmarks (n, 3) at that scale."""

    prepared: Prepared
    scale: float
    coarse: DeformationGraph
    fine: DeformationGraph
    marks: Cloud

    @classmethod
    def of(
        cls, prepared: Prepared, scale: float, marks: Cloud, fragment: bool, rng: np.random.Generator
    ) -> ScaledShape:
        fabric = SubdividedSurface(
            Surface(scale * prepared.vertices.points, prepared.surface.faces), prepared.vertices.normals
        )
        coarse, fine = (fabric.graph(spacing, rng, fragment=fragment) for spacing in (COARSE_SPACING, FINE_SPACING))
        return cls(prepared, scale, coarse, fine, marks.moved(Similarity(scale=scale)))


@dataclass(frozen=True, eq=False)
class ArticulatedFit:
    """The two `sides`, moving and fixed, each `posed` over the other, and the distortion of each of these fits."""

    sides: tuple[ScaledShape, ScaledShape]
    posed: tuple[DeformedGraph, DeformedGraph]
    distortions: tuple[float, float]

    @property
    def has_fragment(self) -> bool:
        return any(side.coarse.fragment for side in self.sides)

    @property
    def lead(self) -> int:
        """The side whose fit is the better. It is never a whole, whose loose limbs may cover any of a fragment."""
        return int(self.sides[1].coarse.fragment if self.has_fragment else self.distortions[1] < self.distortions[0])

    @property
    def distortion(self) -> float:
        return self.distortions[self.lead]

    @property
    def cost(self) -> float:
        """What fits are ranked by."""
        return self.distortion + REVERSE_WEIGHT * self.distortions[1 - self.lead]

    @property
    def partial(self) -> bool:
        return self.has_fragment or min(side.scale for side in self.sides) < 0.92

    @property
    def articulation(self) -> float:
        """The degrees from one rigid motion by which the better fit turns the most turned tenth of its shape."""
        rotations = self.posed[self.lead].rotations
        left, _, right = np.linalg.svd(rotations.mean(0))
        cosines = ((rotations * (left @ right)).sum((1, 2)) - 1) / 2
        return float(np.degrees(np.arccos(np.clip(np.quantile(cosines, 0.1), -1, 1))))

    def landing(self, end: int, count: int) -> np.ndarray:
        """Where the better fit takes the leading cloud points of one side, in the other's unit frame."""
        side = self.sides[end]
        other = self.sides[1 - end]
        cloud = side.prepared.cloud[:count].moved(Similarity(scale=side.scale))
        if end == self.lead:
            owners = side.coarse.owners[side.prepared.surface.nearest_corners(side.prepared.sites[:count])]
            return self.posed[end].carry(cloud, owners).points / other.scale
        laid = self.posed[1 - end]
        nodes = laid.cloud.nearest_to(cloud, NORMAL_WEIGHT)
        offsets = np.einsum("nji,nj->ni", laid.rotations[nodes], cloud.points - laid.places[nodes])
        return (other.coarse.cloud.points[nodes] + offsets) / other.scale


def search_fits(
    sides: tuple[ScaledShape, ScaledShape], end: int, skin: Skin, rng: np.random.Generator, progress: Progress
) -> list[ArticulatedFit]:
    """The patches are those of `sides[end]`. Either shape may be the glued one, so each is drawn over the other."""
    source = sides[end]
    target = sides[1 - end]
    at_landmarks = source.coarse.cloud.nearest_to(source.marks), target.coarse.cloud.nearest_to(target.marks)
    fits = []
    for layout in lay_out(source.coarse, target.coarse, target.fine, at_landmarks, skin, rng, progress):
        centres = source.coarse.cloud.points[layout.nodes]
        anchors = {
            end: Anchors(layout.nodes, centres, layout.places, layout.rotations),
            1 - end: Anchors(layout.landed, layout.places, centres, layout.rotations.mT.copy()),
        }
        posed = []
        for index, (side, other) in enumerate((sides, sides[::-1])):
            progress.check()
            start = anchored(side.coarse, anchors[index])
            # A closer fit of the whole to a fragment would hide what its distortion is there to show.
            if other.coarse.fragment:
                posed.append(start)
            else:
                posed.append(fit_arap(start, other.coarse, COARSE, side.marks, other.marks))
        first, second = (distortion(posed[index], sides[index], sides[1 - index]) for index in (0, 1))
        fits.append(ArticulatedFit(sides, (posed[0], posed[1]), (first, second)))
    return fits


def distortion(posed: DeformedGraph, side: ScaledShape, other: ScaledShape) -> float:
    """Misfit both ways and strain, each on a log scale. What the larger shape has beyond the smaller is left out."""
    here, there = posed.misfit_costs(other.coarse)
    kept = [
        np.argsort(costs)[: round(len(costs) * min(second.scale / first.scale, 1) ** 2)]
        for costs, first, second in ((here, side, other), (there, other, side))
    ]
    if side.coarse.fragment:
        inside = within_rim(side.coarse, other.coarse, other.coarse.cloud.nearest_to(posed.cloud, NORMAL_WEIGHT))
        kept[1] = np.lexsort((there, ~inside))[: max(len(kept[1]), inside.sum())]
    strain = np.log1p(posed.strains()[kept[0]] / 0.1**2).mean()
    loss = 1 - min(side.scale, other.scale) ** 2
    return float(here[kept[0]].mean() + there[kept[1]].mean() + strain + LOSS_COST * loss)
