"""LAPACK on a dense copy: for small problems, full bases, and what no other solver can do."""

import numpy as np

from eigenlens.core.solvers.accuracy import Spectrum, Tolerance
from eigenlens.core.solvers.protocol import Operator


def lapack_svd(matrix: np.ndarray, full: bool = False) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    try:
        return np.linalg.svd(matrix, full_matrices=full)
    except np.linalg.LinAlgError:  # Divide and conquer can fail on clusters; QR iteration is safe.
        from scipy.linalg import svd

        return svd(matrix, full_matrices=full, lapack_driver="gesvd")


def solve(operator: Operator, tolerance: Tolerance, full: bool = False) -> Spectrum:
    left, values, right = lapack_svd(operator.dense(), full)
    errors = np.zeros(len(values)) + tolerance.rounding * values.item(0)
    return Spectrum(values, right.conj().T, errors, "lapack", left)
