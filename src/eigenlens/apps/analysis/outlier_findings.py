"""What is said of outliers, in sentences and in a table."""

from collections.abc import Mapping, Sequence

import numpy as np

from eigenlens.apps.analysis.observations import Screening
from eigenlens.errors import Message, Parameter
from eigenlens.io.column_names import placeholder
from eigenlens.model.result import PCAModel
from eigenlens.statistics.diagnostics.outliers import Outliers
from eigenlens.statistics.robust.group import left_out_group
from eigenlens.statistics.robust.spread import centre_and_spread
from eigenlens.statistics.supplementary import Categories
from eigenlens.wording import counted, joined, percent, shortened, signed

COLUMNS = ("score distance", "orthogonal distance", "flagged")

_MOST_NAMED = 15
_MOSTLY = 0.8  # A label marks a group if it is four times as likely there as not, and the reverse.
# A few rows steer a component if they are this far out and this few, yet hold this much of it.
# Under one normal row in a million is so far, and ROBPCA too takes a quarter for the most outliers.
_FAR, _FEW, _STEERING = 5, 0.25, 1 / 3
_FEWEST_ROWS, _CHECKED_COMPONENTS = 10, 4


def as_columns(found: Outliers) -> np.ndarray:
    return np.column_stack([found.score_distance, found.orthogonal_distance, found.flagged])


def _named(rows: np.ndarray, ids: Mapping[int, str], most: int) -> str:
    """By their ids, or else by their numbers from 1."""
    shown = rows[: most + 1].tolist()
    names = [ids.get(row) or (f"row {row + 1}" if ids else str(row + 1)) for row in shown]
    noun = ("id" if ids else "row") + "s" * (len(rows) > 1) + " "
    # The rows past the limit are only counted.
    return noun * all(map(str.isdigit, names)) + joined(names + [""] * len(rows[most + 1 :]), most)


def flagged_sentence(found: Outliers, ids: Mapping[int, str]) -> str:
    rows, count = found.rows, len(found.score_distance)
    if not len(rows):
        return f"No row is flagged as an outlier at alpha = {found.alpha:g}."
    return (
        f"Flagged as outliers{', the most severe first' * (len(rows) > 1)}: "
        f"{_named(rows, ids, _MOST_NAMED)}. That is {len(rows):,} of {counted(count, 'row')}, "
        f"where chance alone would flag about {round(found.alpha * count):,}."
    )


def robust_findings(
    screening: Screening, found: Outliers, ids: Mapping[int, str], labels: Sequence[Categories] = ()
) -> list[str]:
    """What a robust fit left out, and how that differs from what is flagged."""
    trusted, left_out = screening.trusted, screening.left_out
    fit = f"The robust fit used {trusted.sum():,} rows and left out {left_out.sum():,}."
    if not left_out.any():
        fit = "The robust fit trusted every row, so it equals the ordinary one."
    said = [f"{fit} {flagged_sentence(found, ids)}", *_group(screening, labels)]
    if borderline := np.count_nonzero(found.flagged & trusted):
        said.append(
            f"Of the flagged rows, {borderline:,} stayed in the fit, which leaves out only those "
            "far beyond the limits."
        )
    if unflagged := np.count_nonzero(left_out & ~found.flagged):
        said.append(
            f"Of the rows left out, {unflagged:,} {'is' if unflagged == 1 else 'are'} within the "
            "limits of the final fit, and not flagged."
        )
    return said


def _group(screening: Screening, labels: Sequence[Categories]) -> list[str]:
    source, trusted, left_out = screening
    if (group := left_out_group(source, trusted, left_out)) is None:
        return []
    size, total = len(group.rows), np.count_nonzero(left_out)
    which = "The rows left out" if size == total else f"Of the rows left out, {size:,}"
    names = [source.columns[i] if source.columns else placeholder(i) for i in group.columns]
    marks = [
        f"{shortened(name)} (median {signed(inside, '.5g')}, against {signed(outside, '.5g')})"
        for name, inside, outside in zip(names, group.inside, group.outside, strict=True)
    ]
    for column in labels:
        codes, counts = np.unique(column.codes[group.rows], return_counts=True)
        code, share = codes[counts.argmax()], counts.max() / size
        if code >= 0 and share >= _MOSTLY and np.mean(column.codes[trusted] == code) <= 1 - _MOSTLY:
            level = shortened(column.levels[code])
            marks.append(f"{shortened(column.name)} ({level} in {percent(share)} of them)")
    apart = " and ".join(filter(None, [", ".join(marks[:-1]), *marks[-1:]])) or "no single column"
    return [
        f"{which} form a group, set apart by {apart}. They may be a population of their own, and "
        "not errors; the components describe only the other rows."
    ]


def robust_method(model: PCAModel, screening: Screening | None) -> list[str]:
    if model.limits is None or screening is None:
        return []
    skew = ", with limits adjusted for skewness after Hubert, Rousseeuw and Verdonck (2009)"
    count = np.count_nonzero(screening.left_out)
    outcome = f"{count:,}, and all estimates come from the other {model.limits.n_trusted:,}"
    return [
        "Observations were screened for outliers by projection pursuit and by their score and "
        "orthogonal distances, after ROBPCA (Hubert, Rousseeuw and Vanden Branden 2005)"
        f"{skew * model.limits.skewed}. This left out {outcome if count else 'none'}."
    ]


def steering_cautions(
    standard_scores: np.ndarray, weights: np.ndarray, ids: Sequence[str] | None
) -> list[str]:
    """The first component of an ordinary fit, if any, that owes much to a few far rows."""
    (rows,) = weights.nonzero()
    if len(rows) < _FEWEST_ROWS:
        return []
    scores = np.ascontiguousarray(standard_scores[rows, :_CHECKED_COMPONENTS].T)
    for index, (centre, spread) in enumerate(zip(*centre_and_spread(scores), strict=True)):
        reach, parts = np.abs(scores[index] - centre), weights[rows] * scores[index] ** 2
        (far,) = np.nonzero(reach > _FAR * max(spread, 1e-6))
        if len(far) > _FEW * len(
            rows
        ):  # A long tail, or two groups: only the ordinary scale holds.
            (far,) = np.nonzero(np.abs(scores[index]) > _FAR)
        if parts[far].sum() > _STEERING * parts.sum():
            names = _named(rows[far[np.argsort(-reach[far])]], dict(enumerate(ids or ())), 5)
            return [
                Message(
                    f"PC{index + 1} is steered by {counted(len(far), 'far row')} ({names}), with "
                    f"{percent(parts[far].sum() / parts.sum())} of its variance. A robust fit (",
                    Parameter("robust", True),
                    ") shows the other rows' own pattern.",
                )
            ]
    return []
