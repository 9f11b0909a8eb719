"""Readings, kept by the content of their scans. Like a reading, an entry holds no face, and no name or path."""

from __future__ import annotations

import hashlib
import json
import threading
from dataclasses import astuple

import numpy as np

from homolog.core.anatomy.reading import Reading
from homolog.core.base.digests import digest_of_code
from homolog.core.base.errors import InputError
from homolog.core.base.progress import Progress
from homolog.core.base.verdict import Check
from homolog.core.geometry.volume import Volume
from homolog.core.io.atomic import cache_folder
from homolog.core.io.cache import Arrays, Cache
from homolog.core.labelling import labeller

MOST_BYTES = 2 * 1024**3
# Each scan that is being labelled takes much memory, and a study reads with a thread for every core.
_AT_ONCE = threading.BoundedSemaphore(4)


def cached_reading(scan: Volume, progress: Progress) -> Reading:
    """It comes through its stored form the first time too, so that no result depends on what the cache held."""
    readings = Cache(cache_folder() / "readings", MOST_BYTES)
    key = hashlib.sha256(
        f"{scan.digest} {labeller.network_version()} {digest_of_code('labelling')}".encode()
    ).hexdigest()
    if (arrays := readings.get(key)) is None:
        with _AT_ONCE:
            progress.at("Labelling the scan", 0)
            try:
                arrays = _as_arrays(labeller.read_scan(scan, progress))
            except InputError as error:
                # A refusal takes longer than a reading, as the brain is searched for in every direction.
                arrays = {"refusal": np.array([error.cause, error.remedy])}
        readings.put(key, arrays)
    if "refusal" in arrays:
        raise InputError(scan.name, *arrays["refusal"].tolist())
    return _from_arrays(arrays, scan)


def _as_arrays(reading: Reading) -> Arrays:
    figures = {
        "labels": list(map(int, reading.maps)),
        "disagreement": [(int(label), millimetres) for label, millimetres in reading.disagreement.items()],
        "head_millilitres": reading.head_millilitres,
        "checks": list(map(astuple, reading.checks)),
        "network": reading.network,
    }
    arrays = {"figures": np.array(json.dumps(figures, default=float)), "to_upright": reading.to_upright}
    volumes = {f"map_{label}": volume for label, volume in reading.maps.items()}
    for name, volume in (
        volumes | {"intracranial": reading.intracranial, "crop": reading.crop, "cranium": reading.cranium}
    ).items():
        arrays[name] = volume.voxels
        arrays[f"{name}_affine"] = volume.affine
    return arrays


def _from_arrays(arrays: Arrays, scan: Volume) -> Reading:
    def volume(name: str) -> Volume:
        return Volume(arrays[name], arrays[f"{name}_affine"], scan.oriented, world=scan.world)

    figures = json.loads(arrays["figures"].item())
    return Reading(
        maps={label: volume(f"map_{label}") for label in figures["labels"]},
        disagreement=dict(figures["disagreement"]),
        intracranial=volume("intracranial"),
        head_millilitres=figures["head_millilitres"],
        crop=volume("crop"),
        cranium=volume("cranium"),
        to_upright=arrays["to_upright"],
        checks=tuple(Check(code, value, tuple(limits), reason) for code, value, limits, reason in figures["checks"]),
        network=figures["network"],
    )
