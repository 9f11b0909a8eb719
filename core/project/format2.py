"""The tree of a file of format 2, in which each page kept its own copy of a visit, as format 3 has it."""

from __future__ import annotations

import json
from contextlib import suppress

from homolog.core.anatomy.dates import visit_ages, visit_times
from homolog.core.anatomy.visit import new_id
from homolog.core.base.errors import InputError
from homolog.core.project.store import Tree


def with_shared_visits(tree: Tree) -> Tree:
    """The copies of a visit are known by their label map, which the file holds once."""
    visits: dict[int, Tree] = {}

    def visit_of(origin: Tree, about: Tree) -> Tree:
        label_maps = origin.get("label_maps") or []
        withheld = [label for label_map in label_maps for label in json.loads(label_map["withheld"])]
        visit = about | {"id": new_id(), "labelling": origin | {"withheld": withheld}}
        return visits.setdefault(id(label_maps[0]), visit) if label_maps else visit

    # The patient's come first, as only they have their dates.
    if patient := tree.get("patient"):
        dates = _dates([visit.get("date", "") for visit in patient["visits"]])
        saved = [
            visit_of(visit["origin"], dated | {"name": visit["name"]})
            for visit, dated in zip(patient["visits"], dates, strict=True)
        ]
        patient["visits"] = sorted(saved, key=lambda visit: visit.get("years") or 0)
        # A month and a year were read as an age, which could turn the visits round.
        patient["stale"] |= any(visit is not before for visit, before in zip(patient["visits"], saved, strict=True))
    for project in tree.get("matches") or [tree]:
        subject_id = new_id()
        if origins := project.get("origins"):
            project["visits"] = []
            for view, origin in zip(project["inputs"], origins, strict=True):
                dated = {"years": view["years"], "subject_id": subject_id} if "years" in view else {}
                project["visits"].append(visit_of(origin, dated | {"name": view["name"]}))
    return tree


def _dates(texts: list[str]) -> list[Tree]:
    subject_id = new_id()
    dated: list[Tree] = [{"subject_id": subject_id, "date": text} for text in texts]
    # Format 2 took dates that cannot be right. They stay for the user to mend, in the order that they gave.
    with suppress(InputError):
        if any(texts):
            for visit, years, age in zip(dated, visit_times(texts), visit_ages(texts), strict=True):
                visit.update(years=years, age=age)
    return dated
