"""The manual's examples run and print what it shows, and its links and lists are whole."""

import doctest
import importlib
import inspect
import pkgutil
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
import typer

import eigenlens as el
from eigenlens.cli import app, main

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [*sorted(ROOT.glob("*.md")), ROOT / "examples" / "README.md", *sorted(DOCS.rglob("*.md"))]
# The examples of the manual of version 0.1, which must keep working.
RELEASED = sorted((ROOT / "tests" / "data" / "manual-0.1").glob("*.md"))
BLOCK = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
# An example, and any output that is shown right under it.
EXAMPLE = re.compile(r"^```(python|sh)\n(.*?)^```(?:\n\n```text\n(.*?)^```)?", BLOCK.flags)
UNDECLARED = {"torch", "faiss"}  # No extra installs these.


def place(page):
    return page.relative_to(ROOT).as_posix().removeprefix("tests/data/")


def run_commands(script):
    for line in script.replace("\\\n", " ").splitlines():
        if line.startswith("eigenlens "):
            expected = re.search(r"# Exits with (\d+)", line)
            status = main(shlex.split(line, comments=True)[1:])
            assert status == (int(expected[1]) if expected else 0), line


def run_python(code, names):
    for module in UNDECLARED & {*re.findall(r"^import (\w+)", code, re.MULTILINE)}:
        pytest.importorskip(module)
    exec(code, names)


def with_own_examples(pages):
    """The first page of any that have the same examples."""
    first = {}
    for page in pages:
        if examples := tuple(EXAMPLE.findall(page.read_text("utf-8"))):
            first.setdefault(examples, page)
    return list(first.values())


@pytest.mark.parametrize("page", with_own_examples(PAGES + RELEASED), ids=place)
def test_examples_run_and_print_what_is_shown(page, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code, shown in EXAMPLE.findall(page.read_text("utf-8")):
        if language == "python":
            run_python(code, names)
        else:
            run_commands(code)
        printed = capsys.readouterr().out
        if shown and page not in RELEASED:
            loosely = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
            assert doctest.OutputChecker().check_output(shown, printed, loosely), printed


@pytest.mark.parametrize("page", sorted(DOCS.glob("guide/*.md")), ids=place)
def test_a_guide_page_opens_with_an_example_and_its_result(page):
    opening = page.read_text("utf-8").partition("\n## ")[0]
    example = EXAMPLE.search(opening)
    assert example
    assert example[3] or "![" in opening


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        prose = BLOCK.sub("", page.read_text("utf-8"))
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            linked = page.parent / target if target else page
            if not linked.exists() or (anchor and anchor not in anchors(linked)):
                broken.append(f"{place(page)}: {target}#{anchor}")
    assert not broken


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_pages_that_the_source_names_exist():
    source = "".join(file.read_text("utf-8") for file in (ROOT / "src").rglob("*.py"))
    assert not [
        name for name in re.findall(r"docs/[\w/-]+\.md", source) if not (ROOT / name).exists()
    ]


def test_the_navigation_has_every_page():
    listed = re.findall(r"(\S+\.md)$", (ROOT / "mkdocs.yml").read_text(), re.MULTILINE)
    assert sorted(DOCS / name for name in listed) == sorted(DOCS.rglob("*.md"))


def test_every_public_name_is_in_the_reference_with_a_docstring():
    pages = "".join(page.read_text("utf-8") for page in DOCS.glob("reference/*.md"))
    listed = re.findall(r"^::: eigenlens\.(\S+)", pages, re.MULTILINE)
    public = re.findall(r" as (\w+)$", Path(el.__file__).with_suffix(".pyi").read_text(), re.M)
    assert {*el.__all__} <= {*public} <= {name.partition(".")[0] for name in listed}
    bare = []
    for name in listed:
        item = (
            pkgutil.resolve_name(f"eigenlens.{name}") if name not in public else getattr(el, name)
        )
        # A dataclass without a docstring is given its signature for one.
        if not item.__doc__ or item.__doc__.startswith(f"{name}("):
            bare.append(name)
        for member, value in vars(item).items():
            if inspect.isfunction(value) and not (member.startswith("_") or inspect.getdoc(value)):
                bare.append(f"{name}.{member}")
    assert not bare


def test_every_option_of_the_command_is_in_the_reference():
    reference = runpy.run_path(DOCS / "tools" / "command_reference.py")["command_reference"]()
    *sections, shared = reference.split("\n## ")
    verbs = typer.main.get_command(app.build(app.VERBS)).commands.values()
    for verb, section in zip(verbs, sections, strict=True):
        flags = {flag for option in verb.params for flag in option.opts if flag.startswith("-")}
        spellings = " ".join(re.findall(r"^\| `(.*?)`", section + shared, re.MULTILINE))
        assert flags <= {*spellings.replace(",", " ").split()}


def test_docstring_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = [file for file in (ROOT / "src").rglob("*.py") if ">>>" in file.read_text("utf-8")]
    assert files
    for file in files:
        name = ".".join(file.relative_to(ROOT / "src").with_suffix("").parts)
        module = importlib.import_module(name.removesuffix(".__init__"))
        assert not doctest.testmod(module).failed, name
