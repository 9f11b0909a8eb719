"""One call that turns any supported file into a shape or a table."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from homolog.core.anatomy.heads import Head, Side
from homolog.core.anatomy.scans import Scan
from homolog.core.errors import InputError, Question
from homolog.core.geometry.isosurface import mask_surface
from homolog.core.geometry.repair import repair_mask, repair_mesh, topology_notes
from homolog.core.geometry.surface import Surface
from homolog.core.reading import volume_files
from homolog.core.reading.folders import declared_scheme
from homolog.core.reading.guard import check_vertex_count, existing_file, extension
from homolog.core.reading.mesh_files import MeshFile, is_mesh, read_mesh, read_vertex_values
from homolog.core.reading.names import label_names, side_of
from homolog.core.reading.shape import (
    MILLIMETRES_PER,
    UNMARKED,
    Mask,
    Shape,
    Space,
    StoredMesh,
    Table,
    Units,
)
from homolog.core.reading.tables import TABLE_EXTENSIONS, read_table
from homolog.core.reading.volume import Volume

Label = int | str | Sequence[int]
FEWEST_VOXELS = 8
SCAN_MARGIN = 40


@dataclass(frozen=True)
class Structure:
    """One label of a volume, as offered to the user."""

    layer: int
    label: int
    name: str
    voxels: int
    millilitres: float


@dataclass(frozen=True, eq=False)
class VolumeFile:
    """An open label volume or probability map, from which structures are picked."""

    path: Path
    layers: list[Volume]

    @classmethod
    def open(cls, path: Path) -> VolumeFile:
        layers = volume_files.read_layers(path)
        if any(layer.kind == "grey" for layer in layers):
            cause = "it holds grey values, like a scan, and neither labels nor probabilities from 0 to 1"
            raise InputError(path, cause, "Give the segmentation of this scan")
        if not any(len(layer.census.labels) for layer in layers):
            raise InputError(path, "it has no labelled voxel", "Give a volume in which the structure is labelled")
        return cls(path, layers)

    def structures(self, scheme: str | Path | None = None) -> list[Structure]:
        names = label_names(scheme) if scheme else {}
        return [
            Structure(
                index,
                int(label),
                layer.names.get(label) or names.get(label, ""),
                int(count),
                count * layer.voxel_volume / 1000,
            )
            for index, layer in enumerate(self.layers)
            for label, count in zip(layer.census.labels, layer.census.counts, strict=True)
        ]

    def choose(self, label: Label | None, layer: int | None, scheme: str | Path | None) -> list[Structure]:
        """`label` is a number, a name, several joined by + or commas, or "all"."""
        offered = [structure for structure in self.structures(scheme) if layer in (None, structure.layer)]
        if not offered:
            raise InputError(
                self.path, f"it has nothing in layer {layer}", f"Its layers are 0 to {len(self.layers) - 1}"
            )
        listing = ", ".join(f"{s.label} {s.name}".strip() for s in offered[:12]) + (
            " and more" if len(offered) > 12 else ""
        )
        if label is None and len(offered) > 1:
            raise Question(self.path, f"it has {len(offered)} labels ({listing})", "Choose one with --label", "label")
        chosen = offered
        if label is not None and label != "all" and self.layers[0].kind != "probability":
            words = [str(part) for part in np.atleast_1d(label)]
            if not any(structure.name == words[0] for structure in offered):
                words = [part.strip() for word in words for part in re.split("[+,]", word)]
            chosen = []
            for word in dict.fromkeys(words):
                found = [s for s in offered if word.casefold() in (str(s.label), s.name.casefold() or None)]
                if not found:
                    hint = "" if word.isdigit() or scheme else ", or give the numbering with --scheme"
                    raise InputError(self.path, f"it has no label {word}", f"Choose from {listing}{hint}")
                chosen += found
        if len({structure.layer for structure in chosen}) > 1:
            raise Question(self.path, "that label is in more than one layer", "Choose one with --layer", "layer")
        return chosen

    def shape(self, chosen: list[Structure]) -> Shape:
        volume, labels = self.layers[chosen[0].layer], [structure.label for structure in chosen]
        whole, corner = volume.select(labels)
        if whole.sum() < FEWEST_VOXELS:
            raise InputError(self.path, f"the structure has only {whole.sum()} voxels", "Choose a larger one")
        check_vertex_count(self.path, sum(int(np.diff(whole, axis=axis).sum()) for axis in range(3)))
        mask, repairs = repair_mask(whole)
        surface, notes = mask_surface(mask, volume.placed(mask, corner).affine), [*volume.notes, *repairs]
        if volume.kind == "probability":
            notes.append("The probability map was cut at one half.")
        if (corner == 0).any() or (corner + whole.shape == volume.voxels.shape).any():
            notes.append("The structure touches the edge of the grid, and may be cut off there.")
        census, names = volume.census, [structure.name for structure in chosen]
        others = ~np.isin(census.labels, labels)
        sizes = census.counts * volume.voxel_volume
        return Shape(
            name=stem(self.path),
            surface=surface,
            space="RAS" if volume.oriented else None,
            structure=" + ".join(structure.name or f"label {structure.label}" for structure in chosen),
            side=side_of(names),
            notes=(*notes, *topology_notes(surface)),
            mask=Mask((np.argwhere(whole) + corner).astype(np.int32), volume.voxels.shape, volume.affine),
            head=Head(census.labels[others], census.centroids[others], sizes[others], tuple(labels)),
        )


def stem(path: Path) -> str:
    """The file's name without its format's ending."""
    if not path.suffix or not (extension(path) in volume_files.READERS or len(path.suffix) <= 4):
        return path.name
    return re.sub(r"\.(seg|surf)$", "", path.name[: -len(extension(path))], flags=re.IGNORECASE) or "shape"


def kind_of(path: Path) -> str:
    """Either "volume", "mesh" or "table"."""
    if path.is_dir():
        raise Question(
            path, "this is a folder", 'Name a file in it; "homolog info" lists those that can be matched', "file"
        )
    existing_file(path)
    if extension(path) in volume_files.READERS:
        return "volume"
    if extension(path) in TABLE_EXTENSIONS:
        return "table"
    if is_mesh(path):
        return "mesh"
    remedy = (
        "Give a label volume (NIfTI, MGZ, NRRD, MetaImage), a mesh (PLY, OBJ, STL, OFF, VTK, VTP, GIFTI) or a CSV table"
    )
    raise InputError(path, "this is not a kind of file that Homolog reads", remedy)


def mesh_shape(path: Path, mesh: MeshFile) -> Shape:
    stored = Surface(mesh.vertices, mesh.faces)
    repaired = repair_mesh(stored)
    if repaired is None:
        raise InputError(path, "it has fewer than four triangles with any area", "Give a surface mesh")
    renumbered = len(repaired.used) < len(stored.vertices) or len(repaired.surface.faces) < len(stored.faces)
    return Shape(
        name=stem(path),
        surface=repaired.surface,
        space=mesh.space,
        side=mesh.side,
        notes=(*mesh.notes, *(() if mesh.space else (UNMARKED,)), *repaired.notes, *topology_notes(repaired.surface)),
        arrays={name: values[repaired.used] for name, values in mesh.arrays.items()},
        stored=StoredMesh(repaired.rewound, repaired.stand_ins, repaired.dropped) if renumbered else None,
    )


def with_values(shape: Shape, path: Path) -> Shape:
    """With per-vertex labels or scalars from a file of their own."""
    arrays = read_vertex_values(path, len(shape.own_surface.vertices))
    if shape.stored is not None:
        kept = np.flatnonzero(~shape.stored.dropped)
        rows = kept[np.unique(shape.stored.stand_ins[kept], return_index=True)[1]]
        arrays = {name: values[rows] for name, values in arrays.items()}
    return replace(shape, arrays=shape.arrays | arrays)


def read_volume(path: Path) -> Volume:
    """A scan or a probability map."""
    if kind_of(path) != "volume":
        raise InputError(path, "it is not a volume", "Give a NIfTI, MGZ, NRRD or MetaImage file")
    return volume_files.read_layers(path)[0]


def scan_around(shape: Shape, volume: Volume, subject: object) -> Scan:
    indices, grid = volume.to_indices(shape.surface.vertices), np.array(volume.voxels.shape)
    if ((indices > -1) & (indices < grid)).all(1).mean() < 0.5:
        raise InputError(subject, f"{shape.name} lies outside this scan", "Give the scan that it was segmented from")
    margin = SCAN_MARGIN / np.linalg.norm(volume.affine[:3, :3], axis=0)
    low, high = (np.clip(bound, 0, grid).astype(int) for bound in (indices.min(0) - margin, indices.max(0) + margin))
    part = volume.placed(volume.voxels[tuple(map(slice, low, high))].astype(np.float32), low)
    return Scan(part.voxels, part.affine)


def with_scan(shape: Shape, path: Path) -> Shape:
    """With the part of an MRI that lies around it."""
    return replace(shape, scan=scan_around(shape, read_volume(path), path))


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
    to be RAS or LPS, and `units` is a mesh's unit of length. `image` is the scan of a mesh from FSL FIRST.
    """
    path = Path(file)
    kind = kind_of(path)
    if kind == "table":
        return read_table(path)
    if kind == "volume":
        opened = VolumeFile.open(path)
        shape = opened.shape(opened.choose(label, layer, scheme or declared_scheme(path)))
    else:
        scan = read_volume(Path(image)) if image else None
        shape = mesh_shape(path, read_mesh(path, scan))
        shape = shape.declared(shape.space or space, MILLIMETRES_PER[units])
    return replace(shape, side=side or shape.side)
