"""From whatever the user gives to a visit, a subject, a shape or a table. A scan is labelled on the way."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from typing import Any, cast

from homolog.core.anatomy.labelling import Label
from homolog.core.anatomy.names import Side
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.subject import Subject, header_intervals
from homolog.core.anatomy.table import Table
from homolog.core.anatomy.visit import Visit
from homolog.core.base.errors import InputError
from homolog.core.base.options import documenting
from homolog.core.base.progress import Progress, Reporter
from homolog.core.geometry.frames import Space, Units
from homolog.core.geometry.volume import Volume
from homolog.core.io.load import read_visit, read_volume
from homolog.core.io.objects import is_frame, with_features
from homolog.core.io.options import ReadOptions
from homolog.core.io.registry import reader_for
from homolog.core.io.sheets import sheet_of_frame
from homolog.core.io.tables import table_of
from homolog.core.labelling import labeller
from homolog.core.labelling.cache import cached_reading
from homolog.core.labelling.judging import judged


def load_visit(source: Any, options: ReadOptions, progress: Progress) -> Visit:
    """As `read_visit`, but a scan gets its labels, and labels that have an `image` are judged by it."""
    visit = read_visit(source, options)
    if visit.awaits_labels:
        return labelled(visit, progress)
    if options.image and visit.labelling.layers and visit.reading is None:
        try:
            return _with_reading(visit, read_volume(options.image), progress)
        except InputError as error:
            # Most formats need no image, so one that cannot be used costs only the labels' quality.
            return replace(visit, scan_refusal=error.cause)
    return visit


def labelled(visit: Visit, progress: Progress) -> Visit:
    """A visit that is only a scan, with the labeller's labels."""
    scan = visit.scan
    assert scan is not None
    try:
        visit = _with_reading(visit, scan, progress)
    except InputError as error:
        raise InputError(visit.labelling.origin, error.cause, error.remedy) from error
    assert visit.reading is not None
    labelling = labeller.labelling_of(visit.reading, scan)
    layer = replace(labelling.volume, name=scan.name, sources=scan.sources)
    labelling = replace(labelling, layers=(layer,), origin=visit.labelling.origin)
    return replace(visit, labelling=labelling, network=visit.reading.network)


def scanned(visit: Visit, scan: Volume, progress: Progress) -> Visit:
    """A visit with the scan that its labels were drawn on, and with that scan's reading if the labeller has one."""
    if scan.digest == visit.scan_digest:
        return replace(visit, scan=scan)
    if visit.network:
        raise InputError(
            scan.name, f"{visit.name} was labelled from another scan", "Give this one as a visit of its own"
        )
    visit = replace(visit, scan=scan, scan_digest=scan.digest, reading=None, scan_refusal="")
    try:
        return _with_reading(visit, scan, progress) if visit.labelling.layers else visit
    except InputError as error:
        # The labeller refuses a crop or a fetus, whose labels are none the worse for that.
        return replace(visit, scan_refusal=error.cause)


def _with_reading(visit: Visit, scan: Volume, progress: Progress) -> Visit:
    reading = cached_reading(scan, progress)
    return replace(
        visit, reading=reading, scan_digest=scan.digest, acquisition=scan.acquisition, demographics=scan.demographics
    )


def load_all(sources: Sequence[Any], keywords: Sequence[dict[str, Any]], progress: Progress) -> list[Shape | Table]:
    """Each with its keywords of `load`, unless it is loaded already."""
    return [
        source if isinstance(source, Shape | Table) else load(source, **given, progress=share)
        for source, given, share in zip(sources, keywords, progress.shares(len(sources)), strict=True)
    ]


def label_scan(scan: Any, *, progress: Reporter = None) -> Visit:
    """Label the deep structures of a brain's T1 scan. The result is cached by the scan's content.

    Parameters
    ----------
    scan : path or nibabel image
        A volume's file, a folder with one DICOM series, or any file of a series.
    progress : callable, optional
        Called with the stage's name and the share of the work done, from any thread.

    Returns
    -------
    Visit
        With its `structures` and their volumes. It serves wherever a label volume does.
    """
    volume = read_volume(scan)
    origin = scan if isinstance(scan, str | os.PathLike) else volume.name
    if volume.kind != "grey":
        raise InputError(origin, "it holds labels or probabilities, and is no scan", "Give the MRI itself")
    return labelled(Visit.of_scan(origin, volume), Progress.of(progress))


@documenting(ReadOptions)
def load(
    file: Any,
    label: Label | None = None,
    *,
    layer: int | None = None,
    scheme: str | Path | None = None,
    method: str | None = None,
    space: Space | None = None,
    side: Side | None = None,
    units: Units = "mm",
    image: str | Path | None = None,
    name: str | None = None,
    features: Any = None,
    progress: Reporter = None,
) -> Shape | Table:
    """Read one structure, or a table of features.

    Parameters
    ----------
    file : path, nibabel image, PyVista mesh, (vertices, triangles) or data frame
        A T1 scan, a label volume, a mesh or a table.
    {options}
    name : str, optional
        Its name in results. By default the file's.
    features : array (vertices, k), optional
        Your own values for each vertex, which `match` then takes as the descriptor.
    progress : callable, optional
        Called while a scan is labelled, with the stage's name and the share of the work done.

    Returns
    -------
    Shape or Table
    """
    options = ReadOptions(
        label=cast(Any, label),
        layer=layer,
        scheme=scheme,
        method=method,
        space=space,
        side=side,
        units=units,
        image=image,
    )
    view: Shape | Table
    if is_frame(file):
        view = table_of(sheet_of_frame(file, "table"))
    elif isinstance(file, str | os.PathLike) and (reader := reader_for(Path(file))).kind == "table":
        view = reader.read(Path(file))
    else:
        visit = load_visit(file, options, Progress.of(progress))
        view = judged(visit.shape(cast(Label | None, options.label), layer), visit)
    if features is not None:
        if isinstance(view, Table):
            raise InputError("features", "a table's own columns are its features", "Leave them out")
        view = with_features(view, features)
    return view if name is None else replace(view, name=str(name))


@documenting(ReadOptions)
def load_subject(
    visits: Sequence[Any],
    dates: Sequence[Any] = (),
    *,
    scans: Sequence[Any] = (),
    images: Sequence[str | Path | None] = (),
    scheme: str | Path | None = None,
    method: str | None = None,
    space: Space | None = None,
    side: Side | None = None,
    units: Units = "mm",
    progress: Reporter = None,
) -> Subject:
    """Read one person's visits, each once for all its structures.

    Parameters
    ----------
    visits : list
        For each visit a T1 scan, a label volume or a mesh, in any form that `load` takes.
    dates : list, optional
        For each visit its date or age, such as "2024-03-31", 71.5 or "25w". DICOM scans give their intervals.
    scans : list, optional
        For each visit the MRI that its labels were drawn on, as a path or a nibabel image, or None.
    images : list, optional
        The path of the scan that an RTSTRUCT or a mesh from FSL FIRST was made on: one for all visits, or one for each.
    {options}
    progress : callable, optional
        Called while a scan is labelled, with the stage's name and the share of the work done.

    Returns
    -------
    Subject
    """
    if any(isinstance(given, str) or not isinstance(given, Collection) for given in (visits, dates, scans, images)):
        raise InputError("visits", "they, their dates and their scans must be lists", "Give one entry for each visit")
    if len(scans) not in (0, len(visits)):
        raise InputError("scans", f"there are {len(scans)} for {len(visits)} visits", "Give one for each, or None")
    if len(images) not in (0, 1, len(visits)):
        raise InputError("images", f"there are {len(images)} for {len(visits)} visits", "Give one, or one for each")
    options = ReadOptions(scheme=scheme, method=method, space=space, side=side, units=units)
    shares = Progress.of(progress).shares(len(visits))
    loaded = []
    for source, scan, image, share in zip(visits, cycle(list(scans) or [None]), cycle(list(images) or [None]), shares):
        visit = load_visit(source, replace(options, image=image), share)
        loaded.append(visit if scan is None else scanned(visit, read_volume(scan), share))
    written = [str(date) for date in dates] or header_intervals(loaded)
    if not written:
        _check_order(loaded)
    return Subject.of(loaded, written)


def _check_order(visits: Sequence[Visit]) -> None:
    """Visits without dates are taken as they come, and the wrong way round a loss would read as a gain."""
    days = [visit.acquired for visit in visits if visit.acquired]
    if days != sorted(days):
        raise InputError("visits", "by their DICOM headers they are not in order of time", "Give the earliest first")
