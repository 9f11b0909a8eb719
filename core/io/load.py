"""From any supported file or object to a visit, a shape or a table."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from typing import Any, cast

from homolog.core.anatomy.cropping import scan_around
from homolog.core.anatomy.labelling import Label, Labelling, is_numbered
from homolog.core.anatomy.names import Side
from homolog.core.anatomy.plausibility import fits_brain
from homolog.core.anatomy.shape import UNMARKED, Shape, StoredMesh
from homolog.core.anatomy.subject import Subject
from homolog.core.anatomy.table import Table
from homolog.core.anatomy.visit import Visit
from homolog.core.base.errors import InputError, Question
from homolog.core.base.options import documenting
from homolog.core.base.sources import Source, sources_of
from homolog.core.geometry.frames import MILLIMETRES_PER, Space, Units
from homolog.core.geometry.repair import repair_mesh, topology_notes
from homolog.core.geometry.surface import Surface
from homolog.core.geometry.volume import Volume
from homolog.core.io.brain_meshes import placed_from_fsl, read_vertex_values
from homolog.core.io.folders import declared_scheme
from homolog.core.io.label_tables import SCHEMES, label_names
from homolog.core.io.mesh import MeshFile
from homolog.core.io.mesh_files import checked_mesh, is_from_first, read_mesh
from homolog.core.io.objects import is_frame, is_image, mesh_of, with_features
from homolog.core.io.options import ReadOptions
from homolog.core.io.registry import reader_for, stem
from homolog.core.io.sheets import sheet_of_frame
from homolog.core.io.tables import table_of
from homolog.core.io.volume_files import checked_layers, read_dicom, read_layers


def mesh_shape(path: Path, mesh: MeshFile) -> Shape:
    mirrored = mesh.frame is not None and mesh.frame.to_ras.mirrors
    stored = Surface(mesh.vertices, mesh.faces[:, ::-1] if mirrored else mesh.faces)
    repaired = repair_mesh(stored)
    if repaired is None:
        raise InputError(path, "it has fewer than four triangles with any area", "Give a surface mesh")
    renumbered = len(repaired.used) < len(stored.vertices) or len(repaired.surface.faces) < len(stored.faces)
    return Shape(
        name=stem(path),
        surface=repaired.surface,
        space=mesh.space,
        frame=mesh.frame,
        structure=mesh.structure,
        side=mesh.side,
        notes=(*mesh.notes, *(() if mesh.space else (UNMARKED,)), *repaired.notes, *topology_notes(repaired.surface)),
        arrays={name: values[repaired.used] for name, values in mesh.arrays.items()},
        stored=StoredMesh(repaired.rewound, repaired.stand_ins, repaired.dropped) if renumbered else None,
    )


def read_volume(source: Any) -> Volume:
    """A scan or a probability map, from a file or a nibabel image."""
    if is_image(source):
        return _image_layers(source)[0]
    if not isinstance(source, str | os.PathLike) or reader_for(Path(source)).kind != "volume":
        subject = source if isinstance(source, str | os.PathLike) else type(source).__name__
        raise InputError(subject, "it is not a volume", "Give NIfTI, MGZ, NRRD, MetaImage or DICOM")
    return read_layers(Path(source), labels=False)[0]


def _image_layers(image: Any) -> list[Volume]:
    from homolog.core.io.nifti_files import image_layers

    name = Path(image.get_filename() or "image")
    return checked_layers(name, image_layers(name, image), sources_of(image.get_filename()))


def read_visit(source: Any, options: ReadOptions) -> Visit:
    """All structures of a label map, or the one of a mesh. The options' `label` and `layer` are for Visit.shape."""
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    if is_image(source):
        layers = _image_layers(source)
        visit = Visit.of(Labelling.of(layers[0].name, layers))
        visit = with_scheme(visit, options.scheme or known_scheme(visit))
    elif path is None:
        visit = _mesh_visit(Path("mesh"), checked_mesh(Path("mesh"), mesh_of(source)), options)
    elif (reader := reader_for(path)).kind == "volume":
        image = read_volume(options.image) if options.image and reader.read is read_dicom else None
        visit = Visit.of(Labelling.of(path, read_layers(path, labels=True, image=image)))
        visit = with_scheme(visit, options.scheme or known_scheme(visit, path))
    elif reader.kind == "mesh":
        visit = _mesh_visit(path, _placed_mesh(path, options), options, sources_of(path))
    else:
        raise InputError(path, "it is a table", "Give a label volume or a mesh")
    return replace(visit, side=cast(Side | None, options.side))


def paired_by_name(files: Sequence[Any], readings: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """The keywords of `load` for each file, where one number for all stands for the first file's segment of that name.

    DICOM and Slicer number the segments of each file afresh.
    """
    paired = [dict(reading) for reading in readings]
    labels = [reading.get("label") for reading in readings]
    if len(set(map(str, labels))) != 1 or labels[0] is None or not is_numbered(labels[0]):
        return paired
    rows = [row for row, file in enumerate(files) if _holds_segments(file)]
    for place, first in enumerate(rows[:-1]):
        # A file that cannot be read gets its message when it is loaded.
        with suppress(InputError):
            label = read_visit(files[first], ReadOptions(**paired[first])).labelling.by_name(labels[0])
            for row in rows[place + 1 :]:
                paired[row]["label"] = label
            break
    return paired


def _holds_segments(file: Any) -> bool:
    if not isinstance(file, str | os.PathLike):
        return False
    with suppress(InputError):
        return Path(file).name.lower().endswith(".seg.nrrd") or reader_for(Path(file)).read is read_dicom
    return False


def known_scheme(visit: Visit, path: Path | None = None) -> str | Path | None:
    """The numbering that a label map's folder declares or, if nothing names its labels, that their places show."""
    declared = declared_scheme(path) if path else None
    volume = visit.labelling.volume
    return declared or (None if volume.names else _recognised_scheme(volume))


def _recognised_scheme(volume: Volume) -> str | None:
    """The one of SCHEMES under which the labels make a brain, if there is just one."""
    fitting = [scheme for scheme in SCHEMES if volume.oriented and fits_brain(volume.census, label_names(scheme))]
    return fitting[0] if len(fitting) == 1 else None


def with_scheme(visit: Visit, scheme: str | Path | None) -> Visit:
    names = label_names(scheme) if scheme else {}
    return replace(visit, labelling=replace(visit.labelling, names=names, sources=sources_of(scheme)))


def _mesh_visit(path: Path, mesh: MeshFile, options: ReadOptions, sources: tuple[Source, ...] = ()) -> Visit:
    shape = replace(mesh_shape(path, mesh), sources=sources)
    space = shape.space or cast(Space | None, options.space)
    shape = shape.declared(space, MILLIMETRES_PER[cast(Units, options.units)])
    return Visit(shape.name, Labelling(origin=str(path)), shape)


def _placed_mesh(path: Path, options: ReadOptions) -> MeshFile:
    mesh = read_mesh(path)
    if not is_from_first(path):
        return mesh
    if not options.image:
        cause = "a mesh from FSL FIRST has no place or side without the scan that it was made from"
        raise Question(path, cause, "Give the scan with `image`", "image")
    return placed_from_fsl(path, mesh, read_volume(options.image))


def with_values(shape: Shape, path: Path) -> Shape:
    """With per-vertex labels or scalars from a file of their own."""
    arrays = read_vertex_values(path, len(shape.own_surface.vertices))
    arrays = {name: shape.on_repaired_vertices(values) for name, values in arrays.items()}
    return replace(shape, arrays=shape.arrays | arrays, sources=shape.sources + sources_of(path))


def with_scan(shape: Shape, path: Path) -> Shape:
    """With the part of an MRI that lies around it."""
    volume = read_volume(path)
    return replace(shape, scan=scan_around(shape, volume, path), sources=shape.sources + volume.sources)


@documenting(ReadOptions)
def load(
    file: Any,
    label: Label | None = None,
    *,
    layer: int | None = None,
    scheme: str | Path | None = None,
    space: Space | None = None,
    side: Side | None = None,
    units: Units = "mm",
    image: str | Path | None = None,
    name: str | None = None,
    features: Any = None,
) -> Shape | Table:
    """Read one structure, or a table of features.

    Parameters
    ----------
    file : path, nibabel image, PyVista mesh, (vertices, triangles) or data frame
        A label volume, a mesh or a table.
    {options}
    name : str, optional
        Its name in results. By default the file's.
    features : array (vertices, k), optional
        Your own values for each vertex, which `match` then takes as the descriptor.

    Returns
    -------
    Shape or Table
    """
    options = ReadOptions(
        label=cast(Any, label), layer=layer, scheme=scheme, space=space, side=side, units=units, image=image
    )
    view: Shape | Table
    if is_frame(file):
        view = table_of(sheet_of_frame(file, "table"))
    elif isinstance(file, str | os.PathLike) and (reader := reader_for(Path(file))).kind == "table":
        view = reader.read(Path(file))
    else:
        view = read_visit(file, options).shape(cast(Label | None, options.label), layer)
    if features is not None:
        if isinstance(view, Table):
            raise InputError("features", "a table's own columns are its features", "Leave them out")
        view = with_features(view, features)
    return view if name is None else replace(view, name=str(name))


@documenting(ReadOptions)
def load_subject(
    visits: Sequence[Any],
    dates: Sequence[Any] = (),
    *,
    scans: Sequence[Any] = (),
    images: Sequence[str | Path | None] = (),
    scheme: str | Path | None = None,
    space: Space | None = None,
    side: Side | None = None,
    units: Units = "mm",
) -> Subject:
    """Read one person's visits, each once for all its structures.

    Parameters
    ----------
    visits : list
        For each visit a label volume or a mesh, in any form that `load` takes.
    dates : list, optional
        For each visit its date or age, such as "2024-03-31", 71.5 or "25w".
    scans : list, optional
        For each visit its MRI, as a path or a nibabel image, or None.
    images : list, optional
        The path of the scan that an RTSTRUCT or a mesh from FSL FIRST was made on: one for all visits, or one for each.
    {options}

    Returns
    -------
    Subject
    """
    if any(isinstance(given, str) or not isinstance(given, Collection) for given in (visits, dates, scans, images)):
        raise InputError("visits", "they, their dates and their scans must be lists", "Give one entry for each visit")
    if len(scans) not in (0, len(visits)):
        raise InputError("scans", f"there are {len(scans)} for {len(visits)} visits", "Give one for each, or None")
    if len(images) not in (0, 1, len(visits)):
        raise InputError("images", f"there are {len(images)} for {len(visits)} visits", "Give one, or one for each")
    options = ReadOptions(scheme=scheme, space=space, side=side, units=units)
    loaded = [
        replace(read_visit(source, replace(options, image=image)), scan=None if scan is None else read_volume(scan))
        for source, scan, image in zip(visits, cycle(list(scans) or [None]), cycle(list(images) or [None]))
    ]
    return Subject.of(loaded, [str(date) for date in dates])
