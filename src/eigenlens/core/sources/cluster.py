"""Dask arrays and DataFrames. Dask only schedules: each task runs the in-memory code on a chunk."""

import copy
import math
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import accumulate
from typing import Any

import dask
import dask.array as da
import numpy as np

from eigenlens import progress
from eigenlens.core import kernels
from eigenlens.core.blocks.cells import BadCellError
from eigenlens.core.machine.devices import to_host
from eigenlens.core.sources.arrays import require_matrix
from eigenlens.core.sources.base import Pass, Result, Source
from eigenlens.core.sources.in_memory import MemorySource, Opener

_FAN_IN = 8
_NOMINAL_ROWS = 1_000_003  # Numbers the rows of chunks whose lengths are unknown.


def _on_chunk(
    chunk: Any,
    work: Pass,
    rows: Any,
    *,
    opener: Opener,
    finish: Callable[..., Any],
    unplaced: int | None,
) -> Any:
    source = opener(chunk)
    assert source is not None
    adjustment = work.adjustment._replace(**rows)
    try:
        return finish(source, work._replace(adjustment=adjustment, label=""))
    except BadCellError as error:
        if unplaced is None:
            raise
        row = error.row - adjustment.first_row
        raise BadCellError(row, error.column, error.infinite, unplaced, error.problem) from None


def _reduced(source: MemorySource, work: Pass, *, merge: Callable[..., Any]) -> Any:
    return source.reduce(work, merge) if source.rows else None


def _mapped(source: MemorySource, work: Pass, *, width: int, dtype: np.dtype) -> np.ndarray:
    return to_host(source.map(work, width, dtype))


def _merged(*results: Any, merge: Callable[..., Any]) -> Any:
    total = None
    for result in results:
        if result is not None:
            # Merging uses up its arguments, and Dask may need them again after losing a worker.
            result = copy.deepcopy(result)
            total = result if total is None else merge(total, result)
    return total


def _opaque(value: Any) -> Any:
    """One node of the graph, which Dask ships as it is."""
    return dask.delayed(partial(_same, value), pure=False)()


def _same(value: Any) -> Any:
    return value


class ClusterSource(Source):
    def __init__(self, collection: Any, opener: Opener) -> None:
        self._opener, self._is_array = opener, isinstance(collection, da.Array)
        require_matrix(collection.shape if self._is_array else collection._meta.shape)
        if self._is_array:
            if math.isnan(collection.shape[1]):
                collection = collection[:, :].compute_chunk_sizes()
            if collection.numblocks[1] > 1:
                known = not math.isnan(collection.shape[0])
                collection = collection.rechunk({0: "auto" if known else None, 1: -1})
            sample = opener(np.empty((0, collection.shape[1]), collection.dtype))
            self.sparse = hasattr(collection._meta, "tocsr")
        else:
            sample = opener(collection._meta)
        assert sample is not None
        self._collection, self._epsilon = collection, sample.epsilon
        self.dtype, self.width, self.columns = sample.dtype, sample.width, sample.columns
        known = self._is_array and not math.isnan(collection.shape[0])
        self._lengths: Sequence[int] | None = collection.chunks[0] if known else None
        self.transposable = known and not self.sparse

    @cached_property
    def _chunks(self) -> list[Any]:
        return list(
            self._collection.to_delayed().ravel()
            if self._is_array
            else self._collection.to_delayed()
        )

    def _count(self, chunks: list[Any]) -> Sequence[int]:
        return dask.compute(*(chunk.shape[0] for chunk in chunks))

    @property
    def rows(self) -> int:
        if self._lengths is None:
            self._lengths = self._count(self._chunks)
        return sum(self._lengths)

    @cached_property
    def estimated_rows(self) -> int:
        # Counting recomputes everything upstream, so one chunk that is tall enough must do.
        if self._lengths is None and (first := self._count(self._chunks[:1])[0]) > 4 * self.width:
            return first * len(self._chunks)
        return self.rows

    @property
    def epsilon(self) -> float | np.ndarray:
        return self._epsilon

    @property
    def compiled(self) -> bool:
        """Asking must not start any work, so data of unknown size counts as large."""
        return kernels.usable() if self._lengths is None else super().compiled

    def _tasks(self, work: Pass, finish: Callable[..., Any]) -> list[Any]:
        lengths = self._lengths or [_NOMINAL_ROWS] * len(self._chunks)
        starts = list(accumulate(lengths, initial=0))
        per_row = ("row_shift", "row_factor", "first_row")
        shared = _opaque(work._replace(adjustment=work.adjustment.for_rows(0, 0)))
        tasks = []
        for index, chunk in enumerate(self._chunks):
            own = work.adjustment.for_rows(starts[index], starts[index + 1])
            run = partial(
                _on_chunk,
                rows={name: getattr(own, name) for name in per_row},
                opener=self._opener,
                finish=finish,
                unplaced=index if self._lengths is None else None,
            )
            tasks.append(dask.delayed(run, pure=False)(chunk, shared))
        return tasks

    def reduce(self, work: Pass, merge: Callable[[Result, Result], Result]) -> Result:
        progress.report(work.label, None)
        tasks = self._tasks(work, partial(_reduced, merge=merge))
        join = dask.delayed(partial(_merged, merge=merge), pure=False)
        while len(tasks) > 1:
            tasks = [join(*tasks[at : at + _FAN_IN]) for at in range(0, len(tasks), _FAN_IN)]
        return tasks[0].compute()

    def map(self, work: Pass, width: int, dtype: np.dtype) -> Any:
        tasks = self._tasks(work, partial(_mapped, width=width, dtype=dtype))
        lengths: Sequence[float] = self._lengths or [math.nan] * len(tasks)
        meta = np.empty((0, width), dtype)
        chunks = [
            da.from_delayed(task, (length, width), meta=meta)
            for task, length in zip(tasks, lengths, strict=True)
        ]
        return da.concatenate(chunks)

    def select(self, indices: Sequence[int]) -> ClusterSource:
        return ClusterSource(
            self._collection[self._collection.columns[list(indices)].tolist()], self._opener
        )

    def transposed(self) -> ClusterSource:
        return ClusterSource(self._collection.T, self._opener)

    def labelled(self, rows: Any, names: Callable[[], Sequence[str]]) -> Any:
        if self._is_array:
            return rows
        import dask.dataframe as dd

        meta = _as_frame(np.empty((0, rows.shape[1]), rows.dtype), self._collection._meta, names())
        frames = [
            dask.delayed(partial(_as_frame, names=names()), pure=False)(scores, chunk)
            for scores, chunk in zip(
                rows.to_delayed(optimize_graph=False).ravel(), self._chunks, strict=True
            )
        ]
        divisions = (
            self._collection.divisions if len(frames) == self._collection.npartitions else None
        )
        return dd.from_delayed(frames, meta, divisions, verify_meta=False)


def _as_frame(rows: np.ndarray, like: Any, names: Sequence[str]) -> Any:
    return type(like)(rows, like.index, list(names))
