"""The named frames in which files store their coordinates."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from homolog.core.geometry.transform import Similarity

Space = Literal["RAS", "LPS"]
Units = Literal["mm", "cm", "m", "um"]
MILLIMETRES_PER: dict[Units, float] = {"mm": 1.0, "cm": 10.0, "m": 1000.0, "um": 0.001}
# Its own inverse.
LPS_TO_RAS = Similarity(np.diag([-1.0, -1.0, 1.0]))
# FreeSurfer's surfaces take every volume's three axes to point left, down and forward.
TKRAS_AXES = np.array([[-1.0, 0.0, 0.0], [0.0, 0.0, -1.0], [0.0, 1.0, 0.0]])


@dataclass(frozen=True, eq=False)
class Frame:
    """A tool's own coordinates, in which a mesh is stored, and the way from them to the scanner's."""

    name: Literal["tkRAS", "FSL"]
    to_ras: Similarity
