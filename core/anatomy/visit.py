"""One visit of one person: when and where it was, its scan, and its structures."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field, replace
from uuid import uuid4

import numpy as np

from homolog.core.anatomy.cropping import scan_around
from homolog.core.anatomy.dates import is_immature
from homolog.core.anatomy.head_size import head_millilitres
from homolog.core.anatomy.labelling import Label, Labelling, Structure
from homolog.core.anatomy.names import Side
from homolog.core.anatomy.reading import Reading
from homolog.core.anatomy.shape import Shape
from homolog.core.base.acquisition import Acquisition
from homolog.core.base.demographics import Demographics
from homolog.core.base.errors import InputError
from homolog.core.base.results import Result
from homolog.core.geometry.volume import Volume


def new_id() -> str:
    return uuid4().hex


@dataclass(frozen=True, eq=False, repr=False)
class Visit(Result):
    """It has a `labelling`, or else a `mesh`, which is one structure. Its `id` stays through every edit.

    Visits that were dated together share a `subject_id`. `date` is as the user wrote it, `age` is that in years if it
    is an age, and `time` is in years since the subject's first visit. Each of its shapes gets its `name`, its `side`,
    its time and the part of its `scan` around it, but never the date. No file holds the scan, which could show a face.
    Its `reading` is what the labeller saw in the scan, and is kept, as is the `scan_digest` by which the scan is
    known again. `network` is the labeller's version if the labels are its own, and empty if they are the user's.
    `scan_refusal` says why the labeller could not read the scan that came with the user's labels. The scan's
    `acquisition` and `demographics` are kept too.
    """

    name: str
    labelling: Labelling = field(default_factory=Labelling)
    mesh: Shape | None = None
    scan: Volume | None = None
    side: Side | None = None
    site: str = ""
    date: str = ""
    age: float | None = None
    time: float | None = None
    id: str = field(default_factory=new_id)
    subject_id: str = field(default_factory=new_id)
    reading: Reading | None = None
    scan_digest: str = ""
    network: str = ""
    scan_refusal: str = ""
    acquisition: Acquisition = field(default_factory=Acquisition)
    demographics: Demographics = field(default_factory=Demographics)

    @classmethod
    def of(cls, labelling: Labelling) -> Visit:
        return cls(labelling.volume.name, labelling)

    @classmethod
    def of_scan(cls, origin: object, scan: Volume) -> Visit:
        """One that `awaits_labels`. `origin` stands for it in messages."""
        return cls(scan.name, Labelling(origin=str(origin)), scan=scan)

    def __repr__(self) -> str:
        return f"<Visit {self.name}: {len(self.structures)} structures>"

    @property
    def awaits_labels(self) -> bool:
        """Whether it is a scan that the labeller has yet to read."""
        return self.scan is not None and self.mesh is None and not self.labelling.layers

    @property
    def acquired(self) -> str:
        """The date in the DICOM header of its scan, while that is at hand."""
        return self.scan.acquired if self.scan is not None else ""

    @property
    def greys(self) -> Volume | None:
        """The whole scan if that is at hand, and else the part that is kept."""
        return self.reading.crop if self.scan is None and self.reading is not None else self.scan

    @property
    def head_millilitres(self) -> float:
        """With the labeller's labels the intracranial volume, and with the user's their hull: two unlike measures."""
        if self.network and self.reading is not None:
            return self.reading.head_millilitres
        return head_millilitres(self.labelling)

    @property
    def intracranial(self) -> float:
        """In ml, if the labeller drew the labels on a scan that shows the whole skull. Otherwise NaN."""
        has_skull = self.network and self.reading is not None and self.reading.shows_skull
        return self.head_millilitres if has_skull else float("nan")

    @property
    def structures(self) -> tuple[Structure, ...]:
        if self.mesh is None:
            return self.labelling.structures
        name = " ".join(filter(None, [self.side or self.mesh.side, self.mesh.structure]))
        return (Structure(0, 1, name, 0, self.mesh.millilitres or np.nan),)

    def shape(self, label: Label | None = None, layer: int | None = None) -> Shape:
        """The surface of a structure, or of several joined. A mesh is its own, whatever the `label`."""
        return self.shape_of(self.labelling.choose(label, layer)) if self.mesh is None else self._claim(self.mesh)

    def shape_of(self, chosen: list[Structure]) -> Shape:
        return self._claim(self.labelling.shape_of(chosen))

    def _claim(self, shape: Shape) -> Shape:
        shape = replace(self.dating(shape), name=self.name, side=self.side or shape.side, network=self.network)
        if self.scan is not None:
            return self.scanning(shape)
        if self.reading is not None:
            # The crop holds only the deep structures.
            with suppress(InputError):
                return self.scanning(shape)
        return shape

    def dating(self, shape: Shape) -> Shape:
        return replace(shape, time=self.time, immature=is_immature(self.age))

    def scanning(self, shape: Shape) -> Shape:
        """With the part of the scan around it."""
        greys = self.greys
        assert greys is not None
        around = scan_around(shape, greys, greys.name)
        return replace(shape, scan=around, sources=tuple(dict.fromkeys(shape.sources + greys.sources)))
