import json
import shutil
from dataclasses import replace

import brains
import nibabel as nib
import numpy as np
import pandas as pd
import pytest
import pyvista as pv
from scipy import ndimage, stats
from scipy.spatial.transform import Rotation

from homolog.app.cli import main
from homolog.core import (
    BrainCohort,
    Cohort,
    InputError,
    examine_patient,
    export_cohort,
    load,
    open_project,
    save,
    score_subject,
    segment,
    study_cohort,
)
from homolog.core.analysis.study import loading, template_matches
from homolog.core.anatomy.head_size import head_millilitres
from homolog.core.anatomy.labelling import Labelling, Structure
from homolog.core.anatomy.structure_names import structures_named
from homolog.core.anatomy.upright import upright_pose
from homolog.core.base.errors import Question
from homolog.core.base.verdict import Check
from homolog.core.geometry.transform import Similarity
from homolog.core.geometry.volume import Volume
from homolog.core.io.sample import donor
from homolog.core.report import study_wording
from homolog.core.viz.cohort_views import map_colouring


@pytest.fixture
def no_matching(monkeypatch):
    monkeypatch.setattr(template_matches, "_match", None)
    monkeypatch.setattr(loading, "load_visit", None)


def counted_volumes(table, label):
    people = pd.read_csv(table).iloc[: brains.STUDIED]
    counts = [(brains.voxels_of(table.with_name(file)) == label).sum() for file in people["file"]]
    return people.assign(log=np.log(counts))


def test_the_planted_dent_is_the_finding_with_its_named_place_and_world_position(brain_study):
    assert [structure.name.text for structure in brain_study.findings] == ["left hippocampus"]
    cluster = brain_study["left hippocampus"].significant[0]
    assert cluster.place.startswith("head") and cluster.low < cluster.effect < cluster.high < 0 and cluster.t < -5
    assert np.linalg.norm([cluster.x, cluster.y, cluster.z] - brains.dent_centre()) < 7
    assert study_wording.finding_lines(brain_study)[0] == "An effect of group in the left hippocampus."


def test_a_volumes_effect_and_interval_are_welchs_on_counted_voxels(brain_study, brain_table):
    logs = counted_volumes(brain_table, 40).groupby("group")["log"]
    welch = stats.ttest_ind(logs.get_group("patient"), logs.get_group("control"), equal_var=False)
    row = brain_study.to_frame().set_index("label").loc[40]
    assert row["volume_t"] == pytest.approx(welch.statistic)
    assert row["volume_percent"] == pytest.approx(100 * np.expm1(logs.mean()["patient"] - logs.mean()["control"]))
    expected = 100 * np.expm1(welch.confidence_interval())
    assert [row["volume_low"], row["volume_high"]] == pytest.approx(expected, abs=0.15 * np.ptp(expected))
    assert row["volume_p_corrected"] >= row["volume_p"]


def test_a_file_with_its_sides_swapped_comes_first_and_is_in_no_test(brain_study):
    name, row = next(iter(brain_study.inclusions.items()))
    assert name == "swapped" and {inclusion.state for inclusion in row} == {"left out"} and name not in brain_study.ids
    assert "left hippocampus lies on the right" in brain_study.verdict.reason


def test_a_saved_study_answers_a_new_question_without_files_or_matches(brain_study, tmp_path, no_matching):
    save(brain_study, saved := tmp_path / "a.homolog")
    assert b"patients_of_jones" not in saved.read_bytes() and b".nii" not in saved.read_bytes()
    options = "--predictor", "age", "--covariate", "sex", "--exclude", "s3", "--measure", "thickness"
    assert main(["cohort", str(saved), *options, "--save", str(tmp_path / "b.homolog")]) == 0
    again = open_project(tmp_path / "b.homolog")
    assert again.most_complete.contrast == "per year of age" and "s3" not in again.ids and len(again.ids) == 11
    assert np.array_equal(again["left hippocampus"].points[3], brain_study["left hippocampus"].points[4])
    for options, cause in (({"exclude": ["nobody"]}, "no subject has"), ({"structures": "putamen"}, "changes the")):
        with pytest.raises(InputError, match=cause):
            study_cohort(again, **options)


def test_no_map_depends_on_the_seed(brain_study, brain_table):
    other = study_cohort(
        brain_table, structures="hippocampus", scheme="sample", group="group", permutations=999, seed=5
    )
    for one, two in zip(brain_study.structures, other.structures, strict=True):
        assert np.array_equal(one.maps["t"], two.maps["t"])
        assert one.p == pytest.approx(two.p, abs=0.07)


def test_group_by_side_tests_each_persons_asymmetry(brain_study, brain_table, no_matching):
    found = study_cohort(brain_study, formula="group * side")
    left, right = (counted_volumes(brain_table, label) for label in (40, 81))
    ratios = (left["log"] - right["log"]).groupby(left["group"])
    welch = stats.ttest_ind(ratios.get_group("patient"), ratios.get_group("control"), equal_var=False)
    (tested,) = found.tested
    assert tested.contrast == "patient minus control, left minus right"
    assert tested.finding.volume.t[0] == pytest.approx(welch.statistic)
    assert tested.significant[0].effect < 0 and tested.significant[0].place.startswith("head")


def test_an_unreliable_match_leaves_one_structures_map_and_its_pair(brain_study, tmp_path, no_matching):
    left, right = brain_study.structures
    checks = ((Check("strain", 1, (0, 0), "Poor."),), *left.checks[1:])
    faulty = replace(brain_study, structures=(replace(left, checks=checks), right))
    found = study_cohort(faulty)
    rows = found.to_frame()
    assert (list(rows["subjects_in_maps"]), list(rows["subjects_in_volumes"])) == ([11, 12], [12, 12])
    assert rows["volume_t"][0] == pytest.approx(brain_study.to_frame()["volume_t"][0])
    assert [(loss.group, loss.maps, loss.volumes) for loss in found.losses] == [("control", 3, 2), ("patient", 0, 0)]
    by_side = study_cohort(faulty, formula="group * side", covariates="age")
    assert by_side.most_complete.finding.units == 11 and by_side.most_complete.variables.rate_covariates == (("age",),)
    export_cohort(by_side, tmp_path)


def test_the_export_has_tidy_tables_whose_first_columns_do_not_depend_on_the_question(brain_study, tmp_path):
    export_cohort(brain_study, tmp_path / "a")
    export_cohort(study_cohort(brain_study, predictor="age"), tmp_path / "b")
    for name in ("structures", "subjects", "vertices", "clusters", "roc"):
        first, second = (pd.read_csv(tmp_path / folder / f"{name}.csv") for folder in "ab")
        assert list(first)[:17] == list(second)[:17] and all(map(str.isidentifier, first))
    vertices = pd.read_csv(tmp_path / "a/vertices.csv").query("side == 'left' and p_corrected < 0.05")
    row = pd.read_csv(tmp_path / "a/structures.csv").iloc[0]
    assert vertices["area_mm2"].sum() == pytest.approx(row["significant_mm2"], rel=1e-4)
    assert pv.read(tmp_path / "a/left_hippocampus.vtp")["p_corrected"].min() == pytest.approx(row["map_p_corrected"])
    summary = json.loads((tmp_path / "a/summary.json").read_text())
    assert summary["classification"]["surface"]["auc"] > 0.9 and "swapped" in summary["left_out"]
    assert any(entry.startswith("Smith SM") for entry in summary["references"])


def test_another_site_shares_the_vertices_of_an_exported_template(brain_study, brain_table, cohort, tmp_path):
    export_cohort(brain_study, tmp_path)
    template = open_project(tmp_path / "template.homolog")
    options = {"scheme": "sample", "exclude": [f"s{number}" for number in range(7)]}
    site = study_cohort(brain_table, structures="left hippocampus", template=template, **options)
    assert np.array_equal(site["left hippocampus"].points, brain_study["left hippocampus"].points[7:])
    with pytest.raises(InputError, match="this study is of left putamen"):
        study_cohort(brain_table, structures="putamen", template=template, **options)
    with pytest.raises(InputError, match="template"):
        study_cohort(brain_table, structures="hippocampus", template=cohort, **options)


def test_head_size_is_refused_where_the_labels_cover_no_head(brain_table):
    with pytest.raises(InputError, match=r"for s0.*no labels cover the brain"):
        study_cohort(brain_table, structures="hippocampus", scheme="sample", group="group", covariates=["head_size"])


def test_a_group_whose_heads_are_a_third_larger_is_in_another_space_unless_the_others_are_children(brain_table):
    people = pd.read_csv(brain_table).iloc[:8]
    images = [nib.load(brain_table.with_name(file)) for file in people["file"]]
    larger = np.diag([1.1, 1.1, 1.1, 1])
    people["file"] = [
        nib.Nifti1Image(image.dataobj, larger @ image.affine) if group == "patient" else image
        for image, group in zip(images, people["group"], strict=True)
    ]
    options = {"structures": "left amygdala", "scheme": "sample", "group": "group", "permutations": 99}
    for ages, doubted in ((people["age"], True), ([2, 6] * 4, False)):
        study = study_cohort(people[["id", "file", "group"]].assign(age=ages), **options)
        failed = [check for check in study.study_checks if check.code == "head_size" and check.level != "good"]
        # These few heads also differ by chance.
        assert [check.value for check in failed] == ([pytest.approx(1.1**3, rel=0.1)] if doubted else [])


def test_head_size_is_the_hull_of_a_whole_brain_with_or_without_its_hollows():
    radii = np.linalg.norm(np.indices((80, 80, 80)) - 39.5, axis=0)
    for voxels in (radii < 35, (radii < 35) & (radii > 25)):
        measured = head_millilitres(Labelling((Volume(voxels.astype(np.uint8), np.diag([2.0, 2, 2, 1])),)))
        assert measured == pytest.approx(4 / 3 * np.pi * 7**3, rel=0.03)
    assert np.isnan(
        head_millilitres(Labelling((Volume((radii < 35)[:, :, 25:].astype(np.uint8), np.diag([2.0, 2, 2, 1])),)))
    )


def test_a_tilted_head_is_set_upright():
    visit, tilt = donor("10021"), Similarity(Rotation.from_rotvec([0.9, 0.2, 0]).as_matrix())
    affine = np.eye(4)
    affine[:3, :3] = tilt.rotation
    layer = visit.labelling.volume
    tilted = Labelling((Volume(layer.voxels, affine @ layer.affine),), visit.labelling.names)
    assert upright_pose(tilted).after(tilt).degrees_from(upright_pose(visit.labelling)) < 0.1


def test_the_command_draws_the_figure_with_lateral_and_medial_views(brain_study, tmp_path):
    save(brain_study, saved := tmp_path / "a.homolog")
    shutil.copy(saved, tmp_path / "kept")
    assert main(["cohort", str(saved), "--permutations", "199", "--figure", str(tmp_path / "a.svg")]) == 0
    assert all(words in (tmp_path / "a.svg").read_text() for words in ("Left, lateral", "Right, medial", "hippocampus"))
    assert main(["cohort", str(saved), "--save", str(saved), "--overwrite"]) == 2
    assert saved.read_bytes() == (tmp_path / "kept").read_bytes()


@pytest.mark.parametrize(("spoilt", "level"), [(1, "check"), (2, "unreliable")])
def test_a_study_is_unreliable_only_if_every_structure_is(brain_study, no_matching, spoilt, level):
    poor = ((Check("strain", 1, (0, 0), "Poor."),),) * 4
    structures = [replace(sound, checks=(*poor, *sound.checks[4:])) for sound in brain_study.structures[:spoilt]]
    found = study_cohort(replace(brain_study, structures=(*structures, *brain_study.structures[spoilt:])))
    assert found.verdict.level == level and not found.findings


def test_each_contrast_has_its_own_rows_and_an_unreliable_study_marks_nothing(brain_study, tmp_path):
    export_cohort(by_site := study_cohort(brain_study, formula="site"), tmp_path)
    vertices = pd.read_csv(tmp_path / "vertices.csv").query("side == 'left'").groupby("contrast")["effect"]
    assert list(vertices.groups) == ["dominant, 50% minus a", "nan b minus a"]
    assert np.array([effects for _, effects in vertices]) == pytest.approx(
        by_site["left hippocampus"].finding.effects, rel=1e-4
    )
    cohort = brain_study.structures[0]
    spoilt = replace(cohort, study_checks=(Check("repeats", 1, (0, 0), "One person."),))
    assert map_colouring([cohort], "effect").patches[0].any() and not map_colouring([spoilt], "effect").patches[0].any()


def test_a_label_and_its_name_give_one_study_which_serves_as_norms(brain_table, tmp_path):
    options = {"scheme": "sample", "group": "group", "permutations": 199, "exclude": "swapped"}
    by_label = study_cohort(brain_table, label=40, **options)
    by_name = study_cohort(brain_table, structures="left hippocampus", **options)
    assert type(by_label) is type(by_name) is Cohort is BrainCohort
    assert np.array_equal(by_label.points, by_name.points)
    assert by_label.to_frame("structures").equals(by_name.to_frame())
    assert by_label.finding.p_value == by_name.finding.p_value < 0.05
    names = [{path.name for path in export_cohort(study, tmp_path / str(id(study)))} for study in (by_label, by_name)]
    assert {"mean.vtp", "curves.csv", "structures.csv", "s0_local.particles"} <= names[0]
    assert {"left_hippocampus.vtp", "curves.csv", "left_hippocampus_s0_local.particles"} <= names[1]
    save(by_label, tmp_path / "a.homolog")
    asked = {"scheme": brains.scheme(tmp_path), "against": "all", "values": {"age": 60, "sex": "F"}}
    patients = [
        examine_patient([brain_table.with_name("s0.nii")], norms=norms, **asked)
        for norms in (open_project(tmp_path / "a.homolog"), by_name)
    ]
    first, second = (patient["left hippocampus"].normative for patient in patients)
    assert (first.people, first.centile, first.shape_p) == (12, second.centile, second.shape_p)


def test_a_study_of_unnamed_meshes_is_no_norms(cohort, brain_files, brain_scheme):
    with pytest.raises(InputError, match="none of the 16"):
        examine_patient(brain_files[:1], scheme=brain_scheme, norms=cohort)


def test_one_of_several_structures_is_scored_by_its_name_or_by_the_inputs(brain_study, brain_table, tmp_path, capsys):
    file = brain_table.with_name("s1.nii")
    shape = load(file, 40, scheme="sample")
    score = score_subject(brain_study, shape)
    assert np.array_equal(score.z, score_subject(brain_study["left hippocampus"], shape).z) and score.z.min() < -4
    save(brain_study, saved := tmp_path / "a.homolog")
    assert main(["score", str(saved), str(file)]) == 2 and "--structure" in capsys.readouterr().err
    out = tmp_path / "z.vtp"
    assert main(["score", str(saved), str(file), "--structure", "left hippocampus", "--out", str(out)]) == 0
    assert pv.read(out)["z"] == pytest.approx(score.z, abs=1e-4)
    with pytest.raises(InputError, match="2 structures"):
        _ = brain_study.points


def test_one_of_several_structures_is_the_prior_of_a_segmentation(brain_study, tmp_path):
    truth = brains.head().voxels == 81
    image = nib.Nifti1Image(ndimage.gaussian_filter(truth.astype(np.float32), 0.7).clip(0, 1), brains.head().affine)
    with pytest.raises(Question) as asked:
        segment(image, brain_study)
    assert asked.value.option == "structure"
    save(brain_study, saved := tmp_path / "a.homolog")
    for name, options in (("map", ["--structure", "right hippocampus"]), ("Right_Hippocampus", [])):
        nib.save(image, path := tmp_path / f"{name}.nii")
        out = tmp_path / f"{name}_mended.nii"
        assert main(["segment", str(path), "--prior", str(saved), "--out", str(out), *options]) == 0
        mended = brains.voxels_of(out) > 0
        assert 2 * (mended & truth).sum() / (mended.sum() + truth.sum()) > 0.9


def test_any_named_label_joins_one_family_and_gets_a_safe_file(brain_table, tmp_path):
    names = {40: "../My: Thing? (left)", 81: "../My: Thing? (right)", 35: "Brain-Stem", 76: "a/b"}
    options = {"scheme": brains.scheme(tmp_path, names), "group": "group", "permutations": 199}
    people = pd.read_csv(brain_table).iloc[:8]
    people["file"] = [brain_table.with_name(file) for file in people["file"]]
    study = study_cohort(people[["id", "file", "group"]], structures="left my thing, brainstem, a/b", **options)
    rows = study.to_frame()
    assert list(rows["structure"]) == ["brainstem", "A/b", "my thing"] and list(rows["label"]) == [35, 76, 40]
    assert (rows["volume_p_corrected"] >= rows["volume_p"]).all() and study["my thing"].finding.effect.min() < -1
    save(study, tmp_path / "a.homolog")
    paths = export_cohort(open_project(tmp_path / "a.homolog"), tmp_path / "out")
    assert {path.name for path in paths if path.suffix == ".vtp"} == {"brainstem.vtp", "a_b.vtp", "left_my_thing.vtp"}
    assert main(["report", str(tmp_path / "a.homolog"), str(tmp_path / "a.pdf")]) == 0
    with pytest.raises(InputError, match="Choose all, or from Brain-Stem, "):
        study_cohort(people[["id", "file", "group"]], structures="brainstam", **options)


@pytest.mark.parametrize(
    ("asked", "meant"),
    [
        ("temporal horns", ["left temporal horn", "right temporal horn"]),
        ("Left-Inf-Lat-Vent, third ventricle, brain stem", ["left temporal horn", "third ventricle", "brainstem"]),
        ("precuneus, left precuneus", ["left precuneus", "right precuneus"]),
        ("right cerebellar cortex, L1", ["L1", "right cerebellar cortex"]),
        ("cuneus", []),
    ],
)
def test_a_name_means_the_labels_that_the_files_have(asked, meant):
    offered = (
        "3rd-Ventricle",
        "Brain-Stem",
        "ctx-lh-precuneus",
        "ctx-rh-precuneus",
        "Right-Cerebellum-Cortex",
        "L1",
        "R1",
    )
    structures = structures_named([asked], offered)
    assert [name.text for name in structures] == meant and len(structures_named(["all"], offered)) == 16
    assert all(
        sum(structure_name.is_name_of(Structure(0, 1, name, 9, 1)) for name in offered) <= 1
        for structure_name in structures
    )


def test_a_negative_headline_says_what_it_could_have_found(brain_study, brain_table):
    study = study_cohort(brain_study["right hippocampus"], permutations=499)
    logs = counted_volumes(brain_table, 81).groupby("group")["log"]
    error = np.sqrt((logs.var() / logs.count()).sum())
    (percent,) = study.detectable_percents.values()
    critical = stats.t.isf(0.05 / 4, 10)
    assert stats.nct.sf(critical, 10, np.log1p(percent / 100) / error) == pytest.approx(0.9, abs=0.02)
    assert not study.findings and f"about {percent:.2g}%" in study_wording.headline(study)


def test_a_structure_taken_out_of_its_study_still_names_the_family_that_corrected_it(brain_study, tmp_path):
    save(brain_study["left hippocampus"], tmp_path / "one.homolog")
    taken = open_project(tmp_path / "one.homolog")
    assert "volumes and maps of 2 structures" in " ".join(study_wording.basis_lines(taken))
    assert taken.detectable_percents == {"left hippocampus": brain_study.detectable_percents["left hippocampus"]}
