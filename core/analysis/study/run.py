"""From a table of subjects to a finished cohort."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from homolog.core.analysis.study import checks as study_quality
from homolog.core.analysis.study import template_matches
from homolog.core.analysis.study.cache import Cache
from homolog.core.analysis.study.loading import check_enough, load_subjects, usual_side
from homolog.core.analysis.study.result import Cohort, reflected, with_summary_checks
from homolog.core.analysis.study.settings import Study
from homolog.core.analysis.study.subjects import Subjects, read_subjects
from homolog.core.analysis.study.template_matches import Scanned
from homolog.core.anatomy.names import common_title
from homolog.core.io.atomic import cache_folder
from homolog.core.progress import Progress
from homolog.core.registration.maps import SubjectMatch
from homolog.core.sources import sources_of
from homolog.core.stats.design import Variables, build_design
from homolog.core.stats.distributions import distribution_p, principal_scores
from homolog.core.stats.effects import EffectTest, find_effect
from homolog.core.stats.hierarchy import fit_hierarchy
from homolog.core.stats.mixture import Clusters, find_clusters
from homolog.core.stats.shape_space import Modes, ShapeSpace, quality_curves


def run_study(table: Any, study: Study, cache: Path | None, scheduler: str | None, progress: Progress) -> Cohort:
    """`table` is a path or a data frame."""
    return study_subjects(read_subjects(table, study), study, cache, scheduler, progress)


def study_subjects(
    subjects: Subjects, study: Study, cache: Path | None, scheduler: str | None, progress: Progress
) -> Cohort:
    left_out = dict.fromkeys(study.exclude, "excluded on request")
    with threadpool_limits(1):
        loaded = load_subjects(subjects, study, left_out, progress.between(0, 0.05))
        scanned = [own.scanned for own in loaded.values()]
        template, found = _match(scanned, study, Cache(cache or cache_folder()), scheduler, progress)
        left_out |= {subjects.ids[row]: why for row, why in zip(loaded, found, strict=True) if isinstance(why, str)}
        matched = {row: match for row, match in zip(loaded, found, strict=True) if not isinstance(match, str)}
        check_enough(subjects.table, len(matched), left_out)

        rows = np.array(list(matched))
        matches = list(matched.values())
        members = [loaded[row] for row in matched]
        variables = subjects.variables.only(rows)
        points = np.array([match.points for match in matches])
        volumes = np.array([own.millilitres for own in members])
        space = ShapeSpace.of(template.surface(), points, study.keep_size)
        displacements = space.displacements(points)
        normal_displacements = space.normal_displacements(displacements)
        modes = Modes.of(displacements)

        progress.at("Testing", 0.9)
        testing, clustering, modelling, sampling = np.random.default_rng(study.seed).spawn(4)
        finding = _finding(study, variables, space, matches, normal_displacements, volumes, testing)
        clusters = (
            None if study.clusters is None else _clusters(space.size_free, points, int(study.clusters), clustering)
        )
        groups = variables.tested.values if study.group and variables.tested else np.zeros(len(matches), int)

        ids = [own.name for own in members]
        side = usual_side(list(loaded.values()))
        anchor, heads = study_quality.head_fits(members)
        checks = study_quality.member_checks(members, matches, side, anchor, heads)
        person_column = subjects.person_column and subjects.person_column.only(rows)
        repeats = study_quality.repeats_check(
            members, heads, space.mean, normal_displacements, variables, person_column
        )
        mirrored = np.array([own.mirrored for own in members])
        unread = [file for row, file in enumerate(subjects.files) if row not in loaded and isinstance(file, Path)]
        cohort = Cohort(
            study=study.without_paths,
            ids=tuple(ids),
            variables=variables,
            notes=tuple(own.notes for own in members),
            left_out=left_out,
            template=template,
            points=reflected(points, mirrored),
            radii=np.array([match.radius for match in matches]),
            volumes=volumes,
            space=space,
            modes=modes,
            curves=quality_curves(displacements, modes, modelling),
            hierarchy=fit_hierarchy(space, matches, groups, sampling, progress.between(0.93, 1)),
            finding=finding,
            clusters=clusters,
            checks=checks,
            study_checks=(*study_quality.study_checks(ids, checks, variables), repeats),
            structure=common_title([own.structure for own in members]),
            side=side,
            mirrored=mirrored,
            to_itk=np.array([own.to_itk for own in members]),
            sources=(
                *sources_of(subjects.table, *unread),
                *(source for own in loaded.values() for source in own.sources),
            ),
        )
        return with_summary_checks(cohort)


def _match(
    scanned: list[Scanned], study: Study, cache: Cache, scheduler: str | None, progress: Progress
) -> tuple[Scanned, list[SubjectMatch | str]]:
    """The template, and for each subject its match or why it has none."""
    if study.corresponded:
        template = template_matches.given_template(scanned)
        return template, [template_matches.as_given(own, template) for own in scanned]
    template = template_matches.estimate_template(scanned, study.seed, cache, progress.between(0.05, 0.15))
    return template, template_matches.match_subjects(
        scanned, template, study.seed, cache, scheduler, progress.between(0.15, 0.9)
    )


def _clusters(space: ShapeSpace, points: np.ndarray, count: int, rng: np.random.Generator) -> Clusters:
    scores = principal_scores(space.normal_displacements(space.displacements(points)), space.mean.vertex_areas)
    return find_clusters(scores * np.sqrt(len(space.base)) / space.size, count, rng)


def _finding(
    study: Study,
    variables: Variables,
    space: ShapeSpace,
    matches: list[SubjectMatch],
    normal_displacements: np.ndarray,
    volumes: np.ndarray,
    rng: np.random.Generator,
) -> EffectTest | None:
    if (design := build_design(variables)) is None:
        return None
    drawn = (
        space.normal_displacements(
            space.displacements(np.array([match.points + match.offsets[draw] for match in matches]))
        )
        for draw in range(len(matches[0].offsets))
    )
    areas = space.mean.vertex_areas
    count = study.permutations
    finding = find_effect(variables, design, normal_displacements, areas, volumes, drawn, count, rng)
    return replace(finding, distribution_p=distribution_p(variables, design, normal_displacements, areas, count, rng))
