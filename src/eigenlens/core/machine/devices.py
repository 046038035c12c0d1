"""The boundary between NumPy and other array libraries. Every crossing is made here.

PyTorch, JAX and CuPy are asked by their own methods, since their support for DLPack's `dl_device`
is recent or partial. Any other library must follow the Array API standard.
"""

import math
import sys
import warnings
from contextlib import AbstractContextManager, nullcontext
from types import ModuleType
from typing import Any, Protocol

import numpy as np

from eigenlens.core.machine import memory
from eigenlens.errors import InputError, TooLargeError

_DLPACK_CPU = 1
# By name, since importing ml_dtypes adds bfloat16 and its kin to NumPy's own table of names.
_DTYPES = {np.dtype(code).name: np.dtype(code) for code in "?bhiqBHIQefdFD"}
_SINGLE = {"f": np.dtype(np.float32), "c": np.dtype(np.complex64)}


class DeviceArray(Protocol):
    """An array of PyTorch, JAX, CuPy or another library, wherever its memory is."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...
    def __getitem__(self, index: Any, /) -> Any: ...
    def __getattr__(self, name: str, /) -> Any: ...


type Array = np.ndarray | DeviceArray


def is_foreign(data: object) -> bool:
    """Whether this is an array of a library other than NumPy."""
    return (
        not isinstance(data, np.ndarray) and hasattr(data, "__dlpack__") and hasattr(data, "ndim")
    )


def _is(array: object, library: str, kind: str) -> bool:
    return library in sys.modules and isinstance(array, getattr(sys.modules[library], kind, ()))


def namespace(array: Any) -> ModuleType:
    if isinstance(array, np.ndarray):
        return np
    from array_api_compat import array_namespace

    return array_namespace(array)


def _dtype_name(array: Any) -> str:
    return str(array.dtype).rpartition(".")[2]


def host_dtype(array: Any) -> np.dtype:
    """The NumPy dtype that holds these cells. Short floats that NumPy lacks are widened."""
    dtype = array.dtype
    if isinstance(dtype, np.dtype) and dtype.isbuiltin != 2:  # 2: defined by another package.
        return dtype
    name = _dtype_name(array)
    return _DTYPES.get(name) or _SINGLE["c" if "complex" in name else "f"]


def epsilon(array: Any) -> float:
    """The relative rounding of a stored cell, also of bfloat16 and other types that NumPy lacks."""
    name = _dtype_name(array)
    if "float" not in name and "complex" not in name:
        return 0.0
    if name in _DTYPES:
        return float(np.finfo(_DTYPES[name]).eps)
    library = sys.modules["ml_dtypes"] if isinstance(array.dtype, np.dtype) else namespace(array)
    return float(library.finfo(array.dtype).eps)


def is_abstract(array: Any) -> bool:
    """Whether a transformation such as vmap is tracing the array, which then shows no values."""
    if _is(array, "torch", "Tensor") and str(array.layout) == "torch.strided":
        try:
            array.data_ptr()
        except RuntimeError:
            return True
    return _is(array, "jax.core", "Tracer")


def is_traced(array: Any) -> bool:
    """Whether automatic differentiation or compilation is recording what is done to the array."""
    if (abstract := is_abstract(array)) or not _is(array, "torch", "Tensor"):
        return abstract
    torch = sys.modules["torch"]
    if array.requires_grad and torch.is_grad_enabled():
        return True
    return torch.autograd.forward_ad.unpack_dual(array).tangent is not None


def _caller_level() -> int:
    """The `stacklevel` of the user's own line, past our frames and the decorators round them."""
    level, passed = 2, ("eigenlens", "numpy", "sklearn", "functools", "contextlib")
    while sys._getframe(level).f_globals.get("__name__", "").partition(".")[0] in passed:
        level += 1
    return level


def detached(array: Any) -> DeviceArray:
    """The array's plain values. Leaving a graph of gradients gives a warning."""
    if is_abstract(array):
        raise InputError(
            "only transform and inverse_transform work inside jax.jit, grad or vmap; "
            "make this call outside them"
        )
    if not _is(array, "torch", "Tensor"):
        return array
    if str(array.layout) != "torch.strided":
        raise InputError("sparse tensors are not supported; pass a SciPy sparse matrix")
    if array.is_meta:
        raise InputError("the tensor is on the meta device and has no values; load it first")
    if is_traced(array):
        warnings.warn(
            "the input requires gradients, and only transform and inverse_transform pass them on; "
            "pass x.detach() to say that none are wanted",
            stacklevel=_caller_level(),
        )
    return array.detach().resolve_conj().resolve_neg()


def in_host_memory(array: DeviceArray) -> bool:
    """Whether NumPy can use the array's memory as it is."""
    if _is(array, "torch", "Tensor"):
        return array.device.type == "cpu"
    if _is(array, "jax", "Array"):
        return all(device.platform == "cpu" for device in array.devices())
    return array.__dlpack_device__()[0] == _DLPACK_CPU and "cpu" in str(array.device).lower()


def to_host(array: Any) -> np.ndarray:
    """As a NumPy array of `host_dtype`. It may share the input's memory."""
    if isinstance(array, np.ndarray):
        return array if array.dtype.isbuiltin != 2 else array.astype(host_dtype(array))
    if not is_foreign(array):
        return array.toarray() if hasattr(array, "toarray") else np.asarray(array)
    array, dtype = detached(array), host_dtype(array)
    if not in_host_memory(array):
        size = math.prod(array.shape) * dtype.itemsize
        memory.require(size, "a copy from the device", "work on fewer rows at a time")
    if _is(array, "torch", "Tensor"):
        return array.cpu().to(getattr(sys.modules["torch"], dtype.name)).numpy()
    if _is(array, "jax", "Array"):
        values = to_host(sys.modules["jax"].device_get(array))
        # JAX keeps what it fetches read-only, and a device's results are added up in place.
        return values if in_host_memory(array) else np.require(values, None, "W")
    if _is(array, "cupy", "ndarray"):
        return array.get()
    on_cpu = array.__dlpack_device__()[0] == _DLPACK_CPU
    return np.from_dlpack(array) if on_cpu else np.from_dlpack(array, device="cpu")


def _device(array: Any) -> Any:
    """None leaves the choice to JAX, where an array is traced or spread over several devices."""
    unplaced = _is(array, "jax", "Array") and (is_abstract(array) or len(array.devices()) > 1)
    return None if unplaced else array.device


def has_doubles(array: Array) -> bool:
    """Whether float64 is at hand: not on Apple's GPUs, nor in JAX unless it is enabled."""
    return "float64" in namespace(array).__array_namespace_info__().dtypes(device=_device(array))


def selected(array: Any) -> AbstractContextManager[Any]:
    """Work on the array's own GPU. CuPy would otherwise use whichever is current."""
    return array.device if _is(array, "cupy", "ndarray") else nullcontext()


def free_bytes(array: DeviceArray) -> float:
    """What the array's device can still allocate, or infinity where it does not say."""
    device = _device(array)
    if _is(array, "torch", "Tensor") and device.type in ("cuda", "xpu"):
        runtime = getattr(sys.modules["torch"], device.type)
        cached = runtime.memory_reserved(device) - runtime.memory_allocated(device)
        return runtime.mem_get_info(device)[0] + cached
    if _is(array, "cupy", "ndarray"):
        with device:
            return device.mem_info[0] + sys.modules["cupy"].get_default_memory_pool().free_bytes()
    if _is(array, "jax", "Array") and device is not None:
        used = device.memory_stats() or {}
        return used.get("bytes_limit", math.inf) - used.get("bytes_in_use", 0)
    return math.inf


def require_room_beside(nbytes: float, array: DeviceArray) -> None:
    if nbytes > memory.ALWAYS_FITS and nbytes > (free := free_bytes(array)):
        raise TooLargeError(
            f"the result needs about {nbytes / 1e9:,.1f} GB on {array.device} and "
            f"{free / 1e9:,.1f} GB is free; ask for fewer components, or pass fewer rows at a time"
        )


def beside(values: np.ndarray, array: Any) -> Any:
    """`values` in the library and on the device of `array`, as precise as that device allows."""
    if not is_foreign(array):
        return values
    if values.dtype.kind in "fc" and not has_doubles(array):
        values = values.astype(_SINGLE[values.dtype.kind], copy=False)
    require_room_beside(values.nbytes, array)
    with selected(array):
        return namespace(array).asarray(np.require(values, None, ["C", "W"]), device=_device(array))


def like(values: np.ndarray, array: Any) -> Any:
    """`values` beside `array` and in its precision, so that the two can be multiplied."""
    if is_foreign(array) and values.dtype.kind in "fc":
        dtype = host_dtype(array)
        if dtype.kind in "fc" and np.finfo(dtype).bits <= 32:
            values = values.astype(_SINGLE[values.dtype.kind], copy=False)
    return beside(values, array)


def empty_beside(shape: tuple[int, ...], dtype: np.dtype, array: Any) -> Any:
    """Room to `write` results in: on the array's device, or the host's where JAX forbids that."""
    if not is_foreign(array) or _is(array, "jax", "Array"):
        return np.empty(shape, dtype)
    require_room_beside(math.prod(shape) * dtype.itemsize, array)
    xp = namespace(array)
    return xp.empty(shape, dtype=getattr(xp, dtype.name), device=array.device)


def cast(array: Any, dtype: np.dtype) -> Any:
    """An array of any library as the type that NumPy calls `dtype`."""
    xp = namespace(array)
    return xp.astype(array, dtype if xp is np else getattr(xp, dtype.name), copy=False)


def write(out: Any, index: Any, values: Any) -> None:
    """out[index] = values, from either side of the boundary to either."""
    if isinstance(out, np.ndarray):
        out[index] = to_host(values)
    else:  # The Array API never narrows a dtype by itself.
        values = beside(values, out) if isinstance(values, np.ndarray) else values
        out[index] = cast(values, host_dtype(out))


def matmul(left: Any, right: Any) -> Any:
    """left @ right to the full precision of their type, whatever TF32 and autocast are set to.

    Both settings spare float64, so using it needs no change to the caller's state.
    """
    if isinstance(left, np.ndarray):
        return left @ right
    dtype = np.result_type(host_dtype(left), host_dtype(right))
    if has_doubles(left):
        wide = np.result_type(dtype, np.float64)
        with selected(left):
            return cast(cast(left, wide) @ cast(right, wide), dtype)
    if _is(left, "jax", "Array"):
        return namespace(left).matmul(left, right, precision="highest")
    if _is(left, "torch", "Tensor"):
        with sys.modules["torch"].autocast(left.device.type, enabled=False):
            return left @ right
    return left @ right
