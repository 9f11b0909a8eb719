import csv
import json

import numpy as np
import pytest
import pyvista as pv
from caches import without_cached
from shapes import DENT, bean, dented, named, polydata, turned

from homolog.app.cli import main
from homolog.core import InputError, export_cohort, save, score_subject, study_cohort
from homolog.core.analysis.study import template_matches
from homolog.core.analysis.study.settings import Study
from homolog.core.analysis.study.subjects import read_subjects


def test_a_dent_is_found_where_it_is_and_the_bad_file_is_reported(cohort):
    finding = cohort.finding
    assert finding.p_value < 0.02
    by_maximum = study_cohort(cohort, correction="maximum", smoothing=0).finding
    assert 0.01 < np.mean(by_maximum.p_corrected < 0.05) < 0.15 and np.mean(finding.p_corrected < 0.05) < 0.4
    deepest = finding.effect.argmin()
    assert finding.effect[deepest] == pytest.approx(-2, abs=0.5)
    assert finding.cohens_d[deepest] < -5 and finding.holds[deepest] > 0.7
    assert np.linalg.norm(cohort.points[0, deepest] - turned(bean(0, 3), 0).vertices[DENT]) < 5
    assert cohort.ids[7] == "007"
    assert list(cohort.left_out) == ["=cut"] and "cut short" in cohort.left_out["=cut"]
    assert len(set(zip(cohort.clusters.labels, cohort.variables.tested.values, strict=True))) == 2


def test_cached_matches_are_reused_whatever_the_order_of_the_table(cohort, study_table, monkeypatch):
    header, *rows = study_table.read_text().splitlines()
    (reordered := study_table.with_name("reordered.csv")).write_text("\n".join([header, *rows[::-1]]))
    monkeypatch.setattr(template_matches, "_match", None)
    assert np.array_equal(study_cohort(reordered, predictor="age", permutations=99).points, cohort.points[::-1])


def test_a_failed_match_costs_only_its_subject_and_is_tried_again(cohort, study_table, monkeypatch):
    without_cached(cohort, 1)
    with monkeypatch.context() as patch:
        patch.setattr(template_matches.BareSurface, "member", lambda *_: 1 / 0)
        partly = study_cohort(study_table)
    assert len(partly.ids) == 9 and "the match failed" in " ".join(partly.left_out.values())
    assert np.array_equal(study_cohort(study_table).points, cohort.points)


def test_a_saved_cohort_exports_the_same_files_for_r_and_shapeworks(cohort, tmp_path):
    save(cohort, tmp_path / "a.homolog")
    assert main(["export", str(tmp_path / "a.homolog"), str(tmp_path / "again")]) == 0
    for path in export_cohort(cohort, folder := tmp_path / "out"):
        assert path.read_bytes() == (tmp_path / "again" / path.relative_to(folder)).read_bytes()
        assert b"patients_of_smith" not in path.read_bytes()
    summary = json.loads((folder / "summary.json").read_text())
    assert summary["p_value"] == cohort.finding.p_value and summary["contrast"] == "patient minus control"
    assert np.array_equal(pv.read(folder / "mean.vtp")["p_corrected"], cohort.finding.p_corrected)
    assert [row["id"] for row in csv.DictReader((folder / "subjects.csv").read_text().splitlines())] == list(cohort.ids)
    assert np.loadtxt(folder / "particles" / "007_local.particles") == pytest.approx(cohort.points[7], abs=1e-3)


def test_a_new_subject_is_scored_against_its_age(tmp_path):
    def aged(number, age):
        return dented(bean(number, 3, bumps=0.003), DENT, (age - 50) / 15, 6)

    ages = np.linspace(50, 90, 20)
    for number, age in enumerate(ages):
        polydata(aged(number, age)).save(tmp_path / f"{number}.ply")
    (tmp_path / "a.tsv").write_text(
        "participant_id\tage\n" + "".join(f"{number}\t{age}\n" for number, age in enumerate(ages))
    )
    norms = study_cohort(tmp_path / "a.tsv", files="{id}.ply", covariates=("age",), corresponded=True)
    (shape,) = named(aged(99, 88))
    usual, early = (score_subject(norms, shape, {"Age": age}) for age in (88, 52))
    peers = [score_subject(norms, *named(aged(number, 88)), {"age": 88}).centile for number in range(100, 120)]
    assert 20 < np.mean(peers) < 80 and early.centile > 95 and abs(usual.z[DENT]) < 3
    assert early.z[DENT] < -5 and early.height[DENT] == pytest.approx(-2.4, abs=0.4)
    assert score_subject(norms, shape, {"age": 20}).verdict.level == "check"
    with pytest.raises(InputError, match="`values`"):
        score_subject(norms, shape)


def test_the_command_line_runs_a_study_and_scores_a_subject(cohort, study_table, tmp_path, capsys):
    saved = str(tmp_path / "a.homolog")
    assert (
        main(
            ["cohort", str(study_table), "--group", "Group", "--covariate", "age", "--exclude", "003", "--save", saved]
        )
        == 0
    )
    said = capsys.readouterr().out
    assert all(words in said for words in ("control: 5, patient: 4", "for age (linear)", "request: 003", "=cut ("))
    assert (
        main(
            ["score", saved, str(study_table.with_name("3.ply")), "--value", "age=60", "--out", str(tmp_path / "z.vtp")]
        )
        == 0
    )
    assert pv.read(tmp_path / "z.vtp")["z"].min() < -3
    assert '"control" of "group" (5 people)' in capsys.readouterr().out


def test_everything_wrong_with_a_table_is_listed_at_once(tmp_path):
    rows = [
        "1;a;control;50",
        "1;a;control;",
        "3;gone;Control;52",
        "4;a;patient;old",
        *(f"{n};a;patient;6{n},5" for n in range(5, 9)),
        "9;a;patinet;n/a",
    ]
    (tmp_path / "a").touch()
    (tmp_path / "a.csv").write_text("\n".join(["Our study", "ID;File;Group;Age", *rows]))
    with pytest.raises(InputError) as raised:
        read_subjects(tmp_path / "a.csv", Study(group="group", covariates=("age", "site")))
    wanted = [
        '"1" is on 2 rows',
        'line 5: there is no file "gone"',
        'line 4: "Age" is empty',
        'line 11: "Age" is empty',
        '"old"',
    ]
    wanted += ['"Control" (1) and "control" (2)', '"patient" (5) and "patinet" (1)', 'no column "site"']
    assert [words for words in wanted if words not in str(raised.value)] == []


def test_a_confounded_design_is_refused(tmp_path):
    (tmp_path / "a").touch()
    (tmp_path / "a.csv").write_text("id,file,group,site\n" + "".join(f"{n},a,g{n % 2},{n % 4}\n" for n in range(12)))
    with pytest.raises(InputError, match='confounded with "site"'):
        read_subjects(tmp_path / "a.csv", Study(group="group", categorical=("site",)))
