"""From a table of subjects to a finished cohort."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from homolog.core.change.figures import enclosed_millilitres
from homolog.core.cohort import correspondence, kendall
from homolog.core.cohort.clustering import find_clusters
from homolog.core.cohort.correspondence import Cache, Scanned, SubjectMatch
from homolog.core.cohort.design import Variables, build_design
from homolog.core.cohort.finding import Finding, find_effect
from homolog.core.cohort.hierarchy import fit_hierarchy
from homolog.core.cohort.model import Modes, ShapeSpace, quality_curves
from homolog.core.cohort.permutation import principal_scores
from homolog.core.cohort.result import Cohort
from homolog.core.cohort.study import Study
from homolog.core.cohort.subjects import FEWEST_SUBJECTS, Subjects, read_subjects, refuse
from homolog.core.errors import InputError, Question
from homolog.core.matching.inputs import OTHER_UNITS
from homolog.core.progress import Progress
from homolog.core.reading.load import load
from homolog.core.reading.shape import Shape
from homolog.core.writing import cache_folder


@dataclass(frozen=True, eq=False)
class _Loaded:
    scanned: Scanned
    size: float
    millilitres: float
    notes: str


def study_cohort(
    table: str | Path,
    *,
    cache: str | Path | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    **study: Any,
) -> Cohort:
    """Match, model and test the subjects of a table. The keywords are those of Study.

    Matches are kept in the folder `cache`, and made on the Dask `scheduler` if one is given.
    """
    return run_study(Path(table), Study(**study), Path(cache) if cache else None, scheduler, progress or Progress())


def as_scanned(shape: Shape, *, own_vertices: bool = False) -> Scanned:
    surface = shape.own_surface if own_vertices else shape.surface
    return Scanned(surface.vertices, surface.faces, shape.space is not None)


def run_study(table: Path, study: Study, cache: Path | None, scheduler: str | None, progress: Progress) -> Cohort:
    subjects, store = read_subjects(table, study), Cache(cache or cache_folder())
    left_out = dict.fromkeys(study.exclude, "excluded on request")
    with threadpool_limits(1):
        loaded = _load(table, subjects, study, left_out, progress.between(0, 0.05))
        scanned = [own.scanned for own in loaded.values()]
        if study.corresponded:
            template, found = scanned[0], list[SubjectMatch | str](map(correspondence.as_given, scanned))
        else:
            template = correspondence.estimate_template(scanned, study.seed, store, progress.between(0.05, 0.15))
            found = correspondence.match_subjects(
                scanned, template, study.seed, store, scheduler, progress.between(0.15, 0.9)
            )
        left_out |= {subjects.ids[row]: why for row, why in zip(loaded, found, strict=True) if isinstance(why, str)}
        matches = {row: match for row, match in zip(loaded, found, strict=True) if not isinstance(match, str)}
        _check_enough(table, len(matches), left_out)
        variables, kept = subjects.variables.only(np.array(list(matches))), list(matches.values())
        points = np.array([match.points for match in kept])
        space = ShapeSpace.of(template.surface(), points, study.keep_size)
        displacements, (testing, clustering, modelling, sampling) = (
            space.displacements(points),
            np.random.default_rng(study.seed).spawn(4),
        )
        modes, heights = Modes.of(displacements), space.heights(displacements)
        progress.at("Testing", 0.9)
        finding = _finding(study, variables, space, kept, heights, testing)
        clusters = None
        if study.clusters is not None:
            radians = principal_scores(heights, space.mean.vertex_areas) * np.sqrt(len(space.base)) / space.size
            clusters = find_clusters(radians, study.clusters, clustering)
        groups = variables.tested.values if study.group and variables.tested else np.zeros(len(kept), int)
        return Cohort(
            study=study,
            ids=tuple(subjects.ids[row] for row in matches),
            variables=variables,
            notes=tuple(loaded[row].notes for row in matches),
            left_out=left_out,
            template=template,
            points=points,
            fits=np.array([(match.radius, match.strain, match.rival) for match in kept]),
            volumes=np.array([loaded[row].millilitres for row in matches]),
            space=space,
            modes=modes,
            curves=quality_curves(displacements, modes, modelling),
            hierarchy=fit_hierarchy(space, kept, groups, sampling, progress.between(0.93, 1)),
            finding=finding,
            clusters=clusters,
        )


def _load(
    table: Path, subjects: Subjects, study: Study, left_out: dict[str, str], progress: Progress
) -> dict[int, _Loaded]:
    """A file that cannot be read costs only its own subject, whose id and reason go into `left_out`."""

    def one(row: int) -> _Loaded | str:
        try:
            shape = load(subjects.files[row], subjects.labels[row])
        except Question:
            raise
        except InputError as error:
            return error.cause
        if not isinstance(shape, Shape):
            return "its file is a table"
        millilitres = enclosed_millilitres(shape) or np.nan
        return _Loaded(
            as_scanned(shape, own_vertices=study.corresponded), shape.surface.size, millilitres, " ".join(shape.notes)
        )

    results = progress.map(one, range(len(subjects.ids)), "Reading the subjects")
    left_out |= {name: why for name, why in zip(subjects.ids, results, strict=True) if isinstance(why, str)}
    loaded = {row: own for row, own in enumerate(results) if not isinstance(own, str)}
    _check_enough(table, len(loaded), left_out)
    build_design(subjects.variables.only(np.array(list(loaded))))
    usual, problems = np.median([own.size for own in loaded.values()]), []
    first_with: dict[str, str] = {}
    count = Counter(len(own.scanned.vertices) for own in loaded.values()).most_common(1)[0][0]
    for row, own in loaded.items():
        name = subjects.ids[row]
        if (twin := first_with.setdefault(own.scanned.digest(), name)) != name:
            problems.append(f'"{name}" and "{twin}" have the very same surface')
        if not 1 / OTHER_UNITS < own.size / usual < OTHER_UNITS:
            problems.append(f'"{name}" is {own.size / usual:.3g} times the usual size, so it is in other units')
        if study.corresponded and len(own.scanned.vertices) != count:
            problems.append(
                f'"{name}" has {len(own.scanned.vertices):,} vertices and most have {count:,}, '
                "so they do not correspond"
            )
    if study.clusters and study.clusters > len(loaded) // 2:
        problems.append(f"{len(loaded)} subjects are too few for {study.clusters} clusters")
    refuse(table, problems)
    return loaded


def _check_enough(table: Path, count: int, left_out: dict[str, str]) -> None:
    if count < FEWEST_SUBJECTS:
        refuse(table, [f"only {count} subjects are left", *(f"{name}: {why}" for name, why in left_out.items())])


def _finding(
    study: Study,
    variables: Variables,
    space: ShapeSpace,
    matches: list[SubjectMatch],
    heights: np.ndarray,
    rng: np.random.Generator,
) -> Finding | None:
    design = build_design(variables)
    if design is None or variables.tested is None:
        return None
    drawn = (
        space.heights(space.displacements(np.array([match.points + match.offsets[draw] for match in matches])))
        for draw in range(len(matches[0].offsets))
    )
    sizes = np.array([kendall.preshape(match.points)[1] for match in matches])
    spread = None if study.group else float(variables.tested.values.std(ddof=1))
    return find_effect(
        design, heights, space.mean.vertex_areas, sizes, drawn, design.permutations(study.permutations, rng), spread
    )
