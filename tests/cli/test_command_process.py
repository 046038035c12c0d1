"""The command as a process: start-up, pipes, signals and the terminal."""

import io
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import eigenlens
from eigenlens import progress
from eigenlens.cli import main, mapping, pca_jobs, terminal

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes and signals")


def run(*arguments, python=(), **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 60} | options
    return subprocess.run([sys.executable, *python, "-m", "eigenlens", *arguments], **options)


def test_version(command):
    assert command.text("--version") == f"eigenlens {eigenlens.__version__}\n"


def test_a_small_piped_job_imports_nothing_heavy(command):
    table = Path("iris.csv").read_bytes()
    done = run("pca", "-", "--json", python=["-X", "importtime"], input=table)
    assert json.loads(done.stdout)["n_rows"] == 150
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
    assert "numpy" in imported
    assert not imported & {"polars", "pandas", "scipy", "numba", "rich", "dask"}
    assert not imported & {"matplotlib", "jinja2", "sklearn", "narwhals"}


def test_an_ascii_terminal_gets_plain_bars(command):
    Path("t.csv").write_text("Größe,b\n1,5\n9,3\n2,6\n", encoding="utf-8")
    done = run("pca", "t.csv", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert b"####" in done.stdout
    assert rb"Gr\xf6\xdfe" in done.stdout


@posix
def test_a_closed_pipe_ends_quietly(command):
    reader, writer = os.pipe()
    os.close(reader)
    done = run("pca", "iris.csv", stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize(
    ("module", "name", "options"),
    [(pca_jobs, "labelled_spans", []), (mapping, "_pieces", ["--whiten"])],
    ids=["scores from the fit", "scores from another pass"],
)
def test_a_signal_in_mid_write_leaves_no_file(
    command, monkeypatch, capsys, number, module, name, options
):
    pieces, before = getattr(module, name), sorted(os.listdir())

    def signalled(*arguments):
        yield from pieces(*arguments)
        assert sorted(os.listdir()) != before
        signal.raise_signal(number)

    monkeypatch.setattr(module, name, signalled)
    # A test run in the background inherits an ignored SIGINT.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        assert main(["pca", "iris.csv", "--scores", "out.parquet", *options]) == 128 + number
    finally:
        signal.signal(signal.SIGINT, inherited)
    assert sorted(os.listdir()) == before
    assert capsys.readouterr().err.count("\n") == 1


@pytest.mark.parametrize(
    ("is_terminal", "patience", "shown"), [(True, 0, True), (True, 60, False), (False, 0, False)]
)
def test_the_bar_shows_on_long_work_at_a_terminal(monkeypatch, is_terminal, patience, shown):
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(terminal, "_PATIENCE_SECONDS", patience)
    with terminal.progress_bar():
        progress.report("pass 1", None)
        progress.report("pass 2", 0.5)
    assert ("pass 2" in screen.getvalue() and "50%" in screen.getvalue()) == shown
