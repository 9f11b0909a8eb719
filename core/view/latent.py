"""The latent space as the scatter shows it, and what a place in it points to."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.ndimage import gaussian_filter

from homolog.core.analysis.matching import explore
from homolog.core.analysis.matching.result import Match
from homolog.core.anatomy.layout import EXTRA_PART, RegionKey
from homolog.core.clustering.chain import Sample
from homolog.core.view.matching import MatchView
from homolog.core.viz import latent
from homolog.core.viz.colouring import scaled
from homolog.core.viz.legend import Legend
from homolog.core.viz.memo import Latest

SHADINGS = {"none": "No shading", "density": "Density", "area": "Share of area"}
SHADING_PIXELS = 90
# The blur of the shading by area, in latent units, and the ratio at the ends of its colour bar.
AREA_BLUR = 0.45
AREA_PERCENT = 40
RANKED = 3
# A vertex of the reference is picked unless a point lies this much closer, as in a part that the reference lacks.
PREFERENCE = 0.2


@dataclass(frozen=True, eq=False)
class LatentPicture:
    """The points of one `sample` of a result, on two `axes`, with their `colours` (points, 4).

    `picked` has the places of a picked point and of its counterparts, by view.
    """

    result: Match
    sample: Sample
    axes: tuple[int, int]
    colours: np.ndarray
    legend: Legend | None
    picked: dict[int, np.ndarray]

    @cached_property
    def places(self) -> np.ndarray:
        return self.sample.latent[:, self.axes]

    @cached_property
    def ellipses(self) -> np.ndarray:
        return latent.ellipses(self.sample, self.axes)

    @property
    def key(self) -> RegionKey | None:
        """That of a guided model, if the plot shows its chart."""
        return self.result.clustering.key if self.axes == (0, 1) else None

    @property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """A chart is framed alike in every run."""
        if self.key is not None:
            reach = self.key.sizes / 2 + 0.2
            return (self.key.centres - reach).min(0), (self.key.centres + reach).max(0)
        margin = 0.09 * np.ptp(self.places, axis=0) + 1e-6
        return self.places.min(0) - margin, self.places.max(0) + margin

    @property
    def explanation(self) -> str:
        if self.key is None or not self.key.axes:
            return "Only nearness counts."
        return "Regions are laid out by rule, and not discovered. Across: {}. Down: {}.".format(*self.key.axes)

    def tags(self) -> list[tuple[np.ndarray, str, np.ndarray]]:
        """What is written on regions: the rank of those that differ most, and any name that the axes do not give.

        Each has its place, its text and the middle of its region.
        """
        result = self.result
        ranks = [(region, gap) for region, gap in result.region_differences.items() if not np.isnan(gap)][:RANKED]
        texts = {region: f"{'①②③'[rank]} {difference:.1f} mm" for rank, (region, difference) in enumerate(ranks)}
        tags = []
        for region, (_, mean, _) in self.sample.clusters(self.axes).items():
            on_axes = self.key is not None and self.key.columns and self.key.cells[region - 1, 0] >= 0
            name = result.labels.style(region).name if on_axes else result.region_name(region, "{}")
            if self.key is not None and self.key.columns and region in self.key.extras:
                name = name.removeprefix(EXTRA_PART)
            if text := " ".join(filter(None, [name, texts.get(region)])):
                tags.append((self._tag_place(region, mean), text, mean))
        return tags

    def _tag_place(self, region: int, mean: np.ndarray) -> np.ndarray:
        """On a chart it is at the top of the region's cell, where it hides few markers."""
        if self.key is None:
            return mean
        return self.key.centres[region - 1] + [0, 0.33 * self.key.sizes[region - 1, 1]]

    def density(self, ink: tuple[int, ...]) -> np.ndarray:
        """RGBA over the `bounds`, from the bottom row up."""
        places = np.linspace(*self.bounds, SHADING_PIXELS)
        density = explore.mixture_density(self.sample, self.axes, *places.T).T
        pixels = np.tile(np.array(ink, np.uint8), (*density.shape, 1))
        pixels[..., 3] = 170 * density / (density.max() + 1e-12)
        return pixels


def area_shading(picture: LatentPicture, places: list[np.ndarray], view: int) -> tuple[np.ndarray, Legend]:
    """One shape's density against the others', as RGBA like `density`. `places` are each shape's vertices' (n, 2).

    A shape's points are spread evenly over its area, so they lie thicker where it has more of its surface.
    """
    result = picture.result
    low, high = picture.bounds
    blur = AREA_BLUR * SHADING_PIXELS / (high - low)
    densities = []
    for shape, points in zip(result.shapes, places, strict=True):
        shares = shape.surface.vertex_areas / shape.surface.area
        counts = np.histogramdd(points, SHADING_PIXELS, list(zip(low, high, strict=True)), weights=shares)[0]
        densities.append(gaussian_filter(counts, blur).T)
    density = densities.pop(view)
    others = np.mean(densities, axis=0)
    percent = 100 * (density - others) / np.maximum(others, 1e-3 * others.max())
    presence = np.clip(3 * (density + others) / (density + others).max() - 0.3, 0, 1)
    title = f"More or less area (%) in {result.shapes[view].name}"
    shown = scaled([np.where(presence > 0, percent, 0).ravel()], title, "PuOr_r", -AREA_PERCENT, AREA_PERCENT)
    pixels = np.c_[shown.colours[0], 255 * presence.ravel()].astype(np.uint8)
    return pixels.reshape(*percent.shape, 4), shown.legend


def vertex_at(picture: LatentPicture, on_reference: np.ndarray, place: np.ndarray) -> tuple[int, int]:
    """The view and the vertex closest to a place. `on_reference` are the places of the reference's vertices."""
    to_points = np.linalg.norm(picture.places - place, axis=1)
    to_vertices = np.linalg.norm(on_reference - place, axis=1)
    if picture.result.shapes and to_vertices.min() <= to_points.min() + PREFERENCE:
        return 0, int(to_vertices.argmin())
    return explore.vertex_of_point(picture.result, int(to_points.argmin()))


class LatentView:
    """The scatter's model. What is slow to work out is kept until the sample changes."""

    def __init__(self, view: MatchView) -> None:
        self._view = view
        self._latest: dict[object, Latest] = defaultdict(Latest)

    def picture(self) -> LatentPicture | None:
        view = self._view
        if (result := view.result) is None:
            self._latest.clear()
            return None
        choices = view.latent
        sample = self._latest["sample"].of((result, view.sample), partial(latent.latent_sample, result, view.sample))
        by = "region" if choices.colour == "surfaces" and view.mode == "region" else choices.colour
        colours, legend = latent.point_colours(result, by, sample, view.colouring)
        if view.selection is not None:
            colours[:, 3] = np.where(view.selection, 255, 45)
        last = result.settings.dimensions - 1
        across, up = (min(usual if axis is None else axis, last) for usual, axis in enumerate(choices.axes))
        picked = {
            index: sample.latent[spot.point, [across, up]]
            for index, spot in view.spots.items()
            if spot.probability >= 0.5
        }
        return LatentPicture(result, sample, (across, up), colours, legend, picked)

    def _at_vertices(self, picture: LatentPicture, index: int) -> np.ndarray:
        placing = partial(explore.latent_at_vertices, picture.result, picture.sample, index)
        return self._latest[index].of(picture.sample, placing)[:, picture.axes]

    def area_shading(self, picture: LatentPicture) -> tuple[np.ndarray, Legend]:
        """Of the input that is marked in the tree or, if that is the baseline, of the last."""
        result = picture.result
        index = result.compared[-1] if self._view.chosen == result.baseline else self._view.chosen
        places = [self._at_vertices(picture, view) for view in range(len(result.shapes))]
        key = picture.sample, picture.axes, index
        return self._latest["area"].of(key, partial(area_shading, picture, places, index))

    def pick_at(self, picture: LatentPicture, place: np.ndarray) -> None:
        self._view.pick(*vertex_at(picture, self._at_vertices(picture, 0), place))
