"""Finding a model's columns in new rows: by name where both sides have names, else by position."""

import re
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from eigenlens.core.sources.base import Source
from eigenlens.core.sources.names import matched
from eigenlens.errors import InputError, Parameter, listed, quoted
from eigenlens.tables.dataset import Dataset
from eigenlens.tables.matrices import open_matrix
from eigenlens.tables.names import closest
from eigenlens.tables.opening import is_read
from eigenlens.tables.reading import read
from eigenlens.tables.selection import Choice, FoundRoles, Selection
from eigenlens.tables.single_row import as_rows
from eigenlens.wording import counted, gist


def open_matched(
    data: Any,
    columns: tuple[str, ...] | None,
    width: int,
    standard: str = "the model",
    mean: np.ndarray | None = None,
) -> Source:
    """The model's columns in its order. Only a path, or what `read` gave, may have others."""
    if not is_read(data):
        return matched(open_matrix(data), columns, width, standard=standard)
    dataset = match(data, columns, width, standard, mean)
    if caution := getattr(dataset.shards[0], "caution", None):
        warnings.warn(caution, skip_file_prefixes=(str(Path(__file__).parents[1]),))
    return dataset.source


def match(
    data: Any,
    columns: tuple[str, ...] | None,
    width: int,
    standard: str = "the model",
    mean: np.ndarray | None = None,
) -> Dataset:
    """New rows, or one alone, with the model's columns in its order. Any others are labels.

    The dataset's `columns` keep the data's own names, and those of its `source` are the model's.
    Its `mean` stands in for the missing calls of genotypes.
    """
    dataset = read(as_rows(data))
    if (aligned := getattr(dataset.shards[0], "aligned", None)) is not None:  # Genotypes.
        shards = [aligned(columns, mean)]
        selection = Selection(FoundRoles(shards), Choice(dataset.choice.id))
        dataset = replace(dataset, shards=shards, selection=selection)
    if dataset.is_array:
        rows = getattr(dataset.shards[0], "source", None)
        if rows is None and dataset.n_columns != width:  # A file.
            raise InputError(
                f"{dataset.title} has {dataset.n_columns:,} columns and {standard} has {width:,}"
            )
        ordered = rows and matched(rows, columns, width, dataset.title, standard)
        return replace(dataset if ordered is rows else read(ordered), is_matched=True)
    if _are_names(columns) and dataset.has_header and _are_names(_own_names(dataset)):
        chosen = dataset.assign(columns=_by_name(dataset, columns or (), standard))
    elif columns and dataset.has_header and has_columns(dataset, columns):
        chosen = dataset.assign(columns=columns)
    else:
        chosen = _by_position(dataset, columns, width, standard)
    if chosen.n_columns != width:
        lost = [name for name in chosen.choice.columns or () if name in chosen.set_aside]
        raise InputError(f"{standard} needs {listed(lost)}; do not exclude its columns")
    return replace(chosen, is_matched=True, model_columns=columns)


def has_columns(dataset: Dataset, names: Sequence[str]) -> bool:
    return all(name in dataset.selection.found.names for name in names)


def _own_names(dataset: Dataset) -> list[str]:
    """Without that of a pandas index."""
    first = dataset.shards[0]
    return list(getattr(first, "places", None) or first.names or ())


def _are_names(names: Sequence[str] | None) -> bool:
    """False for the column_1, column_2 of a file without a header, and for pandas's 0, 1, 2."""
    if names is None:
        return False
    is_counted = all(name == str(place) for place, name in enumerate(names))
    return not (is_counted or all(re.fullmatch(r"column_\d+", name) for name in names))


def _by_name(dataset: Dataset, needed: Sequence[str], standard: str) -> list[str]:
    """The data's names for the model's columns, which may differ in how they were typed."""
    wanted = [name for name in needed if name not in dataset.selection.found.names]
    if not wanted:
        return list(needed)
    spare = sorted(dataset.found.keys() - set(needed))
    ours, theirs = Counter(map(gist, wanted)), Counter(map(gist, spare))
    if missing := [name for name in wanted if not ours[gist(name)] == theirs[gist(name)] == 1]:
        close = closest(missing[0], spare)
        hint = "" if close is None else f" (is {quoted(close)} its {quoted(missing[0])}?)"
        raise InputError(
            f"{dataset.title} lacks {listed(missing)}, which {standard} needs; "
            f"add or rename the columns{hint}"
        )
    by_gist = {gist(name): name for name in spare}
    taken = {name: by_gist[gist(name)] for name in wanted}
    dataset.shards[0].notes.append(
        f"took {listed(list(taken.values()))} for {standard}'s {listed(wanted)}"
    )
    return [taken.get(name, name) for name in needed]


def _by_position(
    dataset: Dataset, columns: tuple[str, ...] | None, width: int, standard: str
) -> Dataset:
    """Columns that only looked like labels count too, if that makes up the width."""
    id, named, exclude, _ = dataset.choice
    free = [name for name in _own_names(dataset) if name != id and name not in exclude]
    if named is None and len(free) == width:
        return dataset.assign(columns=free)
    # The model's own file had no header either, and these places held its measurements.
    if named is None and columns and has_columns(dataset, columns):
        last = max(list(dataset.found).index(name) for name in columns)
        if set(list(dataset.found)[last + 1 :]).isdisjoint(dataset.columns or ()):
            return dataset.assign(columns=columns)
    if dataset.n_columns != width:
        count = counted(dataset.n_columns, "column")
        raise InputError(
            f"{dataset.title} has {count} of numbers, but {standard} needs {width:,}; "
            "without names on both sides they go by position, so choose them with ",
            Parameter("columns", of_read=True),
        )
    return dataset
