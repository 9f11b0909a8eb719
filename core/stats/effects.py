"""The answer to a study's question."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from homolog.core.errors import InputError
from homolog.core.results import Result
from homolog.core.stats.design import Design, Variables, comparison, other_design
from homolog.core.stats.resampling import Resamples, f_map, linear_test, p_value

LEVEL = 0.05
STATISTIC = "Cubic mean of F"


@dataclass(frozen=True, eq=False, repr=False)
class VolumeEffect(Result):
    """The test of log volume, on the `subjects` that have one. `percents` has one for each row of `effects`."""

    percents: np.ndarray
    p: float
    subjects: int

    @property
    def percent(self) -> float:
        return float(strongest(self.percents))


@dataclass(frozen=True, eq=False, repr=False)
class OtherComparison(Result):
    """The comparison within people beside a finding between them, or the reverse."""

    p_value: float
    units: int
    volume: VolumeEffect | None


@dataclass(frozen=True, eq=False, repr=False)
class EffectTest(Result):
    """The test of the whole surface's mean, with its `null` distribution; maps over the mean shape; and volume.

    `effects` (k, vertices) are in mm along the normal: each other group less the reference group, or the slope per
    unit of a predictor. `effect` is the strongest of them at each vertex, with its sign, and `cohens_d` is that over
    the residual SD, per SD of a predictor. `holds` is the share of the matches' posterior draws in which a vertex
    stays significant, if there are any. `units` counts the independent people. `distribution_p` is that of the
    Mahalanobis statistic, which also rejects when two groups differ only in spread.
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

    @property
    def peak(self) -> tuple[int, int]:
        """The row of `effects`, and the vertex, at which the evidence is strongest."""
        vertex = int(self.f.argmax())
        return int(np.abs(self.effects[:, vertex]).argmax()), vertex

    @property
    def size_percent(self) -> float | None:
        return None if self.volume is None else self.volume.percent

    @property
    def size_p(self) -> float | None:
        return None if self.volume is None else self.volume.p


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


def find_effect(
    variables: Variables,
    design: Design,
    normal_displacements: np.ndarray,
    areas: np.ndarray,
    volumes: np.ndarray,
    drawn_displacements: Iterable[np.ndarray],
    count: int,
    rng: np.random.Generator,
) -> EffectTest:
    """`normal_displacements` are (subjects, vertices), unknown `volumes` NaN, and `count` that of the resamples."""
    # Saving and opening any project imports this module, and should not wait for scipy.stats.
    from scipy.stats import false_discovery_control

    assert variables.tested is not None
    local = linear_test(design, normal_displacements, areas, Resamples.draw(design, count, rng))
    held = [local.corrected(f_map(design, drawn)) < LEVEL for drawn in drawn_displacements]
    effect = strongest(local.slopes)
    step = 1.0 if variables.tested.levels else variables.tested.values.std(ddof=1)
    other = None
    if (second := other_design(variables, design)) is not None:
        test = linear_test(second, normal_displacements, areas, Resamples.draw(second, count, rng))
        volume = volume_effect(variables, volumes, count, rng, within=second.within_person)
        other = OtherComparison(float(p_value(test.pooled, test.stricter_null)), second.unit_count, volume)
    return EffectTest(
        statistic_name=STATISTIC,
        statistic=local.pooled,
        null=local.stricter_null,
        p_value=float(p_value(local.pooled, local.stricter_null)),
        effect=effect,
        cohens_d=effect * step / local.spread,
        f=local.f,
        p_corrected=local.corrected(local.f),
        p_fdr=false_discovery_control(local.p),
        holds=np.mean(held, axis=0) if held else None,
        units=design.unit_count,
        within_person=design.within_person,
        effects=local.slopes,
        volume=volume_effect(variables, volumes, count, rng, within=design.within_person),
        other=other,
    )


def volume_effect(
    variables: Variables, volumes: np.ndarray, count: int, rng: np.random.Generator, *, within: bool
) -> VolumeEffect | None:
    """None if too few of the surfaces are closed."""
    rows = np.flatnonzero(np.isfinite(volumes))
    closed = variables.only(rows)
    assert variables.tested is not None and closed.tested is not None
    if len(np.unique(closed.tested.values)) < 2 or closed.tested.levels != variables.tested.levels:
        return None
    try:
        design = comparison(closed, closed.tested, within=within)
    except InputError:
        return None
    test = linear_test(design, np.log(volumes[rows])[:, None], np.ones(1), Resamples.draw(design, count, rng))
    return VolumeEffect(100 * np.expm1(test.slopes[:, 0]), float(test.p[0]), len(rows))
