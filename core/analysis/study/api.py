"""A cohort study from Python."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from homolog.core.analysis.study.brains import BrainCohort
from homolog.core.analysis.study.result import Cohort
from homolog.core.analysis.study.run import ask, run_study, templates_of
from homolog.core.analysis.study.settings import Study
from homolog.core.analysis.study.templates import Templates
from homolog.core.errors import InputError, as_path, expect
from homolog.core.options import documenting, options_of
from homolog.core.progress import Progress, Reporter


@documenting(Study)
def study_cohort(
    table: Any,
    *,
    structures: str | Sequence[str] = Study.structures,
    label: int | str | Sequence[int] | None = Study.label,
    files: str | Path | None = Study.files,
    exclude: Sequence[str] = Study.exclude,
    group: str | None = Study.group,
    reference: str | None = Study.reference,
    predictor: str | None = Study.predictor,
    formula: str | None = Study.formula,
    test: str | None = Study.test,
    contrast: str | None = Study.contrast,
    covariates: Sequence[str] = Study.covariates,
    categorical: Sequence[str] = Study.categorical,
    person: str | None = Study.person,
    measure: str = Study.measure,
    smoothing: float = Study.smoothing,
    correction: str = Study.correction,
    classify: bool = Study.classify,
    hierarchy: bool = Study.hierarchy,
    mirror: bool | None = Study.mirror,
    clusters: int | str | None = Study.clusters,
    permutations: int = Study.permutations,
    keep_size: bool = Study.keep_size,
    corresponded: bool = Study.corresponded,
    scheme: str | Path | None = Study.scheme,
    image: str | Path | None = Study.image,
    side: str | None = Study.side,
    space: str | None = Study.space,
    units: str | None = Study.units,
    layer: int | str | None = Study.layer,
    seed: int = Study.seed,
    template: Cohort | BrainCohort | Templates | None = None,
    cache: str | Path | None = None,
    scheduler: str | None = None,
    progress: Reporter = None,
) -> Any:
    """Match, model and test the subjects of a table.

    Parameters
    ----------
    table : path, data frame, Cohort or BrainCohort
        With the columns id and file. A frame's files are relative to the working folder, or anything that `load` takes.
        A finished study is asked again, without its files, with the options that are not left at their defaults.
    {options}
    template : Cohort, BrainCohort or Templates, optional
        Another study, or its exported template.homolog from `open_project`, whose vertices this one will share.
    cache : path, optional
        The folder of cached matches.
    scheduler : str, optional
        The address of a Dask scheduler to match on.
    progress : callable, optional
        Called with the stage's name and the share of the work done, from any thread.

    Returns
    -------
    Cohort or, with `structures`, BrainCohort
    """
    arguments = locals()
    options = {name: arguments[name] for name in options_of(Study)}
    expect("template", template, Cohort, BrainCohort, Templates, type(None))
    if isinstance(table, Cohort | BrainCohort):
        if template is not None:
            raise InputError("template", "a finished study has been matched already", "Run it again from its table")
        given = {name: value for name, value in options.items() if not np.array_equal(value, getattr(Study, name))}
        return ask(table, table.study.asking(given), Progress.of(progress))
    return run_study(
        table,
        Study(**options),
        Progress.of(progress),
        cache=as_path("cache", cache) if cache else None,
        scheduler=scheduler,
        templates=templates_of(template) if template else None,
    )
