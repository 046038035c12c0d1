"""What could mislead a reader of the findings."""

from collections.abc import Iterator, Sequence

import numpy as np

from eigenlens.apps.analysis.missing_findings import missing_cautions
from eigenlens.apps.analysis.outlier_findings import steering_cautions
from eigenlens.apps.analysis.study import Study
from eigenlens.io.grid.summary_rows import SUSPICION
from eigenlens.model.result import PCAModel
from eigenlens.report.units import swamping_cautions
from eigenlens.wording import counted, gist, joined, percent, shortened, signed

_COST_A_DIMENSION = ("clr", "snv", "derivative")  # Each removes a row's own level.


def cautions(study: Study) -> list[str]:
    doubts = [f"In the file, {note}." for note in study.data.notes if note.endswith(SUSPICION)]
    if study.has_variables:
        doubts += model_cautions(study.model, study.variables)
    return doubts + data_cautions(study)


def model_cautions(model: PCAModel, names: Sequence[str]) -> list[str]:
    """Those that need no rows."""
    has_units = model.scale is None and not model.preprocess
    swamping = swamping_cautions(model.column_std, names) if has_units else []
    return [*missing_cautions(model, names), *swamping]


def data_cautions(study: Study) -> list[str]:
    """What is odd about the rows, the columns and the labels."""
    found = []
    if study.matrix == "data" and study.model.limits is None:
        found = steering_cautions(study.standard_scores, study.weights, study.data.ids)
    return [*found, *_negative(study), *_columns(study), *_labels(study)]


def _negative(study: Study) -> Iterator[str]:
    if not len(study.negative):
        return
    found = (
        f"{counted(len(study.negative), 'negative eigenvalue')}, "
        f"in all {percent(-study.negative.sum())} of the sum of the positive ones"
    )
    if study.matrix == "distance":
        with np.errstate(over="ignore"):
            lowest = study.negative[-1] * np.sum(study.spectrum.singular_values**2)
        yield (
            f"The distances are not Euclidean: they have {found} (the lowest is "
            f"{signed(lowest, '.7g')}). No map shows that part of them, and the shares leave "
            "it out."
        )
    else:
        yield (
            f"The matrix has {found}, as rounding or pairwise deletion can cause. They were set to "
            "0, and the variances restored."
        )


def _columns(study: Study) -> Iterator[str]:
    model, names, rank = study.model, study.variables, study.rank
    still = np.flatnonzero(model.column_std == 0)
    empty = model.gaps.empty_columns if model.gaps else ()
    if constant := [names[index] for index in still if index not in empty]:
        verb = "is constant and plays" if len(constant) == 1 else "are constant and play"
        yield f"{joined(constant)} {verb} no part."
    expected = min(len(study.spectrum.is_null), len(names) - len(still) - len(study.negative))
    expected -= sum(step in _COST_A_DIMENSION for step in model.preprocess)
    if study.has_variables and rank < expected:
        yield (
            f"The data has only {counted(rank, 'dimension')}: some columns are exact combinations "
            "of others, as with a total or shares of a whole, or rows repeat. Later components "
            "are rounding noise and score 0."
        )


def _labels(study: Study) -> Iterator[str]:
    for column in study.data.categories:
        if unlabelled := int(np.sum(column.codes < 0)):
            yield f"No {shortened(column.name)} is given for {counted(unlabelled, 'row')}."
        spellings: dict[str, list[str]] = {}
        for level in column.levels:
            spellings.setdefault(gist(level), []).append(f"“{level}”")
        if alike := next((each for each in spellings.values() if len(each) > 1), None):
            yield (
                f"{shortened(column.name)} has {joined(alike)} as separate groups. "
                "If they are one, spell them alike."
            )
    if repeats := len(study.data.ids or ()) - len(set(study.data.ids or ())):
        yield f"An earlier row's id is repeated in {counted(repeats, 'row')}; all were kept."
