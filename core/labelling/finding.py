"""Where the brain lies in a scan. The finder gives each voxel's place in an upright head, and a pose is fitted."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy
from nibabel.affines import apply_affine, from_matvec
from scipy import ndimage
from scipy.spatial.transform import Rotation
from scipy.special import softmax

from homolog.core.base.caching import cached_property
from homolog.core.base.progress import Progress
from homolog.core.geometry.surface import lengths
from homolog.core.geometry.transform import robust_kabsch
from homolog.core.geometry.volume import Volume
from homolog.core.labelling.bias import Bias
from homolog.core.labelling.protocol import BRIGHTEST, FLUID, GREY, HEAD, OUTSIDE, PLACE_UNIT, TISSUES, WHITE
from homolog.core.labelling.runtime import answers, box_of, usual_tissues

# In mm: the blocks that the finder learnt from.
BLOCK = 3.0
# In mm. Whatever lies further below the top of the head is neck or shoulders.
HEAD_HEIGHT = 140.0
# Where the middle of that much head lies in the upright one.
HEAD_MIDDLE = np.array([0.0, -14.0, 5.0])
FURTHER_LOOKS = 5
RIVALS = 3
MOST_RESEATINGS = 4
# In mm: a pose has settled when a look moves the brain by less, on average.
SETTLED = 2.0
# In ml. With less brain in sight no pose is fitted.
LEAST_BRAIN = 100.0
# Of `Sighting.likeness`.
CLEAR_LIKENESS = 0.3
GOOD_LIKENESS = 0.7
CLEARLY_BETTER = 0.1
# In mm. In a wrong pose the places that the finder gives fit no one head.
CLEAR_MISFIT = 3.0


@dataclass(frozen=True, eq=False)
class Sighting:
    """One look at a scan through `from_upright`: the `image` of the head's box, and its `tissues` (4, i, j, k).

    `better` is the pose that the look suggests. In mm, it moves the brain by `move` and misses its places by `misfit`.
    """

    from_upright: np.ndarray
    image: np.ndarray
    tissues: np.ndarray
    better: np.ndarray
    move: float
    misfit: float

    @cached_property
    def intracranial(self) -> Volume:
        return Volume(1 - self.tissues[OUTSIDE], self.from_upright @ HEAD.affine)

    @cached_property
    def bias(self) -> Bias:
        return Bias.fitted(self.image, self.tissues)

    @cached_property
    def evened(self) -> np.ndarray:
        return self.image / self.bias.over(HEAD)

    @cached_property
    def _against_usual_head(self) -> tuple[np.ndarray, float]:
        """The image's detail, as a mixture of a usual head's tissues. The network only says where the head is."""
        usual = usual_tissues()
        # A few voxels of bright marrow or fat would outweigh all the brain's detail.
        inner = ndimage.binary_erosion((usual[OUTSIDE] < 0.02) & (self.tissues[OUTSIDE] < 0.5)) & (self.image > 0)
        if not np.isfinite(self.misfit) or inner.sum() * HEAD.spacing**3 / 1000 < LEAST_BRAIN:
            return np.zeros(2), 0.0
        image = np.minimum(self.evened / np.median(self.evened[inner]), BRIGHTEST)
        observed, *tissues = (_detail(values, inner) for values in (image, usual[FLUID], usual[WHITE]))
        levels = np.linalg.lstsq(np.transpose(tissues), observed)[0]
        return levels, float(np.linalg.norm(levels @ tissues) / (np.linalg.norm(observed) + 1e-9))

    @property
    def contrasts(self) -> np.ndarray:
        """How much brighter than grey matter the fluid and the white matter are, over the brain's median."""
        return self._against_usual_head[0]

    @property
    def likeness(self) -> float:
        """To a usual head in this pose and any contrast, as a multiple correlation."""
        return self._against_usual_head[1]

    @property
    def millilitres(self) -> float:
        return float(self.intracranial.voxels.sum()) * self.intracranial.voxel_volume / 1000


def found_brain(blocks: Volume, progress: Progress) -> Sighting:
    """A header may be wrong by a quarter turn or more. The other ways are tried if the head does not fit its own."""
    best = reseated(blocks, settled(blocks, first_look(blocks, np.eye(3))))
    if best.likeness > CLEAR_LIKENESS and best.misfit < CLEAR_MISFIT:
        return best
    turns = Rotation.create_group("O").as_matrix()
    glimpses = progress.map(lambda turn: settled(blocks, first_look(blocks, turn), further_looks=1), turns)
    likeliest = sorted(glimpses, key=lambda glimpse: glimpse.misfit)[:RIVALS]
    rival = max(progress.map(partial(settled, blocks), likeliest), key=lambda sighting: sighting.likeness)
    rival = reseated(blocks, rival)
    return rival if rival.likeness > best.likeness + CLEARLY_BETTER else best


def look(blocks: Volume, from_upright: np.ndarray, bias: Bias | None = None) -> Sighting:
    raw = box_of(blocks, HEAD, from_upright)
    image = raw if bias is None else raw / bias.over(HEAD)
    outputs = answers("finder", image)
    tissues = softmax(outputs[: len(TISSUES)], axis=0)
    brain = (tissues[GREY] + tissues[WHITE] > 0.5) & (image > 0)
    if brain.sum() * HEAD.spacing**3 / 1000 < LEAST_BRAIN:
        return Sighting(from_upright, raw, tissues, from_upright, np.inf, np.inf)
    seen = HEAD.points()[brain][::3].astype(float)
    places = seen + PLACE_UNIT * outputs[len(TISSUES) :, brain].T[::3]
    fit = robust_kabsch(places, seen, np.ones(len(seen)), scaled=True)
    better = from_upright @ from_matvec(fit.scale * fit.rotation, fit.shift)
    move = float(lengths(fit(places) - places).mean())
    return Sighting(from_upright, raw, tissues, better, move, float(lengths(fit(places) - seen).mean()))


def first_look(blocks: Volume, turn: np.ndarray) -> Sighting:
    """From the guess that the head is turned so from upright."""
    return look(blocks, from_matvec(turn, _middle(blocks, turn[:, 2]) - turn @ HEAD_MIDDLE))


def settled(blocks: Volume, sighting: Sighting, further_looks: int = FURTHER_LOOKS) -> Sighting:
    """Each look starts from the pose that the last one gave."""
    for _ in range(further_looks):
        if not np.isfinite(sighting.move):
            break
        sighting = look(blocks, sighting.better, sighting.bias)
        if sighting.move < SETTLED:
            break
    return sighting


def reseated(blocks: Volume, sighting: Sighting) -> Sighting:
    """The finder may take a head for upright that is still well askew, but its tissues follow the image even then.

    So they are laid on the usual head's, for as long as that makes the image more like it.
    """
    for _ in range(MOST_RESEATINGS):
        if sighting.likeness > GOOD_LIKENESS or not np.isfinite(sighting.move):
            break
        moved = look(blocks, sighting.from_upright @ _tissue_fit(sighting.tissues), sighting.bias)
        if moved.likeness <= sighting.likeness:
            break
        sighting = moved
    return sighting


def _tissue_fit(tissues: np.ndarray) -> np.ndarray:
    """The similarity that takes each place of the usual head to where these tissues have it."""
    seen, usual = (
        ndimage.gaussian_filter(shares[[OUTSIDE, FLUID, WHITE]], (0, 1.2, 1.2, 1.2))
        for shares in (tissues, usual_tissues())
    )
    near = usual[0, ::2, ::2, ::2] < 0.95
    points = HEAD.points()[::2, ::2, ::2][near]
    wanted = usual[:, ::2, ::2, ::2][:, near]

    def similarity(parameters: np.ndarray) -> np.ndarray:
        """Each is about the mm by which it moves the brain."""
        linear = np.exp(parameters[6] / PLACE_UNIT) * Rotation.from_rotvec(parameters[:3] / PLACE_UNIT).as_matrix()
        return from_matvec(linear, parameters[3:6])

    def misfits(parameters: np.ndarray) -> np.ndarray:
        indices = apply_affine(np.linalg.solve(HEAD.affine, similarity(parameters)), points).T
        found = [ndimage.map_coordinates(shares, indices, float, order=1, mode="nearest") for shares in seen]
        return (found - wanted).ravel()

    return similarity(scipy.optimize.least_squares(misfits, np.zeros(7), method="lm", max_nfev=60, ftol=1e-3).x)


def _detail(values: np.ndarray, within: np.ndarray) -> np.ndarray:
    """The values `within`, a little smoothed, less their local mean."""
    weights = within.astype(np.float32)
    fine, coarse = (
        ndimage.gaussian_filter(values * weights, width)[within] / ndimage.gaussian_filter(weights, width)[within]
        for width in (0.7, 4)
    )
    return fine - coarse


def _middle(blocks: Volume, up: np.ndarray) -> np.ndarray:
    points = apply_affine(blocks.affine, np.argwhere(blocks.voxels >= blocks.voxels.mean()))
    heights = points @ up
    return points[heights >= np.quantile(heights, 0.998) - HEAD_HEIGHT].mean(0)
