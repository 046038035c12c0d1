"""Match a source's columns to those that are expected."""

from typing import TypeVar, cast

from eigenlens.errors import InputError, listed
from eigenlens.sources.base import Source

AnySource = TypeVar("AnySource", bound=Source)


def matched(
    source: AnySource,
    columns: tuple[str, ...] | None,
    width: int,
    subject: str = "the data",
    standard: str = "the model",
) -> AnySource:
    """The source with its columns in the expected order: by name where both have names."""
    if columns is None or source.columns is None:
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
