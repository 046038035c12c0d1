"""A file, several shards or a table in memory as one matrix, with its labels set aside."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from eigenlens.core.sources.base import Source
from eigenlens.errors import InputError, Parameter, listed, quoted
from eigenlens.io import roles
from eigenlens.io.batches import Batch
from eigenlens.io.options import ReadOptions
from eigenlens.io.roles import Role
from eigenlens.io.shard import Shard
from eigenlens.tables.annotated import AnnotatedShard
from eigenlens.tables.extremes import Extremes
from eigenlens.tables.file_source import is_held
from eigenlens.tables.groups import find_groups
from eigenlens.tables.held import HeldShard
from eigenlens.tables.matrix_shard import MatrixShard
from eigenlens.tables.measurements import Measurements
from eigenlens.tables.missing_codes import refuse_codes
from eigenlens.tables.selection import ANNOTATION, Choice, FoundRoles, Selection
from eigenlens.tables.shards import Spool

if TYPE_CHECKING:
    import numpy as np
    import polars as pl


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """What `read` gives: measurements to be read whole or in batches, any number of times.

    Attributes:
        title: What messages call it.
        options: How the file was parsed.
        codes: The numbers that mark a missing value.
        trusts_numbers: Whether the user has said that no other number does.
        table: The user's pandas, polars or Arrow table, if that is what was read.
        is_matched: Whether a model needs exactly these columns, so that none can be left out.
        model_columns: What that model calls them.
    """

    title: str
    shards: Sequence[Shard]
    selection: Selection
    options: ReadOptions = field(default_factory=ReadOptions)
    spool: Spool | None = None
    codes: tuple[float, ...] = ()
    trusts_numbers: bool = False
    table: Any = None
    is_matched: bool = False
    model_columns: tuple[str, ...] | None = None

    @property
    def columns(self) -> tuple[str, ...] | None:
        """The names of the measurements, or None for an array without any."""
        first = self.shards[0]
        if first.names is not None:
            return self.selection.columns
        return first.source.columns if isinstance(first, MatrixShard) else None

    @property
    def set_aside(self) -> dict[str, str]:
        """What each of the other columns was taken for."""
        return self.selection.set_aside

    @property
    def id_column(self) -> str | None:
        """The column that names the rows, if one does."""
        first = self.shards[0]
        return first.id_column if isinstance(first, MatrixShard) else self.selection.id_column

    @property
    def found(self) -> dict[str, Role]:
        """What each column seemed to be, before the user's choices."""
        return self.selection.found.by_name

    @property
    def choice(self) -> Choice:
        """What the user has said of the columns."""
        return self.selection.choice

    @property
    def n_rows(self) -> int | None:
        """The number of rows, where the format tells it without reading them."""
        counts = [shard.n_rows for shard in self.shards]
        return None if None in counts else sum(filter(None, counts))

    @property
    def n_columns(self) -> int:
        """The number of measurements in a row."""
        return self.shards[0].width if self.columns is None else len(self.columns)

    @cached_property
    def nbytes(self) -> int:
        """An estimate of the measurements' size in memory."""
        return sum(shard.nbytes(self.columns or ()) for shard in self.shards)

    @property
    def paths(self) -> list[Path]:
        """The files that are read."""
        files = (getattr(shard, "paths", [shard.path]) for shard in self.shards)
        return [path for paths in files for path in paths if path is not None]

    @property
    def has_header(self) -> bool:
        """Whether `columns` come from the data, and not from the columns' positions."""
        return self.shards[0].has_header

    @property
    def is_array(self) -> bool:
        """Whether it holds measurements alone, with no columns to choose among."""
        return self.shards[0].names is None

    @property
    def remarks(self) -> list[str]:
        """What the reader skipped or assumed. Those on a long file's end appear once it is read."""
        return list(dict.fromkeys(note for shard in self.shards for note in shard.notes))

    @property
    def notes(self) -> list[str]:
        """What was skipped or assumed, then the columns that were set aside, and why."""
        return self.remarks + self.selection.notes

    @cached_property
    def group_columns(self) -> tuple[str, ...]:
        """The set-aside columns that sort the rows into a few groups, the likeliest first."""
        return find_groups(self.shards, self.set_aside)

    @property
    def label_names(self) -> list[str]:
        """The id, then the other set-aside columns, less the empty and the merely not chosen."""
        first = [] if self.id_column is None else [self.id_column]
        useless = (roles.EMPTY, roles.NOT_CHOSEN, roles.NESTED, ANNOTATION)
        return first + [
            name
            for name, taken_for in self.set_aside.items()
            if name != self.id_column and taken_for not in useless
        ]

    def choose(
        self,
        *,
        id: str | None = None,
        columns: Sequence[str] | None = None,
        exclude: Sequence[str] = (),
    ) -> Dataset:
        """The same data with another choice of columns, which replaces the present one."""
        chosen = self._with(Choice(id, columns, exclude), roles.TEXT)
        chosen.require_measurements()
        return chosen

    def assign(
        self,
        *,
        id: str | None = None,
        columns: Sequence[str] | None = None,
        exclude: Sequence[str] = (),
        aside: Mapping[str, str] | None = None,
    ) -> Dataset:
        """The same data with these choices added. `aside` maps columns to the parts they play."""
        ours = self.choice
        return self._with(
            Choice(
                ours.id if id is None else id,
                ours.columns if columns is None else columns,
                (*ours.exclude, *exclude),
                {**ours.aside, **(aside or {})},
            )
        )

    def _with(self, choice: Choice, text_id: str = roles.ID) -> Dataset:
        if not self.is_array:
            selection = Selection(self.selection.found, choice, text_id)
            selection.check(self.title)
            return replace(self, selection=selection)
        if choice.id is not None or choice.columns is not None or choice.exclude or choice.aside:
            remedy = "save the wanted columns alone, or use CSV or Parquet"
            raise InputError(
                f"{self.title} is an array, whose columns have no names to choose by; "
                + (remedy if self.paths else "slice it, or pass values in place of names")
            )
        return self

    def require_measurements(self) -> None:
        """Refuse a table of labels alone."""
        if self.columns == ():
            is_unsplit = len(self.found) == 1 and self.paths and self.shards[0].kind != "typed"
            aside = list(self.set_aside.items())[:5]
            taken = ", ".join(f"{quoted(name)} ({why})" for name, why in aside)
            raise InputError(
                f"{self.title} has no columns of measurements: set aside {taken}; "
                + ("name its separator with " if is_unsplit else "name columns of numbers with "),
                Parameter("sep" if is_unsplit else "columns", of_read=True),
            )

    @cached_property
    def _measurements(self) -> Measurements:
        # New rows in memory are checked by the model, and often one at a time.
        is_screened = self.trusts_numbers or (self.is_matched and not self.paths)
        return Measurements(
            self.title,
            self.shards,
            self.columns,
            self.codes,
            is_screened,
            self.is_matched,
            self.spool,
        )

    @cached_property
    def source(self) -> Source:
        """The measurements, for the solvers. Those that are held are read only once."""
        self.require_measurements()
        source = self._measurements.source(self.model_columns or self.columns)
        source.paths = tuple(self.paths) or source.paths
        source.notes = _Notes(self.shards, self.selection)
        return source

    def load(self) -> Any:
        """All measurements, as an array, a read-only memory map, a sparse array or a polars table.

        A small text file comes as an array, which spares importing polars; `columns` names it.
        """
        return self._measurements.load()

    def batches(self, *, labels: bool = True) -> Iterator[Batch]:
        """Yield all rows in order, in bounded memory, and report the share read."""
        return self._measurements.batches(self.label_names if labels else ())

    def label_batches(self, names: Sequence[str]) -> Iterator[pl.DataFrame]:
        """Yield these set-aside columns alone, for all rows in order."""
        nothing = Measurements(self.title, self.shards, (), is_screened=True)
        return (labels for _, labels in nothing.batches(names) if labels is not None)

    def refuse_codes(self, values: np.ndarray, names: Sequence[str] | None) -> None:
        """Search the measurements again in another arrangement, as with a column for each place."""
        if not self.trusts_numbers:
            refuse_codes(Extremes.of(values), self.title, names, self.codes)

    def numbers(self, names: Sequence[str]) -> Measurements:
        """Any columns as numbers, whatever they were taken for."""
        return Measurements(self.title, self.shards, tuple(names), self.codes, self.trusts_numbers)

    def held(self, numbers: Sequence[str] = ()) -> Dataset:
        """The same data, parsed once for its measurements, its labels and these other `numbers`.

        Data that is already in memory, or is too large to hold, stays as it is.
        """
        is_parsed = self.paths and not (self.is_array or isinstance(self.shards[0], AnnotatedShard))
        if not (is_parsed and is_held(self.nbytes, self.n_columns)):
            return self
        self.require_measurements()
        labels = [name for name in self.label_names if name not in numbers]
        if not (labels or numbers):
            return self
        numbers = list(dict.fromkeys([*(self.columns or ()), *numbers]))
        return replace(self, shards=[HeldShard(shard, numbers, labels) for shard in self.shards])

    def parts(self) -> list[Dataset]:
        """Cut into consecutive datasets that other processes can `load`, if they see the files."""
        choice = Choice(columns=self.columns)
        return [
            replace(
                self, shards=[part], selection=Selection(FoundRoles([part]), choice), spool=None
            )
            for shard in self.shards
            for part in shard.split()
        ]

    def __repr__(self) -> str:
        names = f": {listed(self.columns)}" if self.columns else ""
        aside = f"; set aside {listed(list(self.set_aside))}" if self.set_aside else ""
        return f"Dataset({self.title}, {self.n_columns:,} columns{names}{aside})"


class _Notes(Sequence[str]):
    """Notes that grow as a long file is read."""

    def __init__(self, shards: Sequence[Shard], selection: Selection) -> None:
        self._shards, self._selection = shards, selection

    def __iter__(self) -> Iterator[str]:
        yield from dict.fromkeys(note for shard in self._shards for note in shard.notes)
        yield from self._selection.notes

    def __getitem__(self, index: Any) -> Any:
        return [*iter(self)][index]

    def __len__(self) -> int:
        return sum(1 for _ in self)
