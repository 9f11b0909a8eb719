"""One patient's whole brain: false findings in rescans and in healthy people, what is found, and the time it takes."""

from __future__ import annotations

import resource
from pathlib import Path

import nibabel as nib
import numpy as np
from common import RESCANS, cpd_seconds, hoa, in_processes, oasis, print_table, run_parts, seconds
from scipy.ndimage import distance_transform_edt

from homolog.core import examine_patient, load_subject
from homolog.core.analysis.change.repeatability import Repeatability
from homolog.core.analysis.change.volumes import noise_of_both_sides, volume_change
from homolog.core.analysis.measuring.measure import LEVEL_SHARES
from homolog.core.analysis.measuring.rescans import pooled, rescans_of
from homolog.core.analysis.patient.run import examine
from homolog.core.anatomy.structure_names import KINDS, StructureName
from homolog.core.base.progress import Progress


def _left_out(shared: Path, pair: tuple[str, str], noise: Repeatability) -> list[int]:
    patient = examine_patient([oasis(shared, scan) for scan in pair], repeatability=noise, progress=Progress(threads=1))
    intervals = [structure.change.percent for structure in patient.structures]
    outside = sum(not interval.low < 0 < interval.high for interval in intervals)
    findings = sum(bool(structure.changed or structure.changed_with_twin) for structure in patient.structures)
    return [findings, outside, len(patient.possible_changes)]


def _rescans(shared: Path, pair: tuple[str, str]) -> dict:
    return rescans_of(*load_subject([oasis(shared, scan) for scan in pair]).visits, Progress(threads=1))


def rescans(shared: Path, _: Path) -> None:
    """Each person against the noise of the other three, so that no rescan is judged by itself."""
    people = in_processes(_rescans, [(shared, pair) for pair in RESCANS])
    noises = [pooled([other for other in people if other is not person]) for person in people]
    tallies = in_processes(_left_out, [(shared, *task) for task in zip(RESCANS, noises, strict=True)])
    rows = [[pair[0], *counts] for pair, counts in zip(RESCANS, tallies, strict=True)]
    print_table(
        "Rescans, each left out", ["Person", "Findings", "Of 16 intervals, those that miss 0", "Possible"], rows
    )


def limits(_: Path, __: Path) -> None:
    """The least loss and gain of a usual volume that is a finding under the default noise."""
    rows = []
    for kind in KINDS:
        noise = Repeatability().of_structure(StructureName(kind, "left").text, None)
        alone = volume_change(np.ones(2), (), noise, 16 / LEVEL_SHARES["volume"])
        of_sum = noise_of_both_sides([noise, noise], [1, 1], kind)
        both = volume_change(np.ones(2), (), of_sum, 8 / LEVEL_SHARES["both sides"])
        losses = (
            -alone.percent.low,
            alone.least_loss,
            both.least_loss,
            100 * alone.least_loss / (100 - alone.least_loss),
        )
        rows.append([kind, f"{noise.volume:.1%}", *(f"{loss:.0f}%" for loss in losses)])
    print_table("The least change", ["", "Noise", "Possible loss", "Loss", "Loss on both sides", "Gain"], rows)


def _volumes_only(file: Path, scheme: Path | None, norms: object = None) -> object:
    return next(examine(load_subject([file], scheme=scheme), Repeatability(), norms, {}, Progress(threads=1)))


def _marked(file: Path, scheme: Path | None) -> list[str]:
    return [f"{file.name}: {structure.name.text}" for structure in _volumes_only(file, scheme).findings]


def sides(shared: Path, _: Path) -> None:
    """Asymmetries that are marked in people who have no known lesion."""
    files, scheme = hoa(shared)
    others = [*shared.glob("data/brain/oasis-manual-labels/labels/*"), *shared.glob("data/brain/freesurfer-aseg/*.gz")]
    marked = in_processes(_marked, [(file, scheme) for file in files] + [(file, None) for file in others])
    asymmetric = [names for names in marked if names]
    print(f"{len(asymmetric)} of {len(marked)} scans have a marked asymmetry: {asymmetric}")


def diffuse(shared: Path, _: Path) -> None:
    """A loss of 35% in a real rescan, planted evenly or at one end of the structure. Only the first is diffuse."""
    rows = []
    for shape in ("even", "focal"):
        verdicts = np.concatenate(in_processes(_called_diffuse, [(shared, pair, shape) for pair in RESCANS]))
        rows.append([shape, f"{verdicts.sum()} of {len(verdicts)}"])
    print_table("Planted losses", ["Planted", "Called diffuse"], rows)


def _called_diffuse(shared: Path, pair: tuple[str, str], shape: str) -> list[bool]:
    first, rescan = (nib.load(oasis(shared, scan)) for scan in pair)
    voxels = np.array(rescan.dataobj)
    planted = {"left hippocampus": 48, "right putamen": 57, "left thalamus": 60, "right caudate": 36}
    for label in planted.values():
        places = np.argwhere(voxels == label)
        box = tuple(map(slice, places.min(0) - 1, places.max(0) + 2))
        depths = distance_transform_edt(voxels[box] == label)[voxels[box] == label]
        depths = depths + np.random.default_rng(0).uniform(0, 0.3, len(depths))
        if shape == "focal":
            forward = places @ rescan.affine[1, :3]
            depths = depths / np.exp(4 * (forward - forward.max()) / np.ptp(forward))
        voxels[tuple(places[depths < np.quantile(depths, 0.35)].T)] = 0
    patient = examine_patient([first, nib.Nifti1Image(voxels, rescan.affine)], progress=Progress(threads=1))
    return [not patient[name].lacks and patient[name].change_map.is_diffuse(-1) for name in planted]


def speed(shared: Path, folder: Path) -> None:
    """Two visits of 16 structures against one pair of the CPD peer, both as whole commands."""
    files = [oasis(shared, scan) for scan in RESCANS[1]]
    peers = []
    ours = []
    for turn in range(2):
        peers.append(cpd_seconds(shared))
        ours.append(seconds("-m", "homolog.app.cli", "patient", *files, "--export", folder / str(turn)))
    gigabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
    print(f"{min(ours):.1f} s against {min(peers):.1f} s: × {min(ours) / min(peers):.1f}, in {gigabytes:.2f} GB.")


if __name__ == "__main__":
    run_parts(__doc__, rescans, limits, sides, diffuse, speed)
