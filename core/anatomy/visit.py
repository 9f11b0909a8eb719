"""One scan of one person, and the structures in it."""

from __future__ import annotations

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from homolog.core.anatomy.cropping import scan_around
from homolog.core.anatomy.dates import is_immature
from homolog.core.anatomy.heads import Head
from homolog.core.anatomy.names import Side, names_meant, recognised, side_of, structure_words, unsided
from homolog.core.anatomy.plausibility import Named, Placement, absurd_volume, placement_of
from homolog.core.anatomy.shape import Mask, Shape
from homolog.core.anatomy.soundness import soundness_of
from homolog.core.caching import cached_property
from homolog.core.errors import InputError, Question, listed
from homolog.core.geometry.isosurface import mask_surface
from homolog.core.geometry.repair import repair_mask, topology_notes
from homolog.core.geometry.volume import EMPTY, REDRAW, Volume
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
    # In years, if the date is an age.
    age: float | None = None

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
        return self._head([])

    @property
    def of_segments(self) -> bool:
        return bool(self.layers) and self.layers[0].of_segments

    def identity(self, structure: Structure) -> int:
        """The same in every file of one numbering: its label or, for a named segment, a checksum of its name."""
        if not (self.of_segments and structure.name):
            return structure.label
        return 2**32 + zlib.crc32(f"{structure.side} {unsided(structure.name)}".encode(errors="replace"))

    @cached_property
    def refused(self) -> dict[Structure, str]:
        """The segments that could not be read, each with its fault."""
        unusable = self.layers[0].unusable if self.layers else {}
        return {Structure(0, label, name, 0, 0.0): fault for label, (name, fault) in unusable.items()}

    @property
    def faulty(self) -> list[Structure]:
        """Those of them that were drawn."""
        return [segment for segment, fault in self.refused.items() if fault != EMPTY]

    @property
    def refusals(self) -> list[str]:
        """A sentence for each of those, with the empty ones last."""
        faults = sorted(self.refused.items(), key=lambda refusal: refusal[1] == EMPTY)
        return [f"Segment {_numbered(segment)} {fault}." for segment, fault in faults]

    def obstacle_to(self, kind: str, side: Side) -> str:
        """Why the segment that is named as this deep structure cannot be measured, or nothing."""
        named = [
            segment for segment in (*self.structures, *self.refused) if (segment.kind, segment.side) == (kind, side)
        ]
        meant = self._drawn(named) if self.of_segments else []
        if len(meant) > 1:
            return f"segments {listed([str(segment.label) for segment in meant])} are all named as it"
        return f"its segment {self.refused[meant[0]]}" if meant and meant[0] in self.refused else ""

    def _drawn(self, namesakes: list[Structure]) -> list[Structure]:
        """Without the empty ones, if there are others. A planning system's template leaves many."""
        return [segment for segment in namesakes if self.refused.get(segment) != EMPTY] or namesakes

    @cached_property
    def centroids(self) -> dict[Named, np.ndarray]:
        """Of a label map's structures, by kind and side. Where two labels have one name, it is the larger's."""
        centroids = np.vstack([layer.census.centroids for layer in self.layers])
        smallest_first = sorted(zip(self.structures, centroids, strict=True), key=lambda pair: pair[0].voxels)
        return {(structure.kind, structure.side): centroid for structure, centroid in smallest_first}

    @cached_property
    def placement(self) -> Placement | None:
        return placement_of(self.centroids) if self.layers[0].oriented else None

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
        side = self.side or shape.side
        return replace(shape, side=side, time=self.time, immature=is_immature(self.age), scan=scan, sources=sources)

    def choose(self, label: Label | None, layer: int | None = None) -> list[Structure]:
        """`label` is a number, a name, several joined by + or commas, or "all"."""
        offered = [structure for structure in self.structures if layer in (None, structure.layer)]
        if not offered:
            raise InputError(
                self.origin, f"it has nothing in layer {layer}", f"Its layers are 0 to {len(self.layers) - 1}"
            )
        listing = listed(list(map(_numbered, offered)), 12)
        if label is None and len(offered) > 1:
            raise Question(self.origin, f"it has {len(offered)} labels ({listing})", "Choose one with `label`", "label")
        if self.faulty and (label is None or label == "all"):
            # What is left out would be missed without a word.
            cause = f"{self.faulty[0].title} {self.refused[self.faulty[0]]}"
            raise InputError(self.origin, cause, f"Choose from {listing} with `label`")
        if label is None or label == "all" or self.layers[0].kind == "probability":
            return offered
        known = [*offered, *self.refused]
        words = [str(part) for part in np.atleast_1d(label)]
        if not any(structure.name.casefold() == words[0].casefold() for structure in known):
            words = _parts(label)
        chosen = []
        for word in words:
            if not (found := self._called(word, known)):
                hint = (
                    "" if word.isdigit() or self.names or self.of_segments else ", or give the numbering with `scheme`"
                )
                raise InputError(self.origin, f"it has no label {word}", f"Choose from {listing}{hint}")
            if fault := self.refused.get(found[0]):
                raise InputError(self.origin, f"{found[0].title} {fault}", REDRAW)
            chosen += found
        return list(dict.fromkeys(chosen))

    def _called(self, word: str, known: list[Structure]) -> list[Structure]:
        found = [structure for structure in known if str(structure.label) == word]
        if len(found) > 1:
            raise Question(self.origin, "that label is in more than one layer", "Choose one with `layer`", "layer")
        if found:
            return found
        names = names_meant(word, (structure.name for structure in known))
        found = self._drawn([structure for structure in known if structure.name in names])
        # A table may give one name to two numbers, which are then joined. Two segments are two drawings.
        if len({structure.name for structure in found}) > 1 or (self.of_segments and len(found) > 1):
            cause = f"{word} may mean {listed(list(map(_numbered, found)))}"
            raise Question(self.origin, cause, "Choose one with `label`", "label")
        return found

    def by_name(self, label: Label | None) -> Label | None:
        """What another file of segments calls the ones that `label` numbers here."""
        if label is None or not is_numbered(label) or not self.of_segments or len(self.structures) < 2:
            return label
        names = [structure.name for structure in self.choose(label)]
        everyone = [structure.name for structure in self.structures]
        return "+".join(names) if all(name and everyone.count(name) == 1 for name in names) else label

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
        voxels = (np.argwhere(whole) + corner).astype(np.int32)
        head = self._head(chosen)
        # Only one whole structure can be held against anatomy, and not several that were joined.
        kinds = {(structure.kind, structure.side) for structure in chosen}
        kind, side = kinds.pop() if len(kinds) == 1 else (None, None)
        shape = Shape(
            name=volume.name,
            surface=surface,
            space="RAS" if volume.oriented else None,
            structure=" + ".join(structure.title for structure in chosen),
            side=side_of(names),
            notes=(*notes, *topology_notes(surface)),
            mask=Mask(voxels, volume.voxels.shape, volume.affine, volume.world),
            head=head,
            soundness=soundness_of(volume, voxels, kind, side, head, self.placement),
            sources=volume.sources,
        )
        return self._as_mine(shape)

    def _head(self, chosen: list[Structure]) -> Head:
        centroids = np.concatenate([layer.census.centroids for layer in self.layers])
        sizes = np.concatenate([layer.census.counts * layer.voxel_volume for layer in self.layers])
        labels = np.array(list(map(self.identity, self.structures)), np.int64)
        # Where the grid cuts a label off, its centroid tells of the cropping and not of the head.
        others = [
            structure not in chosen and structure.label not in self.layers[structure.layer].labels_at_edge
            for structure in self.structures
        ]
        return Head(labels[others], centroids[others], sizes[others], tuple(map(self.identity, chosen)))


def is_numbered(label: Label) -> bool:
    return all(map(str.isdigit, _parts(label)))


def _numbered(structure: Structure) -> str:
    return f"{structure.label} {structure.name}".strip()


def _parts(label: Label) -> list[str]:
    return [part.strip() for word in np.atleast_1d(label) for part in re.split("[+,]", str(word))]
