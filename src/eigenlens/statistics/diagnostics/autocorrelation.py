"""How many consecutive rows of a process are worth one independent row."""

import math

import numpy as np

from eigenlens.statistics.diagnostics.tails import SIGNIFICANT


def correlation_time(series: np.ndarray) -> float:
    """How many consecutive values are worth one independent value.

    This is the integrated autocorrelation time, by Geyer's (1992) initial positive sequence. It
    is 1 unless the correlation of neighbours is significant.
    """
    count = len(series)
    series = series - series.sum() / count
    if series[1:] @ series[:-1] <= (total := series @ series) * SIGNIFICANT / math.sqrt(count):
        return 1.0
    covariances = np.fft.irfft(np.abs(np.fft.rfft(series, 2 * count)) ** 2)
    pairs = covariances[: count - count % 2].reshape(-1, 2).sum(axis=1)
    return max(2 * float(pairs @ np.cumprod(pairs > 0)) / float(total) - 1, 1.0)


def autoregressive_times(rows: np.ndarray) -> np.ndarray:
    """The same for the squares of each column, if it is a first-order autoregression.

    The columns have a mean square of 1. What chance adds to a squared correlation is taken off.
    """
    count = len(rows)
    squares = (np.einsum("ij,ij->j", rows[1:], rows[:-1]) / (count - 1)) ** 2
    squares = np.clip(squares - SIGNIFICANT**2 * (1 - squares) ** 2 / count, 0, 1 - 2 / count)
    return (1 + squares) / (1 - squares)
