"""How far one structure's labels follow their scan, whether the labeller or the user made them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from homolog.core.anatomy.corrections import corrections_of
from homolog.core.anatomy.labelling import Labelling, Structure
from homolog.core.anatomy.likelihoods import joined_maps
from homolog.core.anatomy.reading import DoubtfulPlace, LabelQuality, Reading
from homolog.core.anatomy.structure_names import StructureName
from homolog.core.base.caching import cached_property
from homolog.core.base.verdict import Check
from homolog.core.geometry.resampling import grid_round, resampled
from homolog.core.geometry.volume import Volume
from homolog.core.labelling.outlining import border_width, grey_level
from homolog.core.labelling.protocol import FLUID_FILLED, STRUCTURES

# Limits for "check" and "unreliable". The first two are in mm, averaged over the border.
DOUBT_LIMITS = (1.8, 2.4)
DISAGREEMENT_LIMITS = (0.4, 0.7)
# In mm, at the worst place. Sound protocols differ by less, but leave out more than they add.
LEAK_LIMITS = (1.3, None)
GAP_LIMITS = (3.5, None)
# Manual protocols give the thalamus its geniculate bodies, and FreeSurfer's does not.
THALAMUS_LEAK_LIMITS = (2.2, None)
# Of one less Dice's overlap. Sound protocols for the amygdala and the accumbens reach 0.5.
MISMATCH_LIMITS = (0.55, 0.75)
# Of the largest patch's volume over the structure's to the power 2/3: its depth in mm, if it covered one side.
FOREIGN_LIMITS = (0.4, 3.0)
# In mm: a leak's depth is averaged over this width, so that single voxels do not count.
LEAK_WIDTH = 1.2
# A leak begins where the structure is less likely than this.
POSSIBLE = 0.25
# On a scale from fluid at 0 to the structure's own grey at 1. For a cavity, 1 is the thalamus.
DARKEST_TISSUE = 0.35
BRIGHTEST_GREY = 1.5
BRIGHTEST_PLEXUS = 0.95
# In mm. This near an edit the user has decided, and the network's doubt no longer counts.
EDIT_REACH = 3.0
# In ml.
SMALLEST_PLACE = 0.008
MOST_PLACES = 5


def judge(labelling: Labelling, chosen: list[Structure], reading: Reading) -> LabelQuality:
    """It has no checks for a structure that the labeller does not know."""
    names = {StructureName.of(structure.name, structure.side) for structure in chosen}
    numbers = [number for name in names if (number := _number_of(name)) in reading.maps]
    if len(numbers) < len(names):
        return LabelQuality()
    found = joined_maps([reading.maps[number] for number in numbers])
    drawn = labelling.shares_of(chosen)
    scene = _Scene.of(found, drawn, reading, is_cavity=all(name.kind in FLUID_FILLED for name in names))
    if not labelling.maps:
        has_thalamus = any(name.kind == "thalamus" for name in names)
        leak_limits = THALAMUS_LEAK_LIMITS if has_thalamus else LEAK_LIMITS
        parts = [_overlap(scene), *_leak_and_gap(scene, leak_limits, GAP_LIMITS)]
    else:
        parts = [_own_doubt(scene, labelling, max(reading.disagreement[number] for number in numbers))]
        is_edited = any(correction.label in numbers for correction in corrections_of(labelling))
        if is_edited and scene.border_width <= DOUBT_LIMITS[0]:
            # Where the labeller was sure, a deep edit may well be a slip of the brush.
            parts += _leak_and_gap(scene, LEAK_LIMITS, LEAK_LIMITS)
    # Several structures that were joined have no one grey.
    if len({name.kind for name in names}) == 1:
        parts.append(_against_image(scene))
    # Every structure has some border that the scan hardly shows. Places are listed only for a check that fails.
    places = [place for part in parts if part.verdict.level != "good" for place in part.places]
    places.sort(key=lambda place: -place.millilitres)
    return LabelQuality(tuple(check for part in parts for check in part.checks), tuple(places[:MOST_PLACES]))


def _number_of(name: StructureName) -> int:
    """FreeSurfer's, or 0."""
    left, right = STRUCTURES.get(name.kind, (0, 0))
    if name.side is None:
        return left if left == right else 0
    return left if name.side == "left" else right


@dataclass(frozen=True, eq=False)
class _Scene:
    """On one `grid`: the probability that the labeller `found`, the voxels `inside` the label, and scaled `greys`."""

    grid: Volume
    found: np.ndarray
    inside: np.ndarray
    greys: np.ndarray
    is_cavity: bool

    @classmethod
    def of(cls, found: Volume, drawn: Volume, reading: Reading, *, is_cavity: bool) -> _Scene:
        grid = grid_round([found, drawn], margin=2)
        likely, shares, greys = (resampled(one, grid.affine, grid.voxels.shape) for one in (found, drawn, reading.crop))
        fluid = grey_level(reading.crop, reading.maps, FLUID_FILLED, 0.1)
        if is_cavity:
            tissue = grey_level(reading.crop, reading.maps, ["thalamus"])
        else:
            tissue = float(np.median(greys[likely >= likely.max() / 2]))
        return cls(grid, likely, shares > 0.5, (greys - fluid) / max(tissue - fluid, 1e-30), is_cavity)

    @cached_property
    def border_width(self) -> float:
        return border_width(self.found, self.grid.voxel_volume)

    @property
    def spacing(self) -> float:
        return self.grid.voxel_volume ** (1 / 3)

    def distances_to(self, mask: np.ndarray) -> np.ndarray:
        if not mask.any():
            return np.full(mask.shape, self.spacing * max(mask.shape))
        return ndimage.distance_transform_edt(~mask, self.spacing)

    def places(self, mask: np.ndarray, reason: str) -> tuple[DoubtfulPlace, ...]:
        """Its patches, the largest first. A film of one voxel is only the border's partial volume."""
        patches, _ = ndimage.label(ndimage.binary_opening(mask, np.ones((2, 2, 2))))
        millilitres = np.bincount(patches.ravel())[1:] * self.grid.voxel_volume / 1000
        places = []
        for patch in np.argsort(-millilitres)[:MOST_PLACES]:
            if millilitres[patch] >= SMALLEST_PLACE:
                points = self.grid.to_world(np.argwhere(patches == patch + 1))
                x, y, z = points[np.linalg.norm(points - points.mean(0), axis=1).argmin()].tolist()
                places.append(DoubtfulPlace((x, y, z), float(millilitres[patch]), reason))
        return tuple(places)


def _own_doubt(scene: _Scene, labelling: Labelling, disagreement: float) -> LabelQuality:
    edited = np.zeros(scene.found.shape, bool)
    for edit in labelling.edits:
        indices = np.rint(scene.grid.to_indices(labelling.volume.to_world(edit.voxels))).astype(int)
        edited[tuple(indices[((indices >= 0) & (indices < edited.shape)).all(1)].T)] = True
    doubt = 1 - np.abs(2 * scene.found - 1)
    open_doubt = doubt * (scene.distances_to(edited) > EDIT_REACH)
    # The two poses differ where the network doubts, so an edit settles the same share of both.
    unsettled = float(open_doubt.sum() / doubt.sum())
    width = unsettled * scene.border_width
    shift = unsettled * disagreement
    checks = (
        Check("label_doubt", width, DOUBT_LIMITS, f"The labeller is unsure of its border over {width:.1f} mm."),
        Check("label_pose", shift, DISAGREEMENT_LIMITS, f"Its border moves by {shift:.1f} mm if the head is turned."),
    )
    return LabelQuality(checks, scene.places(open_doubt > 0.5, "The labeller is unsure here"))


def _overlap(scene: _Scene) -> LabelQuality:
    """Where the labeller is itself unsure of the structure, it may ask for a look and no more."""
    likely = scene.found > 0.5
    mismatch = 1 - 2 * int((likely & scene.inside).sum()) / max(int(likely.sum() + scene.inside.sum()), 1)
    limits = MISMATCH_LIMITS if scene.border_width <= DOUBT_LIMITS[0] else (MISMATCH_LIMITS[0], None)
    reason = f"The label overlaps the structure in the scan by only {1 - mismatch:.0%}."
    return LabelQuality((Check("label_overlap", mismatch, limits, reason),))


def _leak_and_gap(scene: _Scene, leak_limits: tuple[float, None], gap_limits: tuple[float, None]) -> list[LabelQuality]:
    # Fluid beyond a cavity is mostly a piece of it that the labeller did not reach.
    solid = scene.inside & (scene.greys > BRIGHTEST_PLEXUS) if scene.is_cavity else scene.inside
    leak = solid * scene.distances_to(scene.found > POSSIBLE)
    gap = (scene.found > 0.9) * scene.distances_to(scene.inside)
    return [
        _by_depth(scene, "label_leak", leak, leak_limits, "The label goes beyond the structure in the scan"),
        _by_depth(scene, "label_gap", gap, gap_limits, "The label leaves out part of the structure in the scan"),
    ]


def _by_depth(scene: _Scene, code: str, depths: np.ndarray, limits: tuple[float, None], reason: str) -> LabelQuality:
    smoothed = ndimage.gaussian_filter(depths, LEAK_WIDTH / scene.spacing)
    deepest = depths[smoothed >= 0.8 * smoothed.max()].max()
    check = Check(code, float(smoothed.max()), limits, f"{reason}, by up to {deepest:.0f} mm.")
    return LabelQuality((check,), scene.places(smoothed > 0.7 * limits[0], reason))


def _against_image(scene: _Scene) -> LabelQuality:
    """By the grey values alone."""
    if scene.is_cavity:
        foreign = scene.greys > BRIGHTEST_PLEXUS
        reason = "The label takes in solid tissue"
    else:
        foreign = (scene.greys < DARKEST_TISSUE) | (scene.greys > BRIGHTEST_GREY)
        reason = "The label takes in fluid, white matter or a lesion"
    places = scene.places(scene.inside & foreign, reason)
    largest = places[0].millilitres if places else 0.0
    side = (float(scene.found.sum()) * scene.grid.voxel_volume) ** (2 / 3)
    check = Check("label_image", 1000 * largest / side, FOREIGN_LIMITS, f"{reason}, in a patch of {largest:.2g} ml.")
    return LabelQuality((check,), places)
