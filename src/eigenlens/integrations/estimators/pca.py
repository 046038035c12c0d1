"""A replacement for scikit-learn's PCA and IncrementalPCA."""

from dataclasses import replace
from typing import Any, Self, cast

import numpy as np
from sklearn.exceptions import NotFittedError

from eigenlens.core.machine.devices import to_host
from eigenlens.core.sources.base import Source
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.decomposition.components import PrincipalComponents
from eigenlens.decomposition.options import frequency_weights
from eigenlens.decomposition.preprocessing import preprocessed
from eigenlens.errors import InputError
from eigenlens.integrations.estimators import fitting, inputs, resizing
from eigenlens.integrations.estimators.base import Exported, Projector
from eigenlens.integrations.estimators.gaussian import Gaussian
from eigenlens.integrations.estimators.resuming import resumed
from eigenlens.model.fitting import Choice, Fit, Settings, fit_source, warn_if_empty
from eigenlens.model.result import PCAModel
from eigenlens.statistics.missing.batches import Batches
from eigenlens.statistics.robust import rereadable


class PCA(Projector):
    """Exact principal component analysis, as a scikit-learn transformer.

    It takes whatever `eigenlens.pca` takes, if the values are real. NaN is a missing value.
    Parameters that are not listed are accepted so that existing code runs, and have no effect.
    The attributes of scikit-learn's PCA and IncrementalPCA are all there, beside those listed.

    Args:
        n_components: A count, a share of the variance to exceed, "mle", or None for all.
        whiten: True gives scores of unit variance; "zca" also turns them back to the columns.
        scale: As for `eigenlens.pca`.
        preprocess: As for `eigenlens.pca`.
        robust: Leave outliers out of the fit. `model_.outliers(X)` then flags rows.

    Attributes:
        model_: The fitted `PCAModel`, with `save` and `accuracy`.
        scale_: What each column is divided by, or None without `scale`.

    >>> PCA(1).fit([[0, 0], [2, 1], [4, 2]]).explained_variance_.round(6)
    array([5.])
    """

    _imputes = True
    _expects_more = False  # Whether `fit` prepares for `partial_fit`.
    # scikit-learn's PCA takes no weights, so a pipeline may route them past it without asking.
    __metadata_request__fit = {"sample_weight": False}  # noqa: RUF012
    __metadata_request__partial_fit = {"sample_weight": False}  # noqa: RUF012

    # What `partial_fit` goes on from: the batches so far, or else what `fit` found.
    _batches: Batches | None
    _found: PrincipalComponents | None
    _lost: float
    _steps: tuple[str, ...]

    # After `partial_fit`, the first of these that is read sets off the decomposition.
    model_ = Exported(lambda self: self._completed())
    _solved = Exported(lambda self: self._solve())
    _kept = Exported(lambda self: self._solved.kept)
    n_components_ = Exported(lambda self: self._kept)
    n_samples_ = Exported(lambda self: self.model_.n_rows)
    explained_variance_ = Exported(lambda self: self.model_.variances[: self._kept])
    explained_variance_ratio_ = Exported(lambda self: self.model_.variance_ratios[: self._kept])
    mean_ = Exported(lambda self: self.model_.mean)
    var_ = Exported(lambda self: self.model_.column_std**2 * (1 - 1 / self.n_samples_seen_))
    scale_ = Exported(lambda self: self.model_.scale)
    noise_variance_ = Exported(lambda self: self._dtype.type(np.square(self._solved.noise)))

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        copy: bool = True,
        whiten: bool | str = False,
        svd_solver: str = "auto",
        tol: float = 0.0,
        iterated_power: int | str = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: Any = None,
        scale: Any = False,
        robust: bool = False,
        preprocess: str | list[str] | None = None,
        batch_size: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.copy = copy
        self.whiten = whiten
        self.svd_solver = svd_solver
        self.tol = tol
        self.iterated_power = iterated_power
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.random_state = random_state
        self.scale = scale
        self.robust = robust
        self.preprocess = preprocess
        self.batch_size = batch_size

    @classmethod
    def from_model(cls, model: PCAModel) -> Self:
        """A fitted estimator that transforms as a model does.

        Args:
            model: From `eigenlens.pca` or `eigenlens.load`.

        Returns:
            The estimator, with the model's options for its parameters.

        Raises:
            InputError: If it is no PCA model of real data.

        >>> import eigenlens as el
        >>> PCA.from_model(el.pca([[0, 0], [6, 8]])).transform([[6, 8]]).round(6)
        array([[5.]])
        """
        if not isinstance(model, PCAModel) or model.mean.dtype.kind == "c":
            raise InputError("from_model takes a PCA model of real data, as pca or load gives it")
        count, rule = len(model.singular_values), model.scale_rule
        scale = model.scaled if not rule else rule.given if rule.name == "given" else rule.name
        estimator = cls(
            count,
            whiten=model.whiten,
            scale=scale,
            robust=model.limits is not None,
            preprocess=list(model.preprocess) or None,
        )
        source = MemorySource(np.empty((0, len(model.mean))))
        source.columns = inputs.feature_names(model.columns)
        estimator._start_from(source)
        estimator._keep(model, fitting.kept(Choice(model, count), None)._replace(model=model))
        return estimator

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the components of X. A `sample_weight` of 2 counts a row twice."""
        self._fit(inputs.opened(X), sample_weight, wants_scores=False)
        return self

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Find the components of X and return its scores."""
        source = self._opened_for_two_passes(X)
        fit = self._fit(source, sample_weight, wants_scores=True)
        found = fit.scatter.last if fit.scatter.wants_scores and not fit.gaps else None
        return self._fitted_scores(self._solved.model, source, found)

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add a batch of any size. The result is that of `fit` on all rows seen so far.

        After a `fit` that found only the leading components it is close to that, as in
        scikit-learn, and `model_.accuracy.error` bounds how close.
        """
        started = self.__sklearn_is_fitted__()
        source = inputs.opened_as_fitted(self, X) if started else inputs.opened(X)
        wanted, settings = self._checked(source)
        if settings.robust:
            raise InputError("a robust fit must compare all rows; give fit a list of the batches")
        if started and settings.steps != self._steps:
            raise InputError(
                "preprocess has changed since the earlier rows; call fit to start anew"
            )
        if sample_weight is not None:
            rows = source.rows if source.replayable else None
            sample_weight = frequency_weights(sample_weight, rows).counts
        seen, lost = (self._batches, self._lost) if started else (Batches(), 0.0)
        if seen is None:
            assert self._found is not None
            summary, lost = resumed(self._found, self._dtype)
            seen = Batches((summary,))
        seen = seen.with_rows(preprocessed(source, settings.steps), sample_weight)
        if not started:
            self._start_from(source)
        self._forget()
        if not all(summary.single for summary in seen.summaries):
            self._dtype = np.dtype(np.float64)
        self._batches, self._lost, self._found = seen, lost, None
        self._request, self._steps = (wanted, settings), settings.steps
        self._count(seen.weight)
        return self

    def impute(self, X: Any) -> Any:
        """A copy of X with each missing value's conditional mean, given the rest of its row."""
        return self._current_model().impute(inputs.opened_as_fitted(self, X))

    def score_samples(self, X: Any) -> Any:
        """The log-likelihood of each row's observed cells under the probabilistic PCA model."""
        gaussian = self._gaussian()
        source = inputs.opened_as_fitted(self, X)
        return source.native(gaussian.log_densities(self.model_.prepared(source)))

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log-likelihood of the rows."""
        return float(to_host(self.score_samples(X)).mean(dtype=np.float64))

    def get_covariance(self) -> Any:
        """The model's covariance, in the units of the data."""
        matrix = self._gaussian().covariance()
        return self._exported(matrix)

    def get_precision(self) -> Any:
        """The inverse of `get_covariance`, with directions of no variance left out."""
        matrix = self._gaussian().precision()
        return self._exported(matrix)

    def _checked(self, source: Source) -> tuple[fitting.Wanted, Settings]:
        wanted = fitting.checked_wanted(self.n_components, source.width)
        settings = Settings.checked(source, self.scale, self.whiten, self.robust, self.preprocess)
        return wanted, settings._replace(whiten=False) if wanted == 0 else settings

    def _fit(self, source: Source, sample_weight: Any, wants_scores: bool) -> Fit:
        wanted, settings = self._checked(source)
        request = fitting.Request(wanted, settings.scale, wants_scores, self._expects_more)
        k = None
        if settings.robust:
            source = rereadable(source)
            k = fitting.as_k(wanted, min(source.rows - 1, source.width))
        fit = fit_source(source, k, settings, request, sample_weight, frequency_weights)
        gaussian = fitting.kept(fit.choice, fit.scatter)
        model = fit.with_limits(fit.published(gaussian.model))
        self._start_from(source)
        self._keep(fit.choice.found, gaussian._replace(model=model))
        warn_if_empty(model)
        return fit

    def _keep(self, found: PrincipalComponents, solved: Gaussian) -> None:
        """`found` has all the components that there are to go on from."""
        is_all = len(found.singular_values) <= solved.kept
        self._found, self._batches, self._lost = solved.model if is_all else found, None, 0.0
        self._solved, self._kept = solved, solved.kept
        self._steps = cast(PCAModel, solved.model).preprocess
        if solved.kept <= len(solved.model.is_null):  # Adding components would copy them all.
            self.model_ = self._completed()
        self._count(found.divisor + 1)

    def _completed(self) -> PCAModel:
        solved = self._solved
        return resizing.completed(solved.model, solved.kept) if solved.spans_rows else solved.model

    def _count(self, weight: float) -> None:
        self.n_samples_seen_ = int(weight) if float(weight).is_integer() else weight

    def _solve(self) -> Gaussian:
        wanted, (scale, whiten, _, steps) = self._request
        assert self._batches is not None
        try:
            scatter, gaps = self._batches.completed()
            choice = fitting.Request(wanted, scale, takes_few_rows=True)(scatter)
        except InputError as error:
            raise NotFittedError(f"partial_fit has not seen enough yet: {error}") from None
        gaussian = fitting.kept(choice, scatter)
        model = PCAModel.of(gaussian.model, whiten=whiten, preprocess=steps, gaps=gaps)
        if self._lost:  # By Weyl's inequality.
            bound = (self._lost / max(model.singular_values[-1], self._lost)) ** 2
            model = replace(model, accuracy=replace(model.accuracy, error=bound))
        return gaussian._replace(model=model)

    def _gaussian(self) -> Gaussian:
        model = self._current_model()
        return self._solved._replace(model=model)


class IncrementalPCA(PCA):
    """`PCA` under the name of scikit-learn's class for batches.

    `partial_fit` gives the exact PCA of all rows, whatever the batches. That holds after `fit`
    too, which finds every component for it, up to 1,000 of them.

    >>> IncrementalPCA(1).fit([[0, 0], [2, 1]]).partial_fit([[4, 2]]).explained_variance_.round(6)
    array([5.])
    """

    _expects_more = True
