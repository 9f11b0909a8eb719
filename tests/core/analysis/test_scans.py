"""The way of a raw scan: from its file to a result, a cache and a project."""

import json
import os
import threading
from dataclasses import fields, replace

import h5py
import heads
import numpy as np
import pandas as pd
import pytest
from brains import image, written
from scans import dice

from homolog.app.cli import main
from homolog.core import InputError, Subject, label_scan, load, load_subject, match, open_project, study_cohort
from homolog.core.analysis.change.repeatability import Repeatability
from homolog.core.analysis.patient.run import examine
from homolog.core.analysis.patient.scan import scans_of_labels
from homolog.core.analysis.quality.shapes import shape_checks
from homolog.core.analysis.study.records import subject_records
from homolog.core.anatomy.reading import LabelQuality, Reading
from homolog.core.anatomy.subject import offered_dates
from homolog.core.base.errors import Cancelled
from homolog.core.base.progress import Progress
from homolog.core.base.verdict import Check
from homolog.core.geometry.resampling import resampled
from homolog.core.io.atomic import cache_folder
from homolog.core.io.cache import Cache
from homolog.core.io.load import read_visit
from homolog.core.io.options import ReadOptions
from homolog.core.labelling import labeller, quality
from homolog.core.labelling.cache import cached_reading
from homolog.core.project.patient_work import PatientWork
from homolog.core.report.patient_wording import finding_lines, headline
from homolog.core.report.tables import summary as match_summary

DATES = "2020-03-17", "2024-03-17"
# In mm. The default is that of manual labels, which would take the planted loss only just.
NOISE = 0.35


def volumes_of(subject, norms=None):
    return next(examine(subject, Repeatability.of(NOISE), norms, {}, Progress()))


def failed(checks):
    return {check.code for check in checks if check.level != "good"}


@pytest.fixture(scope="module")
def subject():
    return load_subject([image(heads.first()), image(heads.later())], DATES)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """What the command writes of two scans, which are then deleted."""
    folder = tmp_path_factory.mktemp("patients_of_smith")
    scans = [written(folder / "first.nii", heads.first()), written(folder / "later.nii", heads.later())]
    options = "--visit", DATES[0], "--visit", DATES[1], "--save", folder / "roe.homolog", "--export", folder / "export"
    assert main(["patient", *map(str, [*scans, *options, "--repeatability", NOISE])]) == 0
    for scan in scans:
        scan.unlink()
    return folder


def test_two_scans_give_the_planted_loss_with_the_quality_of_every_label(folder):
    table = pd.read_csv(folder / "export/structures.csv").set_index("label")
    assert table["changed"][17] and table["change_percent"].idxmin() == 17 and table["change_percent"][17] < -15
    assert not table["changed"][[53, 10, 49, 12, 51]].any()
    assert {5, 44, 14, 16} < set(table.index) and table["label_quality"].notna().all()
    summary = json.loads((folder / "export/summary.json").read_text())
    assert summary["network"] == [labeller.network_version()] * 2 and labeller.network_version() in summary["methods"]
    assert summary["match_quality"]["level"] == "good" and summary["verdict"] == summary["label_quality"]["level"]
    assert 1200 < summary["intracranial_ml"] < 1700


def test_the_labels_are_those_that_were_drawn():
    found, drawn = heads.labels().voxels, heads.truth().voxels
    assert np.mean([dice(found == label, drawn == label) for label in heads.truth().census.labels]) > 0.75


def test_neither_a_project_nor_the_cache_holds_a_face_or_a_folder(folder):
    crop = cached_reading(heads.first(), Progress()).crop
    assert np.count_nonzero(resampled(heads.first(), crop.affine, crop.voxels.shape) > heads.DARKEST_FACE) > 1000
    arrays = []
    with h5py.File(folder / "roe.homolog") as file:
        file.visititems(lambda name, part: arrays.append((name, part[()])) if isinstance(part, h5py.Dataset) else None)
    greys = [array for name, array in arrays if name.endswith(("crop/voxels", "scan/voxels"))]
    entries = [dict(np.load(entry)) for entry in (cache_folder() / "readings").glob("*.npz")]
    greys += [entry["crop"] for entry in entries if "crop" in entry and np.allclose(entry["crop_affine"], crop.affine)]
    assert len(greys) >= 3 and all(array.max() < heads.DARKEST_FACE for array in greys)
    cranium = open_project(folder / "roe.homolog").subject.visits[0].reading.cranium
    face = resampled(heads.first(), cranium.affine, cranium.voxels.shape) > heads.DARKEST_FACE
    # A few voxels of this face touch the brain.
    assert face.sum() > 1000 and np.count_nonzero(cranium.voxels[face]) < face.sum() / 100
    assert max(np.size(array) for name, array in arrays if "cranium" not in name) < heads.first().voxels.size / 2
    assert b"smith" not in (folder / "roe.homolog").read_bytes() and (folder / "roe.homolog").stat().st_size < 10**7


def test_a_saved_patient_shows_its_scan_and_runs_again_without_any_file(folder, monkeypatch):
    monkeypatch.setattr(labeller, "read_scan", None)
    saved = open_project(folder / "roe.homolog")
    again = next(PatientWork.of(saved).examine(Progress()))
    columns = ["volume_ml", "change_percent", "label_quality", "label_quality_reason"]
    pd.testing.assert_frame_equal(again.to_frame()[columns], saved.to_frame()[columns])
    assert np.array_equal(again.scan.voxels, saved.scan.voxels) and again.scan.voxels.any()
    project = PatientWork.of(saved).as_match(saved["left hippocampus"].name)
    assert all(shape.scan and shape.label_quality and shape.network for shape in project.shapes)


def test_the_cache_gives_the_same_reading_and_knows_content_and_version(monkeypatch):
    fresh = labeller.read_scan(heads.first(), Progress())
    cached_reading(heads.first(), Progress())
    monkeypatch.setattr(labeller, "read_scan", lambda *_: 1 / 0)
    kept = cached_reading(replace(heads.first(), name="renamed"), Progress())
    assert len(fields(Reading)) == 9 and kept.checks == fresh.checks and kept.disagreement == fresh.disagreement
    assert all(np.array_equal(kept.maps[label].voxels, volume.voxels) for label, volume in fresh.maps.items())
    with pytest.raises(ZeroDivisionError):
        cached_reading(replace(heads.first(), voxels=heads.first().voxels[1:]), Progress())
    monkeypatch.setattr(labeller, "network_version", lambda: "another")
    with pytest.raises(ZeroDivisionError):
        cached_reading(heads.first(), Progress())


def test_a_full_cache_drops_what_has_gone_unused_the_longest(tmp_path):
    cache = Cache(tmp_path, most_bytes=25_000)
    noise = {"noise": np.random.default_rng(0).integers(0, 256, 10_000, np.uint8)}
    for age, key in enumerate("ab"):
        cache.put(key, noise)
        os.utime(tmp_path / f"{key}.npz", (age, age))
    cache.get("a")
    cache.put("c", noise)
    assert sorted(path.stem for path in tmp_path.iterdir()) == ["a", "c"]


def test_labelling_reports_and_can_be_cancelled():
    stop = threading.Event()
    unseen = image(replace(heads.first(), voxels=heads.first().voxels[2:]))
    with pytest.raises(Cancelled):
        label_scan(unseen, progress=Progress(lambda stage, share: stop.set(), stop))


def test_a_structure_of_a_scan_is_loaded_by_number_or_name(subject):
    shape = load(image(heads.first()), "left hippocampus")
    assert shape.millilitres == pytest.approx(load(label_scan(image(heads.first())), 17).millilitres)
    assert shape.millilitres == pytest.approx(np.sum(heads.labels().voxels == 17) * 1.5**3 / 1000, rel=0.1)
    assert shape.network and shape.label_quality.checks and shape.scan is not None
    assert subject.visits[0].head_millilitres == subject.visits[0].reading.head_millilitres


def judging(monkeypatch, label, value):
    def judge(labelling, chosen, reading):
        return LabelQuality((Check("doubt", value * (chosen[0].label == label), (0, 1), "It is in doubt."),))

    monkeypatch.setattr(quality, "judge", judge)


def with_scan_check(subject, value):
    checks = (Check("slices", value, (0, 1), "The slices are thick."),)
    return Subject(tuple(replace(visit, reading=replace(visit.reading, checks=checks)) for visit in subject.visits))


def test_a_doubtful_label_gives_no_confident_finding_and_an_unreliable_one_none(subject, monkeypatch):
    subject = with_scan_check(subject, 0)
    judging(monkeypatch, 17, 0)
    sound = volumes_of(subject)
    assert sound.verdict.level == "good" and sound["left hippocampus"].changed and "doubtful" not in headline(sound)
    judging(monkeypatch, 17, 1)
    doubtful = volumes_of(subject)
    assert (doubtful.verdict.level, doubtful.match_verdict.level) == ("check", "good")
    assert doubtful["left hippocampus"].changed and "doubtful" in headline(doubtful)
    judging(monkeypatch, 17, 2)
    unreliable = volumes_of(subject)
    assert unreliable.verdict.level == "unreliable" and not unreliable.findings and "doubtful" in headline(unreliable)
    assert unreliable["left hippocampus"].volumes == pytest.approx(sound["left hippocampus"].volumes, rel=0.15)
    assert unreliable["right hippocampus"].asymmetry is None and unreliable["right hippocampus"].changed is False
    assert "unreliable_label" in failed(shape_checks(load(subject.visits[0], 17), "it"))


def test_a_match_keeps_the_quality_of_its_labels_apart(subject, monkeypatch):
    judging(monkeypatch, 18, 1)
    result = match(with_scan_check(subject, 0), label=18, chains=1, samples=2, warm_up=2)
    assert result.verdict.level == result.label_verdict.level == "check" and "doubt" not in result.match_verdict.reason
    assert [about["label_quality"]["level"] for about in match_summary(result)["inputs"]] == ["check"] * 2


def test_a_doubtful_scan_lowers_every_structure(subject, monkeypatch):
    judging(monkeypatch, 17, 0)
    doubtful, unreliable = (volumes_of(with_scan_check(subject, value)) for value in (1, 2))
    assert set(doubtful.to_frame()["label_quality"]) == {"check"} and "doubtful" in headline(doubtful)
    assert unreliable.verdict.level == "unreliable" and unreliable.to_frame()["changed"].isna().all()


def test_labels_that_come_with_their_scan_are_judged_but_stay_the_users(monkeypatch):
    judging(monkeypatch, 17, 2)
    subject = load_subject([image(heads.labels())], scans=[image(heads.first())])
    patient = volumes_of(subject)
    assert patient["left hippocampus"].label_verdict.level == "unreliable" and patient["left hippocampus"].asymmetry
    assert not subject.visits[0].network and patient.intracranial is None
    assert volumes_of(load_subject([image(heads.labels())])).label_verdict is None


def test_labels_work_as_before_on_a_scan_that_the_labeller_refuses(monkeypatch):
    def refuse(scan, progress):
        raise InputError(scan.name, "it is no brain", "Give another")

    monkeypatch.setattr(labeller, "read_scan", refuse)
    scan = image(replace(heads.first(), voxels=heads.first().voxels // 2))
    patient = volumes_of(load_subject([image(heads.labels())], scans=[scan]))
    assert patient.label_verdict is None and patient.scan is not None and patient.scan_check.level == "good"
    assert "it is no brain" in " ".join(finding_lines(patient))
    monkeypatch.setattr(labeller, "read_scan", None)
    with pytest.raises(InputError, match="no brain"):
        load(scan, 17)


def test_a_scan_is_paired_only_with_labels_that_were_drawn_on_it():
    moved = replace(heads.first(), voxels=np.roll(heads.first().voxels, 6, 1))
    labels, scan, other = (
        read_visit(image(volume), ReadOptions()) for volume in (heads.labels(), heads.first(), moved)
    )
    assert scans_of_labels([other, labels, scan]) == {labels: scan} and not scans_of_labels([labels, other])


def test_a_scan_is_no_follow_up_of_a_label_volume():
    patient = volumes_of(load_subject([image(heads.labels()), image(heads.later())], DATES))
    assert "method" in failed(patient.checks) and patient["left hippocampus"].changed is None


def test_undated_dicom_scans_give_their_order_and_interval_but_no_date(tmp_path, monkeypatch):
    reading = cached_reading(heads.first(), Progress())
    monkeypatch.setattr("homolog.core.labelling.load.cached_reading", lambda *_: reading)
    folders = [heads.write_dicom(tmp_path / day, heads.first(), StudyDate=day) for day in ("20240317", "20200317")]
    subject = load_subject(folders)
    assert [visit.acquired for visit in subject.visits] == ["2020-03-17", "2024-03-17"]
    assert [visit.date for visit in subject.visits] == ["baseline", "4 years later"]
    assert [visit.time for visit in subject.visits] == pytest.approx([0, 4], abs=0.003)
    assert offered_dates(subject.visits, keep_dates=True) == ["2020-03-17", "2024-03-17"]
    with pytest.raises(InputError, match="order"):
        load_subject([*folders, image(heads.first())])


def test_a_study_of_scans_has_their_quality_and_their_own_head_size(subject, monkeypatch):
    def person(number):
        """The labelled head at another size."""
        visit = subject.visits[number % 2]
        scale = np.diag([1 + 0.02 * number, 1, 1 - 0.01 * number, 1])
        layer = replace(visit.labelling.volume, affine=scale @ visit.labelling.volume.affine)
        reading = replace(visit.reading, head_millilitres=1500.0 + number, checks=())
        return replace(visit, labelling=replace(visit.labelling, layers=(layer,), maps={}), reading=reading, scan=None)

    judging(monkeypatch, 18, 1)
    people = list(map(person, range(5)))
    study = study_cohort(pd.DataFrame({"id": list("abcde"), "file": people}), structures="left amygdala")
    rows = pd.DataFrame(subject_records(study.most_complete))
    assert list(rows["head_size_ml"]) == [1500, 1501, 1502, 1503, 1504] and set(rows["label_quality"]) == {"check"}
    assert study.label_qualities == {"check": 5}
    with pytest.raises(InputError, match="labelled from scans"):
        volumes_of(load_subject([image(heads.labels())]), study)

    mixed = pd.DataFrame({"id": list("abcde"), "file": [replace(people[0], network="", reading=None), *people[1:]]})
    assert "mixed_methods" in failed(study_cohort(mixed, structures="left amygdala").study_checks)
    with pytest.raises(InputError, match="the table has both"):
        study_cohort(mixed, structures="left amygdala", predictor="head_size")
