"""Choosing the measurements of a table, from its columns' roles and the user's wishes."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from eigenlens.errors import InputError, Parameter, listed, quoted
from eigenlens.io import roles
from eigenlens.io.column_names import placeholder
from eigenlens.io.roles import Role
from eigenlens.io.shard import Shard
from eigenlens.tables.names import closest
from eigenlens.wording import by_role

SUPPLEMENTARY, WEIGHTS = "supplementary", "weights"
ANNOTATION = "annotation"  # Numbers that are stored beside a matrix.
# Where several columns could name the rows, the earlier kind wins.
_ID_PREFERENCE = (roles.ID, roles.TEXT, roles.CODE, roles.INDEX, roles.ROW_NUMBER, roles.NOT_CHOSEN)
_MOST_NAMED = 20


class Choice(NamedTuple):
    """What the caller says of the columns, by name. What is left open is found out."""

    id: str | None = None
    columns: Sequence[str] | None = None
    exclude: Sequence[str] = ()
    aside: Mapping[str, str] = {}  # Column -> its other part, such as SUPPLEMENTARY.


class FoundRoles:
    """What each column seems to be. It is found on first use, as a model's columns need none."""

    def __init__(self, shards: Sequence[Shard]) -> None:
        self._shards = shards
        # These know their labels' types, as names that were typed do not.
        self.names = {name: name for name in shards[0].names or ()}

    @cached_property
    def by_name(self) -> dict[str, Role]:
        """As in the first shard where the column has values."""
        found = self._shards[0].roles()
        for shard in self._shards[1:]:
            empty = [name for name, role in found.items() if role.taken_for == roles.EMPTY]
            if not empty:
                break
            later = shard.roles()
            found |= {name: later[name] for name in empty}
        return found


@dataclass(frozen=True)
class Selection:
    """The caller's choices over the roles that were found."""

    found: FoundRoles
    choice: Choice = field(default_factory=Choice)
    text_id: str = roles.ID  # What to call a column of text that names the rows.

    def check(self, title: str) -> None:
        """Refuse impossible choices."""
        id, columns, exclude, aside = self.choice
        named = [*([] if id is None else [id]), *(columns or ()), *exclude, *aside]
        check_known(title, self.found.names, named)
        if len(chosen := set(columns or ())) < len(columns or ()):
            repeated = [name for name, count in Counter(columns).items() if count > 1]
            raise InputError(
                Parameter("columns"), f" names {listed(repeated)} more than once; name each once"
            )
        for name, part in [(id, "the id"), *aside.items()]:
            if name is not None and name in chosen:
                raise InputError(
                    f"{quoted(name)} cannot be both {part} and a measurement; choose one"
                )

    @cached_property
    def _named(self) -> dict[str, str]:
        id, _, exclude, aside = self.choice
        return {
            **dict.fromkeys(exclude, roles.EXCLUDED),
            **({} if id is None else {id: roles.ID}),
            **aside,
        }

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The measurements."""
        if (columns := self.choice.columns) is None:
            columns = [name for name, role in self.found.by_name.items() if role.taken_for is None]
        names, named = self.found.names, self._named
        return tuple([names[name] for name in columns if name not in named])

    @cached_property
    def _others(self) -> dict[str, str]:
        measured = set(self.columns)
        return {
            name: self._named.get(name) or role.taken_for or roles.NOT_CHOSEN
            for place, (name, role) in enumerate(self.found.by_name.items())
            # A separator at the end of each row makes a column that nobody meant.
            if name not in measured and (role.taken_for, name) != (roles.EMPTY, placeholder(place))
        } | self._named

    @cached_property
    def id_column(self) -> str | None:
        if self.choice.id is not None:
            return self.choice.id
        candidates = (
            name
            for kind in _ID_PREFERENCE
            for name, taken_for in self._others.items()
            if taken_for == kind and self.found.by_name[name].distinct
        )
        return next(candidates, None)

    @cached_property
    def set_aside(self) -> dict[str, str]:
        """What each of the other columns was taken for."""
        id = self.id_column
        is_text = id is not None and self._others[id] == roles.TEXT
        return self._others | {id: self.text_id} if id and is_text else self._others

    @property
    def notes(self) -> list[str]:
        """One for each thing that columns were taken for."""
        kinds = by_role(self.set_aside).items()
        return [f"set aside {listed(names, _MOST_NAMED)}: {kind}" for kind, names in kinds]


def check_known(title: str, found: Collection[str], names: Sequence[str]) -> None:
    """Refuse a name that no column has, and suggest the nearest."""
    unknown = [name for name in names if name not in found]
    if not unknown:
        return
    close = closest(unknown[0], list(found))
    hint = f"is it {quoted(close)}?" if close else f"it has {listed(list(found), 8)}"
    raise InputError(f"{title} has no column {listed(unknown)}; {hint}")
