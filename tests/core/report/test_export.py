import csv
import json
import struct
from base64 import b64decode
from dataclasses import replace
from xml.etree import ElementTree
from zlib import decompress

import meshio
import nibabel as nib
import numpy as np
import pytest
import pyvista as pv
import SimpleITK
from formats import LABELS, LPS, MESH, written
from shapes import polydata

from homolog.core import InputError, export, load, match
from homolog.core.analysis.matching.labels import RegionStyle
from homolog.core.io.label_tables import label_names
from homolog.core.report.match_export import FORMATS
from homolog.core.viz.colouring import colouring

NAME = '=1+1 <b>"é"'


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """An LPS mesh as reference, an unmarked one with a loose vertex in front, and a volume."""
    folder = tmp_path_factory.mktemp("patient_smith")
    pv.PolyData.from_regular_faces(np.vstack([[0, 0, 70], MESH.vertices]), MESH.faces + 1).save(folder / "loose.ply")
    result = match(
        [written(folder, "lps.vtp"), folder / "loose.ply", written(folder, "packed.nii.gz")], 17, chains=1, samples=3
    )
    result = result.relabelled(result.labels.restyled(int(result.regions[0].regions[0]), RegionStyle(NAME, (1, 2, 3))))
    export(result, folder / "out", FORMATS)
    return result, folder / "out"


def test_meshes_keep_each_inputs_coordinates_order_and_mark(exported):
    result, folder = exported
    reference, other = pv.read(folder / "lps.vtp"), pv.read(folder / "loose.vtp")
    assert reference.points == pytest.approx(MESH.vertices * LPS)
    assert other.points[1:] == pytest.approx(MESH.vertices, abs=1e-5)
    assert (list(reference.field_data["SPACE"]), "SPACE" in other.field_data) == (["LPS"], False)
    assert np.linalg.norm(other["match"][1:] - reference.points, axis=1).mean() < 0.5
    assert other["match_probability"][0] == 0
    assert list(other.field_data["verdict"]) == [result.verdicts[1].level]
    assert all((other[name] == values).all() for name, values in result.arrays(1).items())


@pytest.mark.parametrize("ending", ["ply", "obj", "vtk", "vtp", "surf.gii"])
def test_an_exported_mesh_lands_where_its_input_lay(exported, ending):
    assert load(exported[1] / f"lps.{ending}").surface.vertices == pytest.approx(MESH.vertices, abs=1e-3)


def test_colours_are_read_back_by_other_libraries(exported):
    result, folder = exported
    colours = colouring(result).colours[0]
    assert (pv.read(folder / "lps.ply")["RGB"] == colours).all()
    assert meshio.read(folder / "lps.obj").points[:, 3:] == pytest.approx(colours / 255, abs=1e-3)
    scene = pv.read(folder / "lps.glb").combine()
    right, anterior, superior = MESH.vertices.T / 1000
    assert scene.points == pytest.approx(np.c_[-right, superior, anterior], abs=1e-7)
    assert scene["COLOR_0"][:, :3] == pytest.approx(colours / 255, abs=1e-3)


def test_legacy_vtk_is_plain_version_4_2(exported):
    lines = (exported[1] / "lps.vtk").read_text().splitlines()
    start = lines.index(f"POLYGONS {len(MESH.faces)} {4 * len(MESH.faces)}") + 1
    assert lines[0].endswith("Version 4.2")
    assert (np.loadtxt(lines[start : start + len(MESH.faces)])[:, 1:] == MESH.faces).all()
    assert not any("int64" in line for line in lines)


def test_gifti_and_annot_hold_the_regions_and_their_names(exported):
    result, folder = exported
    regions, tree = result.arrays(0)["region"], ElementTree.parse(folder / "lps.label.gii")
    assert (np.frombuffer(decompress(b64decode(tree.find(".//Data").text)), "<i4") == regions).all()
    assert tree.find("MetaData/MD[Name='AnatomicalStructurePrimary']/Value").text == "Other"
    assert tree.find(f".//Label[@Key='{regions[0]}']").text == NAME
    assert struct.unpack(">3i", (folder / "lps.annot").read_bytes()[:12]) == (len(regions), 0, 1 + (2 << 8) + (3 << 16))
    labels = nib.freesurfer.read_annot(folder / "lps.annot")[0]
    assert len(set(zip(labels, regions, strict=True))) == len(set(regions)) == len(set(labels))


def test_the_label_volume_is_on_the_inputs_grid(exported):
    result, folder = exported
    image, source = (
        SimpleITK.ReadImage(path) for path in (folder / "packed_regions.nii.gz", folder.parent / "packed.nii.gz")
    )
    voxels = SimpleITK.GetArrayFromImage(image).T
    assert ((voxels > 0) == (LABELS == 17)).all()
    assert image.TransformIndexToPhysicalPoint((3, 4, 5)) == pytest.approx(
        source.TransformIndexToPhysicalPoint((3, 4, 5)), abs=1e-3
    )
    assert set(voxels.ravel()) <= {0, *result.regions[2].regions}
    for table in ("itksnap", "freeview"):
        assert set(voxels.ravel()) <= label_names(folder / f"packed_{table}.txt").keys()


def test_tables_hold_the_matches_and_keep_names_as_text(exported):
    result, folder = exported
    rows = np.genfromtxt(folder / "loose_matches.csv", delimiter=",", names=True)
    assert rows["match_y"] == pytest.approx(result.arrays(1)["match"][:, 1])
    for table in ("regions.csv", "change.csv"):
        assert "'" + NAME in [
            row["name"] for row in csv.DictReader((folder / table).read_text("utf-8-sig").splitlines())
        ]
    assert json.loads((folder / "summary.json").read_text())["verdict"] == result.verdict.level


def test_no_export_names_a_folder(exported):
    assert not [path.name for path in exported[1].iterdir() if b"patient_smith" in path.read_bytes()]


def test_nothing_is_replaced_unasked_and_an_input_never(pair, tmp_path):
    polydata(MESH).save(tmp_path / "shape1.ply")
    before = (tmp_path / "shape1.ply").read_bytes()
    with pytest.raises(InputError, match="`overwrite=True`"):
        export(pair, tmp_path)
    with pytest.raises(InputError, match="replace an input"):
        export(pair, tmp_path, overwrite=True, inputs=[tmp_path / "shape1.ply"])
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_a_name_cannot_lead_out_of_the_folder(pair, tmp_path):
    views = (replace(pair.views[0], name="../up"), pair.views[1])
    assert {path.parent for path in export(replace(pair, views=views), tmp_path / "out", ["vtp"])} == {tmp_path / "out"}
