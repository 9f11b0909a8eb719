"""Results kept by the content that they rest on, so that an edit to one structure runs only that one again."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

Outcome = TypeVar("Outcome")
# Enough for the shapes and maps of the most visits that a patient may have.
MOST_KEPT = 1000


class Reuse:
    """In memory alone. A key is a structure's content, or holds the very shapes that were kept under theirs."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, Any] = {}
        self._lock = threading.Lock()

    def get(self, key: Hashable, compute: Callable[[], Outcome]) -> Outcome:
        with self._lock:
            if key in self._kept:
                # The latest to be used goes last, and so is dropped last.
                self._kept[key] = self._kept.pop(key)
                return self._kept[key]
        outcome = compute()
        with self._lock:
            self._kept[key] = outcome
            if len(self._kept) > MOST_KEPT:
                del self._kept[next(iter(self._kept))]
        return outcome
