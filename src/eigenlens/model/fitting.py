"""The one PCA fit, which serves `pca`, the estimators and the applications."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from eigenlens.core.blocks.cells import BadCellError
from eigenlens.core.solvers.operator import Weights
from eigenlens.core.solvers.truncation import Truncation
from eigenlens.core.sources.base import Source
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.decomposition import options
from eigenlens.decomposition.preprocessing import Steps, checked_steps
from eigenlens.decomposition.principal import PrincipalComponents, Recommendation, Scatter
from eigenlens.decomposition.scaling import Scale, ScaleRule, checked_scale
from eigenlens.errors import listed
from eigenlens.model.result import PCAModel
from eigenlens.statistics.missing.batches import completed_stream
from eigenlens.statistics.missing.completion import Weigh, completed, prepared
from eigenlens.statistics.missing.imputation import Gaps
from eigenlens.statistics.robust import Verdict, judge_rows, rereadable
from eigenlens.statistics.selection import recommend
from eigenlens.tables.fields import is_field
from eigenlens.tables.opening import open_observations


def pca(
    X: Any,
    k: int | float | Literal["auto"] | None = None,
    *,
    scale: bool | str | Sequence[float] | np.ndarray = False,
    whiten: bool | str = False,
    weights: Any = None,
    robust: bool = False,
    preprocess: str | Sequence[str] | None = None,
    tol: float | None = None,
) -> PCAModel:
    """Principal component analysis of the rows of X.

    NaN, masked and empty cells are missing values. The model then estimates that of the complete
    data, by the expectation step of EM under a Bayesian factor model (Ilin and Raiko 2010).

    Args:
        X: An array, a sparse matrix, a table, a path, row blocks, a Dask or device array, or a
            (time, ...) field.
        k: How many components: a count, a share of the variance in (0, 1), None for all, or
            "auto" for those that stand out from noise, as `model.recommendation` explains.
        scale: What to divide each column by: True for its standard deviation, "pareto" for the
            root of that, "binomial" for √(2p(1 - p)) of genotypes, or one divisor a column.
        whiten: True gives scores of unit variance; "zca" also turns them back to the columns.
        weights: A relative weight for each row.
        robust: Leave outliers out of the fit, and keep limits for `model.outliers`.
        preprocess: "log", "log1p", "clr", "hellinger", "snv", "derivative", or a list of them.
            The model keeps the steps, and so takes raw rows.
        tol: The relative residual to reach, in place of the promised one.

    Returns:
        The model. It holds none of the rows.

    Raises:
        InputError: If an option does not fit the data, or a cell is infinite or is not a value
            that a step of `preprocess` can take.
        TooLargeError: If the result would not fit in memory.

    >>> model = pca([[0, 0], [2, 1], [4, 2]], k=1)
    >>> model.variances.round(6)
    array([5.])
    """
    model = fit_pca(
        X, k, scale=scale, whiten=whiten, weights=weights, robust=robust, preprocess=preprocess,
        tol=tol,
    ).model  # fmt: skip
    warn_if_empty(model)
    return model


class Settings(NamedTuple):
    """The options of a fit, once they are checked."""

    scale: Scale
    whiten: bool | str
    robust: bool
    steps: Steps

    @classmethod
    def checked(
        cls, source: Source, scale: Any, whiten: Any, robust: Any, preprocess: Any
    ) -> Settings:
        return cls(
            checked_scale(scale, source.width, source.columns),
            options.checked_whiten(whiten),
            options.checked_flag("robust", robust),
            checked_steps(preprocess),
        )


class Choice(NamedTuple):
    found: PrincipalComponents
    kept: int  # How many of them the model has.
    recommendation: Recommendation | None = None


@dataclass
class Fit:
    """A decomposition, and all that went into it."""

    source: Source
    observed: Source  # After preprocessing.
    settings: Settings
    verdict: Verdict | None  # Of a robust fit.
    scatter: Scatter
    gaps: Gaps | None
    choice: Choice

    @property
    def rows(self) -> Source:
        """Preprocessed and imputed. Imputed values vary less than the model says that they do."""
        return self.scatter.rows if isinstance(self.scatter.rows, Source) else self.observed

    @property
    def weights(self) -> Weights | None:
        """They are 0 for an empty row, and for one that is not trusted."""
        return self.scatter.weights

    @property
    def counts(self) -> np.ndarray | None:
        return self.scatter.row_weights

    @property
    def model(self) -> PCAModel:
        if "_model" not in vars(self):
            self._model = self.with_limits(
                self.published(self.choice.found.leading(self.choice.kept))
            )
        return self._model

    @cached_property
    def spectrum(self) -> PCAModel:
        """The model with all the components that were found."""
        return self.published(self.choice.found)

    def published(self, found: PrincipalComponents) -> PCAModel:
        source, field = self.source, getattr(self.source, "field", None)
        native = source.native(found.components)
        return PCAModel.of(
            found,
            components=native,
            host_components=None if native is found.components else found.components,
            whiten=self.settings.whiten,
            preprocess=self.settings.steps,
            recommendation=self.choice.recommendation,
            gaps=self.gaps,
            field=field and field.without_times(),
            n_imputed_when_read=getattr(source, "n_imputed", 0),
            paths=source.paths,
            notes=tuple(source.notes),
        )

    def with_limits(self, model: PCAModel) -> PCAModel:
        if (verdict := self.verdict) is None:
            return model
        if model.scaling == "standard":  # A column that only outliers vary in still needs a scale.
            spreads = np.where(model.column_std > 0, model.column_std, verdict.spreads)
            model = replace(model, column_std=spreads)
        accuracy = replace(model.accuracy, passes=model.accuracy.passes + verdict.passes)
        limits = verdict.limits(model.imputer, self.observed)
        return replace(model, accuracy=accuracy, limits=limits)


def fit_source(
    source: Source,
    k: Any,
    settings: Settings,
    choose: Callable[[Scatter], Choice],
    weights: Any,
    weigh: Weigh,
) -> Fit:
    """`choose` decomposes the scatter. `k` tells a robust fit about how many it will keep."""
    source = rereadable(source) if settings.robust else source
    if weights is not None:
        weights = weigh(weights, source.rows if source.replayable else None)
    rows = prepared(source, settings.steps, weights and weights.counts)
    scale, verdict = settings.scale, None
    if settings.robust:
        given = scale.given if isinstance(scale, ScaleRule) else None
        units = bool(scale) if given is None else given
        verdict = judge_rows(rows, k, units, weights and weights.counts)
        weights = weigh(verdict.counts, None)
    if not rows.replayable:
        scatter, gaps = completed_stream(rows, weights, weigh)
    elif _begins_incomplete(rows):
        scatter, gaps = completed(rows, weights, weigh)
    else:
        scatter, gaps = Scatter(rows, weights), None
    try:  # Complete data is not searched for NaN: the decomposition's own pass finds one.
        choice = choose(scatter)
    except BadCellError as error:
        if error.infinite or gaps:
            raise
        # Only in memory is the cell that is named sure to be the first.
        scatter, gaps = completed(rows, weights, weigh, clear=error.row * rows.in_memory)
        choice = choose(scatter)
    return Fit(source, rows, settings, verdict, scatter, gaps, choice)


def _begins_incomplete(rows: Source) -> bool:
    cells = rows.block if isinstance(rows, MemorySource) else None
    return isinstance(cells, np.ndarray) and bool(np.count_nonzero(np.isnan(cells[:1])))


def fit_pca(
    X: Any,
    k: Any,
    *,
    scale: Any = False,
    whiten: bool | str = False,
    weights: Any = None,
    robust: bool = False,
    preprocess: Any = None,
    tol: float | None = None,
    fewest: int = 1,
    further: int = 0,
) -> Fit:
    """What `pca` gives, without its warnings, and what it was fitted to.

    Args:
        fewest: How many components "auto" keeps at least, where there are so many.
        further: How many more `Fit.spectrum` has; all, where that is cheap.
    """
    if is_field(X):
        from eigenlens.tables.field_opening import opened

        X = opened(X)
    tol, source = options.checked_tol(tol), open_observations(X)
    settings = Settings.checked(source, scale, whiten, robust, preprocess)
    is_auto, scale = isinstance(k, str) and k == "auto", settings.scale
    if not (is_auto or source.replayable):
        Truncation.make(k, source.width)  # A bad k must not cost the user the stream.

    def choose(scatter: Scatter) -> Choice:
        advice, wanted = None, k
        if is_auto:
            advice = recommend(scatter, scale, tol)
            wanted = min(max(advice.k, fewest), scatter.most)
        if further and scatter.is_cheap_to_complete:
            found = scatter.components(None, scale, tol)
        elif further:
            most = scatter.truncation(wanted).most
            count = len(scatter.components(k, scale, tol).is_null) if isinstance(k, float) else most
            found = scatter.components(min(count + further, scatter.most), scale, tol)
        kept = scatter.components(wanted, scale, tol)
        return Choice(found if further else kept, len(kept.is_null), advice)

    return fit_source(source, k, settings, choose, weights, options.relative_weights)


def warn_if_empty(model: PCAModel) -> None:
    if (gaps := model.gaps) is None:
        return
    if gaps.empty_columns and not model.field:  # There they are the land or the sea.
        names = listed([model.column_names[index] for index in gaps.empty_columns])
        warnings.warn(f"empty columns play no part, and come back as NaN: {names}", stacklevel=3)
    if gaps.n_empty_rows:
        warnings.warn(f"empty rows are left out of the fit: {gaps.n_empty_rows:,}", stacklevel=3)
