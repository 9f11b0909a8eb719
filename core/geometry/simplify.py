"""Surfaces to and from VTK, and smaller versions of them."""

from __future__ import annotations

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray, vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData
from vtkmodules.vtkFiltersCore import vtkQuadricDecimation

from homolog.core.geometry.surface import Surface


def cell_array(corners: np.ndarray) -> vtkCellArray:
    cells = vtkCellArray()
    offsets = np.arange(0, corners.size + 1, corners.shape[1])
    cells.SetData(numpy_to_vtkIdTypeArray(offsets, deep=True), numpy_to_vtkIdTypeArray(corners.ravel(), deep=True))
    return cells


def to_polydata(surface: Surface) -> vtkPolyData:
    points = vtkPoints()
    mesh = vtkPolyData()
    points.SetData(numpy_to_vtk(surface.vertices, deep=True))
    mesh.SetPoints(points)
    mesh.SetPolys(cell_array(surface.faces))
    return mesh


def from_polydata(mesh: vtkPolyData) -> Surface:
    """`mesh` must hold triangles only."""
    faces = vtk_to_numpy(mesh.GetPolys().GetConnectivityArray()).reshape(-1, 3)
    return Surface(vtk_to_numpy(mesh.GetPoints().GetData()), faces)


def without_unused_vertices(surface: Surface) -> tuple[Surface, np.ndarray]:
    """The surface, and the old numbers of its vertices."""
    used, faces = np.unique(surface.faces, return_inverse=True)
    return Surface(surface.vertices[used], faces.reshape(-1, 3)), used


def decimated(surface: Surface, vertices: int) -> Surface:
    """About that many vertices, by Garland and Heckbert's quadrics. A smaller surface comes back as it is."""
    if len(surface.vertices) <= vertices:
        return surface
    decimation = vtkQuadricDecimation()
    decimation.SetInputData(to_polydata(surface))
    decimation.SetTargetReduction(1 - vertices / len(surface.vertices))
    decimation.Update()
    return without_unused_vertices(from_polydata(decimation.GetOutput()))[0]
