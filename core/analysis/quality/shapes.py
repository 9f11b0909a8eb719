"""The checks of one shape, and of its fit to another. Pairs, cohorts and scores all use these, with the same limits."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from homolog.core.anatomy.names import recognised
from homolog.core.anatomy.plausibility import absurd_volume
from homolog.core.anatomy.shape import CUT_SHARE, Shape
from homolog.core.anatomy.soundness import FURTHEST_PIECE_OF_CAVITY, Soundness
from homolog.core.base.verdict import Check, Verdict
from homolog.core.registration.maps import FitQuality
from homolog.core.registration.pair import MIRRORED

# Where "check" and "unreliable" begin. `benchmarks/doubt.py` counts the sound and the mixed-up pairs that pass them.
# The radius is a share of the root of the area, and the strain a mean square.
RADIUS = (0.25, 0.35)
STRAIN = (0.4, 0.7)
MISSING = (0.08, 0.5)
RIVAL = (0.1, 0.4)
# A ratio of sizes across. A newborn's brain is over half an adult's, and centimetres are a tenth of millimetres.
SIZE_RATIO = (4.0, 6.0)
# Where the rest of the head confirms structure and pose, a large strain or radius is anatomy and no mix-up.
CONFIRMED_ALLOWANCE = 2.0
# Of a bent fit: its distortion, its radius, and the share of it whose radius is so wide that a limb may be another.
DISTORTION = (1.15, 1.45)
ARTICULATED_RADIUS = (0.135, 0.25)
ASTRAY = (0.02, 0.3)
# A scan's edges follow outlines that were drawn on it better than this.
LEAST_SCAN_FIT = 0.7
# Of the measures of `Soundness`. `benchmarks/labels.py` gives what sound labels reach, and what faults do.
BLENDED = 0.45
STRAY = 0.02
STRAY_OF_CAVITY = 0.04
CROSSING = 0.2
# In SDs of the atlas's people. Sound labels of other protocols reach 13, and seldom 2.5 times their study's median.
UNLIKE_ATLAS = 14.0
UNLIKE_ATLAS_IN_STUDY = 8.0
OVER_USUAL = 2.5
# The log-odds from which two shapes look like different structures. `benchmarks/doubt.py` counts the errors.
TWO_STRUCTURES = 5.0
# What resampling and cropping do to a file. On coarse voxels the labeller's sound labels can look the same.
OF_LABEL_FILES = ("blended", "cut_by_plane")
LABEL_QUALITY = ("doubtful_label", "unreliable_label")
# The checks that make a label's volume, or its being this structure, doubtful. The others judge only its match.
UNSOUND_LABEL = (
    "field_of_view",
    "cut_by_plane",
    "stray_piece",
    "both_sides",
    "misplaced",
    "blended",
    "label_name",
    "side_of_label",
    "numbering",
    "other_structure",
    "size_ratio",
    "unreliable_label",
)


def shape_checks(shape: Shape, name: str) -> Iterator[Check]:
    """What is wrong with a shape, whatever it is matched to."""
    if shape.label_quality is not None:
        yield _label_check(shape.label_quality.verdict, name, by_labeller=bool(shape.network))
    if shape.mask is not None:
        reason = f"{name} is cut off by the edge of the field of view, so its volume is too small."
        yield Check("field_of_view", shape.cut_share, (CUT_SHARE, 0.2), reason)
        if absurd := absurd_volume(shape.structure, shape.millilitres or 0):
            yield Check("label_name", 1.0, (0, None), f"In {name}, {absurd}: check the numbering of its labels.")
    if shape.soundness is not None:
        checks = _anatomy_checks(shape.soundness, recognised(shape.structure), name)
        yield from (check for check in checks if not (shape.network and check.code in OF_LABEL_FILES))
    if shape.side and shape.side_in_head:
        reason = f"{name} is called {shape.side}, but lies on the {shape.side_in_head} of its head: check its label."
        yield Check("side_of_label", float(shape.side != shape.side_in_head), (0, None), reason)
    if not shape.network and shape.scan_fit is not None:
        reason = f"The outline of {name} does not follow the edges of its scan, which may be another person's."
        yield Check("scan", LEAST_SCAN_FIT - shape.scan_fit, (0, None), reason)


def _label_check(verdict: Verdict, name: str, *, by_labeller: bool) -> Check:
    """A person's labels may be right where the labeller is wrong, so they are doubted but never set aside."""
    state = "unreliable" if verdict.level == "unreliable" else "doubtful"
    reason = f"The labels of {name} are {state}. {verdict.reason}"
    if by_labeller and verdict.level == "unreliable":
        return Check("unreliable_label", 1, (0, 0), reason)
    return Check("doubtful_label", float(verdict.level != "good"), (0, None), reason)


def _anatomy_checks(soundness: Soundness, kind: str | None, name: str) -> Iterator[Check]:
    reason = f"Round {name}, the numbers blend into each other: resample labels by the nearest neighbour."
    yield Check("blended", soundness.blended, (BLENDED, None), reason)
    if kind is None:
        return
    reason = f"{name} lies on both sides of the midline: the two sides may share one number."
    yield Check("both_sides", soundness.crossing, (CROSSING, None), reason)
    reason = f"{name} has {soundness.stray:.0%} of its volume far from the rest: other labels may share its number."
    limit = STRAY_OF_CAVITY if kind in FURTHEST_PIECE_OF_CAVITY else STRAY
    yield Check("stray_piece", soundness.stray, (limit, None), reason)
    reason = f"{name} is not in its place among its neighbours: check the numbering."
    yield Check("misplaced", soundness.misplacement, (1, None), reason)
    reason = f"{name} is cut off by a plane inside the grid, so its volume is too small."
    yield Check("cut_by_plane", soundness.plane_contact, (0, None), reason)


def atlas_check(name: str, kind: str, unlikeness: float, usual: float | None = None) -> Check:
    """A study knows what is `usual` under its protocol. Ventricles differ too much for any limit."""
    limit = UNLIKE_ATLAS if usual is None else max(UNLIKE_ATLAS_IN_STUDY, OVER_USUAL * usual)
    reason = f"{name} has a patch that usual shapes cannot explain: look for a leak, a cut or a lesion."
    return Check("unlike_atlas", 0.0 if kind == "ventricle" else unlikeness, (limit, None), reason)


def size_check(name: str, other: str, ratio: float) -> Check:
    reason = f"{name} is {ratio:.2g} times the size of {other} across: check that both are in millimetres."
    return Check("size_ratio", max(ratio, 1 / ratio), SIZE_RATIO, reason)


def sides_check(name: str, other: str, *, opposite: bool) -> Check:
    reason = f"{name} and {other} are of opposite sides, and were matched without mirroring."
    return Check("opposite_sides", float(opposite), (0, 0), reason)


def fit_checks(quality: FitQuality, name: str, other: str, *, to_mean: bool, confirmed: bool) -> Iterator[Check]:
    """A fit `to_mean` of a group is half the way to another member, so it is held to half the limits in square."""
    legs = 2 if to_mean else 1
    allowance = CONFIRMED_ALLOWANCE if confirmed else 1.0

    reason = f"{name} is nearly the same however it is turned, so its pose cannot be known. Landmarks would fix it."
    yield Check("free_turns", quality.free_rotations, (0, 0), reason)
    reason = f"The mirror image of {name} fits {other} better: it may be of the other side."
    yield Check("mirror_odds", quality.mirror_odds, (MIRRORED, None), reason)
    reason = f"{quality.missing:.0%} of {name} has no counterpart."
    yield Check("missing", quality.missing, MISSING, reason)
    reason = f"{name} lacks {quality.missing_on_template:.0%} of {other}."
    yield Check("lacking", quality.missing_on_template, MISSING, reason)
    reason = f"{name} fits {other} only if stretched unevenly: check that it is the same structure and side, and whole."
    yield Check("strain", legs * quality.strain, _allowing(STRAIN, allowance), reason)
    reason = f"{name} may fit in another way, with probability {quality.pose_ambiguity:.0%}."
    yield Check("rival_pose", quality.pose_ambiguity, RIVAL, reason)
    if quality.distortion:
        reason = f"{name} is stretched as well as bent: check its limbs."
        yield Check("distortion", quality.distortion, DISTORTION, reason)
        reason = f"{quality.astray:.0%} of {name} may belong far from where it is matched."
        yield Check("astray", quality.astray, ASTRAY, reason)
    limits = ARTICULATED_RADIUS if quality.distortion else _allowing(RADIUS, np.sqrt(allowance))
    reason = f"The matches of {name} are loose: check that it is the same structure as {other}."
    yield Check("radius", quality.radius * legs**0.5, limits, reason)


def _allowing(limits: tuple[float, float], factor: float) -> tuple[float, float]:
    return float(factor * limits[0]), float(factor * limits[1])
