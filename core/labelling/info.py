"""What a file holds, in figures."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.table import Table
from homolog.core.geometry.enclosure import enclosed_volume
from homolog.core.geometry.volume import Volume
from homolog.core.io.dicom.catalogue import holds_dicom
from homolog.core.io.folders import folder_choices
from homolog.core.io.load import read_visit
from homolog.core.io.options import ReadOptions
from homolog.core.io.registry import reader_for
from homolog.core.labelling.load import load


def inspect(path: Path, **options: Any) -> dict[str, Any]:
    """`options` are those of `load`. A volume with several labels and no choice among them gives their list."""
    if path.is_dir() and not (options.get("label") is not None and holds_dicom(path)):
        return {"kind": "folder", "files": [str(file.relative_to(path)) for file in folder_choices(path)]}
    if reader_for(path).kind == "volume" and options.get("label") is None:
        visit = read_visit(path, ReadOptions(**options))
        if visit.awaits_labels and visit.scan is not None:
            return _about_scan(visit.scan)
        if len(visit.structures) > 1 or visit.labelling.faulty:
            labels = [
                asdict(structure) | {"structure": structure.kind, "side": structure.side}
                for structure in visit.structures
            ]
            return {"kind": "labels", "labels": labels, "notes": visit.labelling.refusals}
    view = load(path, **options)
    if isinstance(view, Table):
        return {
            "kind": "table",
            "rows": len(view.values),
            "columns": len(view.columns),
            "means": view.values.mean(0).tolist(),
            "notes": view.notes,
        }
    return _about_shape(view)


def _about_scan(scan: Volume) -> dict[str, Any]:
    spacings = np.linalg.norm(scan.affine[:3, :3], axis=0)
    return {"kind": "scan", "grid": list(scan.voxels.shape), "voxel_mm": spacings.tolist(), "notes": scan.notes}


def _about_shape(shape: Shape) -> dict[str, Any]:
    surface = shape.surface
    as_stored = shape.own_surface
    about: dict[str, Any] = {"kind": "mesh", "vertices": len(as_stored.vertices), "triangles": len(as_stored.faces)}
    points = as_stored.vertices
    if shape.mask is not None:
        points = shape.mask.voxels @ shape.mask.affine[:3, :3].T + shape.mask.affine[:3, 3]
        about = {"kind": "structure", "structure": shape.structure, "voxels": len(points)}
    return about | {
        "centroid": points.mean(0).tolist(),
        "lowest": points.min(0).tolist(),
        "highest": points.max(0).tolist(),
        "space": shape.space,
        "stored_in": shape.frame.name if shape.frame else shape.space,
        "side": shape.side,
        "side_in_head": shape.side_in_head,
        "closed": surface.is_closed,
        "area_mm2": surface.area,
        "volume_mm3": enclosed_volume(surface),
        "arrays": list(shape.arrays),
        "notes": shape.notes,
    }
