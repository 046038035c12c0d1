"""The leading terms of an SVD, and the error of leaving out the rest.

Errors are relative, in the Frobenius norm. By Eckart and Young's theorem that is the square root
of the energy left out, but 1 - energy cancels where little is left, so there it is measured.
"""

import math
import numbers
import operator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from eigenlens.core.machine.devices import to_host
from eigenlens.core.sources.base import Source, is_single
from eigenlens.core.sources.row_pass import RowPass
from eigenlens.decomposition.singular import SVD, svd
from eigenlens.errors import InputError

_FIRST_COUNT = 16  # A cheap first try. It triples until the error is reached.
_MOST_FILLED_CELLS = 2e9  # A residual is dense, however sparse the matrix.


def checked_max_error(max_error: Any, k: Any) -> float | None:
    if max_error is None:
        return None
    if k is not None:
        raise InputError("k and the largest error each choose the rank; give only one of them")
    if not (isinstance(max_error, numbers.Real) and 0 < float(max_error) < 1):
        raise InputError(
            f"the largest error must be a share between 0 and 1, such as 0.05; got {max_error!r}"
        )
    return float(max_error)


def leading(terms: SVD, count: int) -> Any:
    """The first `count` terms, in arrays of their own."""
    if count == len(terms.s):
        return terms
    U, s, Vh, energy = terms.U[:, :count], terms.s[:count], terms.Vh[:count], terms.energy[:count]
    return replace(terms, U=U.copy(), s=s.copy(), Vh=Vh.copy(), energy=energy.copy())


def errors_by_rank(terms: SVD, error: float) -> np.ndarray:
    """The error at each rank from 1, given that of all the terms. Only positive terms are added."""
    s = terms.s.astype(float)
    energy = (s / (s[0] or 1)) ** 2 * float(terms.energy[0])
    return np.sqrt(error**2 + np.append(np.cumsum(energy[:0:-1])[::-1], 0))


def fewest(errors: np.ndarray, max_error: float) -> int:
    """The lowest rank within `max_error`, or the highest there is."""
    return min(int(np.count_nonzero(errors > max_error)) + 1, len(errors))


def _squared_residual(left: np.ndarray, right: np.ndarray, cells: np.ndarray, first: int) -> float:
    rest = left[first : first + len(cells)] @ right
    rest -= cells
    return np.vdot(rest, rest).real


def _error(source: Source, terms: SVD) -> float:
    (rows, count), width = terms.U.shape, source.width
    if count == min(rows, width) or not terms.s[0]:
        return 0.0
    rest, bound = 1 - math.fsum(terms.energy.tolist()), 2 * terms.accuracy.error + 1e-15
    # The difference serves where it keeps six digits, or three where measuring is slow or vain.
    if rest > (1e3 * bound if source.sparse or is_single(source.dtype) else 1e6 * bound + 1e-5):
        return math.sqrt(rest)
    if source.sparse and rows * width > _MOST_FILLED_CELLS:
        return math.sqrt(max(rest, 0) + bound)
    # In units of the largest singular value, so that no square overflows.
    s = terms.s.astype(float)
    residual = partial(_squared_residual, terms.U, terms.Vh * (s / s[0])[:, None])
    work = RowPass(residual, "measuring the error", factor=np.full(width, 1 / s[0]))
    return math.sqrt(source.reduce_rows(work, operator.add) * float(terms.energy[0]))


def _on_host(terms: SVD) -> SVD:
    U, s, Vh, energy = map(to_host, (*terms, terms.energy))
    return SVD(U, s, Vh, energy, terms.accuracy)


def _measured(source: Source, k: Any, tol: float | None) -> tuple[SVD, float]:
    terms = _on_host(svd(source, k, tol=tol))
    error = _error(source, terms)
    # The promised residuals would show in an error this small, unless it is only rounding.
    least, most = (1e-6, 1e-2) if is_single(source.dtype) else (1e-14, 1e-5)
    if tol is None and least < error < most:
        return _measured(source, len(terms.s), error / 1000)
    return terms, error


def truncated(
    source: Source, k: Any, max_error: float | None, tol: float | None
) -> tuple[SVD, float]:
    """The terms that `k` asks for, or the fewest within `max_error`, and their error."""
    if max_error is None:
        return _measured(source, k, tol)
    most = min(source.estimated_rows, source.width)
    tells_apart = max_error > (1e-2 if is_single(source.dtype) else 1e-5)
    terms, error = _measured(
        source, 1 - max_error**2 if tells_apart else min(_FIRST_COUNT, most), tol
    )
    while error > max_error and len(terms.s) < most:
        terms, error = _measured(source, min(3 * len(terms.s), most), tol)
    errors = errors_by_rank(terms, error)
    count = fewest(errors, max_error)
    return leading(terms, count), float(errors[count - 1])
