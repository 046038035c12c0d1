"""The centre and spread of single variables, unmoved by up to half of their values."""

import numpy as np

_MAD_TO_DEVIATION = 1.4826
_TRIMMED_AT, _TRIMMED_TO_DEVIATION = 2.5, 1.0476  # For normal values.


def _medians(variables: np.ndarray) -> np.ndarray:
    middle = variables.shape[1] // 2
    return np.partition(variables, middle)[:, middle]


def centre_and_spread(variables: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of each row: the median and MAD, then twice the moments of the values near them.

    A fifth of far values widens the MAD by 40%, which would hide nearer ones.
    """
    centres = _medians(variables)
    offsets = variables - centres[:, None]
    units = _medians(np.abs(offsets)) * _MAD_TO_DEVIATION
    offsets /= np.where(units > 0, units, np.inf)[:, None]
    means, deviations = np.zeros(len(units)), np.ones(len(units))
    for _ in range(2):
        near = np.abs(offsets - means[:, None]) <= _TRIMMED_AT * deviations[:, None]
        kept, count = offsets * near, np.maximum(np.count_nonzero(near, axis=1), 2)
        means = kept.sum(axis=1) / count
        squares = np.maximum(np.vecdot(kept, kept) - count * means**2, 0)
        deviations = np.sqrt(squares / (count - 1)) * _TRIMMED_TO_DEVIATION
    return centres + means * units, deviations * units


def _at(ordered: np.ndarray, places: np.ndarray) -> np.ndarray:
    """0 for a row of gaps."""
    return np.nan_to_num(ordered[np.arange(len(ordered)), places])


def observed_medians(variables: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Of the `counts` values in each row that are not NaN. Always one of them, so ties show."""
    return _at(np.sort(variables), counts // 2)


def observed_spreads(offsets: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From each row less its median: the MAD, and whether most values are tied.

    Those have no MAD, and get about their standard deviation. Only a constant has no spread.
    """
    sizes = np.abs(offsets)
    sizes.sort()
    spreads = _at(sizes, (counts - 1) // 2) * _MAD_TO_DEVIATION
    others, tied = np.count_nonzero(sizes > 0, axis=1), spreads == 0
    share = others / np.maximum(counts, 1)
    usual = _at(sizes, counts - 1 - others // 2) * np.sqrt(share * (1 - share))
    return np.where(tied, usual, spreads), tied
