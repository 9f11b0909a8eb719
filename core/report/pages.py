"""The report, as HTML and the pictures that it names. It holds no path, and of a file's header only the scanner."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from datetime import date
from html import escape
from importlib.metadata import version
from importlib.resources import files
from string import Template

from matplotlib.figure import Figure

from homolog.core.analysis.matching.explore import volume_series
from homolog.core.analysis.matching.result import Match
from homolog.core.base.verdict import Verdict
from homolog.core.report import wording
from homolog.core.report.wording import Grid
from homolog.core.viz.cameras import standard_views
from homolog.core.viz.charts import volume_figure
from homolog.core.viz.colouring import colouring
from homolog.core.viz.figure import WIDTH, png, views_figure

WARNING_COLOURS = {"check": "#fdf0c8", "unreliable": "#f8d7d0"}
STRIPES = ("white", "#f3f6f9")
ACCENT = "#1f4e79"
STARRED = "#a8201a"
TINT = "#e6eef6"
NEW_PAGE = ' style="page-break-before: always"'
LONG_HEADING = 24
PAGE_WIDTH = 648
# The spaces of an empty field.
BLANK = 14


class Pages:
    def __init__(self) -> None:
        self.parts: list[str] = []
        self.pictures: dict[str, bytes] = {}

    def heading(self, text: str, *, new_page: bool = False) -> None:
        self.parts.append(f"<h2{NEW_PAGE if new_page else ''}>{escape(text)}</h2>")

    def lines(self, *lines: str) -> None:
        self.parts.append(f"<p>{'<br>'.join(map(escape, lines))}</p>")

    def small_print(self, text: str) -> None:
        self.parts.append(f'<p style="font-size: 7pt; color: #444">{escape(text)}</p>')

    def fields(self, fields: Mapping[str, str]) -> None:
        """Boxes in a row, each with its caption, and its text or room to write in."""
        cells = (
            f'<td bgcolor="{STRIPES[1]}"><span style="font-size: 6.5pt; color: #555">{escape(caption)}</span><br>'
            f"{_with_breaks(text) or '&nbsp;' * BLANK}</td>"
            for caption, text in fields.items()
        )
        look = 'cellspacing="2" cellpadding="4" style="margin-top: 4px"'
        self.parts.append(f'<table width="100%" {look}><tr>{"".join(cells)}</tr></table>')

    def notes(self, notes: Mapping[str, str]) -> None:
        """In small print, each after its caption."""
        self.parts.append(
            '<p style="font-size: 7pt; color: #333">'
            + " &nbsp; ".join(f"<b>{escape(caption)}:</b> {escape(text)}" for caption, text in notes.items())
            + "</p>"
        )

    def boxed(self, caption: str, text: str) -> None:
        heading = f'<span style="font-size: 8pt; font-weight: bold; color: {ACCENT}">{escape(caption)}</span>'
        look = (
            f'width="100%" cellspacing="0" cellpadding="6" bgcolor="{TINT}" style="margin-top: 4px; margin-bottom: 4px"'
        )
        cell = f'<td style="font-size: 10pt">{heading}<br>{escape(text)}</td>'
        self.parts.append(f"<table {look}><tr>{cell}</tr></table>")

    def table(
        self,
        grid: Grid,
        bold: Collection[int] = (),
        points: int = 8,
        *,
        wrapping: bool = False,
        groups: Sequence[tuple[str, int]] = (),
    ) -> None:
        """Unless it is `wrapping`, a row keeps to one line, so that no page ends in the middle of it.

        The `bold` rows stand out, and so does any cell with a star. `groups` are headings, each over so many columns.
        """
        self.parts.append(_table(grid, bold, points, wrapping, groups))

    def impression(self, text: str) -> None:
        self.parts.append(f'<p style="font-size: 10.5pt; font-weight: bold">{escape(text)}</p>')

    def figure(self, figure: Figure, heading: str = "") -> None:
        if heading:
            self.heading(heading)
        self.pictures[name := f"figure{len(self.pictures)}.png"] = png(figure, 220)
        width, height = figure.get_size_inches() * PAGE_WIDTH / WIDTH
        picture = f'<img src="{name}" width="{width:.0f}" height="{height:.0f}">'
        self.parts.append(f'<p align="center">{picture}</p>')

    def finish(
        self,
        title: str,
        verdict: Verdict,
        methods: str,
        judged: str = "Match quality",
        references: Sequence[str] = (),
        qualities: Sequence[str] = (),
        running_title: str = "",
    ) -> tuple[str, dict[str, bytes]]:
        """`qualities` are the lines for the parts of the verdict, if it has several. Every page has the title."""
        words = {
            "running_title": running_title or title,
            "title": title,
            "research_use": wording.RESEARCH_USE,
            "date": date.today().isoformat(),
            "quality": "\n".join(qualities) or f"{judged}: {verdict.level}. {verdict.reason}",
            "methods": methods,
            "versions": ", ".join(f"{name} {version(name)}" for name in ("homolog", "numpy", "scipy", "numba", "vtk")),
        }
        template = Template((files("homolog.resources") / "report.html").read_text("utf-8"))
        escaped = {key: escape(text) for key, text in words.items()}
        for key in ("quality", "methods"):
            escaped[key] = escaped[key].replace("\n", "<br>")
        cited = f'<h2>References</h2><p style="font-size: 7pt">{"<br>".join(map(escape, references))}</p>'
        escaped["references"] = cited if references else ""
        # A doubt belongs at the head of the page. "Good" there would be read as a judgement of the patient.
        warning = ""
        if verdict.level != "good":
            cell = f"<td style='font-size: 8pt'><b>{judged}: {verdict.level}.</b> {escape(verdict.reason)}</td>"
            colour = WARNING_COLOURS[verdict.level]
            warning = f'<table width="100%" cellpadding="4" bgcolor="{colour}"><tr>{cell}</tr></table>'
        return template.substitute(escaped, warning=warning, sections="\n".join(self.parts)), self.pictures


def match_report(result: Match) -> tuple[str, dict[str, bytes]]:
    pages = Pages()
    views = result.views
    names = [f"{view.name} (reference)" if view is views[0] else view.name for view in views]
    pages.lines(
        *(f"{name}: {wording.describe(view)}. {' '.join(view.notes)}" for name, view in zip(names, views, strict=True))
    )
    if result.shapes:
        pages.heading(result.change_word.capitalize())
        # Of a series, the map and the table are of the last visit. The lines give every visit.
        *earlier, last = result.compared
        lines = [wording.volume_line(result, index) for index in earlier]
        pages.lines(*lines, *wording.change_lines(result, last), wording.noise_line(result))
        pages.figure(views_figure(result, colouring(result, "change"), standard_views(result.shapes[0]), only=last))
        if len(volume_series(result)[0]):
            pages.figure(volume_figure(result))
        pages.heading("Matched regions", new_page=True)
        pages.figure(views_figure(result, colouring(result)))
        if result.part_volumes:
            pages.lines(wording.names_line(result))
            pages.table(wording.parts_grid(result))
            pages.lines()
        pages.table(wording.change_grid(result, last))
    else:
        pages.heading("Matched regions")
        pages.table(wording.region_grid(result))
    title = "Homolog report: " + ", ".join(view.name for view in views[:4])
    if len(views) > 4:
        title += " and more"
    methods = f"{wording.methods(result)} {wording.mixing_line(result)}"
    return pages.finish(
        title, result.verdict, methods, wording.overall_title(result), qualities=wording.quality_lines(result)
    )


def _with_breaks(text: str) -> str:
    return escape(text).replace("\n", "<br>")


def _table(grid: Grid, bold: Collection[int], points: int, wrapping: bool, groups: Sequence[tuple[str, int]]) -> str:
    sides = ["left" if isinstance(cell, str) else "right" for cell in grid.rows[0]]

    def row(cells: list[str], tag: str, colour: str, weight: str = "bold") -> str:
        texts = (escape(cell).replace(" (", "&nbsp;<br>&nbsp;(") if tag == "th" else escape(cell) for cell in cells)
        # A figure and its interval stay together.
        texts = (
            text.replace(" ", "&nbsp;") if wrapping and side == "right" else text
            for text, side in zip(texts, sides, strict=True)
        )
        texts = (f'<b style="color: {STARRED}">{text}</b>' if text.endswith(" *") else text for text in texts)
        aligned = (f'<{tag} align="{sides[column]}">&nbsp;{text}&nbsp;</{tag}>' for column, text in enumerate(texts))
        one_line = not wrapping if tag == "td" else max(map(len, cells)) < LONG_HEADING
        style = f"font-weight: {weight}; white-space: nowrap" if one_line else f"font-weight: {weight}"
        return f'<tr bgcolor="{colour}" style="{style}">{"".join(aligned)}</tr>'

    body = [
        row(list(map(wording.cell_text, cells)), "td", STRIPES[number % 2], "bold" if number in bold else "normal")
        for number, cells in enumerate(grid.rows)
    ]
    head = row(grid.headings, "th", TINT)
    if groups:
        line = f'style="color: {ACCENT}; border-bottom: 1px solid {ACCENT}"'
        spans = []
        for text, count in groups:
            # Over a single column it stands where the figures do.
            side = "right" if count == 1 else "center"
            spans.append(f'<th colspan="{count}" align="{side}" {line if text else ""}>{escape(text)}&nbsp;</th>')
        head = f'<tr bgcolor="{TINT}">{"".join(spans)}</tr>{head}'
    padding = 2 if groups else 1
    look = f'width="100%" cellspacing="0" cellpadding="{padding}" style="font-size: {points}pt; margin-top: 4px"'
    return f"<table {look}><thead>{head}</thead>{''.join(body)}</table>"
