"""GIFTI files that Workbench and FreeSurfer accept."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from nibabel import gifti

from homolog.core.anatomy.names import recognised, structure_words
from homolog.core.anatomy.shape import Shape
from homolog.core.geometry.frames import TKRAS_AXES

# Workbench knows these with a side, and refuses a file that names no structure.
SIDED = ("accumbens", "amygdala", "caudate", "cerebellum", "cortex", "hippocampus", "pallidum", "putamen", "thalamus")


def _anatomy(shape: Shape) -> dict[str, str]:
    structure = recognised(shape.structure) or "".join(structure_words(shape.structure))
    if structure in SIDED and shape.known_side:
        name = structure.capitalize() + shape.known_side.capitalize()
    else:
        name = {"brainstem": "BrainStem", "cerebellum": "Cerebellum"}.get(structure, "Other")
    return {"AnatomicalStructurePrimary": name}


def _file(shape: Shape, verdict: str, arrays: list[gifti.GiftiDataArray], table: object = None) -> bytes:
    meta = gifti.GiftiMetaData({"Verdict": verdict} | _anatomy(shape))
    return gifti.GiftiImage(meta=meta, darrays=arrays, labeltable=table).to_bytes()


def surface_file(shape: Shape, verdict: str) -> bytes:
    """In RAS millimetres, as GIFTI has no other axes: the scanner's, or tkRAS for an input that was stored so."""
    surface = shape.own_surface
    meta = {"Name": "points", "GeometricType": "Anatomical"} | _anatomy(shape)
    code = "scanner" if shape.space else "unknown"
    system = gifti.GiftiCoordSystem(code, code)
    if shape.frame is not None and shape.frame.name == "tkRAS":
        to_ras = shape.frame.to_ras
        surface = to_ras.inverse().move(surface)
        matrix = np.vstack([np.c_[to_ras.rotation, to_ras.shift], [0, 0, 0, 1]])
        system = gifti.GiftiCoordSystem("unknown", "scanner", matrix)
        for axis, vector in zip("XYZC", [*(TKRAS_AXES @ to_ras.rotation.T), to_ras.shift], strict=True):
            meta |= {f"VolGeom{axis}_{world}": f"{value:.6f}" for world, value in zip("RAS", vector, strict=True)}
        # FreeSurfer wants a whole volume, though its size and spacing do not change the transform.
        meta |= dict.fromkeys(("VolGeomWidth", "VolGeomHeight", "VolGeomDepth"), "256")
        meta |= {f"VolGeom{axis}size": "1" for axis in "XYZ"}
    points = gifti.GiftiDataArray(surface.vertices.astype("f4"), "NIFTI_INTENT_POINTSET", coordsys=system, meta=meta)
    faces = gifti.GiftiDataArray(surface.faces.astype("i4"), "NIFTI_INTENT_TRIANGLE", meta={"Name": "faces"})
    return _file(shape, verdict, [points, faces])


def values_file(shape: Shape, verdict: str, scalars: Mapping[str, np.ndarray]) -> bytes:
    arrays = [
        gifti.GiftiDataArray(values.astype("f4"), "NIFTI_INTENT_SHAPE", meta={"Name": name})
        for name, values in scalars.items()
    ]
    return _file(shape, verdict, arrays)


def labels_file(shape: Shape, verdict: str, regions: np.ndarray, table: list[tuple[int, str, list[int]]]) -> bytes:
    labels = gifti.GiftiLabelTable()
    for region, name, colour in table:
        labels.labels.append(gifti.GiftiLabel(region, *(channel / 255 for channel in colour), 1.0))
        labels.labels[-1].label = name
    array = gifti.GiftiDataArray(regions.astype("i4"), "NIFTI_INTENT_LABEL", meta={"Name": "region"})
    return _file(shape, verdict, [array], labels)
