import numpy as np
import pytest
from golden import CASES, FILE, arithmetic, outputs

# The mean differences that are allowed on any machine: several times those seen with other processors' code.
# Rounding changes the rest too much: the regions' chains are chaotic, and so is the choice of a template's vertices.
SMOOTH = {"last/match": 0.01, "last/match_radius": 0.005, "last/match_probability": 0.005, "last/change": 0.005}
TOLERANCES = {
    "pair": SMOOTH,
    "visits": SMOOTH,
    "bent_pair": {"last/match": 0.1, "last/match_radius": 0.1, "last/change": 0.1},
    "cohort": {"cohort/match": 0.1, "cohort/effect": 0.04, "cohort/tests": 0.01},
    "patient": {
        "structures/change_percent": 1e-3,
        "structures/change_percent_low": 1e-3,
        "structures/asymmetry_index": 1e-3,
        "structures/centile": 1e-3,
        "left hippocampus/change": 0.005,
    },
    "whole_brains": {"structures/mean_volume_ml": 1e-4, "structures/volume_percent": 1e-3, "structures/volume_t": 1e-3},
}


@pytest.fixture(scope="module", params=CASES)
def case(request):
    return request.param


@pytest.fixture(scope="module")
def found(case):
    return outputs(case)


@pytest.fixture(scope="module")
def frozen():
    with np.load(FILE) as arrays:
        return dict(arrays)


@pytest.fixture
def expected(case, frozen):
    return {name.removeprefix(f"{case}/"): values for name, values in frozen.items() if name.startswith(f"{case}/")}


def test_the_golden_outputs_are_all_there_and_close(case, found, expected):
    assert found.keys() == expected.keys()
    assert found["verdict"] == expected["verdict"]
    for name, tolerance in TOLERANCES[case].items():
        assert np.array_equal(np.isnan(found[name]), np.isnan(expected[name])), name
        assert np.nanmean(np.abs(found[name] - expected[name])) < tolerance, name


def test_the_golden_outputs_are_unchanged_on_the_machine_that_froze_them(found, expected, frozen):
    """The machine decides whether this applies, and never the outputs."""
    if frozen["arithmetic"] != arithmetic():
        pytest.skip("this machine rounds otherwise than the one that froze them")
    for name, values in expected.items():
        if values.dtype.kind == "f":
            # A kernel that was just compiled may differ in its last bit from one that comes from the cache.
            np.testing.assert_allclose(found[name], values, rtol=1e-9, atol=1e-9, err_msg=name)
        else:
            np.testing.assert_array_equal(found[name], values, err_msg=name)
