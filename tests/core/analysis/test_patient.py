import json
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from brains import NAMES, control, head, image, relabelled, scheme, without
from scipy import stats

from homolog.core import InputError, Repeatability, examine_patient, export_patient, load_subject, open_project, save
from homolog.core import repeatability as estimate
from homolog.core.analysis.change.volumes import volume_change
from homolog.core.analysis.measuring.reuse import Reuse
from homolog.core.analysis.patient.run import examine
from homolog.core.anatomy.labelling import Labelling
from homolog.core.anatomy.structure_names import deep_named
from homolog.core.anatomy.subject import Subject
from homolog.core.base.progress import Progress
from homolog.core.io.sample import donor
from homolog.core.registration.pair import Pair
from homolog.core.report import patient_wording

DATES = "2020-03-17", "2022-03-17"


@pytest.fixture(scope="module")
def wasted(brain_files, brain_scheme):
    return examine_patient(brain_files[::-1], DATES[::-1], scheme=brain_scheme, name="Jane Roe", comment="Seen.")


@pytest.fixture(scope="module")
def norms(norms_file):
    return open_project(norms_file)


def volumes_only(volumes, names, norms=None, values=None):
    subject = load_subject(list(map(image, volumes)), scheme=names)
    return next(examine(subject, Repeatability(), norms, values or {}, Progress()))


def test_a_wasted_hippocampus_is_the_one_finding_whatever_the_order_of_the_files(wasted):
    before, after = ((relabelled(*arguments).voxels == 40).sum() for arguments in ((0,), (1, {40: 0.8})))
    hippocampus = wasted["left hippocampus"]
    assert wasted.findings == [hippocampus] and wasted.dates == DATES and wasted["left putamen"].changed is False
    assert hippocampus.change.percent.value == pytest.approx(100 * (after / before - 1))
    assert hippocampus.change.per_year.value == pytest.approx(100 * (np.sqrt(after / before) - 1), rel=0.01)
    # A thinning moves the surface by the volume lost over the area.
    area = (hippocampus.shape.surface.area + hippocampus.change_map.other.area) / 2
    assert np.nanmedian(hippocampus.change_map.values) == pytest.approx(
        1000 * hippocampus.change.millilitres.value / area, rel=0.25
    )


def test_the_asymmetry_names_the_smaller_side_and_its_map_lies_inward(wasted):
    left, right = wasted["left hippocampus"], wasted["right hippocampus"]
    row = wasted.to_frame().set_index("label").loc[81]
    assert row.smaller_side == "left" and left.asymmetry.marked and not right.asymmetry.marked
    assert row.asymmetry_index == pytest.approx(
        200 * (left.volumes[1] - row.volume_ml) / (left.volumes[1] + row.volume_ml)
    )
    assert np.nanmean(left.asymmetry_map.values) < -0.3 and np.nanmean(right.asymmetry_map.values) > 0.3


def test_a_dent_is_found_in_its_region_though_the_volume_is_within_noise(brain_scheme):
    dented = relabelled(1, {37: lambda specimen: 3.5 * specimen.around((0, 1, 0), 4)})
    visits = [image(without(without(volume, 40), 81)) for volume in (relabelled(0), dented)]
    precise = replace(Repeatability(measured=True), region_depth=0.05, volume=0.1)
    patient = examine_patient(
        visits, scheme=brain_scheme, repeatability=Repeatability(structures=(("putamen", precise),))
    )
    assert patient["left putamen"].change.p == 1
    assert "inward at: anterior pole" in patient_wording.finding_lines(patient)[0]


@pytest.mark.parametrize("years", [(0, 2), (0, 0.1, 0.2, 5)])
def test_unchanged_brains_have_few_findings_and_intervals_that_hold(years):
    """The noise is itself estimated from few pairs, anew for each trial."""
    rng = np.random.default_rng(0)
    changes = []
    for _ in range(3000):
        noise = Repeatability(volume=0.1 * np.sqrt(rng.chisquare(6) / 6), pairs=6)
        changes.append(volume_change(np.exp(rng.normal(0, 0.1 / np.sqrt(2), len(years))), years, noise, 16))
    assert np.mean([change.p < 0.05 for change in changes]) < 1.6 * 0.05 / 16
    for name in ("percent", "per_year"):
        held = [getattr(change, name).low < 0 < getattr(change, name).high for change in changes]
        assert np.mean(held) == pytest.approx(0.95, abs=0.012)


def test_an_absent_or_cut_structure_is_listed_with_its_reason_and_the_rest_go_on(brain_scheme):
    later = without(relabelled(1), 81)
    front = int(np.median(np.argwhere(later.voxels == 37), axis=0)[axis := np.abs(later.affine[1, :3]).argmax()])
    span = slice(None, front) if later.affine[1, axis] > 0 else slice(front, None)
    corner = np.eye(3, dtype=int)[axis] * (span.start or 0)
    patient = volumes_only(
        [relabelled(0), later.placed(later.voxels[(slice(None),) * axis + (span,)], corner)], brain_scheme
    )
    cut, gone = patient["left putamen"], patient["right hippocampus"]
    assert "cut off" in cut.reason and cut.volumes[0] > 3 and np.isnan(cut.volumes[1]) and cut.changed is None
    assert gone.reason == "It is absent at visit 2." and patient["left hippocampus"].changed is False
    assert patient.verdict.level == "check" and patient["left thalamus"].reason == "It is not labelled."


def test_swapped_sides_give_no_volumes(tmp_path):
    patient = volumes_only([head()], scheme(tmp_path, {81: "Left hippocampus", 40: "Right hippocampus"}))
    assert "lies on the right" in patient["left hippocampus"].reason and patient.to_frame().volume_ml.isna().all()


def test_two_people_given_as_visits_have_no_change(brain_scheme):
    patient = volumes_only([donor(person).labelling.volume for person in ("10021", "9861")], brain_scheme)
    assert "two people" in patient.verdict.reason and patient.to_frame().changed.isna().all()
    assert np.isnan(patient["left putamen"].change.percent.low)


def test_what_is_left_of_a_resection_keeps_its_own_names(brain_scheme):
    def front(specimen):
        return 20.0 * (specimen.places[..., 1] > np.median(specimen.places[specimen.depth > 0, 1]) - 4)

    hippocampus = examine_patient([image(relabelled(0, {40: front}))], scheme=brain_scheme)["left hippocampus"]
    assert hippocampus.lacks == ("head",) and not any("head" in name for name in hippocampus.region_names)


def test_a_centile_is_that_of_a_prediction_by_statsmodels(norms, brain_scheme):
    patient = volumes_only([control(20)], brain_scheme, norms, {"age": 75})
    table = pd.DataFrame({"age": 50 + 3 * np.arange(10), "log": np.log(norms["left hippocampus"].volumes)})
    prediction = smf.ols("log ~ age", table).fit().get_prediction(pd.DataFrame({"age": [75]}))
    hippocampus = patient["left hippocampus"]
    t = (np.log(hippocampus.volumes[0]) - prediction.predicted_mean[0]) / prediction.se_obs[0]
    assert hippocampus.normative.centile == pytest.approx(100 * stats.t.cdf(t, 8))
    band = [np.interp(75, hippocampus.normative.ages, line) for line in hippocampus.normative.band[::2]]
    assert band == pytest.approx(np.exp(prediction.conf_int(obs=True, alpha=0.1)[0]), rel=0.002)
    assert patient["left putamen"].unusual is None and "adjusted for Age" in patient.norms


def test_against_norms_only_the_wasted_side_is_unusual_and_lies_inward(norms, brain_scheme):
    ill = relabelled(7, {40: 0.7, 81: 0.1, 37: 0.1}, noise=0.2)
    patient = examine_patient([image(ill)], scheme=brain_scheme, norms=norms, values={"AGE": "65"})
    hippocampus = patient["left hippocampus"]
    assert (
        patient.findings == [hippocampus]
        and hippocampus.normative.asymmetry_centile < 1
        and hippocampus.normative.shape_p < 0.05
    )
    assert (
        np.median(hippocampus.norms_map.values) < -1
        and hippocampus.norms_map.other.volume > hippocampus.shape.surface.volume
    )


def test_norms_that_miss_the_age_are_not_used_and_a_missing_age_is_told(norms, brain_scheme):
    young = volumes_only([control(3)], brain_scheme, norms, {"age": 20})
    assert young.to_frame().centile.isna().all() and "runs from 50 to 77" in young.verdict.reason
    assert "Age, which was not given" in volumes_only([control(3)], brain_scheme, norms).verdict.reason


def test_norms_of_another_numbering_are_refused(norms, tmp_path):
    other = replace(head(), voxels=np.where(head().voxels == 40, 17, head().voxels).astype(np.int16))
    with pytest.raises(InputError, match="left hippocampus is 40 there and 17 here"):
        volumes_only([other], scheme(tmp_path, {17: NAMES[40]}), norms)


def test_an_edit_to_one_structure_of_one_visit_runs_only_that_one_again(norms, brain_scheme, monkeypatch):
    subject = load_subject([image(relabelled(seed)) for seed in (0, 1)], ["64", "65"], scheme=brain_scheme)
    reuse = Reuse()
    *_, before = examine(subject, Repeatability(), norms, {}, Progress(), reuse=reuse)
    first, last = subject.visits
    erased = first.shape(40).mask.voxels[:150]
    edited = Subject((replace(first, labelling=first.labelling.edited(erased, 0)), last))

    computed = []

    def noted(work):
        def noting(*arguments, **keywords):
            computed.append(work.__name__)
            return work(*arguments, **keywords)

        return noting

    monkeypatch.setattr(Labelling, "shape_of", noted(Labelling.shape_of))
    monkeypatch.setattr(Pair, "__init__", noted(Pair.__init__))
    *_, after = examine(edited, Repeatability(), norms, {}, Progress(), reuse=reuse)
    assert computed == ["shape_of", "__init__"]
    assert after["left hippocampus"].volumes[0] == pytest.approx(before["left hippocampus"].volumes[0] - 0.15)
    *_, afresh = examine(edited, Repeatability(), norms, {}, Progress())
    pd.testing.assert_frame_equal(after.to_frame(), afresh.to_frame())
    assert after.region_records() != before.region_records()


def test_an_export_holds_intervals_and_no_date_name_or_comment(wasted, tmp_path):
    paths = export_patient(wasted, tmp_path)
    assert not any(word in path.read_bytes() for path in paths for word in (b"Roe_", b"Jane ", b"2020-03", b"Seen."))
    assert json.loads(paths[0].read_text())["years"] == pytest.approx([0, 2], abs=0.01)
    table = pd.read_csv(tmp_path / "structures.csv")
    assert len(table) == 16 and table.label[table.changed == True].tolist() == [40]  # noqa: E712


def test_a_saved_or_pickled_patient_is_the_same(wasted, tmp_path):
    save(wasted, tmp_path / "roe.homolog")
    for again in (open_project(tmp_path / "roe.homolog"), pickle.loads(pickle.dumps(wasted))):
        pd.testing.assert_frame_equal(again.to_frame(), wasted.to_frame())
        assert (again.dates, again.name, again.verdict) == (DATES, "Jane Roe", wasted.verdict)
        assert patient_wording.finding_lines(again) == patient_wording.finding_lines(wasted)


def test_noise_is_estimated_for_all_structures_at_once_and_the_result_says_whose_it_is(brain_scheme, tmp_path):
    scans = [without(relabelled(seed), 81) for seed in (2, 3)]
    (path := tmp_path / "noise.json").write_text(estimate(list(map(image, scans)), scheme=brain_scheme).as_json())
    noise = Repeatability.of(path)
    counts = [(scan.voxels == 37).sum() for scan in scans]
    expected = max(abs(np.log(counts[1] / counts[0])), 0.001)
    assert noise.of_structure("Left putamen", 5).volume == pytest.approx(expected, abs=6e-4)
    assert (
        noise.whose(["putamen", "thalamus"]) == "estimated from 1 of the user's rescans, and the default for: thalamus"
    )
    with pytest.raises(InputError, match="estimated for one structure"):
        examine_patient([image(head())], scheme=brain_scheme, repeatability=noise.of_structure("putamen", 5))


@pytest.mark.parametrize(
    ("names", "count"), [("all", 16), ("ventricle", 2), ("Ventricles, left thalamus", 3), ("Right-Hippocampus", 1)]
)
def test_a_structure_without_a_side_means_both(names, count):
    assert len(deep_named([names])) == count
