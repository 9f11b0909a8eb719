"""Makes the heads that the labeller learns from.

    python packaging/labeller/prepare.py DATA WORK

DATA holds `scans/training` and `brain/hoa-manual-labels`. Nothing else of it is read.
"""

from __future__ import annotations

import argparse
from dataclasses import dataclass, replace
from pathlib import Path

import drawing
import nibabel as nib
import numpy as np
import tissues
from fitting import fitted_places
from harmonising import filled, harmonised, structure_volumes
from scipy import ndimage

from homolog.core.anatomy.plausibility import PLACES
from homolog.core.geometry.transform import MIRROR, robust_kabsch
from homolog.core.geometry.volume import Volume
from homolog.core.labelling.protocol import STRUCTURES

# Far from the nuclei, the cerebellum steadies the fit of the head's tilt and size. This is its mean place.
CEREBELLUM = (-23, -53, -30)
# The part of the upright head that is kept at full detail.
KEPT = np.array([(-66, -100, -78), (66, 54, 62)])
# Their source stores most labels one too low.
MISNUMBERED = ("192540", "361941")
FITTED = (4, 43, 5, 44, 14, 15, 16, *tissues.NUCLEI, *tissues.VENTRAL, *tissues.CEREBELLAR_CORTEX)
TEXTURES_PER_HEAD = 3
# In ml. Hand-labelled young adults are set into heads whose lateral ventricles hold less.
YOUNG_VENTRICLES = 30
# A stored grey value of this much is white matter.
WHITE_LEVEL = 128


@dataclass(frozen=True)
class Head:
    """The affine of its `labels` leads to the upright head. A real one has an `image` on that grid."""

    name: str
    labels: Volume
    image: np.ndarray | None = None

    def cropped(self) -> Head:
        corners = self.labels.to_indices(np.stack(np.meshgrid(*KEPT.T), -1).reshape(-1, 3))
        centre, half = corners.mean(0), np.ptp(KEPT, axis=0) / 2 / self.labels.voxel_volume ** (1 / 3) + 4
        low = np.maximum(centre - half, 0).astype(int)
        box = tuple(map(slice, low, (centre + half).astype(int)))
        labels = self.labels.placed(self.labels.voxels[box], low)
        return Head(self.name, labels, None if self.image is None else self.image[box])

    def mirrored(self) -> Head:
        swapped = np.arange(tissues.NUMBERS, dtype=np.int16)
        pairs = *STRUCTURES.values(), tissues.VENTRAL, tissues.CEREBELLAR_CORTEX, tissues.CEREBELLAR_WHITE
        for left, right in (*pairs, (31, 63), (32, 64)):
            swapped[[left, right]] = right, left
        return replace(self, labels=Volume(swapped[self.labels.voxels], np.diag([-1, 1, 1, 1]) @ self.labels.affine))


def read(path: Path) -> Volume:
    image = nib.as_closest_canonical(nib.load(path))
    return Volume(np.array(image.dataobj, order="C").astype(np.int16), image.affine)


def upright(labels: np.ndarray, affine: np.ndarray) -> Volume:
    places = {STRUCTURES[kind]: place for kind, place in PLACES.items()} | {tissues.CEREBELLAR_CORTEX: CEREBELLUM}
    census = Volume(labels, affine).census
    centroids = dict(zip(census.labels.tolist(), census.centroids, strict=True))
    found = np.array([centroids[number] for numbers in places for number in numbers])
    expected = np.array([point for left in np.array(list(places.values()), float) for point in (left, MIRROR(left))])
    pose = robust_kabsch(found, expected, np.ones(len(found)), scaled=True)
    return Volume(labels, nib.affines.from_matvec(pose.scale * pose.rotation, pose.shift) @ affine)


def with_plexus_placed(head: Head) -> Head:
    labels = head.labels.voxels
    plexus = np.isin(labels, list(tissues.PLEXUS.values()))
    around = filled(labels, plexus, np.isin(labels, list(tissues.PLEXUS)))
    for cavity, number in tissues.PLEXUS.items():
        around[plexus & (around == cavity)] = number
    return replace(head, labels=replace(head.labels, voxels=around))


def label_map(path: Path) -> Head:
    source = read(path)
    return Head(path.name.removesuffix(".nii.gz"), upright(tissues.simplified(source.voxels), source.affine))


def real_head(path: Path) -> Head:
    """FreeSurfer labels nothing round the brain, so the fluid is what a closing of the brain adds."""
    source = read(path.with_name(path.name.replace("_T1", "_aseg")))
    labels = tissues.simplified(source.voxels)
    image = drawing.evened(read(path).voxels.astype(np.float32), labels)
    within = ndimage.distance_transform_edt(ndimage.distance_transform_edt(labels == 0) <= 14) > 12.5
    labels = np.where(labels > 0, labels, np.where(within, tissues.FLUID, tissues.FIRST_OUTSIDE)).astype(np.int16)
    return Head(path.name.removesuffix("_T1.mgz"), upright(labels, source.affine), image)


def set_into(path: Path, host: Head) -> Head:
    """Hand-drawn deep structures, with the cortex, the plexus and the skull of a head that is warped to fit them."""
    source = read(path)
    spacing = source.voxel_volume ** (1 / 3)
    shape = (np.array(source.voxels.shape) * spacing).astype(int)
    coarser = ndimage.affine_transform(tissues.FROM_HOA[source.voxels], np.full(3, 1 / spacing), 0, shape, order=0)
    grid = source.affine @ np.diag([1 / spacing] * 3 + [1])
    manual = Head(path.name.removesuffix(".nii.gz"), upright(coarser, grid)).cropped()
    drawn = manual.labels.voxels
    places = fitted_places(manual.labels, joined_cavities(host), FITTED)
    warped = ndimage.map_coordinates(host.labels.voxels, places, order=0, mode="nearest")
    replaced = np.isin(warped, (*tissues.DEEP, *tissues.CEREBELLAR_WHITE))
    labels = np.where(drawn > 0, drawn, filled(warped, replaced, ~replaced))
    # What the host's nuclei leave uncovered lies in white matter, and not in the closest cortex.
    labels[(drawn == 0) & np.isin(warped, (12, 51, 13, 52, 11, 50))] = tissues.WHITE
    for cavity, plexus in tissues.PLEXUS.items():
        labels[(drawn == cavity) & (warped == plexus)] = plexus
    return replace(manual, labels=replace(manual.labels, voxels=labels))


def joined_cavities(head: Head) -> Volume:
    return replace(head.labels, voxels=tissues.without_plexus(head.labels.voxels))


def with_image(head: Head, real: Head, rng: np.random.Generator, *, same_protocol: bool) -> Head:
    labels = head.labels.voxels
    texture = drawing.texture_of(real.image, real.labels.voxels)
    if not same_protocol:
        # At a border the texture holds the errors of FreeSurfer's outline, which a hand-drawn one has not.
        inner = ndimage.maximum_filter(real.labels.voxels, 3) == ndimage.minimum_filter(real.labels.voxels, 3)
        texture *= np.where(inner, 1, 0.4)
    places = fitted_places(joined_cavities(head), joined_cavities(real), FITTED)
    same_tissue = ndimage.map_coordinates(real.labels.voxels, places, order=0) == labels
    texture = ndimage.map_coordinates(texture, places, order=1) * same_tissue
    # Folds of the cortex do not correspond between people.
    texture[np.isin(labels, (tissues.CORTEX, tissues.FLUID, *tissues.CEREBELLAR_CORTEX))] *= 0.5
    return replace(head, image=drawing.drawn(labels, texture, rng))


def save(head: Head, path: Path) -> None:
    arrays = {"labels": head.labels.voxels, "affine": head.labels.affine}
    if head.image is not None:
        arrays["image"] = np.clip(np.rint(head.image * WHITE_LEVEL), 0, 255).astype(np.uint8)
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savez(path, **arrays)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    given = parser.parse_args()
    rng = np.random.default_rng(0)
    training = given.data / "scans/training"
    reals, hosts = [], []
    for whole in map(real_head, sorted(training.glob("*_T1.mgz"))):
        save(whole, given.work / f"whole/{whole.name}.npz")
        real = with_plexus_placed(whole.cropped())
        reals += [real, real.mirrored()]
    heads = []
    for whole in map(label_map, sorted(training.glob("head_*.nii.gz"))):
        save(whole, given.work / f"whole/{whole.name}.npz")
        heads.append(with_plexus_placed(whole.cropped()))
        if np.isin(whole.labels.voxels, (4, 43)).sum() < 1000 * YOUNG_VENTRICLES:
            hosts += [heads[-1], heads[-1].mirrored()]
    manual = sorted((given.data / "brain/hoa-manual-labels/labels").glob("*.nii.gz"))
    manual = [path for path in manual if not path.name.startswith(MISNUMBERED)]
    manual_volumes = []
    for turn in range(max(len(manual), TEXTURES_PER_HEAD * len(heads))):
        if turn < TEXTURES_PER_HEAD * len(heads):
            head = with_image(heads[turn % len(heads)], reals[rng.integers(len(reals))], rng, same_protocol=True)
            save(head, given.work / f"drawn/{head.name}-{turn}.npz")
        if turn < len(manual):
            head = set_into(manual[turn], hosts[turn % len(hosts)])
            manual_volumes.append(structure_volumes(head.labels))
            head = with_image(head, reals[rng.integers(len(reals))], rng, same_protocol=False)
            save(head, given.work / f"manual/{head.name}.npz")
    unmirrored = reals[::2]
    redrawn = harmonised([(real.labels, real.image) for real in unmirrored], np.mean(manual_volumes, axis=0))
    for real, labels in zip(unmirrored, redrawn, strict=True):
        save(replace(real, labels=labels), given.work / f"real/{real.name}.npz")


if __name__ == "__main__":
    main()
