"""Who is kept out of a study's maps, and how many each group lost."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from homolog.core.analysis.study.members import Members
from homolog.core.analysis.study.subjects import FEWEST_SUBJECTS
from homolog.core.base.verdict import Check
from homolog.core.stats.design import Variables

# With a larger share of unreliable subjects, the cohort is unreliable.
MOST_UNRELIABLE = 0.2
_log = logging.getLogger("homolog.study")


@dataclass(frozen=True)
class Loss:
    """Of the `subjects` of one group, those who are not in the `maps`, and those who are not in the `volumes`."""

    group: str
    subjects: int
    maps: int
    volumes: int


def can_spare(reliable: np.ndarray, variables: Variables) -> bool:
    """Whether the `reliable` subjects make a study. If not, the whole is unreliable, and shows everyone."""
    if np.mean(~reliable) > MOST_UNRELIABLE or reliable.sum() < FEWEST_SUBJECTS:
        return False
    people = variables.people(len(reliable))
    groups = (
        variable.values == code for variable in variables.term if variable.levels for code in set(variable.values)
    )
    return all(len(set(people[rows & reliable])) >= min(2, len(set(people[rows]))) for rows in groups)


def summed(losses: Iterable[Loss]) -> list[Loss]:
    """Over several structures."""
    sums: dict[str, np.ndarray] = {}
    for loss in losses:
        sums[loss.group] = sums.get(loss.group, 0) + np.array([loss.subjects, loss.maps, loss.volumes])
    return [Loss(group, *counts.tolist()) for group, counts in sums.items()]


def losses_check(losses: list[Loss]) -> Check:
    maps = ", ".join(f"{loss.group} {loss.maps} of {loss.subjects}" for loss in losses)
    volumes = ", ".join(f"{loss.group} {loss.volumes}" for loss in losses)
    reason = f"Surfaces lost to the maps: {maps}. Lost to the volumes: {volumes}."
    return Check("losses", sum(loss.maps for loss in losses), (0, None), reason)


def log_losses(members: Members, out_of_maps: tuple[str, ...]) -> None:
    where = members.structure or "the study"
    for name, reason in members.left_out.items():
        _log.info("%s is left out of %s: %s.", name, where, reason)
    for name, checks in zip(members.ids, members.checks, strict=True):
        if name in out_of_maps:
            reasons = (f"{check.told} ({check.code} {check.value:.3g})" for check in checks if check.level != "good")
            _log.info("%s is left out of the maps of %s: %s", name, where, " ".join(reasons))
