"""What each component is made of: bars for variables, and curves for spectra."""

from functools import partial

import numpy as np

from eigenlens.apps.analysis.spectra import Axis, spectral_axis
from eigenlens.apps.analysis.study import Study
from eigenlens.report.figures.canvas import BLUE, INK, MUTED, RED, RULE, SIZE, Plot, component_title
from eigenlens.wording import numbered, shortened, signed

_MOST_PANELS = 4
_MOST_BARS = 24


def draw(study: Study) -> Plot:
    titles = [component_title(study, each) for each in range(study.k)]
    return _draw(study, "Loadings", "Loading (unit eigenvector)", titles, study.loadings)


def draw_rotated(study: Study) -> Plot:
    assert study.rotation is not None
    method, values = study.rotation.method, study.rotation.loadings
    titles = numbered("RC", values.shape[1])
    return _draw(study, "Rotated loadings", f"Loading after {method}", titles, values)


def _draw(study: Study, title: str, quantity: str, titles: list[str], values: np.ndarray) -> Plot:
    caption = "How much each variable counts in each component, and with which sign."
    if len(titles) > _MOST_PANELS:
        caption += f" The first {_MOST_PANELS} of {len(titles)} components are shown."
    plot = Plot(title, caption, SIZE)
    titles, values = titles[:_MOST_PANELS], values[:, :_MOST_PANELS]
    axis = spectral_axis(study)
    if axis is None:
        _bars(plot, study.variables, quantity, titles, values)
    else:
        _curves(plot, study.variables, quantity, titles, values, axis)
    return plot


def _describe(names: list[str], title: str, values: np.ndarray, index: int) -> list[str]:
    return [shortened(names[index], 60), f"{title.split()[0]} {signed(values[index], '.3g')}"]


def _bars(
    plot: Plot, names: list[str], quantity: str, titles: list[str], values: np.ndarray
) -> None:
    if len(names) > _MOST_BARS:
        each = _MOST_BARS // len(titles)
        leading = np.argsort(-np.abs(values), axis=0, kind="stable")[:each].T.ravel()
        shown = list(dict.fromkeys(leading.tolist()))
        quantity += f": the {each} largest of {len(names):,} in each component"
        names, values = [names[index] for index in shown], values[shown]
    plot.set_figheight(min(SIZE[1], 1.6 + 0.36 * len(names)))
    panels = plot.subplots(1, len(titles), sharex=True, squeeze=False)[0]
    places, limit = np.arange(len(names)), 1.2 * np.abs(values).max()
    for axes, title, column in zip(panels, titles, values.T, strict=True):
        axes.barh(places, column, 0.66, color=np.where(column >= 0, BLUE, RED))
        axes.hlines(places, -limit, limit, color=RULE, linewidth=0.5, zorder=0)
        axes.axvline(0, color=MUTED, linewidth=0.7)
        axes.set_title(title, fontsize=9.5 if len(titles) < 4 else 8)
        axes.set(xlim=(-limit, limit), ylim=(len(names) - 0.4, -0.6), yticks=[])
        axes.locator_params(axis="x", nbins=4 if len(titles) < 3 else 3, symmetric=True)
        axes.xaxis.set_major_formatter(lambda value, _: signed(value, "g"))
        axes.tick_params(axis="x", labelsize=8.5 if len(titles) < 3 else 7)
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
    panels[0].set_yticks(places, [shortened(name, 22) for name in names], color=INK)
    plot.supxlabel(quantity, fontsize=9.5)
    plot.settle()
    for axes, title, column in zip(panels, titles, values.T, strict=True):
        points = np.column_stack([column, places])
        plot.add_spots(axes, points, partial(_describe, names, title, column))


def _curves(
    plot: Plot, names: list[str], quantity: str, titles: list[str], values: np.ndarray, axis: Axis
) -> None:
    panels = plot.subplots(len(titles), sharex=True, squeeze=False)[:, 0]
    for axes, title, column in zip(panels, titles, values.T, strict=True):
        axes.axhline(0, color=RULE, linewidth=0.8)
        axes.plot(axis.positions, column, color=BLUE, linewidth=1.1)
        axes.set_title(title, loc="left", pad=3)
        axes.locator_params(axis="y", nbins=4)
    panels[-1].set(xlabel=axis.label, xlim=axis.positions[[0, -1]])
    plot.supylabel(quantity, fontsize=9.5)
    plot.settle()
    for axes, title, column in zip(panels, titles, values.T, strict=True):
        points = np.column_stack([axis.positions, column])
        plot.add_spots(axes, points, partial(_describe, names, title, column))
