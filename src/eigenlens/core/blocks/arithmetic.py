"""Sums and products of any block, sent to the code that is fastest for it."""

import functools
from collections.abc import Iterator
from types import ModuleType, SimpleNamespace
from typing import Any, Literal

import numpy as np

from eigenlens.core.blocks import portable
from eigenlens.core.blocks.adjustment import (
    Adjustment,
    adjusted,
    pieces,
    shift_sparse,
    working_dtype,
)
from eigenlens.core.blocks.kinds import Block, PackedRows, SparseRows, on_device
from eigenlens.core.blocks.results import Cross, Sums, add, hermitian
from eigenlens.core.machine.devices import host_dtype

DENSE_GRAM_SHARE = 0.15  # Of stored cells; above it dense arithmetic on sparse rows is faster.


@functools.cache
def _compiled_dense() -> SimpleNamespace:
    """Importing it loads Numba."""
    from eigenlens.core.blocks import compiled_dense, compiled_products, compiled_sums

    return SimpleNamespace(
        cells=compiled_dense,
        products=compiled_products.products,
        sums=compiled_sums.sums,
        completed=compiled_sums.completed,
    )


def dense_kernels(block: Block) -> SimpleNamespace | None:
    """The compiled dense arithmetic if it suits this block and this processor."""
    if on_device(block) or block.dtype.kind == "c" or not _compiled_dense().cells.BEATS_BLAS:
        return None
    return _compiled_dense()


def _sparse_kernels(block: SparseRows) -> ModuleType | None:
    if block.dtype.kind == "c" or block.dtype.char == "g":
        return None
    from eigenlens.core.blocks import compiled_sparse

    return compiled_sparse


def uses_all_cores(block: Block, compiled: bool) -> bool:
    """Whether sums and products share a whole block among the cores, by the kernels or by BLAS."""
    if isinstance(block, SparseRows):
        return compiled and _sparse_kernels(block) is not None
    if not (compiled and _compiled_dense().cells.BEATS_BLAS):
        return True
    if isinstance(block, np.ndarray) and block.dtype.kind == "c":
        return block.flags.c_contiguous
    return _compiled_dense().cells.reads_in_place(block)


def result_order(block: Block) -> Literal["C", "F"]:
    """The layout in which a block's products are quickest to write: that of its own cells."""
    if isinstance(block, PackedRows):
        return block.result_order
    is_array = isinstance(block, np.ndarray) and block.dtype.kind != "c"
    return "F" if is_array and block.strides[0] == block.itemsize != block.strides[1] else "C"


def stays_sparse(block: Block, cross: Cross) -> bool:
    """Whether `sums` works on the stored cells alone."""
    if not isinstance(block, SparseRows):
        return False
    return cross is Cross.NONE or block.stored <= DENSE_GRAM_SHARE * block.shape[0] * block.width


def _as_real_columns(block: Block, adjustment: Adjustment) -> tuple[np.ndarray, Adjustment]:
    """Complex cells with their real and imaginary parts side by side."""
    shift, factor, row_shift = adjustment[:3]
    if row_shift is not None or isinstance(block, PackedRows):
        block = adjusted(block, Adjustment(shift, None, row_shift), working_dtype(block.dtype))
        shift = None
    cells = np.ascontiguousarray(block)
    return cells.view(cells.real.dtype), adjustment._replace(
        shift=None if shift is None else np.ascontiguousarray(shift, complex).view(float),
        factor=None if factor is None else factor.repeat(2),
        row_shift=None,
    )


def _complex_pieces(
    block: Block, adjustment: Adjustment, least: int
) -> Iterator[tuple[slice, Block, Adjustment]]:
    """The whole block if it is real columns as it lies, and otherwise pieces to copy."""
    in_place = isinstance(block, np.ndarray) and block.flags.c_contiguous
    rows = (
        block.shape[0]
        if in_place and adjustment.row_shift is None
        else portable.piece_rows(block, least)
    )
    return pieces(block, adjustment, rows)


def _complex_sums(
    block: Block, adjustment: Adjustment, cross: Cross, compiled: bool, total_rows: int
) -> Sums:
    """By real arithmetic, which halves the work of a symmetric product and has the kernels."""
    least = 8 if cross is Cross.NONE else max(4096, 4 * block.shape[1])
    parts = (
        sums(*_as_real_columns(piece, own), cross, compiled, total_rows)
        for _, piece, own in _complex_pieces(block, adjustment, least)
    )
    totals, squares, gram, grid, *rounding = sum(parts, next(parts))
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
        *rounding,
    )


def sums(
    block: Block, adjustment: Adjustment, cross: Cross, compiled: bool, total_rows: int
) -> Sums:
    """Sums over an adjusted block. Only the lower triangle of the Gram matrix is meaningful."""
    wanted = cross is not Cross.NONE
    if not isinstance(block, SparseRows):
        if not on_device(block) and block.dtype.kind == "c":
            return _complex_sums(block, adjustment, cross, compiled, total_rows)
        if compiled and (kernels := dense_kernels(block)):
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
    kernels: ModuleType | SimpleNamespace | None = None
    if isinstance(block, SparseRows):
        block = shift_sparse(block, adjustment.shift)
        kernels = _sparse_kernels(block) if compiled and vectors.dtype.kind != "c" else None
    elif compiled and vectors.dtype.kind != "c":
        kernels = dense_kernels(block)
    elif compiled and host_dtype(block).kind == "c" and not on_device(block):
        by_rows = scores is None or scores.strides[1] == scores.itemsize
        if by_rows and _compiled_dense().cells.BEATS_BLAS:
            return _complex_products(block, adjustment, vectors, offsets, scores, back)
    return (kernels or portable).products(block, adjustment, vectors, offsets, scores, back)


def _complex_products(
    block: Block,
    adjustment: Adjustment,
    vectors: np.ndarray,
    offsets: np.ndarray,
    scores: Any,
    back: bool,
) -> np.ndarray | None:
    """By the real kernels: a cell a + bi acts as the row (a, b) on the rows v and i·v."""
    real, total = vectors.real.dtype, None
    turned = np.stack([vectors, 1j * vectors], axis=1).reshape(-1, vectors.shape[1])
    factors = np.ascontiguousarray(turned).view(real), np.array(offsets, complex).view(float)
    for span, piece, own in _complex_pieces(block, adjustment, 512):
        out = None if scores is None else scores[span].view(scores.real.dtype)
        total = add(total, products(*_as_real_columns(piece, own), *factors, True, out, back))
    if total is None:
        return None
    rows = np.ascontiguousarray(total).view(complex)
    return np.vstack([rows[:-1:2] - 1j * rows[1::2], rows[-1]])


def completed(
    lower: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    factor: np.ndarray | None,
    compiled: bool,
) -> np.ndarray:
    """(lower + leftᵀ·right)·factor·factorᵀ, whole, from its lower triangle. It uses up `lower`."""
    factor = np.ones(len(lower)) if factor is None else factor
    if compiled and lower.strides[1] == lower.itemsize and (kernels := dense_kernels(lower)):
        return kernels.completed(lower, left, right, factor)
    matrix = hermitian(lower + left.T @ right if len(left) else lower)
    matrix *= factor
    matrix *= factor[:, None]
    return matrix
