import numpy as np
import pytest
from shapes import bean, sphere, turned

from homolog.core.geometry import descriptors
from homolog.core.geometry.spectrum import laplace_spectrum
from homolog.core.geometry.surface import Surface


def test_the_spectrum_of_a_sphere():
    spectrum, degrees = laplace_spectrum(sphere(4, radius=2), 25), np.arange(5).repeat(2 * np.arange(5) + 1)
    assert spectrum.values == pytest.approx(degrees * (degrees + 1) / 4, rel=0.01, abs=1e-6)
    assert spectrum.functions.T @ (spectrum.masses[:, None] * spectrum.functions) == pytest.approx(np.eye(25), abs=1e-5)


def test_the_heat_kernel_of_a_sphere():
    times, degrees = np.array([0.3, 1.0]), np.arange(20)[:, None]
    exact = ((2 * degrees + 1) * np.exp(-degrees * (degrees + 1) * times)).sum(0) / (4 * np.pi)
    signature = descriptors.heat_kernel_signature(laplace_spectrum(sphere(), 36), times)
    assert signature == pytest.approx(np.broadcast_to(exact, signature.shape), rel=0.02)


def test_sihks_is_scale_invariant_at_fixed_times_where_hks_is_not():
    surface, times = bean(subdivisions=3), 2 ** np.arange(-8, 20, 1 / 8)
    spectra = [laplace_spectrum(Surface(scale * surface.vertices, surface.faces), 30) for scale in (1, 2.7)]
    small, large = (descriptors.scale_invariant_hks(spectrum, times) for spectrum in spectra)
    assert large == pytest.approx(small, rel=0.01)
    small, large = (descriptors.heat_kernel_signature(spectrum, times) for spectrum in spectra)
    assert large[:, -1] == pytest.approx(small[:, -1] / 2.7**2, rel=0.01)


def test_descriptors_ignore_pose_and_size():
    surface = bean(subdivisions=3)
    first, second = (
        descriptors.describe(surface),
        descriptors.describe(turned(Surface(3 * surface.vertices, surface.faces), 0)),
    )
    for name in ("sihks", "hks", "lbo"):
        assert second[name] == pytest.approx(first[name], abs=0.01)


def test_a_large_mesh_gets_nearly_the_same_through_its_small_copy(monkeypatch):
    direct = descriptors.describe(bean())["hks"]
    monkeypatch.setattr(descriptors, "MOST_VERTICES", 1000)
    assert np.corrcoef(direct.ravel(), descriptors.describe(bean())["hks"].ravel())[0, 1] > 0.95
