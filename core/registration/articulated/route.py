"""Whether two shapes differ by bending at joints, and so take the articulated route."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from homolog.core.base.caching import cached_property
from homolog.core.base.errors import InputError
from homolog.core.registration.articulated.search import ArticulatedHypothesis, articulated_hypotheses
from homolog.core.registration.gp_warp import WarpFit
from homolog.core.registration.partial import unmatched_shares
from homolog.core.registration.pose import PoseSearch

# Bending is tried if a rigid fit leaves this much of the smaller shape unmatched, with or without the face of a cut.
CAPPED_ARTICULATED_LOSS = 0.17
ARTICULATED_LOSS = 0.04
# It is tried first on shapes of one size whose rigid fit leaves this residual. Two people's deep structures leave half.
BENT_RESIDUAL = 0.004
SAME_SIZE = 0.92
# The search for patches needs a grid over the bounding box, which pieces that lie far apart would make huge.
LARGEST_BOX = 8.0
SCATTERED = "a shape's pieces lie too far apart to be bent at joints"
# A bent fit is taken below this distortion, or below the second if the shapes share their detail.
ARTICULATED_DISTORTION = (1.0, 1.6)
# With real joints it is taken below this. Two unlike brain structures that are forced together stay above it.
JOINTED_DISTORTION = 1.9
# A fragment has no second fit that may be the better one.
FRAGMENT_DISTORTION = 2.2
# Parts that are turned by less than the first have no joints, and by more than the second real ones.
STIFF_DEGREES = 35
JOINT_DEGREES = 55


class Ruling(NamedTuple):
    """There are no `hypotheses` if the shapes are not bent."""

    hypotheses: list[ArticulatedHypothesis]
    reason: str


@dataclass(frozen=True, eq=False)
class Bending:
    """Of the two shapes of a pose `search`."""

    search: PoseSearch

    @cached_property
    def hypotheses(self) -> list[ArticulatedHypothesis]:
        if self._is_scattered:
            raise InputError("route", SCATTERED, "Take the smooth route")
        search = self.search
        search.progress.at("Trying the shapes as bent", 0.3)
        return articulated_hypotheses(search.moving, search.fixed, search.landmarks, search.progress)

    def if_plain(self) -> Ruling | None:
        """For whole shapes with joints, which need no smooth warp to be tried."""
        search = self.search
        sizes = search.moving.world.size, search.fixed.world.size
        if search.in_scanner or min(sizes) < SAME_SIZE * max(sizes) or self._is_scattered:
            return None
        if search.whole_fits[0].residual < BENT_RESIDUAL or self.hypotheses[0].fits[0].articulation < STIFF_DEGREES:
            return None
        ruling = self._by_distortion(related=False)
        return ruling if ruling.hypotheses else None

    def if_left_over(self, rigid_part: WarpFit) -> Ruling:
        """Where one part fits rigidly and the rest of both shapes is left over, that rest may only have moved."""
        smaller, larger = sorted([self.search.moving.world, self.search.fixed.world], key=lambda surface: surface.area)
        capped = smaller.is_closed and smaller.area < 0.85 * larger.area
        related = rigid_part.detail_correlation > 0.5
        if unmatched_shares(rigid_part).min() < (CAPPED_ARTICULATED_LOSS if capped else ARTICULATED_LOSS):
            return Ruling([], "a rigid fit leaves little of one shape over")
        if self.search.in_scanner and not related:
            return Ruling([], "two people's structures in a scanner differ by no joints")
        if self._is_scattered:
            return Ruling([], SCATTERED)
        return self._by_distortion(related=related)

    def _by_distortion(self, *, related: bool) -> Ruling:
        best = self.hypotheses[0].fits[0]
        distortion = best.distortion
        jointed = FRAGMENT_DISTORTION if best.has_fragment else JOINTED_DISTORTION
        limit = np.interp(best.articulation, (STIFF_DEGREES, JOINT_DEGREES), (ARTICULATED_DISTORTION[related], jointed))
        reason = f"bent at joints, the shapes have a distortion of {distortion:.2f} against a limit of {limit:.2f}"
        return Ruling(self.hypotheses if distortion < limit else [], reason)

    @property
    def _is_scattered(self) -> bool:
        shapes = self.search.moving, self.search.fixed
        return max(np.ptp(shape.vertices.points, axis=0).prod() for shape in shapes) > LARGEST_BOX
