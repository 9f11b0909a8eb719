"""What a label file says of the method that made it."""

from __future__ import annotations

import hashlib
import re

from homolog.core.anatomy.methods import FREESURFER, FREESURFER_LONG, METHODS, method_key

PREFIX = "labels by "


def stamp(method: str) -> bytes:
    """For a NIfTI file's description."""
    return (PREFIX + method).encode() if method_key(method) else b""


def stamped_method(description: bytes) -> str:
    found = re.fullmatch(PREFIX.encode() + rb"([\w '(),.]+)", description)
    return found[1].decode() if found and method_key(found[1].decode()) else ""


def freesurfer_method(history: bytes) -> str:
    """From the commands at the end of an MGZ file. FastSurfer and SAMSEG share the numbering, and run none of these."""
    commands = re.findall(rb"mri_ca_label [^\0]*", history)
    if not commands:
        return ""
    # Each major version has its own atlas.
    details = [f"atlas of {year.decode()}" for year in re.findall(rb"RB_all_(\d{4})", commands[-1])[:1]]
    base = re.search(rb"\.long\.([^/]+)/mri/aseg\.fused", commands[-1])
    if base is not None:
        # Only visits of one base are steadier than the ordinary stream. Its name may be the patient's.
        details.append(f"base {hashlib.sha256(base[1]).hexdigest()[:3]}")
    title = METHODS[FREESURFER if base is None else FREESURFER_LONG]
    return f"{title} ({', '.join(details)})" if details else title
