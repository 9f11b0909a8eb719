"""A study's data behind a finding: groups with their points, volume against a quantity, trajectories and rates."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from homolog.core.analysis.study.rates import Arm, arms_of, groups_of, time_of
from homolog.core.analysis.study.result import Cohort
from homolog.core.analysis.study.structure import StructureCohort
from homolog.core.base.errors import InputError
from homolog.core.stats.design import Variable, Variables, group_means
from homolog.core.stats.trials import mean_interval
from homolog.core.viz.figure import WIDTH
from homolog.core.viz.figure_parts import TEXT
from homolog.core.viz.palette import ink

ROW_HEIGHT = 1.9
MOST_STRUCTURES = 4
NOTE = "Points are not adjusted for covariates."
BARS_NOTE = "Bars are means with 95% intervals."
CLUSTER_NOTE = "A cluster was picked for its effect, so its plot overstates it."
SYMBOLS = "o^sDv"
PEAK_UNITS = {"displacement": "mm outward", "area": "log area ratio", "thickness": "mm thick"}


def data_figure(
    cohort: Cohort, structures: Sequence[StructureCohort] = (), width: float = WIDTH, kind: type[Figure] = Figure
) -> Figure:
    """A row for each of the `structures`: by default the leading findings, or else the one with the least p."""
    if not cohort.tested:
        raise InputError("data", "this study tests nothing", "Ask it a question, such as with `group`")
    structures = structures or cohort.findings[:MOST_STRUCTURES] or sorted(cohort.tested, key=lambda one: one.p)[:1]
    has_clusters = any(structure.significant for structure in structures) and not cohort.by_side
    figure = kind((width, ROW_HEIGHT * len(structures) + 0.25), layout="constrained")
    for part, structure in zip(figure.subfigures(len(structures), squeeze=False)[:, 0], structures, strict=True):
        title = structure.name.noun.capitalize() if cohort.by_side else structure.name.title
        part.suptitle(title, **TEXT | {"fontsize": 8, "fontweight": "bold"})
        arms = [] if cohort.by_side else arms_of(structure)
        with_cluster = bool(structure.significant) and not cohort.by_side
        panels = iter(part.subplots(1, 1 + bool(arms) + with_cluster, squeeze=False)[0])
        _volumes(next(panels), cohort, structure)
        if arms:
            _rates(next(panels), structure, arms)
        if with_cluster:
            _cluster(next(panels), structure)
    for axes in figure.axes:
        axes.tick_params(labelsize=6)
        axes.spines[["top", "right"]].set_visible(False)
    has_bars = any(axes.containers for axes in figure.axes)
    notes = [NOTE, *([BARS_NOTE] if has_bars else []), *([CLUSTER_NOTE] if has_clusters else [])]
    figure.supxlabel(" ".join(notes), **TEXT | {"fontsize": 6, "wrap": True})
    return figure


def _volumes(axes: Axes, cohort: Cohort, structure: StructureCohort) -> None:
    volumes = np.where(structure.in_volumes, structure.volumes, np.nan)
    if cohort.by_side:
        twin = cohort.structure_called(structure.name.twin.text)
        others = dict(zip(twin.ids, np.where(twin.in_volumes, twin.volumes, np.nan), strict=True))
        right = np.array([others.get(name, np.nan) for name in structure.ids])
        _against_term(
            axes, structure, 200 * (volumes - right) / (volumes + right), "Left minus right (% of their mean)"
        )
    elif structure.variables.changing:
        logs = _from_first_visit(structure, np.log(volumes))
        _against_term(axes, structure, 100 * np.expm1(logs), "Volume, change from first visit (%)")
    else:
        _against_term(axes, structure, volumes, "Volume (ml)")


def _cluster(axes: Axes, structure: StructureCohort) -> None:
    """The measure at the largest cluster's peak."""
    values = np.where(structure.in_maps, structure.measured()[:, structure.significant[0].vertex], np.nan)
    label = f"Cluster's peak ({PEAK_UNITS[structure.study.measure]})"
    _against_term(
        axes, structure, _from_first_visit(structure, values) if structure.variables.changing else values, label
    )


def _from_first_visit(structure: StructureCohort, values: np.ndarray) -> np.ndarray:
    people = structure.variables.people(len(values))
    order = np.lexsort((_along(structure, structure.variables.changing[0]).values, np.isnan(values)))
    first = order[np.unique(people[order], return_index=True)[1]]
    return values - values[first][np.unique(people, return_inverse=True)[1]]


def _along(structure: StructureCohort, variable: Variable) -> Variable:
    """A curve is drawn over the column that it is made of."""
    variables = structure.variables
    if not variable.steps:
        return variable
    return next((column for column in variables.every if column.name in variable.name), variables.every[0])


def _against_term(axes: Axes, structure: StructureCohort, values: np.ndarray, label: str) -> None:
    variables = structure.variables
    # Where sides are compared, each structure has one side, and the values are of both.
    term = [variable for variable in variables.term if np.ptp(variable.values)]
    groups = groups_of(Variables(), len(values))
    across = next(iter([*variables.changing, *(variable for variable in term if not variable.levels), *term]), groups)
    groups = next((variable for variable in term if variable.levels and variable is not across), groups)
    across = _along(structure, across)
    people = variables.people(len(values))
    known = np.isfinite(values)
    for code, level in enumerate(groups.levels):
        rows = np.flatnonzero(known & (groups.values == code))
        style = {"color": ink(code) / 255, "marker": SYMBOLS[code % len(SYMBOLS)]}
        if variables.changing:
            for person in np.unique(people[rows]):
                visits = rows[people[rows] == person]
                visits = visits[np.argsort(across.values[visits])]
                axes.plot(across.values[visits], values[visits], markersize=2.5, linewidth=0.7, **style)
        elif across.levels:
            for place in np.unique(across.values[rows]):
                visits = rows[across.values[rows] == place]
                means = group_means(values[visits, None], np.unique(people[visits], return_inverse=True)[1])[:, 0]
                shift = 0.8 * ((code + 0.5) / len(groups.levels) - 0.5)
                _strip(axes, place + shift, means, code if groups.name else place, 0.4 / len(groups.levels))
        elif len(rows):
            axes.plot(across.values[rows], values[rows], markersize=3, linestyle="none", **style)
            _trend(axes, across.values[rows], values[rows], structure, style["color"])
        axes.plot([], [], label=f" {level}", markersize=3, **style)
    if across.levels:
        _name_places(axes, across.levels)
    if groups.name:
        for text in axes.legend(fontsize=6, frameon=False, handlelength=1).get_texts():
            text.set_parse_math(False)
    axes.set_xlabel(across.title, **TEXT)
    axes.set_ylabel(label, **TEXT | {"fontsize": 6.5})


def _trend(axes: Axes, x: np.ndarray, y: np.ndarray, structure: StructureCohort, colour: object) -> None:
    """A line only where a line was tested."""
    if not structure.variables.transformed and np.ptp(x):
        ends = np.array([x.min(), x.max()])
        axes.plot(ends, np.polyval(np.polyfit(x, y, 1), ends), color=colour, linewidth=1)


def _strip(axes: Axes, place: float, values: np.ndarray, code: int, width: float = 0.4) -> None:
    jitter = width * (np.random.default_rng(0).permutation(len(values)) / len(values) - 0.5)
    axes.plot(place + jitter, values, SYMBOLS[code % len(SYMBOLS)], color=ink(code) / 255, markersize=3)
    if len(values) > 1:
        margin = mean_interval(values)[1] - values.mean()
        axes.errorbar(place + 0.7 * width, values.mean(), margin, color="black", marker="_", linewidth=1, capsize=2)


def _name_places(axes: Axes, names: Sequence[str]) -> None:
    axes.set_xticks(range(len(names)), names, parse_math=False)
    axes.set_xlim(-0.6, len(names) - 0.4)


def _rates(axes: Axes, structure: StructureCohort, arms: list[Arm]) -> None:
    time = time_of(structure.variables)
    assert time is not None
    levels = groups_of(structure.variables, len(structure.ids)).levels
    axes.axhline(0, color="0.8", linewidth=0.7)
    for place, arm in enumerate(arms):
        _strip(axes, place, 100 * np.expm1(arm.slopes), levels.index(arm.group))
    _name_places(axes, [arm.group for arm in arms])
    axes.set_ylabel(f"Each person's rate (% {time.per_unit})", **TEXT | {"fontsize": 6.5})
