"""Studies of several sites, and of folders of raw scans. `sites` needs neuroCombat."""

from __future__ import annotations

import contextlib
import io
import os
import signal
import threading
import time
from dataclasses import replace
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
import statsmodels.api as sm
from common import hoa, in_processes, oasis, print_table, run_parts
from levels import factor
from speed import HOMOLOG, compared, measured

from homolog.core import study_cohort
from homolog.core.analysis.study.variables import rate_covariates
from homolog.core.base.progress import Progress
from homolog.core.stats.design import Variable, Variables
from homolog.core.stats.effects import LEVEL
from homolog.core.stats.inference import Observed, find_effects, volume_test
from homolog.core.stats.resampling import Resamples

STUDIES = 500
SPLITS = 200
SITE_PEOPLE = 20
# The share of patients at each of four sites.
SHARES = {"even": (0.5, 0.5, 0.5, 0.5), "confounded": (0.1, 0.2, 0.8, 0.9)}
PLANTED = -0.05


def _sited_study(rows: pd.DataFrame, shares: tuple[float, ...], effect: float, seed: int) -> list[float]:
    """Of the left hippocampus, each way's p and estimate: without the site, after ComBat, and with `--site`."""
    from neuroCombat import neuroCombat

    rng = np.random.default_rng(seed)
    chosen = rng.choice(rows["site"].unique(), len(shares), replace=False)
    people = pd.concat(rows[rows["site"] == site].sample(SITE_PEOPLE, random_state=rng) for site in chosen)
    sites = np.repeat(np.arange(len(shares)), SITE_PEOPLE)
    ill = (np.tile(np.arange(SITE_PEOPLE), len(shares)) < SITE_PEOPLE * np.array(shares)[sites]).astype(int)
    volumes = people.filter(regex="^(left|right)_")
    logs = np.log(volumes.to_numpy())
    tested = volumes.columns.get_loc("left_hippocampus")
    logs[:, tested] += effect * ill
    with contextlib.redirect_stdout(io.StringIO()):
        table = pd.DataFrame({"site": sites, "ill": ill})
        harmonised = neuroCombat(logs.T, table, "site", categorical_cols=["ill"])["data"].T
    fits = [sm.OLS(values[:, tested], sm.add_constant(ill)).fit() for values in (logs, harmonised)]
    variables = Variables(factor("group", ill), (factor("site", sites),), site="site")
    resamples = Resamples.draw(len(ill), 199, rng)
    ours, _ = volume_test(variables, np.exp(logs[:, tested]), np.arange(len(ill)), resamples, within=False)
    return [*(fit.pvalues[1] for fit in fits), ours.p, *(fit.params[1] for fit in fits), np.log1p(ours.percent / 100)]


def sites(shared: Path, _: Path) -> None:
    """Real healthy adults of four real sites, of whom chance makes some patients."""
    rows = pd.read_csv(shared / "data/scans/volumes.csv").query("visit == 1 and 18 <= age <= 45")
    rows = rows.dropna(subset=rows.filter(regex="^(left|right)_").columns)
    rows = rows.groupby("site").filter(lambda site: len(site) >= SITE_PEOPLE)
    table = []
    for name, shares in SHARES.items():
        for effect in (0, PLANTED):
            figures = np.array([_sited_study(rows, shares, effect, seed) for seed in range(STUDIES)])
            rejected = (figures[:, :3] <= LEVEL + 1e-9).mean(0)
            errors = 100 * np.sqrt(((figures[:, 3:] - effect) ** 2).mean(0))
            agreement = np.corrcoef(figures[:, 4], figures[:, 5])[0, 1]
            table.append([name, f"{effect:.0%}", *rejected.tolist(), *errors.tolist(), float(agreement)])
    ways = ("no site", "ComBat", "ours")
    headings = [f"{figure}: {way}" for figure in ("rejected", "error (%)") for way in ways]
    print_table(f"Of {rows['site'].nunique()} sites", ["", "effect", *headings, "ComBat's and ours"], table)


def _followed_split(structures: list[Observed], seed: int) -> bool:
    """Three visits at three sites, which differ in level, rate and spread, and have unequal shares of the groups."""
    rng = np.random.default_rng(seed)
    count = len(structures[0].people)
    site = rng.permutation(count) % 3
    ranks = np.argsort(np.argsort(site + rng.normal(0, 1.2, count)))
    who = np.repeat(np.arange(count), 3)
    years = np.tile([0.0, 1.0, 2.0], count) + rng.uniform(0, 0.3, len(who))
    covariates = Variable("year", years, ()), factor("site", site[who])
    group = factor("group", (ranks >= count // 2).astype(int)[who])
    variables = Variables(group, covariates, factor("who", who), by=("year",), site="site")
    variables = replace(variables, rate_covariates=rate_covariates(variables, {}))
    # Rates, noise and sites' offsets are real people's departures from the mean, scaled down.
    rates, noises, offsets, drifts = (rng.integers(count, size=size) for size in (count, len(who), 3, 3))
    spread = np.array([1, 1.5, 2.5])[site[who], None]

    def visits(values: np.ndarray) -> np.ndarray:
        centred = values - values.mean(0)
        slopes = 0.1 * (spread * centred[rates][who] + centred[drifts][site[who]])
        return values[who] + centred[offsets][site[who]] + years[:, None] * slopes + 0.1 * spread * centred[noises]

    followed = [
        Observed(variables, who, visits(one.values), one.mean, np.exp(visits(np.log(one.volumes)[:, None])[:, 0]))
        for one in structures
    ]
    found = find_effects(followed, Resamples.draw(count, 199, rng), Progress(threads=1), within=True)
    return min(structure.least_p for structure in found) <= LEVEL + 1e-9


def _followed_share(structures: list[Observed], seeds: range) -> float:
    return float(np.mean([_followed_split(structures, seed) for seed in seeds]))


def splits(shared: Path, _: Path) -> None:
    files, scheme = hoa(shared)
    brains = study_cohort(pd.DataFrame({"id": range(24), "file": files[:24]}), structures="all", scheme=scheme)
    structures = [
        Observed(Variables(), np.arange(24), structure.measured(), structure.space.mean, structure.volumes)
        for structure in brains.structures
    ]
    shares = in_processes(_followed_share, [(structures, range(half, SPLITS, 2)) for half in (0, 1)])
    print(f"{np.mean(shares):.1%} of {SPLITS} chance splits with sites and visits have a finding.")


def _oasis_people(shared: Path) -> pd.DataFrame:
    return pd.read_csv(shared / "data/scans/oasis/subjects.csv").query("rescan_of.isna()")


def _bids(shared: Path, folder: Path, count: int) -> Path:
    """OASIS's people. Beyond those they come again, on a grid that is stretched a little, so that no cache serves."""
    people = _oasis_people(shared)
    rng = np.random.default_rng(0)
    rows = []
    for number in range(count):
        person = people.iloc[number % len(people)]
        image = nib.load(shared / f"data/scans/oasis/{person['id']}.nii.gz")
        stretch = np.diag([*rng.uniform(0.96, 1.04, 3), 1]) if number >= len(people) else np.eye(4)
        (anat := folder / f"sub-{number:03}/anat").mkdir(parents=True)
        nib.save(nib.Nifti1Image(image.dataobj, stretch @ image.affine), anat / f"sub-{number:03}_T1w.nii.gz")
        rows.append({"participant_id": f"sub-{number:03}", "age": person["age"], "sex": person["sex"]})
    pd.DataFrame(rows).to_csv(folder / "participants.tsv", sep="\t", index=False)
    return folder


def scale(shared: Path, scratch: Path) -> None:
    def run(count: int) -> tuple[float, float]:
        os.environ["XDG_CACHE_HOME"] = str(scratch / f"cache{count}")
        folder = _bids(shared, scratch / f"bids{count}", count)
        return measured(*HOMOLOG, "cohort", folder, "--predictor", "age", "--export", scratch / f"export{count}")

    compared("6 to 60 raw scans", run(6), run(60))


def dask(shared: Path, scratch: Path) -> None:
    from distributed import LocalCluster

    folder = _bids(shared, scratch / "bids", 8)
    question = {"structures": "hippocampus", "predictor": "age"}
    os.environ["XDG_CACHE_HOME"] = str(scratch / "here")
    here = study_cohort(folder, **question)
    os.environ["XDG_CACHE_HOME"] = str(scratch / "there")
    with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster:
        victim = next(iter(cluster.workers.values())).pid

        def kill_at_work() -> None:
            while len(list((scratch / "there").rglob("*.npz"))) < 2:
                time.sleep(0.2)
            os.kill(victim, signal.SIGKILL)
            print("A worker was killed while the scans were being labelled.")

        threading.Thread(target=kill_at_work, daemon=True).start()
        there = study_cohort(folder, scheduler=cluster.scheduler_address, **question)
    pairs = list(zip(here.structures, there.structures, strict=True))
    gap = max(np.abs(one.points - other.points).max() for one, other in pairs)
    print(f"{len(there.ids)} people. Matches differ by at most {gap:.1e} mm; p: {[(a.p, b.p) for a, b in pairs]}.")


def age(shared: Path, scratch: Path) -> None:
    """The same people from their raw scans and from their manual labels, adjusted for sex and head size."""
    people = _oasis_people(shared)
    question = {"predictor": "age", "covariates": ["sex", "head_size"]}
    raw = study_cohort(_bids(shared, scratch, len(people)), **question)
    labels = [oasis(shared, name) for name in people["id"]]
    manual = study_cohort(people.assign(file=labels), structures="all", **question)
    rows = []
    for ours, theirs in zip(raw.structures, manual.structures, strict=True):
        effects = [structure.finding.volume for structure in (ours, theirs)]
        rows.append([ours.name.text, *(float(effect.percent) for effect in effects), ours.p, theirs.p])
    print_table(f"{len(people)} people", ["", "% a year: scans", "manual", "corrected p: scans", "manual"], rows)
    print(f"The effects correlate at {np.corrcoef([row[1:3] for row in rows], rowvar=False)[0, 1]:.2f}.")


if __name__ == "__main__":
    run_parts(__doc__, sites, splits, scale, dask, age)
