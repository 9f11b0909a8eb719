"""Any result as one matplotlib figure, for notebooks."""

from __future__ import annotations

from typing import get_args

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from homolog.core.analysis.change.result import Change
from homolog.core.analysis.matching.assessment import Assessment
from homolog.core.analysis.matching.result import Match
from homolog.core.analysis.people.space import PeopleSpace
from homolog.core.analysis.study.normative import Score
from homolog.core.analysis.study.result import Cohort
from homolog.core.anatomy.shape import Shape
from homolog.core.base.errors import InputError, expect
from homolog.core.clustering.result import Clustering
from homolog.core.labelling.refine import Segmentation
from homolog.core.registration.correspondence import Correspondence
from homolog.core.viz.cameras import standard_views
from homolog.core.viz.cohort_views import maps, score_picture
from homolog.core.viz.colouring import Colouring, colouring, modes, plain, round_top, scaled
from homolog.core.viz.figure import NARROWEST_PANEL, WIDTH, png, views_figure
from homolog.core.viz.fonts import with_every_script
from homolog.core.viz.palette import number_colours
from homolog.core.viz.people_figure import people_figure
from homolog.core.viz.projection import row_lengths
from homolog.core.viz.segmentation_views import doubt_colouring
from homolog.core.viz.study_data import data_figure
from homolog.core.viz.study_figure import study_figure

DATA = "data"
Drawable = (
    Match | Correspondence | Clustering | Assessment | Change | Cohort | PeopleSpace | Score | Segmentation | Shape
)


class NotebookFigure(Figure):
    """Shows itself in a notebook, also where pyplot has never been imported."""

    def _repr_png_(self) -> bytes:
        return png(self, 130)


def plot(result: Drawable, colour_by: str | None = None) -> Figure:
    """Draw a result. It needs no display.

    Parameters
    ----------
    result : Match, Correspondence, Clustering, Assessment, Change, Cohort, PeopleSpace, Score, Segmentation or Shape
    colour_by : str, optional
        For a match, "region" (the default), "change", "match_radius" or another of the window's colourings.
        For a cohort, "effect" (the default, if anything was tested), "p_corrected", "spread" or another of its maps.
        With "data" it is the subjects' values behind the findings.
        For a space of people, any of its columns.

    Returns
    -------
    matplotlib.figure.Figure
    """
    expect("result", result, *get_args(Drawable))
    return with_every_script(_figure(result, colour_by))


def _figure(result: Drawable, colour_by: str | None) -> Figure:
    if isinstance(result, PeopleSpace):
        return people_figure(result, colour_by, kind=NotebookFigure)
    offered: list[str] = []
    if isinstance(result, Match | Cohort):
        offered = list(modes(result) if isinstance(result, Match) else maps(result.most_complete))
    if isinstance(result, Cohort) and result.tested:
        offered.append(DATA)
    if colour_by is not None and colour_by not in offered:
        remedy = f"Choose from {', '.join(offered)}" if offered else "Leave it out"
        raise InputError("colour_by", f'there is no "{colour_by}"', remedy)
    if isinstance(result, Match):
        colours = colouring(result, colour_by or "region")
        if result.shapes:
            return views_figure(result, colours, kind=NotebookFigure)
        return _latent_figure(result.clustering, result.labels.chain, [view.name for view in result.views], colours)
    if isinstance(result, Cohort) and colour_by == DATA:
        return data_figure(result, kind=NotebookFigure)
    if isinstance(result, Cohort):
        return study_figure(result, colour_by or "", kind=NotebookFigure)
    if isinstance(result, Clustering):
        return _latent_figure(result, 0, [f"Input {index}" for index in range(len(result.model.features))], None)
    if isinstance(result, Assessment | Change):
        return _change_figure(result)
    if isinstance(result, Correspondence):
        shape = Shape("Reference", result.surfaces[0])
        radii = [result.to_reference[0].radius]
        colours = scaled(radii, "90% radius (mm)", "viridis", 0, round_top(radii, 1e-6))
    elif isinstance(result, Score):
        shape, colours = score_picture(Shape("Mean shape", result.mean), result)
    elif isinstance(result, Segmentation):
        shape = result.shape
        colours = doubt_colouring(result.doubt)
    else:
        shape = result
        colours = plain([shape])
    return views_figure(shape, colours, standard_views(shape), kind=NotebookFigure)


def _panels(titles: list[str]) -> tuple[Figure, list[Axes]]:
    rows = row_lengths(len(titles), int(WIDTH / NARROWEST_PANEL))
    figure = NotebookFigure((WIDTH, 3 * len(rows)), layout="constrained")
    panels: list[Axes] = []
    for number, title in enumerate(titles, 1):
        first = panels[0] if panels else None
        panels.append(figure.add_subplot(len(rows), rows[0], number, sharex=first, sharey=first))
        panels[-1].set_title(title, fontsize=8, parse_math=False)
    return figure, panels


def _latent_figure(clustering: Clustering, chain: int, names: list[str], colours: Colouring | None) -> Figure:
    """Each view's points in the chain's last sample. `colours` are those of a table's rows."""
    figure, panels = _panels(names)
    sample = clustering.samples(chain)[-1]
    for index, axes in enumerate(panels):
        in_view = clustering.model.owners == index
        # With one latent axis, the points lie on a line.
        places = np.c_[sample.latent[in_view], np.zeros(in_view.sum())]
        paint = colours.colours[index] if colours else number_colours(sample.regions[in_view])
        axes.scatter(places[:, 0], places[:, 1], 12, paint / 255)
        axes.set(xlabel="Latent axis 1", ylabel="Latent axis 2")
    return figure


def _change_figure(result: Assessment | Change) -> Figure:
    """The volume that each region gained, with its 95% margin where it has one."""
    change = result.change if isinstance(result, Assessment) else result
    if change is None:
        raise InputError("result", "tables have no change to draw", "Draw the match")
    others = [index for index in range(len(change.figures)) if index != change.baseline]
    titles = {index: f"Input {index}" for index in others}
    if isinstance(result, Assessment):
        titles = {index: f"{title} (match quality: {result.verdicts[index].level})" for index, title in titles.items()}
    figure, panels = _panels(list(titles.values()))
    for index, axes in zip(others, panels, strict=True):
        regions = change.figures[index].regions
        swept = [region.swept for region in regions.values()]
        margins = [estimate.margin or np.nan for estimate in swept]
        axes.errorbar([estimate.value for estimate in swept], list(map(str, regions)), xerr=margins, fmt="o")
        axes.tick_params("y", labelsize=6)
        axes.axvline(0, color="grey", linewidth=0.8)
        axes.set_ylabel("Region")
    figure.supxlabel(f"mm³ gained over input {change.baseline}, with uncorrected 95% margins", fontsize=9)
    return figure
