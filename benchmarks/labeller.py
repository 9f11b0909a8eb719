"""The labeller on scans that it was not trained on: its overlaps, its verdicts, and whether it follows the image."""

from __future__ import annotations

import os
import resource
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

import nibabel as nib
import numpy as np
import planting
from common import FREESURFER_DEEP, OASIS_DEEP, cpd_seconds, oasis, oasis_people, print_table, run_parts, seconds
from scipy.stats import spearmanr

from homolog.core import InputError, label_scan
from homolog.core.anatomy.labelling import Labelling
from homolog.core.anatomy.reading import LabelQuality
from homolog.core.anatomy.structure_names import KINDS
from homolog.core.anatomy.visit import Visit
from homolog.core.examples.simulation import swollen
from homolog.core.geometry.resampling import resampled
from homolog.core.io.load import read_volume
from homolog.core.labelling.judging import quality_of
from homolog.core.labelling.quality import judge
from homolog.core.report.labelled_scan import closing_lines

LABELS = [label for kind in KINDS for label in FREESURFER_DEEP[kind]]


def cases(shared: Path) -> Iterator[tuple[str, Path, Path, dict[str, tuple[int, int]]]]:
    """Each scan's set, its file, the file of its labels, and their numbering."""
    scans = shared / "data/scans"
    for labels in oasis_people(shared):
        if (scan := scans / "oasis" / labels.name).exists():
            yield "OASIS, manual", scan, labels, OASIS_DEEP
    for scan in sorted(scans.glob("heads/*_T1.mgz")):
        yield "Whole heads, FreeSurfer", scan, scan.with_name(scan.name.replace("T1", "aseg")), FREESURFER_DEEP
    for scan in sorted(scans.glob("elderly/*_T1.nii.gz")):
        yield "Elderly at 2 mm, DLMUSE", scan, scan.with_name(scan.name.replace("T1", "labels")), OASIS_DEEP


@cache
def labelled_twice(shared: Path) -> list[tuple[str, Visit, Labelling]]:
    """By the labeller, and by the set's own labels in FreeSurfer's numbers."""
    found = []
    for name, scan, labels, numbering in cases(shared):
        visit = replace(label_scan(scan), scan=None)
        grid = visit.labelling.volume
        theirs = resampled(read_volume(labels), grid.affine, grid.voxels.shape, order=0)
        renumbered = np.zeros(theirs.shape, np.uint8)
        for ours, own_number in zip(LABELS, (label for kind in KINDS for label in numbering[kind]), strict=True):
            renumbered[theirs == own_number] = ours
        found.append((name, visit, Labelling((replace(grid, voxels=renumbered),), visit.labelling.names)))
    return found


def overlaps(shared: Path, scratch: Path) -> None:
    dice: dict[str, list[list[float]]] = {}
    levels: dict[str, Counter[str]] = {}
    widths = []
    for name, visit, truth in labelled_twice(shared):
        either = (visit.labelling.volume.voxels | truth.volume.voxels) > 0
        ours, theirs = visit.labelling.volume.voxels[either], truth.volume.voxels[either]
        both = [
            2 * np.sum((ours == label) & (theirs == label)) / np.sum([ours == label, theirs == label])
            for label in LABELS
        ]
        dice.setdefault(name, []).append(both)
        qualities = [quality_of(visit, visit.labelling.choose(label)) for label in LABELS]
        widths.append([quality.checks[0].value for quality in qualities])
        checks = (*visit.reading.checks, *(check for quality in qualities for check in quality.checks))
        levels.setdefault(name, Counter())[LabelQuality(checks).verdict.level] += 1
    rows = [
        [name, len(own), *(f"{x:.2f}" for x in np.reshape(own, (-1, len(KINDS), 2)).mean((0, 2))), dict(levels[name])]
        for name, own in dice.items()
    ]
    print_table("Dice", ["", "scans", *KINDS, "label quality"], rows)
    of_oasis = np.array(dice["OASIS, manual"])
    ranks = [spearmanr(np.array(widths)[: len(of_oasis), column], own)[0] for column, own in enumerate(of_oasis.T)]
    print(f"In OASIS, the median rank correlation of a structure's doubt with its Dice is {np.median(ranks):.2f}.")


def users_labels(shared: Path, scratch: Path) -> None:
    """Each set's own labels as they are, and with a leak of 5 mm on four coronal slices."""
    rng = np.random.default_rng(0)
    doubted: dict[str, list[list[bool]]] = {}
    caught: dict[str, list[bool]] = {}
    for name, visit, truth in labelled_twice(shared):
        sound = [judge(truth, truth.choose(label), visit.reading).verdict.level != "good" for label in LABELS]
        doubted.setdefault(name, []).append(sound)
        for label in (rng.choice([17, 53]), rng.choice([10, 49, 11, 50, 12, 51])):
            points = truth.volume.to_world(np.argwhere(truth.volume.voxels == label))
            slab = points[np.abs(points[:, 1] - np.median(points[:, 1]) - 0.5) < 2]
            direction = np.array([(1, 0, 0), (-1, 0, 0), (0, 0, 1), (0, 0, -1)])[rng.integers(4)]
            leak = np.vstack([slab + depth * direction for depth in np.linspace(0, 5, 11)])
            leaking = truth.edited(np.unique(np.rint(truth.volume.to_indices(leak)).astype(int), axis=0), int(label))
            quality = judge(leaking, leaking.choose(int(label)), visit.reading)
            caught.setdefault(name, []).append(quality.verdict.level != "good")
    rows = [
        [
            name,
            *np.reshape(own, (-1, len(KINDS), 2)).sum((0, 2)),
            np.size(own),
            f"{sum(caught[name])} of {len(caught[name])}",
        ]
        for name, own in doubted.items()
    ]
    print_table("Labels that are doubted", ["", *KINDS, "of", "leaks caught"], rows)


def follows(shared: Path, scratch: Path) -> None:
    """Both hippocampi lose about 28% of the manual label's volume."""
    shares = []
    for labels in oasis_people(shared)[2::6]:
        visit = label_scan(shared / "data/scans/oasis" / labels.name)
        scan = visit.scan
        manual = resampled(read_volume(oasis(shared, labels.name[:4])), scan.affine, scan.voxels.shape, order=0)
        hippocampi = np.isin(manual, OASIS_DEEP["hippocampus"]).astype(np.uint8)
        later, true = planting.displaced(scan, hippocampi, swollen(scan, np.log(0.69) * hippocampi))
        wasted = label_scan(nib.Nifti1Image(later.voxels, later.affine))
        before, after = (sum(one.millilitres for one in own.labelling.choose([17, 53])) for own in (visit, wasted))
        shares.append(np.log(after / before) / true[1])
        print(f"{labels.name}: {np.expm1(true[1]):.0%} planted, {after / before - 1:.0%} seen")
    print(f"The share that is seen is {np.mean(shares):.2f}.")


def unusual(shared: Path, scratch: Path) -> None:
    scans = shared / "data/scans"
    for scan in sorted([*scans.glob("clinical/*"), *scans.glob("contrasts/*"), *scans.glob("elderly/*FLAIR*")]):
        try:
            visit = label_scan(scan)
        except InputError as error:
            print(f"{scan.name}: refused, as {error.cause}.")
            continue
        print(f"{scan.name}:", *closing_lines(visit, [quality_of(visit, [one]) for one in visit.structures]))


def speed(shared: Path, scratch: Path) -> None:
    rows = []
    for run, scan in enumerate(("heads/sub-01_T1.mgz", "clinical/philips-mprage", "elderly/01_T1.nii.gz")):
        os.environ["XDG_CACHE_HOME"] = str(scratch / f"cache{run}")
        words = "segment", shared / "data/scans" / scan, "--out", scratch / f"{run}.nii.gz"
        rows.append([scan, seconds("-m", "homolog.app.cli", *words)])
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
    os.environ["XDG_CACHE_HOME"] = str(scratch / "pair")
    pair = (shared / f"data/scans/oasis/{person}.nii.gz" for person in ("1003", "1023"))
    rows.append(["patient, two scans", seconds("-m", "homolog.app.cli", "patient", *pair, "--export", scratch / "out")])
    both = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
    unit = min(cpd_seconds(shared) for _ in range(2))
    print_table("Whole commands", ["", "seconds", "over one pair of CPD"], [[*row, row[1] / unit] for row in rows])
    print(f"Most memory: {peak:.2f} GB for segment, and {both:.2f} GB with the patient.")


if __name__ == "__main__":
    run_parts(__doc__, speed, overlaps, users_labels, follows, unusual)
