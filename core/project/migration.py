"""Records of format 1 brought to today's. What that format stored wrongly is computed again, or marked."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from homolog.core.analysis.change.movement import baseline_of, movements
from homolog.core.analysis.quality.shapes import fit_checks
from homolog.core.analysis.quality.verdict import Check
from homolog.core.geometry.enclosure import enclosed_volume
from homolog.core.geometry.surface import Surface
from homolog.core.io.guard import before_any_path
from homolog.core.registration.maps import FitQuality
from homolog.core.registration.pair import astray_share
from homolog.core.sources import Source, name_digest
from homolog.core.stats.design import comparison
from homolog.core.stats.effects import EffectTest, strongest, volume_effect
from homolog.core.stats.shape_space import Modes, ShapeSpace

Fields = dict[str, Any]
OLD_TESTS = (
    "The tests of the surface were saved by an earlier Homolog, and reject too often if groups differ in spread or "
    "people in slope. Run the study again."
)


def from_format_1(kind: str, fields: Fields) -> Fields:
    changes = _UPGRADES[kind](fields) if kind in _UPGRADES else {}
    return fields | changes


def _repeatability(fields: Fields) -> Fields:
    return {"measured": not fields["source"].startswith(("the default", "set by the user")), "as_saved": True}


def _shape(fields: Fields) -> Fields:
    """Nothing was kept of a mesh's file, but it most likely has the shape's name."""
    endings = (".ply", ".vtp", ".vtk", ".obj", ".surf.gii") if fields["mask"] is None else ()
    return {"sources": tuple(Source(name_digest(fields["name"] + ending)) for ending in endings)}


def _alignment(fields: Fields) -> Fields:
    """The checks now read all their figures from a link's quality."""
    links = []
    for link, surface in zip(fields["links"], fields["surfaces"], strict=True):
        if link is not None:
            weights = surface.vertex_areas * link.to_hub.probability + 1e-12
            astray = astray_share(link.to_hub.radius / fields["hub"].size, weights) if link.rivals[0].bent else 0.0
            link = replace(link, quality=replace(link.quality, rival=1 - link.rivals[0].probability, astray=astray))
        links.append(link)
    return {"links": tuple(links)}


def _match(fields: Fields) -> Fields:
    """Change was measured from the reference, also where that was not the earliest visit."""
    if fields["warp"] is None or baseline_of(fields["views"]) == 0:
        return {}
    return {"movements": movements(fields["views"], fields["warp"])}


def _finding(fields: Fields) -> Fields:
    """The stored effect on "volume" was one on centroid size. The cohort computes the true one."""
    del fields["size_percent"], fields["size_p"]
    return {"effects": fields["effect"][None], "volume": None}


def _cohort(fields: Fields) -> Fields:
    checks = []
    for name, (_, strain, rival) in zip(fields["ids"], fields["fits"].tolist(), strict=True):
        quality = FitQuality(strain, disagreement=0, radius=0, missing=0, missing_on_template=0, pose_ambiguity=rival)
        own = fit_checks(quality, name, "the template", to_mean=True, confirmed=False)
        checks.append(tuple(check for check in own if check.code in ("strain", "rival_pose")))
    changes: Fields = {
        "checks": tuple(checks),
        "study_checks": (),
        "side": None,
        "study": fields["study"].without_paths,
        "left_out": {name: before_any_path(reason) for name, reason in fields["left_out"].items()},
        # Nothing was kept of the table's file. Under this name, an export would replace it.
        "sources": (Source(name_digest("subjects.csv")),),
        "mirrored": np.zeros(len(checks), bool),
    }
    space = fields["space"]
    finding = fields["finding"]
    if fields["study"].corresponded and enclosed_volume(turned := _inside_out(space.mean)):
        # The meshes were wound inward, which flipped every sign.
        changes["space"] = space = ShapeSpace(turned, space.keep_size)
        changes["template"] = replace(fields["template"], faces=turned.faces)
        if finding is not None and len(fields["variables"].tested.levels) <= 2:
            finding = replace(finding, effect=-finding.effect, effects=-finding.effects, cohens_d=-finding.cohens_d)
    if space.keep_size:
        # Size entered as its logarithm, so the modes were not quite in millimetres.
        changes["modes"] = Modes.of(space.displacements(fields["points"]))
    if finding is not None:
        changes["finding"] = _mended_finding(finding, space, fields)
        changes["study_checks"] = (Check("old_tests", 1, (0, None), OLD_TESTS),)
    return changes


def _inside_out(surface: Surface) -> Surface:
    return Surface(surface.vertices, surface.faces[:, ::-1])


def _mended_finding(finding: EffectTest, space: ShapeSpace, cohort: Fields) -> EffectTest:
    study = cohort["study"]
    variables = cohort["variables"]
    rng = np.random.default_rng(study.seed)
    volume = volume_effect(variables, cohort["volumes"], study.permutations, rng, within=finding.within_person)
    if len(variables.tested.levels) > 2:
        # The effect was the range of the groups' means, which is never inward.
        design = comparison(variables, variables.tested, within=finding.within_person)
        effects = design.slopes @ design.adjusted(space.normal_displacements(space.displacements(cohort["points"])))
        cohens_d = strongest(effects) * finding.cohens_d / np.maximum(finding.effect, 1e-30)
        finding = replace(finding, effects=effects, effect=strongest(effects), cohens_d=cohens_d)
    return replace(finding, volume=volume)


_UPGRADES: dict[str, Callable[[Fields], Fields]] = {
    "Repeatability": _repeatability,
    "Shape": _shape,
    "Alignment": _alignment,
    "Match": _match,
    "Finding": _finding,
    "Cohort": _cohort,
}
