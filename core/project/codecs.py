"""The parts that a schema is made of. Each takes a value to a tree and back."""

from __future__ import annotations

import json
from collections.abc import Callable
from copy import copy
from dataclasses import MISSING, fields
from typing import Any, Self

import numpy as np
from scipy import sparse

from homolog.core.base.results import Deferred
from homolog.core.project.store import Dataset

# By the identity of a value or a tree: itself, to keep that identity taken, and what it became.
Memo = dict[int, tuple[Any, Any]]


class Codec:
    """As it stands, a number, a text or a flag."""

    attribute = ""

    def of(self, attribute: str) -> Self:
        """For a field of the code whose name is not the stored one."""
        named = copy(self)
        named.attribute = attribute
        return named

    def holds(self, value: Any) -> bool:
        """Whether it is the one for this value, among those of a `OneOf`."""
        return True

    def encode(self, value: Any, memo: Memo) -> Any:
        return value.item() if isinstance(value, np.generic) else value

    def decode(self, tree: Any, memo: Memo) -> Any:
        return tree


class Array(Codec):
    def __init__(self, units: str = "", frame: str = "") -> None:
        self.attributes = {name: text for name, text in (("units", units), ("frame", frame)) if text}

    def encode(self, value: Any, memo: Memo) -> Any:
        return Dataset(np.asarray(value), self.attributes)

    def decode(self, tree: Any, memo: Memo) -> Any:
        return tree.load() if isinstance(tree, Deferred) else tree


class Group(Codec):
    """A dataclass, with a codec for each stored name. A part that is absent is None, or the field's default."""

    def __init__(self, made_by: Any, /, **parts: Codec) -> None:
        self.made_by = made_by
        self.parts = parts

    def holds(self, value: Any) -> bool:
        return isinstance(value, self.made_by)

    def encode(self, value: Any, memo: Memo) -> Any:
        if id(value) not in memo:
            values = {name: getattr(value, part.attribute or name) for name, part in self.parts.items()}
            tree = {
                name: self.parts[name].encode(member, memo) for name, member in values.items() if member is not None
            }
            memo[id(value)] = value, tree
        return memo[id(value)][1]

    def decode(self, tree: Any, memo: Memo) -> Any:
        if id(tree) not in memo:
            required = (field for field in fields(self.made_by) if field.default is field.default_factory is MISSING)
            values: dict[str, Any] = {field.name: None for field in required}
            for name, part in self.parts.items():
                if tree.get(name) is not None:
                    values[part.attribute or name] = part.decode(tree[name], memo)
            memo[id(tree)] = tree, self.made_by(**values)
        return memo[id(tree)][1]


class Items(Codec):
    """A tuple, of which any item may be None."""

    def __init__(self, item: Codec) -> None:
        self.item = item

    def encode(self, value: Any, memo: Memo) -> Any:
        return [None if entry is None else self.item.encode(entry, memo) for entry in value]

    def decode(self, tree: Any, memo: Memo) -> Any:
        return tuple(None if entry is None else self.item.decode(entry, memo) for entry in tree)


class Keyed(Codec):
    """A dict, as a list of keys and values, since a user's name may be anything."""

    def __init__(self, item: Codec) -> None:
        self.item = item

    def encode(self, value: Any, memo: Memo) -> Any:
        return [{"key": key, "value": self.item.encode(entry, memo)} for key, entry in value.items()]

    def decode(self, tree: Any, memo: Memo) -> Any:
        keys = (tuple(entry["key"]) if isinstance(entry["key"], list) else entry["key"] for entry in tree)
        return {key: self.item.decode(entry["value"], memo) for key, entry in zip(keys, tree, strict=True)}


class OneOf(Codec):
    """One of several groups, told apart by the attribute `content`. Without it, it is the first."""

    def __init__(self, **groups: Codec) -> None:
        self.groups = groups

    def encode(self, value: Any, memo: Memo) -> Any:
        content = next(name for name, group in self.groups.items() if group.holds(value))
        tree = self.groups[content].encode(value, memo)
        tree["content"] = content
        return tree

    def decode(self, tree: Any, memo: Memo) -> Any:
        return self.groups[tree.get("content") or next(iter(self.groups))].decode(tree, memo)


class Wrapped(Codec):
    """A value that is stored in another form."""

    def __init__(self, inner: Codec, to_stored: Callable[[Any], Any], from_stored: Callable[[Any], Any]) -> None:
        self.inner = inner
        self.to_stored = to_stored
        self.from_stored = from_stored

    def encode(self, value: Any, memo: Memo) -> Any:
        return self.inner.encode(self.to_stored(value), memo)

    def decode(self, tree: Any, memo: Memo) -> Any:
        return self.from_stored(self.inner.decode(tree, memo))


class Json(Codec):
    """Many small values, as one JSON text and not thousands of groups."""

    def __init__(self, inner: Codec) -> None:
        self.inner = inner

    def encode(self, value: Any, memo: Memo) -> Any:
        return json.dumps(
            self.inner.encode(value, {}),
            default=lambda array: {"ndarray": array.tolist()} if array.ndim else array.item(),
        )

    def decode(self, tree: Any, memo: Memo) -> Any:
        # A migration gives the values themselves.
        if isinstance(tree, str):
            tree = json.loads(
                tree, object_hook=lambda record: np.array(record["ndarray"]) if "ndarray" in record else record
            )
        return self.inner.decode(tree, {})


class OnDemand(Codec):
    """Read when it is first used. It must be a field of a Result, without a default."""

    def __init__(self, inner: Codec) -> None:
        self.inner = inner

    def encode(self, value: Any, memo: Memo) -> Any:
        return self.inner.encode(value, memo)

    def decode(self, tree: Any, memo: Memo) -> Any:
        return Deferred(lambda: self.inner.decode(tree, {}))


class Sparse(Codec):
    """A matrix in compressed sparse rows."""

    def encode(self, value: Any, memo: Memo) -> Any:
        arrays = {"data": value.data, "indices": value.indices, "indptr": value.indptr}
        return {name: Dataset(array, {}) for name, array in arrays.items()} | {"columns": int(value.shape[1])}

    def decode(self, tree: Any, memo: Memo) -> Any:
        data, indices, indptr = (Array().decode(tree[name], memo) for name in ("data", "indices", "indptr"))
        matrix = sparse.csr_array((data, indices, indptr), shape=(len(indptr) - 1, tree["columns"]))
        matrix.check_format()
        return matrix
