"""Testing columns that took no part in a fit against its components, all in one family."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from eigenlens.statistics.supplementary import (
    Categories,
    category_means,
    correlate,
    effective_rows,
)

SIGNIFICANCE = 0.05  # The chance of any false finding in the whole family.
# A component can be one far row, which makes any small group that holds it look different. So the
# tests see scores with this share winsorised at each end, as is usual (Dixon and Tukey 1968).
WINSORISED = 0.05


class Association(NamedTuple):
    """One column against each component.

    Attributes:
        levels: Its categories that have rows, or none for a column of numbers.
        effects: Each category's mean standard score, or one row of correlations.
        shares: Of each component's variance that the column accounts for: η², or r².
        strength: The same less what chance gives, which is Kelley's ε².
        p_values: Of one-way F tests, adjusted by Holm's method.
    """

    name: str
    levels: tuple[str, ...]
    effects: np.ndarray
    shares: np.ndarray
    strength: np.ndarray
    p_values: np.ndarray

    @property
    def significant(self) -> np.ndarray:
        """The components that chance does not explain, the strongest first."""
        (found,) = np.nonzero(self.p_values < SIGNIFICANCE)
        return found[np.argsort(-self.shares[found], kind="stable")]


def associate(
    categories: Sequence[Categories],
    numbers: Mapping[str, np.ndarray],
    standard_scores: np.ndarray,
    weights: np.ndarray,
) -> list[Association]:
    """Each column that can be tested, in falling order of its strongest significant effect."""
    from scipy.special import betainc

    (rows,) = weights.nonzero()
    scores, weights = standard_scores[rows], weights[rows]
    cut = int(WINSORISED * len(rows))
    tested = np.clip(scores, *np.partition(scores, [cut, -1 - cut], axis=0)[[cut, -1 - cut]])
    found = []

    def add(name: str, known: np.ndarray, levels: tuple[str, ...], *results: np.ndarray) -> None:
        effects, shares, tested_shares = results
        between = max(len(levels) - 1, 1)
        if (within := effective_rows(weights[known]) - 1 - between) > 0:
            strength = 1 - (1 - shares) * (1 + between / within)
            chance = betainc(within / 2, between / 2, np.maximum(1 - tested_shares, 0))
            found.append(Association(name, levels, effects, shares, strength, chance))

    for column in categories:
        codes = column.codes[rows]
        present = np.flatnonzero(np.bincount(codes + 1)[1:])
        if len(present) > 1:
            own, levels = column._replace(codes=codes), tuple(column.levels[i] for i in present)
            fit, clipped = (category_means(own, each, weights) for each in (scores, tested))
            add(column.name, codes >= 0, levels, fit.means[present], fit.eta2, clipped.eta2)
    for name, values in numbers.items():
        plain, clipped_r = (correlate(values[rows], each, weights) for each in (scores, tested))
        add(name, ~np.isnan(values[rows]), (), plain[None], plain**2, clipped_r**2)

    adjusted = _holm(np.array([each.p_values for each in found]))
    found = [each._replace(p_values=own) for each, own in zip(found, adjusted, strict=True)]
    return sorted(found, key=lambda each: -each.strength[each.significant].max(initial=0))


def _holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's (1979) step-down adjustment, which holds however the tests depend on each other."""
    order, adjusted = np.argsort(p_values, axis=None), np.empty(p_values.shape)
    steps = p_values.ravel()[order] * np.arange(p_values.size, 0, -1)
    adjusted.flat[order] = np.minimum(np.maximum.accumulate(steps), 1)
    return adjusted
