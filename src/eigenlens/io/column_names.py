"""Giving every column a name of its own, as text."""

from collections import Counter
from collections.abc import Container, Sequence

from eigenlens.errors import InputError, Message, Parameter, listed


def placeholder(position: int) -> str:
    """Name a column that has no name by its place, which is given from 0 and shown from 1."""
    return f"column_{position + 1}"


def column_name(label: object) -> str:
    """A pandas label as text. The levels of a MultiIndex are joined."""
    return " / ".join(map(str, label)) if isinstance(label, tuple) else str(label)


def unused_name(name: str, taken: Container[str], suffix: str = "_") -> str:
    """For a column that joins others, whatever the user has called them."""
    while name in taken:
        name += suffix
    return name


def usable_names(title: str, given: Sequence[str]) -> list[str]:
    """The names, which must differ. A blank one is named by its place."""
    names = [name or placeholder(position) for position, name in enumerate(given)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{title} repeats the columns {listed(repeated)}; rename them")
    return names


def or_exclude(name: str) -> Message:
    """The end of a message about a bad cell in this column."""
    return Message(", or leave the column out with ", Parameter("exclude", name, of_read=True))
