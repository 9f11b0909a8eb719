"""DICOM written on the spot: images and RTSTRUCT by pydicom, and DICOM-SEG by highdicom."""

import highdicom as hd
import numpy as np
import pytest
from pydicom import Dataset, FileMetaDataset, dcmread
from pydicom.sr.codedict import codes
from pydicom.uid import (
    EnhancedMRImageStorage,
    ExplicitVRLittleEndian,
    MRImageStorage,
    RTStructureSetStorage,
    generate_uid,
)
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

PATIENT = {"PatientName": "Quixote^Alonso", "PatientID": "MRN778899", "PatientBirthDate": "19470929", "PatientSex": "M"}
SIZE = (30, 24, 14)


def lps_affine(directions, spacing=(0.8, 1.1, 2.0)):
    affine = np.eye(4)
    affine[:3] = np.c_[np.array(directions, float).T * spacing, [-31.5, 12.25, 40]]
    return affine


GEOMETRIES = {
    "axial": lps_affine(np.eye(3)),
    "oblique": lps_affine(Rotation.from_euler("xyz", [20, -15, 35], degrees=True).as_matrix()),
    "sagittal": lps_affine([[0, 1, 0], [0, 0, -1], [-1, 0, 0]]),
    "reversed": lps_affine([[1, 0, 0], [0, 1, 0], [0, 0, -1]]),
}
AXIAL = GEOMETRIES["axial"]
LONG, WIDE = ((4, 5, 3), (20, 11, 8)), ((15, 8, 6), (25, 19, 10))


def in_ras(affine, indices):
    return (np.asarray(indices) @ affine[:3, :3].T + affine[:3, 3]) * [-1, -1, 1]


def grey_at(points):
    """Linear in RAS, so that a voxel in the wrong place has the wrong value."""
    return 1000 + points @ [3, 5, 7]


def _dataset(sop_class, modality, **attributes):
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    usual = {"SOPClassUID": sop_class, "SOPInstanceUID": generate_uid(), "Modality": modality, "SeriesNumber": 3}
    study = {"StudyID": "1", "StudyDate": "20260105", "StudyTime": "101500", "AccessionNumber": "ACC4711"}
    dataset.update(PATIENT | study | usual | {"SpecificCharacterSet": "ISO_IR 192"} | attributes)
    return dataset


def item(**attributes):
    dataset = Dataset()
    dataset.update(attributes)
    return dataset


def write_series(folder, affine, slices=range(SIZE[2]), **attributes):
    """Slices half as thick as they lie apart, in files whose names and numbers are in no order."""
    folder.mkdir(parents=True, exist_ok=True)
    uids = {name: generate_uid() for name in ("StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID")}
    spacing = np.linalg.norm(affine[:3, :3], axis=0)
    images = []
    for k in slices:
        image = _dataset(MRImageStorage, "MR", **uids | attributes)
        image.InstanceNumber, image.SliceThickness = 5 * int(k) % SIZE[2], spacing[2] / 2
        image.ImagePositionPatient = (affine @ [0, 0, k, 1])[:3].round(3).tolist()
        image.ImageOrientationPatient = (affine[:3, :2] / spacing[:2]).T.ravel().round(7).tolist()
        image.PixelSpacing = spacing[1::-1].round(5).tolist()
        image.RescaleSlope, image.RescaleIntercept = 0.25, -100
        indices = np.moveaxis(np.indices((*SIZE[:2], 1)), 0, -1)[:, :, 0] + [0, 0, k]
        stored = np.rint((grey_at(in_ras(affine, indices)) + 100) / 0.25).astype(np.uint16)
        image.set_pixel_data(stored.T.copy(), "MONOCHROME2", 16)
        image.save_as(folder / image.SOPInstanceUID, enforce_file_format=True)
        images.append(image)
    return images


def write_seg(path, images, masks, kind="BINARY", **options):
    """`masks` maps names to voxels (columns, rows, slices)."""
    descriptions = [
        hd.seg.SegmentDescription(number, name, codes.SCT.Tissue, codes.SCT.Brain, "MANUAL")
        for number, name in enumerate(masks, 1)
    ]
    pixels = np.stack([mask.T for mask in masks.values()], -1)
    pixels = 0.3 + 0.5 * pixels if kind == "FRACTIONAL" else pixels
    maker = dict.fromkeys(("manufacturer", "manufacturer_model_name", "software_versions", "device_serial_number"), "1")
    seg = hd.seg.Segmentation(images, pixels, kind, descriptions, hd.UID(), 9, hd.UID(), 1, **maker, **options)
    seg.save_as(path)
    return path


def write_rtstruct(path, images, affine, boxes):
    """`boxes` maps names to lists of (first, last) voxel indices. A box within another is a hole."""
    frame, series = images[0].FrameOfReferenceUID, item(SeriesInstanceUID=images[0].SeriesInstanceUID)
    dataset = _dataset(RTStructureSetStorage, "RTSTRUCT", SeriesInstanceUID=generate_uid())
    studies = [item(RTReferencedSeriesSequence=[series])]
    dataset.ReferencedFrameOfReferenceSequence = [item(FrameOfReferenceUID=frame, RTReferencedStudySequence=studies)]
    dataset.StructureSetROISequence = [
        item(ROINumber=number, ROIName=name, ReferencedFrameOfReferenceUID=frame)
        for number, name in enumerate(boxes, 4)
    ]
    dataset.ROIContourSequence = []
    for number, corner_pairs in enumerate(boxes.values(), 4):
        contours = [item(ContourGeometricType="POINT", ContourData=[0, 0, 0])]
        for first, last in corner_pairs:
            (left, top), (right, bottom) = np.subtract(first[:2], 0.4), np.add(last[:2], 0.4)
            for k in range(first[2], last[2] + 1):
                corners = [[left, top, k], [right, top, k], [right, bottom, k], [left, bottom, k]]
                points = (in_ras(affine, corners) * [-1, -1, 1]).round(2).ravel().tolist()
                contours.append(item(ContourGeometricType="CLOSED_PLANAR", ContourData=points))
        dataset.ROIContourSequence.append(item(ReferencedROINumber=number, ContourSequence=contours))
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def set_contours(path, affine, outlines, roi=0):
    """`outlines` are lists of voxel indices, and take the place of one ROI's contours."""
    dataset = dcmread(path)
    dataset.ROIContourSequence[roi].ContourSequence = [
        item(
            ContourGeometricType="CLOSED_PLANAR",
            ContourData=(in_ras(affine, outline) * [-1, -1, 1]).round(3).ravel().tolist(),
        )
        for outline in outlines
    ]
    dataset.save_as(path)
    return path


def write_enhanced(path, affine, frames):
    """Each of `frames` has a slice, an echo's time and a component. Only the first echo's magnitude is `grey_at`."""
    spacing = np.linalg.norm(affine[:3, :3], axis=0)
    dataset = _dataset(EnhancedMRImageStorage, "MR", SeriesInstanceUID=generate_uid())
    orientation = item(ImageOrientationPatient=(affine[:3, :2] / spacing[:2]).T.ravel().round(7).tolist())
    measures = item(PixelSpacing=spacing[1::-1].round(5).tolist(), SpacingBetweenSlices=0)
    dataset.SharedFunctionalGroupsSequence = [
        item(PlaneOrientationSequence=[orientation], PixelMeasuresSequence=[measures])
    ]
    groups, stored = [], []
    for k, echo, component in frames:
        slope, intercept = 0.1 + 0.02 * k, -10.0 * k
        indices = np.moveaxis(np.indices((*SIZE[:2], 1)), 0, -1)[:, :, 0] + [0, 0, k]
        grey = grey_at(in_ras(affine, indices)) / (1 if (echo, component) == (5, "MAGNITUDE") else 2)
        stored.append(np.rint((grey.T - intercept) / slope).astype(np.uint16))
        groups.append(
            item(
                PlanePositionSequence=[item(ImagePositionPatient=(affine @ [0, 0, k, 1])[:3].round(3).tolist())],
                PixelValueTransformationSequence=[item(RescaleSlope=round(slope, 2), RescaleIntercept=intercept)],
                MREchoSequence=[item(EffectiveEchoTime=echo)],
                MRImageFrameTypeSequence=[item(ComplexImageComponent=component)],
            )
        )
    dataset.PerFrameFunctionalGroupsSequence = groups
    dataset.set_pixel_data(np.array(stored), "MONOCHROME2", 16)
    dataset.save_as(path, enforce_file_format=True)
    return path


def box(first, last):
    mask = np.zeros(SIZE, bool)
    mask[tuple(map(slice, first, np.add(last, 1)))] = True
    return mask


def assert_voxels(shape, affine, mask):
    centres = shape.mask.voxels @ shape.mask.affine[:3, :3].T + shape.mask.affine[:3, 3]
    assert len(centres) == mask.sum()
    assert KDTree(in_ras(affine, np.argwhere(mask))).query(centres)[0].max() < 0.02
    assert shape.millilitres == pytest.approx(mask.sum() * abs(np.linalg.det(affine)) / 1000, rel=1e-3)


def grey_errors(volume):
    return volume.voxels.ravel() - grey_at(volume.to_world(np.argwhere(np.ones(volume.voxels.shape))))
