"""The truncated SVD of a source, centred or not: the one fit behind PCA, SVD and the estimators."""

import sys
from functools import cached_property

import numpy as np

from eigenlens.core.blocks.adjustment import working_dtype
from eigenlens.core.machine.devices import Array, to_host
from eigenlens.core.solvers import signs
from eigenlens.core.solvers.accuracy import Accuracy, Spectrum, Tolerance
from eigenlens.core.solvers.long_side import long_vectors
from eigenlens.core.solvers.operator import DataOperator, Weights
from eigenlens.core.solvers.solve import solve
from eigenlens.core.solvers.standardise import Scaling
from eigenlens.core.solvers.truncation import Truncation
from eigenlens.core.sources.base import Source, is_single
from eigenlens.errors import InputError


def in_data_units(
    values: np.ndarray, gain: float, dtype: type | np.dtype = np.float64
) -> np.ndarray:
    largest = sys.float_info.max if dtype is np.float64 else float(np.finfo(dtype).max)
    if values.item(0) / gain > largest:
        raise InputError(
            f"the singular values are too large for {np.dtype(dtype)}; rescale the data"
        )
    return (values / gain).astype(dtype, copy=False)


def shares(values: np.ndarray, total: float) -> np.ndarray:
    """Each squared value's share of `total`; all zero where there is nothing to share."""
    return np.minimum(values * values / (total or 1), 1)


class Decomposition:
    """A solver's answer in the data's own terms: its units, its orientation and the sign rule.

    Attributes:
        columns: The centre, the norms and the factors of the data's columns.
        right: The right singular vectors, as rows on the host.
        components: The same in double precision.
        dtype: That of results which are as precise as the data.
    """

    def __init__(self, operator: DataOperator, spectrum: Spectrum, tolerance: Tolerance) -> None:
        self.operator, self.spectrum, self.tolerance = operator, spectrum, tolerance
        self.columns, self.dtype = operator.columns, working_dtype(operator.dtype, tolerance.single)
        if operator.transposed:  # The operator is Aᵀ = conj(V)·S·Uᵀ.
            self.right = to_host(long_vectors(operator, spectrum, tolerance, self.dtype)).T
        else:
            self.right = np.array(spectrum.vectors.conj().T, order="C")
        self._phases = signs.fix(self.right, tolerance.single)[: len(spectrum.values)]

    @cached_property
    def components(self) -> np.ndarray:
        return self.right.astype(self.operator.dtype, copy=False)

    def left(self) -> Array:
        """U as precise as the data, in the kind of array that the source's passes give."""
        operator, spectrum, count = self.operator, self.spectrum, len(self._phases)
        if operator.transposed:
            left = spectrum.vectors.conj().astype(self.dtype)
        elif spectrum.long_vectors is None:
            turned = spectrum._replace(vectors=spectrum.vectors * self._phases)
            return long_vectors(operator, turned, self.tolerance, self.dtype)
        else:
            left = spectrum.long_vectors.astype(self.dtype, copy=False)
        left[:, :count] *= self._phases
        return left

    @cached_property
    def singular_values(self) -> np.ndarray:
        return in_data_units(self.spectrum.values, self.columns.gain)

    @cached_property
    def shares(self) -> np.ndarray:
        """Of the sum of all squared singular values."""
        return shares(self.spectrum.values, self.columns.total)

    @property
    def accuracy(self) -> Accuracy:
        error = self.tolerance.worst_error(self.spectrum) + self.columns.error
        return Accuracy(self.spectrum.solver, self.operator.passes, error)

    def scores(self) -> np.ndarray | None:
        """U·s as precise as the data, or None where only a pass over the rows would give it."""
        operator, spectrum = self.operator, self.spectrum
        left = spectrum.vectors.conj() if operator.transposed else spectrum.long_vectors
        if operator.is_weighted or not isinstance(left, np.ndarray):
            return None
        in_data_units(spectrum.values, self.columns.gain, np.finfo(self.dtype).dtype)
        return np.multiply(left, self._phases * self.singular_values, dtype=self.dtype, order="C")


def decompose(
    source: Source,
    truncation: Truncation,
    *,
    center: bool = False,
    scale: Scaling = False,
    weights: Weights | None = None,
    tol: float | None = None,
    wants_scores: bool = False,
) -> Decomposition:
    """The leading singular pairs of a source that can be read again.

    With `wants_scores`, a solver that needs the scores' pass for a check keeps what it gives.
    """
    operator = DataOperator(
        source, center=center, scale=scale, weights=weights, wants_left=wants_scores
    )
    tolerance = Tolerance.make(is_single(source.dtype), operator.long, operator.short, tol)
    return Decomposition(operator, solve(operator, truncation, tolerance), tolerance)
