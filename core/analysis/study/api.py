"""A cohort study from Python."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from homolog.core.analysis.study.result import Cohort
from homolog.core.analysis.study.run import ask, run_study, templates_of
from homolog.core.analysis.study.settings import Study
from homolog.core.analysis.study.templates import Templates
from homolog.core.base.errors import InputError, as_path, expect
from homolog.core.base.options import documenting, options_of
from homolog.core.base.progress import Progress, Reporter

# An option that is left out has its default in `Study`, or stays as a finished study has it.
NOT_GIVEN: Any = ...


@documenting(Study)
def study_cohort(
    table: Any,
    *,
    structures: str | Sequence[str] = NOT_GIVEN,
    label: int | str | Sequence[int] | None = NOT_GIVEN,
    files: str | Path | None = NOT_GIVEN,
    exclude: Sequence[str] = NOT_GIVEN,
    where: Sequence[str] = NOT_GIVEN,
    group: str | None = NOT_GIVEN,
    reference: str | None = NOT_GIVEN,
    predictor: str | None = NOT_GIVEN,
    formula: str | None = NOT_GIVEN,
    test: str | None = NOT_GIVEN,
    contrast: str | None = NOT_GIVEN,
    also: Sequence[str] = NOT_GIVEN,
    covariates: Sequence[str] = NOT_GIVEN,
    categorical: Sequence[str] = NOT_GIVEN,
    consequence: Sequence[str] = NOT_GIVEN,
    site: str | None = NOT_GIVEN,
    unit_of: Sequence[str] = NOT_GIVEN,
    slowing: float = NOT_GIVEN,
    person: str | None = NOT_GIVEN,
    measure: str = NOT_GIVEN,
    smoothing: float = NOT_GIVEN,
    correction: str = NOT_GIVEN,
    drop_unreliable: bool = NOT_GIVEN,
    classify: bool = NOT_GIVEN,
    hierarchy: bool = NOT_GIVEN,
    mirror: bool | None = NOT_GIVEN,
    clusters: int | str | None = NOT_GIVEN,
    permutations: int = NOT_GIVEN,
    keep_size: bool = NOT_GIVEN,
    atlas: bool = NOT_GIVEN,
    corresponded: bool = NOT_GIVEN,
    scheme: str | Path | None = NOT_GIVEN,
    method: str | None = NOT_GIVEN,
    image: str | Path | None = NOT_GIVEN,
    side: str | None = NOT_GIVEN,
    space: str | None = NOT_GIVEN,
    units: str | None = NOT_GIVEN,
    layer: int | str | None = NOT_GIVEN,
    seed: int = NOT_GIVEN,
    template: Cohort | Templates | None = None,
    cache: str | Path | None = None,
    scheduler: str | None = None,
    progress: Reporter = None,
) -> Cohort:
    """Match, model and test the subjects of a table.

    Parameters
    ----------
    table : path, data frame or Cohort
        With the columns id and file. A frame's files are relative to the working folder, or anything that `load` takes.
        A path may be a BIDS folder or FreeSurfer's folder of subjects.
        A finished study is asked again, without its files, with the options that are given.
    {options}
    template : Cohort or Templates, optional
        Another study, or its exported template.homolog from `open_project`, whose vertices this one will share.
    cache : path, optional
        The folder of cached matches.
    scheduler : str, optional
        The address of a Dask scheduler to match on.
    progress : callable, optional
        Called with the stage's name and the share of the work done, from any thread.

    Returns
    -------
    Cohort
    """
    arguments = locals()
    given = {name: arguments[name] for name in options_of(Study) if arguments[name] is not NOT_GIVEN}
    expect("template", template, Cohort, Templates, type(None))
    if isinstance(table, Cohort):
        if template is not None:
            raise InputError("template", "a finished study has been matched already", "Run it again from its table")
        return ask(table, table.study.asking(given), Progress.of(progress))
    return run_study(
        table,
        Study(**given),
        Progress.of(progress),
        cache=as_path("cache", cache) if cache else None,
        scheduler=scheduler,
        templates=templates_of(template) if template else None,
    )
