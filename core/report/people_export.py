"""A space of people exported to a folder, and a path through it as a GIF."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from homolog.core.analysis.people.curved import CurvedPlane
from homolog.core.analysis.people.planes import FlatPlane
from homolog.core.analysis.people.space import PeopleSpace
from homolog.core.base.errors import InputError, as_path, expect
from homolog.core.base.versions import VERSION
from homolog.core.io.atomic import check_ending, check_targets, write_file
from homolog.core.io.export_folder import check_export, write_export
from homolog.core.io.vtk_writer import vtk_file
from homolog.core.report.tables import grid_csv, records_csv
from homolog.core.report.wording import RESEARCH_USE, Grid
from homolog.core.viz import people_words

Places = Sequence[Sequence[float]]
ENDS = ("x_low.vtp", "x_high.vtp", "y_low.vtp", "y_high.vtp")


def export_people(
    space: PeopleSpace, folder: str | Path, *, at: Places = (), overwrite: bool = False, inputs: Iterable[Path] = ()
) -> list[Path]:
    """Write the places, their draws, and the shapes at the axes' ends.

    Parameters
    ----------
    space : PeopleSpace
    folder : path
    at : list of (x, y)
        Further places whose shapes are wanted, as at_1.vtp and so on.
    overwrite : bool
        Replace files that exist, and an older export as a whole. The result's own inputs are never replaced.
    inputs : list of Path
        Further files that must not be replaced.

    Returns
    -------
    list of Path
    """
    expect("space", space, PeopleSpace)
    folder = as_path("folder", folder)
    scores = dict(zip(ENDS, (*space.ends(0), *space.ends(1)), strict=True))
    scores |= {f"at_{number}.vtp": space.scores_at(place) for number, place in enumerate(at, 1)}
    names = ["places.csv", "draws.csv", *(["together.csv"] if space.kinds else []), *scores]
    older = check_export(folder, names, overwrite=overwrite, sources=space.marks.sources, inputs=inputs)
    return write_export(folder, _summary(space, at), zip(names, _contents(space, scores.values()), strict=True), older)


def _table_csv(columns: dict[str, list[Any]]) -> bytes:
    return records_csv([dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)], columns)


def _contents(space: PeopleSpace, shapes: Iterable[np.ndarray]) -> Iterator[bytes]:
    yield _table_csv(space.table())
    yield _table_csv(space.draw_table())
    if isinstance(space.plane, CurvedPlane):
        ids = [space.ids[row] for row in space.plane.rows]
        rows = [[name, *space.plane.kinds.shared_with(person).tolist()] for person, name in enumerate(ids)]
        yield grid_csv(Grid(["id", *ids], rows), "utf-8")
    for scores in shapes:
        yield vtk_file(*space.mesh(scores), {"SPACE": space.structures[0].mean.space})


def _summary(space: PeopleSpace, at: Places) -> dict[str, Any]:
    axes = []
    for number, name in enumerate(space.axes):
        axis = space.plane.axes[number] if isinstance(space.plane, FlatPlane) else None
        figures = {"held_out_auc": axis and axis.auc, "held_out_correlation": axis and axis.correlation}
        moves = list(map(asdict, space.moves(number)))
        axes.append({"name": name, "share_of_variance": space.share(number), "moves": moves} | figures)
    clusters = None
    if (kinds := space.kinds) is not None:
        clusters = {
            "count": kinds.count if kinds.found else 0,
            "share_of_samples_with_several": kinds.probability,
            "riemannian_count": kinds.riemannian_count,
            "adjusted_rand_index": kinds.agreement,
        }
    return {
        "structures": [structure.name.text for structure in space.structures],
        "keep_size": space.modes.keep_size,
        "modes_of": "the atlas" if space.marks.on_atlas else "these shapes",
        "axes": axes,
        "clusters": clusters,
        "at": [{"place": list(map(float, place)), "guess": space.is_guess(place)} for place in at],
        "left_out": space.marks.left_out,
        "notes": people_words.notes(space),
        "computed_by": VERSION,
        "use": RESEARCH_USE,
    }


def animate_people(
    space: PeopleSpace,
    file: str | Path,
    path: Places | str | None = None,
    *,
    colour_by: str | None = None,
    overwrite: bool = False,
) -> None:
    """Write a GIF of the shape along a path.

    Parameters
    ----------
    space : PeopleSpace
    file : path
    path : list of (x, y) or str, optional
        Places, or a person whose visits are followed. By default a patient's visits, or else the first axis.
    colour_by : str, optional
        A column that colours the marks.
    overwrite : bool
    """
    from homolog.core.viz.people_figure import path_animation, usual_path

    expect("space", space, PeopleSpace)
    file = as_path("file", file)
    check_ending(file, ".gif")
    check_targets([file], overwrite=overwrite, sources=space.marks.sources)
    if path is None:
        places = usual_path(space)
    elif isinstance(path, str):
        person = path if path in space.marks.visits else space.marks.people[space.marks.row_of(path)]
        places = space.places[space.marks.visits[person]]
    elif all(np.shape(place) == (2,) for place in path) and len(path):
        places = np.array(path, float)
    else:
        raise InputError("path", "it is no list of places", "Give each as two numbers, in SD")
    write_file(file, path_animation(space, places, colour_by))
