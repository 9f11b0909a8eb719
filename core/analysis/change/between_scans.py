"""Change measured between the scans themselves, which is far steadier than the difference of two labellings."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from itertools import combinations

import numpy as np
from nibabel.affines import apply_affine, voxel_sizes

from homolog.core.analysis.change.method_noise import USUAL_VOXEL
from homolog.core.analysis.change.repeatability import Repeatability
from homolog.core.anatomy.reading import CERTAIN, Reading
from homolog.core.base.progress import Progress
from homolog.core.geometry.volume import Volume
from homolog.core.labelling.protocol import STRUCTURES
from homolog.core.registration.images.drift import Drift, drift_of
from homolog.core.registration.images.halfway import Halfway
from homolog.core.registration.images.pair import Growth, ScanPair, register_scans

# A loss in the head of the hippocampus alone would else be laid to the amygdala, whose border with it hardly shows.
SLABS = dict.fromkeys(STRUCTURES["hippocampus"], 4)
# Each visit is registered to this many later ones.
REACH = 3
# Of the logarithm of a head's volume. Rescans on one scanner stay within the first, and no drift reaches the second.
USUAL_DRIFT = 0.01
MOST_DRIFT = 0.12
# The share of a drift that is added to the noise: if the skull has corrected it, and if there was none to do so.
DOUBT_OF_CORRECTION = 0.2
DOUBT_WITHOUT_SKULL = 0.65
# Of a log volume. Another scanner distorts in ways that the images do not betray. Published volumes of one person
# vary by 2% to 4% between scanners, and no scans were at hand to measure these two.
NOISE_OF_ANOTHER = {"scanner": 0.03, "sequence": 0.015}
# Of planted changes, the scans show between 0.88 and 1.11.
FLOW_BIAS = 0.13


@dataclass(frozen=True, eq=False)
class Registered:
    """Two visits' scans. If the `drift` is `corrected`, the `pair` does not show it.

    Their headers may say that the one `differs_in` scanner or sequence from the other.
    """

    pair: ScanPair
    drift: Drift
    corrected: bool
    coarsest_voxel: float
    differs_in: str = ""

    @property
    def drift_noise(self) -> float:
        size = abs(self.drift.log_ratio)
        return DOUBT_OF_CORRECTION * size if self.corrected else DOUBT_WITHOUT_SKULL * max(size - USUAL_DRIFT, 0)

    def widening(self, kind: str, growth: Growth) -> float:
        """How many times noisier than rescans this structure is here, by what the flow has left unexplained."""
        unexplained = max(growth.misfit / rescans_record()[kind]["misfit"], 1)
        return unexplained * max(self.coarsest_voxel / USUAL_VOXEL, 1)

    def noise(self, kind: str, growth: Growth) -> float:
        of_scans = rescans_record()[kind]["volume"] * self.widening(kind, growth)
        return math.hypot(of_scans, self.drift_noise, NOISE_OF_ANOTHER.get(self.differs_in, 0))


@dataclass(frozen=True, eq=False)
class Registrations:
    """The `pairs` of one person's visits, by their indices."""

    pairs: dict[tuple[int, int], Registered]

    @property
    def visits(self) -> list[int]:
        return sorted({visit for pair in self.pairs for visit in pair})

    @property
    def ends(self) -> Registered:
        return self.pairs[self.visits[0], self.visits[-1]]

    def alignment(self, start: int, end: int) -> np.ndarray:
        """As a ScanPair's, from one visit to any other."""
        alignment = np.eye(4)
        for pair, forward in self._steps(start, end):
            alignment = (pair.alignment if forward else np.linalg.inv(pair.alignment)) @ alignment
        return alignment

    def places(self, points: np.ndarray, visit: int, other: int) -> np.ndarray:
        """Where some points (n, 3) of a visit lie at the `other`, with the head as it lies at this one."""
        for pair, forward in self._steps(visit, other):
            points = pair.carried(points, forward=forward)
        return apply_affine(np.linalg.inv(self.alignment(visit, other)), points)

    def _steps(self, start: int, end: int) -> Iterator[tuple[ScanPair, bool]]:
        """Each goes as near to the end as a pair does."""
        while start != end:
            reached = {sum(pair) - start: scans for pair, scans in self.pairs.items() if start in pair}
            nearest = min(reached, key=lambda visit: abs(visit - end))
            yield reached[nearest].pair, nearest > start
            start = nearest


@dataclass(frozen=True, eq=False)
class Trajectory:
    """One structure's `log_volumes` at each visit, about their mean, and the `noise` of a difference of two.

    A middle visit without sound labels has NaN.
    """

    log_volumes: np.ndarray
    noise: Repeatability
    widening: float


@cache
def rescans_record() -> dict[str, dict[str, float]]:
    """For each kind of structure: the floor of its noise, what that rests on, and its usual misfit.

    `benchmarks/atrophy.py` makes it.
    """
    return json.loads((files("homolog.resources") / "scan_rescans.json").read_text("utf-8"))


def visit_pairs(visits: Sequence[int]) -> list[tuple[int, int]]:
    """The same pairs whichever way time runs."""
    places = combinations(range(len(visits)), 2)
    gaps = *range(REACH + 1), len(visits) - 1
    return [(visits[earlier], visits[later]) for earlier, later in places if later - earlier in gaps]


def registered(readings: Sequence[Reading], *, may_grow: bool, progress: Progress) -> Registered:
    """It rests on the readings alone, so that an edit to the labels needs no new registration."""
    start = Halfway((_upright_pose(readings[0]), _upright_pose(readings[1])))
    spaces = [_shares(reading.intracranial) for reading in readings]
    drift = drift_of([reading.cranium for reading in readings], spaces, start)
    corrected = drift.by_skull and not may_grow and abs(drift.log_ratio) <= MOST_DRIFT
    # The brainstem would make the grid half as large again.
    structures = [
        {label: _shares(found) for label, found in reading.maps.items() if label not in STRUCTURES["brainstem"]}
        for reading in readings
    ]
    crops = [reading.crop for reading in readings]
    pair = replace(register_scans(crops, structures, SLABS, drift.halfway, progress), is_real_scale=not corrected)
    return Registered(pair, drift, corrected, max(float(voxel_sizes(crop.affine).max()) for crop in crops))


def trajectory(kind: str, scans: Registrations, shares: Mapping[int, Volume], count: int) -> Trajectory | None:
    """The volumes that fit all pairs best. `shares` are the structure's in some visits' voxels, from 0 to 1."""
    pairs = {pair: registration for pair, registration in scans.pairs.items() if shares.keys() >= set(pair)}
    design = np.zeros((len(pairs), count))
    ratios, noises, widenings = [], [], []
    for row, ((earlier, later), registration) in enumerate(pairs.items()):
        if (growth := registration.pair.growth([shares[earlier], shares[later]])) is None:
            return None
        design[row, [earlier, later]] = -1, 1
        ratios.append(growth.log_ratio)
        noises.append(registration.noise(kind, growth))
        widenings.append(registration.widening(kind, growth))
    log_volumes, _, rank, _ = np.linalg.lstsq(design, ratios)
    if rank < len(shares) - 1:
        return None
    log_volumes[[visit not in shares for visit in range(count)]] = np.nan
    # One poor scan spoils every figure that it enters, so the noisiest pair speaks for all.
    noise = Repeatability(volume=max(noises), pairs=int(rescans_record()[kind]["pairs"]), measured=True, bias=FLOW_BIAS)
    return Trajectory(log_volumes, noise, max(widenings))


def _upright_pose(reading: Reading) -> np.ndarray:
    """From an upright head of its own size to the scan's world."""
    pose = np.linalg.inv(reading.to_upright)
    pose[:3, :3] /= np.cbrt(np.linalg.det(pose[:3, :3]))
    return pose


def _shares(probabilities: Volume) -> Volume:
    return replace(probabilities, voxels=probabilities.voxels / np.float32(CERTAIN))
