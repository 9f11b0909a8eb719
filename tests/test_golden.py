import numpy as np
import pytest
from golden import CASES, FILE, outputs

# The mean difference that another processor's rounding may cause. The regions' chains are chaotic, and have none.
TOLERANCES = {"match": 0.2, "match_radius": 0.2, "change": 0.05, "effect": 0.05, "p_corrected": 0.05, "tests": 0.05}


@pytest.mark.parametrize("case", CASES)
def test_the_golden_outputs_are_unchanged(case):
    found = outputs(CASES[case]())
    with np.load(FILE) as frozen:
        expected = {name: frozen[f"{case}/{name}"] for name in found}
    assert found["verdict"] == expected["verdict"]
    for name in found.keys() & TOLERANCES.keys():
        assert np.abs(found[name] - expected[name]).mean() < TOLERANCES[name], name
    # Where the matches agree to the last bit, the arithmetic is that of the machine that froze them.
    if np.array_equal(found["match"], expected["match"]):
        assert [name for name in found if not np.array_equal(found[name], expected[name])] == []
