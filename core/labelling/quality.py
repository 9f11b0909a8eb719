"""How far one structure's labels follow their scan, whether the labeller or the user made them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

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
# The rest are of the largest patch's volume over the structure's to the power 2/3: its depth, if it covered a side.
FOREIGN_LIMITS = (0.4, 3.0)
LEAK_LIMITS = (0.2, 5.0)
GAP_LIMITS = (2.0, 6.0)
# In mm. Sound protocols draw a border up to this far from each other.
TOLERANCE = 2.0
# In mm. This near an edit the user has decided, and the network's doubt no longer counts.
EDIT_REACH = 3.0
SMALLEST_PLACE = 0.02
MOST_PLACES = 5
UNSURE = "The labeller is unsure here"
LEAK = "The label goes beyond the structure in the scan"
GAP = "The label leaves out part of the structure in the scan"


def judge(labelling: Labelling, chosen: list[Structure], reading: Reading) -> LabelQuality:
    """It has no checks for a structure that the labeller does not know."""
    names = {StructureName.of(structure.name, structure.side) for structure in chosen}
    numbers = [_number_of(name) for name in names]
    if not all(number in reading.maps for number in numbers):
        return LabelQuality()
    found = joined_maps([reading.maps[number] for number in numbers if number])
    mask = labelling.layers[chosen[0].layer].placed(*labelling.select(chosen))
    grid = grid_round([found, mask], margin=2)
    made_here = labelling.likelihood_of(chosen)
    scene = _Scene(grid, *(resampled(one, grid.affine, grid.voxels.shape) for one in (found, made_here or mask)))
    if made_here is None:
        judged = [_against_labeller(scene, border_width(found.voxels, found.voxel_volume))]
    else:
        disagreement = max(reading.disagreement[number] for number in numbers if number)
        judged = [_own_doubt(scene, labelling, disagreement)]
    if len(kinds := {name.kind for name in names}) == 1:
        judged.append(_against_image(scene, kinds.pop(), reading))
    places = sorted((place for part in judged for place in part.places), key=lambda place: -place.millilitres)
    return LabelQuality(tuple(check for part in judged for check in part.checks), tuple(places[:MOST_PLACES]))


def _number_of(name: StructureName) -> int | None:
    left, right = STRUCTURES.get(name.kind, (None, None))
    if name.side is None:
        return left if left == right else None
    return left if name.side == "left" else right


@dataclass(frozen=True, eq=False)
class _Scene:
    """On one `grid`: the probability that the labeller `found`, and the share of each voxel that is `drawn`."""

    grid: Volume
    found: np.ndarray
    drawn: np.ndarray

    @property
    def spacing(self) -> float:
        return self.grid.voxel_volume ** (1 / 3)

    @cached_property
    def inside(self) -> np.ndarray:
        return self.drawn > 0.5

    def distances_to(self, mask: np.ndarray) -> np.ndarray:
        return ndimage.distance_transform_edt(~mask, self.spacing) if mask.any() else np.full(mask.shape, np.inf)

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

    def judged(self, code: str, mask: np.ndarray, limits: tuple[float, float | None], reason: str) -> LabelQuality:
        """By the largest patch of a mask. Its places are listed only if it fails."""
        places = self.places(mask, reason)
        largest = places[0].millilitres if places else 0.0
        side = (float(self.found.sum()) * self.grid.voxel_volume) ** (2 / 3)
        check = Check(code, 1000 * largest / side, limits, f"{reason}, in a patch of {largest:.2g} ml.")
        return LabelQuality((check,), () if check.level == "good" else places)


def _own_doubt(scene: _Scene, labelling: Labelling, disagreement: float) -> LabelQuality:
    edited = np.zeros(scene.found.shape, bool)
    for edit in labelling.edits:
        indices = np.rint(scene.grid.to_indices(labelling.volume.to_world(edit.voxels))).astype(int)
        edited[tuple(indices[((indices >= 0) & (indices < edited.shape)).all(1)].T)] = True
    doubt = 1 - np.abs(2 * scene.found - 1)
    open_doubt = doubt * (scene.distances_to(edited) > EDIT_REACH)
    # The two poses differ where the network doubts, so an edit settles the same share of both.
    unsettled = float(open_doubt.sum() / doubt.sum())
    width = unsettled * border_width(scene.found, scene.grid.voxel_volume)
    disagreement *= unsettled
    checks = (
        Check(
            "label_doubt", width, DOUBT_LIMITS, f"The labeller is unsure of its border, by {width:.1f} mm on average."
        ),
        Check(
            "label_pose",
            disagreement,
            DISAGREEMENT_LIMITS,
            f"Its border moves by {disagreement:.1f} mm on average when the head is turned a little.",
        ),
    )
    # Every structure has some border that the scan hardly shows. Places are listed only for one that fails.
    is_doubtful = any(check.level != "good" for check in checks)
    return LabelQuality(checks, scene.places(open_doubt > 0.5, UNSURE) if is_doubtful else ())


def _against_labeller(scene: _Scene, doubt: float) -> LabelQuality:
    """Only where the labeller is sure. If it is unsure of the whole structure, it may ask for a look and no more."""
    leak = scene.inside & (scene.distances_to(scene.found > 0.25) > TOLERANCE)
    gap = (scene.found > 0.9) & (scene.distances_to(scene.inside) > TOLERANCE)
    parts = [
        scene.judged(code, mask, (limits[0], limits[1] if doubt <= DOUBT_LIMITS[0] else None), reason)
        for code, mask, limits, reason in (("label_leak", leak, LEAK_LIMITS, LEAK), ("label_gap", gap, GAP_LIMITS, GAP))
    ]
    return LabelQuality(parts[0].checks + parts[1].checks, parts[0].places + parts[1].places)


def _against_image(scene: _Scene, kind: str, reading: Reading) -> LabelQuality:
    """By the grey values alone: fluid or white matter within grey, or tissue within a cavity."""
    crop, grid = reading.crop, scene.grid
    greys = resampled(crop, grid.affine, grid.voxels.shape)
    fluid = grey_level(crop, reading.maps, ["ventricle"], 0.1)
    if kind in FLUID_FILLED:
        foreign = greys > fluid + 0.95 * (grey_level(crop, reading.maps, ["thalamus"]) - fluid)
        reason = "The label takes in solid tissue"
    else:
        usual = np.median(greys[scene.found >= scene.found.max() / 2])
        relative = (greys - fluid) / (usual - fluid)
        foreign = (relative < 0.35) | (relative > 1.5)
        reason = "The label takes in fluid, white matter or a lesion"
    return scene.judged("label_image", scene.inside & foreign, FOREIGN_LIMITS, reason)
