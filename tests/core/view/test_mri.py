from dataclasses import replace

import numpy as np
import pytest
from brains import head
from scipy.spatial.transform import Rotation

from homolog.core.anatomy.labelling import Labelling
from homolog.core.anatomy.reading import DoubtfulPlace, LabelQuality
from homolog.core.anatomy.visit import Visit
from homolog.core.base.verdict import Check
from homolog.core.geometry.volume import Volume
from homolog.core.io.label_tables import label_names
from homolog.core.project.file import open_workbook, save
from homolog.core.project.packing import packed
from homolog.core.project.patient_work import PatientWork
from homolog.core.project.workbook import Workbook
from homolog.core.view.document import Document
from homolog.core.view.label_list import worst_first
from homolog.core.view.navigation import ALONG_HIPPOCAMPI, CORONAL, SPANS
from homolog.core.view.patient import PatientView
from homolog.core.viz.sections import GreyCut, LabelCut

SIZE = (400, 400)
LEFT, RIGHT, AMYGDALA = 40, 81, 41


def visit(degrees=(0, 0, 0)):
    """Its scan has the labels as grey values."""
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix()
    pose[:3, 3] = degrees
    volume = replace(head(), affine=pose @ head().affine)
    scan = Volume(volume.voxels.astype(np.float32), volume.affine)
    return Visit("scan", Labelling((volume,), label_names("sample")), scan=scan)


@pytest.fixture
def opened():
    view = PatientView(Document())

    def opening(*visits):
        view.document.open(Workbook(patient=PatientWork(visits), page="patient"))
        return view.mri

    return opening


def shown(mri, plane):
    section = mri.section(plane, SIZE)
    return LabelCut.of(mri.labelling.volume, section).labels(mri.labelling.volume)


def dab(mri, *, erasing=False, offset=(0, 0, 0)):
    mri.press(mri.section(CORONAL, SIZE), mri.navigation.point + offset, erasing=erasing)
    mri.release()


def counts(mri):
    return {structure.label: structure.voxels for structure in mri.labelling.structures}


def test_a_tilted_head_is_shown_as_a_straight_one_at_the_same_place(opened):
    visits = visit(), visit((25, -15, 40))
    mri = opened(*visits)
    mri.navigate(mri.navigation.moved_to(mri.navigation.point + 2))
    tilted = [shown(mri, plane) for plane in SPANS]
    mri.step_visit(-1)
    assert mri.visit is visits[0]
    for plane, labels in zip(SPANS, tilted, strict=True):
        assert labels.any() and np.mean(shown(mri, plane) != labels) < 0.001


@pytest.mark.parametrize("orientation", ["upright", "hippocampi", "grid"])
@pytest.mark.parametrize("radiological", [True, False])
def test_the_letters_name_the_sides_that_are_shown(opened, orientation, radiological):
    mri = opened(visit((10, 5, 170)))
    mri.follow(mri.work, radiological=radiological)
    mri.turn(orientation)
    for plane in (CORONAL, ALONG_HIPPOCAMPI):
        labels = shown(mri, plane)
        at_the_right = "L" if np.nonzero(labels == LEFT)[1].mean() > np.nonzero(labels == RIGHT)[1].mean() else "R"
        assert plane.letters(radiological)[0] == at_the_right == ("L" if radiological else "R")


def test_the_view_along_the_hippocampi_shows_more_of_their_length_than_an_axial_one(opened):
    mri = opened(visit((25, 0, 0)))
    lengths = {
        plane.name: np.ptp(np.nonzero(shown(mri, plane) == LEFT)[0]) * mri.section(plane, SIZE).pitch for plane in SPANS
    }
    assert lengths["Along the hippocampi"] > 1.3 * lengths["Axial"]


def test_the_labels_lie_on_the_scan_and_scrolling_along_the_voxels_takes_every_slice_once(opened):
    mri = opened(visit((25, -15, 30)))
    mri.turn("grid")
    volume = mri.labelling.volume
    first = volume.to_indices(mri.navigation.point)
    mri.navigate(mri.navigation.stepped(mri.section(CORONAL, SIZE).normal, 3))
    assert sorted(np.abs(volume.to_indices(mri.navigation.point) - first)) == pytest.approx([0, 0, 3], abs=1e-6)
    greys = GreyCut.of(mri.scan, mri.section(CORONAL, SIZE)).values
    unmixed = np.isin(greys, [LEFT, RIGHT])
    assert unmixed.sum() > 200 and np.array_equal(shown(mri, CORONAL)[unmixed], greys[unmixed])


def test_the_eraser_takes_only_the_active_label_and_the_brush_only_what_it_may(opened):
    mri = opened(visit())
    mri.go_to_label(AMYGDALA)
    mri.set_brush(diameter=20, ball=True)
    before = counts(mri)
    dab(mri, erasing=True)
    assert {label for label in before if counts(mri).get(label) != before[label]} == {AMYGDALA}
    for over, losers in (("not deep", set()), (LEFT, {LEFT})):
        before = counts(mri)
        mri.set_brush(over=over)
        dab(mri)
        assert counts(mri)[AMYGDALA] > before.get(AMYGDALA, 0)
        assert {label for label in before if counts(mri)[label] < before[label]} == losers


def test_a_stroke_on_the_other_side_takes_that_side_s_label_unless_the_active_one_is_there(opened):
    mri = opened(visit())
    before = counts(mri)
    mri.go_to_label(RIGHT)
    mri.set_brush(label=LEFT, diameter=15)
    dab(mri)
    assert mri.brush.label == RIGHT and counts(mri)[LEFT] == before[LEFT] and counts(mri)[RIGHT] > before[RIGHT]
    stray = mri.labelling.edited(mri.labelling.edits[0].voxels, LEFT)
    assert replace(mri.brush, label=LEFT).for_side_of(stray, mri.navigation.point).label == LEFT


def test_both_hippocampi_are_cut_alike_though_one_lies_higher(opened):
    labelling = visit().labelling
    voxels = np.argwhere(labelling.volume.voxels == RIGHT)
    raised = labelling.edited(voxels, 0).edited(voxels + np.array([0, 0, 4]), RIGHT).volume
    mri = opened(replace(visit(), labelling=replace(labelling, layers=(raised,))))
    section = mri.section(ALONG_HIPPOCAMPI, SIZE)
    depths = [section.depth_of(mri.labelling.centroids["hippocampus", side]) for side in ("left", "right")]
    assert depths[0] == pytest.approx(depths[1], abs=0.01) and abs(depths[0]) < 3


def test_a_stroke_is_one_edit_and_one_that_changes_nothing_is_none(opened):
    mri = opened(visit())
    section = mri.section(CORONAL, SIZE)
    before = counts(mri)[LEFT]
    mri.press(section, mri.navigation.point, erasing=False)
    for across in (10, 20):
        mri.drag(section, mri.navigation.point + across * section.axes[0])
    during = counts(mri)[LEFT]
    mri.release()
    assert during == counts(mri)[LEFT] > before and len(mri.labelling.edits) == 1
    dab(mri, erasing=True, offset=(0, 0, 500))
    assert len(mri.labelling.edits) == 1


def test_corrections_beside_a_withheld_label_are_saved_and_the_first_labels_can_be_had_back(opened, tmp_path):
    plain = visit()
    volume = plain.labelling.volume
    voxels = np.pad(volume.voxels, 30, constant_values=200)
    labelling = packed(replace(plain.labelling, layers=(volume.placed(voxels, np.full(3, -30)),)))
    mri = opened(replace(plain, labelling=labelling))
    dab(mri, erasing=True)
    save(Workbook(patient=mri.work), tmp_path / "work.homolog")
    kept = open_workbook(tmp_path / "work.homolog").patient.visits[0].labelling
    assert kept.withheld == (200,) and kept.structures == mri.labelling.structures != labelling.structures
    mri = opened(replace(plain, labelling=kept))
    mri.discard_corrections()
    assert mri.labelling.structures == labelling.structures and not mri.labelling.edits


def test_doubtful_places_are_listed_by_verdict_and_then_by_size(opened):
    def quality(value, *sizes):
        places = tuple(DoubtfulPlace((0, 0, 0), size, "") for size in sizes)
        return LabelQuality((Check("border", value, (0, 1), ""),), places)

    qualities = {LEFT: quality(0.5, 0.3, 0.1), RIGHT: quality(2, 0.05), AMYGDALA: quality(0.5, 0.2)}
    doubts = worst_first(opened(visit()).listed, qualities)
    assert [doubt.place.millilitres for doubt in doubts] == [0.05, 0.3, 0.2, 0.1]
