"""One structure's shape model and checks, which need no test."""

from __future__ import annotations

from dataclasses import replace
from itertools import compress

import numpy as np

from homolog.core.analysis.study.checks import methods_check, repeats_check, study_checks
from homolog.core.analysis.study.losses import can_spare, log_losses
from homolog.core.analysis.study.members import Members
from homolog.core.analysis.study.settings import Study
from homolog.core.analysis.study.spaces import space_checks
from homolog.core.analysis.study.structure import StructureCohort, with_summary_checks
from homolog.core.base.errors import InputError
from homolog.core.base.progress import Progress
from homolog.core.stats.design import Variables
from homolog.core.stats.distributions import principal_scores
from homolog.core.stats.hierarchy import fit_hierarchy
from homolog.core.stats.mixture import Clusters, find_clusters
from homolog.core.stats.shape_space import Modes, ShapeSpace, quality_curves


def modelled(members: Members, study: Study, variables: Variables, progress: Progress) -> StructureCohort:
    # Who is an outlier depends on who else is included.
    members = replace(
        members, checks=tuple(tuple(check for check in row if check.code != "outlier") for row in members.checks)
    )
    points = members.one_sided_points
    in_maps = members.reliable_matches
    if not (study.drop_unreliable and can_spare(in_maps, variables)):
        in_maps = np.ones(len(points), bool)
    out_of_maps = tuple(compress(members.ids, ~in_maps))
    log_losses(members, out_of_maps)
    space = ShapeSpace.of(members.template.surface(), points[in_maps], study.keep_size)
    displacements = space.displacements(points[in_maps])
    modes = Modes.of(displacements)
    clustering, modelling, sampling = np.random.default_rng(study.seed).spawn(3)
    hierarchy = None
    if study.hierarchy:
        hierarchy = fit_hierarchy(space, points[in_maps], variables.groups(len(points))[in_maps], sampling, progress)
    cohort = StructureCohort(
        **members.as_members,
        study=study.without_paths,
        variables=variables,
        space=space,
        modes=modes,
        curves=quality_curves(displacements, modes, modelling),
        hierarchy=hierarchy,
        finding=None,
        clusters=None
        if study.clusters is None
        else _clusters(space.size_free, points, int(study.clusters), clustering),
        study_checks=(
            *study_checks(list(members.ids), members.checks, variables),
            repeats_check(members, variables),
            methods_check(members, variables),
        ),
        out_of_maps=out_of_maps,
    )
    return with_summary_checks(replace(cohort, study_checks=(*space_checks(cohort), *cohort.study_checks)))


def _clusters(space: ShapeSpace, points: np.ndarray, count: int, rng: np.random.Generator) -> Clusters:
    if count > len(points) // 2:
        raise InputError("clusters", f"{len(points)} subjects are too few for {count}", "Ask for fewer")
    scores = principal_scores(space.normal_displacements(space.displacements(points)), space.mean.vertex_areas)
    return find_clusters(scores * np.sqrt(len(space.base)) / space.size, count, rng)
