"""The digest of some of Homolog's own code, so that nothing in a cache outlives the code that made it."""

from __future__ import annotations

import hashlib
from functools import cache
from importlib.resources import files
from pathlib import Path

from homolog.core.base.versions import VERSION


@cache
def digest_of_code(*packages: str) -> str:
    """`packages` are within core, which is itself the empty name."""
    folders = (Path(str(files("homolog.core")), *package.split(".")) for package in packages)
    sources = sorted(file.read_text("utf-8") for folder in folders for file in folder.rglob("*.py"))
    return hashlib.sha256("".join([*sources, VERSION]).encode()).hexdigest()
