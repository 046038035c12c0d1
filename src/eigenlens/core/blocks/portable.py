"""Block arithmetic by matrix products: for small jobs, complex cells, and any array library."""

from typing import Any

import numpy as np

from eigenlens.core.blocks.adjustment import Adjustment, adjusted, pieces, working_dtype
from eigenlens.core.blocks.kinds import Block, PackedRows, SparseRows, on_device
from eigenlens.core.blocks.results import BLOCKED_ROUNDING, EPSILON, Sums, add
from eigenlens.core.machine.devices import beside, free_bytes, host_dtype, namespace, to_host, write

_CACHED_CELLS = 1 << 16
_BAND = 1024
_SERIAL_WORK = 1 << 18  # OpenBLAS uses one thread for up to this many multiply-adds.
_DEVICE_CELLS = 1 << 26
_DEVICE_BYTES_A_CELL = 64  # Up to four complex128 temporaries.


def piece_rows(block: Block, least: int = 1) -> int:
    """Rows to adjust at a time: few enough for the cache or the device, and at least `least`."""
    if isinstance(block, np.ndarray):
        return max(_CACHED_CELLS // block.shape[1], least)
    if isinstance(block, PackedRows):
        return max(_CACHED_CELLS // block.shape[1], least, block.least_piece_rows)
    cells = min(_DEVICE_CELLS, free_bytes(block) // _DEVICE_BYTES_A_CELL)
    return max(int(cells) // block.shape[1], least)


def _adjoint(values: Any) -> Any:
    if host_dtype(values).kind != "c":
        return values.T
    return namespace(values).conj(values).T


def _squares(values: Any) -> np.ndarray:
    if not isinstance(values, np.ndarray):
        xp = namespace(values)
        return to_host(xp.sum(xp.abs(values) ** 2, axis=0))
    if values.size <= 4096:
        return np.vecdot(values.T, values.T)
    return np.einsum("ij,ij->j", values, values)


def _row_factors(adjustment: Adjustment, rows: int, dtype: np.dtype) -> np.ndarray:
    if adjustment.row_factor is None:
        return np.ones(rows, dtype)
    return adjustment.row_factor.astype(dtype, copy=False)


def _summed(left: Any, right: Any) -> Any:
    """leftᴴ·right. Narrow ones go in runs too short for BLAS threads, which spin afterwards."""
    rows, width = right.shape
    run = _SERIAL_WORK // width**2
    if not (isinstance(right, np.ndarray) and right.dtype.kind == "f" and width <= run < rows):
        return _adjoint(left) @ right
    whole = rows - rows % run
    first, second = (each[:whole].reshape(whole // run, run, -1) for each in (left, right))
    return (first.mT @ second).sum(axis=0) + left[whole:].T @ right[whole:]


def _dense_sums(block: Block, adjustment: Adjustment, cross: bool) -> Sums:
    dtype = working_dtype(host_dtype(block))
    values = adjusted(block, adjustment, dtype)
    totals = to_host(
        _summed(beside(_row_factors(adjustment, block.shape[0], dtype)[:, None], values), values)
    )[0]
    if not cross:
        return Sums(totals, _squares(values))
    gram = to_host(_summed(values, values))
    return Sums(totals, gram.diagonal().real.copy(), gram)


def unblocked_rounding(block: SparseRows) -> float:
    """Sparse sums run down a whole column, and adding one value repeatedly errs one way."""
    return max(BLOCKED_ROUNDING, EPSILON * block.shape[0] / 8)


def _sparse_sums(block: SparseRows, adjustment: Adjustment, cross: bool) -> Sums:
    values = block.to_scipy()
    roots = _row_factors(adjustment, block.shape[0], np.dtype(np.float64))
    values.data = values.data * np.repeat(roots, np.diff(values.indptr))
    values.data = values.data.astype(working_dtype(block.dtype), copy=False)
    if adjustment.factor is not None:
        values.data *= adjustment.factor[values.indices]
    squares = np.bincount(values.indices, np.abs(values.data) ** 2, block.width)
    gram = (values.conj().T @ values).toarray() if cross else None
    return Sums(values.T @ roots, squares.astype(float), gram, None, unblocked_rounding(block))


def sums(block: Block, adjustment: Adjustment, cross: bool) -> Sums:
    """Column sums, and with `cross` the Gram matrix. A sparse block must need no shift."""
    if isinstance(block, SparseRows):
        return _sparse_sums(block, adjustment, cross)
    # Each piece's Gram matrix is written and added, which only a tall piece pays for.
    rows = piece_rows(block, 4 * block.shape[1] if cross else 8)
    if rows >= block.shape[0]:
        return _dense_sums(block, adjustment, cross)
    parts = (_dense_sums(piece, own, cross) for _, piece, own in pieces(block, adjustment, rows))
    return sum(parts, next(parts))


def _wide_product(block: np.ndarray, shift: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """(block - shift)·vectors by bands of columns, since a few whole rows overflow the cache."""
    bands = (slice(start, start + _BAND) for start in range(0, len(shift), _BAND))
    parts = (
        adjusted(block[:, band], Adjustment(shift[band]), vectors.dtype) @ vectors[band]
        for band in bands
    )
    return sum(parts, next(parts))


def products(
    block: Block,
    adjustment: Adjustment,
    vectors: np.ndarray,
    offsets: np.ndarray,
    scores: Any,
    back: bool,
) -> np.ndarray | None:
    """Compute in the dtype of `vectors`, and fill `scores` unless it is None."""
    if on_device(block):  # TF32 and autocast would take float32 products down to three digits.
        vectors = vectors.astype(working_dtype(vectors.dtype), copy=False)
    dtype, sparse = vectors.dtype, isinstance(block, SparseRows)
    rows = block.shape[0] if sparse else piece_rows(block, max(64, min(8 * len(offsets), 1024)))
    right, offset, total = beside(vectors, block), beside(offsets.astype(dtype), block), None
    shifts_scores = offsets.any()
    direct = isinstance(scores, np.ndarray) and scores.dtype == dtype
    direct &= not (sparse or back or on_device(block))
    for span, piece, own in pieces(block, adjustment, rows):
        if (
            not back
            and own.shift is not None
            and isinstance(piece, np.ndarray)
            and len(vectors) > 2 * _BAND
        ):
            product = _wide_product(piece, own.shift, vectors)
        else:
            values = (
                piece.to_scipy()
                if isinstance(piece, SparseRows)
                else adjusted(piece, own._replace(row_factor=None), dtype)
            )
            product = np.matmul(values, right, out=scores[span]) if direct else values @ right
        if shifts_scores:
            product -= offset
        if own.row_factor is not None:
            roots = beside(own.row_factor.astype(dtype)[:, None], block)
            product *= roots
        if scores is not None:
            write(scores, (span, slice(None)), product)
        if back:
            if own.row_factor is not None:
                product *= roots
            # Conjugating the narrow factor twice is cheaper than conjugating the block.
            part = to_host(values.T @ _adjoint(product).T).conj()
            ones = beside(np.ones(piece.shape[0], dtype), block)
            part = np.vstack([part, to_host(ones @ product)], dtype=working_dtype(dtype))
            total = add(total, part)
    return total
