"""A patient's whole brain, and the noise that it is judged by, from Python."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from homolog.core.analysis.change.repeatability import Repeatability
from homolog.core.analysis.measuring.rescans import repeatability_of
from homolog.core.analysis.patient.local_controls import LocalControls, controls_of
from homolog.core.analysis.patient.person import Particulars
from homolog.core.analysis.patient.result import Patient
from homolog.core.analysis.patient.run import examine
from homolog.core.analysis.study.controls import role_of
from homolog.core.analysis.study.result import Cohort
from homolog.core.analysis.study.settings import Study
from homolog.core.analysis.study.subjects import read_subjects
from homolog.core.anatomy.labelling import Label
from homolog.core.anatomy.subject import Subject
from homolog.core.anatomy.visit import Visit
from homolog.core.base.errors import InputError, expect
from homolog.core.base.progress import Progress, Reporter
from homolog.core.io.load import read_volume
from homolog.core.io.options import ReadOptions
from homolog.core.labelling.load import load_subject, load_visit, scanned


def examine_patient(
    visits: Sequence[Any] | Subject,
    dates: Sequence[Any] = (),
    *,
    scheme: str | Path | None = None,
    method: str | None = None,
    norms: Cohort | LocalControls | None = None,
    against: str | None = None,
    values: Mapping[str, str | float] | None = None,
    repeatability: Repeatability | float | str | Path | None = None,
    scan: Any = None,
    images: Sequence[Any] = (),
    name: str = "",
    patient_id: str = "",
    reader: str = "",
    comment: str = "",
    progress: Reporter = None,
) -> Patient:
    """Every deep structure of one person: its change over the visits, its asymmetry, and its place among norms.

    Parameters
    ----------
    visits : list or Subject
        For each visit a T1 scan or a label volume of the brain, as a path or a nibabel image.
    dates : list, optional
        For each visit its date or age. Without them DICOM scans give their intervals, and other visits are taken in
        their order, with no yearly rate.
    scheme : str or path, optional
        The numbering of the labels, if it is not recognised.
    method : str, optional
        What made the labels, if their files do not say: "freesurfer", "freesurfer-long", "samseg-long" or "other".
    norms : Cohort or LocalControls, optional
        A study of your own controls, from `study_cohort` or `open_project`, in place of the shipped norms. Or the
        `local_controls` that narrow those.
    against : str, optional
        The controls among the norms: a group, "COLUMN=GROUP", or "all". Unset, it is asked for unless they are certain.
    values : dict, optional
        The patient's values at the last visit of what the norms are adjusted for, such as {"age": 70, "sex": "F"}.
    repeatability : Repeatability, float or path, optional
        The noise that change is judged against, as estimated from whole brains.
    scan : path, nibabel image or list, optional
        The MRI that the last visit's labels were drawn on, or a list with each visit's. It shows and judges them.
    images : list, optional
        For DICOM labels that lie apart from their images: the scan that each was drawn on, or one for all.
    name : str, optional
        Who it is, for the report. No export holds it.
    patient_id : str, optional
        Their number, for the report alone.
    reader : str, optional
        Who reads the report, for that alone.
    comment : str, optional
        The reader's comment, for the report alone.
    progress : callable, optional
        Called with the stage's name and the share of the work done, from any thread.

    Returns
    -------
    Patient
    """
    expect("norms", norms, Cohort, LocalControls, type(None))
    if values is not None and not hasattr(values, "keys"):
        raise InputError("values", "they have no names", 'Give them like {"age": 70}')
    if isinstance(visits, Subject) and (len(dates) or len(images) or scheme is not None or method is not None):
        raise InputError("visits", "a subject has its dates, numbering and method", "Give those to `load_subject`")
    noise = Repeatability() if repeatability is None else Repeatability.of(repeatability)
    expect("against", against, str, type(None))
    values = {} if values is None else dict(values)
    reporting = Progress.of(progress)
    labelling = reporting.before_start()
    if not isinstance(visits, Subject):
        scans = scan if isinstance(scan, list | tuple) else ()
        visits = load_subject(
            visits, dates, scans=scans, scheme=scheme, method=method, images=images, progress=labelling
        )
    elif isinstance(scan, list | tuple):
        raise InputError("scan", "a subject's visits are in their own order", "Give their scans to `load_subject`")
    if scan is not None and not isinstance(scan, list | tuple):
        visits = Subject((*visits.visits[:-1], scanned(visits.visits[-1], read_volume(scan), labelling)))
    *_, patient = examine(visits, noise, norms, values, reporting, against)
    return replace(patient, name=str(name), patient_id=str(patient_id), reader=str(reader), comment=str(comment))


def local_controls(
    table: Any, *, scheme: str | Path | None = None, method: str | None = None, progress: Reporter = None
) -> LocalControls:
    """Estimate your site's offset from the shipped norms, which narrows them.

    Parameters
    ----------
    table : path or data frame
        Five or more healthy people, with the columns id and file, and age and sex unless the files are DICOM. A column
        head_size or eTIV is used too.
    scheme : str or path, optional
        The numbering of the labels, if it is not recognised.
    method : str, optional
        "freesurfer", for label volumes that do not say so.
    progress : callable, optional
        Called with the stage's name and the share of the work done, from any thread.

    Returns
    -------
    LocalControls
        A value for `norms`. Its `as_json` is the file that the command and the window take.
    """
    subjects = read_subjects(table, Study(scheme=scheme, method=method))
    sheet = subjects.sheet
    columns = {heading: sheet.text(heading) for heading in sheet.headings if role_of(heading)}
    given = [{heading: cells[row] for heading, cells in columns.items()} for row in range(len(subjects.ids))]
    # A mistake in the table is told before any scan is labelled.
    for values in given:
        Particulars().given(values)
    reporting = Progress.of(progress)

    def visit_of(row: int) -> Visit:
        visit = load_visit(subjects.files[row], ReadOptions(**subjects.options[row]), reporting.inner())
        return replace(visit, name=subjects.ids[row], scan=None)

    visits = reporting.between(0, 0.8).map(visit_of, range(len(given)), "Reading the controls")
    known = [Particulars.of_visits([visit]).given(values) for visit, values in zip(visits, given, strict=True)]
    return controls_of(visits, known, reporting.between(0.8, 1))


def repeatability(
    scans: Sequence[Any], progress: Reporter = None, *, label: Label | None = None, scheme: str | Path | None = None
) -> Repeatability:
    """Estimate how much a segmentation differs between scans of an unchanged brain.

    Parameters
    ----------
    scans : list
        Scan, rescan, scan, rescan and so on, as shapes or anything that `load` takes.
    progress : callable, optional
        Called with the stage's name and the share of the work done, from any thread.
    label : int or str, optional
        The structure of each volume. Without it, whole brains give the noise of every deep structure.
    scheme : str or path, optional
        The numbering of the labels, if it is not recognised.

    Returns
    -------
    Repeatability
        A value for the option of that name.
    """
    if isinstance(scans, str) or not isinstance(scans, Collection):
        raise InputError("scans", "they must be a list", "Give each scan followed by its rescan")
    reading = {name: value for name, value in (("label", label), ("scheme", scheme)) if value is not None}
    return repeatability_of(list(scans), [reading] * len(scans), Progress.of(progress))
