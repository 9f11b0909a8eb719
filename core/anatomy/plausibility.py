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
# What a centroid may be off, over the structures' spread, once the brain is moved, turned and scaled. One may be
# further off, as a structure is that has wasted or been partly removed.
MOST_MISPLACED = 0.35
MOST_DEGREES = 60


def absurd_volume(name: str, millilitres: float) -> str:
    """Why a label of this size cannot be what it is called, or nothing."""
    kind = recognised(name)
    if kind is None or not millilitres > MOST_MILLILITRES[kind] * (1 if side_of([name]) else 2):
        return ""
    return f'"{name}" holds {millilitres:.0f} ml, far more than such a structure does'


def fits_brain(census: Census, names: Mapping[int, str]) -> bool:
    """Whether all the deep grey structures are there under these names, each in its place and on its side."""
    centroids: dict[tuple[str | None, str | None], np.ndarray] = {}
    for label, centroid in zip(census.labels.tolist(), census.centroids, strict=True):
        name = names.get(label, "")
        centroids[recognised(name), side_of([name])] = centroid
    wanted = [(kind, side) for kind in PLACES for side in ("left", "right")]
    if not all(structure in centroids for structure in wanted):
        return False
    found = np.array([centroids[structure] for structure in wanted])
    expected = np.array([MIRROR(np.array(PLACES[kind])) if side == "right" else PLACES[kind] for kind, side in wanted])
    pose = robust_kabsch(found, expected, np.ones(len(found)), scaled=True)
    misplaced = np.sort(lengths(pose(found) - expected))[-2] / np.sqrt(expected.var(0).sum())
    # A brain is nearly its own mirror image, so swapped sides fit only upside down or back to front.
    return bool(misplaced < MOST_MISPLACED and pose.degrees_from(Similarity()) < MOST_DEGREES)
