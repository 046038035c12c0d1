"""A file, or several shards, as one matrix of measurements with its labels set aside."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import IO, Any

import numpy as np

from eigenlens import progress
from eigenlens.errors import InputError, listed
from eigenlens.io import roles
from eigenlens.io.ahead import read_ahead
from eigenlens.io.formats import READERS, open_shard
from eigenlens.io.paths import find_files
from eigenlens.io.roles import Role
from eigenlens.io.shard import Batch, Hints, Shard, reading
from eigenlens.tables.groups import find_groups
from eigenlens.tables.selection import select


@dataclass(frozen=True, eq=False)
class Dataset:
    """Measurements on disk, to be read whole or in batches, any number of times."""

    title: str
    shards: Sequence[Shard] = field(repr=False)
    columns: tuple[str, ...] | None = None  # None for arrays.
    set_aside: dict[str, str] = field(default_factory=dict)  # Column -> what it was taken for.
    id_column: str | None = None
    found: dict[str, Role] = field(default_factory=dict, repr=False)  # Before the user's choices.
    spool: IO[bytes] | None = field(default=None, repr=False)  # A pipe's copy; it goes with us.

    @property
    def n_rows(self) -> int | None:
        """The number of rows, where the format tells it without reading them."""
        counts = [shard.n_rows for shard in self.shards]
        return None if None in counts else sum(filter(None, counts))

    @property
    def n_columns(self) -> int:
        """The number of measurements in a row."""
        return len(self.columns) if self.columns else self.shards[0].width

    @cached_property
    def nbytes(self) -> int:
        """An estimate of the measurements' size in memory."""
        return sum(shard.nbytes(self.columns or ()) for shard in self.shards)

    @property
    def paths(self) -> list[Path]:
        """The files that are read."""
        return [shard.path for shard in self.shards if shard.path is not None]

    @property
    def has_header(self) -> bool:
        """Whether `columns` come from the file, and not from the columns' positions."""
        return self.shards[0].has_header

    @property
    def notes(self) -> list[str]:
        """What was skipped or assumed. Notes on a long file's end appear once it has been read."""
        return list(dict.fromkeys(note for shard in self.shards for note in shard.notes))

    @cached_property
    def group_columns(self) -> tuple[str, ...]:
        """The set-aside columns that sort the rows into a few groups, the likeliest first."""
        return find_groups(self.shards, self.set_aside)

    def choose(
        self,
        *,
        id: str | None = None,
        columns: Sequence[str] | None = None,
        exclude: Sequence[str] = (),
    ) -> Dataset:
        """The same files with another choice of columns, which replaces the present one."""
        if self.shards[0].names is not None:
            return replace(self, **select(self.title, self.found, id, columns, exclude)._asdict())
        if id is not None or columns is not None or exclude:
            raise InputError(
                f"{self.title} is an array, whose columns have no names to choose by; "
                "save the wanted columns alone, or use CSV or Parquet"
            )
        return self

    def load(self) -> Any:
        """All measurements, as an array, a read-only memory map, a sparse array or a polars table.

        A small text file comes as an array, which spares importing polars; `columns` names it.
        """
        if len(self.shards) == 1:
            return self.shards[0].load(self.columns or ())
        return _stack([batch.values for batch in self.batches(labels=False)])

    def batches(self, *, labels: bool = True) -> Iterator[Batch]:
        """Yield all rows in order, in bounded memory, and report the share read."""
        names = self.label_names if labels else []
        sizes = [shard.nbytes(self.columns or ()) for shard in self.shards]
        done, total = 0, max(1, sum(sizes))
        for shard, size in zip(self.shards, sizes, strict=True):
            for batch, share in read_ahead(shard.read(self.columns or (), names)):
                progress.report("reading", (done + share * size) / total)
                yield batch
            done += size

    def parts(self) -> list[Dataset]:
        """Cut into consecutive datasets that other processes can `load`, if they see the files."""
        return [
            Dataset(self.title, [part], self.columns)
            for shard in self.shards
            for part in shard.split()
        ]

    @property
    def label_names(self) -> list[str]:
        """The id, then the other set-aside columns, less the empty and the merely not chosen."""
        first = [] if self.id_column is None else [self.id_column]
        useless = (roles.EMPTY, roles.NOT_CHOSEN, roles.NESTED)
        return first + [
            name
            for name, taken_for in self.set_aside.items()
            if name != self.id_column and taken_for not in useless
        ]


def open_dataset(
    path: str | os.PathLike[str],
    *,
    id: str | None = None,
    columns: Sequence[str] | None = None,
    exclude: Sequence[str] = (),
    header: bool | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    transpose: bool = False,
) -> Dataset:
    """Open a file, a folder or glob of shards, or "-" for standard input, reading only its start.

    `columns` names the measurements outright; otherwise they are the columns of numbers that are
    not `id`, in `exclude`, or recognised as labels. `header` and `decimal` ("." or ",") settle
    what text can leave ambiguous. `sheet` is a workbook's sheet, by name or by number from 1, and
    `transpose` says that the samples are in columns.
    """
    everything = open_files(path, Hints(header, decimal, sheet, transpose))
    return everything.choose(id=id, columns=columns, exclude=exclude)


def dataset_of_table(
    table: Any,
    *,
    id: str | None = None,
    columns: Sequence[str] | None = None,
    exclude: Sequence[str] = (),
) -> Dataset:
    """A pandas, polars or Arrow table, with its labels recognised as those of a file are."""
    from eigenlens.io.frames import MemoryTable

    shard = MemoryTable(table, "the table")
    if not shard.n_rows:
        raise InputError("the table is empty; pass rows and columns of numbers")
    everything = Dataset(shard.title, [shard], found=shard.roles())
    return everything.choose(id=id, columns=columns, exclude=exclude)


def open_files(path: str | os.PathLike[str], hints: Hints) -> Dataset:
    """Open files and find their columns' roles, for a caller that looks before it will `choose`."""
    if hints.decimal not in (None, ".", ","):
        raise InputError(f"the decimal mark must be '.' or ',', not {hints.decimal!r}")
    typed = os.fspath(path)
    title = "standard input" if typed == "-" else typed
    with reading(title, "a table"):
        files = [] if typed == "-" else find_files(typed, READERS)
        spool = None if files and files[0].is_file() else _spool(files[0] if files else None)
        if spool is None:
            shards = [open_shard(file.absolute(), str(file), hints) for file in files]
        else:
            shards = [open_shard(Path(spool.name), title, hints)]
    _check_alike(shards)
    shards = [shard for shard in shards if shard.n_rows != 0]
    if not shards:
        raise InputError(f"{title} has no rows of data; check that it was saved completely")
    return Dataset(title, shards, found=_find_roles(shards), spool=spool)


def _spool(pipe: Path | None) -> IO[bytes]:
    """Copy a pipe, or else standard input, to a temporary file that can be read again."""
    import tempfile

    if pipe is None and (sys.stdin is None or sys.stdin.isatty()):
        raise InputError("nothing is piped to standard input; give a file's name in place of '-'")
    spool = tempfile.NamedTemporaryFile(prefix="eigenlens-")  # noqa: SIM115
    if pipe is None:
        shutil.copyfileobj(sys.stdin.buffer, spool)
    else:
        with pipe.open("rb") as handle:
            shutil.copyfileobj(handle, spool)
    spool.flush()
    return spool


def _check_alike(shards: Sequence[Shard]) -> None:
    # A text shard without rows may have no header either, and adds nothing whatever it has.
    for first, other in pairwise(shard for shard in shards if shard.n_rows != 0):
        ours, theirs = dict.fromkeys(first.names or ()), dict.fromkeys(other.names or ())
        if type(other) is not type(first):
            difference = "is in another format"
        elif lacking := [name for name in ours if name not in theirs]:
            difference = f"lacks {listed(lacking)}"
        elif extra := [name for name in theirs if name not in ours]:
            difference = f"also has {listed(extra)}"
        elif other.width != first.width:
            difference = f"has {other.width} columns, not {first.width}"
        else:
            continue
        raise InputError(
            f"the shard {other.title} differs from {first.title}: it {difference}; "
            "fix it, or leave it out with a pattern such as 'part-*.csv'"
        )


def _find_roles(shards: Sequence[Shard]) -> dict[str, Role]:
    found = shards[0].roles()
    for shard in shards[1:]:
        empty = [name for name, role in found.items() if role.taken_for == roles.EMPTY]
        if not empty:
            break
        later = shard.roles()
        found |= {name: later[name] for name in empty}
    return found


def _stack(blocks: list[Any]) -> Any:
    if isinstance(blocks[0], np.ndarray):
        return np.concatenate(blocks)
    if hasattr(blocks[0], "tocsr"):
        import scipy.sparse

        return scipy.sparse.vstack(blocks, format="csr")
    import polars as pl

    return pl.concat(blocks, how="vertical_relaxed")
