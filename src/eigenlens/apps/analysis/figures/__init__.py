"""The figures of an analysis. Each is drawn once, by matplotlib, for papers and pages alike."""

import numbers
from collections.abc import Callable
from typing import Any

from eigenlens.apps.analysis.figures import loadings, outliers, scores, scree, variables
from eigenlens.apps.analysis.study import Study
from eigenlens.errors import InputError, listed
from eigenlens.report.figures import canvas
from eigenlens.report.figures.canvas import Pair, Plot
from eigenlens.statistics.robust import can_measure

OF_PAIRS: dict[str, Callable[[Study, Pair], Plot]] = {
    "scores": scores.draw,
    "biplot": variables.draw_biplot,
    "correlations": variables.draw_circle,
}
OF_ALL_COMPONENTS: dict[str, Callable[[Study], Plot]] = {
    "scree": scree.draw,
    "loadings": loadings.draw,
    "outliers": outliers.draw,
    "rotated": loadings.draw_rotated,
}


def available(study: Study) -> list[str]:
    """The figures that can be drawn of this analysis."""
    lacking = [] if study.rotation_method else ["rotated"]
    if not can_measure(study.data.source):
        lacking += ["outliers"]
    if len(study.spectrum.singular_values) < 2:
        lacking += ["biplot", "correlations"]
    return [name for name in (*OF_PAIRS, *OF_ALL_COMPONENTS) if name not in lacking]


def draw(study: Study, name: str, components: Any = (1, 2)) -> Plot:
    """One figure by name. `components` counts from 1."""
    if name not in available(study):
        raise InputError(
            f"this analysis has no figure {name!r}; choose from {listed(available(study), 10)}"
        )
    with canvas.styled(_names(study)):
        if name in OF_ALL_COMPONENTS:
            return OF_ALL_COMPONENTS[name](study)
        most = len(study.spectrum.singular_values)
        if most == 1:
            return scores.draw_single(study)
        pair = _checked_pair(components, most)
        return OF_PAIRS[name](study.widened(max(pair) + 1), pair)


def _checked_pair(components: Any, most: int) -> Pair:
    values = list(components) if isinstance(components, tuple | list) else []
    usable = all(
        isinstance(value, numbers.Integral) and 1 <= int(value) <= most for value in values
    )
    if not (usable and len(values) == len(set(values)) == 2):
        raise InputError(
            f"components must be two different numbers from 1 to {most}, such as (1, 2); "
            f"got {components!r}"
        )
    return values[0] - 1, values[1] - 1


def _names(study: Study) -> str:
    """All of the user's text that a figure may show."""
    data = study.data
    levels = [text for column in data.categories for text in (column.name, *column.levels)]
    return "".join([*study.variables, *(data.ids or ()), *data.numbers, *levels])
