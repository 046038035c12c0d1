"""From a grid to its modes, as plain arrays."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from eigenlens.apps.modes import mode_count
from eigenlens.apps.modes.grid import Grid
from eigenlens.apps.modes.imputation import Filling, fill
from eigenlens.apps.modes.incidents import Incidents, find_incidents
from eigenlens.apps.modes.outputs import time_labels
from eigenlens.core.machine import memory, threads
from eigenlens.core.solvers.accuracy import Accuracy
from eigenlens.core.solvers.truncation import Truncation
from eigenlens.decomposition.singular import SVD, svd
from eigenlens.errors import InputError

_COPIES, _COPIES_IF_ROBUST = 5, 14
_LIMIT_REASON = ", the fewer of the times and the places"


@dataclass(frozen=True, eq=False, repr=False)
class ModeFit:
    """regular ≈ mean + time_profiles · diag(strengths) · place_profilesᵀ."""

    grid: Grid
    filled: np.ndarray
    regular: np.ndarray  # `filled`, with estimates for incidents and for closed cells too.
    mean: np.ndarray | None
    time_profiles: np.ndarray
    place_profiles: np.ndarray
    strengths: np.ndarray
    energy: np.ndarray
    close_to_next: np.ndarray  # For the last mode, the next is the first that was left out.
    accuracy: Accuracy
    n_missing: int
    filling_rank: int | None
    recommended: int | None  # If k was "auto". It may be 0.
    incidents: Incidents | None

    @property
    def k(self) -> int:
        return len(self.strengths)

    @property
    def close(self) -> np.ndarray:
        return self.close_to_next | np.r_[False, self.close_to_next[:-1]]

    @cached_property
    def _time_labels(self) -> list[str]:
        return time_labels(self.grid.timeline)

    def when(self, rows: Iterable[int]) -> list[str]:
        """Some rows' times, as text."""
        return [self._time_labels[row] for row in rows]

    def layers(self, which: slice) -> np.ndarray:
        """The sum of some modes, without the mean."""
        scaled = self.time_profiles[:, which] * self.strengths[which]
        return scaled @ self.place_profiles[:, which].T

    def reconstruct(self, k: Any = None) -> np.ndarray:
        truncation = Truncation.make(k, self.k, ", the number of modes kept")
        total = self.layers(slice(truncation.needed(np.sqrt(self.energy), 1.0)))
        return total if self.mean is None else total + self.mean


def fit_modes(grid: Grid, k: Any, center: bool, robust: bool) -> ModeFit:
    values, automatic = grid.values, isinstance(k, str) and k == "auto"
    if len(values) < 2:
        raise InputError("the data has readings of only one time; modes need at least two")
    most = min(len(values) - center, values.shape[1])
    truncation = Truncation.make(None if automatic else k, most, _LIMIT_REASON)
    purpose = f"finding the modes of {len(values):,} times x {values.shape[1]:,} places"
    copies = _COPIES_IF_ROBUST if robust else _COPIES
    memory.require(copies * values.nbytes, purpose, "use longer steps, as with every='1h'")

    incidents, kept, n_missing = None, values, int(np.count_nonzero(grid.missing()))
    is_whole = not n_missing and grid.closed is None
    if robust:
        incidents, flagged = find_incidents(values, grid.timeline)
        kept, is_whole = np.where(flagged, np.nan, values), is_whole and not flagged.any()
    with threads.serial_blas():
        filling = None if is_whole else fill(kept, grid.timeline)
    regular = filling.filled if filling else values.copy()
    filled = np.where(np.isnan(values), regular, values) if robust else regular
    if grid.closed is not None:
        filled = np.where(grid.closed, np.nan, filled)

    mean = regular.mean(axis=0) if center else None
    analysed = regular if mean is None else regular - mean
    parts, count = _decomposed(analysed, None if automatic else truncation, center, filling)
    recommended, count = count if automatic else None, max(count, 1)
    signs = _natural_signs(parts.Vh[:count])
    return ModeFit(
        grid,
        filled,
        regular,
        mean,
        parts.U[:, :count] * signs,
        parts.Vh[:count].T * signs,
        parts.s[:count],
        parts.energy[:count],
        _close_to_next(parts.energy, *values.shape)[:count],
        parts.accuracy,
        n_missing,
        filling.factors.rank if filling else None,
        recommended,
        incidents,
    )


def _decomposed(
    matrix: np.ndarray, truncation: Truncation | None, centred: bool, filling: Filling | None
) -> tuple[SVD, int]:
    """The wanted modes, or the recommended ones, and their number. The next may come with them."""
    most, source = min(len(matrix) - centred, matrix.shape[1]), mode_count.as_source(matrix)
    clear, is_far_clear = None, False
    if filling:
        clear, is_far_clear = mode_count.from_factors(
            filling.factors, len(matrix), centred, filling.plain
        )
    if truncation is not None:
        count = (
            truncation.most if truncation.share is None else len(svd(source, truncation.share).s)
        )
    elif clear is not None:
        count = min(clear, most)
    else:
        rank = filling.factors.rank if filling else None
        return mode_count.recommended_modes(matrix, centred, most, rank)
    # The next shows whether the last is distinct, but within the noise it is slow to find.
    needs_next = not (is_far_clear and count == clear)
    return svd(source, min(count + needs_next, most)), count


def _natural_signs(place_profiles: np.ndarray) -> np.ndarray:
    """Most of a place profile's weight is positive. An even split keeps the sign that it has."""
    balance = np.sum(place_profiles * np.abs(place_profiles), axis=1)
    return np.where(balance < -1e-6, -1.0, 1.0)


def _close_to_next(energy: np.ndarray, times: int, places: int) -> np.ndarray:
    """Whether other times or other noise could mix each mode with the next.

    The first test is North's rule of thumb. Noise turns two modes into each other by about its
    size in one cell over the difference of their strengths.
    """
    noise = np.sqrt(np.maximum(1 - np.cumsum(energy)[:-1] - energy[1:], 0) / (times * places))
    by_sampling = -np.diff(energy) <= energy[1:] * np.sqrt(2 / times)
    return np.r_[by_sampling | (-np.diff(np.sqrt(energy)) <= 3 * noise), False]


Fit = ModeFit
