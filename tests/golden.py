"""Four results through the public API. `python tests/golden.py` freezes them, after an intended change."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from shapes import DENT, bean, bent, dented, named, posed, puppet, turned, write_study

from homolog.core import match, study_cohort

FILE = Path(__file__).parent / "samples/golden.npz"
QUICK = {"chains": 2, "samples": 3}
# Enough of each array to notice any change.
KEPT_ROWS = 200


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


CASES = {case.__name__: case for case in (pair, visits, bent_pair, cohort)}


def outputs(result):
    if hasattr(result, "finding"):
        finding = result.finding
        arrays = {"match": result.points[3], "effect": finding.effect, "p_corrected": finding.p_corrected}
        arrays |= {"scores": result.scores[:, 0], "tests": np.array([finding.p_value, finding.size_p])}
    else:
        arrays = dict(result.arrays(len(result.views) - 1))
    thinned = {name: values[:: max(len(values) // KEPT_ROWS, 1)] for name, values in arrays.items()}
    return thinned | {"verdict": np.array(result.verdict.level)}


if __name__ == "__main__":
    frozen = {f"{case}/{name}": values for case, make in CASES.items() for name, values in outputs(make()).items()}
    np.savez_compressed(FILE, **frozen)
