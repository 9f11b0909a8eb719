"""The DICOM series in a folder, and those that belong with a file."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from homolog.core.base.errors import InputError, Question, listed
from homolog.core.io.dicom.grid import frame_item
from homolog.core.io.guard import damaged, extension, reading

MOST_FILES = 20_000
# How many folders around a segmentation or a series are looked into for its images.
MOST_NEIGHBOURS = 200
SEGMENTATIONS = ("SEG", "RTSTRUCT")
UNDEFINED_LENGTH = 0xFFFFFFFF


@dataclass(frozen=True, eq=False)
class Series:
    """The slices of one image, or the one file of a segmentation, with their headers."""

    files: list[Path]
    headers: list[Any]

    @property
    def header(self) -> Any:
        return self.headers[0]

    @property
    def is_segmentation(self) -> bool:
        return self.header.get("Modality") in SEGMENTATIONS

    @property
    def slices(self) -> int:
        return sum(int(header.get("NumberOfFrames") or 1) for header in self.headers)

    def describe(self) -> str:
        """For the user to choose by."""
        words = self.header.get("Modality"), self.header.get("SeriesNumber"), self.header.get("SeriesDescription")
        slices = f", {len(self.files)} files" if len(self.files) > 1 else ""
        return " ".join(str(word) for word in words if word) + slices


class NoSegmentation(InputError):
    """A file or folder of DICOM has only images. If it `has_mri`, those can be labelled."""

    def __init__(self, path: object, modalities: set[str]) -> None:
        self.has_mri = "MR" in modalities
        super().__init__(path, "it holds no MRI, DICOM-SEG or RTSTRUCT", "Give a T1, or the segmentation of this scan")


def is_dicom(path: Path) -> bool:
    """DICOM files often have no ending. Those that a Mac leaves beside them start with a dot."""
    if not path.is_file() or path.name.startswith("."):
        return False
    with reading(path), path.open("rb") as stream:
        return stream.read(132)[128:] == b"DICM" or extension(path) == ".dcm"


def holds_dicom(folder: Path) -> bool:
    return any(map(is_dicom, islice(folder.rglob("*"), MOST_FILES)))


def read_dataset(path: Path, *, pixels: bool) -> Any:
    import pydicom

    with reading(path, quote_reader=False):
        dataset = pydicom.dcmread(path, stop_before_pixels=not pixels, force=True)
        # pydicom takes the last element as it finds it.
        for raw in (element for element in dataset.values() if element.is_raw):
            if raw.length not in (UNDEFINED_LENGTH, len(raw.value or b"")):
                raise damaged(path, "it ends in the middle of a DICOM element")
        if "SOPClassUID" not in dataset and "DirectoryRecordSequence" not in dataset:
            raise damaged(path, "it has no DICOM class")
    return dataset


def series_in(folder: Path) -> list[Series]:
    """In its subfolders too."""
    return _catalogue(folder, folder.rglob("*"))


def _catalogue(folder: Path, entries: Iterable[Path]) -> list[Series]:
    paths = sorted(islice(entries, MOST_FILES + 1))
    if len(paths) > MOST_FILES:
        raise InputError(folder, f"it holds more than {MOST_FILES:,} files", "Give the folder of one examination")
    by_key: dict[object, Series] = {}
    seen = set()
    for path in filter(is_dicom, paths):
        header = read_dataset(path, pixels=False)
        with reading(path, quote_reader=False):
            key = _series_key(path, header)
            instance = header.get("SOPInstanceUID") or path
            place = str(header.get("ImagePositionPatient"))
        # A file that was copied twice counts once.
        if key is not None and (key, instance, place) not in seen:
            seen.add((key, instance, place))
            series = by_key.setdefault(key, Series([], []))
            series.files.append(path)
            series.headers.append(header)
    return list(by_key.values())


def _series_key(path: Path, header: Any) -> object:
    """None for what has no place in the patient, such as a report. One UID may cover several echoes and a localiser."""
    if header.get("Modality") in SEGMENTATIONS:
        return header.get("SOPInstanceUID") or path
    if header.get("Modality") == "RTDOSE":
        return None
    if "PerFrameFunctionalGroupsSequence" in header:
        return header.get("SeriesInstanceUID"), header.Rows, header.Columns
    if not header.get("ImagePositionPatient") or not header.get("ImageOrientationPatient"):
        return None
    orientation = tuple(round(float(cosine), 2) for cosine in header.ImageOrientationPatient)
    return header.get("SeriesInstanceUID"), header.Rows, header.Columns, str(header.get("EchoNumbers")), orientation


def chosen_series(path: Path, *, segmentation: bool) -> tuple[Series, list[Series]]:
    """The segmentation or the image that a file or folder stands for, and the other series beside it."""
    if path.is_dir():
        every = series_in(path)
        offered = [series for series in every if series.is_segmentation == segmentation]
        stacks = [series for series in offered if len(series.files) > 1 or series.header.get("NumberOfFrames", 1) > 1]
        offered = offered if segmentation else stacks or offered
    elif (header := read_dataset(path, pixels=False)).get("Modality") in SEGMENTATIONS:
        every = []
        offered = [Series([path], [header])] if segmentation else []
    elif segmentation:
        every = [Series([path], [header])]
        offered = []
    else:
        every = _catalogue(path.parent, path.parent.iterdir())
        key = _series_key(path, header)
        offered = [series for series in every if _series_key(series.files[0], series.header) == key]
    if not offered and segmentation:
        raise NoSegmentation(path, {str(series.header.get("Modality")) for series in every})
    if not offered:
        raise InputError(path, "it holds no DICOM images with a place in the patient", "Give the scan's series")
    if len(offered) > 1:
        choices = [f"{series.files[0].relative_to(path)} ({series.describe()})" for series in offered]
        cause = f"it holds {len(offered)} {'segmentations' if segmentation else 'series'}"
        raise Question(path, cause, f"Name one by its file: {listed(choices, 20)}", "file")
    return offered[0] if segmentation else _whole(offered[0]), every


def one_of_each_series(paths: Iterable[Path]) -> list[Path]:
    """One slice stands for its series, so of several that are given together only the first is kept."""
    first_of: dict[object, Path] = {}
    kept = []
    for path in paths:
        key = None
        # A file that cannot be read gets its message when it is loaded.
        with suppress(InputError), reading(path, quote_reader=False):
            if is_dicom(path) and (header := read_dataset(path, pixels=False)).get("Modality") not in SEGMENTATIONS:
                key = _series_key(path, header) if header.get("SeriesInstanceUID") else None
        if key is None or first_of.setdefault(key, path) == path:
            kept.append(path)
    return kept


def images_of(segmentation: Series, known: list[Series]) -> Series | None:
    """The series that a segmentation was drawn on: among those `known`, or else in the folders around its file."""
    uids, frames = _references(segmentation.header)
    images = [series for series in known if not series.is_segmentation]
    if not any(series.header.get("SeriesInstanceUID") in uids for series in images):
        for folder in _folders_of_frames(segmentation.files[0].absolute().parent, frames):
            beside = _catalogue(folder, folder.iterdir())
            images += [series for series in beside if not series.is_segmentation]
    images = list({series.files[0].absolute(): series for series in images}.values())
    if named := [series for series in images if series.header.get("SeriesInstanceUID") in uids]:
        return _whole(max(named, key=lambda series: len(series.files)))
    in_frame = [series for series in images if series.header.get("FrameOfReferenceUID") in frames]
    return _whole(in_frame[0]) if len(in_frame) == 1 else None


def _whole(series: Series) -> Series:
    """With its other slices from the folders around, as archives and discs split a series by its number of files."""
    key = _series_key(series.files[0], series.header)
    whole = Series(list(series.files), list(series.headers))
    places = set(map(_first_place, series.headers))
    for path, header in _same_series_around(series.files[0].absolute().parent, series.header):
        if _series_key(path, header) == key and (place := _first_place(header)) not in places:
            places.add(place)
            whole.files.append(path)
            whole.headers.append(header)
    return whole


def _same_series_around(home: Path, header: Any) -> Iterator[tuple[Path, Any]]:
    if not (uid := header.get("SeriesInstanceUID")):
        return
    for folder in (home.parent, *_neighbours(home)):
        with suppress(OSError):
            paths = sorted(islice(folder.iterdir(), MOST_FILES))
            # Its first image tells whether a folder is of this examination.
            if any(_examination(first) == _examination(header) for _, first in islice(_readable(paths), 1)):
                yield from ((path, other) for path, other in _readable(paths) if other.get("SeriesInstanceUID") == uid)


def _examination(header: Any) -> tuple[object, object]:
    return header.get("StudyInstanceUID"), header.get("PatientID")


def _first_place(header: Any) -> tuple[float, ...]:
    position = frame_item(header, 0, "PlanePositionSequence").get("ImagePositionPatient", ())
    return tuple(round(float(coordinate), 2) for coordinate in position)


def _readable(paths: list[Path]) -> Iterator[tuple[Path, Any]]:
    """The images among them. What cannot be read in a folder that the user did not name is passed over."""
    for path in paths:
        with suppress(InputError):
            if is_dicom(path) and "Rows" in (header := read_dataset(path, pixels=False)):
                yield path, header


def _neighbours(home: Path) -> Iterator[Path]:
    """A folder's children and its siblings."""
    around = (folder for parent in (home, home.parent) for folder in sorted(parent.glob("*/")) if folder != home)
    return islice(around, MOST_NEIGHBOURS)


def _references(header: Any) -> tuple[set[str], set[str]]:
    """The UIDs of the series, and of the frames of reference, that a segmentation refers to."""
    series = list(header.get("ReferencedSeriesSequence", ()))
    frames = {header.get("FrameOfReferenceUID")}
    for frame in header.get("ReferencedFrameOfReferenceSequence", ()):
        frames.add(frame.get("FrameOfReferenceUID"))
        for study in frame.get("RTReferencedStudySequence", ()):
            series += study.get("RTReferencedSeriesSequence", ())
    return set(filter(None, (item.get("SeriesInstanceUID") for item in series))), set(filter(None, frames))


def _folders_of_frames(home: Path, frames: set[str]) -> Iterator[Path]:
    """Of a folder, its children and its siblings, those whose first few files include an image in one of `frames`."""
    for folder in (home, *_neighbours(home)):
        # What cannot be read in a folder that the user did not name is no fault of their file.
        with suppress(InputError, OSError):
            files = filter(is_dicom, islice(folder.iterdir(), MOST_FILES if folder == home else 8))
            headers = (read_dataset(file, pixels=False) for file in files)
            in_frames = (header for header in headers if header.get("FrameOfReferenceUID") in frames)
            if any(header.Modality not in SEGMENTATIONS for header in in_frames):
                yield folder
