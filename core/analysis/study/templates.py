"""A study's templates without its subjects. Sites that match to the same ones can pool their maps, vertex by vertex."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from homolog.core.analysis.study.members import Members
from homolog.core.analysis.study.template_matches import Scanned
from homolog.core.anatomy.names import Side, recognised
from homolog.core.base.errors import InputError, listed
from homolog.core.base.results import Result


@dataclass(frozen=True, eq=False, repr=False)
class Template(Result):
    structure: str
    side: Side | None
    surface: Scanned

    def may_be(self, structure: str, side: Side | None) -> bool:
        """What is not known of either is no objection."""
        pairs = (recognised(self.structure), recognised(structure)), (self.side, side)
        return all(None in pair or pair[0] == pair[1] for pair in pairs)


@dataclass(frozen=True, eq=False, repr=False)
class Templates(Result):
    structures: tuple[Template, ...]

    @classmethod
    def of(cls, cohorts: Iterable[Members]) -> Templates:
        return cls(tuple(Template(own.structure, own.side, own.template) for own in cohorts))

    def of_structure(self, structure: str, side: Side | None, *, named: bool = False) -> Scanned:
        """If it must be `named`, a template that does not say what it is will not do."""
        offered = [own for own in self.structures if not named or (recognised(own.structure) and own.side)]
        fitting = [own for own in offered if own.may_be(structure, side)]
        if len(fitting) != 1:
            held = listed(
                [own.structure or f"a structure of the {own.side or 'unknown'} side" for own in self.structures]
            )
            wanted = structure or "a structure that the files do not name"
            raise InputError(
                "template", f"it is of {held}, and this study is of {wanted}", "Give one of that structure"
            )
        return fitting[0].surface
