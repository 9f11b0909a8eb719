"""A structure that has lost a whole part, as after a resection. A warp would stretch what is left over the whole."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from homolog.core.anatomy.layout import Layout, lay_out
from homolog.core.anatomy.names import recognised
from homolog.core.anatomy.shape import Shape
from homolog.core.geometry.surface import Surface, dots

# A place is lost if the label lies further off than this, in mm. Two sides and even a severe thinning stay closer.
LOST = 5.0
# A remnant lacks at least the first share of the fuller shape's surface, which lacks at most the second of its own.
LOST_SHARES = (0.2, 0.1)
MOST_VOLUME = 0.7
# A segment is gone if this much of it is lost.
GONE = 0.7


@dataclass(frozen=True, eq=False)
class Remnant:
    """The `regions` (vertices,) and their `names` as the fuller shape has them, and the parts that it `lacks`.

    `laid` is the surface of that `fuller` shape, in the remnant's world.
    """

    regions: np.ndarray
    names: tuple[str, ...]
    lacks: tuple[str, ...]
    fuller: Shape
    laid: Surface


def remnant_of(shape: Shape, fuller: Shape, laid: Surface) -> Remnant | None:
    """`laid` is the fuller shape's surface, as the heads lay it in this one's world.

    A small ventricle lies far from a large one's walls and still lacks nothing.
    """
    if recognised(shape.structure) == "ventricle" or shape.mask is None:
        return None
    if (shape.millilitres or 0) > MOST_VOLUME * (fuller.millilitres or 0):
        return None
    lost = shape.mask.distances(laid.vertices) > LOST
    closest = KDTree(laid.vertices).query(shape.surface.vertices)[1]
    beyond = np.average(offsets(shape.surface, laid) > LOST, weights=shape.surface.vertex_areas)
    if np.average(lost, weights=laid.vertex_areas) < LOST_SHARES[0] or beyond > LOST_SHARES[1]:
        return None
    layout = lay_out(fuller)
    lacks = _lost_stretches(layout, lost, laid.vertex_areas)
    kept, regions = np.unique(layout.regions[closest], return_inverse=True)
    return Remnant(regions, tuple(layout.key.names[region] for region in kept), lacks, fuller, laid)


def _lost_stretches(layout: Layout, lost: np.ndarray, areas: np.ndarray) -> tuple[str, ...]:
    """Along the long axis: a part such as the body if it is gone, and otherwise those of its segments that are."""
    parts = np.array(layout.key.parts)[layout.regions]
    segments = np.array([name.split(", ")[0] for name in layout.key.names])[layout.regions]
    in_order = dict.fromkeys(name.split(", ")[0] for name in layout.key.names)
    shares = {name: np.average(lost[segments == name], weights=areas[segments == name]) for name in in_order}
    gone = [name for name, share in shares.items() if share > GONE]
    stretches = []
    for name in gone:
        part = parts[segments == name][0]
        stretches.append(str(part) if np.isin(segments[parts == part], gone).all() else name)
    return tuple(dict.fromkeys(stretches)) or (f"{max(shares, key=shares.__getitem__)} in part",)


def offsets(surface: Surface, other: Surface) -> np.ndarray:
    """How far each vertex lies outward of the closest place on the other surface."""
    distances, closest = KDTree(other.vertices).query(surface.vertices)
    normals = other.smooth(other.vertex_normals, 2)[closest]
    return distances * np.sign(dots(surface.vertices - other.vertices[closest], normals))
