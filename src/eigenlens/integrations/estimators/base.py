"""What both estimators do with a fitted `PCAModel`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from eigenlens.core.blocks.adjustment import working_dtype
from eigenlens.core.blocks.kinds import beside, to_host
from eigenlens.core.sources.base import Source, is_single
from eigenlens.core.sources.names import matched
from eigenlens.decomposition.projection import apply
from eigenlens.errors import InputError
from eigenlens.integrations.estimators import inputs
from eigenlens.model.result import PCAModel


class Projector(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    model_: PCAModel
    components_: Any
    _fills = False  # Whether NaN is a gap, and not an error.

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self._fills
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "n_features_in_" in vars(self)

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)

    def _start_from(self, source: Source) -> None:
        """Take on the columns, the precision and the array library of the training data."""
        self.n_features_in_ = source.width
        self._dtype = working_dtype(source.dtype, is_single(source.dtype))
        self._prototype = source.native(np.empty(0, np.float32))
        if source.columns is None:
            self.__dict__.pop("feature_names_in_", None)
        else:
            self.feature_names_in_ = np.array(source.columns, dtype=object)

    def _exported(self, values: Any) -> Any:
        """A copy that is as precise as the training data, and in its kind of array."""
        return beside(to_host(values).astype(self._dtype), self._prototype)

    def _edited(self, attribute: Any, original: Any) -> np.ndarray | None:
        """The attribute's values if the user has changed them, as many do to turn a sign."""
        values, original = to_host(attribute), to_host(original)
        if values.shape != original.shape:
            raise InputError("a fitted attribute has changed its shape; set n_components and fit")
        same = (values == original.astype(self._dtype, copy=False)).all()
        return None if same else values.astype(np.float64)

    def _current_model(self) -> PCAModel:
        model, components = self.model_, self.components_
        if components.shape[0] == 0:
            return model
        edited = self._edited(components, model.components)
        return model if edited is None else replace(model, components=edited)

    @property
    def _n_features_out(self) -> int:
        return self.components_.shape[1 if self.model_.whiten == "zca" else 0]

    def _scores(self, model: PCAModel, source: Source) -> Any:
        scores = source.native(
            apply(model.forward_map, source, model.imputer.filled if self._fills else None)
        )
        return scores if self._n_features_out else scores[:, :0]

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
        """The scores of the rows of X."""
        self._require_fitted()
        return self._scores(self._current_model(), inputs.opened_as_fitted(self, X))

    def inverse_transform(self, X: Any) -> Any:
        """The rows, in the original columns and units, that have the scores X."""
        self._require_fitted()
        model, width = self._current_model(), self._n_features_out
        if width == 0 and np.shape(X)[1:] == (0,):  # The model itself keeps one component.
            X, width = beside(np.zeros((X.shape[0], 1), self._dtype), X), 1
        source = matched(inputs.opened(X), None, width)
        return source.native(apply(model.backward_map, source))
