import nibabel as nib
import numpy as np
from PyQt6.QtCore import QPoint, Qt
from scans import AFFINE, dice, scan_of
from shapes import write_nifti

from homolog.app.gui.segment_window import SegmentWindow
from homolog.core import save


def test_from_a_scan_to_a_shape_among_the_inputs(user, cohort, network_file, tmp_path):
    def press(title, *paths):
        user.paths += paths
        space.buttons[title].click()
        user.until(lambda: not space.jobs.busy)

    scan, truth = scan_of(60)
    save(cohort, tmp_path / "prior.homolog")
    user.does("Segment a scan")
    space = user.window.findChild(SegmentWindow)
    assert not space.buttons["Run a network"].isEnabled()
    press("Open scan", write_nifti(tmp_path / "patient.nii", scan, AFFINE))
    press("Load a map", tmp_path / "patient.nii")
    assert "no probabilities" in user.reads_error()
    press("Run a network", network_file)
    press("Open cohort", tmp_path / "prior.homolog")
    space.buttons["Fit"].click()
    press("Cancel")
    assert space.found is None and len(space.viewer.views.stage.placed) == 1

    press("Fit")
    assert space.banner.look == "good" and len(space.viewer.views.stage.placed) == 2
    slices = space.viewer.slices
    assert all(len(np.unique(slices.colours[view.slice.vertices], axis=0)) == 2 for view in slices.views)
    before = slices.point
    user.qtbot.mouseClick(
        slices.views[0], Qt.MouseButton.LeftButton, pos=slices.views[0].rect().center() + QPoint(40, 0)
    )
    assert slices.point[0] > before[0] + 3 and slices.point[2] == before[2]
    press("Export mask", tmp_path / "label")
    assert dice(nib.load(tmp_path / "label.nii.gz").get_fdata() > 0, truth) > 0.9
    press("Accept as a shape")
    (shape,) = user.state.shapes
    assert shape.name == "patient" and shape.scan is not None and user.window.slices.isVisible()

    user.paths += [network_file.with_name("scans.csv"), tmp_path / "mine.pt"]
    user.will(lambda dialog: None, lambda dialog: dialog.setIntValue(100_000))
    space.buttons["Train a network"].click()
    user.until(lambda: space.message.text() == "Training")
    press("Cancel")
    assert (tmp_path / "mine.unfinished.pt").exists() and space.close()
