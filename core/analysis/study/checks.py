"""The checks of a cohort: each subject's, which are a pair's, and those of the study as a whole."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from hashlib import sha256

import numpy as np

from homolog.core.analysis.quality.shapes import atlas_check, fit_checks, sides_check, size_check
from homolog.core.analysis.study.members import Members
from homolog.core.analysis.study.repeats import HeadFitter
from homolog.core.analysis.study.surfaces import SubjectSurface
from homolog.core.analysis.study.template_matches import BareSurface
from homolog.core.analysis.study.variables import person_column
from homolog.core.anatomy.heads import HeadFit
from homolog.core.anatomy.names import Side
from homolog.core.base.errors import listed
from homolog.core.base.verdict import Check
from homolog.core.geometry.repair import components
from homolog.core.geometry.transform import Similarity, kabsch
from homolog.core.registration.maps import SubjectMatch
from homolog.core.stats.design import Variables

# The head that the others are held against is the most central of this many.
ANCHOR_CANDIDATES = 7
# Below this many people in a group, its spread is too little known for a test of means to hold its level.
SMALLEST_GROUP = 5
# The share of subjects above which a fault of some spoils the test of all.
SPOILING_SHARE = 0.1
# What the columns are called that say who was picked out in the space of people.
LASSOED = "lassoed"


def subject_checks(
    subject: SubjectSurface,
    match: SubjectMatch,
    template: BareSurface,
    usual_size: float,
    side: Side | None,
    *,
    confirmed: bool = False,
) -> Iterator[Check]:
    """Of a member of a cohort, or of a new subject that is scored against it."""
    yield from subject.checks
    yield size_check(subject.name, "the template", subject.size / usual_size)
    if subject.side and side and not subject.mirrored:
        yield sides_check(subject.name, "the template", opposite=subject.side != side)
    yield from fit_checks(
        match.quality, subject.name, "the template", to_mean=template.is_own_mean, confirmed=confirmed
    )


def head_fits(subjects: list[SubjectSurface], fit_heads: HeadFitter) -> tuple[int, list[HeadFit | None]]:
    """The row of a typical head, and each subject's head laid on it."""
    heads = {
        row: subject.head for row, subject in enumerate(subjects) if subject.head is not None and not subject.mirrored
    }
    candidates = sorted(heads, key=lambda row: sha256(heads[row].centroids.tobytes()).digest())[:ANCHOR_CANDIDATES]

    def usual_gap(row: int) -> float:
        fits = [fit_heads(heads[other], heads[row]) for other in candidates]
        return float(np.median([1 if fit is None else fit.gap for fit in fits]))

    anchor = min(candidates, key=usual_gap, default=0)
    return anchor, [fit_heads(subject.head, subjects[anchor].head) for subject in subjects]


def member_checks(
    subjects: list[SubjectSurface],
    matches: list[SubjectMatch],
    template: BareSurface,
    side: Side | None,
    anchor: int,
    heads: list[HeadFit | None],
) -> tuple[tuple[Check, ...], ...]:
    usual_size = float(np.median([subject.size for subject in subjects]))
    usual_unlikeness = float(np.median([match.quality.unlikeness for match in matches]))
    target = matches[anchor].points

    def checks(subject: SubjectSurface, match: SubjectMatch, head: HeadFit | None) -> Iterator[Check]:
        confirmed = subject.bare.upright and template.upright
        if head is not None:
            confirmed = confirmed or head.confirms(Similarity(*kabsch(match.points, target, np.ones(len(target)))))
            renumbered = head.labels[0] == head.labels[1] and not head.one_numbering
            reason = f"The labels of {subject.name} are numbered unlike the others': it may be another structure."
            yield Check("numbering", float(renumbered), (0, None), reason)
            other = head.one_numbering and head.other_structure and subject.side == subjects[anchor].side
            yield Check("other_structure", float(other), (0, None), f"{subject.name} is labelled as another structure.")
        yield from subject_checks(subject, match, template, usual_size, side, confirmed=confirmed)
        if (structure := template.atlas_structure) is not None:
            yield atlas_check(subject.name, structure.name.kind, match.quality.unlikeness, usual_unlikeness)

    return tuple(tuple(checks(*member)) for member in zip(subjects, matches, heads, strict=True))


def is_lassoed(heading: str) -> bool:
    return heading.rstrip("0123456789") == f"{LASSOED}_"


def study_checks(names: list[str], members: tuple[tuple[Check, ...], ...], variables: Variables) -> Iterator[Check]:
    """The faults of single subjects that spoil a test, and groups that are too small for one."""
    tested = variables.tested
    for code, share, cause in (
        ("opposite_sides", 0.0, "Left and right are mixed, without mirroring"),
        ("size_ratio", 0.0, "The subjects are not all in one unit"),
        ("mirror_odds", SPOILING_SHARE, "Left and right may be mixed, as these fit better when mirrored"),
    ):
        failing = [
            name
            for name, checks in zip(names, members, strict=True)
            if any(check.code == code and check.level != "good" for check in checks)
        ]
        yield Check(code, len(failing) / len(names), (0, share if tested else None), f"{cause}: {listed(failing)}.")
    if picked := [variable.name for variable in variables.every if is_lassoed(variable.name)]:
        reason = f'The people of "{picked[0]}" were picked by their shapes, so a test with it is circular.'
        yield Check("circular", 1, (0, 0), reason)
    people = variables.people(len(names))
    for groups in (variable for variable in variables.term if variable.levels):
        sizes = Counter(groups.levels[code] for code, _ in set(zip(groups.values, people, strict=True)))
        level, size = min(sorted(sizes.items()), key=lambda group: group[1])
        reason = f'The group "{level}" has only {size} people, too few for p to be exact if its spread differs.'
        yield Check("small_group", SMALLEST_GROUP - size, (0, None), reason)


def methods_check(members: Members, variables: Variables) -> Check:
    from_scans = sum(map(bool, members.networks))
    fewer = min(from_scans, len(members.ids) - from_scans)
    reason = (
        f"{from_scans} of {len(members.ids)} subjects came as scans and the others as labels, and two methods of "
        "labelling can differ more than groups do. Give all as scans."
    )
    return Check("mixed_methods", fewer / len(members.ids), (0, SPOILING_SHARE if variables.tested else None), reason)


def repeats_check(members: Members, variables: Variables) -> Check:
    """Scans that look alike, or that a column of the table gives to one person, though the study does not."""
    assert members.sheet is not None
    rows = {name: row for row, name in enumerate(members.ids)}
    given = variables.people(len(rows))
    pairs = [(rows[first], rows[second]) for first, second in members.alike or () if {first, second} <= rows.keys()]
    remedy = "Say which column names the people."
    sheet = members.sheet
    sheet = sheet.only([row for row, name in enumerate(sheet.ids) if name in rows])
    unnamed = variables.person is None or variables.person.name == sheet.found[0]
    if unnamed and (column := person_column(sheet)) is not None:
        pairs += list(enumerate(np.unique(column.values, return_index=True)[1][column.values].tolist()))
        remedy = f'If "{column.name}" tells whose each scan is, give it as the column of people.'
    pairs = sorted({(min(pair), max(pair)) for pair in pairs if given[pair[0]] != given[pair[1]]})
    people = given.max() + 1
    starts, ends = given[np.array(pairs, int).reshape(-1, 2).T]
    surplus = 1 - len(set(components(starts, ends, people))) / people
    names = listed([f"{members.ids[first]} and {members.ids[second]}" for first, second in pairs], most=3)
    reason = f"Some subjects seem to be scans of one person ({names}), and count as independent. {remedy}"
    return Check("repeats", surplus, (0, SPOILING_SHARE if variables.tested else None), reason)
