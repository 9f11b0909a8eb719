from dataclasses import replace

import numpy as np
import pytest

from homolog.core import match
from homolog.core.anatomy.labelling import Labelling
from homolog.core.anatomy.plausibility import fits_brain
from homolog.core.anatomy.structure_names import StructureName
from homolog.core.anatomy.subject import Subject
from homolog.core.base.errors import InputError
from homolog.core.base.progress import Progress
from homolog.core.examples import cases
from homolog.core.geometry.transform import MIRROR
from homolog.core.io.label_tables import label_names
from homolog.core.io.sample import DONORS, STRUCTURES, donor
from homolog.core.project.file import open_workbook, save
from homolog.core.project.packing import packed
from homolog.core.project.patient_work import PatientWork
from homolog.core.project.structures import offers, switched
from homolog.core.project.workbook import Workbook
from homolog.core.view.document import Document


def offer(project, title):
    return next(offered for offered in offers(project) if offered.title == title)


def test_a_structure_from_a_saved_project_is_the_one_that_its_file_gives(tmp_path):
    save(Workbook((cases.three_people(),)), tmp_path / "work.homolog")
    project = open_workbook(tmp_path / "work.homolog").matches[0]
    for shape, person in zip(switched(project, offer(project, "Right putamen")).shapes, DONORS, strict=True):
        fresh = donor(person).shape("Right putamen")
        assert np.array_equal(shape.surface.vertices, fresh.surface.vertices) and shape.sources == fresh.sources
        assert np.array_equal(shape.head.centroids, fresh.head.centroids)


def test_each_side_stays_its_own_in_another_structure():
    project = cases.both_sides()
    shapes = switched(project, offer(project, "Thalamus")).shapes
    assert [(shape.name[-5:], shape.structure) for shape in shapes] == [
        (" left", "Left thalamus"),
        ("right", "Right thalamus"),
    ]


def test_a_label_that_could_show_a_face_is_not_kept():
    volume = donor("10021").labelling.volume
    with_skin = replace(volume, voxels=np.where(volume.voxels, volume.voxels, 200))
    labelling = packed(Labelling((with_skin,)))
    assert set(np.unique(labelling.volume.voxels)) == set(range(83)) and 200 in labelling.withheld


def test_a_numbering_is_recognised_by_places_and_never_with_its_sides_swapped():
    census = donor("12876").labelling.volume.census
    assert fits_brain(replace(census, centroids=0.6 * census.centroids + 30), label_names("sample"))
    kept = ~np.isin(census.labels, [40, 41])
    assert fits_brain(
        replace(census, labels=census.labels[kept], centroids=census.centroids[kept]), label_names("sample")
    )
    assert not fits_brain(replace(census, centroids=MIRROR(census.centroids)), label_names("sample"))
    for _ in range(50):
        shuffled = np.random.default_rng(_).permutation(census.labels)
        assert not fits_brain(replace(census, labels=shuffled), label_names("sample"))


def test_an_absurd_volume_lowers_the_match_quality():
    shapes = [replace(donor(person).shape(35), structure="Left amygdala") for person in DONORS[:2]]
    verdict = match(shapes, samples=1, chains=1).verdict
    assert verdict.level == "check" and "far more than such a structure" in verdict.reason


@pytest.mark.parametrize("structure", STRUCTURES)
def test_the_sample_needs_no_repair(structure):
    assert [donor(person).shape(f"Left {structure}").notes for person in DONORS] == [()] * 3


@pytest.fixture
def document():
    """A patient, with two structures of the same visits on the matching page, and no scans."""
    visits = [replace(visit, scan=None) for visit in cases.patient().visits]
    work = PatientWork(Subject.of(visits, ["2020-03-01", "2022-03-01", "2024-03-01"]).visits, name="Simulated patient")
    document = Document()
    document.open(
        Workbook(
            tuple(work.as_match(StructureName(kind, "left")) for kind in ("hippocampus", "amygdala")), patient=work
        )
    )
    return document


def test_every_page_has_the_same_visits_also_after_saving(document, tmp_path):
    save(document.workbook, tmp_path / "work.homolog")
    for workbook in (document.workbook, open_workbook(tmp_path / "work.homolog")):
        assert workbook.patient.visits == workbook.matches[0].visits == workbook.matches[1].visits
        assert list(workbook.visits) == list(document.workbook.visits)


def test_dates_names_and_scans_are_the_visit_s_and_an_undo_takes_back_only_its_own_edit(document):
    def match(slot):
        return document.workbook.matches[slot]

    document.edit(1, "rename", match(1).replacing(0, replace(match(1).views[0], name="first")))
    document.edit(0, "set dates", match(0).with_dates(["2025-01-01", "2025-07-02", "2026-01-01"]))
    assert [shape.time for shape in match(1).shapes] == pytest.approx([0, 0.5, 1], abs=0.01)
    assert match(0).views[0].name == document.workbook.patient.visits[0].name == "first"
    document.undo(1)
    assert match(0).views[0].name == "Simulated visit 1" and match(1).shapes[2].time == pytest.approx(1, abs=0.01)
    document.undo(0)
    assert [visit.date[:4] for visit in document.workbook.patient.visits] == ["2020", "2022", "2024"]
    document.edit(0, "add scan", match(0).with_scan(2, cases.patient().visits[2].scan))
    assert [shape.scan is not None for shape in match(1).with_scans().shapes] == [False, False, True]


def test_a_visit_that_was_not_dated_with_the_rest_has_no_time(document):
    document.edit(0, "remove", document.workbook.matches[0].without(0))
    document.edit(0, "set dates", document.workbook.matches[0].with_dates(["70", "71"]))
    assert [shape.time for shape in document.workbook.matches[1].shapes] == [None, 0, 1]
    with pytest.raises(InputError, match="dated anew"):
        next(document.workbook.patient.examine(Progress()))


def test_an_edit_reaches_the_match_of_its_structure_alone_and_is_saved(document, tmp_path):
    before = document.workbook
    visit = before.patient.visits[1]
    erased = before.matches[0].shapes[1].mask.voxels[:200]
    edited = replace(visit, labelling=visit.labelling.edited(erased, 0))
    document.edit("patient", "erase", before.patient.with_visits({visit.id: edited}))
    save(document.workbook, tmp_path / "work.homolog")
    hippocampus, amygdala = document.workbook.matches
    assert amygdala.views == before.matches[1].views
    assert hippocampus.shapes[1].millilitres == pytest.approx(before.matches[0].shapes[1].millilitres - 0.2)
    labelling = open_workbook(tmp_path / "work.homolog").visits[visit.id].labelling
    assert np.array_equal(labelling.volume.voxels, edited.labelling.volume.voxels)
    assert np.array_equal(labelling.unedited.volume.voxels, visit.labelling.volume.voxels)
