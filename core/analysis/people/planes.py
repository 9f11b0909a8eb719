"""Flat planes through the modes: each axis is a mode, or the direction of a variable."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np
import scipy

from homolog.core.analysis.people.marks import Marks, column_called
from homolog.core.analysis.study.checks import is_lassoed
from homolog.core.base.caching import cached_property
from homolog.core.base.errors import InputError, listed
from homolog.core.base.results import Result
from homolog.core.io.listings import level_of

OFFERED_MODES = 10
FEWEST_PEOPLE = 10
FEWEST_IN_GROUP = 4
FOLDS = 10
REPEATS = 5
# As multiples of the sum of squares along a mode of mean variance.
PENALTIES = np.geomspace(0.01, 100, 13)
# Beside a variable's direction goes the first mode that correlates less with it.
MOST_CORRELATED = 0.5
# Keeps the shape at a place finite where the two axes are nearly one.
RIDGE = 1e-3


@dataclass(frozen=True, eq=False, repr=False)
class Axis(Result):
    """`weights` (modes,) lead from scores to a place in SD. The fitted marks lie `shifts` from there.

    Those are zero on a mode. On a variable's direction they lead to where a fit without that person puts the mark.
    There it has the `auc` of a group or the `correlation` of a quantity.
    """

    name: str
    weights: np.ndarray
    shifts: np.ndarray
    auc: float | None = None
    correlation: float | None = None

    @property
    def is_fitted(self) -> bool:
        return self.auc is not None or self.correlation is not None


@dataclass(frozen=True, eq=False, repr=False)
class FlatPlane(Result):
    axes: tuple[Axis, Axis]
    spreads: np.ndarray

    @property
    def names(self) -> tuple[str, str]:
        return self.axes[0].name, self.axes[1].name

    @cached_property
    def _weights(self) -> np.ndarray:
        return np.transpose([axis.weights for axis in self.axes])

    @cached_property
    def _to_scores(self) -> np.ndarray:
        """The regression of the scores on the places."""
        covariances = self.spreads[:, None] ** 2 * self._weights
        return np.linalg.solve(self._weights.T @ covariances + RIDGE * np.eye(2), covariances.T) * (1 + RIDGE)

    def scores_at(self, place: np.ndarray) -> np.ndarray:
        return place @ self._to_scores

    def place_of(self, scores: np.ndarray) -> np.ndarray:
        """For shapes that it was not fitted to."""
        return scores @ self._weights

    def located(self, scores: np.ndarray, drawn: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The places (marks, 2) of all marks, the fitted ones first, and their draws (draws, marks, 2)."""
        shifts = np.zeros((len(scores), 2))
        shifts[: len(self.axes[0].shifts)] = np.transpose([axis.shifts for axis in self.axes])
        return self.place_of(scores) + shifts, self.place_of(drawn) + shifts


def offered_axes(marks: Marks, modes: int) -> list[str]:
    return [f"mode {number}" for number in range(1, min(modes, OFFERED_MODES) + 1)] + list(_targets(marks))


def _targets(marks: Marks) -> dict[str, tuple[np.ndarray, bool]]:
    """By its name, each variable that enough people have, and whether it is a group against the rest."""
    people = np.array(marks.people[: marks.fitted])
    found = {}
    for heading, column in marks.columns.items():
        values = column.values[: marks.fitted]
        known = np.isfinite(values)
        # A lasso was drawn on these very places, so no one can be held out of it.
        if len(set(people[known])) < FEWEST_PEOPLE or is_lassoed(heading):
            continue
        if not column.levels:
            found[heading] = values, False
        for code in range(1 if len(column.levels) == 2 else 0, len(column.levels)):
            inside = values == code
            if min(len(set(people[inside])), len(set(people[known & ~inside]))) >= FEWEST_IN_GROUP:
                found[f"{heading}={column.levels[code]}"] = np.where(known, inside, np.nan), True
    return found


def flat_plane(names: list[str], marks: Marks, scores: np.ndarray, spreads: np.ndarray) -> FlatPlane:
    """With one name, the other axis is a mode that adds to it."""
    axes = [_axis(name, marks, scores[: marks.fitted], spreads) for name in names]
    if len(axes) == 1:
        correlations = np.abs(axes[0].weights * spreads)
        mode = int(np.maximum(correlations, MOST_CORRELATED).argmin())
        axes.append(_axis(f"mode {mode + 1}", marks, scores[: marks.fitted], spreads))
    if axes[0].name == axes[1].name:
        raise InputError("axes", "both are the same", "Choose two different ones")
    return FlatPlane((axes[0], axes[1]), spreads)


def _axis(name: str, marks: Marks, scores: np.ndarray, spreads: np.ndarray) -> Axis:
    if (found := re.fullmatch(r"mode[ _]?(\d{1,3})", name.casefold())) and 0 < int(found[1]) <= len(spreads):
        weights = np.eye(len(spreads))[int(found[1]) - 1] / spreads
        return Axis(f"mode {int(found[1])}", weights, np.zeros(len(scores)))
    targets = _targets(marks)
    written, _, level = name.partition("=")
    heading = column_called(marks.columns, written)
    spelt = name, heading, f"{heading}={level_of(level)}"
    meant = [target for target in targets if target in spelt or (not level and target.startswith(f"{heading}="))]
    if len(meant) != 1:
        cause = "it has several groups" if meant else "it is no mode, and no column that enough people have"
        offered = meant or offered_axes(marks, len(spreads))
        raise InputError(f'"{name}"', cause, f"Choose from {listed(offered, 20)}")
    return _direction(meant[0], *targets[meant[0]], marks, scores, spreads)


def _direction(
    name: str, target: np.ndarray, is_group: bool, marks: Marks, scores: np.ndarray, spreads: np.ndarray
) -> Axis:
    """A ridge regression. All of a person's visits are held out together."""
    known = np.isfinite(target)
    people = np.unique(marks.people[: len(scores)], return_inverse=True)[1]
    weights = _ridge(scores[known], target[known], spreads)
    held_out = np.zeros(len(scores))
    rng = np.random.default_rng(0)
    for _ in range(REPEATS):
        folds = (rng.permutation(people.max() + 1) % FOLDS)[people]
        for fold in range(FOLDS):
            taught = known & (folds != fold)
            held_out[folds == fold] += scores[folds == fold] @ _ridge(scores[taught], target[taught], spreads) / REPEATS
    shifts = held_out - scores @ weights
    if not is_group:
        return Axis(name, weights, shifts, correlation=float(np.corrcoef(held_out[known], target[known])[0, 1]))
    inside, outside = held_out[target == 1], held_out[target == 0]
    wins = scipy.stats.mannwhitneyu(inside, outside, method="asymptotic").statistic
    return Axis(name, weights, shifts, auc=float(wins / (len(inside) * len(outside))))


def _ridge(scores: np.ndarray, target: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """Weights that give a place in SD. The penalty has the least error with each row left out."""
    left, singular, right = np.linalg.svd(scores - scores.mean(0), full_matrices=False)
    projected = left.T @ (target - target.mean())
    penalties = PENALTIES[:, None] * len(scores) * np.mean(spreads**2)
    kept = singular**2 / (singular**2 + penalties)
    residuals = (target - target.mean())[:, None] - left @ (kept * projected).T
    leverages = left**2 @ kept.T + 1 / len(scores)
    best = ((residuals / (1 - leverages)) ** 2).sum(0).argmin()
    weights = right.T @ (singular / (singular**2 + penalties[best]) * projected)
    return weights / (np.linalg.norm(weights * spreads) + 1e-30)
