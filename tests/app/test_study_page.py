from dataclasses import replace

import numpy as np
import pytest
from pypdf import PdfReader
from PyQt6.QtCore import Qt
from shapes import bean, write_study

from homolog.core import open_project, study_cohort
from homolog.core.analysis.study import template_matches
from homolog.core.anatomy.structure_names import StructureName, named_labels
from homolog.core.project.file import open_workbook, save
from homolog.core.project.workbook import StudyWork, Workbook
from homolog.core.report.study_methods import methods


@pytest.fixture
def page(user, cohort):
    user.opens(cohort)
    return user.window.study


def test_a_study_goes_from_its_table_to_its_finding_and_can_be_undone(user, cohort, study_table):
    page = user.window.study
    user.paths.append(study_table)
    user.window.start.begin["study"].click()
    user.waits()
    assert page.preview.item(7, 0).text() == "007"
    page.form.fields["group"].choose("group")
    page.form.fields["permutations"].setValue(999)
    user.does("Run")
    assert user.banner.finding.text() == "An effect of group in the structure"
    assert page.view.result.finding.p_value == cohort.finding.p_value
    assert "=cut (" in user.banner.reason.text()
    page.form.fields["seed"].setValue(5)
    assert user.banner.look == "stale"
    user.does("Undo")
    assert user.banner.look == cohort.verdict.level and page.form.fields["seed"].value() == 0
    user.does("Undo")
    assert page.view.result is None and page.preview.isVisible()


def test_a_quantity_takes_the_place_of_the_groups(user, study_table):
    user.does("Study")
    user.does("Add files", study_table)
    form = user.window.study.form
    form.fields["group"].choose("group")
    form.fields["predictor"].choose("id")
    assert (form.fields["group"].value, user.window.study.view.work.study.predictor) == (None, "id")


def test_a_saved_study_finds_its_table_on_this_computer_and_holds_no_path(user, study_table, tmp_path):
    user.does("Study")
    user.does("Add files", study_table)
    user.window.study.form.fields["files"].setText("secret/{id}.nii")
    user.does("Save", saved := tmp_path / "study.homolog")
    assert b"secret" not in saved.read_bytes() and study_table.parent.name.encode() not in saved.read_bytes()
    user.does("New project")
    user.does("Open project", saved)
    work = user.window.study.view.work
    assert (work.table, work.study.files) == (study_table, "secret/{id}.nii")


def test_a_study_saved_by_the_window_is_a_cohort_to_programs(user, page, cohort, tmp_path):
    user.does("Save", tmp_path / "study.homolog")
    assert open_project(tmp_path / "study.homolog").finding.p_value == cohort.finding.p_value


@pytest.mark.parametrize("kind", ["modes", "morph"])
def test_a_slider_bends_the_shape_at_one_scale(user, page, kind):
    page.choices.kind.choose(kind)
    user.waits()
    before = user.scene.surfaces.projection
    slider = page.sliders.sliders[0] if kind == "modes" else page.sliders.morph
    slider.setValue(slider.maximum())
    after = user.scene.surfaces.projection
    assert np.abs(after.scene.surfaces[0].surface.vertices - before.scene.surfaces[0].surface.vertices).max() > 1
    assert after.millimetres_per_pixel == before.millimetres_per_pixel


def test_a_subject_is_shown_from_the_gallery_and_the_tree(user, page, cohort):
    page.results.panels.gallery.setCurrentRow(0)
    assert page.view.scene.surfaces[0].title == cohort.ids[cohort.single.worst_first()[0]]
    user.clicks_row("002")
    assert page.view.scene.surfaces[0].title == "002" and page.results.panels.table.currentRow() == 2


def test_the_table_has_headings_in_words(page):
    table = page.results.panels.table
    assert not any("_" in table.horizontalHeaderItem(place).text() for place in range(table.columnCount()))


def test_a_study_gives_a_figure_a_report_and_an_export(user, page, tmp_path):
    user.will(lambda dialog: dialog.kind.choose("svg"))
    for title, name in (("Save figure", "map.svg"), ("Report", "study.pdf"), ("Export", "out")):
        user.does(title, tmp_path / name)
    assert "not significant" in (tmp_path / "map.svg").read_text() and (tmp_path / "out" / "subjects.csv").exists()
    assert "Procrustes" in "".join(sheet.extract_text() for sheet in PdfReader(tmp_path / "study.pdf").pages)


def test_a_new_subject_is_scored(user, page, study_table):
    user.will(lambda dialog: dialog.controls.choose("group=control"))
    user.does("Score a subject", study_table.with_name("3.ply"))
    assert "more unusual than" in user.window.workspace.readout.text()


@pytest.fixture
def whole(user, brain_study):
    user.opens(brain_study)
    return user.window.study


def test_a_structure_is_opened_from_the_scene_and_from_the_table(user, whole, brain_study):
    assert user.banner.finding.text() == "An effect of group in the left hippocampus"
    whole.view.click_surface(0, len(brain_study["left hippocampus"].space.base) + 1)
    user.waits()
    assert whole.view.structure_name.text == "right hippocampus" and "Gallery" in whole.results.panels.pages
    whole.results.whole.table.setCurrentCell(0, 0)
    assert "Inward over" in user.window.workspace.readout.text()


def test_one_click_excludes_a_subject_and_one_undo_brings_it_back(user, whole, brain_study, monkeypatch):
    monkeypatch.setattr(template_matches, "_match", None)
    whole.view.show_subject("s4")
    whole.choices.exclude.click()
    user.waits()
    assert "s4" not in whole.view.result.ids and "s4" not in user.banner.reason.text()
    user.does("Undo")
    assert whole.view.result.ids == brain_study.ids and whole.form.fields["exclude"].text() == ""


def test_a_formula_is_typed_and_answered_without_the_table(user, whole):
    user.qtbot.keyClicks(whole.form.fields["formula"], "age * sex")
    whole.form.fields["classify"].setChecked(False)
    user.does("Run")
    assert "interaction of age and sex" in user.banner.finding.text() and user.banner.look != "stale"


def test_the_mislabelled_subject_comes_first_and_is_shown_on_its_scan(user, brain_study, brain_table):
    user.does("Study")
    user.does("Add files", brain_table)
    page = user.window.study
    for name, text in (("structures", "hippocampus"), ("scheme", "sample")):
        page.form.fields[name].setText(text)
    user.does("Run")
    page.results.whole.subjects.setCurrentCell(0, 0)
    user.waits()
    (layer,) = page.view.scene.scans
    assert layer.shape.name == "swapped" and len(layer.outlines) == 2 and user.banner.look == "check"
    assert "lies on the right" in user.window.workspace.readout.text()


def test_a_subject_is_opened_as_a_patient_and_the_study_follows_its_edit(user, brain_study, brain_table, tmp_path):
    document = user.window.document
    study = replace(brain_study.study, covariates=(), classify=False)
    document.open(Workbook(study=StudyWork(study, table=brain_table, key="a"), page="study"))
    user.does("Run")
    page = user.window.study
    before = page.view.result
    page.view.show_subject("s4")
    user.waits()
    page.choices.as_patient.click()
    user.waits()
    (visit,) = document.workbook.patient.visits
    assert document.workbook.page == "patient" and document.workbook.study.visits == (visit,)
    assert not page.view.work.out_of_date

    (label,) = named_labels(visit.labelling)[StructureName("hippocampus", "right")]
    voxels = np.argwhere(visit.labelling.volume.voxels == label.label)
    tip = voxels[voxels[:, 1] < voxels[:, 1].min() + 3]
    edited = replace(visit, labelling=visit.labelling.edited(tip, 0))
    document.edit("patient", "erase", document.workbook.patient.with_visits({visit.id: edited}))
    save(document.workbook, tmp_path / "both.homolog")
    reopened = open_workbook(tmp_path / "both.homolog")
    assert reopened.study.visits == reopened.patient.visits and reopened.study.out_of_date
    document.open(replace(reopened, study=replace(reopened.study, table=brain_table), page="study"))
    user.does("Run")
    after = page.view.result
    lost = before["right hippocampus"].volumes - after["right hippocampus"].volumes
    expected = np.equal(after["right hippocampus"].ids, "s4") * len(tip) * visit.labelling.volume.voxel_volume / 1000
    assert np.allclose(lost, expected) and not page.view.work.out_of_date
    assert np.array_equal(before["left hippocampus"].volumes, after["left hippocampus"].volumes)
    assert "The labels of s4 were corrected by hand" in methods(after)


def test_a_whole_study_gives_its_figure_and_a_report_that_leads_with_the_finding(user, whole, tmp_path):
    user.will(lambda dialog: dialog.kind.choose("svg"))
    for title, name in (("Save figure", "map.svg"), ("Report", "study.pdf")):
        user.does(title, tmp_path / name)
    assert "Left, medial" in (tmp_path / "map.svg").read_text()
    first, *rest = (" ".join(sheet.extract_text().split()) for sheet in PdfReader(tmp_path / "study.pdf").pages)
    assert "in the left hippocampus" in first and all(words in "".join(rest) for words in ("s11", "References"))


def test_a_modes_slider_tells_its_share_of_the_variance(page, cohort):
    page.choices.kind.choose("modes")
    variances = np.linalg.svd((cohort.displacements - cohort.displacements.mean(0)).reshape(10, -1), False)[1] ** 2
    assert page.view.mode_titles[0] == f"Mode 1 ({variances[0] / variances.sum():.0%}): +0.0 SD"


def test_a_confounder_is_marked_as_a_consequence_and_a_person_excluded(user, tmp_path):
    people = np.repeat(range(16), 2)
    memory = np.random.default_rng(0).normal(size=16) - 3 * (people[::2] % 2)
    shapes = [bean(int(person), 2, 0.01) for person in people]
    scales = 1 + 0.02 * memory[people] + 0.001 * np.arange(32)
    shapes = [shape.with_vertices(shape.vertices * scale) for shape, scale in zip(shapes, scales, strict=True)]
    table = write_study(tmp_path, shapes, who=[f"p{n}" for n in people], dx=people % 2, memory=memory[people])
    table.write_text("\n".join(line.split(",", 1)[1] for line in table.read_text().splitlines()))
    user.does("Study")
    user.does("Add files", table)
    form = user.window.study.form
    form.fields["group"].choose("dx")
    form.fields["person"].choose("who")
    form.fields["corresponded"].setChecked(True)
    form.fields["exclude"].setText("p3")
    user.does("Run")
    assert '"memory"' in user.banner.reason.text() and form.fields["exclude"].text() == "p3_1, p3_2"
    (item,) = form.fields["consequence"].findItems("memory", Qt.MatchFlag.MatchExactly)
    item.setCheckState(Qt.CheckState.Checked)
    user.does("Run")
    assert '"memory"' not in user.banner.reason.text() and user.banner.look != "stale"


def test_the_data_behind_the_finding_have_a_tab(user, page):
    page.tabs.setCurrentWidget(page.results.whole.pages["Data"])
    user.waits()
    assert np.ptp(user.sees(page.results.whole.data)) > 200
    untested = study_cohort(page.view.work.cohort, group=None, covariates=(), clusters=None)
    user.opens(untested)
    assert "Data" not in page.results.whole.pages


def test_a_review_goes_through_the_subjects_on_their_scans_with_the_worst_first(user, brain_study, brain_table):
    study = replace(brain_study.study, scheme="sample")
    user.opens(Workbook(study=StudyWork(study, brain_study, brain_table, study), page="study"))
    for name in brain_study.review_order[:2]:
        user.does("Review labels")
        assert user.window.patient.view.work.name == name and user.window.patient.view.shows_mri
