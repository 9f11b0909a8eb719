"""From a T1 scan to its reading, and from that to labels on the scan's grid."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import ndimage

from homolog.core.anatomy.cropping import DEEP_MARGIN
from homolog.core.anatomy.labelling import Labelling
from homolog.core.anatomy.methods import HOMOLOG, METHODS
from homolog.core.anatomy.reading import CERTAIN, Reading
from homolog.core.base.progress import Progress
from homolog.core.geometry.resampling import box_round, coarsened, corners_of, resampled
from homolog.core.geometry.volume import Volume
from homolog.core.io.label_tables import label_names
from homolog.core.labelling import scan_checks
from homolog.core.labelling.finding import BLOCK, Sighting, found_brain
from homolog.core.labelling.outlining import outlined
from homolog.core.labelling.protocol import HEAD
from homolog.core.labelling.runtime import network_version

__all__ = ["intracranial_mask", "labelling_of", "network_version", "read_scan"]
# In mm. Much finer voxels are averaged, as sampling them at a millimetre would keep their noise.
FINEST = 0.85
# The crop keeps the voxels that are at least this likely to lie within the skull.
KEPT_INTRACRANIAL = 0.1
# In mm: the voxels of the cranium, and how much of its vault is kept round the brain.
CRANIUM_SPACING = 2.0
BONE = 16.0
# The vault lies above this plane of the upright head, which clears the brow and the ears: z = a + b y.
VAULT = (-4.0, 0.3)


def read_scan(scan: Volume, progress: Progress) -> Reading:
    """Raises an InputError for a scan that shows no brain, or not as a T1 does."""
    progress.at("Finding the brain", 0)
    scan_checks.require_usable_grid(scan)
    greys = _from_zero(scan)
    sighting = found_brain(coarsened(greys, BLOCK), progress)
    scan_checks.require_t1_brain(scan, sighting)
    fine = coarsened(greys, FINEST)
    outlines = outlined(fine, sighting.better, sighting.bias, progress.between(0.15, 0.95))
    scan_checks.require_t1_structures(replace(fine, name=scan.name), outlines.maps)
    intracranial = replace(
        sighting.intracranial, voxels=np.rint(CERTAIN * sighting.intracranial.voxels).astype(np.uint8)
    )
    return Reading(
        maps=outlines.maps,
        disagreement=outlines.disagreement,
        intracranial=intracranial,
        head_millilitres=scan_checks.head_millilitres(sighting),
        crop=_crop(scan, outlines.maps, sighting),
        cranium=_cranium(greys, sighting),
        to_upright=np.linalg.inv(sighting.better),
        checks=tuple(scan_checks.checks_of(scan, sighting, outlines.maps)),
        network=network_version(),
    )


def labelling_of(reading: Reading, scan: Volume) -> Labelling:
    """A voxel gets the likeliest structure, if that is likelier than none."""
    box, corner = box_round(scan, np.vstack([corners_of(found) for found in reading.maps.values()]))
    labels = np.zeros(scan.voxels.shape, np.uint8, order="F")
    deep = scan.placed(labels[box], corner)
    best = np.zeros(deep.voxels.shape, np.float32)
    total = np.zeros_like(best)
    numbers = np.zeros(best.shape, np.uint8)
    for number, found in reading.maps.items():
        within, start = box_round(deep, corners_of(found))
        likelihood = resampled(found, deep.placed(best, start).affine, best[within].shape)
        numbers[within][likelihood > best[within]] = number
        best[within] = np.maximum(best[within], likelihood)
        total[within] += likelihood
    labels[box] = numbers * (best > CERTAIN - total)
    volume = Volume(labels, scan.affine, world=scan.world, name=scan.name, frame_of_reference=scan.frame_of_reference)
    method = f"{METHODS[HOMOLOG]} ({reading.network})"
    return Labelling((volume,), label_names("freesurfer"), method=method, origin=scan.name, maps=reading.maps)


def intracranial_mask(reading: Reading, scan: Volume) -> Volume:
    """On the scan's grid."""
    inside = resampled(reading.intracranial, scan.affine, scan.voxels.shape) > CERTAIN / 2
    return Volume(inside.view(np.uint8), scan.affine, world=scan.world)


def _from_zero(scan: Volume) -> Volume:
    """With air at 0, where a scan was standardised or stored with an offset."""
    sample = scan.voxels[::3, ::3, ::3]
    floor = np.quantile(sample, 0.01)
    # A standardised brain on a background of zeros has its background in the middle of its greys.
    background = sample == 0
    if floor == 0 and sample.min() >= 0:
        return scan
    voxels = np.maximum(scan.voxels.astype(np.float32) - np.float32(floor), 0)
    if floor < 0 and background.mean() > 0.1:
        voxels[scan.voxels == 0] = 0
    return replace(scan, voxels=voxels)


def _crop(scan: Volume, maps: dict[int, Volume], sighting: Sighting) -> Volume:
    borders = [found.to_world(np.argwhere(found.voxels > CERTAIN // 2)[::20]) for found in maps.values()]
    box, corner = box_round(scan, np.vstack(borders), DEEP_MARGIN)
    part = scan.placed(scan.voxels[box], corner)
    inside = resampled(sighting.intracranial, part.affine, part.voxels.shape) > KEPT_INTRACRANIAL
    return replace(part, voxels=np.where(inside, part.voxels, part.voxels.min()))


def _cranium(greys: Volume, sighting: Sighting) -> Volume:
    inside = sighting.intracranial.voxels > 0.5
    _, y, z = np.moveaxis(HEAD.points(), -1, 0)
    in_vault = (ndimage.distance_transform_edt(~inside, HEAD.spacing) <= BONE) & (z > VAULT[0] + VAULT[1] * y)
    kept = replace(sighting.intracranial, voxels=(inside | in_vault).astype(np.float32))
    coarse = coarsened(greys, CRANIUM_SPACING)
    box, corner = box_round(coarse, kept.to_world(np.argwhere(kept.voxels)), HEAD.spacing)
    part = coarse.placed(coarse.voxels[box], corner)
    voxels = part.voxels * (resampled(kept, part.affine, part.voxels.shape) > 0.5)
    # Only what was blank is to be 0.
    levels = np.ceil(voxels * (255 / max(np.quantile(voxels, 0.999), 1e-30)))
    return replace(part, voxels=np.minimum(levels, 255).astype(np.uint8), world=greys.world)
