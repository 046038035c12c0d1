"""Compile a kernel on first use, cache it where possible, and say when that causes a wait."""

import functools
import os
import threading
from collections.abc import Callable
from typing import Any

import numba
from numba.core import types

from eigenlens import progress

# Kernels allocate nothing, so they need no reference counts, which threads would contend for.
_OPTIONS: dict[str, Any] = {"nogil": True, "_nrt": False, "no_cfunc_wrapper": True}
_jit: Callable[..., Any] = functools.partial(numba.njit, error_model="numpy", **_OPTIONS)

inner = _jit(no_cpython_wrapper=True)
"""Decorator for a function that only kernels call."""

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

    def __init__(self, function: Callable[..., None]) -> None:
        try:
            self._dispatcher, self._cached = _jit(function, cache=True), True
        except RuntimeError:  # Numba found no writable cache folder.
            self._dispatcher, self._cached = _jit(function), False
        self._versions: dict[tuple[Any, ...], Callable[..., None]] = {}

    def __call__(self, *arguments: Any) -> None:
        key = tuple(len(a) if type(a) is tuple else getattr(a, "dtype", None) for a in arguments)
        if key not in self._versions:
            self._versions[key] = self._compile(*arguments)
        self._versions[key](*arguments)

    def _compile(self, data: Any, *others: Any) -> Callable[..., None]:
        element = numba.from_dtype(data.dtype)
        layout: Any = "A" if data.ndim > 1 else "C"
        signature = (
            types.Array(element, data.ndim, layout, readonly=True),
            *map(_writable_type, others),
        )
        announcer = _Announcer(self._cached)
        with _compiling, numba.core.event.install_listener("numba:compile", announcer):
            return self._dispatcher.compile(signature)


def _writable_type(argument: Any) -> types.Type:
    kind = numba.typeof(argument)
    if isinstance(kind, types.Array):
        assert kind.layout == "C", "kernels index all other arrays as flat memory"
        return kind.copy(readonly=False)
    return kind
