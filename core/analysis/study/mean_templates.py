"""A template from a study's own subjects, where the atlas does not serve. It knows no group labels."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from homolog.core.analysis.study.cache import code_digest
from homolog.core.analysis.study.template_matches import BareSurface, match_subjects
from homolog.core.base.progress import Progress
from homolog.core.geometry.simplify import decimated
from homolog.core.geometry.transform import Similarity, kabsch
from homolog.core.io.cache import Cache
from homolog.core.registration.pair import MIRRORED
from homolog.core.registration.template import mean_template

# For the first mean, which has the detail of one of them, and for the second, which has lost it.
FIRST_SUBJECTS = 6
TEMPLATE_SUBJECTS = 24
# For one structure, and for each of several in upright heads: about a millimetre apart on a hippocampus.
MOST_POINTS = 3000
MOST_POINTS_UPRIGHT = 2000


def estimate_template(subjects: list[BareSurface], cache: Cache, progress: Progress) -> BareSurface:
    """The mean of some subjects, drawn by their content, so that neither groups nor the table's order matter.

    That of upright subjects lies where they do in the head.
    """
    upright = [subject for subject in subjects if subject.upright]
    pool = upright if 2 * len(upright) > len(subjects) else subjects
    chosen = sorted(pool, key=BareSurface.digest)[:TEMPLATE_SUBJECTS]
    key = chosen[0].digest([subject.key for subject in chosen], code_digest())
    sided = all(subject.sided for subject in chosen)
    in_place = all(subject.upright for subject in chosen)
    if (arrays := cache.get(key)) is None:
        members = progress.map(BareSurface.member, chosen[:FIRST_SUBJECTS])
        mean = mean_template(members, np.random.default_rng(0), progress.between(0, 0.4))
        surface = decimated(mean.prepared.world, MOST_POINTS_UPRIGHT if in_place else MOST_POINTS)
        place = np.mean([subject.surface().centre for subject in chosen], axis=0) if in_place else 0
        first = BareSurface(surface.vertices + place, surface.faces, mean.in_scanner, sided, in_place)
        vertices = _unbiased(first, chosen, progress.between(0.4, 1))
        arrays = {"vertices": vertices, "faces": surface.faces, "in_scanner": np.array(mean.in_scanner)}
        cache.put(key, arrays)
    return BareSurface(arrays["vertices"], arrays["faces"], bool(arrays["in_scanner"]), sided, in_place)


def _unbiased(first: BareSurface, subjects: list[BareSurface], progress: Progress) -> np.ndarray:
    """The mean of its vertices on the subjects, who count alike whatever their size."""
    # An upright template is matched briefly. It gives no pose to a subject that is not upright.
    matches = match_subjects(subjects, replace(first, upright=True), None, None, progress)
    shapes = [match.points for match in matches if not isinstance(match, str) and match.quality.mirror_odds <= MIRRORED]
    if not shapes:
        return first.vertices
    sizes = np.array([points.var(0).sum() ** 0.5 for points in shapes])
    scaled = [points * np.median(sizes) / size for points, size in zip(shapes, sizes, strict=True)]
    return np.mean([Similarity(*kabsch(points, first.vertices, np.ones(len(points))))(points) for points in scaled], 0)
