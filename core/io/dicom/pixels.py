"""The grey values of DICOM images."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from homolog.core.base.errors import InputError
from homolog.core.io.dicom.catalogue import Series, read_dataset
from homolog.core.io.dicom.grid import frame_item
from homolog.core.io.guard import damaged, in_temporary_folder
from homolog.core.io.isolated import read_isolated

# The groups of attributes that say how pixels are stored, and of the pixels.
PIXEL_GROUPS = (0x0028, 0x7FE0)
NOT_FOR_UNPACKING = ("PixelSpacing", "RescaleSlope", "RescaleIntercept", "ModalityLUTSequence")


def grey_frames(series: Series) -> np.ndarray:
    """(frames, rows, columns) in the files' order, each frame with its own slope and intercept applied."""
    if series.header.get("SamplesPerPixel", 1) != 1:
        raise InputError(series.files[0], "its pixels are colours", "Give the scan itself, and no picture of it")
    datasets = list(map(_with_pixels, series.files))
    if any(dataset.file_meta.TransferSyntaxUID.is_compressed for dataset in datasets):
        stored = _unpacked(series.files[0], datasets)
    else:
        stored = np.concatenate([image.pixel_array.reshape(-1, image.Rows, image.Columns) for image in datasets])
    scales = [
        frame_item(header, frame, "PixelValueTransformationSequence")
        for header in series.headers
        for frame in range(int(header.get("NumberOfFrames") or 1))
    ]
    values = stored.astype(np.float32, copy=False)
    for frame, scale in zip(values, scales, strict=True):
        frame *= float(scale.get("RescaleSlope") or 1)
        frame += float(scale.get("RescaleIntercept") or 0)
    # There the least value is white.
    return values.max() - values if series.header.get("PhotometricInterpretation") == "MONOCHROME1" else values


def _with_pixels(file: Path) -> Any:
    from pydicom.uid import ImplicitVRLittleEndian

    dataset = read_dataset(file, pixels=True)
    if "PixelData" not in dataset:
        raise damaged(file, "it has no pixels")
    dataset.file_meta.setdefault("TransferSyntaxUID", ImplicitVRLittleEndian)
    return dataset


def _unpacked(path: Path, datasets: Sequence[Any]) -> np.ndarray:
    """By ITK, which knows every compression. It is shown the pixels alone, as it refuses a spacing of 0 and would
    apply one frame's slope to all.
    """
    with in_temporary_folder(path), tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{number}.dcm") for number in range(len(datasets))]
        for dataset, file in zip(datasets, files, strict=True):
            _pixels_alone(dataset).save_as(file, enforce_file_format=True)
        try:
            return read_isolated("dicom", *files)["slices"]
        except InputError as error:
            raise InputError(path, error.cause, error.remedy) from None


def _pixels_alone(dataset: Any) -> Any:
    from pydicom import Dataset, FileMetaDataset
    from pydicom.uid import MultiFrameGrayscaleWordSecondaryCaptureImageStorage

    bare = Dataset()
    bare.file_meta = FileMetaDataset()
    bare.file_meta.TransferSyntaxUID = dataset.file_meta.TransferSyntaxUID
    for group in PIXEL_GROUPS:
        bare.update({element.tag: element for element in dataset.group_dataset(group)})
    for keyword in NOT_FOR_UNPACKING:
        bare.pop(keyword, None)
    bare.add_new("PhotometricInterpretation", "CS", "MONOCHROME2")
    bare.SOPClassUID = MultiFrameGrayscaleWordSecondaryCaptureImageStorage
    bare.SOPInstanceUID = "2.25.0"
    return bare
