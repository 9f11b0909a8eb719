"""Shapes matched through one template: the reference for a pair or for bent shapes, or else their mean."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from homolog.core.base.caching import cached_property
from homolog.core.base.errors import expect_index
from homolog.core.base.progress import Progress
from homolog.core.base.results import Result
from homolog.core.geometry.locator import Locator
from homolog.core.geometry.surface import Surface, SurfacePoints, unit
from homolog.core.geometry.transform import Similarity
from homolog.core.registration.cloud import NORMAL_WEIGHT
from homolog.core.registration.maps import CorrespondenceMap, PairwiseRegistration
from homolog.core.registration.template import Member, NoMean, mean_template


@dataclass(frozen=True, eq=False, repr=False)
class Matches(Result):
    """Counterparts on a target: as `points` of it and as `positions` (n, 3) in its world millimetres.

    The true counterpart lies within `radius` (n,) mm with probability 0.9, and exists with `probability` (n,).
    """

    points: SurfacePoints
    positions: np.ndarray
    radius: np.ndarray
    probability: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class Correspondence(Result):
    """The first surface is the reference. A shape's registration is None if it is the template.

    `sites` are evenly spread points of each surface, and `streams_used` counts the seed's random streams that went into
    this. With them a clustering can follow at any time. A project of format 1 has no sites.
    """

    surfaces: tuple[Surface, ...]
    template: Surface
    registrations: tuple[PairwiseRegistration | None, ...]
    sites: tuple[SurfacePoints, ...] = ()
    streams_used: int = 0
    _locators: dict[int, Locator] = field(default_factory=dict, init=False, repr=False)

    @property
    def articulated(self) -> bool:
        return any(registration.route == "articulated" for registration in filter(None, self.registrations))

    def pose(self, source: int, target: int = 0) -> Similarity:
        """The rigid motion, without scale, that lays one shape on another."""
        there, back = (
            Similarity() if registration is None else registration.pose
            for registration in (self.registrations[source], self.registrations[target])
        )
        return back.inverse().after(there)

    def between(self, source: int, target: int, vertices: np.ndarray | None = None) -> Matches:
        """Counterparts of the `vertices` of one shape, by default all, on a different shape."""
        expect_index("source", source, len(self.surfaces))
        expect_index("target", target, len(self.surfaces))
        rows = slice(None) if vertices is None else vertices
        first, *second = self._legs(source, target)
        points = first.points[rows]
        radius = first.radius[rows]
        probability = first.probability[rows]
        surface = self.surfaces[target]
        for leg in second:
            radius = np.hypot(radius * surface.size / self.template.size, self.template.interpolate(leg.radius, points))
            probability = probability * self.template.interpolate(leg.probability, points)
            corners = leg.points[self.template.faces[points.faces].ravel()]
            places_and_normals = np.c_[surface.positions(corners), surface.interpolate(surface.vertex_normals, corners)]
            places_and_normals = np.einsum("nc,ncx->nx", points.weights, places_and_normals.reshape(-1, 3, 6))
            points = self.locate(target, places_and_normals[:, :3], unit(places_and_normals[:, 3:]))
        return Matches(points, surface.positions(points), radius, np.clip(probability, 0, 1))

    def offsets(self, source: int, target: int, vertices: np.ndarray, draws: np.ndarray) -> np.ndarray:
        """(vertices, draws, 3): how far these posterior draws move each counterpart, in the target's world."""
        first, *second = self._legs(source, target)
        offsets = first.offsets(vertices, draws)
        registration = self.registrations[target]
        if second and registration is not None:
            offsets = registration.pose.inverse().rotate(offsets) * self.surfaces[target].size / self.template.size
            offsets += registration.from_template.offsets(self.template.nearest_corners(first.points[vertices]), draws)
        return offsets

    def draws(self, source: int, target: int, vertex: int, draws: np.ndarray) -> np.ndarray:
        """(draws, 3): the points of the target that these posterior draws give one vertex."""
        return self.surfaces[target].positions(self.drawn_points(source, target, np.array([vertex]), draws))

    def drawn_points(self, source: int, target: int, vertices: np.ndarray, draws: np.ndarray) -> SurfacePoints:
        """Each vertex's counterparts in turn, one for each draw."""
        surface = self.surfaces[target]
        mean = self.between(source, target, vertices)
        normals = surface.interpolate(surface.vertex_normals, mean.points).repeat(len(draws), axis=0)
        positions = mean.positions[:, None] + self.offsets(source, target, vertices, draws)
        return self.locate(target, positions.reshape(-1, 3), normals)

    @cached_property
    def to_reference(self) -> tuple[Matches, ...]:
        """For each shape. The reference matches itself, with the uncertainty of its matches on the others."""
        reference = self.surfaces[0]
        others = range(1, len(self.surfaces))
        outward = [self.between(0, other) for other in others]
        # Each vertex is a corner of the first triangle that uses it.
        places = np.unique(reference.faces, return_index=True)[1]
        at_vertices = SurfacePoints(places // 3, np.eye(3)[places % 3])
        radius = np.sqrt(np.mean([mapping.radius**2 for mapping in outward], axis=0))
        probability = np.mean([mapping.probability for mapping in outward], axis=0)
        itself = Matches(at_vertices, reference.vertices, radius, probability)
        return itself, *(self.between(other, 0) for other in others)

    def locate(self, shape: int, positions: np.ndarray, normals: np.ndarray) -> SurfacePoints:
        if shape not in self._locators:
            surface = self.surfaces[shape]
            self._locators[shape] = Locator(surface, surface.vertex_normals, NORMAL_WEIGHT / 4 * surface.size)
        return self._locators[shape].locate(positions, normals)

    def _legs(self, source: int, target: int) -> list[CorrespondenceMap]:
        there = self.registrations[source]
        back = self.registrations[target]
        return ([there.to_template] if there else []) + ([back.from_template] if back else [])


def register_members(
    members: list[Member], chosen_poses: list[int | None], rng: np.random.Generator, progress: Progress
) -> tuple[Surface, tuple[PairwiseRegistration | None, ...]]:
    """The template, and each member's registration to it."""
    reference = members[0]
    if len(members) == 2:
        return reference.prepared.world, (None, members[1].onto(reference, progress).register(rng, chosen_poses[1]))
    try:
        template = mean_template(members, rng, progress.between(0, 0.35))
    except NoMean:
        template = reference
    streams = rng.spawn(len(members))

    def registered(index: int) -> PairwiseRegistration | None:
        if members[index] is template:
            return None
        return members[index].onto(template, progress.inner()).register(streams[index], chosen_poses[index])

    registrations = progress.between(0.35, 1).map(registered, range(len(members)), "Matching each shape")
    return template.prepared.world, tuple(registrations)
