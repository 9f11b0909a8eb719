"""Whether the names that a numbering gives to labels can be true of them."""

from __future__ import annotations

from collections.abc import Mapping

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


def absurd_volume(name: str, millilitres: float) -> str:
    """Why a label of this size cannot be what it is called, or nothing."""
    kind = recognised(name)
    if kind is None or not millilitres > MOST_MILLILITRES[kind] * (1 if side_of([name]) else 2):
        return ""
    return f'"{name}" holds {millilitres:.0f} ml, far more than such a structure does'


def pose_in_brain(centroids: Mapping[tuple[str | None, str | None], np.ndarray], fewest: int) -> Similarity | None:
    """The rigid move that lays the deep grey structures on their PLACES. `centroids` are by kind and side.

    None if fewer are there, or they do not lie as in a brain.
    """
    present = [(kind, side) for kind in PLACES for side in ("left", "right") if (kind, side) in centroids]
    if len(present) < fewest:
        return None
    found = np.array([centroids[structure] for structure in present])
    expected = np.array([MIRROR(np.array(PLACES[kind])) if side == "right" else PLACES[kind] for kind, side in present])
    grown = robust_kabsch(found, expected, np.ones(len(found)), scaled=True)
    misplaced = np.sort(lengths(grown(found) - expected))[-3] / np.sqrt(expected.var(0).sum())
    return robust_kabsch(found, expected, np.ones(len(found))) if misplaced < MOST_MISPLACED else None


def fits_brain(census: Census, names: Mapping[int, str]) -> bool:
    """Whether the deep grey structures are there under these names, in their places and on their sides."""
    named = (names.get(label, "") for label in census.labels.tolist())
    structures = ((recognised(name), side_of([name])) for name in named)
    pose = pose_in_brain(dict(zip(structures, census.centroids, strict=True)), FEWEST_TO_RECOGNISE)
    # A brain is nearly its own mirror image, so swapped sides fit only upside down or back to front.
    return pose is not None and pose.degrees_from(Similarity()) < MOST_DEGREES
