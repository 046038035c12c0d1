"""Choosing, of very many points, those that draw the same picture."""

import numpy as np


def starts(count: int, most: int) -> np.ndarray:
    """Where at most `most` runs of equal length start, that together cover `count`."""
    return np.arange(0, count, -(-count // most))


def extremes(values: np.ndarray, runs: int) -> np.ndarray:
    """The positions of the lowest and the highest value in each run, which trace a line."""
    size = -(-len(values) // runs)
    folded = np.pad(values, (0, -len(values) % size), "edge").reshape(-1, size)
    firsts = np.arange(len(folded)) * size
    return np.union1d(firsts + folded.argmin(axis=1), firsts + folded.argmax(axis=1))


def thinned(places: np.ndarray, most: int) -> np.ndarray:
    """Indices of at most `most` points: one from each cell of the finest grid that allows it."""
    kept, cells = np.arange(len(places)), 256
    if len(places) <= most:
        return kept
    x, y = ((axis - axis.min()) / max(np.ptp(axis), 1e-300) for axis in places.T.copy())
    while len(kept) > most:
        first = np.full((cells + 1) ** 2, len(places))
        numbers = (x[kept] * cells).astype(int) * (cells + 1) + (y[kept] * cells).astype(int)
        np.minimum.at(first, numbers, kept)
        kept, cells = first[first < len(places)], cells * 3 // 4
    return np.sort(kept)


def largest(values: np.ndarray, most: int) -> np.ndarray:
    """The positions of the largest values, the very largest first and ties in order."""
    if len(values) <= most:
        return np.argsort(-values, kind="stable")
    (top,) = np.nonzero(~(-values > np.partition(-values, most - 1)[most - 1]))
    return top[np.argsort(-values[top], kind="stable")[:most]]
