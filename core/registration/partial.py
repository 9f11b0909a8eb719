"""Whether one shape lacks a part of the other, or only differs from it."""

from __future__ import annotations

import numpy as np
from scipy.special import expit

from homolog.core.registration.gp_warp import WarpFit
from homolog.core.registration.icp import icp
from homolog.core.registration.pose import PoseFit
from homolog.core.registration.prepared import Prepared

# Less than this share of a surface is not looked for as a missing part: whole shapes differ by as much.
SMALLEST_LOSS = 0.08
SHORTEST_LOSS = 0.105
# The evidence for a missing part, at even odds, and the log-odds that a unit of it adds.
EVEN_EVIDENCE = 2.0
EVIDENCE_SLOPE = 4.0
# A true cut leaves only its own face unmatched on the smaller shape. A fit that leaves out more of both is penalised,
# since between two people any fit improves by dropping its worst parts.
CUT_FACE = 0.1
PICKING_COST = 15.0
SMALLEST_PIECE = 0.3


def unmatched_shares(fit: WarpFit) -> np.ndarray:
    """The unmatched share of either shape."""
    return (fit.inliers < 0.5).mean(1)


def evidence_of_missing_part(
    moving: Prepared, fixed: Prepared, candidate: PoseFit, whole: WarpFit, partial: WarpFit
) -> float:
    """A part is missing if, without it, the rest fits rigidly, closely and with its curvature detail matched."""
    if unmatched_shares(partial).max() < SMALLEST_LOSS:
        return -np.inf
    # A dent is left unmatched too, but all of it stays close to the other surface.
    reach = np.quantile(partial.distances[partial.inliers < 0.5], 0.95) * max(partial.pose.scale, 1)
    if reach < SHORTEST_LOSS:
        return -np.inf
    (rigid,) = icp(moving.cloud, fixed.cloud, [whole.pose], steps=5, count=250, part=True)
    ratios = rigid.residual / candidate.rigid.residual, whole.misfit / partial.misfit
    evidence = np.log([*ratios, (whole.strain + 0.01) / (partial.strain + 0.01)]) @ [2, 1, 1]
    return float(evidence + partial.detail_correlation - whole.detail_correlation - EVEN_EVIDENCE)


def probability_of_missing_part(evidence: float, partial: WarpFit, log_prior_odds: float) -> float:
    unmatched = unmatched_shares(partial)
    # The face of a cut is a larger share of a smaller piece.
    cut_face = CUT_FACE / max(1 - unmatched.max(), SMALLEST_PIECE)
    penalty = PICKING_COST * max(unmatched.min() - cut_face, 0) * (1 - partial.detail_correlation)
    return float(expit(EVIDENCE_SLOPE * (evidence - penalty) + log_prior_odds))
