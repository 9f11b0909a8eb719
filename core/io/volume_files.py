"""One reader for each family of volume formats. All give layers in RAS millimetres."""

from __future__ import annotations

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from homolog.core.base.acquisition import Acquisition
from homolog.core.base.sources import Source, sources_of
from homolog.core.geometry.volume import FROM_LPS, NO_ORIENTATION, Volume, World
from homolog.core.io.dicom.catalogue import holds_dicom, is_dicom
from homolog.core.io.guard import (
    HEADER_UNITS,
    check_one_frame,
    check_stored_size,
    damaged,
    existing_file,
    plain_voxels,
    reading,
)
from homolog.core.io.registry import reader, reader_for, stem


def read_layers(path: Path, *, labels: bool, image: Volume | None = None) -> list[Volume]:
    """The file's one volume, or the layers of a segmentation whose parts overlap.

    Of DICOM, it is the segmentation if `labels` are wanted and otherwise the scan, and `image` may give the grid.
    """
    file_reader = reader_for(path)
    if file_reader.read is read_dicom:
        layers = read_dicom(path, labels=labels, image=image)
    else:
        with reading(existing_file(path)):
            layers = file_reader.read(path)
        sidecar = path.with_name(f"{stem(path)}.json")
        if sidecar.is_file() and layers[0].kind == "grey":
            layers[0] = replace(layers[0], acquisition=_acquisition(sidecar))
    return checked_layers(path, layers, (layers[0].sources or sources_of(path)) + (image.sources if image else ()))


def _acquisition(sidecar: Path) -> Acquisition:
    with reading(sidecar):
        return Acquisition.of(json.loads(sidecar.read_bytes()), milliseconds=1000)


def checked_layers(path: Path, layers: list[Volume], sources: tuple[Source, ...]) -> list[Volume]:
    affine = layers[0].affine
    spacings = np.linalg.norm(affine[:3, :3], axis=0)
    sane = np.isfinite(affine).all() and np.abs(affine).max() < 1e7 and spacings.min() > 1e-7
    if not sane or layers[0].voxel_volume < 1e-3 * spacings.prod():
        raise damaged(path, "its voxels have no valid size")
    return [replace(layer, name=layer.name or stem(path), sources=sources) for layer in layers]


def _is_dicom(path: Path) -> bool:
    return holds_dicom(path) if path.is_dir() else is_dicom(path)


@reader("volume", recognises=_is_dicom)
def read_dicom(path: Path, *, labels: bool = True, image: Volume | None = None) -> list[Volume]:
    from homolog.core.io.dicom.volumes import read_images, read_segmentation

    path = path.parent if path.name.upper() == "DICOMDIR" else path
    return read_segmentation(path, image) if labels else [read_images(path)]


@reader("volume", ".nii", ".nii.gz", ".hdr", ".img", ".hdr.gz", ".img.gz", ".mgz", ".mgh")
def _read_nibabel(path: Path) -> list[Volume]:
    from homolog.core.io.nifti_files import read_nibabel

    return read_nibabel(path)


@reader("volume", ".nrrd", ".nhdr")
def _read_nrrd(path: Path) -> list[Volume]:
    import nrrd

    with path.open("rb") as stream:
        # pynrrd itself drops every letter that is not ASCII.
        header = nrrd.read_header(line.decode(errors="replace") for line in stream)
    shape = tuple(header["sizes"])
    detached = header.get("data file", header.get("datafile"))
    data = None if header["encoding"].startswith("bz") else path.parent / (detached or path.name)
    check_stored_size(path, shape, 1, data, packed=header["encoding"].startswith("gz"))
    directions = np.array(header.get("space directions", np.diag(header.get("spacings", np.ones(len(shape))))), float)
    spatial = np.isfinite(directions).all(1)
    segments = _segments(header)
    if not (segments and spatial.sum() == 3):
        check_one_frame(path, (*np.array(shape)[spatial], *np.array(shape)[~spatial]))
    voxels = plain_voxels(path, nrrd.read(str(path))[0])
    stack = np.moveaxis(voxels, np.flatnonzero(spatial)[:3], [-3, -2, -1])
    affine = np.eye(4)
    affine[:3, :3] = directions[spatial][:3, :3].T
    affine[:3, 3] = header.get("space origin", np.zeros(3))[:3]
    affine[:3] *= HEADER_UNITS.get(header.get("space units", ["mm"])[0].lower(), 1.0)
    space = header.get("space", "").lower()
    letters = space[:3] if "-" not in space else "".join(word[0] for word in space.split("-")[:3])
    oriented = letters in ("ras", "las", "lps")
    if oriented:
        affine[:3] *= np.array([[1 if letter in "ras" else -1] for letter in letters])
    notes = () if oriented else (NO_ORIENTATION,)
    layers = stack.reshape(-1, *stack.shape[-3:])
    world: World = "scanner" if oriented else "unnamed"
    return [
        Volume(layer, affine, oriented, notes, segments.get(number, {}), world, of_segments=bool(segments))
        for number, layer in enumerate(layers)
    ]


def _segments(header: dict[str, Any]) -> dict[int, dict[int, str]]:
    """Slicer's names by layer and label. Its older files have one layer for each segment."""
    names: dict[int, dict[int, str]] = {}
    for key, name in header.items():
        if segment := re.fullmatch(r"Segment(\d+)_Name", key):
            prefix = f"Segment{segment[1]}_"
            layer = int(header.get(prefix + "Layer") or segment[1])
            names.setdefault(layer, {})[int(header.get(prefix + "LabelValue", 1))] = name
    return names


@reader("volume", ".mha", ".mhd")
def _read_metaimage(path: Path) -> list[Volume]:
    from homolog.core.io.isolated import read_isolated

    with path.open("rb") as stream:
        fields = dict(re.findall(r"^(\w+) *= *(.*?)\s*$", stream.read(16384).decode("latin-1"), re.MULTILINE))
    shape = tuple(map(int, fields["DimSize"].split()))
    source = fields["ElementDataFile"]
    check_one_frame(path, (*shape, int(fields.get("ElementNumberOfChannels", 1))) if len(shape) > 2 else shape)
    data = path if source.upper() == "LOCAL" else path.parent / source
    check_stored_size(path, shape, 1, data, packed=fields.get("CompressedData", "").lower() == "true")
    stored = read_isolated("metaimage", path)
    oriented = bool(fields.keys() & {"TransformMatrix", "Orientation", "Rotation"})
    voxels = plain_voxels(path, stored["voxels"].T.reshape(shape[:3]))
    return [Volume(voxels, FROM_LPS @ stored["affine"], oriented, () if oriented else (NO_ORIENTATION,))]
