from dataclasses import replace

import highdicom as hd
import nibabel as nib
import numpy as np
import pytest
from dicom_files import AXIAL, GEOMETRIES, LONG, PATIENT, SIZE, box, write_enhanced, write_series
from pydicom import dcmread
from pydicom.uid import generate_uid
from shapes import write_nifti

from homolog.core import InputError, export_dicom_seg, export_labels, load_subject
from homolog.core.anatomy.labelling import Labelling
from homolog.core.anatomy.visit import Visit
from homolog.core.base.errors import Question
from homolog.core.geometry.volume import Volume
from homolog.core.io.load import read_volume

NAMES = {17: "Left hippocampus", 54: "Right amygdala"}
LABELS = (17 * box(*LONG) + 54 * box((22, 14, 6), (27, 20, 11))).astype(np.uint8)
ERASED = np.argwhere(LABELS == 17)[:30]
CORRECTED = LABELS.copy()
CORRECTED[tuple(ERASED.T)] = 0


def visit_on(series):
    scan = read_volume(series)
    labelling = Labelling((Volume(LABELS, scan.affine),), NAMES, method="Homolog network")
    return Visit("scan", labelling.edited(ERASED, 0), scan=scan)


def read_back(path, series):
    volume = load_subject([path], images=[series]).visits[0].labelling.volume
    assert volume.names == dict(enumerate(NAMES.values(), 1))
    return np.array([0, *NAMES])[volume.voxels]


def test_a_label_volume_has_the_corrections_and_the_scan_s_grid(tmp_path):
    write_series(tmp_path / "series", GEOMETRIES["oblique"])
    visit = visit_on(tmp_path / "series")
    export_labels(visit, tmp_path / "labels.nii.gz")
    image = nib.load(tmp_path / "labels.nii.gz")
    assert np.array_equal(image.dataobj, CORRECTED)
    assert image.affine == pytest.approx(visit.scan.affine, abs=1e-4)


@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_a_seg_lies_on_its_series_for_our_reader_and_for_highdicom(geometry, tmp_path):
    images = write_series(tmp_path / "series", GEOMETRIES[geometry])
    export_dicom_seg(visit_on(tmp_path / "series"), tmp_path / "series", tmp_path / "seg.dcm")
    assert np.array_equal(read_back(tmp_path / "seg.dcm", tmp_path / "series"), CORRECTED)
    seg = hd.seg.segread(tmp_path / "seg.dcm")
    normal = np.cross(*np.reshape(images[0].ImageOrientationPatient, (2, 3)))
    uids = [image.SOPInstanceUID for image in sorted(images, key=lambda image: normal @ image.ImagePositionPatient)]
    segments = seg.get_pixels_by_source_instance(uids, combine_segments=True, assert_missing_frames_are_empty=True)
    assert np.array_equal(np.array([0, *NAMES])[segments].T, CORRECTED)
    assert (seg.PatientName, seg.StudyInstanceUID) == (PATIENT["PatientName"], images[0].StudyInstanceUID)
    assert [segment.SegmentAlgorithmType for segment in seg.SegmentSequence] == ["SEMIAUTOMATIC", "AUTOMATIC"]
    kind = seg.SegmentSequence[0].SegmentedPropertyTypeCodeSequence[0]
    assert (kind.CodeValue, kind.SegmentedPropertyTypeModifierCodeSequence[0].CodeValue) == ("5366008", "7771000")


def test_a_seg_of_a_multi_frame_series_refers_to_the_first_echo_s_frames(tmp_path):
    (tmp_path / "series").mkdir()
    frames = [(k, echo, "MAGNITUDE") for k in range(SIZE[2]) for echo in (9, 5)]
    dataset = dcmread(file := write_enhanced(tmp_path / "series/scan.dcm", AXIAL, frames))
    dataset.update({"StudyInstanceUID": generate_uid(), "FrameOfReferenceUID": generate_uid()})
    dataset.save_as(file)
    export_dicom_seg(visit_on(file), file, tmp_path / "seg.dcm")
    assert np.array_equal(read_back(tmp_path / "seg.dcm", file), CORRECTED)
    segments = hd.seg.segread(tmp_path / "seg.dcm").get_pixels_by_source_frame(
        dataset.SOPInstanceUID, range(2, 29, 2), combine_segments=True, assert_missing_frames_are_empty=True
    )
    assert np.array_equal(np.array([0, *NAMES])[segments].T, CORRECTED)


def test_labels_on_another_grid_are_laid_on_an_anonymised_series(tmp_path):
    for image in write_series(tmp_path / "series", AXIAL, PatientName="anonymous"):
        del image.PatientBirthDate, image.AccessionNumber
        image.save_as(tmp_path / "series" / image.SOPInstanceUID, enforce_file_format=True)
    scan = read_volume(tmp_path / "series")
    turned = Volume(LABELS.transpose(2, 0, 1), scan.affine[:, [2, 0, 1, 3]])
    export_dicom_seg(Visit("scan", Labelling((turned,), NAMES), scan=scan), tmp_path / "series", tmp_path / "seg.dcm")
    assert np.array_equal(read_back(tmp_path / "seg.dcm", tmp_path / "series"), LABELS)
    assert dcmread(tmp_path / "seg.dcm").PatientName == "anonymous"


def test_no_seg_is_written_for_another_scan_on_the_same_grid_or_without_dicom(tmp_path):
    write_series(tmp_path / "series", AXIAL)
    visit = visit_on(tmp_path / "series")
    other = replace(visit.scan, voxels=np.random.default_rng(0).normal(500, 50, SIZE))
    converted = write_nifti(tmp_path / "scan.nii", visit.scan.voxels, visit.scan.affine)
    for refused, series, cause in (
        (replace(visit, scan=other), tmp_path / "series", "not those of"),
        (replace(visit, scan=None), tmp_path / "series", "no scan"),
        (visit, converted, "no DICOM"),
    ):
        with pytest.raises(InputError, match=cause):
            export_dicom_seg(refused, series, tmp_path / "seg.dcm")
    assert not (tmp_path / "seg.dcm").exists()


def test_only_our_own_dicom_is_replaced_and_only_on_request(tmp_path):
    images = write_series(tmp_path / "series", AXIAL)
    visit = visit_on(tmp_path / "series")
    export_dicom_seg(visit, tmp_path / "series", tmp_path / "seg.dcm")
    with pytest.raises(Question):
        export_dicom_seg(visit, tmp_path / "series", tmp_path / "seg.dcm")
    export_dicom_seg(visit, tmp_path / "series", tmp_path / "seg.dcm", overwrite=True)
    images[0].save_as(tmp_path / "slice.dcm", enforce_file_format=True)
    with pytest.raises(InputError, match="replace an input"):
        export_dicom_seg(visit, tmp_path / "series", tmp_path / "slice.dcm", overwrite=True)
