"""The marks of a study, of a match and of a patient."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from homolog.core.analysis.matching.result import Match
from homolog.core.analysis.measuring.brain import read_brain
from homolog.core.analysis.measuring.reuse import Reuse
from homolog.core.analysis.patient.result import Patient
from homolog.core.analysis.people.marks import Marks, MatchedStructure
from homolog.core.analysis.quality.shapes import fit_checks
from homolog.core.analysis.study import template_matches
from homolog.core.analysis.study.atlas_templates import template_of
from homolog.core.analysis.study.described import Column, study_columns
from homolog.core.analysis.study.result import Cohort
from homolog.core.analysis.study.surfaces import SubjectSurface
from homolog.core.analysis.study.template_matches import BareSurface, drawn_heights
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.structure_names import StructureName, structures_named
from homolog.core.anatomy.subject import Subject
from homolog.core.atlas.shapes import shipped_atlas
from homolog.core.base.errors import InputError, listed
from homolog.core.base.progress import Progress
from homolog.core.base.verdict import Verdict
from homolog.core.geometry.transform import MIRROR
from homolog.core.io.atomic import cache_folder
from homolog.core.io.cache import Cache
from homolog.core.registration.maps import SubjectMatch
from homolog.core.registration.onto_template import KEPT_DRAWS
from homolog.core.stats.shape_space import ShapeSpace

Matched = Cohort | Match | Patient
VOLUME = "volume (ml)"
YEARS = "years"
# A shape that lacks more of the mean has no place among whole ones.
MOST_MISSING = 0.1
FEWEST_FOR_MODES = 3


@dataclass(frozen=True, eq=False)
class Found:
    """One structure of one mark: its `match`, or else the `reason` why it has none."""

    match: SubjectMatch | None
    reason: str = ""
    doubtful: bool = False
    millilitres: float = np.nan


def structures_of(result: Matched) -> list[StructureName]:
    """Those that a space can be made of."""
    if isinstance(result, Cohort):
        return [structure.name for structure in result.structures]
    if isinstance(result, Patient):
        shapes = {structure.name: structure.shape for structure in result.structures}
        return [name for name, shape in shapes.items() if shape and shipped_atlas().structure_of(shape)]
    return [StructureName.of(shape.structure, shape.known_side) for shape in result.shapes[:1]]


def chosen_structures(result: Matched, asked: Sequence[str]) -> list[StructureName]:
    offered = structures_of(result)
    if not offered:
        cause = "tables have no shapes" if isinstance(result, Match) else "none of its structures is like the atlas's"
        raise InputError("space of people", cause, "Give a study, or a match of three shapes or more")
    if not asked or list(asked) == ["all"]:
        return offered
    texts = [name.text for name in offered]
    chosen = []
    for entry in asked:
        meant = {(name.key, name.side) for name in structures_named([entry], texts)}
        if not (named := [name for name in offered if (name.key, name.side) in meant]):
            raise InputError(f'"{entry}"', "the result has no such structure", f"Choose from {listed(texts, 20)}")
        chosen += named
    return [name for name in offered if name in chosen]


def marks_of(result: Matched, names: Sequence[StructureName], progress: Progress) -> Marks:
    if isinstance(result, Cohort):
        return _of_study(result, names)
    return _of_patient(result, names, progress) if isinstance(result, Patient) else _of_match(result, progress)


def _of_study(cohort: Cohort, names: Sequence[StructureName]) -> Marks:
    """An unreliable match is left out, as it is of the study's maps."""
    chosen = [structure for structure in cohort.structures if structure.name in names]
    mapped = set[str]().union(*(structure.ids_in_maps for structure in chosen))
    ids = tuple(name for name in cohort.ids if name in mapped)
    row_of = {name: row for row, name in enumerate(ids)}
    structures = []
    doubtful = np.zeros(len(ids), bool)
    volumes = np.full((len(chosen), len(ids)), np.nan)
    for number, structure in enumerate(chosen):
        kept = np.flatnonzero(structure.in_maps)
        rows = np.array([row_of[structure.ids[row]] for row in kept])
        drawn = np.zeros((len(kept), 0, len(structure.space.base)))
        drawn = drawn if structure.drawn is None else structure.drawn[kept]
        points = structure.one_sided_points[kept]
        structures.append(MatchedStructure(structure.name, structure.template, rows, points, drawn))
        doubtful[rows] |= [structure.verdicts[row].level != "good" for row in kept]
        volumes[number, rows] = structure.volumes[kept]
    columns = study_columns(cohort, ids) | {VOLUME: Column(volumes.sum(0))}
    person_of = cohort.person_of
    people = tuple(person_of[name] for name in ids)
    return Marks(
        ids=ids,
        people=people,
        times=_times(columns, people),
        doubtful=doubtful,
        columns=columns,
        structures=tuple(structures),
        on_atlas=False,
        left_out={name: found.reason for name, found in chosen[0].inclusions.items() if name not in mapped},
        sources=cohort.sources,
    )


def _times(columns: dict[str, Column], people: Sequence[str]) -> np.ndarray:
    """The first column that tells each person's visits apart, a quantity before a factor, or else the table's order."""
    given = [column for heading, column in columns.items() if heading != VOLUME]
    for column in sorted(given, key=lambda column: bool(column.levels)):
        if np.isfinite(column.values).all() and len(set(zip(people, column.values, strict=True))) == len(people):
            return column.values
    return np.arange(len(people), dtype=float)


def on_template(subjects: Sequence[SubjectSurface], template: BareSurface, progress: Progress) -> list[Found]:
    surfaces = [subject.bare for subject in subjects]
    matches = template_matches.match_subjects(surfaces, template, Cache(cache_folder()), None, progress)
    found = []
    for subject, match in zip(subjects, matches, strict=True):
        if isinstance(match, str):
            found.append(Found(None, f"{match.capitalize()}."))
            continue
        to_mean = template.is_own_mean
        checks = fit_checks(match.quality, "It", "the mean", to_mean=to_mean, confirmed=subject.bare.upright)
        verdict = Verdict.of([*subject.checks, *checks], "")
        usable = match if verdict.level != "unreliable" else None
        found.append(Found(usable, verdict.reason, verdict.level != "good", subject.millilitres))
    return found


def _of_match(result: Match, progress: Progress) -> Marks:
    shapes = result.shapes
    name = structures_of(result)[0]
    known = [shipped_atlas().structure_of(shape) for shape in shapes]
    if on_atlas := all(structure and structure.name in (name, name.twin) for structure in known):
        assert known[0] is not None
        template = template_of(known[0])
        subjects = [SubjectSurface.of(shape, shape.name) for shape in shapes]
        subjects = [subject if subject.side == name.side else subject.mirror_image() for subject in subjects]
        found = on_template(subjects, template, progress)
    elif len(shapes) < FEWEST_FOR_MODES or result.alignment.articulated:
        cause = "bent shapes have no mean" if result.alignment.articulated else "two shapes have no modes"
        raise InputError("space of people", cause, "Match three smooth shapes or more, or a deep structure's labels")
    else:
        mean = result.alignment.template
        template = BareSurface(mean.vertices, mean.faces, all(shape.space for shape in shapes))
        found = [_as_matched(result, index) for index in range(len(shapes))]
    ids = [shape.name for shape in shapes]
    marks = _gathered(ids, result.times, {(name, template): found}, on_atlas=on_atlas)
    return replace(marks, sources=tuple(source for shape in shapes for source in shape.sources))


def _as_matched(result: Match, index: int) -> Found:
    shape = result.shapes[index]
    registration = result.alignment.registrations[index]
    assert registration is not None
    # The reference's verdict is that of the whole match.
    verdict = result.verdicts[index] if index else Verdict.of([], "")
    if verdict.level == "unreliable":
        return Found(None, verdict.reason)
    mapping = registration.from_template
    if np.mean(mapping.probability < 0.5) > MOST_MISSING:
        return Found(None, "A part of it is missing.")
    points = shape.surface.positions(mapping.points)
    offsets = mapping.offsets(np.arange(len(points)), np.arange(KEPT_DRAWS)).transpose(1, 0, 2)
    if registration.pose.mirrors:
        points, offsets = MIRROR(points), MIRROR(offsets)
    match = SubjectMatch(points, offsets, 0.0, registration.quality)
    return Found(match, "", verdict.level != "good", shape.millilitres or np.nan)


def _of_patient(patient: Patient, names: Sequence[StructureName], progress: Progress) -> Marks:
    """Each visit is placed by its own labels."""
    if patient.subject is None:
        raise InputError("patient", "it was saved without its visits", "Examine it again from its files")
    visits = patient.subject.visits
    brains = [read_brain(Subject((visit,)), names, Reuse(), progress.inner()) for visit in visits]
    found = {}
    for name, share in zip(names, progress.shares(len(names)), strict=True):
        shapes: dict[int, Shape] = {row: last for row, brain in enumerate(brains) if (last := brain.series[name].last)}
        subjects = [SubjectSurface.of(shape, "It").set_upright(brains[row].upright) for row, shape in shapes.items()]
        template = template_of(shipped_atlas().structures[name])
        matched = dict(zip(shapes, on_template(subjects, template, share), strict=True))
        unsound = Found(None, f"Its {name.text} is absent or unsound.")
        found[name, template] = [matched.get(row, unsound) for row in range(len(visits))]
    ids = [f"Visit {number}" for number in range(1, len(visits) + 1)]
    marks = _gathered(ids, patient.years, found, on_atlas=True)
    return replace(marks, people=(patient.name,) * len(marks.ids), sources=patient.sources)


def matched_structure(name: StructureName, template: BareSurface, found: Sequence[Found]) -> MatchedStructure:
    matches = {row: one.match for row, one in enumerate(found) if one.match is not None}
    points = np.array([match.points for match in matches.values()])
    drawn = drawn_heights(ShapeSpace.of(template.surface(), points, keep_size=True), list(matches.values()))
    return MatchedStructure(name, template, np.array(list(matches)), points, drawn)


def _gathered(
    ids: Sequence[str],
    years: Sequence[float],
    found: dict[tuple[StructureName, BareSurface], list[Found]],
    *,
    on_atlas: bool,
) -> Marks:
    """With `years`, all are one person's visits."""
    by_mark = dict(zip(ids, zip(*found.values(), strict=True), strict=True))
    kept = [row for row, name in enumerate(ids) if any(one.match for one in by_mark[name])]
    names = tuple(ids[row] for row in kept)
    left_out = {name: structures[0].reason for name, structures in by_mark.items() if name not in names}
    if len(kept) < (1 if on_atlas else FEWEST_FOR_MODES):
        name, reason = next(iter(left_out.items()))
        raise InputError("space of people", f"too few shapes can be placed ({name}: {reason})", "Check the labels")
    times = np.array(years or range(len(ids)), float)[kept]
    columns = {YEARS: Column(times)} if years else {}
    columns[VOLUME] = Column(np.array([sum(one.millilitres for one in by_mark[name]) for name in names]))
    usable = {key: [ones[row] for row in kept] for key, ones in found.items() if any(one.match for one in ones)}
    return Marks(
        ids=names,
        people=(names[0],) * len(names) if years else names,
        times=times,
        doubtful=np.array([any(one.doubtful for one in by_mark[name]) for name in names]),
        columns=columns,
        structures=tuple(matched_structure(*key, ones) for key, ones in usable.items()),
        on_atlas=on_atlas,
        left_out=left_out,
    )
