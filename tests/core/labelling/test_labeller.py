"""The labeller on the made-up head: in other poses, wasted, cut, and as what is no T1."""

from dataclasses import replace

import heads
import nibabel as nib
import numpy as np
import pytest
from brains import written
from nibabel.affines import from_matvec
from scipy import ndimage
from scipy.spatial.transform import Rotation

from homolog.app.cli import main
from homolog.core import InputError
from homolog.core.anatomy.labelling import Labelling
from homolog.core.anatomy.likelihoods import expected_millilitres
from homolog.core.base.progress import Progress
from homolog.core.geometry.volume import Volume
from homolog.core.io.label_tables import label_names
from homolog.core.labelling.cache import cached_reading
from homolog.core.labelling.labeller import labelling_of, read_scan
from homolog.core.labelling.quality import judge

GREY = [10, 49, 11, 50, 12, 51, 13, 52, 17, 53, 18, 54, 26, 58]


def usual():
    return cached_reading(heads.first(), Progress())


def failed(checks):
    return {check.code: check.level for check in checks if check.level != "good"}


def judged(labelling, reading, label=17):
    return judge(labelling, labelling.choose(label), reading)


def test_the_command_labels_a_turned_and_mirrored_head_on_its_own_grid(tmp_path, capsys):
    scan = heads.first()
    turn = from_matvec(Rotation.from_rotvec([30, -10, 15], degrees=True).as_matrix(), [40, -20, 70])
    mirrored = Volume(0.37 * scan.voxels.astype(np.float32), turn @ np.diag([-1.0, 1, 1, 1]) @ scan.affine)
    out, inside = tmp_path / "labels.nii.gz", tmp_path / "inside.nii"
    words = "segment", written(tmp_path / "scan.nii", mirrored), "--out", out, "--intracranial", inside
    assert main(list(map(str, words))) == 0
    assert np.allclose(nib.load(out).affine, mirrored.affine, atol=1e-3)
    found, expected = np.asanyarray(nib.load(out).dataobj), heads.labels().voxels
    assert set(np.unique(found)) == {0, 4, 43, 5, 44, 14, 16, *GREY}
    for left, right in ((10, 49), (49, 10), (12, 51), (17, 53), (53, 17)):
        ours, theirs = found == right, expected == left
        assert 2 * (ours & theirs).sum() / (ours.sum() + theirs.sum()) > 0.8
    lines = capsys.readouterr().out.splitlines()
    printed = next(line for line in lines if line.startswith("Left hippocampus")).split()
    assert printed[-1] == "good"
    assert float(printed[-2]) == pytest.approx((found == 17).sum() * scan.voxel_volume / 1000, rel=0.08)
    printed = lines[-2].split()[-2].replace(",", "")
    assert float(printed) == pytest.approx(nib.load(inside).get_fdata().sum() * scan.voxel_volume / 1000, rel=0.02)
    assert lines[-1].startswith("Label quality: ")


def test_the_options_of_mending_need_a_prior(tmp_path, capsys):
    assert main(["segment", "map.nii", "--out", str(tmp_path / "out.nii"), "--surface", "a.vtp"]) == 2
    assert "prior" in capsys.readouterr().err


def test_a_surface_encloses_the_volume_of_the_probabilities_and_follows_an_edit():
    labelling = labelling_of(usual(), heads.first())
    shape = labelling.shape_of(labelling.choose(17))
    assert shape.millilitres == pytest.approx(usual().maps[17].voxels.sum() / 255 * usual().maps[17].voxel_volume / 1e3)
    assert shape.surface.volume / 1000 == pytest.approx(shape.millilitres, rel=0.01)
    voxels = np.argwhere(labelling.volume.voxels == 17)
    tail = voxels[np.argsort(labelling.volume.to_world(voxels)[:, 1])[: round(500 / labelling.volume.voxel_volume)]]
    edited = labelling.edited(tail, 0)
    shorter = edited.shape_of(edited.choose(17))
    assert shape.millilitres - shorter.millilitres == pytest.approx(0.5, abs=0.005)
    assert shorter.surface.vertices[:, 1].min() > shape.surface.vertices[:, 1].min() + 3
    assert "label_gap" in failed(judged(edited, usual()).checks)


def test_a_leak_on_four_slices_of_a_users_label_is_found_where_it_is():
    labels = heads.labels()
    sound = Labelling((labels,), label_names("freesurfer"))
    assert not failed(judged(sound, usual()).checks)
    points = labels.to_world(np.argwhere(labels.voxels == 17))
    slab = points[np.abs(points[:, 1] - np.median(points[:, 1]) - 0.5) < 2 * heads.GRID.spacing]
    leak = np.vstack([slab - [0, 0, depth] for depth in range(7)])
    quality = judged(sound.edited(np.rint(labels.to_indices(leak)).astype(int), 17), usual())
    assert failed(quality.checks)["label_leak"] == "check"
    assert np.linalg.norm(quality.places[0].position - slab.mean(0)) < 10
    swapped = replace(sound, layers=(replace(labels, voxels=np.where(labels.voxels == 18, 17, 0)),))
    assert judged(swapped, usual()).verdict.level == "unreliable"


def test_a_cut_scan_of_thick_slices_on_its_side_gives_its_reasons_and_no_head_size():
    scan = heads.first()
    heights = scan.to_world(np.moveaxis(np.indices(scan.voxels.shape), 0, -1))[..., 2]
    turn = from_matvec(Rotation.from_rotvec([0, 90, 0], degrees=True).as_matrix())
    thick = Volume((scan.voxels * (heights < 45))[:, :, ::2], turn @ scan.affine @ np.diag([1.0, 1, 2, 1]))
    reading = read_scan(thick, Progress())
    assert failed(reading.checks).keys() >= {"thick_slices", "brain_cut", "header_turn"}
    assert np.isnan(reading.head_millilitres)
    assert expected_millilitres(reading.maps[10]) == pytest.approx(expected_millilitres(usual().maps[10]), rel=0.15)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda scan: replace(scan, oriented=False), "left and right"),
        (lambda scan: replace(scan, affine=np.diag([0.001, 0.001, 0.001, 1]) @ scan.affine), "whole head"),
        (lambda scan: replace(scan, voxels=np.where(scan.voxels > 8, 200.0 - scan.voxels, 0).clip(0)), "T1-weighted"),
        (lambda scan: replace(scan, voxels=textured_ball(scan.voxels.shape)), "no human brain"),
    ],
)
def test_what_is_no_t1_of_a_brain_is_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        read_scan(change(heads.first()), Progress())


def textured_ball(shape):
    texture = ndimage.gaussian_filter(np.random.default_rng(0).standard_normal(shape, np.float32), 3)
    radii = np.linalg.norm(np.moveaxis(np.indices(shape), 0, -1) - np.divide(shape, 2), axis=-1)
    return (100 + 25 * texture / texture.std()).clip(1) * (radii < 0.4 * min(shape))
