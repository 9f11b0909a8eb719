"""What the labeller saw in a scan, and how far a structure's labels can be trusted."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from nibabel.affines import voxel_sizes

from homolog.core.base.caching import cached_property
from homolog.core.base.results import Result
from homolog.core.base.verdict import LEVELS, Check, Verdict
from homolog.core.geometry.resampling import resampled
from homolog.core.geometry.volume import Volume

# The stored value of a probability of one.
CERTAIN = 255
GOOD_LABELS = "The labels follow the scan."
# In mm outside the intracranial space. Nearer lies the cortex, and further off the scalp, which both change.
BONE = (3.0, 9.0)
# In ml. A stripped scan shows less bone than this.
LEAST_BONE = 60.0


@dataclass(frozen=True, eq=False, repr=False)
class Reading(Result):
    """All that is kept of a scan. Nothing in it lies below the brow and outside the skull, so it shows no face.

    `maps` has the probability of each of FreeSurfer's labels, up to CERTAIN, in a box of its own with voxels of about
    a millimetre. `disagreement` is each label's mean distance in mm between the borders that two poses gave.
    `intracranial` is such a map of the space within the skull, with coarser voxels. `crop` is the scan's own voxels
    round the deep structures. `to_upright` (4, 4) leads from the scan's world to that of an upright head of usual size.
    `cranium` is the scan at about 2 mm, within the skull and round its vault, and 0 elsewhere.
    `checks` are of the scan as a whole, and `network` is the version of the weights.
    """

    maps: dict[int, Volume]
    disagreement: dict[int, float]
    intracranial: Volume
    head_millilitres: float
    crop: Volume
    cranium: Volume
    to_upright: np.ndarray
    checks: tuple[Check, ...]
    network: str

    @cached_property
    def shows_skull(self) -> bool:
        from scipy.ndimage import distance_transform_edt

        cranium = self.cranium
        outside = resampled(self.intracranial, cranium.affine, cranium.voxels.shape) < CERTAIN / 2
        depths = distance_transform_edt(outside, voxel_sizes(cranium.affine))
        bone = int(np.count_nonzero(cranium.voxels[depths > BONE[0]]))
        return bone * cranium.voxel_volume / 1000 >= LEAST_BONE


@dataclass(frozen=True)
class DoubtfulPlace:
    """A patch of `millilitres` round a `position` in the world that may be labelled wrongly, with the `reason`."""

    position: tuple[float, float, float]
    millilitres: float
    reason: str


@dataclass(frozen=True)
class LabelQuality:
    """Whether one structure's labels follow its scan. It says nothing of a match. The `places` are worst first."""

    checks: tuple[Check, ...] = ()
    places: tuple[DoubtfulPlace, ...] = ()

    @property
    def verdict(self) -> Verdict:
        return Verdict.of(self.checks, GOOD_LABELS)


def label_checks(verdicts: Mapping[str, Verdict]) -> list[Check]:
    """One for each of several labels' verdicts, whose reason says whose it is."""
    return [
        Check("labels", LEVELS.index(verdict.level), (0, 1), f"{name}: {verdict.reason}")
        for name, verdict in verdicts.items()
    ]


def labels_verdict(checks: Sequence[Check]) -> Verdict | None:
    """None if nothing was judged."""
    return Verdict.of(checks, GOOD_LABELS) if checks else None
