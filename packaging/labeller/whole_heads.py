"""The finder's lessons: a whole head in any pose, field of view and contrast, stripped or not."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scanner
import tissues
import torch
from networks import UNet
from nibabel.affines import apply_affine
from scipy import ndimage
from scipy.spatial.transform import Rotation
from torch.nn import functional

from homolog.core.labelling.protocol import FLUID, GREY, HEAD, OUTSIDE, PLACE_UNIT, TISSUES, WHITE, normalised

# The skull is taken to end here, in the upright head. The fluid round the cord goes on below it.
FORAMEN_MAGNUM = -62.0
# Heads are kept as each material's share of blocks of this many voxels a side.
BLOCK = 3
MATERIALS = (
    (tissues.FLUID, *tissues.CAVITIES),
    (tissues.CORTEX, *tissues.CEREBELLAR_CORTEX, 17, 53, 18, 54, 11, 50, 26, 58),
    (10, 49, 12, 51, 13, 52, tissues.LESION),
    (tissues.WHITE, *tissues.CEREBELLAR_WHITE, *tissues.VENTRAL, tissues.BRAINSTEM),
    (515,),
    (516,),
    (511,),
    (507,),
    (509, 508, 530),
    (514, 512),
    (506,),
    (502,),
)
WITHIN_SKULL = 4


@dataclass(frozen=True)
class Recipe:
    """Shares are of all lessons, and lengths are in mm."""

    real: float = 0.2
    # The share that is posed as after a first look. The rest is turned and moved by up to the next two.
    nearly_upright: float = 0.45
    degrees: float = 50
    shift: float = 22
    sizes: tuple[float, float] = (0.75, 1.15)
    warp: float = 2.5
    t1: float = 0.6
    stripped: float = 0.3
    # The chance that the field of view ends early, for each of its six sides.
    cut: float = 0.2
    lesioned: float = 0.25
    no_head: float = 0.03
    bias: float = 0.3
    noise: float = 0.05


@dataclass(frozen=True)
class WholeHead:
    materials: np.ndarray
    truth: np.ndarray
    affine: np.ndarray
    image: np.ndarray | None

    @classmethod
    def read(cls, path: Path) -> WholeHead:
        arrays = dict(np.load(path))
        labels = arrays["labels"]
        materials = np.array([_blocks(np.isin(labels, numbers)) for numbers in MATERIALS])
        block = np.diag([BLOCK, BLOCK, BLOCK, 1.0])
        block[:3, 3] = (BLOCK - 1) / 2
        affine = arrays["affine"] @ block
        heights = np.tensordot(affine[2, :3], np.indices(materials.shape[1:]), 1) + affine[2, 3]
        above = np.clip((heights - FORAMEN_MAGNUM) / BLOCK + 0.5, 0, 1).astype(np.float32)
        truth = np.zeros((len(TISSUES), *above.shape), np.float32)
        truth[[FLUID, GREY, WHITE]] = above * [materials[0], materials[1] + materials[2], materials[3]]
        truth[OUTSIDE] = 1 - truth.sum(0)
        return cls(materials, truth, affine, _blocks(arrays["image"]) / 128 if "image" in arrays else None)


def _blocks(volume: np.ndarray) -> np.ndarray:
    means = [np.repeat(np.eye(count // BLOCK + 1), BLOCK, 1)[:, :count] / BLOCK for count in volume.shape]
    return scanner.along_axes(volume.astype(np.float32), means)


class WholeHeads:
    recipe = Recipe()

    def __init__(self, work: Path) -> None:
        heads = [WholeHead.read(path) for path in sorted(work.glob("whole/*.npz"))]
        self.real = [head for head in heads if head.image is not None]
        self.drawn = [head for head in heads if head.image is None]
        self.points = np.moveaxis(HEAD.points(), -1, 0)

    @staticmethod
    def network() -> UNet:
        return UNet(HEAD, (32, 48, 96), (1, 2, 3), 24, len(TISSUES) + 3)

    def loss(self, network: UNet, rng: np.random.Generator, device: torch.device) -> torch.Tensor:
        image, truth, places, weights = (torch.from_numpy(array).to(device) for array in self.lesson(rng))
        answers = network(image[None, None])[0].float().contiguous()
        entropy = -((functional.log_softmax(answers[: len(TISSUES)], 0) * truth).sum(0) * weights).mean()
        within = (1 - truth[OUTSIDE]) * weights
        distances = ((answers[len(TISSUES) :] - places).square().sum(0) + 1e-4).sqrt()
        return 3 * entropy + (distances * within).sum() / (within.sum() + 100)

    def lesson(self, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        """An image, its tissues, the way from each voxel to its place in the upright head, and what each counts for."""
        recipe = self.recipe
        heads = self.real if rng.random() < recipe.real else self.drawn
        head = heads[rng.integers(len(heads))]
        upright = self._posed(rng)
        warped = upright + recipe.warp * rng.random() * scanner.smooth_field(upright.shape, 9, rng)
        to_head = (np.linalg.inv(head.affine) @ np.diag([rng.choice([-1, 1]), 1, 1, 1])).astype(np.float32)
        places = (np.tensordot(to_head[:3, :3], warped, 1) + to_head[:3, 3, None, None, None]).reshape(3, -1)
        image = scanner.sampled(self._image(head, rng), places).reshape(HEAD.shape)
        truth = np.array([scanner.sampled(share, places) for share in head.truth]).reshape(-1, *HEAD.shape)
        weights = np.ones(HEAD.shape, np.float32)
        if head.image is not None:
            # Where the fluid round a real brain ends was not labelled.
            brain = truth[GREY] + truth[WHITE] > 0.5
            weights[ndimage.binary_dilation(brain, iterations=2) & (truth[OUTSIDE] > 0.05)] = 0
        if rng.random() < recipe.lesioned:
            distances = np.linalg.norm(upright - rng.normal(0, 28, (3, 1, 1, 1)), axis=0)
            lesion = np.clip((rng.uniform(10, 32) - distances) / 4, 0, 1) * (1 - truth[OUTSIDE])
            image += lesion * (rng.uniform(0.1, 1.3) + 0.15 * scanner.smooth_field(HEAD.shape, 2, rng) - image)
        if rng.random() < recipe.no_head:
            image = np.maximum(scanner.smooth_field(HEAD.shape, rng.uniform(1, 12), rng), 0) * (
                image > rng.normal(0, 0.1)
            )
            truth[:] = np.eye(len(TISSUES))[OUTSIDE, :, None, None, None]
        seen = self._field_of_view(upright, rng)
        bias = np.exp(recipe.bias * rng.random() * scanner.smooth_field(HEAD.shape, rng.uniform(12, 30), rng))
        image = (np.maximum(image, 0) * bias) ** np.float32(np.exp(rng.normal(0, 0.2)))
        if rng.random() < 0.5:
            image = scanner.with_noise(image, recipe.noise * rng.random(), rng) * (image > rng.choice([0, 0.02]))
        image = scanner.blurred(image * seen, rng.uniform(0.1, 0.55))
        return normalised(image), truth, (upright - self.points) / np.float32(PLACE_UNIT), weights

    def usual_head(self) -> np.ndarray:
        """The mean of the label maps' tissues and their mirror images, up to 255."""
        total = np.zeros((len(TISSUES), *HEAD.shape))
        for head in self.drawn:
            places = apply_affine(np.linalg.inv(head.affine), HEAD.points()).reshape(-1, 3).T
            total += np.array([scanner.sampled(share, places) for share in head.truth]).reshape(total.shape)
        return np.rint(255 * (total + total[:, ::-1]) / (2 * len(self.drawn))).astype(np.uint8)

    def _posed(self, rng: np.random.Generator) -> np.ndarray:
        recipe = self.recipe
        reach = 0.2 if rng.random() < recipe.nearly_upright else 1.0
        axis = rng.normal(size=3) * [1.5, 1, 1]
        turn = Rotation.from_rotvec(axis / np.linalg.norm(axis) * reach * recipe.degrees * rng.random(), degrees=True)
        size = rng.uniform(*recipe.sizes) ** reach**0.7
        shift = reach * recipe.shift * rng.normal(size=3) * [0.4, 0.6, 0.9]
        points = np.tensordot(turn.as_matrix() / size, self.points, 1) + shift[:, None, None, None]
        return (points * np.exp(rng.normal(0, 0.035, (3, 1, 1, 1)))).astype(np.float32)

    def _image(self, head: WholeHead, rng: np.random.Generator) -> np.ndarray:
        means = rng.uniform(0, 1.3, len(MATERIALS)).astype(np.float32)
        means[WITHIN_SKULL] = rng.uniform(0, 0.35)
        if rng.random() < self.recipe.t1:
            fluid, grey = rng.uniform(0.05, 0.35), rng.uniform(0.5, 0.8)
        else:
            fluid, grey = rng.choice([rng.uniform(1.3, 3), rng.uniform(0.1, 0.6)]), rng.uniform(1.05, 1.6)
        means[:WITHIN_SKULL] = fluid, grey, grey + rng.uniform(0.2, 0.9) * (1 - grey), 1
        image = head.image
        if image is None:
            outside = np.tensordot(means[WITHIN_SKULL:], head.materials[WITHIN_SKULL:], 1)
            outside *= np.exp(rng.uniform(0, 0.5) * scanner.smooth_field(outside.shape, rng.uniform(1.5, 5), rng))
            image = outside * np.float32(rng.uniform(0.5, 1.4)) + np.tensordot(
                means[:WITHIN_SKULL], head.materials[:WITHIN_SKULL], 1
            )
        if rng.random() < self.recipe.stripped:
            kept = head.truth[GREY] + head.truth[WHITE] + np.float32(rng.random()) * head.truth[FLUID]
            image = image * np.clip(3 * scanner.blurred(kept, 1.0) - np.float32(rng.uniform(0.3, 1.2)), 0, 1)
        return image

    def _field_of_view(self, upright: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        seen = np.ones(HEAD.shape, bool)
        for direction in np.vstack([np.eye(3), -np.eye(3)]) + rng.normal(0, 0.15, (6, 3)):
            if rng.random() < self.recipe.cut:
                seen &= np.tensordot(direction, upright, 1) < rng.triangular(15, 85, 100)
        return seen
