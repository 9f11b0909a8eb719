"""What the cohort's 3D view and gallery show."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from homolog.core.analysis.study.normative import Score
from homolog.core.analysis.study.structure import StructureCohort
from homolog.core.anatomy.shape import Shape
from homolog.core.geometry.surface import Surface
from homolog.core.stats.effects import LEVEL
from homolog.core.stats.shape_space import Modes
from homolog.core.viz.arrangements import morph_caption, morphed
from homolog.core.viz.colouring import Colouring, round_top, scaled
from homolog.core.viz.palette import GREY, PALE, blend
from homolog.core.viz.thumbnails import reach_of, thumbnail

CURVE_TITLES = {
    "compactness": "Compactness (share)",
    "generalisation": "Generalisation (mm)",
    "specificity": "Specificity (mm)",
}
FADING = 0.65
MORE = {"displacement": "outward", "area": "expanded", "thickness": "thicker"}
Picture = tuple[Shape, Colouring]


def cohort_shape(cohort: StructureCohort, name: str, surface: Surface) -> Shape:
    return replace(cohort.mean_shape, name=name, surface=surface)


def _diverging(values: np.ndarray, title: str, top: float, note: str = "") -> Colouring:
    return scaled([values], title, "RdBu_r", -top, top, note)


def maps(cohort: StructureCohort) -> dict[str, str]:
    found = {"spread": "Variation between subjects"}
    if cohort.finding is not None:
        holds = {"holds": "Holds across draws"} if cohort.finding.holds is not None else {}
        effects = {"effect": "Effect"} | {name: "E" + name[1:] for name in cohort.group_effects}
        signed = {"t": "t", "cohens_d": "Cohen's d"} if "t" in cohort.maps else {"cohens_d": "Cohen's d"}
        found = effects | signed | {"p_corrected": "p, family-wise", "p_fdr": "p, FDR"} | holds | found
    return found


def map_colouring(cohorts: Sequence[StructureCohort], name: str) -> Colouring:
    """Of structures of one study, on one scale. One that was not tested is grey."""
    tested = [cohort for cohort in cohorts if name in cohort.maps]
    values = [cohort.maps[name] for cohort in tested]
    if name == "spread":
        return scaled(values, "SD along the normal (mm)", "viridis", 0, round_top(values, 1e-6))
    first = tested[0]
    sound = [cohort.verdict.level != "unreliable" for cohort in tested]
    p_maps = (cohort.maps["p_fdr" if name == "p_fdr" else "p_corrected"] for cohort in tested)
    significant = [(p < LEVEL) & is_sound for p, is_sound in zip(p_maps, sound, strict=True)]
    notes = []
    if any(map(np.any, significant)):
        notes.append(f"Outlined: p < {LEVEL}, {'FDR' if name == 'p_fdr' else 'family-wise'}.")
        if first.group_effects:
            notes.append("The test is of all groups at once.")
    if not all(sound):
        notes.append("Where the study is unreliable, nothing is marked.")
    note = " ".join(notes) or "Nowhere significant."
    if name == "holds":
        graded = scaled(values, "Share of posterior draws that are significant", "cividis", 0, 1, note)
    elif name.startswith("p_"):
        graded = scaled([-np.log10(p) for p in values], f"−log10 {maps(first)[name]}", "YlOrBr", 0, 3, note)
    else:
        graded = _signed(values, significant, _effect_title(first, name), f"Red is {MORE[first.study.measure]}. {note}")
    painted = dict(zip(tested, zip(graded.colours, significant, strict=True), strict=True))
    legend = replace(graded.legend, swatches=())
    for cohort in cohorts:
        if cohort not in painted:
            count = len(cohort.space.base)
            painted[cohort] = np.tile(GREY, (count, 1)), np.zeros(count, bool)
            legend = replace(legend, swatches=(("not tested", GREY),))
    every = [painted[cohort] for cohort in cohorts]
    return Colouring([colours for colours, _ in every], legend, [patch.astype(int) for _, patch in every])


def _signed(values: list[np.ndarray], significant: list[np.ndarray], title: str, note: str) -> Colouring:
    """The scale is that of what is significant, if anything is: a ventricle's noise would leave the rest white."""
    found = [effect[where] for effect, where in zip(values, significant, strict=True) if where.any()]
    top = round_top(found or values, 1e-6)
    graded = scaled(values, title, "RdBu_r", -top, top, note)
    ramp = graded.legend.ramp
    assert ramp is not None
    legend = replace(graded.legend, faded=("not significant", blend(ramp, PALE, np.full(len(ramp), FADING))))
    return Colouring(
        [blend(colours, PALE, FADING * ~where) for colours, where in zip(graded.colours, significant, strict=True)],
        legend,
    )


def _effect_title(cohort: StructureCohort, name: str) -> str:
    if name == "cohens_d":
        contrast = cohort.contrast
        for variable in cohort.variables.term:
            contrast = contrast.replace(variable.per_unit, f"per SD of {variable.noun}")
        return f"Cohen's d, {contrast}"
    if name == "t":
        return f"t, {cohort.contrast}"
    unit = "mm" if cohort.space.keep_size else "size-free mm"
    what = {"displacement": f"Effect ({unit})", "area": "Local area (log ratio)", "thickness": f"Thickness ({unit})"}
    return f"{what[cohort.study.measure]}, {cohort.contrast if name == 'effect' else name.removeprefix('effect: ')}"


def _displaced(cohort: StructureCohort, name: str, displacement: np.ndarray, top: float) -> Picture:
    colours = _diverging(
        cohort.space.normal_displacements(displacement), "From the cohort's mean (mm)", top, "Red is outward."
    )
    return cohort_shape(cohort, name, cohort.space.surface(displacement)), colours


def subject_picture(cohort: StructureCohort, row: int) -> Picture:
    return _displaced(cohort, cohort.ids[row], cohort.displacements[row], round_top([3 * cohort.distances], 1e-6))


def score_picture(mean: Shape, score: Score) -> Picture:
    colours = _diverging(score.z, f"z against {score.norms}", 4, "Red is outward. Outlined: beyond 3 SD, uncorrected.")
    return mean, Colouring(colours.colours, colours.legend, [(np.abs(score.z) > 3).astype(int)])


@dataclass(frozen=True, eq=False)
class Family:
    """Sets of modes by name, of which `parts` are the groups' or, without groups, the clusters'."""

    modes: dict[str, Modes]
    parts: dict[str, Modes]


def family(cohort: StructureCohort) -> Family:
    groups = cohort.group_modes
    clusters = {f"Cluster {number}": modes for number, modes in enumerate(cohort.cluster_modes, 1)}
    whole = {"All subjects": cohort.modes}
    if cohort.hierarchy is not None:
        whole["Population (hierarchical)"] = cohort.hierarchy.population
    return Family(whole | groups | clusters, groups or clusters)


def mode_picture(cohort: StructureCohort, name: str, modes: Modes, scores: np.ndarray) -> Picture:
    return _displaced(
        cohort, name, modes.displacement(scores[: len(modes.spreads)]), round_top([3 * cohort.distances], 1e-6)
    )


def morph_picture(cohort: StructureCohort, parts: dict[str, Modes], position: float, gain: float) -> Picture:
    """From the first mean to the last, with their departures from the cohort's multiplied by `gain`."""
    means = [gain * modes.mean for modes in parts.values()]
    caption = morph_caption(list(parts), position)
    if gain != 1:
        caption += f", exaggerated {gain:g} times"
    return _displaced(
        cohort, caption, morphed(means, position), round_top(list(map(cohort.space.normal_displacements, means)), 1e-6)
    )


def subject_thumbnail(cohort: StructureCohort, row: int) -> np.ndarray:
    shape, colouring = subject_picture(cohort, row)
    return thumbnail(shape.surface, colouring.colours[0], 1.25 * reach_of(cohort.space.mean))
