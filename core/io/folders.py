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
BIDS_SCAN = re.compile(r"sub-.*_T1w\.nii(\.gz)?")
# The data half of a pair of files is not offered beside its header.
DATA_HALVES = (".img", ".img.gz")


def folder_choices(folder: Path) -> dict[Path, str]:
    """Segmentations and surfaces by those tools' naming, or else their T1 scans, or else the files at the top and those
    in DICOM. Each has the words to choose it by.
    """
    paths = sorted(
        path for path in islice(folder.rglob("*"), MOST_ENTRIES) if path.is_file() and not path.name.startswith(".")
    )
    named = [
        path for path in paths if FREESURFER.fullmatch(f"{path.parent.name}/{path.name}") or BIDS.fullmatch(path.name)
    ]
    named = named or [path for path in paths if BIDS_SCAN.fullmatch(path.name)]
    known = {ending for reader in READERS if reader.kind != "table" for ending in reader.endings} - set(DATA_HALVES)
    files = named or [path for path in paths if path.parent == folder and extension(path) in known]
    choices = {file: str(file.relative_to(folder)) for file in files}
    if not named and holds_dicom(folder):
        every = series_in(folder)
        segmentations = [series for series in every if series.is_segmentation]
        # Localisers and thick stacks come last.
        for series in segmentations or sorted(every, key=lambda series: -series.slices):
            choices[series.files[0]] = f"{series.files[0].relative_to(folder)} ({series.describe()})"
    if not choices:
        raise InputError(folder, "it holds no scan, segmentation or surface", "Give a FreeSurfer, BIDS or DICOM folder")
    return choices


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
