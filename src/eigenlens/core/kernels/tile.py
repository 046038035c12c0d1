"""The register tiles: the two inner loops of every dense product, for every element type.

One sums outer products, for sums across contiguous runs. The other sums along them.

An int32 element stands for a pair of int16 values from two successive rows, and a product of
two such elements is the sum of both products.
"""

import functools
from collections.abc import Iterator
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


def _emit_tile(builder: Any, kind: Any, shape: tuple[int, int], values: Any) -> Any:
    """The sums of `depth` outer products, by their row and their register."""
    left, right, ahead = (cgutils.unpack_tuple(builder, values[at]) for at in (0, 1, 4))

    def element(walk: Any, step: Any, across: int) -> Any:
        start, along, apart = walk
        index = builder.add(builder.mul(step, along), builder.mul(apart.type(across), apart))
        return builder.gep(builder.inttoptr(start, kind.element.as_pointer()), [index])

    paired = isinstance(kind.element, ir.IntType)
    multiply_add = _emit_pair_multiply_add if paired else simd.emit_multiply_add
    rows, columns = map(range, shape)
    zero, next_register = ir.Constant(kind, None), right[0].type(kind.count)
    sums = {(i, j): cgutils.alloca_once_value(builder, zero) for i in rows for j in columns}
    with cgutils.for_range(builder, values[2]) as loop:
        later = builder.add(ahead[0], builder.mul(loop.index, ahead[1]))
        for line in range(0, shape[1] * simd.REGISTER_BYTES, CACHE_LINE):
            simd.emit_prefetch(builder, builder.add(later, later.type(line)))
        walk = right if len(right) == 3 else [*right, next_register]
        rights = [simd.emit_load(builder, element(walk, loop.index, j), kind) for j in columns]
        for i in rows:
            value = builder.load(element(left, loop.index, i))
            spread = simd.emit_splat(builder, value, kind.count)
            for j in columns:
                total = sums[i, j]
                builder.store(multiply_add(builder, spread, rights[j], builder.load(total)), total)
    return {cell: builder.load(total) for cell, total in sums.items()}


def _each_width(builder: Any, registers: Any, most: int) -> Iterator[int]:
    for count in range(1, most + 1):
        with builder.if_then(builder.icmp_signed("==", registers, registers.type(count))):
            yield count


def _words(count: int) -> Any:
    return types.UniTuple(types.intp, count)


def _adding_tile(height: int) -> Any:
    @intrinsic
    def tile(
        _: Any,
        left: Any,
        right: Any,
        depth: Any,
        registers: Any,
        ahead: Any,
        like: Any,
        out: Any,
        place: Any,
    ) -> Any:
        """Add a sum of `depth` outer products to `out`, in elements like those of `like`.

        `left` and `right` are walks (address, along, apart). Product t takes the scalars at
        t·along + i·apart on the left, and the first `registers` registers at t·along + j·apart on
        the right, where `apart` may be left out for one register. `ahead` is (address, bytes):
        step t prefetches from address + t·bytes. `place` is (index, apart, rows) in `out`.
        """

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
            kind = context.get_value_type(simd.register_for(like.dtype))
            start, apart, rows = cgutils.unpack_tuple(builder, values[7])
            for count in _each_width(builder, values[3], TILE_REGISTERS):
                sums = _emit_tile(builder, kind, (height, count), values)
                for i in range(height):
                    row = builder.add(start, builder.mul(apart, apart.type(i)))
                    with builder.if_then(builder.icmp_signed(">", rows, rows.type(i)), likely=True):
                        for j in range(count):
                            index = builder.add(row, row.type(j * kind.count))
                            cell = simd.emit_address(context, builder, out, values[6], index)
                            term = simd.emit_convert(
                                context, builder, sums[i, j], like.dtype, out.dtype
                            )
                            old = simd.emit_load(builder, cell, term.type)
                            simd.emit_store(builder, cell, builder.fadd(old, term))

        given = _words(3), _words(len(right)), types.intp, types.intp, _words(2)
        return types.void(*given, like, out, _words(3)), emit

    return tile


add_tile, add_half_tile = _adding_tile(TILE_ROWS), _adding_tile(TILE_ROWS // 2)


@intrinsic
def pair_tile(
    _: Any, left: Any, right: Any, depth: Any, registers: Any, ahead: Any, out: Any
) -> Any:
    """As `add_tile` for pairs of int16, but setting `out`: TILE_ROWS x TILE_REGISTERS registers."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kind = context.get_value_type(simd.register_for(out.dtype))
        for count in _each_width(builder, values[3], PAIR_REGISTERS):
            for (i, j), total in _emit_tile(builder, kind, (TILE_ROWS, count), values).items():
                index = INT32((i * TILE_REGISTERS + j) * kind.count)
                simd.emit_store(
                    builder, simd.emit_address(context, builder, out, values[5], index), total
                )

    return types.void(_words(3), _words(3), types.intp, types.intp, _words(2), out), emit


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
    `length` is rounded up to whole registers. Unless `ahead` is 0, it prefetches that many bytes
    beyond each left run.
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
        cells = [(i, j) for i in range(DOT_ROWS) for j in range(DOT_COLUMNS)]
        if DOT_ROWS < DOT_COLUMNS:  # The side with fewer runs stays in the registers.
            cells.sort(key=lambda cell: cell[1])

        def emit_loop(prefetches: bool) -> None:
            with cgutils.for_range_slice(builder, intp(0), values[2], intp(kind.count)) as (at, _):
                loaded = functools.cache(
                    lambda start: simd.emit_load(builder, builder.gep(start, [at]), kind)
                )
                for start in lefts if prefetches else ():
                    place = builder.ptrtoint(builder.gep(start, [at]), intp)
                    simd.emit_prefetch(builder, builder.add(place, values[4]))
                for i, j in cells:
                    factors = loaded(lefts[i]), loaded(rights[j]), builder.load(sums[i][j])
                    builder.store(simd.emit_multiply_add(builder, *factors), sums[i][j])

        with builder.if_else(builder.icmp_signed("!=", values[4], intp(0))) as branches:
            for branch, prefetches in zip(branches, (True, False), strict=True):
                with branch:
                    emit_loop(prefetches)
        found = _emit_lane_sums(builder, [builder.load(total) for row in sums for total in row])
        for index, vector in enumerate(found):
            place = simd.emit_address(context, builder, out, values[3], INT32(index * kind.count))
            simd.emit_store(builder, place, vector)

    runs = types.UniTuple(types.intp, 3)
    return types.void(runs, runs, types.intp, out, types.intp), emit
