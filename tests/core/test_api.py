"""The Python API, as a pipeline uses it."""

import inspect
import logging
import pickle
import re
from dataclasses import FrozenInstanceError, replace
from importlib.metadata import version
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from shapes import bean, bent, blob_labels, named, polydata, write_nifti

import homolog.core as hl
from homolog.core.analysis.matching import run
from homolog.core.analysis.matching.settings import Settings
from homolog.core.analysis.study.settings import Study
from homolog.core.base.options import options_of
from homolog.core.clustering.settings import ClusteringSettings
from homolog.core.io.options import ReadOptions
from homolog.core.io.sheets import sheet_of_frame
from homolog.core.registration.settings import RegistrationSettings

FUNCTIONS = [name for name in hl.__all__ if inspect.isfunction(getattr(hl, name))]


@pytest.fixture(params=["trio", "cohort", "correspondence", "clustering", "change", "assessment", "shape"])
def result(request, trio):
    if request.param in ("trio", "cohort"):
        return request.getfixturevalue(request.param)
    return trio.shapes[0] if request.param == "shape" else getattr(trio, request.param)


def test_the_version_is_the_packages():
    assert hl.__version__ == version("homolog")


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_keyword_is_explicit_typed_and_documented(name):
    function = getattr(hl, name)
    for keyword in inspect.signature(function).parameters.values():
        assert keyword.kind not in (keyword.VAR_KEYWORD, keyword.VAR_POSITIONAL)
        assert keyword.annotation is not keyword.empty
        assert re.search(rf"^ +{keyword.name} : ", function.__doc__, re.M), keyword.name


def test_the_manual_names_the_whole_api():
    page = (Path(__file__).parents[2] / "docs/python.md").read_text("utf-8")
    assert [name for name in hl.__all__ if not re.search(rf"`{name}\b", page)] == []


@pytest.mark.parametrize(
    ("function", "settings"),
    [
        (hl.match, Settings),
        (hl.register, RegistrationSettings),
        (hl.cluster, ClusteringSettings),
        (hl.study_cohort, Study),
        (hl.load, ReadOptions),
    ],
)
def test_every_option_is_a_keyword(function, settings):
    assert set(options_of(settings)) <= set(inspect.signature(function).parameters)


def test_objects_give_the_shapes_that_their_files_give(tmp_path):
    path = write_nifti(tmp_path / "a.nii", blob_labels(), np.diag([-1.0, 1.2, 2, 1]))
    image = nib.Nifti1Image(blob_labels(), np.diag([-1.0, 1.2, 2, 1]))
    for source in (image, nib.load(path)):
        assert hl.load(source, 17).surface.vertices == pytest.approx(hl.load(path, 17).surface.vertices)
    surface = bean(0, 3)
    for source in (polydata(surface), (surface.vertices, surface.faces)):
        assert np.array_equal(hl.load(source).surface.vertices, surface.vertices)
    table = hl.load(pd.DataFrame({"a": np.arange(20.0), "b": np.arange(20.0) ** 2}))
    assert table.columns == ("a", "b")


def test_a_callers_arrays_stay_their_own():
    vertices = np.array(bean(0, 3).vertices)
    shape = hl.load((vertices, bean(0, 3).faces))
    vertices[:] = 0
    assert shape.surface.volume == pytest.approx(bean(0, 3).volume)


def test_meshes_and_frames_come_out(trio, cohort):
    arrays = trio.arrays(1)
    mesh = trio.to_pyvista(1)
    assert mesh.points == pytest.approx(trio.shapes[1].surface.vertices)
    assert mesh["match_radius"] == pytest.approx(arrays["match_radius"])
    assert trio.to_frame(1)[["match_x", "match_y", "match_z"]].to_numpy() == pytest.approx(arrays["match"])
    assert set(trio.change.to_frame()["shape"]) == {1, 2}
    assert cohort.to_pyvista()["effect"] == pytest.approx(cohort.finding.effect)
    assert list(cohort.to_frame()["id"]) == list(cohort.ids)


def test_a_frame_of_meshes_gives_the_study_that_its_table_gives(study_table):
    frame = pd.read_csv(study_table, dtype={"id": str})[:10]
    frame["file"] = [str(study_table.with_name(name)) for name in frame["file"]]
    options = {"group": "group", "covariates": "age", "corresponded": True, "permutations": 99}
    from_paths = hl.study_cohort(frame, **options)
    frame["file"] = pd.Series(
        [(surface.vertices, surface.faces) for surface in (hl.load(path).surface for path in frame["file"])]
    )
    from_meshes = hl.study_cohort(frame, **options)
    from_table = hl.study_cohort(study_table, **options)
    assert [variable.name for variable in from_table.variables.covariates] == ["age"]
    for cohort in (from_paths, from_meshes):
        assert cohort.finding.effect == pytest.approx(from_table.finding.effect, abs=1e-5)


def test_a_frames_numbers_serve_as_ids_groups_labels_and_values(tmp_path):
    surfaces = [bean(seed, 3) for seed in range(9)]
    frame = pd.DataFrame({"id": range(9), "ill": np.arange(9) % 2, "age": 50.0 + np.arange(9) ** 2})
    frame["file"] = pd.Series([(surface.vertices, surface.faces) for surface in surfaces])
    options = {"group": "ill", "covariates": "age", "corresponded": True, "permutations": 99}
    cohort = hl.study_cohort(frame, reference=1, exclude=[8], **options)
    assert (len(cohort.ids), cohort.contrast) == (8, "0 minus 1")
    assert hl.score_subject(cohort, named(surfaces[8])[0], frame.iloc[3], against="all").people == 8
    sheet = sheet_of_frame(pd.DataFrame({"label": [48, np.nan], "id": [1.5, 10]}), "table")
    assert [cells for _, cells in sheet.rows] == [["48", "1.5"], ["", "10"]]
    hl.save(cohort, tmp_path / "a.homolog")
    with pytest.raises(hl.InputError, match="overwrite"):
        hl.save(cohort, tmp_path / "a.homolog", overwrite="no")


def test_labels_that_cropping_has_cut_say_nothing_of_the_head():
    voxels = np.zeros((20, 20, 20), np.uint8)
    voxels[8:12, 8:12, 8:12] = 1
    voxels[3:6, 3:6, 3:6] = 2
    voxels[15:, 3:6, 3:6] = 3
    assert list(hl.load(nib.Nifti1Image(voxels, np.eye(4)), 1.0).head.labels) == [2]


def test_a_users_features_make_the_regions():
    surfaces = [bean(0, 3), bent(bean(0, 3))]
    upper = surfaces[0].vertices[:, 2] > np.median(surfaces[0].vertices[:, 2])
    features = np.c_[upper, ~upper] + np.random.default_rng(0).normal(0, 0.02, (len(upper), 2))
    shapes = [hl.load(polydata(surface), features=features) for surface in surfaces]
    result = hl.match(shapes, model="ucm", chains=1, samples=5)
    assert result.settings.descriptor == "features"
    purity = pd.crosstab(result.arrays(0)["region"], upper).max(axis=1).sum() / len(upper)
    assert purity > 0.93


def test_the_steps_give_what_the_whole_gives(trio, monkeypatch):
    correspondence = hl.register(trio.shapes)
    monkeypatch.setattr(run, "register_members", None)
    clustering = hl.cluster(trio.shapes, correspondence, chains=2, samples=5)
    assessment = hl.assess(trio.shapes, correspondence, clustering)
    assert np.array_equal(correspondence.between(1, 0).positions, trio.alignment.between(1, 0).positions)
    assert np.array_equal(clustering.regions()[1].regions, trio.regions[1].regions)
    assert assessment.verdicts == trio.verdicts
    assert assessment.change.figures == trio.change.figures
    finer = hl.match(trio.shapes, correspondence=trio.correspondence, detail=3, chains=1, samples=2)
    assert len(finer.region_sizes()) > len(trio.region_sizes())
    with pytest.raises(hl.InputError, match="other shapes"):
        hl.cluster(trio.shapes[::-1], correspondence)
    with pytest.raises(hl.InputError, match="other shapes"):
        hl.assess(trio.shapes, correspondence, replace(clustering, descriptors=clustering.descriptors[::-1]))
    with pytest.raises(hl.InputError, match="another route"):
        hl.match(trio.shapes, correspondence=correspondence, route="articulated")


@pytest.mark.parametrize(("route", "taken"), [("auto", "smooth"), ("articulated", "articulated")])
def test_the_route_is_logged_and_can_be_chosen(route, taken, caplog):
    reports = []
    with caplog.at_level(logging.INFO, "homolog"):
        found = hl.register(named(bean(0, 3), bent(bean(0, 3))), route=route, progress=lambda *now: reports.append(now))
    assert found.registrations[1].route == taken
    assert f"The route is {taken}: {found.registrations[1].route_reason}." in caplog.messages
    assert len(reports) > 3 and all(stage and 0 <= share <= 1 for stage, share in reports)


def test_a_result_is_read_only_brief_and_can_be_pickled(result):
    assert len(repr(result)) < 400
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)
    with pytest.raises(FrozenInstanceError):
        result.name = "other"


def test_no_array_can_change_a_result(trio, cohort):
    copy = pickle.loads(pickle.dumps(trio))
    assert np.array_equal(copy.arrays(1)["match"], trio.arrays(1)["match"])
    for result in (trio, copy):
        arrays = [result.shapes[0].surface.vertices, result.samples[0].latent, result.regions[0].regions]
        arrays += [result.movements[1].change, result.alignment.to_reference[1].radius]
        arrays += [result.movements[1].pose.shift, result.shapes[0].surface.vertex_normals]
        assert not any(array.flags.writeable for array in arrays)
    assert not any(array.flags.writeable for array in (cohort.points, cohort.scores, cohort.finding.effect))


def test_any_result_is_drawn(trio, cohort):
    table = hl.load(pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)), columns=list("abc")))
    results = [trio, cohort, trio.shapes[0], hl.match([table], chains=1, samples=2)]
    results += [trio.correspondence, trio.clustering, trio.assessment, trio.change]
    for figure in [*map(hl.plot, results), hl.plot(trio, "change"), hl.plot(cohort, "p_corrected")]:
        assert any(axes.collections for axes in figure.axes)
        assert figure._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda shapes: hl.match(shapes, chains=0), "out of range"),
        (lambda shapes: hl.match(shapes, detail="fine"), "a number"),
        (lambda shapes: hl.match(shapes, model="best"), "anchored"),
        (lambda shapes: hl.match(shapes, progress=True), "cannot be called"),
        (lambda shapes: hl.match(shapes[0]), "a list"),
        (lambda shapes: hl.match([np.zeros((5, 5, 5))] * 2), "nibabel volume"),
        (lambda shapes: hl.load(polydata(bean(0, 3)), features=[1, 2]), "a row for each"),
        (lambda shapes: hl.load(nib.Nifti1Image(blob_labels(), np.eye(4))), "`label`"),
        (lambda shapes: hl.load((shapes[0].surface.vertices, shapes[0].surface.faces + 1)), "from 0"),
        (lambda shapes: hl.open_project(None), "path"),
        (lambda shapes: hl.export(shapes, "folder"), "Match"),
        (lambda shapes: hl.plot(shapes[0], "change"), "colour_by"),
    ],
)
def test_a_bad_argument_is_named_without_flags(call, cause, trio):
    with pytest.raises(hl.InputError, match=cause) as refusal:
        call(list(trio.shapes))
    assert "--" not in str(refusal.value)


def test_a_subject_knows_its_structures_from_any_table(tmp_path):
    names = ["Left Thalamus Proper", "Thalamus Right", "Globus Pallidus", "Hippocampal Formation L"]
    (tmp_path / "names.tsv").write_text("index\tname\n" + "".join(f"{n}\t{name}\n" for n, name in enumerate(names, 1)))
    images = []
    for length in (5, 6):
        voxels = np.zeros((30, 10, 10), np.uint8)
        for label in range(1, 5):
            voxels[6 * label - 4 : 6 * label, 2:7, 2 : 2 + length] = label
        images.append(nib.Nifti1Image(voxels, np.diag([1.0, 1, 2, 1])))
    subject = hl.load_subject(
        images, pd.Series(pd.to_datetime(["2022-01-01", "2020-01-01"])), scheme=tmp_path / "names.tsv"
    )
    assert [(structure.kind, structure.side) for structure in subject.visits[0].structures] == [
        ("thalamus", "left"),
        ("thalamus", "right"),
        ("pallidum", None),
        ("hippocampus", "left"),
    ]
    assert list(subject.to_frame().query("label == 1")["volume_ml"]) == pytest.approx([0.24, 0.2])
    assert [shape.time for shape in subject.shapes("left thalamus")] == pytest.approx([0, 2], abs=0.01)
