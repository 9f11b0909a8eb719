"""Distances along the surfaces, which bending keeps. They tell one leg from the next, where patches cannot."""

from __future__ import annotations

import numpy as np

from homolog.core.base.compiled import kernel
from homolog.core.registration.articulated.graph import DeformationGraph
from homolog.core.registration.articulated.skin import Skin

# A distance may be off by this much, and by this share of itself.
SLACK = 0.03
RELATIVE_SLACK = 0.06
# A path round a hole is at most π/2 times the path across it.
RIM_SHORTCUT = 0.6
# The costs of an image that is too short, and too long. Glue makes a path on the source shorter than it should be,
# never longer, so a longer image counts for less.
SPAN_COSTS = (2.0, 0.8)
# A fragment leaves limbs of the whole free, and only these distances keep its own from moving to one of them.
FRAGMENT_SPAN_COSTS = (4.0, 4.0)
# A path changes its length where it crosses a joint. The skin's allowance is a share of at most this much of it.
JOINT_SPAN = 0.4
# Two patches that lie APART on the source crowd each other within CROWDED on the target.
APART = 0.12
CROWDED = 0.04
CROWDING_COST = 0.3
# A landmark pair vouches for the distances within this reach of it.
LANDMARK_REACH = 0.3
LANDMARK_COST = 3.0
# The source's nodes at the user's landmarks, and the target's.
LandmarkNodes = tuple[np.ndarray, np.ndarray]


class GeodesicCosts:
    """Between the source's `nodes`, against the target's."""

    def __init__(
        self,
        source: DeformationGraph,
        nodes: np.ndarray,
        target: DeformationGraph,
        at_landmarks: LandmarkNodes,
        skin: Skin,
    ) -> None:
        self._weights = FRAGMENT_SPAN_COSTS if source.fragment else SPAN_COSTS
        self._on_target = target.all_geodesics
        geodesics = source.all_geodesics[nodes]
        self._spans = geodesics.take(nodes, 1)
        shortest = source.geodesics(nodes, RIM_SHORTCUT).take(nodes, 1) if source.rim.any() else self._spans
        self._shortest = shortest - skin.shrink * np.minimum(shortest, JOINT_SPAN)
        self._longest = self._spans + skin.stretch * np.minimum(self._spans, JOINT_SPAN)
        self.landmark_costs = np.zeros((len(nodes), len(target.cloud)), np.float32)
        for spans, there in zip(geodesics.T[at_landmarks[0]], at_landmarks[1], strict=True):
            squares = (spans[:, None] - self._on_target[there]) ** 2
            weights = LANDMARK_COST * np.exp(-spans[:, None] / LANDMARK_REACH)
            self.landmark_costs += weights * squares / (squares + (2 * SLACK) ** 2)

    def costs(self, landed: np.ndarray) -> np.ndarray:
        """(patches, target's nodes): the cost of one patch there, while the others stay where they have `landed`."""
        costs = self.landmark_costs.copy()
        _add_costs(self._spans, self._shortest, self._longest, self._on_target[landed], *self._weights, costs)
        return costs


@kernel(fastmath=True)
def _add_costs(
    spans: np.ndarray,
    shortest: np.ndarray,
    longest: np.ndarray,
    images: np.ndarray,
    shorter: float,
    longer: float,
    costs: np.ndarray,
) -> None:
    zero = np.float32(0)
    for patch in range(len(images)):
        row = costs[patch]
        for other in range(len(images)):
            low, high, image = shortest[patch, other], longest[patch, other], images[other]
            slack = np.float32((SLACK + RELATIVE_SLACK * low) ** 2)
            if_shorter = np.float32(shorter / len(images) * (other != patch))
            if_longer = np.float32(longer / len(images) * (other != patch))
            crowding = np.float32(CROWDING_COST * (spans[patch, other] > APART))
            for node in range(len(row)):
                excess = max(low - image[node], zero) + max(image[node] - high, zero)
                weight = if_shorter if image[node] < low else if_longer
                crowded = max(np.float32(1) - image[node] * np.float32(1 / CROWDED), zero)
                row[node] += weight * excess * excess / (excess * excess + slack) + crowding * crowded
