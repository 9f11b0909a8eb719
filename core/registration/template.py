"""The mean shape of a group, so that no one shape's peculiarities decide the matches."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from homolog.core.base.progress import Progress
from homolog.core.geometry.locator import Locator
from homolog.core.geometry.surface import Surface, SurfacePoints, dots
from homolog.core.geometry.transform import Similarity
from homolog.core.registration.cloud import NORMAL_WEIGHT, Cloud, interpolation_matrix
from homolog.core.registration.energy import LandmarkPairs
from homolog.core.registration.gp_warp import BRIEF, FULL
from homolog.core.registration.pair import MIRRORED, Pair
from homolog.core.registration.partial import SMALLEST_LOSS
from homolog.core.registration.prepared import Prepared

# How closely a landmark is honoured, at unit area.
LANDMARK_SIGMA = 0.004


class NoMean(Exception):
    """The shapes are poses of a jointed body, and an average of poses is no such body."""


@dataclass(frozen=True, eq=False)
class Member:
    """A shape to be matched. Landmarks are in its world frame.

    If it is `whole`, no missing part is looked for, and if it is `cut`, one is expected. Unless both of a pair are
    `sided`, which is to say that their sides are known, the mirror image is tried too. Two that are `upright`
    lie in heads that have been laid alike, which gives their pose. Any that is matched to an upright one is matched
    briefly, as a study has hundreds of such pairs.
    """

    prepared: Prepared
    in_scanner: bool
    landmarks: dict[str, np.ndarray]
    whole: bool = False
    cut: bool = False
    sided: bool = False
    route: str = "auto"
    upright: bool = False

    def marked(self, names: list[str]) -> Cloud:
        """The landmarks in the unit frame, with the normals of the surface beside them."""
        points = self.prepared.to_unit(np.array([self.landmarks[name] for name in names]))
        return Cloud(points, self.prepared.cloud_at(self.prepared.locate(Cloud(points, np.zeros_like(points)))).normals)

    def onto(self, fixed: Member, progress: Progress) -> Pair:
        names = sorted(self.landmarks.keys() & fixed.landmarks.keys())
        landmarks = LandmarkPairs(self.marked(names), fixed.marked(names), LANDMARK_SIGMA) if names else None
        return Pair(
            moving=self.prepared,
            fixed=fixed.prepared,
            in_scanner=self.in_scanner and fixed.in_scanner,
            landmarks=landmarks,
            progress=progress,
            whole_only=self.whole,
            cut=self.cut or fixed.cut,
            sided=self.sided and fixed.sided,
            route=self.route,
            known_turn=Similarity() if self.upright and fixed.upright else None,
            effort=BRIEF if fixed.upright else FULL,
        )


@dataclass(frozen=True, eq=False)
class _Likeness:
    """The seed's mesh laid over another shape, in the seed's unit frame, which is `size` millimetres of that shape.

    `beyond` is that shape's unmatched share, and `landmarks` are its own, as points of the seed's mesh.
    It is `mirrored` if the seed's mirror image would fit it better.
    """

    vertices: np.ndarray
    weights: np.ndarray
    size: float
    beyond: float
    landmarks: dict[str, SurfacePoints]
    mirrored: bool


def mean_template(members: list[Member], rng: np.random.Generator, progress: Progress) -> Member:
    """The mesh of a shape of middle size is warped onto every shape, and the results are averaged. Raises NoMean."""
    by_size = sorted(members, key=lambda member: member.prepared.world.area)
    middling = by_size[len(members) // 3 : len(members) - len(members) // 3]
    seed = min(middling, key=_defects)
    likenesses = _likenesses(seed, members, progress)
    other_hand = [member for member, likeness in zip(members, likenesses, strict=True) if likeness.mirrored]
    if 2 * len(other_hand) > len(members):
        seed = min(other_hand, key=_defects)
        likenesses = _likenesses(seed, members, progress)
    beyond = [likeness.beyond for likeness in likenesses]
    most_complete = members[int(np.argmax(beyond))]
    # A seed that lacks a part would leave the others no way to match that part among themselves.
    if np.max(beyond) > SMALLEST_LOSS and most_complete.prepared.world.area > seed.prepared.world.area:
        seed = most_complete
        likenesses = _likenesses(seed, members, progress)
    # The mean of left and right is neither, and both would fit it well enough to pass.
    likenesses = [likeness for likeness in likenesses if not likeness.mirrored]
    weights = np.array([likeness.weights for likeness in likenesses])
    mean = np.einsum("sv,svx->vx", weights / weights.sum(0), [likeness.vertices for likeness in likenesses])
    surface = Surface(np.mean([likeness.size for likeness in likenesses]) * mean, seed.prepared.surface.faces)
    marks: dict[str, list[np.ndarray]] = {}
    for likeness in likenesses:
        for name, point in likeness.landmarks.items():
            marks.setdefault(name, []).append(surface.positions(point)[0])
    landmarks = {name: np.mean(places, axis=0) for name, places in marks.items() if len(places) > 1}
    if seed.prepared.to_unit.mirrors:
        surface = Surface(surface.vertices, surface.faces[:, ::-1])
    return Member(Prepared(surface, rng), seed.in_scanner, landmarks, sided=all(member.sided for member in members))


def _defects(member: Member) -> int:
    """The mean inherits the seed's handles and holes. A closed surface without any has 2 V - F = 4."""
    return abs(2 * len(member.prepared.vertices) - len(member.prepared.world.faces) - 4)


def _likenesses(seed: Member, members: list[Member], progress: Progress) -> list[_Likeness]:
    return progress.map(lambda member: _likeness(seed, member, progress.inner()), members, "Averaging the shapes")


def _likeness(seed: Member, member: Member, progress: Progress) -> _Likeness:
    source = seed.prepared
    target = member.prepared
    warped = source.vertices
    pose = Similarity()
    weights = np.ones(len(source.vertices))
    beyond = 0.0
    mirrored = False
    if member is not seed:
        pair = seed.onto(member, progress)
        if (options := pair.options()).articulated:
            raise NoMean
        candidate = options.smooth[0].candidate
        mirrored = pair.mirror_odds(candidate) > MIRRORED
        fit = options.fits.get(candidate) or pair.fit(candidate)
        warped = source.basis.warp(source.vertices, fit.weights)
        pose = fit.pose
        weights = (
            interpolation_matrix(source.vertices.keys(), source.cloud[: fit.inliers.shape[1]].keys(), 20)
            @ fit.inliers[0]
        )
        beyond = float((fit.inliers[1] < 0.5).mean())
        # The rest of the way is along the normal only: moving to the closest points would fold the mesh.
        reached = pose.inverse()(target.cloud_at(target.locate(warped.moved(pose))).points)
        heights = source.surface.smooth(weights * dots(reached - warped.points, warped.normals), 1)
        warped = Cloud(warped.points + heights[:, None] * source.surface.smooth(warped.normals, 2), warped.normals)
    landmarks = {}
    if names := list(member.landmarks):
        marked = member.marked(names).moved(pose.inverse())
        laid = Locator(Surface(warped.points, source.surface.faces), warped.normals, NORMAL_WEIGHT / 2)
        points = laid.locate(marked.points, marked.normals)
        landmarks = {name: points[[row]] for row, name in enumerate(names)}
    return _Likeness(warped.points, weights, pose.scale * target.world.size, beyond, landmarks, mirrored)
