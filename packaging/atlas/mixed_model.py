"""One log measure over age, sex and head size, with site and method as random effects."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.interpolate import BSpline
from scipy.optimize import minimize

from homolog.core.atlas.curves import AGES, SEXES, USUAL_HEAD, Curve, normal_scores

KNOTS = 12
ROUNDS = 40
# The rows had no quality control. They count as under Student's law, and beyond these SDs as failed labels.
FREEDOM = 6
FAILED = 5.0
# Two methods say little of how methods vary, so the prior of the second is wide.
METHOD_SD = 0.5
# The estimate of a head's size fails often. Beyond these robust SDs within its site, it is not believed.
FAILED_HEAD = 3.0


def _bends(ages: np.ndarray) -> np.ndarray:
    """The curved part of Eilers and Marx's penalised spline, as columns with independent weights."""
    knots = np.linspace(-3, KNOTS + 3, KNOTS + 7) * 90 / KNOTS
    splines = BSpline.design_matrix(ages, knots, 3).toarray()
    return splines @ np.linalg.pinv(np.diff(np.eye(splines.shape[1]), 2, axis=0))


def _columns(ages: np.ndarray, is_male: np.ndarray, log_heads: np.ndarray) -> list[np.ndarray]:
    """The fixed effects, the bends of age, and those that differ by sex."""
    sex = is_male - 0.5
    decades = (ages - 40) / 10
    fixed = np.c_[np.ones(len(ages)), decades, sex, sex * decades, log_heads]
    return [fixed, _bends(ages), sex[:, None] * _bends(ages)]


def _scale_columns(ages: np.ndarray, is_other_method: np.ndarray) -> np.ndarray:
    decades = (ages - 40) / 10
    return np.c_[np.ones(len(ages)), decades, decades**2, is_other_method]


@dataclass(frozen=True)
class Heads:
    """Each row's log head size over the usual one, less its site's bias, and whether it is `believed`."""

    logs: np.ndarray
    believed: np.ndarray
    sd: float
    site_sd: float

    @classmethod
    def of(cls, rows: pd.DataFrame) -> Heads:
        """People's heads hardly differ from site to site, and FreeSurfer's estimates of them do."""
        logs = np.log(rows["head_ml"] / USUAL_HEAD)
        is_male = rows["sex"] == "M"
        within = pd.DataFrame({"log": logs, "male": is_male.astype(float)})
        within -= within.groupby(rows["site"]).transform("mean")
        of_either_sex = logs - is_male * (within["log"] @ within["male"]) / (within["male"] @ within["male"])
        levels = of_either_sex.groupby(rows["site"]).median()
        deviations = (of_either_sex - rows["site"].map(levels)).abs()
        sd = float(deviations.median() / 0.6745)
        unbiased = logs - rows["site"].map(levels) + levels.median()
        return cls(unbiased.to_numpy(), np.asarray(deviations < FAILED_HEAD * sd), sd, float(levels.std()))


def fitted_curve(rows: pd.DataFrame, measures: np.ndarray, heads: Heads | None) -> Curve:
    """The variances are found by Fellner and Schall's updates, in turn with robust weights and the people's spread."""
    log_heads = np.zeros(len(rows))
    if heads is not None:
        rows, measures, log_heads = rows[heads.believed], measures[heads.believed], heads.logs[heads.believed]
    ages = rows["age"].to_numpy()
    is_other_method = (rows["method"] != "FreeSurfer").to_numpy()
    sites = pd.get_dummies(rows["site"]).to_numpy(float)
    blocks = [*_columns(ages, (rows["sex"] == "M").to_numpy(), log_heads), sites, is_other_method[:, None]]
    design = np.hstack(blocks)
    block_of = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
    variances = np.array([1e4, 1e-3, 1e-4, 1e-2, METHOD_SD**2])
    scale_design = _scale_columns(ages, is_other_method)
    scale_weights = np.r_[np.log(measures.std()), 0, 0, 0]
    trust = np.ones(len(rows))
    for _ in range(ROUNDS):
        weighted = design.T * (trust / np.exp(2 * scale_design @ scale_weights))
        covariance = np.linalg.inv(weighted @ design + np.diag(1 / variances[block_of]))
        effects = covariance @ weighted @ measures
        determined = np.bincount(block_of, 1 - np.diag(covariance) / variances[block_of])
        variances[1:4] = np.maximum(np.bincount(block_of, effects**2) / np.maximum(determined, 1e-9), 1e-9)[1:4]
        scores = (measures - design @ effects) / np.exp(scale_design @ scale_weights)
        trust = (FREEDOM + 1) / (FREEDOM + scores**2)
        scale_weights += np.linalg.lstsq(scale_design, (trust * scores**2 - 1) / 2)[0]
    # A fit lies closer to its own rows than to a new one.
    scores /= np.sqrt(1 - np.einsum("ij,jk,ki->i", design, covariance, weighted, optimize=True).clip(0, 0.5))
    shift, factor, skew, tails = _skewed_law(scores[np.abs(scores) < FAILED * scores.std()])
    scales = np.exp(_scale_columns(AGES, np.zeros(len(AGES))) @ scale_weights)
    cases = [np.hstack(_columns(AGES, np.full(len(AGES), sex == "M"), np.zeros(len(AGES)))) for sex in SEXES]
    known = slice(cases[0].shape[1])
    errors = np.sqrt(np.mean([np.diag(case @ covariance[known, known] @ case.T) for case in cases], axis=0))
    return Curve(
        medians=np.array([case @ effects[known] + shift * scales for case in cases]),
        errors=errors,
        scales=factor * scales,
        skew=skew,
        tails=tails,
        head_slope=float(effects[4]),
        site_sd=float(np.sqrt(variances[3])),
    )


def _skewed_law(scores: np.ndarray) -> tuple[float, float, float, float]:
    """The median, scale, skew and tails of the likeliest sinh-arcsinh law."""

    def loss(figures: np.ndarray) -> float:
        median, log_scale, skew, log_tails = figures
        deviations = (scores - median) / np.exp(log_scale)
        normal = normal_scores(deviations, skew, np.exp(log_tails))
        moved = deviations + np.sinh(skew / np.exp(log_tails))
        return float(np.mean(normal**2 - np.log1p(normal**2) + np.log1p(moved**2)) / 2 + log_scale - log_tails)

    median, log_scale, skew, log_tails = minimize(loss, np.zeros(4)).x.tolist()
    return median, float(np.exp(log_scale)), skew, float(np.exp(log_tails))
