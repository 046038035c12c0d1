"""The centre and spread of single variables, unmoved by up to half of their values."""

import numpy as np

_MAD_TO_DEVIATION = 1.4826
_TRIMMED_AT, _TRIMMED_TO_DEVIATION = 2.5, 1.0476  # For normal values.


def medians(variables: np.ndarray) -> np.ndarray:
    """Of each row. Always one of its values, so that ties with it are exact."""
    middle = variables.shape[1] // 2
    return np.partition(variables, middle)[:, middle].copy()


def centre_and_spread(variables: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of each row: the median and MAD, then twice the moments of the values near them.

    A fifth of far values widens the MAD by 40%, which would hide nearer ones.
    """
    centres = medians(variables)
    offsets = variables - centres[:, None]
    units = medians(np.abs(offsets)) * _MAD_TO_DEVIATION
    offsets /= np.where(units > 0, units, np.inf)[:, None]
    means, deviations = np.zeros(len(units)), np.ones(len(units))
    for _ in range(2):
        near = np.abs(offsets - means[:, None]) <= _TRIMMED_AT * deviations[:, None]
        kept, count = offsets * near, np.maximum(np.count_nonzero(near, axis=1), 2)
        means = kept.sum(axis=1) / count
        squares = np.maximum(np.vecdot(kept, kept) - count * means**2, 0)
        deviations = np.sqrt(squares / (count - 1)) * _TRIMMED_TO_DEVIATION
    return centres + means * units, deviations * units


def column_spreads(sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From each row of distances to a median: the MAD, and whether most values are tied.

    Those have no MAD, and get about their standard deviation. Only a constant has no spread.
    """
    count = sizes.shape[1]
    spreads = np.partition(sizes, (count - 1) // 2)[:, (count - 1) // 2] * _MAD_TO_DEVIATION
    tied = spreads == 0
    ordered = np.sort(sizes[tied])
    others = np.count_nonzero(ordered, axis=1)
    typical = ordered[np.arange(len(others)), count - 1 - others // 2]
    spreads[tied] = typical * np.sqrt(others * (count - others)) / count
    return spreads, tied
