"""Whether visits are separate scans of one head in one space. A match and a patient share these checks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from nibabel.affines import voxel_sizes

from homolog.core.analysis.change.method_noise import USUAL_VOXEL
from homolog.core.anatomy.heads import ONE_PERSON, HeadFit
from homolog.core.anatomy.methods import METHODS, method_key
from homolog.core.anatomy.shape import Shape
from homolog.core.base.errors import listed
from homolog.core.base.verdict import Check

# The ratio of two heads' volumes at which "check" and "unreliable" begin. Real rescans differ by up to 2.4%, a
# scanner that has drifted by 2% in scale gives 6%, and MNI space is a third larger than the usual head.
HEAD_SIZE_RATIO = (1.1, 1.2)
# Of a brain's size. Adults have 0.75 and more, so a smaller one is a child's even if no age is given.
SMALLEST_ADULT = 0.65
# Of the logarithm of that ratio, the most that rescans show.
RESCANS_SIZE = 0.025
# Rescans have 0.99, a pair from before and after the removal of a tumour 0.83, and two people under 0.5.
LEAST_LIKENESS = 0.65


def may_grow(immature: bool, brain_size: float | None) -> bool:
    return immature or (brain_size is not None and brain_size < SMALLEST_ADULT)


def head_checks(name: str, earlier: str, heads: HeadFit, *, growing: bool) -> Iterator[Check]:
    """`heads` lays the later head on the `earlier` one, which may be still `growing`."""
    reason = f"{name} and {earlier} are given as visits, but their heads look like two people's."
    yield Check("two_people", heads.gap, (ONE_PERSON, 1.3 * ONE_PERSON), reason)
    larger = heads.size > 1
    if larger and growing:
        return
    reason = (
        f"{name} has a head {abs(heads.size - 1):.0%} {'larger' if larger else 'smaller'} than {earlier}, so one of "
        "them is in another space, such as a template's. Give both in the scanner's space"
    )
    reason += " or, of a child, give the ages." if larger else "."
    yield Check("head_size", max(heads.size, 1 / heads.size), HEAD_SIZE_RATIO, reason)


def is_same_labelling(shape: Shape, other: Shape) -> bool:
    """No two scans give surfaces of the very same area and volume."""
    sizes, others = ((surface.area, surface.volume) for surface in (shape.surface, other.surface))
    if not np.allclose(sizes, others, rtol=1e-7):
        return False
    # In a simulation, or after an edit, only the rest of the head may differ.
    return shape.head is None or other.head is None or np.array_equal(shape.head.volumes, other.head.volumes)


def scans_check(name: str, earlier: str, likeness: float) -> Check:
    """In place of the labels' opinion, which a tumour's mass misleads. `likeness` is a Drift's."""
    reason = f"{name} and {earlier} are given as visits, but their scans look like two people's."
    return Check("two_people", 1 - likeness, (1 - LEAST_LIKENESS, 1 - LEAST_LIKENESS), reason)


def stated_methods_check(names: str, methods: Sequence[str]) -> Check:
    """Of labellings, as far as their files or the user tell."""
    stated = list(dict.fromkeys(filter(method_key, methods)))
    if len(set(map(method_key, stated))) > 1:
        reason = f"{names} were labelled by different methods, which can differ more than brains do: {listed(stated)}."
        return Check("method", 1, (0, 0), reason)
    versions = [method for method in stated if method not in METHODS.values()]
    reason = f"{names} were labelled by different versions or runs: {listed(versions)}. Label all with one."
    return Check("method_version", len(versions) - 1, (0, None), reason)


def steady_method(methods: Sequence[str], affines: Sequence[np.ndarray], heads: Sequence[HeadFit | None]) -> str:
    """The one method of all visits' label files, if nothing shows that they are less alike than its rescans."""
    keys = set(map(method_key, methods))
    is_fine = all(voxel_sizes(affine).max() <= USUAL_VOXEL for affine in affines)
    is_one_size = all(abs(np.log(fit.size)) <= RESCANS_SIZE for fit in heads if fit is not None)
    return keys.pop() if len(keys) == 1 and is_fine and is_one_size else ""


def method_check(names: str, networks: Sequence[str]) -> Check:
    """`networks` has the labeller's version for each, or nothing where the labels are the user's."""
    if all(networks):
        reason = f"{names} were labelled by different versions of the network: label all scans with one."
        return Check("network_version", len(set(networks)) - 1, (0, None), reason)
    reason = f"{names} were labelled by different methods, which can differ more than brains do: give all as scans."
    return Check("method", float(any(networks)), (0, 0), reason)


def repeat_check(name: str, earlier: str, *, repeated: bool) -> Check:
    reason = f"{name} has the very same labels as {earlier}: one scan given twice is no follow-up."
    return Check("same_scan", float(repeated), (0, 0), reason)
