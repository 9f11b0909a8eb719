"""Charts for print."""

from __future__ import annotations

import numpy as np
from matplotlib.figure import Figure

from homolog.core.analysis.matching.explore import volume_series
from homolog.core.analysis.matching.result import Match
from homolog.core.analysis.matching.scores import GeodesicErrors
from homolog.core.analysis.study.discrimination import Discrimination
from homolog.core.stats.effects import EffectTest
from homolog.core.viz.cohort_views import CURVE_TITLES
from homolog.core.viz.figure import WIDTH


def princeton_figure(curves: dict[str, GeodesicErrors]) -> Figure:
    figure = Figure((4.5, 3.2), layout="constrained")
    axes = figure.add_subplot(
        xlabel="Geodesic error / √area", ylabel="Share of matches", xlim=(0, 0.25), ylim=(0, 1.01)
    )
    lines = [axes.plot(*errors.curve())[0] for errors in curves.values()]
    for text in axes.legend(lines, list(curves), frameon=False).get_texts():
        text.set_parse_math(False)
    axes.grid(alpha=0.3)
    return figure


def statistics_figure(finding: EffectTest | None, curves: dict[str, np.ndarray]) -> Figure:
    """A cohort's permutation histogram, if it was tested, and the curves of its model."""
    figure = Figure((WIDTH, 1.7), layout="constrained")
    panels = iter(figure.subplots(1, len(curves) + (finding is not None)))
    if finding is not None:
        (axes := next(panels)).hist(finding.null, 40, color="grey")
        axes.axvline(finding.statistic, color="#d55e00")
        axes.set(xlabel="Statistic (line: observed)", ylabel="Resamples")
    for axes, (name, values) in zip(panels, curves.items(), strict=True):
        axes.plot(np.arange(len(values)) + 1, values)
        axes.set(xlabel="Modes", ylabel=CURVE_TITLES[name])
    for axes in figure.axes:
        axes.tick_params(labelsize=6)
        axes.xaxis.label.set_size(7)
        axes.yaxis.label.set_size(7)
    return figure


def volume_figure(result: Match) -> Figure:
    """Volume against time. A bar shows how far one scan's volume strays in 95% of labellings."""
    figure = Figure((WIDTH / 2, 2.0), layout="constrained")
    axes = figure.add_subplot(xlabel="Years since the first visit", ylabel="Volume (ml)")
    times, volumes, margin = volume_series(result)
    axes.errorbar(times, volumes, margin, marker="o", capsize=3)
    return figure


def roc_figure(discrimination: Discrimination) -> Figure:
    figure = Figure((WIDTH / 2, 2.8), layout="constrained")
    axes = figure.add_subplot(aspect="equal")
    axes.plot([0, 1], [0, 1], color="0.8", linewidth=0.8)
    for (features, roc), style in zip(discrimination.by_features.items(), ("-", "--"), strict=False):
        axes.plot(*roc.curve, style, label=f"{features.capitalize()}: {roc.auc:.2f} ({roc.low:.2f} to {roc.high:.2f})")
    axes.legend(title="Area (95% interval)", loc="lower right", fontsize=7, title_fontsize=7, frameon=False)
    axes.set_xlabel("False positive rate", fontsize=7)
    axes.set_ylabel("True positive rate", fontsize=7)
    axes.tick_params(labelsize=6)
    return figure
