"""Whether a match can be trusted, in one word and a reason."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np

from homolog.core.matching.indices import partition_indices
from homolog.core.reading.shape import Shape
from homolog.core.regions.chain import Chain
from homolog.core.warp.alignment import Alignment

Level = Literal["good", "check", "unreliable"]
LEVELS: tuple[Level, ...] = ("good", "check", "unreliable")
# Where "check" and "unreliable" begin. The first of each pair is passed by about one in ten pairs of two people's
# structures. The radius is a share of the root of the area, and the strain a mean square.
RADIUS = (0.135, 0.25)
STRAIN = (0.3, 0.5)
MISSING = (0.08, 0.5)
RIVAL = (0.1, 0.4)
# Of a bent fit: its distortion, and the share of it whose radius is so wide that a limb may be another.
DISTORTION = (1.15, 1.45)
ASTRAY_RADIUS, ASTRAY = 0.1, (0.04, 0.3)
REGION_DISAGREEMENT = 0.35


@dataclass(frozen=True)
class Verdict:
    level: Level
    reason: str

    def __str__(self) -> str:
        return f"{self.level}: {self.reason}"


def worst(verdicts: Sequence[Verdict]) -> Verdict:
    level = max((verdict.level for verdict in verdicts), key=LEVELS.index)
    reasons = list(dict.fromkeys(verdict.reason for verdict in verdicts if verdict.level == level))
    return Verdict(level, " ".join(reasons[:3]) + (f" There are {len(reasons) - 3} more." if len(reasons) > 3 else ""))


def judge_shape(
    shapes: tuple[Shape, ...], alignment: Alignment, index: int, agreement: float, sampled: bool
) -> Verdict:
    """The match of one shape to the reference. `agreement` is that of their regions."""
    faults = list(_faults(shapes, alignment, index))
    if not sampled:
        faults.append(Verdict("check", "The regions are provisional: no sample has been drawn yet."))
    elif agreement < 1 - REGION_DISAGREEMENT:
        faults.append(Verdict("check", f"Only {agreement:.0%} of {shapes[index].name} has its counterpart's region."))
    return worst(faults or [Verdict("good", "The shapes fit closely, in one clear pose, with little stretch.")])


def _faults(shapes: tuple[Shape, ...], alignment: Alignment, index: int) -> Iterator[Verdict]:
    def graded(value: float, limits: tuple[float, float], reason: str) -> list[Verdict]:
        return [Verdict("unreliable" if value > limits[1] else "check", reason)] if value > limits[0] else []

    name, mapping, surface = shapes[index].name, alignment.to_reference[index], shapes[index].surface
    links = {shapes[own].name: link for own in (index, 0) if (link := alignment.links[own]) is not None}
    # Through a mean shape, the strains of the two legs add up.
    strain = sum(link.quality.strain for link in links.values())
    reason = f"{name} fits {shapes[0].name} only if stretched unevenly: check that it is the same structure and side."
    yield from graded(strain, STRAIN, reason)
    for owner, link in links.items():
        quality, rival = link.quality, 1 - link.rivals[link.chosen].probability
        if link.chosen:
            yield Verdict("check", f"{owner} is in a pose that you chose, of probability {1 - rival:.0%}.")
        else:
            yield from graded(rival, RIVAL, f"{owner} may fit in another way, with probability {rival:.0%}.")
        yield from graded(quality.missing, MISSING, f"{quality.missing:.0%} of {owner} has no counterpart.")
        hub = shapes[0].name if len(links) == 1 else "the mean shape"
        yield from graded(quality.missing_on_hub, MISSING, f"{owner} lacks {quality.missing_on_hub:.0%} of {hub}.")
        yield from graded(quality.distortion, DISTORTION, f"{owner} is stretched as well as bent: check its limbs.")
    weights = surface.vertex_areas * mapping.probability + 1e-12
    if any(link.rivals[0].bent for link in links.values()):
        astray = np.average(mapping.radius > ASTRAY_RADIUS * shapes[0].surface.size, weights=weights)
        yield from graded(astray, ASTRAY, f"{astray:.0%} of {name} may belong far from where it is matched.")
    radius = np.average(mapping.radius, weights=weights)
    yield from graded(radius / shapes[0].surface.size, RADIUS, f"The matches of {name} are loose: ±{radius:.1f} mm.")


def judge_tables(chains: tuple[Chain, ...], tied: bool) -> Verdict:
    """With no geometry to check against, only the agreement of independent chains is evidence."""
    pairs = combinations([chain.samples[-1].regions for chain in chains], 2)
    indices = [partition_indices(*pair)["adjusted Rand"] for pair in pairs]
    if not indices or not chains[0].kept:
        return Verdict("check", "It takes samples from two chains to judge the clusters.")
    reason = f"Independent chains agree at an adjusted Rand index of {np.mean(indices):.2f}."
    if np.mean(indices) < 0.4:
        return Verdict("unreliable", reason)
    if not tied:
        return Verdict("check", f"{reason} Only the clusters' layout ties one table to another.")
    return Verdict("good" if np.mean(indices) > 0.8 else "check", reason)
