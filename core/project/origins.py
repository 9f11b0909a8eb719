"""What a project keeps of the files that its shapes came from, so that other structures can be taken from them."""

from __future__ import annotations

import zlib
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from homolog.core.anatomy.names import recognised
from homolog.core.anatomy.visit import Structure, Visit
from homolog.core.caching import cached_property
from homolog.core.geometry.volume import Census, Volume
from homolog.core.results import Result
from homolog.core.sources import Source

# A label wider than this from left to right, in mm, may be the skin or the skull and show a face. It is not kept.
WIDEST = 110.0


@dataclass(frozen=True, eq=False, repr=False)
class PackedLabels(Result):
    """A label map in a few hundred kilobytes. `blank` is its volume without voxels, on a grid of `grid`.

    `deflated` has each voxel's place in the `census` from 1, or 0. The `withheld` labels are in the census alone.
    """

    blank: Volume
    grid: tuple[int, int, int]
    deflated: np.ndarray
    census: Census
    at_edge: tuple[int, ...]
    withheld: tuple[int, ...]

    @classmethod
    def of(cls, volume: Volume, names: dict[int, str]) -> PackedLabels:
        labels = volume.census.labels
        # The name of a deep structure without voxels tells that it is missing, and not merely unnamed.
        named = names | {label: name for label, name in volume.names.items() if name}
        present = set(labels.tolist())
        names = {label: name for label, name in named.items() if name and (label in present or recognised(name))}
        places = volume.places_in_census()
        withheld = []
        for label, box in zip(labels.tolist(), ndimage.find_objects(places), strict=True):
            extents = np.abs(volume.affine[:3, :3]) @ [span.stop - span.start for span in box]
            if (extents[0] if volume.oriented else extents.max()) > WIDEST and not recognised(names.get(label, "")):
                withheld.append(label)
        places[np.r_[False, np.isin(labels, withheld)][places]] = 0
        return cls(
            blank=replace(volume, voxels=np.zeros((0, 0, 0)), names=names, frame_of_reference=None),
            grid=volume.voxels.shape,
            deflated=np.frombuffer(zlib.compress(places.tobytes("F"), 3), np.uint8),
            census=volume.census,
            at_edge=tuple(volume.labels_at_edge),
            withheld=tuple(withheld),
        )

    def unpacked(self) -> Volume:
        labels = self.census.labels
        places = np.frombuffer(zlib.decompress(self.deflated.tobytes()), np.min_scalar_type(len(labels)))
        voxels = np.r_[0, labels].astype(np.int32)[places].reshape(self.grid, order="F")
        return replace(self.blank, voxels=voxels).surveyed(self.census, self.at_edge)


@dataclass(frozen=True, eq=False, repr=False)
class Origin(Result):
    """The `layers` of an input's label map, if it has other structures, and the `sources` of their names.

    Its whole `scan` is there only until the project is closed, as it could show a face.
    """

    layers: tuple[PackedLabels, ...] = ()
    sources: tuple[Source, ...] = ()
    scan: Volume | None = None

    @classmethod
    def of(cls, visit: Visit) -> Origin:
        layers = visit.layers if len(visit.structures) > 1 else ()
        return cls(tuple(PackedLabels.of(layer, visit.names) for layer in layers), visit.sources, visit.scan)

    @cached_property
    def structures(self) -> list[Structure]:
        """Those that can be taken from it."""
        layers = tuple(own.blank.surveyed(own.census, own.at_edge) for own in self.layers)
        return [own for own in Visit("", layers).structures if own.label not in self.layers[own.layer].withheld]

    def visit(self, name: str) -> Visit:
        return Visit(name, tuple(layer.unpacked() for layer in self.layers), sources=self.sources)
