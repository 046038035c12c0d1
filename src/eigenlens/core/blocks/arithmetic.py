"""Sums and products of any block, sent to the code that is fastest for it."""

from typing import Any

import numpy as np

from eigenlens.core.blocks import portable
from eigenlens.core.blocks.adjustment import (
    Adjustment,
    adjusted,
    pieces,
    shift_sparse,
    working_dtype,
)
from eigenlens.core.blocks.kinds import Block, Columns, SparseRows, on_device
from eigenlens.core.blocks.results import Cross, Sums, hermitian

DENSE_GRAM_SHARE = 0.15  # Of stored cells; above it dense arithmetic on sparse rows is faster.

_LARGEST_CACHED_FACTOR = 1 << 18  # Cells. BLAS blocks a larger right factor better than the kernel.


def _dense_kernels(block: Block) -> Any:
    """The compiled dense arithmetic if it suits this block and this processor."""
    if on_device(block) or block.dtype.kind == "c":
        return None
    from eigenlens.core.blocks import compiled_dense

    return compiled_dense if compiled_dense.BEATS_BLAS else None


def _sparse_kernels(block: SparseRows) -> Any:
    if block.dtype.kind == "c" or block.dtype == np.longdouble:
        return None
    from eigenlens.core.blocks import compiled_sparse

    return compiled_sparse


def stays_sparse(block: Block, cross: Cross) -> bool:
    """Whether `sums` works on the stored cells alone."""
    if not isinstance(block, SparseRows):
        return False
    return cross is Cross.NONE or block.stored <= DENSE_GRAM_SHARE * block.shape[0] * block.width


def _as_real_columns(block: Block, adjustment: Adjustment) -> tuple[np.ndarray, Adjustment]:
    """Complex cells with their real and imaginary parts side by side."""
    shift, factor, row_shift = adjustment[:3]
    if row_shift is not None or isinstance(block, Columns):
        block = adjusted(block, Adjustment(shift, None, row_shift), working_dtype(block.dtype))
        shift = None
    cells = np.ascontiguousarray(block)
    return cells.view(cells.real.dtype), adjustment._replace(
        shift=None if shift is None else np.ascontiguousarray(shift, complex).view(float),
        factor=None if factor is None else factor.repeat(2),
        row_shift=None,
    )


def _complex_sums(
    block: Block, adjustment: Adjustment, cross: Cross, compiled: bool, total_rows: int
) -> Sums:
    """By real arithmetic, which halves the work of a symmetric product and has the kernels."""
    in_place = isinstance(block, np.ndarray) and block.flags.c_contiguous
    rows = portable.piece_rows(block, 8 if cross is Cross.NONE else max(4096, 4 * block.shape[1]))
    parts = (
        sums(*_as_real_columns(piece, own), cross, compiled, total_rows)
        for _, piece, own in pieces(block, adjustment, block.shape[0] if in_place else rows)
    )
    totals, squares, gram, grid, rounding = sum(parts, next(parts))
    real, imaginary = slice(0, None, 2), slice(1, None, 2)
    if gram is not None:
        gram = hermitian(gram)
        turning = gram[real, imaginary] - gram[imaginary, real]
        gram = gram[real, real] + gram[imaginary, imaginary] + 1j * turning
    return Sums(
        totals[real] + 1j * totals[imaginary],
        squares[real] + squares[imaginary],
        gram,
        None if grid is None else np.hypot(grid[real], grid[imaginary]),
        rounding,
    )


def sums(
    block: Block, adjustment: Adjustment, cross: Cross, compiled: bool, total_rows: int
) -> Sums:
    """Sums over an adjusted block. Only the lower triangle of the Gram matrix is meaningful."""
    block, wanted = block, cross is not Cross.NONE
    if not isinstance(block, SparseRows):
        if not on_device(block) and block.dtype.kind == "c":
            return _complex_sums(block, adjustment, cross, compiled, total_rows)
        if compiled and (kernels := _dense_kernels(block)):
            return kernels.sums(block, adjustment, cross, total_rows)
        return portable.sums(block, adjustment, wanted)
    if not stays_sparse(block, cross):
        parts = (
            sums(piece.to_scipy().toarray(), own, cross, compiled, total_rows)
            for _, piece, own in pieces(
                block, adjustment, portable.piece_rows(block, max(4096, block.width))
            )
        )
        return sum(parts, next(parts))
    block = shift_sparse(block, adjustment.shift)
    return ((compiled and _sparse_kernels(block)) or portable).sums(block, adjustment, wanted)


def products(
    block: Block,
    adjustment: Adjustment,
    vectors: np.ndarray,
    offsets: np.ndarray,
    compiled: bool,
    scores: Any = None,
    back: bool = False,
) -> np.ndarray | None:
    """With Y the adjusted block, B = Y·vectors - row_factor·offsetsᵀ, in the vectors' dtype.

    B is written to `scores` unless that is None. With `back`, this returns YᴴB, and row_factorᵀ·B
    as one more row. Column factors belong in `vectors`.
    """
    block, kernels = block, None
    if isinstance(block, SparseRows):
        block = shift_sparse(block, adjustment.shift)
        kernels = compiled and vectors.dtype.kind != "c" and _sparse_kernels(block)
    elif compiled and vectors.dtype.kind != "c" and vectors.size <= _LARGEST_CACHED_FACTOR:
        by_rows = not isinstance(scores, np.ndarray) or scores.flags.c_contiguous
        kernels = by_rows and _dense_kernels(block)
    return (kernels or portable).products(block, adjustment, vectors, offsets, scores, back)
