"""No input is replaced, no export is half old or half made, and other tools find each export on its input."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import nibabel as nib
import nrrd
import numpy as np
import pytest
import SimpleITK
from formats import AFFINE, LABELS
from shapes import bean, polydata, write_study

from homolog.app.cli import main
from homolog.core import InputError, export, export_cohort, load, open_project, save, study_cohort
from homolog.core.io import export_folder
from homolog.core.io.nifti_writer import labelled, nifti

QUICK = ["--chains", "1", "--samples", "1"]
SAMPLES = Path(__file__).parents[2] / "samples"


def names(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def study(tmp_path):
    (tmp_path / "data").mkdir()
    return write_study(tmp_path / "data", [bean(number, 2) for number in range(6)], group=["a", "b"] * 3)


def test_a_reopened_cohort_never_replaces_its_table_even_moved_and_edited(study, tmp_path):
    save(study_cohort(study, corresponded=True), tmp_path / "a.homolog")
    folder = study.parent.rename(tmp_path / "moved")
    for cohort in (tmp_path / "a.homolog", SAMPLES / "version1-cohort.homolog"):
        for addition in ("", "\ns9,s9.ply,a"):
            (table := folder / "subjects.csv").write_text(before := table.read_text() + addition)
            with pytest.raises(InputError, match="replace an input"):
                export_cohort(open_project(cohort), folder, overwrite=True)
            assert table.read_text() == before


def test_no_command_replaces_a_mesh_or_carried_values(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for number, name in enumerate("ab"):
        polydata(bean(number, 2)).save(f"{name}.ply")
    count = len(bean(0, 2).vertices)
    nib.freesurfer.write_annot("a.annot", np.zeros(count, int), np.array([[1, 2, 3, 0]]), ["x"])
    assert main(["match", "a.ply", "b.ply", "--carry", "a.annot", *QUICK, "--save", "p.homolog"]) == 0
    before = {name: Path(name).read_bytes() for name in names(tmp_path)}
    for words in (
        ["export", "p.homolog", "."],
        ["resume", "p.homolog", "--export", "."],
        ["export", "p.homolog", ".", "--format", "annot"],
        ["resume", "p.homolog", "--save", "b.ply"],
        ["match", "a.ply", "b.ply", "--carry", "a.annot", "--export", ".", "--format", "annot"],
    ):
        assert main([*words, "--overwrite"]) == 2 and "replace an input" in capsys.readouterr().err
    assert {name: Path(name).read_bytes() for name in names(tmp_path)} == before
    for _ in range(2):
        assert main(["export", "p.homolog", "out", "--overwrite"]) == 0


def test_saving_leaves_another_runs_checkpoint(pair, tmp_path):
    save(pair, earlier := tmp_path / "p.unfinished.homolog")
    before = earlier.read_bytes()
    inputs = [str(tmp_path / f"{name}.ply") for name in "ab"]
    for number, path in enumerate(inputs):
        polydata(bean(number, 2)).save(path)
    assert main(["match", *inputs, *QUICK, "--save", str(tmp_path / "p.homolog")]) == 0
    assert earlier.read_bytes() == before
    assert main(["resume", str(earlier), "--save", str(tmp_path / "p.homolog"), "--overwrite"]) == 0
    assert not earlier.exists()


def test_an_export_takes_the_place_of_an_older_one_and_leaves_the_users_files(pair, trio, tmp_path):
    export(trio, tmp_path, ["vtp", "obj", "csv"])
    (tmp_path / "notes.txt").write_text("mine")
    written = export(pair, tmp_path, ["vtp"], overwrite=True)
    assert names(tmp_path) == {"notes.txt", "summary.json", "shape0.vtp", "shape1.vtp"}
    assert {path.name for path in written[1:]} == json.loads(written[0].read_text())["files"].keys()
    (tmp_path / "shape1.vtp").write_text("edited")
    with pytest.raises(InputError, match=r"older export.*shape1\.vtp"):
        export(pair, tmp_path, ["ply"], overwrite=True)


def test_an_export_that_lists_no_files_is_replaced_only_whole(pair, tmp_path):
    summary = export(pair, tmp_path)[0]
    record = json.loads(summary.read_text())
    summary.write_text(json.dumps({name: value for name, value in record.items() if name != "files"}))
    with pytest.raises(InputError, match="older export"):
        export(pair, tmp_path, ["vtp"], overwrite=True)
    assert summary in export(pair, tmp_path, overwrite=True)


def test_a_summary_cannot_have_files_outside_its_folder_deleted(pair, tmp_path):
    summary = export(pair, tmp_path / "out", ["vtp"])[0]
    record = json.loads(summary.read_text())
    outside = Path(shutil.copy(tmp_path / "out/shape0.vtp", tmp_path))
    record["files"] |= dict.fromkeys(("../shape0.vtp", str(outside)), record["files"]["shape0.vtp"])
    summary.write_text(json.dumps(record))
    export(pair, tmp_path / "out", ["vtp"], overwrite=True)
    assert outside.exists()


def test_an_interrupted_export_never_looks_whole(pair, trio, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    before = {path: path.read_bytes() for path in export(trio, tmp_path)}
    with pytest.raises(KeyboardInterrupt):
        export(pair, tmp_path, overwrite=True, extra={"last": interrupt})
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(export_folder, "_move", interrupt)
        export(pair, tmp_path, overwrite=True)
    assert "INCOMPLETE.json" in names(tmp_path) and "summary.json" not in names(tmp_path)
    export(pair, tmp_path, ["obj"], overwrite=True)
    assert names(tmp_path) == {"summary.json", "shape0.obj", "shape1.obj"}


def test_an_export_under_way_is_left_alone_by_another(pair, trio, tmp_path):
    def intrude(_):
        with pytest.raises(InputError, match="another export"):
            export(trio, tmp_path, overwrite=True)
        return b"last"

    written = export(pair, tmp_path, ["vtp"], extra={"last": intrude})
    assert names(tmp_path) == {path.name for path in written} == {"summary.json", "shape0.vtp", "shape1.vtp", "last"}


def test_an_export_that_ended_since_the_check_is_not_replaced(pair, tmp_path):
    older = export_folder.check_export(tmp_path, ["a.csv"], overwrite=False, sources=())
    before = {path: path.read_bytes() for path in export(pair, tmp_path, ["vtp"])}
    with pytest.raises(InputError, match="another export"):
        export_folder.write_export(tmp_path, {}, [("a.csv", b"")], older)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    "words",
    [
        "patient a.ply --save x.pdf --report x.pdf",
        "patient a.ply --save link/X.pdf --report ./x.pdf",
        "patient a.ply --save x.pdf/p.homolog --report x.pdf",
        "cohort subjects.csv --save x.png --figure x.png",
        "match a.ply s1.ply --save out --export out",
        "match a.ply s1.ply --save out/summary.json --export out",
        "match a.ply s1.ply --save out/s1.vtp --export out",
    ],
)
def test_two_outputs_under_one_name_are_refused_before_any_work(study, words, monkeypatch, capsys):
    monkeypatch.chdir(study.parent)
    shutil.copy("s0.ply", "a.ply")
    Path("link").symlink_to(".")
    before = set(study.parent.iterdir())
    assert main([*words.split(), "--overwrite"]) == 2 and "two outputs" in capsys.readouterr().err
    assert set(study.parent.iterdir()) == before


def test_results_are_saved_though_the_terminal_is_gone_and_nothing_can_be_cached(study, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    # With no locator, Numba finds no folder for its cache, as in a read-only install with a read-only home.
    environment = os.environ | {"NUMBA_CACHE_LOCATOR_CLASSES": "ZipCacheLocator", "XDG_CACHE_HOME": str(study)}
    words = ["cohort", study, "--corresponded", "--save", tmp_path / "a.homolog", "--export", tmp_path / "out"]
    command = [sys.executable, "-m", "homolog.app.cli", *words]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, env=environment, text=True)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, "")
    assert len(open_project(tmp_path / "a.homolog").ids) == 6 and (tmp_path / "out/summary.json").exists()


def write_volume(folder, kind):
    if kind == "no orientation.mha":
        header = (
            f"NDims = 3\nOffset = 10 20 30\nDimSize = {' '.join(map(str, LABELS.shape))}\nElementType = MET_UCHAR\n"
        )
        (folder / kind).write_bytes(f"{header}ElementDataFile = LOCAL\n".encode() + LABELS.T.tobytes())
    elif kind == "no space.nrrd":
        header = {"space dimension": 3, "space directions": np.diag([1, 2, 1.5]), "space origin": [10, 20, 30]}
        nrrd.write(str(folder / kind), LABELS, header)
    else:
        image = nib.Nifti1Image(LABELS, AFFINE)
        for set_form in (image.set_qform, image.set_sform):
            set_form(AFFINE, kind.removesuffix(".nii"))
        nib.save(image, folder / kind)
    return folder / kind


@pytest.mark.parametrize("kind", ["no orientation.mha", "no space.nrrd", "unknown.nii", "mni.nii", "scanner.nii"])
def test_itk_finds_exported_labels_and_particles_on_the_input(tmp_path, kind):
    shape = load(path := write_volume(tmp_path, kind), 17)
    (out := tmp_path / "out.nii.gz").write_bytes(nifti(labelled(shape, np.ones(1, np.uint8))))
    index = (3, 9, 5)
    there, here = (SimpleITK.ReadImage(file).TransformIndexToPhysicalPoint(index) for file in (path, out))
    assert here == pytest.approx(there, abs=1e-3)
    assert shape.to_itk @ shape.mask.affine @ [*index, 1] == pytest.approx(there, abs=1e-3)
    assert load(out).space == shape.space
    if kind.endswith(".nii"):
        assert nib.load(out).header["sform_code"] == nib.load(path).header["sform_code"]
