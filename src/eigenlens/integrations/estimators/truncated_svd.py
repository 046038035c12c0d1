"""A replacement for scikit-learn's TruncatedSVD."""

import numbers
from typing import Any, Self

import numpy as np

from eigenlens.core.sources.base import Source
from eigenlens.decomposition.truncated import Decomposition
from eigenlens.errors import InputError
from eigenlens.integrations.estimators import inputs, uncentred
from eigenlens.integrations.estimators.base import Projector


class TruncatedSVD(Projector):
    """The leading singular vectors of data that is not centred, as a scikit-learn transformer.

    It takes whatever `eigenlens.pca` takes, if the values are real.

    Args:
        n_components: How many, from 1 to the number of columns.

    The other parameters are accepted so that existing code runs. They have no effect.

    Attributes:
        model_: A `PCAModel` with a centre of zero, with `save` and `accuracy`.
        components_, singular_values_: In order of singular value, largest first.
        energy_ratio_: Each squared value's share of the squared Frobenius norm. It only falls.
        explained_variance_: The variance of each score about its mean, with the divisor n. The
            first component mostly carries the mean, so this need not fall.
        explained_variance_ratio_: That as a share of the columns' total variance.

    >>> TruncatedSVD(1).fit([[3, 0], [0, -4], [0, 0]]).singular_values_
    array([4.])
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        algorithm: str = "randomized",
        n_iter: int = 5,
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: Any = None,
        tol: float = 0.0,
    ) -> None:
        self.n_components = n_components
        self.algorithm = algorithm
        self.n_iter = n_iter
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.random_state = random_state
        self.tol = tol

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the components of X."""
        self._fit(inputs.opened(X), wants_scores=False)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Find the components of X and return its scores."""
        source = self._opened_for_two_passes(X)
        found = self._fit(source, wants_scores=True)
        return self._fitted_scores(self.model_, source, found)

    @np.errstate(over="ignore")  # A variance may fit float64 only.
    def _fit(self, source: Source, wants_scores: bool) -> Decomposition:
        count: Any = self.n_components
        if not (isinstance(count, numbers.Integral) and 1 <= int(count) <= source.width):
            raise InputError(
                f"n_components must be a whole number from 1 to n_features={source.width}; "
                f"got {count!r}"
            )
        model, variances, ratios, found = uncentred.fit(source, int(count), wants_scores)
        self._start_from(source)
        self.model_, self._kept = model, int(count)
        self.energy_ratio_ = self._exported(model.variance_ratios)
        self.explained_variance_ = self._exported(variances)
        self.explained_variance_ratio_ = self._exported(ratios)
        return found
