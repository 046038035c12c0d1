"""What every file format offers, so that a dataset need not know one from another."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from eigenlens.errors import EigenlensError, InputError

if TYPE_CHECKING:
    import polars as pl

    from eigenlens.io.roles import Role

# Large enough to keep every core busy, small enough that a few at once go unnoticed.
BATCH_BYTES = 16 * 2**20
# What one task on a cluster reads.
PART_BYTES = 64 * 2**20
# Ends a message about a bad cell. A verb that has no such option takes it off.
OR_EXCLUDE = ", or leave the column out with --exclude"


class Batch(NamedTuple):
    """Consecutive rows: their measurements, and the set-aside columns that label them."""

    values: Any
    labels: pl.DataFrame | None


@dataclass(frozen=True)
class Hints:
    """The user's answers to what a file can leave ambiguous. None means find out."""

    header: bool | None = None
    decimal: str | None = None
    sheet: str | int | None = None  # A name, or a number from 1.
    transpose: bool = False  # The samples are in columns.


class Shard(Protocol):
    """One file, or a range of its rows. Shards can be pickled, and hold no open file.

    Arrays have no `names`, and ignore the `columns` and `labels` that they are asked for.
    """

    path: Path | None  # None for a table in memory.
    title: str  # What messages call it.
    names: tuple[str, ...] | None
    has_header: bool  # False where there are no names, or they are made up.
    width: int
    n_rows: int | None
    notes: list[str]  # What was skipped or assumed in reading it.

    def roles(self) -> dict[str, Role]:
        """Say what each named column seems to be."""

    def nbytes(self, columns: Sequence[str]) -> int:
        """Estimate the size of `columns` in memory."""

    def load(self, columns: Sequence[str]) -> Any:
        """Read `columns` of every row."""

    def read(self, columns: Sequence[str], labels: Sequence[str]) -> Iterator[tuple[Batch, float]]:
        """Yield batches of bounded size, each with the share of the shard read so far."""

    def split(self) -> Sequence[Shard]:
        """Cut into ranges of about PART_BYTES that can be read apart, as far as the format lets."""


def placeholder(position: int) -> str:
    """Name a column that has no name by its place, which is given from 0 and shown from 1."""
    return f"column_{position + 1}"


def column_name(label: Any) -> str:
    """A pandas label as text. The levels of a MultiIndex are joined."""
    return " / ".join(map(str, label)) if isinstance(label, tuple) else str(label)


def unused_name(name: str, taken: Container[str], suffix: str = "_") -> str:
    """For a column that joins others, whatever the user has called them."""
    while name in taken:
        name += suffix
    return name


def row_slices(count: int, row_bytes: float, limit: int) -> list[slice]:
    """`row_ranges` of an array's rows."""
    return [slice(rows.start, rows.stop) for rows in row_ranges(range(count), row_bytes, limit)]


def row_ranges(rows: range, row_bytes: float, limit: int) -> list[range]:
    """Cut `rows` into consecutive ranges of at most `limit` bytes, and at least one row."""
    step = max(1, int(limit // max(1, row_bytes)))
    return [rows[start : start + step] for start in range(0, len(rows), step)]


@contextmanager
def reading(title: str, kind: str, *damage: type[BaseException]) -> Iterator[None]:
    """Turn a library's complaints about a file, the exceptions in `damage`, into one message."""
    expected: tuple[type[BaseException], ...] = (OSError, *damage)
    try:
        yield
    except EigenlensError:
        raise
    except expected as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(
                f"cannot read {title}: {error.strerror}; check the path and its permissions"
            ) from error
        cause = str(error).strip().partition("\n")[0][:120].rstrip(".")
        raise InputError(f"{title} is damaged or is not {kind} ({cause}); save it again") from error
