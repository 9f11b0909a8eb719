"""Memory for what is slow to work out and often asked for."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

Value = TypeVar("Value")


def per_object(work: Callable[[Any], Value]) -> Callable[[Any], Value]:
    """Remembered for as long as its argument lives, for what every repaint asks again."""
    known: WeakKeyDictionary[Any, Value] = WeakKeyDictionary()

    @wraps(work)
    def remembered(subject: Any) -> Value:
        if subject not in known:
            known[subject] = work(subject)
        return known[subject]

    return remembered


class Latest:
    """The last value that was worked out, kept until it is asked for with another key."""

    def __init__(self) -> None:
        self._key: object = self
        self._value: Any = None

    def of(self, key: object, work: Callable[[], Any]) -> Any:
        if key != self._key:
            self._value = work()
            self._key = key
        return self._value
