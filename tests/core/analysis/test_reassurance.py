"""A patient's headline must not reassure where something is wrong, or where nothing could have been seen."""

from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from brains import NAMES, head, image, relabelled, scheme, without

from homolog.core import InputError, Repeatability, examine_patient, load_subject, match
from homolog.core.analysis.change.volumes import noise_of_both_sides, volume_change
from homolog.core.analysis.measuring.result import SurfaceMap
from homolog.core.analysis.patient.run import examine
from homolog.core.anatomy.dates import visit_ages, visit_times
from homolog.core.base.progress import Progress
from homolog.core.project.patient_work import PatientWork
from homolog.core.report import patient_tables, patient_wording

DATES = "2024-03-01", "2026-03-01"


def volumes_only(volumes, names="sample", dates=()):
    subject = load_subject(list(map(image, volumes)), dates, scheme=names)
    return next(examine(subject, Repeatability(), None, {}, Progress()))


def failed(checks):
    return {check.code for check in checks if check.level != "good"}


def marks(patient, title):
    grid = patient_tables.structure_grid(patient)
    row = next(row for row in grid.rows if row[0] == title)
    return {
        heading: cell.text[-1]
        for heading, cell in zip(grid.headings[1:], row[1:], strict=True)
        if cell.text[-1] in "*?"
    }


def scaled(volume, factor):
    return replace(volume, affine=np.diag([factor, factor, factor, 1]) @ volume.affine)


def test_a_loss_on_both_sides_leads_though_neither_side_is_a_finding():
    patient = volumes_only([relabelled(0), relabelled(1, {40: 0.33, 81: 0.33})], dates=DATES)
    table = patient.to_frame().set_index("label")
    total = table.loc[[40, 81], ["visit_1_ml", "visit_2_ml"]].sum()
    assert -24 < table.both_sides_percent[40] < -14 and not table.changed.any()
    assert table.both_sides_percent[81] == pytest.approx(100 * (total.visit_2_ml / total.visit_1_ml - 1))
    assert table.index[table.possible_change == True].tolist() == [40, 81]  # noqa: E712
    assert "hippocampi" in patient_wording.finding_lines(patient)[0] and "hippocampi" in patient_wording.headline(
        patient
    )


def test_a_loss_on_one_side_says_nothing_of_the_other():
    patient = volumes_only([relabelled(0), relabelled(1, {40: 1.2})], dates=DATES)
    assert patient["left hippocampus"].changed and patient["right hippocampus"].possible_change is False


def test_the_sum_of_both_sides_holds_its_level():
    rng = np.random.default_rng(0)
    noise = Repeatability(volume=0.06, pairs=10_000)
    logs = rng.multivariate_normal([0, 0], 0.06**2 * np.array([[1, 0.7], [0.7, 1]]), 3000)
    of_sum = noise_of_both_sides([noise, noise], [3, 4], "hippocampus")
    significant = [volume_change(np.array([7, np.exp(pair) @ [3, 4]]), (), of_sum).significant for pair in logs]
    assert np.mean(significant) == pytest.approx(0.05, abs=0.012)


@pytest.mark.parametrize("years", [(0, 2), (0, 1, 2)])
def test_the_least_loss_is_where_a_finding_begins(years):
    def change(percent):
        return volume_change((1 - percent / 100) ** (np.array(years) / 2), years, Repeatability(), 32)

    least = change(0).least_loss
    assert change(least + 0.1).significant and not change(least - 0.1).significant


def test_every_negative_result_says_what_it_could_have_found():
    followed = volumes_only([relabelled(0), relabelled(1)], dates=DATES)
    least = max(followed[f"{side} hippocampus"].change.least_loss for side in ("left", "right"))
    assert f"{least:.0f}% for a hippocampus" in patient_wording.finding_lines(followed)[0]
    once = volumes_only([relabelled(0)])
    assert any(
        f"{once['left hippocampus'].asymmetry.least_shortfall:.0f}%" in line
        for line in patient_wording.finding_lines(once)
    )


def test_a_structure_that_is_gone_or_has_only_its_twin_comes_first():
    gone = without(relabelled(1, {37: 1.5}), 40)
    for patient in (volumes_only([gone]), volumes_only([relabelled(0), gone], dates=DATES)):
        assert [structure.name.text for structure in patient.findings] == ["left hippocampus", "left putamen"]
        assert "left hippocampus" in patient_wording.finding_lines(patient)[0] and patient.verdict.level == "check"


def test_a_twin_that_the_table_does_not_name_is_not_missing(brain_scheme):
    assert not volumes_only([head()], brain_scheme)["right putamen"].missing
    assert volumes_only([without(head(), 81)], brain_scheme)["right hippocampus"].missing


@pytest.mark.parametrize(
    ("names", "headline"),
    [
        ({81: NAMES[40], 40: NAMES[81]}, "Nothing could be measured"),
        ({40: NAMES[40]}, "Volumes only: nothing could be tested"),
        (NAMES, "Only the sides were compared: no marked asymmetry"),
    ],
)
def test_the_headline_says_how_little_was_tested(names, headline, tmp_path):
    assert patient_wording.headline(volumes_only([head()], scheme(tmp_path, names))) == headline


def test_a_dip_at_a_middle_visit_is_found_and_is_the_figure_with_the_star(brain_scheme):
    patient = volumes_only([relabelled(0), relabelled(1, {40: 1}), relabelled(2)], brain_scheme, ("70", "71", "72"))
    dipped = patient["left hippocampus"]
    first, middle, last = dipped.volumes
    assert dipped.changed and failed(dipped.checks) == {"excursion"}
    assert dipped.change.excursion.percent.value == pytest.approx(100 * (middle / np.sqrt(first * last) - 1))
    assert marks(patient, "Left hippocampus") == {"between (%)": "*"}


def test_one_scan_given_twice_is_no_follow_up_however_it_is_stored(brain_scheme):
    stored_otherwise = nib.as_closest_canonical(image(relabelled(0)))
    subject = load_subject([image(relabelled(0)), stored_otherwise], DATES, scheme=brain_scheme)
    patient = next(examine(subject, Repeatability(), None, {}, Progress()))
    assert failed(patient.checks) == {"same_scan"} and patient.to_frame().changed.isna().all()
    matched = match(subject.shapes(40), samples=1, chains=1)
    assert "same_scan" in failed(matched.checks[1]) and matched.change.figures[1].percent.margin is None


@pytest.mark.parametrize(
    ("sizes", "dates", "doubted"),
    [
        ((1, 1.1), DATES, True),
        ((1, 1.1), ("70", "72"), True),
        ((1, 1.1), ("0", "2"), True),
        ((1.1, 1), ("2", "6"), True),
        ((1, 1.1), ("17", "17.1"), True),
        ((1, 1.1), ("2", "6"), False),
        ((0.8, 0.9), DATES, False),
        ((1, 1.02), DATES, False),
    ],
)
def test_only_a_child_s_head_may_grow(sizes, dates, doubted):
    patient = volumes_only([scaled(relabelled(seed), size) for seed, size in enumerate(sizes)], dates=dates)
    assert failed(patient.checks) == ({"head_size"} if doubted else set())
    assert (patient["left thalamus"].changed is None) == doubted


def test_a_match_and_a_patient_give_one_change(brain_scheme):
    visits = [image(without(without(relabelled(seed, {40: 0.2 * seed}), 81), 37)) for seed in range(3)]
    subject = load_subject(visits, ("70", "71", "72"), scheme=brain_scheme)
    of_patient = examine_patient(subject)["left hippocampus"]
    of_match = match(subject.shapes(40), samples=1, chains=1).change
    assert of_match.figures[2].interval == of_patient.change.percent
    assert of_match.series.per_year == of_patient.change.per_year
    assert of_match.figures[2].percent.beyond_noise and of_patient.possible_change


@pytest.mark.parametrize(
    ("dates", "has_rate"), [(("2024-01-01", "2024-06-01"), False), (("2025-01-01", "2025-07-01"), True)]
)
def test_a_yearly_rate_takes_six_months(dates, has_rate):
    assert (volume_change(np.array([4, 3.9]), visit_times(dates), Repeatability()).per_year is not None) == has_rate


@pytest.mark.parametrize(
    ("means", "diffuse"), [([-0.9, -0.4, -0.6, -0.3, -0.7, 0.1], True), ([-2, -1.8, 0.1, -0.1, 0.2, 0], False)]
)
def test_only_an_even_loss_is_diffuse(means, diffuse):
    surface = SurfaceMap(np.zeros(1), np.array(means), None)
    assert surface.is_diffuse(-1) == diffuse and not surface.is_diffuse(1)


def test_a_comment_stays_out_of_another_result_until_it_is_kept(brain_scheme):
    first, second = (volumes_only([relabelled(seed)], brain_scheme) for seed in (0, 1))
    work = PatientWork().commented("Unremarkable.").with_result(first)
    assert work.with_result(first).result.comment == "Unremarkable."
    other = work.changed(noise=Repeatability(volume=0.01)).with_result(second).with_fields(name="Roe")
    assert other.result.comment == "" and other.comment == "Unremarkable." and other.comment_is_held_back
    assert other.commented(other.comment).result.comment == "Unremarkable."


@pytest.mark.parametrize(
    "texts", [["11.2024", "03.2026"], ["11/2024", "3/2026"], ["2024-11", "2026-03"], ["Nov 2024", "March 2026"]]
)
def test_a_month_and_a_year_are_a_date(texts):
    assert visit_times(texts) == pytest.approx([0, 16 / 12], abs=0.01) and visit_ages(texts) == [None, None]


@pytest.mark.parametrize(
    "texts", [["840", "864"], ["0226-03-01", "2024-03-01"], ["11.24", "03.26"], ["2024.5", "2026.1"]]
)
def test_dates_that_cannot_be_right_are_questioned(texts):
    with pytest.raises(InputError):
        visit_times(texts)


def test_ages_keep_their_units():
    assert visit_ages(["840m", "071Y", "71.2024"]) == pytest.approx([70, 71, 71.2024])
