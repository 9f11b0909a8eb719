"""What the user can say about how a file is read."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from homolog.core.anatomy.methods import METHODS
from homolog.core.base.options import Options, option


@dataclass(frozen=True, kw_only=True)
class ReadOptions(Options):
    label: int | str | tuple[int, ...] | tuple[str, ...] | None = option(
        None, "Label", 'The structure of a volume: a number, a name, several joined by +, or "all".'
    )
    layer: int | None = option(None, "Layer", "The layer of a Slicer segmentation, from 0.")
    scheme: str | Path | None = option(
        None,
        "Label names",
        'The numbering, if it is not recognised: "freesurfer", "neuromorphometrics" or a colour table.',
    )
    method: str | None = option(
        None,
        "Labelled by",
        "What made the labels, if their file does not say. It sets the noise of their volumes.",
        choices=METHODS,
    )
    space: str | None = option(
        None,
        "Space",
        "The coordinate system of a mesh that declares none: RAS or LPS.",
        choices={"RAS": "RAS", "LPS": "LPS (3D Slicer, ITK)"},
    )
    side: str | None = option(
        None, "Side", "The side of the body: left or right.", choices={"left": "Left", "right": "Right"}
    )
    units: str = option(
        "mm",
        "Units",
        "The unit of a mesh's coordinates: mm, cm, m or um.",
        choices={"mm": "mm", "cm": "cm", "m": "m", "um": "µm"},
    )
    image: str | Path | None = option(
        None, "Image", "The scan that labels were drawn on, which judges them. FSL FIRST and RTSTRUCT need it."
    )
