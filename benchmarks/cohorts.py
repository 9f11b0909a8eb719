"""Cohorts: the hierarchy beside PCA, real studies, and time and memory."""

from __future__ import annotations

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyvista as pv
from common import OASIS, in_processes, print_table, run_parts
from speed import HOMOLOG, compared, measured

from homolog.core import Cohort, load, study_cohort
from homolog.core.geometry.surface import Surface
from homolog.core.report.study_wording import finding_lines
from homolog.core.stats import kendall
from homolog.core.stats.shape_space import Modes


def table(scratch: Path, files: list[Path], **columns: object) -> Path:
    with (scratch / "subjects.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows(
            [["id", "file", *columns], *zip(range(len(files)), files, *columns.values(), strict=True)]
        )
    return scratch / "subjects.csv"


def hippocampi(shared: Path) -> list[Path]:
    return sorted(shared.resolve().glob("data/brain/msd-hippocampus/labels/*.nii.gz"))


def write_mesh(surface: Surface, path: Path) -> Path:
    pv.PolyData.from_regular_faces(np.array(surface.vertices), np.array(surface.faces)).save(path)
    return path


def scale(shared: Path, scratch: Path) -> None:
    """The 100 hippocampi from an empty cache. The 1,000 are ten smooth deformations of each."""

    def run(files: list[Path], *options: str) -> tuple[float, float]:
        study = table(scratch, files, group=np.arange(len(files)) % 2)
        return measured(
            *HOMOLOG,
            "cohort",
            study,
            "--group",
            "group",
            "--cache",
            scratch / "cache",
            "--export",
            scratch / str(len(files)),
            *options,
        )

    hundred, rng, meshes = run(hippocampi(shared), "--label", "all"), np.random.default_rng(0), []
    print(f"100 hippocampi: {hundred[0]:.0f} s, {hundred[1]:.0f} MB", flush=True)
    for surface in (load(file, "all").surface for file in hippocampi(shared)):
        for _ in range(10):
            waves = np.cos(surface.vertices @ rng.normal(size=(3, 8)) / 15 + rng.uniform(0, 7, 8)) @ rng.normal(
                0, 0.25, (8, 3)
            )
            meshes.append(write_mesh(Surface(surface.vertices + waves, surface.faces), scratch / f"{len(meshes)}.ply"))
    compared("100 to 1,000 subjects", hundred, run(meshes))


def recovery(shared: Path, scratch: Path) -> None:
    """The same two groups each time, with ever more faulty labels. The constants were chosen on the seed 0."""
    jobs = [(shared, scratch / f"{seed}-{faulty}", seed, faulty) for faulty in (0, 8, 15) for seed in (1, 2)]
    figures = np.reshape(in_processes(_recovered, jobs), (3, 2, -1)).mean(1)
    headings = [f"{name}, {figure}" for name in ("PCA", "hierarchy") for figure in ("difference", "cosine", "spread")]
    rows = [[faulty, *errors] for faulty, errors in zip((0, 8, 15), figures.tolist(), strict=True)]
    print_table("Of 30", ["faulty", *headings, "faulty found", "sound suspected"], rows)


def _recovered(shared: Path, scratch: Path, seed: int, faulty: int) -> list[float]:
    cohort, exact = simulated_cohort(shared, scratch, seed, faulty)
    flagged = cohort.hierarchy.defects > 0
    plain = _errors(cohort, _of_groups(cohort.displacements), exact)
    return [*plain, *_errors(cohort, cohort.hierarchy.groups, exact), flagged[:faulty].sum(), flagged[faulty:].sum()]


def _of_groups(displacements: np.ndarray) -> list[Modes]:
    return [Modes.of(displacements[group::2]) for group in (0, 1)]


def _errors(cohort: Cohort, found: Sequence[Modes], exact: np.ndarray) -> list[float]:
    """The RMS error of the group difference in mm, the mean cosine with the two true modes, and the spread's ratio."""
    heights, expected = cohort.space.normal_displacements, _of_groups(exact)
    gap = heights(found[1].mean - found[0].mean - expected[1].mean + expected[0].mean)
    figures = []
    for both in zip(found, expected, strict=True):
        spans = [np.linalg.qr(heights(modes.directions[:2]).T)[0] for modes in both]
        spreads = [np.linalg.norm(heights(modes.directions * modes.spreads[:, None, None])) for modes in both]
        figures.append([np.linalg.svd(spans[0].T @ spans[1])[1].mean(), spreads[0] / spreads[1]])
    return [np.sqrt(np.mean(gap**2)), *np.mean(figures, axis=0)]


def simulated_cohort(shared: Path, scratch: Path, seed: int, faulty: int) -> tuple[Cohort, np.ndarray]:
    """Two groups of 15 masks, drawn with a ragged border from one hippocampus by known deformations, and those.

    The first few get a ball of 4 to 6 mm radius added at their surface, or taken away.
    """
    import cases
    from nibabel.affines import apply_affine
    from scipy.ndimage import map_coordinates
    from scipy.spatial import KDTree

    scratch.mkdir(exist_ok=True)
    rng, faults = np.random.default_rng(seed).spawn(2)
    mask = cases.Volume.read(hippocampi(shared)[seed]).structure()
    mask = cases.Volume(np.pad(mask.voxels, 3), mask.affine)
    base, depth = mask.surface(), cases.signed_depth(mask.voxels)
    fields, groups = [cases.velocity_field(kind, base, rng) for kind in ("swell", "bend", "waves")], np.arange(30) % 2
    weights = np.c_[groups - 0.5, rng.normal(size=(30, 2)) * [0.5, 0.25]]
    grid, files, true = apply_affine(mask.affine, np.indices(depth.shape).reshape(3, -1).T), [], []
    for number, loadings in enumerate(weights):

        def velocity(x: np.ndarray, loadings: np.ndarray = loadings) -> np.ndarray:
            return sum(weight * field(x) for weight, field in zip(loadings, fields, strict=True))

        origins = apply_affine(np.linalg.inv(mask.affine), cases.flow(grid, velocity, -1, 2))
        drawn = map_coordinates(depth, origins.T, order=1, cval=-9).reshape(depth.shape)
        drawn += 0.3 * cases.smooth_noise(depth.shape, rng)
        if number < faulty:
            spot = cases.flow(np.array(base.points[faults.integers(base.n_points, size=1)], float), velocity, 1, 2)
            ball = faults.uniform(4, 6) - np.linalg.norm(grid - spot, axis=1).reshape(depth.shape)
            drawn = np.maximum(drawn, ball) if faults.random() < 0.5 else np.minimum(drawn, -ball)
        files.append(cases.Volume(drawn > 0, mask.affine).structure().write(scratch / f"{number}.nii.gz"))
        true.append(velocity)
    subjects = table(scratch, files, group=groups)
    cohort = study_cohort(subjects, group="group", keep_size=False, hierarchy=True, permutations=99, cache=scratch)
    sites = np.array(base.points[KDTree(base.points).query(np.median(cohort.points, axis=0))[1]], float)
    return cohort, cohort.space.displacements(np.array([cases.flow(sites, velocity, 1, 2) for velocity in true]))


def show(title: str, cohort: Cohort) -> None:
    print(f"\n{title}", *finding_lines(cohort), cohort.verdict, sep="\n  ", flush=True)


def studies(shared: Path, scratch: Path) -> None:
    for name in ("hippocampus", "caudate"):
        infants = dict(np.load(shared / f"data/brain/infant-autism-shapes/left_{name}.npz"))
        files = [
            write_mesh(Surface(vertices, infants["faces"]), scratch / f"{row}.ply")
            for row, vertices in enumerate(infants["vertices"])
        ]
        show(
            f"Infants, {name}",
            study_cohort(table(scratch, files, autism=infants["autism"]), group="autism", corresponded=True),
        )
    folder = shared.resolve() / "data/brain/oasis-manual-labels"
    people = [row for row in csv.DictReader((folder / "subjects.csv").read_text().splitlines()) if not row["rescan_of"]]
    columns = {name: [row[name] for row in people] for name in ("sex", "age")}
    study = table(scratch, [folder / f"labels/{row['id']}.nii.gz" for row in people], **columns)
    for name in ("hippocampus", "thalamus"):
        show(f"OASIS, {name}", study_cohort(study, label=str(OASIS[name]), group="sex"))


def geometry(shared: Path, scratch: Path) -> None:
    """Against morphomatics, which must be installed."""
    import jax

    jax.config.update("jax_enable_x64", True)
    from morphomatics.manifold import Kendall
    from morphomatics.stats import ExponentialBarycenter

    shapes = kendall.preshape(
        np.load(shared / "data/brain/infant-autism-shapes/left_hippocampus.npz")["vertices"][:12].astype(float)
    )[0]
    space, tangent = Kendall(shapes.shape[1:]), kendall.log(shapes[0], shapes[1])
    theirs = np.array(ExponentialBarycenter.compute(space, shapes, max_iter=50))
    gaps = {
        "log": np.abs(tangent - space.connec.log(shapes[0], shapes[1])).max(),
        "exp": np.abs(kendall.exp(shapes[0], tangent) - space.connec.exp(shapes[0], tangent)).max(),
        "Fréchet mean": np.linalg.norm(kendall.log(kendall.frechet_mean(shapes, shapes[0]), theirs)),
    }
    print("apart from morphomatics by:", ", ".join(f"{name} {gap:.0e}" for name, gap in gaps.items()))


if __name__ == "__main__":
    run_parts(__doc__, geometry, studies, recovery, scale)
