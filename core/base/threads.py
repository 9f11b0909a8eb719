"""One BLAS thread for each of Homolog's own, so that no result depends on the number of cores."""

from __future__ import annotations

from contextlib import AbstractContextManager
from functools import cache
from importlib import import_module

from threadpoolctl import ThreadpoolController


@cache
def _libraries() -> ThreadpoolController:
    """Finding them takes longer than a sweep of the sampler. NumPy and SciPy each bring one."""
    import_module("scipy.linalg")
    return ThreadpoolController()


def one_blas_thread() -> AbstractContextManager[object]:
    return _libraries().limit(limits=1, user_api="blas")
