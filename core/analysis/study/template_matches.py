"""Every subject matched to a template that knows no group labels. Matches are cached, and can run on a cluster."""

from __future__ import annotations

import hashlib
from dataclasses import astuple, dataclass
from functools import partial

import numpy as np

from homolog.core.analysis.study.cache import Arrays, Cache, code_digest
from homolog.core.analysis.study.dask_cluster import on_cluster
from homolog.core.errors import Cancelled
from homolog.core.geometry.simplify import decimated
from homolog.core.geometry.surface import Surface, unit
from homolog.core.geometry.transform import MIRROR
from homolog.core.progress import Progress
from homolog.core.registration.cloud import Cloud
from homolog.core.registration.maps import FitQuality, SubjectMatch
from homolog.core.registration.prepared import Prepared
from homolog.core.registration.template import Member, mean_template
from homolog.core.results import Result
from homolog.core.stats import kendall

TEMPLATE_SUBJECTS = 12
MOST_POINTS = 3000
KEPT_DRAWS = 8
CLOUD_POINTS = 600
# For given correspondences, the log-odds of the other side when its Procrustes distance is smaller by a factor of e.
MIRROR_EVIDENCE = 5.0
STAGE = "Matching the subjects"


@dataclass(frozen=True, eq=False, repr=False)
class Scanned(Result):
    """A subject's surface as bare arrays, which is all that a worker gets to know of it. See Member for `sided`."""

    vertices: np.ndarray
    faces: np.ndarray
    in_scanner: bool
    sided: bool = False

    def digest(self, *more: object) -> str:
        return hashlib.sha256(
            self.vertices.tobytes() + self.faces.tobytes() + repr((self.in_scanner, more)).encode()
        ).hexdigest()

    def surface(self) -> Surface:
        return Surface(self.vertices, self.faces)

    def member(self, seed: int) -> Member:
        prepared = Prepared(self.surface(), np.random.default_rng([seed, int(self.digest()[:8], 16)]))
        return Member(prepared, self.in_scanner, {}, whole=True, sided=self.sided)


def estimate_template(subjects: list[Scanned], seed: int, cache: Cache, progress: Progress) -> Scanned:
    """The mean of a few subjects, drawn by their content, so that neither groups nor the table's order matter."""
    chosen = sorted(subjects, key=lambda subject: subject.digest(seed))[:TEMPLATE_SUBJECTS]
    key = chosen[0].digest([subject.digest(subject.sided) for subject in chosen], seed, code_digest())
    if (arrays := cache.get(key)) is None:
        mean = mean_template([subject.member(seed) for subject in chosen], np.random.default_rng(seed), progress)
        surface = decimated(mean.prepared.world, MOST_POINTS)
        arrays = cache.put(
            key, {"vertices": surface.vertices, "faces": surface.faces, "in_scanner": np.array(mean.in_scanner)}
        )
    return Scanned(arrays["vertices"], arrays["faces"], bool(arrays["in_scanner"]), all(own.sided for own in chosen))


def _match(template: Scanned, seed: int, progress: Progress, subject: Scanned) -> Arrays | str:
    """The match as arrays, or why it failed. One subject's failure must not cost the others."""
    try:
        member = subject.member(seed)
        registration = member.onto(template.member(seed), progress).register(
            np.random.default_rng([seed, int(subject.digest()[:8], 16)])
        )
    except Cancelled:
        raise
    except Exception as error:
        return f"the match failed ({type(error).__name__})"
    found = registration.from_template
    surface = member.prepared.world
    cloud = member.prepared.cloud[:CLOUD_POINTS]
    offsets = found.offsets(np.arange(len(template.vertices)), np.arange(KEPT_DRAWS)).transpose(1, 0, 2)
    # A draw slides along the tangent plane, and is put back on the surface.
    normals = surface.interpolate(surface.vertex_normals, found.points)
    prepared = member.prepared
    points = surface.positions(found.points)
    drawn = [
        surface.positions(prepared.locate(Cloud(prepared.to_unit(points + offset), normals))) for offset in offsets
    ]
    return {
        "points": points,
        "offsets": ((drawn - points) / surface.size).astype(np.float16),
        "cloud": np.c_[prepared.to_unit.inverse()(cloud.points), cloud.normals],
        "figures": np.array([surface.size, np.median(found.radius), *astuple(registration.quality)]),
    }


def _match_on_worker(template: Scanned, seed: int, subject: Scanned) -> Arrays | str:
    return _match(template, seed, Progress(threads=1), subject)


def match_subjects(
    subjects: list[Scanned],
    template: Scanned,
    seed: int,
    cache: Cache | None,
    scheduler: str | None,
    progress: Progress,
) -> list[SubjectMatch | str]:
    """For each subject its match, or why it has none. Each match is cached as soon as it is made."""
    keys = [subject.digest(subject.sided, template.digest(template.sided), seed, code_digest()) for subject in subjects]
    found: dict[str, Arrays | str] = {key: arrays for key in keys if cache and (arrays := cache.get(key))}
    jobs = {key: subject for key, subject in zip(keys, subjects, strict=True) if key not in found}

    def keep(key: str, result: Arrays | str) -> None:
        found[key] = result if isinstance(result, str) or cache is None else cache.put(key, result)

    if scheduler and jobs:
        for key, result in on_cluster(scheduler, partial(_match_on_worker, template, seed), jobs, STAGE, progress):
            keep(key, result)
    else:
        progress.map(lambda key: keep(key, _match(template, seed, progress.inner(), jobs[key])), jobs, STAGE)
    return [result if isinstance(result := found[key], str) else _as_match(result) for key in keys]


def _as_match(arrays: Arrays) -> SubjectMatch:
    size, radius, *figures = arrays["figures"].tolist()
    offsets = size * arrays["offsets"].astype(np.float32)
    return SubjectMatch(arrays["points"], offsets, arrays["cloud"], radius, FitQuality(*figures))


def as_given(subject: Scanned, template: Scanned) -> SubjectMatch:
    """For meshes that correspond already. Nothing is known of the doubt of those matches."""
    surface = subject.surface()
    sites = surface.random_points(CLOUD_POINTS, np.random.default_rng(0))
    cloud = np.c_[surface.positions(sites), unit(surface.face_vectors[sites.faces])]
    plain, mirrored = _procrustes_distances(np.array([subject.vertices, MIRROR(subject.vertices)]), template.vertices)
    mirror_odds = MIRROR_EVIDENCE * float(np.log((plain + 1e-6) / (mirrored + 1e-6)))
    quality = FitQuality(strain=0, disagreement=0, radius=0, missing=0, missing_on_template=0, mirror_odds=mirror_odds)
    return SubjectMatch(subject.vertices, np.zeros((0, *subject.vertices.shape), np.float32), cloud, 0.0, quality)


def given_template(subjects: list[Scanned]) -> Scanned:
    """Of meshes that correspond already, the first that is of the same hand as most."""
    odds = np.array([as_given(subject, subjects[0]).quality.mirror_odds for subject in subjects])
    return subjects[0] if np.mean(odds > 0) <= 0.5 else subjects[int(odds.argmax())]


def _procrustes_distances(shapes: np.ndarray, base: np.ndarray) -> np.ndarray:
    return np.linalg.norm(kendall.log(kendall.preshape(base)[0], kendall.preshape(shapes)[0]), axis=(1, 2))
