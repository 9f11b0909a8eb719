"""The files worth offering from a FreeSurfer subject's folder, a BIDS derivatives folder or any other."""

from __future__ import annotations

import re
from itertools import islice
from pathlib import Path

from homolog.core.errors import InputError
from homolog.core.reading import mesh_files, volume_files
from homolog.core.reading.guard import extension

MOST_ENTRIES = 200_000
FREESURFER = re.compile(r"mri/((.*\+)?aseg|wmparc|.*[lL]abels.*)\.(mgz|nii|nii\.gz)|surf/[lr]h\.(white|pial)")
BIDS = re.compile(r"sub-.*_(dseg|probseg|mask)\.nii(\.gz)?|sub-.*\.surf\.gii")
# The data half of a pair of files is not offered beside its header.
DATA_HALVES = (".img", ".img.gz")


def folder_files(folder: Path) -> list[Path]:
    """Segmentations and surfaces by those tools' naming, or else every volume and mesh at the top."""
    paths = sorted(
        path for path in islice(folder.rglob("*"), MOST_ENTRIES) if path.is_file() and not path.name.startswith(".")
    )
    named = [
        path for path in paths if FREESURFER.fullmatch(f"{path.parent.name}/{path.name}") or BIDS.fullmatch(path.name)
    ]
    known = volume_files.READERS.keys() - DATA_HALVES | mesh_files.READERS.keys()
    found = named or [path for path in paths if path.parent == folder and extension(path) in known]
    if not found:
        raise InputError(
            folder, "it holds no segmentation or surface", "Give a FreeSurfer subject or BIDS derivatives folder"
        )
    return found


def declared_scheme(path: Path) -> str | Path | None:
    """The numbering that the folder itself declares: BIDS's table beside or above the file, or FreeSurfer's layout."""
    if BIDS.fullmatch(path.name):
        beside = path.with_name(path.name.removesuffix(extension(path)) + ".tsv")
        description = re.search(r"desc-[^_]+_", path.name)
        inherited = [
            parent / f"{description[0] if description else ''}dseg.tsv" for parent in path.absolute().parents[:4]
        ]
        return next((table for table in (beside, *inherited) if "_dseg" in path.name and table.is_file()), None)
    in_subject = path.absolute().parent.name == "mri" and (path.absolute().parents[1] / "surf").is_dir()
    return "freesurfer" if in_subject and re.fullmatch(r"((.*\+)?aseg|wmparc)\.mgz", path.name) else None
