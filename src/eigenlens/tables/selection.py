"""Choosing the measurements of a table, from its columns' roles and the user's wishes."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from eigenlens.errors import InputError, listed, quoted
from eigenlens.io import roles
from eigenlens.io.roles import Role
from eigenlens.io.shard import placeholder

# Where several columns could name the rows, the earlier kind wins.
_ID_PREFERENCE = (roles.ID, roles.TEXT, roles.CODE, roles.INDEX, roles.ROW_NUMBER, roles.NOT_CHOSEN)


class Selection(NamedTuple):
    """The columns to analyse, what each of the others was taken for, and which names the rows."""

    columns: tuple[str, ...]
    set_aside: dict[str, str]
    id_column: str | None


def select(
    title: str,
    found: dict[str, Role],
    id: str | None,
    columns: Sequence[str] | None,
    exclude: Sequence[str],
) -> Selection:
    """Apply the user's choices over the roles that were `found`, and refuse impossible ones."""
    check_known(title, found, [*([] if id is None else [id]), *(columns or ()), *exclude])
    repeated = [name for name, count in Counter(columns or ()).items() if count > 1]
    if repeated:
        raise InputError(f"--columns names {listed(repeated)} more than once; name each once")
    if id is not None and id in (columns or ()):
        raise InputError(f"{quoted(id)} cannot be both the id and a measurement; choose one")

    chosen, excluded = set(columns or ()), set(exclude)
    set_aside = {}
    for name, role in found.items():
        if name == id:
            set_aside[name] = roles.ID
        elif name in excluded:
            set_aside[name] = roles.EXCLUDED
        elif name not in chosen and (role.taken_for or columns is not None):
            set_aside[name] = role.taken_for or roles.NOT_CHOSEN
    measured = tuple(
        name for name in (found if columns is None else columns) if name not in set_aside
    )
    # A separator at the end of each row makes a column that nobody meant.
    for position, name in enumerate(found):
        if set_aside.get(name) == roles.EMPTY and name == placeholder(position) and measured:
            del set_aside[name]
    if not measured:
        taken = ", ".join(f"{quoted(name)} ({why})" for name, why in list(set_aside.items())[:5])
        raise InputError(
            f"{title} has no columns of measurements: set aside {taken}; "
            "name columns of numbers with --columns"
        )
    return Selection(measured, set_aside, id if id is not None else _find_id(found, set_aside))


def closest(wanted: str, names: Sequence[str]) -> str | None:
    """The name that is spelled nearly as `wanted`, if one is."""
    import difflib

    spelled = {name.casefold(): name for name in names}
    close = difflib.get_close_matches(wanted.casefold(), spelled, n=1, cutoff=0.8)
    return spelled[close[0]] if close else None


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
