"""A probability map refined by a cohort's shape model, with a verdict."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from homolog.core.anatomy.shape import Mask, Shape
from homolog.core.base.errors import InputError
from homolog.core.base.progress import Progress
from homolog.core.base.results import Result
from homolog.core.base.threads import one_blas_thread
from homolog.core.base.verdict import Level, Verdict
from homolog.core.geometry.surface import Surface
from homolog.core.geometry.transform import Similarity
from homolog.core.geometry.volume import Volume
from homolog.core.labelling.evidence import CONFIDENT, Evidence
from homolog.core.labelling.fit import HEADER_DEGREES, Fit, Fitter
from homolog.core.labelling.prior import ShapePrior

if TYPE_CHECKING:
    import pyvista as pv

# The Dice of the model alone with the map's confident voxels: where "check" begins, and where the fit is refused.
AGREEMENT = (0.9, 0.7)
# How many times larger or smaller than every subject of the cohort is worth a check, and is refused.
ODD_VOLUME = 1.25
VOLUME_RATIO = 2.5
# The log-odds within which another pose is a rival, and the share of the surface that may be left to the prior.
RIVAL_ODDS = 4.0
MOST_GUESSED = 0.25
# The same two limits on the RMS of the modes' weights, in standard deviations.
UNUSUAL = (1.25, 1.7)
ANOTHER = "Check that the prior is of the same structure and side, and has such shapes"


@dataclass(frozen=True, eq=False, repr=False)
class Segmentation(Result):
    """`shape` has the mask on the map's grid, and a surface whose vertices are those of the cohort's mean.

    Per vertex, in mm along the normal: `doubt` is the posterior standard deviation, and `residual` how far the
    surface lies outside what the cohort's modes can express.
    """

    shape: Shape
    doubt: np.ndarray
    residual: np.ndarray
    agreement: float
    verdict: Verdict

    def to_pyvista(self) -> pv.PolyData:
        """The surface in RAS mm, with `doubt` and `residual` as point data."""
        return self.shape.surface.to_pyvista({"doubt": self.doubt, "residual": self.residual})

    def describe(self) -> str:
        surface = self.shape.surface
        return (
            f"{surface.volume / 1000:.2f} ml. The border is uncertain by {np.median(self.doubt):.1f} mm (SD), and at "
            f"most {self.doubt.max():.1f} mm."
        )


def refined(volume: Volume, prior: ShapePrior, name: str, progress: Progress) -> Segmentation:
    evidence = Evidence(volume, prior.space.mean.size)
    millilitres = len(evidence.blob) * volume.voxel_volume / 1000
    if not np.isfinite(prior.volumes).any():
        raise InputError(
            "the cohort", "its surfaces are open, so they have no inside", "Use a cohort of closed surfaces"
        )
    low = np.nanmin(prior.volumes)
    high = np.nanmax(prior.volumes)
    if not low / VOLUME_RATIO < millilitres < high * VOLUME_RATIO:
        raise InputError(
            name, f"it holds {millilitres:.1f} ml, and the prior's shapes {low:.1f} to {high:.1f} ml", ANOTHER
        )
    with one_blas_thread():
        fitter = Fitter(prior, evidence, volume.oriented and prior.in_scanner)
        best, *others = fitter.posed(progress.between(0, 0.7))
        agreement = _agreement(evidence, fitter.surface(best))
        if agreement < AGREEMENT[1] or fitter.unusual(best) > UNUSUAL[1]:
            fitted = f"Dice {agreement:.2f}, at {fitter.unusual(best):.1f} SD in each mode"
            raise InputError(name, f"the prior's shapes do not fit this map ({fitted})", ANOTHER)
        progress.at("Fitting the residual", 0.7)
        fit, doubt = fitter.with_residual(best)
    surface = fitter.surface(fit)
    verdict = _verdict(fitter, evidence, best, others, agreement, surface)
    mended_millilitres = surface.volume / 1000
    if verdict.level == "good" and not low / ODD_VOLUME < mended_millilitres < high * ODD_VOLUME:
        sizes = f"It holds {mended_millilitres:.1f} ml, and the prior's shapes {low:.1f} to {high:.1f} ml"
        verdict = Verdict("check", f"{sizes}. Look at the slices: the map may miss a part, or spill.")
    voxels = np.rint(volume.to_indices(evidence.detailed(surface))).astype(np.int32)
    shape = Shape(
        name=name,
        surface=surface,
        space="RAS" if volume.oriented else None,
        structure="segmented",
        notes=(*volume.notes, f"Segmented with a shape prior; verdict {verdict}"),
        mask=Mask(
            voxels[((voxels >= 0) & (voxels < volume.voxels.shape)).all(1)],
            volume.voxels.shape,
            volume.affine,
            volume.world,
        ),
        sources=volume.sources + prior.sources,
    )
    return Segmentation(shape, doubt, fitter.residual(fit), agreement, verdict)


def _agreement(evidence: Evidence, surface: Surface) -> float:
    odds = evidence.odds.voxels
    # A faint map is judged by the best that it has.
    sure = min(CONFIDENT, float(odds.max()) / 2)
    within = odds[tuple(evidence.inside(surface).T)]
    blob = odds[tuple(np.rint(evidence.odds.to_indices(evidence.blob)).astype(int).T)]
    return float(min(2 * (within > sure).sum() / max((np.abs(within) > sure).sum() + (blob > sure).sum(), 1), 1))


def _verdict(
    fitter: Fitter, evidence: Evidence, best: Fit, others: list[Fit], agreement: float, surface: Surface
) -> Verdict:
    if agreement < AGREEMENT[0]:
        level: Level = "check" if agreement > np.mean(AGREEMENT) else "unreliable"
        return Verdict(level, f"The prior's shapes fit the map poorly (Dice {agreement:.2f}). {ANOTHER}.")
    if fitter.unusual(best) > UNUSUAL[0]:
        return Verdict(
            "check", f"The shape lies {fitter.unusual(best):.1f} SD from the prior's mean in each mode. {ANOTHER}."
        )
    if fitter.in_scanner and (degrees := best.pose.degrees_from(Similarity())) > 2 * HEADER_DEGREES:
        return Verdict("check", f"It fits only if turned by {degrees:.0f}° from how the prior lies. {ANOTHER}.")
    hypotheses = [fitter.log_posterior(fit) for fit in others if fit.pose.degrees_from(best.pose) > 60]
    if max(hypotheses, default=-np.inf) > fitter.log_posterior(best) - RIVAL_ODDS:
        return Verdict("check", "The prior fits nearly as well another way round, so the vertices may not correspond.")
    sharpness = evidence.pull(surface.vertices, surface.vertex_normals, evidence.grain)[1] * evidence.grain
    if (guessed := np.average(sharpness < 0.3, weights=surface.vertex_areas)) > MOST_GUESSED:
        return Verdict(
            "check", f"The map shows no border along {guessed:.0%} of the surface, which is the prior's guess."
        )
    return Verdict("good", f"The prior's shapes fit the confident part of the map (Dice {agreement:.2f}).")
