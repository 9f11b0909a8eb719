"""The prior of the guided model: a layout on one shape, carried by the matches to the points of all."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.special import softmax

from homolog.core.anatomy.layout import CHART, EXTRA_PART, RegionKey, lay_out, pieces_of
from homolog.core.anatomy.shape import Shape
from homolog.core.base.results import Result
from homolog.core.clustering.atlas_layout import layouts_from_atlas
from homolog.core.registration.correspondence import Correspondence

# How far a region's prior reaches beyond its border, in units of the template's spread.
SOFTNESS = 0.06
# A connected part without a counterpart enters its shape's extra region from this share of its shape's area.
SMALLEST_EXTRA = 0.04
# Where another shape has a part of this share more, the one that is laid out is not taken to be the whole structure.
INCOMPLETE = 0.15
MOST_EXTRAS = 5
NEGLIGIBLE = 1e-4
EXTRA_SIZE = np.array([1.3, 1.0])


@dataclass(frozen=True, eq=False, repr=False)
class Guide(Result):
    """`chances` (points, regions) are the prior probabilities of the pooled points' labels.

    On the atlas, each shape's vertices have their `parts` by that shape alone, as indices into the `part_names`.
    """

    key: RegionKey
    chances: np.ndarray
    parts: tuple[np.ndarray, ...] = ()
    part_names: tuple[str, ...] = ()


def in_dimensions(values: np.ndarray, size: int, filler: float) -> np.ndarray:
    """Values on the chart's two axes, for a latent space with more or fewer."""
    return np.c_[values, np.full((len(values), size), filler)][:, :size].copy()


def make_guide(
    shapes: Sequence[Shape], correspondence: Correspondence, places: list[np.ndarray], points: np.ndarray, detail: float
) -> tuple[Guide, np.ndarray]:
    """The guide, and each point's first place on the chart.

    `places` are each shape's vertices, and `points` the pooled points, as position and normal on the template.
    """
    # A structure that the field of view cuts has lost its landmarks.
    model = next((index for index, shape in enumerate(shapes) if not shape.is_cut), 0)
    extras = _extras(correspondence, model)
    whole = not shapes[model].is_cut and all(share < INCOMPLETE for share, _, _ in extras)
    layouts = layouts_from_atlas(shapes, correspondence, detail) if whole else []
    layout, *alone = layouts or [lay_out(shapes[model], detail, whole=whole, articulated=correspondence.articulated)]

    key = layout.key
    members = [places[model][layout.regions == region] for region in range(len(key.names))]
    charts = [layout.chart[layout.regions == region] for region in range(len(key.names))]
    for number, (_, index, vertices) in enumerate(extras):
        # They have a row of their own, above the chart.
        centre = np.array([(number - (len(extras) - 1) / 2) * EXTRA_SIZE[0], CHART[1] + EXTRA_SIZE[1] / 2])
        key = key.with_extra(f"{EXTRA_PART}input {index + 1}", centre, EXTRA_SIZE)
        members.append(places[index][vertices])
        charts.append(np.tile(centre, (len(vertices), 1)))
    closest = [KDTree(region_places).query(points) for region_places in members]
    distances = np.transpose([distance for distance, _ in closest])
    starts = np.array([chart[nearest] for chart, (_, nearest) in zip(charts, closest, strict=True)])
    chances = softmax(-((distances / SOFTNESS) ** 2) / 2, axis=1)
    chances[chances < NEGLIGIBLE] = 0
    names = tuple(dict.fromkeys(part for one in alone for part in one.key.parts))
    parts = tuple(np.array([*map(names.index, one.key.parts)], np.uint8)[one.regions] for one in alone)
    return Guide(key, chances.astype(np.float32), parts, names), starts[distances.argmin(1), np.arange(len(points))]


def _extras(correspondence: Correspondence, model: int) -> list[tuple[float, int, np.ndarray]]:
    """What each shape has and that of the layout lacks, as its largest piece's share, the shape and the vertices."""
    extras = []
    for index, surface in enumerate(correspondence.surfaces):
        if index != model:
            matches = correspondence.to_reference[index] if model == 0 else correspondence.between(index, model)
            unmatched = matches.probability < 0.5
            pieces = pieces_of(surface, unmatched)
            shares = np.bincount(pieces, surface.vertex_areas * unmatched) / surface.area
            if (large := shares >= SMALLEST_EXTRA).any():
                extras.append((float(shares.max()), index, np.flatnonzero(large[pieces])))
    return sorted(extras, key=lambda extra: -extra[0])[:MOST_EXTRAS]
