"""Unsupervised cluster matching (Iwata and others): a linear map per view, by stochastic EM.

On random Fourier features of the views it is García's NL-UCM.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import betaln, gammaln

from homolog.core.base.caching import cached_property
from homolog.core.base.compiled import inner, kernel
from homolog.core.clustering.alignment import aligned_scores, principal_scores
from homolog.core.clustering.partition import Partition
from homolog.core.clustering.start import k_means
from homolog.core.clustering.state import Record, State

FREQUENCIES = 500
FOURIER_AXES = 100
KERNEL_RATE = 0.5
# The noise floor as a share of the leading axis' variance, times the number of clusters that is expected.
LEADING_SHARE = 0.9
# An axis so late that it holds only noise, and the floor as a multiple of its variance.
NOISE_AXIS = 20
NOISE_SHARE = 1.2
MERGES_TRIED = 5


def fourier_features(view: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Centred features of the kernel exp(-γ d²), with γ = KERNEL_RATE over the mean squared distance between rows.

    A hundred random features blur the kernel too much to align two views. So many are drawn, and their leading
    principal components kept, which loses little: the model does not notice a rotation of a view.
    """
    gamma = KERNEL_RATE / (2 * view.var(0).sum() + 1e-12)
    angles = view @ rng.normal(scale=np.sqrt(2 * gamma), size=(view.shape[1], FREQUENCIES))
    return principal_scores(np.c_[np.cos(angles), np.sin(angles)], FOURIER_AXES) * np.sqrt(FOURIER_AXES / FREQUENCIES)


def noise_floor(views: list[np.ndarray], clusters: int) -> float:
    """The rate b that adds to the noise a share of the leading axis' variance, the smaller the more `clusters`.

    With b = 1, fitted maps explain any spread within a class by more clusters, until each holds a handful of rows.
    Where one class has nearly all rows, the leading axis is itself noise, and a share of it would not keep that class
    in one piece. So a late axis sets a floor too.
    """
    rate = 1.0
    for view in views:
        columns = view.shape[1]
        squares = np.r_[np.linalg.svd(view, compute_uv=False) ** 2, np.zeros(NOISE_AXIS)]
        # The fitted noise already takes up one part in `columns` of the spread along any axis.
        leading = LEADING_SHARE / clusters * (1 - 1 / columns) * squares[0]
        rate += columns / 2 * max(leading, NOISE_SHARE * squares[NOISE_AXIS - 1])
    return float(rate)


@dataclass(frozen=True, eq=False)
class LinearMixture:
    """x = B ζ + noise of precision α ~ Gamma(a, b), with each cluster's ζ ~ N(0, I / α r). The state holds the Bs."""

    views: list[np.ndarray]
    first_latent: np.ndarray
    first_clusters: int
    a: float = 1.0
    b: float = 1.0
    r: float = 1.0
    concentration: float = 1.0

    @cached_property
    def _owners(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.views)), [len(view) for view in self.views])

    @cached_property
    def _shape(self) -> float:
        return self.a + sum(view.size for view in self.views) / 2

    @cached_property
    def _rate_without_clusters(self) -> float:
        return self.b + sum(float((view**2).sum()) for view in self.views) / 2

    @cached_property
    def _scores(self) -> np.ndarray:
        return aligned_scores(self.views)

    def start(self, rng: np.random.Generator) -> State:
        """Gibbs cannot swap two whole clusters of one view, so the start pairs them, by clustering aligned views.

        Nor does it soon join two halves of a class, each of which the maps have been fitted to. Greedy merges do.
        """
        return self.settled(k_means(self._scores, self.first_clusters, rng), rng)

    def settled(self, labels: np.ndarray, rng: np.random.Generator) -> State:
        """The state that some rounds of sweeps and greedy merges lead to from `labels`."""
        maps = [0.1 * rng.normal(size=(view.shape[1], self.first_latent.shape[1])) for view in self.views]
        state = State(self.first_latent.copy(), Partition.of(labels), maps)
        for _ in range(10):
            self._fit_maps(state)
        for _ in range(3):
            for _ in range(5):
                self.sweep(state, rng, warming_up=True)
            while merged := self._merged(state):
                state = merged
        return state

    def _merged(self, state: State) -> State | None:
        """The state with two clusters joined and the maps fitted again, if a likely pair raises the joint density."""
        before = self.log_joint(state)
        for pair in self._likely_merges(state)[:MERGES_TRIED]:
            slots = state.partition.slots
            labels = np.where(slots == pair[1], pair[0], slots)
            merged = State(state.latent, Partition.of(labels), list(state.parameters))
            for _ in range(3):
                self._fit_maps(merged)
            if self.log_joint(merged) > before:
                return merged
        return None

    def _likely_merges(self, state: State) -> np.ndarray:
        """All pairs of slots, by Ward's cost of joining them less what the Chinese restaurant process gains."""
        counts, means, _, rate = self._posterior(state)
        sizes = counts.sum(0)
        first, second = np.triu_indices(len(sizes), 1)
        metric = self._projected(state)[1].mean(0) * self._shape / rate
        gaps = means[first] - means[second]
        ward = ((gaps @ metric) * gaps).sum(1) / (2 / sizes[first] + 2 / sizes[second])
        gains = -betaln(sizes[first], sizes[second])
        return np.unique(state.partition.slots)[np.c_[first, second][np.argsort(ward - gains)]]

    def sweep(self, state: State, rng: np.random.Generator, *, warming_up: bool) -> Record:
        self.sweep_labels(state, rng)
        self._fit_maps(state)
        # The model has no latent point per row. Shown is the ζ that the row would have as a cluster of its own.
        projected, grams = self._projected(state)
        lone = np.linalg.inv(grams + self.r * np.eye(grams.shape[1]))
        state.latent = np.einsum("nab,nb->na", lone[self._owners], projected)
        return Record(self.log_joint(state), 1.0)

    def sweep_labels(self, state: State, rng: np.random.Generator) -> None:
        """Collapsed Gibbs, with every ζ and α integrated out."""
        partition = state.partition
        rate = self._rate_without_clusters
        uniforms = rng.random(len(state.latent))
        constants = self._shape, rate, self.r, self.concentration
        _sweep(*self._projected(state), self._owners, partition.slots, partition.numbers, *constants, uniforms)

    def log_joint(self, state: State) -> float:
        """The log density of the views and the labels, given the maps."""
        counts, _, covariances, rate = self._posterior(state)
        sizes = counts.sum(0)
        shape = self._shape
        labels = len(sizes) * np.log(self.concentration) + gammaln(sizes).sum()
        labels += gammaln(self.concentration) - gammaln(self.concentration + sizes.sum())
        views = self.a * np.log(self.b) - shape * np.log(rate) + gammaln(shape) - gammaln(self.a)
        views += np.linalg.slogdet(self.r * covariances)[1].sum() / 2 - (shape - self.a) * np.log(2 * np.pi)
        return float(labels + views)

    def _projected(self, state: State) -> tuple[np.ndarray, np.ndarray]:
        projected = np.vstack([view @ map_ for view, map_ in zip(self.views, state.parameters, strict=True)])
        return projected, np.array([map_.T @ map_ for map_ in state.parameters])

    def _posterior(self, state: State) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
        """Counts (views, clusters), the mean and α times the covariance of each ζ, and the rate of α."""
        projected, grams = self._projected(state)
        members = self._members(state)
        counts = np.eye(len(grams))[self._owners].T @ members
        covariances = np.linalg.inv(np.einsum("vj,vab->jab", counts, grams) + self.r * np.eye(grams.shape[1]))
        pulls = members.T @ projected
        means = np.einsum("jab,jb->ja", covariances, pulls)
        return counts, means, covariances, self._rate_without_clusters - float((means * pulls).sum()) / 2

    @staticmethod
    def _members(state: State) -> np.ndarray:
        slots = state.partition.slots
        return (slots[:, None] == np.unique(slots)).astype(float)

    def _fit_maps(self, state: State) -> None:
        """One fixed-point step towards the maps of highest joint density."""
        counts, means, covariances, rate = self._posterior(state)
        precision = self._shape / rate
        centres = self._members(state) @ means
        owners = self._owners
        for index, view in enumerate(self.views):
            view_centres = centres[owners == index]
            second = np.einsum("j,jab->ab", counts[index], covariances) / precision + view_centres.T @ view_centres
            state.parameters[index] = np.linalg.solve(second, view_centres.T @ view).T


@inner()
def _score(precision: np.ndarray, pull: np.ndarray, root: np.ndarray, solved: np.ndarray) -> tuple[float, float]:
    """Half of pull · precision⁻¹ pull, and half the log determinant of `precision`."""
    square, log_root = 0.0, 0.0
    for a in range(len(pull)):
        for b in range(a + 1):
            value = precision[a, b]
            for c in range(b):
                value -= root[a, c] * root[b, c]
            root[a, b] = np.sqrt(value) if a == b else value / root[b, b]
        value = pull[a]
        for b in range(a):
            value -= root[a, b] * solved[b]
        solved[a] = value / root[a, a]
        square, log_root = square + solved[a] ** 2, log_root + np.log(root[a, a])
    return square / 2, log_root


@inner()
def _add(precision: np.ndarray, pull: np.ndarray, gram: np.ndarray, projected: np.ndarray, sign: float) -> None:
    for a in range(len(pull)):
        pull[a] += sign * projected[a]
        for b in range(len(pull)):
            precision[a, b] += sign * gram[a, b]


@kernel()
def _sweep(
    projected: np.ndarray,
    grams: np.ndarray,
    owners: np.ndarray,
    slots: np.ndarray,
    numbers: np.ndarray,
    shape: float,
    rate: float,
    r: float,
    concentration: float,
    uniforms: np.ndarray,
) -> None:
    size, room = projected.shape[1], len(numbers)
    counts, pulls, precisions = np.zeros(room, np.int64), np.zeros((room, size)), np.zeros((room, size, size))
    explained, log_roots, weights = np.zeros(room), np.full(room, size / 2 * np.log(r)), np.zeros(room)
    root, solved = np.zeros((size, size)), np.zeros(size)
    for a in range(size):
        precisions[:, a, a] = r
    for i in range(len(slots)):
        counts[slots[i]] += 1
        _add(precisions[slots[i]], pulls[slots[i]], grams[owners[i]], projected[i], 1.0)
    used = slots.max() + 2
    for slot in range(used):
        explained[slot], log_roots[slot] = _score(precisions[slot], pulls[slot], root, solved)
    for i in range(len(slots)):
        old, gram, row = slots[i], grams[owners[i]], projected[i]
        counts[old] -= 1
        _add(precisions[old], pulls[old], gram, row, -1.0)
        explained[old], log_roots[old] = _score(precisions[old], pulls[old], root, solved)
        if counts[old] == 0:
            numbers[old] = 0
        rest, offered_new = rate - explained[:used].sum(), False
        for slot in range(used):
            weights[slot] = -np.inf
            if counts[slot] > 0 or not offered_new:
                offered_new |= counts[slot] == 0
                _add(precisions[slot], pulls[slot], gram, row, 1.0)
                square, log_root = _score(precisions[slot], pulls[slot], root, solved)
                _add(precisions[slot], pulls[slot], gram, row, -1.0)
                weights[slot] = np.log(counts[slot] if counts[slot] else concentration) + log_roots[slot] - log_root
                weights[slot] -= shape * np.log(rest + explained[slot] - square)
        top, total = weights[:used].max(), 0.0
        for slot in range(used):
            total += np.exp(weights[slot] - top)
            weights[slot] = total
        new = 0
        while weights[new] <= uniforms[i] * total and new < used - 1:
            new += 1
        slots[i] = new
        counts[new] += 1
        _add(precisions[new], pulls[new], gram, row, 1.0)
        explained[new], log_roots[new] = _score(precisions[new], pulls[new], root, solved)
        if new == used - 1 and used < room:
            used += 1
