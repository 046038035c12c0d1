"""A table's column of lists, such as embeddings, as a matrix."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from eigenlens.errors import InputError, Parameter, listed, quoted
from eigenlens.io.options import ReadOptions

_KEY = Parameter("key", of_read=True)


class Vectors(NamedTuple):
    """The column, and a name for each place in its lists."""

    column: str
    places: dict[str, int]

    def matrix(self, lists: pl.Series, title: str, first_row: int) -> np.ndarray:
        """A row for each list, of NaN where there is none."""
        width = len(self.places)
        if lists.dtype == pl.List:
            if len(odd := (lists.list.len() != width).arg_true()):
                raise InputError(
                    f"{title}, row {first_row + odd[0] + 1}: {quoted(self.column)} holds "
                    f"{len(lists[odd[0]])} numbers, not {width} as the first; give all one length"
                )
            lists = lists.list.to_array(width)
        is_absent = lists.is_null().to_numpy()
        values = lists.drop_nulls().to_numpy().reshape(-1, width)
        if not is_absent.any():
            return values
        whole = np.full((len(lists), width), np.nan, np.result_type(values, np.float32))
        whole[~is_absent] = values
        return whole


def find_vectors(
    title: str,
    schema: Mapping[str, pl.DataType],
    head: Callable[[str], pl.Series],
    options: ReadOptions,
) -> Vectors | None:
    """The column that the user names, or else the one whose lists outnumber the plain numbers."""
    widths, floats = {}, []
    for name, kind in schema.items():
        if isinstance(kind, pl.Array | pl.List) and kind.inner.is_numeric():
            is_fixed = isinstance(kind, pl.Array)
            lengths = [kind.size] if is_fixed else head(name).list.len().drop_nulls().to_list()  # type: ignore[union-attr]
            # Lists of whole numbers that vary in length are tokens or ids.
            if lengths and lengths[0] and (kind.inner.is_float() or len(set(lengths)) == 1):
                widths[name] = lengths[0]
                floats += [name] * kind.inner.is_float()
    if (key := options.key or next(filter(widths.get, options.columns), None)) is None:
        plain = max(1, sum(kind.is_numeric() for kind in schema.values()))
        found = [name for name in floats or widths if widths[name] > plain]
        if len(found) > 1:
            problem = f"{title} has several columns of lists; give "
            raise InputError(problem, _KEY, f" one of {listed(found)}")
        if not found:
            return None
        key = found[0]
    elif key not in widths:
        offer = f"it has {listed(list(widths))}" if widths else "leave the option out"
        raise InputError(f"{title} has no column {quoted(key)} of lists for ", _KEY, f"; {offer}")
    return Vectors(key, {f"{key}[{place}]": place for place in range(widths[key])})
