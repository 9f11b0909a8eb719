"""A finished study of one structure or of several. Saved, it also serves as norms, as a template and as a prior."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Generic, TypeVar, cast

import numpy as np

from homolog.core.analysis.study.discrimination import Discrimination
from homolog.core.analysis.study.losses import Loss, summed
from homolog.core.analysis.study.records import (
    COLUMNS,
    Record,
    aligned,
    part_records,
    part_volume_records,
    rate_records,
    structure_record,
    subject_records,
)
from homolog.core.analysis.study.settings import Study
from homolog.core.analysis.study.significant import SignificantCluster
from homolog.core.analysis.study.structure import GOOD_STUDY, Inclusion, StructureCohort, inclusion_checks
from homolog.core.anatomy.structure_names import structures_named
from homolog.core.base.caching import cached_property
from homolog.core.base.errors import InputError, Question, listed
from homolog.core.base.results import Result
from homolog.core.base.sources import Source
from homolog.core.base.verdict import LEVELS, Check, Verdict
from homolog.core.io.sheets import Sheet
from homolog.core.stats.design import Variables
from homolog.core.stats.effects import LEVEL, EffectTest
from homolog.core.stats.hierarchy import Hierarchy
from homolog.core.stats.mixture import Clusters
from homolog.core.stats.shape_space import Modes, ShapeSpace

if TYPE_CHECKING:
    import pandas as pd
    import pyvista as pv

# What a study says once for all its structures.
OF_SUBJECTS = ("doubtful_subjects", "unreliable_subjects", "out_of_maps", "left_out", "losses")
TABLES = ("structures", "clusters", "subjects", "parts", "part_volumes", "rates")
Value = TypeVar("Value")


class _OfSingle(Generic[Value]):
    """An attribute of a study's only structure, as the study's."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, cohort: Cohort | None, owner: type) -> Value:
        return cast(Value, self if cohort is None else getattr(cohort.single, self._name))


@dataclass(frozen=True, eq=False, repr=False)
class Cohort(Result):
    """`structures_left_out` has the reason for each that was asked for and is not among `structures`.

    In a study `by_side`, a structure and its twin share one finding.
    """

    structures: tuple[StructureCohort, ...]
    structures_left_out: dict[str, str]
    discrimination: Discrimination | None = None
    by_side: bool = False

    points = _OfSingle[np.ndarray]()
    volumes = _OfSingle[np.ndarray]()
    space = _OfSingle[ShapeSpace]()
    displacements = _OfSingle[np.ndarray]()
    modes = _OfSingle[Modes]()
    scores = _OfSingle[np.ndarray]()
    measured = _OfSingle[Callable[..., np.ndarray]]()
    variables = _OfSingle[Variables]()
    finding = _OfSingle[EffectTest | None]()
    maps = _OfSingle[dict[str, np.ndarray]]()
    significant = _OfSingle[tuple[SignificantCluster, ...]]()
    clusters = _OfSingle[Clusters | None]()
    hierarchy = _OfSingle[Hierarchy | None]()
    checks = _OfSingle[tuple[tuple[Check, ...], ...]]()
    verdicts = _OfSingle[list[Verdict]]()
    to_pyvista = _OfSingle[Callable[[], "pv.PolyData"]]()

    def __repr__(self) -> str:
        scope = ", ".join(structure.name.text for structure in self.structures)
        found = f", {len(self.findings)} with a finding" if self.tested else ""
        return f"<Cohort of {len(self.ids)} subjects ({scope}){found}: {self.verdict.level}>"

    def __getitem__(self, name: str) -> Cohort:
        """One structure, such as "left hippocampus", as a study of its label. Its p stays corrected over all."""
        structure = self.structure_called(name)
        if not self.study.structures:
            return self
        return Cohort((replace(structure, study=replace(structure.study, structures=())),), {})

    @property
    def several(self) -> bool:
        return len(self.structures) > 1

    @property
    def single(self) -> StructureCohort:
        if self.several:
            remedy = f'Take one of them first, as in study["{self.structures[0].name.text}"]'
            raise InputError("study", f"it has {len(self.structures)} structures", remedy)
        return self.structures[0]

    def structure_called(self, name: str | None, hint: str = "") -> StructureCohort:
        """Without a `name` it is the only one, or else the one that the `hint` names, which is what an input says."""
        if name is None and not self.several:
            return self.single
        names = [structure.name.text for structure in self.structures]
        meant = {
            (structure_name.key, structure_name.side)
            for structure_name in structures_named([(name or hint).replace(",", " ")], names)
        }
        fitting = [structure for structure in self.structures if (structure.name.key, structure.name.side) in meant]
        if len(fitting) == 1:
            return fitting[0]
        if name is None:
            remedy = f"Choose with `structure` from {listed(names, 20)}"
            raise Question("study", f"it has {len(names)} structures, and the input names none", remedy, "structure")
        cause = "it may mean several of the cohort's structures" if fitting else "the cohort has no such structure"
        raise InputError(f'"{name}"', cause, f"Choose from {listed(names, 20)}")

    @cached_property
    def most_complete(self) -> StructureCohort:
        """The tested structure that most subjects have, which speaks for the design."""
        return max(self.tested or self.structures, key=lambda structure: len(self.paired(structure) or structure.ids))

    @property
    def study(self) -> Study:
        return self.most_complete.study

    @property
    def sheet(self) -> Sheet | None:
        return self.most_complete.sheet

    @property
    def sources(self) -> tuple[Source, ...]:
        return self.most_complete.sources

    @property
    def contrast(self) -> str:
        return self.most_complete.contrast

    @cached_property
    def ids(self) -> tuple[str, ...]:
        """Of everyone who is in any structure."""
        return tuple(
            dict.fromkeys(name for structure in (self.most_complete, *self.structures) for name in structure.ids)
        )

    @property
    def left_out(self) -> dict[str, str]:
        """The reason for each subject who is in no structure."""
        return {name: why for name, why in self.structures[0].left_out.items() if name not in self.ids}

    @property
    def person_of(self) -> dict[str, str]:
        return {name: person for structure in self.structures for name, person in structure.person_of.items()}

    @property
    def losses(self) -> list[Loss]:
        """In surfaces, of which a subject has one for each structure."""
        return summed(loss for structure in self.structures for loss in structure.losses)

    @property
    def tested(self) -> list[StructureCohort]:
        """Each test once: of two compared sides, the left."""
        found = (structure for structure in self.structures if structure.finding)
        return [structure for structure in found if not (self.by_side and structure.side == "right")]

    def paired(self, structure: StructureCohort) -> set[str] | None:
        """In a study `by_side`, the subjects who also have the structure's twin. Only they show an asymmetry."""
        twins = [other for other in self.structures if other.name == structure.name.twin]
        return set(structure.ids_in_maps & twins[0].ids_in_maps) if self.by_side and twins else None

    @property
    def findings(self) -> list[StructureCohort]:
        """The significant ones, the least p first. A structure whose study is unreliable has none."""
        sound = (structure for structure in self.tested if structure.verdict.level != "unreliable")
        return sorted((structure for structure in sound if structure.p < LEVEL), key=lambda structure: structure.p)

    @property
    def firm_findings(self) -> list[StructureCohort]:
        """Without those that are only fragile clusters."""
        return [structure for structure in self.findings if structure.is_firm]

    @property
    def family_size(self) -> int:
        """How many structures were corrected together. One that is taken out of its study keeps the study's count."""
        volumes = (structure.finding.volume for structure in self.tested if structure.finding)
        return max([len(self.tested), *(volume.family_size or 1 for volume in volumes if volume)])

    @property
    def detectable_percents(self) -> dict[str, float]:
        """By each tested structure's name, the effect on its volume that the study could have found."""
        percents = {}
        for structure in self.tested:
            finding = structure.finding
            if finding and finding.volume:
                percents[structure.name.text] = finding.volume.detectable_percent(finding.units, 2 * self.family_size)
        return {name: percent for name, percent in percents.items() if percent is not None}

    def records(self, table: str) -> list[Record]:
        """The rows of one of the exported TABLES."""
        of_structure = {"parts": part_records, "part_volumes": part_volume_records, "rates": rate_records}
        if table in of_structure:
            structures = self.tested if table == "parts" else self.structures
            return [row for structure in structures for row in of_structure[table](structure)]
        if table == "structures":
            return list(map(structure_record, self.structures))
        if table == "clusters":
            return [structure.names | vars(cluster) for structure in self.tested for cluster in structure.significant]
        if table != "subjects":
            raise InputError("table", f'there is no "{table}"', f"Choose from {', '.join(TABLES)}")
        return aligned([row for structure in self.structures for row in subject_records(structure)])

    def to_frame(self, table: str | None = None) -> pd.DataFrame:
        """One of the exported tables, by its name. By default it is the structures, if any were named."""
        import pandas as pd

        table = table or ("structures" if self.study.structures else "subjects")
        return pd.DataFrame(self.records(table), columns=COLUMNS.get(table))

    @cached_property
    def inclusions(self) -> dict[str, list[Inclusion]]:
        """For every subject of the table, the worst first, that of each structure."""
        names = self.structures[0].inclusions
        rows = {name: [structure.inclusions[name] for structure in self.structures] for name in names}
        return dict(sorted(rows.items(), key=lambda row: sorted(-inclusion.gravity for inclusion in row[1])))

    @cached_property
    def review_order(self) -> list[str]:
        """Everyone who is in it: the worst verdicts first, and within each those furthest from the mean."""
        outlying = dict.fromkeys(self.ids, 0.0)
        for structure in self.structures:
            for name, distance in zip(structure.ids, structure.distances / np.median(structure.distances), strict=True):
                outlying[name] = max(outlying[name], distance)
        return sorted(self.ids, key=lambda name: (-max(row.gravity for row in self.inclusions[name]), -outlying[name]))

    @cached_property
    def study_checks(self) -> tuple[Check, ...]:
        """What is wrong with the study, who is left out, and who is included but should be looked at."""
        missing = " ".join(f"{title} is left out, as {why}." for title, why in self.structures_left_out.items())
        left_out = Check("structures_left_out", len(self.structures_left_out), (0, None), missing)
        return *self._design_checks(), self._unreliable_check(), *inclusion_checks(self.structures), left_out

    @cached_property
    def verdict(self) -> Verdict:
        return Verdict.of(self.study_checks, GOOD_STUDY, most_reasons=8)

    @property
    def label_qualities(self) -> dict[str, int]:
        """How many surfaces have each level, of those whose labels a scan judged."""
        counts = Counter(level for structure in self.structures for level in structure.label_qualities)
        return {level: counts[level] for level in LEVELS if level in counts}

    def _design_checks(self) -> list[Check]:
        """Of each check that the structures share, the worst."""
        worst: dict[object, Check] = {}
        for structure in self.structures:
            for check in structure.study_checks:
                if check.code == "untested":
                    worst[structure.name] = replace(check, reason=f"{structure.name.title}. {check.reason}")
                elif check.code not in OF_SUBJECTS:
                    kind = check.code, check.limits
                    worst[kind] = max(worst.get(kind, check), check, key=lambda rival: LEVELS.index(rival.level))
        return list(worst.values())

    def _unreliable_check(self) -> Check:
        """One structure that fails does not spoil the others, so the study is unreliable only if all do."""
        spoilt = [
            structure.name.text
            for structure in self.structures
            if any(
                check.code == "unreliable_subjects" and check.level == "unreliable" for check in structure.study_checks
            )
        ]
        reason = f"Too many matches of the {listed(spoilt)} are unreliable to give a finding."
        return Check("unreliable_structure", len(spoilt), (0, len(self.structures) - 1), reason)


# Its name in Homolog 0.2, where a study of several structures was of another type.
BrainCohort = Cohort
