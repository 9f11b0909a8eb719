"""What every result has in common: it is read-only, can be pickled, prints briefly, and may load in parts."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np


class FrozenDict(dict[Any, Any]):
    """Unlike a mapping proxy, it can be pickled and written as JSON."""

    def _refuse(self, *_: object, **__: object) -> Any:
        raise TypeError("a result is read-only")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenDict, (dict(self),)


@dataclass(frozen=True)
class Deferred:
    """A value that is still in its file."""

    load: Callable[[], Any]


def frozen(value: Any) -> Any:
    """Read-only, without a copy and without locking the caller's own array. A frozen value stays the same object."""
    if isinstance(value, np.ndarray) and value.flags.writeable:
        value = value.view()
        value.flags.writeable = False
    elif type(value) is dict:
        value = FrozenDict({key: frozen(item) for key, item in value.items()})
    elif type(value) is tuple and any(isinstance(item, np.ndarray) or type(item) is dict for item in value):
        value = tuple(map(frozen, value))
    return value


class Result:
    """The base of frozen dataclasses that are declared with `repr=False`. A field without a default may be Deferred."""

    def __post_init__(self) -> None:
        values = vars(self)
        for name in _field_names(self):
            if isinstance(values[name], Deferred):
                values.setdefault("_deferred", {})[name] = values.pop(name)
            else:
                values[name] = frozen(values[name])

    # Hidden from mypy, which would take any attribute to exist.
    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if (deferred := vars(self).get("_deferred", {}).get(name)) is None:
                # For a property that failed, this raises its own error again.
                return object.__getattribute__(self, name)
            return vars(self).setdefault(name, frozen(deferred.load()))

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the caches, which hold search trees and weak references."""
        return _rebuilt, (type(self), {name: getattr(self, name) for name in _field_names(self)})

    def __repr__(self) -> str:
        parts = (f"{name}={_brief(vars(self).get(name, ...))}" for name in _field_names(self))
        return f"{type(self).__name__}({', '.join(parts)})"


def _rebuilt(kind: type, values: dict[str, Any]) -> Any:
    return kind(**values)


def _field_names(result: Any) -> list[str]:
    return [field.name for field in fields(result) if field.init]


def _brief(value: Any) -> str:
    if value is ...:
        return "..."
    if isinstance(value, np.ndarray):
        return f"array{value.shape}"
    if isinstance(value, tuple | list | dict):
        return f"<{len(value)} items>"
    if isinstance(value, float):
        return f"{value:.4g}"
    return repr(value) if value is None or isinstance(value, str | int) else f"<{type(value).__name__}>"
