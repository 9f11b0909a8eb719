import gzip
import tracemalloc

import nibabel as nib
import numpy as np
import pytest
from formats import AFFINE, LABELS, LPS, MESH, MESHES, VOLUMES, written
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree
from shapes import polydata, write_nifti

from homolog.core import InputError, load
from homolog.core.base.errors import Question
from homolog.core.geometry.isosurface import mask_surface
from homolog.core.io.folders import folder_choices
from homolog.core.io.load import with_scan, with_values

SURFACE = mask_surface(LABELS == 17, AFFINE)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("formats")


@pytest.mark.parametrize("name", VOLUMES)
def test_every_volume_format_gives_the_same_surface_on_the_same_side(folder, name):
    shape = load(written(folder, name), 17)
    assert shape.space == "RAS"
    assert shape.surface.volume == pytest.approx(SURFACE.volume, rel=1e-3)
    assert KDTree(SURFACE.vertices).query(shape.surface.vertices)[0].max() < 0.01


@pytest.mark.parametrize("name", MESHES)
def test_every_mesh_format_gives_the_same_surface_on_the_same_side(folder, name):
    shape = load(written(folder, name))
    vertices = shape.own_surface.vertices
    if name.endswith(".stl"):
        vertices = vertices[KDTree(vertices).query(MESH.vertices)[1]]
    assert vertices == pytest.approx(MESH.vertices, abs=1e-3)
    assert shape.surface.volume == pytest.approx(MESH.volume, rel=1e-4)
    assert shape.space == {"lps.ply": "LPS", "lps.vtp": "LPS", "plain.surf.gii": "RAS", "lh.white": "RAS"}.get(name)
    assert len(shape.notes) == (shape.space is None)


@pytest.mark.parametrize("name", [*VOLUMES, *MESHES])
def test_a_cut_file_is_never_taken_as_whole(tmp_path, name):
    path = written(tmp_path, name)
    data = max(tmp_path.iterdir(), key=lambda file: file.stat().st_size)
    whole = data.read_bytes()
    for share in np.random.default_rng(0).uniform([0, 0.3, 0.8], [0.3, 0.8, 0.9]):
        data.write_bytes(whole[: int(share * len(whole))])
        try:
            shape = load(path, 17)
        except InputError as error:
            assert name in str(error)
        else:
            # OBJ states no counts, so a cut between two lines is a valid open mesh. It must say that it is open.
            assert name.endswith(".obj")
            assert "open edges" in " ".join(shape.notes)


@pytest.mark.parametrize("name", [*VOLUMES, *MESHES])
def test_a_corrupt_file_gives_a_message_or_a_finite_surface(tmp_path, name):
    path = written(tmp_path, name)
    whole = path.read_bytes()
    in_child = path.suffix in (".vtk", ".vtp", ".byu", ".mha", ".mhd")

    @settings(max_examples=4 if in_child else 20)
    @given(st.integers(0, 400) | st.integers(0, len(whole)), st.binary(min_size=1, max_size=8))
    def check(place, junk):
        path.write_bytes(whole[:place] + junk + whole[place + len(junk) :])
        try:
            assert np.isfinite(load(path, 17).surface.vertices).all()
        except InputError as error:
            assert name in str(error)

    check()


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("nan.obj", "v 0 0 0\nv 1 0 0\nv nan 1 0\nf 1 2 3\n", "not numbers"),
        ("index.off", "OFF\n3 1 0\n0 0 0\n1 0 0\n0 1 0\n3 0 1 7\n", "damaged"),
        ("points.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\n", "no triangles"),
        ("empty.ply", "", "empty"),
        ("letter.txt", "Dear colleague", "not a kind of file"),
        ("letter.nii.gz", "Dear colleague", "not what its name says"),
        ("huge.ply", "ply\nformat ascii 1.0\nelement vertex 900000000\nend_header\n", "over the limit"),
        (
            "huge.vtk",
            "# vtk DataFile Version 3.0\nx\nASCII\nDATASET POLYDATA\nPOINTS 900000000 float\n",
            "over the limit",
        ),
        (
            "huge.nrrd",
            "NRRD0004\ntype: uint8\ndimension: 3\nsizes: 9000 9000 9000\nencoding: gzip\n\nx",
            "over the limit",
        ),
        (
            "huge.mha",
            "NDims = 3\nDimSize = 1000 1000 1000\nElementType = MET_UCHAR\nElementDataFile = LOCAL\nx",
            "fewer voxels",
        ),
    ],
)
def test_bad_files_are_named_with_their_cause(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        load(tmp_path / name)


@pytest.mark.parametrize(("side", "cause"), [(1000, "fewer voxels"), (5000, "over the limit")])
def test_a_tiny_file_that_claims_a_huge_volume_costs_no_memory(tmp_path, side, cause):
    header = nib.Nifti1Header()
    header.set_data_shape((side,) * 3)
    header["vox_offset"] = 352
    (tmp_path / "a.nii.gz").write_bytes(gzip.compress(header.binaryblock + bytes(99)))
    tracemalloc.start()
    with pytest.raises(InputError, match=cause):
        load(tmp_path / "a.nii.gz")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


def test_ambiguous_labels_and_layers_get_a_question_that_names_the_option(folder):
    path = written(folder, "slicer.seg.nrrd")
    with pytest.raises(Question, match="`label`"):
        load(path)
    with pytest.raises(Question, match="`layer`"):
        load(path, 53)
    with pytest.raises(InputError, match="no label 4"):
        load(path, 4)
    assert len(load(path, 53, layer=0).mask.voxels) == 64
    assert len(load(path, "oedema").mask.voxels) == (LABELS == 17).sum()
    assert len(load(path, "17+Tumour").mask.voxels) == (LABELS > 0).sum()


def test_side_comes_from_a_declared_scheme_and_never_from_position(folder):
    path = written(folder, "plain.nii")
    assert [
        load(path, 17).side,
        load(path, 17, scheme="freesurfer").side,
        load(path, 53, scheme="freesurfer").side,
    ] == [None, "left", "right"]
    assert load(path, "17+53", scheme="freesurfer").side is None


@pytest.mark.parametrize("kind", ["i2", "f4"])
def test_a_scan_of_no_brain_is_refused_but_serves_as_a_scan(tmp_path, kind):
    scan = write_nifti(tmp_path / "t1.nii", np.random.default_rng(0).uniform(0, 900, LABELS.shape).astype(kind), AFFINE)
    with pytest.raises(InputError, match=r"t1\.nii: "):
        load(scan, 17)
    assert with_scan(load(written(tmp_path, "plain.nii"), 17), scan).scan.voxels.shape == LABELS.shape


def test_a_probability_map_is_cut_at_one_half(tmp_path):
    path = write_nifti(tmp_path / "p.nii", np.where(LABELS == 17, 0.6, 0.4).astype("f4"))
    assert len(load(path).mask.voxels) == (LABELS == 17).sum()


def test_a_volume_without_orientation_loads_and_says_so(tmp_path):
    nib.save(nib.AnalyzeImage(LABELS, np.eye(4)), tmp_path / "old.hdr")
    shape = load(tmp_path / "old.img", 17)
    assert shape.space is None
    assert "left and right are unknown" in shape.notes[0]


def test_an_unmarked_mesh_can_be_declared(tmp_path):
    polydata(MESH).scale(LPS / 1000).save(tmp_path / "a.ply")
    shape = load(tmp_path / "a.ply", space="LPS", units="m")
    assert shape.surface.vertices == pytest.approx(MESH.vertices, abs=1e-4)
    assert shape.notes == ()


def test_a_first_mesh_needs_its_image_and_is_then_unmirrored(tmp_path):
    image = write_nifti(tmp_path / "t1.nii", np.zeros((40, 9, 9), "u1"), np.diag([2.0, 1, 1, 1]))
    polydata(MESH).scale([-1, 1, 1]).translate([78, 0, 0]).save(tmp_path / "first.vtk", binary=False)
    text = (tmp_path / "first.vtk").read_text().replace("vtk output", "this file was written using fslvtkio")
    (tmp_path / "first.vtk").write_text(text)
    with pytest.raises(Question, match="`image`"):
        load(tmp_path / "first.vtk")
    assert load(tmp_path / "first.vtk", image=image).surface.vertices == pytest.approx(MESH.vertices, abs=1e-3)


def test_vertex_values_come_along(tmp_path):
    mesh, halves = polydata(MESH), (MESH.vertices[:, 0] > 0).astype(int)
    mesh["thickness"] = MESH.vertices[:, 1]
    mesh.save(tmp_path / "a.vtp")
    nib.freesurfer.write_annot(tmp_path / "lh.halves.annot", halves, np.array([[9, 0, 0, 0], [0, 9, 0, 0]]), ["a", "b"])
    arrays = with_values(load(tmp_path / "a.vtp"), tmp_path / "lh.halves.annot").arrays
    assert (arrays["thickness"] == MESH.vertices[:, 1]).all()
    assert (arrays["lh.halves"] == halves).all()


@pytest.mark.parametrize("name", ["packed.nii.gz", "aseg.mgz", "lps.vtp", "binary.ply", "packed.mha", "plain.surf.gii"])
def test_odd_paths_and_capitals_work(tmp_path, name):
    (folder := tmp_path / "Пациент 1 脳").mkdir()
    path = written(tmp_path, name).rename(folder / f"-é {name.upper()}")
    folder.chmod(0o555)
    assert load(path, 17).name == f"-é {name.split('.')[0].upper()}"


def test_freesurfer_and_bids_folders_list_their_structures_and_declare_their_names(tmp_path):
    for part in ("bert/mri", "bert/surf", "bids/sub-01/anat"):
        (tmp_path / part).mkdir(parents=True)
    aseg, white = written(tmp_path / "bert/mri", "aseg.mgz"), written(tmp_path / "bert/surf", "lh.white")
    (tmp_path / "bert/mri/T1.mgz").touch()
    assert list(folder_choices(tmp_path / "bert")) == [aseg, white]
    assert (load(aseg, 17).structure, load(white).side) == ("Left hippocampus", "left")
    dseg = write_nifti(tmp_path / "bids/sub-01/anat/sub-01_desc-aseg_dseg.nii.gz", LABELS)
    (tmp_path / "bids/desc-aseg_dseg.tsv").write_text("index\tname\n17\tRight-Thing\n")
    assert list(folder_choices(tmp_path / "bids")) == [dseg]
    assert load(dseg, 17).side == "right"
