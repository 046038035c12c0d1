"""Every example in the README, the docs and the docstrings runs."""

import doctest
import importlib
import inspect
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

import eigenlens as el
from eigenlens.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# The examples of the manual of version 0.1, which must keep working.
RELEASED = sorted((ROOT / "tests" / "data" / "manual-0.1").glob("*.md"))
EXAMPLE = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def place(page):
    return f"{page.parent.name}/{page.name}".removeprefix(ROOT.name + "/")


@pytest.mark.parametrize("page", PAGES + RELEASED, ids=place)
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {}
    for language, code in EXAMPLE.findall(page.read_text()):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            if line.startswith("eigenlens "):
                done = subprocess.run(line, shell=True, capture_output=True, text=True)
                assert done.returncode == 0, f"{line}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=place)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings}


def test_the_api_reference_matches_the_code():
    text = (ROOT / "docs" / "api.md").read_text()
    assert all(re.search(f"`{name}[`(]", text) for name in el.__all__)
    for name, arguments in re.findall(r"`(\w+)\((.*?)\)`", text):
        signature = inspect.signature(getattr(el, name))
        bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
        assert str(inspect.Signature(bare)).startswith(f"({arguments}".removesuffix("...")), name
    for name, members in re.findall(r"^\| `([A-Z]\w+)` \| (`.*)", text, re.MULTILINE):
        kind = getattr(el, name)
        assert set(re.findall(r"`(\w+)`", members)) <= {*dir(kind), *kind.__annotations__}, name


def test_every_option_of_the_command_is_documented():
    text = "".join(page.read_text() for page in PAGES)
    for verb in typer.main.get_command(app.build(app.VERBS)).commands.values():
        for option in verb.params:
            assert not option.opts[0].startswith("-") or any(o in text for o in option.opts)


def test_docstring_examples():
    files = [file for file in (ROOT / "src").rglob("*.py") if ">>>" in file.read_text()]
    assert files
    for file in files:
        name = ".".join(file.relative_to(ROOT / "src").with_suffix("").parts)
        assert not doctest.testmod(importlib.import_module(name)).failed, name
