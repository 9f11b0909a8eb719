"""One scan of one person, and the structures in it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from homolog.core.anatomy.cropping import scan_around
from homolog.core.anatomy.heads import Head
from homolog.core.anatomy.names import Side, names_meant, recognised, side_of, structure_words
from homolog.core.anatomy.plausibility import absurd_volume
from homolog.core.anatomy.shape import Mask, Shape
from homolog.core.caching import cached_property
from homolog.core.errors import InputError, Question, listed
from homolog.core.geometry.isosurface import mask_surface
from homolog.core.geometry.repair import repair_mask, topology_notes
from homolog.core.geometry.volume import REDRAW, Volume
from homolog.core.limits import check_vertex_count
from homolog.core.results import Result
from homolog.core.sources import Source

Label = int | str | Sequence[int]
FEWEST_VOXELS = 8


@dataclass(frozen=True)
class Structure:
    """One label of a visit, with its `name` as its table spells it, and its true volume."""

    layer: int
    label: int
    name: str
    voxels: int
    millilitres: float

    @property
    def title(self) -> str:
        return self.name or f"label {self.label}"

    @cached_property
    def kind(self) -> str | None:
        """Which deep structure it is, such as "thalamus", however that is spelt."""
        return recognised(self.name)

    @cached_property
    def side(self) -> Side | None:
        return side_of([self.name])

    def is_twin_of(self, other: Structure) -> bool:
        same = (self.kind or structure_words(self.name)) == (other.kind or structure_words(other.name))
        return same and {self.side, other.side} == {"left", "right"}


@dataclass(frozen=True, eq=False, repr=False)
class Visit(Result):
    """The `layers` of a label map, read once for all its structures, or a `mesh`, which is one structure.

    `origin` stands for it in messages. `names` are those of a scheme, for labels that the file does not name.
    Each of its shapes gets its `side`, its `time` in years, the part of its `scan` around it, and its `sources`.
    """

    origin: str
    layers: tuple[Volume, ...] = ()
    mesh: Shape | None = None
    names: dict[int, str] = field(default_factory=dict)
    side: Side | None = None
    time: float | None = None
    scan: Volume | None = None
    sources: tuple[Source, ...] = ()
    # As the user wrote it. No shape gets it.
    date: str = ""

    @classmethod
    def of_labels(cls, origin: object, layers: Sequence[Volume]) -> Visit:
        if any(layer.kind == "grey" for layer in layers):
            cause = "it holds grey values, like a scan, and neither labels nor probabilities from 0 to 1"
            raise InputError(origin, cause, "Give the segmentation, with its labels as whole numbers")
        if not any(len(layer.census.labels) for layer in layers):
            raise InputError(origin, "it has no labelled voxel", "Give a volume in which the structure is labelled")
        return cls(str(origin), tuple(layers))

    def __repr__(self) -> str:
        return f"<Visit {(self.mesh or self.layers[0]).name}: {len(self.structures)} structures>"

    @cached_property
    def structures(self) -> tuple[Structure, ...]:
        if self.mesh is not None:
            name = " ".join(filter(None, [self.side or self.mesh.side, self.mesh.structure]))
            return (Structure(0, 1, name, 0, self.mesh.millilitres or np.nan),)
        return tuple(
            Structure(
                layer=index,
                label=label,
                name=layer.names.get(label) or self.names.get(label, ""),
                voxels=count,
                millilitres=count * layer.voxel_volume / 1000,
            )
            for index, layer in enumerate(self.layers)
            for label, count in zip(layer.census.labels.tolist(), layer.census.counts.tolist(), strict=True)
        )

    @property
    def head(self) -> Head:
        """Of a label map, with all its labels."""
        return _head(self.layers[0], [])

    @property
    def doubt_of_names(self) -> str:
        """Why the numbering that names its labels is probably the wrong one, or nothing."""
        given = (own for own in self.structures if self.layers and own.label not in self.layers[own.layer].names)
        largest_first = sorted(given, key=lambda own: -own.millilitres)
        absurd = next(filter(None, (absurd_volume(own.name, own.millilitres) for own in largest_first)), "")
        return absurd and f"Under these names {absurd}. The file probably has another numbering."

    def shape(self, label: Label | None = None, layer: int | None = None) -> Shape:
        """The surface of a structure, or of several joined. A mesh is its own, whatever the `label`."""
        return self._as_mine(self.mesh) if self.mesh is not None else self.shape_of(self.choose(label, layer))

    def _as_mine(self, shape: Shape) -> Shape:
        scan = scan_around(shape, self.scan, self.scan.name) if self.scan else None
        sources = shape.sources + self.sources + (self.scan.sources if self.scan else ())
        return replace(shape, side=self.side or shape.side, time=self.time, scan=scan, sources=sources)

    def choose(self, label: Label | None, layer: int | None = None) -> list[Structure]:
        """`label` is a number, a name, several joined by + or commas, or "all"."""
        offered = [structure for structure in self.structures if layer in (None, structure.layer)]
        if not offered:
            raise InputError(
                self.origin, f"it has nothing in layer {layer}", f"Its layers are 0 to {len(self.layers) - 1}"
            )
        listing = listed([f"{structure.label} {structure.name}".strip() for structure in offered], 12)
        if label is None and len(offered) > 1:
            raise Question(self.origin, f"it has {len(offered)} labels ({listing})", "Choose one with `label`", "label")
        if label is None or label == "all":
            # What is left out would be missed without a word.
            for number, (name, fault) in self.layers[0].unusable.items():
                if fault != "is empty":
                    raise InputError(self.origin, f"{name or number} {fault}", "Choose another with `label`")
        if label is None or label == "all" or self.layers[0].kind == "probability":
            return offered
        words = [str(part) for part in np.atleast_1d(label)]
        if not any(structure.name.casefold() == words[0].casefold() for structure in offered):
            words = [part.strip() for word in words for part in re.split("[+,]", word)]
        chosen = []
        for word in words:
            for number, (name, fault) in self.layers[0].unusable.items():
                if word.casefold() in (str(number), name.casefold()):
                    raise InputError(self.origin, f"{name or number} {fault}", REDRAW)
            if not (found := self._called(word, offered)):
                hint = "" if word.isdigit() or self.names else ", or give the numbering with `scheme`"
                raise InputError(self.origin, f"it has no label {word}", f"Choose from {listing}{hint}")
            chosen += found
        return list(dict.fromkeys(chosen))

    def _called(self, word: str, offered: list[Structure]) -> list[Structure]:
        found = [structure for structure in offered if str(structure.label) == word]
        if len(found) > 1:
            raise Question(self.origin, "that label is in more than one layer", "Choose one with `layer`", "layer")
        if found:
            return found
        names = names_meant(word, (structure.name for structure in offered))
        if len(names) > 1:
            raise Question(self.origin, f"{word} may mean {listed(names)}", "Choose one with `label`", "label")
        return [structure for structure in offered if structure.name in names]

    def select(self, chosen: list[Structure]) -> tuple[np.ndarray, np.ndarray]:
        """The mask of these structures, cropped to its box, and the index of the box's corner."""
        parts = [
            self.layers[layer].select([structure.label for structure in chosen if structure.layer == layer])
            for layer in {structure.layer for structure in chosen}
        ]
        corner = np.min([start for _, start in parts], axis=0)
        mask = np.zeros(np.max([start + part.shape for part, start in parts], axis=0) - corner, bool)
        for part, start in parts:
            mask[tuple(map(slice, start - corner, start - corner + part.shape))] |= part
        return mask, corner

    def shape_of(self, chosen: list[Structure]) -> Shape:
        volume = self.layers[chosen[0].layer]
        labels = [structure.label for structure in chosen]
        whole, corner = self.select(chosen)
        if whole.sum() < FEWEST_VOXELS:
            raise InputError(self.origin, f"the structure has only {whole.sum()} voxels", "Choose a larger one")
        check_vertex_count(self.origin, sum(int(np.diff(whole, axis=axis).sum()) for axis in range(3)))
        mask, repairs = repair_mask(whole)
        surface = mask_surface(mask, volume.placed(mask, corner).affine)
        notes = [*volume.notes, *repairs]
        if volume.kind == "probability":
            notes.append("The probability map was cut at one half.")
        if (corner == 0).any() or (corner + whole.shape == volume.voxels.shape).any():
            notes.append("The structure touches the edge of the grid, and may be cut off there.")
        notes += filter(None, [self.doubt_of_names])
        names = [structure.name for structure in chosen]
        shape = Shape(
            name=volume.name,
            surface=surface,
            space="RAS" if volume.oriented else None,
            structure=" + ".join(structure.title for structure in chosen),
            side=side_of(names),
            notes=(*notes, *topology_notes(surface)),
            mask=Mask((np.argwhere(whole) + corner).astype(np.int32), volume.voxels.shape, volume.affine, volume.world),
            head=_head(volume, labels),
            sources=volume.sources,
        )
        return self._as_mine(shape)


def _head(volume: Volume, own: list[int]) -> Head:
    census = volume.census
    # Where the grid cuts a label off, its centroid tells of the cropping and not of the head.
    others = ~np.isin(census.labels, [*own, *volume.labels_at_edge])
    sizes = census.counts * volume.voxel_volume
    return Head(census.labels[others], census.centroids[others], sizes[others], tuple(own))
