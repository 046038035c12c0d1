"""Linear maps and stacks of matrices, beside the call of NumPy or SciPy."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg

import eigenlens as el
from benchmarks.duels import Contest, Duel

_AT_MOST_30_PERCENT_SLOWER = 0.77


def _noise(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal(shape)


def _relative(difference: np.ndarray, whole: np.ndarray) -> float:
    return float(np.abs(difference).max() / np.abs(whole).max())


def _sides(a: np.ndarray) -> np.ndarray:
    """Right-hand sides whose solution is all ones."""
    return a.sum(axis=-1, keepdims=a.ndim > 2)


def _log_volume(a: np.ndarray) -> np.ndarray:
    return np.log(np.abs(np.linalg.qr(a, mode="r").diagonal(0, -2, -1))).sum(axis=-1)


def _svd_error(a: np.ndarray, answer: Any) -> float:
    left, values, right = answer
    return _relative(left * values[..., None, :] @ right - a, a)


def _eig_error(a: np.ndarray, answer: Any) -> float:
    values, vectors = answer
    return _relative(a @ vectors - vectors * values[..., None, :], a)


def _inverse_error(a: np.ndarray, inverse: np.ndarray) -> float:
    return _relative(a @ (inverse @ a) - a, a)


def _solve_error(a: np.ndarray, answer: Any) -> float:
    return float(np.abs(getattr(answer, "x", answer) - 1).max())


def _lstsq(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.linalg.lstsq(a, b)[0]


class Call(NamedTuple):
    ours: Callable[..., Any]
    peer_name: str
    peer: Callable[..., Any]
    error: Callable[[np.ndarray, Any], float]


_CALLS = {
    "svd": Call(el.svd, "NumPy svd", np.linalg.svd, _svd_error),
    "eigh": Call(el.eig, "NumPy eigh", np.linalg.eigh, _eig_error),
    "eig": Call(el.eig, "NumPy eig", np.linalg.eig, _eig_error),
    "det": Call(
        el.det,
        "NumPy det",
        np.linalg.det,
        lambda a, det: np.abs(np.log(np.abs(det)) - _log_volume(a)).max(),
    ),
    "slogdet": Call(
        el.slogdet,
        "NumPy slogdet",
        np.linalg.slogdet,
        lambda a, answer: np.abs(answer[1] - _log_volume(a)).max(),
    ),
    "inv": Call(el.inv, "NumPy inv", np.linalg.inv, _inverse_error),
    "pinv": Call(el.pinv, "NumPy pinv", np.linalg.pinv, _inverse_error),
    "solve": Call(el.solve, "NumPy solve", np.linalg.solve, _solve_error),
    "solve for many": Call(
        lambda a: el.solve(a, a).x,
        "NumPy solve",
        lambda a: np.linalg.solve(a, a),
        lambda a, x: np.abs(x - np.eye(len(a))).max(),
    ),
    "least squares": Call(el.solve, "NumPy lstsq", _lstsq, _solve_error),
    "rank": Call(
        el.rank,
        "NumPy matrix_rank",
        np.linalg.matrix_rank,
        lambda a, rank: np.abs(rank - min(a.shape[-2:])).max(),
    ),
    "null_space": Call(
        el.null_space,
        "SciPy null_space",
        scipy.linalg.null_space,
        lambda a, basis: _relative(a @ basis, a),
    ),
}


def _matrices(name: str, shape: tuple[int, ...], dtype: str) -> np.ndarray:
    a = _noise(*shape) if "complex" not in dtype else _noise(*shape, 2).view(complex)[..., 0]
    if name == "eigh":
        a = a + a.mT
    if name == "det":  # So that the determinant is within range.
        a *= (np.e / shape[-1]) ** 0.5
    return a.astype(dtype)


def _duel(name: str, shape: tuple[int, ...], target: float | None, dtype: str = "float64") -> Duel:
    call = _CALLS[name]

    def prepare() -> Contest:
        a = _matrices(name, shape, dtype)
        given = (a, _sides(a)) if call.ours is el.solve else (a,)
        return Contest(
            lambda: call.ours(*given), lambda: call.peer(*given), lambda got: call.error(a, got)
        )

    size = " x ".join(f"{side:,}" for side in shape)
    return Duel(f"Gaussian, {size} {dtype}", call.peer_name, prepare, target)


_LARGE = {
    "det": (2000, 2000),
    "slogdet": (2000, 2000),
    "inv": (1500, 1500),
    "solve": (2000, 2000),
    "least squares": (50_000, 100),
    "eig": (600, 600),
    "pinv": (50_000, 100),
    "rank": (50_000, 100),
    "null_space": (800, 1200),
}
_SMALL = {name: (3, 3) for name in _LARGE if name != "least squares"} | {"null_space": (2, 3)}

DUELS = {
    "maps: stack, svd": _duel("svd", (500_000, 3, 3), 10),
    "maps: stack, svd 2 x 2": _duel("svd", (500_000, 2, 2), 10),
    "maps: stack, eigh": _duel("eigh", (500_000, 3, 3), 10),
    "maps: stack, eigh 2 x 2": _duel("eigh", (500_000, 2, 2), 10),
    "maps: stack, solve": _duel("solve", (200_000, 3, 3), _AT_MOST_30_PERCENT_SLOWER),
    "maps: stack, short solve": _duel("solve", (10_000, 3, 3), _AT_MOST_30_PERCENT_SLOWER),
    "maps: large, solve for many": _duel(
        "solve for many", (1000, 1000), _AT_MOST_30_PERCENT_SLOWER
    ),
    "maps: stack, complex inv": _duel(
        "inv", (8000, 8, 8), _AT_MOST_30_PERCENT_SLOWER, "complex128"
    ),
    **{
        f"maps: large, {name}": _duel(name, shape, _AT_MOST_30_PERCENT_SLOWER)
        for name, shape in _LARGE.items()
    },
    **{f"maps: small, {name}": _duel(name, shape, None) for name, shape in _SMALL.items()},
}
