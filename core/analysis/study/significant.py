"""The clusters of a map: its connected significant patches, each with a named place and a peak."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from nibabel.affines import apply_affine

from homolog.core.analysis.study.template_matches import BareSurface
from homolog.core.anatomy.layout import pieces_of
from homolog.core.anatomy.shape import Shape
from homolog.core.atlas.shapes import shipped_atlas
from homolog.core.stats.effects import LEVEL, EffectTest

# A region is named in a cluster's place if it holds this share of the cluster, and a structure if it is this covered.
NAMED_SHARE = 0.2
WHOLE_SHARE = 0.6
LEAST_SURVIVAL = 0.5
MNI_COLUMNS = ("mni_x", "mni_y", "mni_z")


@dataclass(frozen=True)
class SignificantCluster:
    """The `effect` at its `vertex` of greatest |t|, with that one vertex's 95% interval, and its least corrected p.

    `peak_place` is the region of that vertex. `x`, `y` and `z` are where it lies, averaged over the subjects' files.
    On the atlas it also has MNI152's coordinates, which are otherwise NaN. It is `fragile` if it survives too few of
    the matches' draws, or of the people left out in turn.
    """

    place: str
    area_mm2: float
    contrast: str
    effect: float
    low: float
    high: float
    t: float
    p_corrected: float
    peak_place: str
    vertex: int
    x: float
    y: float
    z: float
    mni_x: float
    mni_y: float
    mni_z: float
    survives_draws: float
    survives_leaving_out: float
    fragile: bool


def mni_places(template: BareSurface) -> np.ndarray:
    """(vertices, 3), or NaN unless it is from the atlas."""
    to_mni = shipped_atlas().to_mni if template.atlas else np.full((4, 4), np.nan)
    return apply_affine(to_mni, template.vertices)


def significant_clusters(
    finding: EffectTest, mean: Shape, template: BareSurface, contrasts: list[str], in_world: np.ndarray
) -> tuple[SignificantCluster, ...]:
    """The largest first. `in_world` (vertices, 3) is where each vertex lies in the subjects' files, on average."""
    significant = finding.p_corrected < LEVEL
    if not significant.any():
        return ()
    areas = mean.surface.vertex_areas
    pieces = pieces_of(mean.surface, significant * np.sign(finding.effect))
    layout = template.layout(mean)
    in_mni = mni_places(template)
    unknown = np.full(len(areas), np.nan)
    low, high, t = (finding.intervals.get(name, unknown) for name in ("low", "high", "t"))
    survivals = finding.survives_draws, finding.survives_leaving_out
    draws, leaving_out = (unknown if shares is None else shares for shares in survivals)
    found = []
    for piece in np.unique(pieces[significant]):
        inside = pieces == piece
        vertex = int(np.where(inside, finding.f, -1).argmax())
        shares = np.bincount(layout.regions, areas * inside) / (areas @ inside)
        largest = np.argsort(-shares)[: max(np.count_nonzero(shares >= NAMED_SHARE), 1)]
        place = "; ".join(filter(None, (layout.key.names[region] for region in largest)))
        if shares.max() < NAMED_SHARE and place:
            place += " and beyond"
        cluster = SignificantCluster(
            place="most of it" if areas @ inside > WHOLE_SHARE * areas.sum() else place,
            area_mm2=float(areas @ inside),
            contrast=contrasts[int(np.abs(finding.effects[:, vertex]).argmax())],
            effect=float(finding.effect[vertex]),
            low=float(low[vertex]),
            high=float(high[vertex]),
            t=float(t[vertex]),
            p_corrected=float(finding.p_corrected[inside].min()),
            peak_place=layout.key.names[layout.regions[vertex]],
            vertex=vertex,
            **dict(zip("xyz", in_world[vertex].tolist(), strict=True)),
            **dict(zip(MNI_COLUMNS, in_mni[vertex].tolist(), strict=True)),
            survives_draws=float(draws[vertex]),
            survives_leaving_out=float(leaving_out[vertex]),
            fragile=bool(draws[vertex] < LEAST_SURVIVAL or leaving_out[vertex] < LEAST_SURVIVAL),
        )
        found.append(cluster)
    return tuple(sorted(found, key=lambda cluster: -cluster.area_mm2))
