"""The space of people on real shapes. It writes its pictures to docs/pictures."""

from __future__ import annotations

import tempfile
import time
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import scipy
from cohorts import hippocampi
from common import RESCANS, oasis, print_table, run_parts
from study import epilepsy_table

from homolog.core import Cohort, PeopleSpace, people_space, plot, study_cohort
from homolog.core.analysis.people.curved import MODES, curved_plane
from homolog.core.base.progress import Progress
from homolog.core.clustering.indices import partition_indices
from homolog.core.viz.figure import png

PICTURES = Path(__file__).parents[1] / "docs/pictures"
FETAL = {"cerebellum": 3, "brain stem": 7, "white matter": 1}
FOLDS = 5
TRIALS = 10


@cache
def _epilepsy(shared: Path) -> Cohort:
    with tempfile.TemporaryDirectory() as folder:
        return study_cohort(epilepsy_table(shared, Path(folder)))


@cache
def _decathlon(shared: Path) -> Cohort:
    files = hippocampi(shared)
    return study_cohort(pd.DataFrame({"id": range(len(files)), "file": files}), label="all")


def _fetal(shared: Path, label: int) -> Cohort:
    files = sorted(shared.glob("data/brain/fetal-spina-bifida-atlas/GA*_labels.nii.gz"))
    names = [file.name.removesuffix("_labels.nii.gz") for file in files]
    weeks = [int(name[2:4]) + 0.1 * ("not" not in name) for name in names]
    table = pd.DataFrame({"id": names, "file": files, "week": weeks, "person": "the atlas"})
    return study_cohort(table, label=label, person="person")


def _picture(space: PeopleSpace, name: str, colour: str | None = None) -> None:
    (PICTURES / f"people_{name}.png").write_bytes(png(plot(space, colour), 110))


def held_out_auc(places: np.ndarray, is_case: np.ndarray) -> float:
    """Of Fisher's discriminant on the two axes, with each person left out."""
    design = np.c_[np.ones(len(places)), places]
    hat = design @ np.linalg.pinv(design)
    predicted = is_case - (is_case - hat @ is_case) / (1 - np.diag(hat))
    wins = scipy.stats.mannwhitneyu(predicted[is_case == 1], predicted[is_case == 0]).statistic
    return float(wins / (is_case.sum() * (1 - is_case).sum()))


def epilepsy(shared: Path, _: Path) -> None:
    rows = []
    for keep_size in (True, False):
        flat = people_space(_epilepsy(shared), keep_size=keep_size)
        curved = flat.on_axes("curved")
        is_case = flat.columns["group"].values
        direction = flat.on_axes("group")
        aucs = [held_out_auc(space.places, is_case) for space in (flat, curved)]
        rows.append(["with size" if keep_size else "without", *aucs, direction.plane.axes[0].auc, curved.kinds.found])
        if keep_size:
            _picture(curved, "epilepsy", "group")
    print_table("AUC", ["", "modes 1 and 2", "curved", "the diagnosis's direction", "clusters"], rows)
    rng = np.random.default_rng(0)
    chance = []
    for _trial in range(200):
        shuffled = replace(flat.columns["group"], values=rng.permutation(is_case))
        marks = replace(flat.marks, columns={"group": shuffled})
        chance.append(replace(flat, marks=marks).on_axes("group").plane.axes[0].auc)
    print(f"The direction of 200 shuffled diagnoses: AUC {np.mean(chance):.2f} ± {np.std(chance):.2f}")


def fetal(shared: Path, _: Path) -> None:
    rows = []
    for name, label in FETAL.items():
        cohort = _fetal(shared, label)
        spaces = [people_space(cohort, keep_size=keep_size) for keep_size in (True, False)]
        weeks = spaces[0].columns["week"].values.round()
        rows.append([name, *(abs(scipy.stats.spearmanr(weeks, space.places[:, 0]).statistic) for space in spaces)])
        if name == "cerebellum":
            _picture(spaces[0], "fetal", "week")
    print_table("Rank correlation of the week with mode 1", ["", "with size", "without"], rows)


def rescans(shared: Path, _: Path) -> None:
    """Each scan is labelled and matched by itself, as the study is not told whose it is."""
    people = pd.read_csv(oasis(shared, "").parents[1] / "subjects.csv", dtype={"id": str})[["id"]]
    rows = []
    for source, folder in (("scans", shared / "data/scans/oasis"), ("manual labels", oasis(shared, "").parent)):
        table = people.assign(file=[folder / f"{name}.nii.gz" for name in people["id"]])
        cohort = study_cohort(table[table["file"].map(Path.exists)], structures="all")
        alone = [people_space(cohort, structures=structure.name.text) for structure in cohort.structures]
        together = [people_space(cohort, keep_size=keep_size) for keep_size in (True, False)]
        counts = [
            sum(second in space.ids and space.neighbours(second, 1) == [first] for first, second in RESCANS)
            for space in (*together, *alone)
        ]
        rows.append([source, *counts[:2], f"{sum(counts[2:])} of {len(alone) * len(RESCANS)}"])
        if source == "scans":
            first_of = {second: first for first, second in RESCANS}
            marks = together[0].marks
            _picture(
                replace(together[0], marks=replace(marks, people=tuple(first_of.get(n, n) for n in marks.ids))),
                "rescans",
            )
    print_table("Of 4 rescans, nearest to their first scan", ["", "all structures", "without size", "one"], rows)


def _planted(space: PeopleSpace, rows: np.ndarray, kinds: np.ndarray, depth: float, seed: int) -> np.ndarray:
    """The scores of real shapes, of which each kind but the first has a dent of its own, 7 mm wide."""
    (structure,) = space.structures
    mean = structure.space.mean
    places = np.random.default_rng(seed).permutation(mean.vertices)[: kinds.max() + 1]
    dents = -depth * np.exp(-np.sum((mean.vertices - places[:, None]) ** 2, axis=2) / (2 * 7**2))
    dents[0] = 0
    heights = (structure.heights[rows] + dents[kinds]) * structure.weights
    left, singular, _ = np.linalg.svd(heights - heights.mean(0), full_matrices=False)
    return (left * singular)[:, :20]


def kinds(shared: Path, _: Path) -> None:
    controls = people_space(_epilepsy(shared))
    sets = {
        "epilepsy's controls": (controls, np.flatnonzero(controls.columns["group"].values == 0)),
        "the Decathlon": (decathlon := people_space(_decathlon(shared)), np.arange(len(decathlon.ids))),
    }
    rows = []
    for name, (space, usable) in sets.items():
        for people, count, depth in ((40, 1, 0), (80, 1, 0), (80, 2, 2), (80, 2, 3), (80, 3, 3), (40, 2, 3)):
            figures = []
            for seed in range(TRIALS):
                chosen = np.random.default_rng(seed).permutation(usable)[:people]
                truth = np.arange(len(chosen)) % count
                found = curved_plane(
                    _planted(space, chosen, truth, depth, seed), np.arange(len(chosen)), Progress()
                ).kinds
                indices = [partition_indices(truth, labels) for labels in (found.labels, found.riemannian.labels)]
                alone = found.probability >= 0.9, found.riemannian_count > 1
                figures.append([found.found, *alone, *(index["adjusted Rand"] for index in indices)])
            rows.append([name, people, count, depth, *np.mean(figures, axis=0).tolist()])
    headings = ["", "people", "kinds", "mm", "found", "warped", "Riemannian", "warped's ARI", "Riemannian's"]
    print_table("Clusters", headings, rows)


def _held_out(scores: np.ndarray, taught: np.ndarray) -> list[float]:
    """The log density and the squared error of the others' leading scores: by the curved map, and by two modes."""
    centred = scores - scores[taught].mean(0)
    turned = centred @ np.linalg.svd(centred[taught], full_matrices=False)[2][:MODES].T
    tested = np.delete(turned, taught, 0)
    plane = curved_plane(turned, taught, Progress())
    rebuilt = np.array([plane.scores_at(place) for place in plane.place_of(tested)])
    variances = turned[taught].var(0)
    two_modes = np.r_[variances[:2], np.full(MODES - 2, variances[2:].mean())]
    return [
        scipy.special.logsumexp(plane.log_densities(tested), axis=1).mean(),
        scipy.stats.norm.logpdf(tested, scale=np.sqrt(two_modes)).sum(1).mean(),
        np.sum((tested - rebuilt) ** 2) / np.sum(tested**2),
        np.sum(tested[:, 2:] ** 2) / np.sum(tested**2),
    ]


def held_out(shared: Path, _: Path) -> None:
    decathlon = people_space(_decathlon(shared))
    everyone = np.arange(len(decathlon.ids))
    sets = {"epilepsy": people_space(_epilepsy(shared)).scores, "the Decathlon": decathlon.scores}
    sets["the same in four planted kinds"] = _planted(decathlon, everyone, everyone % 4, 3, 0)
    rows = []
    for name, scores in sets.items():
        folds = np.random.default_rng(0).permutation(len(scores)) % FOLDS
        figures = [_held_out(scores, np.flatnonzero(folds != fold)) for fold in range(FOLDS)]
        rows.append([name, *np.mean(figures, axis=0).tolist()])
    print_table("People left out", ["", "log density: curved", "modes", "variance missed: curved", "modes"], rows)


def many(space: PeopleSpace, people: int) -> PeopleSpace:
    """Of so many, who are mixtures of its real shapes."""
    (matched,) = space.marks.structures
    rng = np.random.default_rng(0)
    displacements = space.structures[0].space.displacements(matched.points).astype(np.float32)
    mixtures = rng.normal(size=(people, len(displacements))).astype(np.float32) / np.sqrt(len(displacements))
    points = space.structures[0].space.mean.vertices.astype(np.float32) + np.tensordot(mixtures, displacements, 1)
    rows = rng.integers(len(displacements), size=people)
    ids = tuple(map(str, range(people)))
    marks = replace(
        space.marks,
        ids=ids,
        people=ids,
        times=np.zeros(people),
        doubtful=np.zeros(people, bool),
        columns={name: replace(column, values=column.values[rows]) for name, column in space.marks.columns.items()},
        structures=(replace(matched, rows=np.arange(people), points=points, drawn=matched.drawn[rows]),),
    )
    return PeopleSpace.of(marks, keep_size=True)


def speed(shared: Path, _: Path) -> None:
    space = people_space(_decathlon(shared))
    rows = []
    for people in (100, 1000, 10_000):
        times = [time.perf_counter()]
        large = many(space, people)
        times.append(time.perf_counter())
        for axis in ("volume", "curved"):
            _places = large.on_axes(axis).places
            times.append(time.perf_counter())
        rows.append([people, *np.diff(times).tolist()])
    print_table("Seconds", ["people", "making them, and the modes", "a direction", "the curved map"], rows)


if __name__ == "__main__":
    run_parts(__doc__, epilepsy, fetal, rescans, kinds, held_out, speed)
