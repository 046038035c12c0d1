"""Numbers that stand for a missing value, such as -999: finding them, and making them NaN.

A code repeats exactly and lies far outside the rest of its column. How far it must lie depends on
how it is spelled, since true values repeat too: one country's area does in every year of a panel.
Distances are in ranges of the column's other values. Of the 586 tables that come with R, MASS,
psych, vegan, robustbase and 35 other packages, these thresholds stop one, for five cars with a
shoulder room of -2 inches.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from eigenlens.core.blocks.kinds import Columns, SparseRows
from eigenlens.core.machine.devices import to_host
from eigenlens.errors import InputError, Parameter, listed
from eigenlens.tables.extremes import Extremes

_USUAL_DISTANCE = 1  # For a number that is spelled as codes are.
_SHARED_DISTANCE, _SHARED_COUNT = 3, 5  # For any number, in several columns.
_LONE_DISTANCE = 20  # For any number, in one column.
_LEAST_LEVELS = 10  # Fewer distinct values may be doses or settings, spaced in any way.
_CEILING_DISTANCE = 0.1  # Readings come this near to a limit that clips them.
_OVER_RIVALS = 5  # Sparse counts have many far maxima, and some coincide.
_SMALL = 99  # Among a few rows, such a number repeats by chance.
_FILL = 1e19  # Beyond any integer: 1e20 and 9.97e36 are netCDF's and CMIP's fill values.


class _Suspect(NamedTuple):
    value: float
    column: int
    repeats: int
    distance: float
    levels: int
    is_only_negative: bool


def masked(values: Any, codes: Sequence[float] | None) -> Any:
    """A block, or a reader's values, with NaN for each code. It is copied only if it holds one."""
    if not codes:
        return values
    if isinstance(values, np.ndarray):
        found = np.isin(values, _as_stored(codes, values.dtype))
        # An empty array stands for the type of a Dask array's chunks.
        return np.where(found, np.nan, values) if found.any() or not found.size else values
    if isinstance(values, Columns):
        arrays = [masked(array, codes) for array in values.arrays]
        return Columns(arrays, np.result_type(values.dtype, *{each.dtype for each in arrays}))
    if isinstance(values, SparseRows):
        rows = masked(values.to_scipy(), codes)
        return rows if isinstance(rows, np.ndarray) else SparseRows.of(rows)
    if hasattr(values, "tocsr"):
        if 0 in codes:
            return masked(values.toarray(), codes)
        rows = values.tocsr()
        return type(rows)((masked(rows.data, codes), rows.indices, rows.indptr), rows.shape)
    if hasattr(values, "lazy"):
        import polars as pl

        columns = [pl.Series(each.name, masked(each.to_numpy(), codes)) for each in values]
        return pl.DataFrame(columns)
    return masked(to_host(values), codes)


@np.errstate(over="ignore")
def _as_stored(codes: Sequence[float], dtype: np.dtype) -> np.ndarray:
    """float32 holds neither -99.99 nor 1e20 exactly, and its values get saved as float64 too."""
    exact = np.array(codes, float)
    if dtype.kind != "f":
        return exact
    inexact = exact[(exact != np.floor(exact)) | (np.abs(exact) >= _FILL)]
    both = np.concatenate([exact, inexact.astype(np.float32)])
    stored = both.astype(dtype)
    return stored[np.isfinite(stored) | np.isinf(both)]


def refuse_codes(
    extremes: Extremes | None, title: str, columns: Sequence[str] | None, known: Sequence[float]
) -> None:
    """Stop at a number that may be a code. The user has named the `known` ones already."""
    if extremes is None or not (found := _find(extremes)):
        return
    value, places = next(iter(found.items()))
    if columns is None:
        where = f"column {places[0] + 1:,}" + " and others" * (len(places) > 1)
    else:
        where = listed([columns[place] for place in places], 3)
    codes = [*map(_spelled, [*known, *found])]
    raise InputError(
        f"{title}: {_spelled(value)} repeats far outside the other values of {where}, as a code "
        "for a missing value does; if it is one, use ",
        Parameter("na", codes, of_read=True),
        ", and if it is data, ",
        Parameter("na", [*codes[: len(known)], "none"] if known else [], of_read=True),
    )


def _spelled(value: float) -> float:
    """The shortest number that `masked` takes for it."""
    if value.is_integer() and abs(value) < 2**53:
        return int(value)
    with np.errstate(over="ignore"):
        single = np.float32(value)
    return float(str(single)) if float(single) == value else value


@cache
def _usual_codes() -> np.ndarray:
    """Surveys count down from all nines or repeat a digit. Loggers also use the lowest integer."""
    nines = [10**digits - 1 for digits in range(2, 11)]
    whole = [nine - less for nine in nines for less in (0, 1, 2, nine // 9, nine // 9 * 2)]
    pointed = [nine / 10**places for nine in nines[1:] for places in (1, 2, 3)]
    hundreds = [digit * 10**zeros for digit in range(1, 10) for zeros in range(2, 10)]
    negative = [9, 2**15 - 1, 2**15, 2**31, *hundreds]
    codes = [*whole, *pointed, *(-each for each in whole + pointed + negative)]
    return np.sort(np.array(codes, np.float32))


@np.errstate(over="ignore")
def _is_usual(values: Any) -> Any:
    codes, singles = _usual_codes(), np.asarray(values, np.float32)
    return (codes.take(codes.searchsorted(singles), mode="clip") == singles) | (
        np.abs(values) >= _FILL
    )


@np.errstate(all="ignore")
def _find(extremes: Extremes) -> dict[float, list[int]]:
    """Each code with the columns in which it stands out."""
    if not extremes.any_repeats():
        return {}
    by_value: dict[float, list[_Suspect]] = {}
    for suspect in _suspects(extremes):
        by_value.setdefault(suspect.value, []).append(suspect)
    counts = {value: sum(each.repeats for each in group) for value, group in by_value.items()}
    values, totals = np.array(list(counts)), np.array(list(counts.values()))
    unusual, found = ~_is_usual(values), {}
    for (value, group), is_unusual in zip(by_value.items(), unusual, strict=True):
        if counts[value] < 2 or not _is_far(group, is_unusual) or _is_ceiling(extremes, value):
            continue
        is_rival = unusual & (values != value) & (values / value > 0.5) & (values / value < 2)
        if counts[value] > _OVER_RIVALS * totals[is_rival].max(initial=0):
            found[value] = [each.column for each in group]
    return found


def _is_far(group: list[_Suspect], is_unusual: bool) -> bool:
    if not is_unusual:
        return True
    shared = [
        each.repeats for each in group if each.distance > _SHARED_DISTANCE and each.repeats > 1
    ]
    return (len(shared) > 1 and sum(shared) >= _SHARED_COUNT) or any(
        each.repeats > 1
        and each.levels >= _LEAST_LEVELS
        and (each.distance > _LONE_DISTANCE or each.is_only_negative)
        for each in group
    )


def _suspects(extremes: Extremes) -> Iterator[_Suspect]:
    """Each column's least and greatest value, if it lies outside the rest by their range."""
    low, high = extremes.ends
    ends = np.concatenate([low, high])
    plain = ends[~_is_usual(ends) & np.isfinite(ends)]
    for first, cells in extremes.panels():
        places = slice(first, first + cells.shape[1])
        # Several codes may share a column, and none of them belongs to the rest.
        coded = _is_usual(low[places]) | _is_usual(high[places])
        cells[:, coded] = np.where(_is_usual(cells[:, coded]), np.nan, cells[:, coded])
        for sign, values in ((-1, low[places]), (1, high[places])):
            rest = np.where(cells == values, np.nan, cells)
            least, most = np.fmin.reduce(rest), np.fmax.reduce(rest)
            is_usual = _is_usual(values)
            if plain.size:  # A column of nothing else, as of land in a map of the sea.
                is_bare = is_usual & ~(most > least) & ~((values > 0) & (values <= _SMALL))
                least[is_bare], most[is_bare] = plain.min(), plain.max()
            distance = (values - most if sign > 0 else least - values) / (most - least)
            is_only_negative = (values < 0) & (least >= 0)
            is_far = (distance > _USUAL_DISTANCE) | (is_usual & is_only_negative)
            is_far &= (values != 0) & np.isfinite(distance)
            is_far &= (np.abs(values) > _SMALL) | (np.isfinite(rest).sum(axis=0) >= _LEAST_LEVELS)
            columns = np.flatnonzero(is_far)
            counts = extremes.count(values[columns], first + columns, sign)
            levels = 1 + (np.diff(np.sort(rest[:, columns], axis=0), axis=0) > 0).sum(axis=0)
            fields = (values[columns], first + columns, counts, distance[columns], levels)
            yield from map(
                _Suspect,
                *(each.tolist() for each in fields),
                is_only_negative[columns],
                strict=True,
            )


def _is_ceiling(extremes: Extremes, value: float) -> bool:
    """Whether other values come up to it in the column that has it most often."""
    columns = np.flatnonzero(extremes.ends[1] == value)
    if value < 0 or not columns.size:
        return False
    cells = extremes.cells([columns[extremes.count(value, columns, 1).argmax()]])
    rest = cells[cells < value]
    rest = rest[~_is_usual(rest)]
    return bool(rest.size and value - rest.max() < _CEILING_DISTANCE * np.ptp(rest))
