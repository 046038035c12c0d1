"""The figures of the modes."""

from collections.abc import Callable
from typing import Any

from eigenlens.apps.modes.figures import anomalies, heat, places, times
from eigenlens.apps.modes.fit import ModeFit
from eigenlens.apps.modes.folding import folds
from eigenlens.errors import InputError, listed
from eigenlens.report.figures import canvas
from eigenlens.report.figures.canvas import Plot

_OF_MODES: dict[str, Callable[[ModeFit, list[int]], Plot]] = {
    "rhythm": times.draw_rhythm,
    "times": times.draw_profiles,
    "places": places.draw_bars,
    "map": places.draw_maps,
    "layers": heat.draw_layers,
}
_OF_THE_GRID: dict[str, Callable[[ModeFit], Plot]] = {
    "energy": times.draw_energy,
    "gaps": heat.draw_gaps,
    "anomalies": anomalies.draw_overview,
    "incidents": anomalies.draw_strongest,
}
SHOWN, _MOST_SHOWN = 4, 12


def available(fit: ModeFit) -> list[str]:
    """The figures that can be drawn of these modes."""
    any_incident = fit.incidents is not None and len(fit.incidents.place) > 0
    has = {
        "rhythm": folds(fit) is not None,
        "map": places.located(fit).any(),
        "gaps": fit.n_missing > 0,
        "anomalies": any_incident,
        "incidents": any_incident,
    }
    return [name for name in (*_OF_MODES, *_OF_THE_GRID) if has.get(name, True)]


def draw(fit: ModeFit, name: str, modes: Any = None) -> Plot:
    """One figure by name. `modes` counts from 1."""
    if name not in (names := available(fit)):
        raise InputError(f"these modes have no figure {name!r}; choose from {listed(names, 10)}")
    grid, chosen = fit.grid, _checked(modes, fit.k)
    texts = grid.timeline.times.tolist() if grid.timeline.times.dtype.kind in "OUT" else []
    shown = [grid.value_name, *grid.places.labels, *grid.places.coordinate_names, *map(str, texts)]
    with canvas.styled("".join(shown)):
        return _OF_MODES[name](fit, chosen) if name in _OF_MODES else _OF_THE_GRID[name](fit)


def _checked(modes: Any, k: int) -> list[int]:
    if modes is None:
        return list(range(min(k, SHOWN)))
    wanted = list(modes) if isinstance(modes, tuple | list | range) else [modes]
    if not 0 < len(wanted) <= _MOST_SHOWN or any(each not in range(1, k + 1) for each in wanted):
        raise InputError(f"modes must be up to {_MOST_SHOWN} numbers from 1 to {k}; got {modes!r}")
    return [int(each) - 1 for each in wanted]
