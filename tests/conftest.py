import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import settings
from shapes import bean, bent, named, turned

from homolog.core import match

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=25)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def pair():
    """A shape and its deformed, turned copy. Vertex i of one is vertex i of the other."""
    return match(named(bean(), turned(bent(bean()), 1)), chains=2, samples=10)


@pytest.fixture(scope="session")
def trio():
    """Three shapes with the same broad form and bumps of their own."""
    return match(named(bean(1, 3), bent(bean(2, 3)), turned(bean(3, 3), 2)), chains=2, samples=5)
