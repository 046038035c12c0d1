"""The truncated SVD of a SciPy LinearOperator."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from eigenlens.core.blocks.adjustment import working_dtype
from eigenlens.core.machine.devices import to_host
from eigenlens.core.solvers import signs
from eigenlens.core.solvers.accuracy import Accuracy, Tolerance
from eigenlens.core.solvers.long_side import long_vectors
from eigenlens.core.solvers.matrix_free import MatrixFreeOperator
from eigenlens.core.solvers.probing import allowing_for
from eigenlens.core.solvers.solve import solve
from eigenlens.core.solvers.truncation import Truncation
from eigenlens.core.sources.base import is_single
from eigenlens.core.sources.linear_operator import stated_dtype
from eigenlens.decomposition.truncated import in_data_units
from eigenlens.errors import InputError

if TYPE_CHECKING:
    from scipy.sparse.linalg import LinearOperator

NO_ENERGY = "the energy of an operator is not available, as it needs every cell"


def operator_svd(
    given: LinearOperator, k: int | float | None, tol: float | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray, Accuracy]:
    """U, s, Vh and their accuracy."""
    if len(given.shape) != 2 or 0 in given.shape:
        raise InputError(f"the operator must have rows and columns, not the shape {given.shape}")
    truncation = Truncation.make(k, min(given.shape))
    if k is None or truncation.share is not None:
        cause = "an operator has no cells to decompose whole" if k is None else NO_ENERGY
        raise InputError(f"{cause}; pass a number of components as k")
    operator = MatrixFreeOperator(given)
    tolerance = Tolerance.make(is_single(stated_dtype(given)), operator.long, operator.short, tol)
    if operator.noise > tolerance.value:
        raise InputError(
            "the operator's rmatvec is not the adjoint of its matvec: y·Ax and Aᴴy·x differ by "
            f"{operator.noise:.1g} of their size; pass a larger tol if that is its rounding"
        )
    tolerance = allowing_for(operator.noise, tolerance)
    spectrum = solve(operator, truncation, tolerance)
    dtype = working_dtype(operator.dtype, tolerance.single)
    sides = to_host(long_vectors(operator, spectrum, tolerance, dtype)), spectrum.vectors
    left, right = (side.astype(dtype) for side in (sides[::-1] if operator.adjoint else sides))
    right = np.ascontiguousarray(right.conj().T)
    left *= signs.fix(right, tolerance.single)
    values = in_data_units(spectrum.values, operator.gain, np.finfo(dtype).dtype)
    error = tolerance.worst_error(spectrum) + float(np.finfo(dtype).eps) / 2
    return left, values, right, Accuracy(spectrum.solver, operator.passes, error)
