"""Whether verdicts and radii hold on real shapes that the scoreboard does not use."""

from __future__ import annotations

from collections import Counter
from itertools import pairwise
from pathlib import Path

import nibabel as nib
import numpy as np
from common import FREESURFER, OASIS, in_processes, oasis_people, run_parts, warp_only
from scipy.spatial import KDTree
from scipy.stats import norm

from homolog.core import load
from homolog.core.geometry.surface import lengths
from homolog.core.reading.load import VolumeFile


def collections(shared: Path) -> list[tuple[list[Path], dict[str, int]]]:
    folders = (sorted(shared.glob(f"data/brain/{name}/*.nii.gz")) for name in ("synthseg-labels", "freesurfer-aseg"))
    return [(oasis_people(shared), OASIS), *((files, FREESURFER) for files in folders)]


def pair_verdicts(first: Path, second: Path, labels: dict[str, int], everything: bool) -> dict[str, str]:
    volumes = VolumeFile.open(first), VolumeFile.open(second)
    cases = [("hippocampus", "hippocampus"), ("hippocampus", "thalamus")]
    cases += [(name, name) for name in labels if everything and name != "hippocampus"]
    found = {}
    for names in cases:
        shapes = [
            volume.shape(volume.choose(labels[name], None, None)) for volume, name in zip(volumes, names, strict=True)
        ]
        found[" against ".join(names)] = warp_only(shapes).verdict.level
    return found


def verdicts(shared: Path, _: Path) -> None:
    """Each person is in one pair."""
    pairs = [(*pair, labels) for files, labels in collections(shared) for pair in list(pairwise(files))[::2]]
    found = in_processes(pair_verdicts, [(*pair, number % 2 == 0) for number, pair in enumerate(pairs)])
    for case in found[0]:
        print(f"{case}: {dict(Counter(own[case] for own in found if case in own))}")


def group_agreement(files: list[Path], label: int) -> list[float]:
    shapes = [load(file, label) for file in files]
    forward, backward = warp_only(shapes).warp, warp_only(shapes[::-1]).warp
    direct = forward.between(0, 2)
    cycle = lengths(
        shapes[1].surface.interpolate(forward.between(1, 2).positions, forward.between(0, 1).points) - direct.positions
    )
    swapped = lengths(backward.between(2, 0).positions - direct.positions)
    return [
        cycle.mean(),
        np.mean(cycle <= direct.radius),
        swapped.mean(),
        np.mean(swapped <= direct.radius),
        direct.radius.mean(),
    ]


def groups(shared: Path, _: Path) -> None:
    people = oasis_people(shared)
    found = in_processes(
        group_agreement, [(people[3 * n : 3 * n + 3], label) for n, label in enumerate(OASIS.values())]
    )
    text = "round a cycle {:.2f} mm, {:.3f} within radius; other reference {:.2f} mm, {:.3f} within; radius {:.2f} mm"
    print(text.format(*np.mean(found, axis=0)))


def border_coverage(first: Path, second: Path) -> tuple[float, float]:
    """The labelled border between a hippocampus' head and body should land on the other's."""
    shapes, borders = [load(file, "all") for file in (first, second)], []
    for shape, file in zip(shapes, (first, second), strict=True):
        voxels, edges = shape.mask.voxels, shape.surface.edge_use.tocoo()
        closest = KDTree(nib.affines.apply_affine(shape.mask.affine, voxels)).query(shape.surface.vertices)[1]
        parts = np.asanyarray(nib.load(file).dataobj)[tuple(voxels[closest].T)]
        crossing = parts[edges.row] != parts[edges.col]
        borders.append((edges.row[crossing], edges.col[crossing]))
    mapping = warp_only(shapes).warp.to_reference[1]
    ring, landed = (
        shapes[0].surface.vertices[np.array(borders[0])].mean(0),
        mapping.positions[np.array(borders[1])].mean(0),
    )
    errors = KDTree(ring).query(landed)[0]
    # Only the error across the border shows, so it is held against the 90% interval of one axis.
    return errors.mean(), np.mean(errors <= mapping.radius[borders[1][0]] * norm.ppf(0.95) / np.sqrt(2 * np.log(10)))


def borders(shared: Path, _: Path) -> None:
    files = sorted(shared.glob("data/brain/msd-hippocampus/labels/*.nii.gz"))[40:80]
    found = in_processes(border_coverage, zip(files[::2], files[1::2], strict=True))
    print("head-body border between people: error {:.2f} mm, covered {:.2f}".format(*np.mean(found, axis=0)))


if __name__ == "__main__":
    run_parts(__doc__, verdicts, groups, borders)
