"""What threads need to meet in compiled code: atomic words, waiting, and calls by address."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from eigenlens.core.kernels.vector import INT32, emit_address, emit_call, intrinsic

_TASK = ir.FunctionType(ir.VoidType(), [cgutils.intp_t, cgutils.intp_t])


@intrinsic
def peek(_: Any, words: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load_atomic(emit_address(context, builder, words, *values), "acquire", 8)

    return words.dtype(words, types.intp), emit


def _exchange(operation: str) -> Any:
    @intrinsic
    def exchange(_: Any, words: Any, index: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            word = emit_address(context, builder, words, *values[:2])
            return builder.atomic_rmw(operation, word, values[2], "acq_rel")

        return words.dtype(words, types.intp, words.dtype), emit

    return exchange


swap, fetch_add = _exchange("xchg"), _exchange("add")


@intrinsic
def pause(_: Any) -> Any:
    """Tell the processor that this is a spin-wait."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        if builder.module.triple.startswith("x86"):
            emit_call(builder, "llvm.x86.sse2.pause", ir.VoidType())
        elif builder.module.triple.startswith(("aarch64", "arm64")):
            emit_call(builder, "llvm.aarch64.isb", ir.VoidType(), INT32(15))

    return types.void(), emit


@intrinsic
def call(_: Any, address: Any, first: Any, second: Any) -> Any:
    """Call a C function that takes two integers, or ignores them."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.call(builder.inttoptr(values[0], _TASK.as_pointer()), values[1:])

    return types.void(types.intp, types.intp, types.intp), emit


def closure_of(function: Any) -> Callable[..., Any]:
    """An intrinsic that binds a tuple to a compiled `function(task, *tuple)`.

    It gives the address of a C function and of the tuple, for `call(code, cells, task)`. The tuple
    lies on its caller's stack.
    """

    @intrinsic
    def closure(typing: Any, arguments: Any) -> Any:
        own = function.get_call_template((types.intp, *arguments), {})[0](typing)
        compiled = function.overloads[own.apply((types.intp, *arguments), {}).args]

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            context.add_linking_libs([compiled.library])
            cells = cgutils.alloca_once_value(builder, values[0])
            code = ir.Function(builder.module, _TASK, builder.module.get_unique_name("task"))
            code.linkage = "internal"
            body = ir.IRBuilder(code.append_basic_block())
            bound = cgutils.unpack_tuple(body, body.load(body.inttoptr(code.args[0], cells.type)))
            context.call_internal_no_propagate(
                body, compiled.fndesc, compiled.signature, [code.args[1], *bound]
            )
            body.ret_void()
            addresses = [builder.ptrtoint(each, cgutils.intp_t) for each in (code, cells)]
            return context.make_tuple(builder, signature.return_type, addresses)

        return types.UniTuple(types.intp, 2)(arguments), emit

    return closure
