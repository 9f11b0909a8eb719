"""A match exported to a folder."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

from homolog.core.analysis.matching.inputs import with_distinct_names
from homolog.core.analysis.matching.result import Match
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.table import Table
from homolog.core.base.errors import InputError, as_path, expect
from homolog.core.base.sources import Source
from homolog.core.io.atomic import file_name
from homolog.core.io.export_folder import check_export, write_export
from homolog.core.report import tables
from homolog.core.report.meshes import ShapeFiles
from homolog.core.report.wording import parts_grid, region_grid
from homolog.core.viz.colouring import colouring

# For each format, the endings of a shape's files and what makes them.
SHAPE_FILES: dict[str, dict[str, Callable[[ShapeFiles], bytes]]] = {
    "vtp": {".vtp": ShapeFiles.vtp},
    "ply": {".ply": ShapeFiles.ply},
    "vtk": {".vtk": ShapeFiles.vtk},
    "obj": {".obj": ShapeFiles.obj},
    "gltf": {".glb": ShapeFiles.glb},
    "gifti": {
        ".surf.gii": ShapeFiles.gifti_surface,
        ".label.gii": ShapeFiles.gifti_labels,
        ".shape.gii": ShapeFiles.gifti_values,
    },
    "annot": {".annot": ShapeFiles.annot},
    "labels": {
        "_regions.nii.gz": ShapeFiles.label_volume,
        "_itksnap.txt": ShapeFiles.itksnap_table,
        "_freeview.txt": ShapeFiles.freeview_table,
    },
}
FORMATS = {
    "vtp": "VTP meshes with every array",
    "ply": "PLY meshes with region colours",
    "csv": "CSV tables of matches, regions and change",
    "png": "PNG of the regions",
    "vtk": "Legacy VTK meshes with every array",
    "obj": "OBJ meshes with region colours",
    "gltf": "glTF meshes with region colours",
    "gifti": "GIFTI surfaces, labels and values",
    "annot": "FreeSurfer annotations",
    "labels": "Label volumes with colour tables",
}
USUAL = ("vtp", "ply", "csv")
Maker = Callable[[Match], bytes]


def planned_files(views: Sequence[Shape | Table], formats: Iterable[str]) -> dict[str, Maker]:
    """The names of the files beside the summary, which are known before a run, and how to make each from its result."""
    formats = list(formats)
    on_surfaces = isinstance(views[0], Shape)
    for name in formats:
        if name not in FORMATS:
            raise InputError("format", f'there is no "{name}"', f"Choose from {', '.join(FORMATS)}")
    files: dict[str, Maker] = {}
    for index, view in enumerate(with_distinct_names(views)):
        if "csv" in formats:
            files[f"{file_name(view.name)}_matches.csv"] = partial(tables.matches_csv, index=index)
        for name in formats:
            if isinstance(view, Shape) and name in SHAPE_FILES and (name != "labels" or view.mask is not None):
                for ending, make in SHAPE_FILES[name].items():
                    files[file_name(view.name) + ending] = partial(_of_shape, make, index)
    if "csv" in formats:
        files["regions.csv"] = lambda result: tables.grid_csv(region_grid(result))
        if on_surfaces:
            files["change.csv"] = tables.change_csv
            files["parts.csv"] = lambda result: tables.grid_csv(parts_grid(result))
    if "png" in formats and on_surfaces:
        files["views.png"] = _views_png
    return files


def _of_shape(make: Callable[[ShapeFiles], bytes], index: int, result: Match) -> bytes:
    return make(ShapeFiles(result, index))


def _views_png(result: Match) -> bytes:
    from homolog.core.viz.figure import png, views_figure

    return png(views_figure(result, colouring(result)))


def view_sources(views: Sequence[Shape | Table]) -> list[Source]:
    return [source for view in views for source in view.sources]


def export(
    result: Match,
    folder: str | Path,
    formats: Iterable[str] = USUAL,
    *,
    overwrite: bool = False,
    inputs: Iterable[Path] = (),
    extra: Mapping[str, Maker] | None = None,
) -> list[Path]:
    """Write a match to a folder.

    Parameters
    ----------
    result : Match
    folder : path
    formats : list of str
        Any of vtp, ply, csv, png, vtk, obj, gltf, gifti, annot and labels.
    overwrite : bool
        Replace files that exist, and an older export as a whole. The result's own inputs are never replaced.
    inputs : list of Path
        Further files that must not be replaced.
    extra : dict, optional
        Further files by name, each a function from the result to its bytes.

    Returns
    -------
    list of Path
    """
    expect("result", result, Match)
    expect("formats", formats, Iterable)
    formats = [formats] if isinstance(formats, str) else formats
    folder = as_path("folder", folder)
    files = planned_files(result.views, formats) | dict(extra or {})
    older = check_export(folder, list(files), overwrite=overwrite, sources=view_sources(result.views), inputs=inputs)
    return write_export(folder, tables.summary(result), ((name, make(result)) for name, make in files.items()), older)
