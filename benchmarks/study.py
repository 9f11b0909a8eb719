"""A study of whole brains: its speed, its level and power, what its matches hang on, and two real studies."""

from __future__ import annotations

import resource
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from cohorts import table, write_mesh
from common import cpd_seconds, hoa, in_processes, print_table, run_parts, seconds
from levels import factor
from scipy.spatial import KDTree

from homolog.core import Cohort, load, study_cohort
from homolog.core.analysis.study.settings import Study
from homolog.core.base.progress import Progress
from homolog.core.geometry.diffusion import diffused
from homolog.core.geometry.surface import Surface, lengths
from homolog.core.report import study_wording
from homolog.core.stats.design import Variables
from homolog.core.stats.effects import LEVEL
from homolog.core.stats.inference import Observed, find_effects
from homolog.core.stats.resampling import Resamples
from homolog.core.stats.tfce import START, enhanced

PEOPLE = 24
SPLITS = 1000
PLANTINGS = 60
# The radius and the depth in mm of what is taken from one structure in one group.
DENTS = {"focal, 4 mm by 1.5 mm": (4, 1.5), "broad, 10 mm by 0.9 mm": (10, 0.9), "diffuse, 0.45 mm": (1000, 0.45)}


def _people(shared: Path, scratch: Path, count: int = PEOPLE) -> tuple[Path, Path]:
    files, scheme = hoa(shared)
    return table(scratch, files[:count], group=np.arange(count) % 2), scheme


def _matched(shared: Path, scratch: Path) -> Cohort:
    subjects, scheme = _people(shared, scratch)
    return study_cohort(subjects, structures="all", scheme=scheme)


def _command(subjects: Path, scheme: Path, folder: Path) -> tuple[float, float]:
    """Seconds from an empty cache, and the most GB of any command so far."""
    options = "--structures", "all", "--scheme", scheme, "--group", "group", "--cache", folder / "cache"
    taken = seconds("-m", "homolog.app.cli", "cohort", subjects, *options, "--export", folder / "export")
    return taken, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6


def speed(shared: Path, scratch: Path) -> float:
    peer = np.median([cpd_seconds(shared) for _ in range(3)])
    taken, gigabytes = _command(*_people(shared, scratch), scratch / "few")
    print(
        f"{PEOPLE} people: {taken:.0f} s against {peer:.2f} s: × {taken / peer:.0f}, in {gigabytes:.2f} GB.", flush=True
    )
    return taken


def scale(shared: Path, scratch: Path) -> None:
    """The 240 are the people over again, each time on a grid that is stretched a little differently."""
    import nibabel as nib

    files, scheme = hoa(shared)
    rng = np.random.default_rng(0)
    copies = [scratch / f"{number}.nii.gz" for number in range(10 * PEOPLE)]
    for number, copy in enumerate(copies):
        image = nib.load(files[number % len(files)])
        nib.save(nib.Nifti1Image(image.dataobj, np.diag([*rng.uniform(0.95, 1.05, 3), 1]) @ image.affine), copy)
    few = speed(shared, scratch)
    many, gigabytes = _command(table(scratch, copies, group=np.arange(len(copies)) % 2), scheme, scratch / "many")
    print(f"{len(copies)} people: {many:.0f} s against {few:.0f} s: × {many / few:.1f}, in {gigabytes:.2f} GB.")


def _observed(brains: Cohort) -> list[Observed]:
    return [
        Observed(Variables(), np.arange(PEOPLE), structure.measured(), structure.space.mean, structure.volumes)
        for structure in brains.structures
    ]


def _split(structures: list[Observed], seed: int, dent: tuple[float, float] | None, correction: str) -> bool:
    """Whether a chance split has a finding: anywhere or, with a `dent`, on the map of the structure that got it."""
    rng = np.random.default_rng(seed)
    groups = rng.permutation(PEOPLE) % 2
    structures = [replace(structure, variables=Variables(factor("group", groups))) for structure in structures]
    chosen = int(rng.integers(len(structures)))
    if dent is not None:
        structure = structures[chosen]
        spot = rng.integers(len(structure.mean.vertices))
        reach = lengths(structure.mean.vertices - structure.mean.vertices[spot]) / dent[0]
        lost = diffused(structure.mean, dent[1] * np.exp(-(reach**2) / 2), Study.smoothing)
        structures[chosen] = replace(structure, values=structure.values - np.outer(groups, lost))
    resamples = Resamples.draw(PEOPLE, 199, rng)
    found = find_effects(structures, resamples, Progress(threads=1), within=False, correction=correction)
    least = found[chosen].p_corrected.min() if dent else min(structure.least_p for structure in found)
    return bool(least <= LEVEL + 1e-9)


def _share(structures: list[Observed], seeds: range, dent: tuple[float, float] | None, correction: str) -> float:
    return float(np.mean([_split(structures, seed, dent, correction) for seed in seeds]))


def splits(shared: Path, scratch: Path) -> None:
    structures = _observed(_matched(shared, scratch))
    shares = in_processes(_share, [(structures, range(half, SPLITS, 2), None, "tfce") for half in (0, 1)])
    print(f"{np.mean(shares):.1%} of {SPLITS} chance splits have a finding.")


def power(shared: Path, scratch: Path) -> None:
    structures = _observed(_matched(shared, scratch))
    jobs = [(structures, range(PLANTINGS), dent, way) for dent in DENTS.values() for way in ("tfce", "maximum")]
    shares = np.reshape(in_processes(_share, jobs), (-1, 2)).tolist()
    print_table(
        "Share found", ["", "TFCE", "maximum"], [[name, *found] for name, found in zip(DENTS, shares, strict=True)]
    )


def enhancement(shared: Path, _: Path) -> None:
    """Against MNE, which must be installed. It counts vertices, and sums over steps of height."""
    from mne.stats.cluster_level import _find_clusters

    mean = load(hoa(shared)[0][0], 20).surface
    t = mean.smooth(np.random.default_rng(0).normal(size=len(mean.vertices)), 8)
    t *= 2 / t.std()
    counted = Surface(mean.vertices, mean.faces)
    vars(counted)["vertex_areas"] = np.ones(len(t))

    def theirs_from(step: float) -> np.ndarray:
        return np.abs(_find_clusters(t, {"start": START, "step": step}, 0, mean.edge_use.tocoo())[1])

    # It gives its first threshold the whole height from zero. One huge step shows what that adds.
    theirs = theirs_from(0.005) - theirs_from(1000)
    ours = enhanced(t[None], counted)[0] ** 3
    print(f"TFCE differs from MNE's by at most {np.abs(ours - theirs).max() / ours.max():.2%} of its peak.")


def fiducials(shared: Path, scratch: Path) -> None:
    """The error from person to person through the template: of a whole brain's brief matches, and of full ones."""
    from people import FIDUCIALS, read_fiducials

    files, scheme = hoa(shared)
    marked = {file: mark for file in files if (mark := scheme.parent / f"landmarks/{file.name[:-7]}.fcsv").exists()}
    marks = list(map(read_fiducials, marked.values()))
    subjects = table(scratch, list(marked))
    names = [name for name in FIDUCIALS if name.split()[-1] in ("hippocampus", "amygdala", "ventricle")]
    brains = study_cohort(subjects, structures=names, scheme=scheme, cache=scratch)

    def error(cohort: Cohort, numbers: tuple[int, ...]) -> float:
        errors = []
        for number in numbers:
            gaps = lengths(cohort.points - np.array([mark[number] for mark in marks])[:, None])
            close = gaps.min(1) < 2
            landed = cohort.points[close][:, gaps.argmin(1)[close]]
            errors += lengths(landed - np.einsum("iix->ix", landed)[:, None])[~np.eye(close.sum(), dtype=bool)].tolist()
        return float(np.mean(errors))

    rows = []
    for name in names:
        label, numbers = FIDUCIALS[name]
        alone = study_cohort(subjects, label=label, cache=scratch)
        rows.append([name, error(brains[name], numbers), error(alone, numbers)])
    print_table(f"Error in mm, among {len(marks)} people", ["", "In a whole brain", "Alone"], rows)


def epilepsy_table(shared: Path, scratch: Path) -> Path:
    source = dict(np.load(shared / "data/brain/epilepsy/left.npz"))
    surfaces = (Surface(vertices, source["faces"]) for vertices in source["vertices"])
    files = [write_mesh(surface, scratch / f"{row}.ply") for row, surface in enumerate(surfaces)]
    return table(scratch, files, group=np.where(source["patient"], "patient", "control"))


def epilepsy(shared: Path, scratch: Path) -> None:
    cohort = study_cohort(epilepsy_table(shared, scratch), group="group", classify=True, smoothing=0)
    print(*study_wording.finding_lines(cohort), cohort.verdict, sep="\n")
    for measure in ("area", "thickness"):
        print(*study_wording.finding_lines(study_cohort(cohort, group="group", measure=measure)), sep="\n")


def age(shared: Path, _: Path) -> None:
    """In OASIS. Then with another seed, and with another template: that of every second subject."""
    folder = shared.resolve() / "data/brain/oasis-manual-labels"
    people = pd.read_csv(folder / "subjects.csv").query("rescan_of.isna()")
    people["file"] = [folder / f"labels/{name}.nii.gz" for name in people["id"]]
    question = {"structures": "all", "predictor": "age", "covariates": ["sex", "head_size"]}
    first = study_cohort(people, **question)
    print(*study_wording.finding_lines(first), first.verdict, first.to_frame().round(4).to_string(), sep="\n")
    half = study_cohort(people[::2], structures="all")
    for name, other in (
        ("seed", study_cohort(first, seed=1)),
        ("template", study_cohort(people, template=half, **question)),
    ):
        print(f"Another {name}: {_agreement(first, other)}")


def _agreement(first: Cohort, second: Cohort) -> str:
    """Vertices are paired by where they lie on the subjects."""
    correlations = []
    gaps = []
    for one, other in zip(first.structures, second.structures, strict=True):
        places = [structure.points[:5].transpose(1, 0, 2).reshape(-1, 15) for structure in (one, other)]
        closest = KDTree(places[1]).query(places[0])[1]
        correlations.append(np.corrcoef(one.maps["t"], other.maps["t"][closest])[0, 1])
        gaps += [abs(one.p - other.p)] if min(one.p, other.p) < 0.2 else []
    found = [[structure.name.text for structure in result.findings] for result in (first, second)]
    maps = f"t maps correlate at {np.median(correlations):.3f} (least {min(correlations):.3f})"
    return f"{maps}, p under 0.2 moves by up to {max(gaps, default=0):.4f}, and the findings are {found}."


if __name__ == "__main__":
    run_parts(__doc__, speed, scale, splits, power, enhancement, fiducials, epilepsy, age)
