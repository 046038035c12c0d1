"""What every summary says of columns whose units swamp the rest."""

from collections.abc import Sequence

import numpy as np

from eigenlens.errors import Message, Parameter
from eigenlens.statistics.dominance import swamping_columns
from eigenlens.statistics.spectra import find_axis
from eigenlens.wording import joined, percent


def swamping_cautions(
    spread: np.ndarray, names: Sequence[str], noun: str = "columns"
) -> list[Message]:
    """A sentence if a few of the standard deviations, as analysed, dwarf the others."""
    columns, share = swamping_columns(spread)
    # The points of a spectrum are in one unit, and scaling would only magnify its baseline.
    if not columns or find_axis(spread, names):
        return []
    return [
        Message(
            f"{joined([names[index] for index in columns])} alone "
            f"{'holds' if len(columns) == 1 else 'hold'} {percent(share)} of the variance. "
            f"If the {noun}' units differ, scale them with ",
            Parameter("scale", True),
            ".",
        )
    ]
