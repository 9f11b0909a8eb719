"""A match in words and tables, the same in the window, on the command line, in exports and in the report."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

import numpy as np

from homolog.core.analysis.change.figures import Estimate
from homolog.core.analysis.change.repeatability import NOISE_LEVEL
from homolog.core.analysis.change.volumes import Interval
from homolog.core.analysis.matching.explore import Spot
from homolog.core.analysis.matching.result import Match
from homolog.core.anatomy.dates import interval_words
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.table import Table
from homolog.core.base.verdict import Verdict
from homolog.core.clustering.models import MODELS
from homolog.core.clustering.result import MIXED_R_HAT
from homolog.core.clustering.settings import DESCRIPTORS
from homolog.core.geometry.repair import counted
from homolog.core.registration.maps import PairwiseRegistration, PoseHypothesis

if TYPE_CHECKING:
    from homolog.core.analysis.patient.result import Patient

RESEARCH_USE = "For research use only. Not a medical device, and not for diagnosis."


@dataclass(frozen=True)
class Worded:
    """A number that is shown as this text."""

    value: float
    text: str

    @classmethod
    def rounded(cls, value: float, decimals: int) -> Worded:
        return cls(value, f"{value:.{decimals}f}")


Cell = str | float | Estimate | Worded


@dataclass(frozen=True)
class Grid:
    headings: list[str]
    rows: list[list[Cell]]

    def only(self, places: Iterable[int]) -> Grid:
        """Those of these columns that it has, in this order."""
        kept = [place for place in places if place < len(self.headings)]
        return Grid([self.headings[place] for place in kept], [[row[place] for place in kept] for row in self.rows])


def cell_text(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, Worded):
        return cell.text
    if np.isnan(cell.value if isinstance(cell, Estimate) else cell):
        return "–"
    if isinstance(cell, Estimate):
        scale = abs(cell.value) if cell.margin is None else cell.margin
        text = f"{cell:.{0 if scale >= 10 else 1 if scale >= 1 else 2}f}"
        return f"{text} *" if cell.starred else text
    return f"{cell:.0f}" if abs(cell) >= 10 or isinstance(cell, int) else f"{cell:.2f}"


def percent_digits(percent: float) -> int:
    return 1 if abs(percent) < 10 else 0


def size_words(percent: float) -> str:
    return f"{abs(percent):.{percent_digits(percent)}f}% {'larger' if percent > 0 else 'smaller'}"


def quality_line(verdict: Verdict) -> str:
    return f"Match quality: {verdict.level}. {verdict.reason}"


def overall_title(result: Match | Patient) -> str:
    """What its one verdict is called: by the part that decides it."""
    if result.label_verdict is None or result.label_verdict.level != result.verdict.level:
        return "Match quality"
    return "Label and match quality" if result.match_verdict.level == result.verdict.level else "Label quality"


def quality_lines(result: Match | Patient) -> list[str]:
    labels = result.label_verdict
    of_labels = [] if labels is None else [f"Label quality: {labels.level}. {labels.reason}"]
    return [*of_labels, quality_line(result.match_verdict)]


def describe(view: Shape | Table) -> str:
    if isinstance(view, Table):
        return f"{counted(len(view.values), 'row')}, {counted(view.values.shape[1], 'column')}"
    volume = view.millilitres
    size = f"{len(view.own_surface.vertices):,} vertices" if volume is None else f"{volume:.3g} ml"
    side = view.side if view.side and view.side not in view.structure.lower() else ""
    landmarks = counted(len(view.landmarks), "landmark") if view.landmarks else ""
    labels = f"label quality {view.label_quality.verdict.level}" if view.label_quality else ""
    return ", ".join(filter(None, [view.structure, side, size, when(view), landmarks, labels]))


def when(shape: Shape) -> str:
    if shape.time is None:
        return ""
    return f"after {interval_words(shape.time)}" if shape.time else "first visit"


def model_title(result: Match) -> str:
    """Tables have no geometry to name regions by, and get the free mixture in that model's place."""
    model = MODELS[result.settings.model]
    return MODELS["anchored"].title if model.guided and not result.clustering.pooled else model.title


def verdict_lines(result: Match) -> list[str]:
    if result.correspondence is None:
        return [str(result.verdict)]
    return [
        f"{shape.name}: {result.verdicts[index]} Median radius {result.median_radius(index):.1f} mm."
        for index, shape in enumerate(result.shapes)
        if index
    ]


def describe_hypothesis(number: int, hypothesis: PoseHypothesis) -> str:
    how = "with a part missing" if hypothesis.partial else "as whole shapes"
    other = ", with the parts paired otherwise" if hypothesis.articulated else f", turned {hypothesis.degrees:.0f}°"
    bent = "bent, " if hypothesis.articulated else ""
    return f"{hypothesis.probability:.0%}: {bent}{how}{other if number else ', the best fit'}"


def route_line(registration: PairwiseRegistration) -> str:
    reason = f", as {registration.route_reason}" if registration.route_reason else ""
    return f"Route: {registration.route}{reason}."


def describe_pick(result: Match, spots: dict[int, Spot]) -> str:
    (view, spot), *others = spots.items()
    summary = result.regions[view]
    noun = "Row" if result.correspondence is None else "Point"
    region = f"{result.region_name(summary.regions[spot.vertex])} (probability {summary.probability[spot.vertex]:.2f})"
    parts = [f"{noun} on {result.views[view].name}: {region}"]
    if others:
        parts.append(pick_caption(result, spots, view))
    for index, other in others if len(others) > 1 else ():
        reach = f"within {other.radius:.1f} mm" if other.probability >= 0.5 else "no counterpart"
        parts.append(f"{result.views[index].name}: {reach}")
    return "  ·  ".join(parts)


def pick_caption(result: Match, spots: dict[int, Spot], index: int) -> str:
    """What a pick measures at one shape. On the baseline, which cannot move, that is the last shape's movement."""
    moved = result.compared[-1] if index == result.baseline else index
    if min(spots[index].probability, spots[moved].probability) < 0.5:
        return "No counterpart"
    change = result.movements[moved].change[spots[moved].vertex]
    # The shape that was clicked has no radius of its own.
    radius = max(spots[moved].radius, spots[result.baseline].radius)
    text = f"{result.change_word.capitalize()} {abs(change):.1f} mm {'outward' if change > 0 else 'inward'}"
    if not result.change.figures[moved].no_rescan and result.change.noise.probability(change) < NOISE_LEVEL:
        text += " (within noise)"
    if moved != index and len(spots) > 2:
        text += f" at {result.shapes[moved].name}"
    return f"{text}, match radius {radius:.1f} mm"


def region_grid(result: Match) -> Grid:
    unit = "rows" if result.correspondence is None else "mm²"
    differences = result.region_differences
    rows: list[list[Cell]] = [
        [region, result.region_name(region), probability, *sizes, *([differences[region]] if differences else [])]
        for region, (probability, sizes) in result.region_sizes().items()
    ]
    headings = ["number", "name", "probability", *(f"{view.name} ({unit})" for view in result.views)]
    if differences:
        headings.append("difference (mm RMS)")
    return Grid(headings, rows)


def ranked_grid(result: Match) -> Grid:
    """The regions in which the shapes differ most come first, and so does that column."""
    grid = region_grid(result)
    if not (order := list(result.region_differences)):
        return grid
    rows = sorted(grid.rows, key=lambda row: order.index(cast(int, row[0])))
    return Grid(grid.headings, rows).only([0, 1, len(grid.headings) - 1, *range(2, len(grid.headings) - 1)])


def parts_grid(result: Match) -> Grid:
    rows: list[list[Cell]] = [[part, *volumes] for part, volumes in result.part_volumes.items()]
    return Grid(["part", *(f"{shape.name} (ml)" for shape in result.shapes)], rows)


def names_line(result: Match) -> str:
    key = result.clustering.key
    if key is None or not key.columns:
        return ""
    return "Regions and parts are named by rules of geometry, not by their tissue. The parts' volumes have no margins."


def change_grid(result: Match, index: int) -> Grid:
    """Per region of the baseline. With three visits or more, the rate is over all of them."""
    rates = result.change.region_rates
    rows: list[list[Cell]] = [
        [
            region,
            result.region_name(region),
            change.area,
            change.area_change,
            change.swept,
            *filter(None, [rates.get(region)]),
        ]
        for region, change in result.change.figures[index].regions.items()
    ]
    word = "difference" if result.change_word != "change" else "change"
    headings = ["number", "name", "area (mm²)", f"area {word} (mm²)", "swept volume (mm³)", "swept per year (mm³)"]
    return Grid(headings[: len(rows[0])], rows)


def limits_words(percent: Interval) -> str:
    return f"95% limits {percent.low:+z.0f} to {percent.high:+z.0f}"


def volume_line(result: Match, index: int) -> str:
    figures = result.change.figures[index]
    baseline = result.shapes[result.baseline]
    shape = result.shapes[index]
    span = f" ({interval_words(result.times[index] - result.times[result.baseline])} later)" if result.times else ""
    line = f"{result.change_word.capitalize()} from {baseline.name} to {shape.name}{span}: "
    if figures.volume_change is None or figures.percent is None:
        return line + "an open surface has no volume."
    if figures.interval is not None and not figures.no_rescan:
        limits = limits_words(figures.interval)
        line += f"{figures.volume_change.value:+z.2f} ml, {figures.interval.value:+z.1f} % ({limits})"
    else:
        line += f"{figures.volume_change:.2f} ml ({figures.percent:.1f} %)"
    if figures.no_rescan:
        return f"{line}. No margins are given, as {figures.no_rescan}."
    if result.verdict.level == "unreliable":
        return f"{line}. This is no finding, as the match is unreliable."
    return f"{line}, {'more than noise' if figures.percent.beyond_noise else 'within noise'}."


def change_lines(result: Match, index: int) -> list[str]:
    change = result.change
    figures = change.figures[index]
    lines = [volume_line(result, index)]
    if figures.inward is not None:
        shares = f"{figures.inward:.0%} of the surface inward and {figures.outward:.0%} outward"
        lines.append(f"Beyond noise: {shares} (noise alone: about 5% in all).")
    if change.series is not None and (rate := change.series.per_year) is not None:
        limits = f" ({rate.low:+z.1f} to {rate.high:+z.1f})" if np.isfinite(rate.low) else ""
        lines.append(f"Over all visits: {rate.value:+z.1f} % a year{limits}.")
    elif change.volume_rate is not None:
        # As an earlier release saved it.
        lines.append(f"Over all visits: {change.volume_rate:.3f} ml a year ({change.percent_rate:.1f} %).")
    if result.alignment.articulated:
        lines.append("The shapes are bent, so this movement is mostly their change of pose.")
    return [
        *lines,
        f"Aligned rigidly on the {'whole head' if change.movements[index].on_head else 'structure itself'}.",
    ]


def noise_line(result: Match) -> str:
    """What ± and * mean, or nothing where neither is printed."""
    if not result.change.has_margins:
        return ""
    stars = "* marks a region that is beyond noise, allowing for the number of regions"
    if result.verdict.level == "unreliable":
        stars = "No region is starred, as the match is unreliable"
    noise = result.change.noise
    typical = f"A scan and its rescan typically differ by {noise.describe()}"
    return f"{typical}. ± spans 95% of such differences, allowing for how few were measured. {stars}."


def diagnostics_grid(result: Match) -> Grid:
    rows: list[list[Cell]] = [
        [name, *("cannot be judged" if np.isnan(value) else value for value in values)]
        for name, values in result.diagnostics().items()
    ]
    return Grid(["trace", "R-hat", "effective size"], rows)


def mixing_line(result: Match) -> str:
    clustering = result.clustering
    if clustering.pooled:
        if clustering.unmixed:
            return (
                f"The chains have not fully mixed (R-hat above {MIXED_R_HAT}). Matches and radii do not depend on them."
            )
        return "Region probabilities are over all chains."
    if result.clustering.unmixed:
        return (
            f"The chains have not mixed (R-hat above {MIXED_R_HAT}), which is usual: many partitions are equally good. "
            "Region probabilities hold within the chain shown. Matches and radii do not depend on the chains."
        )
    return "Region probabilities hold within the chain shown."


def methods(result: Match) -> str:
    """A paragraph for a paper."""
    settings = result.settings
    group = " Shapes were matched through their mean shape." if len(result.views) > 2 else ""
    marks = " Landmark pairs conditioned the warp." if any(shape.landmarks for shape in result.shapes) else ""
    fitted = (
        "After a search over poses, a low-rank Gaussian-process warp was fitted in both directions under a "
        "point-to-plane likelihood"
    )
    if result.correspondence is not None and result.correspondence.articulated:
        group = ""
        fitted = (
            "Rigid patches of one shape were laid on the other, and each shape was then drawn over the other as "
            "rigidly as possible"
        )
    warp = (
        f"{fitted}, giving each vertex a counterpart and a 90% radius.{group}{marks} "
        "Movement was measured along the surface normal after rigid alignment without scaling. "
    )
    if result.shapes and result.change.has_margins:
        warp += (
            f"It was judged against a repeatability of {result.change.noise.describe()}. "
            "Regions' stars were corrected for their number (Bonferroni); the map was not corrected. "
        )
    pooled = result.clustering.pooled
    chains = f"each of {settings.chains} chains" if pooled else f"chain {result.labels.chain + 1} of {settings.chains}"
    prior = ", under a prior from geometric rules on the reference," if pooled else ""
    descriptor = f" with {DESCRIPTORS[settings.descriptor]} descriptors" if result.shapes else ""
    networks = ", ".join(sorted({shape.network for shape in result.shapes} - {""}))
    labelling = f"Scans were labelled by Homolog's network (version {networks}). " if networks else ""
    return (
        f"{labelling}Matching used Homolog {result.computed_by}. {warp if result.shapes else ''}"
        f'Regions came from the model "{model_title(result)}" (after García, 2019){prior}{descriptor}, '
        f"{settings.dimensions} latent dimensions and detail {settings.detail:g}: "
        f"{len(result.clustering.chains[0].kept)} samples of {chains}, "
        f"after {result.clustering.warm_up or result.clustering.sweeps} warm-up sweeps, with seed {settings.seed}."
    )
