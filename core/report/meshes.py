"""A shape with its results in each mesh and volume format."""

from __future__ import annotations

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from homolog.core.analysis.matching.explore import carry
from homolog.core.analysis.matching.result import Match
from homolog.core.anatomy.shape import Shape
from homolog.core.base.caching import cached_property
from homolog.core.geometry.surface import Surface
from homolog.core.geometry.transform import Similarity
from homolog.core.io.vtk_writer import vtk_file
from homolog.core.viz.colouring import colouring, region_colours

# glTF is in metres, with Y up and the front towards Z.
RAS_TO_GLTF = Similarity(np.array([[-1.0, 0.0, 0.0], [0.0, 0.0, 1.0], [0.0, 1.0, 0.0]]), scale=0.001)


@dataclass(frozen=True, eq=False)
class ShapeFiles:
    """Meshes are in the input's own coordinates and vertex order, and marked with its space if it has one."""

    result: Match
    index: int

    @property
    def shape(self) -> Shape:
        return self.result.shapes[self.index]

    @cached_property
    def surface(self) -> Surface:
        shape = self.shape
        return shape.to_file.move(shape.own_surface)

    @cached_property
    def arrays(self) -> dict[str, np.ndarray]:
        arrays = self.result.arrays(self.index)
        for name, on_reference in self.result.shapes[0].arrays.items():
            if self.index:
                doubt = "sd" if on_reference.dtype.kind == "f" else "probability"
                values, spread = map(self.shape.on_own_vertices, carry(self.result, name, self.index))
                arrays |= {f"carried_{name}": np.nan_to_num(values), f"carried_{name}_{doubt}": np.nan_to_num(spread)}
        inputs = {name if name not in arrays else f"input_{name}": values for name, values in self.shape.arrays.items()}
        return arrays | {name: self.shape.on_own_vertices(values) for name, values in inputs.items()}

    @cached_property
    def colours(self) -> np.ndarray:
        return self.shape.on_own_vertices(colouring(self.result).colours[self.index])

    @cached_property
    def table(self) -> list[tuple[int, str, list[int]]]:
        """Each region of any shape, with its name and colour."""
        regions = np.unique(np.concatenate([summary.regions for summary in self.result.regions]))
        colours = region_colours(self.result, regions).tolist()
        return [
            (region, " ".join(self.result.region_name(region).split()), colour)
            for region, colour in zip(regions.tolist(), colours, strict=True)
        ]

    @property
    def verdict_comment(self) -> str:
        return f"Homolog, verdict {self.result.verdicts[self.index].level}."

    @property
    def comment(self) -> str:
        space = self.shape.file_space
        return f"{self.verdict_comment} SPACE={space}" if space else self.verdict_comment

    def _through_vtk(self, legacy_title: str | None) -> bytes:
        verdict = self.result.verdicts[self.index]
        fields = {"SPACE": self.shape.file_space, "verdict": verdict.level, "verdict_reason": verdict.reason}
        return vtk_file(self.surface, self.arrays | {"region_colour": self.colours}, fields, legacy_title)

    def vtp(self) -> bytes:
        return self._through_vtk(None)

    def vtk(self) -> bytes:
        return self._through_vtk(self.comment)

    def ply(self) -> bytes:
        """Written here, because importing a mesh library for this would add a tenth to the time of a match."""
        vertices = np.zeros(len(self.colours), [("place", "<f4", 3), ("colour", "u1", 3)])
        faces = np.zeros(len(self.surface.faces), [("count", "u1"), ("corners", "<i4", 3)])
        vertices["place"] = self.surface.vertices
        vertices["colour"] = self.colours
        faces["count"] = 3
        faces["corners"] = self.surface.faces
        header = [
            *("ply", "format binary_little_endian 1.0", f"comment {self.comment}", f"element vertex {len(vertices)}"),
            *(f"property float {axis}" for axis in "xyz"),
            *(f"property uchar {channel}" for channel in ("red", "green", "blue")),
            *(f"element face {len(faces)}", "property list uchar int vertex_indices", "end_header\n"),
        ]
        return "\n".join(header).encode() + vertices.tobytes() + faces.tobytes()

    def _through_trimesh(self, surface: Surface, kind: str, **options: Any) -> Any:
        import trimesh

        mesh = trimesh.Trimesh(surface.vertices, surface.faces, vertex_colors=self.colours, process=False)
        mesh.metadata["comment"] = self.verdict_comment
        return mesh.export(file_type=kind, **options)

    def obj(self) -> bytes:
        return self._through_trimesh(self.surface, "obj", header=self.comment, include_normals=False).encode()

    def glb(self) -> bytes:
        return self._through_trimesh(RAS_TO_GLTF.move(self.shape.own_surface), "glb")

    def gifti_surface(self) -> bytes:
        from homolog.core.io.gifti_writer import surface_file

        return surface_file(self.shape, str(self.result.verdicts[self.index]))

    def gifti_values(self) -> bytes:
        from homolog.core.io.gifti_writer import values_file

        scalars = {
            name: values for name, values in self.arrays.items() if values.dtype.kind == "f" and values.ndim == 1
        }
        return values_file(self.shape, str(self.result.verdicts[self.index]), scalars)

    def gifti_labels(self) -> bytes:
        from homolog.core.io.gifti_writer import labels_file

        return labels_file(self.shape, str(self.result.verdicts[self.index]), self.arrays["region"], self.table)

    def annot(self) -> bytes:
        from nibabel.freesurfer import write_annot

        regions, names, colours = zip(*self.table, strict=True)
        # The format tells labels apart by colour alone, and takes black for no label.
        codes: list[int] = []
        for code in np.dot(colours, [1, 2**8, 2**16]).tolist():
            while code in codes or not code:
                code = (code + 1) % 2**24
            codes.append(code)
        table = np.c_[np.array(codes)[:, None] >> [0, 8, 16] & 255, np.zeros(len(codes), int)]
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "regions.annot"
            plain = [name.encode("ascii", "backslashreplace").decode() for name in names]
            write_annot(path, np.searchsorted(regions, self.arrays["region"]), table, plain)
            return path.read_bytes()

    def label_volume(self) -> bytes:
        """Each voxel of the structure has the region of the closest vertex, on the input's own grid."""
        from homolog.core.io.nifti_writer import labelled, nifti

        mask = self.shape.mask
        assert mask is not None
        closest = KDTree(self.shape.surface.vertices).query(mask.voxels @ mask.affine[:3, :3].T + mask.affine[:3, 3])[1]
        return nifti(labelled(self.shape, self.arrays["region"][closest].astype(np.uint16)))

    def itksnap_table(self) -> bytes:
        lines = []
        for n, name, (r, g, b) in [(0, "Clear Label", [0, 0, 0]), *self.table]:
            shown = "1 1 1" if n > 0 else "0 0 0"
            lines.append(f'{n} {r} {g} {b} {shown} "{name.replace(chr(34), chr(39))}"\n')
        return "".join(lines).encode()

    def freeview_table(self) -> bytes:
        rows = [(0, "Unknown", [0, 0, 0]), *self.table]
        return "".join(f"{n} {name.replace(' ', '_')} {r} {g} {b} 0\n" for n, name, (r, g, b) in rows).encode()
