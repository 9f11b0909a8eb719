"""Two groups told apart by their surfaces, beside how well volume alone does it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from homolog.core.base.results import Result
from homolog.core.stats.classification import Classification, classify
from homolog.core.stats.design import Variables, group_means
from homolog.core.stats.inference import Observed


@dataclass(frozen=True, eq=False, repr=False)
class Discrimination(Result):
    """`volume` is None unless every surface is closed."""

    surface: Classification
    volume: Classification | None

    @property
    def by_features(self) -> dict[str, Classification]:
        return {"surface": self.surface} | ({"volume": self.volume} if self.volume else {})


def discrimination(structures: Sequence[Observed], variables: Variables, rng: np.random.Generator) -> Discrimination:
    """`variables` are everyone's. A person's visits are averaged, so that no one is on both sides of a split."""
    tested = variables.tested
    assert tested is not None
    people = variables.people(len(tested.values))
    groups = group_means(tested.values[:, None], people)[:, 0]
    mapped = np.isin(np.arange(len(groups)), np.concatenate([structure.people for structure in structures]))
    rows = np.flatnonzero(mapped & np.isin(groups, [0, 1 + variables.effects[0]]))
    # A product with the groups would give them away.
    terms = [names for names in variables.other_terms if tested.name not in names]
    covariates = np.hstack([np.ones((len(people), 1)), *map(variables.columns, terms)])
    nuisance = group_means(covariates, people)[rows]
    seed = rng.integers(2**31)

    def by(features: list[np.ndarray]) -> Classification:
        gram = sum(
            _gram(structure, values, len(groups)) for structure, values in zip(structures, features, strict=True)
        )
        return classify(np.asarray(gram)[np.ix_(rows, rows)], groups[rows] > 0, nuisance, np.random.default_rng(seed))

    surface = by([structure.values * np.sqrt(structure.mean.vertex_areas) for structure in structures])
    closed = all(np.isfinite(structure.volumes).all() for structure in structures)
    return Discrimination(
        surface, by([np.log(structure.volumes)[:, None] for structure in structures]) if closed else None
    )


def _gram(structure: Observed, values: np.ndarray, count: int) -> np.ndarray:
    """Every structure weighs the same, and someone who lacks one is taken to have the mean."""
    present, people = np.unique(structure.people, return_inverse=True)
    means = group_means(values, people)
    means = means - means.mean(0)
    gram = np.zeros((count, count))
    gram[np.ix_(present, present)] = means @ means.T
    return gram / max(np.trace(gram), 1e-30)
