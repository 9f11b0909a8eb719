"""What the edits of a labelling have done to each structure, in sum."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from homolog.core.anatomy.labelling import Labelling


@dataclass(frozen=True)
class Correction:
    """The millilitres of the voxels that a label has gained and lost. What was painted and erased again is neither."""

    label: int
    added: float
    removed: float


def corrections_of(labelling: Labelling) -> list[Correction]:
    if not labelling.edits:
        return []
    edits = labelling.edits
    voxels = np.vstack([edit.voxels for edit in edits])
    places = np.ravel_multi_index(tuple(voxels.T), voxels.max(0, initial=0) + 1)
    first = np.unique(places, return_index=True)[1]
    last = np.unique(places[::-1], return_index=True)[1]
    before = np.concatenate([edit.before for edit in edits])[first]
    after = np.repeat([edit.label for edit in edits], [len(edit.voxels) for edit in edits])[::-1][last]
    losers = before[before != after]
    gainers = after[before != after]
    millilitres = labelling.volume.voxel_volume / 1000
    return [
        Correction(label, millilitres * int(np.sum(gainers == label)), millilitres * int(np.sum(losers == label)))
        for label in np.union1d(losers, gainers).tolist()
        if label != 0
    ]


def label_name(labelling: Labelling, label: int) -> str:
    """Also of a label that has no voxel."""
    return labelling.volume.names.get(label) or labelling.names.get(label) or f"label {label}"
