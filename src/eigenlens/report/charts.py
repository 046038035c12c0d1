"""What a figure shows, as plain data that both matplotlib and the browser draw.

Sizes are in typographic points. A mark with a `name` appears in the legend. A mark `of` some items
has an entry for each of them, or for those that `items` lists.
"""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from eigenlens.report.items import Grouping, Items, Names
from eigenlens.report.palette import BLUE, INK, MUTED

SIZE = (5.0, 4.4)  # Inches.
WIDE = 10.4  # The width of a figure that spans a page.
CROWD = 5000  # Beyond this many points, vector graphics are slow to draw and to open.

Dash = Literal["solid", "dash", "dot"]


class Lookup(NamedTuple):
    """An array that follows a page's selection: the selected item's row, times any `basis`."""

    of: Items
    items: np.ndarray
    rows: np.ndarray
    basis: np.ndarray | None = None


class Axis(NamedTuple):
    """`limits` may be reversed. On a logarithmic axis, values beyond them are drawn at them."""

    title: str = ""
    limits: tuple[float, float] | None = None
    quantity: str = ""  # What a tooltip calls the value, if not by the title.
    log: bool = False
    integer: bool = False
    grid: bool = False
    zero: bool = False  # Draw a line at 0.
    ticks: Mapping[float, str] | None = None
    names: Names | None = None  # For an axis that counts things, from `origin`.
    origin: int = 0
    order: Lookup | None = None  # Which of `names` stands at each position.
    dates: np.ndarray | None = None  # Of each position, so that print can tick round dates.


class Points(NamedTuple):
    """With a `size` of 0 they are not drawn, but can be pointed at."""

    x: np.ndarray
    y: np.ndarray
    of: Items | None = None
    items: np.ndarray | None = None
    colour: str = BLUE  # Where no grouping colours them.
    size: float | np.ndarray = 4
    opacity: float = 0.85
    notes: Mapping[str, np.ndarray] | None = None  # Further numbers for the tooltip.


class Line(NamedTuple):
    """NaN breaks it."""

    x: np.ndarray
    y: np.ndarray | Lookup
    colour: str = BLUE
    width: float = 1
    dash: Dash = "solid"
    dots: bool = False
    name: str = ""
    of: Items | None = None
    items: np.ndarray | None = None
    texts: Sequence[str] | None = None  # What a tooltip shows in place of x.
    is_guide: bool = False  # It shows no data, and so has no tooltip.


class Area(NamedTuple):
    """A polygon."""

    x: np.ndarray
    y: np.ndarray
    colour: str
    opacity: float


class Bars(NamedTuple):
    at: np.ndarray
    lengths: np.ndarray | Lookup
    colour: str = BLUE
    horizontal: bool = False
    name: str = ""
    of: Items | None = None
    items: np.ndarray | None = None
    form: str = ""  # The format in which to write each length on its bar.
    intervals: np.ndarray | None = None  # The two ends of each error bar, in place of `form`.


class Rule(NamedTuple):
    """A dashed line across the panel, at a value of one axis."""

    axis: Literal["x", "y"]
    at: float
    colour: str = MUTED
    name: str = ""


class Spans(NamedTuple):
    """Shaded stretches of the x axis."""

    starts: np.ndarray
    ends: np.ndarray
    colour: str
    name: str = ""


class Arrows(NamedTuple):
    """From the origin."""

    x: np.ndarray
    y: np.ndarray
    colour: str = INK
    dash: Dash = "solid"


class Labels(NamedTuple):
    """Text beside points, the most important first. What has no room is left out."""

    x: np.ndarray
    y: np.ndarray
    texts: Sequence[str]
    colour: str = MUTED
    size: float = 7
    bold: bool = False
    of: Items | None = None
    items: np.ndarray | None = None


class Heat(NamedTuple):
    """Cells between edges. `values` has a row for each y, and NaN is grey."""

    x: np.ndarray
    y: np.ndarray
    values: np.ndarray
    colours: Sequence[tuple[float, str]]  # At shares of the way between `limits`.
    limits: tuple[float, float]
    quantity: str
    of: Items | None = None
    items: np.ndarray | None = None  # For each cell or each row, with -1 for none.


class OfGroup(NamedTuple):
    """Marks that are drawn only while this group is coloured and shown."""

    grouping: Grouping
    key: int
    marks: Sequence[Mark]


Mark = Points | Line | Area | Bars | Rule | Spans | Arrows | Labels | Heat | OfGroup


class Panel(NamedTuple):
    x: Axis
    y: Axis
    marks: Sequence[Mark]
    title: str = ""
    aspect: float | None = None  # The length of a unit of y over that of a unit of x.


class Chart(NamedTuple):
    """Panels in a grid, row by row.

    Attributes:
        caption: How to read it. Only a page shows this.
        note: What a reader must know even without the caption.
        widths: The relative width of each column, and `heights` that of each row.
        share_x: The panels of a column have one x axis; with `share_y`, those of a row one y axis.
        about: The chart shows one item: the first of this lookup's that is selected.
    """

    title: str
    caption: str
    panels: Sequence[Panel]
    size: tuple[float, float] = SIZE
    note: str = ""
    widths: Sequence[float] = (1,)
    heights: Sequence[float] | None = None
    share_x: bool = False
    share_y: bool = False
    about: Lookup | None = None


def padded(*values: np.ndarray, margin: float = 0.1) -> tuple[float, float]:
    """Limits that hold all the values, with a share of their range to spare at each end."""
    low, high = min(map(np.min, values)), max(map(np.max, values))
    room = margin * (high - low) or abs(high) or 1
    return float(low - room), float(high + room)


def counting(names: Names, downward: bool = False) -> Axis:
    """An axis with a place for each name."""
    ends = -0.5, names.count - 0.5
    return Axis(limits=(ends[1], ends[0]) if downward else ends, names=names)


def against_limit(title: str, values: np.ndarray, limit: float, most_linear: float) -> Axis:
    """An axis from 0. It is logarithmic if a value is over `most_linear` times the limit."""
    # Twelve decades are as many as can be read, and the value may be infinite.
    top = float(np.clip(np.fmax.reduce(values), limit, 1e12 * limit))
    if top <= most_linear * limit:
        return Axis(title, (0, 1.12 * top or 1))
    bottom = max(float(np.fmin.reduce(values)), limit / 100)
    return Axis(title, (min(bottom, limit) / 1.3, top * (top / limit) ** 0.12), log=True)


def signed_bars(
    lengths: np.ndarray,
    colours: tuple[str, str],
    of: Items,
    items: np.ndarray,
    intervals: np.ndarray | None = None,
) -> list[Mark]:
    """Horizontal bars, in the first colour where they are positive."""
    bars: list[Mark] = []
    for (at,), colour in zip(
        (np.nonzero(lengths >= 0), np.nonzero(lengths < 0)), colours, strict=True
    ):
        ends = None if intervals is None else intervals[at]
        bars.append(Bars(at, lengths[at], colour, True, of=of, items=items[at], intervals=ends))
    return bars


def unit_circle(steps: int) -> np.ndarray:
    """Points around the circle, ending where they start."""
    angles = np.linspace(0, 2 * np.pi, steps + 1)
    return np.column_stack([np.cos(angles), np.sin(angles)])
