"""A curved map of whole shapes: the warped mixture of García and Álvarez, with each person as one point."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy

from homolog.core.analysis.people.kinds import Kinds, kinds_of
from homolog.core.base.caching import cached_property
from homolog.core.base.errors import InputError
from homolog.core.base.progress import Progress
from homolog.core.base.results import Result
from homolog.core.clustering.kernels import REACH
from homolog.core.clustering.maps import PrivateMaps, ViewMap
from homolog.core.clustering.mixture import MixturePrior
from homolog.core.clustering.partition import Partition
from homolog.core.clustering.published import TableMixture
from homolog.core.clustering.start import k_means, principal_start
from homolog.core.clustering.state import State
from homolog.core.clustering.warped import WarpedMixture

CURVED = "curved"
FEWEST_PEOPLE = 20
# Any further people are placed on the map of these, as a new subject is.
MOST_PEOPLE = 2000
MODES = 8
CHAINS = 4
WARM_UP = 150
SAMPLES = 25
THINNING = 4
FIRST_CLUSTERS = 4
FIRST_NOISE = 0.3
PENALTY = 1.0
# Longer and firmer than the thesis's. With that, the map folds to pass by each person, and fits newcomers worse.
LENGTH_PRIOR = (4.0, 0.05)
PRIOR = MixturePrior(width=1.0, degrees_of_freedom=6, r=0.1, concentration=0.1)
# The map is kept on a grid of so many places along each axis, out to so many SD.
GRID = 57
EDGE = 3.5
# In SD: how far the people's draws are blurred, to give the prior of a newcomer's place.
BLUR = 0.3
CHUNK = 500
PLACES = np.stack(np.meshgrid(*[np.linspace(-EDGE, EDGE, GRID)] * 2, indexing="ij"), -1).reshape(-1, 2)


@dataclass(frozen=True, eq=False, repr=False)
class CurvedPlane(Result):
    """It was fitted to the marks of these `rows`, whose places it has drawn as `draws` (draws, rows, 2).

    `means` (GRID², MODES) are the scores at PLACES, round which shapes scatter by `noise`, and `modes` counts them all.
    """

    rows: np.ndarray
    draws: np.ndarray
    means: np.ndarray
    noise: float
    modes: int
    kinds: Kinds

    @property
    def names(self) -> tuple[str, str]:
        return f"{CURVED} 1", f"{CURVED} 2"

    def scores_at(self, place: np.ndarray) -> np.ndarray:
        cell = np.clip((place + EDGE) / (2 * EDGE), 0, 1) * (GRID - 1)
        shares = np.maximum(1 - np.abs(np.arange(GRID) - cell[:, None]), 0)
        return np.pad(np.outer(*shares).ravel() @ self.means, (0, self.modes - self.means.shape[1]))

    @cached_property
    def _log_prior(self) -> np.ndarray:
        step = 2 * EDGE / (GRID - 1)
        counts = np.histogramdd(self.draws.reshape(-1, 2), GRID, [(-EDGE - step / 2, EDGE + step / 2)] * 2)[0]
        density = scipy.ndimage.gaussian_filter(counts / counts.sum(), BLUR / step).ravel() + 0.01 / GRID**2
        return np.log(density / density.sum())

    def log_densities(self, scores: np.ndarray) -> np.ndarray:
        """(shapes, GRID²): the joint density of each shape's leading scores and each place."""
        leading = scores[:, : self.means.shape[1]]
        squares = scipy.spatial.distance.cdist(leading, self.means, "sqeuclidean") / self.noise**2
        return self._log_prior - (squares + leading.shape[1] * np.log(2 * np.pi * self.noise**2)) / 2

    def _posterior(self, scores: np.ndarray) -> np.ndarray:
        return scipy.special.softmax(self.log_densities(scores), axis=1)

    def place_of(self, scores: np.ndarray) -> np.ndarray:
        """For shapes that it was not fitted to."""
        return np.vstack([self._posterior(chunk) @ PLACES for chunk in _chunks(scores)])

    def located(self, scores: np.ndarray, drawn: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The places (marks, 2) of all marks, and their draws. Those of the matches are too narrow to add to them.

        All get their place from the one mean map, so that equal shapes lie together.
        """
        rng = np.random.default_rng(0)
        cells = [
            [np.searchsorted(shares, rng.random(len(self.draws)) * shares[-1]) for shares in posterior.cumsum(1)]
            for posterior in map(self._posterior, _chunks(scores))
        ]
        draws = PLACES[np.vstack(cells).T]
        draws += rng.uniform(-1, 1, draws.shape) * EDGE / (GRID - 1)
        draws[:, self.rows] = self.draws
        return self.place_of(scores), draws


def _chunks(scores: np.ndarray) -> list[np.ndarray]:
    return np.array_split(scores, len(scores) // CHUNK + 1)


def sampler_of(features: np.ndarray, latent: np.ndarray) -> TableMixture:
    maps = PrivateMaps(2, PENALTY, FIRST_NOISE, LENGTH_PRIOR)
    return TableMixture(WarpedMixture([features], maps, PRIOR, latent, FIRST_CLUSTERS))


def curved_plane(scores: np.ndarray, first_visits: np.ndarray, progress: Progress) -> CurvedPlane:
    """A person's later visits would form a cluster with the first, and so are placed afterwards."""
    if len(first_visits) < FEWEST_PEOPLE:
        cause = f"it needs {FEWEST_PEOPLE} people, and there are {len(first_visits)}"
        raise InputError("curved map", cause, "Take modes as the axes")
    rng = np.random.default_rng(0)
    rows = np.sort(rng.permutation(first_visits)[:MOST_PEOPLE])
    leading = scores[rows, :MODES]
    centre = leading.mean(0)
    unit = float(np.sqrt(leading[:, :2].var(0).mean()))
    features = (leading - centre) / unit
    start = principal_start(features, 2)
    streams = rng.spawn(CHAINS)
    chains = progress.map(lambda stream: _chain(features, start, stream, progress), streams, "Fitting the curved map")
    # Chains may bend the map in different ways, so the picture is of one. Their clusters can be pooled.
    draws, means = zip(*(_aligned(latent, drawn, features[:, :2]) for latent, _, drawn in chains[0]), strict=True)
    labels = np.array([slots for chain in chains for _, slots, _ in chain])
    return CurvedPlane(
        rows=rows,
        draws=np.array(draws),
        means=centre + unit * np.mean(means, axis=0),
        noise=unit * float(np.mean([drawn.noise for *_, drawn in chains[0]])),
        modes=scores.shape[1],
        kinds=kinds_of(labels, features, rng),
    )


def _chain(
    features: np.ndarray, start: np.ndarray, rng: np.random.Generator, progress: Progress
) -> list[tuple[np.ndarray, np.ndarray, ViewMap]]:
    """Each sample's places, clusters and map. It starts from the modes, as a neighbour embedding makes up clusters."""
    sampler = sampler_of(features, start)
    maps = sampler.mixture.maps
    partition = Partition.of(k_means(start, FIRST_CLUSTERS, rng))
    state = State(start.copy(), partition, maps.first_hyperparameters([features]))
    samples = []
    for sweep in range(1 - WARM_UP, SAMPLES * THINNING + 1):
        progress.check()
        sampler.sweep(state, rng, warming_up=sweep <= 0)
        if sweep > 0 and sweep % THINNING == 0:
            (drawn,) = maps.draw([state.latent], [features], state.parameters, rng)
            samples.append((state.latent.copy(), state.partition.slots.copy(), drawn))
    return samples


def _aligned(latent: np.ndarray, drawn: ViewMap, modes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The model fixes no turn, shift or scale. So a sample is laid on the first two `modes`, with its map at PLACES."""
    centre = latent.mean(0)
    size = np.sqrt(latent.var(0).mean())
    turn = scipy.linalg.orthogonal_procrustes(latent - centre, modes)[0]
    at_places = np.clip(centre + size * PLACES @ turn.T, -REACH, REACH)
    return (latent - centre) @ turn / size, drawn.basis.functions(at_places) @ drawn.coefficients
