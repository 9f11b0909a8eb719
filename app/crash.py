"""The log of errors that the program did not expect."""

from __future__ import annotations

import platform
import traceback
from datetime import datetime
from importlib.metadata import version

from homolog.core.base.errors import InputError
from homolog.core.io.atomic import cache_folder, write_file


def logged(error: BaseException) -> str:
    """What to tell the user. Only they can read the log, since an error's text may name their files."""
    path = cache_folder() / "logs" / f"{datetime.now():%Y-%m-%d-%H%M%S}.log"
    system = f"Homolog {version('homolog')}, Python {platform.python_version()}, {platform.platform()}"
    details = f"{system}\n\n{''.join(traceback.format_exception(error))}"
    try:
        write_file(path, details.encode(errors="replace"), private=True)
    except InputError:
        return f"This error was not expected, and no log could be written.\n\n{details}"
    return f"This error was not expected: {error!r}. The details are in {path}."
