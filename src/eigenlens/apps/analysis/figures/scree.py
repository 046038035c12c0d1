"""The share of the variance in each component."""

import numpy as np

from eigenlens.apps.analysis.study import Study
from eigenlens.report.figures.canvas import BLUE, FAINT, INK, MUTED, RED, SIZE, Plot
from eigenlens.wording import percent

_USUAL_BARS, _MOST_BARS, _MOST_NUMBERED_BARS = 15, 60, 15


def draw(study: Study) -> Plot:
    advised = study.recommendation.k
    count = min(max(_USUAL_BARS, study.k + 4, advised + 4), _MOST_BARS)
    shares = study.spectrum.variance_ratios[:count].astype(float)
    totals, numbers = np.cumsum(shares), np.arange(1, len(shares) + 1)
    plot = Plot(
        "Scree plot",
        "The share of the variance in each component. Those after the bars level off are "
        "mostly noise.",
        (SIZE[0], 3.6),
    )
    axes = plot.add_subplot()
    axes.set(xlabel="Component", ylabel="Variance (%)", xlim=(0.4, len(shares) + 0.6))
    axes.grid(axis="y")
    bars = axes.bar(numbers, 100 * shares, 0.72, color=np.where(numbers <= study.k, BLUE, FAINT))
    (line,) = axes.plot(numbers, 100 * totals, "o-", color=INK, markersize=3, linewidth=0.9)
    axes.set_ylim(0, 112 * totals[-1])
    if len(shares) <= _MOST_NUMBERED_BARS:
        axes.set_xticks(numbers)
        size = min(7.5, 95 / len(shares))  # The first number must fit inside its bar.
        texts = axes.bar_label(bars, fmt="%.1f", padding=3, fontsize=size, color=MUTED)
        if shares[0] > totals[-1] / 12:  # The line starts where the first label would be.
            texts[0].set(color="white", position=(0, -13))
    else:
        axes.locator_params(axis="x", integer=True)
    axes.set_yticks([tick for tick in axes.get_yticks() if tick <= min(100, 112 * totals[-1])])

    keys = {"kept": bars[0], "left out": bars[-1], "cumulative": line}
    if study.k >= len(shares):
        del keys["left out"]
    if 0 < advised <= len(shares):
        keys[f"recommended: {advised}"] = axes.axvline(
            advised + 0.5, color=RED, linewidth=1, linestyle="--"
        )
    plot.legend(keys.values(), keys, loc="outside upper center", ncols=4, handlelength=1.5)
    plot.settle()
    plot.add_spots(
        axes,
        np.column_stack([numbers, 100 * shares]),
        lambda i: [f"PC{i + 1}", f"{percent(shares[i])}, cumulative {percent(totals[i])}"],
    )
    return plot
