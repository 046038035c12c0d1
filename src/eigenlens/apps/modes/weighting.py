"""How much each place counts in the modes. The readings may be a Dask array."""

import numpy as np


def divisors(readings: np.ndarray, scale: bool, areas: np.ndarray | None) -> np.ndarray | None:
    """What each place is divided by, so that its variance counts as 1, by its area, or both."""
    if not scale:
        return None if areas is None else areas**-0.5
    return _deviations(readings) * (1 if areas is None else areas**-0.5)


def _deviations(readings: np.ndarray) -> np.ndarray:
    """Of the readings alone, since imputed values vary less. A constant place has its own size."""
    counts = (readings == readings).sum(axis=0)
    low, high = np.nanmin(readings, axis=0), np.nanmax(readings, axis=0)
    span = high.astype(float) - low
    relative = (readings - low) / np.where(span > 0, span, 1)  # Its squares cannot overflow.
    deviations = span * np.nanstd(relative, axis=0) * np.sqrt(counts / np.maximum(counts - 1, 1))
    return np.asarray(np.where(span > 0, deviations, np.where(high != 0, np.abs(high), 1)))


def weighted(values: np.ndarray, mean: np.ndarray | None, units: np.ndarray | None) -> np.ndarray:
    """(values - mean) / units."""
    centred = values if mean is None else values - mean
    return centred if units is None else centred / units
