"""Whether the names that a numbering gives to labels can be true of them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from homolog.core.anatomy.names import recognised, side_of
from homolog.core.geometry.surface import lengths
from homolog.core.geometry.transform import MIRROR, Similarity, robust_kabsch
from homolog.core.geometry.volume import Census

# On one side, about three times an adult's. The ventricle and its horn leave room for hydrocephalus.
MOST_MILLILITRES = {
    "accumbens": 3.0,
    "amygdala": 6.0,
    "caudate": 12.0,
    "hippocampus": 14.0,
    "inferior horn": 60.0,
    "pallidum": 6.0,
    "putamen": 16.0,
    "thalamus": 25.0,
    "ventricle": 600.0,
}
# In RAS mm, where the left structures' centroids lie from the middle of the deep grey matter. The right mirrors it.
# They are the means of the three shipped donors.
PLACES = {
    "thalamus": (-11, -15, 9),
    "caudate": (-11, 12, 12),
    "putamen": (-25, 4, 3),
    "pallidum": (-19, 1, 1),
    "accumbens": (-7, 14, -2),
    "hippocampus": (-24, -17, -9),
    "amygdala": (-21, 1, -13),
}
# What a centroid may be off, over the structures' spread, once the brain is moved, turned and scaled. Two may be
# further off, as structures are that have wasted or been partly removed.
MOST_MISPLACED = 0.35
MOST_DEGREES = 60
# Of the 14. A resection may take a hippocampus and its amygdala.
FEWEST_TO_RECOGNISE = 11
# A ventricle's centroid moves as it widens, so it is judged by its place, but places no other structure.
VENTRICLE_PLACE = (-13, -11, 16)
FEWEST_TO_PLACE = 6
# In mm. Sound grey structures lie up to 8 from their place, a ventricle 11, and what a resection leaves 17.
FURTHEST_FROM_PLACE = 25.0
# In mm, of the median structure, which lies 2 to 4 off. Beyond it none of the names can be trusted.
FURTHEST_USUALLY = 7.0
# A structure has taken another's place if it lies this many times closer to that one than to its own.
CLOSER_TO_ANOTHER = 2.0
Named = tuple[str | None, str | None]


@dataclass(frozen=True, eq=False)
class Placement:
    """How named structures lie among each other. `misplacements`, by kind and side, are over 1 for a wrong place.

    `brain_size` is the volume that they span, over that in the shipped donors.
    """

    misplacements: dict[Named, float]
    brain_size: float


def absurd_volume(name: str, millilitres: float) -> str:
    """Why a label of this size cannot be what it is called, or nothing."""
    kind = recognised(name)
    if kind is None or not millilitres > MOST_MILLILITRES[kind] * (1 if side_of([name]) else 2):
        return ""
    return f'"{name}" holds {millilitres:.0f} ml, far more than such a structure does'


def _place_of(kind: str, side: str) -> np.ndarray:
    left = np.array(VENTRICLE_PLACE if kind == "ventricle" else PLACES[kind], float)
    return MIRROR(left) if side == "right" else left


def _grey_places(centroids: Mapping[Named, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Where the deep grey structures that are there lie, and where they belong."""
    present = [(kind, side) for kind in PLACES for side in ("left", "right") if (kind, side) in centroids]
    return np.array([centroids[named] for named in present]), np.array([_place_of(*named) for named in present])


def pose_in_brain(centroids: Mapping[Named, np.ndarray], fewest: int) -> Similarity | None:
    """The rigid move that lays the deep grey structures on their PLACES. `centroids` are by kind and side.

    None if fewer are there, or they do not lie as in a brain.
    """
    found, expected = _grey_places(centroids)
    if len(found) < fewest:
        return None
    grown = robust_kabsch(found, expected, np.ones(len(found)), scaled=True)
    misplaced = np.sort(lengths(grown(found) - expected))[-3] / np.sqrt(expected.var(0).sum())
    return robust_kabsch(found, expected, np.ones(len(found))) if misplaced < MOST_MISPLACED else None


def placement_of(centroids: Mapping[Named, np.ndarray]) -> Placement | None:
    """None if too few structures are named to place each other."""
    found, expected = _grey_places(centroids)
    if len(found) < FEWEST_TO_PLACE:
        return None
    to_brain = robust_kabsch(found, expected, np.ones(len(found)), scaled=True)
    of_all = float(np.median(lengths(to_brain(found) - expected))) / FURTHEST_USUALLY
    greys = [(kind, side) for kind in PLACES for side in ("left", "right")]
    grey_places = np.array([_place_of(*named) for named in greys])
    taken: dict[Named, float] = {}
    misplacements: dict[Named, float] = {}
    for (kind, side), centroid in centroids.items():
        if side is None or kind is None or kind not in (*PLACES, "ventricle"):
            continue
        offset = float(lengths(to_brain(centroid) - _place_of(kind, side)))
        distances = lengths(to_brain(centroid) - grey_places)
        closest = float(distances.min())
        in_anothers_place = 0.0 if kind == "ventricle" else offset / (CLOSER_TO_ANOTHER * closest + 1e-9)
        misplacements[kind, side] = max(of_all, offset / FURTHEST_FROM_PLACE, in_anothers_place)
        if in_anothers_place > 1:
            taken[greys[distances.argmin()]] = in_anothers_place
    # Where one has taken another's place, their names may be swapped.
    misplacements = {named: max(value, taken.get(named, 0.0)) for named, value in misplacements.items()}
    return Placement(misplacements, to_brain.scale**-3)


def fits_brain(census: Census, names: Mapping[int, str]) -> bool:
    """Whether the deep grey structures are there under these names, in their places and on their sides."""
    named = (names.get(label, "") for label in census.labels.tolist())
    structures = ((recognised(name), side_of([name])) for name in named)
    pose = pose_in_brain(dict(zip(structures, census.centroids, strict=True)), FEWEST_TO_RECOGNISE)
    # A brain is nearly its own mirror image, so swapped sides fit only upside down or back to front.
    return pose is not None and pose.degrees_from(Similarity()) < MOST_DEGREES
