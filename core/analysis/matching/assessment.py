"""A match's checks and figures. A saved match keeps them as they were, and is not judged anew."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from homolog.core.analysis.change.movement import Movement, baseline_of
from homolog.core.analysis.change.repeatability import Repeatability
from homolog.core.analysis.change.result import Change, change_of
from homolog.core.analysis.quality.match import (
    GOOD_MATCH,
    match_checks,
    method_of_visits,
    obstacle_to_rescans,
    region_agreement,
    regions_check,
    table_checks,
)
from homolog.core.anatomy.shape import Shape
from homolog.core.base.results import Result
from homolog.core.base.verdict import Check, Verdict
from homolog.core.base.versions import VERSION
from homolog.core.clustering.result import Clustering
from homolog.core.registration.correspondence import Correspondence


@dataclass(frozen=True, eq=False, repr=False)
class Assessment(Result):
    """`checks` and `verdicts` are for each view, and the reference has all the others'. Tables have no `change`."""

    checks: tuple[tuple[Check, ...], ...]
    verdicts: tuple[Verdict, ...]
    change: Change | None
    computed_by: str = VERSION


def assess_tables(count: int, clustering: Clustering) -> Assessment:
    checks = table_checks(clustering.chains, tied=clustering.model.tied or count == 1)
    return Assessment((checks,) * count, (Verdict.of(checks, checks[0].reason),) * count, None)


def assess_shapes(
    shapes: Sequence[Shape],
    correspondence: Correspondence,
    moved: tuple[Movement, ...],
    clustering: Clustering | None,
    chain: int,
    repeatability: Repeatability,
) -> Assessment:
    """The figures are for the regions of one `chain`, or without a clustering for the whole surface as region 1."""
    others = [tuple(match_checks(shapes, correspondence, index)) for index in range(1, len(shapes))]
    baseline = baseline_of(shapes)
    regions = np.ones(len(shapes[baseline].surface.vertices), int)
    if clustering is not None:
        regions = clustering.regions(chain)[baseline].regions
        chains = clustering.chains[: 1 if clustering.pooled else None]
        sampled = [clustering.regions(number) for number, sampled_chain in enumerate(chains) if sampled_chain.kept]
        for index in range(1, len(shapes)):
            agreements = [region_agreement(correspondence, region_maps, index) for region_maps in sampled]
            others[index - 1] += (regions_check(shapes[index].name, agreements),)
    checks = tuple(dict.fromkeys(check for of_shape in others for check in of_shape)), *others
    verdicts = tuple(Verdict.of(of_shape, GOOD_MATCH) for of_shape in checks)
    reliable = verdicts[0].level != "unreliable"
    obstacles = [obstacle_to_rescans(shapes, index) for index in range(len(shapes))]
    noise = repeatability.for_method(method_of_visits(shapes))
    change = change_of(shapes, correspondence, moved, regions, noise, reliable=reliable, obstacles=obstacles)
    return Assessment(checks, verdicts, change)
