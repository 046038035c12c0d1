"""A fitted PCA model."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from eigenlens.core.blocks.adjustment import working_dtype
from eigenlens.core.blocks.missing import filled_block
from eigenlens.core.machine import devices
from eigenlens.core.sources.base import Source, is_single
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.core.sources.names import matched
from eigenlens.decomposition import preprocessing
from eigenlens.decomposition.converted import converted_cells, converted_copy
from eigenlens.decomposition.principal import PrincipalComponents, Recommendation
from eigenlens.decomposition.projection import apply
from eigenlens.errors import InputError, listed
from eigenlens.model.record import ModelRecord
from eigenlens.statistics.diagnostics.outliers import ALPHA, Outliers, measure
from eigenlens.statistics.missing.imputation import Imputer
from eigenlens.tables.fields import is_field, is_labelled
from eigenlens.tables.matrices import open_matrix
from eigenlens.tables.opening import is_read, open_source
from eigenlens.tables.single_row import as_rows, or_one_row

if TYPE_CHECKING:
    from eigenlens.io.archive import Archive

__all__ = ["PCAModel", "Recommendation"]


@dataclass(frozen=True, eq=False, repr=False)
class PCAModel(ModelRecord):
    """Principal components, and the centre and scale that go with them. It holds no rows.

    With `preprocess`, all figures are those of the rows after its steps.

    Attributes:
        components: k x d, with orthonormal rows.
        singular_values: Of the centred, scaled and weighted data.
        variance_ratios: Each component's share of the total variance.
        is_null: Which components are no more than rounding noise. Whitened, they score 0.
        mean: The columns' means. `mean + mean_remainder` is exact beyond float64's digits.
        column_std: The columns' standard deviations, before any scaling.
        columns: The columns' names, if the data had any.
        n_rows: How many rows there were, empty ones included.
        whiten: False, True or "zca", as it was asked for.
        accuracy: The solver, its passes and a bound on the values' relative error.
        divisor: What turns a sum of squares into a variance: n - 1 without weights.
        preprocess: The steps that every row goes through first.
        recommendation: What `k="auto"` found, if it was asked for.
        gaps: Where the missing values were, if there were any.
        limits: What a robust fit keeps for `outliers`, with the number of rows that it trusted.
        field: The dimensions and coordinates of the maps, if the rows were those of a field.
        n_imputed_when_read: The missing calls of genotypes, which the reader gives their mean.
        paths: The files that were read, which `save` refuses to replace.
        notes: What was skipped or set aside in reading them.
    """

    @classmethod
    def of(cls, fitted: PrincipalComponents, **rest: Any) -> Self:
        """The public model of a decomposition."""
        own = {name: getattr(fitted, name) for name in fitted.__dataclass_fields__}
        return cls(**own | rest)

    @property
    def n_present(self) -> int:
        """`n_rows` less the empty ones."""
        return self.n_rows - (self.gaps.n_empty_rows if self.gaps else 0)

    @property
    def patterns(self) -> Any:
        """d x k: the components as columns, or a field's as maps. An empty column has NaN."""
        values = self.imputer.blanked(self.basis.copy()).T
        return self.field.patterns(values, "component", self.score_names) if self.field else values

    @cached_property
    def imputer(self) -> Imputer:
        """What imputes the missing values of new rows."""
        return Imputer(self, self.gaps)

    def leading(self, count: int) -> Self:
        """A model of the first `count` components alone."""
        model = super().leading(count)
        return replace(model, limits=None) if self.limits and self.limits.rank > count else model

    def prepared(self, source: Source) -> Source:
        """Raw rows, with the model's columns in its order, after `preprocess`."""
        return preprocessing.preprocessed(source, self.preprocess, self.imputer.up_to_a_shift)

    def scores_of(self, source: Source, imputes: bool = True) -> Any:
        """`transform` of a source that has the model's columns, as a bare array."""
        is_plain = type(source) is MemorySource and source.traced is None and not self.preprocess
        if is_plain and (scores := self.few_scores(source.block)) is not None:  # type: ignore[attr-defined]
            return scores
        return apply(
            self.forward_map, self.prepared(source), self.imputer.filled if imputes else None
        )

    def rows_of(self, scores: Source) -> Any:
        """`inverse_transform` of a source that has the model's scores, as a bare array."""
        rows = apply(self.backward_map, scores)
        if (undo := preprocessing.inverse_of(self.preprocess)) is None:
            return self.imputer.blanked(rows)
        rows = self.imputer.blanked(rows)
        with np.errstate(over="ignore"):
            if hasattr(rows, "map_blocks"):
                return rows.map_blocks(undo, dtype=rows.dtype)
            return devices.beside(undo(devices.to_host(rows)), rows)

    def _matched(self, data: Any) -> tuple[Source, Source]:
        """The data as it comes, and with the model's columns in its order."""
        width = len(self.mean)
        if is_field(data) and (self.field or is_labelled(data)):
            from eigenlens.tables.field_opening import opened

            data = opened(data, self.field)
        if is_read(data):
            from eigenlens.tables.matching import open_matched

            return (source := open_matched(data, self.columns, width, mean=self.mean)), source
        return (source := open_matrix(data)), matched(source, self.columns, width)

    def transform(self, X: Any) -> Any:
        """The scores of some rows, with any missing values imputed.

        Args:
            X: Anything that `pca` takes, one row alone, or an array whose last axis has the
                columns. A table is matched by name.

        Returns:
            A row of scores for each row, in the same kind of container and with its labels.

        Raises:
            InputError: If the columns are not the model's, or a cell cannot be used.

        >>> import eigenlens as el
        >>> el.pca([[0, 0], [6, 8]]).transform([6, 8]).round(6)
        array([5.])
        """
        if not self.preprocess and (scores := self.few_scores(X)) is not None:
            return scores
        return self._transformed(X)

    @or_one_row
    def _transformed(self, data: Any) -> Any:
        _, source = self._matched(data)
        return source.labelled(self.scores_of(source), lambda: self.score_names)

    @or_one_row
    def impute(self, X: Any) -> Any:
        """Replace each missing value by its conditional mean, given the rest of its row.

        Args:
            X: Rows as for `transform`.

        Returns:
            A copy of X with every other cell as it was. A column that was empty in the fit stays
            NaN.

        Raises:
            InputError: As for `transform`, and if `preprocess` has a derivative.

        >>> import eigenlens as el
        >>> el.pca([[1, 2], [2, 4], [4, 8]], 1).impute([3, None]).round(6)
        array([3., 6.])
        """
        source, ordered = self._matched(X)
        convert: Any = partial(filled_block, fill=self.imputer.imputed)
        if self.preprocess:
            steps = preprocessing.preprocessor(ordered, self.preprocess, self.imputer.up_to_a_shift)
            convert = partial(steps.imputed, fill=self.imputer.imputed)
        if isinstance(source, MemorySource) and isinstance(ordered, MemorySource):
            return source.refilled(converted_copy(ordered, convert))
        dtype = working_dtype(ordered.dtype, is_single(ordered.dtype))
        cells = converted_cells(ordered, convert, dtype)
        return source.labelled(cells, lambda: ordered.columns or self.column_names)

    @or_one_row
    def inverse_transform(self, Z: Any) -> Any:
        """The rows that have these scores.

        Scaling, "log" and "log1p" are undone. "clr" and "hellinger" give each row's proportions.
        "snv" and "derivative" cannot be undone, so the rows are then as they were after those.

        Args:
            Z: Scores, as `transform` gives them.

        Returns:
            The rows, in the same kind of container. A column that was empty in the fit is NaN.

        Raises:
            InputError: If Z has the wrong number of columns, or a cell that is not finite.

        >>> import eigenlens as el
        >>> el.pca([[0, 0], [6, 8]]).inverse_transform([5]).round(6)
        array([6., 8.])
        """
        if is_labelled(Z):
            from eigenlens.tables.field_opening import opened

            Z = opened(Z)
        source, names = open_source(Z), self.score_names
        # Scores under names of the user's own are taken in order.
        named = source.columns is not None and not set(names).isdisjoint(source.columns)
        source = matched(source, names if named else None, len(names))
        if self.field:
            return self.field.unflattened(self.rows_of(source), getattr(source, "field", None))
        return source.labelled(self.rows_of(source), lambda: self.column_names)

    def affine(self) -> tuple[np.ndarray, np.ndarray]:
        """`transform` of complete rows as `X @ W + b`, for serving elsewhere.

        Returns:
            W of d x k and b of k, as NumPy arrays in double precision. Unlike `transform`, the
            sum loses digits where a column's mean is far above its spread.

        Raises:
            InputError: If the model has `preprocess`, whose steps are no part of such a map.

        >>> import eigenlens as el
        >>> W, b = el.pca([[0, 0], [6, 8]]).affine()
        >>> ([6, 8] @ W + b).round(6)
        array([5.])
        """
        if self.preprocess:
            raise InputError(
                f"the model first applies {listed(self.preprocess)}, which X @ W + b leaves out; "
                "apply that yourself, and fit without preprocess"
            )
        first, second, *_ = self.forward_map
        matrix = np.array(first if second is None else first @ second, order="C")
        return matrix, -(self.mean @ matrix + self.mean_remainder @ matrix)

    def outliers(self, X: Any, alpha: float = ALPHA) -> Outliers:
        """Measure rows against the limits of a robust fit.

        Args:
            X: Rows as for `transform`.
            alpha: The share of normal rows that may be flagged.

        Returns:
            Each row's distances, the limits, and which rows are beyond them.

        Raises:
            InputError: If the model was not fitted with `robust=True`.

        >>> import eigenlens as el
        >>> rows = np.random.default_rng(0).normal(size=(100, 3))
        >>> el.pca(rows, 2, robust=True).outliers([9, 9, 9]).flagged
        array([ True])
        """
        if self.limits is None:
            raise InputError("this model has no limits for outliers; fit it with robust=True")
        return measure(
            self.imputer, self.limits, self.prepared(self._matched(as_rows(X))[1]), alpha
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, which `eigenlens.load` and `numpy.load` can read.

        Args:
            path: Where. A file that is there is replaced whole, or not at all.

        Raises:
            InputError: If it cannot be written, or is a file that the model was fitted to.
        """
        from eigenlens.model.saved import write_model

        write_model(self, path)

    def __repr__(self) -> str:
        ratios = np.array2string(self.variance_ratios, precision=3, threshold=6, edgeitems=3)
        options = "".join(f", {step}" for step in self.preprocess) + ", scaled" * self.scaled
        options += f" ({self.scaling})" if self.scale_rule else ""
        options += f", whiten={self.whiten!r}" if self.whiten else ""
        options += "" if self.gaps is None else f", {self.gaps}"
        options += f", robust ({self.limits.n_trusted} rows trusted)" if self.limits else ""
        return (
            f"PCAModel({self.n_rows} x {len(self.mean)}, k={len(self.singular_values)}{options}, "
            f"variance_ratios={ratios}, {self.accuracy})"
        )


def read(archive: Archive) -> PCAModel:
    from eigenlens.model import saved

    archive.version(saved.VERSION)
    return saved.model_from(archive, PCAModel)
