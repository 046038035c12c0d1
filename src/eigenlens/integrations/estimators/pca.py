"""A replacement for scikit-learn's PCA and IncrementalPCA."""

from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.exceptions import NotFittedError

from eigenlens.core.blocks.kinds import to_host
from eigenlens.core.sources.base import Source
from eigenlens.decomposition.options import checked_flag, checked_weights
from eigenlens.decomposition.summary import Held, summarise
from eigenlens.errors import InputError
from eigenlens.integrations.estimators import batches, fitting, inputs
from eigenlens.integrations.estimators.base import Projector
from eigenlens.integrations.estimators.gaussian import Gaussian
from eigenlens.model.fitting import warn_if_empty
from eigenlens.model.result import PCAModel
from eigenlens.statistics.missing import completed_summary, despite_gaps
from eigenlens.statistics.robust import rereadable

# These take a solve, which `partial_fit` puts off until one of them is read.
_SOLVED = (
    "model_",
    "components_",
    "explained_variance_",
    "explained_variance_ratio_",
    "singular_values_",
    "mean_",
    "var_",
    "scale_",
    "n_components_",
    "n_samples_",
    "noise_variance_",
    "_noise",
)


def _counts(sample_weight: Any, source: Source) -> np.ndarray | None:
    if sample_weight is None:
        return None
    counts = checked_weights(sample_weight, source.rows if source.replayable else None)
    if counts.max(initial=0) > 1e100:
        raise InputError("sample_weight counts rows and must stay under 1e100; divide it down")
    return counts


class PCA(Projector):
    """Exact principal component analysis, as a scikit-learn transformer.

    It takes whatever `eigenlens.pca` takes, if the values are real. NaN is a gap.

    Args:
        n_components: A count, a share of the variance to exceed, "mle", or None for all.
        whiten: True gives scores of unit variance; "zca" also turns them back to the columns.
        scale: Divide each column by its standard deviation.
        robust: Leave outliers out of the fit. `model_.outliers(X)` then flags rows.
        copy, svd_solver, tol, iterated_power, n_oversamples, power_iteration_normalizer,
        random_state, batch_size: Accepted so that existing code runs. They have no effect.

    Attributes:
        model_: The fitted `PCAModel`, with `save` and `accuracy`.
        scale_: What each column is divided by, or None without `scale`.
        components_, explained_variance_, explained_variance_ratio_, singular_values_, mean_,
        var_, noise_variance_, n_components_, n_samples_, n_samples_seen_, n_features_in_,
        feature_names_in_: As in scikit-learn's PCA and IncrementalPCA.

    >>> PCA(1).fit([[0, 0], [2, 1], [4, 2]]).explained_variance_.round(6)
    array([5.])
    """

    _fills = True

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
        scale: bool = False,
        robust: bool = False,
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
        self.batch_size = batch_size

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the components of X. A `sample_weight` of 2 counts a row twice."""
        return self._fit(inputs.opened(X), sample_weight)

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Find the components of X and return its scores."""
        source = self._opened_for_two_passes(X)
        return self._scores(self._fit(source, sample_weight).model_, source)

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add a batch of any size. The result is that of `fit` on all rows seen so far."""
        if checked_flag("robust", self.robust):
            raise InputError("a robust fit must compare all rows; give fit a list of the batches")
        settings, started = self._checked_settings(), self.__sklearn_is_fitted__()
        earlier = self._earlier_batches(settings) if started else ()
        source = inputs.opened_as_fitted(self, X) if started else inputs.opened(X)
        settings.require_at_most(source.width, "the number of columns")
        held = list(vars(self).get("_held", ()))
        seen = batches.with_batch(earlier, summarise(source, _counts(sample_weight, source), held))
        if not started:
            self._start_from(source)
        if not all(summary.single for summary in seen):
            self._dtype = np.dtype(np.float64)
        weight = sum(summary.weight for summary in seen)
        weight += sum(each.counts.sum() for each in held)
        self._remember(settings, seen, None, weight, tuple(held))
        for name in _SOLVED:
            self.__dict__.pop(name, None)
        return self

    def impute(self, X: Any) -> Any:
        """A copy of X with each gap's expected value, given the rest of its row."""
        self._require_fitted()
        return self._current_model().impute(inputs.opened_as_fitted(self, X))

    def score_samples(self, X: Any) -> Any:
        """The log-likelihood of each row's observed cells under the probabilistic PCA model."""
        gaussian = self._gaussian()
        source = inputs.opened_as_fitted(self, X)
        return source.native(gaussian.log_densities(source))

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

    def __getattr__(self, name: str) -> Any:
        if name in _SOLVED and vars(self).get("_batches"):
            try:
                held, wanted = vars(self).get("_held", ()), self._settings.wanted
                summary, gaps = completed_summary(batches.joined(self._batches), held, wanted)
                gaussian = fitting.from_summary(summary, self._settings)
            except InputError as error:
                raise NotFittedError(f"partial_fit has not seen enough yet: {error}") from None
            self._publish(gaussian._replace(model=gaussian.model.with_gaps(gaps)))
        return object.__getattribute__(self, name)

    def _checked_settings(self) -> fitting.Settings:
        return fitting.Settings.checked(self.n_components, self.scale, self.whiten)

    def _fit(self, source: Source, sample_weight: Any) -> Self:
        settings = self._checked_settings()
        settings.require_at_most(source.width, "the number of columns")
        robust = checked_flag("robust", self.robust)
        source = rereadable(source) if robust else source
        counts, verdict = _counts(sample_weight, source), None
        if robust:
            verdict = fitting.judged(source, counts, settings)
            counts = verdict.counts
        fit = partial(fitting.from_source, settings=settings)
        (gaussian, whole), (_, _, gaps) = despite_gaps(fit, source, settings.wanted, counts)
        model = gaussian.model.with_gaps(gaps)
        model = verdict.completed(model, source) if verdict else model
        self._start_from(source)
        self._remember(settings, (), None if gaps or robust else whole, model.divisor + 1)
        self._publish(gaussian._replace(model=model))
        warn_if_empty(model)
        return self

    def _remember(
        self,
        settings: fitting.Settings,
        seen: batches.Batches,
        whole: PCAModel | None,
        weight: float,
        held: tuple[Held, ...] = (),
    ) -> None:
        self._settings, self._batches, self._whole, self._held = settings, seen, whole, held
        self.n_samples_seen_ = int(weight) if float(weight).is_integer() else weight

    def _earlier_batches(self, settings: fitting.Settings) -> batches.Batches:
        if self._batches:
            return self._batches
        if self._whole is None or self._whole.scaled != settings.scale:
            raise InputError(
                "fit kept too little of its rows for partial_fit to add more exactly; "
                "start a new estimator and give it every batch, the first too, with partial_fit"
            )
        return (batches.summary_of(self._whole, self._dtype),)

    @np.errstate(over="ignore", under="ignore")
    def _publish(self, gaussian: Gaussian) -> None:
        model, count, noise = gaussian
        export = self._exported
        self.model_, self._noise = model, noise
        self.n_components_, self.n_samples_ = count, model.n_rows
        self.components_ = export(to_host(model.components)[:count])
        self.explained_variance_ = export(model.variances[:count])
        self.explained_variance_ratio_ = export(model.variance_ratios[:count])
        self.singular_values_ = export(model.singular_values[:count])
        self.mean_ = export(model.mean)
        self.var_ = export(model.column_std**2 * (model.divisor / (model.divisor + 1)))
        self.scale_ = export(model.scale) if model.scaled else None
        self.noise_variance_ = self._dtype.type(np.square(noise))

    def _current_model(self) -> PCAModel:
        model = super()._current_model()
        mean = self._edited(self.mean_, model.mean)
        if mean is None:
            return model
        return replace(model, mean=mean, mean_remainder=np.zeros(len(mean)))

    def _gaussian(self) -> Gaussian:
        self._require_fitted()
        return Gaussian(self._current_model(), self.n_components_, self._noise)
