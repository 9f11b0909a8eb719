import json
import os
import subprocess
import sys

import numpy as np
import pytest
import pyvista as pv
from formats import LABELS, MESH, written
from nibabel.freesurfer import read_geometry
from PIL import Image

from homolog.app.cli import main
from homolog.core import match

QUICK = ["--chains", "1", "--samples", "2"]


def homolog(*words):
    return main(list(map(str, words)))


def without_display(*words):
    environment = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
    return subprocess.run(
        [sys.executable, "-m", "homolog.app.cli", *words], env=environment, capture_output=True, text=True
    )


def test_match_saves_exports_resumes_and_reports(tmp_path, capsys):
    files = []
    for name in "ab":
        (tmp_path / name).mkdir()
        files.append(written(tmp_path / name, "packed.nii.gz"))
    project = tmp_path / "a.homolog"
    command = ["match", *files, "--label", 17, "--seed", 3, *QUICK, "--export", tmp_path / "out", "--save", project]
    assert homolog(*command) == 0
    assert "Match quality: good" in capsys.readouterr().out
    mesh = pv.read(tmp_path / "out" / "packed_2.vtp")
    for name, values in match(files, 17, seed=3, chains=1, samples=2).arrays(1).items():
        assert np.array_equal(mesh[name], values)
    assert homolog(*command) == 2
    assert "--overwrite" in capsys.readouterr().err

    assert homolog("export", project, tmp_path / "again") == 0
    assert all(
        path.read_bytes() == (tmp_path / "again" / path.name).read_bytes() for path in (tmp_path / "out").iterdir()
    )
    assert homolog("resume", project, "--more", 3, "--export", tmp_path / "longer") == 0
    assert json.loads((tmp_path / "longer" / "summary.json").read_text())["settings"]["samples"] == 5
    assert without_display("report", project, tmp_path / "a.pdf").returncode == 0
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")


def test_one_structure_in_ras_and_in_lps_gives_the_same_match(tmp_path, capsys):
    np.savetxt(tmp_path / "truth.csv", np.arange(len(MESH.vertices)), "%d")
    files = written(tmp_path, "lh.white"), written(tmp_path, "lps.ply")
    assert homolog("match", *files, *QUICK, "--true-map", tmp_path / "truth.csv", "--export", tmp_path / "out") == 0
    assert "mean geodesic error 0.000" in capsys.readouterr().out
    stored, _ = read_geometry(files[0])
    assert pv.read(tmp_path / "out" / "lps.vtp")["match"] == pytest.approx(stored, abs=0.3)
    assert (tmp_path / "out" / "princeton.png").exists()


def test_info(tmp_path, capsys):
    path = written(tmp_path, "plain.nii")
    assert homolog("info", path, "--label", 17, "--json") == 0
    assert json.loads(capsys.readouterr().out)["voxels"] == (LABELS == 17).sum()
    assert homolog("info", path, "--scheme", "freesurfer") == 0
    assert "Right hippocampus" in capsys.readouterr().out
    assert homolog("info", written(tmp_path, "plain.off")) == 0
    assert "no coordinate system" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["absent.ply", "FILE"], "absent.ply: there is no such file"),
        (["FILE", "FILE"], "--label"),
        (["FILE", "FILE", "--label", "5"], "no label 5"),
        (["FILE", "--label", "17"], "at least two"),
        (["FILE", "FILE", "--label", "17", "--label", "53", "--scheme", "freesurfer"], "--mirror"),
        (["FILE", "FILE", "--label", "17", "--detail", "99"], "out of range"),
        (["FILE", "FILE", "--label", "17", "--format", "doc"], 'no "doc"'),
        (["FILE", "FILE", "--seed", "x"], "--seed"),
    ],
)
def test_bad_input_is_one_plain_message_and_status_2(tmp_path, capsys, words, message):
    path = written(tmp_path, "plain.nii")
    assert homolog("match", *(path if word == "FILE" else word for word in words)) == 2
    error = capsys.readouterr().err
    assert message in error
    assert len(error.splitlines()) == 1


def test_the_window_without_a_display_explains_itself():
    done = without_display("demo")
    assert done.returncode == 2
    assert "no display" in done.stderr


def test_the_demo_saves_its_finished_window(tmp_path):
    environment = os.environ | {"XDG_CONFIG_HOME": str(tmp_path), "XDG_DATA_HOME": str(tmp_path)}
    command = [sys.executable, "-m", "homolog.app.cli", "demo", "--screenshot", "demo.png"]
    subprocess.run(command, env=environment, cwd=tmp_path, check=True)
    picture = np.asarray(Image.open(tmp_path / "demo.png").convert("RGB"))
    shape, plot = np.split(picture[picture.shape[0] // 4 : -picture.shape[0] // 4, picture.shape[1] // 6 :], [700], 1)
    assert np.mean(shape.max(2) < 225) > 0.05 and np.mean(np.ptp(plot, axis=2) > 40) > 0.0005
