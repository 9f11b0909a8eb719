"""DICOM as scanners, archives and other programs really write it."""

import json
import shutil

import nibabel as nib
import numpy as np
import pydicom
import pytest
from dicom_files import (
    AXIAL,
    GEOMETRIES,
    LONG,
    SIZE,
    WIDE,
    assert_voxels,
    box,
    grey_errors,
    set_contours,
    write_enhanced,
    write_rtstruct,
    write_seg,
    write_series,
)
from pydicom.uid import JPEGLSLossless, RLELossless

from homolog.app.cli import main
from homolog.core import InputError, load, load_subject, register
from homolog.core.anatomy.heads import fit_heads
from homolog.core.base.errors import Question
from homolog.core.io.load import paired_by_name, read_volume

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:highdicom")


def contoured(folder, boxes, affine=AXIAL):
    return write_rtstruct(folder / "rs.dcm", write_series(folder, affine), affine, boxes)


def renamed(path, *names):
    dataset = pydicom.dcmread(path)
    for roi, name in zip(dataset.StructureSetROISequence, names, strict=True):
        roi.ROIName = name
    dataset.save_as(path)
    return path


def compress(path, syntax):
    dataset = pydicom.dcmread(path)
    dataset.compress(syntax, generate_instance_uid=False)
    dataset.save_as(path)


@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_contours_through_voxel_centres_keep_the_rim_of_a_structure_and_of_its_hole(tmp_path, geometry):
    rim = [(4, 5), (4, 11), (20, 11), (20, 5)]
    around_hole = [(7, 8), (8, 7), (9, 8), (8, 9)]
    outlines = [[(*point, k) for point in outline] for k in range(3, 9) for outline in (rim, around_hole)]
    outlines += [[(10, 6, 9), (13, 9, 9)], [(10, 6, 10)]]
    expected = box(*LONG) & ~box((8, 8, 0), (8, 8, 13))
    expected[[10, 11, 12, 13, 10], [6, 7, 8, 9, 6], [9, 9, 9, 9, 10]] = True
    affine = GEOMETRIES[geometry]
    assert_voxels(load(set_contours(contoured(tmp_path, {"a": []}, affine), affine, outlines)), affine, expected)


@pytest.mark.filterwarnings("ignore:The value for the data element")
def test_a_contour_of_over_64_kilobytes_is_read(tmp_path):
    angles = np.linspace(0, 2 * np.pi, 5000, endpoint=False)
    circles = [np.c_[14 + 6.3 * np.cos(angles), 12 + 6.3 * np.sin(angles), np.full(5000, k)] for k in (4, 5)]
    path = set_contours(contoured(tmp_path, {"body": [], "a": [LONG]}), AXIAL, circles)
    assert pydicom.dcmread(path).ROIContourSequence[0].ContourSequence[0]["ContourData"].VR == "UN"
    i, j, k = np.indices(SIZE)
    assert_voxels(load(path, "body"), AXIAL, (np.hypot(i - 14, j - 12) < 6.3) & np.isin(k, (4, 5)))
    assert_voxels(load(path, "a"), AXIAL, box(*LONG))


def test_one_number_for_all_files_means_the_segment_of_that_name(tmp_path):
    first = contoured(tmp_path / "2024", {"Hippocampus_L": [LONG], "Lesion": [WIDE]})
    later = contoured(tmp_path / "2026", {"Lesion": [WIDE], "Left hippocampus": [LONG]})
    surfaces = register([first, later], 4).surfaces
    assert np.array_equal(surfaces[0].vertices, surfaces[1].vertices)
    each = [{"label": "4"}, {"label": "5"}]
    assert paired_by_name([first, later], each) == each
    lacking = contoured(tmp_path / "2027", {"Lesion": [WIDE]})
    with pytest.raises(InputError, match="no label Hippocampus_L"):
        register([first, lacking], 4)


def test_heads_are_laid_on_each_other_by_their_segments_names(tmp_path):
    large = AXIAL @ np.diag([4, 4, 3, 1])
    corners = [(i, j, k) for i in (2, 12, 24) for j in (2, 18) for k in (2, 9)]
    boxes = {
        f"part {name}": [(corner, np.add(corner, 2))] for name, corner in zip("abcdefghijkm", corners, strict=True)
    }
    overlapping = {"body": [((1, 1, 1), (28, 22, 12))]}
    shuffled = dict(sorted(boxes.items(), key=lambda part: part[1][0][0][::-1]))
    paths = [contoured(tmp_path / name, rois, large) for name, rois in (("a", overlapping | boxes), ("b", shuffled))]
    first, later = load_subject(paths).shapes("part b")
    fit = fit_heads(later.head, first.head)
    assert fit.one_person and not fit.other_structure


def test_two_segments_of_one_name_get_a_question_unless_one_is_empty(tmp_path):
    path = contoured(tmp_path, {"a": [LONG], "b": [WIDE], "c": []})
    with pytest.raises(Question, match="4 Hippocampus_L, 5 Hippocampus_L"):
        load(renamed(path, "Hippocampus_L", "Hippocampus_L", "c"), "left hippocampus")
    assert "4, 5" in load_subject([path]).visits[0].labelling.obstacle_to("hippocampus", "left")
    assert_voxels(load(path, 5), AXIAL, box(*WIDE))
    assert_voxels(load(renamed(path, "Hippocampus_L", "b", "Hippocampus_L"), "Hippocampus_L"), AXIAL, box(*LONG))
    assert not load_subject([path]).visits[0].labelling.obstacle_to("hippocampus", "left")


def test_a_segment_that_lacks_one_slice_says_so_wherever_it_is_missed(tmp_path, capsys):
    gapped = [(LONG[0], (20, 11, 4)), ((4, 5, 6), LONG[1])]
    two_lesions = [((4, 5, 1), (8, 9, 3)), ((4, 5, 9), (8, 9, 11))]
    path = contoured(tmp_path, {"Hippocampus_L": gapped, "lesions": two_lesions})
    with pytest.raises(InputError, match="skips 1 of"):
        load(path, "left hippocampus")
    assert "skips 1 of" in load_subject([path]).visits[0].labelling.obstacle_to("hippocampus", "left")
    assert main(["info", str(path), "--json"]) == 0
    about = json.loads(capsys.readouterr().out)
    assert [row["voxels"] for row in about["labels"]] == [150] and "Hippocampus_L skips" in about["notes"][0]


@pytest.mark.parametrize("kind", ["SEG", "RTSTRUCT"])
def test_a_series_that_is_split_over_two_folders_is_read_whole(tmp_path, kind):
    images = write_series(tmp_path / "0001", AXIAL)
    shutil.copytree(tmp_path / "0001", tmp_path / "copy")
    (tmp_path / "0002").mkdir()
    for image in images[6:]:
        shutil.move(tmp_path / "0001" / image.SOPInstanceUID, tmp_path / "0002")
        (tmp_path / "copy" / image.SOPInstanceUID).unlink()
    write_series(tmp_path / "0003", AXIAL, range(14, 20), StudyInstanceUID=images[0].StudyInstanceUID)
    for path in (tmp_path / "0001", tmp_path / "0002" / images[-1].SOPInstanceUID):
        volume = read_volume(path)
        assert volume.voxels.shape == SIZE and np.abs(grey_errors(volume)).max() < 0.2
    (path := tmp_path / "drawn/a.dcm").parent.mkdir()
    if kind == "SEG":
        write_seg(path, images, {"a": box(*LONG)})
    else:
        write_rtstruct(path, images, AXIAL, {"a": [LONG]})
    assert_voxels(shape := load(path), AXIAL, box(*LONG))
    assert shape.mask.grid == SIZE


@pytest.mark.parametrize("syntax", [None, JPEGLSLossless])
def test_an_enhanced_series_gives_its_first_echo_with_each_frames_slope(tmp_path, syntax):
    frames = [(k, echo, part) for k in range(SIZE[2]) for echo in (12, 5) for part in ("PHASE", "MAGNITUDE")]
    path = write_enhanced(tmp_path / "a.dcm", GEOMETRIES["oblique"], frames[::-1])
    if syntax:
        compress(path, syntax)
    volume = read_volume(path)
    assert volume.voxels.shape == SIZE and "first echo" in volume.notes[0]
    assert np.abs(grey_errors(volume)).max() < 0.25


def test_repeats_of_one_echo_are_still_several_volumes(tmp_path):
    with pytest.raises(InputError, match="several volumes"):
        read_volume(write_enhanced(tmp_path / "a.dcm", AXIAL, [(k, 5, "MAGNITUDE") for k in range(4)] * 2))


@pytest.mark.parametrize("syntax", [None, RLELossless])
def test_a_stated_spacing_of_zero_is_passed_over(tmp_path, syntax):
    write_series(tmp_path, AXIAL, SpacingBetweenSlices=0)
    for path in tmp_path.iterdir() if syntax else ():
        compress(path, syntax)
    assert np.abs(grey_errors(read_volume(tmp_path))).max() < 0.2


@pytest.mark.parametrize("geometry", ["sagittal", "oblique"])
@pytest.mark.parametrize("axes", [[[1, -1], [2, -1], [0, 1]], [[0, 1], [2, -1], [1, 1]]])
def test_contours_fill_a_nifti_file_whose_axes_are_in_another_order(tmp_path, geometry, axes):
    affine = GEOMETRIES[geometry]
    path = write_rtstruct(tmp_path / "far/away/rs.dcm", write_series(tmp_path / "mr", affine), affine, {"a": [LONG]})
    scan = read_volume(tmp_path / "mr")
    image = nib.Nifti1Image(scan.voxels, scan.affine).as_reoriented(np.array(axes))
    nib.save(image, tmp_path / "scan.nii")
    assert_voxels(shape := load(path, image=tmp_path / "scan.nii"), affine, box(*LONG))
    assert shape.mask.grid == image.shape
