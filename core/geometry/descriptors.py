"""Three numbers for each vertex that do not depend on pose or size."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from homolog.core.geometry.locator import Locator
from homolog.core.geometry.simplify import decimated
from homolog.core.geometry.spectrum import Spectrum, laplace_spectrum
from homolog.core.geometry.surface import Surface

COLUMNS = 3
EIGENFUNCTIONS = 40
# The descriptors are smooth, so a larger mesh has them worked out on a copy of this size.
MOST_VERTICES = 4000
LOG2_TIMES = np.arange(-10, 4.001, 1 / 8)


def heat_kernel_signature(spectrum: Spectrum, times: np.ndarray) -> np.ndarray:
    """The heat left at each vertex (n, times) of a unit put there, after `times` in mm² (Sun, Ovsjanikov, Guibas)."""
    return spectrum.functions**2 @ np.exp(-np.outer(spectrum.values, times))


def scale_invariant_hks(spectrum: Spectrum, times: np.ndarray) -> np.ndarray:
    """Bronstein and Kokkinos: scaling multiplies the HKS and shifts it in log time, and this undoes both."""
    slopes = np.diff(np.log(heat_kernel_signature(spectrum, times)), axis=1)
    return np.abs(np.fft.rfft(slopes, axis=1))[:, :COLUMNS]


def describe(surface: Surface) -> dict[str, np.ndarray]:
    """Every descriptor (vertices, 3), each column standardised over the surface's area."""
    small = decimated(surface, MOST_VERTICES)
    spectrum = laplace_spectrum(small, EIGENFUNCTIONS)
    modes = spectrum.functions[:, 1 : 1 + COLUMNS]
    descriptors: dict[str, np.ndarray] = {
        "sihks": scale_invariant_hks(spectrum, small.area * 2**LOG2_TIMES),
        "hks": np.log(heat_kernel_signature(spectrum, small.area * np.geomspace(2**-8, 2**-4, COLUMNS))),
        # An eigenfunction's sign is arbitrary. Its skew is the best that one shape alone can offer to fix it.
        "lbo": modes * np.where(spectrum.masses @ modes**3 < 0, -1, 1),
    }
    descriptors = {name: _standardised(values, spectrum.masses) for name, values in descriptors.items()}
    if small is not surface:
        locator = Locator(small, small.vertex_normals, 0.01 * small.size)
        points = locator.locate(surface.vertices, surface.vertex_normals)
        descriptors = {name: small.interpolate(values, points) for name, values in descriptors.items()}
    return {name: values.astype(np.float32) for name, values in descriptors.items()}


def _standardised(values: np.ndarray, masses: np.ndarray) -> np.ndarray:
    centred = values - np.average(values, axis=0, weights=masses)
    return centred / np.sqrt(np.average(centred**2, axis=0, weights=masses) + 1e-12)


def standardised_features(surfaces: Sequence[Surface], features: Sequence[np.ndarray]) -> list[np.ndarray]:
    """The user's own features, scaled alike on all surfaces, so that together they weigh as much as a descriptor."""
    masses = np.concatenate([surface.vertex_areas / surface.area for surface in surfaces])
    pooled = _standardised(np.vstack(features), masses) * np.sqrt(COLUMNS / features[0].shape[1])
    return np.split(pooled.astype(np.float32), np.cumsum([len(values) for values in features])[:-1])
