"""One structure's mean surface, and its vertices on every person."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

import numpy as np
from people import Person
from scipy import ndimage

from homolog.core.analysis.study.template_matches import BareSurface, match_subjects
from homolog.core.base.progress import Progress
from homolog.core.geometry.isosurface import enclosed_voxels, mask_surface
from homolog.core.geometry.surface import Surface
from homolog.core.geometry.transform import Similarity, kabsch
from homolog.core.registration.maps import SubjectMatch
from homolog.core.registration.template import mean_template

# For each round, the most surfaces that are averaged. The last takes all.
ROUNDS = (24, 48, 1000)
SEEDS = 6
# In mm.
VERTEX_SPACING = 1.1
VOXEL = 0.4
BLUR = 0.6
VERTICES = (500, 2000)


def surfaces_of(people: list[Person], kind: str) -> tuple[list[BareSurface], np.ndarray]:
    """With weights under which the two sources count alike. They take turns, so that the first few are of both."""
    found = [(person.source, surface) for person in people for surface in person.surfaces.get(kind, {}).values()]
    found.sort(key=lambda entry: entry[1].digest())
    counts = Counter(source for source, _ in found)
    ranks = [sum(source == earlier for earlier, _ in found[:row]) for row, (source, _) in enumerate(found)]
    found = [found[row] for row in np.argsort(ranks, kind="stable")]
    weights = np.array([1 / counts[source] for source, _ in found])
    return [surface for _, surface in found], weights / weights.sum()


def evenly_meshed(surface: Surface) -> Surface:
    """Smooth, in one piece and without folds, by Valette and Chassery's clustering."""
    import pyacvd

    corner = surface.vertices.min(0) - 3
    indexed = surface.with_vertices((surface.vertices - corner) / VOXEL)
    inside = np.zeros(indexed.vertices.max(0).astype(int) + 9, np.float32)
    inside[tuple(enclosed_voxels(indexed, inside.shape).T)] = 1
    shares = ndimage.gaussian_filter(inside, BLUR / VOXEL)
    pieces = ndimage.label(shares > 0.5)[0]
    largest = pieces == 1 + np.bincount(pieces.ravel())[1:].argmax()
    shares *= ndimage.binary_dilation(largest)
    affine = np.diag([VOXEL, VOXEL, VOXEL, 1.0])
    affine[:3, 3] = corner
    fine = mask_surface(shares, affine, surface.volume / VOXEL**3)
    clustering = pyacvd.Clustering(fine.to_pyvista())
    clustering.cluster(int(np.clip(fine.area / VERTEX_SPACING**2, *VERTICES)))
    mesh = clustering.create_mesh()
    even = Surface(mesh.points, mesh.regular_faces)
    return even if even.volume > 0 else Surface(even.vertices, even.faces[:, ::-1])


def as_template(surface: Surface) -> BareSurface:
    return BareSurface(surface.vertices, surface.faces, in_scanner=True, sided=True, upright=True)


def matches_of(surfaces: list[BareSurface], mean: Surface) -> list[SubjectMatch]:
    matches = match_subjects(surfaces, as_template(mean), None, None, Progress())
    assert not any(isinstance(match, str) for match in matches)
    return [match for match in matches if not isinstance(match, str)]


def averaged(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of (surfaces, n, 3), laid rigidly on their plain mean, which the differences of their poses would shrink."""
    plain = np.average(points, axis=0, weights=weights)
    aligned = [Similarity(*kabsch(placed, plain, np.ones(len(plain))))(placed) for placed in points]
    return np.average(aligned, axis=0, weights=weights)


def mean_surface(surfaces: list[BareSurface], weights: np.ndarray) -> Surface:
    seeds = surfaces[:SEEDS]
    members = [replace(seed.member(), whole=True) for seed in seeds]
    first = mean_template(members, np.random.default_rng(0), Progress()).prepared.world
    mean = first.with_vertices(first.vertices + np.mean([seed.surface().centre for seed in seeds], axis=0))
    for count in ROUNDS:
        mean = evenly_meshed(mean)
        points = np.array([match.points for match in matches_of(surfaces[:count], mean)])
        mean = mean.with_vertices(averaged(points, np.ones(count) if count < len(weights) else weights))
    return evenly_meshed(mean)
