"""The meshes of FreeSurfer, GIFTI and FSL FIRST, whose coordinates are seldom the scanner's, and values on them."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from homolog.core.anatomy.names import recognised, side_of, structure_words
from homolog.core.base.errors import InputError
from homolog.core.base.limits import MOST_MESH_BYTES, check_vertex_count
from homolog.core.geometry.frames import TKRAS_AXES, Frame
from homolog.core.geometry.transform import Similarity
from homolog.core.geometry.volume import Volume
from homolog.core.io.guard import damaged, existing_file, extension, first_bytes, reading
from homolog.core.io.mesh import MeshFile
from homolog.core.io.registry import reader

TRIANGLE_MAGIC = b"\xff\xff\xfe"
FREESURFER_MAGIC = (TRIANGLE_MAGIC, b"\xff\xff\xff", b"\xff\xff\xfd")
# After the triangles: the tag "use real RAS", and its value 1.
IN_SCANNER_TAG = np.array([2, 1], ">i4").tobytes()
NO_VOLUME = "The file does not say which volume it was made on, so it may not lie on its scan."


def _tkras(axes: Any, centre: Any) -> Frame:
    """vox2ras · inverse(vox2ras_tkr), from a volume's three `axes` and its centre. Its size and spacing cancel."""
    return Frame("tkRAS", Similarity(np.transpose(axes) @ TKRAS_AXES, np.array(centre, float)))


@reader("mesh", recognises=lambda path: path.is_file() and first_bytes(path).startswith(FREESURFER_MAGIC))
def read_freesurfer(path: Path) -> MeshFile:
    from nibabel.freesurfer import read_geometry

    content = path.read_bytes()
    in_scanner = False
    if content.startswith(TRIANGLE_MAGIC):
        start = content.index(b"\n\n") + 2
        counts = np.frombuffer(content, ">i4", 2, start).astype(int)
        check_vertex_count(path, counts[0])
        end = start + 8 + 12 * counts.sum()
        if counts.min() < 0 or end > len(content):
            raise damaged(path, "it holds less than its header claims")
        in_scanner = content.startswith(IN_SCANNER_TAG, end)
    vertices, faces, *footer = read_geometry(path, read_metadata=not in_scanner and b"valid = 1" in content)
    volume = footer[0] if footer else {}
    frame = _tkras([volume[f"{axis}ras"] for axis in "xyz"], volume["cras"]) if volume else None
    return MeshFile(
        frame.to_ras(vertices) if frame else vertices,
        faces,
        "RAS",
        side_of([path.name[:2]]) if path.name[2:3] == "." else None,
        notes=() if in_scanner or frame else (NO_VOLUME,),
        frame=frame,
        structure="cortex"
        if re.match(r"[lr]h\.(white|pial|orig|smoothwm|midthickness|inflated|sphere)", path.name)
        else "",
    )


@reader("mesh", ".gii")
def read_gifti(path: Path) -> MeshFile:
    import nibabel as nib

    image = nib.load(path)
    points, triangles = (image.get_arrays_from_intent(f"NIFTI_INTENT_{intent}") for intent in ("POINTSET", "TRIANGLE"))
    if not points or not triangles:
        raise InputError(path, "it holds values for vertices, but no surface", "Give the .surf.gii that it belongs to")
    about = {**image.meta, **points[0].meta}
    vertices = points[0].data.astype(float)
    frame = _gifti_frame(points[0].coordsys, about)
    anatomy = about.get("AnatomicalStructurePrimary", "")
    arrays = {
        array.meta.get("Name") or f"values {number}": array.data
        for number, array in enumerate(image.darrays)
        if array.data.shape == (len(vertices),)
    }
    structure = " ".join(structure_words(anatomy))
    return MeshFile(
        frame.to_ras(vertices) if frame else vertices,
        triangles[0].data,
        "RAS",
        side_of([anatomy]),
        arrays,
        frame=frame,
        structure="" if structure in ("other", "invalid") else structure,
    )


def _gifti_frame(system: Any, about: dict[str, str]) -> Frame | None:
    """Only coordinates of unknown space are moved. Workbench names a space, and keeps the offset that it applied."""
    from nibabel.nifti1 import xform_codes

    if system.dataspace != xform_codes["unknown"]:
        return None
    if "VolGeomC_R" in about:
        axes = TKRAS_AXES
        if "VolGeomX_R" in about:
            axes = np.array([[about[f"VolGeom{axis}_{world}"] for world in "RAS"] for axis in "XYZ"], float)
        return _tkras(axes, [about[f"VolGeomC_{world}"] for world in "RAS"])
    matrix = np.reshape(system.xform, (4, 4))
    rigid = np.allclose(matrix[:3, :3] @ matrix[:3, :3].T, np.eye(3), atol=1e-4)
    if system.xformspace == xform_codes["scanner"] and rigid and not np.allclose(matrix, np.eye(4)):
        return Frame("tkRAS", Similarity(matrix[:3, :3], matrix[:3, 3]))
    return None


def placed_from_fsl(path: Path, mesh: MeshFile, image: Volume) -> MeshFile:
    """FSL counts millimetres along the voxel axes, from the other end of x if the affine keeps handedness."""
    spacings = np.linalg.norm(image.affine[:3, :3], axis=0)
    axes = image.affine[:3, :3] / spacings
    origin = np.zeros(3)
    if np.linalg.det(axes) > 0:
        axes = axes * [-1, 1, 1]
        origin = np.array([image.voxels.shape[0] - 1, 0, 0])
    frame = Frame("FSL", Similarity(axes, image.to_world(origin)))
    named = re.search(r"([LR]_[A-Z][a-z]{3})_first", path.name)
    return replace(
        mesh,
        vertices=frame.to_ras(mesh.vertices),
        space="RAS",
        # The axes of a sheared scan cannot be undone by a rotation, so its results stay in RAS.
        frame=frame if np.allclose(axes.T @ axes, np.eye(3), atol=1e-4) else None,
        side=side_of([named[1]]) if named else None,
        structure=(recognised(named[1]) or "") if named else "",
    )


def read_vertex_values(path: Path, count: int) -> dict[str, np.ndarray]:
    """Labels or scalars for a mesh of `count` vertices: FreeSurfer annot or curv, or GIFTI."""
    import nibabel as nib

    existing_file(path, MOST_MESH_BYTES)
    with reading(path):
        if extension(path) == ".gii":
            arrays = [array.data for array in nib.load(path).darrays]
        elif extension(path) == ".annot":
            arrays = [nib.freesurfer.read_annot(path)[0]]
        else:
            arrays = [nib.freesurfer.read_morph_data(path)]
    if not arrays or any(values.shape != (count,) for values in arrays):
        raise InputError(
            path, f"it does not hold one value for each of {count:,} vertices", "Give it with its own surface"
        )
    names = [path.stem] if len(arrays) == 1 else [f"{path.stem} {number + 1}" for number in range(len(arrays))]
    return {name: values.astype(values.dtype.newbyteorder("=")) for name, values in zip(names, arrays, strict=True)}
