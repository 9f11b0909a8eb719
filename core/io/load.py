"""From any supported file or object to a visit or a volume."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from homolog.core.anatomy.cropping import scan_around
from homolog.core.anatomy.labelling import Labelling, is_numbered
from homolog.core.anatomy.methods import METHODS, method_key
from homolog.core.anatomy.names import Side
from homolog.core.anatomy.plausibility import fits_brain
from homolog.core.anatomy.shape import UNMARKED, Shape, StoredMesh
from homolog.core.anatomy.visit import Visit
from homolog.core.base.errors import InputError, Question
from homolog.core.base.sources import Source, sources_of
from homolog.core.geometry.frames import MILLIMETRES_PER, Space, Units
from homolog.core.geometry.repair import repair_mesh, topology_notes
from homolog.core.geometry.surface import Surface
from homolog.core.geometry.volume import Volume
from homolog.core.io.brain_meshes import placed_from_fsl, read_vertex_values
from homolog.core.io.dicom.catalogue import NoSegmentation
from homolog.core.io.folders import declared_scheme, folder_choices
from homolog.core.io.label_tables import SCHEMES, label_names
from homolog.core.io.mesh import MeshFile
from homolog.core.io.mesh_files import checked_mesh, is_from_first, read_mesh
from homolog.core.io.objects import is_image, mesh_of
from homolog.core.io.options import ReadOptions
from homolog.core.io.registry import reader_for, stem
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
    """All structures of a label map, the one of a mesh, or a scan that `awaits_labels`.

    The options' `label` and `layer` are for Visit.shape.
    """
    if isinstance(source, Visit):
        return source
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    if is_image(source):
        visit = _volume_visit(_image_layers(source), None, options)
    elif path is None:
        visit = _mesh_visit(Path("mesh"), checked_mesh(Path("mesh"), mesh_of(source)), options)
    elif (reader := reader_for(path)).kind == "volume":
        image = read_volume(options.image) if options.image and reader.read is read_dicom else None
        try:
            visit = _volume_visit(read_layers(path, labels=True, image=image), path, options)
        except NoSegmentation as error:
            if not error.has_mri:
                raise
            visit = Visit.of_scan(path, read_volume(path))
    elif reader.kind == "mesh":
        visit = _mesh_visit(path, _placed_mesh(path, options), options, sources_of(path))
    else:
        raise InputError(path, "it is a table", "Give a scan, a label volume or a mesh")
    return replace(visit, side=cast(Side | None, options.side))


def _volume_visit(layers: list[Volume], path: Path | None, options: ReadOptions) -> Visit:
    origin = path or layers[0].name
    if _are_greys(layers):
        return Visit.of_scan(origin, layers[0])
    visit = with_method(Visit.of(Labelling.of(origin, layers)), options.method)
    return with_scheme(visit, options.scheme or known_scheme(visit, path))


def _are_greys(layers: list[Volume]) -> bool:
    return len(layers) == 1 and layers[0].kind == "grey"


def is_scan(path: Path) -> bool:
    """Or a folder that offers one first. What cannot be read is none, and gets its message when it is loaded."""
    try:
        file = next(iter(folder_choices(path))) if path.is_dir() else path
        return reader_for(file).kind == "volume" and _are_greys(read_layers(file, labels=True))
    except NoSegmentation as error:
        return error.has_mri
    except InputError:
        return False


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
    if visit.network:
        return "freesurfer"
    declared = declared_scheme(path) if path else None
    volume = visit.labelling.volume
    return declared or (None if volume.names else _recognised_scheme(volume))


def _recognised_scheme(volume: Volume) -> str | None:
    """The one of SCHEMES under which the labels make a brain, if there is just one."""
    fitting = [scheme for scheme in SCHEMES if volume.oriented and fits_brain(volume.census, label_names(scheme))]
    return fitting[0] if len(fitting) == 1 else None


def with_scheme(visit: Visit, scheme: str | Path | None) -> Visit:
    """The labeller's labels keep their names."""
    if visit.network:
        return visit
    names = label_names(scheme) if scheme else {}
    return replace(visit, labelling=replace(visit.labelling, names=names, sources=sources_of(scheme)))


def with_method(visit: Visit, key: str | None) -> Visit:
    """The user's word replaces the file's, unless they agree and the file knows the version too."""
    if visit.network or key in (None, method_key(visit.labelling.method)):
        return visit
    return replace(visit, labelling=replace(visit.labelling, method=METHODS.get(key or "", "")))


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
