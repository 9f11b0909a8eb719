"""The report, as HTML and the pictures that it names. It holds no path and no text from a file's header."""

from __future__ import annotations

from datetime import date
from html import escape
from importlib.metadata import version
from importlib.resources import files
from string import Template

from homolog.core.display import wording
from homolog.core.display.colouring import colouring
from homolog.core.display.figure import png, views_figure, volume_figure
from homolog.core.display.scene import cameras
from homolog.core.display.wording import Grid
from homolog.core.matching.result import Match

VERDICT_COLOURS = {"good": "#d9ecf7", "check": "#fdf0c8", "unreliable": "#f8d7d0"}
PAGE_WIDTH = 640


def report(result: Match) -> tuple[str, dict[str, bytes]]:
    pictures: dict[str, bytes] = {}

    def picture(content: bytes, width: int = PAGE_WIDTH) -> str:
        pictures[name := f"figure{len(pictures)}.png"] = content
        return f'<p align="center"><img src="{name}" width="{width}"></p>'

    if result.shapes:
        sections = ["<h2>Matched regions</h2>", picture(png(views_figure(result, colouring(result)), 220))]
        sections.append(f"<h2>{result.change_word.capitalize()}</h2>")
        named = list(cameras(result.shapes[0]).items())
        standard = dict(named[1:3] + named[5:7])
        # Of a series, the map and the table are of the last visit. The lines give every visit.
        last = max(range(1, len(result.shapes)), key=lambda index: result.times[index] if result.times else 0)
        lines = [wording.change_lines(result, index)[0] for index in range(1, len(result.shapes)) if index != last]
        sections.append(_paragraph([*lines, *wording.change_lines(result, last)]))
        sections.append(picture(png(views_figure(result, colouring(result, "change"), standard, only=[last]), 220)))
        if len(wording.volume_series(result)[0]):
            sections.append(picture(png(volume_figure(result), 220), PAGE_WIDTH // 2))
        sections += [f"<h2>Regions: {escape(result.shapes[last].name)}</h2>", _table(wording.change_grid(result, last))]
        sections.append(_paragraph([wording.noise_line(result)]))
    else:
        sections = ["<h2>Regions</h2>", _table(wording.region_grid(result))]
    inputs = [
        f"{view.name}{' (reference)' * (not index)}: {wording.describe(view)}. {' '.join(view.notes)}"
        for index, view in enumerate(result.views)
    ]
    words = {
        "title": "Homolog report: "
        + ", ".join(view.name for view in result.views[:4])
        + " and more" * (len(result.views) > 4),
        "research_use": wording.RESEARCH_USE,
        "date": date.today().isoformat(),
        "level": result.verdict.level,
        "reason": result.verdict.reason,
        "verdict_colour": VERDICT_COLOURS[result.verdict.level],
        "methods": wording.methods(result, version("homolog")),
        "mixing": wording.mixing_line(result),
        "versions": ", ".join(f"{name} {version(name)}" for name in ("homolog", "numpy", "scipy", "numba", "vtk")),
    }
    template = Template((files("homolog.resources") / "report.html").read_text("utf-8"))
    markup = {"inputs": _paragraph(inputs), "sections": "\n".join(sections)}
    return template.substitute({key: escape(text) for key, text in words.items()} | markup), pictures


def _paragraph(lines: list[str]) -> str:
    return f"<p>{'<br>'.join(map(escape, lines))}</p>"


def _table(grid: Grid) -> str:
    def row(cells: list[str], tag: str, colour: str) -> str:
        aligned = (
            f'<{tag} align="{"left" if column == 1 else "right"}">{escape(cell)}</{tag}>'
            for column, cell in enumerate(cells)
        )
        return f'<tr bgcolor="{colour}">{"".join(aligned)}</tr>'

    body = [
        row(list(map(wording.cell_text, cells)), "td", "#f3f3f3" if number % 2 else "white")
        for number, cells in enumerate(grid.rows)
    ]
    head = row(grid.headings, "th", "#e2e2e2")
    return f'<table width="100%" cellspacing="0" cellpadding="1"><thead>{head}</thead>{"".join(body)}</table>'
