"""A check in plain sentences, for the terminal and the page."""

import numpy as np

from eigenlens.apps.monitoring.assessment import Assessment
from eigenlens.apps.monitoring.episodes import Episode
from eigenlens.report.units import swamping_cautions
from eigenlens.statistics.diagnostics.contributions import MOST_SUSPECTS
from eigenlens.wording import counted, joined, percent, scaling, shortened

_NAMED_EPISODES = 5


def facts(check: Assessment) -> list[str]:
    model = check.model
    return [
        counted(check.n_normal, "normal row"),
        counted(len(model.mean), "column"),
        *model.preprocess,
        f"scaled ({model.scaling})" if model.scale_rule else scaling(model.scaled),
        f"{counted(check.k, 'component')} ({percent(model.variance_ratios.sum())})",
        f"alpha {check.alpha:g}",
    ]


def suspect_counts(check: Assessment) -> dict[int, int]:
    """The columns that are most to blame in any flagged rows, and in how many. Most first."""
    counts = np.bincount(check.suspect_indices)
    return {j: counts.item(j) for j in np.argsort(-counts, kind="stable").tolist() if counts[j]}


def _verdict(check: Assessment) -> str:
    count, rows = int(check.flagged.sum()), len(check.flagged)
    expected = check.alpha * rows
    chance = f"about {expected:,.0f}" if expected >= 1 else f"{check.alpha * 100:g}%"
    tally = f"{count:,} of {counted(rows, 'row')} flagged, where chance would flag {chance}."
    if check.alarm and rows > 1 and not check.has_too_many:
        episodes = counted(len(check.episodes), "episode")
        return f"Alarm: {episodes} that chance does not explain. In all, {tally}"
    return f"{'Alarm' if check.alarm else 'No alarm'}: {tally}"


def _episode(check: Assessment, number: int, episode: Episode) -> str:
    start, end, start_time, end_time, suspects, _, severity = episode
    first, last = check.row_name(start, start_time), check.row_name(end, end_time)
    span = shortened(first)
    if end > start:
        span = f"{span} to {shortened(last)} ({counted(end + 1 - start, 'row')})"
    blamed = "no single column is to blame"
    if suspects:
        blamed = f"{'suspects' if suspects[1:] else 'suspect'} {joined(suspects)}"
    return f"Episode {number:,}: {span}, up to {severity:.3g} times the limit; {blamed}."


def _episodes(check: Assessment) -> list[str]:
    """The longest, in order of time."""
    episodes = check.episodes
    sizes = [(-each.n_flagged, -each.severity) for each in episodes]
    shown = sorted(sorted(range(len(sizes)), key=sizes.__getitem__)[:_NAMED_EPISODES])
    lines = [_episode(check, index + 1, episodes[index]) for index in shown]
    if more := len(episodes) - len(shown):
        lines.append(f"Not listed: {counted(more, 'smaller episode')}.")
    return lines


def findings(check: Assessment) -> list[str]:
    if not check.flagged.any():
        return [_verdict(check)]
    worst = int(check.severity.argmax())
    # Rows without a suspect come last.
    blamed = sorted(suspect_counts(check).items(), key=lambda each: each[0] == len(check.columns))
    suspects = [
        f"{shortened(check.suspect_names[j])} in {counted(times, 'row')}"
        for j, times in blamed[:MOST_SUSPECTS]
    ]
    return [
        _verdict(check),
        *_episodes(check),
        f"Most to blame: {', '.join(suspects)}.",
        f"The worst is {shortened(check.row_names([worst])[worst])}, at "
        f"{check.severity[worst]:.3g} times its limit.",
        *(
            f"Past the {label} limit of {limit:.4g} ({meaning}): "
            f"{counted(int(np.sum(values > limit)), 'row')}."
            for _, label, meaning, values, limit in check.statistics
        ),
    ]


def cautions(check: Assessment) -> list[str]:
    model, lines = check.model, []

    def named(columns: np.ndarray) -> str:
        return joined([check.columns[j] for j in columns])

    if check.n_missing:
        lines.append(f"Missing values: {check.n_missing:,}. Rows are judged by those they have.")
    if model.gaps and model.gaps.n_filled and not check.limits.fitted:
        lines.append(f"Imputed in the normal rows: {counted(model.gaps.n_filled, 'value')}.")
    if model.gaps and model.gaps.n_empty_rows:
        empty = counted(model.gaps.n_empty_rows, "empty row")
        lines.append(f"Left out of the normal rows: {empty}.")
    if len(dead := np.flatnonzero(check.missing_by_column == len(check.q))):
        lines.append(f"No values at all, so not checked: {named(dead)}.")
    if blind := check.n_without_q:
        lines.append(f"Too few values for a Q, which is given as 0: {counted(blind, 'row')}.")
    if len(constant := np.flatnonzero(model.column_std == 0)):
        lines.append(f"Constant in the normal rows, so any change is flagged: {named(constant)}.")
    return lines + ([] if model.scaled else [*swamping_cautions(model.column_std, check.columns)])


def methods(check: Assessment) -> str:
    limits = check.limits
    fit = f"A PCA with {counted(check.k, 'component')} was fitted to {limits.n:,} normal rows."
    rate = f"Together they flag about {100 * limits.alpha:g}% of normal rows."
    if limits.memory is None:
        return (
            f"{fit} The limit of Hotelling's T² comes from the F distribution, and that of Q from "
            f"cross-validated residuals. {rate} An alarm means that more rows are flagged than "
            "that explains, or that one is further out. Contributions are reconstruction-based, on "
            "T²/limit + Q/limit."
        )
    origin = "those rows' own values" if limits.fitted else "cross-validation over runs of rows"
    alike = ""
    if (run := round(limits.run)) > 1:
        alike = (
            f" The normal rows are autocorrelated: about {run} are worth one independent row. The "
            "limits and the alarm allow for that, and within an episode the rows between two "
            "flags so close are flagged too."
        )
    return (
        f"{fit} Each row is judged by Hotelling's T², the squared prediction error Q and the "
        "squared Mahalanobis distance with a regularised covariance. The rows that pass also enter "
        "a multivariate EWMA (Lowry et al. 1992) of the scores and the regression-adjusted "
        "columns (Hawkins 1993), with a runs rule. "
        f"The limits come from {origin}. {rate}{alike} An "
        "episode is a stretch of flags that is further out or denser than chance explains. An "
        "alarm means that there is one, or that too many rows are flagged in all. Contributions "
        "are reconstruction-based (Alcala and Qin 2009), on the Mahalanobis distance."
    )
