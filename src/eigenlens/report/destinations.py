"""Which files a result is written to. These checks are quick, so they come before the work."""

import os
from collections.abc import Iterable
from pathlib import Path

from eigenlens.errors import InputError
from eigenlens.io.atomic import check_writable

Destination = str | os.PathLike[str]

FIGURES = ("scree", "scores", "biplot", "correlations", "loadings", "outliers", "rotated")
WORKBOOK = ".xlsx"
_FIGURE_FORMATS = (".png", ".svg", ".pdf")


def _checked(path: Destination, what: str, suffixes: tuple[str, ...]) -> Path:
    check_writable(path)
    if Path(path).suffix.lower() not in suffixes:
        raise InputError(f"cannot write {what} as {path}; end the name in {' or '.join(suffixes)}")
    return Path(path)


def _beside(path: Path, name: str) -> Path:
    sibling = path.with_name(f"{path.stem}-{name}{path.suffix}")
    check_writable(sibling)
    return sibling


def of_report(path: Destination) -> Path:
    return _checked(path, "the report", (".html", ".htm"))


def of_tables(path: Destination, names: Iterable[str]) -> dict[str, Path]:
    """Each table's file. Unless it is a workbook, `path` takes the first, with the rest beside."""
    target = _checked(path, "the tables", (WORKBOOK, ".csv", ".tsv"))
    if target.suffix.lower() == WORKBOOK:
        return dict.fromkeys(names, target)
    first, *others = names
    return {first: target} | {name: _beside(target, name) for name in others}


def of_figure(path: Destination) -> Path:
    return _checked(path, "the figure", _FIGURE_FORMATS)


def of_animation(path: Destination) -> Path:
    return _checked(path, "the animation", (".gif",))


def of_figures(path: Destination) -> dict[str, Path]:
    """Each figure's file: fig-scree.pdf and so on for fig.pdf."""
    target = _checked(path, "the figures", _FIGURE_FORMATS)
    return {name: _beside(target, name) for name in FIGURES}
