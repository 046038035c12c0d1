"""Sums and products of any block, sent to the code that is fastest for it."""

from typing import Any

import numpy as np

from eigenlens.blocks import portable
from eigenlens.blocks.adjustment import Adjustment, pieces, shift_sparse
from eigenlens.blocks.kinds import Block, SparseRows, computable, on_device
from eigenlens.blocks.results import Cross, Products, Sums

DENSE_GRAM_SHARE = 0.15  # Of stored cells; above it dense arithmetic on sparse rows is faster.

_LARGEST_CACHED_FACTOR = 1 << 18  # Cells. BLAS blocks a larger right factor better than the kernel.


def _dense_kernels(block: Block) -> Any:
    """The compiled dense arithmetic if it suits this block and this processor."""
    if on_device(block) or block.dtype.kind == "c":
        return None
    from eigenlens.blocks import compiled_dense

    return compiled_dense if compiled_dense.BEATS_BLAS else None


def _sparse_kernels(block: SparseRows) -> Any:
    if block.dtype.kind == "c" or block.dtype == np.longdouble:
        return None
    from eigenlens.blocks import compiled_sparse

    return compiled_sparse


def stays_sparse(block: Block, cross: Cross) -> bool:
    """Whether `sums` works on the stored cells alone."""
    if not isinstance(block, SparseRows):
        return False
    return cross is Cross.NONE or block.stored <= DENSE_GRAM_SHARE * block.shape[0] * block.width


def sums(
    block: Block, adjustment: Adjustment, cross: Cross, compiled: bool, total_rows: int
) -> Sums:
    """Sums over an adjusted block. Only the lower triangle of the Gram matrix is meaningful."""
    block, wanted = computable(block), cross is not Cross.NONE
    if not isinstance(block, SparseRows):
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
) -> Products:
    """Products of an adjusted block with `vectors`, computed in their dtype.

    Column factors belong in `vectors`. The scores are written to `scores` unless that is None.
    """
    block, kernels = computable(block), None
    if isinstance(block, SparseRows):
        block = shift_sparse(block, adjustment.shift)
        kernels = compiled and vectors.dtype.kind != "c" and _sparse_kernels(block)
    elif compiled and vectors.dtype.kind != "c" and vectors.size <= _LARGEST_CACHED_FACTOR:
        kernels = _dense_kernels(block)
    return (kernels or portable).products(block, adjustment, vectors, offsets, scores, back)
