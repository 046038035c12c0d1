"""Row-by-row affine maps of any source: what `transform` and its inverse have in common."""

import cmath
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from eigenlens.core.blocks import arithmetic
from eigenlens.core.blocks.adjustment import Adjustment, working_dtype
from eigenlens.core.blocks.cells import require_finite
from eigenlens.core.blocks.kinds import Block
from eigenlens.core.blocks.missing import filled_block
from eigenlens.core.machine import devices
from eigenlens.core.solvers.standardise import Centre
from eigenlens.core.sources.base import Pass, Source, is_single
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.errors import InputError

_FEW_CELLS = 1 << 14


class Affine(NamedTuple):
    """x -> (x - centre)·first·second + constant. None leaves a part out."""

    first: np.ndarray
    second: np.ndarray | None = None
    centre: Centre | None = None
    spread: np.ndarray | None = None  # Of the columns about the centre.
    constant: np.ndarray | None = None
    single: bool = False  # Whether float32 arithmetic is exact enough for float32 input.


@np.errstate(all="ignore")
def _apply_to_block(
    block: Block,
    adjustment: Adjustment,
    out: Any,
    *,
    stages: list[tuple[np.ndarray, np.ndarray]],
    compiled: bool,
    fill: Callable[[np.ndarray], np.ndarray] | None,
) -> None:
    rows, own = block, adjustment
    for stage, (matrix, offsets) in enumerate(stages, 1):
        shape = (block.shape[0], matrix.shape[1])
        target = out if stage == len(stages) else devices.empty_beside(shape, matrix.dtype, block)
        arithmetic.products(rows, own, matrix, offsets, compiled, scores=target)
        rows, own = target, Adjustment()
    # A cell that is not finite spoils every score of its row. Narrowing can overflow any one.
    xp, first = devices.namespace(out), out[:, 0]
    narrowed = devices.host_dtype(out) != stages[-1][0].dtype
    if not ((xp.isfinite(xp.sum(first)) and not narrowed) or xp.all(xp.isfinite(out))):
        filled = block if fill is None else filled_block(block, adjustment.first_row, fill)
        if filled is not block:
            return _apply_to_block(
                filled, adjustment, out, stages=stages, compiled=compiled, fill=None
            )
        require_finite(block, adjustment.first_row)
        raise InputError(f"the results are too large for {out.dtype}; rescale the data")
    return None


@np.errstate(all="ignore")
def _apply_at_once(affine: Affine, source: Source) -> np.ndarray | None:
    """For a few plain rows, where setting up a pass would take longer than the arithmetic."""
    cells = source.block if isinstance(source, MemorySource) else None
    if not isinstance(cells, np.ndarray) or cells.size > _FEW_CELLS:
        return None
    if affine.centre is None or affine.second is not None or cells.dtype != affine.first.dtype:
        return None
    scores = (cells - affine.centre.high - affine.centre.low) @ affine.first
    return scores if cmath.isfinite(np.vdot(scores, scores)) else None


def _apply_traced(affine: Affine, rows: Any) -> Any:
    """By the input's own library, so that gradients flow through."""
    dtype, double = devices.host_dtype(rows), devices.has_doubles(rows)
    kind, xp = np.result_type(dtype, affine.first.dtype), devices.namespace(rows)
    if not devices.is_abstract(rows) and not xp.all(xp.isfinite(rows)):
        # An imputed cell depends on the rest of its row, so the map would not be this one.
        require_finite(devices.to_host(rows.detach()), 0)
    arithmetic_dtype = working_dtype(kind, single=not double)

    def constant(values: np.ndarray) -> Any:
        return devices.beside(values.astype(arithmetic_dtype), rows)

    values = devices.cast(rows, arithmetic_dtype)
    if affine.centre is not None:
        high = affine.centre.high.astype(arithmetic_dtype)
        values = values - constant(high) - constant(affine.centre.high - high + affine.centre.low)
    for matrix in (affine.first, affine.second):
        if matrix is not None:
            values = devices.matmul(values, constant(matrix))
    if affine.constant is not None:
        values = values + constant(affine.constant)
    return devices.cast(values, working_dtype(kind, is_single(dtype) or not double))


def apply(
    affine: Affine, source: Source, fill: Callable[[np.ndarray], np.ndarray] | None = None
) -> Any:
    """The mapped rows, as precise as the source's and in its kind of array.

    Rows with missing values go through `fill` first. Without it, a missing value is an error.
    """
    if source.traced is not None:
        return _apply_traced(affine, source.traced)
    if (scores := _apply_at_once(affine, source)) is not None:
        return scores
    single, shift = is_single(source.dtype), None
    kind = affine.first.dtype if affine.first.dtype.kind == "c" else source.dtype
    offsets = np.zeros(affine.first.shape[1])
    if affine.centre is not None and affine.spread is not None:
        # Each column is held to its own spread, so that small scores keep their digits.
        with np.errstate(all="ignore"):
            factor = 1 / np.maximum(affine.spread, 1e-300)
            shift, rest = affine.centre.split(affine.spread, factor, source.dtype, source.sparse)
        offsets = rest @ affine.first
    stages = [(affine.first, offsets)]
    if affine.second is not None:
        stages.append((affine.second, np.zeros(affine.second.shape[1])))
    if affine.constant is not None:
        stages[-1] = (stages[-1][0], stages[-1][1] - affine.constant)
    arithmetic_dtype = working_dtype(kind, single and affine.single)
    stages = [(matrix.astype(arithmetic_dtype, copy=False), offsets) for matrix, offsets in stages]
    compiled = source.compiled
    function = partial(_apply_to_block, stages=stages, compiled=compiled, fill=fill)
    work = Pass(
        function,
        Adjustment(shift),
        "transforming",
        affine.first.size // 16,
        1 + len(offsets) / 32,
        compiled=compiled,
    )
    return source.map(work, stages[-1][0].shape[1], working_dtype(kind, single))
