"""What is written on and beside a space of people."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from homolog.core.analysis.people.planes import FlatPlane
from homolog.core.analysis.people.space import PeopleSpace
from homolog.core.base.errors import listed
from homolog.core.geometry.repair import counted

GUESS = "A guess: no known shape lies near here"
EXPLORATORY = "Exploratory: they were chosen by their shapes, so nothing is tested."


def signed(value: float, digits: int) -> str:
    return f"{value:+z.{digits}f}".replace("-", "−")


def scope(space: PeopleSpace) -> str:
    names = [structure.name for structure in space.structures]
    what = names[0].title if names[0].kind else "Shapes"
    if len(names) > 1:
        what = f"{len(names)} structures together"
    return what if space.modes.keep_size else f"{what}, without size"


def axis_name(name: str) -> str:
    heading, _, level = name.partition("=")
    if name.startswith(("mode ", "curved ")) and name.split()[-1].isdigit():
        return name.capitalize().replace("Curved", "Curved axis")
    return f"Towards {level} ({heading})" if level else f"Towards higher {heading}"


def axis_title(space: PeopleSpace, axis: int) -> str:
    return f"{axis_name(space.axes[axis])}, in SD: {space.share(axis):.0%} of the variance"


def axis_moves(space: PeopleSpace, axis: int) -> str:
    moves = [f"{move.name} {signed(move.millimetres, 2)} mm" for move in space.moves(axis)]
    return f"Moves most, per SD: {'; '.join(moves)}" if moves else ""


def direction_lines(space: PeopleSpace) -> list[str]:
    lines = []
    for axis in space.plane.axes if isinstance(space.plane, FlatPlane) else ():
        held_out = f"Along {axis.name}, each person is placed by a fit without them"
        if axis.auc is not None:
            lines.append(f"{held_out}: AUC {axis.auc:.2f}, where 0.5 is chance.")
        elif axis.correlation is not None:
            lines.append(f"{held_out}: correlation {signed(axis.correlation, 2)}.")
    return lines


def clusters_line(space: PeopleSpace) -> str:
    if (kinds := space.kinds) is None:
        return ""
    warped = f"the warped mixture has several in {kinds.probability:.0%} of its samples"
    riemannian = f"the Riemannian mixture has {max(kinds.riemannian_count, 1)}"
    if kinds.found:
        sizes = ", ".join(map(str, np.bincount(kinds.labels)[1:]))
        agreement = f"They agree with an adjusted Rand index of {kinds.agreement:.2f}."
        return f"{kinds.count} clusters, of {sizes} people: {warped}, and {riemannian}. {agreement}"
    finding = "No clear clusters" if kinds.probability > 0.5 or kinds.riemannian_count > 1 else "No clusters"
    return f"{finding}: {warped}, and {riemannian}. Kinds that overlap would not show."


def findings(space: PeopleSpace) -> list[str]:
    lines = [*direction_lines(space), clusters_line(space)]
    if left_out := space.marks.left_out:
        lines.append(f"Not placed: {listed(list(left_out), 4)}.")
    return list(filter(None, lines))


def notes(space: PeopleSpace) -> list[str]:
    """The findings, and a key to the picture."""
    marks = space.marks
    lines = findings(space)
    if space.population is not None:
        whose = ", whose modes these are" if marks.on_atlas else ""
        lines.append(
            f"Grey: 50, 80 and 95% of the atlas's people{whose}. Another way of labelling alone moves a shape."
        )
    if marks.doubtful.any():
        lines.append("Hollow marks should be checked.")
    return lines


def place_text(place: Sequence[float] | np.ndarray) -> str:
    return f"({signed(place[0], 1)}, {signed(place[1], 1)})"


def mark_line(space: PeopleSpace, row: int) -> str:
    cells = {heading: column.cells()[row] for heading, column in list(space.columns.items())[:3]}
    known = [
        f"{heading} {cell:.3g}" if isinstance(cell, float) else f"{heading} {cell}"
        for heading, cell in cells.items()
        if cell is not None
    ]
    line = ", ".join([f"{space.ids[row]} at {place_text(space.places[row])}", *known]) + "."
    if not len(nearest := space.nearest_rows(row)):
        return line
    shares = space.shared_with(row)
    named = [
        f"{space.ids[other]} (one cluster in {shares[other]:.0%})" if shares[other] >= 0 else space.ids[other]
        for other in nearest
    ]
    return f"{line} Most alike over all modes: {', '.join(named)}."


def lasso_title(lassoed: np.ndarray) -> str:
    rest = np.count_nonzero(~lassoed)
    return f"The mean of {counted(np.count_nonzero(lassoed), 'shape')}" + (f" against the other {rest}" if rest else "")
