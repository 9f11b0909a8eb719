"""A label map, with the names of its labels, and the structures that are taken from it."""

from __future__ import annotations

import hashlib
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from homolog.core.anatomy.heads import Head
from homolog.core.anatomy.likelihoods import expected_millilitres, joined_maps, likelihood_surface, with_edits
from homolog.core.anatomy.names import Side, name_key, names_meant, recognised, side_of, structure_words, unsided
from homolog.core.anatomy.plausibility import Named, Placement, absurd_volume, placement_of
from homolog.core.anatomy.shape import Mask, Shape
from homolog.core.anatomy.soundness import soundness_of
from homolog.core.base.caching import cached_property
from homolog.core.base.errors import InputError, Question, listed
from homolog.core.base.limits import check_vertex_count
from homolog.core.base.results import Result
from homolog.core.base.sources import Source
from homolog.core.geometry.isosurface import mask_surface
from homolog.core.geometry.repainting import labels_at, repainted
from homolog.core.geometry.repair import repair_mask, topology_notes
from homolog.core.geometry.volume import EMPTY, REDRAW, Volume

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
class Edit(Result):
    """The `voxels` (n, 3) of the first layer were given one `label`, and had the labels `before` (n,)."""

    voxels: np.ndarray
    label: int
    before: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class Labelling(Result):
    """The `layers` of a label map, read once for all its structures, with its `edits` in them. A mesh has none.

    `names` are those of a scheme, for labels that the file does not name, and `sources` are that scheme's files.
    `method` says what made the labels, if that is known, and `probabilities` are the map that they were cut from.
    The `withheld` labels are counted, but a project has not kept their voxels. `origin` stands for it in messages.
    The `maps` are a `Reading`'s, if its labels were cut from them. Volumes and surfaces then come from those.
    """

    layers: tuple[Volume, ...] = ()
    names: dict[int, str] = field(default_factory=dict)
    sources: tuple[Source, ...] = ()
    method: str = ""
    probabilities: Volume | None = None
    edits: tuple[Edit, ...] = ()
    withheld: tuple[int, ...] = ()
    origin: str = "the labels"
    maps: dict[int, Volume] = field(default_factory=dict)

    @classmethod
    def of(cls, origin: object, layers: Sequence[Volume]) -> Labelling:
        if any(layer.kind == "grey" for layer in layers):
            cause = "it holds grey values, like a scan, and neither labels nor probabilities from 0 to 1"
            raise InputError(origin, cause, "Give the segmentation, with its labels as whole numbers")
        if not any(len(layer.census.labels) for layer in layers):
            raise InputError(origin, "it has no labelled voxel", "Give a volume in which the structure is labelled")
        probabilities = layers[0] if layers[0].kind == "probability" else None
        return cls(tuple(layers), method=layers[0].method, probabilities=probabilities, origin=str(origin))

    @property
    def volume(self) -> Volume:
        """The first layer, which for most files is the only one."""
        return self.layers[0]

    @cached_property
    def structures(self) -> tuple[Structure, ...]:
        return tuple(
            Structure(
                layer=index,
                label=label,
                name=layer.names.get(label) or self.names.get(label, ""),
                voxels=count,
                millilitres=self._millilitres(label, count * layer.voxel_volume / 1000),
            )
            for index, layer in enumerate(self.layers)
            for label, count in zip(layer.census.labels.tolist(), layer.census.counts.tolist(), strict=True)
        )

    def _millilitres(self, label: int, of_voxels: float) -> float:
        """An edit adds or takes just its voxels' volume, until so few are left that the map says nothing of them."""
        if label not in self.maps:
            return of_voxels
        return max(of_voxels + self.unedited._beyond_voxels.get(label, 0.0), of_voxels / 2)

    @cached_property
    def _beyond_voxels(self) -> dict[int, float]:
        """The ml by which each map holds more than the label's whole voxels do."""
        census = self.volume.census
        return {
            label: expected_millilitres(self.maps[label]) - count * self.volume.voxel_volume / 1000
            for label, count in zip(census.labels.tolist(), census.counts.tolist(), strict=True)
            if label in self.maps
        }

    def likelihood_of(self, chosen: list[Structure]) -> Volume | None:
        """The probability, from 0 to 1, that a place is in these structures, with the edits. None without `maps`."""
        if not all(structure.label in self.maps for structure in chosen):
            return None
        maps = [self.maps[structure.label] for structure in chosen]
        mask, corner = self.select(chosen)
        drawn = self.volume.placed(mask, corner)
        if not self.edits:
            return joined_maps(maps)
        originals = [
            structure for structure in self.unedited.structures if structure.label in {one.label for one in chosen}
        ]
        before = (
            self.volume.placed(*self.unedited.select(originals)) if originals else replace(drawn, voxels=mask & False)
        )
        return with_edits(joined_maps(maps), before, drawn)

    def shares_of(self, chosen: list[Structure]) -> Volume:
        """Their share, from 0 to 1, of each voxel of a box round them."""
        return self.likelihood_of(chosen) or self.layers[chosen[0].layer].placed(*self.select(chosen))

    def edited(self, voxels: np.ndarray, label: int) -> Labelling:
        """With these voxels (n, 3) of the first layer given one label, or erased by 0."""
        edit = Edit(voxels, label, labels_at(self.volume, voxels))
        edited = self._with_volume(repainted(self.volume, voxels, label), (*self.edits, edit))
        vars(edited)["_before_edits"] = self.unedited
        return edited

    @property
    def unedited(self) -> Labelling:
        """The head is placed by it, so that an edit to one structure moves no other's results."""
        # It never caches itself: that cycle would keep every subject's voxels until a rare full collection.
        return self._before_edits if self.edits else self

    @cached_property
    def _before_edits(self) -> Labelling:
        voxels = np.vstack([edit.voxels for edit in self.edits])
        before = np.concatenate([edit.before for edit in self.edits])
        return self._with_volume(repainted(self.volume, voxels, before), ())

    def _with_volume(self, volume: Volume, edits: tuple[Edit, ...]) -> Labelling:
        return replace(self, layers=(volume, *self.layers[1:]), edits=edits)

    @property
    def head(self) -> Head:
        """With all its labels."""
        return self.unedited.head_without([])

    def head_without(self, chosen: list[Structure]) -> Head:
        sizes = np.concatenate([layer.census.counts * layer.voxel_volume for layer in self.layers])
        labels = np.array(list(map(self.identity, self.structures)), np.int64)
        apart = {(structure.layer, structure.label) for structure in chosen}
        # Where the grid cuts a label off, its centroid tells of the cropping and not of the head.
        apart |= {(index, label) for index, layer in enumerate(self.layers) for label in layer.labels_at_edge}
        others = [(structure.layer, structure.label) not in apart for structure in self.structures]
        return Head(labels[others], self._centroids[others], sizes[others], tuple(map(self.identity, chosen)))

    @property
    def _centroids(self) -> np.ndarray:
        return np.concatenate([layer.census.centroids for layer in self.layers])

    @cached_property
    def centroids(self) -> dict[Named, np.ndarray]:
        """Of its structures, by kind and side. Where two labels have one name, it is the larger's."""
        smallest_first = sorted(zip(self.structures, self._centroids, strict=True), key=lambda pair: pair[0].voxels)
        return {(structure.kind, structure.side): centroid for structure, centroid in smallest_first}

    @cached_property
    def placement(self) -> Placement | None:
        return placement_of(self.centroids) if self.volume.oriented else None

    @cached_property
    def doubt_of_names(self) -> str:
        """Why the numbering that names its labels is probably the wrong one, or nothing."""
        for structure in sorted(self.structures, key=lambda structure: -structure.millilitres):
            named_by_file = structure.label in self.layers[structure.layer].names
            if not named_by_file and (absurd := absurd_volume(structure.name, structure.millilitres)):
                return f"Under these names {absurd}. The file probably has another numbering."
        return ""

    @property
    def of_segments(self) -> bool:
        return bool(self.layers) and self.volume.of_segments

    def identity(self, structure: Structure) -> int:
        """The same in every file of one numbering: its label or, for a named segment, a checksum of its name."""
        if not (self.of_segments and structure.name):
            return structure.label
        return 2**32 + zlib.crc32(f"{structure.side} {unsided(structure.name)}".encode(errors="replace"))

    @cached_property
    def refused(self) -> dict[Structure, str]:
        """The segments that could not be read, each with its fault."""
        unusable = self.volume.unusable if self.layers else {}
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

    def obstacle_to(self, key: str, side: Side | None) -> str:
        """Why the segment whose name has this `name_key` and side cannot be measured, or nothing."""
        segments = *self.structures, *self.refused
        named = [segment for segment in segments if (name_key(segment.name), segment.side) == (key, side)]
        meant = self._drawn(named) if self.of_segments else []
        if len(meant) > 1:
            return f"segments {listed([str(segment.label) for segment in meant])} are all named as it"
        return f"its segment {self.refused[meant[0]]}" if meant and meant[0] in self.refused else ""

    def _drawn(self, namesakes: list[Structure]) -> list[Structure]:
        """Without the empty ones, if there are others. A planning system's template leaves many."""
        return [segment for segment in namesakes if self.refused.get(segment) != EMPTY] or namesakes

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
        if label is None or label == "all" or self.volume.kind == "probability":
            return offered
        known = [*offered, *self.refused]
        words = [str(part) for part in np.atleast_1d(label)]
        if not any(structure.name.casefold() == words[0].casefold() for structure in known):
            words = _parts(label)
        chosen = []
        for word in words:
            if not (called := self._called(word, known)):
                hint = (
                    "" if word.isdigit() or self.names or self.of_segments else ", or give the numbering with `scheme`"
                )
                raise InputError(self.origin, f"it has no label {word}", f"Choose from {listing}{hint}")
            if fault := self.refused.get(called[0]):
                raise InputError(self.origin, f"{called[0].title} {fault}", REDRAW)
            chosen += called
        return list(dict.fromkeys(chosen))

    def _called(self, word: str, known: list[Structure]) -> list[Structure]:
        numbered = [structure for structure in known if str(structure.label) == word]
        if len(numbered) > 1:
            raise Question(self.origin, "that label is in more than one layer", "Choose one with `layer`", "layer")
        if numbered:
            return numbered
        names = names_meant(word, (structure.name for structure in known))
        named = self._drawn([structure for structure in known if structure.name in names])
        # A table may give one name to two numbers, which are then joined. Two segments are two drawings.
        if len({structure.name for structure in named}) > 1 or (self.of_segments and len(named) > 1):
            cause = f"{word} may mean {listed(list(map(_numbered, named)))}"
            raise Question(self.origin, cause, "Choose one with `label`", "label")
        return named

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

    def content_of(self, chosen: list[Structure]) -> str:
        """A digest of all that their shape rests on: their own voxels, and the head as it was before any edit."""
        mask, corner = self.select(chosen)
        digest = hashlib.sha256(repr((chosen, mask.shape, self.unedited.structures)).encode())
        maps = [self.maps[structure.label].voxels for structure in chosen if structure.label in self.maps]
        for array in (mask, corner, self.volume.affine, self.unedited._centroids, *maps):
            digest.update(array.tobytes())
        return digest.hexdigest()

    def shape_of(self, chosen: list[Structure]) -> Shape:
        volume = self.layers[chosen[0].layer]
        whole, corner = self.select(chosen)
        if whole.sum() < FEWEST_VOXELS:
            raise InputError(self.origin, f"the structure has only {whole.sum()} voxels", "Choose a larger one")
        check_vertex_count(self.origin, sum(int(np.diff(whole, axis=axis).sum()) for axis in range(3)))
        millilitres = None
        if (likelihood := self.likelihood_of(chosen)) is None:
            mask, repairs = repair_mask(whole)
            surface = mask_surface(mask, volume.placed(mask, corner).affine)
        else:
            millilitres = sum(structure.millilitres for structure in chosen)
            surface, repairs = likelihood_surface(likelihood, millilitres)
        notes = [*volume.notes, *repairs]
        if volume.kind == "probability":
            notes.append("The probability map was cut at one half.")
        if (corner == 0).any() or (corner + whole.shape == volume.voxels.shape).any():
            notes.append("The structure touches the edge of the grid, and may be cut off there.")
        notes += filter(None, [self.doubt_of_names])
        names = [structure.name for structure in chosen]
        voxels = (np.argwhere(whole) + corner).astype(np.int32)
        head = self.unedited.head_without(chosen)
        # Only one whole structure can be held against anatomy, and not several that were joined.
        kinds = {(structure.kind, structure.side) for structure in chosen}
        kind, side = kinds.pop() if len(kinds) == 1 else (None, None)
        return Shape(
            name=volume.name,
            surface=surface,
            space="RAS" if volume.oriented else None,
            structure=" + ".join(structure.title for structure in chosen),
            side=side_of(names),
            notes=(*notes, *topology_notes(surface)),
            mask=Mask(voxels, volume.voxels.shape, volume.affine, volume.world, millilitres),
            head=head,
            soundness=soundness_of(volume, voxels, kind, side, head, self.unedited.placement),
            sources=volume.sources + self.sources,
            method=self.method,
        )


def is_numbered(label: Label) -> bool:
    return all(map(str.isdigit, _parts(label)))


def _numbered(structure: Structure) -> str:
    return f"{structure.label} {structure.name}".strip()


def _parts(label: Label) -> list[str]:
    return [part.strip() for word in np.atleast_1d(label) for part in re.split("[+,]", str(word))]
