"""A structure's volume against its twin's, where no norms judge that."""

from __future__ import annotations

import numpy as np

from homolog.core.analysis.change.repeatability import Repeatability
from homolog.core.analysis.change.volumes import LEVEL
from homolog.core.analysis.measuring.result import Asymmetry
from homolog.core.anatomy.structure_names import KINDS, StructureName

# Healthy sides differ by more than noise, so an asymmetry is marked only from this shortfall on.
MARKED_SHORTFALL = 0.25


def asymmetry(name: StructureName, volume: float, twin: float, noise: Repeatability) -> Asymmetry:
    index = float(200 * (volume - twin) / (volume + twin))
    index = index if name.side == "left" else -index
    percent = float(100 * (volume / twin - 1))
    # Healthy ventricles often differ twofold.
    if name.kind == "ventricle":
        return Asymmetry(index, percent, marked=False)
    least_shortfall = 100 * max(MARKED_SHORTFALL, float(-np.expm1(-noise.volume_reach(LEVEL / len(KINDS)))))
    return Asymmetry(index, percent, percent < -least_shortfall, least_shortfall)
