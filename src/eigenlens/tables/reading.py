"""`read`: the one opener, for every function and command."""

import os
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

from eigenlens.errors import InputError, Parameter
from eigenlens.io.column_names import column_name
from eigenlens.io.options import ReadOptions
from eigenlens.io.shard import Shard
from eigenlens.tables.annotated_formats import find_opener
from eigenlens.tables.dataset import Dataset
from eigenlens.tables.field_opening import FieldShard, is_netcdf
from eigenlens.tables.fields import is_field
from eigenlens.tables.matrices import as_table
from eigenlens.tables.matrix_shard import MatrixShard
from eigenlens.tables.names import as_names, split_lists
from eigenlens.tables.selection import FoundRoles, Selection
from eigenlens.tables.shards import open_shards

Names = Hashable | Iterable[Hashable]
NO_CODE = "none"  # Among the markers, it says that no further number is one.
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}


def read(
    path_or_table: Any,
    *,
    sep: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    skip_rows: int | Iterable[int] = (),
    na: str | float | Iterable[str | float] | None = None,
    sheet: str | int | None = None,
    key: str | None = None,
    transpose: bool = False,
    columns: Names | None = None,
    exclude: Names = (),
    id: Hashable | None = None,
) -> Dataset:
    """Open a table, and tell its measurements from the columns that label its rows.

    Only the start of a file is read until a function needs the rest. Every function that takes a
    path takes the result in its place.

    Args:
        path_or_table: A file, a folder or pattern of shards, or "-" for standard input; a pandas,
            polars or Arrow table; or a matrix that `pca` takes. AnnData, .h5ad, a 10x folder and a
            PLINK .bed come with the names of their rows and columns.
        sep: The character between cells. " " stands for any run of blanks.
        decimal: The decimal mark, "." or ",".
        header: Whether a row names the columns.
        skip_rows: The lines of a text file, or the rows of a sheet, to leave out. They count from
            1, as in an editor and in messages.
        na: Further markers of a missing value, as text or numbers. A number that repeats far
            outside the rest, as -999 does, is an error unless it is listed here, or the list is
            empty or includes "none".
        sheet: A workbook's sheet, by name or by number from 1.
        key: The array in a file that holds several, a table's column of lists, or a layer.
        transpose: The samples are in columns.
        columns: The measurements. By default, the columns of numbers that are not labels.
        exclude: Columns to leave out. Both also take the names of samples under `transpose`.
        id: The column that names the rows.

    Returns:
        The data, with the measurements' names in `columns`, and what was skipped or set aside in
        `notes`.

    Raises:
        InputError: The file cannot be read or is ambiguous, or an option does not fit it.

    >>> import polars as pl
    >>> data = read(pl.DataFrame({"site": ["a", "b"], "lead": [1.5, -9.0]}), na=-9)
    >>> data.columns, data.set_aside
    (('lead',), {'site': 'id'})
    """
    chosen = None if columns is None else as_names("columns", columns)
    excluded = as_names("exclude", exclude)
    markers, codes = _markers(na)
    options = ReadOptions(
        header=_among("header", header, (None, True, False)),
        decimal=_among("decimal", decimal, (None, ".", ",")),
        sheet=sheet,
        transpose=bool(_among("transpose", transpose, (False, True))),
        sep=_separator(sep),
        skip_rows=_line_numbers(skip_rows),
        na=markers,
        key=key,
    )
    if isinstance(path_or_table, Dataset):
        dataset = path_or_table
        _refuse(options, (), "applies as the data is opened; give it to the first el.read", na)
        if id is None and chosen is None and not excluded:
            return dataset
    elif is_netcdf(path_or_table) or is_field(path_or_table):
        _refuse(options, ("key", "na"), "does not apply to a field; leave it out")
        dataset = _of_shard(FieldShard(path_or_table, key, codes), options)
    elif (found := find_opener(path_or_table)) is not None:
        opener, allowed = found
        _refuse(options, allowed, "does not apply to this format; leave it out")
        if codes and "na" not in allowed:
            raise InputError(Parameter("na"), " does not apply to this format; leave it out")
        dataset = replace(_of_shard(opener(key, codes), options), trusts_numbers=not allowed)
    elif isinstance(path_or_table, str | os.PathLike):
        # The reader takes those that name samples, or a column of lists.
        wanted, unwanted = ((*each, *split_lists(each, ())) for each in (chosen or (), excluded))
        options = replace(options, columns=wanted, exclude=unwanted)
        title, shards, spool = open_shards(path_or_table, options)
        dataset = Dataset(title, shards, Selection(FoundRoles(shards)), options, spool)
    else:
        dataset = _in_memory(path_or_table, options, codes, chosen or ())
    if (lists := getattr(dataset.shards[0], "vectors", None)) and chosen:
        chosen = tuple(
            p for name in chosen for p in (lists.places if name == lists.column else [name])
        )
    if chosen or excluded:
        samples = {name for shard in dataset.shards for name in shard.samples}
        known, taken = (
            samples | dataset.selection.found.names.keys(),
            samples & {*options.columns, *options.exclude},
        )
        excluded = tuple(name for name in split_lists(excluded, known) if name not in taken)
        if chosen:
            chosen = tuple(name for name in split_lists(chosen, known) if name not in taken) or None
    if na is not None:
        has_no_other = not (markers or codes) or NO_CODE in map(str.casefold, markers)
        dataset = replace(dataset, codes=codes, trusts_numbers=has_no_other)
    return dataset.assign(
        id=None if id is None else column_name(id), columns=chosen, exclude=excluded
    )


def _of_shard(shard: Shard, options: ReadOptions, table: Any = None) -> Dataset:
    return Dataset(shard.title, [shard], Selection(FoundRoles([shard])), options, table=table)


def _in_memory(
    data: Any, options: ReadOptions, codes: Sequence[float], chosen: Sequence[str]
) -> Dataset:
    if (table := as_table(data)) is None:
        _refuse(options, ("transpose", "na"), "applies to files; leave it out for data in memory")
        return _of_shard(MatrixShard(data, options.transpose, codes), options)
    from eigenlens.tables.in_memory import MemoryTable

    _refuse(options, ("na", "key"), "applies to files; leave it out for a table in memory")
    options = replace(options, columns=tuple(chosen))
    return _of_shard(MemoryTable(table, options), options, table)


def index_as_columns(dataset: Dataset, names: Sequence[str | None]) -> Dataset:
    """A pandas table with each level of its index as a column of that name, or none for None."""
    from eigenlens.tables.in_memory import MemoryTable

    shards = [MemoryTable(dataset.table, dataset.options, names)]
    selection = Selection(FoundRoles(shards), dataset.choice)
    return replace(dataset, shards=shards, selection=selection).assign()


def _refuse(options: ReadOptions, allowed: tuple[str, ...], reason: str, na: Any = None) -> None:
    given = [name for name, value in vars(options).items() if value != getattr(ReadOptions, name)]
    for name in given + ["na"] * (na is not None):
        if name not in allowed:
            raise InputError(Parameter(name), f" {reason}")


def _among(name: str, value: Any, choices: tuple[Any, ...]) -> Any:
    if isinstance(value, Hashable) and value in choices:
        return value
    wanted = " or ".join(repr(choice) for choice in choices if choice is not None)
    raise InputError(Parameter(name), f" must be {wanted}, not {value!r}")


def _separator(sep: str | None) -> str | None:
    if sep is None:
        return None
    mark = _SEPARATORS.get(sep, sep) if isinstance(sep, str) else ""
    if len(mark) != 1 or not mark.isascii() or mark in '\r\n"':
        raise InputError(
            Parameter("sep"), f" must be one ASCII character, 'tab' or 'space', not {sep!r}"
        )
    return mark


def _line_numbers(skip_rows: Any) -> tuple[int, ...]:
    lines = list(skip_rows) if isinstance(skip_rows, Iterable) else [skip_rows]
    if not all(isinstance(line, Integral) and int(line) > 0 for line in lines):
        raise InputError(
            Parameter("skip_rows"), f" lists lines by their numbers from 1, not {skip_rows!r}"
        )
    return tuple(sorted(set(map(int, lines))))


def _markers(na: Any) -> tuple[tuple[str, ...], tuple[float, ...]]:
    """Those that are text, and those that are numbers, which match however a cell spells them."""
    given = list(na) if isinstance(na, Iterable) and not isinstance(na, str) else [na]
    texts, numbers = [], []
    for marker in [] if na is None else given:
        if not isinstance(marker, str | Real):
            raise InputError(Parameter("na"), f" lists text or numbers, not {marker!r}")
        try:
            numbers.append(float(marker.replace(",", ".") if isinstance(marker, str) else marker))
        except ValueError:
            texts.append(str(marker))
    return tuple(texts), tuple(numbers)
