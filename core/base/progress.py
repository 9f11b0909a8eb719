"""How long work reports on itself, uses the cores and is stopped."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar

from homolog.core.base.errors import Cancelled, InputError

Item = TypeVar("Item")
Value = TypeVar("Value")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Progress:
    """`report` gets the stage's name and the share of all the work done, from any thread. Set `stop` to cancel."""

    report: Callable[[str, float], object] = lambda stage, share: None
    stop: threading.Event = field(default_factory=threading.Event)
    threads: int = field(default_factory=usable_cores)

    @classmethod
    def of(cls, given: Reporter) -> Progress:
        if given is None or isinstance(given, Progress):
            return given or cls()
        if not callable(given):
            raise InputError("progress", "it cannot be called", "Give a function of the stage and the share done")
        return cls(given)

    def check(self) -> None:
        if self.stop.is_set():
            raise Cancelled

    def at(self, stage: str, share: float) -> None:
        self.check()
        self.report(stage, share)

    def between(self, start: float, end: float) -> Progress:
        """The progress of a step that takes the work from `start` to `end`."""
        return Progress(lambda stage, share: self.report(stage, start + share * (end - start)), self.stop, self.threads)

    def shares(self, count: int) -> list[Progress]:
        """Of so many equal steps."""
        return [self.between(step / count, (step + 1) / count) for step in range(count)]

    def before_start(self) -> Progress:
        """For a step that is often not needed, and so has no share of the work. Its stage tells how far it is."""
        return Progress(lambda stage, share: self.report(f"{stage} ({share:.0%})", 0), self.stop, self.threads)

    def inner(self) -> Progress:
        """For work that already runs beside other work: silent, and on one thread."""
        return Progress(stop=self.stop, threads=1)

    def map(self, work: Callable[[Item], Value], items: Iterable[Item], stage: str = "") -> list[Value]:
        """The results in order, computed in threads. With a `stage`, each one counts as progress."""
        items = list(items)
        results = []

        def checked(item: Item) -> Value:
            self.check()
            return work(item)

        if stage:
            self.at(stage, 0)
        pool = ThreadPoolExecutor(self.threads)
        try:
            for result in (pool.map if self.threads > 1 and len(items) > 1 else map)(checked, items):
                results.append(result)
                if stage:
                    self.report(stage, len(results) / len(items))
        finally:
            pool.shutdown(cancel_futures=True)
        return results

    def together(self, *jobs: Callable[[], Any]) -> list[Any]:
        """The results of jobs that do not depend on each other. The first runs in this thread, so Ctrl+C ends it."""
        if self.threads == 1:
            return [job() for job in jobs]
        with ThreadPoolExecutor(self.threads) as pool:
            others = [pool.submit(job) for job in jobs[1:]]
            return [jobs[0](), *(future.result() for future in others)]


# What a caller of the API may give.
Reporter = Progress | Callable[[str, float], object] | None
