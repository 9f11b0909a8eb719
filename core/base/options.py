"""An option is defined once, as a field. The window, the command line and Python all take it from there."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Collection, Mapping
from dataclasses import MISSING, dataclass, field, fields, replace
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from homolog.core.base.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Option:
    """`title` is its label in the window. `choices` maps each allowed value to its title, and may be a registry."""

    title: str
    help: str
    limits: tuple[float, float] | None = None
    choices: Mapping[str, Any] | None = None
    name: str = ""
    default: Any = None
    kinds: tuple[Any, ...] = ()


def option(default: Any, title: str, help_text: str, **constraints: Any) -> Any:
    return field(default=default, metadata={"option": Option(title, help_text, **constraints)})


def options_of(settings: type) -> dict[str, Option]:
    """Each with its name, its default and the `kinds` of value that its annotation allows."""
    hints = get_type_hints(settings)
    options = {}
    for member in fields(settings):
        hint = hints[member.name]
        kinds = get_args(hint) if get_origin(hint) is UnionType else (hint,)
        default = None if member.default is MISSING else member.default
        options[member.name] = replace(member.metadata["option"], name=member.name, default=default, kinds=kinds)
    return options


@dataclass(frozen=True, kw_only=True)
class Options:
    """The base of all settings, which checks each value against its field."""

    def __post_init__(self) -> None:
        for name, spec in options_of(type(self)).items():
            object.__setattr__(self, name, _checked(spec, getattr(self, name)))


@dataclass(frozen=True, kw_only=True)
class Seeded(Options):
    seed: int = option(0, "Seed", "The same seed gives the same result.", limits=(0, 2**31 - 1))


def _checked(spec: Option, given: Any) -> Any:
    value = next((value for kind in spec.kinds if (value := _as_kind(given, kind)) is not MISSING), MISSING)
    if value is MISSING:
        wanted = [_KIND_NAMES.get(get_origin(kind) or kind, f"a {kind.__name__}") for kind in spec.kinds]
        cause = f"{textwrap.shorten(repr(given), 40)} is of the wrong kind"
        raise InputError(spec.name, cause, f"Give {' or '.join(dict.fromkeys(wanted))}")
    if value is not None and spec.limits and not spec.limits[0] <= value <= spec.limits[1]:
        raise InputError(spec.name, f"{value} is out of range", "Choose from {:,} to {:,}".format(*spec.limits))
    if value is not None and spec.choices is not None and value not in spec.choices:
        raise InputError(spec.name, f'there is no "{value}"', f"Choose from {', '.join(spec.choices)}")
    return value


_KIND_NAMES = {
    NoneType: "None",
    bool: "True or False",
    int: "a whole number",
    float: "a number",
    str: "text",
    tuple: "a list",
}


def _as_kind(value: Any, kind: Any) -> Any:
    """The value as that kind, or MISSING. NumPy's numbers count as numbers, and one name as a list of one."""
    is_flag = type(value).__name__ == "bool"
    if get_origin(kind) is tuple:
        items = value if isinstance(value, Collection) and not isinstance(value, str) else [value]
        converted = tuple(_as_kind(item, get_args(kind)[0]) for item in items)
        return MISSING if MISSING in converted else converted
    if kind is bool:
        return bool(value) if is_flag else MISSING
    is_number = isinstance(value, Real) and not is_flag
    if kind is float:
        return float(value) if is_number else MISSING
    if kind is int:
        return int(value) if is_number and value % 1 == 0 else MISSING
    # Ids and groups are often numbers in a data frame.
    if kind is str and (is_flag or isinstance(value, Integral)):
        return str(value)
    return value if isinstance(value, kind) else MISSING


def documenting(settings: type) -> Callable[[Function], Function]:
    """Puts the help of those options that a function has as keywords where its docstring says {options}."""

    def document(function: Function) -> Function:
        text = function.__doc__ or ""
        entries = [
            f"{name} : {function.__annotations__[name]}\n        {spec.help}"
            for name, spec in options_of(settings).items()
            if name in function.__annotations__ and f"\n    {name} : " not in text
        ]
        function.__doc__ = text.replace("{options}", "\n    ".join(entries))
        return function

    return document
