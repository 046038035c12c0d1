"""What summaries and reports say of missing values."""

from collections.abc import Sequence

import numpy as np

from eigenlens.model.result import PCAModel
from eigenlens.statistics.missing.imputation import missing_shares
from eigenlens.wording import counted, joined, percent

_MANY = 0.2  # Of the cells.


def imputation_findings(model: PCAModel) -> list[str]:
    """How many and how, if there were any."""
    if (gaps := model.gaps) is None or not gaps.n_filled:
        return []
    how = f"from a model of rank {gaps.rank}" if gaps.rank else "with the columns' means"
    how += " (chosen by cross-validation)" * gaps.cross_validated
    verb = "was" if gaps.n_filled == 1 else "were"
    cells = counted(gaps.n_filled, "missing cell")
    return [f"{cells} ({percent(_share(model))}) {verb} filled {how}."]


def imputation_method(model: PCAModel) -> list[str]:
    if not (found := imputation_findings(model)):
        return []
    return [
        *found,
        "The filling is the expected value under a factor model, fitted to the observed cells "
        "by variational Bayes; all results are those of the completed table.",
    ]


def missing_cautions(model: PCAModel, names: Sequence[str]) -> list[str]:
    if (gaps := model.gaps) is None:
        return []
    found, sparse = [], missing_shares(model) > 0.5
    sparse[list(gaps.empty_columns)] = False
    if empty := [names[index] for index in gaps.empty_columns]:
        verb = "has no values and plays" if len(empty) == 1 else "have no values and play"
        found.append(f"{joined(empty)} {verb} no part.")
    if gaps.n_empty_rows:
        verb = "has no values and is" if gaps.n_empty_rows == 1 else "have no values and are"
        found.append(f"{counted(gaps.n_empty_rows, 'row')} {verb} left out of the fit.")
    if mostly := [names[index] for index in np.flatnonzero(sparse).tolist()]:
        found.append(f"More than half of the values are missing in {joined(mostly)}.")
    if _share(model) > _MANY:
        found.append(
            "Filled cells have no noise, so with this many the leading shares are too high."
        )
    return found


def _share(model: PCAModel) -> float:
    return float(missing_shares(model).mean())
