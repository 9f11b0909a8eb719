"""Change measured between scans of the made-up head, whose later scans are drawn with a known change."""

import json
from dataclasses import replace
from functools import cache

import heads
import numpy as np
import pandas as pd
import planting
import pytest
from brains import image, written
from nibabel.affines import from_matvec
from scipy.spatial.transform import Rotation

from homolog.core import Subject, label_scan, study_cohort
from homolog.core.analysis.change.repeatability import Repeatability
from homolog.core.analysis.measuring.reuse import Reuse
from homolog.core.analysis.patient.run import examine
from homolog.core.anatomy.reading import LabelQuality
from homolog.core.base.acquisition import Acquisition
from homolog.core.base.progress import Progress
from homolog.core.base.verdict import Check
from homolog.core.examples.simulation import swollen
from homolog.core.geometry.resampling import resampled
from homolog.core.geometry.surface import Surface
from homolog.core.geometry.volume import Volume
from homolog.core.io.load import read_volume
from homolog.core.labelling import quality
from homolog.core.project.patient_work import PatientWork
from homolog.core.project.workbook import Workbook
from homolog.core.report.patient_wording import finding_lines
from homolog.core.view.document import Document
from homolog.core.view.navigation import SPANS
from homolog.core.view.patient import PatientView
from homolog.core.viz.difference import DARKER, difference_picture
from homolog.core.viz.sections import GreyCut

REUSE = Reuse()
SCALE = 0.98


@cache
def visits():
    """The head; then moved, shown 2% too small, and with a left hippocampus that has lost a tenth. And that loss."""
    scan, labels = heads.first(), heads.truth().voxels
    wasted, true = planting.displaced(scan, labels, swollen(scan, np.log(0.88) * (labels == 17)))
    move = from_matvec(Rotation.from_rotvec([3, -2, 2], degrees=True).as_matrix() / SCALE, [0.7, -1.1, 0.4])
    later = Volume(resampled(wasted, move @ scan.affine, scan.voxels.shape), scan.affine)
    return label_scan(image(scan)), label_scan(image(planting.noisier(later, np.random.default_rng(1)))), true[17]


def examined(*visits):
    return next(examine(Subject.of(visits), Repeatability(), None, {}, Progress(), reuse=REUSE))


def log_ratios(patient):
    return {one.label: np.log1p(one.change.percent.value / 100) for one in patient.structures if one.change}


def test_a_loss_is_seen_in_full_and_alone_though_the_scanner_has_drifted():
    first, later, true = visits()
    patient = examined(first, later)
    ratios = log_ratios(patient)
    assert ratios.pop(17) == pytest.approx(true, rel=0.2)
    assert max(abs(ratios[label]) for label in (10, 49, 12, 51, 53, 54)) < 0.03
    # This head shows no border between the two.
    assert abs(ratios[18]) < 0.04
    assert patient.scan_evidence.corrected
    assert patient.scan_evidence.drift == pytest.approx(100 * (SCALE**3 - 1), abs=0.5)
    assert [one.label for one in patient.structures if one.changed] == [17]
    assert any("scanner's drift" in line for line in finding_lines(patient))


def test_swapping_the_visits_only_changes_the_sign():
    first, later, _ = visits()
    forth, back = log_ratios(examined(first, later)), log_ratios(examined(later, first))
    assert {label: -ratio for label, ratio in back.items()} == pytest.approx(forth, abs=2e-4)


@cache
def mapped():
    *_, patient = examine(Subject.of(visits()[:2]), Repeatability(), None, {}, Progress(), reuse=REUSE)
    return patient


def opened():
    view = PatientView(Document())
    view.document.open(Workbook(patient=PatientWork(visits()[:2], result=mapped()), page="patient"))
    return view


def test_the_map_sweeps_the_volume_that_was_lost_and_its_draws_vary_as_the_limits_say():
    hippocampus = mapped()["left hippocampus"]
    areas = hippocampus.shape.surface.vertex_areas / 1000
    millilitres = hippocampus.change.millilitres
    assert hippocampus.change_map.values @ areas == pytest.approx(millilitres.value, rel=0.25)
    drawn = hippocampus.change_map.deviations.astype(float) @ areas
    assert 2 < (millilitres.high - millilitres.low) / drawn.std() < 8


def test_the_scrubber_moves_the_map_and_the_earlier_outline():
    view = opened()
    assert view.sample_count == 0
    view.turn_to(mapped()["left hippocampus"].name)
    scenes = []
    for _ in range(2):
        view.step_sample(1)
        scenes.append(view.scene)
    assert view.sample_text == "Sample 2 of 12"
    first, second = (scene.surfaces[0] for scene in scenes)
    assert np.array_equal(first.surface.vertices, second.surface.vertices)
    assert not np.array_equal(first.colours, second.colours)


def test_flipping_moves_nothing_but_the_change_and_the_difference_shows_that():
    mri = opened().mri
    mri.go_to_label(17)
    plane = next(iter(SPANS))
    cuts = []
    for _ in range(2):
        cuts.append(GreyCut.of(mri.scan, mri.section(plane, (300, 300)), 1).values)
        mri.flip()
    shifts = [(0, 0), (2, 0), (-2, 0), (0, 2), (0, -2)]
    fits = [np.corrcoef(cuts[0].ravel(), np.roll(cuts[1], shift, (0, 1)).ravel())[0, 1] for shift in shifts]
    assert np.argmax(fits) == 0 and fits[0] > 0.9
    mri.compare("difference")
    section = mri.section(plane, (300, 300))
    opacity = mri.difference(GreyCut.of(mri.scan, section, 1), section)[..., 3]
    assert mri.comparison == "difference" and np.mean(opacity > 100) < 0.02


def test_the_difference_is_blue_where_tissue_has_gone_whatever_the_scans_gain():
    earlier = np.full((80, 80), 100, np.float32)
    later = earlier * np.linspace(1.5, 1.9, 80, dtype=np.float32)
    later[30:36, 30:36] = 30
    picture = difference_picture(*(GreyCut(values, 1) for values in (earlier, later)), (100, 170), 1.0)
    assert tuple(picture[33, 33]) == (*DARKER, 230)
    assert not picture[45:, :, 3].any()


def test_a_study_follows_a_person_as_a_patient_is_followed(monkeypatch):
    monkeypatch.setattr("homolog.core.analysis.study.loading.Reuse", lambda: REUSE)
    first, later, _ = visits()
    others = [replace(first, labelling=stretched(first.labelling, n), reading=None, scan=None) for n in (1, 2, 3)]
    table = pd.DataFrame({"id": list("abcde"), "person": list("AACDE"), "file": [later, first, *others]})
    members = study_cohort(table, structures="left hippocampus", person="person").most_complete
    assert members.followed == ("a", "b")
    patient = examined(first, later)["left hippocampus"]
    assert members.volumes[:2] == pytest.approx(patient.volumes[::-1], rel=1e-3)
    enclosed = [Surface(points, members.template.faces).volume for points in members.points[:2]]
    assert np.log(enclosed[0] / enclosed[1]) == pytest.approx(np.log(patient.volumes[1] / patient.volumes[0]), abs=0.03)


def stretched(labelling, percent):
    layer = replace(labelling.volume, affine=np.diag([1 + percent / 50, 1, 1, 1]) @ labelling.volume.affine)
    return replace(labelling, layers=(layer,), maps={})


def test_another_scanner_widens_the_limits_and_says_so():
    first, later, _ = visits()
    same = examined(first, later)["right thalamus"].change
    other = examined(
        *(replace(visit, acquisition=Acquisition(tesla=tesla)) for visit, tesla in ((first, 1.5), (later, 3)))
    )
    assert other["right thalamus"].change.least_loss > same.least_loss + 3
    assert any("not made with one scanner" in line for line in finding_lines(other))


@pytest.mark.parametrize(("doubt", "source"), [(0, "labels"), (1, "scans")])
def test_labels_that_differ_from_the_scans_give_the_change_only_if_they_are_sound(doubt, source, monkeypatch):
    monkeypatch.setattr(quality, "judge", lambda *_: LabelQuality((Check("label_doubt", doubt, (0, None), "Unsure."),)))
    first, later, _ = visits()
    voxels = np.argwhere(later.labelling.volume.voxels == 12)
    front = voxels[np.argsort(voxels[:, 1] + 0.4 * voxels[:, 0])[int(0.75 * len(voxels)) :]]
    # Other readings, so that no quality is reused.
    first, later = (replace(visit, reading=replace(visit.reading)) for visit in (first, later))
    patient = examined(first, replace(later, labelling=later.labelling.edited(front, 0)))
    assert patient.to_frame().set_index("label")["change_measured_on"][[12, 51]].tolist() == [source, "scans"]


def test_a_sidecar_and_a_dicom_header_of_one_scan_agree(tmp_path):
    small = replace(heads.first(), voxels=heads.first().voxels[:, :, 55:65])
    header = {"ManufacturerModelName": "Prisma fit", "DeviceSerialNumber": "1234", "EchoTime": 2.98, "FlipAngle": 9}
    of_dicom = read_volume(heads.write_dicom(tmp_path / "series", small, **header)).acquisition
    sidecar = {"ManufacturersModelName": "Prisma_fit", "DeviceSerialNumber": "1234", "EchoTime": 0.00298}
    scan = written(tmp_path / "T1w.nii.gz", small)
    for changes, difference in (({}, ""), ({"FlipAngle": 12}, "sequence"), ({"DeviceSerialNumber": "77"}, "scanner")):
        (tmp_path / "T1w.json").write_text(json.dumps(sidecar | changes))
        assert read_volume(scan).acquisition.differs_in(of_dicom) == difference
