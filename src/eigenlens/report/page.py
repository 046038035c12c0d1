"""A self-contained page, from sections of sentences, charts and tables on any subject."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path, PurePath
from typing import NamedTuple

import jinja2
from markupsafe import Markup

from eigenlens.io.atomic import Inputs, write_bytes
from eigenlens.report import palette
from eigenlens.report.charts import CROWD, WIDE, Chart
from eigenlens.report.page_data import PageData
from eigenlens.report.page_tables import PageTable
from eigenlens.wording import by_role, joined, shortened

# Each may use those before it.
_SCRIPTS = (
    *("data", "text", "state", "axes", "traces", "layout", "labels"),
    *("downloads", "sorting", "figures", "tables", "controls"),
)
_NAMED_COLOURS = ("INK", "MUTED", "FAINT", "RULE", "PAPER")


class Section(NamedTuple):
    """A heading and what stands under it. A figure is one chart, or one for each choice."""

    heading: str
    paragraphs: Sequence[str] = ()
    figures: Sequence[Sequence[Chart]] = ()
    tables: Sequence[PageTable] = ()
    folded_tables: Sequence[PageTable] = ()
    terms: Sequence[tuple[str, str]] = ()


class Page(NamedTuple):
    """`kind` names the analysis. A reader picks one of `choices` for all figures at once."""

    kind: str
    title: str
    facts: Sequence[str]
    findings: Sequence[str]
    cautions: Sequence[str]
    sections: Sequence[Section]
    choices: Sequence[str] = ()
    choice_label: str = ""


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


def _asset(package: str, path: str) -> str:
    return files(package).joinpath(path).read_text(encoding="utf-8")


def render(page: Page) -> str:
    """A whole document, whose policy lets it run its own scripts alone and fetch nothing."""
    own = "\n".join(_asset("eigenlens.report", f"scripts/{name}.js") for name in _SCRIPTS)
    scripts = [_asset("plotly", "package_data/plotly.min.js"), f'"use strict";\n{own}']
    content = {
        "tables": [
            table for each in page.sections for table in (*each.tables, *each.folded_tables)
        ],
        "figures": [figure for each in page.sections for figure in each.figures],
        "crowd": CROWD,
        "palette": {name.lower(): getattr(palette, name) for name in _NAMED_COLOURS},
        "on_dark": palette.ON_DARK,
    }
    digests = [hashlib.sha256(script.encode()).digest() for script in scripts]
    return (
        _templates()
        .get_template("page.html")
        .render(
            page=page,
            wide=WIDE,
            style=Markup(_asset("eigenlens.report", "templates/page.css")),
            data=Markup(PageData().dumps(content)),
            scripts=map(Markup, scripts),
            digests=[base64.b64encode(digest).decode() for digest in digests],
        )
    )


def write_page(page: Page, target: Path, *, spare: Inputs = ()) -> Path:
    write_bytes(target, render(page).encode(errors="replace"), spare=spare)
    return target


def render_for_notebook(page: Page) -> str:
    """A fragment without scripts or style sheets, which notebooks strip or would be upset by."""
    from eigenlens.report.figures.printing import image_address

    template = _templates().get_template("notebook.html")
    return template.render(page=page, wide=WIDE, image_address=image_address)
