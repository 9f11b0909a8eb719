"""An example for each job. Whatever is simulated says so in its name."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import nibabel as nib
import numpy as np
from scipy.special import expit

from homolog.core.analysis.matching.settings import Settings
from homolog.core.analysis.study.settings import Study
from homolog.core.anatomy.cropping import scan_around
from homolog.core.anatomy.subject import Subject, dated_together
from homolog.core.anatomy.visit import Visit
from homolog.core.base.progress import Progress
from homolog.core.examples.simulation import Specimen, simulated_scan, smooth_noise, wasted
from homolog.core.io.atomic import cache_folder, write_file
from homolog.core.io.sample import DONORS, donor, head
from homolog.core.labelling.load import labelled
from homolog.core.project.packing import packed_visit
from homolog.core.project.patient_work import PatientWork
from homolog.core.project.project import Project
from homolog.core.project.workbook import SegmentWork, StudyWork

WHOLE_BRAIN = "10021"
HIPPOCAMPUS = 40
FREESURFER_HIPPOCAMPUS = 17
# The upper outer side of its head, where the simulated atrophy is deepest.
HEAD = (-0.6, 0.8, 0.5)
VISIT_YEARS = (0, 2, 4)
FIRST_YEAR = 2020
GROUP_SIZE = 8
SIMULATED = "It is simulated from a donor to the Allen Human Brain Atlas."


def _project(visits: list[Visit], labels: list[str], settings: Settings) -> Project:
    kept = {visit: packed_visit(visit) for visit in visits}
    shapes = [visit.shape(label) for visit, label in zip(visits, labels, strict=True)]
    return Project(settings=settings).adding(shapes, [kept[visit] for visit in visits])


def three_people(structure: str = "hippocampus") -> Project:
    return _project([donor(number) for number in DONORS], [f"Left {structure}"] * len(DONORS), Settings())


def both_sides() -> Project:
    return _project([donor(WHOLE_BRAIN)] * 2, ["Left hippocampus", "Right hippocampus"], Settings(mirror=True))


def patient() -> Project:
    """Three visits with their scans. The left hippocampus wastes, most at its head, and nothing else changes."""
    rng = np.random.default_rng(0)
    first = donor(WHOLE_BRAIN)
    specimen = Specimen(first.labelling.volume, HIPPOCAMPUS)
    visits: list[Visit] = []
    for years in VISIT_YEARS:
        lost = years * (0.05 + 0.7 * specimen.around(HEAD, 7))
        labels = specimen.in_head(specimen.depth - lost + 0.12 * smooth_noise(lost.shape, 2, rng))
        labels = replace(labels, name=f"Simulated visit {len(visits) + 1}", notes=(SIMULATED,), sources=())
        visits.append(Visit(labels.name, replace(first.labelling, layers=(labels,)), scan=simulated_scan(labels, rng)))
    visits = dated_together(visits, [str(years) for years in VISIT_YEARS])
    return _project(visits, ["Left hippocampus"] * len(visits), Settings())


def whole_patient(progress: Progress | None = None) -> PatientWork:
    """A real head, and two later scans that are simulated from it, in which the left hippocampus wastes."""
    rng = np.random.default_rng(0)
    shares = (progress or Progress()).shares(len(VISIT_YEARS))
    scan = replace(head(), name="Colin27")
    visits = [labelled(Visit.of_scan(scan.name, scan), shares[0])]
    specimen = Specimen(visits[0].labelling.volume, FREESURFER_HIPPOCAMPUS)
    for years, share in zip(VISIT_YEARS[1:], shares[1:], strict=True):
        later = wasted(scan, specimen, years * (0.04 + 0.05 * specimen.around(HEAD, 10)), rng)
        later = replace(later, name=f"Simulated visit {len(visits) + 1}")
        visits.append(labelled(Visit.of_scan(later.name, later), share))
    dates = [f"{FIRST_YEAR + years}-03-01" for years in VISIT_YEARS]
    subject = Subject.of(list(map(packed_visit, visits)), dates)
    return PatientWork(subject.visits, name="Colin27, with simulated later visits")


def study(folder: Path | None = None) -> StudyWork:
    """Two groups of bent copies of one hippocampus, of which one has a dent. Its files are written to the cache."""
    rng = np.random.default_rng(0)
    folder = folder or cache_folder() / "example"
    specimen = Specimen(donor(WHOLE_BRAIN).labelling.volume, HIPPOCAMPUS)
    rows = ["id,file,simulated illness"]
    for group, dent in (("control", 0.0), ("patient", 3.0)):
        for _ in range(GROUP_SIZE):
            name = f"simulated_{len(rows):02}"
            depth = specimen.depth - dent * specimen.around(HEAD, 7) + 0.25 * smooth_noise(specimen.depth.shape, 3, rng)
            volume = specimen.alone((specimen.warped(depth, 0.7, rng) > 0).astype(np.uint8) * HIPPOCAMPUS)
            write_file(folder / f"{name}.nii", nib.Nifti1Image(volume.voxels, volume.affine).to_bytes())
            rows.append(f"{name},{name}.nii,{group}")
    write_file(table := folder / "simulated_subjects.csv", "\n".join(rows).encode())
    return StudyWork(Study(group="simulated illness", scheme="sample"), table=table)


def flawed_map() -> SegmentWork:
    """A scan, and probabilities as a poor network might give them: with a leak and a gap."""
    rng = np.random.default_rng(0)
    visit = donor(WHOLE_BRAIN)
    specimen = Specimen(visit.labelling.volume, HIPPOCAMPUS)
    odds = (2.5 * specimen.depth).clip(-6, 6) + 0.5 * smooth_noise(specimen.depth.shape, 1.5, rng)
    for direction, width, wrong in (((-1, 0, -0.3), 4.5, 1.0), ((0.1, -0.5, 1), 4.0, -1.0)):
        odds += (1.6 * specimen.around(direction, width)).clip(0, 1) ** 2 * (wrong - odds)
    scan = simulated_scan(visit.labelling.volume, rng)
    return SegmentWork(
        name="Simulated scan",
        scan=scan,
        around=scan_around(visit.shape(HIPPOCAMPUS), scan, "the example"),
        probabilities=specimen.alone(expit(odds).astype(np.float32)),
        captions={"scan": "Simulated scan", "map": "Simulated, with a leak and a gap"},
    )
