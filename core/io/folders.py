"""The files worth offering from a folder of FreeSurfer, FastSurfer, BIDS or DICOM, and the names that it declares."""

from __future__ import annotations

import re
from itertools import islice
from pathlib import Path

from homolog.core.base.errors import InputError
from homolog.core.io.dicom.catalogue import holds_dicom, series_in
from homolog.core.io.guard import extension
from homolog.core.io.registry import READERS

MOST_ENTRIES = 200_000
# FreeSurfer's and FastSurfer's segmentations, which share one numbering.
ASEG = r"((.*\+)?aseg|wmparc)(\.[\w.]+)?"
VOLUME_ENDING = r"\.(mgz|nii|nii\.gz)"
FREESURFER = re.compile(rf"mri/({ASEG}|.*[lL]abels.*|.*(CerebNet|HypVINN)){VOLUME_ENDING}|surf/[lr]h\.(white|pial)")
BIDS = re.compile(r"sub-.*_(dseg|probseg|mask)\.nii(\.gz)?|sub-.*\.surf\.gii")
# The data half of a pair of files is not offered beside its header.
DATA_HALVES = (".img", ".img.gz")


def folder_files(folder: Path) -> list[Path]:
    """Segmentations and surfaces by those tools' naming, or else those at the top and those in DICOM."""
    paths = sorted(
        path for path in islice(folder.rglob("*"), MOST_ENTRIES) if path.is_file() and not path.name.startswith(".")
    )
    named = [
        path for path in paths if FREESURFER.fullmatch(f"{path.parent.name}/{path.name}") or BIDS.fullmatch(path.name)
    ]
    known = {ending for reader in READERS if reader.kind != "table" for ending in reader.endings} - set(DATA_HALVES)
    files = named or [path for path in paths if path.parent == folder and extension(path) in known]
    if not named and holds_dicom(folder):
        every = series_in(folder)
        segmentations = [series for series in every if series.is_segmentation]
        files += [series.files[0] for series in segmentations or every]
    if not files:
        raise InputError(folder, "it holds no segmentation or surface", "Give a FreeSurfer, BIDS or DICOM folder")
    return files


def declared_scheme(path: Path) -> str | Path | None:
    """The numbering that the folder itself declares: BIDS's table beside or above the file, or FreeSurfer's layout."""
    path = path.absolute()
    if path.name.removesuffix(extension(path)).endswith("_dseg"):
        return _inherited_table(path)
    return "freesurfer" if path.parent.name == "mri" and re.fullmatch(ASEG + VOLUME_ENDING, path.name) else None


def _inherited_table(path: Path) -> Path | None:
    """By BIDS's inheritance: in the nearest folder, the most specific table whose entities are all the file's too."""
    for folder in path.parents[:4]:
        tables = [table for table in folder.glob("*dseg.tsv") if _entities(table) <= _entities(path)]
        if tables:
            closest = max(tables, key=lambda table: len(_entities(table)))
            # Of two that apply alike, neither can be trusted.
            return closest if all(_entities(table) <= _entities(closest) for table in tables) else None
        if (folder / "dataset_description.json").exists():
            break
    return None


def _entities(path: Path) -> set[str]:
    return set(path.name.removesuffix(extension(path)).split("_"))
