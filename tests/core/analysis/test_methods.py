"""Labels without scans get the noise of the method that made them."""

import gzip

import brains
import nibabel as nib
import numpy as np
import pytest

from homolog.core import export_labels, load_subject
from homolog.core.analysis.change.repeatability import Repeatability
from homolog.core.analysis.patient.run import examine
from homolog.core.base.progress import Progress

ORDINARY = b"mri_ca_label norm.mgz transforms/talairach.m3z /fs/average/RB_all_2016-05-10.vc700.gca aseg.auto.mgz\0"
LONGITUDINAL = ORDINARY.replace(b"norm.mgz", b"-r /s/tp1.long.Roe/mri/aseg.fused.mgz norm.mgz")


def aseg(path, seed, history):
    volume = brains.relabelled(seed)
    path.write_bytes(gzip.compress(nib.MGHImage(volume.voxels.astype(np.uint8), volume.affine).to_bytes() + history, 1))
    return path


def examined(files, **options):
    subject = load_subject(files, scheme="sample", **options)
    return next(examine(subject, Repeatability(), None, {}, Progress()))


def test_each_stream_has_its_own_noise_and_an_unknown_method_that_of_manual_labels(tmp_path):
    least = []
    for history in (LONGITUDINAL, ORDINARY, b""):
        patient = examined([aseg(tmp_path / f"{seed}.mgz", seed, history) for seed in (0, 1)])
        least.append(patient["left hippocampus"].change.least_loss)
        assert ("Maclaren" in patient.noise) == bool(history)
        assert "Roe" not in " ".join(patient.labelled_by)
    assert 1.4 * least[0] < least[1] < 0.8 * least[2]
    told = examined([tmp_path / "0.mgz", tmp_path / "1.mgz"], method="freesurfer")
    assert told["left hippocampus"].change.least_loss == pytest.approx(least[1])


def test_visits_from_two_streams_give_no_change(tmp_path):
    patient = examined([aseg(tmp_path / "0.mgz", 0, ORDINARY), aseg(tmp_path / "1.mgz", 1, LONGITUDINAL)])
    assert patient["left hippocampus"].changed is None and "different methods" in patient.verdict.reason


def test_a_label_file_keeps_its_method_when_it_is_written_again(tmp_path):
    (visit,) = load_subject([aseg(tmp_path / "aseg.mgz", 0, ORDINARY)], scheme="sample").visits
    export_labels(visit, tmp_path / "labels.nii.gz")
    (again,) = load_subject([tmp_path / "labels.nii.gz"], scheme="sample").visits
    assert again.labelling.method == visit.labelling.method == "FreeSurfer (atlas of 2016)"
