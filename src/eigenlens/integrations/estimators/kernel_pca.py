"""A replacement for scikit-learn's KernelPCA."""

from functools import partial
from typing import Any, Self

import numpy as np
from scipy import linalg, sparse
from sklearn import decomposition
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.utils.validation import check_is_fitted, validate_data

from eigenlens.core.machine import devices
from eigenlens.errors import InputError
from eigenlens.integrations.estimators import kernel_matrix
from eigenlens.linalg.selected import eig

# As shares of the largest eigenvalue, for float64 and float32. They are scikit-learn's, so that
# both keep as many components and refuse the same kernels.
_ZERO, _NEGATIVE = (1e-12, 2e-7), (1e-5, 5e-3)


class KernelPCA(decomposition.KernelPCA):
    """Kernel PCA (Schölkopf, Smola and Müller, 1998), as a scikit-learn transformer.

    It has the parameters and attributes of `sklearn.decomposition.KernelPCA`. The kernel matrix is
    computed in float64 and decomposed by `eig`, so `eigen_solver`, `tol`, `max_iter`,
    `iterated_power` and `random_state` have no effect.

    Attributes:
        accuracy_: The solver, its passes, and the worst relative error of `eigenvalues_`.

    Examples:
        >>> KernelPCA(1, kernel="rbf", gamma=1).fit([[0], [1], [2]]).eigenvalues_.round(4)
        array([0.9817])
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the components of X.

        Args:
            X: Dense or sparse rows, or their kernel matrix if `kernel` is "precomputed".
            y: Ignored.

        Returns:
            This estimator.

        Raises:
            InputError: The kernel is not finite, or a kept eigenvalue is clearly negative.
            TooLargeError: The kernel matrix would not fit in memory.
        """
        self._validate_params()
        if self.fit_inverse_transform and self.kernel == "precomputed":
            raise InputError("Cannot fit_inverse_transform with a precomputed kernel.")
        X = self._validated(X, copy=self.copy_X)
        order, width = X.shape
        if self.kernel == "precomputed" and order != width:
            raise InputError(f"a precomputed kernel must be square, not {order:,} x {width:,}")
        if self.fit_inverse_transform and sparse.issparse(X):
            raise NotImplementedError("fit_inverse_transform needs dense rows")
        self.gamma_ = 1 / width if self.gamma is None else self.gamma
        with np.errstate(all="ignore"):
            matrix, means = kernel_matrix.centred(self._kernel(X, X, fitting=True), order)
        pairs = eig(matrix, min(self.n_components or order, order))
        del matrix
        values = self._not_negative(pairs.values, means, X.dtype == np.float32)
        kept = values > 0 if self.remove_zero_eig or self.n_components is None else slice(None)
        self.eigenvalues_ = values[kept].astype(X.dtype)
        self.eigenvectors_ = pairs.vectors[:, kept].astype(X.dtype, copy=False)
        self.X_fit_, self.accuracy_, self._kernel_means = X, pairs.accuracy, means
        if self.fit_inverse_transform:
            self._learn_preimages()
        return self

    def fit_transform(self, X: Any, y: Any = None, **params: Any) -> np.ndarray:
        """Find the components of X and return its scores, which need no second kernel matrix."""
        return self.fit(X, **params)._training_scores()

    def transform(self, X: Any) -> np.ndarray:
        """The scores of the rows of X, whose kernel is made a block at a time."""
        check_is_fitted(self)
        X, roots = self._validated(X, reset=False), np.sqrt(self.eigenvalues_, dtype=np.float64)
        weights = self.eigenvectors_ / np.where(roots > 0, roots, np.inf)
        weights -= weights.mean(axis=0)  # This centres each row of the kernel.
        kernel, scores = self._kernel(X, self.X_fit_), np.empty((X.shape[0], len(roots)))
        for span in kernel_matrix.spans(X.shape[0]):
            panel = np.empty((span.stop - span.start, len(weights)))
            with np.errstate(all="ignore"):
                kernel(span, panel)
                panel -= self._kernel_means
                scores[span] = panel @ weights
        kernel_matrix.require_finite(scores)
        return scores.astype(np.result_type(X.dtype, self.eigenvalues_), copy=False)

    def _validated(self, X: Any, **options: Any) -> Any:
        X = devices.to_host(X) if devices.is_foreign(X) else X
        return validate_data(
            self, X, accept_sparse="csr", dtype=[np.float64, np.float32], **options
        )

    def _function(self) -> Any:
        if callable(self.kernel):
            options = self.kernel_params or {}
        else:
            options = {"gamma": self.gamma_, "degree": self.degree, "coef0": self.coef0}
        common = {"metric": self.kernel, "filter_params": True, "n_jobs": self.n_jobs}
        return partial(pairwise_kernels, **common, **options)

    def _kernel(self, X: Any, training: Any, fitting: bool = False) -> kernel_matrix.Kernel:
        if self.kernel == "precomputed":
            return kernel_matrix.precomputed(X, symmetric=fitting)
        if self.kernel not in ("rbf", "linear") or sparse.issparse(training):
            return kernel_matrix.pairwise(X, training, self._function())
        if self.kernel == "rbf":
            return kernel_matrix.gaussian(X, training, self.gamma_)
        return kernel_matrix.linear(X, training)

    @staticmethod
    def _not_negative(values: np.ndarray, means: np.ndarray, single: bool) -> np.ndarray:
        """With zeros for what is only rounding, that of centring the kernel included."""
        rounding = 4 * np.finfo(np.float64).eps * np.abs(means).sum()
        if values[-1] < -max(_NEGATIVE[single] * values[0], rounding):
            raise InputError(
                f"There are significant negative eigenvalues, down to {values[-1]:.3g} beside "
                f"{values[0]:.3g}, so the kernel is not positive semidefinite; pass n_components="
                f"{np.count_nonzero(values > 0)} or fewer"
            )
        return np.where(values > max(_ZERO[single] * values[0], rounding), values, 0)

    def _training_scores(self) -> np.ndarray:
        return self.eigenvectors_ * np.sqrt(self.eigenvalues_)

    def _learn_preimages(self) -> None:
        """Kernel ridge regression from scores to rows (Bakır, Weston and Schölkopf, 2004)."""
        self.X_transformed_fit_ = self._training_scores()
        matrix = self._function()(self.X_transformed_fit_)
        matrix[np.diag_indices_from(matrix)] += self.alpha
        self.dual_coef_ = linalg.solve(matrix, self.X_fit_, assume_a="pos", overwrite_a=True)
