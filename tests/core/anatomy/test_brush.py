import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from homolog.core.anatomy.brush import brushed_voxels
from homolog.core.anatomy.corrections import corrections_of
from homolog.core.anatomy.labelling import Labelling
from homolog.core.anatomy.subject import Subject
from homolog.core.anatomy.visit import Visit
from homolog.core.geometry.repainting import repainted
from homolog.core.geometry.volume import Volume
from homolog.core.report.correction_wording import correction_lines
from homolog.core.viz.sections import LabelCut, Section

UP = np.array([0.0, 0, 1])


def blank(spacings=(1, 1, 1), degrees=(0, 0, 0)):
    """With the middle of its grid at the origin."""
    affine = np.eye(4)
    affine[:3, :3] = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix() * spacings
    affine[:3, 3] = affine[:3, :3] @ [-30, -30, -30]
    return Volume(np.zeros((61, 61, 61), np.uint8), affine)


@pytest.mark.parametrize(("diameter", "disc", "ball"), [(1, 1, 1), (3, 9, 19), (5, 21, 81)])
def test_a_dab_covers_the_voxels_whose_centres_it_holds(diameter, disc, ball):
    assert len(brushed_voxels(blank(), np.zeros((2, 3)), diameter, UP)) == disc
    assert len(brushed_voxels(blank(), np.zeros((2, 3)), diameter, None)) == ball


def test_a_slice_between_two_layers_of_voxels_paints_one():
    assert len(brushed_voxels(blank(), np.tile(UP / 2, (2, 1)), 5, UP)) == 21


@pytest.mark.parametrize("spacings", [(1, 1, 1), (0.5, 0.5, 6), (2, 2, 2), (1, 3, 1)])
@pytest.mark.parametrize("degrees", [(0, 0, 0), (90, 0, 0), (4, -3, 2), (35, 20, -40)])
def test_a_stroke_changes_what_the_slice_shows_under_it_and_nothing_that_it_does_not_show(spacings, degrees):
    volume = blank(spacings, degrees)
    section = Section(np.array([0.1, 0.2, 0.3]), np.eye(3), 0.1, (400, 300))
    voxels = brushed_voxels(volume, section.to_world(np.array([[140.0, 150], [260, 150]])), 8, section.normal)
    painted = LabelCut.of(volume, section).labels(repainted(volume, voxels, 1)) == 1
    down, across = np.indices(painted.shape) + 0.5
    from_path = 0.1 * np.hypot(across - across.clip(140, 260), down - 150)
    assert painted[from_path < 4 - np.sqrt(3) * max(min(spacings), 1)].all()
    assert not painted[from_path > 4 + np.linalg.norm(spacings)].any()
    corners = voxels[:, None] + np.indices((2, 2, 2)).reshape(3, -1).T - 0.5
    heights = volume.to_world(corners)[..., 2] - 0.3
    assert (heights.min(1) <= 1e-6).all() and (heights.max(1) >= -1e-6).all()


def test_a_ball_has_its_volume_on_an_oblique_grid_and_stops_at_the_edge():
    volume = blank((0.8, 1, 1.2), (35, 20, -40))
    covered = len(brushed_voxels(volume, np.zeros((2, 3)), 16, None)) * volume.voxel_volume
    assert covered == pytest.approx(np.pi * 16**3 / 6, rel=0.02)
    assert len(brushed_voxels(blank(), np.full((2, 3), -30.0), 3, None)) == 7
    assert len(brushed_voxels(blank(), np.full((2, 3), 500.0), 3, UP)) == 0


def test_corrections_are_what_is_left_of_the_strokes_and_are_named_with_their_visit():
    voxels = np.zeros((20, 10, 10), np.uint8)
    voxels[:10], voxels[10:15] = 17, 18
    plain = Labelling((Volume(voxels, np.diag([1.0, 1, 2, 1])),), {17: "Left-Hippocampus", 18: "Left-Amygdala"})

    def layers(first, last):
        return np.argwhere(np.ones((last - first, 10, 10))) + np.array([first, 0, 0])

    edited = plain.edited(layers(10, 13), 17).edited(layers(12, 13), 18).edited(layers(0, 1), 0)
    found = [(correction.label, correction.added, correction.removed) for correction in corrections_of(edited)]
    assert np.array(found) == pytest.approx(np.array([(17, 0.4, 0.2), (18, 0, 0.4)]))
    assert correction_lines(Subject((Visit("a", plain), Visit("b", edited)))) == [
        "Corrected by hand at visit 2: left hippocampus (0.40 ml added, 0.20 ml removed), "
        "left amygdala (0.40 ml removed)."
    ]
    assert corrections_of(plain.edited(layers(0, 1), 0).edited(layers(0, 1), 17)) == []
