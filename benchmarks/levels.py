"""The level and power of a cohort's tests, on real hippocampi in designs that are hard for them."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from cohorts import hippocampi, table
from common import in_processes, print_table, run_parts
from scipy.spatial import KDTree

from homolog.core import study_cohort
from homolog.core.analysis.study.confounders import Tested, confounder_checks
from homolog.core.analysis.study.settings import Study
from homolog.core.analysis.study.transforms import transformed
from homolog.core.analysis.study.variables import rate_covariates
from homolog.core.base.progress import Progress
from homolog.core.geometry.simplify import decimated
from homolog.core.geometry.surface import Surface, lengths
from homolog.core.io.sheets import Sheet
from homolog.core.stats.design import Variable, Variables, is_within
from homolog.core.stats.effects import LEVEL, EffectTest
from homolog.core.stats.inference import Observed, find_effects
from homolog.core.stats.resampling import Resamples

NULLS, DENTS, RESAMPLES = 1000, 200, 499
TESTS = ["whole surface", "family-wise map", "FDR map", "volume"]
# A design draws its values from `pool`, whose rows are centred heights with the log volume last.
Drawn = tuple[Variables, np.ndarray]
Draw = Callable[[np.ndarray, np.random.Generator], Drawn]


def factor(name: str, codes: np.ndarray) -> Variable:
    return Variable(name, codes, tuple(map(str, range(codes.max() + 1))))


def people(pool: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Drawn with replacement, so that the pool is the population and its mean of zero is the truth."""
    return pool[rng.integers(len(pool), size=count)]


def groups(sizes: tuple[int, ...], spreads: tuple[float, ...], pool: np.ndarray, rng: np.random.Generator) -> Drawn:
    codes = np.repeat(np.arange(len(sizes)), sizes)
    return Variables(factor("group", codes)), np.array(spreads)[codes, None] * people(pool, len(codes), rng)


def confounded(pool: np.ndarray, rng: np.random.Generator) -> Drawn:
    age = rng.normal(size=32)
    codes = (np.argsort(np.argsort(age + rng.normal(size=32))) >= 22).astype(int)
    covariates = Variable("age", age, ()), Variable("head", rng.normal(size=32), ()), factor("sex", np.arange(32) % 2)
    values = (1 + codes[:, None]) * people(pool, 32, rng) + np.outer(age, pool[0])
    return Variables(factor("group", codes), covariates), values


def fanning(pool: np.ndarray, rng: np.random.Generator) -> Drawn:
    dose = rng.exponential(size=30)
    return Variables(Variable("dose", dose, ())), (1 + dose[:, None]) * people(pool, 30, rng)


def random_slopes(count: int, visits: tuple[int, int], pool: np.ndarray, rng: np.random.Generator) -> Drawn:
    who = np.repeat(np.arange(count), rng.integers(visits[0], visits[1] + 1, count))
    years = np.concatenate([np.arange(visits, dtype=float) for visits in np.bincount(who)])
    starts, slopes = people(pool, count, rng)[who], people(pool, count, rng)[who]
    values = starts + years[:, None] * slopes + 0.5 * people(pool, len(who), rng)
    return Variables(Variable("year", years, ()), (), factor("who", who)), values


def one_changes_group(pool: np.ndarray, rng: np.random.Generator) -> Drawn:
    who = np.repeat(np.arange(20), np.r_[2, rng.integers(1, 5, 19)])
    codes = (who >= 12).astype(int)
    codes[1] = 1
    values = people(pool, 20, rng)[who] + 0.3 * people(pool, len(who), rng)
    return Variables(factor("group", codes), (), factor("who", who)), values


def groups_over_time(sizes: tuple[int, int], spread: float, pool: np.ndarray, rng: np.random.Generator) -> Drawn:
    """The groups differ and everyone declines, but their mean slopes are the same."""
    variables, values = random_slopes(sum(sizes), (2, 4), pool, rng)
    years = variables.tested
    codes = (variables.person.values >= sizes[0]).astype(int)
    values = np.where(codes, spread, 1)[:, None] * values + np.outer(codes + years.values, pool[0])
    return Variables(factor("group", codes), (years,), variables.person, by=("year",)), values


def rates_by_site(sizes: tuple[int, int], spread: float, pool: np.ndarray, rng: np.random.Generator) -> Drawn:
    """The rate follows the site and the age, which are uneven over the groups. Nothing is left to the groups."""
    variables, values = groups_over_time(sizes, spread, pool, rng)
    who, years = variables.person.values, variables.covariates[0].values
    ill = np.repeat([0, 1], sizes)
    site = np.concatenate([np.arange(size) < share * size for size, share in zip(sizes, (0.25, 0.65), strict=True)])
    age = rng.exponential(size=len(ill)) + 0.5 * ill
    covariates = *variables.covariates, factor("site", site[who].astype(int)), Variable("age", age[who] + years, ())
    variables = replace(variables, covariates=covariates)
    # The age enters as each person's mean over their visits.
    mean_age = np.bincount(who, covariates[-1].values) / np.bincount(who)
    values = values + np.outer((2 * site + mean_age)[who] * years, pool[1])
    return replace(variables, rate_covariates=rate_covariates(variables, {})), values


def curve(tested: bool, pool: np.ndarray, rng: np.random.Generator) -> Drawn:
    """A spline of a skewed age. It is `tested` where the spread grows with it, or adjusts an older, noisier group."""
    codes = (np.arange(40) >= 28).astype(int)
    age = Variable("age", rng.gamma(3, size=40) + codes, ())
    spline = transformed("ns", ast.parse("ns(age, 3)", mode="eval").body, {"age": age})
    model = Variables(transformed=(spline,), without_main_effect=("age",))
    if tested:
        return replace(model, tested=age, tested_as="ns"), (1 + age.values[:, None] / 4) * people(pool, 40, rng)
    values = (1 + codes[:, None]) * people(pool, 40, rng) + np.outer(spline.values @ [3, -2, 4], pool[0])
    return replace(model, tested=factor("group", codes), covariates=(age,)), values


def age_by_sex(pool: np.ndarray, rng: np.random.Generator) -> Drawn:
    sex = (np.arange(36) >= 24).astype(int)
    age = rng.exponential(size=36) + 0.5 * sex
    values = (1 + sex[:, None]) * people(pool, 36, rng) + np.outer(age + sex, pool[0])
    return Variables(Variable("age", age, ()), (factor("sex", sex),), by=("sex",)), values


def group_by_side(pool: np.ndarray, rng: np.random.Generator) -> Drawn:
    who = np.tile(np.arange(28), 2)
    side = np.repeat([0, 1], 28)
    codes = (who >= 20).astype(int)
    values = people(pool, 28, rng)[who] + (0.5 + 0.5 * codes[:, None]) * people(pool, 56, rng)
    values += np.outer(side + codes, pool[0])
    return Variables(factor("group", codes), (factor("side", side),), factor("who", who), by=("side",)), values


def pair_among_three(pool: np.ndarray, rng: np.random.Generator) -> Drawn:
    """The third group does differ."""
    variables, values = groups((18, 8, 10), (1, 2, 3), pool, rng)
    return replace(variables, level="1"), values + np.outer(variables.tested.values == 2, 3 * pool[0])


DESIGNS: dict[str, Draw] = {
    "15 against 15": partial(groups, (15, 15), (1, 1)),
    "24 against 6": partial(groups, (24, 6), (1, 1)),
    "24 against 8 with twice the spread": partial(groups, (24, 8), (1, 2)),
    "40 against 5 with three times the spread": partial(groups, (40, 5), (1, 3)),
    "24 against 8 with half the spread": partial(groups, (24, 8), (1, 0.5)),
    "20, 12 and 6 with spreads 1, 1.5 and 2": partial(groups, (20, 12, 6), (1, 1.5, 2)),
    "a noisier group that follows age, three covariates": confounded,
    "a skewed predictor that the spread grows with": fanning,
    "12 people with slopes of their own, 4 visits": partial(random_slopes, 12, (4, 4)),
    "20 people with slopes of their own, 2 to 6 visits": partial(random_slopes, 20, (2, 6)),
    "1 to 4 visits, and one person changes group": one_changes_group,
    "group * time, 10 against 10": partial(groups_over_time, (10, 10), 1),
    "group * time, 18 against 6 with twice the spread": partial(groups_over_time, (18, 6), 2),
    "group * time beside site and age, 12 against 12": partial(rates_by_site, (12, 12), 1),
    "group * time beside site and age, 20 against 8 with twice the spread": partial(rates_by_site, (20, 8), 2),
    "an older, noisier group beside a spline of age": partial(curve, False),
    "a spline of a skewed age that the spread grows with": partial(curve, True),
    "age * sex, with skewed ages and the rarer sex noisier": age_by_sex,
    "group * side, 20 against 8 with twice the asymmetry": group_by_side,
    "a pair among three groups, of which the third differs": pair_among_three,
}


def finding(
    variables: Variables, values: np.ndarray, mean: Surface, volumes: np.ndarray, count: int, rng: np.random.Generator
) -> EffectTest:
    who = variables.people(len(values))
    observed = Observed(variables, who, values, mean, volumes)
    resamples = Resamples.draw(who.max() + 1, count, rng)
    return find_effects([observed], resamples, Progress(threads=1), within=is_within(variables))[0]


def rejections(draw: Draw, pool: np.ndarray, mean: Surface, dent: np.ndarray, repeats: int) -> list[float]:
    """The share of studies in which each of TESTS rejects. `dent` is added per unit of what is tested."""
    rng, rejected = np.random.default_rng(0), []
    for _ in range(repeats):
        variables, values = draw(pool, rng)
        heights = values[:, :-1] + np.outer(variables.tested.values, dent)
        found = finding(variables, heights, mean, np.exp(values[:, -1]), RESAMPLES, rng)
        p_values = found.p_value, found.p_corrected.min(), found.p_fdr.min(), found.size_p
        rejected.append([p <= LEVEL + 1e-9 for p in p_values])
    return np.mean(rejected, axis=0).tolist()


def hippocampal_pool(shared: Path, scratch: Path) -> tuple[np.ndarray, Surface]:
    """On a mesh of 300 vertices, which keeps this quick."""
    cohort = study_cohort(table(scratch, hippocampi(shared)), label="all", smoothing=0)
    coarse = decimated(cohort.space.mean, 300)
    rows = KDTree(cohort.space.mean.vertices).query(coarse.vertices)[1]
    pool = np.c_[cohort.measured()[:, rows], np.log(cohort.volumes)]
    return pool - pool.mean(0), coarse


def levels(shared: Path, scratch: Path) -> None:
    data = hippocampal_pool(shared, scratch)
    coarse = data[1]
    spot = int(lengths(coarse.vertices - [0, 4, 8]).argmin())
    patch = (lengths(coarse.vertices - coarse.vertices[spot]) < 5) & (
        coarse.vertex_normals @ coarse.vertex_normals[spot] > 0
    )
    jobs = {name: (draw, *data, 0 * patch, NULLS) for name, draw in DESIGNS.items()}
    for depth in (0.5, 1):
        jobs[f"power: a dent of {depth} mm, 15 against 15"] = (DESIGNS["15 against 15"], *data, -depth * patch, DENTS)
    rates = in_processes(rejections, jobs.values())
    print_table(
        "Share rejected at 0.05",
        ["design", *TESTS],
        [[name, *shares] for name, shares in zip(jobs, rates, strict=True)],
    )


@dataclass(frozen=True)
class Sited:
    """A study with `unrelated` columns and a site, which holds these `shares` of the two groups.

    Without shares, people fall to the sites by chance. Effects are in SDs of log volume, or of its slope.
    """

    unrelated: int
    shares: tuple[float, float] | None = None
    site_effect: float = 0
    group_effect: float = 1
    over_time: bool = False


SITED = {
    "sound: 5 unrelated columns": Sited(5),
    "sound: 100 unrelated columns": Sited(100),
    "sound: 100 unrelated columns, and no effect": Sited(100, group_effect=0),
    "sound: rates, 30 unrelated columns": Sited(30, over_time=True),
    "sound: a site effect of 2 SD, sites by chance": Sited(5, site_effect=2),
    "sound: sites 75% against 25%, without effect": Sited(5, (0.25, 0.75)),
    "confounded: sites 75% against 25%, 2 SD": Sited(5, (0.25, 0.75), 2, 0),
    "confounded: the same among 100 unrelated columns": Sited(100, (0.25, 0.75), 2, 0),
    "confounded: sites 88% against 12%, 1 SD": Sited(5, (0.125, 0.875), 1, 0),
    "confounded: rates, sites 75% against 25%, 2 SD": Sited(5, (0.25, 0.75), 2, 0, over_time=True),
}


def unrelated_column(number: int, who: np.ndarray, rng: np.random.Generator) -> list[str]:
    """By turns a skewed quantity, categories, a few whole numbers, and a quantity that changes from scan to scan."""
    count = who.max() + 1
    kinds = rng.lognormal(size=count)[who], rng.choice(list("aabc"), count)[who], rng.integers(1, 5, count)[who]
    return list(map(str, (*kinds, rng.normal(size=len(who)))[number % 4]))


def alarms(case: Sited, pool: np.ndarray, mean: Surface) -> list[float]:
    """The shares of studies of 16 against 16 with an alarm, with a finding, and with a finding under no alarm."""
    rng, found = np.random.default_rng(0), []
    larger = np.linalg.lstsq(pool[:, -1:], pool)[0][0] * pool[:, -1].std()
    for _ in range(DENTS):
        variables, values = (
            groups_over_time((16, 16), 1, pool, rng) if case.over_time else groups((16, 16), (1, 1), pool, rng)
        )
        who = variables.people(len(values))
        site = rng.random(32) < 0.5
        if case.shares is not None:
            site = np.concatenate([np.arange(16) < 16 * share for share in case.shares])
        effect = case.site_effect * site[who] + case.group_effect * variables.tested.values
        values = values + np.outer(effect * (variables.covariates[0].values if case.over_time else 1), larger)
        sheet = Sheet(Path(), ["id"], [(row, [str(row)]) for row in range(len(who))], ["id"]).with_column(
            "site", site[who]
        )
        for number in range(case.unrelated):
            sheet = sheet.with_column(f"column {number}", unrelated_column(number, who, rng))
        heights, volumes = values[:, :-1], np.exp(values[:, -1])
        test = finding(variables, heights, mean, volumes, 199, rng)
        tested = Tested(Observed(variables, who, heights, mean, volumes), np.arange(len(who)), test)
        alarm = any(check.level != "good" for check in confounder_checks(sheet, Study(), variables, [tested]))
        found.append([alarm, tested.significant, tested.significant and not alarm])
    return np.mean(found, axis=0).tolist()


def confounders(shared: Path, scratch: Path) -> None:
    """How often a column outside the model is named."""
    data = hippocampal_pool(shared, scratch)
    rates = in_processes(alarms, [(case, *data) for case in SITED.values()])
    headings = ["study", "a column is named", "a finding", "a finding, and none is named"]
    print_table("Share of studies", headings, [[name, *shares] for name, shares in zip(SITED, rates, strict=True)])


if __name__ == "__main__":
    run_parts(__doc__, levels, confounders)
