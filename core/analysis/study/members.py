"""The matched subjects of one structure: all that a question needs, so that a new one needs no files."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from homolog.core.analysis.quality.shapes import LABEL_QUALITY, UNSOUND_LABEL
from homolog.core.analysis.study.template_matches import BareSurface
from homolog.core.anatomy.names import Side
from homolog.core.anatomy.structure_names import StructureName
from homolog.core.base.caching import cached_property
from homolog.core.base.results import Result
from homolog.core.base.sources import Source
from homolog.core.base.verdict import Check
from homolog.core.geometry.transform import MIRROR
from homolog.core.io.sheets import Sheet

EXCLUDED = "excluded on request"
BY_SUBJECT = (
    "ids",
    "notes",
    "points",
    "drawn",
    "radii",
    "volumes",
    "checks",
    "mirrored",
    "to_itk",
    "subject_sources",
    "head_sizes",
)


@dataclass(frozen=True, eq=False, repr=False)
class Members(Result):
    """`points` (subjects, n, 3) are the template's vertices on each subject, in its own world millimetres.

    `drawn` (subjects, draws, n) is how far outward of them each posterior draw of the match lies, in mm. `radii` are
    each match's median radius in mm, and `volumes` each subject's in ml, or NaN. `left_out` gives the reason for every
    subject of the `sheet` who is not among `ids`. `checks` are each subject's. The pairs that are `alike` seem to be
    scans of one person. The subjects that are `mirrored` were reflected onto the cohort's `side`. `structure` is what
    all their files call it, if they agree, and `label` its number in most of those that have several labels.
    `to_itk` (subjects, 3, 4) and `sources` are those of the subjects' shapes.
    `subject_sources` says whose each is. A `borrowed` template is another study's. Format 1 kept no `sheet`, `drawn` or
    `to_itk`, and format 2 no `subject_sources` or `head_sizes`. Those are volumes over a usual adult's, or NaN.
    """

    sheet: Sheet | None
    ids: tuple[str, ...]
    notes: tuple[str, ...]
    left_out: dict[str, str]
    template: BareSurface
    borrowed: bool
    points: np.ndarray
    drawn: np.ndarray | None
    radii: np.ndarray
    volumes: np.ndarray
    checks: tuple[tuple[Check, ...], ...]
    alike: tuple[tuple[str, str], ...] | None
    side: Side | None
    mirrored: np.ndarray
    structure: str
    label: int | None
    to_itk: np.ndarray | None
    sources: tuple[Source, ...]
    subject_sources: tuple[tuple[Source, ...], ...] | None
    head_sizes: np.ndarray | None
    # The subjects whose labels were edited after they had been read.
    edited: tuple[str, ...] = field(default=(), kw_only=True)
    # Those who came as scans, and the version of the labeller that drew their labels.
    from_scans: tuple[str, ...] = field(default=(), kw_only=True)
    network: str = field(default="", kw_only=True)
    # Those whose volume and outline come from the registration of their person's scans.
    followed: tuple[str, ...] = field(default=(), kw_only=True)

    @property
    def networks(self) -> list[str]:
        """For each subject, nothing where its labels are the user's."""
        return [self.network if name in self.from_scans else "" for name in self.ids]

    @property
    def label_qualities(self) -> list[str | None]:
        """For each subject the level of its labels, or None where no scan judged them."""
        return [next((check.level for check in checks if check.code in LABEL_QUALITY), None) for checks in self.checks]

    @cached_property
    def name(self) -> StructureName:
        return StructureName.of(self.structure, self.side)

    @property
    def one_sided_points(self) -> np.ndarray:
        return reflected(self.points, self.mirrored)

    @property
    def sound_volumes(self) -> np.ndarray:
        """For each subject, whether its label is sound, whatever its match."""
        failed = ({check.code for check in checks if check.level != "good"} for checks in self.checks)
        return np.array([codes.isdisjoint(UNSOUND_LABEL) for codes in failed])

    @property
    def reliable_matches(self) -> np.ndarray:
        """For each subject, whether none of its checks reads unreliable."""
        return np.array([all(check.level != "unreliable" for check in checks) for checks in self.checks])

    @property
    def as_members(self) -> dict[str, Any]:
        return {member.name: getattr(self, member.name) for member in fields(Members)}

    def within(self, sheet: Sheet) -> Members:
        """As if the table had had only these of its rows."""
        assert self.sheet is not None
        outside = set(self.sheet.ids) - set(sheet.ids)
        members = self.without(sorted(outside))
        left_out = {name: why for name, why in members.left_out.items() if name not in outside}
        return replace(members, sheet=sheet, left_out=left_out)

    def without(self, excluded: Sequence[str]) -> Members:
        members = replace(Members(**self.as_members), left_out=self.left_out | dict.fromkeys(excluded, EXCLUDED))
        rows = [row for row, name in enumerate(self.ids) if name not in excluded]
        if len(rows) == len(self.ids):
            return members

        def kept(values: Any) -> Any:
            return tuple(values[row] for row in rows) if isinstance(values, tuple) else values[rows]

        present = [name for name in BY_SUBJECT if getattr(self, name) is not None]
        return replace(members, **{name: kept(getattr(self, name)) for name in present})


def reflected(points: np.ndarray, mirrored: np.ndarray) -> np.ndarray:
    """Points (subjects, n, 3), with those of some subjects taken to the other side, or back."""
    return np.where(mirrored[:, None, None], MIRROR(points), points) if mirrored.any() else points
