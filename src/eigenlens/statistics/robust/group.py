"""Whether the rows that a robust fit left out are a group, and which columns set it apart."""

from typing import NamedTuple

import numpy as np

from eigenlens.core.sources.base import Source
from eigenlens.core.sources.row_pass import RowPass
from eigenlens.statistics.diagnostics.distances import lengths

_FEWEST_ROWS, _LEAST_SHARE = 3, 0.01  # Chance alone leaves out up to about 0.5% of the rows.
_LEAST_COSINE = 0.5  # Rows lie on the same side if what they share outweighs their own noise.
_LEAST_EFFECT = 2  # Cohen's d at which the two mixed show two modes.
_MOST_COLUMNS, _MOST_SAMPLED, _MOST_CELLS = 3, 1000, 1 << 22


class OutlierGroup(NamedTuple):
    """Left-out rows that lie together.

    Attributes:
        rows: Their positions.
        columns: The positions of up to three columns that set them apart, the strongest first.
        inside: Those columns' medians in the group.
        outside: Their medians in the trusted rows.
    """

    rows: np.ndarray
    columns: tuple[int, ...]
    inside: np.ndarray
    outside: np.ndarray


def _spaced(rows: np.ndarray, most: int) -> np.ndarray:
    return rows[:: -(-len(rows) // most)]


@np.errstate(all="ignore")
def left_out_group(
    source: Source, trusted: np.ndarray, left_out: np.ndarray
) -> OutlierGroup | None:
    """The group that most of the left-out rows form, if they do. Both arguments are masks."""
    (rows,) = left_out.nonzero()
    fewest = max(_FEWEST_ROWS, _LEAST_SHARE * np.count_nonzero(trusted), len(rows) / 2)
    if len(rows) < fewest:
        return None
    most = min(_MOST_SAMPLED, max(_MOST_CELLS // source.width, 50))
    usual = np.ma.masked_invalid(source.take(_spaced(np.flatnonzero(trusted), most)))
    centre = np.ma.median(usual, axis=0).filled(np.nan)
    spread = np.abs(usual - centre).mean(axis=0).filled(np.nan) * (np.pi / 2) ** 0.5
    # Any change in a column that is constant in the trusted rows counts as very large.
    spread = np.maximum(spread, 1e-6 * np.fmax(np.abs(centre), np.nanmax(spread) * 1e-6) + 1e-300)

    def standardised(cells: np.ndarray, _first_row: int = 0) -> np.ndarray:
        return np.nan_to_num((cells - centre) / spread).clip(-1e100, 1e100)

    cells = source.take(_spaced(rows, most))
    offsets = standardised(cells)
    sides = offsets / lengths(offsets)[:, None]
    together = sides @ sides.T > _LEAST_COSINE
    members = together[together.sum(axis=1).argmax()]
    if not members.any():
        return None
    middle = np.median(offsets[members], axis=0)

    def is_member(cells: np.ndarray, _first_row: int) -> np.ndarray:
        """On the group's side, and nearer to its middle than to the trusted rows'."""
        offsets, size = standardised(cells), lengths(middle)
        return offsets @ middle > size * np.maximum(size / 2, _LEAST_COSINE * lengths(offsets))

    if len(cells) == len(rows):
        rows = rows[is_member(cells, 0)]
    else:
        rows = rows[np.concatenate(source.scan(RowPass(is_member, "grouping")))[rows]]
    if len(rows) < fewest:
        return None
    scatter = np.abs(offsets[members] - middle).mean(axis=0) * (np.pi / 2) ** 0.5
    effects = np.abs(middle) / np.sqrt((1 + scatter**2) / 2)
    columns = np.argsort(-effects, kind="stable")[:_MOST_COLUMNS]
    columns = columns[effects[columns] >= _LEAST_EFFECT]
    inside = np.nanmedian(cells[members][:, columns], axis=0)
    return OutlierGroup(rows, tuple(columns.tolist()), inside, centre[columns])
