"""Fits the curves of healthy volumes and the labeller's offset from them, and writes resources/atlas/norms.json.

    python packaging/atlas/fit_norms.py DATA

DATA holds `scans/volumes.csv` and `scans/heads`. Run it again after the labeller has been trained.
"""

from __future__ import annotations

import argparse
import json
from dataclasses import asdict, astuple
from pathlib import Path

import numpy as np
import pandas as pd
from mixed_model import Heads, fitted_curve

from homolog.core import label_scan, load_subject
from homolog.core.analysis.patient.labellings import LABELLER_HEAD_DOUBT
from homolog.core.anatomy.structure_names import EVERY_DEEP, KINDS, named_labels
from homolog.core.anatomy.visit import Visit
from homolog.core.atlas.curves import RECORD, SEXES, Curve, Offset, Person, ShippedNorms, ratio_key, volume_key

# FreeSurfer has flattened the white matter of the heads, which hides these from the labeller. So anything from none to
# all of their offset may be the images' fault.
FAINT = ("thalamus", "pallidum")
# The curves are of FreeSurfer's tables, which allow for partly filled voxels. This is the log of a count of voxels over
# that, in the aseg.stats of the four heads.
COUNTED = {
    "ventricle": -0.074,
    "thalamus": 0.036,
    "caudate": 0.009,
    "putamen": -0.018,
    "pallidum": 0.039,
    "hippocampus": 0.029,
    "amygdala": 0.021,
    "accumbens": -0.008,
}
COUNT_OFFSETS = {volume_key(name): COUNTED[name.kind] for name in EVERY_DEEP} | dict.fromkeys(
    map(ratio_key, KINDS), 0.0
)
ADULT_AGES = (20, 30, 40, 50, 60)


def healthy_people(data: Path) -> pd.DataFrame:
    return pd.read_csv(data / "scans/volumes.csv").query("visit == 1").reset_index(drop=True)


def log_measures(volumes: pd.DataFrame) -> dict[str, np.ndarray]:
    logs = {key: np.log(volumes[key].to_numpy()) for key in map(volume_key, EVERY_DEEP)}
    return logs | {ratio_key(kind): logs[f"left_{kind}"] - logs[f"right_{kind}"] for kind in KINDS}


def fitted_norms(people: pd.DataFrame) -> ShippedNorms:
    """For FreeSurfer's labels alone."""
    heads = Heads.of(people)
    measures = log_measures(people)
    return ShippedNorms(
        plain={key: fitted_curve(people, logs, None) for key, logs in measures.items()},
        with_head={key: fitted_curve(people, logs, heads) for key, logs in measures.items()},
        count_offsets=COUNT_OFFSETS,
        labeller_offsets={},
        network="",
        head_sd=heads.sd,
        head_site_sd=heads.site_sd,
        people=len(people),
        sites=people["site"].nunique(),
        version="",
    )


def volumes_of(visits: list[Visit]) -> pd.DataFrame:
    found = [named_labels(visit.labelling) for visit in visits]
    return pd.DataFrame([{volume_key(name): labels[0].millilitres for name, labels in one.items()} for one in found])


def site_offset(norms: ShippedNorms, key: str, logs: np.ndarray, heads: list[float]) -> Offset:
    """Of a few adults whose age and sex are not known."""
    laws = [
        [norms.law(key, Person(age, sex, head, LABELLER_HEAD_DOUBT)) for head in heads]
        for age in ADULT_AGES
        for sex in SEXES
    ]
    residuals = [np.mean(logs - [law.mean for law in of_heads]) for of_heads in laws]
    doubt = np.hypot(laws[0][0].spread / len(heads) ** 0.5, np.std(residuals))
    return norms.unknown_site(key).given(Offset(float(np.mean(residuals)), float(doubt)))


def labeller_offsets(ours: list[Visit], freesurfers: list[Visit], norms: ShippedNorms) -> dict[str, Offset]:
    """From FreeSurfer at an average site. At the heads' one site it has an offset of its own."""
    theirs = {key: logs - COUNT_OFFSETS[key] for key, logs in log_measures(volumes_of(freesurfers)).items()}
    offsets = {}
    for key, logs in log_measures(volumes_of(ours)).items():
        differences = logs - theirs[key]
        mean = float(differences.mean())
        of_heads = Offset(mean, float(differences.std(ddof=1) / np.sqrt(len(differences))))
        offsets[key] = of_heads.plus(site_offset(norms, key, theirs[key], [visit.intracranial for visit in ours]))
        if any(kind in key for kind in FAINT):
            offsets[key] = offsets[key].plus(Offset(-mean / 2, abs(mean) / np.sqrt(12)))
    return offsets


def rounded(curves: dict[str, Curve]) -> dict[str, object]:
    return {
        key: {name: np.round(values, 4).tolist() for name, values in asdict(curve).items()}
        for key, curve in curves.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    norms = fitted_norms(healthy_people(data))
    ours = [label_scan(file) for file in sorted(data.glob("scans/heads/*_T1.mgz"))]
    freesurfers = [load_subject([file]).visits[0] for file in sorted(data.glob("scans/heads/*_aseg.mgz"))]
    offsets = labeller_offsets(ours, freesurfers, norms)
    record = {
        "people": norms.people,
        "sites": norms.sites,
        "head_sd": round(norms.head_sd, 4),
        "head_site_sd": round(norms.head_site_sd, 4),
        "network": ours[0].network,
        "count_offsets": norms.count_offsets,
        "labeller_offsets": {key: np.round(astuple(offset), 4).tolist() for key, offset in offsets.items()},
        "plain": rounded(norms.plain),
        "with_head": rounded(norms.with_head),
    }
    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(value)}" for name, value in record.items())
    (Path(__file__).parents[2] / "resources" / RECORD).write_text(f"{{\n{lines}\n}}\n")


if __name__ == "__main__":
    main()
