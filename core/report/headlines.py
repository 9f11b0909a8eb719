"""The one sentence that a match comes down to."""

from __future__ import annotations

import numpy as np

from homolog.core.analysis.matching.result import Match
from homolog.core.anatomy.dates import interval_words
from homolog.core.geometry.repair import counted
from homolog.core.report.wording import limits_words, size_words

MOST_PLACES = 3


def match_finding(result: Match) -> str:
    if not result.shapes:
        return f"{counted(len(result.region_sizes()), 'region')} in {counted(len(result.views), 'table')}"
    if result.verdict.level == "unreliable":
        return "no finding, as the match is unreliable"
    last = result.compared[-1]
    percent = result.change.figures[last].percent
    if percent is None or result.change_word == "difference" or (not result.times and len(result.shapes) > 2):
        return f"{len(result.shapes)} shapes matched{_largest_difference(result)}"
    size = size_words(percent.value)
    if result.change_word == "asymmetry":
        shapes = result.shapes[last], result.shapes[result.baseline]
        sided = {shape.known_side for shape in shapes} == {"left", "right"}
        one, other = (f"the {shape.known_side}" if sided else shape.name for shape in shapes)
        noise = ", within noise" if percent.margin is not None and not percent.beyond_noise else ""
        return f"{one} is {size} than {other}{noise}"
    span = interval_words(result.times[last] - result.times[result.baseline])
    if percent.margin is None:
        return f"{size} after {span}, which cannot be held against noise"
    if percent.beyond_noise:
        interval = result.change.figures[last].interval
        limits = limits_words(interval) if interval else f"±{percent.margin:.0f}%"
        return f"{size} after {span}, more than noise ({limits})"
    excursion = result.change.series.excursion if result.change.series else None
    if excursion is not None and excursion.percent.excludes_zero:
        return f"no steady course over {span}: {size_words(excursion.percent.value)} at visit {excursion.visit + 1}"
    local = f", but a change beyond it at: {'; '.join(starred[:MOST_PLACES])}" if (starred := _starred(result)) else ""
    return (
        f"volume within noise after {span} ({percent.value:+z.0f}%, where noise reaches {percent.margin:.0f}%){local}"
    )


def _largest_difference(result: Match) -> str:
    for region, millimetres in result.region_differences.items():
        name = result.region_name(region)
        if np.isnan(millimetres):
            return f", and one part has no counterpart: {name}"
        return f". They differ most, by {millimetres:.1f} mm, at: {name}"
    return ""


def _starred(result: Match) -> list[str]:
    regions = result.change.figures[result.compared[-1]].regions
    return [
        result.region_name(region)
        for region, change in regions.items()
        if change.swept.starred or change.area_change.starred
    ]
