"""Phrases that the findings, the methods and the command's summary share."""

from collections.abc import Sequence

import numpy as np

from eigenlens.apps.analysis.study import Study
from eigenlens.model.result import PCAModel
from eigenlens.wording import counted, joined, scaling, shortened

SCALINGS = {
    "none": scaling(False),
    "standard": scaling(True),
    "pareto": "Pareto-scaled",
    "binomial": "scaled binomially",
    "given": "divided by given constants",
}
_MOST_NAMED = 12


def p_value(chance: float) -> str:
    return "p < 0.001" if chance < 0.001 else f"p = {chance:.2g}"


def both_ends(names: Sequence[str], most: int = _MOST_NAMED) -> str:
    """A short list whole, or else its ends, where a stray id or outcome would be."""
    if len(names) <= most:
        return joined(names, most)
    return ", ".join([*map(shortened, names[:3]), "...", *map(shortened, names[-3:])])


def treatment(model: PCAModel) -> str:
    """What was done to the data, in order."""
    return ", ".join([*model.preprocess, "centred", SCALINGS[model.scaling]])


def subject(study: Study, named: bool = False) -> str:
    """What was analysed."""
    model, width = study.model, len(study.variables)
    if study.matrix == "distance":
        return f"the distances between {counted(model.n_rows, 'object')}"
    names = f" ({both_ends(study.variables)})" if named and model.columns else ""
    if study.matrix != "data":
        rows = f" from {counted(study.settings.n, 'row')}" if study.settings.n else ""
        is_scaled = study.matrix == "covariance" and model.scaling != "none"
        scaled = f", {SCALINGS[model.scaling]}" * is_scaled
        return f"the {study.matrix} matrix of {counted(width, 'variable')}{names}{rows}{scaled}"
    rows = counted(int(np.count_nonzero(study.weights)), "trusted row" if model.limits else "row")
    return f"{counted(width, 'measurement')}{names} on {rows}"
