"""Makes the atlas of mean surfaces and modes, and writes resources/atlas/shapes.npz. It needs pyacvd.

    python packaging/atlas/fit_shapes.py DATA WORK

The people who have fiducials are left out, so that they stay a fair test. They only place the atlas in MNI space.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
from means import matches_of, mean_surface, surfaces_of
from mni import fiducial_files, upright_to_mni
from people import Person, read_people

from homolog.core.anatomy.structure_names import KINDS
from homolog.core.atlas.forms import proportions
from homolog.core.atlas.residuals import unexplained
from homolog.core.atlas.shapes import RECORD
from homolog.core.geometry.locator import Locator
from homolog.core.geometry.surface import Surface
from homolog.core.stats import kendall
from homolog.core.stats.shape_space import Modes, ShapeSpace

MODES = 20
FOLDS = 5
# The quantiles of volume that are kept.
SHARES = np.linspace(0.01, 0.99, 50)


def residuals_of(mean: Surface, points: np.ndarray, displacements: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each surface is held against the modes of others."""
    places = Locator(mean, mean.vertex_normals, 0).locate(mean.vertices, mean.vertex_normals)
    squares = np.zeros(len(mean.vertices))
    for fold in np.array_split(np.arange(len(points)), FOLDS):
        modes = Modes.of(np.delete(displacements, fold, 0), np.delete(weights, fold), MODES)
        fields = modes.spreads[:, None, None] * modes.directions
        squares += sum(weights[row] * unexplained(mean, fields, places, points[row]) ** 2 for row in fold)
    return np.sqrt(mean.smooth(squares, 10))


def structure_arrays(people: list[Person], kind: str) -> dict[str, np.ndarray]:
    surfaces, weights = surfaces_of(people, kind)
    mean = mean_surface(surfaces, weights)
    mean = mean.with_vertices(mean.vertices.astype(np.float32))
    points = np.array([match.points for match in matches_of(surfaces, mean)])
    space = ShapeSpace(mean.with_vertices(mean.vertices - mean.vertices.mean(0)), keep_size=False)
    displacements = space.displacements(points)
    modes = Modes.of(displacements, weights, MODES)
    forms = np.array([proportions(surface.surface()) for surface in surfaces])
    volumes = [surface.surface().volume / 1000 for surface in surfaces]
    return {
        "vertices": mean.vertices.astype(np.float32),
        "faces": mean.faces.astype(np.uint16),
        "directions": modes.directions.astype(np.float16),
        "spreads": modes.spreads,
        "total_variance": np.array(modes.total_variance),
        "residuals": residuals_of(mean, points, displacements, weights).astype(np.float32),
        "size_spread": np.sqrt(np.cov(np.log(kendall.preshape(points)[1]), aweights=weights)),
        "volumes": np.quantile(volumes, SHARES, weights=weights, method="inverted_cdf").round(2),
        "form": np.average(forms, axis=0, weights=weights),
        "form_covariance": np.cov(forms.T, aweights=weights),
    }


def write_atlas(path: Path, people: list[Person], to_mni: np.ndarray) -> None:
    arrays = {f"{kind}/{name}": values for kind in KINDS for name, values in structure_arrays(people, kind).items()}
    np.savez_compressed(path, to_mni=to_mni, people=len(people), **arrays)


def atlas_people(data: Path, work: Path) -> tuple[list[Person], np.ndarray]:
    """With the map to MNI space."""
    everyone = read_people(data, work)
    files = fiducial_files(data)
    return [person for person in everyone if person.name not in files], upright_to_mni(everyone, files)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    given = parser.parse_args()
    write_atlas(Path(__file__).parents[2] / "resources" / RECORD, *atlas_people(given.data, given.work))
