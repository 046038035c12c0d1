"""Columns' names. They are text everywhere inside, and remember a label of another type."""

import csv
import datetime
import re
from collections.abc import Container, Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from eigenlens.errors import InputError
from eigenlens.io.column_names import column_name

_TABLES = {(library, "DataFrame") for library in ("pandas", "polars", "modin", "cudf")}
_TABLES |= {("pyarrow", "Table")}


class Name(str):
    """The text of a pandas label, with the `label` itself and the names of its index's `levels`."""

    label: Hashable
    levels: tuple[Hashable, ...]


class NameList(str):
    """As typed in a command: one name, or if no column has it, several between commas."""


def split_lists(names: Iterable[str], known: Container[str]) -> tuple[str, ...]:
    """The names, with each `NameList` that is not `known` split."""
    split = []
    for name in names:
        if not isinstance(name, NameList) or name in known:
            split.append(name)
        else:
            cells = next(csv.reader([name.replace("\n", " ")]), [])
            split += [cell if cell in known else cell.strip() for cell in cells if cell]
    return tuple(split)


def _name(label: Hashable, levels: tuple[Hashable, ...]) -> Name:
    name = Name(column_name(label))
    name.label, name.levels = label, levels
    return name


def is_table(data: object) -> bool:
    """Whether it is a pandas, polars or Arrow table. Asking those libraries would import them."""
    kinds = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(data).__mro__}
    return not kinds.isdisjoint(_TABLES)


def names_of(table: Any) -> tuple[str, ...]:
    """The names of a pandas, polars or Arrow table's columns."""
    if not hasattr(table, "iloc"):
        return tuple(table.columns if hasattr(table, "lazy") else table.column_names)
    labels, levels = table.columns.tolist(), tuple(table.columns.names)
    if levels == (None,) and set(map(type, labels)) <= {str}:
        return tuple(labels)
    return tuple(_name(label, levels) for label in labels)


def index_of(table: Any) -> list[str]:
    """The columns of an Arrow table in which pandas stored its index."""
    metadata = table.schema.metadata if hasattr(type(table), "column_names") else None
    if not metadata:
        return []
    from eigenlens.io.typed import stored_index

    return [name for name in stored_index(metadata.get(b"pandas")) if name in table.column_names]


def holds_lists(column: Any) -> bool:
    """Whether the first value of a pandas column is a list or an array."""
    first = column.iloc[:1] if column.iloc[:1].notna().all() else column.dropna().iloc[:1]
    return any(isinstance(cell, list | np.ndarray) for cell in first)


def as_index(pandas: Any, names: Sequence[str], heading: str | None = None) -> Any:
    """A pandas index of the labels that these names stand for."""
    if not (names and all(isinstance(name, Name) for name in names)):
        return pandas.Index([getattr(name, "label", name) for name in names], name=heading)
    labels, levels = [name.label for name in names], names[0].levels  # type: ignore[attr-defined]
    if len(levels) > 1:
        return pandas.MultiIndex.from_tuples(labels, names=levels)
    name = heading if levels[0] is None else levels[0]
    return pandas.Index(labels, name=name, tupleize_cols=False)


def encoded_labels(names: Sequence[str] | None) -> dict[str, Any] | None:
    """What JSON must hold beside `names` for `decoded_labels` to restore them, if anything."""
    if not (names and all(isinstance(name, Name) for name in names)):
        return None
    labels, levels = [name.label for name in names], names[0].levels  # type: ignore[attr-defined]
    return {"labels": list(map(_encoded, labels)), "levels": list(map(_encoded, levels))}


def decoded_labels(names: Sequence[str], saved: dict[str, Any] | None) -> tuple[str, ...]:
    """The saved `names`, knowing their labels again. Raises ValueError if the two do not fit."""
    if saved is None:
        return tuple(names)
    try:
        levels = tuple(map(_decoded, saved["levels"]))
        restored = tuple(map(Name, names))
        for name, label in zip(restored, saved["labels"], strict=True):
            name.label, name.levels = _decoded(label), levels
            if len(levels) != 1 and len(name.label) != len(levels):  # type: ignore[arg-type]
                raise ValueError("a label does not have one part for each level")
    except (KeyError, TypeError) as error:
        raise ValueError(f"the columns' labels cannot be read: {error!r}") from None
    return restored


def _encoded(label: Any) -> Any:
    if isinstance(label, np.number | np.bool_):
        label = label.item()
    if isinstance(label, tuple):
        return list(map(_encoded, label))
    if isinstance(label, datetime.date) and label == label:  # NaT is a datetime too.
        return {"datetime" if isinstance(label, datetime.datetime) else "date": label.isoformat()}
    is_plain = isinstance(label, int | None) or (isinstance(label, float) and np.isfinite(label))
    return label if is_plain else str(label)


def _decoded(label: Any) -> Hashable:
    if isinstance(label, list):
        return tuple(map(_decoded, label))
    if not isinstance(label, dict):
        return label
    if "date" in label:
        return datetime.date.fromisoformat(label["date"])
    return datetime.datetime.fromisoformat(label["datetime"])


def as_names(option: str, value: Any) -> tuple[str, ...]:
    """What a user passed as one column's name or several. pandas lets a name be a number."""
    if value is None:
        return ()
    labels = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not all(isinstance(label, Hashable) for label in labels):
        raise InputError(f"{option} must be a column's name or a list of names")
    return tuple(label if isinstance(label, str) else column_name(label) for label in labels)


def made_unique(names: list[str]) -> list[str]:
    """With -1, -2 after each repeat, as anndata names genes that share a symbol."""
    if len(taken := set(names)) == len(names):
        return names
    counts: dict[str, int] = {}
    unique = []
    for name in names:
        own = name
        while name in counts and own in taken:
            counts[name] += 1
            own = f"{name}-{counts[name]}"
        counts.setdefault(name, 0)
        taken.add(own)
        unique.append(own)
    return unique


def gist_of_label(name: str) -> str:
    """What R keeps of a label in making a column's name of it: "1st try" becomes "X1st.try"."""
    return re.sub(r"[\W_]", "", name).removeprefix("X").casefold()


def closest(wanted: str, names: Sequence[str]) -> str | None:
    """The name that is spelled nearly as `wanted`, if one is."""
    import difflib

    spelled = {name.casefold(): name for name in names}
    close = difflib.get_close_matches(wanted.casefold(), spelled, n=1, cutoff=0.8)
    return spelled[close[0]] if close else None
