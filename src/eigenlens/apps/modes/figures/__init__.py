"""The figures of the modes. Each is described once, as a chart, for papers and pages alike."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from eigenlens.apps.modes.figures import anomalies, heat, places, times
from eigenlens.apps.modes.figures.subject import ModesSubject
from eigenlens.apps.modes.fit import ModeFit
from eigenlens.apps.modes.folding import folds
from eigenlens.errors import InputError, Parameter, listed
from eigenlens.report.charts import Chart

if TYPE_CHECKING:
    from eigenlens.report.figures.canvas import Plot

OF_MODES: dict[str, Callable[[ModesSubject, list[int]], Chart]] = {
    "rhythm": times.rhythm,
    "times": times.profiles,
    "places": places.bars,
    "map": places.maps,
    "layers": heat.layers,
}
OF_THE_GRID: dict[str, Callable[[ModesSubject], Chart]] = {
    "energy": times.energy,
    "gaps": heat.missing,
    "anomalies": anomalies.overview,
    "incidents": anomalies.strongest,
}
SHOWN, _MOST_SHOWN = 4, 12


def available(fit: ModeFit) -> list[str]:
    """The figures that can be drawn of these modes."""
    any_incident = fit.incidents is not None and len(fit.incidents.place) > 0
    has = {
        "rhythm": folds(fit) is not None,
        "map": places.has_map(fit),
        "gaps": fit.n_missing > 0,
        "anomalies": any_incident,
        "incidents": any_incident,
    }
    return [name for name in (*OF_MODES, *OF_THE_GRID) if has.get(name, True)]


def draw(fit: ModeFit, name: str, modes: object = None) -> Plot:
    """One figure by name, for print. `modes` counts from 1."""
    from eigenlens.report.figures import printing

    if name not in (names := available(fit)):
        raise InputError(f"these modes have no figure {name!r}; choose from {listed(names, 10)}")
    subject, chosen = ModesSubject(fit), _checked(modes, fit.k)
    chart = OF_MODES[name](subject, chosen) if name in OF_MODES else OF_THE_GRID[name](subject)
    return printing.draw(chart)


def _checked(modes: object, k: int) -> list[int]:
    if modes is None:
        return list(range(min(k, SHOWN)))
    wanted: list[Any] = list(modes) if isinstance(modes, tuple | list | range) else [modes]
    if not 0 < len(wanted) <= _MOST_SHOWN or any(each not in range(1, k + 1) for each in wanted):
        raise InputError(
            Parameter("modes"), f" must be up to {_MOST_SHOWN} numbers from 1 to {k}; got {modes!r}"
        )
    return [int(each) - 1 for each in wanted]
