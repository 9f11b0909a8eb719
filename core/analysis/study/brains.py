"""A finished study of several structures of the same whole brains. Saved, it also gives a patient's norms."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from homolog.core.analysis.study.discrimination import Discrimination
from homolog.core.analysis.study.losses import Loss, losses_check, summed
from homolog.core.analysis.study.members import EXCLUDED, Members
from homolog.core.analysis.study.records import (
    CLUSTER_COLUMNS,
    Record,
    cluster_records,
    structure_record,
    subject_records,
)
from homolog.core.analysis.study.result import Cohort
from homolog.core.analysis.study.settings import Study
from homolog.core.anatomy.deep import Deep, deep_named
from homolog.core.base.caching import cached_property
from homolog.core.base.errors import InputError, listed
from homolog.core.base.results import Result
from homolog.core.base.sources import Source
from homolog.core.base.verdict import LEVELS, Check, Verdict
from homolog.core.io.sheets import Sheet
from homolog.core.stats.effects import LEVEL

if TYPE_CHECKING:
    import pandas as pd

# A structure, and its number in most of the subjects' files.
StructureKey = tuple[Deep, int]
AGE = ("age",)
GOOD_BRAINS = "Every structure of every subject is included, and all fit their templates well."
# What the whole study says in its own words.
OF_SUBJECTS = ("doubtful_subjects", "unreliable_subjects", "left_out", "losses")


@dataclass(frozen=True, eq=False, repr=False)
class StructureCohort(Result):
    """`label` is the structure's number in most of the subjects' files."""

    deep: Deep
    label: int
    cohort: Cohort

    @property
    def names(self) -> Record:
        return {"structure": self.deep.kind, "side": self.deep.side}

    @property
    def p(self) -> float:
        """The least of its volume and its map, family-wise over all structures, or NaN."""
        return self.cohort.finding.least_p if self.cohort.finding else np.nan


@dataclass(frozen=True)
class Inclusion:
    """Of one subject's structure: a verdict's level, or "left out" or "excluded", with the reason."""

    state: str
    reason: str
    millilitres: float = np.nan

    @property
    def gravity(self) -> int:
        return ("good", "excluded", "check", "unreliable", "left out").index(self.state)


@dataclass(frozen=True, eq=False, repr=False)
class BrainCohort(Result):
    """`left_out` has the reason for each structure that was asked for and is not among `structures`.

    In a study `by_side`, a structure and its twin share one finding.
    """

    structures: tuple[StructureCohort, ...]
    left_out: dict[str, str]
    discrimination: Discrimination | None = None
    by_side: bool = False

    def __repr__(self) -> str:
        found = f", {len(self.findings)} with a finding" * bool(self.tested)
        return f"<BrainCohort of {len(self.ids)} subjects and {len(self.structures)} structures{found}>"

    def __getitem__(self, name: str) -> Cohort:
        """The cohort of a structure with its side, such as "left hippocampus"."""
        found = [own.cohort for own in self.structures if (own.deep,) == deep_named([name])]
        if not found:
            known = listed([own.deep.name for own in self.structures], 16)
            raise InputError(f'"{name}"', "the cohort has no such structure", f"Choose from {known}")
        return found[0]

    @property
    def typical(self) -> StructureCohort:
        """The tested structure that most subjects have, which speaks for the design."""
        return max(self.tested or self.structures, key=lambda own: len(self.paired(own) or own.cohort.ids))

    @property
    def fullest(self) -> Cohort:
        return self.typical.cohort

    @property
    def study(self) -> Study:
        return self.fullest.study

    @property
    def sheet(self) -> Sheet | None:
        return self.fullest.sheet

    @property
    def borrowed(self) -> bool:
        return self.fullest.borrowed

    @property
    def sources(self) -> tuple[Source, ...]:
        return self.fullest.sources

    @property
    def members(self) -> dict[StructureKey, Members]:
        return {(own.deep, own.label): own.cohort for own in self.structures}

    @cached_property
    def ids(self) -> tuple[str, ...]:
        """Of everyone who is in any structure."""
        return tuple(dict.fromkeys(name for own in (self.fullest, *self.members.values()) for name in own.ids))

    @property
    def person_of(self) -> dict[str, str]:
        return {name: person for own in self.structures for name, person in own.cohort.person_of.items()}

    @property
    def losses(self) -> list[Loss]:
        """In surfaces, of which a subject has one for each structure."""
        return summed(loss for own in self.structures for loss in own.cohort.losses)

    @property
    def tested(self) -> list[StructureCohort]:
        """Each test once: of two compared sides, the left."""
        return [
            own for own in self.structures if own.cohort.finding and not (self.by_side and own.deep.side == "right")
        ]

    def paired(self, own: StructureCohort) -> set[str] | None:
        """In a study `by_side`, the subjects who also have the structure's twin. Only they show an asymmetry."""
        twins = [other.cohort for other in self.structures if other.deep == own.deep.twin]
        return set(own.cohort.ids_in_maps & twins[0].ids_in_maps) if self.by_side and twins else None

    @property
    def findings(self) -> list[StructureCohort]:
        """The significant ones, the least p first. A structure whose study is unreliable has none."""
        sound = (own for own in self.tested if own.p < LEVEL and own.cohort.verdict.level != "unreliable")
        return sorted(sound, key=lambda own: own.p)

    def records(self, table: str) -> list[Record]:
        """The rows of the exported "structures", "clusters" or "subjects"."""
        if table == "clusters":
            return [row for own in self.tested for row in cluster_records(own.cohort, own.deep.kind)]
        if table == "subjects":
            return [own.names | row for own in self.structures for row in subject_records(own.cohort)]
        if table != "structures":
            raise InputError("table", f'there is no "{table}"', "Choose from structures, clusters, subjects")
        return [{"label": own.label} | own.names | structure_record(own.cohort) for own in self.structures]

    def to_frame(self, table: str = "structures") -> pd.DataFrame:
        """The exported table of "structures", "clusters" or "subjects"."""
        import pandas as pd

        return pd.DataFrame(self.records(table), columns=CLUSTER_COLUMNS if table == "clusters" else None)

    @cached_property
    def inclusions(self) -> dict[str, list[Inclusion]]:
        """For every subject of the table, the worst first, that of each structure."""
        columns = [inclusions_in(own.cohort) for own in self.structures]
        rows = {name: [column[name] for column in columns] for name in columns[0]}
        return dict(sorted(rows.items(), key=lambda row: sorted(-own.gravity for own in row[1])))

    @cached_property
    def study_checks(self) -> tuple[Check, ...]:
        """The structures' failed checks, each once, and then who is left out or should be looked at."""
        checks: dict[str, Check] = {}
        for own in self.structures:
            spoilt = any(
                check.code == "unreliable_subjects" and check.level == "unreliable" for check in own.cohort.study_checks
            )
            poor = Check(
                "unreliable_structure",
                float(spoilt),
                (0, None),
                "Too many of its matches are unreliable to give a finding.",
            )
            for check in (*own.cohort.study_checks, poor):
                if check.code not in OF_SUBJECTS and check.level != "good":
                    named = check.code in ("untested", "unreliable_structure")
                    reason = f"{own.deep.title}: {check.reason[0].lower()}{check.reason[1:]}" if named else check.reason
                    worded = Check(check.code, check.value, check.limits, reason)
                    key = reason if named else check.code
                    checks[key] = max(checks.get(key, worded), worded, key=lambda one: LEVELS.index(one.level))
        return *checks.values(), *self._subject_checks()

    def _subject_checks(self) -> list[Check]:
        absent = {}
        doubtful = []
        unmapped = [f"{name} ({own.deep.name})" for own in self.structures for name in own.cohort.out_of_maps]
        for name, row in self.inclusions.items():
            if reasons := [own.reason for own in row if own.state in ("left out", "excluded")]:
                absent[name] = reasons[0] + f", and {len(reasons) - 1} more" * (1 < len(reasons) < len(row))
            doubted = zip(self.structures, row, strict=True)
            doubtful += [f"{name} ({one.deep.name})" for one, own in doubted if own.state in LEVELS[1:]]
        doubtful = [surface for surface in doubtful if surface not in unmapped]
        left_out = "Left out: " + listed([f"{name} ({why})" for name, why in absent.items()], 5) + "."
        count = sum(len(own.cohort.ids) for own in self.structures)
        to_check = f"Included, but to be checked: {len(doubtful)} of {count} surfaces: {listed(doubtful, 3)}."
        missing = " ".join(f"{title} is left out, as {why}." for title, why in self.left_out.items())
        return [
            Check("left_out", len(absent), (0, None), left_out),
            Check(
                "out_of_maps", len(unmapped), (0, None), f"Unreliable, and left out of the maps: {listed(unmapped, 3)}."
            ),
            losses_check(self.losses, "Surfaces"),
            Check("doubtful_subjects", len(doubtful), (0, None), to_check),
            Check("structures_left_out", len(self.left_out), (0, None), missing),
        ]

    @cached_property
    def verdict(self) -> Verdict:
        return Verdict.of(self.study_checks, GOOD_BRAINS, most_reasons=5)


def inclusions_in(cohort: Cohort) -> dict[str, Inclusion]:
    matched = zip(cohort.ids, cohort.verdicts, cohort.volumes.tolist(), strict=True)
    found = {name: Inclusion(verdict.level, verdict.reason, volume) for name, verdict, volume in matched}
    return found | {
        name: Inclusion("excluded" if why == EXCLUDED else "left out", why) for name, why in cohort.left_out.items()
    }
