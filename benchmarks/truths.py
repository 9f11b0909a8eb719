"""Pairs of real structures in which some matches are known: landmarks, borders of hidden parts, and deformed copies."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import nibabel as nib
import numpy as np
import pyvista as pv
from common import OASIS, oasis_people
from scipy.spatial import KDTree
from scipy.stats import norm

from homolog.core import Shape, load
from homolog.core.geometry.isosurface import mask_surface
from homolog.core.geometry.surface import Surface, lengths
from homolog.core.io.load import read_visit
from homolog.core.io.options import ReadOptions

# Labels of hoa-manual-labels on which at least one of the fiducials lies.
FIDUCIAL_LABELS = {
    "ventricle": (1, 2),
    "inferior horn": (18, 19),
    "hippocampus": (20, 21),
    "amygdala": (22, 23),
    "brainstem": (15,),
    "diencephalon": (25, 26),
}
# A fiducial counts where it lies this close to the surface in both people, in mm.
ON_SURFACE = 2.0
# Across a border only one axis of the error shows. This turns the 90% interval of one axis into the radius of two.
BOTH_AXES = np.sqrt(2 * np.log(10)) / norm.ppf(0.95)


@dataclass(frozen=True, eq=False)
class Truth:
    """Where groups of `vertices` of one shape belong on the other: one place each, or anywhere on a border."""

    vertices: list[np.ndarray]
    places: list[np.ndarray]
    borders: bool

    def errors(self, matches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The vertices, and the radius in mm that each one's match needs to hold the truth."""
        errors = [
            BOTH_AXES * KDTree(places).query(matches[rows])[0] if self.borders else lengths(matches[rows] - places)
            for rows, places in zip(self.vertices, self.places, strict=True)
        ]
        return np.concatenate(self.vertices), np.concatenate(errors)


@dataclass(frozen=True, eq=False)
class Case:
    """`truths` are for the second shape's vertices on the first, and then, if known, the reverse."""

    source: str
    structure: str
    people: tuple[str, ...]
    shapes: tuple[Shape, Shape]
    truths: tuple[Truth, ...]


Maker = Callable[[], list[Case]]


def closest_points(surface: Surface, points: np.ndarray) -> np.ndarray:
    mesh = pv.PolyData.from_regular_faces(np.array(surface.vertices), np.array(surface.faces))
    return mesh.find_closest_cell(points, return_closest_point=True)[1].reshape(-1, 3)


def _landmark_truths(shapes: list[Shape], marks: list[np.ndarray]) -> tuple[Truth, ...]:
    return tuple(
        Truth(
            [KDTree(shapes[moving].surface.vertices).query(marks[moving])[1]],
            [closest_points(shapes[1 - moving].surface, marks[1 - moving])],
            borders=False,
        )
        for moving in (1, 0)
    )


def _fiducial_cases(root: Path, people: list[str]) -> list[Case]:
    """Every pair among these people."""
    volumes = [read_visit(root / f"labels/{person}.nii.gz", ReadOptions()) for person in people]
    marks = [np.loadtxt(root / f"landmarks/{person}.fcsv", delimiter=",", usecols=(1, 2, 3)) for person in people]
    pairs = []
    for name, labels in FIDUCIAL_LABELS.items():
        for label in labels:
            shapes = [volume.shape(label) for volume in volumes]
            near = [
                lengths(closest_points(shape.surface, landmarks) - landmarks) < ON_SURFACE
                for shape, landmarks in zip(shapes, marks, strict=True)
            ]
            for first, second in zip(*np.triu_indices(len(people), 1), strict=True):
                if (both := near[first] & near[second]).any():
                    pair = [shapes[first], shapes[second]]
                    truths = _landmark_truths(pair, [marks[first][both], marks[second][both]])
                    pairs.append(Case("fiducials", name, (people[first], people[second]), tuple(pair), truths))
    return pairs


def _published_landmarks(files: list[Path]) -> list[Case]:
    shapes = [load(file) for file in files]
    marks = [np.loadtxt(f"{file.with_suffix('')}_landmarks.csv", delimiter=",", skiprows=1) for file in files]
    truths = []
    for moving in (1, 0):
        # These lie off the surfaces, so each is moved by the step that takes its partner to a vertex.
        rows = KDTree(shapes[moving].surface.vertices).query(marks[moving])[1]
        moved = marks[1 - moving] + shapes[moving].surface.vertices[rows] - marks[moving]
        truths.append(Truth([rows], [closest_points(shapes[1 - moving].surface, moved)], borders=False))
    return [Case("landmarks", "hippocampus", tuple(file.stem for file in files), tuple(shapes), tuple(truths))]


def _parts(file: Path) -> tuple[Shape, np.ndarray]:
    """A whole structure, and the labelled part at each vertex."""
    if file.suffix == ".vtp":
        shape = load(file)
        return shape, shape.arrays["part"]
    shape = load(file, "all")
    closest = KDTree(nib.affines.apply_affine(shape.mask.affine, shape.mask.voxels)).query(shape.surface.vertices)[1]
    return shape, np.asanyarray(nib.load(file).dataobj)[tuple(shape.mask.voxels[closest].T)]


def _border_cases(source: str, structure: str, files: list[Path]) -> list[Case]:
    """Every pair among these files."""
    shapes, parts = zip(*map(_parts, files), strict=True)

    def border(index: int, part: int) -> tuple[np.ndarray, np.ndarray]:
        edges = shapes[index].surface.edge_use.tocoo()
        crossing = (parts[index][edges.row] == part) & (parts[index][edges.col] != part)
        return edges.row[crossing], edges.col[crossing]

    def truth(moving: int, other: int) -> Truth:
        large = [part for part in np.unique(parts[moving]) if part > 0]
        large = [part for part in large if min(np.mean(parts[index] == part) for index in (moving, other)) > 0.03]
        # The last ring of vertices inside a part belongs on the other's last ring.
        rings = [shapes[other].surface.vertices[border(other, part)[0]] for part in large]
        return Truth([np.unique(border(moving, part)[0]) for part in large], rings, borders=True)

    return [
        Case(
            source,
            structure,
            (files[first].name, files[second].name),
            (shapes[first], shapes[second]),
            (truth(second, first), truth(first, second)),
        )
        for first, second in zip(*np.triu_indices(len(files), 1), strict=True)
    ]


def _deformed_copies(file: Path, seed: int) -> list[Case]:
    import cases

    rng, volume, copies = np.random.default_rng(seed), cases.Volume.read(file), []
    for number, (name, label) in enumerate((OASIS | {"amygdala": 32}).items()):
        mask = volume.structure(label)
        copy, back = cases.warped(mask, ("waves", "bend", "swell")[(number + seed) % 3], rng)
        shapes = tuple(
            Shape(file.name, mask_surface(volume_mask.voxels, volume_mask.affine), "RAS")
            for volume_mask in (mask, copy)
        )
        rows = np.arange(0, len(shapes[1].surface.vertices), 10)
        places = closest_points(shapes[0].surface, back(shapes[1].surface.vertices[rows]))
        copies.append(Case("copies", name, (file.name,), shapes, (Truth([rows], [places], borders=False),)))
    return copies


def makers(shared: Path) -> list[Maker]:
    """Each makes the cases of a few people. No person is in two, so whole people can be left out of a fit."""
    brain = shared / "data/brain"
    people = sorted(file.stem for file in brain.glob("hoa-manual-labels/landmarks/*.fcsv"))
    thalami = sorted(brain.glob("thalamic-nuclei/*.vtp"))
    subfields = sorted(brain.glob("hippocampal-subfields/*.nii.gz"))
    heads = sorted(brain.glob("msd-hippocampus/labels/*.nii.gz"))[40:64]
    return [
        *(partial(_fiducial_cases, brain / "hoa-manual-labels", people[half::2]) for half in (0, 1)),
        *(partial(_border_cases, "nuclei", "thalamus", thalami[half::2]) for half in (0, 1)),
        *(partial(_border_cases, "subfields", "hippocampus", subfields[half::2]) for half in (0, 1)),
        *(partial(_border_cases, "head and body", "hippocampus", heads[part::8]) for part in range(8)),
        *(partial(_deformed_copies, file, 100 + row) for row, file in enumerate(oasis_people(shared)[:10])),
        partial(_published_landmarks, sorted(brain.glob("landmarked-surfaces/*.ply"))),
    ]
