"""A SciPy LinearOperator: someone else's code, so what it returns is checked."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import numpy as np

from eigenlens.core.blocks.adjustment import working_dtype
from eigenlens.core.sources.base import is_single
from eigenlens.errors import InputError

if TYPE_CHECKING:
    from scipy.sparse.linalg import LinearOperator


def is_operator(data: object) -> bool:
    module = sys.modules.get("scipy.sparse.linalg")
    return module is not None and isinstance(data, module.LinearOperator)


def stated_dtype(operator: LinearOperator) -> np.dtype:
    return np.dtype(operator.dtype)  # None, which subclasses may leave, gives float64.


def _adjoint_product(operator: LinearOperator, columns: np.ndarray) -> np.ndarray:
    try:
        return operator.rmatmat(columns)
    except (NotImplementedError, TypeError) as error:  # SciPy calls None where there is no rmatvec.
        raise InputError(
            "svd needs products with the operator's adjoint, and that failed; give it an rmatvec"
        ) from error


def multiply(operator: LinearOperator, columns: np.ndarray, adjoint: bool = False) -> np.ndarray:
    """The product in double precision. The operator gets a copy, in its stated precision."""
    stated = stated_dtype(operator)
    given = np.array(columns, working_dtype(stated, is_single(stated)), order="F")
    product = np.asarray(_adjoint_product(operator, given) if adjoint else operator.matmat(given))
    if product.shape != (shape := (operator.shape[adjoint], columns.shape[1])):
        raise InputError(f"the operator returned the shape {product.shape} in place of {shape}")
    if product.dtype.kind == "c" and stated.kind != "c":
        raise InputError(f"the operator's dtype is {stated} and it returned complex numbers")
    if not np.isfinite(product).all():
        what = "NaN" if np.isnan(product).any() else "an infinity"
        raise InputError(f"the operator returned {what} for a finite vector; check its matvec")
    return np.array(product, columns.dtype)
