"""Shapes with known answers, made on the spot."""

import nibabel as nib
import numpy as np
import pyvista as pv
from scipy.spatial.transform import Rotation

from homolog.core.anatomy.heads import Head
from homolog.core.anatomy.shape import Shape
from homolog.core.geometry.isosurface import mask_surface
from homolog.core.geometry.surface import Surface
from homolog.core.geometry.transform import MIRROR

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


# Each limb's joint and tip, at rest. The body lies along z, with its head on top and its toes and nose towards +y.
LIMBS = {
    "arm+": ((9, 0, 16), (44, 0, 16)),
    "arm-": ((-9, 0, 16), (-44, 0, 16)),
    "leg+": ((6, 0, -18), (13, 0, -58)),
    "leg-": ((-6, 0, -18), (-13, 0, -58)),
}


def _along(points, start, end):
    """The share of the way from start to end, and the distance from that stretch."""
    start, step = np.array(start, float), np.subtract(end, start)
    share = np.clip((points - start) @ step / (step @ step), 0, 1)
    return share, np.linalg.norm(points - start - share[..., None] * step, axis=-1)


def puppet():
    """A figure that is its own mirror image."""
    points = 1.4 * (np.moveaxis(np.indices((77, 27, 82)), 0, -1) - [38, 11, 48])
    rods = [((x, 0, -14), (x, 2, 15), 8) for x in (-5, 5)] + [((0, 0, 20), (0, 3, 33), 7), ((0, 3, 33), (0, 13, 32), 3)]
    for joint, tip in LIMBS.values():
        rods += [(joint, tip, 4.5), (tip, np.add(tip, (0, 9, 0)), 3.5)]
    inside = np.any([_along(points, start, end)[1] < radius for start, end, radius in rods], axis=0)
    surface = mask_surface(inside, np.eye(4))
    return Surface(1.4 * (surface.smooth(surface.vertices, 3) - [38, 11, 48]), surface.faces)


def posed(surface, turns):
    """The puppet with limbs bent a third of the way down, by rotation vectors in degrees, vertex for vertex."""
    vertices = surface.vertices.copy()
    for limb, turn in turns.items():
        joint, tip = np.array(LIMBS[limb], float)
        share = _along(surface.vertices, joint, tip)[0]
        closest_limb = np.argmin([_along(surface.vertices, *ends)[1] for ends in LIMBS.values()], axis=0)
        in_limb = closest_limb == list(LIMBS).index(limb)
        amounts, pivot = in_limb * np.clip((share - 0.25) / 0.3, 0, 1), joint + 0.4 * (tip - joint)
        vertices = Rotation.from_rotvec(amounts[:, None] * turn, degrees=True).apply(vertices - pivot) + pivot
    return Surface(vertices, surface.faces)


def head(seed, label, noise=0.0):
    """A symmetric head of 20 other labels. `seed` is the person, and `noise` in mm that of a rescan."""
    common, person = np.random.default_rng(0), np.random.default_rng(seed + 1)
    right = common.uniform([10, -50, -35], [45, 50, 35], (10, 3))
    centroids = np.vstack([right, right * [-1, 1, 1]]) + person.normal(0, 1.7, (20, 3))
    centroids += np.random.default_rng([seed, round(1000 * noise)]).normal(0, noise, (20, 3))
    return Head(np.arange(100, 120), centroids, np.tile(common.uniform(1000, 9000, 10), 2), (label,))


def on_side(surface, side):
    """On the right of `head`, or mirrored on its left."""
    moved = Surface(surface.vertices + np.array([35, 0, 0]), surface.faces)
    return moved if side == "right" else MIRROR.move(moved)


def write_study(folder, surfaces, **columns):
    lines = [",".join(["id", "file", *columns])]
    for number, (surface, *cells) in enumerate(zip(surfaces, *columns.values(), strict=True)):
        polydata(surface).save(folder / f"s{number}.ply")
        lines.append(",".join(map(str, [f"s{number}", f"s{number}.ply", *cells])))
    (folder / "subjects.csv").write_text("\n".join(lines))
    return folder / "subjects.csv"
