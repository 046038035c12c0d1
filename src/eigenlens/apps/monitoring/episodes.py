"""Stretches of flagged rows that chance does not explain."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from eigenlens.apps.monitoring.limits import WARNING, ControlLimits, chance_of
from eigenlens.statistics.diagnostics import mewma

_FEWEST_RUNS = 2  # Correlation times. One warning by chance lasts about one.
_SCANS = 10  # Stretches overlap and have any length, which gives chance about so many more tries.
_LEAST_SHARE = 0.2  # Of the rows that blame the first suspect. Fewer are the noise of a weak fault.


class Episode(NamedTuple):
    """A stretch of rows that shows more than chance explains.

    Attributes:
        start: The position of its first row, from 0.
        end: The position of its last row, which is part of it.
        start_time: The first row's time or id, as text, or None if the rows have no labels.
        end_time: The same for the last row.
        suspects: The names of up to three columns to blame, the most to blame first.
        n_flagged: How many of its rows are flagged.
        severity: Its largest statistic, in multiples of the limit.
    """

    start: int
    end: int
    start_time: str | None
    end_time: str | None
    suspects: tuple[str, ...]
    n_flagged: int
    severity: float


def _stretches(rows: np.ndarray, is_apart: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where in `rows` each stretch starts and stops."""
    starts = np.append(0, np.flatnonzero(is_apart) + 1)
    return starts, np.append(starts[1:], len(rows))


def _is_rare(chance: float, length: int, rows: int, alpha: float) -> bool:
    """A scan test: whether no stretch of that length among so many rows should be so unlikely."""
    return chance * rows / length < alpha / _SCANS


def lasting_shifts(values: np.ndarray, limits: ControlLimits) -> np.ndarray:
    """Whether each value of the MEWMA is past its limit, or past its warning limit for too long.

    That is a supplementary runs rule (Champ and Woodall 1987), for shifts too small for the limit.
    """
    assert limits.memory
    past, (_, _, _, n, run, _) = values > limits.memory.value, limits.memory
    if len(values) < _FEWEST_RUNS * run:
        return past
    (rows,) = np.nonzero(values > limits.warning)
    starts, stops = _stretches(rows, np.diff(rows) > run)
    for group in np.flatnonzero(stops - starts >= _FEWEST_RUNS * run):
        span = rows[starts[group] : stops[group]]
        chance = chance_of(len(span), length := span[-1] + 1 - span[0], WARNING, n, run)
        past[span] |= _is_rare(chance, length, len(values), limits.alpha)
    return past


def find_spans(
    values: list[np.ndarray], alone: np.ndarray, past: np.ndarray, limits: ControlLimits
) -> Iterator[np.ndarray]:
    """The flagged rows of each episode. Normal rows have one with a chance of about alpha.

    `values` are those of each statistic. `past` says which rows are past any limit, and `alone`
    which are so on their own.
    """
    (rows,), count, memory = past.nonzero(), len(past), limits.memory
    if not len(rows):
        return
    is_apart = np.diff(rows) > max(limits.run, mewma.RUN) + 1
    if memory:
        is_apart &= np.minimum.reduceat(values[-1], rows)[:-1] < limits.warning
    starts, stops = _stretches(rows, is_apart)
    # The worst of so many normal rows passes these as rarely as one row does the limits.
    far = [limit.at(limit.rate / count) for limit in limits.alone]
    if memory:
        # The Mahalanobis distance includes T², whose tail is the less sure if the scores are slow.
        far[2] = max(far[2], limits.alone[2].value + far[0] - limits.alone[0].value)
        far.append(memory.at(min(limits.alpha / count, memory.rate)))
    is_far = np.logical_or.reduceat(
        (far < np.array([each[rows] for each in values]).T).any(axis=1), starts
    )
    # Fewer flags than this are likely enough by chance, even all in a row.
    fewest = np.log(limits.alpha / count) / np.log(limits.alpha) if memory else np.inf
    for group in np.flatnonzero(is_far | (stops - starts >= fewest)):
        span = rows[starts[group] : stops[group]]
        if is_far[group] or _is_crowded(span, alone, limits):
            yield span


def _is_crowded(span: np.ndarray, alone: np.ndarray, limits: ControlLimits) -> bool:
    """Whether either kind of flag is too dense for any stretch of that length."""
    assert limits.memory
    length, own, (_, rate, _, n, run, _) = span[-1] + 1 - span[0], alone[span].sum(), limits.memory
    chances = limits.chance_of(own, length), chance_of(len(span) - own, length, rate, n, run)
    return _is_rare(min(chances), length, len(alone), limits.alpha)


def bridged(span: np.ndarray, limits: ControlLimits) -> np.ndarray:
    """The rows of an episode that lie between two flags within one correlation time.

    They are too like those to count as evidence that the process has recovered.
    """
    steps = np.diff(span)
    return span[0] + np.flatnonzero(np.repeat(steps <= round(limits.run), steps))


def leading_suspects(suspects: np.ndarray) -> list[int]:
    """The columns that some flagged rows blame most often, from several for each row."""
    columns, counts = np.unique(suspects[suspects >= 0], return_counts=True)
    firsts = np.bincount(suspects[:, 0] + 1, minlength=columns.max(initial=0) + 2)[columns + 1]
    order = np.lexsort((-firsts, -counts))[: suspects.shape[1]]
    return columns[order[counts[order] >= _LEAST_SHARE * counts.max(initial=0)]].tolist()
