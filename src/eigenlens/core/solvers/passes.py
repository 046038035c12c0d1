"""What runs on each block, as plain functions that a cluster can ship to its workers."""

from typing import Any

import numpy as np

from eigenlens.core.blocks import arithmetic, dense
from eigenlens.core.blocks.adjustment import Adjustment, adjusted
from eigenlens.core.blocks.kinds import Block
from eigenlens.core.blocks.results import Cross, add
from eigenlens.core.machine.devices import empty_beside, to_host

Factors = tuple[np.ndarray, np.ndarray, bool]  # Vectors, offsets, and whether to use the kernels.
Pair = tuple[np.ndarray | None, np.ndarray | None]


@np.errstate(all="ignore")
def scores(block: Block, adjustment: Adjustment, out: Any, *, factors: Factors) -> None:
    arithmetic.products(block, adjustment, *factors, scores=out)


@np.errstate(all="ignore")
def normal(
    block: Block, adjustment: Adjustment, *, factors: Factors, back: bool, inner: bool
) -> Pair:
    """With B the block's scores: its share of YᴴB if `back`, and of BᴴB if `inner`."""
    vectors, _, compiled = factors
    kept = empty_beside((block.shape[0], vectors.shape[1]), vectors.dtype, block) if inner else None
    product = arithmetic.products(block, adjustment, *factors, scores=kept, back=back)
    if kept is None:
        return product, None
    return product, arithmetic.sums(kept, Adjustment(), Cross.EXACT, compiled, 0).gram


@np.errstate(all="ignore")
def deflated(
    block: Block,
    adjustment: Adjustment,
    *,
    vectors: np.ndarray,
    offset: np.ndarray | None,
    compiled: bool,
) -> np.ndarray | None:
    """The block's share of the Gram matrix of what is left outside the vectors' span."""
    shift, factor, row_shift, roots, _ = adjustment
    if offset is not None:
        shift = offset if shift is None else shift + offset
    cells = to_host(adjusted(block, Adjustment(shift, factor, row_shift, roots), vectors.dtype))
    cells -= dense.product(dense.product(cells, vectors, compiled), vectors.conj().T, compiled)
    return arithmetic.sums(cells, Adjustment(), Cross.SINGLE, compiled, 0).gram


def add_pairs(first: Pair, second: Pair) -> Pair:
    return add(first[0], second[0]), add(first[1], second[1])
