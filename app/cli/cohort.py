"""`homolog cohort` and `homolog score`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from homolog.app.cli.console import progress_bar, say
from homolog.app.cli.flags import Reading, Studying
from homolog.app.cli.options import Flag, Names
from homolog.core.analysis.study.settings import Study
from homolog.core.errors import InputError

KeepSize = Annotated[bool, Parameter(negative="--size-free")]


def cohort(
    table: Path,
    /,
    *,
    structures: Names = (),
    studying: Studying | None = None,
    export: Path | None = None,
    save: Path | None = None,
    overwrite: Flag = False,
    cache: Path | None = None,
    scheduler: str | None = None,
) -> None:
    """Match, model, test and cluster the subjects of a table.

    Parameters
    ----------
    table
        CSV, TSV or xlsx with the columns id and file. Files are relative to the table.
    structures
        "all", or deep structures by name, joined by commas. Saved, such a cohort gives "patient" its norms.
    cache
        The folder of cached matches. By default ~/.cache/homolog.
    scheduler
        The address of a Dask scheduler to match on.
    """
    from homolog.core.analysis.study.brains import run_brain_study
    from homolog.core.analysis.study.run import run_study
    from homolog.core.analysis.study.subjects import read_subjects
    from homolog.core.io.atomic import check_targets
    from homolog.core.io.export_folder import check_export
    from homolog.core.project import file
    from homolog.core.report import cohort_wording
    from homolog.core.report.cohort_export import cohort_files, export_cohort
    from homolog.core.report.wording import quality_line

    study = Study(**(studying or Studying()).given())
    subjects = read_subjects(table, study)
    inputs = [table, *subjects.files]
    check_targets(filter(None, [save]), overwrite=overwrite, inputs=inputs)
    if structures:
        if export or not save:
            raise InputError("--structures", "such a cohort is kept only as a project", "Give --save, and no --export")
        with progress_bar() as progress:
            brains = run_brain_study(table, structures, study, cache, scheduler, progress)
            file.save(brains, save, overwrite=overwrite)
        say("\n".join(cohort_wording.brain_lines(brains)))
        return
    if export:
        check_export(export, cohort_files(subjects.ids), overwrite=overwrite, inputs=inputs, sources=())
    with progress_bar() as progress:
        result = run_study(table, study, cache, scheduler, progress)
        # Before anything is printed, which a terminal that has gone away would refuse.
        if save:
            file.save(result, save, overwrite=overwrite)
        if export:
            export_cohort(result, export, overwrite=overwrite)
    for line in (*cohort_wording.finding_lines(result), quality_line(result.verdict)):
        say(line)


def score(
    cohort: Path,
    file: Path,
    /,
    *,
    reading: Reading | None = None,
    value: Names = (),
    against: str | None = None,
    keep_size: KeepSize = True,
    mirror: bool | None = None,
    out: Path | None = None,
    overwrite: Flag = False,
) -> None:
    """Score a new subject against a saved cohort.

    Parameters
    ----------
    value
        One of the subject's covariates, as in age=71. May be repeated.
    against
        The group that gives the norms, or "all". By default the cohort's reference group.
    keep_size
        Measure in real millimetres, or take size out.
    mirror
        Score the mirror image of a structure of the other side.
    out
        A VTP file for the map of where the subject is unusual.
    """
    from homolog.core.analysis.study.normative import score_subject
    from homolog.core.analysis.study.result import Cohort
    from homolog.core.anatomy.shape import Shape
    from homolog.core.io.atomic import check_targets, write_file
    from homolog.core.io.load import load
    from homolog.core.project.file import saved
    from homolog.core.report.cohort_export import score_vtp
    from homolog.core.report.cohort_wording import score_line

    norms = saved(cohort, Cohort)
    check_targets(filter(None, [out]), overwrite=overwrite, inputs=[cohort, file], sources=norms.sources)
    options = norms.study.common_reading | (reading or Reading()).by_file([file])[0]
    if not isinstance(shape := load(file, **options), Shape):
        raise InputError(file, "it is a table", "Give a label volume or a mesh")
    values = dict(pair.partition("=")[::2] for pair in value)
    found = score_subject(norms, shape, values, against=against, keep_size=keep_size, mirror=mirror)
    if out:
        write_file(out, score_vtp(norms, found))
    say(score_line(shape.name, found))
