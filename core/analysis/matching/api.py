"""A match from Python, as a whole or step by step."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from homolog.core.analysis.change.movement import movements
from homolog.core.analysis.change.repeatability import Repeatability
from homolog.core.analysis.matching.assessment import Assessment, assess_shapes
from homolog.core.analysis.matching.inputs import check_inputs, visit_years
from homolog.core.analysis.matching.result import Match
from homolog.core.analysis.matching.run import (
    describe_shapes,
    last,
    register_shapes,
    resume,
    run,
    start_clustering,
    with_more_samples,
)
from homolog.core.analysis.matching.settings import DEFAULT_NOISE, Settings
from homolog.core.anatomy.labelling import Label
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.subject import Subject
from homolog.core.anatomy.table import Table
from homolog.core.base.errors import InputError, expect
from homolog.core.base.options import documenting
from homolog.core.base.progress import Progress, Reporter
from homolog.core.clustering.result import Clustering
from homolog.core.clustering.settings import ClusteringSettings
from homolog.core.geometry.descriptors import describe
from homolog.core.io.load import paired_by_name
from homolog.core.io.objects import is_frame
from homolog.core.labelling.judging import judged
from homolog.core.labelling.load import load_all
from homolog.core.registration.correspondence import Correspondence
from homolog.core.registration.settings import RegistrationSettings


def _views(inputs: Any, label: Label | None, progress: Reporter = None) -> list[Shape | Table]:
    if isinstance(inputs, Subject):
        return list(map(judged, inputs.shapes(label), inputs.visits))
    if isinstance(inputs, str) or not isinstance(inputs, Iterable) or is_frame(inputs):
        raise InputError("inputs", f"it is one {type(inputs).__name__}", "Give a list, with the reference first")
    inputs = list(inputs)
    readings = paired_by_name(inputs, [{"label": label}] * len(inputs))
    return load_all(inputs, readings, Progress.of(progress).before_start())


def _descriptor(given: str | None, views: Sequence[Shape | Table]) -> str:
    has_features = any(isinstance(view, Shape) and view.features is not None for view in views)
    return given or ("features" if has_features else Settings.descriptor)


def _shapes(inputs: Any, label: Label | None, progress: Reporter = None) -> list[Shape]:
    views = _views(inputs, label, progress)
    if len(shapes := [view for view in views if isinstance(view, Shape)]) < len(views):
        raise InputError("inputs", "a table has no surface", "Give shapes")
    return shapes


def _check_belongs(correspondence: Correspondence, views: Sequence[Shape | Table]) -> None:
    expect("correspondence", correspondence, Correspondence)
    shapes = [view for view in views if isinstance(view, Shape)]
    pairs = zip(shapes, correspondence.surfaces, strict=False)
    same = all(np.array_equal(shape.surface.vertices, surface.vertices) for shape, surface in pairs)
    if not same or not len(views) == len(shapes) == len(correspondence.surfaces):
        raise InputError("correspondence", "it is of other shapes, or of another order", "Register these")


def _check_made_so(correspondence: Correspondence, settings: Settings) -> None:
    registrations = [registration for registration in correspondence.registrations if registration is not None]
    other_route = any(settings.route not in ("auto", registration.route) for registration in registrations)
    mirrors = any(correspondence.pose(index).mirrors for index in range(len(correspondence.surfaces)))
    if other_route or settings.mirror not in (None, mirrors):
        raise InputError("correspondence", "it was made by another route or mirroring", "Give those to `register`")


def _check_clustered(clustering: Clustering, shapes: Sequence[Shape]) -> None:
    """A clustering keeps no surfaces, so they are known by their descriptors."""
    expect("clustering", clustering, Clustering)
    kept = [descriptors["hks"] for descriptors in clustering.descriptors]
    computed = [describe(shape.surface)["hks"] for shape in shapes]
    alike = (a.shape == b.shape and np.allclose(a, b, atol=0.01) for a, b in zip(kept, computed, strict=True))
    if len(kept) != len(computed) or not all(alike):
        raise InputError("clustering", "it is of other shapes, or of another order", "Cluster these")


@documenting(Settings)
def match(
    inputs: Sequence[Any] | Subject,
    label: Label | None = None,
    *,
    seed: int = Settings.seed,
    mirror: bool | None = Settings.mirror,
    route: str = Settings.route,
    model: str = Settings.model,
    detail: float = Settings.detail,
    dimensions: int = Settings.dimensions,
    chains: int = Settings.chains,
    samples: int = Settings.samples,
    warm_up: int = Settings.warm_up,
    penalty: float = Settings.penalty,
    descriptor: str | None = None,
    repeatability: Repeatability | float | str | Path = DEFAULT_NOISE,
    correspondence: Correspondence | None = None,
    progress: Reporter = None,
) -> Match:
    """Match shapes or tables to the first: register them, cluster them into regions, and measure their change.

    Parameters
    ----------
    inputs : list or Subject
        Shapes, tables, or anything that `load` takes. A subject gives its visits.
    label : int or str, optional
        The structure of each volume.
    {options}
    correspondence : Correspondence, optional
        That of these very shapes, from `register` or an earlier match, so that they are not registered again.
    progress : callable, optional
        Called with the stage's name and the share of the work done, from any thread.

    Returns
    -------
    Match
    """
    views = _views(inputs, label, progress)
    settings = Settings(
        seed=seed,
        mirror=mirror,
        route=route,
        model=model,
        detail=detail,
        dimensions=dimensions,
        chains=chains,
        samples=samples,
        warm_up=warm_up,
        penalty=penalty,
        descriptor=_descriptor(descriptor, views),
        repeatability=Repeatability.of(repeatability),
    )
    if correspondence is not None:
        _check_belongs(correspondence, views)
        _check_made_so(correspondence, settings)
    return last(run(views, settings, Progress.of(progress), correspondence))


@documenting(Settings)
def register(
    inputs: Sequence[Any] | Subject,
    label: Label | None = None,
    *,
    seed: int = Settings.seed,
    mirror: bool | None = Settings.mirror,
    route: str = Settings.route,
    progress: Reporter = None,
) -> Correspondence:
    """Find each vertex's counterpart on the other shapes, with its radius. No sampler is run, and nothing is judged.

    Parameters
    ----------
    inputs : list or Subject
        Shapes, or anything that `load` takes, with the reference first.
    label : int or str, optional
        The structure of each volume.
    {options}
    progress : callable, optional
        Called with the stage's name and the share of the work done, from any thread.

    Returns
    -------
    Correspondence
    """
    shapes = _shapes(inputs, label, progress)
    settings = RegistrationSettings(seed=seed, mirror=mirror, route=route)
    check_inputs(shapes, settings)
    return register_shapes(shapes, settings, Progress.of(progress))


@documenting(Settings)
def cluster(
    shapes: Sequence[Shape],
    correspondence: Correspondence,
    *,
    seed: int = Settings.seed,
    model: str = Settings.model,
    detail: float = Settings.detail,
    dimensions: int = Settings.dimensions,
    chains: int = Settings.chains,
    samples: int = Settings.samples,
    warm_up: int = Settings.warm_up,
    penalty: float = Settings.penalty,
    descriptor: str | None = None,
    progress: Reporter = None,
) -> Clustering:
    """Share registered shapes out among matched regions.

    Parameters
    ----------
    shapes : list of Shape
    correspondence : Correspondence
        Of these shapes, from `register`.
    {options}
    progress : callable, optional
        Called with the stage's name and the share of the work done, from any thread.

    Returns
    -------
    Clustering
    """
    views = _shapes(shapes, None)
    _check_belongs(correspondence, views)
    settings = ClusteringSettings(
        seed=seed,
        model=model,
        detail=detail,
        dimensions=dimensions,
        chains=chains,
        samples=samples,
        warm_up=warm_up,
        penalty=penalty,
        descriptor=_descriptor(descriptor, views),
    )
    reporting = Progress.of(progress)
    started = start_clustering(views, correspondence, describe_shapes(views, reporting), settings)
    return last(started.sampled(settings, visit_years(views), reporting))


@documenting(Settings)
def assess(
    shapes: Sequence[Shape],
    correspondence: Correspondence,
    clustering: Clustering | None = None,
    *,
    repeatability: Repeatability | float | str | Path = DEFAULT_NOISE,
) -> Assessment:
    """Check the quality of a registration, and measure each shape's change from the baseline.

    Parameters
    ----------
    shapes : list of Shape
    correspondence : Correspondence
        Of these shapes, from `register`.
    clustering : Clustering, optional
        Its first chain gives the regions. Without it, the whole surface is region 1.
    {options}

    Returns
    -------
    Assessment
    """
    views = _shapes(shapes, None)
    _check_belongs(correspondence, views)
    if clustering is not None:
        _check_clustered(clustering, views)
    return assess_shapes(
        views, correspondence, movements(views, correspondence), clustering, 0, Repeatability.of(repeatability)
    )


def extend(result: Match, samples: int, *, progress: Reporter = None) -> Match:
    """Draw more samples. This equals a run that was asked for that many from the start.

    Parameters
    ----------
    result : Match
    samples : int
        How many more from each chain. With 0, an unfinished run is finished.
    progress : callable, optional
        Called with the stage's name and the share of the work done, from any thread.

    Returns
    -------
    Match
    """
    expect("result", result, Match)
    if not isinstance(samples, int | np.integer) or samples < 0:
        raise InputError("samples", f"{samples!r} is no count", "Give a whole number from 0")
    return last([result, *resume(with_more_samples(result, samples), Progress.of(progress))])
