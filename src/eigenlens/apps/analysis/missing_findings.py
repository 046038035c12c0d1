"""What summaries and reports say of missing values."""

from collections.abc import Sequence

import numpy as np

from eigenlens.model.result import PCAModel
from eigenlens.statistics.missing.imputation import Gaps
from eigenlens.wording import counted, joined, percent

# Of the cells. Beyond it, pairs of columns are seen together in under two thirds of the rows.
_MANY = 0.2


def imputation_findings(model: PCAModel) -> list[str]:
    """How many and how, if there were any."""
    if (gaps := model.gaps) is None or not gaps.n_filled:
        return []
    how = f"from a factor model of rank {gaps.rank}" if gaps.rank else "by the columns' means"
    verb = "was" if gaps.n_filled == 1 else "were"
    cells = counted(gaps.n_filled, "missing value")
    return [f"{cells} ({percent(_share(model, gaps))}) {verb} imputed {how}."]


def imputation_method(model: PCAModel) -> list[str]:
    if not (found := imputation_findings(model)):
        return []
    return [
        *found,
        "The model was fitted to the observed values by variational Bayes (Ilin and Raiko 2010), "
        "assuming that values are missing at random. Scores are those of the imputed "
        "observations. The covariance matrix adds the imputed values' conditional covariance, as "
        "in the EM algorithm, and so estimates that of the complete data.",
    ]


def missing_cautions(model: PCAModel, names: Sequence[str]) -> list[str]:
    if (gaps := model.gaps) is None:
        return []
    found, sparse = [], missing_shares(model) > 0.5
    if empty := [names[index] for index in gaps.empty_columns]:
        verb = "has no values and plays" if len(empty) == 1 else "have no values and play"
        found.append(f"{joined(empty)} {verb} no part.")
    if gaps.n_empty_rows:
        verb = "has no values and is" if gaps.n_empty_rows == 1 else "have no values and are"
        found.append(f"{counted(gaps.n_empty_rows, 'row')} {verb} left out of the fit.")
    if mostly := [names[index] for index in np.flatnonzero(sparse).tolist()]:
        found.append(f"More than half of the values are missing in {joined(mostly)}.")
    if _share(model, gaps) > _MANY:
        found.append(
            "With this many missing values, the results rest on their being missing at random, "
            "and the scores vary less than the variances say."
        )
    return found


def missing_shares(model: PCAModel) -> np.ndarray:
    """Of each column's cells that were imputed. None were in an empty column, such as land."""
    shares = model.imputer.missing_shares
    shares[list(model.gaps.empty_columns if model.gaps else ())] = 0
    return shares


def _share(model: PCAModel, gaps: Gaps) -> float:
    return gaps.n_filled / (model.n_present * (len(gaps.by_column) - len(gaps.empty_columns)))
