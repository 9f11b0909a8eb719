"""How every Numba kernel is compiled, and whether that is going on, which makes a first run slow."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numba import njit
from numba.core import event


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Numba's `njit` without the interpreter's lock, and cached if any cache folder can be written."""

    def compiled(function: Callable[..., Any]) -> Any:
        try:
            return njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:
            return njit(nogil=True, **options)(function)

    return compiled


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
