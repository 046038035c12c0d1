"""Reading some columns of numbers from shards, with missing-value codes masked or refused."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from eigenlens import progress
from eigenlens.core.blocks.adjustment import Adjustment
from eigenlens.core.blocks.kinds import Block
from eigenlens.core.sources.base import Pass, Source
from eigenlens.errors import InputError, Parameter
from eigenlens.io.ahead import read_ahead
from eigenlens.io.batches import Batch, stacked
from eigenlens.io.shard import Shard
from eigenlens.tables import file_source
from eigenlens.tables.annotated import AnnotatedShard
from eigenlens.tables.extremes import Extremes
from eigenlens.tables.matrices import block_source, open_matrix
from eigenlens.tables.matrix_shard import MatrixShard
from eigenlens.tables.missing_codes import masked, refuse_codes
from eigenlens.tables.shards import Spool


@dataclass
class Measurements:
    """`columns` of the shards, which are None for arrays.

    Attributes:
        codes: The numbers that mark a missing value.
        is_screened: Whether the rows need no further search for other such numbers.
        is_matched: Whether a model needs exactly these columns, so that none can be left out.
    """

    title: str
    shards: Sequence[Shard]
    columns: tuple[str, ...] | None
    codes: tuple[float, ...] = ()
    is_screened: bool = False
    is_matched: bool = False
    spool: Spool | None = None  # A pipe's copy must outlive any source that reads it.

    @property
    def sizes(self) -> list[int]:
        return [shard.nbytes(self.columns or ()) for shard in self.shards]

    def source(self, names: tuple[str, ...] | None) -> Source:
        """The rows for the solvers, with their columns under these names."""
        first: Any = self.shards[0]
        if isinstance(first, MatrixShard):
            return self._screened(first.source)
        if isinstance(first, AnnotatedShard):
            source = first.matrix(self.columns or ())
            source.columns = names
            return self._screened(source)
        if (given := getattr(first, "as_given", lambda _: None)(self.columns)) is not None:
            source = open_matrix(given, self.codes)
            source.columns = names
            return self._screened(source)
        size, width = sum(self.sizes), len(self.columns or ()) or first.width
        is_mapped = len(self.shards) == 1 and file_source.is_mapped(first, width)
        if first.path is None or is_mapped or file_source.is_held(size, width):
            return self._screened(block_source(self._load(), names))
        counts = [shard.n_rows for shard in self.shards]
        return file_source.FileSource(
            lambda: (block_source(values, names) for values, _ in self.batches((), True)),
            None if None in counts else sum(filter(None, counts)),
            size,
        )

    def load(self) -> Any:
        """All rows at once."""
        values = self._load()
        self._screen(None if self.is_screened else Extremes.of(values))
        return values

    def _load(self) -> Any:
        if len(self.shards) > 1:
            return stacked([values for values, _ in self.batches(())])
        with self._with_working_remedies():
            return masked(self.shards[0].load(self.columns or ()), self.codes)

    def batches(self, labels: Sequence[str], as_arrays: bool = False) -> Iterator[Batch]:
        """All rows in order, with these labels. A code is refused once all have been seen."""
        sizes, done, extremes = self.sizes, 0, None
        for shard, size in zip(self.shards, sizes, strict=True):
            for batch, share, own in read_ahead(self._read(shard, labels, as_arrays)):
                progress.report("reading", (done + share * size) / max(1, sum(sizes)))
                extremes = Extremes.merge(extremes, own)
                yield batch
            done += size
        self._screen(extremes)

    def _read(
        self, shard: Shard, labels: Sequence[str], as_arrays: bool
    ) -> Iterator[tuple[Batch, float, Extremes | None]]:
        with self._with_working_remedies():
            for batch, share in shard.read(self.columns or (), labels):
                values = masked(batch.values, self.codes)
                if hasattr(values, "rechunk"):  # Once here, and not for each use as an array.
                    is_plain = as_arrays and set(map(str, values.dtypes)) == {"Float64"}
                    values = values.to_numpy() if is_plain else values.rechunk()
                extremes = None if self.is_screened else Extremes.of(values)
                yield Batch(values, batch.labels), share, extremes

    def _screened(self, source: Source) -> Source:
        if not (self.is_screened or source.sparse) and (rows := source.replayed()) is not None:
            self._screen(rows.reduce(Pass(_extremes, Adjustment(), "checking"), Extremes.merge))
        return source

    def _screen(self, extremes: Extremes | None) -> None:
        refuse_codes(extremes, self.title, self.columns, self.codes)
        self.is_screened = True

    @contextmanager
    def _with_working_remedies(self) -> Iterator[None]:
        """Leaving a column out is no remedy where a model needs it."""
        try:
            yield
        except InputError as error:
            *cause, last = error.message.parts
            if self.is_matched and isinstance(last, Parameter) and last.name == "exclude":
                raise InputError(*cause[:-1]) from error
            raise


def _extremes(block: Block, adjustment: Adjustment) -> Extremes | None:
    return Extremes.of(block)
