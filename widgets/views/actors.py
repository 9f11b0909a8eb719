"""The VTK objects that draw one surface, or a bundle of lines."""

from __future__ import annotations

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonDataModel import vtkPolyData
from vtkmodules.vtkRenderingCore import vtkActor, vtkPolyDataMapper

from homolog.core.geometry.simplify import cell_array, to_polydata
from homolog.core.geometry.surface import Surface
from homolog.core.viz.borders import cut_at_borders, shading_normals
from homolog.core.viz.layers import SurfaceLayer

# As a share of the root of the area.
LIFT = 0.006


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
        self._colours: np.ndarray | None = None
        self._is_cut: bool | None = None
        self.body = _actor(self._mesh)
        self.outline = _actor(self._borders)
        self.body.GetProperty().SetAmbient(0.42)
        self.body.GetProperty().SetDiffuse(0.58)
        self.body.GetProperty().SetBackfaceCulling(surface.is_closed)
        self.outline.GetProperty().SetColor(0.13, 0.13, 0.16)
        self.outline.GetProperty().LightingOff()

    def can_become(self, surface: Surface) -> bool:
        return self._is_cut is False and np.array_equal(surface.faces, self.surface.faces)

    def become(self, surface: Surface) -> None:
        """With the same triangles, so that only their corners need be sent."""
        self.surface = surface
        self._corners = np.hstack([surface.vertices, shading_normals(surface)], dtype=np.float32)
        self._mesh.GetPoints().SetData(numpy_to_vtk(np.ascontiguousarray(self._corners[:, :3]), deep=True))
        self._mesh.GetPointData().SetNormals(numpy_to_vtk(np.ascontiguousarray(self._corners[:, 3:]), deep=True))

    def colour(self, layer: SurfaceLayer, *, draft: bool) -> None:
        """A `draft` of new colours has no borders, so that only the colours need be sent."""
        cut = layer.patches is not None
        if layer.colours is self._colours and (draft or cut == self._is_cut):
            return
        self._colours = layer.colours
        owners: np.ndarray | slice = slice(None)
        if cut and not draft:
            patched = cut_at_borders(self.surface, layer.patches)
            owners = patched.owners
            corners = patched.at_points(self._corners)
            self._shape(corners, patched.faces)
            self._borders.ShallowCopy(_lines(corners[patched.borders, :3]))
        elif self._is_cut is not False:
            self._shape(self._corners, self.surface.faces)
        self._is_cut = cut and not draft
        self.outline.SetVisibility(self._is_cut)
        self._mesh.GetPointData().SetScalars(numpy_to_vtk(layer.colours[owners], deep=True))

    def _shape(self, corners: np.ndarray, faces: np.ndarray) -> None:
        self._mesh.ShallowCopy(to_polydata(Surface(corners[:, :3], faces)))
        self._mesh.GetPointData().SetNormals(numpy_to_vtk(corners[:, 3:].astype(np.float32), deep=True))

    def face(self, eye: np.ndarray) -> None:
        """The borders are brought towards the eye, or the surface would break them into dashes."""
        self.outline.SetPosition(*LIFT * self.surface.size * eye)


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
