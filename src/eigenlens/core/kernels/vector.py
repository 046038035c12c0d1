"""SIMD vectors for Numba, over LLVM's portable vector type.

Numba does not vectorise short fixed-width loops, so kernels spell them out with these. Indices
count elements from the start of an array's memory and are not checked. A `like` argument gives
the result's element type and width.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending
from numba.core import cgutils, types
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, models, register_model, type_callable

# The features of the processor that Numba compiles for, which NUMBA_CPU_NAME can override.
FEATURES = frozenset(
    feature[1:]
    for feature in cpu_target.target_context.codegen().magic_tuple()[2].split(",")
    if feature.startswith("+")
)
REGISTER_BYTES = 64 if "avx512bw" in FEATURES else 32
CACHE_LINE = 64

INT32 = ir.IntType(32)

# An intrinsic is called without its first argument, which Numba's own annotations do not express.
intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(name=f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.lanes))


def register_for(dtype: Any) -> Vector:
    return Vector(dtype, REGISTER_BYTES * 8 // dtype.bitwidth)


def emit_call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def emit_least(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.icmp_signed("<", a, b), a, b)


def _suffix(kind: Any) -> str:
    return f"v{kind.count}{kind.element.intrinsic_name}"


def emit_splat(builder: Any, value: Any, lanes: int) -> Any:
    blank = ir.Constant(ir.VectorType(value.type, lanes), ir.Undefined)
    first = builder.insert_element(blank, value, INT32(0))
    return builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(INT32, lanes), None))


def emit_multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return emit_call(builder, f"llvm.fmuladd.{_suffix(a.type)}", a.type, a, b, c)


def emit_load(builder: Any, pointer: Any, kind: Any) -> Any:
    return builder.load(builder.bitcast(pointer, kind.as_pointer()), align=1)


def emit_store(builder: Any, pointer: Any, value: Any) -> None:
    builder.store(value, builder.bitcast(pointer, value.type.as_pointer()), align=1)


def emit_address(context: Any, builder: Any, kind: types.Array, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [index])


def emit_convert(context: Any, builder: Any, value: Any, old: Any, new: Any) -> Any:
    if old == new:
        return value
    kind = ir.VectorType(context.get_value_type(new), value.type.count)
    if old in types.integer_domain:
        return (builder.sitofp if old.signed else builder.uitofp)(value, kind)
    if isinstance(new, types.Integer):
        return builder.fptosi(value, kind)
    return (builder.fpext if new.bitwidth > old.bitwidth else builder.fptrunc)(value, kind)


def _zeros(kind: Vector, *arguments: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return ir.Constant(context.get_value_type(kind), None)

    return kind(*arguments), emit


@intrinsic
def lanes_like(_: Any, array: Any, lanes: Any) -> Any:
    """Zeros of the array's element type, as many as the tuple `lanes` is long."""
    return _zeros(Vector(array.dtype, len(lanes)), array, lanes)


@intrinsic
def register(_: Any, array: Any) -> Any:
    """One register of zeros of the array's element type."""
    return _zeros(register_for(array.dtype), array)


@intrinsic
def doubles(_: Any, like: Any) -> Any:
    """As many float64 zeros as `like` has lanes."""
    return _zeros(Vector(types.float64, like.lanes), like)


@intrinsic
def width(_: Any, vector: Any) -> Any:
    return types.intp(vector), lambda context, *_: context.get_constant(types.intp, vector.lanes)


@intrinsic
def splat(_: Any, value: Any, like: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit_splat(builder, context.cast(builder, values[0], value, like.dtype), like.lanes)

    return like(value, like), emit


@intrinsic
def convert(_: Any, vector: Any, like: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit_convert(context, builder, values[0], vector.dtype, like.dtype)

    return like(vector, like), emit


@intrinsic
def load(_: Any, array: Any, index: Any, like: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = emit_address(context, builder, array, *values[:2])
        stored = emit_load(builder, pointer, ir.VectorType(pointer.type.pointee, like.lanes))
        return emit_convert(context, builder, stored, array.dtype, like.dtype)

    return like(array, types.intp, like), emit


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        converted = emit_convert(context, builder, values[2], vector.dtype, array.dtype)
        emit_store(builder, emit_address(context, builder, array, *values[:2]), converted)

    return types.void(array, types.intp, vector), emit


@intrinsic
def load_scalar(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(emit_address(context, builder, array, *values))

    return array.dtype(array, types.intp), emit


def _emit_place(
    builder: Any, array: Any, row: Any, column: Any, lanes: int
) -> tuple[Any, Any, Any]:
    """A pointer to a matrix's cell, the cells left in its row, and whether they fill the lanes."""
    stride = builder.extract_value(array.strides, 0)
    first = builder.gep(
        cgutils.pointer_add(builder, array.data, builder.mul(row, stride)), [column]
    )
    left = builder.sub(builder.extract_value(array.shape, 1), column)
    return first, left, builder.icmp_signed(">=", left, left.type(lanes))


def _emit_mask(builder: Any, count: Any, lanes: int) -> Any:
    numbers = ir.Constant(ir.VectorType(INT32, lanes), list(range(lanes)))
    return builder.icmp_signed(
        "<", numbers, emit_splat(builder, builder.trunc(count, INT32), lanes)
    )


def _emit_cells(
    context: Any, builder: Any, matrix: Any, array: Any, row: Any, column: Any, like: Vector
) -> Any:
    first, left, whole = _emit_place(builder, array, row, column, like.lanes)
    kind = ir.VectorType(context.get_data_type(matrix.dtype), like.lanes)
    cells, zeros = cgutils.alloca_once(builder, kind), ir.Constant(kind, None)
    with builder.if_else(whole, likely=True) as (inside, at_end):  # Masks are slow before AVX-512.
        with inside:
            builder.store(emit_load(builder, first, kind), cells)
        with at_end:
            name, mask = (
                f"llvm.masked.load.{_suffix(kind)}.p0",
                _emit_mask(builder, left, like.lanes),
            )
            pointer = builder.bitcast(first, kind.as_pointer())
            builder.store(emit_call(builder, name, kind, pointer, INT32(1), mask, zeros), cells)
    return emit_convert(context, builder, builder.load(cells), matrix.dtype, like.dtype)


@intrinsic
def store_cells(_: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    """Set `matrix[row, column:]`, as far as the row goes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        array = context.make_array(matrix)(context, builder, values[0])
        first, left, whole = _emit_place(builder, array, values[1], values[2], vector.lanes)
        cells = emit_convert(context, builder, values[3], vector.dtype, matrix.dtype)
        with builder.if_else(whole, likely=True) as (inside, at_end):
            with inside:
                emit_store(builder, first, cells)
            with at_end:
                for lane in range(vector.lanes - 1):
                    with builder.if_then(builder.icmp_signed(">", left, left.type(lane))):
                        cell = builder.extract_element(cells, INT32(lane))
                        builder.store(cell, builder.gep(first, [INT32(lane)]))

    return types.void(matrix, types.intp, types.intp, vector), emit


@intrinsic
def load_cells(_: Any, matrix: Any, row: Any, column: Any, like: Any) -> Any:
    """`matrix[row, column:]` of a matrix with contiguous rows, and zeros past the row's end."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array = context.make_array(matrix)(context, builder, values[0])
        return _emit_cells(context, builder, matrix, array, values[1], values[2], like)

    return like(matrix, types.intp, types.intp, like), emit


@intrinsic
def transpose_cells(
    _: Any, matrix: Any, row: Any, column: Any, out: Any, index: Any, apart: Any
) -> Any:
    """Store the transpose of a square of cells, one register wide, with its rows `apart` apart.

    Rows past the matrix's end repeat its last one.
    """
    like = register_for(out.dtype)
    half = like.lanes // 2

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        array, intp = context.make_array(matrix)(context, builder, values[0]), values[1].type
        last = builder.sub(builder.extract_value(array.shape, 0), intp(1))
        vectors = []
        for step in range(like.lanes):
            at = emit_least(builder, builder.add(values[1], intp(step)), last)
            vectors.append(_emit_cells(context, builder, matrix, array, at, values[2], like))
        orders = [
            [start + lane // 2 + lane % 2 * like.lanes for lane in range(like.lanes)]
            for start in (0, half)
        ]
        masks = [ir.Constant(ir.VectorType(INT32, like.lanes), order) for order in orders]
        for _ in range(half.bit_length()):  # That many perfect shuffles make a transpose.
            pairs = zip(vectors[:half], vectors[half:], strict=True)
            vectors = [builder.shuffle_vector(a, b, mask) for a, b in pairs for mask in masks]
        for step, vector in enumerate(vectors):
            place = builder.add(values[4], builder.mul(values[5], intp(step)))
            emit_store(builder, emit_address(context, builder, out, values[3], place), vector)

    return types.void(matrix, types.intp, types.intp, out, types.intp, types.intp), emit


def emit_prefetch(builder: Any, address: Any) -> None:
    read, into_l2, data = INT32(0), INT32(2), INT32(1)
    pointer = builder.inttoptr(address, cgutils.voidptr_t)
    emit_call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, read, into_l2, data)


@intrinsic
def prefetch(_: Any, address: Any) -> Any:
    """A hint, and so harmless at any address."""
    return types.void(types.intp), lambda _, builder, __, values: emit_prefetch(builder, values[0])


@intrinsic
def address_of(_: Any, array: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        return builder.ptrtoint(data, cgutils.intp_t)

    return types.intp(array), emit


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    return a(a, b, c), lambda context, builder, _, values: emit_multiply_add(builder, *values)


@intrinsic
def larger(_: Any, a: Any, b: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *values), *values)

    return a(a, b), emit


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = values[0]
        while (half := value.type.count // 2) > 0:
            orders = (list(range(start, start + half)) for start in (0, half))
            masks = (ir.Constant(ir.VectorType(INT32, half), order) for order in orders)
            value = builder.fadd(*(builder.shuffle_vector(value, value, mask) for mask in masks))
        return builder.extract_element(value, INT32(0))

    return vector.dtype(vector), emit


def _define(symbol: Callable[..., Any], on_integers: str, on_floats: str = "") -> None:
    """Give vectors an operator. A scalar on its right stands for that value in every lane."""

    @type_callable(symbol)
    def infer(_: Any) -> Any:
        return lambda a, b: a if isinstance(a, Vector) else None

    @lower_builtin(symbol, Vector, types.Any)
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (a, b), (left, right) = signature.args, values
        if not isinstance(b, Vector):
            right = emit_splat(builder, context.cast(builder, right, b, a.dtype), a.lanes)
        name = on_integers if isinstance(a.dtype, types.Integer) else on_floats
        return getattr(builder, name)(left, right)


_define(operator.add, "add", "fadd")
_define(operator.sub, "sub", "fsub")
_define(operator.mul, "mul", "fmul")
_define(operator.truediv, "sdiv", "fdiv")
_define(operator.and_, "and_")
_define(operator.xor, "xor")
_define(operator.rshift, "lshr")
