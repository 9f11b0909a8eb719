"""What the command line prints."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from homolog.core.base.progress import Progress

if TYPE_CHECKING:
    from homolog.core.analysis.matching.result import Match
    from homolog.core.report.wording import Grid


def say(text: str, *, error: bool = False) -> None:
    """Names come from files, so control characters are not passed on to the terminal."""
    stream = sys.stderr if error else sys.stdout
    plain = "".join(c if c.isprintable() or c == "\n" else " " for c in text)
    encoding = stream.encoding or "utf-8"
    print(plain.encode(encoding, "replace").decode(encoding), file=stream, flush=True)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Drawn only on a terminal."""
    with ExitStack() as stack:
        progress = Progress(stack.enter_context(_bar())) if sys.stderr.isatty() else Progress()
        stack.callback(progress.stop.set)
        yield progress


@contextmanager
def _bar() -> Iterator[Callable[[str, float], None]]:
    from rich import progress as parts
    from rich.console import Console

    from homolog.core.base.compiled import stage_name

    columns = (
        parts.TextColumn("{task.description}"),
        parts.BarColumn(),
        parts.TaskProgressColumn(),
        parts.TimeRemainingColumn(),
    )
    with parts.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda stage, share: bar.update(task, description=stage_name(stage), completed=share)


def print_result(result: Match) -> None:
    from homolog.core.analysis.matching.scores import label_scores
    from homolog.core.report import wording

    for index, view in enumerate(result.views):
        role = " (reference)" if index == 0 else ""
        say(f"{view.name}{role}: {wording.describe(view)}")
        lines = list(view.notes)
        registration = result.correspondence and result.correspondence.registrations[index]
        if index and result.correspondence is not None:
            lines.append(f"Median match radius {result.median_radius(index):.2f} mm.")
        if registration and (registration.route != "smooth" or result.settings.route != "auto"):
            lines.append(wording.route_line(registration))
        if index in result.compared:
            lines += wording.change_lines(result, index)
        if registration and len(registration.hypotheses) > 1:
            lines += [
                f"Pose {number + 1}, {wording.describe_hypothesis(number, hypothesis)}"
                for number, hypothesis in enumerate(registration.hypotheses)
            ]
        for line in lines:
            say(f"  {line}")
    if result.correspondence is not None and (noise := wording.noise_line(result)):
        say(noise)
    say(f"{len(wording.region_grid(result).rows)} regions. {wording.mixing_line(result)}")
    print_figures(label_scores(result))
    say("\n".join(wording.quality_lines(result)))


def print_grid(grid: Grid) -> None:
    from homolog.core.report.wording import cell_text

    rows = [grid.headings, *(list(map(cell_text, row)) for row in grid.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for first, *others in rows:
        say("  ".join([first.ljust(widths[0]), *map(str.rjust, others, widths[1:])]).rstrip())


def print_figures(figures: dict[str, float], subject: str = "Against the true labels") -> None:
    if figures:
        say(f"{subject}: " + ", ".join(f"{name} {value:.3f}" for name, value in figures.items()))


def print_info(about: dict[str, Any]) -> None:
    for key, value in about.items():
        if key == "labels":
            layered = any(structure["layer"] for structure in value)
            for row in value:
                sizes = f"{row['voxels']:>10,} voxels  {row['millilitres']:9.3f} ml"
                layer = f"  layer {row['layer']}" if layered else ""
                say(f"{layer}  {row['label']:>6}  {sizes}  {row['name']}")
        elif key in ("notes", "files"):
            for line in value:
                say(f"  {line}")
        elif value != []:
            say(f"{key.replace('_', ' '):<11} {_plain(value)}")


def _plain(value: Any) -> str:
    if isinstance(value, list):
        return "  ".join(map(_plain, value))
    if value is None:
        return "unknown"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.6g}" if isinstance(value, float) else str(value)
