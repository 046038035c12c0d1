"""Runs of rows to hold out whole, since neighbours in time are too alike to test each other."""

from itertools import pairwise

import numpy as np

FOLDS = 5
Folds = list[slice]


def folds_of(rows: int, count: int = FOLDS) -> Folds:
    return [slice(*span) for span in pairwise(rows * fold // count for fold in range(count + 1))]


def standardise_by_others(
    values: np.ndarray, prior: np.ndarray | float, worth: float, least: np.ndarray | float = 0
) -> np.ndarray:
    """Give each column of each fold the unit variance that it has in the other folds, in place.

    Its own variance would flatter it. `prior` is a variance that counts as `worth` further rows.
    No variance is under `least`. Returns the factors for new rows.
    """
    folds = folds_of(len(values))
    squares = np.array([*(np.einsum("ij,ij->j", values[f], values[f]) for f in folds)])
    others = np.vstack([squares.sum(axis=0) - squares, squares.sum(axis=0)])
    counts = len(values) - np.array([*([f.stop - f.start] for f in folds), [0]])
    variances = np.maximum((others + worth * prior) / (counts + worth), least)
    factors = np.where(variances > 0, variances, np.inf) ** -0.5
    for fold, factor in zip(folds, factors, strict=False):
        values[fold] *= factor
    return factors[-1]
