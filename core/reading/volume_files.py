"""One reader for each family of volume formats. All give layers in RAS millimetres."""

from __future__ import annotations

import logging
import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from homolog.core.errors import InputError
from homolog.core.reading.guard import BEST_COMPRESSION, MOST_VOXELS, damaged, existing_file, extension, reading
from homolog.core.reading.volume import Volume

NO_ORIENTATION = "The file gives no orientation, so its position and its left and right are unknown."
MILLIMETRES_PER = {"meter": 1000.0, "m": 1000.0, "cm": 10.0, "micron": 0.001, "microns": 0.001, "um": 0.001}
FROM_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])


def read_layers(path: Path) -> list[Volume]:
    """The file's one volume, or the layers of a Slicer segmentation."""
    existing_file(path)
    with reading(path):
        layers = READERS[extension(path)](path)
    affine = layers[0].affine
    spacings = np.linalg.norm(affine[:3, :3], axis=0)
    sane = np.isfinite(affine).all() and np.abs(affine).max() < 1e7 and spacings.min() > 1e-7
    if not sane or layers[0].voxel_volume < 1e-3 * spacings.prod():
        raise damaged(path, "its voxels have no valid size")
    return layers


def _check_size(path: Path, shape: tuple[int, ...], item_bytes: int, data: Path | None, *, packed: bool) -> None:
    """Refuse from the header, before any memory is set aside."""
    count = math.prod(int(side) for side in shape)
    if min(shape, default=0) < 1:
        raise damaged(path, "its grid has no voxels")
    if count > MOST_VOXELS:
        raise InputError(path, f"it has {count:,} voxels, over the limit of 1280³", "Crop it to the structure")
    if data is not None and count * item_bytes > data.stat().st_size * (BEST_COMPRESSION if packed else 1):
        raise damaged(path, "it holds fewer voxels than its header claims")


def _check_one_frame(path: Path, shape: tuple[int, ...]) -> None:
    if len(shape) < 3:
        raise InputError(path, "it is a flat image, not a volume", "Give a 3D label volume")
    if math.prod(shape[3:]) > 1:
        raise InputError(path, f"it is a series of {math.prod(shape[3:])} volumes", "Save the one you mean on its own")


def _plain(path: Path, voxels: np.ndarray) -> np.ndarray:
    if voxels.dtype.kind not in "biuf":
        raise InputError(path, "its voxels are colours or complex numbers", "Give a label volume")
    voxels = voxels.astype(voxels.dtype.newbyteorder("="), copy=False)
    # SPM and others write NaN for the background.
    return (
        np.nan_to_num(voxels, nan=0, posinf=0, neginf=0)
        if not np.isfinite([voxels.min(), voxels.max()]).all()
        else voxels
    )


def _read_nibabel(path: Path) -> list[Volume]:
    import nibabel as nib

    logging.getLogger("nibabel.global").setLevel(logging.CRITICAL)
    image = nib.load(path, mmap=False)
    header, data = image.header, Path(image.file_map["image"].filename)
    _check_one_frame(path, image.shape)
    packed = data.suffix.lower() in (".gz", ".mgz")
    _check_size(path, image.shape, header.get_data_dtype().itemsize, data, packed=packed)
    with nib.openers.ImageOpener(data) as stream:
        proxy = image.dataobj
        voxels = nib.volumeutils.array_from_file(image.shape, proxy.dtype, stream, proxy.offset, mmap=False)
        # Only the end of a packed stream holds its checksum.
        while packed and stream.read(2**20):
            pass
    if (proxy.slope, proxy.inter) != (1, 0):
        voxels = voxels.astype(np.float32) * np.float32(proxy.slope) + np.float32(proxy.inter)
    affine, notes = image.affine.copy(), []
    if isinstance(header, nib.Nifti1Header):
        (sform, _), (qform, _) = header.get_sform(coded=True), header.get_qform(coded=True)
        oriented = sform is not None or qform is not None
        if sform is not None and qform is not None and not np.allclose(sform, qform, atol=0.01):
            if np.linalg.det(sform) * np.linalg.det(qform) < 0:
                oriented = False
                notes.append(
                    "The sform and the qform are mirror images, so left and right are unknown. The sform is used."
                )
            else:
                notes.append("The sform and the qform disagree. The sform is used.")
        affine[:3] *= MILLIMETRES_PER.get(header.get_xyzt_units()[0], 1.0)
    else:
        # Analyze has no orientation of its own, but SPM keeps one in a file beside it.
        beside = "mat" in image.file_map and Path(image.file_map["mat"].filename).exists()
        oriented = beside or isinstance(image, nib.MGHImage)
    if not oriented and not notes:
        notes.append(NO_ORIENTATION)
    return [Volume(_plain(path, voxels.reshape(image.shape[:3])), affine, oriented, tuple(notes))]


def _read_nrrd(path: Path) -> list[Volume]:
    import nrrd

    header = nrrd.read_header(str(path))
    shape, detached = tuple(header["sizes"]), header.get("data file", header.get("datafile"))
    data = None if header["encoding"].startswith("bz") else path.parent / (detached or path.name)
    _check_size(path, shape, 1, data, packed=header["encoding"].startswith("gz"))
    directions = np.array(header.get("space directions", np.diag(header.get("spacings", np.ones(len(shape))))), float)
    spatial = np.isfinite(directions).all(1)
    segments = _segments(header)
    if not (segments and spatial.sum() == 3):
        _check_one_frame(path, (*np.array(shape)[spatial], *np.array(shape)[~spatial]))
    voxels = _plain(path, nrrd.read(str(path))[0])
    stack = np.moveaxis(voxels, np.flatnonzero(spatial)[:3], [-3, -2, -1])
    affine = np.eye(4)
    affine[:3, :3], affine[:3, 3] = directions[spatial][:3, :3].T, header.get("space origin", np.zeros(3))[:3]
    affine[:3] *= MILLIMETRES_PER.get(header.get("space units", ["mm"])[0].lower(), 1.0)
    space = header.get("space", "").lower()
    letters = space[:3] if "-" not in space else "".join(word[0] for word in space.split("-")[:3])
    oriented = letters in ("ras", "las", "lps")
    if oriented:
        affine[:3] *= np.array([[1 if letter in "ras" else -1] for letter in letters])
    notes = () if oriented else (NO_ORIENTATION,)
    layers = stack.reshape(-1, *stack.shape[-3:])
    return [Volume(layer, affine, oriented, notes, segments.get(number, {})) for number, layer in enumerate(layers)]


def _segments(header: dict[str, Any]) -> dict[int, dict[int, str]]:
    """Slicer's names by layer and label. Its older files have one layer for each segment."""
    found: dict[int, dict[int, str]] = {}
    for key, name in header.items():
        if segment := re.fullmatch(r"Segment(\d+)_Name", key):
            prefix = f"Segment{segment[1]}_"
            layer = int(header.get(prefix + "Layer") or segment[1])
            found.setdefault(layer, {})[int(header.get(prefix + "LabelValue", 1))] = name
    return found


def _read_metaimage(path: Path) -> list[Volume]:
    from homolog.core.reading.isolated import read_isolated

    with path.open("rb") as stream:
        fields = dict(re.findall(r"^(\w+) *= *(.*?)\s*$", stream.read(16384).decode("latin-1"), re.MULTILINE))
    shape, source = tuple(map(int, fields["DimSize"].split())), fields["ElementDataFile"]
    _check_one_frame(path, (*shape, int(fields.get("ElementNumberOfChannels", 1))) if len(shape) > 2 else shape)
    data = path if source.upper() == "LOCAL" else path.parent / source
    _check_size(path, shape, 1, data, packed=fields.get("CompressedData", "").lower() == "true")
    found = read_isolated("metaimage", path)
    oriented = bool(fields.keys() & {"TransformMatrix", "Orientation", "Rotation"})
    voxels = _plain(path, found["voxels"].T.reshape(shape[:3]))
    return [Volume(voxels, FROM_LPS @ found["affine"], oriented, () if oriented else (NO_ORIENTATION,))]


READERS = {
    **dict.fromkeys([".nii", ".nii.gz", ".hdr", ".img", ".hdr.gz", ".img.gz", ".mgz", ".mgh"], _read_nibabel),
    **dict.fromkeys([".nrrd", ".nhdr"], _read_nrrd),
    **dict.fromkeys([".mha", ".mhd"], _read_metaimage),
}
