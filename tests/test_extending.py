"""A reader, an energy term and a model are added here, without a change to any other file."""

import numpy as np
import pytest
from shapes import bean, bent, named

from homolog.app.cli import main
from homolog.core import load, match, open_project, register, save
from homolog.core.clustering.models import MODELS, Model
from homolog.core.clustering.partition import Partition
from homolog.core.clustering.state import Record, State
from homolog.core.io import registry
from homolog.core.io.mesh import MeshFile
from homolog.core.registration import energy


@pytest.fixture
def shapes():
    return named(bean(0, 3), bent(bean(0, 3)))


def test_a_new_reader_serves_python_and_the_command(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(registry, "READERS", list(registry.READERS))

    @registry.reader("mesh", ".npz")
    def read_npz(path):
        with np.load(path) as arrays:
            return MeshFile(arrays["vertices"], arrays["faces"], space="RAS")

    surface = bean(0, 3)
    np.savez(tmp_path / "bean.npz", vertices=surface.vertices, faces=surface.faces[:, ::-1])
    shape = load(tmp_path / "bean.npz")
    assert shape.name == "bean"
    assert shape.surface.volume == pytest.approx(surface.volume)
    assert main(["info", str(tmp_path / "bean.npz")]) == 0
    assert str(len(surface.vertices)) in capsys.readouterr().out


def test_a_new_energy_term_shapes_the_warp(shapes, monkeypatch):
    def no_bending(step, equations):
        rank = len(step.weights)
        equations.add_to_each_axis(1e6 * np.eye(rank), np.zeros((rank, 3)))

    def strain():
        return register(shapes, route="smooth").registrations[1].quality.strain

    free = strain()
    monkeypatch.setattr(energy, "TERMS", [*energy.TERMS, no_bending])
    assert strain() < free / 10


def test_a_new_model_runs_saves_and_opens(shapes, tmp_path, monkeypatch):
    class Halves:
        def __init__(self, problem):
            self.latent = problem.first_latent

        def start(self, rng):
            return State(self.latent.copy(), Partition.of((self.latent[:, 0] > 0).astype(int)), [])

        def sweep(self, state, rng, *, warming_up):
            return Record(log_likelihood=0.0, acceptance=1.0)

    monkeypatch.setitem(MODELS, "halves", Model("Halves", Halves, anchored=True))
    save(match(shapes, model="halves", chains=1, samples=2), tmp_path / "a.homolog")
    result = open_project(tmp_path / "a.homolog").result
    assert set(result.arrays(1)["region"]) == {1, 2}
    assert result.region_agreement(1) > 0.9
