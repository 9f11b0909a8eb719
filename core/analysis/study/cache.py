"""The digest of the code that makes a study's matches."""

from __future__ import annotations

import hashlib
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from homolog.core.registration.calibration import RECORD


@cache
def code_digest() -> str:
    """A cached match must not outlive the code that made it."""
    folders = (
        Path(str(files(f"homolog.core.{step}"))) for step in ("geometry", "atlas", "registration", "analysis.study")
    )
    sources = sorted(file.read_text("utf-8") for folder in folders for file in folder.rglob("*.py"))
    return hashlib.sha256("".join([*sources, RECORD, version("homolog")]).encode()).hexdigest()
