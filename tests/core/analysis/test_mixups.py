"""Studies whose answer must be right in sign and size, or else must not read good."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from shapes import DENT, bean, dented, head, named, on_side, write_study

from homolog.core import InputError, score_subject, study_cohort
from homolog.core.analysis.study import loading
from homolog.core.base.errors import Question
from homolog.core.geometry.surface import Surface
from homolog.core.geometry.transform import MIRROR, Similarity
from homolog.core.report.structure_wording import score_line
from homolog.core.report.study_wording import finding_lines
from homolog.core.viz.cohort_views import family

GROUPS = ["control", "AD"] * 8


def person(seed):
    return bean(seed, 3, bumps=0.004)


def eroded(surface, depth):
    return Surface(surface.vertices - depth * surface.vertex_normals, surface.faces)


def given(folder, surfaces, study=None, **columns):
    table = write_study(folder, surfaces, **columns)
    return study_cohort(table, corresponded=True, permutations=199, **{"group": "group"} | (study or {}))


@pytest.fixture(scope="module")
def atrophy(tmp_path_factory):
    surfaces = [eroded(person(seed), 0.8 * (seed % 2)) for seed in range(16)]
    return surfaces, given(tmp_path_factory.mktemp("atrophy"), surfaces, group=GROUPS)


def test_atrophy_reads_inward_with_its_true_volume(atrophy):
    surfaces, cohort = atrophy
    logs = np.log([surface.volume for surface in surfaces])
    assert cohort.finding.size_percent == pytest.approx(100 * np.expm1(logs[1::2].mean() - logs[::2].mean()), abs=0.01)
    assert np.quantile(cohort.finding.effect, [0, 0.5, 1]) == pytest.approx(-0.8, abs=0.3)
    assert cohort.verdict.level == "good"
    text = " ".join(finding_lines(cohort))
    assert "AD minus control" in text and "mm inward" in text and "and 0.0% outward" in text
    control, ill = (cohort.space.surface(modes.mean).volume for modes in family(cohort.single).parts.values())
    assert ill / control - 1 == pytest.approx(cohort.finding.size_percent / 100, abs=0.03)


def test_the_size_free_study_says_what_it_is(atrophy, tmp_path):
    cohort = given(tmp_path, atrophy[0], {"keep_size": False, "reference": "ad", "smoothing": 0}, group=GROUPS)
    assert cohort.finding.effect.min() < 0 < cohort.finding.effect.max()
    assert "size-free shape" in " ".join(finding_lines(cohort)) and cohort.finding.size_percent > 20


def test_a_subject_is_scored_against_the_controls_in_real_millimetres(atrophy):
    surfaces, cohort = atrophy
    (patient,) = named(eroded(person(99), 0.8))
    score = score_subject(cohort, patient)
    assert np.median(score.height) == pytest.approx(-0.8, abs=0.1) and score.z.max() < 0
    assert 'against the group "control" of "group" (8 people)' in score_line("new", score) and score.size_centile < 0.1
    logs = np.log([surface.volume for surface in surfaces[1::2]])
    t = (np.log(patient.surface.volume) - logs.mean()) / logs.std(ddof=1) / np.sqrt(1 + 1 / 8)
    assert score_subject(cohort, patient, against="AD").size_centile == pytest.approx(100 * stats.t.cdf(t, 7), abs=0.1)
    assert score_subject(cohort, patient, against="all").people == 16
    with pytest.raises(InputError, match="all, control, AD"):
        score_subject(cohort, patient, against="MCI")


def test_a_score_has_a_pairs_checks(atrophy):
    for surface, cause in ((Similarity(scale=0.1).move(person(99)), "millimetres"), (MIRROR.move(person(99)), "side")):
        verdict = score_subject(atrophy[1], named(surface)[0]).verdict
        assert verdict.level != "good" and cause in verdict.reason
    with pytest.raises(Question, match="right structure"):
        score_subject(
            replace(atrophy[1], structures=(replace(atrophy[1].single, side="left"),)),
            named(person(99), side="right")[0],
        )


@pytest.mark.parametrize("fault", ["wound inward", "cracked"])
def test_faulty_meshes_give_the_clean_result(atrophy, fault, tmp_path):
    surfaces, clean = atrophy
    faces = surfaces[0].faces
    faces = np.vstack([faces, faces[:1]])[:, ::-1] if fault == "wound inward" else np.delete(faces, [5, 300, 900], 0)
    cohort = given(tmp_path, [Surface(surface.vertices, faces) for surface in surfaces], group=GROUPS)
    assert cohort.finding.effect == pytest.approx(clean.finding.effect, abs=0.05)
    assert cohort.volumes == pytest.approx(clean.volumes, rel=1e-3)


def test_a_slope_is_per_unit_and_its_d_per_sd(tmp_path):
    ages = np.linspace(50, 90, 12)
    surfaces = [dented(person(seed), DENT, (age - 50) / 20, 6) for seed, age in enumerate(ages)]
    cohort = given(tmp_path, surfaces, {"group": None, "predictor": "age"}, age=ages)
    normal_displacements = cohort.measured()[:, DENT]
    line = stats.linregress(ages, normal_displacements)
    residual = np.std(normal_displacements - line.slope * ages, ddof=2)
    assert cohort.finding.effect[DENT] == pytest.approx(line.slope)
    assert cohort.finding.cohens_d[DENT] == pytest.approx(line.slope * ages.std(ddof=1) / residual)
    assert all(words in " ".join(finding_lines(cohort)) for words in ("per year of age", "per SD of age"))


@pytest.mark.parametrize("clue", ["surfaces", "column"])
def test_rescans_entered_as_subjects_are_noticed(clue, tmp_path):
    rng, who = np.random.default_rng(0), np.repeat(np.arange(8), 2)
    surfaces = [person(seed) for seed in (who if clue == "surfaces" else range(16))]
    surfaces = [eroded(surface, 0.005 * rng.normal(size=(642, 1))) for surface in surfaces]
    columns = {"group": who // 4, "Participant" if clue == "column" else "who": who}
    verdict = given(tmp_path, surfaces, **columns).verdict
    assert verdict.level == "unreliable" and "s0 and s1" in verdict.reason
    columns["group"] = np.arange(16) % 2
    assert given(tmp_path, surfaces, {"person": list(columns)[1]}, **columns).verdict.level == "good"


def with_heads(monkeypatch, head_of):
    """Meshes stand in for label volumes, which would be slow to make."""
    load_visit = loading.load_visit

    def with_head(file, options, progress):
        visit = load_visit(file, options, progress)
        return replace(visit, mesh=replace(visit.mesh, space="RAS", head=head_of(int(file.stem[1:]))))

    monkeypatch.setattr(loading, "load_visit", with_head)


def test_rescans_are_noticed_by_their_heads(monkeypatch, tmp_path):
    with_heads(monkeypatch, lambda row: head(row % 11, 17, noise=0.3 * (row // 11)))
    verdict = given(tmp_path, [on_side(person(seed), "left") for seed in range(12)], group=GROUPS[:12]).verdict
    assert verdict.level == "check" and "(s0 and s11)" in verdict.reason


def test_mixed_sides_are_asked_about_and_mirrored_only_on_request(monkeypatch, tmp_path):
    sides = ["left"] * 7 + ["right"] * 5
    with_heads(monkeypatch, lambda row: head(row, 17 if sides[row] == "left" else 53))
    surfaces = [on_side(person(seed), side) for seed, side in enumerate(sides)]
    with pytest.raises(Question, match="s7, s8, s9, s10, s11: the structure is right"):
        given(tmp_path, surfaces, group=sides)
    assert given(tmp_path, surfaces, {"mirror": False}, group=sides).verdict.level == "unreliable"
    cohort = given(tmp_path, surfaces, {"mirror": True}, group=sides)
    assert cohort.verdict.level == "good" and np.abs(cohort.finding.effect).max() < 0.6
    assert cohort.points[11] == pytest.approx(surfaces[11].vertices, abs=1e-4)


def test_unnamed_meshes_of_both_sides_spoil_a_test(tmp_path):
    surfaces = [on_side(person(seed), "left" if seed < 7 else "right") for seed in range(10)]
    cohort = study_cohort(write_study(tmp_path, surfaces, group=GROUPS[:10]), group="group", permutations=99)
    assert cohort.verdict.level == "unreliable" and "when mirrored: s7, s8, s9." in cohort.verdict.reason
    assert not cohort.single.mirrored.any()
