"""The user's own say over a match's regions: which chain's are used, and what they are called."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from homolog.core.base.results import Result


@dataclass(frozen=True)
class RegionStyle:
    """The user's name and colour (red, green, blue of 255) for a region."""

    name: str = ""
    colour: tuple[int, int, int] | None = None
    hidden: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class RegionLabels(Result):
    """Regions are those of one `chain`. `styles` has the user's changes to them, by chain and region."""

    chain: int = 0
    styles: dict[tuple[int, int], RegionStyle] = field(default_factory=dict)

    def style(self, region: int) -> RegionStyle:
        return self.styles.get((self.chain, region), RegionStyle())

    def restyled(self, region: int, style: RegionStyle) -> RegionLabels:
        return replace(self, styles=self.styles | {(self.chain, region): style})
