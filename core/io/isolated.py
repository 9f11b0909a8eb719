"""The readers written in C++, run in a child process, because a damaged file can crash them."""

from __future__ import annotations

import io
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

from homolog.core.base.errors import InputError
from homolog.core.io.guard import damaged

# A reader gets this many seconds, and as many again for each 50 MB. On a busy machine even its start is slow.
PATIENCE = 120


def read_isolated(reader: str, path: Path, *more: Path) -> dict[str, np.ndarray]:
    """The paths go by standard input, since a series has too many for a command line."""
    command = [sys.executable, "-P", "-m", __name__, reader]
    names = json.dumps([str(file.absolute()) for file in (path, *more)]).encode()
    size = sum(file.stat().st_size for file in (path, *more))
    try:
        done = subprocess.run(command, input=names, capture_output=True, timeout=PATIENCE * (1 + size / 5e7))
    except subprocess.TimeoutExpired as error:
        cause = "its reader did not finish, so the file is damaged or the computer too busy"
        raise InputError(path, cause, "Try again, or else export the file again") from error
    # These libraries report a file that ends early as a warning, and return what they have.
    complaints = done.stderr.lower()
    if done.returncode or any(word in complaints for word in (b"err|", b"error", b"warn|", b"failed", b"not read")):
        raise damaged(path, "its reader reports broken data")
    with np.load(io.BytesIO(done.stdout)) as arrays:
        return dict(arrays)


def _metaimage(path: str) -> dict[str, Any]:
    import SimpleITK

    image = SimpleITK.ReadImage(path, imageIO="MetaImageIO")
    size = image.GetDimension()
    affine = np.eye(4)
    affine[:3, :3] = (np.reshape(image.GetDirection(), (size, size)) * image.GetSpacing())[:3, :3]
    affine[:3, 3] = image.GetOrigin()[:3]
    return {"voxels": SimpleITK.GetArrayFromImage(image), "affine": affine}


def _dicom(paths: list[str]) -> dict[str, Any]:
    """The pixels alone, in the files' order."""
    import SimpleITK

    images = (SimpleITK.ReadImage(path, SimpleITK.sitkFloat32, "GDCMImageIO") for path in paths)
    return {"slices": np.concatenate([SimpleITK.GetArrayFromImage(image) for image in images])}


def _vtk(kind: str, path: str) -> dict[str, Any]:
    from vtkmodules.util.numpy_support import vtk_to_numpy
    from vtkmodules.vtkFiltersGeometry import vtkGeometryFilter
    from vtkmodules.vtkIOGeometry import vtkBYUReader
    from vtkmodules.vtkIOLegacy import vtkDataSetReader
    from vtkmodules.vtkIOXML import vtkXMLPolyDataReader

    reader = {".vtk": vtkDataSetReader, ".vtp": vtkXMLPolyDataReader, ".byu": vtkBYUReader}[kind]()
    reader.SetFileName(path)
    if kind == ".vtk":
        reader.ReadAllScalarsOn()
        reader.ReadAllFieldsOn()
    reader.Update()
    mesh = reader.GetOutput()
    if mesh.IsA("vtkUnstructuredGrid"):
        skin = vtkGeometryFilter()
        skin.SetInputData(mesh)
        skin.MergingOff()
        skin.Update()
        mesh = skin.GetOutput()
    if not mesh.IsA("vtkPolyData") or not mesh.GetNumberOfPoints():
        return {}
    arrays = {"vertices": vtk_to_numpy(mesh.GetPoints().GetData())}
    for name, cells in (("polygons", mesh.GetPolys()), ("strips", mesh.GetStrips())):
        arrays[name] = vtk_to_numpy(cells.GetConnectivityArray())
        arrays[f"{name} starts"] = vtk_to_numpy(cells.GetOffsetsArray())
    if (space := mesh.GetFieldData().GetAbstractArray("SPACE")) and space.IsA("vtkStringArray"):
        arrays["space"] = np.array(space.GetValue(0))
    data = mesh.GetPointData()
    for array in map(data.GetArray, range(data.GetNumberOfArrays())):
        if array is not None and array.GetName() and array.GetNumberOfComponents() == 1:
            arrays[f"array {array.GetName()}"] = vtk_to_numpy(array)
    return arrays


def main(reader: str) -> None:
    paths = json.load(sys.stdin)
    buffer = io.BytesIO()
    if reader == "dicom":
        arrays = _dicom(paths)
    elif reader == "metaimage":
        arrays = _metaimage(paths[0])
    else:
        arrays = _vtk(reader, paths[0])
    np.savez(buffer, **arrays)
    sys.stdout.buffer.write(buffer.getvalue())


if __name__ == "__main__":
    main(*sys.argv[1:])
