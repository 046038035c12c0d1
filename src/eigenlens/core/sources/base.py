"""What every source offers. Sources differ only in how they hand out blocks and who runs them."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from eigenlens.core import kernels
from eigenlens.core.blocks.adjustment import Adjustment
from eigenlens.core.blocks.kinds import storage_epsilon
from eigenlens.core.blocks.moments import Moments
from eigenlens.core.machine.devices import DeviceArray
from eigenlens.core.sources.row_pass import RowPass, taken

Result = TypeVar("Result")

# Loading the kernels takes a few tenths of a second, once. Jobs under these sizes go without.
_LEAST_COMPILED_CELLS = 1 << 19
_LEAST_COMPILED_WORK = 1 << 23  # Cells times the shorter side: where NumPy takes milliseconds.
LEAST_COMPILED_SPARSE_CELLS = 50_000


class Pass(NamedTuple):
    """One pass over the data. `function` gets each block with its rows' part of `adjustment`."""

    function: Callable[..., Any]
    adjustment: Adjustment
    label: str = "reading"
    result_cells: int = 0  # The size of one block's result, which a block should far exceed.
    effort: float = 1  # The work on a cell, beside just reading it.
    most_rows: int = 1 << 18  # Long running sums lose digits.
    compiled: bool | None = None  # Of a function that is block arithmetic: whether by the kernels.


def is_single(dtype: np.dtype) -> bool:
    """Whether the cells have no more than float32's precision."""
    return dtype.kind in "fc" and dtype.itemsize <= (4 if dtype.kind == "f" else 8)


def _as_pass(work: RowPass, function: Callable[..., Any]) -> Pass:
    return Pass(function, Adjustment(work.shift, work.factor), work.label, work.result_cells, 4)


class Source(ABC):
    """A matrix as a sequence of row blocks. Its passes name a bad cell by its column."""

    dtype: np.dtype
    width: int
    columns: tuple[str, ...] | None = None
    paths: tuple[Path, ...] = ()  # The files that it reads, which no result may replace.
    notes: Sequence[str] = ()  # What was skipped or set aside in reading it.
    n_imputed = 0  # Missing values that the source itself imputed.
    sparse = False
    in_memory = False
    replayable = True
    transposable = False
    traced: DeviceArray | None = None  # The input, if it carries gradients.

    @property
    @abstractmethod
    def rows(self) -> int:
        """The number of rows. Finding it may take a pass."""

    @property
    def estimated_rows(self) -> int:
        """Near enough to `rows` to plan with, and exact unless it is far above `width`."""
        return self.rows

    @property
    def stored(self) -> int:
        """About how many cells a pass reads."""
        return self.estimated_rows * self.width

    @property
    def epsilon(self) -> float | np.ndarray:
        """The storage rounding of all columns, or of each."""
        return storage_epsilon(self.dtype)

    @property
    def compiled(self) -> bool:
        """Whether passes over this source are worth loading the kernels for."""
        cells = self.stored
        large = cells >= (LEAST_COMPILED_SPARSE_CELLS if self.sparse else _LEAST_COMPILED_CELLS)
        work = cells * min(self.width, cells // self.width)
        return (large or work >= _LEAST_COMPILED_WORK) and kernels.usable()

    @abstractmethod
    def reduce(self, work: Pass, merge: Callable[[Result, Result], Result]) -> Result:
        """Merge `function(block, adjustment)` over all blocks, in an order that never varies."""

    @abstractmethod
    def map(self, work: Pass, width: int, dtype: np.dtype) -> Any:
        """An array with a row for each row here, filled by `function(block, adjustment, out)`."""

    @abstractmethod
    def select(self, indices: Sequence[int]) -> Source:
        """The same rows with named columns in another order."""

    def scan(self, work: RowPass) -> list[Any]:
        """The function's result for each piece of rows, in order."""
        return self.reduce(_as_pass(work, work.listed), operator.iadd)

    def reduce_rows(self, work: RowPass, merge: Callable[[Result, Result], Result]) -> Result:
        """The same results, merged as they come."""
        return self.reduce(_as_pass(work, partial(work.merged, merge=merge)), merge)

    def map_rows(self, work: RowPass, width: int, dtype: np.dtype) -> Any:
        """The same results, each with `width` columns, in the kind of array that `map` gives."""
        return self.map(_as_pass(work, work.written), width, dtype)

    def take(self, numbers: np.ndarray, shift: np.ndarray | None = None) -> np.ndarray:
        """A sample: the rows with these sorted numbers, less `shift`, dense and on the host."""
        numbers = numbers[numbers < self.rows]  # Asking also makes Dask number its rows.
        work = Pass(partial(taken, numbers=numbers), Adjustment(shift), "sampling")
        return np.concatenate(self.reduce(work, operator.iadd))

    def known_moments(self) -> Moments | None:
        """The columns' centred moments, where they are known without a pass."""
        return None

    def replayed(self) -> Source | None:
        """The same rows in a source that can be read again, if there is one."""
        return self

    def transposed(self) -> Source:
        """The transpose. Only for a source that is `transposable`."""
        raise NotImplementedError

    def absorb(self, shift: np.ndarray) -> Source:
        """The rows less `shift`. Only for a sparse source in memory, which a shift makes fuller."""
        raise NotImplementedError

    def native(self, array: Any) -> Any:
        """A result in the input's array library and, outside NumPy, its device and precision."""
        return array

    def labelled(self, rows: Any, names: Callable[[], Sequence[str]]) -> Any:
        """A result of `map` in the kind of container that the input came in."""
        return self.native(rows)
