"""A check in plain sentences, for the terminal and the page."""

import numpy as np

from eigenlens.apps.monitoring.check import Check
from eigenlens.report.wording import counted, joined, percent, scaling, shortened
from eigenlens.statistics.dominance import swamping_columns

_NAMED_SUSPECTS, _LEAST_RUN = 3, 3


def facts(check: Check) -> list[str]:
    model = check.gauge.model
    return [
        counted(check.limits.n, "normal row"),
        counted(len(model.mean), "column"),
        scaling(model.scaled),
        f"{counted(check.limits.k, 'component')} ({percent(model.variance_ratios.sum())})",
        f"alpha {check.limits.alpha:g}",
    ]


def excess(check: Check) -> np.ndarray:
    """The larger statistic of each row, in multiples of its limit."""
    with np.errstate(over="ignore"):
        return np.maximum(check.t2 / check.t2_limit, check.q / check.q_limit)


def suspect_counts(check: Check) -> dict[int, int]:
    """The columns that are most to blame in any flagged rows, and in how many. Most first."""
    counts = np.bincount(check.readings.suspects)
    return {j: counts.item(j) for j in np.argsort(-counts, kind="stable").tolist() if counts[j]}


def findings(check: Check) -> list[str]:
    count, rows = int(check.flagged.sum()), len(check.flagged)
    expected = check.limits.alpha * rows
    chance = f"about {expected:,.0f}" if expected >= 1 else f"{check.limits.alpha * 100:g}%"
    tally = f"{count:,} of {counted(rows, 'row')} flagged, where chance would flag {chance}."
    verdict = f"{'Alarm' if check.alarm else 'No alarm'}: {tally}"
    if check.alarm and rows > 1 and not check.has_too_many:
        verdict = f"Alarm: the worst row is further out than chance explains. In all, {tally}"
    if not count:
        return [verdict]
    sizes = excess(check)
    edges = np.flatnonzero(np.diff(check.flagged, prepend=False, append=False)).reshape(-1, 2)
    (start, stop), worst = edges[np.diff(edges).argmax()].tolist(), int(sizes.argmax())
    names = {row: shortened(n) for row, n in check.rows.names([start, stop - 1, worst]).items()}
    # Rows without a suspect come last.
    blamed = sorted(suspect_counts(check).items(), key=lambda each: each[0] == len(check.columns))
    suspects = [
        f"{shortened(check.suspect_names[j])} in {counted(times, 'row')}"
        for j, times in blamed[:_NAMED_SUSPECTS]
    ]
    run = f"The longest run is {stop - start:,} rows, from {names[start]} to {names[stop - 1]}."
    return [
        verdict,
        f"Most to blame: {', '.join(suspects)}.",
        *([run] if stop - start >= _LEAST_RUN else []),
        f"The worst is {names[worst]}, at {sizes[worst]:.3g} times its limit.",
        f"Past the Q limit of {check.q_limit:.4g} (columns disagree with each other): "
        f"{counted(int(np.sum(check.q > check.q_limit)), 'row')}.",
        f"Past the T² limit of {check.t2_limit:.4g} (far out along the usual patterns): "
        f"{counted(int(np.sum(check.t2 > check.t2_limit)), 'row')}.",
    ]


def cautions(check: Check) -> list[str]:
    model, gaps, lines = check.gauge.model, check.readings.gaps, []

    def named(columns: np.ndarray | list[int]) -> str:
        return joined([check.columns[j] for j in columns])

    if check.n_missing:
        lines.append(
            f"Gaps: {counted(check.n_missing, 'cell')}. Rows are judged by the cells they have."
        )
    if model.gaps and model.gaps.n_filled and not check.limits.fitted:
        lines.append(f"Gaps filled in the normal rows: {counted(model.gaps.n_filled, 'cell')}.")
    if model.gaps and model.gaps.n_empty_rows:
        empty = counted(model.gaps.n_empty_rows, "empty row")
        lines.append(f"Left out of the normal rows: {empty}.")
    if len(dead := np.flatnonzero(gaps == len(check.q))):
        lines.append(f"No values at all, so not checked: {named(dead)}.")
    if blind := int(np.isnan(check.readings.q).sum()):
        lines.append(f"Too few values for a Q, which is given as 0: {counted(blind, 'row')}.")
    if len(stuck := np.flatnonzero(model.column_std == 0)):
        lines.append(f"Constant in the normal rows, so any change is flagged: {named(stuck)}.")
    largest, share = ([], 0.0) if model.scaled else swamping_columns(model.column_std)
    if largest:
        lines.append(
            f"{percent(share)} of the variance is in {named(largest)}, which may hide faults "
            "elsewhere. If the columns' units differ, scale them."
        )
    return lines
