"""What every file format offers, so that a dataset need not know one from another."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

from eigenlens.io.batches import Batch
from eigenlens.io.roles import Role


class Shard(Protocol):
    """One file, or a range of its rows. Shards can be pickled, and hold no open file.

    Arrays have no `names`, and ignore the `columns` and `labels` that they are asked for.
    """

    path: Path | None  # None for a table in memory.
    kind: str  # Shards of one kind hand out values that can be stacked.
    title: str  # What messages call it.
    names: tuple[str, ...] | None
    has_header: bool  # False where there are no names, or they are made up.
    samples: tuple[str, ...]  # If it was transposed, the names of its columns in the file.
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
