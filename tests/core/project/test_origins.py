from dataclasses import replace

import numpy as np
import pytest

from homolog.core import match
from homolog.core.anatomy.plausibility import fits_brain
from homolog.core.anatomy.visit import Visit
from homolog.core.examples import cases
from homolog.core.geometry.transform import MIRROR
from homolog.core.io.label_tables import label_names
from homolog.core.io.sample import DONORS, STRUCTURES, donor
from homolog.core.project.file import open_workbook, save
from homolog.core.project.origins import Origin
from homolog.core.project.project import Project
from homolog.core.project.siblings import with_scans_of
from homolog.core.project.structures import offers, switched
from homolog.core.project.workbook import Workbook


def offer(project, title):
    return next(own for own in offers(project) if own.title == title)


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
    volume = donor("10021").layers[0]
    with_skin = replace(volume, voxels=np.where(volume.voxels, volume.voxels, 200))
    origin = Origin.of(Visit("head", (with_skin,)))
    assert set(np.unique(origin.visit("").layers[0].voxels)) == set(range(83))
    assert {own.label for own in origin.structures} == set(range(1, 83))


def test_a_numbering_is_recognised_by_places_and_never_with_its_sides_swapped():
    census = donor("12876").layers[0].census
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


def test_a_scan_that_one_structure_has_goes_to_another():
    scanned = cases.patient()
    bare = Project(
        tuple(replace(shape, scan=None) for shape in scanned.shapes),
        origins=tuple(replace(origin, scan=None) for origin in scanned.origins),
    )
    amygdala = switched(bare, offer(bare, "Left amygdala"))
    assert with_scans_of(amygdala, bare) is amygdala
    assert all(shape.scan is not None for shape in with_scans_of(amygdala, scanned).shapes)
