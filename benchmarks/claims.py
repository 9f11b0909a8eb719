"""The README's claims, checked on the shipped sample alone. It fails if one is missed.

The sample has no second real scan and no one's landmarks, so every truth here is planted. That is easier than real
people are: docs/benchmarks.md has those.
"""

from __future__ import annotations

import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from homolog.core import Shape, Subject, examine_patient, register, sample
from homolog.core.analysis.study.run import run_study
from homolog.core.anatomy.visit import Visit
from homolog.core.base.progress import Progress
from homolog.core.examples import cases
from homolog.core.examples.simulation import Specimen, wasted
from homolog.core.geometry.simplify import decimated
from homolog.core.geometry.surface import lengths
from homolog.core.geometry.volume import Volume
from homolog.core.io.sample import STRUCTURES, head
from homolog.core.labelling.load import labelled
from homolog.core.stats.design import Variable, Variables
from homolog.core.stats.effects import LEVEL
from homolog.core.stats.inference import Observed, find_effects
from homolog.core.stats.resampling import Resamples

LOSS = 0.05
SPLITS = 400


class Claim(NamedTuple):
    what: str
    value: float
    low: float = -np.inf
    high: float = np.inf

    @property
    def holds(self) -> bool:
        return self.low <= self.value <= self.high


def matches(rng: np.random.Generator) -> Iterator[Claim]:
    """Each of the sample's shapes against a copy that is bent, turned and meshed anew."""
    errors = []
    covered = []
    for shape in (shape for structure in STRUCTURES for shape in sample(structure)):
        vertices = shape.surface.vertices
        waves = np.cos(vertices @ rng.normal(size=(3, 8)) / 20 + rng.uniform(0, 7, 8)) @ rng.normal(0, 0.6, (8, 3))
        truth = Rotation.random(rng=rng).apply(vertices + waves)
        copy = decimated(shape.surface.with_vertices(truth), len(vertices) * 2 // 3)
        found = register([Shape("original", shape.surface), Shape("copy", copy)]).between(0, 1)
        gaps = lengths(found.positions - truth)
        errors.append(gaps.mean())
        covered.append(np.mean(gaps <= found.radius))
    yield Claim("Error of the matches on deformed copies (mm)", float(np.mean(errors)), high=0.8)
    yield Claim("True counterparts within the 90% radius (%)", 100 * float(np.mean(covered)), low=85)


def _visit(scan: Volume, name: str) -> Visit:
    return labelled(Visit.of_scan(name, replace(scan, name=name)), Progress())


def change(rng: np.random.Generator) -> Iterator[Claim]:
    """The sample's T1 against itself with new noise, as it is and with a hippocampus that has shrunk."""
    scan = head()
    first = _visit(scan, "first")
    specimen = Specimen(first.labelling.volume, cases.FREESURFER_HIPPOCAMPUS)
    for loss in (0.0, LOSS):
        later = wasted(scan, specimen, np.full(specimen.depth.shape, -np.log1p(-loss)), rng)
        started = time.perf_counter()
        second = _visit(later, "second")
        seconds = time.perf_counter() - started
        patient = examine_patient(Subject.of([first, second], ["2024-01-01", "2025-01-01"]))
        changed = [structure.name.text for structure in patient.structures if structure.changed]
        if not loss:
            yield Claim("Seconds to label a head", seconds)
            yield Claim("Findings of change where there is none", len(changed), high=0)
            continue
        hippocampus = patient["left hippocampus"].change
        yield Claim(f"Measured change of a hippocampus that lost {LOSS:.0%} (%)", hippocampus.percent.value, -6, -4)
        yield Claim("It is the one finding of change (1 is yes)", changed == ["left hippocampus"], low=1)


def study(rng: np.random.Generator) -> Iterator[Claim]:
    """The example's two groups, of which one has a dent. Chance then splits them without regard to it."""
    with tempfile.TemporaryDirectory() as folder:
        work = cases.study(Path(folder))
        cohort = run_study(work.table, work.study, Progress()).single
    yield Claim("Corrected p of a planted dent, 8 against 8", float(cohort.finding.p_corrected.min()), high=LEVEL)
    people = np.arange(len(cohort.ids))
    values = cohort.measured()
    rejected = []
    for _ in range(SPLITS):
        groups = Variables(Variable("group", rng.permutation(people) % 2, ("a", "b")))
        observed = Observed(groups, people, values, cohort.space.mean, cohort.volumes)
        (found,) = find_effects([observed], Resamples.draw(len(people), 99, rng), Progress(), within=False)
        rejected.append(found.least_p <= LEVEL + 1e-9)
    yield Claim(f"Findings in {SPLITS} chance splits (%)", 100 * float(np.mean(rejected)), high=7.5)


def main() -> int:
    missed = 0
    for part in (matches, change, study):
        for claim in part(np.random.default_rng(0)):
            limits = [f"{word} {end:g}" for word, end in (("at least", claim.low), ("at most", claim.high))]
            wanted = " and ".join(limit for limit in limits if "inf" not in limit)
            outcome = f" ({wanted}: {'holds' if claim.holds else 'MISSED'})" if wanted else ""
            print(f"{claim.what}: {claim.value:.3g}{outcome}", flush=True)
            missed += not claim.holds
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
