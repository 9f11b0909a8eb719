"""A study as the prior of a segmentation."""

from __future__ import annotations

from typing import Any

import numpy as np

from homolog.core.analysis.study.result import Cohort
from homolog.core.analysis.study.structure import StructureCohort
from homolog.core.base.errors import expect
from homolog.core.base.progress import Progress, Reporter
from homolog.core.geometry.volume import Volume
from homolog.core.labelling.evidence import checked, read_probabilities
from homolog.core.labelling.prior import ShapePrior
from homolog.core.labelling.refine import Segmentation, refined
from homolog.core.stats import kendall


def prior_of(cohort: StructureCohort) -> ShapePrior:
    space, modes = cohort.size_free_model
    size_spread = float(np.log(kendall.preshape(cohort.points)[1]).std())
    return ShapePrior(space, modes, size_spread, cohort.volumes, cohort.template.in_scanner, cohort.sources)


def segment(
    probabilities: Any,
    prior: Cohort,
    *,
    structure: str | None = None,
    name: str = "segmentation",
    progress: Reporter = None,
) -> Segmentation:
    """Fit a cohort's shape model to a map of one structure's probabilities, from any network.

    Parameters
    ----------
    probabilities : path or nibabel image
    prior : Cohort
        With the same structure and side.
    structure : str, optional
        Which of the prior's it is, if there are several and the map's name does not say.
    name : str
        The shape's name, where the map has no file to give it one.
    progress : callable, optional
        Called with the stage's name and the share of the work done, from any thread.

    Returns
    -------
    Segmentation
    """
    expect("prior", prior, Cohort)
    expect("structure", structure, str, type(None))
    if isinstance(probabilities, Volume):
        volume = checked(probabilities, name)
    else:
        volume = read_probabilities(probabilities)
        name = volume.name
    return refined(volume, prior_of(prior.structure_called(structure, name)), name, Progress.of(progress))
