"""What is said of outliers, in sentences and in a table."""

from collections.abc import Mapping

import numpy as np

from eigenlens.apps.analysis.study import Study
from eigenlens.model.result import PCAModel
from eigenlens.report.wording import counted, joined, percent
from eigenlens.statistics.diagnostics.outliers import Outliers
from eigenlens.statistics.robust.spread import centre_and_spread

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


def trust_sentence(model: PCAModel) -> str:
    assert model.limits is not None
    n_trusted, n_rows = model.limits.n_trusted, model.n_present
    if n_trusted == n_rows:
        return "The robust fit trusted every row, so it equals the ordinary one."
    return f"The robust fit used {n_trusted:,} rows and left out {n_rows - n_trusted:,}."


def _ids(study: Study) -> dict[int, str]:
    return dict(enumerate(study.data.ids or ()))


def robust_findings(study: Study) -> list[str]:
    if study.model.limits is None or study.outliers is None:
        return []
    flagged = flagged_sentence(study.outliers, _ids(study))
    return [f"{trust_sentence(study.model)} {flagged}"]


def steering_cautions(study: Study) -> list[str]:
    """The first component of an ordinary fit, if any, that owes much to a few far rows."""
    (rows,) = study.weights.nonzero()
    if study.model.limits is not None or len(rows) < _FEWEST_ROWS:
        return []
    scores = np.ascontiguousarray(study.standard_scores[rows, :_CHECKED_COMPONENTS].T)
    for index, (centre, spread) in enumerate(zip(*centre_and_spread(scores), strict=True)):
        reach = np.abs(scores[index] - centre)
        (far,) = np.nonzero(reach > _FAR * max(spread, 1e-6))
        share = study.row_contributions[rows[far], index].sum() / 100
        if len(far) <= _FEW * len(rows) and share > _STEERING:
            names = _named(rows[far[np.argsort(-reach[far])]], _ids(study), 5)
            return [
                f"PC{index + 1} is steered by {counted(len(far), 'far row')} ({names}), "
                f"with {percent(share)} of its variance. A robust fit (--robust, or robust=True) "
                "shows the other rows' own pattern."
            ]
    return []
