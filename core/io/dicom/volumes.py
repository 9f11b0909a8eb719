"""The volumes that a DICOM file or folder stands for."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np

from homolog.core.base.acquisition import Acquisition
from homolog.core.base.demographics import Demographics
from homolog.core.base.errors import Question
from homolog.core.base.sources import sources_of
from homolog.core.geometry.volume import Volume
from homolog.core.io.dicom.catalogue import Series, chosen_series, images_of, read_dataset
from homolog.core.io.dicom.grid import Grid, frames_of, image_grid
from homolog.core.io.dicom.pixels import grey_frames
from homolog.core.io.dicom.privacy import shape_name
from homolog.core.io.dicom.segments import read_rtstruct, read_seg
from homolog.core.io.guard import extension, reading

FIRST_MRI_YEAR = 1980


def read_images(path: Path) -> Volume:
    """The series of one slice's file, or the only series in a folder."""
    with reading(path, quote_reader=False):
        series = chosen_series(path, segmentation=False)[0]
        frames = frames_of(path, series.headers)
        grid = image_grid(path, frames)
        slices = grey_frames(series)
        voxels = slices[frames.numbers[np.argsort(frames.planes()[1])[grid.nearest]]].T
    notes = grid.notes
    if len(frames.numbers) < len(slices):
        notes += ("The series has several images of each slice. The magnitude of the first echo is used.",)
    return Volume(
        voxels,
        grid.affine,
        notes=notes,
        name=_name(series),
        frame_of_reference=grid.frame_of_reference,
        acquired=_date(series),
        acquisition=Acquisition.of(series.header),
        demographics=Demographics.of(series.header),
    )


def _date(series: Series) -> str:
    """As 2024-03-31, or nothing. Anonymisers leave the first of January of some year, or a day before there was MRI."""
    try:
        day = datetime.strptime(str(series.header.get("StudyDate")), "%Y%m%d").date()
    except ValueError:
        return ""
    return "" if day.year < FIRST_MRI_YEAR or (day.month, day.day) == (1, 1) else day.isoformat()


def read_segmentation(path: Path, image: Volume | None) -> list[Volume]:
    """`image` gives the grid, where the series that the segmentation was drawn on does not lie beside it."""
    with reading(path, quote_reader=False):
        series, others = chosen_series(path, segmentation=True)
        file = series.files[0]
        dataset = read_dataset(file, pixels=True)
        grid = None if image is None else Grid.of_volume(image)
        if grid is None and (images := images_of(series, others)) is not None:
            grid = image_grid(images.files[0].parent, frames_of(images.files[0].parent, images.headers))
        if dataset.Modality == "SEG":
            layers = read_seg(file, dataset, grid)
        elif grid is not None:
            layers = read_rtstruct(file, dataset, grid)
        else:
            cause = "an RTSTRUCT has no grid without the series that it was drawn on"
            raise Question(path, cause, "Keep that beside it, or give it with `image`", "image")
    return [replace(layer, name=_name(series), sources=sources_of(file)) for layer in layers]


def _name(series: Series) -> str:
    """Never a folder's, which is often the patient's."""
    file = series.files[0]
    if not series.is_segmentation:
        return str(series.header.get("Modality") or "DICOM")
    return shape_name(file.stem if extension(file) == ".dcm" else file.name, series.header)
