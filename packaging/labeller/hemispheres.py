"""The outliner's lessons: part of a hemisphere, with another shape, other diseases and another scanner each time."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import scanner
import tissues
import torch
from networks import UNet, voxels_of
from scipy import fft, ndimage
from scipy.spatial.transform import Rotation
from torch.nn import functional

from homolog.core.labelling.protocol import CLASSES, FLUID_FILLED, HEMISPHERE, STRUCTURES, SURROUNDINGS, Box, normalised

CROP = (64, 96, 80)
# The crop that holds all the grey structures, by its first voxel in the hemisphere's box.
USUAL_START = np.array([0, 28, 22])
CELLS_PER_LESSON = 7000
CLASS = {kind: SURROUNDINGS + place for place, kind in enumerate(STRUCTURES)}


@dataclass(frozen=True)
class Recipe:
    """Shares are of all lessons. Lengths are in mm, and grey values are over the white matter's."""

    sources: tuple[tuple[str, float], ...] = (("real", 0.25), ("drawn", 0.3), ("manual", 0.45))
    # The deviations of the pose, which cover the finder's errors, and of a smooth warp on two scales.
    degrees: float = 4.5
    shift: float = 2.2
    stretch: float = 0.055
    warps: tuple[tuple[float, float], ...] = ((30, 1.8), (11, 0.7))
    # Each structure is wasted or swollen in this share, by a factor within these.
    changed: float = 0.3
    grey_factors: tuple[float, float] = (0.5, 1.35)
    fluid_factors: tuple[float, float] = (0.6, 3.0)
    resected: float = 0.06
    lesioned: float = 0.12
    stripped: float = 0.3
    # As FreeSurfer leaves a scan, with its white matter and all that is nearly as bright at one value.
    flattened: float = 0.15
    fluid_levels: tuple[float, float] = (0.04, 0.36)
    cortex_levels: tuple[float, float] = (0.45, 0.86)
    bias: float = 0.11
    noise: float = 0.07
    coarse: float = 0.2
    thick: float = 0.1
    # The share that is shown as a T2 or a FLAIR.
    other_contrasts: float = 0.0


@cache
def _head(path: Path) -> dict[str, np.ndarray]:
    with np.load(path) as arrays:
        return dict(arrays)


class Hemispheres:
    recipe = Recipe()

    def __init__(self, work: Path) -> None:
        self.work = work

    @staticmethod
    def network() -> UNet:
        return UNet(HEMISPHERE, (32, 64, 96, 128), (1, 2, 2, 2), 24, CLASSES)

    def loss(self, network: UNet, rng: np.random.Generator, device: torch.device) -> torch.Tensor:
        """Cross-entropy, and the Dice of squares (Milletari et al., 2016), which partial voxels satisfy too."""
        image, box, cells, truth = self.lesson(rng)
        truth = torch.from_numpy(truth).to(device)
        answers = network.sampled(torch.from_numpy(image)[None, None].to(device), box, cells.to(device)).float()
        # With the classes first, the sums run along memory.
        logs = functional.log_softmax(answers.T.contiguous(), 0)
        truth = truth.T.contiguous()
        found, true = logs[SURROUNDINGS:].exp(), truth[SURROUNDINGS:]
        dice = ((found - true).square().sum(1) / (found.square().sum(1) + true.square().sum(1) + 20)).mean()
        return dice - (logs * truth).sum(0).mean()

    def lesson(self, rng: np.random.Generator) -> tuple[np.ndarray, Box, torch.Tensor, np.ndarray]:
        """An image, its box, some of its cells and the classes' shares of their voxels."""
        kinds, shares = zip(*self.recipe.sources, strict=True)
        head = _head(rng.choice(sorted((self.work / rng.choice(kinds, p=shares)).glob("*.npz"))))
        side = int(rng.integers(2))
        classes = tissues.outliner_classes(side)
        box = _crop(rng)
        coarse_places = self._posed(box.halved(), head["affine"], side, rng)
        coarse_places = self._diseased(coarse_places, classes[scanner.closest(head["labels"], coarse_places)], rng)
        labels = scanner.closest(head["labels"], coarse_places)
        places = scanner.doubled(coarse_places)
        image = scanner.sampled(head["image"], places.reshape(3, -1)).reshape(CROP) / np.float32(128)
        if rng.random() < self.recipe.lesioned:
            image = _with_lesion(image, classes[labels], rng)
        image = self._with_contrast(image, classes[labels], rng)
        cells = _chosen_cells(classes[labels], rng)
        voxels = tuple(voxels_of(cells).numpy().T)
        truth = scanner.shares(head["labels"], classes, CLASSES, places[:, *voxels])
        if rng.random() < self.recipe.resected:
            cavity = _cavity(classes[labels], rng)
            image += cavity * (np.float32(rng.uniform(0.1, 0.3)) - image)
            truth += cavity[voxels][:, None] * (np.eye(CLASSES, dtype=np.float32)[0] - truth)
        image = self._scanned(image, labels, rng)
        return (
            normalised(image) * np.float32(rng.uniform(0.92, 1.08)) + np.float32(rng.normal(0, 0.05)),
            box,
            cells,
            truth,
        )

    def _posed(self, cells: Box, affine: np.ndarray, side: int, rng: np.random.Generator) -> np.ndarray:
        """The indices (3, i, j, k) in a head of each cell."""
        recipe = self.recipe
        turn = Rotation.from_rotvec(rng.normal(0, recipe.degrees, 3) * [1, 0.6, 0.6], degrees=True).as_matrix()
        linear = turn @ (np.eye(3) + rng.normal(0, recipe.stretch, (3, 3)) * (0.3 + 0.7 * np.eye(3)))
        points = np.moveaxis(cells.points() @ linear.T.astype(np.float32), -1, 0)
        points = points + (rng.normal(0, recipe.shift, (3, 1, 1, 1)) * [[[[0.6]]], [[[1]]], [[[1]]]]).astype(np.float32)
        for spacing, deviation in recipe.warps:
            points += (
                rng.uniform(0.3, 1.3) * deviation * scanner.smooth_field(points.shape, spacing / cells.spacing, rng)
            )
        to_head = (np.linalg.inv(affine) @ np.diag([-1 if side else 1, 1, 1, 1])).astype(np.float32)
        return np.tensordot(to_head[:3, :3], points, 1) + to_head[:3, 3, None, None, None]

    def _diseased(self, places: np.ndarray, classes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Some structures shrink or swell, evenly or in patches. The flow has a potential, so no other changes size."""
        growth = np.zeros(CLASSES, np.float32)
        for kind, number in CLASS.items():
            is_fluid = kind in FLUID_FILLED
            if rng.random() < self.recipe.changed and kind != "brainstem":
                growth[number] = rng.uniform(
                    *np.log(self.recipe.fluid_factors if is_fluid else self.recipe.grey_factors)
                )
        patches = 1 + rng.uniform(0, 0.7) * scanner.smooth_field(classes.shape, 6, rng)
        sources = fft.rfftn(scanner.blurred(-growth[classes] * patches, 0.6))
        frequencies = *map(fft.fftfreq, classes.shape[:2]), fft.rfftfreq(classes.shape[2])
        waves = np.meshgrid(*(2 * np.pi * axis.astype(np.float32) for axis in frequencies), indexing="ij", sparse=True)
        potential = sources / np.maximum(sum(wave**2 for wave in waves), 1e-9)
        flow = [fft.irfftn(-1j * wave * potential, classes.shape) for wave in waves]
        origins = np.indices(classes.shape, np.float32).reshape(3, -1)
        for _ in range(3):
            origins += np.array([scanner.sampled(axis, origins) for axis in flow]) / 3
        return np.array([scanner.sampled(axis, origins) for axis in places]).reshape(places.shape)

    def _with_contrast(self, image: np.ndarray, classes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Each structure nearer to white matter or further from it. That is blurred, so as to draw no border."""
        recipe = self.recipe
        paler = rng.normal(0, 0.14, CLASSES).astype(np.float32)
        paler[:SURROUNDINGS] = 0
        paler[[CLASS["thalamus"], CLASS["pallidum"]]] = rng.uniform(-0.7, 0.8, 2)
        field = scanner.blurred(paler[classes], 1.6) + 0.08 * scanner.smooth_field(classes.shape, 6, rng)
        greyness = np.clip(np.minimum(1 - image, 1.5 * (image - 0.3)), 0, None)
        image = image + scanner.doubled(field) * greyness
        knots = [0, 0.2, 0.62, 1, 2]
        levels = [0, rng.uniform(*recipe.fluid_levels), rng.uniform(*recipe.cortex_levels), 1, rng.uniform(1.5, 2.5)]
        if rng.random() < recipe.other_contrasts:
            levels = [0.2, rng.choice([rng.uniform(2, 3), rng.uniform(0.1, 0.6)]), rng.uniform(1.15, 1.6), 1, 0.8]
        curve = np.interp(np.arange(1024) / 512, knots, levels).astype(np.float32)
        return curve[np.clip(image * 512, 0, 1023).astype(np.int16)]

    def _scanned(self, image: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        recipe = self.recipe
        if rng.random() < 0.4:
            # Heads were smoothed in drawing and again in warping, and a real scan may be sharper.
            image = image + np.float32(rng.uniform(0, 1.2)) * (image - scanner.blurred(image, 0.8))
        image = scanner.with_noise(image, recipe.noise * rng.random() ** 1.5, rng)
        thicknesses = rng.uniform(0.7, 1.25, 3)
        if (chance := rng.random()) < recipe.coarse:
            thicknesses[:] = rng.uniform(1.3, 2.3)
        elif chance < recipe.coarse + recipe.thick:
            thicknesses[rng.integers(3)] = rng.uniform(2, 6)
        image = scanner.along_axes(
            image, [scanner.acquisition(*axis, rng) for axis in zip(CROP, thicknesses, strict=True)]
        )
        if rng.random() < recipe.flattened:
            centre = scanner.doubled(scanner.blurred(np.isin(labels, (10, 49, 13, 52, 12, 51)).astype(np.float32), 2.5))
            image = image * (1 + np.float32(rng.uniform(0, 0.15)) * centre)
            excess = np.clip(image - np.float32(rng.uniform(0.88, 1.0)), 0, 0.25)
            image = image - np.float32(rng.uniform(0.6, 1)) * excess
        else:
            bias = recipe.bias * rng.random() * scanner.smooth_field(labels.shape, rng.uniform(15, 35), rng)
            image = image * scanner.doubled(np.exp(bias))
        if rng.random() < recipe.stripped:
            brain = scanner.blurred(np.isin(labels, tissues.BRAIN).astype(np.float32), rng.uniform(0.6, 1.8))
            image = image * (scanner.doubled(brain) > rng.uniform(0.1, 0.4))
        return image


def _crop(rng: np.random.Generator) -> Box:
    room = np.subtract(HEMISPHERE.shape, CROP)
    anywhere = rng.integers(0, 2, 3) * room
    start = np.clip(USUAL_START + 2 * rng.integers(-4, 5, 3), 0, room) if rng.random() < 0.7 else anywhere
    return Box(tuple((HEMISPHERE.corner + start).tolist()), CROP, HEMISPHERE.spacing)


def _chosen_cells(classes: np.ndarray, rng: np.random.Generator) -> torch.Tensor:
    """Mostly those in or near a structure."""
    near = ndimage.maximum_filter(classes >= SURROUNDINGS, 3)
    draws = rng.exponential(size=classes.size) / np.where(near, 1, 0.06).ravel()
    chosen = np.sort(np.argpartition(draws, CELLS_PER_LESSON)[:CELLS_PER_LESSON])
    return torch.from_numpy(np.transpose(np.unravel_index(chosen, classes.shape)))


def _with_lesion(image: np.ndarray, classes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A tumour or its oedema, beside the structures. It is as dark as they are, and belongs to none."""
    white = classes == 1
    if not white.any():
        return image
    offsets = np.moveaxis(np.indices(classes.shape), 0, -1) - rng.choice(np.argwhere(white))
    depth = rng.uniform(3, 14) - np.linalg.norm(offsets, axis=-1) + 2 * scanner.smooth_field(classes.shape, 4, rng)
    beside = 1 - 2 * scanner.blurred((classes >= SURROUNDINGS).astype(np.float32), 0.6)
    share = np.clip(scanner.doubled((np.clip(depth / 2, 0, 1) * beside).astype(np.float32)), 0, 1)
    greys = rng.uniform(0.35, 0.85) + 0.08 * scanner.smooth_field(classes.shape, 3, rng)
    return image + share * (np.minimum(scanner.doubled(greys), image) - image)


def _cavity(classes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """How much of each voxel was removed, mostly in the temporal lobe."""
    temporal = np.isin(classes, [CLASS["hippocampus"], CLASS["amygdala"]])
    candidates = np.argwhere(temporal if temporal.any() and rng.random() < 0.6 else classes > 0)
    offsets = np.moveaxis(np.indices(classes.shape), 0, -1) - rng.choice(candidates) + rng.normal(0, 3, 3)
    depth = rng.uniform(3, 11) - np.linalg.norm(offsets * rng.uniform(0.7, 1.3, 3), axis=-1)
    depth = depth.astype(np.float32) + scanner.smooth_field(classes.shape, 4, rng)
    return np.clip(1.5 * scanner.doubled(depth) + 0.5, 0, 1)
