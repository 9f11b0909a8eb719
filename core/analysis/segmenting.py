"""A study or the atlas as the prior of a segmentation."""

from __future__ import annotations

from typing import Any

import numpy as np

from homolog.core.analysis.study.result import Cohort
from homolog.core.analysis.study.structure import StructureCohort
from homolog.core.anatomy.names import recognised, side_of
from homolog.core.anatomy.structure_names import StructureName
from homolog.core.atlas.shapes import shipped_atlas
from homolog.core.base.errors import InputError, expect
from homolog.core.base.progress import Progress, Reporter
from homolog.core.geometry.volume import Volume
from homolog.core.labelling.evidence import checked, read_probabilities
from homolog.core.labelling.prior import ShapePrior
from homolog.core.labelling.refine import Segmentation, refined
from homolog.core.stats import kendall
from homolog.core.stats.shape_space import Modes, ShapeSpace


def prior_of(cohort: StructureCohort) -> ShapePrior:
    space, modes = cohort.size_free_model
    size_spread = float(np.log(kendall.preshape(cohort.points)[1]).std())
    return ShapePrior(space, modes, size_spread, cohort.volumes, cohort.template.in_scanner, cohort.sources)


def atlas_prior(text: str) -> ShapePrior:
    """Of the structure that the text names."""
    name = StructureName.of(recognised(text) or "", side_of([text]))
    if (structure := shipped_atlas().structures.get(name)) is None:
        cause = f'"{text}" is none of the 16 deep structures with its side'
        raise InputError("structure", cause, 'Name it like "left hippocampus", or give a study as `prior`')
    centred = structure.surface.with_vertices(structure.surface.vertices - structure.surface.vertices.mean(0))
    directions = structure.directions.astype(float)
    modes = Modes(np.zeros_like(centred.vertices), directions, structure.spreads, structure.total_variance)
    space = ShapeSpace(centred, keep_size=False)
    return ShapePrior(space, modes, structure.size_spread, structure.volumes, in_scanner=True, sources=())


def segment(
    probabilities: Any,
    prior: Cohort | None = None,
    *,
    structure: str | None = None,
    name: str = "segmentation",
    progress: Reporter = None,
) -> Segmentation:
    """Fit a shape model to a map of one structure's probabilities, from any network.

    Parameters
    ----------
    probabilities : path or nibabel image
    prior : Cohort, optional
        With the same structure and side. By default the atlas serves.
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
    expect("prior", prior, Cohort, type(None))
    expect("structure", structure, str, type(None))
    if isinstance(probabilities, Volume):
        volume = checked(probabilities, name)
    else:
        volume = read_probabilities(probabilities)
        name = volume.name
    shapes = atlas_prior(structure or name) if prior is None else prior_of(prior.structure_called(structure, name))
    return refined(volume, shapes, name, Progress.of(progress))
