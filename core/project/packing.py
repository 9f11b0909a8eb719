"""A label map as a project keeps it: in a few hundred kilobytes until it is used, and without a face."""

from __future__ import annotations

import zlib
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from homolog.core.anatomy.labelling import Labelling
from homolog.core.anatomy.visit import Visit
from homolog.core.base.results import Deferred, Result
from homolog.core.geometry.volume import Census, Volume

# A label wider than this from left to right, in mm, may be the skin or the skull and show a face. It is not kept.
WIDEST = 110.0
# Only the box round the probabilities above this is kept.
LEAST_PROBABILITY = 0.01


@dataclass(frozen=True, eq=False, repr=False)
class PackedLabels(Result):
    """`blank` is its volume without voxels, on a grid of `grid`.

    `deflated` has each voxel's place in the `census` from 1, or 0. The `withheld` labels are in the census alone.
    """

    blank: Volume
    grid: tuple[int, int, int]
    deflated: np.ndarray
    census: Census
    at_edge: tuple[int, ...]
    withheld: tuple[int, ...]

    @classmethod
    def of(cls, volume: Volume, named_labels: set[int]) -> PackedLabels:
        """The `named_labels` are kept however wide they are, as a ventricle may be."""
        labels = volume.census.labels
        places = volume.places_in_census()
        withheld = []
        for label, box in zip(labels.tolist(), ndimage.find_objects(places, len(labels)), strict=True):
            if box is None:
                # It was withheld before the volume was edited.
                withheld.append(label)
                continue
            extents = np.abs(volume.affine[:3, :3]) @ [span.stop - span.start for span in box]
            if (extents[0] if volume.oriented else extents.max()) > WIDEST and label not in named_labels:
                withheld.append(label)
        places[np.r_[False, np.isin(labels, withheld)][places]] = 0
        return cls(
            blank=replace(volume, voxels=np.zeros((0, 0, 0)), frame_of_reference=None),
            grid=volume.voxels.shape,
            deflated=np.frombuffer(zlib.compress(places.tobytes("F"), 3), np.uint8),
            census=volume.census,
            at_edge=tuple(volume.labels_at_edge),
            withheld=tuple(withheld),
        )

    def unpacked(self) -> Volume:
        """Its census is known at once, and its voxels are inflated when they are first used."""
        volume = replace(self.blank, voxels=Deferred(self._voxels))  # type: ignore[arg-type]
        vars(volume).update(kind="labels", census=self.census, labels_at_edge=list(self.at_edge), packed=self)
        return volume

    def _voxels(self) -> np.ndarray:
        labels = np.r_[0, self.census.labels]
        places = np.frombuffer(zlib.decompress(self.deflated.tobytes()), np.min_scalar_type(len(labels) - 1))
        smallest_type = np.result_type(*map(np.min_scalar_type, (labels.min(), labels.max())))
        return labels.astype(smallest_type)[places].reshape(self.grid, order="F")


def packing_of(volume: Volume) -> PackedLabels:
    """Of a layer of a packed labelling."""
    return vars(volume)["packed"]


def packed(labelling: Labelling) -> Labelling:
    """The same object whenever it is asked for again, so that a file holds it once."""
    if all("packed" in vars(layer) for layer in labelling.layers):
        return labelling
    if "packed" not in vars(labelling):
        named_labels = {structure.label for structure in labelling.structures if structure.kind}
        layers = [vars(layer).get("packed") or PackedLabels.of(layer, named_labels) for layer in labelling.layers]
        withheld = tuple(label for layer in layers for label in layer.withheld)
        vars(labelling)["packed"] = replace(
            labelling,
            layers=tuple(layer.unpacked() for layer in layers),
            probabilities=None if withheld else _cropped(labelling.probabilities),
            withheld=withheld,
        )
    return vars(labelling)["packed"]


def packed_visit(visit: Visit) -> Visit:
    return replace(visit, labelling=packed(visit.labelling))


def _cropped(probabilities: Volume | None) -> Volume | None:
    if probabilities is None:
        return None
    (box,) = ndimage.find_objects((probabilities.voxels > LEAST_PROBABILITY).astype(np.uint8))
    return probabilities.placed(probabilities.voxels[box].copy(), np.array([span.start for span in box]))
