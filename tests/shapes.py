"""Shapes with known answers, made on the spot."""

import nibabel as nib
import numpy as np
import pyvista as pv
from scipy.spatial.transform import Rotation

from homolog.core.geometry.surface import Surface
from homolog.core.reading.shape import Shape

# A vertex in the middle of the top of `bean(subdivisions=3)`.
DENT = int(pv.Icosphere(nsub=3).points[:, 2].argmax())


def sphere(subdivisions=3, radius=1.0):
    mesh = pv.Icosphere(nsub=subdivisions)
    points = np.asarray(mesh.points, float)
    return Surface(radius * points / np.linalg.norm(points, axis=1, keepdims=True), mesh.regular_faces)


def bean(seed=0, subdivisions=4, bumps=0.02):
    """Bent, thicker at one end and twisted, with one right pose and no mirror image. `seed` sets the bumps."""
    base, rng = sphere(subdivisions), np.random.default_rng(seed)
    spots = rng.normal(size=(150, 3))
    spots /= np.linalg.norm(spots, axis=1, keepdims=True)
    heights = np.exp((base.vertices @ spots.T - 1) * 120) @ rng.normal(0, 3 * bumps, len(spots))
    x, y, z = (base.vertices * (1 + heights)[:, None]).T
    y, z = y * (1 + 0.4 * x), z * (1 + 0.25 * x + 0.4 * y)
    return Surface(np.c_[22 * x, 9 * y + 7 * x**2, 6 * z + 5 * x**3], base.faces)


def bent(surface):
    """Smoothly deformed by a few millimetres, vertex for vertex."""
    x, y, z = surface.vertices.T
    return Surface(np.c_[1.05 * x + np.sin(y / 9), y + 1.5 * np.sin(x / 14), 0.95 * z + x * y / 200], surface.faces)


def turned(surface, seed):
    return Surface(Rotation.random(rng=seed).apply(np.array(surface.vertices)) + np.array([30, -20, 10]), surface.faces)


def dented(surface, vertex, depth, width=4.0):
    fall = np.exp(-((np.linalg.norm(surface.vertices - surface.vertices[vertex], axis=1) / width) ** 4))
    return Surface(surface.vertices - depth * fall[:, None] * surface.vertex_normals[vertex], surface.faces)


def named(*surfaces, **fields):
    return [Shape(f"shape{number}", surface, "RAS", **fields) for number, surface in enumerate(surfaces)]


def polydata(surface):
    return pv.PolyData.from_regular_faces(np.array(surface.vertices), np.array(surface.faces))


def blob_labels():
    """A lopsided label 17 beside a small label 53."""
    i, j, k = np.indices((34, 26, 22))
    voxels = 17 * (((i - 15) / 11) ** 2 + ((j - 11 - (i - 15) ** 2 / 40) / 6) ** 2 + ((k - 10) / (3 + i / 8)) ** 2 < 1)
    voxels[28:32, 2:6, 2:6] = 53
    return voxels.astype(np.uint8)


def write_nifti(path, voxels, affine=None):
    nib.save(nib.Nifti1Image(voxels, np.eye(4) if affine is None else affine), path)
    return path
