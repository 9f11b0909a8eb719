"""Labels as a DICOM-SEG of the series that they were made on. It names the patient, as that series does."""

from __future__ import annotations

import copy
import io
import unicodedata
from pathlib import Path
from typing import Any

import highdicom as hd
import numpy as np
from pydicom import Dataset
from pydicom.sr.codedict import codes

from homolog.core.anatomy.corrections import corrections_of
from homolog.core.anatomy.label_colours import label_colour
from homolog.core.anatomy.labelling import Labelling, Structure
from homolog.core.anatomy.methods import is_automatic
from homolog.core.anatomy.names import name_key
from homolog.core.base.errors import InputError
from homolog.core.base.versions import VERSION
from homolog.core.geometry.repainting import labels_under
from homolog.core.geometry.volume import FROM_LPS
from homolog.core.io.atomic import DICOM_PREAMBLE
from homolog.core.io.dicom.catalogue import Series
from homolog.core.io.dicom.grid import Frames, frame_item, frames_of

# In SNOMED CT. Any other label is a part of the brain, with its name beside the code.
STRUCTURE_CODES = {
    name_key("accumbens"): codes.SCT.NucleusAccumbens,
    name_key("amygdala"): codes.SCT.Amygdala,
    name_key("brainstem"): codes.SCT.BrainStem,
    name_key("caudate"): codes.SCT.CaudateNucleus,
    name_key("hippocampus"): codes.SCT.Hippocampus,
    name_key("lateral ventricle"): codes.SCT.LateralVentricle,
    name_key("pallidum"): codes.SCT.GlobusPallidus,
    name_key("putamen"): codes.SCT.Putamen,
    name_key("temporal horn"): codes.SCT.InferiorHornOfLateralVentricle,
    name_key("thalamus"): codes.SCT.Thalamus,
    name_key("third ventricle"): codes.SCT.ThirdVentricle,
}
SIDE_CODES = {"left": codes.SCT.Left, "right": codes.SCT.Right}
# A SEG must have these, but they may be empty. Anonymisers often drop them from the images.
MAY_BE_EMPTY = (
    "PatientID",
    "PatientName",
    "PatientBirthDate",
    "PatientSex",
    "AccessionNumber",
    "StudyID",
    "StudyDate",
    "StudyTime",
    "ReferringPhysicianName",
)
NAMES = ("PatientName", "ReferringPhysicianName")
NEEDED = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "FrameOfReferenceUID")
# Added to the number of the series, so that the SEG is listed after the scanner's own.
SERIES_OFFSET = 9000
LONGEST_TEXT = 64


def dicom_seg(path: Path, series: Series, labelling: Labelling) -> bytes:
    """Binary, which most viewers read, with a segment for each label. `path` stands for the series in messages."""
    if lacking := [keyword for keyword in NEEDED if not all(header.get(keyword) for header in series.headers)]:
        cause = f"its images have no {lacking[0]}, by which a DICOM-SEG refers to them"
        raise InputError(path, cause, "Give the series as the scanner wrote it, or export a label volume")
    is_multi_frame = "PerFrameFunctionalGroupsSequence" in series.header
    if is_multi_frame and len(series.headers) > 1:
        cause = "it is a multi-frame series in several files, for which no DICOM-SEG can be written"
        raise InputError(path, cause, "Export a label volume")
    frames = frames_of(path, series.headers)
    structures, pixels = _segments_on(frames, labelling)
    if not structures:
        raise InputError(path, "no label lies in it", "Give the series that the labels were made from")
    corrected = {correction.label for correction in corrections_of(labelling)}
    seg = hd.seg.Segmentation(
        source_images=[_multi_frame_source(series, frames)] if is_multi_frame else _slice_sources(series, frames),
        pixel_array=pixels,
        segmentation_type="BINARY",
        segment_descriptions=[
            _description(number, structure, labelling.method, corrected=structure.label in corrected)
            for number, structure in enumerate(structures, 1)
        ],
        series_instance_uid=hd.UID(),
        series_number=SERIES_OFFSET + int(series.header.get("SeriesNumber") or 0),
        sop_instance_uid=hd.UID(),
        instance_number=1,
        manufacturer="Homolog",
        manufacturer_model_name="Homolog",
        software_versions=VERSION,
        device_serial_number="1",
        series_description="Homolog labels, for research use only",
        content_description="Labels corrected by hand" if corrected else None,
    )
    if is_multi_frame:
        _refer_to_frames(seg, frames)
    for keyword in NAMES:
        setattr(seg, keyword, series.header.get(keyword))
    # Earlier editions of the standard ask for it, even if it is empty.
    seg.ContentCreatorName = None
    seg.preamble = DICOM_PREAMBLE
    stream = io.BytesIO()
    seg.save_as(stream, enforce_file_format=True)
    return stream.getvalue()


def _segments_on(frames: Frames, labelling: Labelling) -> tuple[list[Structure], np.ndarray]:
    """The structures that lie in the frames, and their numbers from 1 in each pixel (frames, rows, columns)."""
    columns, rows = frames.size
    in_frame = np.moveaxis(np.indices((rows, columns)), 0, -1).reshape(-1, 2) @ frames.steps[::-1]
    known = labelling.volume.census.labels
    places = np.zeros((len(frames.corners), rows * columns), np.min_scalar_type(len(known)))
    counts = np.zeros(len(known) + 1, np.int64)
    for frame, corner in zip(places, frames.corners, strict=True):
        labels = labels_under(labelling.volume, (corner + in_frame) @ FROM_LPS[:3, :3])
        frame[labels != 0] = np.searchsorted(known, labels[labels != 0]) + 1
        counts += np.bincount(frame, minlength=len(counts))
    present = counts[1:] > 0
    numbers = np.r_[0, np.cumsum(present)].astype(places.dtype)
    structures = [labelling.structures[place] for place in np.flatnonzero(present)]
    return structures, numbers[places].reshape(-1, rows, columns)


def _spacing(frames: Frames) -> str:
    """A segment fills the space between slices, however thin they were, so that its volume is the labels'."""
    return f"{np.median(np.diff(frames.planes()[0] @ frames.normal)):.6g}"


def _slice_sources(series: Series, frames: Frames) -> list[Any]:
    """With the very same orientation, as highdicom asks, where a scanner's differ in their last digits."""
    sources = [_as_source(series.headers[number]) for number in frames.numbers]
    spacing = _spacing(frames)
    for source in sources:
        source.ImageOrientationPatient = sources[0].ImageOrientationPatient
        source.SliceThickness = spacing
        source.SpacingBetweenSlices = spacing
    return sources


def _multi_frame_source(series: Series, frames: Frames) -> Any:
    """With one frame in each place, and their geometry in the shared group, as highdicom asks."""
    source = _as_source(series.header)
    measures = frame_item(source, 0, "PixelMeasuresSequence")
    measures.SliceThickness = _spacing(frames)
    measures.SpacingBetweenSlices = _spacing(frames)
    shared = Dataset()
    shared.PixelMeasuresSequence = [measures]
    shared.PlaneOrientationSequence = [frame_item(source, 0, "PlaneOrientationSequence")]
    source.SharedFunctionalGroupsSequence = [shared]
    every = source.PerFrameFunctionalGroupsSequence
    source.PerFrameFunctionalGroupsSequence = [every[number] for number in frames.numbers]
    source.NumberOfFrames = len(frames.numbers)
    return source


def _refer_to_frames(seg: Any, frames: Frames) -> None:
    """By their numbers in the file, which may have the frames of other echoes between them."""
    for group in seg.PerFrameFunctionalGroupsSequence:
        for derivation in group.DerivationImageSequence:
            # The segments of one slice share this item.
            image = copy.deepcopy(derivation.SourceImageSequence[0])
            image.ReferencedFrameNumber = int(frames.numbers[image.ReferencedFrameNumber - 1]) + 1
            derivation.SourceImageSequence = [image]


def _as_source(header: Any) -> Any:
    """Without its names, as highdicom would print one that has no ^ in a warning."""
    source = copy.deepcopy(header)
    # Scanners write this one empty, which the standard forbids, and it would be copied.
    if not source.get("ProcedureCodeSequence"):
        source.pop("ProcedureCodeSequence", None)
    for keyword in MAY_BE_EMPTY:
        if keyword in NAMES or keyword not in source:
            setattr(source, keyword, None)
    return source


def _description(number: int, structure: Structure, method: str, *, corrected: bool) -> Any:
    """Labels that nothing says the maker of may have been touched by hand, and so are not automatic."""
    description = hd.seg.SegmentDescription(
        segment_number=number,
        segment_label=_plain(structure.title) or f"label {structure.label}",
        segmented_property_category=codes.SCT.AnatomicalStructure,
        segmented_property_type=STRUCTURE_CODES.get(name_key(structure.name), codes.SCT.Brain),
        algorithm_type="AUTOMATIC" if is_automatic(method) and not corrected else "SEMIAUTOMATIC",
        algorithm_identification=_algorithm(method),
        display_color=hd.color.CIELabColor.from_rgb(*label_colour(structure.label, structure.name)),
    )
    if structure.side is not None:
        kind: Dataset = description.SegmentedPropertyTypeCodeSequence[0]
        kind.SegmentedPropertyTypeModifierCodeSequence = [hd.sr.CodedConcept.from_code(SIDE_CODES[structure.side])]
    return description


def _algorithm(method: str) -> Any:
    if is_automatic(method):
        return hd.AlgorithmIdentificationSequence(_plain(method), codes.cid7162.ArtificialIntelligence, VERSION)
    return hd.AlgorithmIdentificationSequence("Imported labels", codes.cid7162.ManualProcessing, VERSION)


def _plain(text: str) -> str:
    """In the letters that every character set of DICOM has, and no longer than it allows."""
    letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return " ".join(letters.replace("\\", "/").split())[:LONGEST_TEXT]
