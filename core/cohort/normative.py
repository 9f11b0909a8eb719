"""A new subject against a saved cohort."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr
from threadpoolctl import threadpool_limits

from homolog.core.cohort import correspondence, kendall
from homolog.core.cohort.design import Variable
from homolog.core.cohort.result import Cohort, judge_subject
from homolog.core.cohort.run import as_scanned
from homolog.core.errors import InputError
from homolog.core.matching.verdict import Verdict
from homolog.core.progress import Progress
from homolog.core.reading.shape import Shape
from homolog.core.reading.sheets import heading_key, is_number


@dataclass(frozen=True, eq=False)
class Score:
    """`centile` is the percentage of the cohort whose shape is less unusual, and `size_centile` that which is smaller.

    Over the mean shape, `height` is the departure in mm from what the covariates predict, and `z` the same in SDs.
    """

    centile: float
    size_centile: float
    height: np.ndarray
    z: np.ndarray
    verdict: Verdict


def adjusted_for(cohort: Cohort) -> tuple[Variable, ...]:
    """The covariates and a continuous predictor. A group is not among them: a new subject is held against all."""
    predictor = cohort.variables.tested if cohort.study.predictor else None
    return *filter(None, [predictor]), *cohort.variables.covariates


def score_subject(cohort: Cohort, shape: Shape, values: Mapping[str, str | float] | None = None) -> Score:
    """`values` gives the subject's covariates by column name."""
    given, variables = (
        {heading_key(name): str(value).strip() for name, value in (values or {}).items()},
        adjusted_for(cohort),
    )
    extended = [
        Variable(own.name, np.r_[own.values, _coded(own, given.get(heading_key(own.name)))], own.levels)
        for own in variables
    ]
    scanned = as_scanned(shape, own_vertices=cohort.study.corresponded)
    if cohort.study.corresponded and scanned.vertices.shape != cohort.points.shape[1:]:
        raise InputError(
            shape.name, "its vertices do not correspond to the cohort's", "Give a mesh made in the same way"
        )
    match: correspondence.SubjectMatch | str = correspondence.as_given(scanned)
    if not cohort.study.corresponded:
        with threadpool_limits(1):
            (match,) = correspondence.match_subjects(
                [scanned], cohort.template, cohort.study.seed, None, None, Progress()
            )
    if isinstance(match, str):
        raise InputError(shape.name, match, "Check that it is the cohort's structure")

    # One visit stands for each person, as a person's visits are not independent.
    person = cohort.variables.person
    rows = np.r_[np.unique(person.values, return_index=True)[1] if person else np.arange(len(cohort.ids)), -1]
    points = np.concatenate([cohort.points, match.points[None]])[rows]
    measures = np.c_[cohort.space.heights(cohort.space.displacements(points)), np.log(kendall.preshape(points)[1])]
    model = np.hstack([np.ones((len(rows), 1)), *(own.columns()[rows] for own in extended)])
    heights, z, freedom = held_out_residuals(model, measures)
    unusual = z[:, :-1] ** 2 @ cohort.space.mean.vertex_areas
    verdict = judge_subject(match.strain, match.rival)
    beyond = [own.name for own in extended if not own.values[:-1].min() <= own.values[-1] <= own.values[:-1].max()]
    if beyond and verdict.level == "good":
        verdict = Verdict("check", f'Its "{beyond[0]}" lies outside the cohort\'s range.')
    centile = 100 * (np.count_nonzero(unusual[:-1] < unusual[-1]) + 0.5) / len(rows)
    return Score(float(centile), 100 * float(stdtr(freedom, z[-1, -1])), heights[-1, :-1], z[-1, :-1], verdict)


def held_out_residuals(model: np.ndarray, measures: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """Each row's departure from a fit to the other rows: as it is, studentised, and the degrees of freedom."""
    hat = model @ np.linalg.pinv(model)
    residuals, free = measures - hat @ measures, np.maximum(1 - np.diag(hat), 1e-9)[:, None]
    freedom = len(model) - round(np.trace(hat)) - 1
    if freedom < 2:
        raise InputError("cohort", "it has too few subjects for its covariates", "Score against a larger one")
    variances = np.maximum((residuals**2).sum(0) - residuals**2 / free, 1e-18) / freedom
    return residuals / free, residuals / np.sqrt(variances * free), freedom


def _coded(variable: Variable, text: str | None) -> float:
    levels = [level.casefold() for level in variable.levels]
    if text is not None and (text.casefold() in levels if levels else is_number(text)):
        return levels.index(text.casefold()) if levels else float(text.replace(",", "."))
    wanted = f"one of {', '.join(variable.levels)}" if levels else "a number"
    raise InputError(
        f'"{variable.name}"',
        f"the cohort is adjusted for it, and it must be {wanted}",
        f"Give --value {variable.name}=...",
    )
