"""Choosing the measurements of a table, from its columns' roles and the user's wishes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from eigenlens.errors import InputError, Parameter, listed, quoted
from eigenlens.io import roles
from eigenlens.io.column_names import placeholder
from eigenlens.io.roles import Role
from eigenlens.tables.names import closest

SUPPLEMENTARY, WEIGHTS = "supplementary", "weights"
# Where several columns could name the rows, the earlier kind wins.
_ID_PREFERENCE = (roles.ID, roles.TEXT, roles.CODE, roles.INDEX, roles.ROW_NUMBER, roles.NOT_CHOSEN)


class Choice(NamedTuple):
    """What the caller says of the columns, by name. What is left open is found out."""

    id: str | None = None
    columns: Sequence[str] | None = None
    exclude: Sequence[str] = ()
    aside: Mapping[str, str] = {}  # Column -> its other part, such as SUPPLEMENTARY.


class Selection(NamedTuple):
    """The columns to analyse, what each of the others was taken for, and which names the rows."""

    columns: tuple[str, ...]
    set_aside: dict[str, str]
    id_column: str | None


def select(title: str, found: dict[str, Role], choice: Choice) -> Selection:
    """Apply the caller's choices over the roles that were `found`, and refuse impossible ones."""
    id, columns, exclude, aside = choice
    named = dict.fromkeys(exclude, roles.EXCLUDED) | ({} if id is None else {id: roles.ID})
    check_known(title, found, [*named, *(columns or ()), *aside])
    if repeated := [name for name, count in Counter(columns or ()).items() if count > 1]:
        raise InputError(
            Parameter("columns"), f" names {listed(repeated)} more than once; name each once"
        )
    chosen = set(columns or ())
    for name, part in ({id: "the id"} | dict(aside)).items():
        if name in chosen:
            raise InputError(f"{quoted(name)} cannot be both {part} and a measurement; choose one")

    set_aside = {}
    for position, (name, role) in enumerate(found.items()):
        if part := aside.get(name) or named.get(name):
            set_aside[name] = part
        elif role.taken_for == roles.EMPTY and name == placeholder(position):
            continue  # A separator at the end of each row makes a column that nobody meant.
        elif name not in chosen and (role.taken_for or columns is not None):
            set_aside[name] = role.taken_for or roles.NOT_CHOSEN
    if columns is None:
        columns = [name for name, role in found.items() if role.taken_for is None]
    own = {name: name for name in found}  # These know their labels, as typed names do not.
    measured = tuple(own[name] for name in columns if name not in set_aside)
    return Selection(measured, set_aside, _find_id(found, set_aside) if id is None else id)


def check_known(title: str, found: dict[str, Role], names: Sequence[str]) -> None:
    """Refuse a name that no column has, and suggest the nearest."""
    unknown = [name for name in names if name not in found]
    if not unknown:
        return
    close = closest(unknown[0], list(found))
    hint = f"is it {quoted(close)}?" if close else f"it has {listed(list(found), 8)}"
    raise InputError(f"{title} has no column {listed(unknown)}; {hint}")


def _find_id(found: dict[str, Role], set_aside: dict[str, str]) -> str | None:
    candidates = (
        name
        for kind in _ID_PREFERENCE
        for name, taken_for in set_aside.items()
        if taken_for == kind and found[name].distinct
    )
    return next(candidates, None)
