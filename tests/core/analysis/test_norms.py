from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from brains import control, image
from scipy import stats

from homolog.core import InputError, Repeatability, load, load_subject, open_project, score_subject
from homolog.core.analysis.patient import norms as patient_norms
from homolog.core.analysis.patient.norms import VISIT_AGE
from homolog.core.analysis.patient.run import examine
from homolog.core.analysis.study.controls import Controls, choose_controls
from homolog.core.analysis.study.norms import Norms, offer_of, values_for
from homolog.core.analysis.study.variables import MEASURED_HEAD
from homolog.core.base.errors import Question
from homolog.core.base.progress import Progress
from homolog.core.base.verdict import Check
from homolog.core.report import patient_wording
from homolog.core.stats.design import Variable, Variables
from homolog.core.stats.norms import Prediction

MIXED = ["x", "y", "y", "x", "x", "y", "y", "x", "x", "y"]


@pytest.fixture(scope="module")
def study(norms_file):
    """The controls are drawn on one head, so the study takes some for one person."""
    return changed(open_project(norms_file), lambda cohort: replace(cohort, study_checks=()))


def changed(study, change):
    return replace(study, structures=tuple(map(change, study.structures)))


def with_column(study, heading, cells, *, tested=False, **settings):
    def change(cohort):
        levels, codes = np.unique(cells, return_inverse=True)
        variables = Variables(Variable(heading, codes, tuple(levels.tolist()))) if tested else cohort.variables
        options = replace(cohort.study, group=heading, covariates=(), **settings) if tested else cohort.study
        return replace(cohort, sheet=cohort.sheet.with_column(heading, cells), variables=variables, study=options)

    return changed(study, change)


def controls_of(study, against=None):
    return choose_controls(study.most_complete, against)


def examined(study, names, dates=(), values=None, against=None):
    subject = load_subject([image(control(20))], dates, scheme=names)
    return next(examine(subject, Repeatability(), study, values or {}, Progress(), against))


def failed(checks):
    return {check.code for check in checks if check.level != "good"}


@pytest.mark.parametrize("groups", [("AD", "CU"), ("0", "1"), ("drug", "placebo"), ("control", "healthy")])
def test_groups_that_leave_the_controls_uncertain_are_asked_about(study, groups):
    grouped = with_column(study, "arm", list(groups) * 5, tested=True)
    with pytest.raises(Question) as asked:
        controls_of(grouped)
    assert asked.value.option == "against" and offer_of(grouped.most_complete).usual is None
    assert controls_of(grouped, groups[1]) == controls_of(grouped, f"Arm={groups[1]}") == Controls("arm", groups[1])
    assert controls_of(with_column(study, "arm", list(groups) * 5, tested=True, reference=groups[1])).group == groups[1]


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("status", ["control", "patient"] * 5),
        ("Clinical diagnosis", MIXED),
        ("kind", ["p"] * 5 + ["q"] * 5),
        ("cdr", ["0"] * 5 + ["0.5"] * 5),
        ("illness", [""] * 5 + ["AD"] * 5),
    ],
)
def test_an_unused_column_that_may_hold_diagnoses_is_asked_about(study, heading, cells):
    with pytest.raises(Question):
        controls_of(with_column(study, heading, cells))
    assert controls_of(with_column(study, heading, cells), "all") == Controls()
    chosen = controls_of(with_column(study, heading, cells), f"{heading}={cells[0] or '(blank)'}")
    assert chosen.among(with_column(study, heading, cells).most_complete).tolist() == [
        cell == cells[0] for cell in cells
    ]


def test_a_site_and_a_sex_need_no_question(study):
    assert controls_of(with_column(study, "site", MIXED)) == Controls()
    by_sex = with_column(study, "sex", ["F", "M"] * 5, tested=True)
    norms = Norms.of(by_sex.most_complete, controls_of(by_sex), {"gender": "male", "age": 60})
    assert len(norms.rows) == 10 and {column.name for column in norms.covariates} == {"Age", "sex"}


def test_a_named_group_is_named_and_still_adjusted_for_the_age_of_the_visit(study, brain_scheme):
    grouped = with_column(study, "dx", ["CU"] * 9 + ["AD"], tested=True)
    patient = examined(grouped, brain_scheme, dates=["65"], against="CU")
    ages, logs = 50 + 3 * np.arange(9), np.log(study["left hippocampus"].volumes[:9])
    line = stats.linregress(ages, logs)
    spread = np.std(logs - line.intercept - line.slope * ages, ddof=2)
    error = spread * np.sqrt(1 + 1 / 9 + (65 - ages.mean()) ** 2 / (9 * ages.var()))
    found = patient["left hippocampus"]
    t = (np.log(found.volumes[0]) - line.intercept - line.slope * 65) / error
    assert found.normative.centile == pytest.approx(100 * stats.t.cdf(t, 7)) and not failed(patient.checks)
    assert patient.norms == 'the group "CU" of "dx" (9 people), adjusted for Age'
    assert failed(examined(study, brain_scheme, dates=["20"]).checks) == {"outside_range"}


def test_a_score_and_a_patient_leave_out_the_same_unsound_control(study, brain_scheme):
    cut = Check("cut_by_plane", 1, (0, None), "")
    spoilt = changed(study, lambda cohort: replace(cohort, checks=((cut,), *cohort.checks[1:])))
    patient = examined(spoilt, brain_scheme, values={"age": 65})
    score = score_subject(spoilt["left hippocampus"], load(image(control(20)), 40, scheme=brain_scheme), {"age": 65})
    assert score.people == 9 and score.norms == patient.norms
    assert score.size_centile == pytest.approx(patient["left hippocampus"].normative.centile)


def test_a_study_s_warning_follows_its_norms_without_its_people(study, brain_scheme):
    repeats = Check("repeats", 0.1, (0, None), "Names two people.")
    spoilt = changed(study, lambda cohort: replace(cohort, study_checks=(repeats,)))
    patient = examined(spoilt, brain_scheme, values={"age": 65})
    assert failed(patient.checks) == {"norms_repeats"} and "Names" not in patient.verdict.reason


def test_the_patient_s_head_is_measured_where_the_norms_use_it(study, brain_scheme, monkeypatch):
    sizes = Variable(MEASURED_HEAD, 1300 + 30.0 * (np.arange(10) * 7 % 10), ())
    sized = changed(study, lambda cohort: replace(cohort, variables=Variables(None, (sizes,)), computed_by="0.3.0"))
    monkeypatch.setattr("homolog.core.anatomy.visit.head_millilitres", lambda *_: 1400.0)
    patient = examined(sized, brain_scheme, values={"age": 65})
    assert not failed(patient.checks) and MEASURED_HEAD in patient.norms
    older = changed(sized, lambda cohort: replace(cohort, computed_by="0.2.0"))
    assert failed(examined(older, brain_scheme, values={"age": 65}).checks) == {"unadjusted"}


@pytest.mark.parametrize(
    ("headings", "values", "expected"),
    [
        (["age_months"], {"age": 10}, [120]),
        (["Age (months)"], {VISIT_AGE: 10}, [120]),
        (["Age (months)"], {"age": 120, VISIT_AGE: 10}, [120]),
        (["Age"], {"age_weeks": 365.25 / 7}, [1]),
        (["age_onset", "age_mri"], {VISIT_AGE: 29}, []),
        (["age_onset", "age_mri"], {"age_mri": 29}, [29]),
    ],
)
def test_an_age_is_taken_in_the_column_s_unit_and_only_where_the_column_is_certain(headings, values, expected):
    columns = [Variable(heading, np.arange(3.0), ()) for heading in headings]
    assert list(map(float, values_for(columns, values).values())) == pytest.approx(expected)


def test_two_ages_that_disagree_are_told(study, brain_scheme):
    assert failed(examined(study, brain_scheme, ["75"], {"age": 55}).checks) == {"two_ages"}
    assert not failed(examined(study, brain_scheme, ["55.6"], {"age": 55}).checks)


def test_a_sex_is_known_by_its_values_and_one_illness_for_all_is_asked_about(study):
    sexed = with_column(study, "PTGENDER", ["Female", "Male"] * 5)
    norms = Norms.of(sexed.most_complete, controls_of(sexed), {"sex": "M", "age": 60})
    assert {column.name for column in norms.covariates} == {"Age", "PTGENDER"}
    assert controls_of(with_column(study, "group", ["control"] * 10)) == Controls()
    with pytest.raises(Question):
        controls_of(with_column(study, "diagnosis", ["AD"] * 10))


def test_a_score_of_another_numbering_is_doubted(study):
    renumbered = replace(control(3), voxels=np.where(control(3).voxels == 40, 17, control(3).voxels).astype(np.int16))
    score = score_subject(study, load(image(renumbered), 17), {"age": 59}, structure="left hippocampus")
    assert score.verdict.level == "check" and "numbered unlike" in score.verdict.reason


def test_a_far_centile_that_is_no_finding_is_not_called_within_the_norms(study, brain_scheme):
    patient = examined(study, brain_scheme, values={"age": 65})
    far = patient["left hippocampus"]
    assert far.normative.centile < 2.5 and far.unusual is False and far.possibly_unusual
    assert patient_wording.headline(patient).startswith("Possibly outside the norms")


def test_a_group_that_is_not_there_is_refused(study):
    with pytest.raises(InputError, match="no such group"):
        controls_of(study, "CU")


@pytest.mark.parametrize("count", [8, 12, 48])
def test_the_tests_hold_their_level_for_people_with_heavy_tails(count):
    """At the level of one test among the 48 of a whole brain."""
    rng = np.random.default_rng(0)
    found = []
    for _ in range(300):
        volumes, ratios = (spread * rng.standard_t(tails, count + 40) for spread, tails in ((0.08, 20), (0.035, 6)))
        by_volume, by_ratio = (
            Prediction.of(np.ones((count, 1)), logs[:count], np.ones(1)) for logs in (volumes, ratios)
        )
        found += [
            (patient_norms.volume_p(by_volume, volume), patient_norms.shortfall_p(by_ratio, ratio))
            for volume, ratio in zip(volumes[count:], ratios[count:], strict=True)
        ]
    assert (pd.DataFrame(found) < 0.05 / 48).mean().max() < 1.5 * 0.05 / 48


def test_controls_who_are_alike_by_chance_flag_no_usual_surface():
    alike = np.exp(np.linspace(-0.1, 0.1, 10))
    assert patient_norms.shape_p(np.r_[alike, np.exp(0.9)]) > 0.05 > 16 * patient_norms.shape_p(np.r_[alike, np.exp(3)])
