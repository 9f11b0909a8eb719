"""What is measured on a match's regions: how much the shapes differ in each, and the volumes of the coarser parts."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from homolog.core.analysis.change.figures import LEAST_MATCHED
from homolog.core.analysis.change.movement import Movement
from homolog.core.anatomy.shape import Shape
from homolog.core.clustering.guide import Guide
from homolog.core.clustering.points import RegionMap
from homolog.core.geometry.isosurface import enclosed_voxels
from homolog.core.geometry.surface import Surface
from homolog.core.registration.correspondence import Correspondence

# A mesh is filled with points this far apart, as a share of the root of its area.
FILL_STEP = 1 / 60
MOST_INNER_POINTS = 30_000


def region_differences(
    correspondence: Correspondence, regions: list[RegionMap], moved: Sequence[Movement], baseline: int
) -> dict[int, float]:
    room = max(int(region_map.regions.max()) for region_map in regions) + 1
    whole, matched, squares = np.zeros((3, room))
    for index, surface in enumerate(correspondence.surfaces):
        if index != baseline:
            matches = correspondence.to_reference[index] if baseline == 0 else correspondence.between(index, baseline)
            areas = surface.vertex_areas * (matches.probability >= 0.5)
            whole += np.bincount(regions[index].regions, surface.vertex_areas, room)
            matched += np.bincount(regions[index].regions, areas, room)
            squares += np.bincount(regions[index].regions, areas * moved[index].change ** 2, room)
    differences = np.where(matched > LEAST_MATCHED * whole, np.sqrt(squares / np.maximum(matched, 1e-30)), np.nan)
    present = np.unique(np.concatenate([region_map.regions for region_map in regions]))
    ranked = present[np.argsort(-np.nan_to_num(differences[present], nan=np.inf), kind="stable")]
    return {int(region): float(differences[region]) for region in ranked}


def part_volumes(shapes: Sequence[Shape], regions: list[RegionMap], guide: Guide) -> dict[str, tuple[float, ...]]:
    """A place inside belongs to the part of the closest point of the surface.

    Where the atlas has placed each shape by itself, neither the other shapes nor the samples have a say.
    """
    names = guide.part_names or tuple(dict.fromkeys(guide.key.parts))
    parts = guide.parts or tuple(parts_of_regions(guide, names)[region_map.regions] for region_map in regions)
    pairs = zip(shapes, parts, strict=True)
    volumes = np.transpose([np.bincount(part, vertex_volumes(shape), len(names)) for shape, part in pairs])
    return {name: tuple(millilitres.tolist()) for name, millilitres in zip(names, volumes, strict=True)}


def parts_of_regions(guide: Guide, names: Sequence[str]) -> np.ndarray:
    """By a region's number, the index of its part's name."""
    return np.array([0, *map(names.index, guide.key.parts)])


def vertex_volumes(shape: Shape) -> np.ndarray:
    """The ml of the inside that is closest to each vertex, or NaN if it has no inside."""
    vertices = shape.surface.vertices
    if not shape.millilitres or not len(inner := _inner_points(shape)):
        return np.full(len(vertices), np.nan)
    return shape.millilitres * np.bincount(KDTree(vertices).query(inner)[1], minlength=len(vertices)) / len(inner)


def _inner_points(shape: Shape) -> np.ndarray:
    if shape.mask is not None:
        points = shape.mask.centres
    else:
        surface = shape.surface
        step = FILL_STEP * surface.size
        corner = surface.vertices.min(0)
        indexed = Surface((surface.vertices - corner) / step, surface.faces)
        points = corner + step * enclosed_voxels(indexed, tuple(indexed.vertices.max(0).astype(int) + 2))
    return points[:: len(points) // MOST_INNER_POINTS + 1]
