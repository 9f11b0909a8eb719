import json

import h5py
import highdicom as hd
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
    item,
    write_rtstruct,
    write_seg,
    write_series,
)
from pydicom.sr.codedict import codes
from pydicom.uid import JPEGLSLossless
from pypdf import PdfReader

from homolog.app.cli import main
from homolog.core import InputError, export, load, load_subject, match, save, study_cohort
from homolog.core.base.errors import Question
from homolog.core.io.dicom.catalogue import NoSegmentation, one_of_each_series
from homolog.core.io.dicom.privacy import segment_name, shape_name
from homolog.core.io.load import read_visit, read_volume, with_scan
from homolog.core.io.options import ReadOptions
from homolog.core.report.match_export import FORMATS

# highdicom remarks on much that is beside the point here.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:highdicom")


@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_a_series_has_each_value_in_its_place(tmp_path, geometry):
    write_series(tmp_path, GEOMETRIES[geometry])
    volume = read_volume(tmp_path)
    assert volume.voxels.shape == SIZE and not volume.notes
    assert np.abs(grey_errors(volume)).max() < 0.2


def test_slices_under_a_tilted_gantry_keep_their_places(tmp_path):
    sheared = AXIAL.copy()
    sheared[1, 2] = 0.5
    write_series(tmp_path, sheared)
    assert np.abs(grey_errors(read_volume(tmp_path))).max() < 0.2


def test_a_missing_slice_shifts_no_other_and_a_wide_gap_is_refused(tmp_path):
    write_series(tmp_path / "one", AXIAL, [k for k in range(SIZE[2]) if k != 5])
    volume = read_volume(tmp_path / "one")
    assert volume.voxels.shape == SIZE and "gaps" in volume.notes[0]
    assert np.abs(np.delete(grey_errors(volume).reshape(SIZE), 5, axis=2)).max() < 0.2
    write_series(tmp_path / "many", AXIAL, [0, 1, 2, 3, 11, 12, 13])
    with pytest.raises(InputError, match="lacks the slices across 16 mm"):
        read_volume(tmp_path / "many")


def test_several_series_get_a_question_that_a_file_answers(tmp_path):
    write_series(tmp_path, AXIAL, SeriesDescription="T1")
    other = write_series(tmp_path, GEOMETRIES["sagittal"], range(5), SeriesDescription="FLAIR")
    with pytest.raises(Question, match=r"2 series.*FLAIR, 5 files"):
        read_volume(tmp_path)
    assert read_volume(tmp_path / other[2].SOPInstanceUID).voxels.shape == (*SIZE[:2], 5)
    with pytest.raises(Question, match="2 series"):
        load(tmp_path)


def test_only_mri_is_labelled_and_one_slice_stands_for_its_series(tmp_path):
    write_series(tmp_path / "ct", AXIAL, Modality="CT")
    write_series(tmp_path / "mr", AXIAL)
    with pytest.raises(NoSegmentation):
        read_visit(tmp_path / "ct", ReadOptions())
    slices = sorted(tmp_path.glob("*/*"))
    first_of_each = one_of_each_series(slices)
    assert [path.parent.name for path in first_of_each] == ["ct", "mr"]
    visit = read_visit(first_of_each[1], ReadOptions())
    assert visit.awaits_labels and visit.scan.voxels.shape == SIZE and visit.scan.acquired == "2026-01-05"


@pytest.mark.parametrize("with_images", [True, False])
@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_overlapping_segments_are_read_by_number_name_or_together(tmp_path, geometry, with_images):
    affine = GEOMETRIES[geometry]
    images = write_series(tmp_path / ("study/mr" if with_images else "far/away/mr"), affine)
    (tmp_path / "study/seg").mkdir(parents=True)
    path = write_seg(tmp_path / "study/seg/a.dcm", images, {"Left hippocampus": box(*LONG), "Lesion": box(*WIDE)})
    first = load(path, "Left-Hippocampus")
    assert_voxels(first, affine, box(*LONG))
    assert (first.side, first.is_cut, first.mask.grid == SIZE) == ("left", False, with_images)
    assert_voxels(load(path, 2), affine, box(*WIDE))
    assert_voxels(load(tmp_path / "study", "all"), affine, box(*LONG) | box(*WIDE))


@pytest.mark.parametrize(
    ("kind", "syntax"), [("LABELMAP", JPEGLSLossless), ("FRACTIONAL", JPEGLSLossless), ("LABELMAP", None)]
)
def test_label_maps_and_fractions_also_when_compressed(tmp_path, kind, syntax):
    affine, masks = GEOMETRIES["oblique"], {"a": box(*LONG), "b": box(*WIDE) & ~box(*LONG)}
    options = {"transfer_syntax_uid": syntax} if syntax else {}
    write_seg(tmp_path / "seg.dcm", write_series(tmp_path, affine), masks, kind, **options)
    assert_voxels(load(tmp_path, "b"), affine, masks["b"])


@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_contours_fill_their_voxels_and_leave_their_holes(tmp_path, geometry):
    affine, hole = GEOMETRIES[geometry], ((8, 7, 3), (10, 8, 8))
    images = write_series(tmp_path / "mr", affine)
    write_series(tmp_path / "other", AXIAL, range(4), FrameOfReferenceUID=images[0].FrameOfReferenceUID)
    path = write_rtstruct(tmp_path / "rt/rs.dcm", images, affine, {"Noyau caudé": [LONG, hole], "GTV": [WIDE]})
    assert_voxels(load(path, "Noyau caudé"), affine, box(*LONG) & ~box(*hole))
    assert_voxels(load(tmp_path, 5), affine, box(*WIDE))


def test_contours_without_their_series_ask_for_it(tmp_path):
    path = write_rtstruct(tmp_path / "far/away/rs.dcm", write_series(tmp_path / "mr", AXIAL), AXIAL, {"a": [LONG]})
    with pytest.raises(Question, match="`image`"):
        load(path)
    assert_voxels(load(path, image=tmp_path / "mr"), AXIAL, box(*LONG))
    write_series(tmp_path / "other", AXIAL)
    with pytest.raises(InputError, match="another frame of reference"):
        load(path, image=tmp_path / "other")


def test_visits_take_one_image_for_all_or_one_each(tmp_path):
    folders = [tmp_path / "first", tmp_path / "second"]
    paths = [
        write_rtstruct(tmp_path / f"far/away/{folder.name}.dcm", write_series(folder, AXIAL), AXIAL, {"a": [corners]})
        for folder, corners in zip(folders, (LONG, WIDE), strict=True)
    ]
    assert_voxels(load_subject(paths, images=folders).shapes()[1], AXIAL, box(*WIDE))
    assert_voxels(load_subject([paths[0]] * 2, images=folders[:1]).shapes()[1], AXIAL, box(*LONG))
    with pytest.raises(InputError, match="3 for 2 visits"):
        load_subject(paths, images=[*folders, None])


def test_a_faulty_structure_is_named_and_costs_no_other(tmp_path):
    sparse = [((4, 5, k), (20, 11, k)) for k in (2, 4, 6, 8)]
    boxes = {"twice": [LONG, LONG], "sparse": sparse, "empty": [], "beyond": [((4, 5, 12), (9, 9, 15))]}
    write_rtstruct(tmp_path / "rs.dcm", write_series(tmp_path, AXIAL), AXIAL, boxes)
    assert_voxels(load(tmp_path, "twice"), AXIAL, box(*LONG))
    for label, cause in {"sparse": "skips", "empty": "is empty", "beyond": "on no slice", "all": "skips"}.items():
        with pytest.raises(InputError, match=cause):
            load(tmp_path, label)


def test_a_segmentation_of_thicker_slices_keeps_its_own(tmp_path):
    thick = AXIAL @ np.diag([1, 1, 2, 1])
    images = write_series(tmp_path / "far/away/mr", thick)
    write_series(tmp_path / "study", AXIAL, range(28), FrameOfReferenceUID=images[0].FrameOfReferenceUID)
    spacing = hd.PixelMeasuresSequence(images[0].PixelSpacing, 4, 4)
    write_seg(tmp_path / "study/a.dcm", images, {"a": box(*LONG)}, pixel_measures=spacing)
    assert_voxels(load(tmp_path / "study"), thick, box(*LONG))


@pytest.mark.parametrize(
    ("patient", "spelling"),
    [
        *(
            ("Müller^Hans", spelling)
            for spelling in ("MULLER", "Mu\u0308ller", "Mueller", "HansMüller", "12.03.1957", "12345")
        ),
        *(("山田^太郎", "山田太郎"), ("Li^Bo", "LiBo"), ("Li^Bo", "li2"), ("Brain^Phantom", "phantom")),
    ],
)
def test_a_patient_is_recognised_under_other_spellings(patient, spelling):
    header = item(Modality="SEG", PatientName=patient, PatientID="0012345", PatientBirthDate="19570312")
    assert shape_name(f"scan_{spelling}", header) == "SEG" and shape_name("liver_2024", header) == "liver_2024"
    assert segment_name(f"Brain {spelling} stem", header) == "Brain stem"


@pytest.mark.parametrize(
    "uid", ["2.25.329800735698586629295641978511506172918", "2.25.4711", "1_2_840_113619_2_55_3_604688119_971"]
)
def test_a_uid_stays_out_of_names_under_any_root_and_separator(uid):
    header = item(Modality="SEG")
    assert shape_name(f"RS.{uid}", header) == "SEG" and segment_name(f"GTV {uid}", header) == "GTV"
    assert shape_name("exam_20240301_101500_v2.1", header) == "exam_20240301_101500_v2.1"


def test_a_structure_across_a_missing_slice_keeps_its_volume(tmp_path):
    images = write_series(tmp_path, AXIAL, [k for k in range(SIZE[2]) if k != 5])
    write_rtstruct(tmp_path / "rs.dcm", images, AXIAL, {"a": [(LONG[0], (20, 11, 4)), ((4, 5, 6), LONG[1])]})
    assert_voxels(load(tmp_path), AXIAL, box(*LONG))


def test_a_cut_file_is_refused_without_quoting_it(tmp_path):
    images = write_series(tmp_path / "mr", AXIAL)
    seg = write_seg(tmp_path / "seg.dcm", images, {"a": box(*LONG)})
    contours = write_rtstruct(tmp_path / "rs.dcm", images, AXIAL, {"a": [LONG]})
    slice_file = tmp_path / "mr" / images[3].SOPInstanceUID
    for path, read in ((seg, load), (contours, load), (slice_file, lambda path: read_volume(path.parent))):
        whole = path.read_bytes()
        for share in (0.1, 0.5, 0.7, 0.97):
            path.write_bytes(whole[: int(share * len(whole))])
            with pytest.raises(InputError) as error:
                read(path)
            assert "1.2." not in error.value.cause
        path.write_bytes(whole)


def test_nothing_that_identifies_the_patient_is_kept(tmp_path):
    folder = tmp_path / "QUIXOTE_ALONSO"
    images = write_series(folder, AXIAL)
    write_rtstruct(folder / f"RS.{images[0].StudyInstanceUID}.dcm", images, AXIAL, {"quixote 1947-09-29 GTV": [LONG]})
    (tmp_path / "later/on").mkdir(parents=True)
    seg = write_seg(tmp_path / "later/on/MRN778899.dcm", images, {"GTV": box(*LONG)})
    shapes = [with_scan(load(folder), folder), load(seg)]
    assert [(shape.name, shape.structure) for shape in shapes] == [("RTSTRUCT", "GTV"), ("SEG", "GTV")]
    result = match(shapes, chains=1, samples=1)
    save(result, tmp_path / "a.homolog")
    assert main(["report", str(tmp_path / "a.homolog"), str(tmp_path / "a.pdf")]) == 0
    with h5py.File(tmp_path / "a.homolog") as file:
        written = [str(dict(file.attrs)).encode()]
        file.visititems(lambda name, part: written.append(str((name, dict(part.attrs))).encode()))
        file.visititems(lambda _, part: written.append(np.array(part).tobytes()) if hasattr(part, "dtype") else None)
    written.append((tmp_path / "a.homolog").read_bytes())
    written += [path.name.encode() + path.read_bytes() for path in export(result, tmp_path / "out", FORMATS)]
    written += [page.extract_text().encode() for page in PdfReader(tmp_path / "a.pdf").pages]
    assert (
        main(["resume", str(tmp_path / "a.homolog"), "--save", str(folder / images[0].SOPInstanceUID), "--overwrite"])
        == 2
    )
    for secret in (b"quixote", b"alonso", b"mrn778899", b"1947-09", b"19470929", b"1.2.826.0.1"):
        assert not any(secret in content.lower() for content in written)


def test_the_commands_take_dicom_folders(tmp_path, capsys):
    for number in range(4):
        folder = tmp_path / f"p{number}"
        first, last = LONG[0], np.add(LONG[1], [number, number % 2, 0])
        write_rtstruct(folder / "rs.dcm", write_series(folder / "mr", AXIAL), AXIAL, {"a": [(first, last)]})
    assert main(["info", str(tmp_path / "p0"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["files"] == ["rs.dcm"]
    (tmp_path / "a.csv").write_text("id\np0\np1\np2\np3\n")
    volumes = study_cohort(tmp_path / "a.csv", files="{id}").volumes
    assert volumes == pytest.approx(np.array([17 * 7, 18 * 8, 19 * 7, 20 * 8]) * 6 * 1.76 / 1000)


def test_a_segments_coded_side_enters_its_name(tmp_path):
    images = write_series(tmp_path / "mr", AXIAL)
    dataset = pydicom.dcmread(write_seg(tmp_path / "seg.dcm", images, {"Hippocampus": box(*LONG)}))
    side = pydicom.Dataset()
    side.update({"CodeValue": codes.SCT.Left.value, "CodingSchemeDesignator": "SCT", "CodeMeaning": "Left"})
    dataset.SegmentSequence[0].SegmentedPropertyTypeCodeSequence[0].SegmentedPropertyTypeModifierCodeSequence = [side]
    dataset.save_as(tmp_path / "seg.dcm")
    shape = load(tmp_path / "seg.dcm", "left hippocampus")
    assert (shape.structure, shape.side) == ("Left Hippocampus", "left")
