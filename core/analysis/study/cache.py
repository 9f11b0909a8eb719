"""The digests of the code that makes a study's matches, and of all that a worker must share with this machine."""

from __future__ import annotations

from homolog.core.atlas.shapes import shipped_atlas
from homolog.core.base.digests import digest_of_code
from homolog.core.labelling.labeller import network_version
from homolog.core.registration.calibration import RECORD


def code_digest() -> str:
    return digest_of_code("geometry", "atlas", "registration", "analysis.study") + RECORD


def installation_digest() -> str:
    return " ".join([digest_of_code(""), RECORD, network_version(), shipped_atlas().version])
