"""A cohort study from Python."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from homolog.core.analysis.study.brains import BrainCohort, run_brain_study
from homolog.core.analysis.study.result import Cohort
from homolog.core.analysis.study.run import run_study
from homolog.core.analysis.study.settings import Study
from homolog.core.errors import InputError, as_path
from homolog.core.options import documenting, options_of
from homolog.core.progress import Progress, Reporter


@documenting(Study)
def study_cohort(
    table: Any,
    *,
    label: int | str | Sequence[int] | None = Study.label,
    files: str | Path | None = Study.files,
    exclude: Sequence[str] = Study.exclude,
    group: str | None = Study.group,
    reference: str | None = Study.reference,
    predictor: str | None = Study.predictor,
    covariates: Sequence[str] = Study.covariates,
    categorical: Sequence[str] = Study.categorical,
    person: str | None = Study.person,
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
    cache: str | Path | None = None,
    scheduler: str | None = None,
    progress: Reporter = None,
) -> Cohort:
    """Match, model and test the subjects of a table.

    Parameters
    ----------
    table : path or data frame
        With the columns id and file. A frame's files are relative to the working folder, or anything that `load` takes.
    {options}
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
    study = Study(**{name: arguments[name] for name in options_of(Study)})
    return run_study(table, study, as_path("cache", cache) if cache else None, scheduler, Progress.of(progress))


def study_brains(
    table: Any,
    structures: str | Sequence[str] = "all",
    *,
    cache: str | Path | None = None,
    scheduler: str | None = None,
    progress: Reporter = None,
    **options: Any,
) -> BrainCohort:
    """Match and model several structures of whole label volumes, as for a patient's norms. Each is read once.

    Parameters
    ----------
    table : path or data frame
        As for `study_cohort`. Its columns of age, sex and head size are the covariates, unless some are named.
    structures : str or list
        "all", or names. One without a side means both.
    cache, scheduler, progress, **options
        As for `study_cohort`.

    Returns
    -------
    BrainCohort
    """
    if unknown := sorted(options.keys() - options_of(Study).keys()):
        raise InputError(unknown[0], "there is no such option", "Choose from those of `study_cohort`")
    names = [structures] if isinstance(structures, str) else list(structures)
    folder = as_path("cache", cache) if cache else None
    return run_brain_study(table, names, Study(**options), folder, scheduler, Progress.of(progress))
