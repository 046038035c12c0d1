"""Finding a model's columns in a file or table of new rows."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from eigenlens.errors import InputError, listed, quoted
from eigenlens.io.shard import OR_EXCLUDE
from eigenlens.report.wording import counted, gist
from eigenlens.tables.dataset import Dataset
from eigenlens.tables.parts import Parts
from eigenlens.tables.selection import closest


@contextmanager
def needing_every_column() -> Iterator[None]:
    """Leaving a column out is no remedy where the model needs it."""
    try:
        yield
    except InputError as error:
        raise InputError(str(error).removesuffix(OR_EXCLUDE)) from error


def has_columns(dataset: Dataset, names: list[str]) -> bool:
    return all(name in dataset.found for name in names)


def _respelled(dataset: Dataset, needed: list[str]) -> list[str]:
    """The file's names for the model's columns, where they differ only in how they were typed."""
    wanted = [name for name in needed if name not in dataset.found]
    spare = sorted(dataset.found.keys() - needed)
    ours, theirs = Counter(map(gist, wanted)), Counter(map(gist, spare))
    if missing := [name for name in wanted if not ours[gist(name)] == theirs[gist(name)] == 1]:
        close = closest(missing[0], spare)
        hint = "" if close is None else f" (is {quoted(close)} its {quoted(missing[0])}?)"
        raise InputError(
            f"{dataset.title} lacks {listed(missing)}, which the model needs; "
            f"add or rename the columns{hint}"
        )
    by_gist = {gist(name): name for name in spare}
    taken = {name: by_gist[gist(name)] for name in wanted}
    dataset.shards[0].notes.append(
        f"took {listed(list(taken.values()))} for the model's {listed(wanted)}"
    )
    return [taken.get(name, name) for name in needed]


def matched_columns(
    dataset: Dataset, needed: list[str], id: str | None, *, by_name: bool
) -> Dataset:
    """Choose the model's columns: by name where both sides have names, else by position."""
    if has_columns(dataset, needed) and (by_name or dataset.has_header):
        return Parts(id, needed).assign(dataset)
    if by_name and dataset.has_header:
        return Parts(id, _respelled(dataset, needed)).assign(dataset)
    takes_all = id is None and len(dataset.found) == len(needed)
    dataset = Parts(id, list(dataset.found) if takes_all else None).assign(dataset)
    if dataset.n_columns != len(needed):
        raise InputError(
            f"{dataset.title} has {counted(dataset.n_columns, 'column')} of numbers, but "
            f"the model needs {len(needed):,}; without names on both sides they go by position"
        )
    return dataset
