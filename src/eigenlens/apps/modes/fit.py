"""From a grid to its modes, as plain arrays: empirical orthogonal functions (EOF), or POD."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from eigenlens.apps.modes import mode_count
from eigenlens.apps.modes.grid import Grid
from eigenlens.apps.modes.imputation import Imputation, impute
from eigenlens.apps.modes.incidents import Incidents, find_incidents
from eigenlens.apps.modes.weighting import divisors
from eigenlens.core.machine import memory
from eigenlens.core.solvers.accuracy import Accuracy
from eigenlens.core.solvers.truncation import Truncation
from eigenlens.decomposition.scaling import ScaleRule
from eigenlens.decomposition.truncated import Decomposition, decompose
from eigenlens.errors import InputError, Message, Parameter
from eigenlens.statistics.rotation import rotate

K = int | float | Literal["auto"] | None

_COPIES, _COPIES_IF_ROBUST = 5, 14  # Of the grid, measured at the peak.
_ABOVE_NOISE = 1.2  # The means alone raise the first strength of the noise by less.
_FIRST_LOOK = 8  # Modes. They cost little more than one, and hold most shares that are asked for.


@dataclass(frozen=True, eq=False, repr=False)
class ModeFit:
    """(regular - mean) / scale ≈ time_profiles · diag(strengths) · place_profilesᵀ."""

    grid: Grid
    filled: np.ndarray
    regular: np.ndarray  # `filled`, with estimates for incidents and for closed cells too.
    mean: np.ndarray | None
    scale: np.ndarray | None
    time_profiles: np.ndarray
    place_profiles: np.ndarray
    strengths: np.ndarray
    energy: np.ndarray
    close_to_next: np.ndarray  # For the last mode, the next is the first that was left out.
    accuracy: Accuracy
    n_missing: int
    imputation_rank: int | None
    recommended: int | None  # If k was "auto". It may be 0.
    incidents: Incidents | None
    is_scaled: bool
    by_area: bool
    is_rotated: bool = False

    @property
    def k(self) -> int:
        return len(self.strengths)

    @property
    def close(self) -> np.ndarray:
        return self.close_to_next | np.r_[False, self.close_to_next[:-1]]

    @property
    def sampling_errors(self) -> np.ndarray:
        """Of each mode's energy, by North's rule of thumb. It says nothing of rotated modes."""
        return self.energy * (np.nan if self.is_rotated else np.sqrt(2 / len(self.time_profiles)))

    @cached_property
    def _time_labels(self) -> list[str]:
        return self.grid.timeline.labels()

    def when(self, rows: Iterable[int]) -> list[str]:
        """Some rows' times, as text."""
        return [self._time_labels[row] for row in rows]

    def layers(self, which: slice) -> np.ndarray:
        """The sum of some modes in the data's units, without the mean."""
        patterns = self.place_profiles[:, which].T * (1 if self.scale is None else self.scale)
        scores = self.time_profiles[:, which] * self.strengths[which]
        if chunks := getattr(self.regular, "chunks", None):  # A lazy field's stay lazy.
            import dask.array

            scores = dask.array.from_array(scores, (chunks[0], -1))
        return scores @ patterns

    def reconstruct(self, k: int | float | None = None) -> np.ndarray:
        truncation = Truncation.make(k, self.k, ", the number of modes kept")
        total = self.layers(slice(truncation.needed(np.sqrt(self.energy), 1.0)))
        return total if self.mean is None else total + self.mean

    def varimax(self) -> ModeFit:
        """The same sum, of modes that each lie on few places."""
        if not self.strengths.all():
            raise InputError(
                "a mode without any strength cannot be rotated; lower ", Parameter("k")
            )
        turn = rotate(self.place_profiles * self.strengths, "varimax").matrix
        relative = self.place_profiles * (self.strengths / self.strengths[0]) @ turn
        lengths = np.linalg.norm(relative, axis=0)
        signs = _natural_signs(relative.T / lengths[:, None])
        return replace(
            self,
            time_profiles=self.time_profiles @ turn * signs,
            place_profiles=relative / lengths * signs,
            strengths=lengths * self.strengths[0],
            energy=lengths**2 * self.energy[0],
            close_to_next=np.zeros(self.k, bool),
            is_rotated=True,
        )


def fit_modes(grid: Grid, k: K, center: bool, scale: bool, robust: bool, coslat: bool) -> ModeFit:
    automatic, (times, places) = isinstance(k, str) and k == "auto", grid.values.shape
    if times < 2:
        raise InputError("the data has readings of only one time; modes need at least two")
    most, reason = min(times - center, places), ", the fewer of the times and the places"
    truncation = None if automatic else Truncation.make(k, most, reason)
    areas = grid.places.areas() if coslat else None
    n_missing = 0 if grid.is_complete else int(np.count_nonzero(grid.missing()))
    values = kept = grid.values
    if robust or not grid.is_complete:
        purpose = f"finding the modes of {times:,} times x {places:,} places"
        remedy = Message("use fewer places, or longer steps as with ", Parameter("every", "1h"))
        memory.require(
            (_COPIES_IF_ROBUST if robust else _COPIES) * 8 * values.size, purpose, remedy
        )
        values = kept = np.asarray(values, float)

    incidents, is_whole = None, grid.is_complete
    if robust:
        incidents, flagged = find_incidents(values, grid.timeline)
        kept, is_whole = np.where(flagged, np.nan, values), is_whole and not flagged.any()
    imputation = None if is_whole else impute(kept, grid.timeline)
    regular = imputation.filled if imputation else values
    filled = np.where(np.isnan(values), regular, values) if robust else regular
    if grid.closed is not None:
        filled = np.where(grid.closed, np.nan, filled)

    units = divisors(kept, scale, areas)
    parts, count = _decomposed(regular, truncation, center, imputation, units)
    shown = slice(max(count, 1))
    signs = _natural_signs(parts.components[shown])
    return ModeFit(
        grid,
        filled,
        regular,
        parts.columns.centre.high if center else None,
        units,
        np.asarray(parts.left())[:, shown] * signs,
        parts.components[shown].T * signs,
        parts.singular_values[shown],
        parts.shares[shown],
        _close_to_next(parts.shares, times, places)[shown],
        parts.accuracy,
        n_missing,
        imputation.factors.rank if imputation else None,
        count if automatic else None,
        incidents,
        scale,
        coslat,
    )


def _decomposed(
    matrix: np.ndarray,
    truncation: Truncation | None,
    centred: bool,
    imputation: Imputation | None,
    units: np.ndarray | None,
) -> tuple[Decomposition, int]:
    """The wanted modes, or the recommended ones, and their number. The next may come with them."""
    most, source = min(len(matrix) - centred, matrix.shape[1]), mode_count.as_source(matrix)
    scale = units is not None and ScaleRule("given", units)

    def leading(count: float) -> Decomposition:
        wanted = Truncation(int(min(count, most)))
        return decompose(source, wanted, center=centred, scale=scale, wants_scores=True)

    if truncation is not None and truncation.share is not None:
        parts = leading(_FIRST_LOOK)
        while (energy := parts.shares)[:-1].sum() < truncation.share and len(energy) < most:
            lacking = (truncation.share - energy.sum()) / max(energy[-1], 1e-30)
            parts = leading(2 * (len(energy) + max(lacking, 0)))
        return parts, min(truncation.needed(np.sqrt(energy), 1.0) or most, most)
    clear, is_far_clear = None, False
    if imputation:
        clear, is_far_clear = mode_count.from_factors(
            imputation.factors,
            1 if units is None else units[imputation.order],
            len(matrix),
            centred,
            imputation.plain,
        )
    if (count := clear if truncation is None else truncation.most) is not None:
        # The next shows whether the last is distinct, but within the noise it is slow to find.
        needs_next = not (is_far_clear and count == clear)
        return leading(count + needs_next), min(count, most)
    # Beyond the rank of the imputation, a pattern may be no more than that of the missing values.
    rank = max(imputation.factors.rank, 1) if imputation else most
    count, noise = mode_count.standing_out(matrix, min(rank, most), scale)
    parts = leading(count + 2 - centred)
    # The rule judges centred data. The means add a mode, unless they are a mix of the others.
    if not centred and count < most:
        first, following = parts.singular_values[[0, count]]
        count += int(following > max(_ABOVE_NOISE * noise, mode_count.ROUNDING * first))
    return parts, count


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
