"""Compiled inner loops. Each module here loads Numba, so only large jobs import them."""

import functools


@functools.cache
def usable() -> bool:
    """Whether Numba compiles. NUMBA_DISABLE_JIT stops it, and NumPy then does the work."""
    import numba

    return not numba.config.DISABLE_JIT  # type: ignore[attr-defined]


@functools.cache
def register_bytes() -> int:
    from eigenlens.core.kernels.vector import REGISTER_BYTES

    return REGISTER_BYTES
