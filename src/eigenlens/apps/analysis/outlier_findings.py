"""What is said of outliers, in sentences and in a table."""

from collections.abc import Mapping, Sequence

import numpy as np

from eigenlens.core.sources.base import Source
from eigenlens.errors import Message, Parameter
from eigenlens.model.result import PCAModel
from eigenlens.statistics.diagnostics.outliers import Outliers
from eigenlens.statistics.robust.spread import centre_and_spread
from eigenlens.wording import counted, joined, percent

COLUMNS = ("score distance", "orthogonal distance", "flagged")

_MOST_NAMED = 15
# A few rows steer a component if they are this far out and this few, yet hold this much of it.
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
    model: PCAModel, rows: Source, trusted: np.ndarray, found: Outliers, ids: Mapping[int, str]
) -> list[str]:
    """What a robust fit of these `rows` left out, and how that differs from what is flagged."""
    used = int(np.count_nonzero(trusted))
    if used == model.n_present:
        fit = "The robust fit trusted every row, so it equals the ordinary one."
    else:
        fit = f"The robust fit used {used:,} rows and left out {model.n_present - used:,}."
    said = [f"{fit} {flagged_sentence(found, ids)}"]
    if borderline := int(np.count_nonzero(found.flagged & trusted)):
        said.append(
            f"Of the flagged rows, {borderline:,} stayed in the fit, which leaves out only those "
            "far beyond the limits."
        )
    if unflagged := model.n_present - used - int(np.count_nonzero(found.flagged & ~trusted)):
        said.append(
            f"Of the rows left out, {unflagged:,} {'is' if unflagged == 1 else 'are'} within the "
            "limits of the final fit, and not flagged."
        )
    return said


def robust_method(model: PCAModel) -> list[str]:
    if model.limits is None:
        return []
    return [
        "Outliers were identified by projection pursuit and by their score and orthogonal "
        "distances, after ROBPCA (Hubert, Rousseeuw and Vanden Branden 2005), and all "
        f"estimates come from the other {model.limits.n_trusted:,} observations."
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
        if len(far) <= _FEW * len(rows) and parts[far].sum() > _STEERING * parts.sum():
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
