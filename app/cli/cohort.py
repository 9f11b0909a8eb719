"""`homolog cohort` and `homolog score`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from homolog.app.cli.console import progress_bar, say
from homolog.app.cli.options import Flag, Reading
from homolog.core.errors import InputError

Names = Annotated[tuple[str, ...], Parameter(negative_iterable=(), show_default=False)]
KeepSize = Annotated[bool, Parameter(negative="--size-free")]


def cohort(
    table: Path,
    /,
    *,
    label: str | None = None,
    layer: str | None = None,
    scheme: str | None = None,
    space: str | None = None,
    side: str | None = None,
    units: str | None = None,
    image: str | None = None,
    files: str | None = None,
    exclude: Names = (),
    corresponded: Flag = False,
    group: str | None = None,
    predictor: str | None = None,
    covariate: Names = (),
    categorical: Names = (),
    person: str | None = None,
    reference: str | None = None,
    keep_size: KeepSize = True,
    mirror: bool | None = None,
    clusters: str | None = None,
    permutations: int = 5000,
    seed: int = 0,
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
    label
        The structure of each volume, where the table has none in a column "label".
    layer
        The layer of each Slicer segmentation. This and the next five may name columns, as in "{id}_T1.nii.gz".
    scheme
        The numbering that names labels: "freesurfer", or a colour table's path.
    space
        RAS or LPS, for meshes that declare neither.
    side
        The side of the body: left or right.
    units
        The unit of the meshes' coordinates: mm, cm, m or um.
    image
        The scan that each mesh from FSL FIRST, or RTSTRUCT, was made on. By default the column "image".
    files
        A pattern such as "{id}/anat/{id}_dseg.nii.gz", for a table without files.
    exclude
        The id of a subject to leave out. May be repeated.
    corresponded
        Keep the meshes' own correspondence of vertices.
    group
        The column of groups to compare.
    predictor
        The column of a quantity to test instead.
    covariate
        A column to adjust for. May be repeated.
    categorical
        A covariate whose numbers are categories, such as sites.
    person
        The column that tells whose visit each row is.
    reference
        The group that the others are held against. By default one named like "control", or else the first.
    keep_size
        Measure in real millimetres, or take size out, as in Kendall's shape space.
    mirror
        Reflect the subjects of the rarer side, where left and right are mixed.
    clusters
        The number of clusters, or "auto".
    cache
        The folder of cached matches. By default ~/.cache/homolog.
    scheduler
        The address of a Dask scheduler to match on.
    """
    from homolog.core.analysis.study.run import run_study
    from homolog.core.analysis.study.settings import Study
    from homolog.core.analysis.study.subjects import read_subjects
    from homolog.core.io.atomic import check_targets
    from homolog.core.io.export_folder import check_export
    from homolog.core.project import file
    from homolog.core.report import cohort_wording
    from homolog.core.report.cohort_export import cohort_files, export_cohort
    from homolog.core.report.wording import quality_line

    if clusters is not None and clusters != "auto" and not clusters.isdecimal():
        raise InputError("--clusters", f'"{clusters}" is no number', 'Give a number, or "auto"')
    study = Study(
        group=group,
        predictor=predictor,
        covariates=covariate,
        categorical=categorical,
        person=person,
        clusters=None if clusters is None else int(clusters.replace("auto", "0")),
        reference=reference,
        keep_size=keep_size,
        mirror=mirror,
        corresponded=corresponded,
        label=label,
        layer=layer,
        scheme=scheme,
        space=space,
        side=side,
        units=units,
        image=image,
        files=files,
        exclude=exclude,
        permutations=permutations,
        seed=seed,
    )
    subjects = read_subjects(table, study)
    inputs = [table, *subjects.files]
    check_targets(filter(None, [save]), overwrite=overwrite, inputs=inputs)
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
