"""The low end of the Laplace-Beltrami spectrum, by Sharp and Crane's Laplacian, which tolerates imperfect meshes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import robust_laplacian
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh, splu

from homolog.core.geometry.surface import Surface


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Eigenvalues (k,) in 1/mm², ascending, and eigenfunctions (n, k), orthonormal under the vertex `masses`."""

    values: np.ndarray
    functions: np.ndarray
    masses: np.ndarray


def laplace_spectrum(surface: Surface, count: int) -> Spectrum:
    vertices = (surface.vertices - surface.centre) / surface.size
    stiffness, mass = robust_laplacian.mesh_laplacian(vertices, np.array(surface.faces))
    masses = mass.diagonal()
    scaling = sparse.diags_array(masses**-0.5)
    # Shifted to be positive definite, so that the factorisation needs no pivoting and stays sparse.
    shifted = sparse.csc_array(scaling @ stiffness @ scaling + sparse.eye_array(len(masses)))
    if len(masses) <= 4 * count:
        values, vectors = np.linalg.eigh(shifted.toarray())
    else:
        factor = splu(shifted, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
        start = np.random.default_rng(0).normal(size=len(masses))
        inverses, vectors = eigsh(LinearOperator(shifted.shape, factor.solve, dtype=float), count, v0=start, tol=1e-6)
        values = 1 / inverses[::-1]
        vectors = vectors[:, ::-1]
    values = np.maximum(values[:count] - 1, 0)
    functions = scaling @ vectors[:, :count]
    return Spectrum(values / surface.area, functions / surface.size, masses * surface.area)
