"""Whether something that a model leaves out goes both with what is tested and with the outcome.

Among many columns, those are found by ScreenMin (Djordjilović et al., 2019), which holds its level also where a column
has only one of the two links.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincc

from homolog.core.stats.design import LEAST_INDEPENDENT, Design, span
from homolog.core.stats.distributions import principal_scores
from homolog.core.stats.effects import LEVEL
from homolog.core.stats.inference import Observed

LEADING_COMPONENTS = 3
# Beyond this squared correlation with what is tested, a column's own effect shows less than the false one it causes.
INSEPARABLE = 0.5


@dataclass(frozen=True)
class Links:
    """The p of a column's link with what is tested, and of that with the outcome beside it.

    A finding is `inseparable` from the column if the two nearly coincide, and nothing of it shows beside the column.
    """

    uneven_p: float = 1.0
    follows_p: float = 1.0
    inseparable: bool = False

    @classmethod
    def of_all(cls, structures: Sequence[Links]) -> Links:
        uneven_p = min(links.uneven_p for links in structures)
        follows_p = _simes([links.follows_p for links in structures])
        return cls(uneven_p, follows_p, any(links.inseparable for links in structures))


class Outcomes:
    """One structure's log volume, its leading modes and the pattern of its effect, on the rows of its design."""

    def __init__(self, observed: Observed, design: Design, *, significant: bool) -> None:
        self._design = design
        self._significant = significant
        areas = observed.mean.vertex_areas
        values = design.adjusted(observed.values)
        self._summaries = principal_scores(values, areas)[:, :LEADING_COMPONENTS]
        if (closed := np.isfinite(observed.volumes)).any():
            logs = np.log(observed.volumes)
            logs = np.where(closed, logs, logs[closed].mean())
            self._summaries = np.c_[self._summaries, design.adjusted(logs[:, None])]
        self._patterns = (values * areas) @ (design.effect.T @ values).T
        # However many visits there are, each person counts once.
        self._freedom = min(design.degrees_of_freedom + design.effect.shape[1], design.unit_count - 1)

    def links(self, columns: np.ndarray, *, between_people: bool) -> Links:
        """Of `columns` (subjects, k). Within people a visit's name or date coincides with time, and is no rival."""
        tested = self._design.effect
        rival = span(self._design.adjusted(columns / np.maximum(columns.std(0), 1e-12)))
        if not rival.size:
            return Links()
        uneven_p = _association_p(rival, tested, self._freedom)
        follows_p = self._beside(tested, rival, np.c_[self._summaries, self._patterns])
        coincides = between_people and np.linalg.norm(rival.T @ tested, 2) ** 2 > INSEPARABLE
        # The pattern was fitted to what is tested, so it would seem to show that beside anything.
        inseparable = self._significant and coincides and self._beside(rival, tested, self._summaries) >= LEVEL
        return Links(uneven_p, follows_p, bool(inseparable))

    def _beside(self, given: np.ndarray, added: np.ndarray, outcomes: np.ndarray) -> float:
        """The p of the link of any of the `outcomes` with what is `added` to the `given`. Both are orthonormal."""
        rest = span(added - given @ (given.T @ added), np.sqrt(LEAST_INDEPENDENT))
        residuals = outcomes - given @ (given.T @ outcomes)
        units = residuals / np.maximum(np.linalg.norm(residuals, axis=0), 1e-30)
        return _simes([_association_p(rest, unit[:, None], self._freedom - given.shape[1]) for unit in units.T])


def _association_p(first: np.ndarray, second: np.ndarray, freedom: int) -> float:
    """Of two orthonormal sets of columns, by Pillai's trace. With one column in either it is the F test."""
    pairs = first.shape[1] * second.shape[1]
    rank = min(first.shape[1], second.shape[1])
    if not pairs or rank * freedom <= pairs:
        return 1.0
    share = min(((first.T @ second) ** 2).sum() / rank, 1.0)
    return float(betaincc(pairs / 2, (rank * freedom - pairs) / 2, share))


def _simes(p_values: Sequence[float]) -> float:
    """The p of several tests together."""
    return float(np.min(np.sort(p_values) * len(p_values) / np.arange(1, len(p_values) + 1)))


def confounding(candidates: Sequence[Links]) -> list[bool]:
    """For each, whether both its links hold. Only those with one link beyond doubt share the level for the other."""
    screened = [min(links.uneven_p, links.follows_p) <= LEVEL / len(candidates) for links in candidates]
    level = LEVEL / max(sum(screened), 1)
    return [
        passed and links.uneven_p <= level and (links.follows_p <= level or links.inseparable)
        for links, passed in zip(candidates, screened, strict=True)
    ]
