"""Genotype calls at two bits each, as a block whose missing calls read as the variant's mean."""

import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from eigenlens.core import kernels
from eigenlens.core.blocks.kinds import PackedRows
from eigenlens.core.blocks.moments import Moments
from eigenlens.core.blocks.results import Sums
from eigenlens.core.machine import memory
from eigenlens.core.sources.base import Pass, Result
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.tables.file_source import LEAST_COMPILED_WORK, is_small

MISSING = 3  # Beside the allele counts 0, 1 and 2.
_UNPACKED_CELLS = 1 << 22  # A thread's, at a time: 16 MB.
_LEAST_SAMPLES = 32  # Each variant's part of a cache line is then worth fetching.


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

    @property
    def shape(self) -> tuple[int, int]:
        count, width = len(self.samples), len(self.variants)
        return (width, count) if self.by_variant else (count, width)

    def __getitem__(self, rows: slice) -> Calls:
        if self.by_variant:
            return replace(self, variants=self.variants[rows])
        return replace(self, samples=self.samples[rows])

    def transposed(self) -> Calls:
        return replace(self, by_variant=not self.by_variant)

    def toarray(self) -> np.ndarray:
        samples, variants, (fours, count) = self.samples, self.variants, self.packed.shape
        is_large = 4 * fours * count * min(4 * fours, count) >= LEAST_COMPILED_WORK
        if not (samples.step == variants.step == 1 and is_large and kernels.usable()):
            return self.gather(np.arange(self.shape[0]))
        from eigenlens.core.kernels.two_bits import unpack

        cells = np.empty((len(variants), len(samples)), self.dtype)
        means = self.means[variants.start : variants.stop].astype(self.dtype)
        unpack(self.packed.reshape(-1), count, variants.start, samples.start, means, cells)
        return cells if self.by_variant else cells.T

    def copy(self) -> np.ndarray:
        return self.toarray()

    def gather(self, rows: np.ndarray, dtype: Any = dtype) -> np.ndarray:
        samples, variants = (
            np.arange(r.start, r.stop, r.step) for r in (self.samples, self.variants)
        )
        if self.by_variant:
            variants = variants[rows]
            calls = self.packed[variants // 4].take(samples, axis=1)
        else:
            calls = self.packed.take(samples[rows], axis=1)[variants // 4]
        calls >>= (variants % 4 * 2).astype(np.uint8)[:, None]
        calls &= 3
        cells = calls.astype(dtype)
        np.copyto(cells, self.means[variants, None], where=calls == MISSING)
        return cells if self.by_variant else cells.T


class CallSource(MemorySource):
    """The calls of `shape`, from `blocks` of variants x samples whose lengths are multiples of 4.

    Missing ones stand for `means`, by default those of the others.
    """

    def __init__(
        self, blocks: Iterable[np.ndarray], shape: tuple[int, int], means: np.ndarray | None
    ) -> None:
        (count, width), start = shape, 0
        packed, tallies = _zero_bytes((-(-width // 4), count)), np.zeros((4, width))
        for block in blocks:
            for call in (1, 2, MISSING):
                bits = np.bitwise_count(np.packbits(block == call, axis=1))
                tallies[call, start : start + len(block)] = bits.sum(axis=1, dtype=np.uint32)
            for place in range(4):
                calls = block[place::4] * np.uint8(4**place)
                packed[start // 4 : start // 4 + len(calls)] |= calls
            start += len(block)
        tallies[0] = count - tallies.sum(axis=0)
        if means is None:
            means = (tallies[1] + 2 * tallies[2]) / np.maximum(count - tallies[MISSING], 1)
        whole = Calls(packed, means, range(count), range(width))
        self._tallies, self._whole, self.n_imputed = tallies, whole, int(tallies[MISSING].sum())
        cells = whole.gather(np.arange(count), float) if is_small(8 * whole.stored) else whole
        super().__init__(cells, least_compiled_work=LEAST_COMPILED_WORK)

    def known_moments(self) -> Moments | None:
        """The tallies give them, which spares the slowest pass: one across the variants."""
        if self.block is not self._whole:
            return None
        values = np.stack(np.broadcast_arrays(0.0, 1.0, 2.0, self._whole.means))
        mean = (self._tallies * values).sum(axis=0) / self.rows
        squares, zeros = (self._tallies * (values - mean) ** 2).sum(axis=0), np.zeros(self.width)
        return Moments(self.rows, self.rows, mean, zeros, None, squares, Sums(zeros, squares), [])

    def _bounded(self, work: Pass) -> Pass:
        """A sample's row is long, so a pass over samples takes only a few of them at a time."""
        # Each part of a Gram matrix's pass is costly to merge, and is unpacked in pieces anyway.
        if work.result_cells >= self.width**2 or self.block is not self._whole:
            return work
        most = max(_UNPACKED_CELLS // self.width // _LEAST_SAMPLES, 1) * _LEAST_SAMPLES
        return work._replace(most_rows=min(work.most_rows, most))

    def reduce(self, work: Pass, merge: Callable[[Result, Result], Result]) -> Result:
        return super().reduce(self._bounded(work), merge)

    def fill(self, work: Pass, out: Any) -> None:
        super().fill(self._bounded(work), out)


def _zero_bytes(shape: tuple[int, int]) -> np.ndarray:
    """In a temporary file, if they would take over a quarter of the free memory."""
    if memory.fits(4 * shape[0] * shape[1]):
        return np.zeros(shape, np.uint8)
    with tempfile.TemporaryFile(prefix="eigenlens-") as file:
        for _ in range(shape[0]):  # A full disk would kill the process that writes to a hole.
            file.write(bytes(shape[1]))
        file.flush()
        return np.asarray(np.memmap(file, np.uint8, "r+", shape=shape))
