"""Figures as markup for a page."""

import base64
import io
import re
import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from markupsafe import Markup, escape
from matplotlib.lines import Line2D

from eigenlens.report.figures.canvas import WIDE, Plot

_MOST_VECTOR_POINTS = 400  # A page holds many figures, and each point takes 130 bytes.
_DPI = 160
_PNG = re.compile(r'(?<=xlink:href="data:image/png;base64,)[^"]+')
_GROUP_ID = re.compile(r'<g id="[^"]*"')
_TAG = re.compile(r"\s*<(?!/?text)[^>]*>")
_ID_START = re.compile(r' id="|href="#|url\(#')


class View(NamedTuple):
    svg: Markup
    spots: list[tuple[float, float, list[str]]]

    @property
    def image_address(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.svg.encode()).decode()


class PageFigure(NamedTuple):
    """One view, or one for each of its section's choices."""

    title: str
    caption: str
    views: list[View]
    wide: bool = False  # It takes the whole width of the page.


def page_figure(*drawings: Callable[[], Plot]) -> PageFigure:
    """Draw the views of one figure."""
    with warnings.catch_warnings():
        # A character that no font here has is no fault, since the browser uses its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        plots = [draw() for draw in drawings]
        views = [View(_svg(plot), plot.spots) for plot in plots]
    first = plots[0]
    return PageFigure(first.title, first.caption, views, first.get_figwidth() >= WIDE)


def _svg(plot: Plot) -> Markup:
    for axes in plot.axes:
        dots = [line for line in axes.lines if line.get_linestyle() == "None"]
        if sum(map(_point_count, dots)) > _MOST_VECTOR_POINTS:
            for line in dots:
                line.set_rasterized(True)
    document = plot.rendered("svg", _DPI).decode()
    # The style sheet in the first <defs> would apply to the whole page.
    body = _GROUP_ID.sub("<g", document.partition("</defs>")[2])
    prefix = re.sub(r"\W", "", plot.title)
    body = _TAG.sub(partial(_tidied, prefix), _PNG.sub(_with_palette, body))
    width, height = plot.get_size_inches() * 72
    return Markup(
        '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" '
        f'viewBox="0 0 {width:g} {height:g}" role="img" aria-label="{escape(plot.title)}" '
        f'stroke-linejoin="round">{body}'
    )


def _point_count(line: Line2D) -> int:
    return len(line.get_path().vertices)  # type: ignore[arg-type]


def _tidied(prefix: str, tag: re.Match[str]) -> str:
    """A tag on one line. Its ids get a prefix, or figures with a marker in common would clash."""
    return _ID_START.sub(rf"\g<0>{prefix}-", " ".join(tag[0].split()))


def _with_palette(encoded: re.Match[str]) -> str:
    """A crowd of points looks the same in a few colours, at a quarter of the size."""
    from PIL import Image

    picture, smaller = Image.open(io.BytesIO(base64.b64decode(encoded[0]))), io.BytesIO()
    picture.quantize(96, Image.Quantize.FASTOCTREE).save(smaller, "png")
    return base64.b64encode(smaller.getvalue()).decode()
