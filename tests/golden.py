"""Six results through the public API. `python tests/golden.py` freezes them, after an intended change."""

import hashlib
import platform
import tempfile
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import brains
import numpy as np
import scipy
from llvmlite import binding
from released import brain_values, coarsen, cohort_values, patient_values, sample, thinned
from shapes import DENT, bean, bent, dented, named, posed, puppet, turned, write_study
from threadpoolctl import threadpool_limits

from homolog.core import examine_patient, match, open_project, study_cohort

FILE = Path(__file__).parent / "samples/golden.npz"
QUICK = {"chains": 2, "samples": 3}


def pair():
    return match(named(bean(0, 3), turned(bent(bean(0, 3)), 1)), **QUICK)


def visits():
    shapes = named(*(dented(bean(0, 3), DENT, depth, 6) for depth in (0, 1, 2.5)))
    return match([replace(shape, time=float(year)) for year, shape in enumerate(shapes)], **QUICK)


def bent_pair():
    rest = puppet()
    return match(named(rest, posed(rest, {"arm+": (0, 70, 0), "leg-": (60, 0, 0)})), **QUICK)


def cohort():
    surfaces = [turned(dented(bean(number, 3, 0.005), DENT, 2.0 * (number % 2), 6), number) for number in range(10)]
    with tempfile.TemporaryDirectory() as folder:
        table = write_study(Path(folder), surfaces, group=["control", "patient"] * 5)
        return study_cohort(table, group="group", clusters=2, permutations=199, cache=folder)


def patient():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        volumes = brains.relabelled(0), brains.relabelled(1, {40: 0.8})
        files = [coarsen(brains.written(folder / f"{number}.nii", volume)) for number, volume in enumerate(volumes)]
        norms = open_project(sample("norms"))
        return examine_patient(files, [60, 62], scheme=brains.scheme(folder), norms=norms, values={"age": 62})


def whole_brains():
    with tempfile.TemporaryDirectory() as folder:
        table = brains.study_table(Path(folder))
        for path in Path(folder).glob("s*.nii"):
            coarsen(path)
        options = {"structures": "hippocampus", "scheme": "sample", "permutations": 199}
        return study_cohort(table, group="group", cache=folder, **options)


def match_values(result):
    return thinned(result.arrays(len(result.views) - 1), "last")


CASES = {
    "pair": (pair, match_values),
    "visits": (visits, match_values),
    "bent_pair": (bent_pair, match_values),
    "cohort": (cohort, cohort_values),
    "patient": (patient, patient_values),
    "whole_brains": (whole_brains, brain_values),
}


def outputs(case):
    make, values_of = CASES[case]
    result = make()
    return values_of(result) | {"verdict": np.array(result.verdict.level)}


def arithmetic():
    """A digest of all that decides how this machine rounds, and of nothing in Homolog."""
    values = np.random.default_rng(0).normal(size=(200, 200))
    with threadpool_limits(1):
        sums = np.exp(values), np.linalg.eigh(values @ values.T)[1], scipy.linalg.solve(values, values.T)
    makers = [platform.system(), binding.get_host_cpu_name(), *map(version, ("numpy", "scipy", "numba", "vtk"))]
    return hashlib.sha256(str(makers).encode() + np.array(sums).tobytes()).hexdigest()


if __name__ == "__main__":
    frozen = {f"{case}/{name}": values for case in CASES for name, values in outputs(case).items()}
    np.savez_compressed(FILE, arithmetic=arithmetic(), **frozen)
