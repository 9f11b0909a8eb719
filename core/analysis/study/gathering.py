"""From the subjects' surfaces to their matches, each with its checks."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cache

import numpy as np

from homolog.core.analysis.study import checks, repeats, template_matches
from homolog.core.analysis.study.cache import Cache
from homolog.core.analysis.study.loading import Loaded, usual_side
from homolog.core.analysis.study.members import Members, reflected
from homolog.core.analysis.study.repeats import HeadFitter
from homolog.core.analysis.study.subjects import FEWEST_SUBJECTS
from homolog.core.analysis.study.template_matches import Scanned
from homolog.core.analysis.study.templates import Templates
from homolog.core.anatomy.heads import fit_heads
from homolog.core.anatomy.names import common_title
from homolog.core.base.progress import Progress
from homolog.core.base.sources import Source
from homolog.core.geometry.surface import dots
from homolog.core.io.sheets import Sheet
from homolog.core.registration.maps import SubjectMatch
from homolog.core.stats import kendall
from homolog.core.stats.shape_space import ShapeSpace


@dataclass(frozen=True, eq=False)
class Matching:
    """Where the matches are kept and made, and another study's `templates`, if they are to be used."""

    cache: Cache
    scheduler: str | None = None
    templates: Templates | None = None
    # All structures of a volume have one head, which is fitted once.
    fit_heads: HeadFitter = field(default_factory=lambda: cache(fit_heads))

    def matches(self, loaded: list[Loaded], template: Scanned, progress: Progress) -> list[SubjectMatch | str]:
        scanned = [own.scanned for own in loaded]
        return template_matches.match_subjects(scanned, template, self.cache, self.scheduler, progress)

    def gathered(
        self,
        sheet: Sheet,
        loaded: list[Loaded],
        template: Scanned,
        found: list[SubjectMatch | str],
        left_out: dict[str, str],
        sources: tuple[Source, ...],
    ) -> Members | None:
        """Those whose match failed go into `left_out`. None if too few are left."""
        left_out |= {own.name: why for own, why in zip(loaded, found, strict=True) if isinstance(why, str)}
        subjects = [own for own in loaded if own.name not in left_out]
        matches = [match for match in found if not isinstance(match, str)]
        if len(subjects) < FEWEST_SUBJECTS:
            return None
        points = np.array([match.points for match in matches])
        space = ShapeSpace.of(template.surface(), points, keep_size=True)
        turns = kendall.procrustes_rotations(space.mean.vertices, points)
        drawn = [
            dots(own.offsets, space.normals @ turn).astype(np.float16) for own, turn in zip(matches, turns, strict=True)
        ]
        side = usual_side(loaded)
        anchor, heads = checks.head_fits(subjects, self.fit_heads)
        # A typical head of unnamed labels is taken for an adult's.
        anchor_size = subjects[anchor].brain_size or 1.0
        alike = [
            *repeats.near_copies(space.mean, space.normal_displacements(space.displacements(points))),
            *repeats.same_heads([own.head for own in subjects], heads, self.fit_heads),
        ]
        mirrored = np.array([own.mirrored for own in subjects])
        in_world = np.array([own.pose.inverse()(match.points) for own, match in zip(subjects, matches, strict=True)])
        return Members(
            sheet=sheet,
            ids=tuple(own.name for own in subjects),
            notes=tuple(own.notes for own in subjects),
            left_out=left_out,
            template=template,
            borrowed=self.templates is not None,
            points=reflected(in_world, mirrored),
            drawn=np.array(drawn),
            radii=np.array([match.radius for match in matches]),
            volumes=np.array([own.millilitres for own in subjects]),
            checks=checks.member_checks(subjects, matches, template, side, anchor, heads),
            alike=tuple((subjects[first].name, subjects[second].name) for first, second in alike),
            side=side,
            mirrored=mirrored,
            structure=common_title([own.structure for own in subjects]),
            to_itk=np.array([own.to_itk for own in subjects]),
            sources=tuple(dict.fromkeys([*sources, *(source for own in loaded for source in own.sources)])),
            head_sizes=anchor_size * np.array([fit.size if fit and fit.one_numbering else np.nan for fit in heads]),
            subject_sources=tuple(subject.sources for subject in subjects),
        )
