"""Bent shapes beside pyFM and the published MV-WMM, and the same route on cortex and bone. It needs pyfmaps."""

from __future__ import annotations

import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pyvista as pv
from common import KnownPair, in_processes, nonrigid_pairs, print_table, run_parts, warp_only
from harder import WRONG
from matplotlib.figure import Figure
from scipy.spatial import KDTree

from homolog.core import Shape, load
from homolog.core.analysis.quality.match import match_checks
from homolog.core.base.progress import Progress
from homolog.core.base.verdict import Verdict
from homolog.core.geometry.surface import lengths
from homolog.core.io.load import read_visit
from homolog.core.io.options import ReadOptions
from homolog.core.registration.articulated.maps import articulated_maps
from homolog.core.registration.articulated.search import articulated_hypotheses
from homolog.core.registration.prepared import Prepared

SETS = ("tosca_r", "faust_r", "tosca_noniso", "topkids", "shrec16_cuts", "shrec16_holes")
METHODS = ("Homolog", "pyFM", "MV-WMM as published")
FIGURE = Path("princeton.png")


def scored(pair: KnownPair) -> tuple[list[np.ndarray], str]:
    """Each method's errors at the region model's points, which are spread by area, and Homolog's verdict."""
    import cases
    import measures
    import peers

    rng = np.random.default_rng(2)
    source, target = (cases.disguised(pv.read(path), rng) for path in pair[:2])
    truth = np.loadtxt(pair.truth, int)[source["origin"]]
    with tempfile.TemporaryDirectory() as folder:
        shapes = [load(cases.write_mesh(mesh, Path(folder, f"{n}.ply"))) for n, mesh in enumerate((target, source))]
    # The warp is the same under every region model, so one run gives ours and the published model's latent space.
    published = warp_only(shapes, model="published", samples=10)
    here, there = (
        KDTree(mesh.points).query(shapes[view].surface.vertices[published.clustering.model.vertices[view]])[1]
        for view, mesh in ((1, source), (0, target))
    )
    latent = [published.samples[-1].latent[published.clustering.model.owners == view] for view in (0, 1)]
    by_method = (
        KDTree(target.points).query(
            published.correspondence.to_reference[1].positions[published.clustering.model.vertices[1]]
        )[1],
        peers.pyfm(target, source)[here],
        there[KDTree(latent[0]).query(latent[1])[1]],
    )
    verdict = Verdict.of(match_checks(published.shapes, published.correspondence, 1), "")
    known = np.flatnonzero(truth[here] >= 0)[:200]
    true = np.argsort(target["origin"])[truth[here[known]]]
    return [measures.geodesic_errors(target, matched[known], true) for matched in by_method], verdict.level


def curves(shared: Path, _: Path) -> None:
    figure, rows, verdicts = Figure((11, 6), layout="constrained"), [], Counter()
    pairs, limits = nonrigid_pairs(shared), np.linspace(0, 0.25, 100)
    results = iter(in_processes(scored, [(pair,) for name in SETS for pair in pairs[name]]))
    for name, axes in zip(SETS, figure.subplots(2, 3, sharex=True, sharey=True).ravel(), strict=True):
        outcomes = [next(results) for _ in pairs[name]]
        for column, (method, style) in enumerate(zip(METHODS, ("-", "--", ":"), strict=True)):
            shares = [(errors[column][:, None] <= limits).mean(0) for errors, _ in outcomes]
            axes.plot(limits, np.mean(shares, axis=0), style, label=method)
        axes.set(title=name, xlim=(0, 0.25), ylim=(0, 1.01))
        rows.append([name, len(outcomes), *np.mean([list(map(np.mean, errors)) for errors, _ in outcomes], axis=0)])
        verdicts.update(("wrong" if np.mean(errors[0] > 0.1) > WRONG else "right", level) for errors, level in outcomes)
        if name == "tosca_noniso":
            print(
                "gorillas:",
                [
                    (pair.source.stem, round(errors[0].mean(), 3), level)
                    for pair, (errors, level) in zip(pairs[name], outcomes, strict=True)
                ],
            )
    axes.legend()
    figure.supxlabel("Geodesic error / √area")
    figure.supylabel("Share of points")
    figure.savefig(FIGURE, dpi=100)
    print_table("Mean geodesic error / √area", ["set", "pairs", *METHODS], rows)
    print("maps and their verdicts:", dict(verdicts), f"The curves are in {FIGURE}.")


def both_routes(name: str, shapes: list[Shape], labels: list[np.ndarray] | None, mirror: bool) -> list[object]:
    """The default beside the bent route, forced. With `labels`, the share of matches that keep their label."""
    result, rng = warp_only(shapes, mirror=mirror), np.random.default_rng(0)
    fixed, moving = Prepared(shapes[0].surface, rng), Prepared(shapes[1].surface, rng, mirrored=mirror)
    way, *others = articulated_hypotheses(moving, fixed, None, Progress(threads=1))
    usual, forced = result.correspondence.to_reference[1], articulated_maps(way, others, rng, Progress(threads=1))[0][0]
    gap = np.median(lengths(shapes[0].surface.positions(forced.points) - usual.positions))
    kept = [
        np.mean(labels[0][shapes[0].surface.nearest_corners(matches.points)] == labels[1]) if labels else "–"
        for matches in (usual, forced)
    ]
    route = "bent" if result.correspondence.registrations[1].hypotheses[0].articulated else "smooth"
    return [name, route, result.verdict.level, np.median(usual.radius), gap, *kept]


def hemisphere(path: Path) -> tuple[Shape, np.ndarray]:
    """The left cortex, and the Desikan-Killiany parcel at each vertex."""
    opened = read_visit(path, ReadOptions())
    shape = opened.shape(list(range(1, 35)))
    inside = opened.labelling.volume.to_world(shape.mask.voxels)
    return shape, opened.labelling.volume.voxels[
        tuple(shape.mask.voxels[KDTree(inside).query(shape.surface.vertices)[1]].T)
    ]


def anatomy(shared: Path, _: Path) -> None:
    cortices = [hemisphere(path) for path in sorted(shared.glob("data/brain/allen-donors/*.nii.gz"))]
    bones = [load(path) for path in sorted(shared.glob("data/brain/carpal-capitate/*.vtp"))]
    jobs = [("cortex", *map(list, zip(*pair, strict=True)), False) for pair in (cortices[:2], cortices[2:])]
    jobs += [(f"capitate {other.name}", [bones[0], other], None, "Sample2" in other.name) for other in bones[1:]]
    headings = ["pair", "route", "verdict", "radius (mm)", "gap to the bent route (mm)", "same parcel", "if bent"]
    print_table("Cortex and bone", headings, in_processes(both_routes, jobs))


if __name__ == "__main__":
    run_parts(__doc__, curves, anatomy)
