import pickle

import nibabel as nib
import numpy as np
import pytest
import torch
from scans import AFFINE, GRID, dice, scan_of
from scipy import ndimage
from shapes import write_nifti

from homolog.app.cli import main
from homolog.core import InputError
from homolog.core.base.errors import Cancelled
from homolog.core.base.progress import Progress
from homolog.core.geometry.volume import Volume
from homolog.core.labelling import extra
from homolog.core.labelling.examples import read_examples, split
from homolog.core.labelling.network import read_network
from homolog.core.labelling.training import train


def test_it_learns_and_finds_its_box_in_a_larger_scan_on_another_grid(network_file, tmp_path):
    scan, truth = scan_of(50)
    room = ((30, 5), (4, 40), (20, 20))
    head = np.random.default_rng(0).normal(np.median(scan), np.median(scan) / 4, np.pad(scan, room).shape)
    head[np.pad(np.ones(GRID, bool), room)] = scan.ravel()
    path = write_nifti(tmp_path / "head.nii", head.transpose(2, 0, 1).astype(np.float32), AFFINE[:, [2, 0, 1, 3]])
    assert main(["predict", str(path), "--network", str(network_file), "--out", str(tmp_path / "map.nii.gz")]) == 0
    predicted = nib.load(tmp_path / "map.nii.gz").get_fdata().transpose(1, 2, 0) > 0.5
    assert dice(predicted, np.pad(truth, room)) > 0.9
    assert read_network(network_file)[0].dice > 0.9


@pytest.mark.parametrize("kind", ["noise", "inverted", "twice"])
def test_a_scan_unlike_the_training_scans_is_refused(network_file, kind):
    scan = scan_of(50)[0]
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=GRID), 2)
    voxels = {"noise": noise, "inverted": -scan, "twice": np.concatenate([scan, scan])}[kind]
    with pytest.raises(InputError, match="no one part"):
        read_network(network_file)[0].probabilities(Volume(voxels, AFFINE))


def test_a_resumed_training_equals_an_unbroken_one(network_file, tmp_path):
    table, progress = (
        network_file.with_name("scans.csv"),
        Progress(lambda _, share: share > 0.4 and progress.stop.set()),
    )
    whole = train(table, tmp_path / "whole.pt", None, 6, 0, Progress(), width=2)
    with pytest.raises(Cancelled):
        train(table, tmp_path / "broken.pt", None, 6, 0, progress, width=2)
    with pytest.raises(InputError, match="other data or settings"):
        train(table, tmp_path / "broken.pt", None, 7, 0, Progress(), width=2)
    resumed = train(table, tmp_path / "broken.pt", None, 6, 0, Progress(), width=2)
    for first, second in zip(whole.unet.state_dict().values(), resumed.unet.state_dict().values(), strict=True):
        assert torch.allclose(first, second, atol=1e-5 * torch.cuda.is_available(), rtol=0)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["broken.pt", "whole.pt"]


def test_no_person_is_on_both_sides_of_the_split(network_file):
    examples = read_examples(network_file.with_name("scans.csv"), None, Progress())
    for seed in range(5):
        learning, held_out = split(examples, seed)
        assert len(held_out) == 2
        assert not {example.person for example in learning} & {example.person for example in held_out}


class MakesAFile:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_no_code_in_a_network_file_is_run(tmp_path):
    (tmp_path / "network.pt").write_bytes(pickle.dumps(MakesAFile(tmp_path / "made")))
    with pytest.raises(InputError, match="more than weights"):
        read_network(tmp_path / "network.pt")
    assert not (tmp_path / "made").exists()


def test_without_the_extra_it_says_how_to_install_it(monkeypatch, capsys):
    monkeypatch.setattr(extra, "find_spec", lambda name: None)
    assert main(["train", "scans.csv", "--out", "network.pt"]) == 2
    assert 'pip install ".[unet]"' in capsys.readouterr().err
