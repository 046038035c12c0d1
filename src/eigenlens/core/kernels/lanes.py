"""Vectors that hold one number of each of several problems, and choices made lane by lane."""

from typing import Any

from llvmlite import ir
from numba.core import types

from eigenlens.core.kernels.vector import (
    REGISTER_BYTES,
    Vector,
    emit_address,
    emit_call,
    emit_load,
    emit_splat,
    intrinsic,
)

LANES = 4 * REGISTER_BYTES // 8  # Several registers, so that some work while the others wait.
_CELLS = Vector(types.float64, LANES)
_DOUBLES, _BITS = ir.VectorType(ir.DoubleType(), LANES), ir.VectorType(ir.IntType(64), LANES)


def _emit_spread(builder: Any, value: Any) -> Any:
    """A float stands for that value in every lane."""
    return value if value.type == _DOUBLES else emit_splat(builder, value, LANES)


def _emit_above(builder: Any, a: Any, b: Any) -> Any:
    return builder.fcmp_ordered(">", _emit_spread(builder, a), _emit_spread(builder, b))


@intrinsic
def get(_: Any, work: Any, slot: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        index = builder.mul(values[1], values[1].type(LANES))
        return emit_load(builder, emit_address(context, builder, work, values[0], index), _DOUBLES)

    return _CELLS(work, types.intp), emit


@intrinsic
def put(_: Any, work: Any, slot: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        index = builder.mul(values[1], values[1].type(LANES))
        pointer = emit_address(context, builder, work, values[0], index)
        cells = _emit_spread(builder, values[2])
        builder.store(cells, builder.bitcast(pointer, _DOUBLES.as_pointer()), align=8)

    return types.void(work, types.intp, value), emit


@intrinsic
def if_above(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        choices = (_emit_spread(builder, value) for value in values[2:])
        return builder.select(_emit_above(builder, *values[:2]), *choices)

    return _CELLS(a, b, then, otherwise), emit


@intrinsic
def any_above(_: Any, a: Any, b: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        mask = builder.bitcast(_emit_above(builder, *values), ir.IntType(LANES))
        return builder.icmp_unsigned("!=", mask, mask.type(0))

    return types.boolean(a, b), emit


def _function(name: str) -> Any:
    @intrinsic
    def function(_: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return emit_call(builder, f"llvm.{name}.v{LANES}f64", _DOUBLES, *values)

        return vector(vector), emit

    return function


root, size = _function("sqrt"), _function("fabs")


@intrinsic
def power_of_two(_: Any, vector: Any) -> Any:
    """Each magnitude rounded down to one, by clearing all but the exponent's bits."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        exponent = ir.Constant(_BITS, [0x7FF << 52] * LANES)
        return builder.bitcast(builder.and_(builder.bitcast(values[0], _BITS), exponent), _DOUBLES)

    return vector(vector), emit


@intrinsic
def normaliser(_: Any, vector: Any) -> Any:
    """The reciprocal of `power_of_two`, without a division."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        exponent, bias = (ir.Constant(_BITS, [bits << 52] * LANES) for bits in (0x7FF, 0x7FE))
        own = builder.and_(builder.bitcast(values[0], _BITS), exponent)
        return builder.bitcast(builder.sub(bias, own), _DOUBLES)

    return vector(vector), emit


@intrinsic
def count_sign_change(_: Any, counts: Any, a: Any, b: Any) -> Any:
    """`counts`, plus 1 where the sign bits differ."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        signs = builder.xor(*(builder.bitcast(value, _BITS) for value in values[1:]))
        more = builder.fadd(values[0], ir.Constant(_DOUBLES, [1.0] * LANES))
        differ = builder.icmp_signed("<", signs, ir.Constant(_BITS, None))
        return builder.select(differ, more, values[0])

    return counts(counts, a, b), emit
