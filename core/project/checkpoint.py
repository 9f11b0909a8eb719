"""Long runs saved as they go, so that a crash costs little."""

from __future__ import annotations

import time
from collections.abc import Iterator
from pathlib import Path

from homolog.core.matching.result import Match

INTERVAL = 20.0


def checkpointed(results: Iterator[Match], path: Path) -> Iterator[Match]:
    """Pass the results on, and now and then save one as a project that can be resumed."""
    saved = time.monotonic()
    for result in results:
        if time.monotonic() - saved >= INTERVAL and not result.finished:
            from homolog.core.project.file import save

            save(result, path, overwrite=True)
            saved = time.monotonic()
        yield result
