"""A matplotlib figure in the project's style, whatever the user's settings."""

import io
import logging
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import matplotlib
import matplotlib.style
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from eigenlens.report.charts import SIZE
from eigenlens.report.figures import fonts
from eigenlens.report.palette import INK, MUTED, RULE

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
        title: What it shows.
        caption: How to read it.
    """

    def __init__(self, title: str, caption: str, size: tuple[float, float] = SIZE) -> None:
        super().__init__(size, layout="constrained")
        FigureCanvasAgg(self)
        self.title, self.caption = title, caption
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
