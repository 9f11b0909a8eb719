"""The checks of a match, put together for each of its views."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from homolog.core.analysis.change.movement import baseline_of
from homolog.core.analysis.quality.shapes import (
    MISSING,
    TWO_STRUCTURES,
    UNSOUND_LABEL,
    fit_checks,
    shape_checks,
    sides_check,
    size_check,
)
from homolog.core.analysis.quality.visits import (
    head_checks,
    is_same_labelling,
    may_grow,
    method_check,
    repeat_check,
    stated_methods_check,
    steady_method,
)
from homolog.core.anatomy.heads import fit_heads
from homolog.core.anatomy.shape import Shape
from homolog.core.atlas.forms import evidence_of_two_structures
from homolog.core.base.verdict import Check
from homolog.core.clustering.chain import Chain
from homolog.core.clustering.indices import partition_indices
from homolog.core.clustering.points import RegionMap
from homolog.core.registration.correspondence import Correspondence

GOOD_MATCH = "The shapes fit closely, in one clear pose."
REGION_DISAGREEMENT = 0.35


def match_checks(shapes: Sequence[Shape], correspondence: Correspondence, index: int) -> Iterator[Check]:
    """Of one shape against the reference, causes first."""
    shape = shapes[index]
    reference = shapes[0]
    heads = fit_heads(shape.head, reference.head)
    pose = correspondence.pose(index)
    yield from shape_checks(shape, shape.name)
    yield from shape_checks(reference, reference.name)
    yield size_check(shape.name, reference.name, shape.surface.size / reference.surface.size)
    if shape.known_side and reference.known_side and not pose.mirrors:
        yield sides_check(shape.name, reference.name, opposite=shape.known_side != reference.known_side)
    if heads is not None and heads.one_numbering and shape.side_in_head == reference.side_in_head:
        reason = f"{shape.name} and {reference.name} are labelled as different structures."
        yield Check("other_structure", float(heads.other_structure), (0, None), reason)
    if heads is None or not heads.one_numbering:
        yield from _form_checks(shapes, correspondence, index)
    yield from _visit_checks(shapes, 0 if index == baseline_of(shapes) else index)

    to_mean = correspondence.registrations[0] is not None
    for registered in (index, 0):
        if (registration := correspondence.registrations[registered]) is None:
            continue
        name = shapes[registered].name
        quality = registration.quality
        if registration.chosen:
            probability = registration.hypotheses[registration.chosen].probability
            reason = f"{name} is in a pose that you chose, of probability {probability:.0%}."
            yield Check("chosen_pose", 1 - probability, (0, None), reason)
            quality = replace(quality, pose_ambiguity=0.0)
        other = "the mean shape" if to_mean else reference.name
        yield from fit_checks(
            quality, name, other, to_mean=to_mean, confirmed=heads is not None and heads.confirms(pose)
        )


def _form_checks(shapes: Sequence[Shape], correspondence: Correspondence, index: int) -> Iterator[Check]:
    """Where no head vouches for two shapes, the atlas may tell them apart. A part need not look like its whole."""
    qualities = [one.quality for one in (correspondence.registrations[index], correspondence.registrations[0]) if one]
    if any(max(quality.missing, quality.missing_on_template) > MISSING[0] for quality in qualities):
        return
    # Shared bumps show one structure, however it has changed.
    if correspondence.articulated or all(quality.detail_correlation == 1 for quality in qualities):
        return
    shape, reference = shapes[index], shapes[0]
    evidence, kind, other_kind = evidence_of_two_structures(shape.surface, reference.surface)
    reason = f"{shape.name} has the proportions of the {kind}, and {reference.name} those of the {other_kind}."
    yield Check("other_form", evidence, (TWO_STRUCTURES, None), reason)


def _visit_checks(shapes: Sequence[Shape], index: int) -> Iterator[Check]:
    """Of one shape against the earlier ones, if they are visits."""
    later = shapes[index]
    first = shapes[baseline_of(shapes)]
    if later.time is None or later is first:
        return
    for other in shapes:
        if other is not later and (other.time or 0) <= later.time:
            yield repeat_check(later.name, other.name, repeated=is_same_labelling(later, other))
    if later.network or first.network:
        yield method_check(f"{first.name} and {later.name}", [first.network, later.network])
    else:
        yield stated_methods_check(f"{first.name} and {later.name}", [first.method, later.method])
    heads = fit_heads(later.head, first.head)
    if heads is not None and heads.one_numbering:
        brain_size = first.soundness.brain_size if first.soundness else None
        yield from head_checks(later.name, first.name, heads, growing=may_grow(first.immature, brain_size))


def obstacle_to_rescans(shapes: Sequence[Shape], index: int) -> str:
    """Why one shape's change cannot be held against rescans, by the checks that stop a patient's too, or nothing."""
    for shape in (shapes[index], shapes[baseline_of(shapes)]):
        if any(check.code in UNSOUND_LABEL and check.level != "good" for check in shape_checks(shape, shape.name)):
            return f"the label of {shape.name} is doubtful"
    if any(check.level != "good" for check in _visit_checks(shapes, index)):
        return "these are not two scans of one head in one space"
    return ""


def method_of_visits(shapes: Sequence[Shape]) -> str:
    """Whose noise holds for these shapes, if any does."""
    masks = [shape.mask for shape in shapes if shape.mask is not None and not shape.network]
    if len(masks) < len(shapes):
        return ""
    heads = [fit_heads(shape.head, shapes[0].head) for shape in shapes[1:]]
    return steady_method([shape.method for shape in shapes], [mask.affine for mask in masks], heads)


def region_agreement(correspondence: Correspondence, regions: list[RegionMap], index: int) -> float:
    """The share of a shape's matched area that has the same region as its counterpart on the reference."""
    mapping = correspondence.to_reference[index]
    surfaces = correspondence.surfaces
    same = regions[index].regions == regions[0].regions[surfaces[0].nearest_corners(mapping.points)]
    return float(np.average(same, weights=surfaces[index].vertex_areas * mapping.probability + 1e-12))


def regions_check(name: str, agreements: list[float]) -> Check:
    """`agreements` has one for each chain, so that the chain on show does not matter, or none before any sample."""
    if not agreements:
        return Check("unsampled", 1, (0, None), "The regions are provisional: no sample has been drawn yet.")
    agreement = float(np.mean(agreements))
    reason = f"Only {agreement:.0%} of {name} has its counterpart's region."
    return Check("region_disagreement", 1 - agreement, (REGION_DISAGREEMENT, None), reason)


def table_checks(chains: tuple[Chain, ...], *, tied: bool) -> tuple[Check, ...]:
    """With no geometry to check against, only the agreement of independent chains is evidence."""
    pairs = combinations([chain.samples[-1].regions for chain in chains], 2)
    indices = [partition_indices(*pair)["adjusted Rand"] for pair in pairs]
    if not indices or not chains[0].kept:
        return (Check("unsampled", 1, (0, None), "It takes samples from two chains to judge the clusters."),)
    reason = f"Independent chains agree at an adjusted Rand index of {np.mean(indices):.2f}."
    return (
        Check("chain_disagreement", 1 - float(np.mean(indices)), (0.2, 0.6), reason),
        Check("untied", float(not tied), (0, None), "Only the clusters' layout ties one table to another."),
    )
