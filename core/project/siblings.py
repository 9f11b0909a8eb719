"""Matches of several structures from the same label maps. An input's name, date and scan hold for them all."""

from __future__ import annotations

from dataclasses import replace

from homolog.core.anatomy.cropping import scan_around
from homolog.core.anatomy.shape import Shape
from homolog.core.errors import InputError
from homolog.core.project.origins import Origin
from homolog.core.project.project import Project


def _identities(project: Project) -> list[object]:
    """What makes each shape the same input in a sibling: its label map, and its side if it shares that with another."""
    maps = [origin.layers for origin in project.origins[: len(project.shapes)]]
    return [
        (own, shape.side if maps.count(own) > 1 else None) if own else object()
        for shape, own in zip(project.shapes, maps, strict=True)
    ]


def _shapes(project: Project) -> dict[object, Shape]:
    return dict(zip(_identities(project), project.shapes, strict=True))


def following(sibling: Project, before: Project, after: Project) -> Project:
    """With the names and dates that an edit from `before` to `after` has changed."""
    old = _shapes(before)
    new = _shapes(after)
    identities = _identities(sibling)
    shared = old.keys() & new.keys() & set(identities)
    redated = any((old[own].time, old[own].immature) != (new[own].time, new[own].immature) for own in shared)
    renamed = {own for own in shared if old[own].name != new[own].name}
    if not redated and not renamed:
        return sibling
    views = []
    for own, shape in zip(identities, sibling.shapes, strict=True):
        name = new[own].name if own in renamed else shape.name
        # Times are counted from the first visit, so one that only the sibling has must be asked for again.
        time = shape.time if not redated else new[own].time if own in new else None
        views.append(replace(shape, name=name, time=time, immature=new.get(own, shape).immature))
    return replace(sibling, views=tuple(views)).with_result(sibling.result)


def with_scans_of(sibling: Project, project: Project) -> Project:
    """With the scans that the project has at hand for the same label maps. The sibling itself, if none is new."""
    scans = {origin.layers: origin.scan for origin in project.origins if origin.layers and origin.scan}
    for index, (shape, origin) in enumerate(zip(sibling.shapes, sibling.origins, strict=False)):
        scan = scans.get(origin.layers)
        if scan is not None and origin.scan is None:
            around = with_own_scan(shape, replace(origin, scan=scan)).scan
            sibling = sibling if around is None else sibling.with_scan(index, scan, around)
    return sibling


def with_own_scan(shape: Shape, origin: Origin) -> Shape:
    if origin.scan is None or (set(origin.scan.sources) <= set(shape.sources) and shape.scan is not None):
        return shape
    try:
        around = scan_around(shape, origin.scan, shape.name)
    except InputError:
        # A scan of part of the head need not hold every structure.
        return replace(shape, scan=None)
    return replace(shape, scan=around, sources=shape.sources + origin.scan.sources)
