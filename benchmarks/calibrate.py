"""Fits the constants of radius and pose, validates them, and writes resources/calibration.json."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from common import brain_pairs, in_processes, print_table, run_parts
from scipy.optimize import minimize
from scipy.special import logsumexp
from truths import Case, Maker, makers

from homolog.core import Shape
from homolog.core.base.progress import Progress
from homolog.core.geometry.transform import Similarity
from homolog.core.io.load import read_visit
from homolog.core.io.options import ReadOptions
from homolog.core.registration.calibration import POSE_WEIGHTS, RADIUS_WEIGHTS
from homolog.core.registration.pair import Pair
from homolog.core.registration.pose import PoseSearch
from homolog.core.registration.prepared import Prepared
from homolog.core.registration.template import Member
from homolog.core.registration.uncertainty import LEVEL, RADIUS_DEVIATIONS

RECORD = Path(__file__).parents[1] / "resources/calibration.json"
# Copies are the only truth for every point, and the only guard against widening everything.
COPIES_WEIGHT = 3
# A pose is the right one if it is this close to how the heads lay.
RIGHT_DEGREES = 45
# The prior standard deviation of each pose weight. Nearly all poses are easy, so the likelihood alone is flat.
POSE_PRIOR = 2.0


def _pair(shapes: tuple[Shape, ...], rng: np.random.Generator) -> Pair:
    fixed, moving = (Member(Prepared(shape.surface, rng), shape.space is not None, {}, sided=True) for shape in shapes)
    return moving.onto(fixed, Progress(threads=1))


def _update(part: str, weights: dict[str, float]) -> None:
    record = json.loads(RECORD.read_text()) | {part: {name: float(f"{weight:.3g}") for name, weight in weights.items()}}
    RECORD.write_text(json.dumps(record, indent=2) + "\n")
    print(f"\n{part}: {record[part]}")


@dataclass(frozen=True, eq=False)
class Errors:
    """One case's known matches: the radius in mm that each needs, and its `posterior` and `signs` (n, k) in mm²."""

    source: str
    structure: str
    fold: int
    needed: np.ndarray
    posterior: np.ndarray
    signs: np.ndarray

    @property
    def kind(self) -> str:
        return self.source if self.source == "copies" else f"{self.source}, {self.structure}"

    def radii(self, weights: np.ndarray) -> np.ndarray:
        return RADIUS_DEVIATIONS * np.sqrt(self.posterior + self.signs @ weights)


def _errors(case: Case, fold: int) -> Errors:
    rng = np.random.default_rng(0)
    pair = _pair(case.shapes, rng)
    forward, backward = pair.directions(pair.options(), 0, [])
    needed, variances = [], []
    for truth, (direction, reverse) in zip(case.truths, ((forward, backward), (backward, forward)), strict=False):
        mapping, gap = direction.agreed_with(reverse, rng)
        rows, errors = truth.errors(direction.target.world.positions(mapping.points))
        signs = {name: mapping.from_probes @ sign for name, sign in direction.uncertainty.signs.items()} | {
            "disagreement": gap**2
        }
        columns = [mapping.from_probes @ direction.uncertainty.posterior, *(signs[name] for name in RADIUS_WEIGHTS)]
        needed.append(errors)
        variances.append(np.transpose(columns)[rows] * direction.target.world.area)
    table = np.vstack(variances)
    return Errors(case.source, case.structure, fold, np.concatenate(needed), table[:, 0], table[:, 1:])


def errors_of(make: Maker, number: int) -> list[Errors]:
    return [_errors(case, number % 2) for case in make()]


def fit_radius(cases: list[Errors]) -> np.ndarray:
    """Quantile regression of the log radius. Between people, each kind of truth on each structure counts alike."""
    counts = Counter(case.kind for case in cases)
    shares = [(COPIES_WEIGHT if case.kind == "copies" else 1) / counts[case.kind] for case in cases]

    def loss(logs: np.ndarray) -> float:
        excesses = (np.log((case.needed + 1e-3) / case.radii(np.exp(logs))) for case in cases)
        return float(np.dot(shares, [np.mean(excess * (LEVEL - (excess < 0))) for excess in excesses]))

    return np.exp(minimize(loss, np.zeros(len(RADIUS_WEIGHTS)), method="Powell").x)


def _left_out(cases: list, key: Callable[..., Hashable], fit: Callable[[list], np.ndarray]) -> list[np.ndarray]:
    """For each case, the weights fitted to all cases with another key."""
    fits = {left_out: fit([case for case in cases if key(case) != left_out]) for left_out in set(map(key, cases))}
    return [fits[key(case)] for case in cases]


def radius(shared: Path, _: Path) -> None:
    jobs = [(make, number) for number, make in enumerate(makers(shared))]
    cases = [case for part in in_processes(errors_of, jobs) for case in part]
    weights = fit_radius(cases)
    ways = [
        [weights] * len(cases),
        _left_out(cases, lambda case: case.fold, fit_radius),
        _left_out(cases, lambda case: case.structure, fit_radius),
    ]
    figures: dict[str, list[list[float]]] = {}
    for case, *fits in zip(cases, *ways, strict=True):
        covered = [np.mean(case.needed <= case.radii(fitted)) for fitted in fits]
        names = [case.kind] if case.kind == "copies" else [case.kind, "all between people"]
        for name in names:
            figures.setdefault(name, []).append([case.radii(weights).mean(), *covered])
    rows = [[name, len(by_pair), *np.mean(by_pair, axis=0).tolist()] for name, by_pair in sorted(figures.items())]
    headings = ["truth", "pairs", "radius (mm)", "covered", "its people left out", "its structure left out"]
    print_table("The 90% radius, without rival poses", headings, rows)
    _update("radius", dict(zip(RADIUS_WEIGHTS, weights, strict=True)))


@dataclass(frozen=True, eq=False)
class Poses:
    """The log `costs` (poses, k) of one pair's candidate poses, and which of them are `right`."""

    structure: str
    fold: int
    costs: np.ndarray
    right: np.ndarray

    def log_probability(self, weights: np.ndarray) -> float:
        odds = -self.costs @ weights
        return float(logsumexp(odds[self.right]) - logsumexp(odds))


def poses_of(first: Path, second: Path, structures: dict[str, tuple[int, int]], number: int) -> list[Poses]:
    volumes, poses = [read_visit(file, ReadOptions()) for file in (first, second)], []
    for name, labels in structures.items():
        for label in labels:
            shapes = tuple(volume.shape(label) for volume in volumes)
            pair = _pair(shapes, np.random.default_rng(number))
            candidates = [
                candidate for _, candidate in PoseSearch(pair.moving, pair.fixed, None, True, pair.progress).whole()
            ]
            right = np.array([candidate.pose.degrees_from(Similarity()) < RIGHT_DEGREES for candidate in candidates])
            costs = np.array([[candidate.log_costs[cost] for cost in POSE_WEIGHTS] for candidate in candidates])
            if right.any():
                poses.append(Poses(name, number % 2, costs, right))
    return poses


def fit_pose(cases: list[Poses]) -> np.ndarray:
    def loss(weights: np.ndarray) -> float:
        return float(weights @ weights / (2 * POSE_PRIOR**2) - sum(case.log_probability(weights) for case in cases))

    return minimize(loss, np.ones(len(POSE_WEIGHTS)), bounds=[(0, None)] * len(POSE_WEIGHTS)).x


def pose(shared: Path, _: Path) -> None:
    """Shape alone must tell the pose, which the scanner's axes give away. Each person is in one pair."""
    cases = [case for part in in_processes(poses_of, brain_pairs(shared)) for case in part]
    weights = fit_pose(cases)
    ways = {
        "fitted to all": [weights] * len(cases),
        "its people left out": _left_out(cases, lambda case: case.fold, fit_pose),
        "its structure left out": _left_out(cases, lambda case: case.structure, fit_pose),
    }
    rows = []
    for name, fits in ways.items():
        right = np.exp([case.log_probability(fitted) for case, fitted in zip(cases, fits, strict=True)])
        stated = np.maximum(right, 1 - right)
        rows.append([name, len(cases), np.mean(right > 0.5), stated.mean(), np.count_nonzero(right < 0.1)])
    print_table("Poses", ["constants", "pairs", "right", "stated probability", "wrong with over 0.9"], rows)
    _update("pose", dict(zip(POSE_WEIGHTS, weights, strict=True)))


if __name__ == "__main__":
    run_parts(__doc__, pose, radius)
