"""A new subject against a saved cohort."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from homolog.core.analysis.quality.visits import method_check
from homolog.core.analysis.study import template_matches
from homolog.core.analysis.study.checks import subject_checks
from homolog.core.analysis.study.controls import choose_controls
from homolog.core.analysis.study.norms import Norms, model_adjustments, value_wanted, values_for
from homolog.core.analysis.study.result import Cohort
from homolog.core.analysis.study.structure import GOOD_SUBJECT, StructureCohort
from homolog.core.analysis.study.surfaces import SubjectSurface
from homolog.core.anatomy.heads import FEWEST_LABELS
from homolog.core.anatomy.labelling import Label
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.structure_names import TABLE, StructureName
from homolog.core.base.errors import InputError, Question, expect
from homolog.core.base.progress import Progress
from homolog.core.base.results import Result
from homolog.core.base.threads import one_blas_thread
from homolog.core.base.verdict import Check, Verdict
from homolog.core.geometry.surface import Surface
from homolog.core.geometry.volume import LARGEST_LABEL
from homolog.core.io.options import ReadOptions
from homolog.core.labelling.judging import judged
from homolog.core.labelling.load import load_visit
from homolog.core.registration.maps import SubjectMatch

if TYPE_CHECKING:
    import pyvista as pv


@dataclass(frozen=True, eq=False, repr=False)
class Score(Result):
    """Against the `people` of one `group`, which is None for the whole cohort. `norms` describes them.

    `centile` is the percentage of them whose surface is less unusual, and `size_centile` that whose volume is
    smaller, or None without volumes. Over the mean shape, `height` is the departure in mm from what the covariates
    predict, and `z` the same in SDs.
    """

    centile: float
    size_centile: float | None
    height: np.ndarray
    z: np.ndarray
    verdict: Verdict
    group: str | None
    people: int
    keep_size: bool
    mean: Surface
    norms: str

    def to_pyvista(self) -> pv.PolyData:
        """The cohort's mean shape, in mm, with `z` and `height` as point data."""
        return self.mean.to_pyvista({"z": self.z, "height": self.height})


def score_subject(
    cohort: Cohort,
    shape: Shape,
    values: Mapping[str, str | float] | None = None,
    *,
    structure: str | None = None,
    against: str | None = None,
    keep_size: bool = True,
    mirror: bool | None = None,
) -> Score:
    """Score a new subject against the norms of a cohort.

    Parameters
    ----------
    cohort : Cohort
    shape : Shape
        The subject's structure, from `load`.
    values : dict, optional
        The subject's covariates, by column name.
    structure : str, optional
        Which of the cohort's it is, if there are several and the shape does not say.
    against : str, optional
        The controls: a group, "COLUMN=GROUP", or "all". Left unset, it is asked for unless they are certain.
    keep_size : bool
        Measure in real millimetres, or take size out.
    mirror : bool, optional
        Reflect a shape that is not known to be on the cohort's side. Left unset, it is asked for if the sides differ.

    Returns
    -------
    Score
    """
    expect("cohort", cohort, Cohort)
    expect("structure", structure, str, type(None))
    expect("shape", shape, Shape)
    expect("keep_size", keep_size, bool)
    # A row of a data frame is no Mapping, but has keys.
    values = dict(values) if values is not None and hasattr(values, "keys") else values
    expect("values", values or {}, Mapping)
    scored = structure_of(cohort, shape, structure)
    controls = choose_controls(scored, against)
    required = model_adjustments(scored)
    for column in required:
        if column.name != controls.column and column.name not in values_for(required, values or {}):
            raise value_wanted(column)
    norms = Norms.of(scored, controls, values or {})
    subject = _on_cohorts_side(scored, shape, mirror)
    match = match_to_cohort(scored, subject)

    mean = scored.space.mean
    heights, z, oddness = norms.departures(match.points, keep_size=keep_size)
    centile = 100 * (np.count_nonzero(oddness[:-1] < oddness[-1]) + 0.5) / len(oddness)
    checks = [*subject_checks(subject, match, scored.template, mean.size, scored.side)]
    checks += [*norms.range_checks(), *norms.checks()]
    checks += _numbering_checks(scored, shape)
    return Score(
        centile=float(centile),
        size_centile=_volume_centile(norms, subject.millilitres),
        height=heights,
        z=z,
        verdict=Verdict.of(checks, GOOD_SUBJECT),
        group=controls.group,
        people=len(norms.rows),
        keep_size=keep_size,
        mean=mean,
        norms=norms.words,
    )


def structure_of(cohort: Cohort, shape: Shape, name: str | None) -> StructureCohort:
    """The one that is named, or else the one that the shape is."""
    return cohort.structure_called(name, StructureName.of(shape.structure, shape.known_side).text)


def read_new_subject(cohort: Cohort, file: Any, structure: str | None, reading: dict[str, Any]) -> Shape:
    """With these keywords of `load`. Of a volume with several labels and none chosen, it is the study's structure."""
    options = ReadOptions(**reading)
    visit = load_visit(file, options, Progress())
    label = cast(Label | None, options.label)
    if label is None and len(visit.structures) > 1:
        studied = cohort.structure_called(structure)
        # A mask's title, such as "Label 1", is no name of a structure.
        label = studied.name.text if cohort.study.structures or studied.name.kind in TABLE else None
    return judged(visit.shape(label, options.layer), visit)


def _on_cohorts_side(cohort: StructureCohort, shape: Shape, mirror: bool | None) -> SubjectSurface:
    subject = SubjectSurface.of(shape, shape.name, as_stored=cohort.study.corresponded)
    known = subject.side is not None and cohort.side is not None
    if known and subject.side != cohort.side and mirror is None:
        cause = f"it is a {subject.side} structure, and the cohort's is {cohort.side}"
        raise Question(shape.name, cause, "Use `mirror=True` to score its mirror image, or `mirror=False`", "mirror")
    return subject.mirror_image() if mirror and not (known and subject.side == cohort.side) else subject


def match_to_cohort(cohort: StructureCohort, subject: SubjectSurface) -> SubjectMatch:
    if cohort.study.corresponded:
        if subject.bare.vertices.shape != cohort.points.shape[1:]:
            cause = "its vertices do not correspond to the cohort's"
            raise InputError(subject.name, cause, "Give a mesh made in the same way")
        return template_matches.as_given(subject.bare, cohort.template)
    with one_blas_thread():
        (match,) = template_matches.match_subjects([subject.bare], cohort.template, None, None, Progress())
    if isinstance(match, str):
        raise InputError(subject.name, match, "Check that it is the cohort's structure")
    return match


def _numbering_checks(cohort: StructureCohort, shape: Shape) -> Iterator[Check]:
    """Another number in a whole brain tells of another method. A lone mask may have any."""
    if shape.network or cohort.from_scans:
        yield method_check("It and the norms", [shape.network, *cohort.networks])
    head = shape.head
    if cohort.label is not None and head is not None and len(head.labels) >= FEWEST_LABELS:
        # Segments of a DICOM file are known by their names, and have no fixed numbers.
        numbers = [label for label in head.structure_labels if label <= LARGEST_LABEL]
        reason = "It is numbered unlike the norms, and two methods of labelling differ by more than people do."
        yield Check("numbering", float(bool(numbers) and cohort.label not in numbers), (0, None), reason)


def _volume_centile(norms: Norms, millilitres: float) -> float | None:
    closed = norms.only(np.isfinite(norms.volumes))
    if np.isnan(millilitres) or len(closed.rows) < closed.model.shape[1] + 2:
        return None
    return 100 * closed.predicted(np.log(closed.volumes)).share_below(np.log(millilitres))
