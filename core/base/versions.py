"""Homolog's version."""

from __future__ import annotations

from importlib.metadata import version

VERSION = version("homolog")
__version__ = VERSION
