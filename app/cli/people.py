"""`homolog people`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from homolog.app.cli.cohort import KeepSize
from homolog.app.cli.console import progress_bar, say
from homolog.app.cli.flags import Reading
from homolog.app.cli.options import Flag, Names, check_figure, write_figure
from homolog.core.base.errors import InputError

Files = Annotated[list[Path] | None, Parameter(negative_iterable=())]
Places = Annotated[list[str] | None, Parameter(negative_iterable=(), allow_leading_hyphen=True)]


def people(
    project: Path,
    /,
    *,
    axis: Names = (),
    structures: Names = (),
    keep_size: KeepSize = True,
    colour_by: str | None = None,
    place: Files = None,
    reading: Reading | None = None,
    at: Places = None,
    follow: str | None = None,
    export: Path | None = None,
    figure: Path | None = None,
    animation: Path | None = None,
    overwrite: Flag = False,
) -> None:
    """Place the shapes of a saved study, match or patient among each other.

    Parameters
    ----------
    axis
        Once or twice: "mode 3", a column such as age or group=patient, or else curved. By default the first two modes.
    structures
        Which to take together. By default all that the project has.
    keep_size
        Compare real millimetres, or take each structure's size out.
    colour_by
        The column that colours the marks.
    place
        A new subject's file, to be placed without a new fit. May be repeated.
    at
        A place such as -2,0.5, whose shape is exported. Several are the animation's path.
    follow
        The person whose visits are the animation's path.
    figure
        A PNG, PDF or SVG file.
    animation
        A GIF file.
    """
    from homolog.core.analysis.people.api import people_space
    from homolog.core.analysis.people.newcomers import read_newcomer
    from homolog.core.analysis.people.space import FIRST_AXES
    from homolog.core.io.atomic import check_ending, check_targets
    from homolog.core.project.file import saved_result
    from homolog.core.report.people_export import animate_people, export_people
    from homolog.core.viz import people_words

    check_figure(figure)
    if animation:
        check_ending(animation, ".gif")
    places = list(map(_place, at or ()))
    newcomers = place or []
    inputs = [project, *newcomers]
    check_targets(filter(None, [figure, animation]), overwrite=overwrite, inputs=inputs)
    result = saved_result(project)
    with progress_bar() as progress:
        options = {"structures": structures, "axes": axis or FIRST_AXES}
        space = people_space(result, keep_size=keep_size, progress=progress, **options)
        for file, given in zip(newcomers, (reading or Reading()).by_file(newcomers), strict=True):
            space = space.placing(read_newcomer(result, file, given, progress), progress=progress)
        check_targets(filter(None, [figure]), overwrite=overwrite, sources=space.marks.sources)
        if figure:
            write_figure(space, figure, colour_by)
        if animation:
            path = follow or (places if len(places) > 1 else None)
            animate_people(space, animation, path, colour_by=colour_by, overwrite=overwrite)
        if export:
            export_people(space, export, at=places, overwrite=overwrite, inputs=inputs)
    say(f"{people_words.scope(space)}: {len(space.ids)} marks.")
    for number in range(2):
        say(". ".join(filter(None, [people_words.axis_title(space, number), people_words.axis_moves(space, number)])))
    for line in people_words.findings(space):
        say(line)
    for row in range(space.marks.fitted, len(space.ids)):
        say(people_words.mark_line(space, row))
    for guessed in filter(space.is_guess, places):
        say(f"{people_words.GUESS}: {people_words.place_text(guessed)}.")


def _place(text: str) -> tuple[float, float]:
    try:
        x, y = map(float, text.split(","))
    except ValueError:
        raise InputError("--at", f'"{text}" is no place', "Write two numbers with a comma, such as -2,0.5") from None
    return x, y
