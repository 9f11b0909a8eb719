"""A cohort study from Python."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from homolog.core.analysis.study.result import Cohort
from homolog.core.analysis.study.run import run_study
from homolog.core.analysis.study.settings import Study
from homolog.core.errors import as_path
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
