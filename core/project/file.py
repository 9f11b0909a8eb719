"""The `.homolog` file: HDF5 that holds one JSON list of records, and the arrays that they refer to."""

from __future__ import annotations

import io
import json
from dataclasses import fields, is_dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import h5py
import numpy as np
from scipy import sparse

from homolog.core.analysis.change.movement import Movement
from homolog.core.analysis.change.repeatability import Repeatability
from homolog.core.analysis.matching.result import Match, RegionStyle
from homolog.core.analysis.matching.settings import Settings
from homolog.core.analysis.quality.verdict import Check
from homolog.core.analysis.study.result import Cohort
from homolog.core.analysis.study.settings import Study
from homolog.core.analysis.study.template_matches import Scanned
from homolog.core.anatomy.heads import Head
from homolog.core.anatomy.scans import Scan
from homolog.core.anatomy.shape import Mask, Shape, StoredMesh
from homolog.core.anatomy.table import Table
from homolog.core.clustering.chain import Chain, Sample
from homolog.core.clustering.partition import Partition
from homolog.core.clustering.points import RegionModel
from homolog.core.clustering.state import State
from homolog.core.errors import InputError
from homolog.core.geometry.frames import Frame
from homolog.core.geometry.surface import Surface, SurfacePoints
from homolog.core.geometry.transform import Similarity
from homolog.core.io.atomic import check_targets, write_file
from homolog.core.io.guard import existing_file, reading
from homolog.core.project.migration import from_format_1
from homolog.core.project.project import Project
from homolog.core.registration.correspondence import Correspondence
from homolog.core.registration.maps import CorrespondenceMap, FitQuality, PairwiseRegistration, PoseHypothesis
from homolog.core.sources import Source
from homolog.core.stats.design import Variable, Variables
from homolog.core.stats.effects import EffectTest, OtherComparison, VolumeEffect
from homolog.core.stats.hierarchy import Hierarchy
from homolog.core.stats.mixture import Clusters
from homolog.core.stats.shape_space import Modes, ShapeSpace

Kind = TypeVar("Kind", Match, Cohort)
FORMAT_VERSION = 2
# The names of these classes and of their fields are the format. To rename one, raise the version and migrate.
_INPUTS = Project, Settings, Repeatability, Shape, Table, Surface, Mask, Head, Scan, StoredMesh, Frame, Source
_WARPS = (
    Correspondence,
    PairwiseRegistration,
    CorrespondenceMap,
    SurfacePoints,
    Similarity,
    PoseHypothesis,
    FitQuality,
    Movement,
)
_REGIONS = Match, RegionStyle, RegionModel, Chain, Sample, State, Partition
_COHORTS = Cohort, Study, Variables, Variable, Scanned, ShapeSpace, Modes, Hierarchy, Clusters
_FINDINGS = EffectTest, OtherComparison, VolumeEffect, Check
RECORDS = {kind.__name__: kind for kind in (*_INPUTS, *_WARPS, *_REGIONS, *_COHORTS, *_FINDINGS)}


def save(work: Project | Match | Cohort, path: str | Path, *, overwrite: bool = False) -> None:
    """Write a project, a match as a project, or a cohort. A failure leaves an older file whole."""
    sources = work.sources if isinstance(work, Cohort) else [own for view in work.views for own in view.sources]
    check_targets([Path(path)], overwrite=overwrite, sources=sources)
    buffer = io.BytesIO()
    with h5py.File(buffer, "w", libver=("v110", "v110")) as file:
        file.attrs.update(format=np.bytes_("homolog"), version=FORMAT_VERSION, written_by=np.bytes_(version("homolog")))
        writer = _Writer(file.create_group("arrays"))
        writer.encode(Project.of(work) if isinstance(work, Match) else work)
        _store(file, "records", np.frombuffer(json.dumps(writer.records).encode(), np.uint8))
    write_file(Path(path), buffer.getvalue())


def open_project(path: str | Path) -> Project | Cohort:
    """What `save` wrote. A saved match is the project's `result`."""
    path = existing_file(Path(path))
    with reading(path), h5py.File(io.BytesIO(path.read_bytes())) as file:
        if file.attrs.get("format") != b"homolog":
            raise InputError(path, "it is not a Homolog project", "Give a file that Homolog saved")
        if file.attrs["version"] > FORMAT_VERSION:
            cause = f"it has format version {file.attrs['version']}, from Homolog {file.attrs['written_by'].decode()}"
            raise InputError(path, cause, f"Update Homolog: this one reads up to version {FORMAT_VERSION}")
        reader = _Reader(file["arrays"], file.attrs["version"])
        for record in json.loads(file["records"][()].tobytes()):
            reader.add(record)
        if not isinstance(work := reader.records[-1], Project | Cohort):
            raise ValueError("its last record is no project")
    return work


def saved_result(path: Path) -> Match | Cohort:
    work = open_project(path)
    if (result := work if isinstance(work, Cohort) else work.result) is None:
        raise InputError(path, "the project has no result yet", "Open it and run the match")
    return result


def saved(path: Path, kind: type[Kind]) -> Kind:
    if not isinstance(result := saved_result(path), kind):
        raise InputError(path, f"it holds a {type(result).__name__.lower()}", f"Give a saved {kind.__name__.lower()}")
    return result


def _store(group: h5py.Group, name: str, array: np.ndarray) -> None:
    checked = {"compression": "gzip", "compression_opts": 1, "shuffle": True, "fletcher32": True}
    group.create_dataset(name, data=array, **(checked if array.size else {}))


class _Writer:
    """Each record comes after those that it refers to, and what is shared is written once."""

    def __init__(self, arrays: h5py.Group) -> None:
        self.records: list[dict[str, Any]] = []
        self._arrays = arrays
        self._written: dict[int, dict[str, int]] = {}

    def encode(self, value: Any) -> Any:
        if id(value) in self._written:
            return self._written[id(value)]
        if is_dataclass(value):
            parts = {field.name: self.encode(getattr(value, field.name)) for field in fields(value) if field.init}
            self.records.append({"kind": type(value).__name__, "fields": parts})
            return self._written.setdefault(id(value), {"record": len(self.records) - 1})
        if isinstance(value, np.ndarray):
            if value.dtype.kind == "U":
                return {"texts": value.tolist()}
            _store(self._arrays, str(number := len(self._arrays)), value)
            return self._written.setdefault(id(value), {"array": number})
        if isinstance(value, sparse.csr_array):
            return {
                "sparse": [*map(self.encode, (value.data, value.indices, value.indptr)), list(map(int, value.shape))]
            }
        if isinstance(value, dict):
            return {"map": [[self.encode(key), self.encode(item)] for key, item in value.items()]}
        if isinstance(value, tuple):
            return {"tuple": list(map(self.encode, value))}
        if isinstance(value, list):
            return list(map(self.encode, value))
        return value.item() if isinstance(value, np.generic) else value


class _Reader:
    def __init__(self, arrays: h5py.Group, format_version: int) -> None:
        self.records: list[Any] = []
        self._version = format_version
        self._arrays = {int(name): array[()] for name, array in arrays.items()}

    def add(self, record: dict[str, Any]) -> None:
        parts = {name: self._decode(part) for name, part in record["fields"].items()}
        if self._version == 1:
            parts = from_format_1(record["kind"], parts)
        self.records.append(RECORDS[record["kind"]](**parts))

    def _decode(self, value: Any) -> Any:
        match value:
            case list():
                return list(map(self._decode, value))
            case {"record": number}:
                return self.records[number]
            case {"array": number}:
                return self._arrays[number]
            case {"texts": texts}:
                return np.array(texts)
            case {"sparse": [*parts, shape]}:
                matrix = sparse.csr_array(tuple(map(self._decode, parts)), shape=tuple(shape))
                matrix.check_format()
                return matrix
            case {"map": pairs}:
                return dict(self._decode(pairs))
            case {"tuple": items}:
                return tuple(self._decode(items))
        return value
