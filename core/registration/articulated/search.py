"""The ways in which two bent shapes may go together, ranked by how little they distort."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import softmax

from homolog.core.base.progress import Progress
from homolog.core.geometry.surface import Surface, lengths
from homolog.core.registration.articulated.fits import ArticulatedFit, ScaledShape, search_fits
from homolog.core.registration.articulated.skin import BRITTLE, ELASTIC, Skin
from homolog.core.registration.energy import LandmarkPairs
from homolog.core.registration.prepared import Prepared

# A part must have this share of the whole's size across, or it has too few patches to be placed by.
SMALLEST_PART = 0.3
# A fragment has this much more open border than the whole, as a share of their size: less, if it is also the smaller.
FRAGMENT_RIM = 1.0
SMALLER_FRAGMENT_RIM = 0.15
LARGEST_FRAGMENT = 0.95
# A fragment may be of a smaller or a larger body than the whole. Patches bear a difference of about half this step.
SIZE_STEP = 1.15
# A difference in cost that makes one hypothesis e times as probable as another.
TEMPERATURE = 0.05
# Two fits are one hypothesis if their counterparts lie this close on average.
SAME_HYPOTHESIS = 0.08


class Attempt(NamedTuple):
    """The patches are those of the shape at this `end`. Each shape is at its one of `scales` times its unit size."""

    end: int
    scales: np.ndarray
    skin: Skin


@dataclass(frozen=True, eq=False)
class ArticulatedHypothesis:
    """Independent `fits` that came to the same match, best first."""

    probability: float
    fits: list[ArticulatedFit]


def articulated_hypotheses(
    moving: Prepared, fixed: Prepared, landmarks: LandmarkPairs | None, progress: Progress
) -> list[ArticulatedHypothesis]:
    """Most probable first."""
    shapes = (moving, fixed)
    marks = (landmarks.moving, landmarks.fixed) if landmarks else (moving.cloud[:0], fixed.cloud[:0])
    smaller, fragment = _lesser(moving.world, fixed.world)

    def search(job: tuple[int, Attempt]) -> list[ArticulatedFit]:
        number, (end, scales, skin) = job
        # The graphs are part of the search, like its starts, and must be the same whichever pose the user then picks.
        rng = np.random.default_rng([number, *moving.sites.faces[:8]])
        first, second = (
            ScaledShape.of(shapes[side], float(scales[side]), marks[side], fragment and side == end, rng)
            for side in (0, 1)
        )
        return search_fits((first, second), end, skin, rng, progress)

    fits: list[ArticulatedFit] = []
    for attempts, enough in _rounds(shapes, smaller, fragment, fits):
        jobs = enumerate(attempts, len(fits))
        fits += [fit for attempt_fits in progress.map(search, jobs) for fit in attempt_fits]
        fits.sort(key=lambda fit: fit.cost)
        if fits[0].distortion < enough:
            break
    groups: list[list[ArticulatedFit]] = []
    for fit in fits:
        landing = fit.landing(smaller, 200)
        gaps = [lengths(group[0].landing(smaller, 200) - landing).mean() for group in groups]
        if min(gaps, default=np.inf) < SAME_HYPOTHESIS:
            groups[int(np.argmin(gaps))].append(fit)
        else:
            groups.append([fit])
    shares = softmax([-group[0].cost / TEMPERATURE for group in groups])
    return [ArticulatedHypothesis(float(share), group) for share, group in zip(shares, groups, strict=True)]


def _lesser(first: Surface, second: Surface) -> tuple[int, bool]:
    """Which of the two has less of the body, and whether it is a fragment."""
    more_rim = (_rim_length(second) - _rim_length(first)) / max(first.size, second.size)
    open_one = int(more_rim > 0)
    sizes = first.size, second.size
    small = sizes[open_one] < LARGEST_FRAGMENT * sizes[1 - open_one]
    if abs(more_rim) > (SMALLER_FRAGMENT_RIM if small else FRAGMENT_RIM):
        return open_one, True
    return int(second.size < first.size), False


def _rounds(
    shapes: tuple[Prepared, Prepared], smaller: int, fragment: bool, fits: list[ArticulatedFit]
) -> Iterator[tuple[list[Attempt], float]]:
    """Searches two at a time, each round with the distortion that is low enough to stop at.

    `fits` are those of the rounds so far, best first.
    """
    part = shapes[smaller].world
    whole = shapes[1 - smaller].world
    true_scale = part.size / whole.size if part.size > SMALLEST_PART * whole.size else 1.0

    def smaller_at(scale: float, skin: Skin) -> Attempt:
        return Attempt(smaller, np.where(np.arange(2) == smaller, min(scale, 1), 1.0), skin)

    def larger(skin: Skin) -> Attempt:
        return Attempt(1 - smaller, np.ones(2), skin)

    if fragment:
        yield [smaller_at(true_scale, BRITTLE), smaller_at(true_scale, ELASTIC)], 1.1
        for step, skins in ((SIZE_STEP, (ELASTIC, BRITTLE)), (SIZE_STEP**2, (BRITTLE, ELASTIC))):
            yield [smaller_at(true_scale / step, skins[0]), smaller_at(true_scale * step, skins[1])], 1.25
        best_scale = fits[0].sides[smaller].scale
        yield [smaller_at(best_scale * SIZE_STEP**power, ELASTIC) for power in (-0.4, 0.4)], 1.6
        yield [smaller_at(1, BRITTLE), smaller_at(1, ELASTIC)], np.inf
    else:
        yield [smaller_at(true_scale, BRITTLE), larger(ELASTIC)], 1.1
        yield [smaller_at(1, ELASTIC), larger(BRITTLE)], 1.25
        yield [smaller_at(1, BRITTLE), larger(ELASTIC)], np.inf


def _rim_length(surface: Surface) -> float:
    edges = sparse.triu(surface.edge_use == 1).tocoo()
    return float(lengths(surface.vertices[edges.row] - surface.vertices[edges.col]).sum())
