"""The checks of labels against anatomy: how near sound labels come to their limits, and which faults they catch."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from common import hoa, in_processes, oasis_people, print_table, run_parts
from scipy import ndimage

from homolog.core import load_subject
from homolog.core.analysis.quality.shapes import shape_checks
from homolog.core.anatomy.structure_names import named_labels
from homolog.core.anatomy.visit import Visit
from homolog.core.base.errors import InputError

# A structure whose volume is off by more than this share must be doubted.
WRONG = 0.05


def _collections(shared: Path) -> dict[str, tuple[list[Path], object]]:
    data = shared / "data"
    return {
        "HOA, by hand at 0.7 mm": hoa(shared),
        "OASIS, by hand": (sorted(data.glob("brain/oasis-manual-labels/labels/*")), None),
        "SynthSeg's heads": (sorted(data.glob("scans/training/head_*")), None),
        "FreeSurfer": ([*data.glob("brain/freesurfer-aseg/*.gz"), *data.glob("scans/training/*aseg*")], None),
        "Allen donors": (sorted(data.glob("brain/allen-donors/*.gz")), "sample"),
        "Elderly, by DLMUSE at 2 mm": (sorted(data.glob("scans/elderly/*labels*")), None),
    }


def _judged(visit: Visit) -> list[dict]:
    rows = []
    for name, labels in named_labels(visit.labelling).items():
        try:
            shape = visit.shape_of(labels)
        except InputError:
            continue
        failed = [check.code for check in shape_checks(shape, "") if check.level != "good"]
        rows.append(asdict(shape.soundness) | {"name": name.text, "ml": shape.millilitres, "failed": failed})
    return rows


def _judged_file(file: Path, scheme: object) -> list[dict]:
    return [row | {"file": file.name} for row in _judged(load_subject([file], scheme=scheme).visits[0])]


def sound(shared: Path, _: Path) -> None:
    measures = ["blended", "stray", "crossing", "misplacement"]
    rows = []
    for title, (files, scheme) in _collections(shared).items():
        table = pd.DataFrame(chain(*in_processes(_judged_file, [(file, scheme) for file in files])))
        doubted = [f"{row.file} {row.name} {row.failed}" for row in table.itertuples() if row.failed]
        rows.append([title, len(table), *table[measures].max(), float(table.brain_size.min()), doubted])
    print_table("The most that sound labels reach", ["", "Labels", *measures, "least brain_size", "Doubted"], rows)


def _with_voxels(visit: Visit, voxels: np.ndarray) -> Visit:
    return Visit.of(replace(visit.labelling, layers=(replace(visit.labelling.volume, voxels=voxels),)))


def _cut(visit: Visit, rng: np.random.Generator, normal: np.ndarray, *, alone: bool = False) -> Visit:
    voxels = visit.labelling.volume.voxels
    label = rng.choice([labels[0].label for labels in named_labels(visit.labelling).values()])
    heights = np.tensordot(normal.astype(np.float32), np.indices(voxels.shape, np.int16), 1)
    beyond = heights < np.quantile(heights[voxels == label], rng.uniform(0.15, 0.4))
    return _with_voxels(visit, np.where(beyond & (voxels == label) if alone else beyond, 0, voxels))


def _merged_sides(visit: Visit, _: np.random.Generator) -> Visit:
    voxels = visit.labelling.volume.voxels.copy()
    labels = named_labels(visit.labelling)
    for name in labels:
        if name.side == "right" and name.twin in labels:
            voxels[voxels == labels[name][0].label] = labels[name.twin][0].label
    return _with_voxels(visit, voxels)


def _slipped_names(visit: Visit, rng: np.random.Generator) -> Visit:
    step = rng.choice([-1, 1])
    return Visit.of(
        replace(visit.labelling, names={label + step: name for label, name in visit.labelling.names.items()})
    )


def _interpolated(visit: Visit, rng: np.random.Generator) -> Visit:
    moved = ndimage.shift(visit.labelling.volume.voxels.astype(np.float32), rng.uniform(0.2, 0.8, 3), order=1)
    return _with_voxels(visit, np.rint(moved).astype(np.int16))


FAULTS: dict[str, Callable[[Visit, np.random.Generator], Visit]] = {
    "Cast to 8 bits": lambda visit, _: _with_voxels(
        visit, visit.labelling.volume.voxels.astype(np.int64).astype(np.uint8)
    ),
    "Sides merged": _merged_sides,
    "Names off by one": _slipped_names,
    "Resampled linearly": _interpolated,
    "All cut along a slice": lambda visit, rng: _cut(visit, rng, np.eye(3)[rng.integers(3)]),
    "All cut obliquely": lambda visit, rng: _cut(visit, rng, rng.normal(size=3)),
    "One cut along a slice": lambda visit, rng: _cut(visit, rng, np.eye(3)[rng.integers(3)], alone=True),
}


def _caught(file: Path, scheme: object, seed: int) -> list[tuple[int, int]]:
    """For each fault, the structures that it makes wrong and are doubted, and all that it makes wrong."""
    visit = load_subject([file], scheme=scheme).visits[0]
    true = {
        name.text: sum(label.millilitres for label in labels) for name, labels in named_labels(visit.labelling).items()
    }
    counts = []
    for spoil in FAULTS.values():
        rows = _judged(spoil(visit, np.random.default_rng(seed)))
        wrong = [row for row in rows if abs(row["ml"] / true.get(row["name"], np.inf) - 1) > WRONG]
        counts.append((sum(bool(row["failed"]) for row in wrong), len(wrong)))
    return counts


def faults(shared: Path, _: Path) -> None:
    manual, scheme = hoa(shared)
    whole = [*oasis_people(shared)[-3:], *sorted(shared.glob("data/scans/training/*aseg*"))]
    jobs = [(file, None) for file in whole] + [(file, scheme) for file in manual[-3:]]
    counts = np.array(in_processes(_caught, [(*job, seed) for seed, job in enumerate(jobs)]))
    parts = counts[: len(whole)].sum(0), counts[len(whole) :].sum(0)
    rows = [[name, *("{} of {}".format(*part[row]) for part in parts)] for row, name in enumerate(FAULTS)]
    print_table("Of the volumes that a fault makes wrong, those doubted", ["", "Whole brains", "Deep labels"], rows)


if __name__ == "__main__":
    run_parts(__doc__, sound, faults)
