"""A self-contained page, from sections of sentences, figures and tables on any subject."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup

from eigenlens.io.atomic import Inputs, write_bytes
from eigenlens.report.page_figures import PageFigure
from eigenlens.report.page_tables import PageTable
from eigenlens.wording import by_role, joined, shortened


class Section(NamedTuple):
    """A heading and what stands under it. A reader picks one of `choices` for all its figures."""

    heading: str
    paragraphs: Sequence[str] = ()
    figures: Sequence[PageFigure] = ()
    tables: Sequence[PageTable] = ()
    folded_tables: Sequence[PageTable] = ()
    terms: Sequence[tuple[str, str]] = ()
    choices: Sequence[str] = ()
    choice_label: str = ""


class Page(NamedTuple):
    kind: str  # Of analysis.
    title: str
    facts: Sequence[str]
    findings: Sequence[str]
    cautions: Sequence[str]
    sections: Sequence[Section]


def file_title(path: str) -> str:
    """A page is shared, so it shows no private path."""
    return shortened(PurePath(path).name, 80)


def set_aside_terms(set_aside: dict[str, str]) -> list[tuple[str, str]]:
    roles = by_role(set_aside).items()
    return [(f"Set aside ({taken_for})", joined(names, 30)) for taken_for, names in roles]


@cache
def _templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("eigenlens.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def _asset(name: str) -> Markup:
    return Markup((files("eigenlens.report") / "templates" / name).read_text(encoding="utf-8"))


def render(page: Page) -> str:
    """A whole document, whose policy lets it run its own script alone and fetch nothing."""
    script = _asset("page.js")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    assets: dict[str, Any] = {"style": _asset("page.css"), "script": script, "digest": digest}
    return _templates().get_template("page.html").render(page=page, **assets)


def write_page(page: Page, target: Path, *, spare: Inputs = ()) -> Path:
    write_bytes(target, render(page).encode(errors="replace"), spare=spare)
    return target


def render_for_notebook(page: Page) -> str:
    """A fragment without scripts or style sheets, which notebooks strip or would be upset by."""
    return _templates().get_template("notebook.html").render(page=page)
