"""The scans and labels that a network learns from, read from a table and split by person."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from homolog.core.anatomy.labelling import Label, Labelling
from homolog.core.anatomy.visit import Visit
from homolog.core.base.errors import InputError, refuse
from homolog.core.base.progress import Progress
from homolog.core.geometry.volume import Volume
from homolog.core.io.folders import declared_scheme
from homolog.core.io.listings import FILE_HEADINGS, listed_files, twin_spellings
from homolog.core.io.load import read_volume, with_scheme
from homolog.core.io.sheets import read_sheet
from homolog.core.io.volume_files import read_layers
from homolog.core.labelling.boxes import Box

HELD_OUT = 0.15
FEWEST_PEOPLE = 3
# The box has this many mm around the largest label, and its voxels grow if it would have more than so many.
MARGIN = 5.0
MOST_VOXELS = 96**3
# The U-Net halves the grid three times.
MULTIPLE = 8


@dataclass(frozen=True, eq=False)
class Example:
    """The parts of a scan and of its 0/1 `label` around the structure, and the centre and sides of its bounds."""

    person: str
    scan: Volume
    label: Volume
    centre: np.ndarray
    extent: np.ndarray


def read_examples(table: Path, label: Label | None, progress: Progress) -> list[Example]:
    sheet = read_sheet(table, [("image", "scan"), FILE_HEADINGS])
    problems = list[str]()
    scans, labels = (listed_files(sheet, f"{{{heading}}}", problems) for heading in sheet.found)
    people = sheet.text(sheet.heading("person", "participant_id", "subject_id", "subject", "id") or sheet.found[0])
    problems += [f"line {line} names no person" for (line, _), name in zip(sheet.rows, people, strict=True) if not name]
    problems += twin_spellings("person", people)
    if len(set(people)) < FEWEST_PEOPLE:
        problems.append(f"it takes at least {FEWEST_PEOPLE} people, of whom one is held out")
    refuse(table, problems)
    rows = zip(people, scans, labels, strict=True)
    return progress.map(lambda row: _example(*row, label), rows, "Reading the scans")


def _example(person: str, scan_path: Path, label_path: Path, label: Label | None) -> Example:
    scan = read_volume(scan_path)
    visit = Visit.of(Labelling.of(label_path, read_layers(label_path, labels=True, image=scan)))
    opened = with_scheme(visit, declared_scheme(label_path)).labelling
    chosen = opened.choose(label)
    volume = opened.layers[chosen[0].layer]
    if not (scan.oriented and volume.oriented):
        raise InputError(scan_path, "it or its label declares no orientation", "Save both with scanner coordinates")
    mask, corner = opened.select(chosen)
    points = volume.to_world(np.argwhere(mask) + corner)
    indices = scan.to_indices(points)
    grid = np.array(scan.voxels.shape)
    if ((indices > -1) & (indices < grid)).all(1).mean() < 0.9:
        raise InputError(label_path, f"the structure lies outside {scan_path.name}", "Pair each label with its scan")
    extent = np.ptp(points, axis=0)
    reach = (extent.max() / 2 + 4 * MARGIN) / np.linalg.norm(scan.affine[:3, :3], axis=0)
    low, high = (np.clip(bound, 0, grid).astype(int) for bound in (indices.min(0) - reach, indices.max(0) + reach))
    part = scan.placed(scan.voxels[tuple(map(slice, low, high))].astype(np.float32), low)
    truth = volume.placed(np.pad(mask, 1).astype(np.float32), corner - 1)
    return Example(person, part, truth, points.min(0) + extent / 2, extent)


def split(examples: list[Example], seed: int) -> tuple[list[Example], list[Example]]:
    """To learn from, and to validate on. No person is in both."""
    people = np.random.default_rng(seed).permutation(sorted({example.person for example in examples}))
    held = set(people[: max(round(HELD_OUT * len(people)), 1)].tolist())
    learning = [example for example in examples if example.person not in held]
    return learning, [example for example in examples if example.person in held]


def box_for(examples: list[Example]) -> Box:
    sides = np.max([example.extent for example in examples], axis=0) + 2 * MARGIN
    finest = np.median([np.linalg.norm(example.scan.affine[:3, :3], axis=0).min() for example in examples])
    spacing = float(max(finest, (sides.prod() / MOST_VOXELS) ** (1 / 3)))
    return Box(tuple((MULTIPLE * np.maximum(np.ceil(sides / spacing / MULTIPLE), 2)).astype(int).tolist()), spacing)


def digest(examples: list[Example], *settings: object) -> str:
    hashed = hashlib.sha256(repr(settings).encode())
    for example in examples:
        hashed.update(example.person.encode() + example.scan.voxels.tobytes() + example.label.voxels.tobytes())
    return hashed.hexdigest()
