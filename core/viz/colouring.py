"""The colour of every vertex, and the legend that says what it means."""

from __future__ import annotations

from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from homolog.core.analysis.change.repeatability import NOISE_LEVEL
from homolog.core.analysis.matching import explore
from homolog.core.analysis.matching.result import Match
from homolog.core.anatomy.shape import Shape
from homolog.core.clustering.chain import Sample
from homolog.core.clustering.settings import DESCRIPTORS
from homolog.core.viz.legend import Legend
from homolog.core.viz.palette import (
    COLOURS,
    GREY,
    PALE,
    PLAIN,
    blend,
    contrasting_palette,
    grid_colours,
    number_colours,
    palette,
)

CARRIED = "own:"
CARRIED_DOUBT = "doubt of own:"


_palettes: WeakKeyDictionary[Sample, np.ndarray] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Colouring:
    """For each view, `colours` (vertices, 3) of 255 and, where borders are to be drawn, `patches` (vertices,).

    `fading` (vertices,) says how far each has been faded, from 0 to 1.
    """

    colours: list[np.ndarray]
    legend: Legend
    patches: list[np.ndarray] | None = None
    fading: list[np.ndarray] | None = None

    def patches_of(self, view: int) -> np.ndarray | None:
        return self.patches[view] if self.patches else None


def modes(result: Match) -> dict[str, str]:
    """What this match can be coloured by, with titles."""
    titles = {"region": "Region", "region_probability": "Region probability"}
    if result.correspondence is not None:
        titles |= {
            "transfer": "Matching colours",
            "match_radius": "Match radius",
            "match_probability": "Has a counterpart",
            "change": result.change_word.capitalize(),
        }
        titles |= {name: DESCRIPTORS[name] for name in result.clustering.descriptors[0]}
        for name in result.shapes[0].arrays:
            titles |= {CARRIED + name: f"Carried: {name}", CARRIED_DOUBT + name: f"Uncertainty of carried: {name}"}
    return titles | {"together": "Shares the picked point's region"}


def plain(shapes: list[Shape]) -> Colouring:
    return Colouring([np.tile(PLAIN, (len(shape.surface.vertices), 1)) for shape in shapes], Legend(""))


def region_palette(result: Match) -> np.ndarray:
    """The colours of the regions, in the order of their numbers from 1, which go round if there are more."""
    key = result.clustering.key
    if key is not None and key.cells[0, 0] >= 0:
        return grid_colours(key.cells)
    kept = result.clustering.chains[result.labels.chain].kept
    if not kept or not result.shapes:
        return palette()
    # Those that touch in the first sample differ most.
    if kept[0] not in _palettes:
        regions = (result.clustering.model.regions(kept[0], 0) - 1) % COLOURS
        _palettes[kept[0]] = contrasting_palette(regions[result.shapes[0].surface.faces[:, :2]])
    return _palettes[kept[0]]


def region_colours(result: Match, regions: np.ndarray) -> np.ndarray:
    colours = np.take(region_palette(result), regions - 1, axis=0, mode="wrap")
    colours[regions < 1] = PLAIN
    for (chain, region), style in result.labels.styles.items():
        if chain != result.labels.chain:
            continue
        if style.hidden or style.colour:
            colours[regions == region] = PLAIN if style.hidden else style.colour
    return colours


def colouring(result: Match, mode: str = "region", sample: int | None = None, point: int | None = None) -> Colouring:
    """`sample` is None for the summary over all samples. `point` is the picked one of the model's points."""
    base = _regions(result, sample) if mode == "region" else _other(result, mode, point)
    if result.correspondence is None or mode in ("match_probability", *DESCRIPTORS):
        return base
    missing = [mapping.probability < 0.5 for mapping in result.correspondence.to_reference]
    if mode == "region" and (key := result.clustering.key) is not None and base.patches:
        missing = [lost & ~np.isin(regions, key.extras) for lost, regions in zip(missing, base.patches, strict=True)]
    if not any(lost.any() for lost in missing):
        return base
    colours = [np.where(lost[:, None], GREY, rgb) for lost, rgb in zip(missing, base.colours, strict=True)]
    patches = base.patches and [np.where(lost, -1, patch) for lost, patch in zip(missing, base.patches, strict=True)]
    legend = replace(base.legend, swatches=(("no counterpart", GREY), *base.legend.swatches))
    return replace(base, colours=colours, legend=legend, patches=patches)


def highlighted(result: Match, base: Colouring, selected: np.ndarray) -> Colouring:
    """With everything faded but the places of the `selected` points."""
    shares = explore.on_vertices(result, selected)
    fading = [np.clip(1.5 - 3 * share, 0, 1) for share in shares]
    colours = [blend(rgb, PALE, 0.85 * amounts) for rgb, amounts in zip(base.colours, fading, strict=True)]
    legend = replace(base.legend, note=f"Faded outside the selection. {base.legend.note}".strip())
    return replace(base, colours=colours, legend=legend, fading=fading)


def scaled(values: list[np.ndarray], title: str, colour_map: str, low: float, high: float, note: str = "") -> Colouring:
    from matplotlib import colormaps

    ramp = colormaps[colour_map](np.linspace(0, 1, 256), bytes=True)[:, :3]
    steps = [np.clip(np.nan_to_num(array - low) * 256 / max(high - low, 1e-12), 0, 255).astype(int) for array in values]
    slack = 1e-6 * (high - low)
    below = any((array < low - slack).any() for array in values)
    above = any((array > high + slack).any() for array in values)
    return Colouring([ramp[step] for step in steps], Legend(title, ramp, low, high, note=note, clipped=(below, above)))


def round_top(values: list[np.ndarray], least: float) -> float:
    """A round number that nearly all the values stay under."""
    top = max(float(np.quantile(np.abs(np.concatenate(values)), 0.98)), least)
    power = 10 ** np.floor(np.log10(top))
    return float(power * next(step for step in (1, 1.2, 1.6, 2, 3, 4, 6, 8, 10, 12) if step * power >= top))


def radius_colouring(radii: list[np.ndarray]) -> Colouring:
    note = "The true counterpart lies this close with probability 0.9."
    return scaled(radii, "Match radius (mm)", "viridis", 0, round_top(radii, 1e-6), note)


def _regions(result: Match, sample: int | None) -> Colouring:
    if sample is None:
        patches = [summary.regions for summary in result.regions]
    else:
        patches = [
            result.clustering.model.regions(result.samples[sample], view, sample) for view in range(len(result.views))
        ]
    present = np.flatnonzero(np.bincount(np.concatenate(patches)))
    hidden = np.array([result.labels.style(region).hidden for region in present.tolist()])
    names = (result.region_name(region, "{}") for region in present[~hidden].tolist())
    swatches = tuple(zip(names, region_colours(result, present[~hidden]), strict=True))
    if hidden.any():
        swatches += (("hidden", PLAIN),)
    colours = [region_colours(result, regions) for regions in patches]
    return Colouring(colours, Legend("Region", swatches=swatches), patches)


def _other(result: Match, mode: str, point: int | None) -> Colouring:
    if mode == "region_probability":
        samples = "all chains' samples" if result.clustering.pooled else "this chain's samples"
        note = f"The share of {samples} in which a point has its most probable region."
        return scaled([summary.probability for summary in result.regions], "Region probability", "cividis", 0, 1, note)
    if mode == "together":
        shares = (
            np.zeros(len(result.clustering.model.owners)) if point is None else explore.shares_region(result, point)
        )
        note = "Click a point first." if point is None else ""
        return scaled(
            explore.on_vertices(result, shares), "Share of samples in the picked point's region", "cividis", 0, 1, note
        )
    mappings = result.alignment.to_reference
    reference = result.shapes[0].surface
    if mode == "transfer":
        axes = np.linalg.eigh(np.cov(reference.vertices.T))[1][:, ::-1]
        low = (reference.vertices @ axes).min(0)
        span = np.ptp(reference.vertices @ axes, axis=0) + 1e-12
        return _transfer([(mapping.positions @ axes - low) / span for mapping in mappings], result.shapes[0].name)
    if mode == "match_radius":
        return radius_colouring([mapping.radius for mapping in mappings])
    if mode == "match_probability":
        return scaled([mapping.probability for mapping in mappings], "Probability of a counterpart", "cividis", 0, 1)
    if mode == "change":
        return _change(result)
    if mode in DESCRIPTORS:
        values = [descriptors[mode][:, 0] for descriptors in result.clustering.descriptors]
        return scaled(values, f"{DESCRIPTORS[mode]}, first component (SD)", "viridis", -2.5, 2.5)
    name = mode.removeprefix(CARRIED_DOUBT).removeprefix(CARRIED)
    return _carried(result, name, doubt=mode.startswith(CARRIED_DOUBT))


def _transfer(places: list[np.ndarray], reference: str) -> Colouring:
    """Blue to yellow along the shape and dark to light across it, which need no red or green."""
    along = scaled([place[:, 0] for place in places], "Place along the reference (share of length)", "plasma", 0, 1)
    white = np.full(3, 255)
    legend = replace(along.legend, note=f"Paler across {reference}. Like colours are matches.")
    paleness = [0.6 * np.clip(place[:, 1], 0, 1) ** 1.5 for place in places]
    return Colouring([blend(rgb, white, share) for rgb, share in zip(along.colours, paleness, strict=True)], legend)


def _change(result: Match) -> Colouring:
    noise = result.change.noise
    changes = [moved.change for moved in result.movements]
    matched = [changes[index][result.alignment.to_reference[index].probability >= 0.5] for index in result.compared]
    percents = (result.change.figures[index].percent for index in result.compared)
    # A change of volume that is beyond noise may be spread so thinly that no one point is.
    diffuse = {np.sign(percent.value) for percent in percents if percent is not None and percent.beyond_noise}
    top = round_top([*matched, np.zeros(1)], 1.0 if diffuse else 4 * noise.surface)
    title = f"{result.change_word.capitalize()} (mm)"
    note = f"Blue is inward of {result.shapes[result.baseline].name}, and red outward."
    if any(figures.no_rescan for figures in result.change.figures):
        return scaled(changes, title, "RdBu_r", -top, top, note)
    note += " Pale is within noise of the point and the volume." if diffuse else " Pale is within noise."
    unfaded = scaled(changes, title, "RdBu_r", -top, top, note)

    def within_noise(change: np.ndarray) -> np.ndarray:
        with_volume = np.isin(np.sign(change), list(diffuse))
        return np.clip((NOISE_LEVEL - noise.probability(change)) / 0.02, 0, 1) * ~with_volume

    fading = list(map(within_noise, changes))
    colours = [blend(rgb, PALE, 0.75 * amounts) for rgb, amounts in zip(unfaded.colours, fading, strict=True)]
    assert unfaded.legend.ramp is not None
    ramp = blend(unfaded.legend.ramp, PALE, 0.75 * within_noise(np.linspace(-top, top, len(unfaded.legend.ramp))))
    return Colouring(colours, replace(unfaded.legend, ramp=ramp), fading=fading)


def _carried(result: Match, name: str, *, doubt: bool) -> Colouring:
    values, doubts = map(
        list, zip(*(explore.carry(result, name, index) for index in range(len(result.views))), strict=True)
    )
    if values[0].dtype.kind == "f":
        if doubt:
            top = round_top([np.nan_to_num(spread) for spread in doubts], 1e-9)
            return scaled(doubts, f"SD of {name}", "viridis", 0, top)
        return scaled(values, name, "viridis", *np.quantile(np.nan_to_num(values[0]), [0.01, 0.99]))
    if doubt:
        return scaled(doubts, f"Probability of the label of {name}", "cividis", 0, 1)
    labels = np.unique(values[0])
    patches = [np.searchsorted(labels, carried) + 1 for carried in values]
    swatches = tuple(zip(map(str, labels), number_colours(np.arange(len(labels)) + 1), strict=True))
    return Colouring([number_colours(numbers) for numbers in patches], Legend(name, swatches=swatches), patches)
