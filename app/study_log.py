"""The log of why a study dropped its subjects."""

from __future__ import annotations

import io
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime

from homolog.core.base.errors import InputError
from homolog.core.io.atomic import cache_folder, write_file


@contextmanager
def study_log() -> Iterator[None]:
    """It is written if any subject was dropped. Only the user can read it, since it names their files."""
    log = logging.getLogger("homolog.study")
    text = io.StringIO()
    handler = logging.StreamHandler(text)
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        if text.getvalue():
            path = cache_folder() / "logs" / f"{datetime.now():%Y-%m-%d-%H%M%S}-study.log"
            # The result gives each reason in short, and must not be lost for want of a log.
            with suppress(InputError):
                write_file(path, text.getvalue().encode(errors="replace"), private=True)
