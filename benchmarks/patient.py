"""One patient's whole brain: false findings in rescans and in healthy people, what is found, and the time it takes."""

from __future__ import annotations

import resource
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from common import RESCANS, cpd_seconds, hoa, in_processes, oasis, print_table, run_parts, seconds

from homolog.core import examine_patient, load_subject, study_cohort
from homolog.core.analysis.change.repeatability import Repeatability
from homolog.core.analysis.patient.rescans import pooled, rescans_of
from homolog.core.analysis.patient.run import examine
from homolog.core.analysis.patient.volumes import volume_change
from homolog.core.anatomy.deep import KINDS, Deep
from homolog.core.progress import Progress

CONTROLS = 24
NORMED = ("hippocampus", "putamen")


def _left_out(shared: Path, pair: tuple[str, str], noise: Repeatability) -> list[int]:
    patient = examine_patient([oasis(shared, scan) for scan in pair], repeatability=noise, progress=Progress(threads=1))
    intervals = [own.change.percent for own in patient.structures]
    outside = sum(not own.low < 0 < own.high for own in intervals)
    return [sum(bool(own.changed) for own in patient.structures), outside]


def _rescans(shared: Path, pair: tuple[str, str]) -> dict:
    return rescans_of(*load_subject([oasis(shared, scan) for scan in pair]).visits, Progress(threads=1))


def rescans(shared: Path, _: Path) -> None:
    """Each person against the noise of the other three, so that no rescan is judged by itself."""
    people = in_processes(_rescans, [(shared, pair) for pair in RESCANS])
    noises = [pooled([other for other in people if other is not own]) for own in people]
    found = in_processes(_left_out, [(shared, *own) for own in zip(RESCANS, noises, strict=True)])
    rows = [[pair[0], *own] for pair, own in zip(RESCANS, found, strict=True)]
    print_table("Rescans, each left out", ["Person", "Findings", "Of 16 intervals, those that miss 0"], rows)


def limits(_: Path, __: Path) -> None:
    """The least loss and gain of a usual volume that is a finding under the default noise."""
    rows = []
    for kind in KINDS:
        noise = Repeatability().of_structure(Deep(kind, "left").name, None)
        logs = np.arange(0.01, 1.5, 0.005)
        least = next(own for own in logs if volume_change(np.exp([0, own]), (), noise, 32).p < 0.05)
        rows.append([kind, f"{noise.volume:.1%}", f"{np.expm1(-least):+.0%}", f"{np.expm1(least):+.0%}"])
    print_table("The least change that is a finding", ["", "Noise", "Loss", "Gain"], rows)


def _volumes_only(file: Path, scheme: Path | None, norms: object = None) -> object:
    return next(examine(load_subject([file], scheme=scheme), Repeatability(), norms, {}, Progress(threads=1)))


def _marked(file: Path, scheme: Path | None) -> list[str]:
    return [f"{file.name}: {own.deep.name}" for own in _volumes_only(file, scheme).findings]


def sides(shared: Path, _: Path) -> None:
    """Asymmetries that are marked in people who have no known lesion."""
    files, scheme = hoa(shared)
    others = [*shared.glob("data/brain/oasis-manual-labels/labels/*"), *shared.glob("data/brain/freesurfer-aseg/*.gz")]
    found = in_processes(_marked, [(file, scheme) for file in files] + [(file, None) for file in others])
    print(f"{sum(map(bool, found))} of {len(found)} scans have a marked asymmetry: {[own for own in found if own]}")


def _scored(file: Path, scheme: Path, norms: object) -> list[list[float]]:
    visit = load_subject([file], scheme=scheme).visits[0]
    # The other structures' maps would only take time.
    names = {label: name for label, name in visit.names.items() if any(kind in name.lower() for kind in NORMED)}
    subject = replace(load_subject([file], scheme=scheme), visits=(replace(visit, names=names),))
    patient = examine_patient(subject, norms=norms, progress=Progress(threads=1))
    standings = [own.standing for own in patient.structures if own.standing]
    return [[own.centile, own.volume_p, own.asymmetry_p, own.shape_p or 1] for own in standings]


def norms(shared: Path, folder: Path) -> None:
    """Healthy people who are not in the norms. One in 20 may have a finding, and one volume in 10 a far centile."""
    files, scheme = hoa(shared)
    table = pd.DataFrame({"id": [file.name for file in files[:CONTROLS]], "file": files[:CONTROLS]})
    saved = study_cohort(table, structures=NORMED, scheme=scheme, cache=folder)
    figures = np.array(in_processes(_scored, [(file, scheme, saved) for file in files[CONTROLS:]]))
    alarms = (figures[..., 1:] < 0.05).any(1)
    print(
        f"{alarms.any(1).sum()} of {len(figures)} have a finding: by volume, side and shape {alarms.sum(0).tolist()}."
    )
    print(f"{np.mean(np.abs(figures[..., 0] - 50) > 45):.1%} of the volumes lie outside the centiles 5 to 95.")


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
    run_parts(__doc__, rescans, limits, sides, norms, speed)
