"""Harder bent pairs, made from the public ones: two bent poses, and cut or holed poses against another pose.

No pairing of two meshes is in both halves. The constants were chosen on `tuning` and on the failures of `second_half`.
`fresh` is the one to report: the second half's pairings, with cuts, holes, turns and seeds that nothing was chosen on.
"""

from __future__ import annotations

import tempfile
import time
from collections import Counter
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyvista as pv
from common import in_processes, nonrigid_pairs, print_table, run_parts
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from homolog.core import load
from homolog.core.analysis.matching.run import register_shapes
from homolog.core.analysis.quality.match import match_checks
from homolog.core.base.progress import Progress
from homolog.core.base.verdict import Verdict
from homolog.core.registration.settings import RegistrationSettings

SETS = ("tosca_r", "faust_r")
PAIRS_IN_A_HALF = {"posed": 30, "cut": 30, "holed": 20}
# The share of its area that a fragment keeps, as in SHREC'16.
KEPT_AREA = {"cut": (0.3, 0.7), "holed": (0.4, 0.8)}
# The draws that no constant has seen. The ranking of two wholes was changed for the failures of draws 4 and 5.
FRESH_DRAWS = {"posed": (6, 7), "cut": (4, 5), "holed": (4, 5)}
HOLES = (5, 25)
# A map is grossly wrong if more than this share of it is off by a tenth of the root of the area.
WRONG = 0.1


class Pose(NamedTuple):
    """`to_rest` has each vertex's vertex on the rest pose, or -1."""

    path: Path
    to_rest: np.ndarray
    bent: bool


class Case(NamedTuple):
    kind: str
    source: Pose
    target: Pose
    seed: int

    @property
    def name(self) -> str:
        return f"{self.kind} {self.source.path.stem} to {self.target.path.stem}, seed {self.seed}"


class Outcome(NamedTuple):
    error: float
    wrong_share: float
    coverage: float
    verdict: str
    seconds: float


def families(shared: Path) -> list[list[Pose]]:
    """The poses that have a true map to one mesh, with that mesh first."""
    by_target: dict[Path, list[Pose]] = {}
    for pair in (pair for name in SETS for pair in nonrigid_pairs(shared)[name]):
        rest = Pose(pair.target, np.arange(pv.read(pair.target).n_points), bent=False)
        by_target.setdefault(pair.target, [rest]).append(Pose(pair.source, np.loadtxt(pair.truth, int), bent=True))
    return list(by_target.values())


def cases_of(shared: Path, half: int, draw: int) -> list[Case]:
    pairings = [pairing for family in families(shared) for pairing in combinations(family, 2)]
    both_bent = [pairing for pairing in pairings if pairing[0].bent][half::2]
    with_rest = [pairing for pairing in pairings if not pairing[0].bent][half::2]
    posed = [*both_bent, *(pairing[::-1] for pairing in both_bent)]
    partial = [*(pairing[::-1] for pairing in with_rest), *posed]
    rng = np.random.default_rng(draw)
    cases = []
    for kind, count in PAIRS_IN_A_HALF.items():
        choices = posed if kind == "posed" else partial
        for row in np.resize(rng.permutation(len(choices)), count):
            cases.append(Case(kind, *choices[row], seed=1000 * draw + len(cases)))
    return cases


def fragment(mesh: pv.PolyData, kind: str, rng: np.random.Generator) -> pv.PolyData:
    """One connected piece: on one side of a plane, or what is left as holes grow from random points."""
    import measures

    faces = mesh.regular_faces
    areas = mesh.compute_cell_sizes()["Area"]
    while True:
        if kind == "cut":
            heights = mesh.points @ rng.normal(size=3)
        else:
            edges = measures.adjacency(mesh).astype(float)
            edges.data = np.linalg.norm(mesh.points[edges.row] - mesh.points[edges.col], axis=1)
            centres = faces[rng.choice(len(faces), rng.integers(*HOLES), p=areas / areas.sum()), 0]
            heights = -dijkstra(edges.tocsr(), indices=centres, min_only=True)
        order = np.argsort(heights[faces].mean(1))
        kept = order[np.cumsum(areas[order]) < rng.uniform(*KEPT_AREA[kind]) * areas.sum()]
        piece = pv.PolyData.from_regular_faces(mesh.points, faces[kept])
        piece["vertex"] = mesh["vertex"]
        piece = piece.extract_largest().clean(point_merging=False)
        if piece.area > KEPT_AREA[kind][0] * mesh.area:
            return piece


def meshes_of(case: Case, rng: np.random.Generator) -> tuple[pv.PolyData, pv.PolyData, np.ndarray]:
    """Source and target, turned and renumbered, and each source vertex's true vertex on the target, or -1."""
    import cases

    source = pv.read(case.source.path)
    source["vertex"] = np.arange(source.n_points)
    if case.kind != "posed":
        source = fragment(source, case.kind, rng)
    shuffled = cases.disguised(source, rng)
    target = cases.disguised(pv.read(case.target.path), rng)
    on_rest = case.source.to_rest[source["vertex"][shuffled["origin"]]]
    from_rest = np.full(max(on_rest.max(), case.target.to_rest.max()) + 2, -1)
    from_rest[case.target.to_rest[target["origin"]]] = np.arange(target.n_points)
    return shuffled, target, np.where(on_rest >= 0, from_rest[on_rest], -1)


def outcome(case: Case) -> Outcome:
    """At 300 vertices with a known truth, as the scoreboard measures it."""
    import cases
    import measures

    rng = np.random.default_rng(case.seed)
    source, target, truth = meshes_of(case, rng)
    with tempfile.TemporaryDirectory() as folder:
        shapes = [load(cases.write_mesh(mesh, Path(folder, f"{n}.ply"))) for n, mesh in enumerate((target, source))]
    started = time.process_time()
    correspondence = register_shapes(shapes, RegistrationSettings(seed=case.seed), Progress(threads=1))
    seconds = time.process_time() - started
    matches = correspondence.to_reference[1]
    probes = rng.choice(np.flatnonzero(truth >= 0), 300, replace=False)
    rows = KDTree(shapes[1].surface.vertices).query(source.points[probes])[1]
    matched = matches.positions[rows]
    errors = measures.geodesic_errors(target, measures.nearest(target.points, matched), truth[probes])
    covered = np.linalg.norm(matched - target.points[truth[probes]], axis=1) <= matches.radius[rows]
    verdict = Verdict.of(match_checks(shapes, correspondence, 1), "")
    return Outcome(errors.mean(), np.mean(errors > 0.1), covered.mean(), verdict.level, seconds)


def report(cases: list[Case]) -> None:
    outcomes = in_processes(outcome, [(case,) for case in cases])
    rows = []
    for kind in PAIRS_IN_A_HALF:
        of_kind = [result for case, result in zip(cases, outcomes, strict=True) if case.kind == kind]
        errors, shares, coverages, _, seconds = zip(*of_kind, strict=True)
        wrong = sum(share > WRONG for share in shares)
        rows.append(
            [kind, len(of_kind), np.mean(errors), np.median(errors), wrong, np.mean(coverages), np.mean(seconds)]
        )
    headings = ["kind", "pairs", "mean error", "median", "grossly wrong", "within the radius", "seconds of one core"]
    print_table("Geodesic error / √area", headings, rows)
    for case, result in zip(cases, outcomes, strict=True):
        if result.wrong_share > WRONG:
            print(f"{case.name}: error {result.error:.3f}, {result.wrong_share:.0%} off, {result.verdict}")
    print(dict(Counter(("wrong" if result.wrong_share > WRONG else "right", result.verdict) for result in outcomes)))


def tuning(shared: Path, _: Path) -> None:
    report(cases_of(shared, half=0, draw=0))


def second_half(shared: Path, _: Path) -> None:
    report([case for draw in (1, 2, 3) for case in cases_of(shared, half=1, draw=draw)])


def fresh(shared: Path, _: Path) -> None:
    report([case for draw in range(4, 8) for case in cases_of(shared, 1, draw) if draw in FRESH_DRAWS[case.kind]])


if __name__ == "__main__":
    run_parts(__doc__, tuning, second_half, fresh)
