"""The answer to a study's question, for one structure."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
import scipy

from homolog.core.base.results import Result

LEVEL = 0.05
# Of an effect that a study could have found, by Student's t. The standard error is an estimate and the resamples are
# stricter than t, so a small study finds such an effect about four times in five.
POWER = 0.9
STATISTIC = "Cubic mean of F"


@dataclass(frozen=True, eq=False, repr=False)
class VolumeEffect(Result):
    """The test of log volume, on the `subjects` that have one. `percents` has one for each row of `effects`.

    `intervals` (rows, 2) are their 95% intervals. `p_corrected` is family-wise, with the maps and volumes of
    `family_size` structures.
    """

    percents: np.ndarray
    p: float
    subjects: int
    intervals: np.ndarray | None = None
    t: np.ndarray | None = None
    p_corrected: float | None = None
    family_size: int | None = None

    @property
    def row(self) -> int:
        """That of the largest effect."""
        return int(np.abs(self.percents).argmax())

    @property
    def percent(self) -> float:
        return float(self.percents[self.row])

    def detectable_percent(self, people: int, tests: int) -> float | None:
        """The effect that would be found with POWER among this many `tests`, as Bonferroni corrects them."""
        if self.t is None or not self.t.all():
            return None
        error = np.max(np.log1p(self.percents / 100) / self.t)
        law = scipy.stats.t(max(people - len(self.percents) - 1, 1))
        return float(100 * np.expm1(error * (law.isf(LEVEL / 2 / tests / len(self.percents)) + law.ppf(POWER))))


@dataclass(frozen=True, eq=False, repr=False)
class OtherComparison(Result):
    """The comparison within people beside a finding between them, or the reverse."""

    p_value: float
    units: int
    volume: VolumeEffect | None


@dataclass(frozen=True, eq=False, repr=False)
class EffectTest(Result):
    """The test of the whole surface's mean, with its `null` distribution; maps over the mean shape; and volume.

    `effects` (k, vertices) are in the measure's unit: each other group less the reference group, or the slope per
    unit of a predictor. They have standard `errors`, and 95% intervals of `critical_t` (k,) times those.
    `effect` is the strongest of them at each vertex, with its sign, and `cohens_d` is that over
    the residual SD, per SD of a predictor. `holds` is the share of the matches' posterior draws in which a vertex
    stays significant, if there are any. `units` counts the independent people. `distribution_p` is that of the
    Mahalanobis statistic, which also rejects when two groups differ only in spread. `smoothing` is in mm.
    At a cluster's vertices, `survives_draws` and `survives_leaving_out` are the shares of the draws, and of the people
    left out in turn, with which any of it stays significant. The volumes of `parts` are corrected among themselves.
    """

    statistic_name: str
    statistic: float
    null: np.ndarray
    p_value: float
    effect: np.ndarray
    cohens_d: np.ndarray
    f: np.ndarray
    p_corrected: np.ndarray
    p_fdr: np.ndarray
    holds: np.ndarray | None
    units: int
    within_person: bool
    effects: np.ndarray
    volume: VolumeEffect | None
    other: OtherComparison | None = None
    distribution_p: float | None = None
    errors: np.ndarray | None = None
    critical_t: np.ndarray | None = None
    correction: str = "maximum"
    smoothing: float = 0.0
    survives_draws: np.ndarray | None = None
    survives_leaving_out: np.ndarray | None = None
    parts: dict[str, VolumeEffect] = field(default_factory=dict)

    @property
    def peak(self) -> tuple[int, int]:
        """The row of `effects`, and the vertex, at which the evidence is strongest."""
        vertex = int(np.lexsort((self.f, -self.p_corrected))[-1])
        return int(np.abs(self.effects[:, vertex]).argmax()), vertex

    @property
    def intervals(self) -> dict[str, np.ndarray]:
        """The maps `se`, `t`, `low` and `high` that go with `effect`. Each interval is that of one vertex alone."""
        return {} if self.errors is None else self.maps_of(np.abs(self.effects).argmax(0))

    def maps_of(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        """At each vertex, the figures of one row of `effects`."""
        assert self.errors is not None and self.critical_t is not None
        effect, errors = (np.take_along_axis(values, rows[None], 0)[0] for values in (self.effects, self.errors))
        margins = self.critical_t[rows] * errors
        scale = np.divide(self.cohens_d, self.effect, out=np.zeros(len(rows)), where=self.effect != 0)
        sizes = {"effect": effect, "cohens_d": scale * effect}
        return sizes | {"se": errors, "t": effect / errors, "low": effect - margins, "high": effect + margins}

    @property
    def size_percent(self) -> float | None:
        return None if self.volume is None else self.volume.percent

    @property
    def size_p(self) -> float | None:
        return None if self.volume is None else self.volume.p

    @property
    def in_one_family(self) -> bool:
        """Formats 1 and 2 judged a lone structure by its whole surface, and corrected its map without its volume."""
        return self.volume is None or self.volume.p_corrected is not None

    @property
    def least_p(self) -> float:
        """Of the map and, where it is of the same family, the volume."""
        return min(float(self.p_corrected.min()), (self.volume and self.volume.p_corrected) or 1.0)


@dataclass(frozen=True)
class SignificantShares:
    """Shares of the surface: family-wise `inward` and `outward`, and `by_fdr` in all.

    `robust` is the share of the family-wise area, if any, that holds in three quarters of the posterior draws, if any.
    """

    inward: float
    outward: float
    by_fdr: float
    robust: float | None

    @classmethod
    def of(cls, test: EffectTest, areas: np.ndarray) -> SignificantShares:
        shares = areas / areas.sum()
        found = test.p_corrected < LEVEL
        robust = None
        if found.any() and test.holds is not None:
            robust = float(shares @ (found & (test.holds >= 0.75)) / (shares @ found))
        inward, outward = (float(shares @ (found & side)) for side in (test.effect < 0, test.effect > 0))
        return cls(inward, outward, float(shares @ (test.p_fdr < LEVEL)), robust)


def strongest(effects: np.ndarray) -> np.ndarray:
    return np.take_along_axis(effects, np.abs(effects).argmax(0)[None], 0)[0]
