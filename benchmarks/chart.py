"""A bar chart of the ratios, with their targets."""

from pathlib import Path

from benchmarks.results import Report
from benchmarks.tables import duration, times

MET, MISSED, INK, FAINT = "#2a6fb0", "#e0983a", "#222222", "#777777"


def draw_chart(report: Report, path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch

    comparisons = [comparison for comparison in report.comparisons if comparison.ratio]
    if not comparisons:
        raise ValueError("there is no ratio to chart: it takes both eigenlens and an accurate peer")
    has_targets = any(comparison.target for comparison in comparisons)
    if not has_targets:  # The chart is then of the lead over every peer.
        comparisons = sorted((c for c in comparisons if not c.rival), key=lambda c: -c.ratio)
    figure = Figure(figsize=(11, 1.5 + 0.27 * len(comparisons)), layout="constrained")
    axes = figure.subplots()
    target_style = {"marker": "|", "markersize": 15, "markeredgewidth": 2, "color": INK, "ls": ""}
    for row, comparison in enumerate(comparisons):
        ratio, target, peer = comparison.ratio, comparison.target or 1, comparison.best_peer
        # On a logarithmic axis a bar starts from 1, which is a tie.
        axes.barh(row, ratio - 1, 0.62, left=1, color=MET if ratio >= target else MISSED)
        axes.plot(target, row, visible=has_targets, **target_style)
        beside = {"transform": axes.get_yaxis_transform(), "va": "center"}
        axes.text(1.1, row, times(ratio), ha="right", color=INK, weight="bold", **beside)
        against = f"{duration(comparison.ours.seconds)}; {peer.contender} {duration(peer.seconds)}"
        axes.text(1.13, row, against, color=FAINT, size=9, **beside)

    extremes = [1, *(c.ratio for c in comparisons), *(c.target or 1 for c in comparisons)]
    ticks = [0.1, 0.2, 0.5, 1, 2, 3, 5, 10, 20, 50, 100, 200, 500]
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick:g}x" for tick in ticks])
    axes.set_xlim(min(extremes), 1.1 * max(extremes))
    names = [f"{c.name}{'*' * bool(c.rival)}: {c.input}" for c in comparisons]
    axes.set_yticks(range(len(names)), names, size=9)
    axes.set_ylim(len(comparisons) - 0.5, -0.5)
    footnote = "\n* against the peer that its target names" * any(c.rival for c in comparisons)
    axes.set_xlabel(f"the peer's time over ours (logarithmic){footnote}", color=FAINT)
    axes.set_title("Speed of eigenlens over the fastest accurate peer", loc="left", weight="bold")
    axes.minorticks_off()
    axes.tick_params(length=0)
    axes.grid(axis="x", color="#e5e5e5")
    axes.set_axisbelow(True)
    axes.spines[:].set_visible(False)
    key = [
        Patch(color=MET, label="target met"),
        Patch(color=MISSED, label="target missed"),
        Line2D([], [], label="target", **target_style),
    ]
    if has_targets:
        figure.legend(handles=key, loc="outside lower center", ncols=len(key), frameon=False)
    figure.savefig(path, dpi=150, bbox_inches="tight", pad_inches=0.2)
