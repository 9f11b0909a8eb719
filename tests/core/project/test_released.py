"""What the released commits saved opens whole, and still serves."""

import json

import brains
import numpy as np
import pytest
from pypdf import PdfReader
from released import READERS, SAMPLES, VALUES, coarsen, sample, values_in

from homolog.app.cli import main
from homolog.core import Repeatability, examine_patient, open_project, save, study_cohort
from homolog.core.anatomy.subject import Subject
from homolog.core.project.file import open_workbook

RESULTS = [name for name in READERS if name != "template"]


def recorded(name):
    with np.load(VALUES) as values:
        return {key.removeprefix(f"{name}/"): values[key] for key in values if key.startswith(f"{name}/")}


def assert_as_recorded(name, path):
    found = values_in(name, path)
    expected = recorded(name)
    assert expected and not expected.keys() - found.keys()
    for key, values in expected.items():
        if values.dtype.kind == "U":
            assert found[key].tolist() == values.tolist(), key
        else:
            np.testing.assert_allclose(found[key], values, rtol=1e-4, atol=1e-5, err_msg=key)


@pytest.mark.parametrize("name", READERS)
def test_every_value_is_as_the_release_read_it(name):
    assert_as_recorded(name, sample(name))


@pytest.mark.parametrize("name", RESULTS)
def test_saving_again_loses_no_value(name, tmp_path):
    save(open_workbook(sample(name)), tmp_path / "again.homolog")
    assert_as_recorded(name, tmp_path / "again.homolog")


@pytest.mark.parametrize(
    ("name", "mesh", "words"),
    [
        ("patient", "left_hippocampus.vtp", "Made Up"),
        ("brains", "right_hippocampus.vtp", "hippocampus"),
        ("norms", "left_hippocampus.vtp", "hippocampus"),
        ("formula", "mean.vtp", "patient minus control"),
        ("patient-and-study", "left_putamen.vtp", "A sample."),
    ],
)
def test_each_result_exports_and_reports(name, mesh, words, tmp_path):
    assert main(["export", str(sample(name)), str(tmp_path / "out")]) == 0
    assert mesh in json.loads((tmp_path / "out/summary.json").read_text())["files"]
    assert main(["report", str(sample(name)), str(tmp_path / "a.pdf")]) == 0
    text = " ".join(page.extract_text() for page in PdfReader(tmp_path / "a.pdf").pages)
    assert words in " ".join(text.split())


def test_a_patient_keeps_its_findings_and_its_visits():
    work = open_workbook(sample("patient-and-study")).patient
    for patient in (open_project(sample("patient")), work.result):
        assert patient["left hippocampus"].changed and patient["left hippocampus"].unusual
        assert not patient["right hippocampus"].changed
        assert patient.years == pytest.approx((0, 2), abs=0.01)
    again = examine_patient(Subject(work.visits))
    assert again["left hippocampus"].volumes == pytest.approx(work.result["left hippocampus"].volumes)


def test_a_saved_formula_keeps_its_meaning_when_it_is_asked_again():
    saved = open_project(sample("formula"))
    assert (saved.study.covariates, saved.contrast) == (("site",), "patient minus control, per unit increase in age")
    again = study_cohort(saved, permutations=99)
    assert again.contrast == "patient minus control, per year of age"
    assert again.finding.size_percent == pytest.approx(saved.finding.size_percent, rel=1e-4)
    assert again.finding.effect == pytest.approx(saved.finding.effect, abs=1e-4)


def test_saved_norms_and_noise_serve_a_new_patient(tmp_path):
    path = coarsen(brains.written(tmp_path / "last.nii", brains.relabelled(1, {40: 0.8})))
    known = {"scheme": brains.scheme(tmp_path), "repeatability": SAMPLES / "version2-brain-noise.json"}
    patient = examine_patient([path], norms=open_project(sample("norms")), values={"age": 62}, **known)
    assert patient["left hippocampus"].unusual
    assert np.nanmax(patient.to_frame()["centile"].astype(float)) < 0.01


def test_a_saved_template_lends_its_vertices(tmp_path):
    table = brains.study_table(tmp_path)
    table.write_text("\n".join(table.read_text().splitlines()[:5]))
    template = open_project(sample("template"))
    study = study_cohort(table, structures="left hippocampus", scheme="sample", template=template)
    assert study["left hippocampus"].points.shape[1] == len(template.structures[0].surface.vertices)


@pytest.mark.parametrize("name", ["version1-noise.json", "version2-noise.json"])
def test_a_noise_file_holds_for_any_structure_as_it_was_measured(name):
    record = json.loads((SAMPLES / name).read_text())
    noise = Repeatability.of(SAMPLES / name).of_structure("Left hippocampus", 3.0)
    assert {figure: getattr(noise, figure) for figure in record} == record


def test_a_noise_file_of_whole_brains_holds_for_each_structure():
    path = SAMPLES / "version2-brain-noise.json"
    for kind, record in json.loads(path.read_text())["structures"].items():
        noise = Repeatability.of(path).of_structure(f"Left {kind}", 3.0)
        assert {figure: getattr(noise, figure) for figure in record} == record
