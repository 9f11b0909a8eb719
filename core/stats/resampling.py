"""Tests of means that hold their level when groups differ in spread, and when people have slopes of their own.

The statistic is Wald's F on a sandwich covariance with one term for each person; for two groups, Welch's t squared.
Its null distribution is drawn in two ways from the residuals of the null model. Random signs (Wu's wild bootstrap)
allow each person a spread of their own, but take the residuals to be symmetric. Permutations (Freedman and Lane) allow
any skew, but take people to be alike. Every p value is the larger of the two.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from homolog.core.base.progress import Progress
from homolog.core.stats.design import Design, group_sums

# Resamples are worked through in batches of about this many numbers, which stay in the processor's cache.
BATCH_NUMBERS = 400_000
LARGEST_LEVERAGE = 0.999
# The null distribution of t is pooled over this many columns.
SAMPLED_COLUMNS = 24
# A volume's resamples keep at most this many standard errors of its effect. More would pass for noise in a small
# study, and hold p up however clear the effect. Under it they are the null model's own, so no test at 5% changes.
MOST_KEPT_T = 3.0
# From maps of t (maps, n) to the scores whose maximum corrects for their number.
Scoring = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Resamples:
    """`signs` and `permutations` are (resamples, people), or those `of` a design's rows.

    Within people there are only signs.
    """

    signs: np.ndarray
    permutations: np.ndarray | None

    @classmethod
    def draw(cls, people: int, count: int, rng: np.random.Generator) -> Resamples:
        signs = rng.choice(np.array([-1, 1], np.int8), (count, people))
        in_order = np.tile(np.arange(people, dtype=np.int32), (count, 1))
        return cls(signs, rng.permuted(in_order, axis=1))

    def of(self, design: Design, people: np.ndarray) -> Resamples:
        """`people` gives, for each of the design's subjects, whose it is among the people that were drawn for."""
        assert self.permutations is not None
        if design.visits is not None:
            return Resamples(self.signs[:, people[design.visits]], None)
        present = people[np.unique(design.people, return_index=True)[1]]
        rows = np.full(self.signs.shape[1], -1, np.int32)
        rows[present] = np.arange(len(present))
        # Following a permutation's cycles past those who are absent permutes the rest evenly, and most of them as in
        # the other structures.
        images = self.permutations[:, present]
        while (absent := rows[images] < 0).any():
            images = np.where(absent, np.take_along_axis(self.permutations, images, 1), images)
        return Resamples(self.signs[:, present], rows[images])


def p_value(observed: float | np.ndarray, null: np.ndarray) -> np.ndarray:
    """The observed arrangement counts as one of the resamples, so that no p is zero. Ties count against it."""
    below = np.searchsorted(np.sort(null), observed - 1e-7 * np.abs(observed))
    return np.asarray(1 - below / (1 + len(null)))


@dataclass(frozen=True, eq=False)
class LinearTest:
    """For each column: the tested `slopes` (effects, n), the residual `spread`, F, its uncorrected p, and a score.

    `pooled` is the statistic of all columns together. `null_maxima` and `null_pooled` (ways, resamples) hold the
    largest score and the pooled statistic of each resample, for each way of resampling.
    """

    slopes: np.ndarray
    spread: np.ndarray
    f: np.ndarray
    p: np.ndarray
    scores: np.ndarray
    pooled: float
    null_maxima: np.ndarray
    null_pooled: np.ndarray

    @property
    def stricter_null(self) -> np.ndarray:
        """The null distribution of the pooled statistic that gives the larger p."""
        return max(self.null_pooled, key=lambda null: float(p_value(self.pooled, null)))


class _Wald:
    """t of resampled residuals, or for several effects the root of F.

    Refits are linear in the data, so a batch of resamples takes one matrix product.
    A person's score is their residual times the effect's column, summed over their rows. With coefficients c refitted,
    it is u - B c, and the sandwich, the weighted sum of the scores' squares, expands to u u' - 2 u B c + c' B' B c.
    """

    def __init__(self, design: Design) -> None:
        self._design = design
        self._model = np.hstack([design.effect, design.nuisance])
        self._effects = design.effect.shape[1]
        self._weights = 1 / (1 - _leverages(self._model, design.units))
        loadings = group_sums(design.effect[:, :, None] * self._model[:, None], design.units)
        cross = np.einsum("i,ia,ibk->abki", self._weights[design.units], design.effect, loadings[design.units])
        self._maps = np.vstack([self._model.T, (cross + cross.swapaxes(0, 1)).reshape(-1, len(self._model))])
        self._quadratic = np.einsum("g,gak,gbl->abkl", self._weights, loadings, loadings, optimize=True)

    def batches(self, resamples: np.ndarray, columns: int) -> list[np.ndarray]:
        size = max(BATCH_NUMBERS // (len(self._maps) * columns), 16)
        return np.array_split(resamples, -(-len(resamples) // size))

    def observed(self, residuals: np.ndarray) -> np.ndarray:
        return next(self.with_signs(residuals, np.ones((1, len(residuals)))))[0]

    def with_signs(self, residuals: np.ndarray, signs: np.ndarray) -> Iterator[np.ndarray]:
        scores = group_sums(self._design.effect[:, :, None] * residuals[:, None], self._design.units)
        squares = np.einsum("g,gan,gbn->abn", self._weights, scores, scores)
        for batch in self.batches(signs, residuals.shape[1]):
            yield self._t(self._maps[:, None] * batch, residuals, squares[:, :, None])

    def with_permutations(self, residuals: np.ndarray, permutations: np.ndarray) -> Iterator[np.ndarray]:
        """Permuting the model's rows is the same as permuting the data's."""
        shares = np.einsum("i,ia,ib->abi", self._weights, self._design.effect, self._design.effect)
        squared = residuals**2
        for batch in self.batches(permutations, residuals.shape[1]):
            yield self._t(self._maps[:, batch], residuals, shares[..., batch] @ squared)

    def _t(self, maps: np.ndarray, residuals: np.ndarray, squares: np.ndarray) -> np.ndarray:
        """(resamples, n), from each resample's maps (k, resamples, rows)."""
        effects = self._effects
        terms = self._model.shape[1]
        products = (maps.reshape(-1, len(residuals)) @ residuals).reshape(len(maps), -1)
        coefficients = products[:terms]
        cross = products[terms:].reshape(effects, effects, terms, -1)
        refitted = ((self._quadratic @ coefficients - cross) * coefficients).sum(2)
        covariance = squares + refitted.reshape(effects, effects, maps.shape[1], -1)
        tested = coefficients[:effects].reshape(covariance.shape[1:])
        if effects == 1:
            return tested[0] / np.sqrt(np.maximum(covariance[0, 0], 1e-18))
        return np.sqrt(_mahalanobis_squares(tested, covariance) / effects)


def _mahalanobis_squares(vectors: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    """v' C⁻¹ v along the leading axes, by elimination. LAPACK is slow on millions of tiny systems."""
    variance = np.maximum(covariances[0, 0], 1e-18)
    first = vectors[0] ** 2 / variance
    if len(vectors) == 1:
        return first
    shares = covariances[1:, 0] / variance
    rest = vectors[1:] - shares * vectors[0], covariances[1:, 1:] - shares[:, None] * covariances[0, 1:]
    return first + _mahalanobis_squares(*rest)


def _leverages(model: np.ndarray, units: np.ndarray) -> np.ndarray:
    """For each person, the largest share of their rows that the fit takes up. Their residuals are that much smaller."""
    products = group_sums(model[:, :, None] * model[:, None], units)
    return np.minimum(np.linalg.eigvalsh(products).max(1, initial=0), LARGEST_LEVERAGE)


def t_map(design: Design, values: np.ndarray) -> np.ndarray:
    """Up to one sign for the whole map."""
    return _Wald(design).observed(design.adjusted(values))


def pooled_statistic(f: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Between the mean of F, which finds diffuse effects, and its maximum, which finds focal ones."""
    return np.cbrt((f * f * f) @ weights / weights.sum())


def _weighted_residuals(design: Design, adjusted: np.ndarray) -> np.ndarray:
    """The null model's residuals if noisier groups count less in its fit, each restored to its full variance.

    Otherwise a small, noisy group pulls the fit, and its noise reappears in the other group's residuals.
    """
    model = np.hstack([design.effect, design.nuisance])
    squares = (adjusted - model @ (model.T @ adjusted)) ** 2
    squares /= 1 - _leverages(model, design.units)[design.units, None]
    relative = (squares / np.maximum(squares.mean(0), 1e-30)).mean(1)
    variances = np.bincount(design.strata, relative) / np.bincount(design.strata)
    spreads = np.sqrt(np.maximum(variances, 1e-6))[design.strata, None]
    basis = np.linalg.qr(design.nuisance / spreads)[0]
    residuals = adjusted - spreads * (basis @ (basis.T @ (adjusted / spreads)))
    return residuals / np.sqrt(1 - _leverages(basis, design.units))[design.units, None]


def _null_maps(design: Design, adjusted: np.ndarray, resamples: Resamples) -> list[Iterator[np.ndarray]]:
    """For each way of resampling, its batches of maps of t."""
    wald = _Wald(design)
    if adjusted.shape[1] == 1:
        kept = MOST_KEPT_T / np.maximum(np.abs(wald.observed(adjusted)), MOST_KEPT_T)
        adjusted = adjusted - (1 - kept) * (design.effect @ (design.effect.T @ adjusted))
    ways = [wald.with_signs(_weighted_residuals(design, adjusted), resamples.signs)]
    if resamples.permutations is not None:
        restored = adjusted / np.sqrt(1 - _leverages(design.nuisance, design.units))[:, None]
        ways.append(wald.with_permutations(restored, resamples.permutations))
    return ways


def linear_test(
    design: Design,
    values: np.ndarray,
    weights: np.ndarray,
    resamples: Resamples,
    scoring: Scoring = np.abs,
    progress: Progress | None = None,
) -> LinearTest:
    """`values` are (subjects, n), and `weights` (n,) are each column's share in the pooled statistic."""
    adjusted = design.adjusted(values)
    t = t_map(design, values)
    f = t * t
    ways = _null_maps(design, adjusted, resamples)
    beyond = np.zeros((len(ways), len(f)))
    maxima = []
    pooled = []
    for way, batches in enumerate(ways):
        for null in batches:
            if progress is not None:
                progress.check()
            null_f = null * null
            beyond[way] += (null_f >= f * (1 - 1e-7)).sum(0)
            maxima.append(scoring(null).max(1))
            pooled.append(pooled_statistic(null_f, weights))
    residuals = adjusted - design.effect @ (design.effect.T @ adjusted)
    return LinearTest(
        slopes=design.slopes @ adjusted,
        spread=np.sqrt(np.maximum((residuals**2).sum(0), 1e-18) / design.degrees_of_freedom),
        f=f,
        p=(1 + beyond.max(0)) / (1 + len(resamples.signs)),
        scores=scoring(t[None])[0],
        pooled=float(pooled_statistic(f, weights)),
        null_maxima=np.concatenate(maxima).reshape(len(ways), -1),
        null_pooled=np.concatenate(pooled).reshape(len(ways), -1),
    )


def margins(design: Design, values: np.ndarray, resamples: Resamples) -> tuple[np.ndarray, np.ndarray]:
    """Each slope's standard error (effects, n), and the multiple of it (effects,) that gives a 95% interval.

    The multiple is the resamples' own critical t, so that one column's interval leaves out zero when its p is under
    0.05.
    """
    model = np.hstack([design.effect, design.nuisance])
    adjusted = design.adjusted(values)
    residuals = adjusted - design.effect @ (design.effect.T @ adjusted)
    weights = 1 / (1 - _leverages(model, design.units))
    variances = [weights @ group_sums(row[:, None] * residuals, design.units) ** 2 for row in design.slopes]
    sampled = values[:, :: -(-values.shape[1] // SAMPLED_COLUMNS)]
    critical = []
    for row in range(len(design.slopes)):
        single = design.only([row])
        ways = _null_maps(single, single.adjusted(sampled), resamples)
        nulls = (np.abs(np.vstack(list(batches))) for batches in ways)
        critical.append(max(_critical(null.ravel()) for null in nulls))
    return np.sqrt(np.maximum(variances, 1e-18)), np.array(critical)


def _critical(null: np.ndarray) -> float:
    """What an observed t must exceed for its `p_value` to be under 0.05."""
    most_beyond = max(int(np.ceil((len(null) + 1) / 20)) - 2, 0)
    return float(np.partition(null, -1 - most_beyond)[-1 - most_beyond])
