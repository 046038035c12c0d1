"""Writing one figure to a file. The check is quick, so it can come before the work."""

from pathlib import Path
from typing import Any

from eigenlens import progress
from eigenlens.files.atomic import write_atomically
from eigenlens.report.destinations import Destination, _checked


def check_figure_path(path: Destination) -> Path:
    return _checked(path, "the figure", (".png", ".svg", ".pdf"))


def write_figure(plot: Any, path: Destination, dpi: int = 150) -> None:
    format = check_figure_path(path).suffix.lower().lstrip(".")
    progress.report("drawing the figure", None)
    content = plot.rendered(format, dpi)
    with write_atomically(path) as handle:
        handle.write(content)
