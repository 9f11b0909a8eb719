"""The VTK objects that draw one surface, or a bundle of lines."""

from __future__ import annotations

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonDataModel import vtkPolyData
from vtkmodules.vtkRenderingCore import vtkActor, vtkPolyDataMapper

from homolog.core.geometry.simplify import cell_array, to_polydata
from homolog.core.geometry.surface import Surface
from homolog.core.viz.scene import cut_at_borders, shading_normals


def _actor(mesh: vtkPolyData) -> vtkActor:
    mapper = vtkPolyDataMapper()
    actor = vtkActor()
    mapper.SetInputData(mesh)
    mapper.SetColorModeToDirectScalars()
    actor.SetMapper(mapper)
    return actor


class SurfaceActors:
    """A coloured surface with dark lines between its patches."""

    def __init__(self, surface: Surface) -> None:
        self.surface = surface
        self._corners = np.hstack([surface.vertices, shading_normals(surface)], dtype=np.float32)
        self._mesh = vtkPolyData()
        self._borders = vtkPolyData()
        self.body = _actor(self._mesh)
        self.outline = _actor(self._borders)
        self.body.GetProperty().SetAmbient(0.38)
        self.body.GetProperty().SetDiffuse(0.62)
        self.body.GetProperty().SetBackfaceCulling(surface.is_closed)
        self.outline.GetProperty().SetColor(0.1, 0.1, 0.12)
        self.outline.GetProperty().LightingOff()

    def colour(self, colours: np.ndarray, patches: np.ndarray | None) -> None:
        patched = cut_at_borders(self.surface, patches)
        points, normals = np.hsplit(patched.at_points(self._corners), 2)
        self._mesh.ShallowCopy(to_polydata(Surface(points, patched.faces)))
        self._mesh.GetPointData().SetNormals(numpy_to_vtk(normals.astype(np.float32), deep=True))
        self._mesh.GetPointData().SetScalars(numpy_to_vtk(colours[patched.owners], deep=True))
        # Lifted a little, or the surface would cover half of each line.
        lifted = points[patched.borders] + 0.002 * self.surface.size * normals[patched.borders]
        self._borders.ShallowCopy(_lines(lifted))


def _lines(ends: np.ndarray) -> vtkPolyData:
    mesh = to_polydata(Surface(ends.reshape(-1, 3), np.zeros((0, 3))))
    mesh.SetLines(cell_array(np.arange(2 * len(ends)).reshape(-1, 2)))
    return mesh


def line_actor(ends: np.ndarray, colours: np.ndarray) -> vtkActor:
    """`ends` (n, 2, 3), and a colour for each line."""
    mesh = _lines(ends)
    mesh.GetPointData().SetScalars(numpy_to_vtk(colours.repeat(2, axis=0), deep=True))
    actor = _actor(mesh)
    actor.GetProperty().SetLineWidth(1.5)
    actor.GetProperty().LightingOff()
    return actor
