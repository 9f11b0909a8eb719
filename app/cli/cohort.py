"""`homolog cohort` and `homolog score`."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from homolog.app.cli.console import progress_bar, say
from homolog.app.cli.flags import Reading, Studying
from homolog.app.cli.options import Flag, Names, check_figure, write_figure, write_pdf
from homolog.core.analysis.study.settings import Study
from homolog.core.base.errors import InputError

KeepSize = Annotated[bool, Parameter(negative="--size-free")]


def cohort(
    table: Path,
    /,
    *,
    studying: Studying | None = None,
    export: Path | None = None,
    save: Path | None = None,
    figure: Path | None = None,
    report: Path | None = None,
    template: Path | None = None,
    overwrite: Flag = False,
    cache: Path | None = None,
    scheduler: str | None = None,
) -> None:
    """Match, model, test and cluster the subjects of a table.

    Parameters
    ----------
    table
        CSV, TSV, xlsx or parted by spaces, with the columns id and file, or a person and a visit in place of the id.
        Files are relative to the table. Or a BIDS folder of scans or labels, or FreeSurfer's folder of subjects.
        Or a saved study, to be asked a new question without its files.
    figure
        A PNG, PDF or SVG file for the map of the effect, from several views.
    report
        A PDF with the findings, the people, the data and the methods.
    template
        Another study, or its exported template.homolog, whose vertices this one will share.
    cache
        The folder of cached matches. By default ~/.cache/homolog.
    scheduler
        The address of a Dask scheduler to label and match on.
    """
    from homolog.app.study_log import study_log
    from homolog.core.analysis.study.run import ask, further_answers, run_study
    from homolog.core.analysis.study.subjects import read_subjects
    from homolog.core.anatomy.structure_names import structures_named
    from homolog.core.io.atomic import check_ending, check_targets
    from homolog.core.io.export_folder import check_export
    from homolog.core.project import file
    from homolog.core.report.cohort_export import cohort_files, export_cohort
    from homolog.core.report.study_wording import finding_lines
    from homolog.core.report.wording import quality_line

    check_figure(figure)
    if report:
        check_ending(report, ".pdf")
    given = _with_lists_read((studying or Studying()).given())
    is_saved = table.suffix.lower() == ".homolog"
    if is_saved and template:
        raise InputError("--template", "a saved study has been matched already", "Run it again from its table")
    inputs = [table]
    if is_saved:
        earlier = file.open_study(table)
        study = earlier.study.asking(given)
        ids, sources = list(earlier.ids), earlier.sources
        work = partial(ask, earlier, study)
    else:
        study = Study(**given).of_folder() if table.is_dir() else Study(**given)
        subjects = read_subjects(table, study)
        ids, sources = subjects.ids, ()
        inputs += [*subjects.files, *filter(None, [template])]
        templates = file.open_templates(template) if template else None
        work = partial(run_study, table, study, cache=cache, scheduler=scheduler, templates=templates)
    targets = list(filter(None, [save, figure, report]))
    check_targets(targets, overwrite=overwrite, inputs=inputs, sources=sources)
    if export:
        # As far as they are known before any file is read.
        names = cohort_files(dict.fromkeys(structures_named(study.structures) if study.structures else [None], ids))
        check_export(export, names, overwrite=overwrite, inputs=inputs, sources=sources, beside=targets)
    with progress_bar() as progress:
        with study_log():
            result = work(progress)
        # Before anything is printed, which a terminal that has gone away would refuse.
        if save:
            file.save(result, save, overwrite=overwrite)
        if export:
            export_cohort(result, export, overwrite=overwrite, inputs=inputs)
        if figure:
            write_figure(result, figure)
        further = further_answers(result, progress)
        if report:
            write_pdf(result, report)
    for answer in (result, *further):
        if answer is not result:
            say(f"\n{answer.study.formula}:")
        say("\n".join([*finding_lines(answer), quality_line(answer.verdict)]))


def _with_lists_read(given: dict[str, Any]) -> dict[str, Any]:
    """--exclude may name a text file with an entry on each line, and --covariate none drops a saved study's."""
    from homolog.core.io.cells import read_text

    exclude = []
    for entry in given.get("exclude", ()):
        if entry.lower().endswith(".txt"):
            lines = map(str.strip, read_text(Path(entry)).splitlines())
            exclude += [line for line in lines if line and not line.startswith("#")]
        else:
            exclude.append(entry)
    emptied = [name for name in ("covariates", "categorical", "consequence") if given.get(name) == ["none"]]
    return given | dict.fromkeys(emptied, ()) | {"exclude": exclude}


def score(
    cohort: Path,
    file: Path,
    /,
    *,
    structure: str | None = None,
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
    structure
        Which of the cohort's to score, if there are several and the file does not say.
    value
        One of the subject's covariates, as in age=71. May be repeated.
    against
        The controls: a group, COLUMN=GROUP, or "all". It is asked for unless they are certain.
    keep_size
        Measure in real millimetres, or take size out.
    mirror
        Score the mirror image of a structure of the other side.
    out
        A VTP file for the map of where the subject is unusual.
    """
    from homolog.core.analysis.study.normative import read_new_subject, score_subject, structure_of
    from homolog.core.io.atomic import check_targets, write_file
    from homolog.core.project.file import open_study
    from homolog.core.report.cohort_export import score_vtp
    from homolog.core.report.structure_wording import score_line

    norms = open_study(cohort)
    check_targets(filter(None, [out]), overwrite=overwrite, inputs=[cohort, file], sources=norms.sources)
    options = norms.study.common_reading | (reading or Reading()).by_file([file])[0]
    shape = read_new_subject(norms, file, structure, options)
    values = dict(pair.partition("=")[::2] for pair in value)
    found = score_subject(
        norms, shape, values, structure=structure, against=against, keep_size=keep_size, mirror=mirror
    )
    if out:
        write_file(out, score_vtp(structure_of(norms, shape, structure), found))
    say(score_line(shape.name, found))
