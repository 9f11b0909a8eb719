"""The errors that users see. The window and the command line print the same words."""


class InputError(Exception):
    """Something the user gave cannot be used. The message names it, the cause and the remedy."""

    def __init__(self, subject: object, cause: str, remedy: str) -> None:
        super().__init__(str(subject), cause, remedy)
        self.subject = str(subject)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.subject}: {self.cause}. {self.remedy}."


class Question(InputError):
    """The input is ambiguous. `option` names the setting that settles it, which the window asks for."""

    def __init__(self, subject: object, cause: str, remedy: str, option: str) -> None:
        super().__init__(subject, cause, remedy)
        self.args = (*self.args, option)
        self.option = option


class Cancelled(Exception):
    """The user stopped the work before it had anything to give."""


def listed(names: list[str], most: int = 10) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)
