"""The figures of an analysis. Each is described once, as a chart, for papers and pages alike."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from typing import TYPE_CHECKING

from eigenlens.apps.analysis.figures import loadings, outliers, scores, scree, variables
from eigenlens.apps.analysis.figures.subject import Pair, Subject
from eigenlens.apps.analysis.study import Study
from eigenlens.errors import InputError, Parameter, listed
from eigenlens.report.charts import Chart
from eigenlens.statistics.robust import can_measure

if TYPE_CHECKING:
    from eigenlens.report.figures.canvas import Plot

OF_PAIRS: dict[str, Callable[[Subject, Pair], Chart]] = {
    "scores": scores.chart,
    "biplot": variables.biplot,
    "correlations": variables.circle,
    "loadings": loadings.chart,
}
OF_ALL_COMPONENTS: dict[str, Callable[[Subject], Chart]] = {
    "scree": scree.chart,
    "outliers": outliers.chart,
    "rotated": loadings.rotated,
}


def available(study: Study) -> list[str]:
    """The figures that can be drawn of this analysis."""
    has_plane = study.has_variables and len(study.spectrum.singular_values) > 1
    has = {
        "scores": study.has_rows,
        "biplot": has_plane and study.has_rows,
        "correlations": has_plane,
        "loadings": study.has_variables,
        "outliers": study.matrix == "data" and can_measure(study.data.source),
        "rotated": study.rotation_method is not None,
    }
    return [name for name in (*OF_PAIRS, *OF_ALL_COMPONENTS) if has.get(name, True)]


def chart(study: Study, name: str, components: object = (1, 2)) -> Chart:
    """One figure by name. `components` counts from 1."""
    if name not in available(study):
        raise InputError(
            f"this analysis has no figure {name!r}; choose from {listed(available(study), 10)}"
        )
    if name in OF_ALL_COMPONENTS:
        return OF_ALL_COMPONENTS[name](Subject(study))
    most = len(study.spectrum.singular_values)
    pair = _checked_pair(components, most) if most > 1 else (0, 0)
    return OF_PAIRS[name](Subject(study, max(pair) + 1), pair)


def draw(study: Study, name: str, components: object = (1, 2)) -> Plot:
    """The same, drawn for print."""
    from eigenlens.report.figures import printing

    return printing.draw(chart(study, name, components))


def _checked_pair(components: object, most: int) -> Pair:
    values = list(components) if isinstance(components, tuple | list) else []
    usable = all(
        isinstance(value, numbers.Integral) and 1 <= int(value) <= most for value in values
    )
    if not (usable and len(values) == len(set(values)) == 2):
        raise InputError(
            Parameter("components"),
            f" must be two different numbers from 1 to {most}, such as (1, 2); got {components!r}",
        )
    return values[0] - 1, values[1] - 1
