"""The command line's flags, made from the options that `core` defines."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import make_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast, get_origin

from cyclopts import Parameter

from homolog.app.cli.console import progress_bar
from homolog.core.analysis.change.repeatability import Repeatability
from homolog.core.analysis.matching.settings import DEFAULT_NOISE, Settings
from homolog.core.analysis.study.settings import Study
from homolog.core.base.errors import InputError
from homolog.core.base.options import options_of
from homolog.core.io.options import ReadOptions

# Where a flag is not simply the option's name.
NAMES = {"covariates": "--covariate", "values": "--value"}
NEGATIVES = {"keep_size": "--size-free"}


def flag(keyword: str) -> str:
    """For an option as a message names it: `label`, `mirror=True` or `mirror=False`."""
    name, _, value = keyword.partition("=")
    dashed = name.replace("_", "-")
    return NEGATIVES.get(name, f"--no-{dashed}") if value == "False" else NAMES.get(name, f"--{dashed}")


def each(option: str, values: Sequence[Any], count: int, things: str = "input") -> list[Any]:
    """An option is given once for all, or once for each in order. The word "none" skips one."""
    if len(values) not in (0, 1, count):
        raise InputError(f"--{option}", f"it is given {len(values)} times", f"Give it once, or once for each {things}")
    spread = list(values) if len(values) == count else [values[0] if values else None] * count
    return [None if str(value) == "none" else value for value in spread]


class Flags:
    """Each is None unless it was given."""

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}

    def by_file(self, files: Sequence[Path]) -> list[dict[str, Any]]:
        """For flags that are given once for all files, or once for each."""
        columns = {name: each(name, values, len(files)) for name, values in self.given().items()}
        return [
            {name: column[row] for name, column in columns.items() if column[row] is not None}
            for row in range(len(files))
        ]


def _flags(settings: type, group: str, *, per_file: bool = False) -> Any:
    fields = []
    for name, option in options_of(settings).items():
        kind: Any = next((kind for kind in (str, bool, int, float) if kind in option.kinds), str)
        if option.choices is not None:
            choices = (*option.choices, "none") if per_file else tuple(option.choices)
            kind = cast(Any, Literal)[choices]
        if per_file or get_origin(option.kinds[0]) is tuple:
            kind = list[kind]
        negative = flag(f"{name}=False") if kind is bool and option.default is not False else ()
        default = f" Default {option.default}." if type(option.default) in (str, int, float) else ""
        parameter = Parameter(name=flag(name), help=option.help + default, negative=negative, show_default=False)
        fields.append((name, Annotated[kind | None, parameter], None))
    flags = make_dataclass(f"{settings.__name__}Flags", fields, bases=(Flags,))
    # Cyclopts does not look into a class that seems to be the standard library's.
    flags.__module__ = __name__
    return Parameter(name="*", group=group)(flags)


if TYPE_CHECKING:
    Reading = Flags
    Modelling = Flags
    Studying = Flags
else:
    Reading = _flags(ReadOptions, "Reading (once for all inputs, or once for each)", per_file=True)
    Modelling = _flags(Settings, "Model")
    Studying = _flags(Study, "Study")


def readings_of(files: Sequence[Path], reading: Flags | None) -> list[dict[str, Any]]:
    from homolog.core.io.load import paired_by_name

    return paired_by_name(files, (reading or Reading()).by_file(files))


def load_files(files: Sequence[Path], reading: Flags | None) -> list[Any]:
    from homolog.core.labelling.load import load_all

    with progress_bar() as progress:
        return load_all(files, readings_of(files, reading), progress)


def settings_of(modelling: Flags | None) -> Settings:
    given = (modelling or Modelling()).given()
    given["repeatability"] = Repeatability.of(given.get("repeatability", DEFAULT_NOISE))
    return Settings(**given)
