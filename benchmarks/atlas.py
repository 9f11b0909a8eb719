"""The shipped atlas and norms, on people and sites that they were not made from.

`halves` makes two more atlases, and needs pyacvd. `mni` needs nilearn, for its copy of the MNI152 template.
"""

from __future__ import annotations

import sys
from dataclasses import replace
from itertools import permutations
from pathlib import Path
from unittest import mock

import nibabel as nib
import numpy as np
import pandas as pd
from common import FREESURFER_DEEP, OASIS_DEEP, RESCANS, hoa, in_processes, oasis, oasis_people, print_table, run_parts
from nibabel.affines import apply_affine
from scipy import ndimage
from truths import ON_SURFACE, closest_points

from homolog.core import Shape, label_scan, load, load_subject, match, segment, study_cohort
from homolog.core.analysis.measuring.measure import measure
from homolog.core.analysis.patient.local_controls import seen_offsets
from homolog.core.analysis.patient.usual import TESTS, cautious
from homolog.core.analysis.quality.shapes import UNLIKE_ATLAS, atlas_check
from homolog.core.analysis.study.surfaces import SubjectSurface
from homolog.core.anatomy.structure_names import EVERY_DEEP, KINDS, StructureName
from homolog.core.atlas import shapes
from homolog.core.atlas.curves import Person, shipped_norms
from homolog.core.base.progress import Progress
from homolog.core.geometry.isosurface import mask_surface
from homolog.core.geometry.surface import Surface, lengths
from homolog.core.registration.gp_warp import BRIEF
from homolog.core.registration.onto_atlas import on_atlas, prepared_atlas
from homolog.core.registration.prepared import Prepared
from homolog.core.registration.template import Member

sys.path.append(str(Path(__file__).parents[1] / "packaging/atlas"))

AGE_BANDS = ((5, 20), (20, 50), (50, 90))
LOCAL_CONTROLS = 5
# By kind of structure, the numbers of the fiducials on the right one. Those on the left are one higher.
FIDUCIALS = {"hippocampus": (23, 25), "amygdala": (23, 25), "ventricle": (15, 17, 29)}


def one_site(data: Path, site: str) -> list[dict[str, float]]:
    """Its people against norms that were fitted to all other sites."""
    from fit_norms import fitted_norms, healthy_people, log_measures

    everyone = healthy_people(data)
    norms = fitted_norms(everyone[everyone["site"] != site])
    rows = everyone[everyone["site"] == site].sample(frac=1, random_state=0)
    measures = pd.DataFrame(log_measures(rows)).to_dict("records")
    people = [Person(row.age, row.sex, row.head_ml, norms.head_site_sd) for row in rows.itertuples()]
    plain = [replace(person, head=None) for person in people]
    seen = seen_offsets(norms, plain[:LOCAL_CONTROLS], measures[:LOCAL_CONTROLS])
    found = []
    for number, logs in enumerate(measures):
        laws = {
            "plain": [norms.law(key, plain[number]).moved(norms.unknown_site(key)) for key in logs],
            "head": [norms.law(key, people[number]).moved(norms.unknown_site(key)) for key in logs],
        }
        if number >= LOCAL_CONTROLS:
            sites = {key: norms.unknown_site(key).given(seen[key]) for key in logs}
            laws["local"] = [norms.law(key, plain[number]).moved(sites[key]) for key in logs]
        figures = {"age": people[number].age}
        for way, of_keys in laws.items():
            below = np.array([law.share_below(log) for law, log in zip(of_keys, logs.values(), strict=True)])
            tails = np.minimum(below, 1 - below)
            volumes, ratios = np.split(tails, [len(EVERY_DEEP)])
            figures[way] = np.mean(volumes < 0.05)
            figures[f"{way} finding"] = float(TESTS * min(2 * cautious(volumes.min()), cautious(ratios.min())) < 0.05)
            figures[f"{way} width"] = np.mean([np.hypot(law.spread, law.doubt) for law in of_keys[2:16]])
        found.append(figures)
    return found


def sites(shared: Path, _: Path) -> None:
    table = pd.read_csv(shared / "data/scans/volumes.csv").query("method == 'FreeSurfer'")
    jobs = [(shared / "data", site) for site in table["site"].unique()]
    people = pd.DataFrame([row for site in in_processes(one_site, jobs) for row in site])
    bands = [people[people["age"].between(low, high, inclusive="left")] for low, high in AGE_BANDS]
    rows = [
        [way, *(f"{band[way].mean():.1%}" for band in bands)]
        + [f"{people[f'{way} {figure}'].mean():.1%}" for figure in ("finding", "width")]
        for way in ("plain", "head", "local")
    ]
    headings = [f"{low} to {high} ({len(band)})" for (low, high), band in zip(AGE_BANDS, bands, strict=True)]
    print_table("Outside the centiles 5 to 95, with each site left out", ["", *headings, "a finding", "SD"], rows)


def ageing(shared: Path, _: Path) -> None:
    published = pd.read_csv(shared / "data/scans/published_centiles.csv").query("age in (50, 80)")
    logs = np.log(published.pivot_table("centile_50_ml", ["structure", "sex"], "age"))
    rows: list[list[str]] = [["Homolog"], ["NiChart"]]
    for kind in KINDS:
        cases = [(f"{side}_{kind}", sex) for side in ("left", "right") for sex in "FM"]
        ours = [[shipped_norms().law(key, Person(age, sex)).centre for age in (50, 80)] for key, sex in cases]
        for row, ends in zip(rows, (ours, logs.loc[cases].to_numpy()), strict=True):
            row.append(f"{np.expm1(np.diff(ends).mean()):+.0%}")
    print_table("The median from 50 to 80", ["", *KINDS], rows)


def _on_own_surface(shape: Shape, upright: object, marks: np.ndarray, prior: bool) -> tuple:
    """Its registration to the atlas, and its fiducials' vertices, places and closeness."""
    bare = SubjectSurface.of(shape, "").set_upright(upright).bare
    structure = shapes.shipped_atlas().structure_of(shape)
    atlas = prepared_atlas(structure) if prior else Prepared(structure.surface, np.random.default_rng(0))
    pair = bare.member().onto(Member(atlas, True, {}, sided=True, upright=True), Progress(threads=1))
    assert pair.effort is BRIEF
    places = closest_points(bare.surface(), upright(marks))
    vertices = lengths(bare.vertices[:, None] - places).argmin(0)
    is_close = lengths(places - upright(marks)) < ON_SURFACE
    return bare.surface(), pair.register(np.random.default_rng(0)), vertices, places, is_close


def fiducials(shared: Path, _: Path) -> None:
    """From person to person through the atlas, as a study matches them. The eight people are not in the atlas."""
    from homolog.core.registration.correspondence import Correspondence

    files, scheme = hoa(shared)
    people = []
    for marks in sorted(scheme.parent.glob("landmarks/*.fcsv")):
        subject = load_subject([next(file for file in files if file.name.startswith(marks.stem))], scheme=scheme)
        people.append((measure(subject, Progress()).brain, np.loadtxt(marks, delimiter=",", usecols=(1, 2, 3))))
    rows = []
    for kind, numbers in FIDUCIALS.items():
        rows.append([kind])
        for prior in (True, False):
            figures = []
            for name in (StructureName(kind, "left"), StructureName(kind, "right")):
                lines = np.array(numbers) - (name.side == "right")
                placed = [
                    _on_own_surface(brain.series[name].last, brain.upright, marks[lines], prior)
                    for brain, marks in people
                ]
                surfaces, registrations, vertices, places, is_close = zip(*placed, strict=True)
                through = Correspondence(surfaces, shapes.shipped_atlas().structures[name].surface, registrations)
                for first, second in permutations(range(len(people)), 2):
                    if (both := is_close[first] & is_close[second]).any():
                        matches = through.between(first, second, vertices[first][both])
                        errors = lengths(matches.positions - places[second][both])
                        figures.append([errors.mean(), matches.radius.mean(), np.mean(errors <= matches.radius)])
            rows[-1].append("{:.2f} mm, radius {:.1f}, {:.0%}".format(*np.mean(figures, axis=0)))
    print_table("Error, radius and coverage at fiducials", ["", "with the modes as prior", "without"], rows)


def _age_maps(shared: Path, scratch: Path, content: bytes) -> dict[StructureName, tuple[Surface, np.ndarray]]:
    table = pd.read_csv(oasis(shared, "").parents[1] / "subjects.csv", dtype={"id": str}).query("rescan_of.isna()")
    table = table[["id", "age", "sex"]].assign(file=[oasis(shared, person) for person in table["id"]])
    shapes.shipped_atlas.cache_clear()
    with mock.patch.object(shapes.Atlas, "read", return_value=shapes.Atlas.read(content)):
        options = {"covariates": ["sex", "head_size"], "permutations": 999, "cache": scratch}
        study = study_cohort(table, structures="all", predictor="age", **options)
    shapes.shipped_atlas.cache_clear()
    print("Off the atlas:", [one.name.text for one in study.structures if not one.template.atlas], study.verdict)
    print("Findings:", {one.name.text: round(one.p, 3) for one in study.structures if one.p < 0.1})
    return {one.name: (one.points.mean(0), one.space.mean, one.maps["t"], one.points) for one in study.structures}


def halves(shared: Path, scratch: Path) -> None:
    """Two vertices of two atlases are the same place if they lie together on the subjects."""
    from fit_shapes import atlas_people, write_atlas
    from scipy.spatial import KDTree

    people, to_mni = atlas_people(shared / "data", scratch)
    maps = []
    for half in (0, 1):
        write_atlas(scratch / "half.npz", people[half::2], to_mni)
        maps.append(_age_maps(shared, scratch, (scratch / "half.npz").read_bytes()))
    correlations = {}
    for name, (places, mean, t, _) in maps[0].items():
        other_places, other_mean, other_t, _ = maps[1][name]
        keys = np.c_[places, mean.vertex_normals], np.c_[other_places, other_mean.vertex_normals]
        distances, closest = KDTree(keys[1]).query(keys[0], 3)
        carried = np.average(other_t[closest], axis=1, weights=1 / (distances + 0.1) ** 2)
        correlations[name] = np.corrcoef(t, carried)[0, 1]
    rows = [[side, *(correlations[StructureName(kind, side)] for kind in KINDS)] for side in ("left", "right")]
    print_table("Correlation of the t maps for age", ["", *KINDS], rows)
    print(f"Mean {np.mean([*correlations.values()]):.3f}")


def mni(shared: Path, _: Path) -> None:
    from nilearn.datasets import load_mni152_template

    visit = label_scan(load_mni152_template(resolution=1))
    atlas = shapes.shipped_atlas()
    gaps = []
    for name, structure in atlas.structures.items():
        places = apply_affine(atlas.to_mni, structure.surface.vertices)
        surface = visit.shape(name.text).surface
        centre = structure.surface.with_vertices(places).centre
        gaps.append([lengths(closest_points(surface, places) - places).mean(), lengths(centre - surface.centre)])
    print("From the labelled template: surfaces {:.1f} mm, centres {:.1f} mm".format(*np.mean(gaps, axis=0)))


def parts(shared: Path, _: Path) -> None:
    """The head against the Decathlon's, whose crops are taken as left, and each part on real rescans."""
    structure = shapes.shipped_atlas().structures[StructureName("hippocampus", "left")]
    errors = []
    for path in sorted(shared.glob("data/brain/msd-hippocampus/labels/*.nii.gz"))[1::4]:
        labels = np.asanyarray(nib.load(path).dataobj)
        whole = replace(load(path, "all"), structure="hippocampus", space="RAS", side="left")
        fits = [
            on_atlas(side, Prepared(whole.surface, np.random.default_rng(0)), None, Progress())
            for side in (structure, structure.mirror_image())
        ]
        shape = replace(whole, side="left" if fits[0].strain < fits[1].strain else "right")
        head = match([shape, replace(shape, name="again")], chains=1, samples=1, warm_up=1).part_volumes["head"][0]
        errors.append(100 * (head / shape.millilitres / np.mean(labels[labels > 0] == 1) - 1))
    print(f"The head's volume is off by {np.mean(errors):+.0f} ± {np.std(errors):.0f}% in {len(errors)} people.")
    changes = []
    for people in RESCANS:
        for label in FREESURFER_DEEP["hippocampus"]:
            pair = [load(shared / f"data/scans/oasis/{person}.nii.gz", label) for person in people]
            volumes = match(pair, chains=1, samples=1, warm_up=1).part_volumes
            changes.append([100 * np.log(volumes[part][1] / volumes[part][0]) for part in ("head", "body", "tail")])
    print("RMS of rescans: head {:.1f}%, body {:.1f}%, tail {:.1f}%".format(*np.sqrt(np.mean(np.square(changes), 0))))


def _spoilt(shape: Shape, fault: str, rng: np.random.Generator) -> Surface:
    """With a ball of 5 mm radius added at a random place, or without a quarter that a random plane cuts off."""
    corner = shape.mask.voxels.min(0) - 12
    mask = np.zeros(np.ptp(shape.mask.voxels, axis=0) + 25, bool)
    mask[tuple((shape.mask.voxels - corner).T)] = True
    affine = shape.mask.affine @ nib.affines.from_matvec(np.eye(3), corner)
    places = apply_affine(affine, np.moveaxis(np.indices(mask.shape), 0, -1))
    if fault == "leak":
        vertex = rng.integers(len(shape.surface.vertices))
        centre = shape.surface.vertices[vertex] + 2 * shape.surface.smooth(shape.surface.vertex_normals, 20)[vertex]
        mask |= lengths(places - centre) < 5
    elif fault == "cut":
        heights = places @ rng.normal(size=3)
        mask &= heights < np.quantile(heights[mask], 0.75)
    pieces = ndimage.label(mask)[0]
    return mask_surface(pieces == 1 + np.bincount(pieces.ravel())[1:].argmax(), affine)


def unlikenesses(source: str, file: Path, seed: int) -> list[tuple[str, str, str, float]]:
    brain = measure(load_subject([file]), Progress(threads=1)).brain
    rng = np.random.default_rng(seed)
    found = []
    for name, series in brain.series.items():
        if series.last is not None and name.kind != "ventricle":
            for fault in ("sound", "leak" if name.side == "left" else "cut"):
                surface = series.last.surface if fault == "sound" else _spoilt(series.last, fault, rng)
                placed = on_atlas(
                    shapes.shipped_atlas().structures[name], Prepared(surface, rng), brain.upright, Progress(threads=1)
                )
                found.append((source, name.kind, fault, placed.unlikeness))
    return found


def faults(shared: Path, _: Path) -> None:
    sources = {
        "manual": oasis_people(shared)[1::2],
        "FreeSurfer": sorted(shared.glob("data/brain/freesurfer-aseg/*.nii.gz")),
        "the labeller": sorted(shared.glob("data/scans/oasis/*.nii.gz"))[::3],
    }
    jobs = [(source, file, seed) for source, files in sources.items() for seed, file in enumerate(files)]
    rows = [row for part in in_processes(unlikenesses, jobs) for row in part]
    table = pd.DataFrame(rows, columns=["source", "kind", "fault", "unlikeness"])
    usual = table.query("fault == 'sound'").groupby(["source", "kind"])["unlikeness"].median()
    table["alone"] = table["unlikeness"] > UNLIKE_ATLAS
    table["in a study"] = [
        atlas_check("", row.kind, row.unlikeness, usual[row.source, row.kind]).level != "good"
        for row in table.itertuples()
    ]
    print(table.groupby(["source", "fault"])[["alone", "in a study"]].mean().round(3))


def labeller(shared: Path, _: Path) -> None:
    """Whether the atlas's prior mends the labeller's probabilities, against manual labels."""
    from homolog.core.geometry.resampling import resampled
    from homolog.core.io.load import read_volume

    rows = []
    for kind in ("hippocampus", "thalamus", "putamen"):
        dice = []
        for file in oasis_people(shared)[::4]:
            found = label_scan(shared / "data/scans/oasis" / file.name).reading.maps[FREESURFER_DEEP[kind][0]]
            found = replace(
                found,
                voxels=np.pad(found.voxels, 8) / 255,
                affine=found.affine @ nib.affines.from_matvec(np.eye(3), [-8] * 3),
            )
            manual = read_volume(file)
            manual = replace(manual, voxels=(manual.voxels == OASIS_DEEP[kind][0]).astype(np.float32))
            truth = resampled(manual, found.affine, found.voxels.shape) > 0.5
            mended = np.zeros_like(truth)
            result = segment(nib.Nifti1Image(found.voxels.astype(np.float32), found.affine), structure=f"left {kind}")
            mended[tuple(result.shape.mask.voxels.T)] = True
            dice.append(
                [2 * np.sum(mask & truth) / (mask.sum() + truth.sum()) for mask in (found.voxels > 0.5, mended)]
            )
        rows.append([kind, *np.mean(dice, axis=0).tolist()])
    print_table("Dice", ["", "the labeller", "with the prior"], rows)


if __name__ == "__main__":
    run_parts(__doc__, sites, ageing, fiducials, halves, mni, parts, faults, labeller)
