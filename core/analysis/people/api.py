"""A space of people from Python."""

from __future__ import annotations

from collections.abc import Sequence

from homolog.core.analysis.matching.result import Match
from homolog.core.analysis.patient.result import Patient
from homolog.core.analysis.people.gathering import Matched, chosen_structures, marks_of
from homolog.core.analysis.people.space import FIRST_AXES, PeopleSpace
from homolog.core.analysis.study.result import Cohort
from homolog.core.base.errors import expect
from homolog.core.base.progress import Progress, Reporter
from homolog.core.base.threads import one_blas_thread


def people_space(
    result: Matched,
    *,
    structures: str | Sequence[str] = (),
    axes: str | Sequence[str] = FIRST_AXES,
    keep_size: bool = True,
    progress: Reporter = None,
) -> PeopleSpace:
    """Place whole shapes among each other, and among the atlas's people.

    Parameters
    ----------
    result : Cohort, Match or Patient
    structures : str or list of str, optional
        Which of the result's to take together. By default all.
    axes : str or list of str
        One or two of "mode 1", "mode 2" and so on, a column such as "age" or "group=patient", or else "curved".
    keep_size : bool
        Compare real millimetres, or take each structure's size out.
    progress : callable, optional
        Called with the stage's name and the share of the work done, from any thread.

    Returns
    -------
    PeopleSpace
    """
    expect("result", result, Cohort, Match, Patient)
    expect("keep_size", keep_size, bool)
    expect("structures", structures, str, list, tuple)
    expect("axes", axes, str, list, tuple)
    steps = Progress.of(progress)
    names = chosen_structures(result, [structures] if isinstance(structures, str) else structures)
    with one_blas_thread():
        space = PeopleSpace.of(marks_of(result, names, steps.between(0, 0.6)), keep_size=keep_size)
    return space.on_axes(*([axes] if isinstance(axes, str) else axes), progress=steps.between(0.6, 1))
