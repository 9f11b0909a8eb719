"""The steps of a match, in order. The window, the command line and Python all come through here."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from homolog.core.analysis.change.movement import movements
from homolog.core.analysis.change.repeatability import Repeatability
from homolog.core.analysis.change.rescans import estimate_repeatability
from homolog.core.analysis.matching.inputs import (
    check_inputs,
    check_rescan,
    is_sided,
    mirrored,
    own_features,
    visit_years,
    with_distinct_names,
)
from homolog.core.analysis.matching.result import Match
from homolog.core.analysis.matching.settings import Settings
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.table import Table
from homolog.core.base.errors import InputError
from homolog.core.base.progress import Item, Progress
from homolog.core.base.threads import one_blas_thread
from homolog.core.clustering.features import ALL_POINTS, surface_model, table_model
from homolog.core.clustering.models import MODELS
from homolog.core.clustering.result import Clustering
from homolog.core.clustering.settings import ClusteringSettings
from homolog.core.geometry.descriptors import describe, standardised_features
from homolog.core.registration.correspondence import Correspondence, register_members
from homolog.core.registration.prepared import Prepared
from homolog.core.registration.settings import RegistrationSettings
from homolog.core.registration.template import Member

REGISTRATION_SHARE = 0.5
Descriptors = dict[str, np.ndarray]


def register_shapes(shapes: Sequence[Shape], settings: RegistrationSettings, progress: Progress) -> Correspondence:
    seeds = np.random.SeedSequence(settings.seed)
    rng = np.random.default_rng(seeds)
    streams = rng.spawn(len(shapes))
    mirrors = mirrored(shapes, settings)

    def member(index: int) -> Member:
        shape = shapes[index]
        prepared = Prepared(shape.surface, streams[index], mirrored=mirrors[index])
        in_scanner = shape.space is not None
        return Member(
            prepared, in_scanner, shape.landmarks, cut=shape.is_cut, sided=is_sided(shape), route=settings.route
        )

    with one_blas_thread():
        members = progress.between(0, 0.06).map(member, range(len(shapes)), "Sampling the surfaces")
        chosen_poses = [shape.chosen_pose for shape in shapes]
        template, registrations = register_members(members, chosen_poses, rng, progress.between(0.06, 1))
    surfaces = tuple(shape.surface for shape in shapes)
    sites = tuple(sampled.prepared.sites[: ALL_POINTS // 2] for sampled in members)
    return Correspondence(surfaces, template, registrations, sites, seeds.n_children_spawned)


def describe_shapes(views: Sequence[Shape | Table], progress: Progress) -> list[Descriptors]:
    with one_blas_thread():
        return progress.map(describe, [view.surface for view in views if isinstance(view, Shape)])


def start_clustering(
    views: Sequence[Shape | Table],
    correspondence: Correspondence | None,
    descriptors: list[Descriptors],
    settings: ClusteringSettings,
) -> Clustering:
    """Of shapes with their correspondence and descriptors, or of tables without either."""
    with one_blas_thread():
        if correspondence is None:
            model = table_model([view for view in views if isinstance(view, Table)], settings)
            return Clustering.started(model, (), settings, (), 0)
        if not correspondence.sites:
            raise InputError("correspondence", "it is from a project of format 1", "Register the shapes again")
        if settings.descriptor == "features":
            features = standardised_features(correspondence.surfaces, own_features(views))
            descriptors = [named | {"features": values} for named, values in zip(descriptors, features, strict=True)]
        shapes = [view for view in views if isinstance(view, Shape)]
        model = surface_model(shapes, correspondence, [named[settings.descriptor] for named in descriptors], settings)
        return Clustering.started(model, descriptors, settings, visit_years(views), correspondence.streams_used)


def run(
    views: Sequence[Shape | Table], settings: Settings, progress: Progress, correspondence: Correspondence | None = None
) -> Iterator[Match]:
    """The match as it grows, ending with the finished one. Raises Cancelled if stopped.

    With the `correspondence` of these shapes, they are not registered again.
    """
    check_inputs(views, settings, registered=correspondence is not None)
    if settings.descriptor == "features":
        own_features(views)
    views = tuple(with_distinct_names(views))
    shapes = [view for view in views if isinstance(view, Shape)]
    done = REGISTRATION_SHARE if shapes and correspondence is None else 0.0

    def registered() -> Correspondence | None:
        return register_shapes(shapes, settings, progress.between(0, done)) if done else correspondence

    with one_blas_thread():
        # The descriptors take up the time in which registration leaves a core idle.
        alignment, descriptors = progress.together(registered, lambda: describe_shapes(shapes, progress))
        progress.at("Laying out the regions", done)
        moved = () if alignment is None else movements(shapes, alignment)
    clustering = start_clustering(views, alignment, descriptors, settings)
    result = Match(views, settings, alignment, moved, clustering)
    yield result
    yield from resume(result, progress.between(done, 1))


def resume(result: Match, progress: Progress) -> Iterator[Match]:
    """Run the chains on until each has the samples that the settings ask for."""
    for clustering in result.clustering.sampled(result.settings, result.times, progress):
        labels = result.labels
        if MODELS[result.settings.model].climbs:
            labels = replace(labels, chain=clustering.best_chain)
        yield replace(result, clustering=clustering, labels=labels)


def with_more_samples(result: Match, samples: int) -> Match:
    return replace(result, settings=replace(result.settings, samples=result.settings.samples + samples))


def last(results: Iterable[Item]) -> Item:
    return deque(results, maxlen=1).pop()


def rescan_repeatability(scans: Sequence[Shape | Table], progress: Progress) -> Repeatability:
    """From pairs: scan, rescan, scan, rescan and so on."""
    shapes = [replace(scan, time=None) for scan in scans if isinstance(scan, Shape)]
    if not shapes or len(shapes) % 2 or len(shapes) < len(scans):
        raise InputError("rescans", "they are not pairs of shapes", "Give each scan followed by its rescan")
    pairs = list(zip(shapes[::2], shapes[1::2], strict=True))
    for pair in pairs:
        check_rescan(*pair)
    rescans = []
    for number, pair in enumerate(pairs):
        result = last(run(pair, Settings(chains=1), progress.between(number / len(pairs), (number + 1) / len(pairs))))
        if result.verdict.level == "unreliable":
            cause = f"its match is unreliable ({result.verdict.reason.rstrip('.')})"
            raise InputError(result.views[1].name, cause, "Leave this pair out")
        rescans.append((result.movements[1].change, result.change.figures[1]))
    return estimate_repeatability(rescans)
