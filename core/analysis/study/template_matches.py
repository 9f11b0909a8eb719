"""Every subject matched to a template that knows no group labels. Matches are cached, and can run on a cluster."""

from __future__ import annotations

import hashlib
import logging
from dataclasses import astuple, dataclass, replace
from functools import lru_cache, partial

import numpy as np

from homolog.core.analysis.study.cache import code_digest
from homolog.core.analysis.study.dask_cluster import on_cluster
from homolog.core.anatomy.layout import Layout, lay_out
from homolog.core.anatomy.shape import Shape
from homolog.core.atlas.regions import atlas_layout
from homolog.core.atlas.shapes import AtlasStructure, shipped_atlas
from homolog.core.base.errors import Cancelled
from homolog.core.base.progress import Progress
from homolog.core.base.results import Result
from homolog.core.geometry.surface import Surface, dots
from homolog.core.geometry.transform import MIRROR
from homolog.core.io.cache import Arrays, Cache
from homolog.core.registration.maps import FitQuality, SubjectMatch
from homolog.core.registration.onto_atlas import prepared_atlas
from homolog.core.registration.onto_template import template_on_subject
from homolog.core.registration.prepared import Prepared
from homolog.core.registration.template import Member
from homolog.core.stats import kendall
from homolog.core.stats.shape_space import ShapeSpace

# For given correspondences, the log-odds of the other side when its Procrustes distance is smaller by a factor of e.
MIRROR_EVIDENCE = 5.0
STAGE = "Matching the subjects"
_log = logging.getLogger("homolog.study")


@dataclass(frozen=True, eq=False, repr=False)
class BareSurface(Result):
    """A subject's surface as bare arrays, which is all that a worker gets to know of it.

    See Member for `sided` and `upright`. A template may be from the `atlas` of that version.
    """

    vertices: np.ndarray
    faces: np.ndarray
    in_scanner: bool
    sided: bool = False
    upright: bool = False
    atlas: str = ""

    def digest(self, *more: object) -> str:
        arrays = self.vertices.tobytes() + self.faces.astype(np.int32).tobytes()
        return hashlib.sha256(arrays + repr((self.in_scanner, more)).encode()).hexdigest()

    @property
    def key(self) -> str:
        """Of all that its match depends on."""
        return self.digest(self.sided, self.upright, self.atlas)

    def surface(self) -> Surface:
        return Surface(self.vertices, self.faces)

    def mirror_image(self) -> BareSurface:
        return replace(self, vertices=MIRROR(self.vertices), faces=self.faces[:, ::-1])

    def random_numbers(self) -> np.random.Generator:
        """Its own, and not the study's: no match, and so no map of an effect, depends on the seed."""
        return np.random.default_rng(int(self.digest()[:8], 16))

    @property
    def atlas_structure(self) -> AtlasStructure | None:
        """None also for another version's."""
        return shipped_atlas().with_vertices(self.vertices) if self.atlas else None

    @property
    def is_own_mean(self) -> bool:
        """A study's mean lies half way between its members. The atlas may be of another protocol, and as far off."""
        return not self.atlas

    def layout(self, mean: Shape) -> Layout:
        """Its named regions: the atlas's, or else those of the subjects' `mean`."""
        structure = self.atlas_structure
        return atlas_layout(structure) if structure else lay_out(mean)

    def member(self) -> Member:
        structure = self.atlas_structure
        prepared = prepared_atlas(structure) if structure else Prepared(self.surface(), self.random_numbers())
        return Member(prepared, self.in_scanner, {}, whole=True, sided=self.sided, upright=self.upright)


@lru_cache(1)
def _prepared_once(template: BareSurface) -> Member:
    return template.member()


def _match(template: BareSurface, progress: Progress, subject: BareSurface) -> Arrays | str:
    """The match as arrays, or why it failed. One subject's failure must not cost the others."""
    try:
        pair = subject.member().onto(_prepared_once(template), progress)
        match = template_on_subject(pair, subject.random_numbers(), template.atlas_structure)
    except Cancelled:
        raise
    except Exception as error:
        _log.info("A match failed.", exc_info=True)
        return f"the match failed ({type(error).__name__})"
    size = pair.moving.world.size
    return {
        "points": match.points,
        "offsets": (match.offsets / size).astype(np.float16),
        "figures": np.array([size, match.radius, *astuple(match.quality)]),
    }


def _match_on_worker(template: BareSurface, subject: BareSurface) -> Arrays | str:
    return _match(template, Progress(threads=1), subject)


def match_subjects(
    subjects: list[BareSurface],
    template: BareSurface,
    cache: Cache | None,
    scheduler: str | None,
    progress: Progress,
) -> list[SubjectMatch | str]:
    """For each subject its match, or why it has none. Each match is cached as soon as it is made."""
    keys = [subject.digest(subject.key, template.key, code_digest()) for subject in subjects]
    found: dict[str, Arrays | str] = {key: arrays for key in keys if cache and (arrays := cache.get(key))}
    jobs = {key: subject for key, subject in zip(keys, subjects, strict=True) if key not in found}

    def keep(key: str, result: Arrays | str) -> None:
        found[key] = result if isinstance(result, str) or cache is None else cache.put(key, result)

    if scheduler and jobs:
        for key, result in on_cluster(scheduler, partial(_match_on_worker, template), jobs, STAGE, progress):
            keep(key, result)
    else:
        progress.map(lambda key: keep(key, _match(template, progress.inner(), jobs[key])), jobs, STAGE)
    return [result if isinstance(result := found[key], str) else _as_match(result) for key in keys]


def _as_match(arrays: Arrays) -> SubjectMatch:
    size, radius, *figures = arrays["figures"].tolist()
    offsets = size * arrays["offsets"].astype(np.float32)
    return SubjectMatch(arrays["points"], offsets, radius, FitQuality(*figures))


def drawn_heights(space: ShapeSpace, matches: list[SubjectMatch]) -> np.ndarray:
    """(matches, draws, n): how far outward of its points each posterior draw lies, in mm."""
    turns = kendall.procrustes_rotations(space.mean.vertices, np.array([match.points for match in matches]))
    pairs = zip(matches, turns, strict=True)
    return np.array([dots(match.offsets, space.normals @ turn) for match, turn in pairs], np.float16)


def as_given(subject: BareSurface, template: BareSurface) -> SubjectMatch:
    """For meshes that correspond already. Nothing is known of the doubt of those matches."""
    plain, mirrored = _procrustes_distances(np.array([subject.vertices, MIRROR(subject.vertices)]), template.vertices)
    mirror_odds = MIRROR_EVIDENCE * float(np.log((plain + 1e-6) / (mirrored + 1e-6)))
    quality = FitQuality(strain=0, disagreement=0, radius=0, missing=0, missing_on_template=0, mirror_odds=mirror_odds)
    return SubjectMatch(subject.vertices, np.zeros((0, *subject.vertices.shape), np.float32), 0.0, quality)


def given_template(subjects: list[BareSurface]) -> BareSurface:
    """Of meshes that correspond already, the first that is of the same hand as most."""
    odds = np.array([as_given(subject, subjects[0]).quality.mirror_odds for subject in subjects])
    return subjects[0] if np.mean(odds > 0) <= 0.5 else subjects[int(odds.argmax())]


def _procrustes_distances(shapes: np.ndarray, base: np.ndarray) -> np.ndarray:
    return np.linalg.norm(kendall.log(kendall.preshape(base)[0], kendall.preshape(shapes)[0]), axis=(1, 2))
