"""Files that follow another tool's conventions, each against that tool's own rule."""

import gzip
import threading
import warnings

import nibabel as nib
import nrrd
import numpy as np
import pytest
from formats import LABELS, MESH
from nibabel import gifti
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from shapes import polydata, write_nifti

from homolog.core import InputError, export, load, match
from homolog.core.base.errors import Question
from homolog.core.io.folders import folder_choices
from homolog.core.io.guard import reading
from homolog.core.io.label_tables import label_names
from homolog.core.io.load import with_scan
from homolog.core.io.tables import with_landmarks

TILT = Rotation.from_euler("xz", [20, 10], degrees=True).as_matrix()
GRIDS = {"conformed": np.array([[-1.0, 0, 0], [0, 0, 1], [0, -1, 0]]), "RAS": np.eye(3), "tilted": TILT}
COUNT = int((LABELS == 17).sum())


def freesurfer_surface(path, axes):
    """MESH as FreeSurfer stores it, by nibabel's own two matrices. Gives those vertices and the volume's header."""
    header = nib.MGHImage(np.zeros((9, 8, 7), "u1"), nib.affines.from_matvec(axes * [1, 2, 0.5], [5, -9, 12])).header
    stored = nib.affines.apply_affine(header.get_vox2ras_tkr() @ header.get_ras2vox(), MESH.vertices)
    volume = {"head": [2, 0, 20], "valid": "1  # volume info valid", "filename": "a.mgz", "volume": [9, 8, 7]}
    volume |= {"voxelsize": header["delta"], **dict(zip(("xras", "yras", "zras"), header["Mdc"], strict=True))}
    nib.freesurfer.write_geometry(path, stored, MESH.faces, volume_info=volume | {"cras": header["Pxyz_c"]})
    return stored, header


def write_gifti(path, vertices, meta, system=None):
    points = gifti.GiftiDataArray(vertices.astype("f4"), "NIFTI_INTENT_POINTSET", meta=meta, coordsys=system)
    faces = gifti.GiftiDataArray(MESH.faces.astype("i4"), "NIFTI_INTENT_TRIANGLE")
    nib.save(gifti.GiftiImage(darrays=[points, faces]), path)
    return path


@pytest.mark.parametrize("grid", GRIDS)
def test_freesurfer_surfaces_follow_their_volumes_axes(tmp_path, grid):
    stored, header = freesurfer_surface(tmp_path / "lh.white", GRIDS[grid])
    vectors = dict(zip("XYZC", [*header["Mdc"], header["Pxyz_c"]], strict=True))
    meta = {f"VolGeom{axis}_{to}": str(vector[row]) for axis, vector in vectors.items() for row, to in enumerate("RAS")}
    for path in (tmp_path / "lh.white", write_gifti(tmp_path / "a.surf.gii", stored, meta)):
        shape = load(path)
        assert shape.surface.vertices == pytest.approx(MESH.vertices, abs=1e-3)
        assert shape.surface.volume == pytest.approx(MESH.volume, rel=1e-4)
        (tmp_path / "marks.csv").write_text("x,y,z\n{},{},{}\n".format(*stored[9]))
        assert with_landmarks(shape, tmp_path / "marks.csv").landmarks["1"] == pytest.approx(MESH.vertices[9], abs=1e-3)


def test_surfaces_in_scanner_space_stay_there(tmp_path):
    path, offset = tmp_path / "lh.white", {f"VolGeomC_{axis}": "20" for axis in "RAS"}
    stored, _ = freesurfer_surface(path, GRIDS["conformed"])
    tags = [np.array([2, in_scanner, 20], ">i4").tobytes() for in_scanner in (0, 1)]
    path.write_bytes(path.read_bytes().replace(*tags))
    moved = write_gifti(tmp_path / "a.surf.gii", stored, offset, gifti.GiftiCoordSystem("talairach", "talairach"))
    for shape in map(load, (path, moved)):
        assert shape.surface.vertices == pytest.approx(stored, abs=1e-3) and not shape.notes


def test_results_on_a_freesurfer_surface_are_in_its_own_coordinates(tmp_path):
    stored, _ = freesurfer_surface(tmp_path / "lh.white", TILT)
    polydata(MESH).save(tmp_path / "b.ply")
    result = match([tmp_path / "lh.white", load(tmp_path / "b.ply", space="RAS")], chains=1, samples=1)
    assert np.linalg.norm(result.arrays(1)["match"] - stored, axis=1).mean() < 0.3
    export(result, tmp_path / "out", ["vtp", "gifti"])
    unmarked = load(tmp_path / "out/lh.white.vtp")
    assert unmarked.space is None and unmarked.surface.vertices == pytest.approx(stored, abs=1e-3)
    points = nib.load(tmp_path / "out/lh.white.surf.gii").darrays[0]
    assert points.data == pytest.approx(stored, abs=1e-3) and points.meta["AnatomicalStructurePrimary"] == "CortexLeft"
    assert load(tmp_path / "out/lh.white.surf.gii").surface.vertices == pytest.approx(MESH.vertices, abs=1e-3)


def test_unplaced_points_of_slicer_are_no_landmarks(tmp_path):
    polydata(MESH).save(tmp_path / "a.ply")
    rows = ["1,0,0,0,0,0,0,1,1,1,0,F-1,,,0,0", "2,{},{},{},0,0,0,1,1,1,0,F-2,,,2,0".format(*MESH.vertices[4])]
    (tmp_path / "a.fcsv").write_text("\n".join(["# CoordinateSystem = RAS", *rows, "3,,,,0,0,0,1,1,1,0,F-3,,,3,0"]))
    assert list(with_landmarks(load(tmp_path / "a.ply", space="RAS"), tmp_path / "a.fcsv").landmarks) == ["2"]


def test_the_nearest_bids_table_that_fits_applies(tmp_path):
    (folder := tmp_path / "sub-01/anat").mkdir(parents=True)
    tables = {"dseg": "Gray Matter", "desc-aseg_dseg": "aseg", "sub-01/sub-01_seg-hippo_dseg": "Left hippocampus"}
    for name, label in tables.items():
        (tmp_path / f"{name}.tsv").write_text(f"index\tname\n17\t{label}\n")
    for entities, label in {
        "desc-fast": "Gray Matter",
        "desc-aseg": "aseg",
        "seg-hippo_res-1": "Left hippocampus",
    }.items():
        assert load(write_nifti(folder / f"sub-01_{entities}_dseg.nii.gz", LABELS), 17).structure == label


@pytest.mark.parametrize(
    ("spelling", "label"),
    [
        *((name, 17) for name in ("Left-Hippocampus", "hippocampus_left", "L_Hipp", "lh hippocampal formation")),
        *(("Left-Thalamus-Proper", 10), ("Right-Inf-Lat-Vent", 44), ("Brain-Stem", 16), ("brainstem", 16)),
        *(("3rd-Ventricle", 14), ("Left-VentralDC", 28), ("ctx-rh-superiorfrontal", 2028), ("CC_Mid_Anterior", 254)),
        ("Corpus callosum, anterior", 255),
    ],
)
def test_a_name_is_found_however_it_is_spelt(tmp_path, spelling, label):
    numbers = np.array([4, 10, 14, 16, 17, 28, 43, 44, 53, 254, 255, 1028, 2028], np.int16)
    path = write_nifti(tmp_path / "a.nii", np.tile(numbers.repeat(4)[:, None, None], (1, 4, 4)))
    assert load(path, spelling, scheme="freesurfer").head.structure_labels == (label,)
    with pytest.raises(Question, match="17 Left hippocampus, 53 Right hippocampus"):
        load(path, "hippocampus", scheme="freesurfer")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.tsv", "#No.\tLabel Name\tR\tG\tB\tA\n17\tLeft hippocampus\t1\t2\t3\t0\n"),
        ("a.txt", "index\tname\n17\tLeft hippocampus\n"),
        ("a.txt", "# made by hand\n17  Left hippocampus  1 2 3 0\n"),
        ("a.csv", "Label Number,Label Name\n17,Left hippocampus\n"),
    ],
)
def test_a_table_of_names_is_known_by_its_content(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert label_names(tmp_path / name) == {17: "Left hippocampus"}


def test_names_inside_a_volume_are_read(tmp_path):
    image = nib.Nifti1Image(LABELS, np.eye(4))
    table = (
        '<CaretExtension><LabelTable><Label Key="17"><![CDATA[thalamus_left]]></Label></LabelTable></CaretExtension>'
    )
    image.header.extensions.append(nib.nifti1.Nifti1Extension(0, table.encode()))
    nib.save(image, tmp_path / "a.nii.gz")
    assert load(tmp_path / "a.nii.gz", "Left thalamus").side == "left"
    nrrd.write(str(path := tmp_path / "a.seg.nrrd"), LABELS, {"Segment0_Name": "NAME", "Segment0_LabelValue": "17"})
    path.write_bytes(path.read_bytes().replace(b"NAME", "海馬 caudé".encode(), 1))
    assert len(load(path, "海馬 caudé").mask.voxels) == COUNT


@pytest.mark.parametrize("largest", [53, 200, 250])
def test_labels_that_were_scaled_into_eight_bits_come_back(tmp_path, largest):
    image = nib.Nifti1Image(np.where(LABELS == 53, largest, LABELS).astype(float), np.eye(4), dtype=np.uint8)
    nib.save(image, tmp_path / "a.nii")
    assert nib.load(tmp_path / "a.nii").dataobj.slope == pytest.approx(largest / 255)
    assert len(load(tmp_path / "a.nii", 17).mask.voxels) == COUNT


@pytest.mark.parametrize("sform_code", [0, 1])
def test_a_quaternion_just_over_one_is_a_half_turn(tmp_path, sform_code):
    affine = np.diag([-1.0, 1.0, -1.0, 1.0])
    content = bytearray(nib.Nifti1Image(LABELS, affine).to_bytes())
    content[252:268] = np.array([1, sform_code], "<i2").tobytes() + np.array([0, 1.0001, 0], "<f4").tobytes()
    (tmp_path / "a.nii").write_bytes(content)
    assert load(tmp_path / "a.nii", 17).mask.affine == pytest.approx(affine)


def test_a_fastsurfer_folder_with_a_label_intent_is_listed_and_named(tmp_path):
    (tmp_path / "mri").mkdir()
    content = np.array(257, ">i4").tobytes() + nib.MGHImage(LABELS, np.eye(4)).to_bytes()[4:]
    for name in ("aparc.DKTatlas+aseg.deep.mgz", "orig.mgz"):
        (tmp_path / "mri" / name).write_bytes(gzip.compress(content))
    (path,) = folder_choices(tmp_path)
    assert len(load(path, "Left hippocampus").mask.voxels) == COUNT


@pytest.mark.parametrize("text", ["v 0,5 1,5 2,5\nv 1 0 0\n", "solid a\nouter loop\n vertex 1 2,5e+00 0\n"])
def test_decimal_commas_in_a_mesh_are_named(tmp_path, text):
    (path := tmp_path / ("a.stl" if "solid" in text else "a.obj")).write_text(text)
    with pytest.raises(InputError, match="decimal commas"):
        load(path)


def test_a_shape_keeps_only_the_scan_near_it(tmp_path):
    polydata(MESH).save(tmp_path / "a.ply")
    shape = load(tmp_path / "a.ply", space="RAS")
    values = np.random.default_rng(0).uniform(1, 100, (70, 70, 70)).astype("f4")
    affine = nib.affines.from_matvec(2 * np.eye(3), MESH.centre - 70)
    scan = with_scan(shape, write_nifti(tmp_path / "t1.nii", values, affine)).scan
    points = nib.affines.apply_affine(scan.affine, np.argwhere(np.ones(scan.voxels.shape)))
    distances, kept = KDTree(MESH.vertices).query(points)[0], scan.voxels.ravel() > scan.voxels.min()
    assert kept[distances < 13].mean() > 0.999 and not kept[distances > 17.5].any()


def test_reading_in_one_thread_leaves_anothers_warnings_on(tmp_path):
    inside, finished = threading.Event(), threading.Event()

    def read():
        with reading(tmp_path):
            inside.set()
            finished.wait()

    (thread := threading.Thread(target=read)).start()
    try:
        inside.wait()
        with pytest.raises(UserWarning):
            warnings.warn("the user's own", stacklevel=1)
    finally:
        finished.set()
        thread.join()


def two_forms(path, sform, sform_code, qform_code):
    image = nib.Nifti1Image(np.pad(np.ones((4, 5, 6), np.uint8), 2), None)
    image.set_qform(np.diag([1, 1, 1.5, 1]), qform_code)
    image.set_sform(sform, sform_code)
    nib.save(image, path)
    return path


@pytest.mark.parametrize("codes", [("scanner", "scanner"), ("aligned", "scanner"), ("mni", "mni"), ("mni", "unknown")])
@pytest.mark.parametrize("sides", [(1, 1, 2), (-1, 1, 2), (0.98, 0.98, 1.47)])
def test_a_header_with_two_sizes_is_refused(tmp_path, codes, sides):
    path = two_forms(tmp_path / "a.nii", np.diag([*sides, 1]), *codes)
    for source in (path, nib.load(path)):
        with pytest.raises(InputError, match="two sizes"):
            load(source)


def test_a_head_that_its_sform_scales_to_a_template_keeps_its_true_size(tmp_path):
    shape = load(two_forms(tmp_path / "a.nii", np.diag([1.1, 1.1, 1.7, 1]), "mni", "scanner"))
    assert (shape.millilitres, shape.mask.world) == (pytest.approx(0.18, rel=1e-3), "scanner")


@pytest.mark.parametrize("advance", [(0.6, 1.5), (0.9, 1.2)], ids=["across the slices", "along their advance"])
def test_a_tilted_gantry_is_no_second_size(tmp_path, advance):
    sheared = np.eye(4)
    sheared[1:3, 2] = advance
    shape = load(two_forms(tmp_path / "a.nii", sheared, "scanner", "scanner"))
    assert shape.millilitres == pytest.approx(0.12 * advance[1], rel=1e-3)


def test_a_table_of_cat12_names_its_labels(tmp_path):
    rows = [
        "ROIid;ROIabbr;ROIname;Vgm;ROIcolor",
        "47;rHip;Right Hippocampus;1;0 9 0",
        "48;lHip;Left Hippocampus;1;9 0 0",
    ]
    (tmp_path / "neuromorphometrics.csv").write_text("\n".join(rows))
    assert label_names(tmp_path / "neuromorphometrics.csv") == {47: "Right Hippocampus", 48: "Left Hippocampus"}
