"""The points that a region model sees of shapes or of tables, and their features."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy import sparse

from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.table import Table
from homolog.core.clustering.guide import in_dimensions, make_guide
from homolog.core.clustering.models import MODELS
from homolog.core.clustering.points import WARP_DRAWS, RegionModel
from homolog.core.clustering.settings import ClusteringSettings
from homolog.core.clustering.start import principal_start
from homolog.core.geometry.search import farthest_points, walked
from homolog.core.geometry.surface import Surface, SurfacePoints, unit
from homolog.core.registration.cloud import interpolation_matrix
from homolog.core.registration.correspondence import Correspondence
from homolog.core.registration.maps import PairwiseRegistration

ALL_POINTS = 1200
FEWEST_POINTS = 300
NORMAL_WEIGHT = 0.3
DESCRIPTOR_WEIGHT = 0.2


def surface_model(
    shapes: Sequence[Shape], correspondence: Correspondence, descriptors: list[np.ndarray], settings: ClusteringSettings
) -> RegionModel:
    """On evenly spread points of each shape."""
    count = max(ALL_POINTS // len(correspondence.sites), FEWEST_POINTS)
    tied = MODELS[settings.model].anchored
    surfaces = correspondence.surfaces
    guided = MODELS[settings.model].guided
    sites = (
        [_fixed_sites(surface, count) for surface in surfaces]
        if guided
        else [points[:count] for points in correspondence.sites]
    )
    places = [_places(correspondence.template, registration) for registration in correspondence.registrations]
    columns = [np.c_[place, DESCRIPTOR_WEIGHT * values] for place, values in zip(places, descriptors, strict=True)]
    corners = [surface.nearest_corners(points) for surface, points in zip(surfaces, sites, strict=True)]
    if tied:
        features = list(map(Surface.interpolate, surfaces, columns, sites))
        # Features mean the same on every shape, so the points of all shapes vouch for a vertex.
        pooled = np.vstack([view[:, :6] for view in features])
        interpolation_matrices = [interpolation_matrix(place, pooled, 14) for place in places]
    else:
        features = list(map(Surface.interpolate, surfaces, descriptors, sites))
        interpolation_matrices = _apart(
            [
                interpolation_matrix(place, surface.interpolate(place, points), 6)
                for place, surface, points in zip(places, surfaces, sites, strict=True)
            ]
        )
    model = _model(features, corners, interpolation_matrices, settings, tied=tied, on_surfaces=True)
    if not guided:
        return model
    guide, chart = make_guide(shapes, correspondence, places, pooled, settings.detail)
    slides = tuple(_slides(correspondence, index) for index in range(len(surfaces)))
    return replace(model, guide=guide, first_latent=in_dimensions(chart, settings.dimensions, 0.0), slides=slides)


def _fixed_sites(surface: Surface, count: int) -> SurfacePoints:
    """Evenly spread, and the same whatever the seed, which would otherwise move every border a little."""
    pool = surface.random_points(8 * count, np.random.default_rng(0))
    normals = surface.interpolate(surface.vertex_normals, pool)
    return pool[farthest_points(np.c_[surface.positions(pool), 0.015 * surface.size * normals], count)]


def _slides(correspondence: Correspondence, index: int) -> np.ndarray:
    """(draws, vertices): the vertex whose region each takes under each posterior draw of the warp.

    The borders are the reference's, so that has no draws. A border that a draw moves one way makes each vertex take the
    region of one that lies the other way.
    """
    surface = correspondence.surfaces[index]
    if index == 0:
        return np.zeros((0, len(surface.vertices)), np.int32)
    matches = correspondence.to_reference[index]
    sources, rows = np.unique(correspondence.surfaces[0].nearest_corners(matches.points), return_inverse=True)
    offsets = correspondence.offsets(0, index, sources, np.arange(WARP_DRAWS)).astype(np.float32)
    held = matches.probability[:, None]
    targets = (surface.vertices - held * offsets[rows, draw] for draw in range(WARP_DRAWS))
    return np.array([walked(surface.vertices, surface.edge_use, target) for target in targets])


def table_model(tables: list[Table], settings: ClusteringSettings) -> RegionModel:
    """Tables share a map only if they have the same columns. Then they are standardised together."""
    tied = MODELS[settings.model].anchored and len(tables) > 1 and len({table.columns for table in tables}) == 1
    features = []
    for table in tables:
        basis = np.vstack([other.values for other in tables]) if tied else table.values
        spreads = basis.std(0)
        # A column that hardly varies, such as a pixel at an image's edge, is not blown up to count as much as any.
        spreads = np.maximum(spreads, np.ptp(basis, axis=0) / 6)
        features.append((table.values - basis.mean(0)) / np.where(spreads > 0, spreads, 1))
    rows = [np.arange(len(view)) for view in features]
    interpolation_matrices = _apart([sparse.eye_array(len(view), dtype=np.float32) for view in features])
    return _model(features, rows, interpolation_matrices, settings, tied=tied, on_surfaces=False)


def _places(template: Surface, registration: PairwiseRegistration | None) -> np.ndarray:
    """Each vertex's position and normal on the template, or beside it where it has no counterpart."""
    positions = template.vertices
    normals = unit(template.smooth(template.vertex_normals, min(len(template.vertices) // 400, 40)))
    if registration is not None:
        mapping = registration.to_template
        share = registration.to_template.probability[:, None]
        positions = share * template.positions(mapping.points) + (1 - share) * mapping.warped
        normals = template.interpolate(normals, mapping.points)
    spread = np.sqrt(template.vertex_areas @ ((template.vertices - template.centre) ** 2).mean(1) / template.area)
    return np.c_[(positions - template.centre) / spread, NORMAL_WEIGHT * normals]


def _apart(interpolation_matrices: list[sparse.csr_array]) -> list[sparse.csr_array]:
    """Interpolation matrices from each view's own points, widened to the pooled points."""
    whole = sparse.block_diag(interpolation_matrices, "csr")
    ends = np.cumsum([0, *(matrix.shape[0] for matrix in interpolation_matrices)])
    return [sparse.csr_array(whole[start:end]) for start, end in pairwise(ends)]


def _model(
    features: list[np.ndarray],
    vertices: list[np.ndarray],
    interpolation_matrices: list[sparse.csr_array],
    settings: ClusteringSettings,
    *,
    tied: bool,
    on_surfaces: bool,
) -> RegionModel:
    features = [MODELS[settings.model].features(view, settings.seed) for view in features]
    if tied:
        start = principal_start(np.vstack(features), settings.dimensions)
    else:
        start = np.vstack([principal_start(view, settings.dimensions) for view in features])
    features = [np.ascontiguousarray(view, float) for view in features]
    return RegionModel(tuple(features), tuple(vertices), tuple(interpolation_matrices), start, tied, on_surfaces)
