"""The other labels of a structure's volume: whether two heads are one person's, and on which side a structure lies."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from homolog.core.anatomy.names import Side
from homolog.core.base.caching import cached_property
from homolog.core.base.results import Result
from homolog.core.geometry.surface import Surface, lengths
from homolog.core.geometry.transform import MIRROR, Similarity, kabsch, robust_kabsch

FEWEST_LABELS = 8
# The labels' centroids must spread this far, as an RMS in mm, to count as a head and not one neighbourhood.
SMALLEST_HEAD = 20.0
# The median gap between aligned centroids, as a share of their spread. Rescans have 0.02 to 0.03, and two people
# 0.035 to 0.15. Beyond the second limit, like numbers do not name like structures.
ONE_PERSON = 0.035
ONE_NUMBERING = 0.25
# The same gap between a head and its mirror image is up to 0.11, and for one hemisphere over 0.2.
SYMMETRIC = 0.15
# In the search for a label's twin, a factor of e in volume counts as this many mm.
VOLUME_MILLIMETRES = 8.0
# A structure is of one side if this much of its surface lies there.
ONE_SIDED = 0.85
# Within its head, a structure is turned by less than this from person to person.
UPRIGHT_DEGREES = 35


@dataclass(frozen=True, eq=False, repr=False)
class Head(Result):
    """The other labels (n,) of a structure's volume, with their centroids (n, 3) and volumes in mm³.

    `structure_labels` are those of the structure itself.
    """

    labels: np.ndarray
    centroids: np.ndarray
    volumes: np.ndarray
    structure_labels: tuple[int, ...] = ()

    @property
    def weights(self) -> np.ndarray:
        """A small label's centroid is noisy, and a huge one's is no surer than a large one's."""
        return np.sqrt(np.minimum(self.volumes, 10_000))

    @cached_property
    def reflection(self) -> Similarity | None:
        """In its plane of symmetry, if it has one."""
        if _spread(self.centroids) < SMALLEST_HEAD:
            return None
        reflection, gap = _reflection(self)
        return None if gap > SYMMETRIC or reflection.degrees_from(MIRROR) > 90 else reflection


@dataclass(frozen=True, eq=False)
class HeadFit:
    """`pose` lays one head rigidly on another. `gap` is what is left if it may also grow, over the head's spread.

    `labels` are those of the two structures. The moving head has `size` times the volume of the other.
    """

    pose: Similarity
    gap: float
    labels: tuple[set[int], set[int]]
    size: float

    @property
    def one_person(self) -> bool:
        return self.gap < ONE_PERSON

    @property
    def one_numbering(self) -> bool:
        return self.gap < ONE_NUMBERING

    @property
    def two_people(self) -> bool:
        return self.one_numbering and not self.one_person

    @property
    def other_structure(self) -> bool:
        return all(self.labels) and self.labels[0].isdisjoint(self.labels[1])

    def confirms(self, pose: Similarity) -> bool:
        """Whether the structures have one label, and `pose` lays one on the other as the heads lie."""
        same = bool(self.labels[0]) and self.labels[0] == self.labels[1]
        return self.one_numbering and same and not pose.mirrors and pose.degrees_from(self.pose) < UPRIGHT_DEGREES


def _spread(centroids: np.ndarray) -> float:
    """In mm, and 0 for too few labels."""
    return float(np.sqrt(centroids.var(0).sum())) if len(centroids) >= FEWEST_LABELS else 0.0


def fit_heads(moving: Head | None, fixed: Head | None) -> HeadFit | None:
    """None unless both volumes label a head."""
    if moving is None or fixed is None:
        return None
    _, here, there = np.intersect1d(moving.labels, fixed.labels, return_indices=True)
    source = moving.centroids[here]
    target = fixed.centroids[there]
    weights = fixed.weights[there]
    if min(_spread(source), _spread(target)) < SMALLEST_HEAD:
        return None
    grown = robust_kabsch(source, target, weights, scaled=True)
    gap = np.median(lengths(grown(source) - target)) / _spread(target)
    rigid = robust_kabsch(source, target, weights)
    structures = set(moving.structure_labels), set(fixed.structure_labels)
    return HeadFit(rigid, float(gap), structures, grown.scale**-3)


def side_in_head(surface: Surface, head: Head) -> Side | None:
    """The side of the head's plane of symmetry on which a structure lies, in RAS. None in the midline, or in doubt."""
    if (reflection := head.reflection) is None:
        return None
    rightward = (surface.vertices - reflection(surface.vertices))[:, 0] > 0
    share = np.average(rightward, weights=surface.vertex_areas)
    if max(share, 1 - share) < ONE_SIDED:
        return None
    return "right" if share > 0.5 else "left"


def _reflection(head: Head) -> tuple[Similarity, float]:
    """The reflection that lays each label on its twin, by iterated closest points, and the gap that it leaves."""
    centroids = head.centroids
    weights = head.weights
    middle = np.average(centroids[:, 0], weights=weights)
    reflection = Similarity(MIRROR.rotation, np.array([2 * middle, 0, 0]))
    logs = VOLUME_MILLIMETRES * np.log(head.volumes)
    twins_of = KDTree(np.c_[centroids, logs])
    for _ in range(10):
        gaps, twins = twins_of.query(np.c_[reflection(centroids), logs])
        trust = weights / (1 + gaps**2 / (2 * np.median(gaps) ** 2 + 1e-12))
        reflection = Similarity(*kabsch(MIRROR(centroids), centroids[twins], trust)).after(MIRROR)
    return reflection, float(np.median(gaps)) / _spread(centroids)
