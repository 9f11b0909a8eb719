"""García's tables 3.1 to 4.2 and figures 3.4, 3.6 and 4.25, rerun, with the published figures in brackets."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from common import OASIS, in_processes, oasis_people, print_table, run_parts
from scipy.spatial import KDTree
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris, load_wine
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import KFold, cross_val_predict

from homolog.core import Match, Shape, Table, load, match
from homolog.core.analysis.matching.scores import label_scores
from homolog.core.base.progress import Progress
from homolog.core.clustering.features import table_model
from homolog.core.clustering.indices import partition_indices
from homolog.core.clustering.partition import Partition
from homolog.core.clustering.settings import ClusteringSettings
from homolog.core.geometry.geodesics import geodesic_distances
from homolog.core.geometry.isosurface import mask_surface
from homolog.core.geometry.search import farthest_points

# The thesis averages ten experiments. The real tables take longer, so they get half as many.
REPEATS = 10
Data = tuple[np.ndarray, np.ndarray]


def fit(views: list, model: str, seed: int, **settings: object) -> dict[str, float]:
    if model == "k-means":
        count = len(np.unique(views[0].classes))
        clusters = [
            KMeans(count, n_init=3, random_state=seed + n).fit_predict(view.values) for n, view in enumerate(views)
        ]
        return partition_indices(np.concatenate(clusters), np.concatenate([view.classes for view in views]))
    chains = 4 if "ucm" in model else 1
    return label_scores(
        match(views, model=model, seed=seed, chains=chains, samples=20, progress=Progress(threads=1), **settings)
    )


def tables(parts: list[Data]) -> list[Table]:
    return [Table(f"view{n}", x, tuple(f"{n}.{k}" for k in range(x.shape[1])), y) for n, (x, y) in enumerate(parts)]


def synthetic_views(true_size: int, views: int, seed: int) -> list[Table]:
    """Drawn from the UCM's own model: stick-breaking weights, and 200 rows of 50 columns in each view."""
    rng = np.random.default_rng([true_size, seed])
    breaks = np.r_[rng.beta(1, 1, 19), 1]
    centres, weights = rng.normal(size=(20, true_size)), breaks * np.cumprod(np.r_[1, 1 - breaks[:-1]])
    drawn = rng.choice(20, (views, 200), p=weights)
    parts = [
        (centres[classes] @ rng.normal(size=(true_size, 50)) + rng.normal(size=(200, 50)), classes) for classes in drawn
    ]
    return tables(parts)


def synthetic(true_size: int, size: int, views: int, model: str, seed: int) -> dict[str, float]:
    return fit(synthetic_views(true_size, views, seed), model, seed, dimensions=size)


def real(shared: Path, name: str) -> Data:
    if name in ("iris", "wine"):
        return {"iris": load_iris, "wine": load_wine}[name](return_X_y=True)
    table = load(shared / f"data/tables/{name}.csv")
    return table.values, table.classes


def split_views(shared: Path, name: str, seed: int) -> list[Table]:
    """As in the thesis, the views share out the columns of the same rows. Each has the rows in an order of its own."""
    (values, classes), rng = real(shared, name), np.random.default_rng(seed)
    chosen = rng.permutation(len(values))[:400]
    parts = []
    for columns in np.array_split(rng.permutation(values.shape[1]), 2):
        rows = rng.permutation(chosen)
        parts.append((values[rows][:, columns], classes[rows]))
    return tables(parts)


def split_columns(shared: Path, name: str, model: str, seed: int) -> dict[str, float]:
    return fit(split_views(shared, name, seed), model, seed, dimensions=2 if model == "published" else 5)


def drawn(name: str, rng: np.random.Generator) -> Data:
    count = {"2-curve": 2, "3-semi": 3, "2-circle": 2, "pinwheel": 5}[name]
    c, t = np.arange(50 * count) % count, rng.random(50 * count)
    angle = 2 * np.pi * c / count + 1.2 * t
    points = {
        "2-curve": np.c_[4 * t, np.sin(4 * t) + 1.5 * c],
        "3-semi": np.c_[np.cos(np.pi * t) + 1.2 * c, (-1.0) ** c * (np.sin(np.pi * t) - 0.2)],
        "2-circle": (1 + c)[:, None] * np.c_[np.cos(2 * np.pi * t), np.sin(2 * np.pi * t)],
        "pinwheel": (0.4 + 1.6 * t)[:, None] * np.c_[np.cos(angle), np.sin(angle)],
    }[name]
    return points + 0.06 * rng.normal(size=points.shape), c


def one_view(shared: Path, name: str, model: str, all_axes: bool, seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    values, classes = real(shared, name) if name in ("wine", "vowel") else drawn(name, rng)
    rows = slice(528)
    values = (values[rows] - values[rows].mean(0)) / values[rows].std(0)
    return fit(tables([(values, classes[rows])]), model, seed, dimensions=values.shape[1] if all_axes else 2)


def warped_copy(shared: Path, name: str, seed: int) -> tuple[list[Shape], np.ndarray]:
    import cases

    mask = cases.Volume.read(oasis_people(shared)[seed]).structure(OASIS[name])
    copy, back = cases.warped(mask, "bend", np.random.default_rng(seed))
    first, second = (mask_surface(volume.voxels, volume.affine) for volume in (mask, copy))
    return [Shape("first", first, "RAS"), Shape("second", second, "RAS")], KDTree(first.vertices).query(
        back(second.vertices)
    )[1]


def latent_neighbours(result: Match) -> np.ndarray:
    """The thesis's match: for each point of the second shape, the reference's nearest in latent space."""
    first, second = (result.samples[-1].latent[result.clustering.model.owners == view] for view in (0, 1))
    return result.clustering.model.vertices[0][KDTree(first).query(second)[1]]


def brain(shared: Path, name: str, model: str, descriptor: str, seed: int) -> dict[str, float]:
    """The truth is twelve Voronoi cells, carried by a known warp."""
    shapes, truth = warped_copy(shared, name, seed)
    vertices = shapes[0].surface.vertices
    cells = KDTree(vertices[farthest_points(vertices, 12)]).query(vertices)[1]
    settings = {
        "descriptor": descriptor,
        "seed": seed,
        "chains": 1,
        "samples": 10,
        "dimensions": 3 if "ucm" in model else 2,
    }
    result = match(shapes, model=model.replace("k-means", "ucm"), progress=Progress(threads=1), **settings)
    if model == "k-means":
        pooled = np.vstack([descriptors[descriptor] for descriptors in result.clustering.descriptors])
        return partition_indices(
            KMeans(12, n_init=1, random_state=seed).fit_predict(pooled), np.r_[cells, cells[truth]]
        )
    scores, points = label_scores(result, [cells, cells[truth]]), result.clustering.model.vertices[1][:150]
    matched = {
        "latent": latent_neighbours(result)[:150],
        "warp": shapes[0].surface.nearest_corners(result.correspondence.to_reference[1].points)[points],
    }
    for way, ends in matched.items():
        scores[way] = np.mean(
            geodesic_distances(shapes[0].surface, truth[points], ends) < 0.03 * shapes[0].surface.size
        )
    return scores


def show(
    title: str, work: object, rows: dict[str, dict[str, tuple]], published: dict, *figures: str, repeats: int = REPEATS
) -> None:
    """`rows` holds the arguments for each row and column, and `published` each row's printed figures."""
    jobs = [(*job, seed) for row in rows.values() for job in row.values() for seed in range(repeats)]
    results = iter(in_processes(work, jobs))
    runs = {name: {column: [next(results) for _ in range(repeats)] for column in row} for name, row in rows.items()}
    for figure in figures:
        print(f"\n{title}: {figure}\n\n| | {' | '.join(next(iter(rows.values())))} |")
        for name, row in runs.items():
            cells = []
            for column, repeated in row.items():
                printed = published.get(
                    (figure, name, column), published.get((name, column)) if figure == figures[0] else None
                )
                values = [run.get(figure, np.nan) for run in repeated]
                spread = f" ± {np.std(values):.2f}" if repeats > 2 else ""
                cells.append(f"{np.mean(values):.2f}{spread}" + (f" ({printed})" if printed else ""))
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


def printed(columns: list[str], rows: dict[str, list[float]], *figure: str) -> dict:
    return {
        (*figure, name, column): value for name, row in rows.items() for column, value in zip(columns, row, strict=True)
    }


def synthetic_tables(shared: Path, _: Path) -> None:
    sizes, models = (3, 5, 10), ("nl-ucm", "ucm", "k-means")
    known = {
        "adjusted Rand": (0.98, 0.98, 0.91),
        "Rand": (0.99, 0.99, 0.96),
        "Hubert": (0.98, 0.98, 0.92),
        "Mirkin": (0.27, 0.23, 0.3),
    }
    published = {
        (figure, f"Synth{k}", "nl-ucm"): value
        for figure, row in known.items()
        for k, value in zip(sizes, row, strict=True)
    }
    show(
        "Table 3.1",
        synthetic,
        {f"Synth{k}": {model: (k, k, 2, model) for model in models} for k in sizes},
        published,
        *known,
    )


def synthetic_figures(shared: Path, _: Path) -> None:
    sizes = (3, 5, 10)
    rows = {f"Synth{k}": {f"K = {size}": (k, size, 2, "nl-ucm") for size in (2, 3, 5, 10)} for k in sizes}
    show("Figure 3.4", synthetic, rows, {}, "adjusted Rand", repeats=2)
    rows = {f"Synth{k}": {f"{views} views": (k, k, views, "nl-ucm") for views in (2, 4, 8)} for k in sizes}
    show("Figure 3.6", synthetic, rows, {}, "adjusted Rand", repeats=2)


def real_tables(shared: Path, _: Path) -> None:
    models = ["k-means", "ucm", "nl-ucm", "published"]
    known = {"iris": [0.22, 0.38, 0.55, 0.55], "glass": [0.05, 0.16, 0.38, 0.38], "mnist1000": [0.03, 0.09, 0.17, 0.33]}
    rows = {name: {model: (shared, name, model) for model in models} for name in known}
    show("Tables 3.2 and 4.2", split_columns, rows, printed(models, known), "adjusted Rand", repeats=REPEATS // 2)
    known = {
        "wine": [0.68, 0.85],
        "2-curve": [0.83] * 2,
        "3-semi": [0.83] * 2,
        "2-circle": [0.88] * 2,
        "pinwheel": [0.87] * 2,
        "vowel": [0.65, 0.73],
    }
    columns = {"K = 2": ("published", False), "K = D": ("published", True), "k-means": ("k-means", False)}
    rows = {name: {column: (shared, name, *job) for column, job in columns.items()} for name in known}
    published = printed(["K = 2", "K = D"], known)
    measured = {name: rows.pop(name) for name in ("wine", "vowel")}
    for row in rows.values():
        # The drawn sets have two columns, so K = D is the same run.
        del row["K = D"]
    show("Table 4.1, drawn sets", one_view, rows, published, "Rand")
    show("Table 4.1, real sets", one_view, measured, published, "Rand", repeats=REPEATS // 2)


def scored(labels: np.ndarray, views: list[Table]) -> float:
    return partition_indices(labels, np.concatenate([view.classes for view in views]))["adjusted Rand"]


def supervised(views: list[Table]) -> float:
    """The score of a classifier that is taught the classes within each view, and so needs no pairing."""
    forest = RandomForestClassifier(random_state=0)
    folds = KFold(5, shuffle=True, random_state=0)
    return scored(np.concatenate([cross_val_predict(forest, v.values, v.classes, cv=folds) for v in views]), views)


def linear_limits(shared: Path, name: str, seed: int) -> dict[str, float]:
    """NL-UCM from its own start and from the true classes. If the truth ends at a higher density, the search fails."""
    size = int(name.removeprefix("Synth")) if name.startswith("Synth") else 5
    views = synthetic_views(size, 2, seed) if name.startswith("Synth") else split_views(shared, name, seed)
    settings = ClusteringSettings(model="nl-ucm", dimensions=size, seed=seed)
    sampler = table_model(views, settings).sampler(settings, ())
    rng = np.random.default_rng(seed)
    searched = max((sampler.start(rng) for _ in range(4)), key=sampler.log_joint)
    true = sampler.settled(np.concatenate([view.classes for view in views]), rng)
    return {
        "own start": scored(searched.partition.slots, views),
        "true start": scored(true.partition.slots, views),
        "log density, true less own": sampler.log_joint(true) - sampler.log_joint(searched),
        "supervised": supervised(views),
    }


def circles_from_the_truth(seed: int) -> float:
    """The Rand index of the MV-WMM after 400 sweeps from the true classes, with each circle laid out by its angle."""
    rng = np.random.default_rng(seed)
    values, classes = drawn("2-circle", rng)
    settings = ClusteringSettings(model="published")
    sampler = table_model(tables([(values, classes)]), settings).sampler(settings, ())
    state = sampler.start(rng)
    state.latent = np.c_[np.arctan2(*values.T), 3 * classes - 1.5]
    state.partition = Partition.of(classes)
    for _ in range(400):
        sampler.sweep(state, rng, warming_up=True)
    return partition_indices(state.partition.slots, classes)["Rand"]


def limits(shared: Path, _: Path) -> None:
    """Whether the search, the model or the data holds a figure down."""
    rows = []
    for name, repeats in {"Synth3": REPEATS, "Synth5": REPEATS, "glass": REPEATS // 2, "mnist1000": 3}.items():
        runs = in_processes(linear_limits, [(shared, name, seed) for seed in range(repeats)])
        rows.append([name, *np.mean([list(run.values()) for run in runs], 0)])
    print_table("NL-UCM: adjusted Rand", ["", *runs[0]], rows)
    circles = in_processes(circles_from_the_truth, [(seed,) for seed in range(REPEATS)])
    print(f"\nMV-WMM on two circles, from the truth: Rand {np.mean(circles):.2f}")


def brain_tables(shared: Path, _: Path) -> None:
    known = {
        "ventricle": [0.29, 0.27, 0.22, 0.09],
        "putamen": [0.31, 0.31, 0.25, 0.1],
        "thalamus": [0.33, 0.31, 0.27, 0.16],
    }
    columns = {f"nl-ucm, {descriptor}": ("nl-ucm", descriptor) for descriptor in ("sihks", "hks", "lbo")}
    columns |= {model: (model, "sihks") for model in ("ucm", "k-means", "published", "anchored")}
    rows = {name: {column: (shared, name, *job) for column, job in columns.items()} for name in known}
    title = "Tables 3.3, 3.4 and figure 4.25 (latent, warp: share within 0.03; published 0.85)"
    show(title, brain, rows, printed(list(columns)[:4], known), "adjusted Rand", "latent", "warp", repeats=1)


if __name__ == "__main__":
    run_parts(__doc__, synthetic_tables, real_tables, limits, synthetic_figures, brain_tables)
