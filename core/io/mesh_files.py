"""One reader for each family of mesh formats. All keep the file's vertex order."""

from __future__ import annotations

import io
import logging
import re
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np

from homolog.core.base.errors import InputError
from homolog.core.base.limits import MOST_MESH_BYTES, check_vertex_count
from homolog.core.geometry.frames import LPS_TO_RAS, Space
from homolog.core.io.guard import damaged, existing_file, extension, first_bytes, reading
from homolog.core.io.isolated import read_isolated
from homolog.core.io.mesh import MeshFile
from homolog.core.io.registry import reader, reader_for

# A line of coordinates, as a program writes it that follows a German or French locale.
DECIMAL_COMMAS = re.compile(
    rb"^[ \t]*(v|vertex)?([ \t]*[-+]?\d+[ \t]+){0,2}[ \t]*[-+]?\d+,\d+([eE][-+]\d+)?\s", re.MULTILINE
)


def is_from_first(path: Path) -> bool:
    return b"fslvtkio" in first_bytes(path)[:300]


def read_mesh(path: Path) -> MeshFile:
    existing_file(path, MOST_MESH_BYTES)
    with reading(path):
        head = first_bytes(path)
        for claim in re.findall(rb"(?:element vertex |POINTS |NumberOfPoints=\"|OFF\s+)(\d+)", head)[:1]:
            check_vertex_count(path, int(claim))
        if b"\0" not in head and extension(path) != ".gii" and DECIMAL_COMMAS.search(head):
            raise InputError(path, "its coordinates have decimal commas", "Export it again with decimal points")
        mesh = reader_for(path).read(path)
    mark = re.search(rb"SPACE=(RAS|LPS)", head)
    return checked_mesh(path, replace(mesh, space=mesh.space or (cast(Space, mark[1].decode()) if mark else None)))


def checked_mesh(path: Path, mesh: MeshFile) -> MeshFile:
    """As arrays of the right shapes, and turned to RAS if it is marked as LPS."""
    with reading(path):
        vertices = np.asarray(mesh.vertices, float).reshape(-1, 3)
        faces = np.asarray(mesh.faces, int).reshape(-1, 3)
    check_vertex_count(path, len(vertices))
    if not len(faces):
        raise InputError(path, "it holds no triangles, so it is no surface", "Give a surface mesh or a label volume")
    if not (np.abs(vertices) < 1e9).all():
        raise damaged(path, "some coordinates are not numbers, or absurdly large")
    if faces.min() < 0 or faces.max() >= len(vertices):
        raise damaged(path, "a face refers to a vertex that does not exist")
    return replace(mesh, vertices=LPS_TO_RAS(vertices) if mesh.space == "LPS" else vertices, faces=faces)


def _fans(corners: np.ndarray, starts: np.ndarray, *, strips: bool = False) -> np.ndarray:
    """The triangles of polygons, or of strips, that are stored one after another."""
    counts = np.maximum(np.diff(starts) - 2, 0)
    first = np.repeat(starts[:-1], counts)
    step = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    places = (step + step % 2, step + 1 - step % 2, step + 2) if strips else (0 * step, step + 1, step + 2)
    return corners[first[:, None] + np.transpose(places)]


@reader("mesh", ".vtk", ".vtp")
def _read_vtk(path: Path) -> MeshFile:
    stored = read_isolated(extension(path), path)
    if not stored:
        return MeshFile(np.zeros((0, 3)), np.zeros((0, 3)))
    polygons = _fans(stored["polygons"], stored["polygons starts"])
    faces = np.vstack([polygons, _fans(stored["strips"], stored["strips starts"], strips=True)])
    arrays = {name.removeprefix("array "): values for name, values in stored.items() if name.startswith("array ")}
    space = str(stored.get("space"))
    return MeshFile(stored["vertices"], faces, cast(Space, space) if space in ("RAS", "LPS") else None, arrays=arrays)


@reader("mesh", ".byu")
def _read_byu(path: Path) -> MeshFile:
    """VTK's reader does not notice where the file ends."""
    numbers = re.findall(rb"[-+]?[\d.]+(?:[eE][-+]?\d+)?", path.read_bytes())
    parts, vertices, polygons = map(int, numbers[:3])
    check_vertex_count(path, vertices)
    # The last corner of each polygon is negative.
    if sum(number.startswith(b"-") for number in numbers[4 + 2 * parts + 3 * vertices :]) < polygons:
        raise damaged(path, "it holds less than its header claims")
    return _read_vtk(path)


@reader("mesh", ".ply", ".obj", ".stl", ".off")
def _read_trimesh(path: Path) -> MeshFile:
    import trimesh

    logging.getLogger("trimesh").setLevel(logging.CRITICAL)
    kind = extension(path)[1:]
    content = path.read_bytes()
    if kind == "obj":
        # Only the geometry: with materials, groups or texture seams the reader splits and renumbers vertices.
        lines = re.findall(rb"^[ \t]*([vf][ \t][^\r\n#]*)", re.sub(rb"\\\r?\n", b" ", content), re.MULTILINE)
        _check_last_line(path, content)
        if any(len(line.split()) < 4 for line in lines):
            raise damaged(path, "a vertex or a face is incomplete")
        content = re.sub(rb"/\S*", b"", b"\n".join(lines).replace(b"\t", b" ")) + b"\n"
    elif kind == "off" or b"format ascii" in content[:100]:
        _check_last_line(path, content)
    elif (
        kind == "stl"
        and content.lstrip().startswith(b"solid")
        and b"\0" not in content
        and b"endsolid" not in content[-300:].lower()
    ):
        raise damaged(path, "it ends in the middle of a solid")
    options = {"process": False, "maintain_order": True, "fix_texture": False, "skip_materials": True}
    parts = trimesh.load_scene(io.BytesIO(content), kind, **options).geometry.values()
    meshes = [part for part in parts if isinstance(part, trimesh.Trimesh)]
    if not meshes:
        if kind == "stl":
            raise damaged(path, "no whole list of triangles was found")
        return MeshFile(np.zeros((0, 3)), np.zeros((0, 3)))
    starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes)])
    vertices = np.vstack([mesh.vertices for mesh in meshes])
    faces = np.vstack([mesh.faces + start for mesh, start in zip(meshes, starts, strict=False)])
    if kind == "stl":
        return _merged_corners(vertices, faces)
    _check_counts(path, content, kind)
    return MeshFile(vertices, faces)


def _check_last_line(path: Path, content: bytes) -> None:
    """A text file cut inside its last number would still parse, but a whole file may lack the last line end too."""
    last = content.rsplit(b"\n", 1)[-1].split()
    if last and not last[0].startswith(b"#") and len(last) < 2:
        raise damaged(path, "it ends in the middle of a line")


def _check_counts(path: Path, content: bytes, kind: str) -> None:
    """trimesh takes a text file with fewer rows than its header promises."""
    if kind == "off":
        rows = re.findall(rb"^[ \t]*([-+.\d][^\r\n#]*)", re.sub(rb"\w*OFF", b"\n", content, count=1), re.MULTILINE)
        promised = sum(map(int, rows[0].split()[:2]))
        rows = rows[1:]
    elif kind == "ply" and b"format ascii" in content[:100]:
        header, body = content.split(b"end_header", 1)
        promised = sum(map(int, re.findall(rb"element \w+ (\d+)", header)))
        rows = body.strip().splitlines()
    else:
        return
    if len(rows) < promised or len(rows[-1].split()) < 2:
        raise damaged(path, "it has fewer rows than its header promises")
    last = rows[-1].split()
    if last[0] in (b"3", b"4") and len(last) <= int(last[0]) and (kind == "off" or b"element edge" not in header):
        raise damaged(path, "its last face is incomplete")


def _merged_corners(corners: np.ndarray, faces: np.ndarray) -> MeshFile:
    """STL stores each triangle's corners anew. Those within rounding of each other are one vertex."""
    from homolog.core.geometry.repair import coincident

    if not np.isfinite(corners).all():
        return MeshFile(corners, faces)
    first, merged = np.unique(coincident(corners), return_inverse=True)
    return MeshFile(corners[first], merged[faces])
