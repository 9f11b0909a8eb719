import nibabel as nib
import numpy as np
import pytest
from scans import AFFINE, dice, map_of, scan_of
from shapes import write_nifti

from homolog.core import save


def press(user, title, *paths):
    user.paths += paths
    user.window.segment.buttons[title].click()
    user.waits()


@pytest.fixture
def truth(user, cohort, tmp_path):
    """The page has a scan, a map of it and a study, and is ready to mend."""
    scan, truth = scan_of(60)
    save(cohort, tmp_path / "prior.homolog")
    user.does("Segment")
    user.window.open(
        [write_nifti(tmp_path / "map.nii", map_of(truth), AFFINE), write_nifti(tmp_path / "patient.nii", scan, AFFINE)]
    )
    user.waits()
    press(user, "Open study", tmp_path / "prior.homolog")
    return truth


def test_a_scan_is_on_the_slices_before_anything_is_outlined(user, tmp_path):
    user.does("Segment")
    assert not user.window.segment.buttons["Run a network"].isEnabled()
    press(user, "Open scan", write_nifti(tmp_path / "patient.nii", scan_of(60)[0], AFFINE))
    assert user.sees(user.scene.slices[0][0]).std() > 20
    press(user, "Load a map", tmp_path / "patient.nii")
    assert "no probabilities" in user.reads_error()


def test_a_networks_map_is_mended_and_exported(user, truth, network_file, tmp_path):
    press(user, "Run a network", network_file)
    user.does("Run")
    assert user.banner.look == "good" and len(user.scene.slices[0][0].layer.outlines) == 2
    press(user, "Export mask", tmp_path / "label")
    assert dice(nib.load(tmp_path / "label.nii.gz").get_fdata() > 0, truth) > 0.9


def test_a_cancelled_fit_leaves_the_map_as_it_was(user, truth):
    user.does("Run", wait=False)
    user.does("Cancel")
    assert user.window.segment.view.work.found is None and user.window.segment.view.scene.viewports == 1


def test_another_scan_takes_the_result_away_until_that_is_undone(user, truth, tmp_path):
    user.does("Run")
    found = user.window.segment.view.work.found
    press(user, "Open scan", write_nifti(tmp_path / "other.nii", scan_of(61)[0], AFFINE))
    assert user.window.segment.view.work.probabilities is None
    user.does("Undo")
    assert user.window.segment.view.work.found is found


def test_the_result_is_saved_without_the_whole_scan_or_the_other_people(user, truth, tmp_path):
    user.does("Run")
    before = user.window.segment.view.work
    user.does("Save", tmp_path / "work.homolog")
    user.does("Open project", tmp_path / "work.homolog")
    after = user.window.segment.view.work
    assert np.array_equal(after.found.shape.mask.voxels, before.found.shape.mask.voxels)
    assert after.scan is None and after.prior is None and user.scene.slices[0][0].isVisible()


def test_the_result_becomes_an_input_of_the_match(user, truth):
    user.does("Run")
    press(user, "Add to the match")
    (shape,) = user.view.project.shapes
    assert shape.name == "patient" and user.scene.slices[0][0].layer.shape is shape


def test_a_cancelled_training_leaves_its_checkpoint(user, network_file, tmp_path):
    user.does("Segment")
    user.paths += [network_file.with_name("scans.csv"), tmp_path / "mine.pt"]
    user.will(lambda dialog: None, lambda dialog: dialog.setIntValue(100_000))
    user.window.segment.buttons["Train"].click()
    user.until(lambda: user.window.tasks.running["segmenting"].stage == "Training")
    user.does("Cancel")
    assert (tmp_path / "mine.unfinished.pt").exists()


def test_one_structure_of_a_study_of_several_is_chosen_as_the_prior(user, brain_study, tmp_path):
    save(brain_study, tmp_path / "prior.homolog")
    user.does("Segment")
    user.will(lambda dialog: dialog.setTextValue("Right hippocampus"))
    press(user, "Open study", tmp_path / "prior.homolog")
    assert user.window.segment.view.work.prior.single.name.text == "right hippocampus"
