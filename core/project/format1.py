"""A file of format 1 as a tree of format 2. It renames, and computes nothing.

Format 1 is a JSON list of records, each with a kind and its fields, which refer to earlier records and to arrays.
"""

from __future__ import annotations

import json
from typing import Any

import numpy as np

from homolog.core.base.sources import name_digest
from homolog.core.project.store import Tree

# For each kind of record, the fields whose names changed.
RENAMED = {
    "Alignment": {"hub": "template", "links": "registrations"},
    "Chain": {"kept": "samples"},
    "Clusters": {"criteria": "bic"},
    "Cohort": {"space": "shape_space", "finding": "test"},
    "Counterparts": {"deviations": "draws", "from_probes": "draws_to_vertices"},
    "Finding": {"units": "independent_people"},
    "FitQuality": {"missing_on_hub": "missing_on_template", "kinship": "detail_correlation"},
    "Hierarchy": {"noise": "noise_mm"},
    "Link": {"to_hub": "to_template", "from_hub": "from_template", "rivals": "hypotheses", "quality": "fit"},
    "Match": {"views": "inputs", "warp": "correspondence"},
    "Modes": {"spreads": "sd"},
    "Partition": {"slots": "clusters", "numbers": "region_numbers"},
    "Project": {"views": "inputs", "display": "window"},
    "RegionModel": {"carriers": "to_vertices"},
    "Repeatability": {
        "surface": "surface_mm",
        "region_depth": "region_depth_mm",
        "volume": "log_volume",
        "region_area": "log_region_area",
    },
    "Rival": {"bent": "articulated"},
    "Scanned": {"faces": "triangles"},
    "Shape": {"time": "years", "rival": "chosen_pose", "stored": "unrepaired"},
    "Similarity": {"shift": "translation"},
    "StoredMesh": {"stand_ins": "repaired_vertex"},
    "Surface": {"faces": "triangles"},
    "SurfacePoints": {"faces": "triangles", "weights": "barycentric"},
}
CONTENTS = {"Project": "project", "Cohort": "cohort", "Shape": "shape", "Table": "table"}
# The fields that are dicts, which format 2 stores as lists of keys and values.
KEYED = ("arrays", "landmarks", "left_out", "curves", "bic")
MESH_ENDINGS = (".ply", ".vtp", ".vtk", ".obj", ".surf.gii")


def upgraded(tree: Tree) -> Tree:
    """Every array is read now, since format 1 has a checksum on each and none on the whole."""
    arrays = {int(name): array.load() for name, array in tree["arrays"].items()}
    records: list[Tree] = []

    def decoded(value: Any) -> Any:
        match value:
            case [*items] | {"tuple": items}:
                return list(map(decoded, items))
            case {"record": number}:
                return records[number]
            case {"array": number}:
                return arrays[number]
            case {"texts": texts}:
                return texts
            case {"sparse": [data, indices, indptr, [_, columns]]}:
                return {
                    "data": decoded(data),
                    "indices": decoded(indices),
                    "indptr": decoded(indptr),
                    "columns": columns,
                }
            case {"map": pairs}:
                return dict(decoded(pairs))
        return value

    for record in json.loads(tree["records"].load().tobytes()):
        kind = record["kind"]
        names = RENAMED.get(kind, {})
        parts = {names.get(name, name): decoded(value) for name, value in record["fields"].items()}
        parts |= {name: _keyed(parts[name]) for name in KEYED if name in parts}
        parts |= {"content": CONTENTS.get(kind), "computed_by": tree["written_by"]}
        records.append(parts | _rearranged(kind, parts))
    return records[-1]


def _keyed(values: dict[Any, Any]) -> list[Tree]:
    return [{"key": key, "value": value} for key, value in values.items()]


def _rearranged(kind: str, parts: Tree) -> Tree:
    match kind:
        case "Shape" if parts["mask"] is None:
            # Nothing was kept of a mesh's file, but it most likely has the shape's name.
            return {"sources": [{"name_sha256": name_digest(parts["name"] + ending)} for ending in MESH_ENDINGS]}
        case "Repeatability":
            return {"measured": not parts["source"].startswith(("the default", "set by the user")), "as_saved": True}
        case "Chain":
            return {
                "samples": {
                    name: np.array([sample[name] for sample in parts["samples"]]) for name in ("latent", "regions")
                }
            }
        case "Match":
            styles = {
                (chain, region): style
                for chain, of_chain in parts["styles"].items()
                for region, style in of_chain.items()
            }
            descriptors = list(map(_keyed, parts["descriptors"]))
            return {
                "clustering": {"points": parts["model"], "chains": parts["chains"], "descriptors": descriptors},
                "labels": {"chain": parts["shown"], "styles": _keyed(styles)},
            }
        case "Finding":
            # Its effect on "volume" was one on centroid size, and is not carried over.
            return {"effects": parts["effect"][None]}
        case "Cohort":
            radii, _, _ = parts["fits"].T
            # Nothing was kept of the table's file. Under this name, an export would replace it.
            sources = [{"name_sha256": name_digest("subjects.csv")}]
            return {"radii": radii, "mirrored": np.zeros(len(radii), bool), "sources": sources, "structure": ""}
    return {}
