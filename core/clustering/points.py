"""The region model of a run: its points and their features, and the way back from points to vertices."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from homolog.core.anatomy.table import Table
from homolog.core.clustering.chain import Chain, Sample
from homolog.core.clustering.models import MODELS
from homolog.core.clustering.problem import Problem
from homolog.core.clustering.settings import ClusteringSettings
from homolog.core.clustering.start import principal_start
from homolog.core.clustering.state import Sampler
from homolog.core.geometry.surface import Surface, unit
from homolog.core.registration.cloud import interpolation_matrix
from homolog.core.registration.correspondence import Correspondence
from homolog.core.registration.maps import PairwiseRegistration
from homolog.core.results import Result

ALL_POINTS = 1200
FEWEST_POINTS = 300
NORMAL_WEIGHT = 0.3
DESCRIPTOR_WEIGHT = 0.2
SMALLEST_REGION = 0.006


@dataclass(frozen=True, eq=False, repr=False)
class RegionMap(Result):
    """Per vertex, or per row of a table: the most probable region and its probability."""

    regions: np.ndarray
    probability: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class RegionModel(Result):
    """`features` are per view. Each point stands at one of `vertices`.

    `interpolation_matrices` lead from the pooled points to the vertices of each view.

    `tied` says that the views' columns mean the same, so that they share a map.
    """

    features: tuple[np.ndarray, ...]
    vertices: tuple[np.ndarray, ...]
    interpolation_matrices: tuple[sparse.csr_array, ...]
    first_latent: np.ndarray
    tied: bool
    on_surfaces: bool
    _summaries: WeakKeyDictionary[Chain, list[RegionMap]] = field(
        default_factory=WeakKeyDictionary, init=False, repr=False
    )

    @property
    def owners(self) -> np.ndarray:
        """The view of each pooled point."""
        return np.repeat(np.arange(len(self.features)), [len(view) for view in self.features])

    @property
    def smallest_region(self) -> int:
        return max(round(SMALLEST_REGION * len(self.first_latent)), 3) if self.on_surfaces else 1

    def sampler(self, settings: ClusteringSettings, times: Sequence[float]) -> Sampler:
        """`times` are those of the visits, if the views are visits."""
        problem = Problem(
            views=list(self.features),
            first_latent=self.first_latent,
            tied=self.tied,
            on_surfaces=self.on_surfaces,
            times=times,
            detail=settings.detail,
            penalty=settings.penalty,
        )
        return MODELS[settings.model].sampler(problem)

    def regions(self, sample: Sample, view: int) -> np.ndarray:
        """Each vertex takes the region that has most weight among the points around it."""
        present, members = np.unique(sample.regions, return_inverse=True)
        votes = np.eye(len(present), dtype=np.float32)[members] * np.where(present > 0, 1, 1e-6).astype(np.float32)
        votes[:, np.bincount(members, sample.regions > 0).argmax()] += 1e-5
        return present[(self.interpolation_matrices[view] @ votes).argmax(1)]

    def summary(self, chain: Chain) -> list[RegionMap]:
        if chain not in self._summaries:
            self._summaries[chain] = [self._summary(chain.samples, view) for view in range(len(self.features))]
        return self._summaries[chain]

    def _summary(self, samples: tuple[Sample, ...], view: int) -> RegionMap:
        present = np.unique([sample.regions for sample in samples])
        rows = np.arange(self.interpolation_matrices[view].shape[0])
        counts = np.zeros((len(rows), len(present)), np.uint16)
        for sample in samples:
            counts[rows, np.searchsorted(present, self.regions(sample, view))] += 1
        return RegionMap(present[counts.argmax(1)], counts.max(1) / len(samples))


def surface_model(
    correspondence: Correspondence, descriptors: list[np.ndarray], settings: ClusteringSettings
) -> RegionModel:
    """On the leading ones of the correspondence's evenly spread sites."""
    count = max(ALL_POINTS // len(correspondence.sites), FEWEST_POINTS)
    tied = MODELS[settings.model].anchored
    surfaces = correspondence.surfaces
    sites = [points[:count] for points in correspondence.sites]
    places = [_places(correspondence.template, registration) for registration in correspondence.registrations]
    columns = [np.c_[place, DESCRIPTOR_WEIGHT * own] for place, own in zip(places, descriptors, strict=True)]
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
    return _model(features, corners, interpolation_matrices, settings, tied=tied, on_surfaces=True)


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
        found = registration.to_template
        share = registration.to_template.probability[:, None]
        positions = share * template.positions(found.points) + (1 - share) * found.warped
        normals = template.interpolate(normals, found.points)
    spread = np.sqrt(template.vertex_areas @ ((template.vertices - template.centre) ** 2).mean(1) / template.area)
    return np.c_[(positions - template.centre) / spread, NORMAL_WEIGHT * normals]


def _apart(interpolation_matrices: list[sparse.csr_array]) -> list[sparse.csr_array]:
    """Interpolation matrices from each view's own points, widened to the pooled points."""
    whole = sparse.block_diag(interpolation_matrices, "csr")
    ends = np.cumsum([0, *(own.shape[0] for own in interpolation_matrices)])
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
