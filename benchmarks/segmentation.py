"""A U-Net trained on a few people, alone and mended by a prior from the same labels, on people it has not seen."""

from __future__ import annotations

import tempfile
import time
from pathlib import Path

import numpy as np
from common import oasis_people, print_table, run_parts
from scipy import ndimage
from scipy.spatial import KDTree

from homolog.core import InputError, study_cohort
from homolog.core.analysis.segmenting import segment
from homolog.core.base.progress import Progress
from homolog.core.geometry.volume import Volume
from homolog.core.io.load import read_volume
from homolog.core.io.nifti_writer import labelled, write_volume
from homolog.core.labelling.extra import STEPS
from homolog.core.labelling.training import train

Case = tuple[Path, Volume]


def on_grid(labels: Volume, wanted: list[int], scan: Path) -> Case:
    grid, mask = read_volume(scan), np.isin(labels.voxels, wanted).astype(np.uint8)
    mapping = np.linalg.inv(labels.affine) @ grid.affine
    return scan, Volume(ndimage.affine_transform(mask, mapping, 0, grid.voxels.shape, order=0), grid.affine)


def degraded(truth: Volume, rng: np.random.Generator) -> Volume:
    """A hasty labelling: the border wanders by 1 mm, and has one spill and one bite of 4 mm radius."""
    mask = truth.voxels > 0
    depth = ndimage.distance_transform_edt(mask) - ndimage.distance_transform_edt(~mask) + 0.5 - mask
    noise, indices = ndimage.gaussian_filter(rng.normal(size=mask.shape), 2.5, mode="wrap"), np.indices(mask.shape)
    mask = depth + noise / noise.std() > 0
    for value in (True, False):
        centre = rng.choice(np.argwhere(np.abs(depth) < 1))
        mask[np.linalg.norm(indices - centre[:, None, None, None], axis=0) < 4] = value
    return Volume(mask.astype(np.uint8), truth.affine)


def figures(predicted: np.ndarray, true: np.ndarray) -> list[float]:
    """Dice; the mean, 95% and largest surface distance in voxels of 1 mm; and whether it is in pieces or hollow."""
    shells = [np.argwhere(mask & ~ndimage.binary_erosion(mask)) for mask in (predicted, true)]
    gaps = [KDTree(first).query(second)[0] for first, second in (shells, shells[::-1])]
    pieces = ndimage.label(predicted, np.ones((3, 3, 3)))[1]
    broken = pieces > 1 or (ndimage.binary_fill_holes(predicted) != predicted).any()
    dice = 2 * (predicted & true).sum() / (predicted.sum() + true.sum())
    worst = [max(np.quantile(distances, share) for distances in gaps) for share in (0.95, 1)]
    return [dice, np.concatenate(gaps).mean(), *worst, broken]


def compare(name: str, cases: list[Case], count: int) -> None:
    rng, rows = np.random.default_rng(0), []
    cases = [cases[row] for row in rng.permutation(len(cases))]
    for labels in ("clean", "degraded"):
        with tempfile.TemporaryDirectory() as scratch:
            folder, lines = Path(scratch), ["id,image,file"]
            for number, (scan, truth) in enumerate(cases[:count]):
                write_volume(truth if labels == "clean" else degraded(truth, rng), folder / f"{number}.nii.gz")
                lines.append(f'{number},"{scan.absolute()}",{number}.nii.gz')
            (table := folder / "table.csv").write_text("\n".join(lines))
            started = time.perf_counter()
            network = train(table, folder / "network.pt", None, STEPS, 0, Progress())
            minutes, prior = (time.perf_counter() - started) / 60, study_cohort(table, cache=folder)
        by_method: dict[str, list[list[float]]] = {"U-Net": [], "with the prior": []}
        for scan, truth in cases[count:]:
            try:
                probabilities = network.probabilities(read_volume(scan), scan.name)
                mended = labelled(segment(probabilities, prior, name=scan.name).shape, np.ones(1, bool))
            except InputError as error:
                print("Refused:", error)
                continue
            for scores, mask in zip(by_method.values(), (probabilities.voxels > 0.5, mended.voxels), strict=True):
                scores.append(figures(mask, truth.voxels > 0))
        for method, scores in by_method.items():
            means, most = np.mean(scores, axis=0), np.max(scores, axis=0)
            rows.append([labels, method, len(scores), *means[:4], most[3], round(means[4] * len(scores)), minutes])
    distances = ["mean (mm)", "95% (mm)", "largest (mm)", "worst case (mm)"]
    print_table(name, ["labels", "method", "scans", "Dice", *distances, "broken", "training (min)"], rows)


def hippocampus(shared: Path, _: Path) -> None:
    files = sorted(shared.glob("data/brain/msd-hippocampus/labels/*.nii.gz"))
    cases = [on_grid(read_volume(file), [1, 2], file.parents[1] / "images" / file.name) for file in files]
    compare("Hippocampus", cases, 30)


def deep_grey(shared: Path, _: Path) -> None:
    for name, label in (("Thalamus", 60), ("Caudate", 37)):
        files = oasis_people(shared)
        compare(name, [on_grid(read_volume(f), [label], f.parents[1] / "t1_left_deep" / f.name) for f in files], 15)


if __name__ == "__main__":
    run_parts(__doc__, hippocampus, deep_grey)
