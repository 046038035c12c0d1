"""Genotype calls at two bits each, as a block whose missing calls read as the variant's mean."""

import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from eigenlens.core.blocks.kinds import PackedRows
from eigenlens.core.machine import memory
from eigenlens.core.sources.base import Pass, Result
from eigenlens.core.sources.in_memory import MemorySource

MISSING = 3  # Beside the allele counts 0, 1 and 2.
_SHIFTS = np.arange(0, 8, 2, dtype=np.uint8)[:, None]
_FOUR_CALLS = (np.arange(256, dtype=np.uint8) >> _SHIFTS & 3).T.copy().view(np.uint32).ravel()
_UNPACKED_CELLS = 1 << 21  # A thread's, at a time: 8 MB.


@dataclass(frozen=True)
class Calls(PackedRows):
    """Samples x variants, or the transpose. A byte holds four variants' calls of one sample."""

    packed: np.ndarray
    means: np.ndarray
    samples: range
    variants: range
    by_variant: bool = False

    transposable = True
    dtype = np.dtype(np.float32)

    @classmethod
    def of(
        cls, blocks: Iterable[np.ndarray], shape: tuple[int, int], means: np.ndarray | None
    ) -> tuple["Calls", int]:
        """From blocks of variants x samples, in fours, with the number of missing calls.

        `means` are by default those of the calls. Calls too many for memory go to a temporary file.
        """
        (count, width), start = shape, 0
        stored = (-(-width // 4), count)
        if memory.fits(4 * stored[0] * count):
            packed = np.zeros(stored, np.uint8)
        else:
            with tempfile.TemporaryFile(prefix="eigenlens-") as file:
                packed = np.asarray(np.memmap(file, np.uint8, "w+", shape=stored))
        tallies = np.empty((4, width), np.int64)
        for block in blocks:
            for call in (1, 2, MISSING):
                bits = np.bitwise_count(np.packbits(block == call, axis=1))
                bits.sum(axis=1, out=tallies[call, start : start + len(block)])
            for place in range(4):
                calls = block[place::4] * np.uint8(4**place)
                packed[start // 4 : start // 4 + len(calls)] |= calls
            start += len(block)
        if means is None:
            means = (tallies[1] + 2 * tallies[2]) / np.maximum(count - tallies[MISSING], 1)
        return cls(packed, means, range(count), range(width)), int(tallies[MISSING].sum())

    @property
    def shape(self) -> tuple[int, int]:
        count, width = len(self.samples), len(self.variants)
        return (width, count) if self.by_variant else (count, width)

    def __getitem__(self, rows: slice) -> "Calls":
        if self.by_variant:
            return replace(self, variants=self.variants[rows])
        return replace(self, samples=self.samples[rows])

    def transposed(self) -> "Calls":
        return replace(self, by_variant=not self.by_variant)

    def toarray(self) -> np.ndarray:
        return self.unpacked(self.dtype)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return self.unpacked(dtype or self.dtype)

    def gather(self, rows: np.ndarray) -> np.ndarray:
        cells = np.empty((len(rows), self.shape[1]), self.dtype)
        for place, row in enumerate(rows.tolist()):
            cells[place] = self[row : row + 1].toarray()
        return cells

    def unpacked(self, dtype: Any) -> np.ndarray:
        start = self.variants.start
        if self.variants.step != 1 and len(self.variants) > 1:  # A sample of the variants.
            cells = replace(self, by_variant=True).gather(np.arange(len(self.variants)))
            return (cells if self.by_variant else cells.T).astype(dtype)
        stop, samples = start + len(self.variants), self.samples
        packed = self.packed[
            start // 4 : -(-stop // 4), samples.start : samples.stop : samples.step
        ]
        chosen, means = slice(start % 4, start % 4 + stop - start), self.means[start:stop]
        if self.by_variant:
            calls = packed[:, None] >> _SHIFTS
            calls &= 3
            calls, means = calls.reshape(-1, len(samples))[chosen], means[:, None]
        else:
            calls = _FOUR_CALLS.take(np.ascontiguousarray(packed).T).view(np.uint8)[:, chosen]
        cells = calls.astype(dtype)
        np.copyto(cells, means.astype(dtype), where=calls == MISSING)
        return cells


class CallSource(MemorySource):
    """A sample's row is long, so a pass over samples takes only a few of them at a time."""

    n_imputed = 0

    def _bounded(self, work: Pass) -> Pass:
        # Each part of a Gram matrix's pass is costly to merge, and is unpacked in pieces anyway.
        is_gram = work.result_cells >= self.width**2
        if is_gram or not isinstance(self.block, Calls) or self.block.by_variant:
            return work
        return work._replace(most_rows=min(work.most_rows, max(_UNPACKED_CELLS // self.width, 16)))

    def reduce(self, work: Pass, merge: Callable[[Result, Result], Result]) -> Result:
        return super().reduce(self._bounded(work), merge)

    def fill(self, work: Pass, out: Any) -> None:
        super().fill(self._bounded(work), out)
