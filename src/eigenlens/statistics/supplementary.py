"""Relating components to columns that took no part in finding them."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from eigenlens.statistics.cloud import Cloud


def ratio(top: np.ndarray, bottom: Any) -> np.ndarray:
    """The quotient, or 0 where there is nothing to divide by."""
    return top / np.where(bottom > 0, bottom, np.inf)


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
    def of(cls, name: str, labels: Sequence[str]) -> "Categories":
        levels = tuple(sorted(set(labels) - {""}, key=_natural_order))
        places = {level: place for place, level in enumerate(levels)} | {"": -1}
        return cls(name, levels, np.array([places[label] for label in labels]))

    @property
    def labels(self) -> list[str]:
        return np.array([*self.levels, ""], object)[self.codes].tolist()


class CategoryFit(NamedTuple):
    """Where the categories of one column lie. Matrices are categories x components."""

    column: Categories
    scores: np.ndarray  # The mean of each category's rows.
    cos2: np.ndarray
    v_tests: np.ndarray
    eta2: np.ndarray  # The share of each component's variance that lies between categories.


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


def fit_categories(
    column: Categories, scores: np.ndarray, weights: np.ndarray, cloud: Cloud
) -> CategoryFit:
    """A category whose rows all have weight zero is placed by their plain mean."""
    from scipy.sparse import csc_array

    (rows,), count = np.nonzero(column.codes >= 0), len(column.levels)
    codes, relative = column.codes[rows], scores / cloud.unit
    sizes = np.bincount(codes, weights[rows], count)
    own = np.where(sizes[codes] > 0, weights[rows], 1.0)
    shares = csc_array((own / np.bincount(codes, own)[codes], (codes, rows)), (count, len(scores)))
    means = shares @ relative
    distances = np.sum(cloud.mixtures(shares) ** 2, axis=1, keepdims=True)

    total = weights.sum()
    deviations = np.sqrt(weights @ relative**2 / total)
    # How far the mean of so many rows, drawn without replacement, usually lies from the centre.
    others = np.where(np.isclose(sizes, total, rtol=1e-12), 0, total - sizes)
    errors = np.outer(np.sqrt(ratio(others, sizes * (total - 1))), deviations)

    centre = ratio(sizes @ means, sizes.sum())  # Of the rows that have a label.
    eta2 = ratio(sizes @ (means - centre) ** 2, weights[rows] @ (relative[rows] - centre) ** 2)
    cos2 = np.minimum(ratio(means**2, distances), 1)
    return CategoryFit(column, means * cloud.unit, cos2, ratio(means, errors), eta2)
