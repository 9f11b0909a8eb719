"""A match in words and tables, the same in the window, on the command line, in exports and in the report."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from homolog.core.analysis.change.figures import Estimate, yearly_rate
from homolog.core.analysis.matching.explore import Spot, region_table
from homolog.core.analysis.matching.result import Match
from homolog.core.analysis.matching.settings import MODEL_TITLES, Settings
from homolog.core.analysis.quality.verdict import Verdict
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.table import Table
from homolog.core.clustering.chain import WARM_UP
from homolog.core.geometry.descriptors import TITLES
from homolog.core.registration.maps import PoseHypothesis

RESEARCH_USE = "For research use only. Not a medical device, and not for diagnosis."
Cell = str | float | Estimate


@dataclass(frozen=True)
class Grid:
    headings: list[str]
    rows: list[list[Cell]]


def cell_text(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell
    if np.isnan(cell.value if isinstance(cell, Estimate) else cell):
        return "–"
    if isinstance(cell, Estimate):
        scale = abs(cell.value) if cell.margin is None else cell.margin
        return f"{cell:.{0 if scale >= 10 else 1 if scale >= 1 else 2}f}" + " *" * cell.starred
    return f"{cell:.0f}" if abs(cell) >= 10 or isinstance(cell, int) else f"{cell:.2f}"


def quality_line(verdict: Verdict) -> str:
    return f"Match quality: {verdict.level}. {verdict.reason}"


def describe(view: Shape | Table) -> str:
    if isinstance(view, Table):
        return "{:,} rows, {:,} columns".format(*view.values.shape)
    volume = view.millilitres
    size = f"{len(view.own_surface.vertices):,} vertices" if volume is None else f"{volume:.3g} ml"
    side = view.side if view.side and view.side not in view.structure.lower() else ""
    parts = view.structure, side, size, "" if view.time is None else f"year {view.time:.3g}"
    return ", ".join(filter(None, [*parts, f"{len(view.landmarks)} landmarks" * bool(view.landmarks)]))


def median_radius(result: Match, index: int) -> float:
    return float(np.median(result.alignment.to_reference[index].radius))


def describe_settings(settings: Settings) -> str:
    titles = f"{MODEL_TITLES[settings.model]}, {TITLES[settings.descriptor]}"
    return f"{titles}, detail {settings.detail:g}, seed {settings.seed}"


def verdict_lines(result: Match) -> list[str]:
    if result.correspondence is None:
        return [str(result.verdict)]
    return [
        f"{shape.name}: {result.verdicts[index]} Median radius {median_radius(result, index):.1f} mm."
        for index, shape in enumerate(result.shapes)
        if index
    ]


def describe_hypothesis(number: int, hypothesis: PoseHypothesis) -> str:
    how = "with a part missing" if hypothesis.partial else "as whole shapes"
    other = ", with the parts paired otherwise" if hypothesis.articulated else f", turned {hypothesis.degrees:.0f}°"
    return (
        f"{hypothesis.probability:.0%}: {'bent, ' * hypothesis.articulated}{how}{other if number else ', the best fit'}"
    )


def describe_pick(result: Match, spots: dict[int, Spot]) -> str:
    (view, spot), *others = spots.items()
    summary = result.regions[view]
    noun = "Row" if result.correspondence is None else "Point"
    region = f"{result.region_name(summary.regions[spot.vertex])} (probability {summary.probability[spot.vertex]:.2f})"
    parts = [f"{noun} on {result.views[view].name}: {region}"]
    if result.correspondence is not None and view != result.baseline:
        parts[0] += f", {result.change_word} {result.movements[view].change[spot.vertex]:+.1f} mm"
    for index, other in others:
        found = f"within {other.radius:.1f} mm" if other.probability >= 0.5 else "no counterpart"
        parts.append(f"{result.views[index].name}: {found}")
    return "  ·  ".join(parts)


def region_grid(result: Match) -> Grid:
    unit = "rows" if result.correspondence is None else "mm²"
    rows: list[list[Cell]] = [
        [region, result.region_name(region), probability, *sizes]
        for region, (probability, sizes) in region_table(result).items()
    ]
    return Grid(["number", "name", "probability", *(f"{view.name} ({unit})" for view in result.views)], rows)


def _rate(result: Match, changes: list[Estimate | None]) -> Estimate | None:
    known = [change for change in changes if change is not None]
    return yearly_rate(np.array(result.times), known) if len(result.times) == len(known) >= 3 else None


def change_grid(result: Match, index: int) -> Grid:
    """Per region of the baseline. With three visits or more, the rate is over all of them."""
    rows: list[list[Cell]] = []
    for region, figures in result.changes[index].regions.items():
        rate = _rate(result, [change.regions[region].swept for change in result.changes])
        rows.append(
            [
                region,
                result.region_name(region),
                figures.area,
                figures.area_change,
                figures.swept,
                *filter(None, [rate]),
            ]
        )
    word = "difference" if result.change_word != "change" else "change"
    headings = ["number", "name", "area (mm²)", f"area {word} (mm²)", "swept volume (mm³)", "swept per year (mm³)"]
    return Grid(headings[: len(rows[0])], rows)


def volume_line(result: Match, index: int) -> str:
    figures = result.changes[index]
    baseline = result.shapes[result.baseline]
    shape = result.shapes[index]
    span = f" ({result.times[index] - result.times[result.baseline]:+.2f} years)" if result.times else ""
    line = f"{result.change_word.capitalize()} from {baseline.name} to {shape.name}{span}: "
    if figures.volume_change is None or figures.percent is None:
        return line + "an open surface has no volume."
    line += f"{figures.volume_change:.2f} ml ({figures.percent:.1f} %)"
    if result.no_rescan[index]:
        return f"{line}. No margins are given, as {result.no_rescan[index]}."
    return f"{line}, {'more than noise' if figures.percent.beyond_noise else 'within noise'}."


def change_lines(result: Match, index: int) -> list[str]:
    moved = result.movements[index]
    surface = result.shapes[index].surface
    lines = [volume_line(result, index)]
    if not result.no_rescan[index] and result.verdicts[index].level != "unreliable":
        matched = result.alignment.between(index, result.baseline).probability >= 0.5
        beyond = surface.vertex_areas * matched * (result.noise.probability(moved.change) >= 0.95)
        inward, outward = (beyond @ side / surface.area for side in (moved.change < 0, moved.change > 0))
        shares = f"{inward:.0%} of the surface inward and {outward:.0%} outward"
        lines.append(f"Beyond noise: {shares} (noise alone: about 5% in all).")
    if rate := _rate(result, [change.volume_change for change in result.changes]):
        percent = rate.scaled(100 / (result.changes[result.baseline].volume or 1))
        lines.append(f"Over all visits: {rate:.3f} ml a year ({percent:.1f} %).")
    if result.alignment.articulated:
        lines.append("The shapes are bent, so this movement is mostly their change of pose.")
    return [*lines, f"Aligned rigidly on the {'whole head' if moved.on_head else 'structure itself'}."]


def noise_line(result: Match) -> str:
    """What ± and * mean, or nothing where neither is printed."""
    if all(result.no_rescan[index] for index in result.compared):
        return ""
    stars = "* marks a region that 95% of rescans would not give anywhere in the table"
    if result.verdict.level == "unreliable":
        stars = "No region is starred, as the match is unreliable"
    return f"± spans 95% of rescans. {stars}. Repeatability: {result.noise.describe()}."


def volume_series(result: Match) -> tuple[np.ndarray, np.ndarray, float]:
    """Times in order, volumes in ml, and one scan's 95% margin or 0. Empty without three closed visits."""
    volumes = [change.volume for change in result.changes]
    first = result.changes[result.baseline].volume_change
    if len(result.times) < 3 or None in volumes or first is None:
        return np.zeros(0), np.zeros(0), 0.0
    order = np.argsort(result.times)
    margin = 0.0 if any(result.no_rescan) else (first.margin or 0.0) / np.sqrt(2)
    return np.array(result.times)[order], np.array(volumes)[order], margin


def diagnostics_grid(result: Match) -> Grid:
    rows: list[list[Cell]] = [
        [name, *("cannot be judged" if np.isnan(value) else value for value in values)]
        for name, values in result.diagnostics().items()
    ]
    return Grid(["trace", "R-hat", "effective size"], rows)


def mixing_line(result: Match) -> str:
    if any(r_hat > 1.05 for r_hat, _ in result.diagnostics().values()):
        return (
            "The chains have not mixed (R-hat above 1.05), which is usual: many partitions are equally good. "
            "Region probabilities hold within the chain shown. Matches and radii do not depend on the chains."
        )
    return "Region probabilities hold within the chain shown."


def methods(result: Match, version: str) -> str:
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
    correspondence = (
        f"{fitted}, giving each vertex a counterpart and a 90% radius.{group}{marks} "
        "Movement was measured along the surface normal after rigid alignment without scaling. "
    )
    if result.shapes and not all(result.no_rescan[index] for index in result.compared):
        correspondence += (
            f"It was judged against a repeatability of {result.noise.describe()}. Regions' stars were corrected for "
            "their number (Bonferroni); the map was not corrected. "
        )
    descriptor = f" with {TITLES[settings.descriptor]} descriptors" if result.shapes else ""
    return (
        f"Matching used Homolog {version}. {correspondence if result.shapes else ''}Regions came from the model "
        f'"{MODEL_TITLES[settings.model]}" (after García, 2019){descriptor}, '
        f"{settings.dimensions} latent dimensions and detail {settings.detail:g}: "
        f"{len(result.chains[0].kept)} samples of chain {result.shown + 1} of {settings.chains}, "
        f"after {WARM_UP} warm-up sweeps, with seed {settings.seed}."
    )
