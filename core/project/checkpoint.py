"""Long runs saved as they go, so that a crash costs little."""

from __future__ import annotations

import time
from collections.abc import Iterator
from itertools import chain, count
from pathlib import Path

from homolog.core.analysis.matching.result import Match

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


def checkpoint_path(project: Path, resumed: Path | None = None) -> Path:
    """A free name beside the project, since one that is taken holds another run. The `resumed` run keeps its own."""
    endings = chain(["unfinished"], (f"unfinished-{number}" for number in count(2)))
    paths = (project.with_name(f"{project.stem}.{ending}.homolog") for ending in endings)
    return next(path for path in paths if not path.exists() or (resumed is not None and path.samefile(resumed)))
