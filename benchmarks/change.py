"""Repeatability from real rescans, which gives the default, and growth of the fetal brain against its landmarks."""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path

import nibabel as nib
import numpy as np
from common import OASIS_DEEP, RESCANS, in_processes, oasis, print_table, run_parts, warp_only
from scipy.spatial import KDTree

from homolog.core import Match, load
from homolog.core.analysis.change.repeatability import Repeatability
from homolog.core.analysis.change.rescans import estimate_repeatability
from homolog.core.geometry.surface import lengths

RECORD = Path(__file__).parents[1] / "resources/rescans.json"
RECORDED = ("surface", "region_depth", "volume", "region_area", "pairs")
FETAL = {"cerebellum": 3, "brain stem": 7, "white matter": 1}
WEEKS = (25, 26, 28, 29, 31)


def rescan(shared: Path, pair: tuple[str, str], label: int) -> Match:
    names = oasis(shared, "").parents[1] / "label_names.csv"
    return warp_only([load(oasis(shared, scan), label, scheme=names) for scan in pair], samples=20)


def _estimate(results: list[Match]) -> Repeatability:
    noise = estimate_repeatability([(result.movements[1].change, result.change.figures[1]) for result in results])
    # A person's two sides move together, so they count once.
    return replace(noise, pairs=len(results) // 2)


def _alarms(result: Match, noise: Repeatability) -> list[float]:
    """The share of the surface that is beyond noise, and whether any region has a star."""
    judged = replace(result, settings=replace(result.settings, repeatability=noise))
    figures = judged.change.figures[1]
    starred = any(region.area_change.starred or region.swept.starred for region in figures.regions.values())
    surface = np.mean(judged.arrays(1)["change_probability"] >= 0.95)
    return [surface, starred]


def structure_rescans(shared: Path, labels: tuple[int, ...]) -> tuple[dict[str, float], list[float], list[str]]:
    """The record of one structure, its false alarms with each person left out of the estimate, and the verdicts."""
    by_person = [[rescan(shared, pair, label) for label in labels] for pair in RESCANS]
    results = [result for person in by_person for result in person]
    alarms = []
    for person in by_person:
        others = _estimate([result for result in results if result not in person])
        alarms += [_alarms(result, others) for result in person]
    record = {field: getattr(_estimate(results), field) for field in RECORDED}
    record["millilitres"] = round(float(np.median([result.shapes[0].millilitres for result in results])), 2)
    return record, np.mean(alarms, axis=0).tolist(), [result.verdict.level for result in results]


def rescans(shared: Path, _: Path) -> None:
    """Writes resources/rescans.json. Nothing has changed in these pairs, so every alarm is false."""
    by_structure = in_processes(structure_rescans, [(shared, labels) for labels in OASIS_DEEP.values()])
    records, alarms, verdicts = zip(*by_structure, strict=True)
    RECORD.write_text(json.dumps(dict(zip(OASIS_DEEP, records, strict=True)), indent=2) + "\n")
    rows = [
        [name, record["millilitres"], record["surface"], record["volume"], *rates, levels.count("good")]
        for name, record, rates, levels in zip(OASIS_DEEP, records, alarms, verdicts, strict=True)
    ]
    rows.append(["all", "", "", "", *np.mean(alarms, axis=0).tolist(), sum(row[-1] for row in rows)])
    headings = ["structure", "ml", "surface (mm)", "volume", "surface alarms", "any star", "good"]
    print_table("Rescans, eight of each structure", headings, rows)


def landmarks(shared: Path, week: int) -> np.ndarray:
    image = nib.load(shared / f"data/brain/fetal-spina-bifida-atlas/GA{week}_operated_landmarks.nii.gz")
    voxels = np.asanyarray(image.dataobj)
    return nib.affines.apply_affine(
        image.affine, [np.argwhere(voxels == label).mean(0) for label in np.unique(voxels)[1:]]
    )


def grown(shared: Path, label: int, weeks: tuple[int, ...]) -> Match:
    folder = shared / "data/brain/fetal-spina-bifida-atlas"
    shapes = [load(folder / f"GA{week}_operated_labels.nii.gz", label) for week in weeks]
    return warp_only(
        [replace(shape, time=(week - weeks[0]) * 7 / 365.25) for shape, week in zip(shapes, weeks, strict=True)]
    )


def affine_fit(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """(4, 3), by closest points in both directions from equal centres and spreads."""
    scale = np.sqrt(target.var(0).sum() / source.var(0).sum())
    matrix, lifted = (
        np.vstack([scale * np.eye(3), target.mean(0) - scale * source.mean(0)]),
        np.c_[source, np.ones(len(source))],
    )
    for _ in range(30):
        there, back = KDTree(target).query(lifted @ matrix)[1], KDTree(lifted @ matrix).query(target)[1]
        matrix = np.linalg.lstsq(np.vstack([lifted, lifted[back]]), np.vstack([target[there], target]))[0]
    return matrix


def growth(shared: Path, _: Path) -> None:
    """Each landmark of week 31 goes back to week 25 with the nearest structure."""
    early, late = landmarks(shared, WEEKS[0]), landmarks(shared, WEEKS[-1])
    for title, weeks in (("25 against 31 weeks", (WEEKS[0], WEEKS[-1])), ("as a series", WEEKS)):
        results, rows = (
            in_processes(carried, [(shared, label, weeks, late) for label in FETAL.values()]),
            range(len(late)),
        )
        nearest = np.argmin([result[0] for result in results], axis=0)
        ours, radii, affine = (
            np.array([results[structure][part][row] for row, structure in zip(rows, nearest, strict=True)])
            for part in (1, 2, 3)
        )
        errors = lengths(ours - early)
        print(f"{title}: error {errors.mean():.2f} mm {errors.round(1)}, within radius {np.mean(errors <= radii):.2f}")
        print(
            f"  affine fit {lengths(affine - early).mean():.2f} mm;",
            dict(zip(FETAL, (result[4] for result in results), strict=True)),
        )


def carried(shared: Path, label: int, weeks: tuple[int, ...], points: np.ndarray) -> tuple:
    result = grown(shared, label, weeks)
    first, last, mapping = result.shapes[0].surface, result.shapes[-1].surface, result.correspondence.to_reference[-1]
    gaps, rows = KDTree(last.vertices).query(points)
    # A landmark lies off the surface, so it goes by the affine map that fits the matches around it.
    lifted, ours = np.c_[last.vertices, np.ones(len(last.vertices))], []
    for point, gap in zip(points, gaps, strict=True):
        weights = np.exp(-0.5 * (lengths(last.vertices - point) / (gap + 3)) ** 2)[:, None]
        ours.append(np.r_[point, 1] @ np.linalg.lstsq(weights * lifted, weights * mapping.positions)[0])
    affine = np.c_[points, np.ones(len(points))] @ affine_fit(last.vertices[::3], first.vertices[::3])
    return gaps, np.array(ours), mapping.radius[rows], affine, result.verdict.level


if __name__ == "__main__":
    run_parts(__doc__, rescans, growth)
