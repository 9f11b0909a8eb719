"""One call that turns any supported file into a shape or a table."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np

from homolog.core.anatomy.heads import Side
from homolog.core.anatomy.shape import UNMARKED, Shape, StoredMesh
from homolog.core.anatomy.table import Table
from homolog.core.errors import InputError, Question
from homolog.core.geometry.frames import MILLIMETRES_PER, Space, Units
from homolog.core.geometry.repair import repair_mesh, topology_notes
from homolog.core.geometry.surface import Surface
from homolog.core.geometry.volume import Volume
from homolog.core.io import volume_files
from homolog.core.io.brain_meshes import placed_from_fsl, read_vertex_values
from homolog.core.io.dicom.catalogue import holds_dicom, is_dicom
from homolog.core.io.folders import declared_scheme
from homolog.core.io.guard import existing_file, extension
from homolog.core.io.labels import Label, VolumeFile
from homolog.core.io.mesh import MeshFile
from homolog.core.io.mesh_files import is_from_first, is_mesh, read_mesh
from homolog.core.io.tables import TABLE_EXTENSIONS, read_table
from homolog.core.sources import sources_of

VOLUME_KINDS = "NIfTI, MGZ, NRRD, MetaImage, DICOM"


def kind_of(path: Path) -> str:
    """Either "volume", "mesh" or "table". A folder of DICOM is a volume."""
    if path.is_dir():
        if holds_dicom(path):
            return "volume"
        raise Question(
            path, "this is a folder", 'Name a file in it; "homolog info" lists those that can be matched', "file"
        )
    existing_file(path)
    if extension(path) in volume_files.READERS or is_dicom(path):
        return "volume"
    if extension(path) in TABLE_EXTENSIONS:
        return "table"
    if is_mesh(path):
        return "mesh"
    remedy = f"Give a label volume ({VOLUME_KINDS}), a mesh (PLY, OBJ, STL, OFF, VTK, VTP, GIFTI) or a CSV table"
    raise InputError(path, "this is not a kind of file that Homolog reads", remedy)


def mesh_shape(path: Path, mesh: MeshFile) -> Shape:
    mirrored = mesh.frame is not None and mesh.frame.to_ras.mirrors
    stored = Surface(mesh.vertices, mesh.faces[:, ::-1] if mirrored else mesh.faces)
    repaired = repair_mesh(stored)
    if repaired is None:
        raise InputError(path, "it has fewer than four triangles with any area", "Give a surface mesh")
    renumbered = len(repaired.used) < len(stored.vertices) or len(repaired.surface.faces) < len(stored.faces)
    return Shape(
        name=volume_files.stem(path),
        surface=repaired.surface,
        space=mesh.space,
        frame=mesh.frame,
        structure=mesh.structure,
        side=mesh.side,
        notes=(*mesh.notes, *(() if mesh.space else (UNMARKED,)), *repaired.notes, *topology_notes(repaired.surface)),
        arrays={name: values[repaired.used] for name, values in mesh.arrays.items()},
        stored=StoredMesh(repaired.rewound, repaired.stand_ins, repaired.dropped) if renumbered else None,
        sources=sources_of(path),
    )


def with_values(shape: Shape, path: Path) -> Shape:
    """With per-vertex labels or scalars from a file of their own."""
    arrays = read_vertex_values(path, len(shape.own_surface.vertices))
    if shape.stored is not None:
        kept = np.flatnonzero(~shape.stored.dropped)
        rows = kept[np.unique(shape.stored.stand_ins[kept], return_index=True)[1]]
        arrays = {name: values[rows] for name, values in arrays.items()}
    return replace(shape, arrays=shape.arrays | arrays, sources=shape.sources + sources_of(path))


def read_volume(path: Path) -> Volume:
    """A scan or a probability map."""
    if kind_of(path) != "volume":
        raise InputError(path, "it is not a volume", f"Give one of {VOLUME_KINDS}")
    return volume_files.read_layers(path, labels=False)[0]


def open_labels(path: Path, image: str | Path | None = None) -> VolumeFile:
    """Only DICOM has a use for an `image`."""
    needed = image and extension(path) not in volume_files.READERS
    return VolumeFile.open(path, read_volume(Path(image)) if image and needed else None)


def _placed_mesh(path: Path, image: str | Path | None) -> MeshFile:
    mesh = read_mesh(path)
    if not is_from_first(path):
        return mesh
    if not image:
        cause = "a mesh from FSL FIRST has no place or side without the scan that it was made from"
        raise Question(path, cause, "Give the scan with --image", "image")
    return placed_from_fsl(path, mesh, read_volume(Path(image)))


def load(
    file: str | Path,
    label: Label | None = None,
    *,
    layer: int | None = None,
    scheme: str | Path | None = None,
    space: Space | None = None,
    side: Side | None = None,
    units: Units = "mm",
    image: str | Path | None = None,
) -> Shape | Table:
    """Read a structure from a label volume, a mesh, or a table of features. Raises InputError.

    `label` picks the structure of a volume that has several, and `layer` the layer of a Slicer segmentation.
    `scheme` names the labels: "freesurfer", or the path of a colour table. `space` declares a mesh that has no mark
    to be RAS or LPS, and `units` is a mesh's unit of length. `image` is the scan of a mesh from FSL FIRST, or of
    a DICOM segmentation that does not lie beside its series.
    """
    path = Path(file)
    kind = kind_of(path)
    if kind == "table":
        return read_table(path)
    if kind == "volume":
        opened = open_labels(path, image)
        shape = opened.shape(opened.choose(label, layer, scheme or declared_scheme(path)))
    else:
        shape = mesh_shape(path, _placed_mesh(path, image))
        shape = shape.declared(shape.space or space, MILLIMETRES_PER[units])
    return replace(shape, side=side or shape.side, sources=shape.sources + sources_of(scheme))
