"""Change between two scans: its noise on real rescans, how much of a planted change it sees, and what fools it.

`--only rescans` writes resources/scan_rescans.json. Run it again after a change to the registration or the labeller.
"""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from importlib.resources import files
from pathlib import Path

import nibabel as nib
import numpy as np
import planting
from common import FREESURFER_DEEP, RESCANS, print_table, run_parts

from homolog.core import Subject, label_scan
from homolog.core.analysis.change import between_scans
from homolog.core.analysis.change.repeatability import Repeatability, moderated
from homolog.core.analysis.measuring.flow_maps import flow_draws, flow_map
from homolog.core.analysis.measuring.maps import Parcellated
from homolog.core.analysis.measuring.measure import measure
from homolog.core.analysis.measuring.result import StructureResult
from homolog.core.anatomy.structure_names import EVERY_DEEP, KINDS
from homolog.core.anatomy.visit import Visit
from homolog.core.base.progress import Progress
from homolog.core.examples.simulation import swollen
from homolog.core.geometry.volume import Volume
from homolog.core.labelling.labeller import labelling_of

FREESURFER_STREAMS = "freesurfer", "freesurfer-long"
Planter = Callable[[Volume, np.ndarray], np.ndarray]


@cache
def visit(shared: Path, person: str) -> Visit:
    return label_scan(shared / f"data/scans/oasis/{person}.nii.gz")


def labelled(scan: Volume) -> Visit:
    return label_scan(nib.Nifti1Image(scan.voxels.astype(np.float32), scan.affine))


def results(*visits: Visit) -> dict[int, StructureResult]:
    measured = measure(Subject.of(visits), Progress())
    return {result.label: result for result in map(measured.volumes, EVERY_DEEP) if result.label and result.change}


def log_ratios(found: dict[int, StructureResult]) -> dict[int, float]:
    return {label: float(np.log(result.volumes[-1] / result.volumes[0])) for label, result in found.items()}


def floors(changes: np.ndarray, millilitres: dict[str, float]) -> dict[str, Repeatability]:
    """From log ratios (people, kinds, sides). Ventricles really vary, so they neither lend nor borrow a lower noise."""
    spreads = np.sqrt(np.mean(changes**2, axis=(0, 2))).tolist()
    noises = {
        kind: Repeatability(volume=spread, pairs=len(changes)) for kind, spread in zip(KINDS, spreads, strict=True)
    }
    grey = moderated({kind: noise for kind, noise in noises.items() if kind != "ventricle"}, millilitres)
    ventricle = Repeatability(volume=noises["ventricle"].volume, pairs=len(changes), borrowed=grey["thalamus"].borrowed)
    return {"ventricle": ventricle} | grey


def rescans(shared: Path, scratch: Path) -> None:
    figures, maps = [], []
    for people in RESCANS:
        visits = [visit(shared, person) for person in people]
        pair = between_scans.registered([one.reading for one in visits], may_grow=False, progress=Progress()).pair
        draws = flow_draws(pair, Progress())
        for label in (label for kind in KINDS for label in FREESURFER_DEEP[kind]):
            chosen = [(one.labelling, one.labelling.choose(label)) for one in visits]
            growth = pair.growth([labelling.shares_of(structures) for labelling, structures in chosen])
            # A label file has whole voxels.
            first, second = (labelling.volume.voxel_volume * labels[0].voxels / 1000 for labelling, labels in chosen)
            surface = flow_map(Parcellated(visits[1].shape(label)), pair, draws, spread=1, volume_noise=0)
            ratio = surface.values.std() / surface.deviations.astype(float).std()
            figures.append([growth.log_ratio, growth.misfit, first, np.log(second / first), ratio])
            maps.append((surface, visits[1].shape(label).surface))
    by_figure = np.reshape(np.transpose(figures), (-1, len(RESCANS), len(KINDS), 2))
    changes, misfits, volumes, of_labels, narrowness = by_figure
    millilitres = dict(zip(KINDS, np.median(volumes, axis=(0, 2)).tolist(), strict=True))
    noises = floors(changes, millilitres)
    label_noises = floors(of_labels, millilitres)
    spreads = np.sqrt(np.mean(narrowness**2, axis=(0, 2)))
    record = {
        kind: {
            "volume": round(noises[kind].volume, 4),
            "pairs": noises[kind].volume_freedom,
            "misfit": round(float(misfit), 3),
            "spread": round(float(spread), 2),
            "of_labels": round(label_noises[kind].volume, 4),
        }
        for kind, misfit, spread in zip(KINDS, misfits.mean((0, 2)), spreads, strict=True)
    }
    Path(str(files("homolog.resources") / "scan_rescans.json")).write_text(json.dumps(record, indent=2) + "\n")
    between_scans.rescans_record.cache_clear()
    covered, vertices_covered = [], []
    for person, own_changes in enumerate(changes):
        others = floors(np.delete(changes, person, 0), millilitres)
        covered.append(np.abs(own_changes) <= [[noise.volume_margin] for noise in others.values()])
        spreads = np.sqrt(np.mean(np.delete(narrowness, person, 0) ** 2, axis=(0, 2)))
        for place, (surface_map, surface) in enumerate(maps[16 * person : 16 * (person + 1)]):
            depth = others[KINDS[place // 2]].volume * surface.volume / surface.area
            deviations = np.hypot(spreads[place // 2] * surface_map.deviations.astype(float).std(0), depth)
            vertices_covered.append(np.mean(np.abs(surface_map.values) <= 2 * deviations))
    found = [results(*(visit(shared, person) for person in people)) for people in RESCANS]
    least = [[one[label].change.least_loss for one in found for label in FREESURFER_DEEP[kind]] for kind in KINDS]
    rows = {
        "RMS between the scans": 100 * np.sqrt(np.mean(changes**2, axis=(0, 2))),
        "RMS of the labeller's two volumes": 100 * np.sqrt(np.mean(of_labels**2, axis=(0, 2))),
        "Floor of the noise": [100 * noise.volume for noise in noises.values()],
        "Least loss that is a finding": np.median(least, axis=1),
    }
    print_table("Rescans, in %", ["", *KINDS], [[name, *(f"{x:.1f}" for x in row)] for name, row in rows.items()])
    print(f"With each person left out, {np.sum(covered)} of {np.size(covered)} limits cover no change.")
    print(f"So do twice the posterior's SD at {np.mean(vertices_covered):.1%} of the vertices.")


def evenly(factors: dict[int, float], scan: Volume, labels: np.ndarray) -> np.ndarray:
    return swollen(scan, sum(np.log(factor) * (labels == label) for label, factor in factors.items()))


def in_front(chosen: list[int], scan: Volume, labels: np.ndarray) -> np.ndarray:
    """The front third of each loses 30%."""
    forward = scan.to_world(np.moveaxis(np.indices(labels.shape), 0, -1))[..., 1]
    parts = ((labels == label) & (forward > np.quantile(forward[labels == label], 2 / 3)) for label in chosen)
    return swollen(scan, np.log(0.7) * sum(parts))


def plantings() -> Iterator[tuple[str, list[int], Planter]]:
    yield "Hippocampus, 1% and 3%", [17, 53], partial(evenly, {17: 0.99, 53: 0.97})
    yield "Hippocampus, 10% and 30%", [17, 53], partial(evenly, {17: 0.9, 53: 0.7})
    others = [10, 50, 12, 52, 18, 58]
    yield "Thalamus to amygdala, 10%", others, partial(evenly, dict.fromkeys(others, 0.9))
    yield "A ventricle doubles", [4], partial(evenly, {4: 2.0})
    yield "The front of a hippocampus", [17], partial(in_front, [17])
    yield "The front of a thalamus, caudate, putamen", [10, 50, 12], partial(in_front, [10, 50, 12])
    yield "Its border drawn inward", [17], lambda scan, labels: planting.drawn_inward(labels == 17, 0.25)


def planted(shared: Path, scratch: Path) -> None:
    """Into the rescan of two people, which is then labelled anew. What the real rescan gave is taken off."""
    rows = []
    for name, chosen, planter in plantings():
        seen, leaks = [], []
        for first, second in ([visit(shared, person) for person in people] for people in RESCANS[::2]):
            labels = labelling_of(second.reading, second.scan).volume.voxels
            later, true = planting.displaced(second.scan, labels, planter(second.scan, labels))
            before, after = (log_ratios(results(first, last)) for last in (second, labelled(later)))
            seen.append([(after[label] - before[label]) / true[label] for label in chosen])
            leaks += [abs(after[label] - before[label] - true[label]) for label in after if label not in chosen]
        rows.append([name, ", ".join(f"{share:.2f}" for share in np.mean(seen, axis=0)), f"{100 * max(leaks):.1f}"])
    print_table("Planted change", ["", "share seen", "largest error elsewhere (%)"], rows)


def faults(shared: Path, scratch: Path) -> None:
    """On the rescan of two people, and on a whole head against a noisier copy of itself."""
    rng = np.random.default_rng(0)
    pairs = [[visit(shared, person) for person in people] for people in RESCANS[1::2]]
    pairs.append([label_scan(shared / "data/scans/clinical/philips-mprage")] * 2)
    rows = []
    for fault in (planting.drifted, planting.resequenced, planting.shaken, planting.enhanced, planting.sliced):
        found = [results(first, labelled(fault(planting.noisier(second.scan, rng), rng))) for first, second in pairs]
        changes = [result.change for one in found for result in one.values()]
        hippocampi = [one[label].change for one in found for label in (17, 53) if label in one]
        rows.append(
            [
                fault.__name__,
                f"{sum(change.significant for change in changes)} of {len(changes)}",
                sum(change.percent.excludes_zero for change in changes),
                " ".join(f"{change.percent.value:+.1f}" for change in hippocampi),
                " ".join(f"{change.least_loss or np.nan:.0f}" for change in hippocampi[::2]),
            ]
        )
    print_table("Faults", ["", "findings", "outside limits", "hippocampi (%)", "least loss (%)"], rows)


def published(shared: Path, scratch: Path) -> None:
    """The noise of FreeSurfer's streams, against the 67 people of volumes.csv who came twice, a year apart."""
    import pandas as pd

    table = pd.read_csv(shared / "data/scans/volumes.csv").query("source == 'NIMH-CZ'").sort_values("age")
    rows = []
    for kind in KINDS[1:]:
        logs = np.log(table[[f"left_{kind}", f"right_{kind}"]]).groupby(table["person"]).diff().dropna().to_numpy()
        noises = [Repeatability().for_method(method).of_structure(kind, None) for method in FREESURFER_STREAMS]
        outside = [f"{noise.volume:.1%} ({np.mean(np.abs(logs) > noise.volume_margin):.0%})" for noise in noises]
        rows.append([kind, f"{np.sqrt(np.mean(logs**2)):.1%}", *outside])
    print_table("Noise (share outside its 95% limits)", ["", "RMS", *FREESURFER_STREAMS], rows)


def syn(shared: Path, scratch: Path) -> None:
    """ANTs SyN with local correlation on the same crops, and the mean Jacobian over the same labels."""
    import ants

    changes, seconds = [], []
    for people in RESCANS:
        visits = [visit(shared, person) for person in people]
        readings = [one.reading for one in visits]
        for name, reading in zip("ab", readings, strict=True):
            nib.save(
                nib.Nifti1Image(reading.crop.voxels.astype(np.float32), reading.crop.affine), scratch / f"{name}.nii"
            )
        fixed, moving = (ants.image_read(str(scratch / f"{name}.nii")) for name in "ab")
        started = time.process_time()
        between_scans.registered(readings, may_grow=False, progress=Progress())
        ours = time.process_time()
        rigid = ants.registration(fixed, moving, "Rigid")["fwdtransforms"]
        warp = ants.registration(fixed, moving, "SyNOnly", rigid, syn_metric="CC", syn_sampling=2)["fwdtransforms"][0]
        jacobians = ants.create_jacobian_determinant_image(fixed, warp).numpy()
        seconds.append([ours - started, time.process_time() - ours])
        labels = labelling_of(readings[0], readings[0].crop).volume.voxels
        changes.append(
            [[np.log(jacobians[labels == label].mean()) for label in FREESURFER_DEEP[kind]] for kind in KINDS]
        )
    spreads = 100 * np.sqrt(np.mean(np.square(changes), axis=(0, 2)))
    print_table("SyN on rescans, in %", ["", *KINDS], [["RMS", *(f"{spread:.1f}" for spread in spreads)]])
    print("Seconds of one core for a pair: ours {:.1f}, SyN's {:.1f}".format(*np.median(seconds, axis=0)))


if __name__ == "__main__":
    run_parts(__doc__, rescans, planted, faults, published, syn)
