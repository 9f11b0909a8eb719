"""How often healthy people fall outside norms, by each test and each number of controls.

Each of the three tests has a third of the 5% of false findings in a brain: 1.7%.
"""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pandas as pd
from common import hoa, oasis_people, print_table, run_parts

from homolog.core import study_cohort
from homolog.core.analysis.change.volumes import LEVEL
from homolog.core.analysis.patient.norms import FEWEST_PEOPLE, TESTS_PER_STRUCTURE, shape_p, shortfall_p, volume_p
from homolog.core.analysis.study.structure import StructureCohort
from homolog.core.anatomy.structure_names import EVERY_DEEP, KINDS
from homolog.core.stats.norms import Prediction, held_out_residuals

CONTROLS = FEWEST_PEOPLE, 10, 16, 24, 48
SHARE = LEVEL / TESTS_PER_STRUCTURE
SMALLEST_SITE = 60
# People who are scored against each set of controls, and sets for each site.
SCORED = 12
SETS = 20
SURFACE_DRAWS = 1000


def _summary(levels: list[float]) -> str:
    """The mean over sets of controls of the share of healthy people that they flag."""
    return f"{np.mean(levels):.1%}" if levels else ""


def _predictions(controls: np.ndarray) -> list[Prediction]:
    return [Prediction.of(np.ones((len(controls), 1)), column, np.ones(1)) for column in controls.T]


def volumes(shared: Path, _: Path) -> None:
    """All 16 structures, with controls and patients from one site, as published and with no quality control."""
    table = pd.read_csv(shared / "data/scans/volumes.csv").drop_duplicates(["source", "person"])
    columns = [f"{name.side}_{name.kind}" for name in EVERY_DEEP]
    table = table[(table[columns] > 0).all(axis=1)]
    sites = [np.log(site[columns].to_numpy()) for _, site in table.groupby(["source", "site"])]
    sites = [site for site in sites if len(site) >= SMALLEST_SITE]
    twins = [EVERY_DEEP.index(name.twin) for name in EVERY_DEEP]
    rng = np.random.default_rng(1)
    rows = []
    for title, test in (("Volume", volume_p), ("Against the other side", shortfall_p)):
        rows.append([title])
        for count in CONTROLS:
            levels = []
            for site in sites * SETS:
                logs = rng.permutation(site if test is volume_p else site - site[:, twins])
                predictions = _predictions(logs[:count])
                least = [min(map(test, predictions, person)) for person in logs[count : count + SCORED]]
                levels.append(np.mean(np.array(least) * len(columns) < SHARE))
            rows[-1].append(_summary(levels))
    title = f"{sum(map(len, sites))} people at {len(sites)} sites: the share that is flagged"
    print_table(title, ["Controls", *map(str, CONTROLS)], rows)


def _shape_p(cohort: StructureCohort, heights: np.ndarray, controls: list[str], person: str) -> float:
    sound = {name: row for row, name in enumerate(cohort.ids) if cohort.verdicts[row].level != "unreliable"}
    if person not in sound:
        return 1.0
    rows = [sound[name] for name in (*controls, person) if name in sound]
    z = held_out_residuals(np.ones((len(rows), 1)), heights[rows])[1]
    return shape_p(z**2 @ cohort.space.mean.vertex_areas)


def surfaces(shared: Path, folder: Path) -> None:
    """The eight right structures, with controls and patients drawn from one collection, and not adjusted for age."""
    collections = {
        "HOA": hoa(shared),
        "OASIS, aged 18 to 90": (oasis_people(shared), None),
        "SynthSeg's heads": (sorted(shared.glob("data/scans/training/head_*")), None),
    }
    rng = np.random.default_rng(1)
    rows = []
    for title, (files, scheme) in collections.items():
        table = pd.DataFrame({"id": [file.name for file in files], "file": files})
        study = study_cohort(table, structures=[f"right {kind}" for kind in KINDS], scheme=scheme, cache=folder)
        cohorts = study.structures
        heights = [cohort.space.normal_displacements(cohort.displacements) for cohort in cohorts]
        rows.append([f"{title}: {len(files)} people"])
        for count in CONTROLS:
            flagged = []
            for _ in range(SURFACE_DRAWS if count < len(files) else 0):
                person, *controls = rng.permutation(table.id)[: count + 1]
                least = min(_shape_p(*structure, controls, person) for structure in zip(cohorts, heights, strict=True))
                flagged.append(float(least * len(cohorts) < SHARE))
            rows[-1].append(_summary(flagged))
    print_table("Flagged by the surface", ["Controls", *map(str, CONTROLS)], rows)


if __name__ == "__main__":
    run_parts(__doc__, volumes, surfaces)
