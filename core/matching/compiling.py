"""Whether Numba is compiling, which makes a first run slow and should be said."""

from __future__ import annotations

from numba.core import event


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
