"""The norms that come with Homolog."""

import json
from dataclasses import replace
from functools import cache

import brains
import heads
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from homolog.app.cli import main
from homolog.core import (
    InputError,
    LocalControls,
    Subject,
    label_scan,
    load_subject,
    local_controls,
    open_project,
    save,
)
from homolog.core.analysis.change.ageing import pace_of, usual_rate
from homolog.core.analysis.change.repeatability import Repeatability
from homolog.core.analysis.change.volumes import volume_change
from homolog.core.analysis.patient.local_controls import seen_offsets
from homolog.core.analysis.patient.person import Particulars
from homolog.core.analysis.patient.run import examine
from homolog.core.anatomy.structure_names import StructureName
from homolog.core.atlas.curves import Law, Offset, Person, shipped_norms
from homolog.core.base.demographics import Demographics
from homolog.core.base.progress import Progress
from homolog.core.geometry.resampling import resampled
from homolog.core.io.load import read_volume
from homolog.core.labelling.runtime import network_version
from homolog.core.report.patient_wording import finding_lines, headline
from homolog.core.viz.patient_views import centile_chart

HIPPOCAMPUS = StructureName("hippocampus", "left")
WOMAN = {"age": 75, "sex": "F"}


@cache
def subject(method="freesurfer"):
    return load_subject([brains.image(brains.head())], scheme="sample", method=method)


def examined(subject, values=WOMAN, norms=None):
    return next(examine(subject, Repeatability(), norms, values, Progress()))


def centile(patient):
    return patient["left hippocampus"].normative.centile


def test_a_law_agrees_with_draws_from_it():
    law = Law(centre=1.0, scale=0.07, skew=-0.2, tails=0.8, doubt=0.05)
    people, sites = np.random.default_rng(0).standard_normal((2, 200_000))
    draws = 1 + 0.07 * (np.sinh((np.arcsinh(people) - 0.2) / 0.8) - np.sinh(-0.2 / 0.8))
    assert (law.mean, law.spread) == pytest.approx((draws.mean(), draws.std()), abs=1e-3)
    assert stats.skew(draws) < -0.3
    for share in (0.01, 0.5, 0.95):
        assert law.quantile(share) == pytest.approx(np.quantile(draws + 0.05 * sites, share), abs=3e-3)


def test_the_curves_are_of_the_shipped_labeller_and_know_a_small_hippocampus():
    norms = shipped_norms()
    assert norms.network == network_version()
    old, young = (norms.law("left_hippocampus", Person(age, "F")) for age in (75, 25))
    assert old.moved(norms.unknown_site("left_hippocampus")).share_below(np.log(2.7)) < 0.02
    assert 3.3 < np.exp(old.centre) < np.exp(young.centre) < 4.2


def test_a_centile_follows_age_sex_and_head_size_and_its_chart_agrees():
    patient = examined(subject())
    assert centile(examined(subject(), {"age": 25, "sex": "female"})) < centile(patient)
    assert centile(examined(subject(), {"Age (months)": 900, "gender": "M"})) < centile(patient)
    large_head = examined(subject(), WOMAN | {"eTIV": 1_900_000})
    assert centile(large_head) < centile(patient)
    assert "not for head size" in patient.norms and "sex and head size" in large_head.norms
    assert "sites differ" in patient.norms
    ages, band, visits = centile_chart(patient["left hippocampus"])
    low, middle, high = (np.interp(75, ages, line) for line in band)
    assert visits[0].tolist() == [75]
    score = np.interp(np.log(visits[1, 0]), np.log([low, middle, high]), [-1.645, 0, 1.645])
    assert 100 * stats.norm.cdf(score) == pytest.approx(np.clip(centile(patient), 5, 95), abs=3)


def test_a_loss_on_both_sides_is_seen_at_one_visit_and_saved(tmp_path):
    wasted = brains.relabelled(0, {40: 1.3, 81: 1.3})
    patient = examined(load_subject([brains.image(wasted)], ["75"], scheme="sample", method="freesurfer"), {"sex": "F"})
    assert patient["left hippocampus"].unusual and patient["right hippocampus"].unusual
    assert "hippocampus outside the norms" in headline(patient) and patient.verdict.level == "good"
    save(patient, tmp_path / "a.homolog")
    again = open_project(tmp_path / "a.homolog")
    assert finding_lines(again) == finding_lines(patient) and again.particulars == Particulars(75, "F")


@pytest.mark.parametrize(
    ("method", "values", "cause"),
    [
        ("freesurfer", {"age": 70}, "the sex is not known"),
        ("freesurfer", {}, "the age and the sex are not known"),
        ("freesurfer", {"age": 90, "sex": "F"}, "only the ages 6 to 85"),
        (None, WOMAN, "its own or FreeSurfer's"),
    ],
)
def test_without_what_they_need_there_is_no_centile_and_the_verdict_stays(method, values, cause):
    patient = examined(subject(method), values)
    assert patient["left hippocampus"].normative is None and patient.verdict.level == "good"
    assert cause in finding_lines(patient)[-2] + finding_lines(patient)[-1]


@pytest.mark.parametrize("values", [{"age": "old"}, {"age": 700}, {"sex": "1"}, {"site": "A"}, {"icv": -3}])
def test_a_value_that_cannot_be_used_is_refused(values):
    with pytest.raises(InputError):
        examined(subject(), values)


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ({"PatientAge": "071Y", "PatientSex": "F "}, (71, "F")),
        ({"PatientAge": "018M", "PatientSex": "O"}, (1.5, None)),
        ({"PatientBirthDate": "19500702", "StudyDate": "20200102"}, (69.5, None)),
        ({"PatientAge": "000Y", "PatientSex": "M"}, (None, "M")),
        ({"PatientBirthDate": "19700101", "StudyDate": "20200302"}, (None, None)),
        ({"PatientAge": "097Y"}, (90, None)),
    ],
)
def test_a_header_tells_age_and_sex_unless_an_anonymiser_made_them_up(header, expected):
    assert Demographics.of(header) == Demographics(*expected)


def test_a_scan_is_placed_by_its_header_and_its_skull_and_has_an_occupancy(tmp_path):
    small = replace(heads.first(), voxels=heads.first().voxels[:, :, 55:65])
    told = read_volume(heads.write_dicom(tmp_path / "series", small, PatientAge="071Y", PatientSex="M")).demographics
    visit = replace(label_scan(brains.image(heads.first())), demographics=told)
    patient = examined(Subject.of([visit]), {})
    assert patient.particulars == Particulars(71, "M") and "sex and head size" in patient.norms
    frame = patient.to_frame().query("side == 'left'").set_index("structure")
    tissue, fluid = frame["volume_ml"]["hippocampus"], frame["volume_ml"].get("temporal horn", 0)
    assert np.nan_to_num(frame["occupancy"]["hippocampus"], nan=1) == pytest.approx(tissue / (tissue + fluid))

    reading = visit.reading
    inside = resampled(reading.intracranial, reading.cranium.affine, reading.cranium.voxels.shape) > 127
    stripped = replace(reading, cranium=replace(reading.cranium, voxels=reading.cranium.voxels * inside))
    patient = examined(Subject.of([replace(visit, reading=stripped)]), {})
    assert np.isnan(patient.intracranial) and "not for head size" in patient.norms


def test_local_controls_find_a_site_s_offset_and_one_failed_label_hardly_moves_it():
    norms, rng = shipped_norms(), np.random.default_rng(0)
    people = [Person(age, "F") for age in range(30, 70)]
    laws = [{key: norms.law(key, person) for key in norms.plain} for person in people]
    measures = [{key: law.mean + 0.1 + law.spread * rng.normal() for key, law in of_one.items()} for of_one in laws]
    measures[0]["left_hippocampus"] -= 3
    seen = seen_offsets(norms, people, measures)
    errors = np.array([(offset.mean - 0.1) / offset.sd for offset in seen.values()])
    assert 0.6 < errors.std() < 1.4 and abs(errors).max() < 3.5
    assert Offset(0, 0.04).given(Offset(0.1, 0.03)) == Offset(pytest.approx(0.064), pytest.approx(0.024))


def test_five_controls_narrow_the_norms_through_the_command(tmp_path):
    rows = [f"c{n},{brains.written(tmp_path / f'c{n}.nii', brains.control(n)).name},{70 + n},F" for n in range(5)]
    (table := tmp_path / "controls.csv").write_text("\n".join(["id,file,age,sex", *rows]))
    words = ["controls", str(table), "--scheme", "sample", "--save", str(file := tmp_path / "site.json")]
    assert main(words) == 2 and not file.exists()
    assert main([*words, "--method", "freesurfer"]) == 0
    assert "c0" not in json.loads(file.read_text())
    wide, narrow = (examined(subject(), norms=norms) for norms in (None, LocalControls.read(file)))
    widths = [np.ptp(np.log(patient["left accumbens"].normative.band[:, 0])) for patient in (wide, narrow)]
    assert widths[1] < 0.85 * widths[0] and "5 local controls" in narrow.norms
    save(narrow, tmp_path / "a.homolog")
    assert open_project(tmp_path / "a.homolog").local_controls == LocalControls.read(file)
    with pytest.raises(InputError, match="5 or more"):
        local_controls(pd.read_csv(table)[:4].assign(file=lambda frame: [tmp_path / name for name in frame["file"]]))


@pytest.mark.parametrize(
    ("yearly", "pace"), [(-0.2, "as ageing"), (-1.5, "above average"), (-4.7, "faster"), (2.0, None)]
)
def test_only_a_rate_beyond_that_of_healthy_people_is_faster_than_ageing(yearly, pace):
    usual = usual_rate(HIPPOCAMPUS, (70, 74))
    change = volume_change(np.array([1, (1 + yearly / 100) ** 4]), (0, 4), Repeatability(volume=0.007, pairs=9))
    assert -1 < usual < -0.2 and pace_of(change, usual, "hippocampus") == pace
    assert usual_rate(HIPPOCAMPUS, (np.nan, 74)) is None
