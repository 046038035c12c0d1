"""What the estimators do with a fitted `PCAModel`."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils._set_output import _get_output_config
from sklearn.utils.validation import check_is_fitted

from eigenlens.core.blocks.adjustment import working_dtype
from eigenlens.core.machine.devices import beside, is_foreign, to_host
from eigenlens.core.sources.base import Source, is_single
from eigenlens.core.sources.names import matched
from eigenlens.decomposition.truncated import Decomposition
from eigenlens.errors import InputError
from eigenlens.integrations.estimators import inputs
from eigenlens.model.result import PCAModel


class Exported:
    """A fitted attribute that is copied from the model when it is first read.

    So a fit makes no copy that nobody wants, and the user may still edit the attribute.
    """

    def __init__(self, values: Callable[[Any], Any]) -> None:
        self._values = values

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, estimator: Projector | None, owner: type) -> Any:
        if estimator is None:
            return self
        estimator._require_fitted()
        with np.errstate(over="ignore", under="ignore"):
            values = self._values(estimator)
            values = estimator._exported(values) if isinstance(values, np.ndarray) else values
        setattr(estimator, self._name, values)
        return values


class Projector(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    model_: PCAModel
    _kept: int  # How many components. The model itself has at least one.
    _imputes = False  # Whether NaN is a missing value, and not an error.

    components_ = Exported(lambda self: self.model_.basis[: self._kept])
    singular_values_ = Exported(lambda self: self.model_.singular_values[: self._kept])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self._imputes
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "n_features_in_" in vars(self)

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)

    def _start_from(self, source: Source) -> None:
        """Take on the columns, the precision and the array library of the training data."""
        self._forget()
        self.n_features_in_ = source.width
        self._dtype = working_dtype(source.dtype, is_single(source.dtype))
        self._prototype = source.native(np.empty(0, np.float32))
        if source.columns is None:
            self.__dict__.pop("feature_names_in_", None)
        else:
            self.feature_names_in_ = np.array(source.columns, dtype=object)

    def _forget(self) -> None:
        """Drop the attributes that were exported from an earlier model."""
        if self.__sklearn_is_fitted__():
            for name in list(vars(self)):
                if isinstance(getattr(type(self), name, None), Exported):
                    delattr(self, name)

    def _exported(self, values: np.ndarray) -> Any:
        """A copy that is as precise as the training data, and in its kind of array."""
        return beside(values.astype(self._dtype), self._prototype)

    def _edited(self, name: str, original: np.ndarray) -> np.ndarray | None:
        """The attribute's values if the user has changed them, as many do to turn a sign."""
        values = to_host(vars(self)[name])
        if values.shape != original.shape:
            raise InputError("a fitted attribute has changed its shape; set n_components and fit")
        same = (values == original.astype(self._dtype, copy=False)).all()
        return None if same else values.astype(np.float64)

    def _current_model(self) -> PCAModel:
        self._require_fitted()
        model, own = self.model_, vars(self)
        is_read = "components_" in own and self._kept
        if is_read and (edited := self._edited("components_", model.basis)) is not None:
            model = model.with_components(edited)
        if "mean_" in own and (mean := self._edited("mean_", model.mean)) is not None:
            model = replace(model, mean=mean, mean_remainder=np.zeros(len(mean)))
        return model

    @property
    def _n_features_out(self) -> int:
        return self.n_features_in_ if self.model_.whiten == "zca" else self._kept

    def _fitted_scores(self, model: PCAModel, source: Source, found: Decomposition | None) -> Any:
        """`found` is the decomposition of this very source, which may have them already."""
        is_plain = source.in_memory and source.traced is None and model.whiten != "zca"
        if found is None or not is_plain or (scores := found.scores()) is None:
            return self._given_back(self.model_.scores_of(source, self._imputes), source)
        count = min(len(model.singular_values), scores.shape[1])
        scores = np.ascontiguousarray(scores[:, :count])
        if model.whiten:
            scores /= np.where(model.is_null, np.inf, model.deviations)[:count]
        if count < self._kept:
            scores = np.hstack([scores, np.zeros((len(scores), self._kept - count), scores.dtype)])
        return self._given_back(scores, source)

    def _given_back(self, scores: Any, source: Source) -> Any:
        scores = source.native(scores)
        if is_foreign(scores) and _get_output_config("transform", self)["dense"] != "default":
            scores = to_host(scores)  # scikit-learn would convert it implicitly.
        return scores if self._kept else scores[:, :0]

    def _opened_for_two_passes(self, X: Any) -> Source:
        # Opening an iterator would use up its first block.
        source = None if isinstance(X, Iterator) else inputs.opened(X)
        if source is None or not source.replayable:
            raise InputError(
                "fit_transform reads the rows twice, and this stream can be read only once; "
                "pass a list of blocks or a path, or call fit and transform with a stream each"
            )
        return source

    def transform(self, X: Any) -> Any:
        """The scores of the rows of X, which must have the columns of the fit."""
        model = self._current_model()
        is_plain = self._kept and not (model.preprocess or "feature_names_in_" in vars(self))
        if is_plain and getattr(X, "ndim", 0) == 2 and (few := model.few_scores(X)) is not None:
            return few
        source = inputs.opened_as_fitted(self, X)
        return self._given_back(model.scores_of(source, self._imputes), source)

    def inverse_transform(self, X: Any) -> Any:
        """The rows, in the original columns and units, that have the scores X."""
        model, width = self._current_model(), self._n_features_out
        if width == 0 and np.shape(X)[1:] == (0,):
            X, width = beside(np.zeros((X.shape[0], 1), self._dtype), X), 1
        source = matched(inputs.opened(X), None, width)
        return source.native(model.rows_of(source))
