"""Results as text for the terminal, and as Markdown for the docs."""

from collections.abc import Sequence
from statistics import geometric_mean

from benchmarks.results import Comparison, Report, Result

ABSENT = "-"
MARKDOWN_COLUMNS = (
    "workload | input | time | error | memory | peer | its time | its error"
    " | ratio | through `el.PCA` | target | share of the floor"
)


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ABSENT
    for unit, size in (("µs", 1e-6), ("ms", 1e-3)):
        if seconds < 999.5 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds:.3g} s"


def megabytes(size: int | None) -> str:
    return ABSENT if size is None else f"{size / 1e6:,.0f} MB"


def times(ratio: float | None) -> str:
    return ABSENT if ratio is None else f"{ratio:.{2 if ratio < 10 else 1}f}x"


def result_line(result: Result) -> str:
    if result.seconds is None:
        return f"  {result.contender:<20} {result.note}"
    remarks = [] if result.is_accurate else ["inaccurate"]
    if result.solver:
        remarks.append(f"{result.solver}, passes: {result.passes:g}")
    if result.keeps_promise is not None:
        remarks.append("promise kept" if result.keeps_promise else "PROMISE BROKEN")
    return (
        f"  {result.contender:<20} {duration(result.seconds):>9}  error {_error(result):<7} "
        f"{megabytes(result.memory):>9}  {', '.join(remarks)}"
    ).rstrip()


def details(comparison: Comparison) -> str:
    """Every contender, ours first and then the fastest, followed by the verdict."""
    ranked = sorted(comparison.results, key=lambda r: (not r.is_ours, r.seconds or float("inf")))
    lines = [f"{comparison.name}: {comparison.input}", *map(result_line, ranked)]
    if floor := comparison.floor:
        lines.append(
            f"  floor {duration(floor.seconds)} ({floor.formula}); our share {_share(comparison)}"
        )
    if comparison.ratio:
        peer = comparison.best_peer.contender
        lines.append(f"  ratio {times(comparison.ratio)} over {peer}{_goal(comparison)}")
    return "\n".join(lines) + "\n"


def one_line(comparison: Comparison, name_width: int) -> str:
    ours, peer = comparison.ours, comparison.best_peer
    against = f"{peer.contender:<18} {duration(peer.seconds):>9}" if peer else f"{'no peer':<28}"
    remark = "PROMISE BROKEN" if ours.keeps_promise is False else ours.note or ours.solver or ""
    return (
        f"{comparison.name:<{name_width}} {duration(ours.seconds):>9}  {against} "
        f"{times(comparison.ratio):>7}{times(comparison.estimator_ratio):>8}"
        f"{_goal(comparison)}  {remark}"
    ).rstrip()


def overall(comparisons: Sequence[Comparison]) -> str:
    """The geometric mean of the ratios, and how many are under 1, for each interface."""
    lines = []
    for name, kind in (("function", "ratio"), ("estimator", "estimator_ratio")):
        if ratios := [ratio for each in comparisons if (ratio := getattr(each, kind))]:
            behind = sum(ratio < 1 for ratio in ratios)
            lines.append(
                f"Through the {name}: {times(geometric_mean(ratios))} over {len(ratios)} jobs, "
                f"from {times(min(ratios))} to {times(max(ratios))}; behind in {behind}"
            )
    return "\n".join(lines)


def markdown(report: Report) -> str:
    columns = zip(
        MARKDOWN_COLUMNS.split(" | "), *map(_markdown_cells, report.comparisons), strict=True
    )
    used = [(name, "---", *cells) for name, *cells in columns if set(cells) != {ABSENT}]
    rows = zip(*used, strict=True)
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return f"{table}\n\n{report.machine.describe()}"


def _markdown_cells(comparison: Comparison) -> list[str]:
    ours = comparison.ours
    peer = comparison.best_peer or Result(ABSENT, is_ours=False)
    return [
        comparison.name,
        comparison.input,
        duration(ours.seconds),
        _error(ours),
        megabytes(ours.memory),
        peer.contender + (" (named by the target)" if comparison.rival else ""),
        duration(peer.seconds),
        _error(peer),
        f"**{times(comparison.ratio)}**" if comparison.ratio else ABSENT,
        times(comparison.estimator_ratio),
        f"{comparison.target:g}x" if comparison.target else ABSENT,
        _share(comparison),
    ]


def _error(result: Result) -> str:
    return ABSENT if result.error is None else f"{result.error:.{0 if result.accurate_to else 2}e}"


def _share(comparison: Comparison) -> str:
    return ABSENT if comparison.share_of_floor is None else f"{comparison.share_of_floor:.0%}"


def _goal(comparison: Comparison) -> str:
    if comparison.target is None:
        return ""
    if comparison.ratio is None:
        return f", target {comparison.target:g}x"
    verdict = "met" if comparison.ratio >= comparison.target else "MISSED"
    return f", target {comparison.target:g}x {verdict}"
