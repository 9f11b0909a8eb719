import nibabel as nib
import numpy as np
import pytest
import pyvista as pv
from scans import AFFINE, GRID, WORLD, ball, dice, map_of, mask_of
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from shapes import bean, dented, sphere, write_nifti

from homolog.app.cli import main
from homolog.core import InputError, save, segment
from homolog.core.geometry.surface import Surface
from homolog.core.geometry.volume import Volume
from homolog.core.io.nifti_writer import labelled
from homolog.core.labelling.evidence import Evidence

NEW = bean(99, 3, 0.005)
TRUTH = mask_of(NEW)


def mended(probabilities, cohort):
    segmentation = segment(Volume(probabilities, AFFINE), cohort)
    return segmentation, labelled(segmentation.shape, np.ones(1, bool)).voxels


def test_the_command_cuts_a_leak_bridges_a_gap_and_doubts_both(cohort, tmp_path):
    leak, gap, flawed = ball((2, -13, 0), 6), ball((-12, 6, 0), 6), map_of(TRUTH)
    flawed[leak], flawed[gap] = 0.7, 0.35
    save(cohort, tmp_path / "prior.homolog")
    words = [write_nifti(tmp_path / "map.nii.gz", flawed, AFFINE), "--prior", tmp_path / "prior.homolog"]
    words = ["segment", *map(str, [*words, "--out", tmp_path / "label.nii", "--surface", tmp_path / "surface.vtp"])]
    assert main(words) == 0
    image, surface = nib.load(tmp_path / "label.nii"), pv.read(tmp_path / "surface.vtp")
    mask = np.asarray(image.dataobj) > 0
    assert np.array_equal(image.affine, AFFINE) and dice(mask, TRUTH) > 0.96 > 0.9 > dice(flawed > 0.5, TRUTH)
    assert mask[leak & ~TRUTH].mean() < 0.1 and mask[gap & TRUTH].mean() > 0.9
    bridged = np.linalg.norm(surface.points - (-12, 6, 0), axis=1) < 5
    assert surface["doubt"][bridged].mean() > 1.3 * np.median(surface["doubt"])
    assert main(words) == 2


def test_the_pose_is_found_and_the_vertices_are_the_cohorts(cohort):
    turn = Rotation.from_euler("zx", [170, 100], degrees=True)
    segmentation, _ = mended(map_of(mask_of(Surface(turn.apply(NEW.vertices.copy()), NEW.faces))), cohort)
    first = cohort.points[0] - (30, -20, 10)
    vertices = KDTree(bean(0, 3, 0.005).vertices).query(Rotation.random(rng=0).inv().apply(first))[1]
    assert np.linalg.norm(segmentation.shape.surface.vertices - turn.apply(NEW.vertices[vertices]), axis=1).mean() < 1.5
    assert segmentation.verdict.level == "good"


def test_a_clear_dent_that_no_subject_has_survives(cohort):
    spot = np.linalg.norm(NEW.vertices - (10, 3, -7), axis=1).argmin()
    truth = mask_of(dented(NEW, spot, 3, 5))
    segmentation, mask = mended(map_of(truth), cohort)
    assert mask[TRUTH & ~truth].mean() < 0.15 and dice(mask, truth) > 0.97
    floor = NEW.vertices[spot] - 3 * NEW.vertex_normals[spot]
    distance, vertex = KDTree(segmentation.shape.surface.vertices).query(floor)
    assert distance < 1.2 and segmentation.residual[vertex] < -1.5


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (np.zeros(GRID, np.float32), "empty"),
        (255 * map_of(TRUTH), "no probabilities"),
        (1 - map_of(TRUTH), "nearly everywhere"),
        (map_of(ball((0, 0, 0), 4)), "same structure"),
        (map_of(mask_of(sphere(3, 12))), "same structure"),
    ],
)
def test_a_map_that_cannot_be_mended_is_refused_with_its_cause(cohort, values, words):
    with pytest.raises(InputError, match=words):
        mended(values, cohort)


def test_the_enclosed_evidence_is_the_sum_over_the_voxels_inside():
    evidence, inner = Evidence(Volume(map_of(TRUTH), AFFINE), NEW.size), sphere(4, 9.0)
    odds = np.log(map_of(TRUTH) / (1 - map_of(TRUTH))).clip(-4, 4)[np.linalg.norm(WORLD, axis=-1) < 9.02]
    assert evidence.enclosed(inner) == pytest.approx((odds**5 / (16 + odds**4)).sum(), rel=0.05)
