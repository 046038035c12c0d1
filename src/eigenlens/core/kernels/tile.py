"""The register tile: the one inner loop of every dense product, for every element type.

An int32 element stands for a pair of int16 values from two successive rows, and a product of
two such elements is the sum of both products.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from eigenlens.core.kernels import vector as simd
from eigenlens.core.kernels.vector import INT32, intrinsic

# The sums, one row of the right factor and a few temporaries must fit the registers: 32 with
# AVX-512, and otherwise 16.
TILE_ROWS, TILE_REGISTERS = (8, 3) if simd.REGISTER_BYTES == 64 else (4, 2)


def _emit_pair_multiply_add(builder: Any, a: Any, b: Any, total: Any) -> Any:
    """Written in the form that LLVM turns into pmaddwd or vpdpwssd where the processor has them."""
    lanes = a.type.count
    halves, wide = ir.VectorType(ir.IntType(16), 2 * lanes), ir.VectorType(INT32, 2 * lanes)
    products = builder.mul(*(builder.sext(builder.bitcast(v, halves), wide) for v in (a, b)))
    even, odd = (
        builder.shuffle_vector(
            products, products, ir.Constant(a.type, list(range(i, 2 * lanes, 2)))
        )
        for i in (0, 1)
    )
    return builder.add(total, builder.add(even, odd))


def _emit_tile(
    builder: Any, kind: Any, registers: int, left: Any, right: Any, depth: Any, out: Any, ahead: Any
) -> None:
    def element(walk: Any, step: Any, across: int) -> Any:
        start, along, apart = walk
        return builder.gep(
            start, [builder.add(builder.mul(step, along), builder.mul(apart.type(across), apart))]
        )

    paired = isinstance(kind.element, ir.IntType)
    multiply_add = _emit_pair_multiply_add if paired else simd.emit_multiply_add
    cells = [(row, column) for row in range(TILE_ROWS) for column in range(registers)]
    sums = {cell: cgutils.alloca_once_value(builder, ir.Constant(kind, None)) for cell in cells}
    with cgutils.for_range(builder, depth) as loop:
        simd.emit_prefetch(builder, builder.add(ahead[0], builder.mul(loop.index, ahead[1])))
        rights = [
            simd.emit_load(builder, element(right, loop.index, column), kind)
            for column in range(registers)
        ]
        for row in range(TILE_ROWS):
            value = builder.load(element(left, loop.index, row))
            spread = simd.emit_splat(builder, value, kind.count)
            for column in range(registers):
                total = sums[row, column]
                builder.store(
                    multiply_add(builder, spread, rights[column], builder.load(total)), total
                )
    for row, column in cells:
        place = builder.gep(out, [INT32((row * TILE_REGISTERS + column) * kind.count)])
        simd.emit_store(builder, place, builder.load(sums[row, column]))


@intrinsic
def multiply_tile(
    _: Any, left: Any, right: Any, depth: Any, registers: Any, out: Any, ahead: Any
) -> Any:
    """Set `out`, TILE_ROWS x TILE_REGISTERS registers, to a sum of `depth` outer products.

    `left` and `right` are walks (address, along, apart) over elements like those of `out`.
    Product t takes the scalars at t·along + i·apart on the left, and the first `registers`
    registers at t·along + j·apart on the right. `ahead` is (address, bytes): step t prefetches
    address + t·bytes, so that the next block arrives during the arithmetic.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kind = context.get_value_type(simd.register_for(out.dtype))
        walks = [
            (builder.inttoptr(address, kind.element.as_pointer()), along, apart)
            for address, along, apart in (cgutils.unpack_tuple(builder, v) for v in values[:2])
        ]
        target = simd.emit_address(context, builder, out, values[4], INT32(0))
        prefetch = cgutils.unpack_tuple(builder, values[5])
        for count in range(1, TILE_REGISTERS + 1):
            with builder.if_then(builder.icmp_signed("==", values[3], values[3].type(count))):
                _emit_tile(builder, kind, count, walks[0], walks[1], values[2], target, prefetch)

    walk, pair = types.UniTuple(types.intp, 3), types.UniTuple(types.intp, 2)
    return types.void(walk, walk, types.intp, types.intp, out, pair), emit
