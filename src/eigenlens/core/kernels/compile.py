"""Compile a kernel on first use, cache it where possible, and say when that causes a wait."""

import functools
import hashlib
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import types

from eigenlens import __version__, progress

# Kernels allocate nothing, so they need no reference counts, which threads would contend for.
_OPTIONS: dict[str, Any] = {"nogil": True, "_nrt": False, "no_cfunc_wrapper": True}
_jit: Callable[..., Any] = functools.partial(numba.njit, error_model="numpy", **_OPTIONS)

inner = _jit(no_cpython_wrapper=True)
"""Decorator for a function that only kernels call."""

# Numba stamps a cache with the kernel's own file alone, and pip leaves caches behind on upgrade.
# Kernels share their inner functions, so a cache's name holds a digest of every source here.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_DIGEST = hashlib.sha256(_SOURCES + __version__.encode()).hexdigest()[:12]

_compiling = threading.Lock()
if hasattr(os, "register_at_fork"):
    # A child that is forked in mid-compilation would inherit Numba's own lock, held for ever.
    os.register_at_fork(
        before=_compiling.acquire,
        after_in_parent=_compiling.release,
        after_in_child=_compiling.release,
    )


@functools.cache
def _announce(cached: bool) -> None:
    remedy = (
        "this takes a few seconds, once"
        if cached
        else "set NUMBA_CACHE_DIR to a writable folder to keep them"
    )
    progress.notice(f"compiling kernels for this processor; {remedy}")


class _Announcer(numba.core.event.Listener):
    def __init__(self, cached: bool) -> None:
        self._cached = cached

    def on_start(self, event: Any) -> None:
        _announce(self._cached)

    def on_end(self, event: Any) -> None:
        """Nothing is left to say."""


class Kernel:
    """A function that runs compiled and without the GIL.

    Its first argument is the user's data. One compiled version serves every layout of it,
    read-only or not; Numba's own dispatch would compile each of these apart.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        function.__qualname__ += f"_{_DIGEST}"
        try:
            self._dispatcher, self._cached = _jit(function, cache=True), True
        except RuntimeError:  # Numba found no writable cache folder.
            self._dispatcher, self._cached = _jit(function), False
        self._versions: dict[tuple[Any, ...], Callable[..., Any]] = {}

    def __call__(self, *arguments: Any) -> Any:
        return self.version(arguments)(*arguments)

    def version(self, arguments: tuple[Any, ...]) -> Callable[..., Any]:
        key = tuple([len(a) if type(a) is tuple else getattr(a, "dtype", None) for a in arguments])
        if (found := self._versions.get(key)) is None:
            data, *others = arguments
            layout: Any = "A" if data.ndim > 1 else "C"
            first = types.Array(numba.from_dtype(data.dtype), data.ndim, layout, readonly=True)
            signature = self.signature((first, *map(_writable_type, others)))
            announcer = _Announcer(self._cached)
            with _compiling, numba.core.event.install_listener("numba:compile", announcer):
                found = self._versions[key] = self._dispatcher.compile(signature)
        return found

    def signature(self, arguments: tuple[types.Type, ...]) -> tuple[types.Type, ...]:
        return arguments


def _writable_type(argument: Any) -> types.Type:
    """Other arrays are contiguous, but for those reached by `load_cells` and `store_cells`."""
    kind = numba.typeof(argument)
    return kind.copy(readonly=False, layout="C") if isinstance(kind, types.Array) else kind
