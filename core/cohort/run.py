"""From a table of subjects to a finished cohort."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from homolog.core.cohort import correspondence, quality
from homolog.core.cohort.cache import Cache
from homolog.core.cohort.clustering import Clusters, find_clusters
from homolog.core.cohort.correspondence import Scanned, SubjectMatch
from homolog.core.cohort.design import Variables, build_design
from homolog.core.cohort.distributions import distribution_p, principal_scores
from homolog.core.cohort.finding import Finding, find_effect
from homolog.core.cohort.hierarchy import fit_hierarchy
from homolog.core.cohort.loading import check_enough, load_subjects, usual_side
from homolog.core.cohort.model import Modes, ShapeSpace, quality_curves
from homolog.core.cohort.result import Cohort, reflected
from homolog.core.cohort.study import Study
from homolog.core.cohort.subjects import read_subjects
from homolog.core.progress import Progress
from homolog.core.sources import sources_of
from homolog.core.writing import cache_folder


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


def run_study(table: Path, study: Study, cache: Path | None, scheduler: str | None, progress: Progress) -> Cohort:
    subjects = read_subjects(table, study)
    left_out = dict.fromkeys(study.exclude, "excluded on request")
    with threadpool_limits(1):
        loaded = load_subjects(table, subjects, study, left_out, progress.between(0, 0.05))
        scanned = [own.scanned for own in loaded.values()]
        template, found = _match(scanned, study, Cache(cache or cache_folder()), scheduler, progress)
        left_out |= {subjects.ids[row]: why for row, why in zip(loaded, found, strict=True) if isinstance(why, str)}
        matched = {row: match for row, match in zip(loaded, found, strict=True) if not isinstance(match, str)}
        check_enough(table, len(matched), left_out)

        rows, matches = np.array(list(matched)), list(matched.values())
        members = [loaded[row] for row in matched]
        variables = subjects.variables.only(rows)
        points = np.array([match.points for match in matches])
        volumes = np.array([own.millilitres for own in members])
        space = ShapeSpace.of(template.surface(), points, study.keep_size)
        displacements = space.displacements(points)
        heights = space.heights(displacements)
        modes = Modes.of(displacements)

        progress.at("Testing", 0.9)
        testing, clustering, modelling, sampling = np.random.default_rng(study.seed).spawn(4)
        finding = _finding(study, variables, space, matches, heights, volumes, testing)
        clusters = None if study.clusters is None else _clusters(space.size_free, points, study.clusters, clustering)
        groups = variables.tested.values if study.group and variables.tested else np.zeros(len(matches), int)

        ids, side = [own.name for own in members], usual_side(list(loaded.values()))
        anchor, heads = quality.head_fits(members)
        checks = quality.member_checks(members, matches, side, anchor, heads)
        person_column = subjects.person_column and subjects.person_column.only(rows)
        repeats = quality.repeats_check(members, heads, space.mean, heights, variables, person_column)
        mirrored = np.array([own.mirrored for own in members])
        unread = [file for row, file in enumerate(subjects.files) if row not in loaded]
        return Cohort(
            study=study.without_paths,
            ids=tuple(ids),
            variables=variables,
            notes=tuple(own.notes for own in members),
            left_out=left_out,
            template=template,
            points=reflected(points, mirrored),
            fits=np.array([(match.radius, match.quality.strain, match.quality.rival) for match in matches]),
            volumes=volumes,
            space=space,
            modes=modes,
            curves=quality_curves(displacements, modes, modelling),
            hierarchy=fit_hierarchy(space, matches, groups, sampling, progress.between(0.93, 1)),
            finding=finding,
            clusters=clusters,
            checks=checks,
            study_checks=(*quality.study_checks(ids, checks, variables), repeats),
            side=side,
            mirrored=mirrored,
            to_itk=np.array([own.to_itk for own in members]),
            sources=(*sources_of(table, *unread), *(source for own in loaded.values() for source in own.sources)),
        )


def _match(
    scanned: list[Scanned], study: Study, cache: Cache, scheduler: str | None, progress: Progress
) -> tuple[Scanned, list[SubjectMatch | str]]:
    """The template, and for each subject its match or why it has none."""
    if study.corresponded:
        template = correspondence.given_template(scanned)
        return template, [correspondence.as_given(own, template) for own in scanned]
    template = correspondence.estimate_template(scanned, study.seed, cache, progress.between(0.05, 0.15))
    return template, correspondence.match_subjects(
        scanned, template, study.seed, cache, scheduler, progress.between(0.15, 0.9)
    )


def _clusters(space: ShapeSpace, points: np.ndarray, count: int, rng: np.random.Generator) -> Clusters:
    scores = principal_scores(space.heights(space.displacements(points)), space.mean.vertex_areas)
    return find_clusters(scores * np.sqrt(len(space.base)) / space.size, count, rng)


def _finding(
    study: Study,
    variables: Variables,
    space: ShapeSpace,
    matches: list[SubjectMatch],
    heights: np.ndarray,
    volumes: np.ndarray,
    rng: np.random.Generator,
) -> Finding | None:
    if (design := build_design(variables)) is None:
        return None
    drawn = (
        space.heights(space.displacements(np.array([match.points + match.offsets[draw] for match in matches])))
        for draw in range(len(matches[0].offsets))
    )
    areas, count = space.mean.vertex_areas, study.permutations
    finding = find_effect(variables, design, heights, areas, volumes, drawn, count, rng)
    return replace(finding, distribution_p=distribution_p(variables, design, heights, areas, count, rng))
