import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy
from matplotlib.font_manager import findfont
from matplotlib.ft2font import FT2Font
from statsmodels.stats.power import TTestIndPower

from homolog.core import InputError, export_cohort, match, open_project, plot, save, study_cohort
from homolog.core.analysis.study import loading
from homolog.core.analysis.study.settings import Study
from homolog.core.analysis.study.subjects import read_subjects
from homolog.core.analysis.study.units import unit_of
from homolog.core.io.options import ReadOptions
from homolog.core.labelling.load import load
from homolog.core.report import study_wording
from homolog.core.report.study_methods import methods
from homolog.core.stats.design import Variable, Variables
from homolog.core.stats.inference import volume_test
from homolog.core.stats.resampling import Resamples
from homolog.core.stats.trials import people_per_arm
from homolog.core.viz.fonts import _family_with


def touch(root, *names, text=""):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def rows_of(folder):
    table = read_subjects(folder, Study())
    return pd.DataFrame([cells for _, cells in table.sheet.rows], table.ids, table.sheet.headings), table.sheet.note


def test_a_bids_folder_gives_people_years_units_and_the_last_run_of_the_usual_acquisition(tmp_path):
    touch(tmp_path, "participants.tsv", text="participant_id\tdose\nsub-01\t1\n02\t2\nsub-03\t3\n")
    touch(tmp_path, "participants.json", text=json.dumps({"dose": {"Units": "mg"}}))
    for person in ("sub-01", "sub-02"):
        touch(
            tmp_path, *(f"{person}/ses-{visit}/anat/{person}_ses-{visit}_run-1_T1w.nii.gz" for visit in ("M6", "M30"))
        )
    further = "run-2", "run-10", "acq-fast_run-11", "ce-gad_run-12"
    touch(tmp_path, *(f"sub-01/ses-M6/anat/sub-01_ses-M6_{name}_T1w.nii.gz" for name in further))
    touch(tmp_path, "derivatives/x/sub-01/ses-M6/anat/sub-01_ses-M6_dseg.nii.gz")
    times = "session_id\tacq_time\nses-M30\t2022-05-04T11:30:00\nses-M6\t2020-05-04T10:00:00\n"
    touch(tmp_path, "sub-01/sub-01_sessions.tsv", text=times)
    for visit, day in (("M6", "2021-01-01"), ("M30", "2021-07-02")):
        touch(
            tmp_path, f"sub-02/ses-{visit}/sub-02_ses-{visit}_scans.tsv", text=f"filename\tacq_time\nx\t{day}T00:00:00Z"
        )
    rows, note = rows_of(tmp_path)
    assert rows["years"].astype(float).to_dict() == pytest.approx(
        {"sub-01_ses-M6": 0, "sub-01_ses-M30": 2, "sub-02_ses-M6": 0, "sub-02_ses-M30": 0.5}, abs=0.003
    )
    assert rows["file"].iloc[0].endswith("M6_run-10_T1w.nii.gz") and rows["dose (mg)"].tolist() == list("1122")
    assert "acq_time" not in rows and "(1 of 4 visits), it was the last run" in note and "1 had no such file" in note
    touch(tmp_path, "sub-09/anat/sub-09_T1w.nii")
    with pytest.raises(InputError, match="no row for sub-09"):
        rows_of(tmp_path)


def test_a_derivative_gives_its_labels_in_their_own_space_with_the_raw_datas_table(tmp_path):
    touch(tmp_path, "participants.tsv", text="participant_id\tage\n" + "".join(f"sub-{n}\t{n}0\n" for n in range(4)))
    kinds = "dseg", "desc-aseg_dseg", "desc-aparcaseg_dseg", "space-MNI152_desc-aseg_dseg", "desc-preproc_T1w"
    touch(
        root := tmp_path / "derivatives/fmriprep",
        *(f"sub-{n}/anat/sub-{n}_{k}.nii.gz" for n in range(4) for k in kinds),
    )
    rows, _ = rows_of(root)
    assert rows["file"].tolist() == [f"sub-{n}/anat/sub-{n}_desc-aseg_dseg.nii.gz" for n in range(4)] and "age" in rows


def test_freesurfers_folder_gives_its_longitudinal_stream_if_it_has_one(tmp_path):
    visits = [(f"{person}{visit}", person, visit) for person in "ab" for visit in "12"]
    touch(tmp_path, *(f"{name}/mri/aseg.mgz" for name in ("fsaverage", *(name for name, *_ in visits))))
    assert list(rows_of(tmp_path)[0].index) == ["a1", "a2", "b1", "b2"]
    touch(
        tmp_path,
        *(f"{name}/mri/aseg.mgz" for visit, person, _ in visits for name in (person, f"{visit}.long.{person}")),
    )
    touch(tmp_path, "qdec/long.qdec.table.dat", text="fsid fsid-base years\n" + "\n".join(map(" ".join, visits)))
    rows, note = rows_of(tmp_path)
    assert rows.loc["b2"].tolist() == ["b2", "b", "2", "b2.long.b/mri/aseg.mgz"] and "longitudinal" in note
    with pytest.raises(InputError, match="no folders sub-"):
        rows_of(tmp_path / "qdec")


def test_a_folder_gives_the_study_of_its_table_and_any_failure_costs_one_subject(
    brain_study, brain_table, tmp_path, monkeypatch
):
    table = pd.read_csv(brain_table).iloc[:-1]
    for name in table["id"]:
        (anat := tmp_path / f"sub-{name}/anat").mkdir(parents=True)
        shutil.copy(brain_table.with_name(f"{name}.nii"), anat / f"sub-{name}_dseg.nii")
    table[["id", "group"]].rename(columns={"id": "participant_id"}).to_csv(
        tmp_path / "participants.tsv", sep="\t", index=False
    )
    reading = loading.load_visit
    monkeypatch.setattr(
        loading, "load_visit", lambda file, *more: 1 / 0 if "s11" in file.name else reading(file, *more)
    )
    study = study_cohort(tmp_path, structures="hippocampus", scheme="sample", group="group", permutations=99)
    assert study.left_out == {"sub-s11": "reading it failed (ZeroDivisionError)"} and "BIDS folder" in methods(study)
    assert sorted(study.structures[0].volumes) == sorted(brain_study.structures[0].volumes[:11])


def test_a_worker_reads_only_the_very_same_files(study_table):
    person = loading.PersonFiles([0], ["a"], [study_table.with_name("0.ply")], [ReadOptions()], [None])
    assert loading._read_on_worker(Study(), (person, person.fingerprint()))[0].surfaces
    assert loading._read_on_worker(Study(), (person, [(True, ())])) == {}


def test_a_subset_is_the_study_of_those_rows_and_neither_it_nor_an_exclusion_lowers_the_quality(cohort, study_table):
    options = {"where": ["age>=52", "group=control|Patient"], "clusters": None, "permutations": 99}
    asked = study_cohort(cohort, exclude="=cut", **options)
    ages = pd.read_csv(study_table, dtype={"id": str}).set_index("id")["age"].drop("=cut")
    assert asked.ids == tuple(ages[ages >= 52].index) == tuple(read_subjects(study_table, Study(**options)).ids[:-1])
    assert "left_out" not in [check.code for check in asked.study_checks if check.level != "good"]
    assert "age>=52 and" in methods(asked) and "Excluded on request: =cut" in methods(asked)
    with pytest.raises(InputError, match='no row has "paitent"'):
        study_cohort(cohort, where="group=paitent")


def test_the_export_has_the_people_the_further_questions_and_the_parts(brain_study, brain_table, tmp_path):
    study = study_cohort(brain_study, also="age", permutations=199, classify=False)
    save(study, tmp_path / "a.homolog")
    export_cohort(open_project(tmp_path / "a.homolog"), tmp_path)
    groups, questions, parts, volumes, clusters = (
        pd.read_csv(tmp_path / f"{name}.csv") for name in ("groups", "questions", "parts", "part_volumes", "clusters")
    )
    ages = pd.read_csv(brain_table).iloc[:-1].groupby("group")["age"].agg(["mean", "std"])
    assert groups.query("column == 'age'")[["mean", "sd"]].to_numpy() == pytest.approx(ages.to_numpy(), rel=1e-5)
    assert questions["contrast"].tolist() == ["per year of age"] * 2
    assert parts.sort_values("volume_percent").iloc[0][["side", "part"]].tolist() == ["left", "head"]
    first = load(brain_table.with_name("s0.nii"), "Left hippocampus", scheme="sample")
    by_voxels = match(
        [first, load(brain_table.with_name("s2.nii"), 40, scheme="sample")], chains=1, samples=1, warm_up=1
    )
    of_first = volumes.query("id == 's0' and side == 'left'")["volume_ml"].to_numpy()
    assert of_first == pytest.approx([volumes[0] for volumes in by_voxels.part_volumes.values()], abs=0.2)
    assert of_first.sum() == pytest.approx(first.millilitres, rel=1e-4)
    assert clusters.iloc[0][["survives_draws", "survives_leaving_out", "fragile"]].tolist() == [1, 1, False]


def test_a_fragile_cluster_is_named_so_and_stays_out_of_the_headline(cohort):
    finding = cohort.finding
    weak = replace(
        finding, survives_draws=0.23 * finding.survives_draws, volume=replace(finding.volume, p_corrected=0.5)
    )
    study = replace(cohort, structures=(replace(cohort.single, finding=weak),))
    headline, line, *_ = study_wording.finding_lines(study)
    assert headline.startswith("No firm effect of group") and "It is fragile: it survives in 23% of the" in line


def test_rates_are_each_persons_slopes_and_are_plotted(cohort):
    sheet = cohort.sheet.with_column("who", [row // 2 for row in range(11)]).with_column("months", [0, 6] * 5 + [0])
    followed = replace(cohort, structures=(replace(cohort.single, sheet=sheet),))
    study = study_cohort(followed, predictor="months", person="who", clusters=None, permutations=99, slowing=50)
    slopes = np.diff(np.log(cohort.volumes).reshape(5, 2))[:, 0] / 6
    rate = study.to_frame("rates").iloc[0]
    interval = scipy.stats.ttest_1samp(slopes, 0).confidence_interval()
    assert rate[["percent", "low", "high"]].tolist() == pytest.approx(100 * np.expm1([slopes.mean(), *interval]))
    assert rate["unit"] == "per month" and rate["people_per_arm"] == people_per_arm(
        -slopes.mean() / slopes.std(ddof=1) / 2
    )
    assert "Each person's rate (% per month)" in [axes.get_ylabel() for axes in plot(study, "data").axes]


@pytest.mark.parametrize("effect", [0.1, 0.5, 1.2])
def test_a_trials_size_is_that_of_the_noncentral_t(effect):
    assert people_per_arm(effect) == pytest.approx(TTestIndPower().solve_power(effect, power=0.8, alpha=0.05), abs=1.01)


def volume_effect(variables, logs, resamples=1999):
    people = np.arange(len(logs))
    drawn = Resamples.draw(len(logs), resamples, np.random.default_rng(0))
    return volume_test(variables, np.exp(logs), people, drawn, within=False)[0]


def test_a_clear_effect_in_few_people_has_a_small_p_and_p_agrees_with_the_interval():
    rng = np.random.default_rng(0)
    weeks = Variables(Variable("week", np.array([21, 22, 24, 25, 25, 26, 28, 29, 31, 32, 34.0]), ()))
    assert volume_effect(weeks, 0.13 * weeks.tested.values + 0.1 * rng.normal(size=11)).p <= 0.001
    for slope in np.linspace(0, 0.04, 40):
        found = volume_effect(weeks, slope * weeks.tested.values + 0.1 * rng.normal(size=11), 499)
        assert (found.p < 0.05) == (found.intervals.prod() > 0)


def test_sites_are_allowed_their_own_mean_and_a_noisy_one_counts_less():
    rng = np.random.default_rng(0)
    sites = Variable("site", np.arange(80) // 40, ("a", "b"))
    groups = Variable("group", (rng.random(80) < 0.3 + 0.4 * sites.values).astype(int), ("control", "patient"))
    errors = {None: [], "site": []}
    for _ in range(40):
        logs = 0.3 * sites.values + 0.05 * groups.values + rng.normal(size=80) * np.where(sites.values, 0.15, 0.03)
        for site, found in errors.items():
            found.append(np.log1p(volume_effect(Variables(groups, (sites,), site=site), logs, 99).percent / 100) - 0.05)
    assert abs(np.mean(errors["site"])) < 0.006 and np.std(errors["site"]) < 0.7 * np.std(errors[None])


@pytest.mark.parametrize(
    ("heading", "words"),
    [
        ("age", "per year of age"),
        ("Age (weeks)", "per week of Age"),
        ("age_months", "per month of age"),
        ("week", "per week"),
        ("years since the first visit", "per year"),
        ("dose [mg]", "per mg of dose"),
        ("score", "per unit increase in score"),
    ],
)
def test_a_slope_is_told_in_its_columns_unit(heading, words):
    assert Variable(heading, np.zeros(1), (), unit=unit_of(heading, {})).contrasts == [words]


def test_a_character_gets_a_font_that_has_it():
    # matplotlib's own STIX has this one, and its usual font lacks it.
    assert _family_with("é") == "DejaVu Sans" != _family_with("𝓐")
    assert FT2Font(findfont(_family_with("𝓐"))).get_char_index(ord("𝓐"))
