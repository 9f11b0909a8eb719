"""The surface of a voxel mask, and the voxels inside a surface."""

from __future__ import annotations

import numpy as np
from nibabel.orientations import apply_orientation, inv_ornt_aff, io_orientation
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkFiltersCore import vtkFlyingEdges3D

from homolog.core.geometry.simplify import from_polydata, to_polydata
from homolog.core.geometry.surface import Surface

# More rounds look finer and match worse: small bumps are what holds a match against sliding.
SMOOTHING_ROUNDS = 3


def mask_surface(mask: np.ndarray, affine: np.ndarray, voxel_count: float | None = None) -> Surface:
    """A closed, outward surface in world millimetres that encloses the volume of `mask` (i, j, k), or of `voxel_count`.

    A mask of probabilities is cut at one half.
    """
    # In one order of axes, so that the triangles do not depend on how the file was stored.
    order = io_orientation(affine)
    mask, affine = apply_orientation(mask, order), affine @ inv_ornt_aff(order, mask.shape)
    padded = np.pad(mask, 1).astype(np.float32 if mask.dtype.kind == "f" else np.uint8)
    grid = vtkImageData()
    grid.SetDimensions(*padded.shape)
    grid.SetOrigin(-1, -1, -1)
    grid.GetPointData().SetScalars(numpy_to_vtk(padded.ravel(order="F"), deep=True))
    contour = vtkFlyingEdges3D()
    contour.SetInputData(grid)
    contour.SetValue(0, 0.5)
    contour.ComputeNormalsOff()
    contour.Update()
    stepped = _outward(from_polydata(contour.GetOutput()))
    smooth = _with_volume(_without_steps(stepped), voxel_count or float(mask.sum()))
    return _outward(Surface(smooth.vertices @ affine[:3, :3].T + affine[:3, 3], smooth.faces))


def enclosed_voxels(surface: Surface, grid: tuple[int, ...]) -> np.ndarray:
    """The indices (n, 3) of the voxels whose centres lie inside a closed surface that is given in indices."""
    from vtkmodules.vtkImagingStencil import vtkImageStencilToImage, vtkPolyDataToImageStencil

    bounds = surface.vertices.min(0), surface.vertices.max(0) + 1
    low, high = (np.clip(bound, 0, np.array(grid) - 1).astype(int) for bound in bounds)
    stencil = vtkPolyDataToImageStencil()
    image = vtkImageStencilToImage()
    stencil.SetInputData(to_polydata(surface))
    stencil.SetOutputWholeExtent(*np.c_[low, high].ravel().tolist())
    image.SetInputConnection(stencil.GetOutputPort())
    image.Update()
    inside = vtk_to_numpy(image.GetOutput().GetPointData().GetScalars()).reshape(high - low + 1, order="F")
    return np.argwhere(inside) + low


def _outward(surface: Surface) -> Surface:
    return surface if surface.volume > 0 else Surface(surface.vertices, surface.faces[:, ::-1])


def _without_steps(surface: Surface) -> Surface:
    """Taubin's smoothing, which removes the voxels' terraces and hardly shrinks."""
    average = surface.edge_use / surface.edge_use.sum(1)[:, None]
    average = average.tocsr()
    vertices = surface.vertices
    for _ in range(SMOOTHING_ROUNDS):
        for rate in (0.6, -0.63):
            vertices = vertices + rate * (average @ vertices - vertices)
    return Surface(vertices, surface.faces)


def _with_volume(surface: Surface, volume: float) -> Surface:
    """Moved along its normals until it encloses `volume`."""
    normals = surface.smooth(surface.vertex_normals, 1)
    for _ in range(50):
        if abs(volume - surface.volume) < 1e-4 * volume:
            break
        step = np.clip((volume - surface.volume) / surface.area, -0.25, 0.25)
        surface = Surface(surface.vertices + step * normals, surface.faces)
    return surface
