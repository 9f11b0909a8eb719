"""How every Numba kernel is compiled, and whether that is going on, which makes a first run slow."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import event
from numba.extending import register_jitable

# As `fastmath`, these let sums be vectorised. Infinities keep their meaning.
REORDERED = {"contract", "reassoc"}
Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Numba's `njit` without the interpreter's lock, and cached if any cache folder can be written.

    NumPy's functions are compiled along with a kernel that calls them, which takes longer than its own loops. So those
    that every match needs are given their arrays, and make none.
    """
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}

    def compiled(function: Callable[..., Any]) -> Any:
        try:
            return njit(cache=True, **options)(function)
        except RuntimeError:
            return njit(**options)(function)

    return compiled


def inner(**options: Any) -> Callable[[Function], Function]:
    """For a function that kernels call, and that makes no array. Counting references would cost more than its sums."""
    return cast(Any, register_jitable(forceinline=True, error_model="numpy", _nrt=False, **options))


class _Watcher(event.Listener):
    """Loading from the cache raises no such event. Once anything has been compiled, more will be."""

    seen = False

    def on_start(self, _: event.Event) -> None:
        self.seen = True

    def on_end(self, _: event.Event) -> None:
        pass


_watcher = _Watcher()
event.register("numba:compile", _watcher)


def stage_name(stage: str) -> str:
    return f"{stage} (compiling, on the first run only)" if _watcher.seen else stage


def finished_compiling() -> None:
    _watcher.seen = False
