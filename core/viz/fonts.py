"""Fonts for names in any script. matplotlib's own has no Chinese, and falls back only on fonts that it is given."""

from __future__ import annotations

from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

USUAL = "DejaVu Sans"


@cache
def _family_with(character: str) -> str:
    def rank(font: font_manager.FontEntry) -> tuple[bool, bool, str]:
        return font.name != USUAL, "Sans" not in font.name, font.name

    for font in sorted(font_manager.fontManager.ttflist, key=rank):
        # This one has a box for every character.
        is_plain = font.style == "normal" and font.weight == 400 and "Last Resort" not in font.name
        if is_plain and FT2Font(font.fname).get_char_index(ord(character)):
            return font.name
    return USUAL


def with_every_script(figure: Figure) -> Figure:
    for text in figure.findobj(Text):
        families = {_family_with(character) for character in text.get_text() if not character.isascii()} - {USUAL}
        if families:
            text.set_fontfamily([USUAL, *sorted(families)])
    return figure
