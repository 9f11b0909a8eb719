"""The errors that users see. The window and the command line print the same words."""

import re
from collections.abc import Callable
from numbers import Integral
from os import PathLike
from pathlib import Path


class InputError(Exception):
    """Something the user gave cannot be used. The message names it, the cause and the remedy.

    A remedy names an option as Python does, in backticks, which the command line turns into its own flag.
    """

    def __init__(self, subject: object, cause: str, remedy: str) -> None:
        super().__init__(str(subject), cause, remedy)
        self.subject = str(subject)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return self.worded(lambda keyword: f"`{keyword}`")

    def worded(self, name_option: Callable[[str], str]) -> str:
        remedy = re.sub(r"`([a-z_]+(?:=True|=False)?)`", lambda keyword: name_option(keyword[1]), self.remedy)
        return f"{self.subject}: {self.cause}. {remedy}."


class Question(InputError):
    """The input is ambiguous. `option` names the setting that settles it, which the window asks for."""

    def __init__(self, subject: object, cause: str, remedy: str, option: str) -> None:
        super().__init__(subject, cause, remedy)
        self.args = (*self.args, option)
        self.option = option


class Cancelled(Exception):
    """The user stopped the work before it had anything to give."""


def listed(names: list[str], most: int = 10) -> str:
    shown = ", ".join(names[:most])
    return f"{shown} and {len(names) - most} more" if len(names) > most else shown


def expect(name: str, value: object, *kinds: type) -> None:
    """For an argument of the API."""
    if not isinstance(value, kinds):
        wanted = " or ".join(kind.__name__ for kind in kinds)
        raise InputError(name, f"it is of the type {type(value).__name__}", f"Give one of the type {wanted}")


def as_path(name: str, value: str | Path) -> Path:
    """For an argument of the API."""
    expect(name, value, str, PathLike)
    return Path(value)


def expect_index(name: str, index: object, count: int) -> None:
    """For an argument of the API, which may count from the end."""
    if not isinstance(index, Integral) or not -count <= int(index) < count:
        raise InputError(name, f"there is no number {index!r}", f"Choose from 0 to {count - 1}")


def refusal(subject: object, problems: list[str]) -> InputError:
    lines = "".join(f"\n  - {problem}" for problem in problems)
    return InputError(subject, f"the work cannot start:{lines}", "Mend these and run again")


def refuse(subject: object, problems: list[str]) -> None:
    if problems:
        raise refusal(subject, problems)
