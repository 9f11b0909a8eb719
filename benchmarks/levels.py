"""The level and power of a cohort's tests, on real hippocampi in designs that are hard for them."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from cohorts import hippocampi, table
from common import in_processes, print_table, run_parts

from homolog.core import study_cohort
from homolog.core.geometry.surface import lengths
from homolog.core.stats.design import Variable, Variables, build_design
from homolog.core.stats.effects import LEVEL, find_effect

NULLS, DENTS, RESAMPLES = 1000, 200, 999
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


def own_slopes(count: int, visits: tuple[int, int], pool: np.ndarray, rng: np.random.Generator) -> Drawn:
    who = np.repeat(np.arange(count), rng.integers(visits[0], visits[1] + 1, count))
    years = np.concatenate([np.arange(own, dtype=float) for own in np.bincount(who)])
    starts, slopes = people(pool, count, rng)[who], people(pool, count, rng)[who]
    values = starts + years[:, None] * slopes + 0.5 * people(pool, len(who), rng)
    return Variables(Variable("year", years, ()), (), factor("who", who)), values


def one_changes_group(pool: np.ndarray, rng: np.random.Generator) -> Drawn:
    who = np.repeat(np.arange(20), np.r_[2, rng.integers(1, 5, 19)])
    codes = (who >= 12).astype(int)
    codes[1] = 1
    values = people(pool, 20, rng)[who] + 0.3 * people(pool, len(who), rng)
    return Variables(factor("group", codes), (), factor("who", who)), values


DESIGNS: dict[str, Draw] = {
    "15 against 15": partial(groups, (15, 15), (1, 1)),
    "24 against 6": partial(groups, (24, 6), (1, 1)),
    "24 against 8 with twice the spread": partial(groups, (24, 8), (1, 2)),
    "40 against 5 with three times the spread": partial(groups, (40, 5), (1, 3)),
    "24 against 8 with half the spread": partial(groups, (24, 8), (1, 0.5)),
    "20, 12 and 6 with spreads 1, 1.5 and 2": partial(groups, (20, 12, 6), (1, 1.5, 2)),
    "a noisier group that follows age, three covariates": confounded,
    "a skewed predictor that the spread grows with": fanning,
    "12 people with slopes of their own, 4 visits": partial(own_slopes, 12, (4, 4)),
    "20 people with slopes of their own, 2 to 6 visits": partial(own_slopes, 20, (2, 6)),
    "1 to 4 visits, and one person changes group": one_changes_group,
}


def rejections(draw: Draw, pool: np.ndarray, areas: np.ndarray, dent: np.ndarray, repeats: int) -> list[float]:
    """The share of studies in which each of TESTS rejects. `dent` is added per unit of what is tested."""
    rng, rejected = np.random.default_rng(0), []
    for _ in range(repeats):
        variables, values = draw(pool, rng)
        normal_displacements = values[:, :-1] + np.outer(variables.tested.values, dent)
        found = find_effect(
            variables, build_design(variables), normal_displacements, areas, np.exp(values[:, -1]), [], RESAMPLES, rng
        )
        p_values = found.p_value, found.p_corrected.min(), found.p_fdr.min(), found.size_p
        rejected.append([p <= LEVEL + 1e-9 for p in p_values])
    return np.mean(rejected, axis=0).tolist()


def levels(shared: Path, scratch: Path) -> None:
    """On every eighth vertex, which keeps this quick."""
    cohort = study_cohort(table(scratch, hippocampi(shared)), label="all")
    mean, normals, rows = cohort.space.mean, cohort.space.normals, slice(None, None, 8)
    pool = np.c_[cohort.space.normal_displacements(cohort.displacements)[:, rows], np.log(cohort.volumes)]
    data = pool - pool.mean(0), mean.vertex_areas[rows]
    spot = int(lengths(mean.vertices - [0, 4, 8]).argmin())
    patch = ((lengths(mean.vertices - mean.vertices[spot]) < 5) & (normals @ normals[spot] > 0))[rows]
    jobs = {name: (draw, *data, 0 * patch, NULLS) for name, draw in DESIGNS.items()}
    for depth in (0.5, 1, 1.5):
        jobs[f"power: a dent of {depth} mm, 15 against 15"] = (DESIGNS["15 against 15"], *data, -depth * patch, DENTS)
    rates = in_processes(rejections, jobs.values())
    print_table(
        "Share rejected at 0.05", ["design", *TESTS], [[name, *own] for name, own in zip(jobs, rates, strict=True)]
    )


if __name__ == "__main__":
    run_parts(__doc__, levels)
