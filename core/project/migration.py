"""Work that format 1 saved. What it stored wrongly is computed again, or marked."""

from __future__ import annotations

from dataclasses import replace
from typing import TypeVar

import numpy as np

from homolog.core.analysis.change.movement import movements
from homolog.core.analysis.matching.result import Match
from homolog.core.analysis.quality.shapes import fit_checks
from homolog.core.analysis.study.result import Cohort
from homolog.core.analysis.study.structure import StructureCohort, with_summary_checks
from homolog.core.anatomy.cropping import with_scan_cropped
from homolog.core.anatomy.shape import Shape
from homolog.core.base.verdict import Check
from homolog.core.geometry.enclosure import enclosed_volume
from homolog.core.geometry.surface import Surface
from homolog.core.io.guard import before_any_path
from homolog.core.project.format1 import upgraded
from homolog.core.project.project import Project
from homolog.core.project.schema import FILE
from homolog.core.project.store import Tree
from homolog.core.project.workbook import Workbook
from homolog.core.registration.maps import FitQuality
from homolog.core.registration.pair import astray_share
from homolog.core.stats.design import comparison
from homolog.core.stats.effects import EffectTest, strongest
from homolog.core.stats.inference import volume_test
from homolog.core.stats.resampling import Resamples
from homolog.core.stats.shape_space import Modes, ShapeSpace

Work = TypeVar("Work")
OLD_TESTS = (
    "The tests of the surface were saved by an earlier Homolog, and reject too often if groups differ in spread or "
    "people in slope. Run the study again."
)


def from_format_1(stored: Tree) -> Project | Cohort:
    tree = upgraded(stored)
    work = FILE.decode(tree, {})
    if isinstance(work, Cohort):
        return replace(work, structures=(_corrected_cohort(work.single, tree["fits"]),))
    return work if work.result is None else replace(work, result=_corrected_match(work.result))


def with_scans_cropped(work: Work) -> Work:
    """For saving. A project of format 1 is shown with its scans as they were, but they could show a face."""
    if isinstance(work, Workbook):
        return replace(work, matches=tuple(map(with_scans_cropped, work.matches)))
    if not isinstance(work, Project):
        return work
    views = {*work.views, *(work.result.views if work.result else ())}
    cropped = {view: with_scan_cropped(view) if isinstance(view, Shape) else view for view in views}
    if all(view is cropped[view] for view in views):
        return work
    result = work.result and replace(work.result, views=tuple(cropped[view] for view in work.result.views))
    return replace(work, views=tuple(cropped[view] for view in work.views), result=result)


def _corrected_match(result: Match) -> Match:
    """Format 1 kept no checks, so the match is judged as a new one, and gets the figures that those checks read."""
    if (correspondence := result.correspondence) is None:
        return result
    registrations = []
    for registration, surface in zip(correspondence.registrations, correspondence.surfaces, strict=True):
        if registration is not None:
            weights = surface.vertex_areas * registration.to_template.probability + 1e-12
            astray = astray_share(registration.to_template.radius / correspondence.template.size, weights)
            ambiguity = 1 - registration.hypotheses[0].probability
            quality = replace(
                registration.quality,
                pose_ambiguity=ambiguity,
                astray=astray if registration.route == "articulated" else 0.0,
            )
            registration = replace(registration, quality=quality)
        registrations.append(registration)
    correspondence = replace(correspondence, registrations=tuple(registrations))
    # Change was measured from the reference, also where that was not the earliest visit.
    moved = result.movements if result.baseline == 0 else movements(result.shapes, correspondence)
    return replace(result, correspondence=correspondence, movements=moved)


def _corrected_cohort(cohort: StructureCohort, fits: np.ndarray) -> StructureCohort:
    checks = []
    for name, (_, strain, ambiguity) in zip(cohort.ids, fits.tolist(), strict=True):
        quality = FitQuality(
            strain, disagreement=0, radius=0, missing=0, missing_on_template=0, pose_ambiguity=ambiguity
        )
        judged = fit_checks(quality, name, "the template", to_mean=True, confirmed=False)
        checks.append(tuple(check for check in judged if check.code in ("strain", "rival_pose")))
    cohort = replace(
        cohort,
        study=cohort.study.without_paths,
        left_out={name: before_any_path(reason) for name, reason in cohort.left_out.items()},
        checks=tuple(checks),
        study_checks=(Check("old_tests", 1, (0, None), OLD_TESTS),) if cohort.finding else (),
    )
    if cohort.study.corresponded:
        cohort = _wound_outward(cohort)
    if cohort.space.keep_size:
        # Size entered as its logarithm, so the modes were not quite in millimetres.
        cohort = replace(cohort, modes=Modes.of(cohort.displacements))
    if cohort.finding is not None:
        cohort = replace(cohort, finding=_corrected_test(cohort.finding, cohort))
    return with_summary_checks(cohort)


def _wound_outward(cohort: StructureCohort) -> StructureCohort:
    """Meshes that were wound inward flipped every sign."""
    mean = cohort.space.mean
    if not enclosed_volume(turned := Surface(mean.vertices, mean.faces[:, ::-1])):
        return cohort
    test = cohort.finding
    if test is not None and len(cohort.contrasts) == 1:
        test = replace(test, effect=-test.effect, effects=-test.effects, cohens_d=-test.cohens_d)
    template = replace(cohort.template, faces=turned.faces)
    return replace(cohort, space=ShapeSpace(turned, cohort.space.keep_size), template=template, finding=test)


def _corrected_test(test: EffectTest, cohort: StructureCohort) -> EffectTest:
    variables = cohort.variables
    assert variables.tested is not None
    people = variables.people(len(cohort.ids))
    resamples = Resamples.draw(people.max() + 1, cohort.study.permutations, np.random.default_rng(cohort.study.seed))
    volume = volume_test(variables, cohort.volumes, people, resamples, within=test.within_person)
    if len(cohort.contrasts) > 1:
        # The effect was the range of the groups' means, which is never inward.
        design = comparison(variables, within=test.within_person)
        effects = design.slopes @ design.adjusted(cohort.space.normal_displacements(cohort.displacements))
        cohens_d = strongest(effects) * test.cohens_d / np.maximum(test.effect, 1e-30)
        test = replace(test, effects=effects, effect=strongest(effects), cohens_d=cohens_d)
    return replace(test, volume=volume[0] if volume else None)
