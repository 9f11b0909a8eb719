"""What the benchmarks share: the folder of real shapes, and the scoreboard beside it."""

from __future__ import annotations

import argparse
import csv
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import nibabel as nib
import numpy as np

from homolog.core import Match, Shape, match
from homolog.core.base.progress import Progress, usable_cores
from homolog.core.base.threads import one_blas_thread

OASIS = {"ventricle": 52, "thalamus": 60, "putamen": 58, "caudate": 37, "hippocampus": 48}
# Left and right.
OASIS_DEEP = {
    "accumbens": (30, 23),
    "amygdala": (32, 31),
    "caudate": (37, 36),
    "hippocampus": (48, 47),
    "inferior horn": (50, 49),
    "pallidum": (56, 55),
    "putamen": (58, 57),
    "thalamus": (60, 59),
    "ventricle": (52, 51),
}
FREESURFER = {"ventricle": 4, "thalamus": 10, "putamen": 12, "caudate": 11, "hippocampus": 17}
FREESURFER_DEEP = {
    "accumbens": (26, 58),
    "amygdala": (18, 54),
    "caudate": (11, 50),
    "hippocampus": (17, 53),
    "pallidum": (13, 52),
    "putamen": (12, 51),
    "thalamus": (10, 49),
    "ventricle": (4, 43),
}
RESCANS = [("1003", "1023"), ("1004", "1024"), ("1018", "1038"), ("1019", "1039")]


def run_parts(description: str | None, *parts: Callable[[Path, Path], object]) -> None:
    """Each part that is asked for gets the shared folder and a scratch folder."""
    parser, named = argparse.ArgumentParser(description=description), {part.__name__: part for part in parts}
    parser.add_argument("shared", type=Path, help="the folder that holds data/ and scoreboard/")
    parser.add_argument("--only", nargs="+", choices=named, default=named)
    given = parser.parse_args()
    sys.path.append(str(given.shared / "scoreboard"))
    for name in given.only:
        with tempfile.TemporaryDirectory() as folder:
            named[name](given.shared, Path(folder))


def print_table(title: str, headings: list[str], rows: list[list[Any]]) -> None:
    print(f"\n{title}\n")
    for cells in (headings, ["---"] * len(headings), *rows):
        print(
            "|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True
        )


def oasis(shared: Path, person: str) -> Path:
    return shared / f"data/brain/oasis-manual-labels/labels/{person}.nii.gz"


def oasis_people(shared: Path) -> list[Path]:
    seconds = {second for _, second in RESCANS}
    return [path for path in sorted(oasis(shared, "").parent.glob("*.nii.gz")) if path.name[:4] not in seconds]


def hoa(shared: Path) -> tuple[list[Path], Path]:
    """The people who are not known to be mislabelled, and their numbering."""
    root = shared.resolve() / "data/brain/hoa-manual-labels"
    wrong = (root / "mislabelled.txt").read_text().split()
    return [file for file in sorted(root.glob("labels/*.nii.gz")) if file.name[:-7] not in wrong], root / "dseg.tsv"


def seconds(*words: object) -> float:
    """Of a whole Python command."""
    started = time.perf_counter()
    subprocess.run([sys.executable, *map(str, words)], check=True, capture_output=True)
    return time.perf_counter() - started


def cpd_seconds(shared: Path) -> float:
    """The peer's command on one pair of hippocampi."""
    with tempfile.TemporaryDirectory() as name:
        masks = [Path(name, f"{role}.nii.gz") for role in ("reference", "other")]
        for image, mask in zip((nib.load(oasis(shared, scan)) for scan in RESCANS[1]), masks, strict=True):
            nib.save(nib.Nifti1Image((np.asanyarray(image.dataobj) == 48).astype(np.uint8), image.affine), mask)
        return seconds(shared / "scoreboard/peers.py", "cpd", "match", *masks, "--export", f"{name}/out")


def brain_pairs(shared: Path) -> list[tuple[Path, Path, dict[str, tuple[int, int]], int]]:
    """Two whole brains, their deep structures, and the pair's number. Each person is in one pair.

    They were labelled by hand, by SynthSeg or by FreeSurfer.
    """
    folders = (sorted(shared.glob(f"data/brain/{name}/*.nii.gz")) for name in ("synthseg-labels", "freesurfer-aseg"))
    collections = [(oasis_people(shared), OASIS_DEEP), *((files, FREESURFER_DEEP) for files in folders)]
    pairs = [(*pair, structures) for files, structures in collections for pair in list(pairwise(files))[::2]]
    return [(*pair, number) for number, pair in enumerate(pairs)]


class KnownPair(NamedTuple):
    """`truth` is the file of each source vertex's target vertex, or None if they have the same numbers."""

    source: Path
    target: Path
    truth: Path | None


def nonrigid_pairs(shared: Path) -> dict[str, list[KnownPair]]:
    root, by_set = shared / "data/nonrigid", dict[str, list[KnownPair]]()
    for row in csv.DictReader((root / "pairs.tsv").read_text().splitlines(), delimiter="\t"):
        truth = None if row["truth"] == "identity" else root / row["truth"]
        by_set.setdefault(row["set"], []).append(KnownPair(root / row["source"], root / row["target"], truth))
    return by_set


def warp_only(shapes: list[Shape], **settings: Any) -> Match:
    """A match with next to no region sampling, on one thread."""
    return match(shapes, **{"chains": 1, "samples": 1, "progress": Progress(threads=1)} | settings)


def in_processes(work: Callable[..., Any], jobs: Iterable[tuple[Any, ...]]) -> list[Any]:
    # With several BLAS threads in each process, they would mostly wait for each other.
    with ProcessPoolExecutor(usable_cores(), get_context("spawn"), one_blas_thread) as pool:
        return list(pool.map(work, *zip(*jobs, strict=True)))
