"""Whether a computation can be trusted: checks as records, and the one word and reason that follow from them."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Level = Literal["good", "check", "unreliable"]
LEVELS: tuple[Level, ...] = ("good", "check", "unreliable")


@dataclass(frozen=True)
class Check:
    """One measurement, which lowers the verdict to "check" above its first limit and to "unreliable" above its second.

    A limit of None is never passed. `reason` is the sentence that the user reads if one is. A value of NaN
    vouches for nothing, and so reads "check".
    """

    code: str
    value: float
    limits: tuple[float, float | None]
    reason: str

    @property
    def level(self) -> Level:
        if math.isnan(self.value):
            return "check"
        return LEVELS[sum(limit is not None and self.value > limit for limit in self.limits)]

    @property
    def told(self) -> str:
        """The `reason`, unless nothing was measured that could give it."""
        if math.isnan(self.value):
            return f'The check "{self.code.replace("_", " ")}" could not be computed.'
        return self.reason


@dataclass(frozen=True)
class Verdict:
    level: Level
    reason: str

    @classmethod
    def of(cls, checks: Iterable[Check], good: str, most_reasons: int = 3) -> Verdict:
        """The worst level. Causes must come before their symptoms, as the first reasons are the ones told."""
        failed = [check for check in checks if check.level != "good"]
        if not failed:
            return cls("good", good)
        level = max((check.level for check in failed), key=LEVELS.index)
        gravest = next(check for check in failed if check.level == level)
        reasons = list(dict.fromkeys(check.told for check in (*failed[: most_reasons - 1], gravest, *failed)))
        untold = len(reasons) - most_reasons
        more = f" {untold} more {'check' if untold == 1 else 'checks'} failed." if untold > 0 else ""
        return cls(level, " ".join(reasons[:most_reasons]) + more)

    def __str__(self) -> str:
        return f"{self.level}: {self.reason}"
