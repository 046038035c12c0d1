"""Match a source's columns to those that are expected."""

from typing import cast

from eigenlens.core.sources.base import Source
from eigenlens.errors import InputError, listed


def _only_numbered(first: tuple[str, ...], second: tuple[str, ...]) -> bool:
    """Whether one side has names and the other just the 0, 1, 2 that pandas puts in their place."""
    return (
        first != second
        and set(first).isdisjoint(second)
        and any(names == tuple(map(str, range(len(names)))) for names in (first, second))
    )


def matched[AnySource: Source](
    source: AnySource,
    columns: tuple[str, ...] | None,
    width: int,
    subject: str = "the data",
    standard: str = "the model",
) -> AnySource:
    """The source with its columns in the expected order: by name where both have names."""
    if columns is None or source.columns is None or _only_numbered(columns, source.columns):
        if source.width != width:
            raise InputError(f"{subject} has {source.width:,} columns and {standard} has {width:,}")
        return source
    if source.columns == columns:
        return source
    places, known = {name: index for index, name in enumerate(source.columns)}, set(columns)
    problems = []
    if missing := [name for name in columns if name not in places]:
        problems.append(f"lacks the columns {listed(missing)}")
    if unknown := [name for name in places if name not in known]:
        problems.append(f"has the unknown columns {listed(unknown)}")
    if problems:
        raise InputError(f"{subject} {' and '.join(problems)}; give it those that {standard} has")
    return cast(AnySource, source.select([places[name] for name in columns]))
