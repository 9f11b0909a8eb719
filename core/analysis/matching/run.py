"""The run itself. The window, the command line and Python all come through here."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from homolog.core.analysis.change.movement import movements
from homolog.core.analysis.change.repeatability import Repeatability
from homolog.core.analysis.change.rescans import estimate_repeatability
from homolog.core.analysis.matching.inputs import check_inputs, check_rescan, is_sided, mirrored, with_distinct_names
from homolog.core.analysis.matching.result import Match
from homolog.core.analysis.matching.settings import Settings
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.table import Table
from homolog.core.clustering.chain import Chain, sweeps_for
from homolog.core.clustering.points import surface_model, table_model
from homolog.core.errors import InputError
from homolog.core.geometry.descriptors import describe
from homolog.core.io.labels import Label
from homolog.core.io.load import load
from homolog.core.progress import Progress
from homolog.core.registration.correspondence import register_shapes
from homolog.core.registration.prepared import Prepared
from homolog.core.registration.template import Member

# Chains run in blocks of about this many points times sweeps. A run can be shown, saved or stopped between blocks.
BLOCK = 16_000
WARP_SHARE = 0.6


def match(
    inputs: Sequence[str | Path | Shape | Table],
    label: Label | None = None,
    *,
    progress: Progress | None = None,
    **settings: Any,
) -> Match:
    """Match files or loaded shapes to the first. `label` picks the structure of volumes; the rest are Settings."""
    views = [view if isinstance(view, Shape | Table) else load(view, label) for view in inputs]
    return deque(run(views, Settings(**settings), progress or Progress()), maxlen=1).pop()


def extend(result: Match, samples: int, *, progress: Progress | None = None) -> Match:
    """With `samples` more from each chain. This equals a run that was asked for that many from the start."""
    return deque([result, *resume(with_more_samples(result, samples), progress or Progress())], maxlen=1).pop()


def with_more_samples(result: Match, samples: int) -> Match:
    return replace(result, settings=replace(result.settings, samples=result.settings.samples + samples))


def run(views: Sequence[Shape | Table], settings: Settings, progress: Progress) -> Iterator[Match]:
    """The match as it grows, ending with the finished one. Raises Cancelled if stopped."""
    check_inputs(views, settings)
    views = with_distinct_names(views)
    rng = np.random.default_rng(settings.seed)
    shapes = [view for view in views if isinstance(view, Shape)]
    # One BLAS thread each: the cores are shared out here, and a result must not depend on their number.
    with threadpool_limits(1):
        if shapes:
            result = _warped(shapes, settings, rng, progress.between(0, WARP_SHARE))
        else:
            tables = [view for view in views if isinstance(view, Table)]
            result = Match(tuple(views), settings, None, (), (), table_model(tables, settings), ())
        sampler = result.model.sampler(settings, result.times)
        chains = [Chain.start(sampler, result.model.smallest_region, own) for own in rng.spawn(settings.chains)]
    result = replace(result, chains=tuple(chains))
    yield result
    yield from resume(result, progress.between(WARP_SHARE if shapes else 0, 1))


def resume(result: Match, progress: Progress) -> Iterator[Match]:
    """Run the chains on until each has the samples that the settings ask for."""
    model = result.model
    first = len(result.chains[0].traces)
    total = sweeps_for(result.settings.samples)
    sampler = model.sampler(result.settings, result.times)
    block = max(
        BLOCK // max(len(model.first_latent), 1000) // (1 if model.tied and result.settings.dimensions == 2 else 4), 1
    )
    for done in range(first, total, block):
        progress.at("Sampling the regions", (done - first) / (total - first))
        sweeps = min(block, total - done)
        with threadpool_limits(1):
            chains = progress.map(
                partial(Chain.advanced, sampler=sampler, smallest_region=model.smallest_region, sweeps=sweeps),
                result.chains,
            )
        result = replace(result, chains=tuple(chains))
        if result.settings.is_linear:
            # EM climbs to a peak, so these chains are restarts, and the highest is the answer.
            result = replace(result, shown=int(np.argmax([chain.traces[-1, 0] for chain in chains])))
        yield result


def _warped(shapes: list[Shape], settings: Settings, rng: np.random.Generator, progress: Progress) -> Match:
    def member(job: tuple[Shape, bool, np.random.Generator]) -> Member:
        shape, mirror, own = job
        prepared = Prepared(shape.surface, own, mirrored=mirror)
        return Member(prepared, shape.space is not None, shape.landmarks, cut=shape.is_cut, sided=is_sided(shape))

    jobs = zip(shapes, mirrored(shapes, settings), rng.spawn(len(shapes)), strict=True)
    members = progress.between(0, 0.05).map(member, jobs, "Sampling the surfaces")
    correspondence = register_shapes(
        members, [shape.chosen_pose for shape in shapes], rng, progress.between(0.05, 0.85)
    )
    descriptors = progress.between(0.85, 1).map(describe, correspondence.surfaces, "Computing the descriptors")
    sites = [member.prepared.sites for member in members]
    chosen = [own[settings.descriptor] for own in descriptors]
    model = surface_model(correspondence, sites, chosen, settings)
    return Match(
        tuple(shapes), settings, correspondence, movements(shapes, correspondence), tuple(descriptors), model, ()
    )


def repeatability(scans: Sequence[Shape | Table], progress: Progress | None = None) -> Repeatability:
    """How much a segmentation differs within pairs (scan, rescan, scan, rescan, ...), for use as a setting."""
    shapes = [replace(scan, time=None) for scan in scans if isinstance(scan, Shape)]
    if not shapes or len(shapes) % 2 or len(shapes) < len(scans):
        raise InputError("rescans", "they are not pairs of shapes", "Give each scan followed by its rescan")
    progress = progress or Progress()
    pairs = list(zip(shapes[::2], shapes[1::2], strict=True))
    rescans = []
    for pair in pairs:
        check_rescan(*pair)
    for number, pair in enumerate(pairs):
        result = match(pair, progress=progress.between(number / len(pairs), (number + 1) / len(pairs)), chains=1)
        if result.verdict.level == "unreliable":
            cause = f"its match is unreliable ({result.verdict.reason.rstrip('.')})"
            raise InputError(result.views[1].name, cause, "Leave this pair out")
        rescans.append((result.movements[1].change, result.changes[1]))
    return estimate_repeatability(rescans)
