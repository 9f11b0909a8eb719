"""The volumes that nibabel reads: NIfTI, Analyze and MGZ."""

from __future__ import annotations

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import nibabel as nib
import numpy as np
from nibabel.affines import voxel_sizes

from homolog.core.base.errors import InputError
from homolog.core.geometry.volume import NO_ORIENTATION, UNKNOWN_SIDES, Volume, World
from homolog.core.io.guard import (
    HEADER_UNITS,
    check_one_frame,
    check_stored_size,
    check_voxel_count,
    plain_voxels,
    reading,
)
from homolog.core.io.stamps import freesurfer_method, stamped_method

MIRROR_FORMS = "The sform and the qform are mirror images, so left and right are unknown. The sform is used."
SCALED_TO_TEMPLATE = "The sform scales the head to a template. The qform is used, which has its true size."
TEMPLATES = ("talairach", "mni", "template")
# The share by which rounding may make a header's two volumes of a voxel differ.
SAME_VOLUME = 0.01


class _UnitQuaternion:
    """For a turn of 180°, the three stored numbers can round to a length just over 1, which nibabel refuses."""

    def get_qform_quaternion(self: Any) -> np.ndarray:
        stored = np.array([self[f"quatern_{part}"] for part in "bcd"], float)
        length = np.linalg.norm(stored)
        if length > 1:
            return np.r_[0, stored / length]
        return nib.quaternions.fillpositive(stored, self.quaternion_threshold)


class _AnyIntent:
    """FreeSurfer 8 keeps the intent in the version's second byte, so that a label volume has version 257."""

    @classmethod
    def _get_checks(cls) -> tuple[()]:
        return ()


def _open(path: Path) -> Any:
    """As `nibabel.load`, with headers that accept those two."""
    for kind in nib.imageclasses.all_image_classes:
        if kind.path_maybe_image(path)[0]:
            leniency = _AnyIntent if kind is nib.MGHImage else _UnitQuaternion
            header_class = type(kind.header_class.__name__, (leniency, kind.header_class), {})
            lenient: Any = type(kind.__name__, (kind,), {"header_class": header_class})
            return lenient.from_filename(path, mmap=False)
    raise ValueError("it has no header of that format")


def read_nibabel(path: Path) -> list[Volume]:
    logging.getLogger("nibabel.global").setLevel(logging.CRITICAL)
    image = _open(path)
    voxels, trailer = _content(path, image)
    layers = volume_of(path, image, plain_voxels(path, voxels))
    return [replace(layers[0], method=freesurfer_method(trailer))] if isinstance(image, nib.MGHImage) else layers


def image_layers(name: Path, image: Any) -> list[Volume]:
    """Of a nibabel image that the caller has opened or made."""
    check_one_frame(name, image.shape)
    check_voxel_count(name, image.shape)
    if image.affine is None:
        raise InputError(name, "the image has no affine", "Give it one")
    with reading(name):
        voxels = plain_voxels(name, np.asarray(image.dataobj).copy().reshape(image.shape[:3]))
    if getattr(image.dataobj, "slope", 1) != 1 and image.get_data_dtype().kind in "iu":
        _round_scaled_labels(voxels, abs(image.dataobj.slope))
    return volume_of(name, image, voxels)


def volume_of(path: Path, image: Any, voxels: np.ndarray) -> list[Volume]:
    if isinstance(image.header, nib.Nifti1Header):
        return [_nifti_volume(path, voxels, image)]
    # Analyze has no orientation of its own, but SPM keeps one in a file beside it.
    beside = "mat" in image.file_map and Path(image.file_map["mat"].filename or "").is_file()
    if beside or isinstance(image, nib.MGHImage):
        return [Volume(voxels, image.affine.copy())]
    return [Volume(voxels, image.affine.copy(), oriented=False, notes=(NO_ORIENTATION,), world="unknown")]


def _content(path: Path, image: Any) -> tuple[np.ndarray, bytes]:
    """The voxels, and the start of what follows them."""
    data = Path(image.file_map["image"].filename)
    proxy = image.dataobj
    packed = data.suffix.lower() in (".gz", ".mgz")
    check_one_frame(path, image.shape)
    check_stored_size(path, image.shape, proxy.dtype.itemsize, data, packed=packed)
    with nib.openers.ImageOpener(data) as stream:
        stored = nib.volumeutils.array_from_file(image.shape[:3], proxy.dtype, stream, proxy.offset, mmap=False)
        trailer = stream.read(2**20)
        # Only the end of a packed stream holds its checksum.
        while packed and stream.read(2**20):
            pass
    if (proxy.slope, proxy.inter) == (1, 0):
        return stored, trailer
    voxels = stored.astype(np.float32) * np.float32(proxy.slope) + np.float32(proxy.inter)
    if stored.dtype.kind in "iu":
        _round_scaled_labels(voxels, abs(proxy.slope))
    return voxels, trailer


def _round_scaled_labels(voxels: np.ndarray, step: float) -> None:
    """In place. Labels that were scaled to fill their integer type come back within half a step of whole numbers."""
    if step < 1 and all(_is_whole(part, 0.501 * step) for part in voxels.T):
        np.rint(voxels, out=voxels)


def _is_whole(values: np.ndarray, tolerance: float) -> bool:
    return bool(np.abs(values - np.rint(values)).max() <= tolerance)


def _nifti_volume(path: Path, voxels: np.ndarray, image: Any) -> Volume:
    header = image.header
    affine = image.affine.copy()
    sform, sform_code = header.get_sform(coded=True)
    qform, qform_code = header.get_qform(coded=True)
    world: World = nib.nifti1.xform_codes.label[int(sform_code or qform_code)]
    oriented = world != "unknown" and header["descrip"].item() != UNKNOWN_SIDES
    notes: tuple[str, ...] = () if oriented else (NO_ORIENTATION,)
    disagree = sform is not None and qform is not None and not np.allclose(sform, qform, atol=0.01)
    mirrored = disagree and np.linalg.det(sform) * np.linalg.det(qform) < 0
    if sform is not None and not _has_stated_size(sform, header):
        if mirrored or world not in TEMPLATES or header.get_value_label("qform_code") != "scanner":
            raise _two_sizes(path, sform, header)
        affine = qform
        world = "scanner"
        notes += (SCALED_TO_TEMPLATE,)
    elif mirrored:
        oriented = False
        notes = (MIRROR_FORMS,)
    elif disagree:
        notes += ("The sform and the qform disagree. The sform is used.",)
    affine[:3] *= HEADER_UNITS.get(header.get_xyzt_units()[0], 1.0)
    return Volume(
        voxels, affine, oriented, notes, _label_table(header), world, method=stamped_method(header["descrip"].item())
    )


def _has_stated_size(sform: np.ndarray, header: Any) -> bool:
    """Whether the sform's voxels have the volume that pixdim gives them, from which the qform takes its size.

    Under a tilted gantry pixdim may be measured along the slices' advance or across them.
    """
    stated = np.array(header.get_zooms()[:3], float)
    never_set = not header["qform_code"] and (stated == 1).all()
    volumes = np.array([abs(np.linalg.det(sform)), voxel_sizes(sform).prod()])
    # A sform without any size is refused as damaged.
    return bool(never_set or not volumes[0] > 0 or np.isclose(volumes, stated.prod(), SAME_VOLUME, 0).any())


def _two_sizes(path: Path, sform: np.ndarray, header: Any) -> InputError:
    by_sform = " × ".join(f"{side:.3g}" for side in voxel_sizes(sform))
    by_pixdim = " × ".join(f"{side:.3g}" for side in header.get_zooms()[:3])
    cause = f"its header gives two sizes for a voxel, {by_sform} by the sform and {by_pixdim} by pixdim and the qform"
    return InputError(path, cause, "Copy the right form over the other, as FSL's fslorient does")


def _label_table(header: Any) -> dict[int, str]:
    """The names that Workbench and TotalSegmentator keep in an extension."""
    for extension in header.extensions:
        if b"<LabelTable" in extension.content:
            labels = ElementTree.fromstring(extension.content.rstrip(b"\0")).iter("Label")
            return {int(label.attrib["Key"]): (label.text or "").strip() for label in labels}
    return {}
