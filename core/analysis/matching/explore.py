"""Questions about a match: where a point goes, what goes with it, and how two runs differ."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from homolog.core.analysis.matching.inputs import data_of
from homolog.core.analysis.matching.result import Match
from homolog.core.base.errors import InputError
from homolog.core.clustering.chain import Sample
from homolog.core.clustering.indices import partition_indices
from homolog.core.clustering.points import WARP_DRAWS
from homolog.core.geometry.surface import lengths
from homolog.core.registration.uncertainty import DRAWS

# How far from a surface its match still says where things lie, as a share of the root of its area.
MATCH_REACH = 0.3


@dataclass(frozen=True, eq=False)
class Spot:
    """A picked point, or its counterpart, on one view. `point` is the closest of the model's pooled points.

    For shapes, `position` and the posterior `draws` (n, 3) are in the shape's world, and `radius` is in mm.
    """

    vertex: int
    point: int
    position: np.ndarray
    draws: np.ndarray
    radius: float = 0.0
    probability: float = 1.0

    def at(self, sample: int | None) -> np.ndarray:
        """Under the same draw of the warp as the regions' borders in that sample."""
        return self.position if sample is None else self.draws[sample % WARP_DRAWS % len(self.draws)]


def pick(result: Match, view: int, vertex: int) -> dict[int, Spot]:
    """The spot on each view, the picked one first. A table's row has no counterparts."""
    first_points = np.searchsorted(result.clustering.model.owners, range(len(result.views)))
    if result.correspondence is None:
        return {view: Spot(vertex, first_points[view] + vertex, np.zeros(3), np.zeros((1, 3)))}

    def closest_point(index: int, position: np.ndarray) -> int:
        places = result.alignment.surfaces[index].vertices[result.clustering.model.vertices[index]]
        return int(first_points[index] + lengths(places - position).argmin())

    position = result.correspondence.surfaces[view].vertices[vertex]
    spots = {view: Spot(vertex, closest_point(view, position), position, position[None])}
    for index, surface in enumerate(result.correspondence.surfaces):
        if index != view:
            matches = result.correspondence.between(view, index, np.array([vertex]))
            corner = int(surface.nearest_corners(matches.points)[0])
            there = matches.positions[0]
            draws = result.correspondence.draws(view, index, vertex, np.arange(DRAWS))
            spots[index] = Spot(
                corner, closest_point(index, there), there, draws, matches.radius[0], matches.probability[0]
            )
    return spots


def vertex_of_point(result: Match, point: int) -> tuple[int, int]:
    """The view and vertex at which one of the pooled points stands."""
    return int(result.clustering.model.owners[point]), int(np.concatenate(result.clustering.model.vertices)[point])


def heart_of_region(result: Match, region: int) -> tuple[int, int] | None:
    """A vertex in the middle of a region, on the first view that has it."""
    for view, summary in enumerate(result.regions):
        if len(members := np.flatnonzero(summary.regions == region)):
            places = (
                result.correspondence.surfaces[view].vertices[members]
                if result.correspondence
                else result.clustering.model.features[view][members]
            )
            return view, int(members[lengths(places - places.mean(0)).argmin()])
    return None


def volume_series(result: Match) -> tuple[np.ndarray, np.ndarray, float]:
    """Times in order, volumes in ml, and one scan's 95% margin or 0. Empty without three closed visits."""
    if result.change.series is None and result.change.volume_rate is None:
        return np.zeros(0), np.zeros(0), 0.0
    order = np.argsort(result.times)
    volumes = np.array([figures.volume for figures in result.change.figures])
    return np.array(result.times)[order], volumes[order], result.change.scan_margin


def latent_at_vertices(result: Match, sample: Sample, view: int) -> np.ndarray:
    """(vertices, axes). Only points of a vertex's own region count, as its neighbours may lie across the chart."""
    weights = result.clustering.model.interpolation_matrices[view].tocoo()
    regions = result.clustering.model.regions(sample, view)
    shares = weights.data * np.where(sample.regions[weights.col] == regions[weights.row], 1, 1e-6)
    sums = [np.bincount(weights.row, shares * axis[weights.col]) for axis in sample.latent.T]
    return np.transpose(sums / np.bincount(weights.row, shares))


def on_vertices(result: Match, values: np.ndarray) -> list[np.ndarray]:
    """Values at the pooled points, carried to each view's vertices."""
    return [matrix @ values.astype(np.float32) for matrix in result.clustering.model.interpolation_matrices]


def shares_region(result: Match, point: int) -> np.ndarray:
    """For each pooled point, the share of the samples in which it has the region of `point`."""
    return np.mean([sample.regions == sample.regions[point] for sample in result.samples], axis=0)


def points_near(result: Match, view: int, vertex: int, reach: float) -> np.ndarray:
    """Which pooled points lie under a brush, of `reach` times the shape's size, or at its counterparts."""
    under_brush = []
    for index, surface in enumerate(result.alignment.surfaces):
        rows = np.array([vertex])
        centre = surface.vertices[rows] if index == view else result.alignment.between(view, index, rows).positions
        points = surface.vertices[result.clustering.model.vertices[index]]
        under_brush.append(lengths(points - centre) < reach * surface.size)
    return np.concatenate(under_brush)


def mixture_density(sample: Sample, axes: tuple[int, int], xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    """(xs, ys): the density of the sample's Gaussians on two latent axes."""
    grid = np.stack(np.meshgrid(xs, ys, indexing="ij"), -1)
    density = np.zeros((len(xs), len(ys)))
    for share, mean, covariance in sample.clusters(axes).values():
        squares = (((grid - mean) @ np.linalg.inv(covariance)) * (grid - mean)).sum(-1)
        density += share * np.exp(-squares / 2) / (2 * np.pi * np.sqrt(np.linalg.det(covariance)))
    return density


def carry(result: Match, name: str, index: int) -> tuple[np.ndarray, np.ndarray]:
    """One of the reference's own arrays on another shape's vertices, over the posterior draws of the warp.

    Labels come as the most probable one with its probability, and scalars as their mean with its standard deviation.
    """
    reference = result.shapes[0].surface
    values = result.shapes[0].arrays[name]
    labelled = values.dtype.kind in "iub"
    count = len(result.shapes[index].surface.vertices)
    if index == 0:
        return values, np.full(count, float(labelled))
    mapping = result.alignment.to_reference[index]
    tree = KDTree(reference.vertices)
    drawn = np.empty((count, DRAWS // 3), values.dtype)
    for rows in np.array_split(np.arange(count), count // 20_000 + 1):
        offsets = result.alignment.offsets(index, 0, rows, np.arange(drawn.shape[1]))
        drawn[rows] = values[tree.query(mapping.positions[rows, None] + offsets)[1]]
    if not labelled:
        return reference.interpolate(values, mapping.points), drawn.std(1)
    support = np.transpose([(drawn == drawn[:, [draw]]).mean(1) for draw in range(drawn.shape[1])])
    return drawn[np.arange(count), support.argmax(1)], support.max(1) * mapping.probability


def compare(first: Match, second: Match) -> list[str]:
    """In words, how two runs differ on the shapes that they have in common."""
    if not (first.shapes and second.shapes):
        raise InputError("comparison", "a run of tables has no surfaces to show", "Compare two runs of shapes")
    lines = []
    for here, shape in enumerate(first.shapes):
        for there, other in enumerate(second.shapes):
            if np.array_equal(shape.surface.vertices, other.surface.vertices):
                index = partition_indices(first.regions[here].regions, second.regions[there].regions)["adjusted Rand"]
                lines.append(f"{shape.name}: the regions agree at an adjusted Rand index of {index:.2f}.")
                if here and np.array_equal(first.shapes[0].surface.vertices, second.shapes[0].surface.vertices):
                    first_matches = first.alignment.to_reference[here]
                    second_matches = second.alignment.to_reference[there]
                    gaps = lengths(first_matches.positions - second_matches.positions)
                    within = (gaps <= first_matches.radius).mean()
                    lines[-1] += f" The matches lie {gaps.mean():.2f} mm apart, {within:.0%} within their radius."
                break
    return lines or ["The two runs have no shape in common."]


def with_styles_of(result: Match, earlier: Match) -> Match:
    """With the names and colours that the user gave in an earlier run, each on the region that best takes its place."""
    if result.clustering.model is earlier.clustering.model:
        return result.continuing(earlier)
    styles = {
        region: style for (chain, region), style in earlier.labels.styles.items() if chain == earlier.labels.chain
    }
    overlaps: Counter[tuple[int, int]] = Counter()
    for view, before in zip(earlier.views, earlier.regions, strict=True) if styles else ():
        for other, now in zip(result.views, result.regions, strict=True):
            if data_of(view) is data_of(other):
                overlaps.update(zip(before.regions.tolist(), now.regions.tolist(), strict=True))
    labels = result.labels
    for (old, new), _ in overlaps.most_common():
        if old in styles and (labels.chain, new) not in labels.styles:
            labels = labels.restyled(new, styles.pop(old))
    return result.relabelled(labels) if labels.styles else result


def counterpart(result: Match, view: int, other: int, point: np.ndarray) -> np.ndarray:
    """Where any place in one shape's world lies in another's: by the match near the surface, and rigidly far off."""
    surface = result.shapes[view].surface
    distances = lengths(surface.vertices - point)
    vertex = distances.argmin()
    rigid = result.movements[other].pose.inverse().after(result.movements[view].pose)
    matched = result.alignment.between(view, other, np.array([vertex]))
    hold = matched.probability[0] * np.exp(-((distances[vertex] / (MATCH_REACH * surface.size)) ** 2))
    return rigid(point) + hold * (matched.positions[0] - rigid(surface.vertices[vertex]))


def peak_of_change(result: Match, index: int) -> np.ndarray:
    """Where the last shape has moved most, in the world of one of the shapes."""
    last = result.compared[-1]
    surface = result.shapes[last].surface
    matched = result.alignment.to_reference[last].probability
    peak = surface.vertices[np.abs(surface.smooth(result.movements[last].change * matched, 4)).argmax()]
    return peak if index == last else counterpart(result, last, index, peak)
