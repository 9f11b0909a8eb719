"""One question asked of one or several structures of the same people, with one set of resamples for all."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import scipy

from homolog.core.base.errors import InputError
from homolog.core.base.progress import Progress
from homolog.core.geometry.diffusion import diffused
from homolog.core.geometry.surface import Surface
from homolog.core.stats.design import Design, Variables, other_design
from homolog.core.stats.effects import LEVEL, STATISTIC, EffectTest, OtherComparison, VolumeEffect, strongest
from homolog.core.stats.family import Family
from homolog.core.stats.resampling import LinearTest, Resamples, Scoring, linear_test, margins, p_value, t_map
from homolog.core.stats.sites import site_weighted
from homolog.core.stats.survival import maps_without_each, survival
from homolog.core.stats.tfce import enhanced


@dataclass(frozen=True, eq=False)
class Volumes:
    """The subjects of a test of volume, with their `millilitres`."""

    variables: Variables
    people: np.ndarray
    millilitres: np.ndarray


@dataclass(frozen=True, eq=False)
class Observed:
    """One structure: its `values` (subjects, vertices) over its `mean` shape, and its `volumes`, NaN where unknown.

    `people` (subjects,) numbers whose each subject is, alike in all structures. `drawn` (subjects, draws, vertices)
    is what each posterior draw of the matches adds to the values, before their `smoothing` in mm.
    `all_volumes` are tested in place of its own where further subjects have a volume but no map. `parts` are the
    volumes of its parts.
    """

    variables: Variables
    people: np.ndarray
    values: np.ndarray
    mean: Surface
    volumes: np.ndarray
    drawn: np.ndarray | None = None
    smoothing: float = 0.0
    all_volumes: Volumes | None = None
    parts: dict[str, np.ndarray] = field(default_factory=dict)

    def volume_test(self, resamples: Resamples, *, within: bool) -> tuple[VolumeEffect, LinearTest] | None:
        volumes = self.all_volumes or Volumes(self.variables, self.people, self.volumes)
        return volume_test(volumes.variables, volumes.millilitres, volumes.people, resamples, within=within)


@dataclass(frozen=True, eq=False)
class _Tests:
    design: Design
    local: LinearTest
    volume: tuple[VolumeEffect, LinearTest] | None


def find_effects(
    structures: Sequence[Observed],
    resamples: Resamples,
    progress: Progress,
    *,
    within: bool,
    correction: str = "tfce",
) -> list[EffectTest]:
    """All the structures' maps and volumes are one family. One structure alone also gets its `other` comparison."""

    def scoring(observed: Observed) -> Scoring:
        return partial(enhanced, surface=observed.mean) if correction == "tfce" else np.abs

    def tests_of(observed: Observed) -> _Tests:
        design = site_weighted(observed.variables, observed.values, within=within)
        shared = resamples.of(design, observed.people)
        local = linear_test(design, observed.values, observed.mean.vertex_areas, shared, scoring(observed), progress)
        return _Tests(design, local, observed.volume_test(resamples, within=within))

    tests = progress.between(0, 0.9).map(tests_of, structures, "Testing")
    family = Family([tested.local for tested in tests] + [tested.volume[1] for tested in tests if tested.volume])

    part_effects = _part_effects(structures, resamples, progress, within=within)

    def finding(observed: Observed, tested: _Tests) -> EffectTest:
        found = replace(_finding(observed, tested, family, resamples), correction=correction)
        if tested.volume:
            volume, volume_test = tested.volume
            p_corrected = float(family.p(volume_test)[0])
            found = replace(found, volume=replace(volume, p_corrected=p_corrected, family_size=len(structures)))
        signs = (found.p_corrected < LEVEL) * np.sign(found.effect)

        def significant(maps: Iterable[np.ndarray]) -> np.ndarray:
            return np.array([family.p(tested.local, scores) < LEVEL for scores in scoring(observed)(np.array([*maps]))])

        if observed.drawn is not None and observed.drawn.size:
            drawn = diffused(observed.mean, observed.drawn, observed.smoothing)
            held = significant(t_map(tested.design, observed.values + draw) for draw in drawn.swapaxes(0, 1))
            found = replace(found, holds=held.mean(0), survives_draws=survival(observed.mean, signs, held))
        if signs.any():
            held = significant(maps_without_each(observed.variables, observed.values, within=within))
            found = replace(found, survives_leaving_out=survival(observed.mean, signs, held))
        found = replace(found, parts=part_effects[observed])
        if len(structures) == 1:
            found = replace(found, other=_other_comparison(observed, tested.design, resamples))
        return found

    return progress.between(0.9, 1).map(lambda pair: finding(*pair), zip(structures, tests, strict=True), "Testing")


def _part_effects(
    structures: Sequence[Observed], resamples: Resamples, progress: Progress, *, within: bool
) -> dict[Observed, dict[str, VolumeEffect]]:
    """The parts of all structures are a family of their own."""

    def tests_of(observed: Observed) -> dict[str, tuple[VolumeEffect, LinearTest]]:
        tests = {
            part: volume_test(observed.variables, volumes, observed.people, resamples, within=within)
            for part, volumes in observed.parts.items()
        }
        return {part: test for part, test in tests.items() if test is not None}

    tests = progress.map(tests_of, structures)
    if not (members := [test for of_structure in tests for _, test in of_structure.values()]):
        return {observed: {} for observed in structures}
    family = Family(members)
    return {
        observed: {
            part: replace(effect, p_corrected=float(family.p(test)[0])) for part, (effect, test) in found.items()
        }
        for observed, found in zip(structures, tests, strict=True)
    }


def _finding(observed: Observed, tests: _Tests, family: Family, resamples: Resamples) -> EffectTest:
    design = tests.design
    local = tests.local
    effect = strongest(local.slopes)
    errors, critical_t = margins(design, observed.values, resamples.of(design, observed.people))
    step = np.prod([variable.values.std(ddof=1) for variable in observed.variables.term if variable.is_linear])
    return EffectTest(
        statistic_name=STATISTIC,
        statistic=local.pooled,
        null=local.stricter_null,
        p_value=float(p_value(local.pooled, local.stricter_null)),
        effect=effect,
        cohens_d=effect * step / local.spread,
        f=local.f,
        p_corrected=family.p(local),
        p_fdr=scipy.stats.false_discovery_control(local.p),
        holds=None,
        units=design.unit_count,
        within_person=design.within_person,
        effects=local.slopes,
        volume=tests.volume[0] if tests.volume else None,
        errors=errors,
        critical_t=critical_t,
        smoothing=observed.smoothing,
    )


def _other_comparison(observed: Observed, main: Design, resamples: Resamples) -> OtherComparison | None:
    if (design := other_design(observed.variables, main)) is None:
        return None
    test = linear_test(design, observed.values, observed.mean.vertex_areas, resamples.of(design, observed.people))
    volume = observed.volume_test(resamples, within=design.within_person)
    p = float(p_value(test.pooled, test.stricter_null))
    return OtherComparison(p, design.unit_count, volume[0] if volume else None)


def volume_test(
    variables: Variables, volumes: np.ndarray, people: np.ndarray, resamples: Resamples, *, within: bool
) -> tuple[VolumeEffect, LinearTest] | None:
    """None if too few of the surfaces are closed."""
    rows = np.flatnonzero(np.isfinite(volumes))
    closed = variables.only(rows)
    if len(rows) < 2 or closed.contrasts != variables.contrasts:
        return None
    logs = np.log(volumes[rows])[:, None]
    try:
        design = site_weighted(closed, logs, within=within)
    except InputError:
        return None
    shared = resamples.of(design, people[rows])
    test = linear_test(design, logs, np.ones(1), shared)
    errors, critical_t = margins(design, logs, shared)
    intervals = 100 * np.expm1(test.slopes + [-1, 1] * critical_t[:, None] * errors)
    t = (test.slopes / errors)[:, 0]
    return VolumeEffect(100 * np.expm1(test.slopes[:, 0]), float(test.p[0]), len(rows), intervals, t), test
