"""What all figures share: style, colours, layout, and the spots that a page labels on hover."""

import io
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import matplotlib
import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from eigenlens.apps.analysis.study import Study
from eigenlens.report.figures import fonts
from eigenlens.wording import percent

Pair = tuple[int, int]  # Two components, counted from 0.

# Okabe and Ito's colours, then Paul Tol's; both sets were made for colour-blind readers.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00"),
    *("#56B4E9", "#332288", "#882255", "#999933", "#222222"),
)
BLUE, RED = COLOURS[:2]
INK, MUTED, FAINT, RULE = "#1f2933", "#5b6672", "#b4bcc5", "#dde1e6"
LABEL_SIZE = 8
SIZE = (5.0, 4.4)  # Inches.
WIDE = 10.4  # The width of a figure that spans a page.
_MOST_SPOTS, _SPOTS_IN_A_CROWD = 1500, 1000

_STYLE: dict[str, Any] = {
    "font.size": 9,
    "text.parse_math": False,  # A name such as $x$ is not a formula.
    "text.color": INK,
    "text.hinting": "no_hinting",  # So that a label is as wide at every resolution.
    "axes.labelcolor": INK,
    "axes.labelsize": 9.5,
    "axes.titlesize": 9.5,
    "axes.edgecolor": MUTED,
    "axes.linewidth": 0.7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.limits": (-4, 6),
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.labelsize": 8.5,
    "ytick.labelsize": 8.5,
    "grid.color": RULE,
    "grid.linewidth": 0.5,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "legend.handletextpad": 0.3,
    "legend.columnspacing": 1.0,
    "savefig.dpi": 300,
    "svg.fonttype": "none",  # Text stays text, which the reader's own fonts can show.
    "svg.hashsalt": "eigenlens",
}
# matplotlib's settings belong to the process, so figures borrow them one at a time.
_settings_lock = threading.RLock()


def _is_news(record: logging.LogRecord) -> bool:
    """Many fonts for other scripts have no bold face, and the regular one will do."""
    return "Failed to find font weight" not in str(record.msg)


@contextmanager
def _using(*styles: Any) -> Iterator[None]:
    log = logging.getLogger("matplotlib.font_manager")
    with _settings_lock, matplotlib.style.context(list(styles)), ExitStack() as stack:
        if _is_news not in log.filters:
            log.addFilter(_is_news)
            stack.callback(log.removeFilter, _is_news)
        yield


@contextmanager
def styled(names: str) -> Iterator[None]:
    """The block in which to make a `Plot` that shows these names."""
    with _using("default", _STYLE):
        families = fonts.families_for(names)
        embedding = 42 if fonts.all_truetype(families) else 3
        with _using({"font.family": list(families), "pdf.fonttype": embedding}):
            yield


class Plot(Figure):
    """A figure that keeps its style wherever it is saved or shown.

    Attributes:
        title: What a page calls it.
        caption: How to read it.
        spots: Hover labels as (x, y, lines), in shares of the figure from its top left.
    """

    def __init__(self, title: str, caption: str, size: tuple[float, float] = SIZE) -> None:
        super().__init__(size, layout="constrained")
        FigureCanvasAgg(self)
        self.title, self.caption = title, caption
        self.spots: list[tuple[float, float, list[str]]] = []
        self._style = _STYLE | {
            "font.family": matplotlib.rcParams["font.family"],
            "pdf.fonttype": matplotlib.rcParams["pdf.fonttype"],
        }

    def footnote(self, text: str) -> None:
        """State on the figure what a reader needs to know without the caption."""
        self.supxlabel(text, fontsize=7.5, color=MUTED)

    def settle(self) -> None:
        """Fix the layout, after which places on the figure can be measured."""
        engine = self.get_layout_engine()
        assert engine is not None
        engine.execute(self)
        # "none" would leave a stand-in, for which savefig draws everything twice.
        with _using({"figure.autolayout": False, "figure.constrained_layout.use": False}):
            self.set_layout_engine(None)
        for axes in self.axes:
            axes.apply_aspect()
            axes.set_autoscale_on(False)

    def add_spots(self, axes: Axes, points: np.ndarray, lines: Callable[[int], list[str]]) -> None:
        """Give points hover labels. In a crowd only some get one, but every lone point does."""
        places = (axes.transData + self.transFigure.inverted()).transform(points)
        most = _MOST_SPOTS if len(places) <= _MOST_SPOTS else _SPOTS_IN_A_CROWD
        for index in thinned(places, most).tolist():
            x, y = places[index].tolist()
            self.spots.append((round(x, 4), round(1 - y, 4), lines(index)))

    def draw(self, renderer: Any) -> None:
        with _using(self._style):
            super().draw(renderer)

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with _using(self._style):
            super().savefig(*arguments, **options)

    def rendered(self, format: str, dpi: int = 300) -> bytes:
        """The content of a file, without the date, so that every run gives the same."""
        undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(format)
        buffer = io.BytesIO()
        with _using("default"):
            self.savefig(buffer, format=format, dpi=dpi, metadata=undated)
        return buffer.getvalue()

    def _repr_png_(self) -> bytes:
        """Notebooks show ordinary figures only once pyplot has been used."""
        return self.rendered("png", dpi=110)


def thinned(places: np.ndarray, most: int) -> np.ndarray:
    """Indices of at most `most` points: one from each cell of the finest grid that allows it."""
    kept, cells = np.arange(len(places)), 256
    if len(places) <= most:
        return kept
    x, y = ((axis - axis.min()) / max(np.ptp(axis), 1e-300) for axis in places.T.copy())
    while len(kept) > most:
        first = np.full((cells + 1) ** 2, len(places))
        numbers = (x[kept] * cells).astype(int) * (cells + 1) + (y[kept] * cells).astype(int)
        np.minimum.at(first, numbers, kept)
        kept, cells = first[first < len(places)], cells * 3 // 4
    return np.sort(kept)


def unit_circle(steps: int) -> np.ndarray:
    """Points around the circle, ending where they start."""
    angles = np.linspace(0, 2 * np.pi, steps + 1)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def component_title(study: Study, component: int) -> str:
    return f"PC{component + 1} ({percent(study.model.variance_ratios[component])})"


def plane(plot: Plot, study: Study, pair: Pair) -> Axes:
    """Axes for two components, with lines through the centre."""
    axes = plot.add_subplot()
    axes.set(xlabel=component_title(study, pair[0]), ylabel=component_title(study, pair[1]))
    axes.locator_params(nbins=7, steps=[1, 2, 5, 10])
    for line in (axes.axhline, axes.axvline):
        line(0, color=RULE, linewidth=0.8, zorder=0)
    return axes
