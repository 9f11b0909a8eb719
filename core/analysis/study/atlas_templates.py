"""The atlas as a study's template, so that a subject's match depends on no one else."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from homolog.core.analysis.quality.shapes import fit_checks
from homolog.core.analysis.study.surfaces import SubjectSurface, Wanted, common_structure, usual_side
from homolog.core.analysis.study.template_matches import BareSurface
from homolog.core.anatomy.structure_names import StructureName
from homolog.core.atlas.shapes import AtlasStructure, shipped_atlas
from homolog.core.registration.maps import SubjectMatch

# If more of the subjects than this fit it poorly, their protocol or their anatomy is not the atlas's.
MOST_UNFITTING = 0.25


def atlas_template(name: Wanted, subjects: Sequence[SubjectSurface]) -> BareSurface | None:
    """For labels that are named, have their side and their axes, and are mostly of a child's or an adult's size."""
    name = name or StructureName.of(common_structure(subjects), usual_side(subjects))
    structure = shipped_atlas().structures.get(name)
    if structure is None or not all(subject.is_label and subject.bare.in_scanner for subject in subjects):
        return None
    if not structure.has_size_of(float(np.median([subject.size for subject in subjects]))):
        return None
    return template_of(structure)


def template_of(structure: AtlasStructure) -> BareSurface:
    surface = structure.surface
    version = shipped_atlas().version
    return BareSurface(surface.vertices, surface.faces, in_scanner=True, sided=True, upright=True, atlas=version)


def most_fit(subjects: Sequence[SubjectSurface], matches: Sequence[SubjectMatch | str]) -> bool:
    def fits(subject: SubjectSurface, match: SubjectMatch | str) -> bool:
        if isinstance(match, str):
            return False
        checks = fit_checks(match.quality, "", "", to_mean=False, confirmed=subject.bare.upright)
        return all(check.level == "good" for check in checks)

    return 1 - sum(map(fits, subjects, matches)) / len(subjects) <= MOST_UNFITTING
