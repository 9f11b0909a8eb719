"""A study's templates without its subjects. Sites that match to the same ones can pool their maps, vertex by vertex."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from homolog.core.analysis.study.members import Members
from homolog.core.analysis.study.template_matches import BareSurface
from homolog.core.anatomy.names import Side, name_key, recognised
from homolog.core.base.errors import InputError, listed
from homolog.core.base.results import Result


@dataclass(frozen=True, eq=False, repr=False)
class Template(Result):
    structure: str
    side: Side | None
    surface: BareSurface

    @property
    def title(self) -> str:
        return self.structure or f"a structure of the {self.side or 'unknown'} side"

    def is_of(self, structure: str, side: Side | None) -> bool:
        return (name_key(self.structure), self.side) == (name_key(structure), side)

    def may_be(self, structure: str, side: Side | None) -> bool:
        """What is not known of either is no objection."""
        pairs = (recognised(self.structure), recognised(structure)), (self.side, side)
        return all(None in pair or pair[0] == pair[1] for pair in pairs)


@dataclass(frozen=True, eq=False, repr=False)
class Templates(Result):
    structures: tuple[Template, ...]

    @classmethod
    def of(cls, structures: Iterable[Members]) -> Templates:
        return cls(tuple(Template(members.structure, members.side, members.template) for members in structures))

    def of_structure(self, structure: str, side: Side | None, *, named: bool = False) -> BareSurface:
        """If it must be `named`, a template that does not say what it is will not do."""
        fitting = [template for template in self.structures if template.is_of(structure, side)]
        if not fitting and not named:
            fitting = [template for template in self.structures if template.may_be(structure, side)]
        if len(fitting) != 1:
            held = listed([template.title for template in self.structures])
            wanted = structure or "a structure that the files do not name"
            cause = f"it is of {held}, and this study is of {wanted}"
            raise InputError("template", cause, "Give one of that structure")
        return fitting[0].surface
