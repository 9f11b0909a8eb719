"""From the table to each structure's members: their surfaces matched to its template, with their checks."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np

from homolog.core.analysis.study import checks, repeats, template_matches
from homolog.core.analysis.study.atlas_templates import atlas_template, most_fit
from homolog.core.analysis.study.following import carried_match
from homolog.core.analysis.study.loading import Reading, read_files, too_few
from homolog.core.analysis.study.mean_templates import estimate_template
from homolog.core.analysis.study.members import Members, reflected
from homolog.core.analysis.study.repeats import HeadFitter
from homolog.core.analysis.study.settings import Study
from homolog.core.analysis.study.subjects import FEWEST_SUBJECTS, SubjectTable
from homolog.core.analysis.study.surfaces import (
    SubjectSurface,
    Wanted,
    check_subjects,
    common_structure,
    on_one_side,
    usual_side,
)
from homolog.core.analysis.study.template_matches import BareSurface
from homolog.core.analysis.study.templates import Templates
from homolog.core.analysis.study.variables import HEAD_SIZE, wants
from homolog.core.anatomy.heads import fit_heads
from homolog.core.anatomy.structure_names import check_names, structures_named
from homolog.core.base.errors import InputError, listed
from homolog.core.base.progress import Progress
from homolog.core.base.sources import Source, sources_of
from homolog.core.io.cache import Cache
from homolog.core.io.sheets import Sheet
from homolog.core.registration.maps import SubjectMatch
from homolog.core.stats.shape_space import ShapeSpace

READING_SHARE = 0.15
TEMPLATE_SHARE = 0.2
Surfaces = dict[Wanted, list[SubjectSurface]]


@dataclass(frozen=True, eq=False)
class Matching:
    """Where the `study`'s matches are kept and made, and another study's `templates`, if they are to be used."""

    study: Study
    cache: Cache
    scheduler: str | None = None
    templates: Templates | None = None
    # All structures of a volume have one head, which is fitted once.
    fit_heads: HeadFitter = field(default_factory=lambda: cache(fit_heads))

    def match(self, table: SubjectTable, progress: Progress) -> tuple[list[Members], dict[str, str]]:
        """Also gives, by title, why any structure that was asked for is left out."""
        if self.templates is not None and self.study.corresponded:
            raise InputError("template", "meshes that correspond already are not matched", "Leave one of them out")
        readings = read_files(table, self.study, self.scheduler, progress.between(0, READING_SHARE))
        wanted = self._wanted(readings)
        table = table.with_head_sizes(_head_sizes(table, readings, self.study))
        surfaces = self._surfaces(table, readings, wanted)
        templates = self._borrowed(surfaces)
        sheet = table.kept_sheet(self.study)
        sources = sources_of(table.path, *(file for file in table.files if isinstance(file, Path)))
        edited = tuple(name for name, reading in zip(table.ids, readings, strict=True) if reading.edited)
        networks = {name: reading.network for name, reading in zip(table.ids, readings, strict=True) if reading.network}
        network = ", ".join(sorted(set(networks.values())))
        matched = {}
        found: dict[Wanted, list[SubjectMatch | str]] = {}
        for number, (structure, subjects) in enumerate(surfaces.items()):
            share = progress.between(READING_SHARE, 1).between(number / len(surfaces), (number + 1) / len(surfaces))
            if structure not in templates:
                of_atlas, found = self._on_atlas(structure, surfaces, share)
                templates |= of_atlas or self._estimated(structure, surfaces, share.between(0, TEMPLATE_SHARE))
            matches = found.pop(structure, None)
            matches = matches or self._matches(subjects, templates[structure], share.between(TEMPLATE_SHARE, 1))
            lacking = _lacking(structure, table, readings)
            if members := self._gathered(sheet, subjects, templates[structure], matches, lacking, sources):
                named = replace(members, structure=structure.title, side=structure.side) if structure else members
                matched[structure] = replace(named, edited=edited, from_scans=tuple(networks), network=network)
        if not matched:
            lacking = _lacking(wanted[0], table, readings)
            raise too_few(table.path, len(table.ids) - len(lacking), lacking)
        left_out = {name.title: "too few subjects have it" for name in wanted if name and name not in matched}
        return list(matched.values()), left_out

    def _wanted(self, readings: list[Reading]) -> tuple[Wanted, ...]:
        if not self.study.structures:
            return (None,)
        offered = {name for reading in readings for name in reading.label_names}
        check_names(self.study.structures, offered)
        return structures_named(self.study.structures, offered)

    def _surfaces(self, table: SubjectTable, readings: list[Reading], wanted: tuple[Wanted, ...]) -> Surfaces:
        """Of the structures that enough subjects have.

        Upright heads spare the search for each pose, and are matched briefly. One structure on a template of its own
        can afford the full match, which is a little more exact.
        """
        lent = self.templates.structures if self.templates else ()
        upright = len(wanted) > 1 or any(template.surface.upright for template in lent)
        surfaces: Surfaces = {}
        for name in wanted:
            having = [reading for reading in readings if name in reading.surfaces]
            subjects = [reading.surfaces[name] for reading in having]
            if subjects and (upright or self._atlas_for(name, subjects)):
                subjects = [reading.surfaces[name].set_upright(reading.upright) for reading in having]
            if len(subjects) >= FEWEST_SUBJECTS:
                check_subjects(table.path, subjects, self.study)
                # A name has settled the side.
                surfaces[name] = subjects if name else on_one_side(subjects, self.study.mirror)
        usable = [row for row, reading in enumerate(readings) if reading.surfaces]
        if surfaces:
            replace(table, sheet=table.sheet.only(usable)).check_question(self.study)
        return surfaces

    def _borrowed(self, surfaces: Surfaces) -> dict[Wanted, BareSurface]:
        if self.templates is None:
            return {}
        return {
            name: self.templates.of_structure(name.text, name.side, named=True)
            if name
            else self.templates.of_structure(common_structure(subjects), usual_side(subjects))
            for name, subjects in surfaces.items()
        }

    def _atlas_for(self, name: Wanted, subjects: list[SubjectSurface]) -> BareSurface | None:
        is_wanted = self.study.atlas and self.templates is None and not self.study.corresponded
        return atlas_template(name, subjects) if is_wanted else None

    def _on_atlas(
        self, name: Wanted, surfaces: Surfaces, progress: Progress
    ) -> tuple[dict[Wanted, BareSurface], dict[Wanted, list[SubjectMatch | str]]]:
        """The templates and the matches of a structure and any twin, or nothing unless the atlas fits both."""
        sides = [side for side in dict.fromkeys([name, name and name.twin]) if side in surfaces]
        templates, matches = {}, {}
        for side, share in zip(sides, progress.shares(len(sides)), strict=True):
            if (template := self._atlas_for(side, surfaces[side])) is None:
                return {}, {}
            templates[side] = template
            matches[side] = self._matches(surfaces[side], template, share)
            if not most_fit(surfaces[side], matches[side]):
                return {}, {}
        return templates, matches

    def _estimated(self, name: Wanted, surfaces: Surfaces, progress: Progress) -> dict[Wanted, BareSurface]:
        """Of a structure and any twin: mirror images, so that a vertex is the same place on both sides."""
        bare = [subject.bare for subject in surfaces[name]]
        if self.study.corresponded:
            return {name: template_matches.given_template(bare)}
        if name is None or name.side is None:
            return {name: estimate_template(bare, self.cache, progress)}
        bare += [subject.bare.mirror_image() for subject in surfaces.get(name.twin, [])]
        template = estimate_template(bare, self.cache, progress)
        return {name: template, name.twin: template.mirror_image()}

    def _matches(
        self, subjects: list[SubjectSurface], template: BareSurface, progress: Progress
    ) -> list[SubjectMatch | str]:
        if self.study.corresponded:
            return [template_matches.as_given(subject.bare, template) for subject in subjects]
        anchors = {subject.name: subject.bare for subject in subjects if subject.anchor in ("", subject.name)}
        found = template_matches.match_subjects([*anchors.values()], template, self.cache, self.scheduler, progress)
        matches = dict(zip(anchors, found, strict=True))

        def match_of(subject: SubjectSurface) -> SubjectMatch | str:
            match = matches[subject.anchor or subject.name]
            if subject.name in anchors or isinstance(match, str):
                return match
            return carried_match(match, anchors[subject.anchor], subject.bare)

        return progress.inner().map(match_of, subjects)

    def _gathered(
        self,
        sheet: Sheet,
        tried: list[SubjectSurface],
        template: BareSurface,
        outcomes: list[SubjectMatch | str],
        left_out: dict[str, str],
        sources: tuple[Source, ...],
    ) -> Members | None:
        """Those whose match failed go into `left_out`. None if too few are left."""
        left_out |= {subject.name: why for subject, why in zip(tried, outcomes, strict=True) if isinstance(why, str)}
        subjects = [subject for subject in tried if subject.name not in left_out]
        matches = [match for match in outcomes if not isinstance(match, str)]
        if len(subjects) < FEWEST_SUBJECTS:
            return None
        points = np.array([match.points for match in matches])
        space = ShapeSpace.of(template.surface(), points, keep_size=True)
        side = usual_side(tried)
        anchor, heads = checks.head_fits(subjects, self.fit_heads)
        # A typical head of unnamed labels is taken for an adult's.
        anchor_size = subjects[anchor].brain_size or 1.0
        alike = [
            *repeats.near_copies(space.mean, space.normal_displacements(space.displacements(points))),
            *repeats.same_heads([subject.head for subject in subjects], heads, self.fit_heads),
        ]
        mirrored = np.array([subject.mirrored for subject in subjects])
        in_world = [subject.pose.inverse()(placed) for subject, placed in zip(subjects, points, strict=True)]
        return Members(
            sheet=sheet,
            ids=tuple(subject.name for subject in subjects),
            notes=tuple(subject.notes for subject in subjects),
            left_out=left_out,
            template=template,
            borrowed=self.templates is not None,
            points=reflected(np.array(in_world), mirrored),
            drawn=template_matches.drawn_heights(space, matches),
            radii=np.array([match.radius for match in matches]),
            volumes=np.array([subject.millilitres for subject in subjects]),
            checks=checks.member_checks(subjects, matches, template, side, anchor, heads),
            alike=tuple((subjects[first].name, subjects[second].name) for first, second in alike),
            side=side,
            mirrored=mirrored,
            structure=common_structure(subjects),
            label=Counter(subject.label for subject in subjects if not subject.mirrored).most_common(1)[0][0],
            to_itk=np.array([subject.to_itk for subject in subjects]),
            sources=tuple(dict.fromkeys([*sources, *(source for subject in tried for source in subject.sources)])),
            head_sizes=anchor_size * np.array([fit.size if fit and fit.one_numbering else np.nan for fit in heads]),
            subject_sources=tuple(subject.sources for subject in subjects),
            followed=tuple(subject.name for subject in subjects if subject.anchor),
        )


def _head_sizes(table: SubjectTable, readings: list[Reading], study: Study) -> list[float]:
    """That of a scan is its intracranial volume. The hull of a user's labels is another measure, and never joins it."""
    is_mixed = len({bool(reading.network) for reading in readings if reading.surfaces}) > 1
    if not wants(table.sheet, study, HEAD_SIZE):
        return [np.nan if is_mixed else reading.head_size for reading in readings]
    if is_mixed:
        cause = "it is measured in one way from scans and in another from labels, and the table has both"
        raise InputError(HEAD_SIZE, cause, "Give all as scans, or give it as a column of the table")
    unknown: dict[str, list[str]] = {}
    for name, reading in zip(table.ids, readings, strict=True):
        # One whose file cannot be read is left out anyway.
        if np.isnan(reading.head_size) and not reading.fault:
            usual = "the scan shows only part of the brain" if reading.network else "no labels cover the brain"
            unknown.setdefault(usual, []).append(name)
    if unknown:
        causes = ", nor ".join(f"for {listed(names, 5)} ({why})" for why, names in unknown.items())
        remedy = "Leave them out with `exclude`, or give it as a column of the table"
        raise InputError(HEAD_SIZE, f"it cannot be measured {causes}", remedy)
    return [reading.head_size for reading in readings]


def _lacking(structure: Wanted, table: SubjectTable, readings: list[Reading]) -> dict[str, str]:
    """The reason for each subject who has no surface of it."""
    pairs = zip(table.ids, readings, strict=True)
    return {name: reading.obstacle_to(structure) for name, reading in pairs if structure not in reading.surfaces}
