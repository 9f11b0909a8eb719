import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import pyvista as pv
from PIL import Image
from scipy.spatial.distance import pdist

from homolog.app.cli import main
from homolog.core import InputError, load, load_subject, match, people_space, plot, sample, save, study_cohort
from homolog.core.analysis.people import curved
from homolog.core.analysis.people.lasso import with_lasso_column
from homolog.core.analysis.people.marks import Marks
from homolog.core.analysis.people.planes import flat_plane
from homolog.core.analysis.study.described import Column
from homolog.core.base.progress import Progress
from homolog.core.clustering.indices import partition_indices
from homolog.core.viz import people_figure


@pytest.fixture(scope="module")
def space(cohort):
    return people_space(cohort)


def bare_marks(people, **columns):
    ids = tuple(map(str, range(len(people))))
    return Marks(ids, tuple(map(str, people)), np.zeros(len(ids)), np.zeros(len(ids), bool), columns, (), False)


def test_distances_between_marks_are_rms_millimetres_and_shares_are_of_their_variance(space, cohort):
    areas = cohort.space.mean.vertex_areas
    heights = cohort.space.normal_displacements(cohort.displacements) * np.sqrt(areas / areas.sum())
    assert pdist(space.scores) == pytest.approx(pdist(heights), abs=2e-3)
    variances = np.linalg.svd(heights - heights.mean(0))[1] ** 2
    assert space.share(0) == pytest.approx(variances[0] / variances.sum(), abs=1e-3)
    assert space.places.std(0, ddof=1) == pytest.approx([1, 1], abs=1e-3)


def test_the_shape_at_the_patients_place_has_their_dent_and_a_far_place_is_a_guess(space, cohort):
    places = space.to_frame().groupby("group")[["x", "y"]].mean()
    heights = {group: space.to_pyvista(place)["height"] for group, place in places.iterrows()}
    deepest = (heights["patient"] - heights["control"]).argmin()
    assert deepest == cohort.finding.effect.argmin() or cohort.finding.p_corrected[deepest] < 0.05
    assert not space.is_guess(space.places[0]) and space.is_guess((6, 6))


def test_a_new_subject_moves_no_one_and_a_known_one_lands_on_its_own_mark(space, study_table):
    placed = space.placing(load(study_table.with_name("3.ply")), "again")
    assert placed.places[:-1] == pytest.approx(space.places, abs=1e-5)
    assert placed.places[-1] == pytest.approx(space.places[3], abs=0.02) and placed.neighbours("again", 1) == ["003"]


def test_a_direction_of_noise_separates_nothing_though_its_fit_does_and_visits_are_held_out_together():
    rng = np.random.default_rng(0)
    held_out, fitted = [], []
    for _ in range(12):
        scores = rng.normal(size=(24, 30)).repeat(2, axis=0) + 0.01 * rng.normal(size=(48, 30))
        groups = np.arange(48) // 2 % 2.0
        marks = bare_marks(np.arange(48) // 2, group=Column(groups, ("a", "b")))
        plane = flat_plane(["group"], marks, scores, np.ones(30))
        held_out.append(plane.axes[0].auc)
        places = plane.place_of(scores)[:, 0]
        fitted.append(np.mean(places[groups == 1, None] > places[groups == 0]))
    assert 0.38 < np.mean(held_out) < 0.6 and np.mean(fitted) > 0.9


def test_a_real_direction_is_found_and_a_wrong_name_is_answered_with_the_right_ones(space):
    assert space.on_axes("Group").axes == ("group=patient", "mode 2") and space.on_axes("group").plane.axes[0].auc == 1
    with pytest.raises(InputError, match=r"mode 1.*group=patient"):
        space.on_axes("weight")
    with pytest.raises(InputError, match="needs 20 people"):
        space.on_axes("curved")


@pytest.mark.parametrize("gap", [0, 8])
def test_the_curved_map_finds_planted_kinds_and_none_in_one_population(gap, monkeypatch):
    monkeypatch.setattr(curved, "CHAINS", 1)
    truth = np.arange(40) % 2
    scores = np.random.default_rng(0).normal(size=(40, 8)) * 0.7 ** np.arange(8)
    scores[:, 0] += gap * (truth - 0.5)
    plane = curved.curved_plane(scores, np.arange(40), Progress())
    assert plane.kinds.found == bool(gap)
    if gap:
        assert partition_indices(truth, plane.kinds.labels)["adjusted Rand"] == 1
        assert plane.kinds.shared_with(0)[truth == 0].mean() > 0.8 > 0.2 > plane.kinds.shared_with(0)[truth == 1].mean()
    rebuilt = np.array([plane.scores_at(place) for place in plane.place_of(scores)])
    assert np.var(scores - rebuilt) < 0.35 * np.var(scores)


def test_structures_go_together_over_the_atlas_and_one_who_lacks_one_is_still_placed(brain_study, brain_table):
    both = people_space(brain_study)
    assert len(both.structures) == 2 and both.population is not None
    assert "head" in people_space(brain_study, structures="left hippocampus").moves(0)[0].name
    visit = load_subject([brain_table.with_name("s1.nii")], scheme="sample").visits[0]
    assert both.placing(visit, "new").neighbours("new", 1) == ["s1"]
    left, right = both.marks.structures
    lacking = replace(right, rows=right.rows[1:], points=right.points[1:], drawn=right.drawn[1:])
    fewer = type(both).of(replace(both.marks, structures=(left, lacking)), keep_size=True)
    assert np.sign(fewer.places[0, 0] * fewer.places[2, 0]) == np.sign(both.places[0, 0] * both.places[2, 0])


def test_a_match_lies_on_the_atlass_modes_in_the_order_of_its_sizes_or_else_on_its_own(trio, pair):
    shapes = sample()[:2]
    space = people_space(match(shapes, chains=1, samples=1, warm_up=1))
    assert space.marks.on_atlas and space.population[1] == pytest.approx(np.eye(2), abs=0.02)
    assert (space.places[0, 0] > space.places[1, 0]) == (shapes[0].millilitres > shapes[1].millilitres)
    assert people_space(trio).population is None and len(people_space(trio).draws()) == 3 * 8
    with pytest.raises(InputError, match="two shapes have no modes"):
        people_space(pair)


def test_a_test_of_those_who_were_lassoed_is_circular(space, cohort):
    marked, with_column, heading = with_lasso_column(cohort, space, space.places[:, 0] > 0)
    assert heading in with_column.to_frame() and not any(heading in axis for axis in with_column.offered_axes)
    verdict = study_cohort(marked, group=heading, clusters=None, permutations=99).verdict
    assert verdict.level == "unreliable" and "circular" in verdict.reason


def test_the_command_gives_what_python_gives(space, cohort, study_table, tmp_path, monkeypatch):
    monkeypatch.setattr(people_figure, "FRAMES", 2)
    save(cohort, saved := tmp_path / "study.homolog")
    outputs = "--export", tmp_path / "out", "--figure", tmp_path / "a.svg", "--animation", tmp_path / "a.gif"
    asked = "--at", "-1,0.5", "--at", "9,0", "--place", study_table.with_name("3.ply")
    assert main(["people", str(saved), *map(str, (*outputs, *asked))]) == 0
    places = pd.read_csv(tmp_path / "out/places.csv")
    assert places[["x", "y"]].to_numpy()[:-1] == pytest.approx(space.places, abs=1e-4) and places["added"].iloc[-1]
    assert pv.read(tmp_path / "out/at_1.vtp").points == pytest.approx(space.to_pyvista((-1, 0.5)).points, abs=1e-3)
    assert [at["guess"] for at in json.loads((tmp_path / "out/summary.json").read_text())["at"]] == [False, True]
    with Image.open(tmp_path / "a.gif") as animation:
        assert animation.n_frames == 2 and "of the variance" in (tmp_path / "a.svg").read_text()
    with pytest.raises(InputError, match="Choose from group"):
        plot(space, "weight")


def test_arviz_gets_draws_round_the_matches_the_displacements_and_the_parts():
    result = match(sample()[:2], chains=2, samples=6, warm_up=4)
    draws = result.to_arviz()
    other = draws.where(draws["shape_name"] == result.shapes[1].name, drop=True)[["match", "displacement"]]
    other = other.isel(input=0, part=0, missing_dims="ignore")
    arrays = result.arrays(1)
    vertices = other["vertex"].to_numpy()
    gaps = np.linalg.norm(other["match"].to_numpy() - arrays["match"][vertices], axis=-1)
    assert 0.75 < np.mean(gaps < arrays["match_radius"][vertices]) < 1
    assert np.corrcoef(other["displacement"].mean(["chain", "draw"]), arrays["change"][vertices])[0, 1] > 0.9
    tails = draws["part_volume"].sel(part="tail")
    assert tails.mean(["chain", "draw"]).to_numpy() == pytest.approx(result.part_volumes["tail"]) and tails.std() > 0
