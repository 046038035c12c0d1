"""Label columns as their distinct values and a code for each row, so that each is parsed once."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from eigenlens.core.machine.devices import to_host
from eigenlens.core.machine.pieces import joined
from eigenlens.errors import InputError, quoted
from eigenlens.io.batches import stacked
from eigenlens.io.typed import TypedTable, own_categories
from eigenlens.tables.dataset import Dataset

_LONG = 200_000  # Rows that repay starting the threads.


class Coded(NamedTuple):
    """Row i holds `levels[codes[i]]`. Every level is in some row."""

    levels: pl.DataFrame
    codes: np.ndarray

    def where(self, kept: np.ndarray) -> Coded:
        used = encode(pl.Series(self.codes[kept]))
        return Coded(self.levels[used.levels.to_series()], used.codes)


def encode(column: pl.Series) -> Coded:
    """The levels come sorted, with any null last and categories as plain text."""
    if column.dtype == pl.String:
        column = column.cast(own_categories())
    elif column.dtype.is_float():
        column = column.fill_nan(None)
    if len(column) > _LONG and len(column.head(_LONG // 100).rle()) < _LONG // 1000:
        runs = column.to_physical().rle().struct.field("len").to_numpy()  # As in a sorted table.
        if len(runs) < len(column) / 4:
            levels, codes = encode(column.gather(np.cumsum(runs, dtype=np.int64) - 1))
            return Coded(levels, np.repeat(codes.astype(np.min_scalar_type(len(levels))), runs))
    rows = column.alias("key").to_frame().lazy()
    engine: Literal["streaming", "in-memory"] = "streaming" if len(column) > _LONG else "in-memory"
    distinct = rows.unique().collect(engine=engine).to_series().sort(nulls_last=True)
    lookup = _lookup(distinct.drop_nulls().to_physical(), len(column))
    if lookup is None:
        found = (column.rank("dense") - 1).fill_null(len(distinct) - 1)
    else:
        found = rows.select(lookup).collect(engine=engine).to_series()
    if isinstance(distinct.dtype, pl.Categorical | pl.Enum):
        distinct = distinct.cast(pl.String)
    return Coded(distinct.alias(column.name).to_frame(), found.to_numpy())


def _encode_own(column: pl.Series, kind: pl.Categorical) -> Coded:
    """Text that we cast to `kind` ourselves has just its categories for levels."""
    names = kind.categories.to_series().alias(column.name)
    if column.dtype != kind or column.has_nulls() or names.has_nulls():
        return encode(column)
    # Threads number the categories in no fixed order.
    ranks = (names.rank("ordinal") - 1).to_numpy().astype(np.min_scalar_type(len(names)))
    chunks = column.to_physical().get_chunks()
    codes = joined(chunks, lambda chunk: ranks.take(chunk.to_numpy()), ranks.dtype)
    return Coded(names.sort().to_frame(), codes)


def _lookup(keys: pl.Series, n_rows: int) -> pl.Expr | None:
    """Where the keys lie on a short lattice, as stamps and ids do, a table beats any hashing."""
    if keys.is_empty() or not keys.dtype.is_integer() or keys.cast(float).abs().gt(4e18).any():
        return None
    numbers = keys.cast(pl.Int64).to_numpy()
    low = int(numbers.min())
    step = max(1, int(np.gcd.reduce(numbers - low)))
    size = (int(numbers.max()) - low) // step + 1
    if size > 8 * n_rows:
        return None
    table = np.full(size + 1, len(keys), np.uint32)  # The last entry is for null.
    table[(numbers - low) // step] = np.arange(len(keys))
    places = (pl.col("key").to_physical().cast(pl.Int64) - low) // step
    return places.fill_null(size).map_batches(
        pl.Series(table).gather, pl.UInt32, is_elementwise=True
    )


def combine(columns: Sequence[Coded]) -> Coded:
    """The combinations that occur, as levels with a column for each part."""

    def pair(left: Coded, right: Coded) -> Coded:
        both = encode(pl.Series(left.codes.astype(np.int64) * len(right.levels) + right.codes))
        first, second = np.divmod(both.levels.to_series().to_numpy(), len(right.levels))
        return Coded(left.levels[first].hstack(right.levels[second]), both.codes)

    return reduce(pair, columns)


def read_head(dataset: Dataset, names: Sequence[str]) -> pl.DataFrame:
    """The first rows of some columns, as they are stored."""
    shard: Any = dataset.shards[0]
    return shard.head(names)


def read_coded(
    dataset: Dataset, numbers: Sequence[str], labels: Sequence[str]
) -> tuple[pl.DataFrame, dict[str, Coded]]:
    """Whole columns in one pass: some as numbers, and others as labels."""
    kinds = {name: own_categories() for name in labels}
    pieces: dict[str, list[pl.Series]] = {name: [] for name in labels}
    # Leaving a column of readings out is no remedy for a bad cell in it.
    readings = replace(dataset.numbers(numbers), is_matched=True)
    typed = [shard for shard in dataset.shards if isinstance(shard, TypedTable)]
    values = [readings.load()] if typed else []
    for shard in typed:
        for name, kind in kinds.items():
            pieces[name].append(shard.label(name, kind))
    for batch in () if typed else readings.batches(labels):
        values.append(batch.values)
        for column in () if batch.labels is None else batch.labels:
            pieces[column.name].append(column.cast(kinds[column.name]))
    whole = stacked(values)
    if not isinstance(whole, pl.DataFrame):
        whole = to_host(whole)
        whole = pl.from_numpy(whole, list(numbers), orient="row") if numbers else pl.DataFrame()
    coded = {
        name: _encode_own(_stacked(dataset, name, pieces[name]), kinds[name]) for name in labels
    }
    return whole, coded


def _stacked(dataset: Dataset, name: str, parts: list[pl.Series]) -> pl.Series:
    kinds = {part.dtype for part in parts}
    if not any(kind.is_nested() or kind in (pl.Binary, pl.Object) for kind in kinds):
        try:
            return pl.concat([p.to_frame() for p in parts], how="vertical_relaxed").to_series()
        except pl.exceptions.PolarsError:
            pass
    raise InputError(
        f"{dataset.title}: column {quoted(name)} holds {' and '.join(sorted(map(str, kinds)))} "
        "values; convert it to text, numbers or dates"
    )
