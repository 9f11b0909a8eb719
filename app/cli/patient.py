"""`homolog patient` and `homolog controls`."""

from __future__ import annotations

from pathlib import Path

from homolog.app.cli.console import print_grid, progress_bar, say
from homolog.app.cli.flags import each
from homolog.app.cli.options import Flag, Names, check_report, write_pdf
from homolog.core.base.errors import InputError


def patient(
    *files: Path,
    visit: Names = (),
    scheme: str | None = None,
    method: str | None = None,
    norms: Path | None = None,
    against: str | None = None,
    value: Names = (),
    repeatability: str | None = None,
    scan: Names = (),
    image: Names = (),
    name: str = "",
    patient_id: str = "",
    reader: str = "",
    comment: str = "",
    export: Path | None = None,
    save: Path | None = None,
    report: Path | None = None,
    overwrite: Flag = False,
) -> None:
    """Every deep structure of one person: its change over the visits, its asymmetry, and its place among norms.

    Parameters
    ----------
    files
        For each visit a T1 scan, as a file or a DICOM folder, or a label volume of the brain.
    visit
        The date or age of each file, in their order. Without it, DICOM scans give their intervals.
    scheme
        The numbering of the labels, if it is not recognised: a name or a colour table.
    method
        What made the labels, if their files do not say: freesurfer, freesurfer-long, samseg-long or other.
    norms
        A saved study of your own controls in place of the shipped norms, or a file from "controls" to narrow those.
    against
        The controls among the norms: a group, COLUMN=GROUP, or "all". It is asked for unless they are certain.
    value
        What the norms are adjusted for, as in age=71, sex=F or head_size=1450. May be repeated.
    repeatability
        The noise that change is judged against: a file from "repeatability".
    scan
        The MRI that labels were drawn on, which shows and judges them: once for the last visit, or once for each.
    image
        For DICOM labels that lie apart from their images: the scan that each was drawn on, or one for all.
    name
        Who it is, for the report.
    patient_id
        Their number, for the report.
    reader
        Who reads the report.
    comment
        The reader's comment, for the report.
    export
        The folder for the tables and maps. They hold no name and no date.
    save
        A .homolog project to write.
    report
        A PDF to write. As .dcm it is filed in the DICOM study of the last scan, and names the patient as that does.
    """
    from homolog.core.analysis.patient.api import examine_patient
    from homolog.core.anatomy.structure_names import EVERY_DEEP
    from homolog.core.io.atomic import check_targets
    from homolog.core.io.dicom.catalogue import one_of_each_series
    from homolog.core.io.export_folder import check_export
    from homolog.core.project import file
    from homolog.core.report import patient_labels, patient_tables, patient_wording
    from homolog.core.report.patient_export import export_patient, file_names
    from homolog.core.report.wording import quality_lines

    if not files:
        raise InputError("patient", "no file is given", "Name the scan or the label volume of each visit")
    inputs = [*files, *filter(None, [norms]), *map(Path, filter(None, [*scan, *image, scheme, repeatability]))]
    visits = one_of_each_series(files)
    series = [*visits, *map(Path, [*image, *scan])]
    if report:
        check_report(report, series)
    check_targets(filter(None, [save, report]), overwrite=overwrite, inputs=inputs)
    if export:
        beside = filter(None, [save, report])
        check_export(export, file_names(EVERY_DEEP), overwrite=overwrite, inputs=inputs, sources=(), beside=beside)
    values = dict(pair.partition("=")[::2] for pair in value)
    with progress_bar() as progress:
        result = examine_patient(
            visits,
            visit,
            scheme=scheme,
            method=method,
            norms=file.open_norms(norms) if norms else None,
            against=against,
            values=values,
            repeatability=repeatability,
            scan=scan[0] if len(scan) == 1 else each("scan", scan, len(visits), "visit"),
            images=image,
            name=name,
            patient_id=patient_id,
            reader=reader,
            comment=comment,
            progress=progress,
        )
        # Before anything is printed, which a terminal that has gone away would refuse.
        if save:
            file.save(result, save, overwrite=overwrite)
        if export:
            export_patient(result, export, overwrite=overwrite)
        if report:
            write_pdf(result, report, series)
    say("\n".join(patient_wording.finding_lines(result)))
    print_grid(patient_tables.structure_grid(result))
    say(patient_tables.key_line(result))
    say("\n".join(filter(None, [patient_labels.others_line(result), *quality_lines(result)])))


def controls(
    table: Path, *, save: Path, scheme: str | None = None, method: str | None = None, overwrite: Flag = False
) -> None:
    """Narrow the shipped norms to your site, with five or more of its healthy people.

    Parameters
    ----------
    table
        With the columns id and file, and age and sex unless the files are DICOM.
    save
        The JSON file to write, for --norms of "patient". It holds nothing of any one person.
    scheme
        The numbering of the labels, if it is not recognised.
    method
        freesurfer, for label volumes that do not say so.
    """
    from homolog.core.analysis.patient.api import local_controls
    from homolog.core.io.atomic import check_ending, check_targets, write_file

    check_ending(save, ".json")
    check_targets([save], overwrite=overwrite, inputs=[table])
    with progress_bar() as progress:
        found = local_controls(table, scheme=scheme, method=method, progress=progress)
    write_file(save, found.as_json().encode())
    say(f"The offset of {found.people} controls is saved. Give the file to homolog patient as --norms.")
