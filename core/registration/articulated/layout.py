"""One placement for every patch, such that neighbours agree: many are grown, and the best of their parts fused."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from homolog.core.base.compiled import kernel
from homolog.core.base.progress import Progress
from homolog.core.geometry.surface import lengths
from homolog.core.registration.articulated.geodesic_costs import GeodesicCosts, LandmarkNodes
from homolog.core.registration.articulated.graph import DeformationGraph
from homolog.core.registration.articulated.patches import Patches
from homolog.core.registration.articulated.placements import COST, PLACE, ROTATION
from homolog.core.registration.articulated.skin import Skin

FIRST_GROWN = 24
ROUNDS = 3
GROWN = 5
SWEEPS = 10
LIKELY_SITES = 40
# A rival layout pays this for each patch that it lays within ELSEWHERE of the best layout's place for it.
ELSEWHERE = 0.08
SAMENESS_COST = 1.0
# A rival that has come to differ in less than this share of its patches is dropped.
SAME_LAYOUT = 0.03


@dataclass(frozen=True, eq=False)
class Layout:
    """The source's `nodes` have `landed` on the target's, by `placements` (n, 14) with these `costs` in all.

    `bias` (n, target's nodes) is what the distances to the others would charge each patch for each place.
    """

    nodes: np.ndarray
    landed: np.ndarray
    placements: np.ndarray
    costs: np.ndarray
    bias: np.ndarray

    @property
    def cost(self) -> float:
        return float(self.costs.mean())

    @property
    def rotations(self) -> np.ndarray:
        return self.placements[:, ROTATION].reshape(-1, 3, 3)

    @property
    def places(self) -> np.ndarray:
        return self.placements[:, PLACE]


def lay_out(
    source: DeformationGraph,
    target: DeformationGraph,
    fine: DeformationGraph,
    at_landmarks: LandmarkNodes,
    skin: Skin,
    rng: np.random.Generator,
    progress: Progress,
) -> list[Layout]:
    """The best layouts found of `source` on `target`, best first. `fine` is a denser graph of the target."""
    search = _Search(source, target, fine, at_landmarks, skin, rng)
    layouts = search.first_layouts()
    for _ in range(ROUNDS):
        progress.check()
        layouts = sorted(map(search.improved, layouts), key=lambda layout: layout.cost)
        if np.mean(lengths(layouts[0].places - layouts[-1].places) > ELSEWHERE) < SAME_LAYOUT:
            layouts = layouts[:1]
    return layouts


class _Search:
    def __init__(
        self,
        source: DeformationGraph,
        target: DeformationGraph,
        fine: DeformationGraph,
        at_landmarks: LandmarkNodes,
        skin: Skin,
        rng: np.random.Generator,
    ) -> None:
        self._patches = Patches(source, target, fine, skin, rng)
        self._rng = rng
        self._geodesic_costs = GeodesicCosts(source, self._patches.nodes, target, at_landmarks, skin)
        self._rows = np.arange(len(self._patches.nodes))
        self._offered = self._patches.search(np.tile(np.arange(len(target.cloud)), (len(self._rows), 1)), 64)

    def first_layouts(self) -> list[Layout]:
        """Grown from patches that fit in few places only: the best fusion, and the best that differs from it."""
        offered = self._offered
        margins = offered[:, 8:9, COST] - offered[:, :3, COST]
        seeds = np.argsort(-(margins + 0.1 * self._rng.gumbel(size=margins.shape)).ravel())[:FIRST_GROWN]
        grown = [
            self._patches.grow(patch, offered[patch, rank], offered, self._geodesic_costs.landmark_costs)
            for patch, rank in zip(*np.divmod(seeds, 3), strict=True)
        ]
        choices = np.stack(grown, 1)
        pairwise_costs = self._patches.pairwise_costs(choices)
        first = self._judged(*_fused(self._patches, choices, choices[..., COST].copy(), pairwise_costs))
        same = lengths(choices[..., PLACE] - first.places[:, None]) < ELSEWHERE
        return [
            first,
            self._judged(*_fused(self._patches, choices, choices[..., COST] + SAMENESS_COST * same, pairwise_costs)),
        ]

    def improved(self, layout: Layout) -> Layout:
        """Searched and grown anew where this layout's distances put each patch, most of all where it is poor."""
        patches = self._patches
        bias = layout.bias
        rng = self._rng
        likely = patches.search(np.argpartition(bias, LIKELY_SITES, axis=1)[:, :LIKELY_SITES].copy(), 8)
        offered = np.concatenate([likely[:, :6], self._offered[:, :8]], 1)
        excess = bias[self._rows, layout.landed] - bias.min(1) + 1e-6
        poor = rng.choice(self._rows, GROWN, p=excess / excess.sum())
        grown = [patches.grow(patch, likely[patch, 0], offered, bias) for patch in poor]
        grown += [patches.grow(patch, layout.placements[patch], offered, bias) for patch in rng.choice(self._rows, 2)]
        choices = np.concatenate([np.stack([layout.placements, *grown], 1), likely[:, :4]], 1)
        misfits = choices[..., COST] + bias[self._rows[:, None], patches.landed(choices)]
        fused = self._judged(*_fused(patches, choices, misfits, patches.pairwise_costs(choices)))
        return min(fused, layout, key=lambda candidate: candidate.cost)

    def _judged(self, placements: np.ndarray, pairwise_costs: np.ndarray) -> Layout:
        landed = self._patches.landed(placements)
        bias = self._geodesic_costs.costs(landed)
        return Layout(
            self._patches.nodes,
            landed,
            placements,
            placements[:, COST] + pairwise_costs + bias[self._rows, landed] / 2,
            bias,
        )


def _fused(
    patches: Patches, choices: np.ndarray, misfits: np.ndarray, pairwise_costs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The best of the `choices` (patches, n, 14) for each patch, and its share of the pairwise costs."""
    count = len(choices)
    ends = patches.ends
    owners = np.repeat(np.arange(count), np.diff(patches.starts))

    def pairwise_share(chosen: np.ndarray) -> np.ndarray:
        return np.bincount(owners, pairwise_costs[np.arange(len(ends)), chosen[owners], chosen[ends]], count) / 2

    solved = _choose(misfits, pairwise_costs, patches.starts, ends, np.lexsort((owners, ends)))
    options = [solved, *(np.full(count, column) for column in range(choices.shape[1]))]
    chosen = min(options, key=lambda option: (misfits[np.arange(count), option] + pairwise_share(option)).sum())
    return choices[np.arange(count), chosen], pairwise_share(chosen)


@kernel()
def _choose(
    misfits: np.ndarray, pairwise_costs: np.ndarray, starts: np.ndarray, ends: np.ndarray, opposites: np.ndarray
) -> np.ndarray:
    """The choices of least summed cost, nearly: Kolmogorov's sequential tree-reweighted message passing."""
    count, size = misfits.shape
    received, belief, sent = np.zeros((len(ends), size), np.float32), np.empty(size), np.empty(size, np.float32)
    for sweep in range(2 * SWEEPS):
        for step in range(count):
            patch = count - 1 - step if sweep % 2 else step
            later = 0
            for i in range(size):
                belief[i] = misfits[patch, i]
            for pair in range(starts[patch], starts[patch + 1]):
                later += ends[pair] > patch
                for i in range(size):
                    belief[i] += received[pair, i]
            share = 1 / max(later, starts[patch + 1] - starts[patch] - later, 1)
            for pair in range(starts[patch], starts[patch + 1]):
                if (ends[pair] < patch) == (sweep % 2 == 1):
                    sent[:] = np.inf
                    for i in range(size):
                        outgoing = np.float32(share * belief[i] - received[pair, i])
                        for j in range(size):
                            sent[j] = min(sent[j], outgoing + pairwise_costs[pair, i, j])
                    least = sent.min()
                    for j in range(size):
                        received[opposites[pair], j] = sent[j] - least
    chosen = np.zeros(count, np.int64)
    for patch in range(count):
        for i in range(size):
            belief[i] = misfits[patch, i]
            for pair in range(starts[patch], starts[patch + 1]):
                belief[i] += pairwise_costs[pair, i, chosen[ends[pair]]] if ends[pair] < patch else received[pair, i]
        chosen[patch] = np.argmin(belief)
    return chosen
