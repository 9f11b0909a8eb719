"""The default model's regions: whether they are the same in everyone, whether its chains mix, and what they find."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import nibabel as nib
import numpy as np
from common import OASIS, in_processes, oasis_people, print_table, run_parts
from scipy.spatial import KDTree

from homolog.core import load, match
from homolog.core.anatomy.layout import EXTRA_PART, lay_out
from homolog.core.base.progress import Progress
from homolog.core.clustering.diagnostics import r_hat
from homolog.core.geometry.surface import Surface

PEOPLE = 10


def one_pair(shared: Path, name: str, first: int) -> dict[str, object]:
    """One person as the reference of the next."""
    files = oasis_people(shared)[:PEOPLE]
    shapes = [load(files[person % PEOPLE], OASIS[name]) for person in (first, first + 1)]
    result = match(shapes, progress=Progress(threads=1))
    latent = np.array([[sample.latent for sample in chain.kept] for chain in result.clustering.chains])
    coordinates = latent.reshape(*latent.shape[:2], -1)[..., ::12]
    return {
        "names": [np.array([*map(result.region_name, region_map.regions.tolist())]) for region_map in result.regions],
        "parts": [np.array(result.clustering.key.parts)[region_map.regions - 1] for region_map in result.regions],
        "areas": shapes[1].surface.vertex_areas,
        "probability": result.regions[1].probability,
        "r_hat": np.nanmax([value for value, _ in result.diagnostics().values()]),
        "points": np.mean([r_hat(trace) < 1.1 for trace in np.moveaxis(coordinates, -1, 0)]),
        "warm_up": result.clustering.warm_up,
    }


def references(shared: Path, _: Path) -> None:
    """Each person's regions as the reference, against those that they get as the other shape of the one before."""
    rows = []
    for name in ("hippocampus", "thalamus", "ventricle"):
        runs = in_processes(one_pair, [(shared, name, first) for first in range(PEOPLE)])
        pairs = list(zip(runs, runs[1:] + runs[:1], strict=True))
        kept = {
            level: [np.average(run[level][1] == following[level][0], weights=run["areas"]) for run, following in pairs]
            for level in ("names", "parts")
        }
        sets = [frozenset(region for region in run["names"][0] if not region.startswith(EXTRA_PART)) for run in runs]
        rows.append(
            [
                name,
                f"{len(sets[0])}, in {sets.count(sets[0])} of {PEOPLE}",
                f"{np.mean(kept['names']):.0%} (least {min(kept['names']):.0%})",
                f"{np.mean(kept['parts']):.0%}",
                f"{np.mean([np.average(run['probability'], weights=run['areas']) for run in runs]):.0%}",
                f"{sum(run['r_hat'] < 1.1 for run in runs)} of {PEOPLE}",
                f"{np.mean([run['points'] for run in runs]):.0%}",
                f"{np.median([run['warm_up'] for run in runs]):.0f}",
            ]
        )
    headings = ["Names", "Same name", "Same part", "Probability", "R-hat < 1.1", "Latent R-hat < 1.1", "Warm-up"]
    print_table("Ten people, each once the reference", ["", *headings], rows)


def head_border(shared: Path, _: Path) -> None:
    """The rule's two constants were set on every other file, from the first. The rest are held out."""
    rows = []
    files = sorted(shared.glob("data/brain/msd-hippocampus/labels/*.nii.gz"))
    for title, paths in (("set on", files[::2]), ("held out", files[1::2])):
        gaps, same, volumes = [], [], []
        for path in paths:
            # The crops have no side, on which the head's border does not depend.
            shape = replace(load(path, "all"), structure="hippocampus", space="RAS")
            layout = lay_out(shape)
            labels = np.asanyarray(nib.load(path).dataobj)[tuple(shape.mask.voxels.T)]
            places = nib.affines.apply_affine(shape.mask.affine, shape.mask.voxels)
            closest = KDTree(shape.surface.vertices).query(places)[1]
            in_head = np.array(layout.key.parts)[layout.regions[closest]] == "head"
            behind = -places[:, 1] + np.random.default_rng(0).uniform(-0.5, 0.5, len(places))
            gaps.append(np.quantile(behind, in_head.mean()) - np.quantile(behind, np.mean(labels == 1)))
            same.append(2 * np.sum(in_head & (labels == 1)) / (in_head.sum() + np.sum(labels == 1)))
            volumes.append(100 * (in_head.sum() / np.sum(labels == 1) - 1))
        border = f"{np.mean(gaps):+.1f} ± {np.std(gaps):.1f}"
        rows.append(
            [f"{len(paths)} {title}", border, float(np.mean(same)), f"{np.mean(volumes):+.0f} ± {np.std(volumes):.0f}"]
        )
    print_table("The head against the Decathlon's", ["", "Border (mm behind)", "Dice", "Volume (%)"], rows)


def one_dent(shared: Path, name: str, number: int) -> tuple[bool, bool]:
    """Whether a dent of 2 mm at a random place lies in the first of the ranked regions, and in the first three."""
    shape = load(oasis_people(shared)[number], OASIS[name])
    surface = shape.surface
    vertex = np.random.default_rng(number).integers(len(surface.vertices))
    normals = surface.smooth(surface.vertex_normals, 10)
    depths = (
        2
        * np.exp(-((surface.vertices - surface.vertices[vertex]) ** 2).sum(1) / 32)
        * (normals @ normals[vertex]).clip(0)
    )
    dented = replace(shape, surface=Surface(surface.vertices - depths[:, None] * normals, surface.faces), mask=None)
    result = match([shape, dented], samples=10, progress=Progress(threads=1))
    rank = list(result.region_differences).index(result.regions[0].regions[vertex])
    return rank == 0, rank < 3


def differences(shared: Path, _: Path) -> None:
    jobs = [(shared, name, number) for number, name in enumerate(["hippocampus", "thalamus", "putamen"] * 4)]
    first, among = np.sum(in_processes(one_dent, jobs), axis=0)
    print(f"A dent's centre is in the first region in {first} of {len(jobs)}, and in the first three in {among}.")
    folder = shared / "data/brain/fetal-spina-bifida-atlas"
    for name, label in (("ventricles", 2), ("cerebellum", 3)):
        result = match([load(folder / f"GA{week}_operated_labels.nii.gz", label) for week in (25, 31)])
        ranked = [f"{result.region_name(region)} ({size:.1f} mm)" for region, size in result.region_differences.items()]
        print(f"Fetal {name}, weeks 25 and 31, {result.verdict.level}: {'; '.join(ranked[:3])}; last {ranked[-1]}")


if __name__ == "__main__":
    run_parts(__doc__, references, head_border, differences)
