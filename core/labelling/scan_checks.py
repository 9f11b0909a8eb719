"""Whether a scan is one that the labeller can read, and what about it may have misled the networks."""

from __future__ import annotations

import numpy as np
from nibabel.affines import voxel_sizes
from scipy import ndimage
from scipy.spatial.transform import Rotation

from homolog.core.anatomy.reading import CERTAIN
from homolog.core.anatomy.structure_names import SIDES, TABLE, StructureName
from homolog.core.base.errors import InputError, listed
from homolog.core.base.verdict import Check
from homolog.core.geometry.volume import Volume
from homolog.core.labelling.finding import Sighting
from homolog.core.labelling.outlining import border_width, grey_level
from homolog.core.labelling.protocol import FLUID, FLUID_FILLED, GREY, HEAD, OUTSIDE, STRUCTURES, WHITE
from homolog.core.labelling.runtime import usual_tissues

GIVE_T1 = "Give a T1-weighted scan of the whole brain, or labels that were made with another program"
# In mm: the least that a scan must span along each axis, and the most.
SPANS = (40.0, 1000.0)
# Of `Sighting.likeness`.
LEAST_LIKENESS = 0.2
# Of `Sighting.contrasts`. Narrow ventricles bring a T1 near 0, and a T2 has about 1.
BRIGHT_FLUID = 0.4
# In a T1 the first are darker than the second, which hold much myelin. In a T2 or a FLAIR they are brighter.
DARK_IN_T1 = ("hippocampus", "amygdala", "caudate")
BRIGHT_IN_T1 = ("thalamus", "pallidum")
# The corners in mm of the part of the upright head that holds the grey structures.
DEEP_PART = np.array([(-36, -42, -26), (36, 26, 26)])
# Limits for "check" and "unreliable": in mm, as shares, in degrees, as a factor, and in ml.
SLICE_LIMITS = (2.5, 4.5)
CUT_LIMITS = (0.03, 0.3)
DEEP_CUT_LIMITS = (0.01, 0.05)
TURN_LIMITS = (60.0, None)
SIZE_LIMITS = (1.25, 1.5)
LESION_LIMITS = (2.0, None)
# Of the median `border_width` of the grey structures.
FAINT_LIMITS = (1.65, 2.0)
# Of how many of the sixteen are not found. Surgery may have taken a hippocampus and its amygdala.
ABSENT_LIMITS = (0, 2)
# Tissue is unusual if it differs by this share from what its kind has elsewhere.
UNUSUAL_GREY = 0.14


def require_usable_grid(scan: Volume) -> None:
    if not scan.oriented:
        cause = "it gives no orientation, so the labels' left and right would be guesses"
        raise InputError(scan.name, cause, "Convert it from DICOM again, or give the DICOM folder")
    spans = voxel_sizes(scan.affine) * scan.voxels.shape
    if spans.min() < SPANS[0] or spans.max() > SPANS[1]:
        size = " × ".join(f"{span:.3g}" for span in spans)
        raise InputError(scan.name, f"it spans {size} mm, which cannot be a whole head", GIVE_T1)


def require_t1_brain(scan: Volume, sighting: Sighting) -> None:
    if sighting.likeness < LEAST_LIKENESS:
        raise InputError(scan.name, "it shows no human brain as a T1-weighted scan does", GIVE_T1)
    if sighting.contrasts[0] > BRIGHT_FLUID:
        raise InputError(scan.name, "its fluid is bright, as in a T2-weighted scan", GIVE_T1)


def require_t1_structures(scan: Volume, maps: dict[int, Volume]) -> None:
    """A FLAIR has dark fluid too, and shows what it is only once the structures are outlined."""
    dark, bright = (grey_level(scan, maps, kinds) for kinds in (DARK_IN_T1, BRIGHT_IN_T1))
    if np.isnan(dark + bright):
        raise InputError(scan.name, "the deep structures of the brain cannot be made out in it", GIVE_T1)
    if dark >= bright:
        cause = "its grey matter is no darker than its white, as in a FLAIR, a CT or an infant's scan"
        raise InputError(scan.name, cause, GIVE_T1)


def head_millilitres(sighting: Sighting) -> float:
    """NaN if part of the brain is out of sight."""
    return sighting.millilitres if _unseen_share(sighting) <= CUT_LIMITS[0] else np.nan


def checks_of(scan: Volume, sighting: Sighting, maps: dict[int, Volume]) -> list[Check]:
    thickness = float(voxel_sizes(scan.affine).max())
    scale = np.cbrt(np.linalg.det(sighting.better[:3, :3]))
    degrees = np.degrees(Rotation.from_matrix(sighting.better[:3, :3] / scale).magnitude())
    deep = ((HEAD.points() >= DEEP_PART[0]) & (HEAD.points() <= DEEP_PART[1])).all(-1)
    unseen = _unseen_share(sighting)
    width = _median_width(maps)
    # In another contrast, sound tissue would pass for a lesion.
    lesion, side = _largest_lesion(sighting) if width <= FAINT_LIMITS[0] else (0.0, "")
    return [
        Check(
            "thick_slices",
            thickness,
            SLICE_LIMITS,
            f"The scan's slices are {thickness:.2g} mm apart, so small structures are partly guessed.",
        ),
        Check(
            "deep_structures_cut",
            _unseen_share(sighting, deep),
            DEEP_CUT_LIMITS,
            "The scan is cut off through the deep structures.",
        ),
        Check("brain_cut", unseen, CUT_LIMITS, f"About {unseen:.0%} of the brain lies outside the scan."),
        Check(
            "header_turn",
            float(degrees),
            TURN_LIMITS,
            f"The head lies {degrees:.0f}° from where the file says, so the file may also swap left and right.",
        ),
        Check(
            "head_scale",
            float(max(scale, 1 / scale)),
            SIZE_LIMITS,
            f"The brain is {scale:.0%} of an adult's across. It is an infant's, or the voxel size is wrong.",
        ),
        Check(
            "lesion",
            lesion,
            LESION_LIMITS,
            f"The {side} hemisphere has a large area of unusual signal, such as a tumour, which may mislead.",
        ),
        Check(
            "faint_structures",
            width,
            FAINT_LIMITS,
            "The deep structures are faint in this scan. It may be blurred or noisy, or no T1.",
        ),
        _absent(maps),
    ]


def _absent(maps: dict[int, Volume]) -> Check:
    """A horn may be too narrow to see."""
    kinds = (kind for kind in STRUCTURES if TABLE[kind].in_all)
    sides = ((kind, side, number) for kind in kinds for side, number in zip(SIDES, STRUCTURES[kind], strict=True))
    names = [StructureName(kind, side).text for kind, side, number in sides if number not in maps]
    return Check("not_found", len(names), ABSENT_LIMITS, f"The labeller finds no {listed(names, 4)}.")


def _median_width(maps: dict[int, Volume]) -> float:
    grey = [number for kind in STRUCTURES if kind not in FLUID_FILLED for number in STRUCTURES[kind] if number in maps]
    widths = [border_width(maps[number].voxels / np.float32(CERTAIN), maps[number].voxel_volume) for number in grey]
    return float(np.median(widths))


def _unseen_share(sighting: Sighting, part: np.ndarray | bool = True) -> float:
    """Of where nearly everyone has brain. Only wide gaps count, as fluid may be stored as zero."""
    usual = usual_tissues()
    brain = (usual[GREY] + usual[WHITE] > 0.75) & (usual[OUTSIDE] < 0.02) & part
    return float(ndimage.binary_opening(sighting.image <= 0, np.ones((3, 3, 3)))[brain].mean())


def _largest_lesion(sighting: Sighting) -> tuple[float, str]:
    """The ml and the side of the largest patch whose grey is unlike both its tissue's and its mirror image's."""
    tissue = (sighting.tissues[OUTSIDE] + sighting.tissues[FLUID] < 0.3) & (sighting.image > 0)
    shares = sighting.tissues[[FLUID, GREY, WHITE]][:, tissue].T
    greys = sighting.evened[tissue]
    residuals = np.zeros(HEAD.shape, np.float32)
    residuals[tissue] = (greys - shares @ np.linalg.lstsq(shares, greys)[0]) / np.median(greys)
    residuals = ndimage.gaussian_filter(residuals, 1.0)
    unusual = np.minimum(np.abs(residuals), np.abs(residuals - residuals[::-1])) > UNUSUAL_GREY
    patches = ndimage.label(unusual & tissue)[0]
    largest = patches == np.bincount(patches.ravel(), minlength=2)[1:].argmax() + 1
    side = "left" if HEAD.points()[largest, 0].sum() < 0 else "right"
    return int(largest.sum()) * sighting.intracranial.voxel_volume / 1000, side
