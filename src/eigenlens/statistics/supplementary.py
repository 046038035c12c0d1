"""Relating components to columns that took no part in finding them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from eigenlens.statistics.cloud import Cloud

if TYPE_CHECKING:
    from scipy.sparse import csc_array


def ratio(top: np.ndarray, bottom: np.ndarray | float) -> np.ndarray:
    """The quotient, or 0 where there is nothing to divide by."""
    return top / np.where(bottom > 0, bottom, np.inf)


def effective_rows(weights: np.ndarray) -> float:
    """Kish's number of equal rows that would give estimates as precise."""
    return float(ratio(weights.sum() ** 2, weights @ weights))


def _natural_order(label: str) -> tuple[list[Any], str]:
    """Put "day 2" before "day 10"."""
    parts = re.split(r"([0-9]{1,30})", label.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], label


class Categories(NamedTuple):
    """A column of labels. `codes` has each row's place in `levels`, or -1 without a label."""

    name: str
    levels: tuple[str, ...]
    codes: np.ndarray

    @classmethod
    def of(cls, name: str, labels: Sequence[str]) -> Categories:
        levels = tuple(sorted(set(labels) - {""}, key=_natural_order))
        places = {level: place for place, level in enumerate(levels)} | {"": -1}
        return cls(name, levels, np.fromiter(map(places.get, labels), np.intp, len(labels)))

    @property
    def labels(self) -> list[str]:
        return np.array([*self.levels, ""], object)[self.codes].tolist()


class Means(NamedTuple):
    """Each category's weight and mean scores, which are its row of sparse `shares` times them."""

    sizes: np.ndarray
    shares: csc_array
    means: np.ndarray
    eta2: np.ndarray  # The share of each component's variance that lies between categories.


class CategoryFit(NamedTuple):
    """Where the categories of one column lie. Matrices are categories x components."""

    column: Categories
    scores: np.ndarray  # The mean of each category's rows.
    cos2: np.ndarray
    v_tests: np.ndarray
    eta2: np.ndarray


def correlate(values: np.ndarray, standard_scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A column's correlation with each component, over the rows where it has a value."""
    known = ~np.isnan(values) & (weights > 0)
    if not known.any() or values[known].min() == values[known].max():
        return np.zeros(standard_scores.shape[1])
    shares = weights[known] / weights[known].sum()
    both = np.column_stack([values[known] / np.abs(values[known]).max(), standard_scores[known]])
    both -= shares @ both
    spread = np.sqrt(shares @ both**2)
    return ratio((shares * both[:, 0]) @ both[:, 1:], spread[0] * spread[1:])


def category_means(column: Categories, scores: np.ndarray, weights: np.ndarray) -> Means:
    """A category whose rows all have weight zero is placed by their plain mean."""
    from scipy.sparse import csc_array

    (rows,), count = np.nonzero(column.codes >= 0), len(column.levels)
    codes = column.codes[rows]
    sizes = np.bincount(codes, weights[rows], count)
    own = np.where(sizes[codes] > 0, weights[rows], 1.0)
    shares = csc_array((own / np.bincount(codes, own)[codes], (codes, rows)), (count, len(scores)))
    means = shares @ scores
    centre = ratio(sizes @ means, sizes.sum())  # Of the rows that have a label.
    total = (weights * (column.codes >= 0)) @ (scores - centre) ** 2
    return Means(sizes, shares, means, np.minimum(ratio(sizes @ (means - centre) ** 2, total), 1))


def fit_categories(
    column: Categories, scores: np.ndarray, weights: np.ndarray, cloud: Cloud
) -> CategoryFit:
    """FactoMineR's description of a supplementary column of categories."""
    relative, total = scores / cloud.unit, weights.sum()
    sizes, shares, means, eta2 = category_means(column, relative, weights)
    distances = np.sum(cloud.mixtures(shares) ** 2, axis=1, keepdims=True)
    deviations = np.sqrt(weights @ relative**2 / total)
    # How far the mean of so many rows, drawn without replacement, usually lies from the centre.
    others = np.where(np.isclose(sizes, total, rtol=1e-12), 0, total - sizes)
    errors = np.outer(np.sqrt(ratio(others, sizes * (total - 1))), deviations)
    cos2 = np.minimum(ratio(means**2, distances), 1)
    return CategoryFit(column, means * cloud.unit, cos2, ratio(means, errors), eta2)
