import json
import resource
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import h5py
import nibabel as nib
import numpy as np
import pytest
from scipy.spatial import KDTree

from homolog.core import InputError, export, export_cohort, extend, open_project, save
from homolog.core.analysis.change.repeatability import Repeatability
from homolog.core.analysis.matching.labels import RegionStyle
from homolog.core.analysis.matching.run import resume, run
from homolog.core.anatomy.scans import Scan
from homolog.core.base.progress import Progress
from homolog.core.project import checkpoint
from homolog.core.project.file import FORMAT_VERSION
from homolog.core.project.migration import with_scans_cropped
from homolog.core.project.project import Project

SAMPLES = Path(__file__).parents[2] / "samples"


def contents(result, folder):
    return {path.name: path.read_bytes() for path in export(result, folder)}


def test_a_saved_match_exports_the_very_same_files(trio, tmp_path):
    result = trio.relabelled(trio.labels.restyled(1, RegionStyle("a/b <é>", (1, 2, 3), hidden=True)))
    save(result, tmp_path / "a.homolog")
    opened = open_project(tmp_path / "a.homolog")
    assert not opened.out_of_date
    assert contents(opened.result, tmp_path / "after") == contents(result, tmp_path / "before")


def test_a_run_resumed_from_a_checkpoint_equals_an_unbroken_one(trio, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "INTERVAL", 0)
    results = checkpoint.checkpointed(run(trio.views, trio.settings, Progress()), tmp_path / "a.homolog")
    next(results), next(results)
    broken = open_project(tmp_path / "a.homolog").result
    assert not broken.finished
    *_, resumed = resume(broken, Progress())
    assert contents(resumed, tmp_path / "resumed") == contents(trio, tmp_path / "unbroken")


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_the_sample_of_every_format_version_opens_whole(version, tmp_path):
    project = open_project(SAMPLES / f"version{version}.homolog")
    with np.load(SAMPLES / f"version{version}.npz") as expected:
        for name, values in project.result.arrays(1).items():
            assert values == pytest.approx(expected[name], abs=1e-6)
    assert [shape.name for shape in project.shapes] == ["baseline", "follow-up"]
    assert project.result.region_name(1) == "Head"
    assert project.shapes[0].scan is not None
    assert not project.out_of_date
    assert len(extend(project.result, 1).samples) == len(project.result.samples) + 1


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_the_sample_cohort_of_every_format_version_opens_whole(version, tmp_path):
    opened = open_project(SAMPLES / f"version{version}-cohort.homolog")
    assert opened.ids == tuple(f"{number:03}" for number in range(8))
    assert opened.finding.effect.min() == pytest.approx(-2, abs=0.5)
    model = np.c_[np.arange(8) % 2, opened.variables.nuisance(8)]
    slope = np.linalg.lstsq(model, np.log(opened.volumes))[0][0]
    assert opened.finding.size_percent == pytest.approx(100 * np.expm1(slope))
    assert ("earlier Homolog" in opened.verdict.reason) == (version == 1)
    assert len(export_cohort(opened, tmp_path)) == 14 + 2 * 8


def test_signs_that_format_1_stored_wrongly_are_mended():
    """Its meshes were wound inward. Its second group is 0.8 mm thinner than the first, and its third 0.3 mm thicker."""
    opened = open_project(SAMPLES / "version1-inward-cohort.homolog")
    assert np.median(opened.finding.effects, axis=1) == pytest.approx([-0.8, 0.3], abs=0.05)
    assert opened.finding.effect.max() < 0 and opened.finding.cohens_d.max() < 0
    assert opened.finding.volume.percents == pytest.approx([-25.9, 10.5], abs=0.1)


def test_visits_that_format_1_took_backwards_are_measured_from_the_earliest(tmp_path):
    forward = open_project(shutil.copy(SAMPLES / "version1.homolog", tmp_path)).result
    with h5py.File(tmp_path / "version1.homolog", "r+") as file:
        records = json.loads(file.pop("records")[()].tobytes())
        for record in records:
            if record["kind"] == "Shape":
                record["fields"]["time"] = 5.0 if record["fields"]["name"] == "baseline" else 0.0
        file["records"] = np.frombuffer(json.dumps(records).encode(), np.uint8)
    backward = open_project(tmp_path / "version1.homolog").result
    assert backward.change.figures[0].volume_change.value == pytest.approx(
        -forward.change.figures[1].volume_change.value
    )
    assert backward.arrays(0)["change"].max() == pytest.approx(-forward.arrays(1)["change"].min(), abs=0.3)
    assert not backward.arrays(1)["change"].any()


def test_a_newer_version_is_refused_by_name(trio, tmp_path):
    save(trio, tmp_path / "a.homolog")
    with h5py.File(tmp_path / "a.homolog", "r+") as file:
        file.attrs.update(version=99, written_by=np.bytes_("7.1"))
    with pytest.raises(InputError, match=r"format version 99, from Homolog 7\.1"):
        open_project(tmp_path / "a.homolog")


def test_a_damaged_project_is_refused(trio, tmp_path):
    save(trio, path := tmp_path / "a.homolog")
    whole = path.read_bytes()
    for damaged in (whole[:-100], whole[: len(whole) // 2] + bytes(500) + whole[len(whole) // 2 + 500 :]):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            open_project(path)


@pytest.mark.parametrize("killed", [True, False], ids=["killed", "disk full"])
def test_a_failure_in_the_middle_of_saving_leaves_the_old_file(trio, tmp_path, killed):
    """A limit on file size stops the write halfway: by a fatal signal, or by the error of a full disk."""
    save(trio, path := tmp_path / "a.homolog")
    before = path.read_bytes()
    code = f"""
import resource, signal, sys
from homolog.core import open_project, save
project = open_project(sys.argv[1])
signal.signal(signal.SIGXFSZ, signal.{"SIG_DFL" if killed else "SIG_IGN"})
resource.setrlimit({resource.RLIMIT_CORE}, (0, 0))
resource.setrlimit({resource.RLIMIT_FSIZE}, ({len(before) // 2},) * 2)
save(project, sys.argv[1], overwrite=True)
"""
    done = subprocess.run([sys.executable, "-c", code, path], capture_output=True, text=True)
    assert done.returncode == (-signal.SIGXFSZ if killed else 1)
    assert killed or ("could not be written" in done.stderr and list(tmp_path.iterdir()) == [path])
    assert path.read_bytes() == before
    assert open_project(path).result.finished


def test_a_full_temporary_folder_is_not_taken_for_damage(tmp_path):
    code = f"""
import resource, signal, sys
from homolog.core import open_project
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit({resource.RLIMIT_FSIZE}, (100_000,) * 2)
open_project(sys.argv[1])
"""
    done = subprocess.run([sys.executable, "-c", code, SAMPLES / "version2.homolog"], capture_output=True, text=True)
    message = done.stderr.splitlines()[-1]
    assert "InputError" in message and "temporary folder" in message and "damaged" not in message


def test_the_scan_of_format_1_is_cropped_when_it_is_saved_again(tmp_path):
    project = open_project(SAMPLES / "version1.homolog")
    affine = nib.affines.from_matvec(2 * np.eye(3), project.shapes[0].surface.vertices.mean(0) - 60)
    whole = Scan(np.random.default_rng(0).uniform(1, 2, (60, 60, 60)), affine)
    project = project.replacing(0, replace(project.shapes[0], scan=whole))
    save(project, tmp_path / "again.homolog")
    again = open_project(tmp_path / "again.homolog")
    assert not again.out_of_date and with_scans_cropped(again) is again
    for shape in (again.shapes[0], again.result.shapes[0]):
        kept = nib.affines.apply_affine(shape.scan.affine, np.argwhere(shape.scan.voxels > shape.scan.voxels.min()))
        assert 13 < KDTree(shape.surface.vertices).query(kept)[0].max() < 18
        assert shape.scan.at(shape.surface.vertices) == pytest.approx(whole.at(shape.surface.vertices), abs=1e-5)


def test_what_makes_a_result_out_of_date(trio):
    project = Project.of(trio)
    stale = [
        project.with_settings(replace(project.settings, detail=2.0)),
        project.with_reference(1),
        project.without(2),
        project.with_landmark(0, 5),
        project.with_dates(["0", "1", "2"]),
    ]
    assert all(
        edited.out_of_date and not edited.as_before(project).with_settings(project.settings).out_of_date
        for edited in stale
    )
    renamed = project.replacing(1, replace(project.views[1], name="Ann"))
    noisier = project.with_settings(replace(project.settings, repeatability=Repeatability.of_surface(2.0)))
    assert not renamed.out_of_date and renamed.result.views[1].name == "Ann"
    assert not noisier.out_of_date and noisier.result.settings.repeatability.surface == 2.0
