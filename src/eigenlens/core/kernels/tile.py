"""The register tiles: the two inner loops of every dense product, for every element type.

One sums outer products, for sums across contiguous runs. The other sums along them.

An int32 element stands for a pair of int16 values from two successive rows, and a product of
two such elements is the sum of both products.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from eigenlens.core.kernels import vector as simd
from eigenlens.core.kernels.vector import CACHE_LINE, INT32, intrinsic

# The sums, one row of the right factor and a few temporaries must fit the registers: 32 with
# AVX-512, and otherwise 16.
TILE_ROWS, TILE_REGISTERS = (8, 3) if simd.REGISTER_BYTES == 64 else (4, 3)
# Without AVX-512, a product of pairs needs one more temporary.
PAIR_REGISTERS = 3 if simd.REGISTER_BYTES == 64 else 2
DOT_ROWS, DOT_COLUMNS = (6, 4) if simd.REGISTER_BYTES == 64 else (3, 4)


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


def _emit_tile(builder: Any, kind: Any, shape: tuple[int, int], values: Any, out: Any) -> None:
    left, right, ahead = (cgutils.unpack_tuple(builder, values[at]) for at in (0, 1, 5))

    def element(walk: Any, step: Any, across: int) -> Any:
        start, along, apart = walk
        index = builder.add(builder.mul(step, along), builder.mul(apart.type(across), apart))
        return builder.gep(builder.inttoptr(start, kind.element.as_pointer()), [index])

    paired = isinstance(kind.element, ir.IntType)
    multiply_add = _emit_pair_multiply_add if paired else simd.emit_multiply_add
    rows, columns = map(range, shape)
    zero = ir.Constant(kind, None)
    sums = {(i, j): cgutils.alloca_once_value(builder, zero) for i in rows for j in columns}
    with cgutils.for_range(builder, values[2]) as loop:
        later = builder.add(ahead[0], builder.mul(loop.index, ahead[1]))
        for line in range(0, shape[1] * simd.REGISTER_BYTES, CACHE_LINE):
            simd.emit_prefetch(builder, builder.add(later, later.type(line)))
        rights = [simd.emit_load(builder, element(right, loop.index, j), kind) for j in columns]
        for i in rows:
            value = builder.load(element(left, loop.index, i))
            spread = simd.emit_splat(builder, value, kind.count)
            for j in columns:
                total = sums[i, j]
                builder.store(multiply_add(builder, spread, rights[j], builder.load(total)), total)
    for (i, j), total in sums.items():
        place = builder.gep(out, [INT32((i * TILE_REGISTERS + j) * kind.count)])
        simd.emit_store(builder, place, builder.load(total))


def _tile_of(rows: int) -> Any:
    @intrinsic
    def tile(
        _: Any, left: Any, right: Any, depth: Any, registers: Any, out: Any, ahead: Any
    ) -> Any:
        """Set `out`, `rows` x TILE_REGISTERS registers, to a sum of `depth` outer products.

        `left` and `right` are walks (address, along, apart) over elements like those of `out`.
        Product t takes the scalars at t·along + i·apart on the left, and the first `registers`
        registers at t·along + j·apart on the right. `ahead` is (address, bytes): step t prefetches
        from address + t·bytes, so that the next block arrives during the arithmetic.
        """

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
            kind = context.get_value_type(simd.register_for(out.dtype))
            target = simd.emit_address(context, builder, out, values[4], INT32(0))
            for count in range(1, TILE_REGISTERS + 1):
                with builder.if_then(builder.icmp_signed("==", values[3], values[3].type(count))):
                    _emit_tile(builder, kind, (rows, count), values, target)

        walk, pair = types.UniTuple(types.intp, 3), types.UniTuple(types.intp, 2)
        return types.void(walk, walk, types.intp, types.intp, out, pair), emit

    return tile


multiply_tile, multiply_half_tile = _tile_of(TILE_ROWS), _tile_of(TILE_ROWS // 2)


def _emit_lane_sums(builder: Any, vectors: list[Any]) -> list[Any]:
    """Vectors that hold, in order, the sum of each of these. Each round adds neighbouring lanes."""
    lanes = vectors[0].type.count
    masks = [ir.Constant(ir.VectorType(INT32, lanes), [*range(i, 2 * lanes, 2)]) for i in (0, 1)]
    for _ in range(lanes.bit_length() - 1):
        pairs = zip(vectors[::2], [*vectors[1::2], vectors[-1]], strict=False)
        vectors = [builder.fadd(*(builder.shuffle_vector(*p, m) for m in masks)) for p in pairs]
    return vectors


@intrinsic
def dot_tile(_: Any, left: Any, right: Any, length: Any, out: Any, ahead: Any) -> Any:
    """Set `out`, DOT_ROWS x DOT_COLUMNS elements, to the inner products of two sets of runs.

    `left` and `right` are (address, apart, count); past `count`, the last run is repeated.
    `length` is rounded up to whole registers. `ahead` is in bytes from each left run, to prefetch.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kind, intp = context.get_value_type(simd.register_for(out.dtype)), values[2].type

        def starts(runs: Any, count: int) -> list[Any]:
            address, apart, used = cgutils.unpack_tuple(builder, runs)
            first, last = (
                builder.inttoptr(address, kind.element.as_pointer()),
                builder.sub(used, intp(1)),
            )
            numbers = (simd.emit_least(builder, intp(i), last) for i in range(count))
            return [builder.gep(first, [builder.mul(number, apart)]) for number in numbers]

        lefts, rights = starts(values[0], DOT_ROWS), starts(values[1], DOT_COLUMNS)
        zero = ir.Constant(kind, None)
        sums = [[cgutils.alloca_once_value(builder, zero) for _ in rights] for _ in lefts]
        with cgutils.for_range_slice(builder, intp(0), values[2], intp(kind.count)) as (at, _):
            others = [simd.emit_load(builder, builder.gep(start, [at]), kind) for start in rights]
            for start, totals in zip(lefts, sums, strict=True):
                place = builder.gep(start, [at])
                simd.emit_prefetch(builder, builder.add(builder.ptrtoint(place, intp), values[4]))
                cells = simd.emit_load(builder, place, kind)
                for other, total in zip(others, totals, strict=True):
                    value = simd.emit_multiply_add(builder, cells, other, builder.load(total))
                    builder.store(value, total)
        found = _emit_lane_sums(builder, [builder.load(total) for row in sums for total in row])
        for index, vector in enumerate(found):
            place = simd.emit_address(context, builder, out, values[3], INT32(index * kind.count))
            simd.emit_store(builder, place, vector)

    runs = types.UniTuple(types.intp, 3)
    return types.void(runs, runs, types.intp, out, types.intp), emit
